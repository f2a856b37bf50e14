"""The commands, on studies that nothing goes wrong with."""

import io
import os
import subprocess
import sys
import tomllib
from importlib.metadata import version

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from study_commands import STUDY, covey, exported, make_table, refusal, status, write_project

from covey.studies import Study


def table(text):
    return pl.read_csv(io.StringIO(text), schema_overrides={"id": pl.String})


def test_export_has_the_ids_as_read_and_ranks_the_test_rows(finished):
    scored, truth = table((finished / "expected.csv").read_text()), make_table(30, seed=1)
    assert scored.columns == ["id", "prediction"] and scored["id"].equals(truth["id"])
    assert roc_auc_score(truth["bought"] == "yes", scored["prediction"]) > 0.8


def test_status_agrees_with_the_held_out_predictions(finished):
    now, held_out = status(finished / "study"), table(exported(finished / "study", "--oof"))
    train = make_table(120, seed=0)
    assert held_out["id"].equals(train["id"])
    auc = roc_auc_score(train["bought"] == "yes", held_out["prediction"])
    assert now["estimate"] == pytest.approx(auc, abs=0.02)
    assert now["interval"][0] < now["estimate"] < now["interval"][1]
    assert (now["state"], now["metric"], len(now["members"])) == ("finished", "auc", 6)
    assert {len(member["features"]) for member in now["members"]} <= {2, 3}
    shown = covey("status", finished / "study").stdout
    for text in ("optimistic", "forest on the whole bank", "best single subset", "linear"):
        assert text in shown


def test_members_average_to_the_prediction_and_labels_follow_the_threshold(finished):
    scored = table(exported(finished / "study", "--members", "--label"))
    members = scored.select("^member_.*$")
    assert members.width == 6
    np.testing.assert_allclose(members.mean_horizontal(), scored["prediction"], atol=1e-6)
    positive = scored["prediction"] >= status(finished / "study")["threshold"]
    assert scored["label"].to_list() == ["yes" if row else "no" for row in positive]


def test_selected_and_explain_lead_with_the_feature_that_decides(finished, tmp_path):
    assert "a" in table(exported(finished / "study", "--selected"))["feature"][0].split()
    out = tmp_path / "why.parquet"
    covey("predict", finished / "study", finished / "test.csv", "--out", out, "--explain", 2)
    why = pl.read_parquet(out)
    assert why.columns[2:] == ["feature_1", "effect_1", "feature_2", "effect_2"]
    assert (why["effect_1"].abs() >= why["effect_2"].abs()).all()


def test_predicting_in_chunks_from_python_gives_the_exported_rows(finished, monkeypatch):
    monkeypatch.setattr("covey.features.bank.CHUNK_ROWS", 7)
    rows = make_table(30, seed=1).to_pandas()
    study, expected = Study.open(finished / "study"), table((finished / "expected.csv").read_text())
    scored = study.predict(rows[rows.columns[::-1]])
    assert scored["id"].equals(expected["id"])
    np.testing.assert_allclose(scored["prediction"], expected["prediction"], atol=1e-6)
    assert study.predict(rows[:0]).shape == (0, 2)


def test_a_submission_follows_the_samples_header_and_order(finished, tmp_path):
    expected, sample = table((finished / "expected.csv").read_text()), tmp_path / "sample.csv"
    expected.reverse().select(Id="id", Bought=0).write_csv(sample)
    filled = exported(finished / "study", "--submission", sample)
    assert filled == expected.reverse().select(Id="id", Bought="prediction").write_csv()
    expected.reverse().select(Bought=0, ID="id").write_csv(sample)
    filled = exported(finished / "study", "--submission", sample)
    assert filled == expected.reverse().select(Bought="prediction", ID="id").write_csv()
    sample.write_text("id,Bought\n1000,0\n")
    options = "--submission", sample, "--out", tmp_path / "out.csv"
    assert "'1000'" in refusal("export", finished / "study", *options)


def test_three_classes_with_an_event_table_and_no_study_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kinds = np.arange(150) % 3
    people = pl.DataFrame({"person": [f"p{n}" for n in range(150)], "kind": kinds, "note": "x"})
    people[:120].write_csv("people.csv")
    people[120:].drop("kind").write_csv("new.csv")
    visits = people[np.repeat(np.arange(150), 1 + 4 * kinds)].select("person")
    visits.with_columns(time=np.random.default_rng(0).permutation(len(visits))).write_csv("log.csv")
    flags = "--target", "kind", "--test", "new.csv", "--events", "log.csv", "--drop", "note"
    shown = covey("run", "people.csv", *flags, "--evaluations", 20).stdout
    assert "listed in `drop`" in shown

    folder = tmp_path / "people.covey"
    ran = tomllib.loads((folder / "study.toml").read_text())
    assert ran["events"] == [{"path": "../log.csv", "key": "person", "time": "time"}]
    scored = table(exported(folder))
    assert scored.columns == ["person", "prediction", "p_0", "p_1", "p_2"]
    assert scored["prediction"].to_list() == list(kinds[120:])
    covey("predict", folder, "new.csv", "--events", "log.csv", "--out", "again.csv")
    assert pl.read_csv("again.csv").equals(scored)
    assert Study.open(folder).predict("new.csv", "log.csv")["p_2"].equals(scored["p_2"])

    # A given log holds whole histories, so those who are not in it have no events.
    pl.DataFrame({"person": "p120", "time": range(5, 700, 80)}).write_csv("later.csv")
    covey("predict", folder, "new.csv", "--events", "later.csv", "--out", "again.csv")
    again = pl.read_csv("again.csv")
    assert again["prediction"][0] == 2
    assert again["p_2"][1:].n_unique() == 1

    scored.select("person", predict_2=0, predict_0=0, predict_1=0).write_csv("sample.csv")
    filled = table(exported(folder, "--submission", "sample.csv"))
    assert filled.rows() == scored.select("person", "p_2", "p_0", "p_1").rows()


def test_a_regression_metric_implies_the_task_and_a_time_budget_finishes(tmp_path):
    file = write_project(tmp_path, STUDY.replace("bought", "grade"))
    train = make_table(120, seed=0).drop("bought")
    train.with_columns(grade=(pl.col("a") > 0) * 10).write_csv(tmp_path / "train.csv")
    folder = tmp_path / "study"
    covey("run", file, "--out", folder, "--metric", "mae", "--time", "1s")
    assert (status(folder)["task"], status(folder)["metric"]) == ("regression", "mae")
    assert table(exported(folder))["prediction"].max() > 5
    assert "no labels" in refusal("export", folder, "--label", "--out", tmp_path / "out.csv")
    assert tomllib.loads((folder / "study.toml").read_text())["search"].get("evaluations") is None


def test_refit_keeps_the_subsets_and_compare_pairs_the_same_rows(finished, tmp_path):
    old, new = finished / "study", tmp_path / "new"
    train = make_table(120, seed=0)
    train.with_columns(a=train["a"].shuffle(seed=0)).write_csv(tmp_path / "worse.csv")
    covey("refit", old, "--train", tmp_path / "worse.csv", "--out", new)
    before, after = status(old), status(new)
    used = [{name for m in now["members"] for name in m["features"]} for now in (before, after)]
    assert used[1] <= used[0] and (after["state"], after["evaluations"]) == ("finished", 0)
    assert len(table(exported(new))) == 30

    found = Study.open(old).compare(Study.open(new))
    assert found.difference == pytest.approx(after["estimate"] - before["estimate"], abs=0.02)
    assert found.interval[1] < 0
    assert "unlikely to be chance" in covey("compare", old, new).stdout
    covey("resume", new, "--evaluations", 20)
    assert status(new)["evaluations"] > 0


def test_features_and_a_dry_run_make_no_study(tmp_path):
    file = write_project(tmp_path)
    shown = covey("run", file, "--dry-run", "--out", tmp_path / "study").stdout
    assert "a, b, c, [/bold]" in shown and "'yes'" in shown
    covey("features", file, "--out", tmp_path / "bank.csv")
    bank, train = table((tmp_path / "bank.csv").read_text()), make_table(120, seed=0)
    assert bank.columns[0] == "id" and bank["id"].equals(train["id"])
    np.testing.assert_allclose(bank["[/bold]"], train["[/bold]"], atol=1e-6)
    assert not (tmp_path / "study").exists()


def test_the_demo_says_that_its_data_is_generated(tmp_path):
    size = "--bidders", 400, "--bids", 4000, "--evaluations", 20
    shown = covey("demo", "--out", tmp_path / "demo", *size).stdout
    assert shown.startswith("The data is generated")
    assert pl.read_csv(tmp_path / "demo" / "predictions.csv").shape == (133, 2)
    assert float(shown.split()[-1]) > 0.6, "the test bidders were scored without their bids"
    assert (tmp_path / "demo" / "report.html").exists()


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("--help", "numpy polars pydantic rich"),
        ("status study", "numpy polars optuna"),
        ("predict study test.csv --out {out} --jobs 1", "optuna sklearn sqlalchemy"),
    ],
)
def test_commands_import_no_more_than_they_need(finished, tmp_path, command, unwanted):
    script = (
        "import atexit, sys; from covey.studies.cli import main\n"
        "threads = lambda: 'polars' in sys.modules and sys.modules['polars'].thread_pool_size()\n"
        "atexit.register(lambda: print(int(threads()), *sys.modules)); main()"
    )
    arguments = [word.format(out=tmp_path / "out.csv") for word in command.split()]
    result = subprocess.run(
        [sys.executable, "-c", script, *arguments],
        cwd=finished,
        env={**os.environ, "POLARS_MAX_THREADS": "3"},
        capture_output=True,
        check=True,
    )
    threads, *modules = result.stdout.decode().splitlines()[-1].split()
    assert not set(unwanted.split()) & set(modules) and int(threads) <= 1


def test_version():
    assert covey("--version").stdout == f"covey {version('covey')}\n"
