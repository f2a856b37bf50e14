"""The wheel, and the direction of imports."""

import ast
import shutil
import subprocess
import sys
import zipfile
from importlib.util import resolve_name
from pathlib import Path

ROOT = Path(__file__).parent.parent
#: Each part of a package may import those on earlier lines, and earlier packages.
LAYERS = {
    "features": [
        "errors notices",
        "_utils",
        "target dataset",
        "catalog",
        "settings",
        "persist family",
        "cv",
        "tables encoders",
        "columns snapshots",
        "text",
        "events",
        "invented",
        "bank estimating",
        "inventions transformer",
    ],
    "searchers": [
        "column_choice runtime settings subset",
        "metrics",
        "learners",
        "model invention",
        "columns",
        "prepare",
        "search",
        "ensemble",
        "pipeline",
        "estimators",
    ],
    "studies": [
        "config listener demo_data",
        "folder export",
        "report demo notebook",
        "runner adopting rows",
        "opened",
        "serving",
        "study",
        "cli",
    ],
}


def test_the_wheel_holds_every_file_of_the_source(tmp_path):
    for package in LAYERS:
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
    places = {
        (package, part): (first, second)
        for first, (package, lines) in enumerate(LAYERS.items())
        for second, line in enumerate(lines)
        for part in line.split()
    }
    for package in LAYERS:
        for file in (ROOT / package).rglob("*.py"):
            own = package, file.relative_to(ROOT / package).parts[0].removesuffix(".py")
            for name in imported_by(file):
                if name.startswith("covey.") and (other := tuple(name.split(".")[1:3])) != own:
                    assert places[other] < places[own], f"{file} imports {name}"


def test_no_top_folder_holds_more_than_a_dozen_modules():
    assert all(len(list((ROOT / package).glob("*.py"))) <= 12 for package in LAYERS)
