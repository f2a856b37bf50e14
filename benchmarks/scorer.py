"""Time the scoring of one 12-feature subset against the usual ways of doing it.

    python benchmarks/scorer.py [--task FOLDER]

Every model has 100 trees or rounds and one core. Times are CPU times. Covey's leave out binning and
drawing bags, which a search does once for many subsets; the last column shows them.
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import xgboost
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from tasks import Task
from threadpoolctl import threadpool_limits

from covey.features.target import Target
from covey.searchers.learners.binning import apply_edges, fit_edges
from covey.searchers.learners.forest.bags import draw_bags
from covey.searchers.learners.forest.forest import ForestShape, grow, score

SLOTS, TREES, REPEATS = 12, 100, 5
SHAPE = ForestShape()
PEERS = ["out-of-bag forest", "5-fold forest", "5-fold XGBoost", "5-fold LightGBM"]


def as_target(task, values):
    if task == "regression":
        return Target(task, values, np.ones(len(values)), [])
    labels, positions = np.unique(values, return_inverse=True)
    return Target(task, positions, np.ones(len(values)), labels.tolist())


def generate(task, rows):
    """Return correlated amounts, counts and flags, of which half bear on a noisy target."""
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows, SLOTS)) + 0.5 * random.normal(size=(rows, 1))
    signal = x[:, 0] - np.abs(x[:, 1]) + 0.7 * x[:, 2] * (x[:, 8] > 0) + np.tanh(x[:, 4] * x[:, 5])
    signal += random.logistic(scale=0.5, size=rows)
    x[:, :4], x[:, 4:7], x[:, 8:10] = np.exp(x[:, :4]), np.round(3 * x[:, 4:7]), x[:, 8:10] > 0
    shares = {"binary": [0.7], "multiclass": [0.2, 0.5, 0.8]}.get(task)
    values = np.digitize(signal, np.quantile(signal, shares)) if shares else signal
    return x.astype(np.float32), as_target(task, values)


def load(folder):
    """Return the numeric columns of a task that follow its target most closely."""
    task = Task.open(folder)
    table = task.split(0)[0].drop(columns=task.id or [])
    values = table.pop(task.target)
    numbers = table.select_dtypes("number").clip(-1e30, 1e30)
    numbers = numbers.loc[:, numbers.nunique() > 1]
    chosen = numbers.rank().corrwith(values).abs().nlargest(SLOTS).index
    kind = {"auc": "binary", "logloss": "multiclass"}.get(task.metric, "regression")
    return numbers[chosen].to_numpy(np.float32), as_target(kind, values.to_numpy())


def timed(function, *arguments):
    started = time.process_time()
    return function(*arguments), time.process_time() - started


def quality(target, predictions):
    """Return the AUC, or else the squared error."""
    predictions = predictions.reshape(len(target), -1)[:, -target.width :]
    if target.task == "binary":
        return roc_auc_score(target.values, predictions[:, 0])
    return ((predictions - target.matrix()) ** 2).sum(axis=1).mean()


def run_peer(name, matrix, target):
    """Return a peer's prediction for every row, made without that row."""
    regression = target.task == "regression"
    if name.endswith("forest"):
        kind = RandomForestRegressor if regression else RandomForestClassifier
        model = kind(TREES, min_samples_leaf=SHAPE.leaf, max_features="sqrt", random_state=0)
    elif name.endswith("XGBoost"):
        kind = xgboost.XGBRegressor if regression else xgboost.XGBClassifier
        model = kind(n_estimators=TREES, n_jobs=1)
    else:
        import lightgbm

        kind = lightgbm.LGBMRegressor if regression else lightgbm.LGBMClassifier
        model = kind(n_estimators=TREES, n_jobs=1, verbose=-1)
    if name.startswith("out-of-bag"):
        model.set_params(oob_score=True).fit(matrix, target.values)
        return model.oob_prediction_ if regression else model.oob_decision_function_
    method = "predict" if regression else "predict_proba"
    return cross_val_predict(model, matrix, target.values, cv=5, method=method)


def prepare(matrix, target, seed, trees=TREES):
    codes = apply_edges(matrix, fit_edges(matrix))
    return codes, np.arange(len(codes)), draw_bags(target, trees, seed), SHAPE


def compare(name, matrix, target, peers):
    """Return one line of the table. Each repeat has new bags, as a warm cache would flatter."""
    prepared, preparing = zip(
        *(timed(prepare, matrix, target, seed) for seed in range(REPEATS)), strict=True
    )
    seconds = np.median([timed(score, *arguments)[1] for arguments in prepared])
    ours = np.mean([quality(target, grow(*arguments).out_of_bag) for arguments in prepared])
    cells = [name, f"{len(target):,}", f"{1000 * seconds:.1f} ({ours:.4g})"]
    for peer in PEERS:
        if peer in peers:
            predictions, theirs = timed(run_peer, peer, matrix, target)
            cells.append(f"{theirs / seconds:.0f}x ({quality(target, predictions):.4g})")
        else:
            cells.append("-")
    return [*cells, f"{1000 * np.median(preparing):.1f}"]


def two_threads():
    """Return how many more of a search's small forests two threads score a second than one."""
    arguments = prepare(*generate("binary", 2_000), seed=0, trees=24)
    seconds = {1: [], 2: []}
    for threads in [1, 2] * 3:
        started = time.perf_counter()
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(lambda _: [score(*arguments) for _ in range(300)], range(2)))
        seconds[threads].append(time.perf_counter() - started)
    return min(seconds[1]) / min(seconds[2])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", type=Path, action="append", default=[], help="a task's folder")
    folders = parser.parse_args().task
    peers = PEERS if find_spec("lightgbm") else PEERS[:-1]
    small = generate("binary", 200)
    score(*prepare(*small, seed=0))
    for peer in peers[2:]:  # So that no import or first call is timed.
        run_peer(peer, *small)

    print("Covey's speed as a multiple of each peer's. In brackets: the AUC, or squared error.\n")
    print("|", " | ".join(["Target", "Rows", "Covey, ms", *PEERS, "Preparing, ms"]), "|")
    print("|---" * (len(PEERS) + 4) + "|")
    for task in "binary", "multiclass", "regression":
        for rows in 2_000, 20_000:
            # The 5-fold forest would take most of the run on the long tables.
            left_out = [PEERS[1]] if rows > 2_000 and task != "binary" else []
            line = compare(task, *generate(task, rows), set(peers) - set(left_out))
            print("|", " | ".join(line), "|", flush=True)
    for folder in folders:
        print("|", " | ".join(compare(folder.name, *load(folder), peers)), "|", flush=True)
    print(f"\nTwo threads score {two_threads():.2f} times as fast as one.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
