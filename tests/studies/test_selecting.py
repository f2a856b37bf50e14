"""Choosing columns and intervals, from the command line to the files that they write."""

import json
import math
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from order_logs import orders
from polars.testing import assert_frame_equal
from study_commands import covey, refusal, status

from covey.studies import Study
from covey.studies.folder.status import Status

FIRST = "<b>[/bold]"
STUDY = """
[data]
train = "train.csv"
test = "test.csv"
target = "y"

[select]
columns = 1
costs = { idle = 0.5 }

[validation]
folds = 2

[search]
sizes = [2]
learners = ["linear"]
invent = false
evaluations = 10

[ensemble]
members = 2
"""


def make_table(rows, seed):
    """Two columns decide the target, and one of them has a twin."""
    random = np.random.default_rng(seed)
    table = pl.DataFrame(random.normal(size=(rows, 5)), [FIRST, "second", "idle", "n1", "n2"])
    return table.with_columns(
        twin=table["second"] + random.normal(0, 0.2, rows),
        y=3 * table[FIRST] - 2 * table["second"] + random.normal(0, 0.5, rows),
    )


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("select")
    make_table(300, seed=0).write_csv(home / "train.csv")
    make_table(500, seed=1).write_csv(home / "test.csv")
    (home / "study.toml").write_text(STUDY)
    limits = "--columns", 3, "--require", "idle"
    result = covey("select", home / "study.toml", *limits, "--jobs", 1, "--out", home / "study")
    (home / "output.txt").write_text(result.output, "utf-8")
    return home


def test_the_choice_is_shown_everywhere(home):
    found = status(home / "study")
    assert found["columns"] == [FIRST, "second", "idle"]
    assert found["stability"][FIRST] == 1 and found["stand_ins"]["second"] == ["twin"]
    curve = {point["columns"]: point for point in found["curve"]}
    assert curve[3]["chosen"] == found["columns"] and curve[3]["cost"] == 2.5
    assert curve[3]["interval"][1] < curve[2]["interval"][0]
    closing = (home / "output.txt").read_text("utf-8")
    assert "choosing columns" in closing
    for text in (closing, covey("status", home / "study").stdout):
        lines = [line.split() for line in text.splitlines()]
        assert [FIRST, "100%"] in lines and ["second", "100%", "twin"] in lines
        assert [line[0] for line in lines if line[-1:] == ["chosen"]] == ["3"]
        assert ["all", "6", f"{found['all_columns']['estimate']:#.4g}"] in [n[:3] for n in lines]
    page = (home / "study" / "report.html").read_text("utf-8")
    section = page.partition('<section id="choice">')[2].partition("</section>")[0]
    assert "&lt;b&gt;[/bold]" in section and "<code>twin</code>" in section and FIRST not in page


def test_scores_that_are_not_finite_are_null_in_json(home):
    study = Study.open(home / "study")
    point = study.model.column_choice["all_columns"]
    point = point | {"estimate": math.nan, "interval": [-math.inf, math.inf]}
    choice = study.model.column_choice | {"curve": [point], "all_columns": point}
    model = replace(study.model, column_choice=choice)
    text = Status.finished("name", model, study.layout).model_dump_json()
    (read,) = json.loads(text, parse_constant=pytest.fail)["curve"]
    assert (read["estimate"], read["interval"]) == (None, [None, None])
    assert Status.model_validate_json(text).all_columns.estimate is None


def test_the_chosen_columns_are_enough_and_intervals_hold_their_share(home, tmp_path):
    test, folder = pl.read_csv(home / "test.csv"), home / "study"
    test.select(status(folder)["columns"]).write_csv(tmp_path / "few.csv")
    covey("predict", folder, tmp_path / "few.csv", "--interval", 0.8, "--out", tmp_path / "a.csv")
    covey("export", folder, "--interval", 0.8, "--out", tmp_path / "b.csv")
    scored = pl.read_csv(tmp_path / "a.csv")
    assert_frame_equal(scored, pl.read_csv(tmp_path / "b.csv"))
    assert scored.columns == ["prediction", "lower", "upper"]
    assert 0.72 < test["y"].is_between(scored["lower"], scored["upper"]).mean() < 0.88
    features = " ".join(Study.open(folder).export(selected=True)["feature"])
    assert FIRST in features and not any(name in features for name in ("twin", "n1", "n2"))


def test_an_interval_is_refused_where_there_can_be_none(home, finished, tmp_path):
    out = "--out", tmp_path / "out.csv"
    assert "between 0 and 1" in refusal("export", home / "study", "--interval", 90, *out)
    assert "no place" in refusal("export", home / "study", "--interval", 0.9, "--oof", *out)
    assert "predicts classes" in refusal("export", finished / "study", "--interval", 0.9, *out)
    assert not any(tmp_path.iterdir())


def test_resume_and_refit_keep_the_columns(home, tmp_path):
    folder, before = shutil.copytree(home / "study", tmp_path / "study"), status(home / "study")
    covey("resume", folder, "--evaluations", 4, "--jobs", 1)
    assert status(folder)["curve"] == before["curve"]
    covey("refit", folder, "--train", home / "test.csv", "--jobs", 1, "--out", tmp_path / "new")
    after = status(tmp_path / "new")
    assert after["columns"] == before["columns"] and after["curve"] != before["curve"]


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        ("--require idle --require n1", "Raise `columns` to 2"),
        ("--require idle --bundle pair=idle,n1 --cost n2=3 --dry-run", "Raise `columns` to 2"),
        ("--cost secnod=3", "Did you mean 'second'?"),
        ("--cost second", "Write mri=400"),
        ("--bundle pair", "Write blood=hb,wbc"),
        ("--max-cost 0.1", "at least 0.5"),
    ],
)
def test_an_impossible_request_leaves_nothing(home, tmp_path, flags, cure):
    out = tmp_path / "new" / "study"
    assert cure in refusal("select", home / "study.toml", *flags.split(), "--out", out)
    assert not any(tmp_path.iterdir())


def test_other_studies_list_their_columns_and_no_curve(finished, tmp_path):
    found = status(finished / "study")
    assert "a" in found["columns"] and "bought" not in found["columns"] and "curve" not in found
    old = shutil.copytree(Path(__file__).parents[1] / "formats/1/visits/study", tmp_path / "old")
    assert {"member", "age", "plan", "visits.day"} <= set(status(old)["columns"])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_study_of_snapshots_chooses_among_its_events_columns(tmp_path):
    log = orders(days=230)
    document = {
        "events": [{"path": log, "name": "orders", "key": "customer", "time": "ordered_at"}],
        "snapshots": {"target": "count(orders)", "horizon": "30d"},
        "validation": {"folds": 2},
        "search": {"sizes": [3], "learners": ["linear"], "invent": False},
        "ensemble": {"members": 2},
    }
    study = Study.select(document, tmp_path / "study", columns=2, evaluations=5, jobs=1)
    columns = study.status().columns
    assert "orders.ordered_at" in columns
    needed = [name.removeprefix("orders.") for name in columns if name.startswith("orders.")]
    assert len(needed) < log.width
    scored = study.export(interval=0.8)
    assert scored.columns == ["customer", "cutoff", "prediction", "lower", "upper"]
    assert_frame_equal(study.predict(events=log.select(needed), interval=0.8), scored)
