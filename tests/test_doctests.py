"""Every public class and function has an example in its docstring, and the example runs."""

import doctest
import importlib
import sys

import pytest

PUBLIC = [
    (package, name)
    for package in ("covey.features", "covey.searchers", "covey.studies")
    for name in importlib.import_module(package).__all__
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("package", "name"), PUBLIC)
def test_the_example_runs(package, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public = getattr(importlib.import_module(package), name)
    names = dict(vars(sys.modules[getattr(public, "__module__", public.__name__)]))
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder().find(public, name, globs=names):
        runner.run(example)
    assert runner.tries and not runner.failures
