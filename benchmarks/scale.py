"""Time and peak memory on awkward shapes, at one and at ten times the size.

    python benchmarks/scale.py commands [--shapes long wide] [--time 10s]
    python benchmarks/scale.py snapshots [--time 10s]
    python benchmarks/scale.py parts

`commands` runs `covey run` and `covey predict` on CSV files. `snapshots` runs a study of a log
alone, on one core. `parts` times each feature family and each learner from Python, on one core.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from commands import COVEY, measure
from shapes import SHAPES, numbers, orders

from covey.features._utils.threads import one_thread_each
from covey.features.bank import build_bank
from covey.features.cv.crossfit import Blocks
from covey.features.errors import InputError
from covey.features.settings import FAMILIES, FeatureSettings
from covey.features.tables.loading import load_training
from covey.features.tables.specs import DataSpec, EventSpec
from covey.features.target import Target
from covey.searchers.learners.base import Inputs, Sample
from covey.searchers.learners.catalog import BUILT_IN

SCALES = (1, 10)


def commands(shape: str, scale: int, limit: str) -> dict:
    with tempfile.TemporaryDirectory() as name:
        folder, events = Path(name), []
        for table, frame in SHAPES[shape](scale).items():
            frame.write_csv(folder / f"{table}.csv", float_precision=4)
            events += [] if table == "train" else ["--events", folder / f"{table}.csv"]
        train, out = folder / "train.csv", folder / "study"
        budget = ["--time", limit] if limit else []
        run = measure(COVEY, "run", train, "--target", "target", *events, "--out", out, *budget)
        predict = measure(COVEY, "predict", out, train, *events, "--out", folder / "scores.csv")
        status = json.loads(measure(COVEY, "status", out, "--json").printed)
    return {
        **{"shape": shape, "scale": scale, "bank": status["bank_size"]},
        **{"run s": run.seconds, "run GB": run.gigabytes},
        **{"predict s": predict.seconds, "predict GB": predict.gigabytes},
        **{"metric": status["metric"], "estimate": status["estimate"]},
    }


def snapshots(scale: int, limit: str) -> dict:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        orders(scale).write_csv(folder / "orders.csv")
        (folder / "study.toml").write_text(
            'events = [{ path = "orders.csv", key = "customer", time = "ordered_at" }]\n'
            'snapshots = { target = "any(orders)", horizon = "30d", every = "30d" }\n'
        )
        flags = "--jobs", 1, "--out", folder / "study", *(["--time", limit] if limit else [])
        run = measure(COVEY, "run", folder / "study.toml", *flags)
    print(next(line for line in run.printed.splitlines() if "cutoffs" in line), flush=True)
    return {"scale": scale, "run s": run.seconds, "run GB": run.gigabytes}


def mixed(scale: int) -> dict:
    """A table with every kind of column, a pair of texts and a log."""
    rng, bidders = np.random.default_rng(0), SHAPES["skewed"](scale)
    rows = 2000 * scale
    shared = rng.lognormal(size=rows)
    words = SHAPES["texts"](2 * scale)["train"]["text"]
    table = numbers(rows, 20).with_columns(
        bidder_id=bidders["train"]["bidder_id"].sample(rows, with_replacement=True, seed=0),
        **{
            f"kind{i}": rng.zipf(1.5, rows).clip(1, 60).astype(str) + np.str_("k") for i in range(4)
        },
        latitude=rng.uniform(30, 40, rows),
        longitude=rng.uniform(-120, -110, rows),
        opened=pl.Series(rng.integers(1.6e15, 1.7e15, rows)).cast(pl.Datetime("us")),
        question1=words.str.head(90),
        question2=words.str.slice(42, 90),
        review=words.str.slice(700, 140).shuffle(0),
        **{f"part{i}": shared * rng.lognormal(0, 0.3, rows) for i in range(12)},
        gaps=np.where(rng.random(rows) < 0.2, np.nan, rng.random(rows)),
    )
    return {"train": table, "bids": bidders["bids"]}


def families(scale: int) -> dict[str, float]:
    tables = mixed(scale)
    events = [EventSpec(path=tables["bids"], key="bidder_id", time="time", name="bids")]
    training = load_training(DataSpec(train=tables["train"], target="target"), events)
    blocks, seconds = Blocks(np.arange(training.data.rows) % 5), {}
    for name in FAMILIES:
        started = time.perf_counter()
        try:
            build_bank(training.data, training.target, blocks, FeatureSettings(only=[name]))
        except InputError:
            continue
        seconds[f"family {name}"] = time.perf_counter() - started
    return seconds


def learners(scale: int) -> dict[str, float]:
    table = numbers(1000 * scale, 12)
    labels = table["target"].to_numpy()
    target = Target("binary", labels, np.ones(len(labels)), [0, 1])
    inputs, blocks = Inputs(table.drop("target").to_numpy()), Blocks(np.arange(len(labels)) % 4)
    seconds = {}
    for name, learner in BUILT_IN.items():
        started = time.perf_counter()
        with one_thread_each():
            learner.validate(Sample(inputs, target, blocks, (0, 1, 2, 3)), {}, 0)
        seconds[f"learner {name}"] = time.perf_counter() - started
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=("commands", "snapshots", "parts"))
    parser.add_argument("--shapes", nargs="+", default=list(SHAPES), choices=SHAPES)
    parser.add_argument("--scales", nargs="+", type=int, default=SCALES)
    parser.add_argument("--time", default="10s", help="'' for the default budget")
    options = parser.parse_args()
    if options.what == "commands":
        runs = [(shape, scale) for shape in options.shapes for scale in options.scales]
        table = pd.DataFrame(commands(*run, options.time) for run in runs).set_index("shape")
    elif options.what == "snapshots":
        table = pd.DataFrame(snapshots(s, options.time) for s in options.scales).set_index("scale")
    else:
        # The first pass pays for imports and compiling, and is replaced by the second.
        table = pd.DataFrame({s: families(s) | learners(s) for s in (1, *options.scales)})
    print(table.to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
