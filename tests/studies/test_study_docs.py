"""The manual's pages on studies, against the code."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
from study_commands import covey, status
from typer.main import get_command

from covey.features.snapshots.spec import SnapshotSpec
from covey.studies.cli.commands import app
from covey.studies.config.study_file import Contents, EventTable, StudyFile

DOCS = Path(__file__).parents[2] / "docs"


def page(name):
    return (DOCS / f"{name}.md").read_text(encoding="utf-8")


def test_the_study_file_page_is_valid_and_names_every_key():
    (example,) = re.findall(r"```toml\n(.*?)```", page("study-file"), re.S)
    contents = StudyFile(tomllib.loads(example)).contents
    assert contents.search.time == 60
    tables = [type(table) for _, table in contents if not isinstance(table, list | None)]
    keys = {
        key for table in (Contents, EventTable, SnapshotSpec, *tables) for key in table.model_fields
    }
    named = set(re.findall(r"[`\[.](\w+)[`\]]", page("study-file")))
    assert keys <= named


@pytest.mark.parametrize("name", ["commands", "resuming", "snapshots"])
def test_documented_commands_parse(name):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page(name), re.S))
    lines = re.findall(r"^covey (.*)", blocks, re.M)
    assert lines
    for command, *arguments in (shlex.split(line, comments=True) for line in lines):
        get_command(app).commands[command].make_context(command, arguments)


def test_every_status_key_and_file_of_a_study_is_described(finished):
    assert all(f"`{key}`" in page("commands") for key in status(finished / "study"))
    assert all(f"`{file.name}" in page("format") for file in (finished / "study").iterdir())
    commands = re.findall(r"^  ([a-z]+)  ", covey("--help").stdout, re.M)
    assert len(commands) >= 10 and all(f"`covey {name}" in page("commands") for name in commands)
