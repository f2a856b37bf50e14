"""The wheel, and the direction of imports."""

import ast
import shutil
import subprocess
import sys
import zipfile
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parent.parent
#: Each package may import itself and those before it.
PACKAGES = ["features", "searchers", "studies"]


def test_the_wheel_holds_every_file_of_the_source(tmp_path):
    for package in PACKAGES:
        ignore = shutil.ignore_patterns("__pycache__", ".*")
        shutil.copytree(ROOT / package, tmp_path / package, ignore=ignore)
    source = {f"covey/{f.relative_to(tmp_path).as_posix()}" for f in tmp_path.rglob("*.*")}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("covey/")} == source


def imported_by(file):
    package = ".".join(["covey", *file.relative_to(ROOT).parent.parts])
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_imports_run_one_way():
    found = {
        (package, name.split(".")[1])
        for package in PACKAGES
        for pattern in ("*.py", "*.pyi")
        for file in (ROOT / package).rglob(pattern)
        for name in imported_by(file)
        if name.startswith("covey.")
    }
    assert found == {(a, b) for place, a in enumerate(PACKAGES) for b in PACKAGES[: place + 1]}
