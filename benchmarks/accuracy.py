"""Held-out error of `covey run` on every task of a data folder, beside its peers'.

    python benchmarks/accuracy.py DATA --time 30s
    python benchmarks/accuracy.py DATA --peers autogluon --peers-python PEERS/bin/python

Ratios are to the best peer that ran, or else to the `best` column of DATA/reference.csv.
"""

import argparse
import json
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w
from commands import COVEY, ONE_CORE, measure
from tasks import FOLDS, Task, find_tasks

PEER_SECONDS = {"autogluon": 60, "recipe": 120, "mlxtend": 120, "genetic": 120}


def study_file(task: Task, settings: list[str]) -> dict:
    data = {"train": "train.csv", "test": "test.csv", "target": task.target, "pairs": task.pairs}
    events = [{**table, "path": str(task.folder / table["path"])} for table in task.events]
    study = {
        "data": {**data, "id": task.id} if task.id else data,
        "events": [{key: value for key, value in table.items() if value} for table in events],
        "validation": {"metric": task.metric},
    }
    for table, values in tomllib.loads("\n".join(settings)).items():
        study[table] = {**study.get(table, {}), **values}
    return study


def run_covey(task: Task, fold: int, options: argparse.Namespace) -> dict:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        truth = task.write_split(fold, folder)
        study = study_file(task, options.set)
        if task.metric == "auc":
            study["data"]["positive"] = str(truth.max()).removesuffix(".0")
        (folder / "study.toml").write_text(tomli_w.dumps(study))
        out, limits = folder / "study", ("--time", options.time, "--jobs", 1)
        seconds = measure(COVEY, "run", folder / "study.toml", "--out", out, *limits).seconds
        measure(COVEY, "export", out, "--out", folder / "predictions.parquet", **ONE_CORE)
        status = json.loads(measure(COVEY, "status", out, "--json").printed)
        table = pd.read_parquet(folder / "predictions.parquet")
    shares = table[sorted(column for column in table if column.startswith("p_"))]
    predictions = (table["prediction"] if shares.empty else shares).to_numpy()
    estimate = 1 - status["estimate"] if task.metric == "auc" else status["estimate"]
    return {"covey": task.error(truth, predictions), "estimate": estimate, "seconds": seconds}


def run_fold(task: Task, fold: int, options: argparse.Namespace) -> dict:
    row = {"task": task.name, "fold": fold, **run_covey(task, fold, options)}
    for peer in options.peers:
        script = Path(__file__).with_name("peers.py")
        arguments = peer, task.folder, fold, PEER_SECONDS[peer]
        done = measure(options.peers_python, script, *arguments, **ONE_CORE)
        row[peer] = float(done.printed.split()[-1])
    print(json.dumps(row), file=sys.stderr, flush=True)
    return row


def tabulate(rows: pd.DataFrame, options: argparse.Namespace) -> pd.DataFrame:
    table = rows.drop(columns="fold").groupby("task").mean()
    if options.peers:
        best = table[options.peers].idxmin(axis=1)
        table["best peer"] = table[options.peers].min(axis=1)
        paired = rows["covey"] - [row[best[row["task"]]] for _, row in rows.iterrows()]
        table["paired SE"] = paired.groupby(rows["task"]).sem() / table["best peer"]
    else:
        table["best peer"] = pd.read_csv(options.data / "reference.csv", index_col="task")["best"]
    return table.assign(ratio=table["covey"] / table["best peer"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--tasks", nargs="+")
    parser.add_argument("--folds", nargs="+", type=int, default=FOLDS)
    parser.add_argument("--time", default="30s")
    parser.add_argument("--set", nargs="+", default=[], help="such as search.summaries=false")
    parser.add_argument("--peers", nargs="+", default=[], choices=PEER_SECONDS)
    parser.add_argument("--peers-python", default=sys.executable)
    parser.add_argument("--parallel", type=int, default=1, help="runs at once, a core each")
    options = parser.parse_args()

    runs = [(task, f) for task in find_tasks(options.data, options.tasks) for f in options.folds]
    with ThreadPoolExecutor(options.parallel) as pool:
        rows = pd.DataFrame(pool.map(lambda run: run_fold(*run, options), runs))
    table = tabulate(rows, options)
    print(table.to_string(float_format="{:.4g}".format))
    counted = table.dropna(subset="ratio")
    for name, ratios in (
        ("error over the best peer's", counted["ratio"]),
        ("estimated error over the test error", counted["estimate"] / counted["covey"]),
    ):
        print(f"Geometric mean of {name}: {np.exp(np.log(ratios).mean()):.3f}")


if __name__ == "__main__":
    main()
