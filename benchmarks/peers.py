"""The peers' side of the benchmarks. It runs in their own environment, which need not hold covey.

    python benchmarks/peers.py PEER TASK_FOLDER FOLD SECONDS  # prints the held-out error
    python benchmarks/peers.py predict FOLDER TARGET METRIC   # times AutoGluon's predictions
    python benchmarks/peers.py bank TASK_FOLDER OUT.csv       # writes featuretools' features
    python benchmarks/peers.py getml FOLDER                   # prints seconds and features

The subset searches count processor time and get a short list of features for free, since none
of them finishes a first pass over hundreds. They take numeric tables with a binary target.
"""

import json
import random
import socket
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median
from timeit import repeat

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score
from tasks import Task

SIZES = (6, 9, 12, 15, 18)
SHORT_LIST = 40
BID_CATEGORIES = ["auction", "merchandise", "device", "country", "ip", "url"]


def fit_autogluon(train, target, metric, seconds, folder):
    from autogluon.tabular import TabularPredictor

    kinds = {"auc": ("binary", "roc_auc"), "logloss": ("multiclass", "log_loss")}
    kind, metric = kinds.get(metric, ("regression", "rmse"))
    return TabularPredictor(target, kind, metric, path=folder, verbosity=0).fit(
        train,
        time_limit=seconds,
        num_bag_folds=5,
        num_cpus=1,
        excluded_model_types=["FASTAI"],
        ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
    )


def autogluon(task, train, test, seconds):
    if task.events:
        train, test = _with_featuretools(task, train, test)
    train, test = (table.drop(columns=task.id or []) for table in (train, test))
    if task.metric == "rmsle":
        train = train.assign(**{task.target: np.log1p(train[task.target])})
    with tempfile.TemporaryDirectory() as folder:
        model = fit_autogluon(train, task.target, task.metric, seconds, folder)
        if model.problem_type == "regression":
            predictions = model.predict(test).to_numpy()
            return np.expm1(predictions) if task.metric == "rmsle" else predictions
        shares = model.predict_proba(test).sort_index(axis=1).to_numpy()
        return shares[:, 1] if task.metric == "auc" else shares


def _with_featuretools(task, train, test):
    """Join featuretools' default aggregates. They are built outside AutoGluon's time."""
    import featuretools

    tables = featuretools.EntitySet()
    main = pd.concat([train[[task.id]], test[[task.id]]], ignore_index=True)
    tables.add_dataframe(main, "main", index=task.id)
    for events in task.events:
        name, frame = Path(events["path"]).stem, pd.read_csv(task.folder / events["path"])
        words = dict.fromkeys(frame.select_dtypes("object").columns.drop(events["time"], "ignore"))
        tables.add_dataframe(
            frame[frame[events["key"]].isin(main[task.id])].copy(),
            name,
            index="event",
            make_index=True,
            logical_types=dict.fromkeys(words, "Categorical"),
        )
        tables.add_relationship("main", task.id, name, events["key"])
    bank = featuretools.dfs(entityset=tables, target_dataframe_name="main")[0]
    bank = bank.astype(dict.fromkeys(bank.select_dtypes("number").columns, float))
    return train.join(bank, on=task.id), test.join(bank, on=task.id)


def _forest(trees=100):
    return RandomForestClassifier(trees, min_samples_leaf=2, random_state=0)


def _subset_search(search):
    """Give a search the short list and a deadline, and average forests on its subsets."""

    def peer(task, train, test, seconds):
        labels = train[task.target].to_numpy()
        columns = train.select_dtypes("number").columns.drop([task.target, task.id], "ignore")
        medians = train[columns].median().fillna(0)
        known, new = (
            t[columns].fillna(medians).clip(-1e30, 1e30).to_numpy() for t in (train, test)
        )
        listed = np.argsort(-_forest(300).fit(known, labels).feature_importances_)[:SHORT_LIST]
        known, new = known[:, listed], new[:, listed]
        subsets = search(known, labels, time.process_time() + seconds)
        trees = max(100, 500 // len(subsets))
        models = [(_forest(trees).fit(known[:, s], labels), s) for s in map(list, subsets)]
        return np.mean([model.predict_proba(new[:, s])[:, 1] for model, s in models], axis=0)

    return peer


@_subset_search
def recipe(matrix, labels, deadline):
    """The source recipe: a chain for each size, 5-fold forests, and the best 60 subsets."""
    from simanneal import Annealer

    scores = {}

    class Chain(Annealer):
        Tmax, Tmin, updates = 0.005, 0.0002, 0

        def move(self):
            self.state[random.randrange(len(self.state))] = random.randrange(matrix.shape[1])
            self.user_exit = time.process_time() > self.deadline

        def energy(self):
            subset = tuple(sorted(self.state))
            if subset not in scores:
                part = matrix[:, subset]
                scores[subset] = cross_val_score(_forest(), part, labels, scoring="roc_auc").mean()
            return -scores[subset]

    random.seed(0)
    for done, size in enumerate(SIZES):
        chain = Chain(random.choices(range(matrix.shape[1]), k=size))
        now = time.process_time()
        chain.energy()
        chain.deadline = now + (deadline - now) / (len(SIZES) - done)
        chain.steps = max(1, int((chain.deadline - now) / (time.process_time() - now + 1e-3)))
        chain.anneal()
    return sorted(scores, key=scores.get, reverse=True)[:60]


@_subset_search
def mlxtend(matrix, labels, deadline):
    from mlxtend.feature_selection import SequentialFeatureSelector
    from sklearn.metrics import get_scorer

    def auc(*arguments):
        # The selector keeps the steps that it finished before an interrupt.
        if time.process_time() > deadline:
            raise KeyboardInterrupt
        return get_scorer("roc_auc")(*arguments)

    selector = SequentialFeatureSelector(_forest(50), max(SIZES), scoring=auc, cv=3)
    steps = selector.fit(matrix, labels).subsets_.values()
    return [max(steps, key=lambda step: step["avg_score"])["feature_idx"]]


@_subset_search
def genetic(matrix, labels, deadline):
    from sklearn_genetic import GAFeatureSelectionCV

    random.seed(0)
    selector = GAFeatureSelectionCV(
        _forest(50),
        cv=3,
        scoring="roc_auc",
        population_size=20,
        generations=1000,
        max_features=max(SIZES),
        verbose=False,
    )
    selector.fit(matrix, labels, callbacks=[_deadline_callback(deadline)])
    return [np.flatnonzero(selector.support_)]


def _deadline_callback(deadline):
    from sklearn_genetic.callbacks.base import BaseCallback

    class Deadline(BaseCallback):
        def on_step(self, record=None, logbook=None, estimator=None):
            return time.process_time() > deadline

    return Deadline()


def held_out_error(peer, folder, fold, seconds):
    task = Task.open(Path(folder))
    train, test, truth = task.split(int(fold))
    print(task.error(truth, peer(task, train, test, float(seconds))))


def time_predictions(tables, target, metric):
    train, new = (pd.read_parquet(f"{tables}/{name}.parquet") for name in ("train", "new"))
    with tempfile.TemporaryDirectory() as folder:
        model = fit_autogluon(train, target, metric, 60, folder)
        model.persist()
        call = model.predict if model.problem_type == "regression" else model.predict_proba
        many = min(repeat(lambda: call(new), repeat=1, number=1))
        one = median(repeat(lambda: call(new[:1]), repeat=21, number=1))
    print(f"AutoGluon: {len(new):,} rows in {many:.2f} s, one row in {one * 1e3:.0f} ms")


def write_bank(folder, out):
    task = Task.open(Path(folder))
    ids = pd.read_csv(task.folder / "table.csv", usecols=[task.id])
    _with_featuretools(task, ids, ids[:0])[0].drop(columns=task.id).to_csv(out, index=False)


def fastprop(folder):
    """Time getML's reading and transforming of `train.csv` and `bids.csv`, less its fitting."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("getML's engine listens on every interface. Run it where there is only loopback.")
    import getml

    folder = Path(folder)
    getml.engine.launch(launch_browser=False, home_directory=folder, project_directory=folder)
    try:
        getml.engine.set_project("bids")
        started = time.perf_counter()
        roles = {"join_key": ["bidder_id"], "target": ["outcome"]}
        bidders = getml.DataFrame.from_csv(str(folder / "train.csv"), "bidders", roles=roles)
        roles = {"join_key": ["bidder_id"], "numerical": ["time"], "categorical": BID_CATEGORIES}
        bids = getml.DataFrame.from_csv(str(folder / "bids.csv"), "bids", roles=roles)
        reading = time.perf_counter() - started
        schema = getml.data.StarSchema(train=bidders, alias="bidders")
        schema.join(bids, on="bidder_id", alias="bids")
        learner = getml.feature_learning.FastProp(loss_function="CrossEntropyLoss")
        pipeline = getml.Pipeline(data_model=schema.data_model, feature_learners=[learner])
        pipeline.fit(schema.train, check=False)
        started = time.perf_counter()
        features = pipeline.transform(schema.train).shape[1]
        seconds = reading + time.perf_counter() - started
    finally:
        getml.engine.shutdown()
    print(f"\n{json.dumps([seconds, features])}")


PEERS = {"autogluon": autogluon, "recipe": recipe, "mlxtend": mlxtend, "genetic": genetic}
JOBS = {name: partial(held_out_error, peer) for name, peer in PEERS.items()}
JOBS |= {"predict": time_predictions, "bank": write_bank, "getml": fastprop}

if __name__ == "__main__":
    JOBS[sys.argv[1]](*sys.argv[2:])
