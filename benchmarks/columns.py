"""Held-out error on a few columns: covey's choice beside other selectors'.

    python benchmarks/columns.py DATA --time 30s
    python benchmarks/columns.py DATA --tasks madelon --sizes 12 --folds 0 --peers mlxtend boruta

`compact` is covey's own model. Every other figure is one LightGBM on a selector's columns. Ratios
are to `elimination`, which is recursive elimination by that LightGBM. It needs LightGBM, and
mlxtend and Boruta for those peers.
"""

import argparse
import json
import sys
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import KFold
from tasks import FOLDS, Task, find_tasks

from covey.searchers import SubsetEnsembleClassifier, SubsetEnsembleRegressor

TASKS = "facebook_wide madelon arrhythmia communities_crime house_prices coil2000 splice heloc"
LIGHTGBM = {"n_estimators": 200, "learning_rate": 0.04, "num_leaves": 15, "colsample_bytree": 0.7}
SCORING = {"auc": "roc_auc", "logloss": "neg_log_loss"}


@dataclass
class Split:
    """A task's rows as they were read, and with categories numbered for the peers."""

    task: Task
    train: pd.DataFrame
    test: pd.DataFrame
    labels: pd.Series
    truth: np.ndarray

    def __post_init__(self) -> None:
        both = pd.concat([self.train, self.test])
        self.categories = list(both.select_dtypes(exclude=["number", "bool"]))
        for name in self.categories:
            both[name] = pd.factorize(both[name], sort=True)[0]
        self.X, self.new_X = np.split(both.to_numpy(float), [len(self.train)])
        self.y = np.log1p(self.labels) if self.task.metric == "rmsle" else self.labels
        self.is_number = self.task.metric.startswith("rms")
        kind = LGBMRegressor if self.is_number else LGBMClassifier
        self.lightgbm = kind(**LIGHTGBM, importance_type="gain", n_jobs=1, verbose=-1)

    @classmethod
    def of(cls, task: Task, fold: int) -> "Split":
        train, test, truth = task.split(fold)
        names = [name for name in train if name not in (task.target, task.id)]
        return cls(task, train[names], test[names], train[task.target], truth)

    def fit(self, columns: list[int]):
        named = self.train.columns[columns].isin(self.categories)
        return clone(self.lightgbm).fit(
            self.X[:, columns], self.y, categorical_feature=np.flatnonzero(named).tolist()
        )

    def predict(self, model, rows) -> np.ndarray:
        if self.is_number:
            return model.predict(rows)
        return model.predict_proba(rows)[:, 1 if self.task.metric == "auc" else slice(None)]

    def error(self, columns: list[int]) -> float:
        columns = sorted(columns)
        found = self.predict(self.fit(columns), self.new_X[:, columns])
        return self.task.error(
            self.truth, np.expm1(found) if self.task.metric == "rmsle" else found
        )


def elimination(split: Split, sizes: list[int]) -> dict[int, list[int]]:
    """Drop the fifth of the columns with the least gain, until few enough are left."""
    columns, chosen = list(range(split.X.shape[1])), {}
    for size in sorted(sizes, reverse=True):
        while len(columns) > size:
            order = np.argsort(-split.fit(columns).feature_importances_, kind="stable")
            columns = [columns[place] for place in order[: max(size, int(0.8 * len(columns)))]]
        chosen[size] = columns
    return chosen


def mlxtend(split: Split, sizes: list[int]) -> dict[int, list[int]]:
    """Forward selection by a smaller LightGBM. It takes many times covey's budget."""
    from mlxtend.feature_selection import SequentialFeatureSelector

    selector = SequentialFeatureSelector(
        clone(split.lightgbm).set_params(n_estimators=30, learning_rate=0.2, colsample_bytree=1),
        k_features=min(max(sizes), split.X.shape[1]),
        scoring=SCORING.get(split.task.metric, "neg_mean_squared_error"),
        cv=KFold(3, shuffle=True, random_state=0),
    ).fit(split.X, split.y)
    found = selector.subsets_
    return {size: list(found[min(size, max(found))]["feature_idx"]) for size in sizes}


def boruta(split: Split, sizes: list[int]) -> dict[int, list[int]]:
    """Boruta takes no size, so its ties are broken by the forest's mean importance."""
    from boruta import BorutaPy

    kind = RandomForestRegressor if split.is_number else RandomForestClassifier
    selector = BorutaPy(kind(max_depth=7, max_features="sqrt"), 100, max_iter=30, random_state=0)
    selector.fit(pd.DataFrame(split.X).fillna(pd.DataFrame(split.X).median()).fillna(0), split.y)
    importance = np.nan_to_num(selector.importance_history_).mean(axis=0)
    order = np.lexsort((-importance, selector.ranking_))
    return {size: order[:size].tolist() for size in sizes}


PEERS = {"mlxtend": mlxtend, "boruta": boruta}


def run_covey(split: Split, size: int, options: argparse.Namespace) -> dict:
    kind = SubsetEnsembleRegressor if split.is_number else SubsetEnsembleClassifier
    budget = {"evaluations": options.evaluations} if options.evaluations else {"time": options.time}
    model = kind(select={"columns": size}, scoring=split.task.metric, n_jobs=1, **budget)
    started = time.monotonic()
    model.set_params(random_state=options.seed).fit(split.train, split.labels)
    return {
        "seconds": time.monotonic() - started,
        "estimate": 1 - model.estimate_ if split.task.metric == "auc" else model.estimate_,
        "compact": split.task.error(split.truth, split.predict(model, split.test)),
        "covey": split.error(model.get_support(indices=True).tolist()),
    }


def run_fold(task: Task, fold: int, options: argparse.Namespace) -> list[dict]:
    split, rows = Split.of(task, fold), []
    selectors = {"elimination": elimination} | {name: PEERS[name] for name in options.peers}
    choices = {name: select(split, options.sizes) for name, select in selectors.items()}
    for size in options.sizes:
        row = {"task": task.name, "columns": size, "fold": fold, **run_covey(split, size, options)}
        rows.append(row | {name: split.error(own[size]) for name, own in choices.items()})
        print(json.dumps(rows[-1]), file=sys.stderr, flush=True)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--tasks", nargs="+", default=TASKS.split())
    parser.add_argument("--sizes", nargs="+", type=int, default=[6, 12])
    parser.add_argument("--folds", nargs="+", type=int, default=FOLDS)
    parser.add_argument("--peers", nargs="+", default=[], choices=PEERS)
    parser.add_argument("--time", default="30s")
    parser.add_argument("--evaluations", type=int, help="a budget in place of the time")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    runs = [(task, f) for task in find_tasks(options.data, options.tasks) for f in options.folds]
    rows = pd.DataFrame([row for run in runs for row in run_fold(*run, options)])
    table = rows.drop(columns="fold").groupby(["task", "columns"], sort=False).mean()
    print(table.to_string(float_format="{:.4g}".format))
    ratios = table[["compact", "covey", *options.peers]].div(table["elimination"], axis=0)
    ratios["estimate / compact"] = table["estimate"] / table["compact"]
    print("\nGeometric means, of the error over that after elimination:")
    print(np.exp(np.log(ratios).mean()).to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
