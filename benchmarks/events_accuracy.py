"""A plain forest on covey's default bank, against the same forest on featuretools' output.

    python benchmarks/events_accuracy.py DATA --peers-python PYTHON

Both also get the main table's columns as they are. PYTHON's environment needs featuretools and
scikit-learn. Errors are means over the three folds.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from tasks import FOLDS, find_tasks

from covey.features.bank import build_bank
from covey.features.cv.crossfit import Blocks
from covey.features.settings import FeatureSettings
from covey.features.tables.loading import load_training
from covey.features.tables.specs import DataSpec, EventSpec


def covey_bank(task, fold):
    """Return the training rows' bank, cross-fitted, and the test rows'."""
    train, test, _ = task.split(fold)
    train = train.assign(**{task.target: _labels(task, train)})
    events = [EventSpec(**table | {"path": task.folder / table["path"]}) for table in task.events]
    training = load_training(DataSpec(train=train, target=task.target, id=task.id), events)
    blocks = Blocks(np.random.default_rng(0).permutation(len(train)) % 5)
    bank, matrix = build_bank(
        training.data, training.target, blocks, FeatureSettings(), nested=False
    )
    new = training.layout.load(test, [table.path for table in events])
    return matrix.take(), bank.transform(new.data)


def featuretools_bank(task, python):
    with tempfile.TemporaryDirectory() as folder:
        script, out = Path(__file__).with_name("peers.py"), Path(folder) / "bank.csv"
        subprocess.run([python, script, "bank", task.folder, out], check=True, capture_output=True)
        return _as_numbers(pd.read_csv(out))


def forest_error(task, fold, known, new):
    train, test, truth = task.split(fold)
    main = _as_numbers(pd.read_csv(task.folder / "table.csv").drop(columns=[task.id, task.target]))
    known, new = np.hstack([main[train.index], known]), np.hstack([main[test.index], new])
    trees = 500 if len(train) < 2000 else 200
    options = {"n_estimators": trees, "min_samples_leaf": 3, "random_state": 0}
    if task.metric == "rmsle":
        forest = RandomForestRegressor(max_features=1 / 3, **options)
        return task.error(truth, np.expm1(forest.fit(known, _labels(task, train)).predict(new)))
    shares = RandomForestClassifier(**options).fit(known, train[task.target]).predict_proba(new)
    return task.error(truth, shares[:, 1] if task.metric == "auc" else shares)


def _labels(task, train):
    return np.log1p(train[task.target]) if task.metric == "rmsle" else train[task.target]


def _as_numbers(frame):
    words = frame.select_dtypes(exclude="number")
    codes = {name: pd.factorize(words[name], sort=True)[0] for name in words}
    return frame.assign(**codes).to_numpy(float)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--tasks", nargs="+")
    parser.add_argument("--peers-python", default=sys.executable)
    options = parser.parse_args()
    print("| Task | covey's error | Features | featuretools' error | Features |")
    print("|---" * 5 + "|")
    for task in find_tasks(options.data, options.tasks):
        if not task.events:
            continue
        peer = featuretools_bank(task, options.peers_python)
        ours, theirs = [], []
        for fold in FOLDS:
            known, new = covey_bank(task, fold)
            ours.append(forest_error(task, fold, known, new))
            rows = (peer[table.index] for table in task.split(fold)[:2])
            theirs.append(forest_error(task, fold, *rows))
        cells = f"{np.mean(ours):.4f} | {known.shape[1]} | {np.mean(theirs):.4f} | {peer.shape[1]}"
        print(f"| {task.name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
