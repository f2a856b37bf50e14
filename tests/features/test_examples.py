"""The examples in the docstrings of the public names."""

import doctest
import sys

import pytest

from covey import features


@pytest.mark.parametrize("name", features.__all__)
def test_a_public_name_has_an_example_that_runs(name):
    public = getattr(features, name)
    names = dict(vars(sys.modules[public.__module__]))
    example = doctest.DocTestParser().get_doctest(public.__doc__, names, name, None, None)
    results = doctest.DocTestRunner().run(example)
    assert results.attempted
    assert not results.failed
