"""The tutorial's and the README's commands run as written, but for their sizes and budgets."""

import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import roc_auc_score
from study_commands import covey, status

from covey.studies.demo_data import generate_auctions

ROOT = Path(__file__).parents[2]


def blocks(page):
    text = (ROOT / page).read_text("utf-8").replace("--time 30s", "--evaluations 20 --jobs 1")
    return re.findall(r"```(\w+)\n(.*?)```", text.replace("200_000", "20_000"), re.DOTALL)


def test_the_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, printed = {}, []
    for language, code in blocks("docs/tutorial.md"):
        if language == "python":
            exec(code.replace("3000", "1400"), names)
        elif language == "toml":
            Path("plain.toml").write_text(code)
        else:
            printed += [covey(*shlex.split(line)[1:]).stdout for line in code.splitlines()]
    assert "payment_account" in printed[0]
    scores = pl.read_csv("predictions.csv")
    assert scores.columns == ["bidder_id", "prediction", "label"]
    assert roc_auc_score(names["bidders"]["outcome"][:1000], scores["prediction"]) > 0.7
    assert pl.read_csv("explained.csv")["prediction"].equals(scores["prediction"])
    assert status(Path("bots"))["evaluations"] == 40
    assert {len(member["features"]) for member in status(Path("plain"))["members"]} == {6}


def test_the_readme(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bidders, bids = generate_auctions(bidders=400, bids=4000)
    bidders[100:].write_csv("train.csv")
    bidders[:100].drop("outcome").write_csv("test.csv")
    bids.write_csv("bids.csv")
    names = dict(zip("Xy", load_breast_cancer(return_X_y=True), strict=True))
    code = dict(blocks("README.md"))
    rng = np.random.default_rng(0)
    days = np.datetime64("2024-01-01") + rng.integers(500, size=600)
    pl.DataFrame({"customer": rng.integers(80, size=600), "day": days}).write_csv("orders.csv")
    for line in re.findall("^covey (.*)", code["sh"], re.M):
        covey(*shlex.split(line))
    assert status(Path("compact"))["curve"] and status(Path("buyers"))["task"] == "binary"
    assert pl.read_csv("predictions.csv")["bidder_id"].equals(bidders["bidder_id"][:100])
    exec(code["python"].replace('time="30s"', "evaluations=20, members=5, n_jobs=1"), names)
    assert names["model"].estimate_ > 0.95
