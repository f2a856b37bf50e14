"""Small studies with planted faults, whose names are markup and far too long."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from covey.features.tables.loading import load_training
from covey.features.tables.specs import DataSpec, EventSpec
from covey.searchers.pipeline import fit_ensemble
from covey.searchers.prepare.building import build_problem
from covey.searchers.runtime.budget import Budget
from covey.searchers.runtime.workers import Workers
from covey.searchers.search.storage import SearchStorage
from covey.searchers.settings import Settings
from covey.studies.report import gather, render_report, take_excerpts

MARKUP = "\"'><img src=planted.png>"
SIGNAL = f"signal{MARKUP}{'long' * 30}"
TRAINING_ROWS, ROWS, DAY = 240, 400, 5000


def study(table, events=(), **validation):
    """The last rows are the test table."""
    train, test = table[:TRAINING_ROWS], table[TRAINING_ROWS:].drop("y")
    logs = [EventSpec(path=log, name=f"log{MARKUP}", key="id", time="time") for log in events]
    settings = Settings(
        validation={"folds": 3, **validation},
        search={"learners": ["forest", "linear"], "sizes": [2, 4], "steps": 10},
        ensemble={"members": 9},
    )
    spec = DataSpec(train=train, target="y", id="id" if "id" in table.columns else None)
    training = load_training(
        spec, logs, reserved=settings.validation.columns(), clock=settings.validation.time
    )
    layout, budget, workers = training.layout, Budget(evaluations=120), Workers(1)
    problem = build_problem(training, settings, budget, workers)
    excerpts = take_excerpts(training, layout.load(test), problem.bank, 1)
    storage = SearchStorage(None, "report", create=True)
    model = fit_ensemble(problem, settings, budget, workers, storage)
    report_data = gather(model, layout, excerpts, storage.results(problem.width), 1)
    return SimpleNamespace(
        **{"train": train, "test": test, "model": model, "layout": layout, "storage": storage},
        **{"excerpts": excerpts, "report_data": report_data, "markup": MARKUP, "signal": SIGNAL},
        predictions=model.predict(layout.load(test, events).data),
        page=render_report(model, report_data, f"study{MARKUP}"),
    )


@pytest.fixture(scope="package")
def binary():
    """Text and events. The plainest negative training row is labelled positive."""
    rng = np.random.default_rng(0)
    signal = np.append(-3, rng.normal(size=ROWS - 1))
    positive = signal + rng.normal(0, 0.4, ROWS) > 0.4
    words = np.array([[f"word{letter}{other}" for other in "abcdefgh"] for letter in "abcdef"])
    moods = np.where(positive ^ (rng.random(ROWS) < 0.15), "splendid", "dreadful")
    texts = [f"{' '.join(rng.choice(words.ravel(), 7))} was {mood} {MARKUP}" for mood in moods]
    ids = np.array([f"{MARKUP}{row:040}" for row in range(ROWS)])
    owners = rng.integers(ROWS, size=6000)
    devices = np.where(positive[owners] & (rng.random(6000) < 0.1), 30, rng.integers(30, size=6000))
    log = pl.DataFrame(
        {
            "id": ids[owners],
            "time": (DAY * (rng.integers(12, size=6000) + rng.normal(0.5, 0.15, 6000))).round(),
            "device": [f"device{MARKUP}{device}" for device in devices],
        }
    )
    labels = np.where(positive | (np.arange(ROWS) == 0), f"bad{MARKUP}", "good")
    return study(pl.DataFrame({"id": ids, SIGNAL: signal, "note": texts, "y": labels}), [log])


@pytest.fixture(scope="package")
def multiclass():
    """Twelve labels and no id."""
    rng = np.random.default_rng(1)
    classes = rng.integers(12, size=ROWS)
    points = rng.normal(size=(12, 5))[classes] + rng.normal(0, 0.6, (ROWS, 5))
    table = pl.DataFrame(points, [SIGNAL, *"abcd"])
    return study(table.with_columns(y=pl.Series([f"kind {c}{MARKUP}" for c in classes])))


@pytest.fixture(scope="package")
def regression():
    """Validated by time. In the test rows the signal has shifted, and a colour is new."""
    rng = np.random.default_rng(2)
    later = np.arange(ROWS) >= TRAINING_ROWS
    signal, other = rng.normal(size=ROWS) + 2 * later, rng.normal(size=ROWS)
    colours = np.where(later & (rng.random(ROWS) < 0.1), MARKUP, rng.choice(["red", "blue"], ROWS))
    y = 1000 * (3 * signal + other + rng.normal(size=ROWS))
    columns = {SIGNAL: signal, "other": other, "colour": colours, "when": np.arange(ROWS) // 2}
    return study(pl.DataFrame({**columns, "y": y}), time="when")


@pytest.fixture(params=["binary", "multiclass", "regression"])
def each(request):
    return request.getfixturevalue(request.param)
