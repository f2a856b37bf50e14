"""Each example, on generated tables with the names and columns of the real ones."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from study_commands import covey, exported, status

from covey.studies.demo_data import generate_auctions

EXAMPLES = Path(__file__).parents[2] / "examples"
#: Those that cut their own rows are run with the other snapshots.
WITH_TABLES = sorted(f for f in EXAMPLES.glob("*.toml") if "[snapshots]" not in f.read_text())
ROWS, TRAINING = 150, 110
WORDS = ["phone", "city", "music", "river", "market", "school", "garden", "movie", "winter"]


def sentences(random, endings):
    return [f"How is the {' '.join(random.choice(WORDS, 5))} {ending}?" for ending in endings]


def mostly(truth):
    """The truth with some training rows flipped, as an exact copy would be left out as a leak."""
    return truth ^ ((np.arange(ROWS) % 14 == 0) & (np.arange(ROWS) < TRAINING))


def split(columns, target, names=("train.csv", "test.csv")):
    table = pl.DataFrame(columns)
    return dict(zip(names, (table[:TRAINING], table[TRAINING:].drop(target)), strict=True))


def human_or_robot(random, truth):
    bidders, bids = generate_auctions(ROWS, 2000)
    devices = dict(
        zip(bidders["bidder_id"], np.where(mostly(truth), "phone0", "phone1"), strict=True)
    )
    bids = bids.with_columns(device=pl.col("bidder_id").replace_strict(devices))
    return {**split(bidders.with_columns(outcome=truth * 1.0), "outcome"), "bids.csv": bids}


def new_york_times(random, truth):
    snippets = sentences(random, random.choice(WORDS, ROWS))
    columns = {
        "NewsDesk": np.where(mostly(truth), "OpEd", random.choice(["Business", ""], ROWS)),
        "SectionName": random.choice(["Arts", "Opinion", ""], ROWS),
        "SubsectionName": random.choice(["Dealbook", ""], ROWS),
        "Headline": sentences(random, random.choice(WORDS, ROWS)),
        "Snippet": snippets,
        "Abstract": snippets,
        "WordCount": random.integers(2000, size=ROWS),
        "PubDate": [f"2014-09-{1 + row % 28:02} {row % 24:02}:00:09" for row in range(ROWS)],
        "Popular": truth,
        "UniqueID": range(1, ROWS + 1),
    }
    return split(columns, "Popular", ("NYTimesBlogTrain.csv", "NYTimesBlogTest.csv"))


def tweets(random, truth):
    texts = sentences(random, np.where(truth, "so awful @Apple", "so lovely @Apple"))
    ratings = 1 - 2.4 * truth + random.choice([-0.4, 0, 0.4], ROWS)
    return {"tweets.csv": pl.DataFrame({"Tweet": texts, "Avg": ratings.round(1)})}


def quora(random, truth):
    first, other = (sentences(random, random.choice(WORDS, ROWS)) for _ in range(2))
    columns = {
        "id": range(ROWS),
        "qid1": range(1, 2 * ROWS, 2),
        "qid2": range(2, 2 * ROWS + 1, 2),
        "question1": first,
        "question2": np.where(truth, [f"Tell me: {text}" for text in first], other),
        "is_duplicate": truth,
    }
    tables = split(columns, ["is_duplicate", "qid1", "qid2"])
    return {**tables, "test.csv": tables["test.csv"].rename({"id": "test_id"})}


def titanic(random, truth):
    columns = {
        "PassengerId": range(1, ROWS + 1),
        "Survived": truth,
        "Pclass": random.integers(1, 4, ROWS),
        "Name": [f"{a.title()}, Dr. {b.title()}" for a, b in random.choice(WORDS, (ROWS, 2))],
        "Sex": np.where(mostly(truth), "female", "male"),
        "Age": random.choice(["", "4", "22", "38.5", "60"], ROWS),
        "SibSp": random.integers(3, size=ROWS),
        "Parch": random.integers(3, size=ROWS),
        "SearchTask": [f"PC {number}" for number in random.integers(90, size=ROWS)],
        "Fare": random.lognormal(3, 1, ROWS).round(2),
        "Cabin": random.choice(["", "C85", "E46"], ROWS),
        "Embarked": random.choice(["S", "C", "Q"], ROWS),
    }
    return split(columns, "Survived")


def house_prices(random, truth):
    columns = {
        "Id": range(1, ROWS + 1),
        "MSSubClass": random.choice([20, 60, 120], ROWS),
        "LotFrontage": random.choice(["NA", "65", "80"], ROWS),
        "Alley": random.choice(["NA", "Grvl", "Pave"], ROWS),
        "GrLivArea": 1000 + 1000 * truth + random.integers(200, size=ROWS),
        "SalePrice": 100_000 + 150_000 * truth + random.integers(20_000, size=ROWS),
    }
    return split(columns, "SalePrice")


@pytest.mark.parametrize("example", WITH_TABLES, ids=lambda file: file.stem)
def test_an_example_runs_and_finds_the_planted_signal(example, tmp_path):
    random, folder = np.random.default_rng(0), tmp_path / "study"
    truth = random.integers(2, size=ROWS)
    for name, table in globals()[example.stem.removesuffix("_recipe")](random, truth).items():
        table.write_csv(tmp_path / name)
    covey("run", shutil.copy(example, tmp_path), "--out", folder, "--evaluations", 20, "--jobs", 1)
    options = ["--oof"] if example.stem == "tweets" else []
    scores = pl.read_csv(exported(folder, *options).encode())["prediction"]
    assert status(folder)["state"] == "finished"
    assert np.corrcoef(scores, truth[-len(scores) :])[0, 1] > 0.7
