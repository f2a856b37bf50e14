"""Folders that earlier versions wrote. make_format_fixture.py makes one for a new format."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from study_commands import covey, status

from covey.studies import Study
from covey.studies.folder import FORMAT


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_folder_opens_predicts_and_resumes(number, tmp_path):
    home = shutil.copytree(Path(__file__).with_name(f"format-{number}"), tmp_path / "copy")
    folder, expected = home / "study", pl.read_csv(home / "expected.csv")
    scored = Study.open(folder).predict(home / "test.csv")
    assert scored["member"].equals(expected["member"])
    np.testing.assert_allclose(scored["prediction"], expected["prediction"], atol=1e-4)
    covey("report", folder)

    before = status(folder)["evaluations"]
    covey("resume", folder, "--evaluations", 20)
    assert status(folder)["evaluations"] > before
    assert Study.open(folder).export()["prediction"].is_between(0, 1).all()
