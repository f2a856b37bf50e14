"""The Python examples of release 0.1's manual run as they were written, but for their budgets."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import mean_pinball_loss, roc_auc_score

MANUAL = Path(__file__).parent / "1" / "manual"
BUDGET = "evaluations=4, members=6, cv=2, summaries=False, n_jobs=1"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(page, **names):
    """Run a page's examples with some names given, and return the names that they leave."""
    code = (MANUAL / page).read_text("utf-8")
    code = code.replace('"tumours", time="30s"', '"tumours", evaluations=5, jobs=1')
    code = code.replace('time="10s"', BUDGET).replace('time="30s"', BUDGET)
    exec(compile(code, MANUAL / page, "exec"), names)
    return names


def test_the_readme():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    model = run("readme.py", X=X[::3], y=y[::3])["model"]
    low, high = model.interval_
    assert 0.8 < low <= model.estimate_ <= high


def test_the_tutorial():
    run("tutorial.py")
    sizes = [len(pl.read_csv(f"{name}.csv")) for name in ("train", "test", "bids")]
    assert sizes == [2000, 1000, 200_000]


def test_the_python_page(tmp_path):
    page = run("python.py")
    assert roc_auc_score(page["new_y"], page["probabilities"][:, 1]) > 0.95
    assert 0 < page["narrow"].shape[1] < page["X"].shape[1]
    assert list(page["train"]) == list(page["test"])
    assert any("bids" in name for name in page["test"])
    assert roc_auc_score(page["new_y"], page["scored"]["prediction"]) > 0.95
    written = {path.name for path in tmp_path.iterdir()}
    assert written == {"search.db", "train.csv", "study.toml", "tumours"}


def test_the_three_plug_ins():
    page = run("extending.py")
    model, y = page["model"], page["y"]
    assert model.estimate_ == pytest.approx(mean_pinball_loss(y, model.held_out_, alpha=0.8))
    assert not any("failed" in text for text in model.notices_)
    assert model.evaluations_["features"].explode().str.startswith("distance(").any()
    assert np.corrcoef(model.predict(page["X"]), y)[0, 1] > 0.5
