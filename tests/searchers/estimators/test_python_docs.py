"""The snippets of the Python pages run as they are written, but for their budgets."""

import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import mean_pinball_loss, roc_auc_score

DOCS = Path(__file__).parents[3] / "docs"


def run(page):
    """Run a page's snippets in turn, and return the names that they leave."""
    snippets = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    budget = "evaluations=4, members=6, cv=2, summaries=False, n_jobs=1"
    names = {}
    code = "\n".join(snippets).replace('time="10s"', budget)
    exec(code.replace('time="30s"', "evaluations=5, jobs=1"), names)
    return names


def test_the_python_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = run("python.md")
    assert roc_auc_score(page["new_y"], page["probabilities"][:, 1]) > 0.95
    assert 0 < page["narrow"].shape[1] < page["X"].shape[1]
    assert list(page["train"]) == list(page["test"])
    assert any("bids" in name for name in page["test"])
    assert roc_auc_score(page["new_y"], page["scored"]["prediction"]) > 0.95
    written = {path.name for path in tmp_path.iterdir()}
    assert written == {"search.db", "train.csv", "study.toml", "tumours", "fitted"}


def test_the_three_plug_ins():
    page = run("extending.md")
    model, X, y = page["model"], page["X"], page["y"]
    assert model.estimate_ == pytest.approx(mean_pinball_loss(y, model.held_out_, alpha=0.8))
    assert "LeastSquares" in model.model_.assessment.learners
    assert not any("failed" in text for text in model.notices_)
    bank, rows = model.model_.bank, model.layout_.load(X[:3]).data
    distances = bank.transform(rows)[:, bank.names.index("distance(bmi)")]
    np.testing.assert_allclose(distances, (X["bmi"] - X["bmi"].median()).abs()[:3], rtol=1e-6)
