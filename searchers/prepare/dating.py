"""Checks whether shuffling dated rows would flatter the estimate."""

import re

import numpy as np
import polars as pl

from ...features._utils.arrays import Floats, Ints, some_of
from ...features.cv.crossfit import Blocks
from ...features.cv.folds import Folds, bounded_rows
from ...features.cv.groups import codes_of
from ...features.cv.splits import in_time_order, renumber
from ...features.dataset import Dataset
from ...features.tables.loading import Training
from ...features.target import Target
from ..learners.base import Inputs, Sample
from ..learners.forest.learner import Forest

#: Bounds on the check's cost.
MOST_DATES, MOST_ROWS, MOST_COLUMNS = 3, 3000, 30
#: The rows are cut into this many periods, and the later half of them are predicted.
PERIODS = 6
#: Order matters if it adds this share to the squared error, and so many standard errors.
LEAST_HARM, STANDARD_ERRORS = 0.05, 3.0
#: Dates in no order that span more years than this are taken for dates of birth or the like.
MOST_YEARS = 15
#: Names of dates that describe a row's subject, where others tell when the row came about.
_TRAIT = re.compile(
    r"birth|born|(?<![a-z])(dob|bday|hired?)(?![a-z])|sign(ed)?.?up|join|regist|enrol|since|found"
    r"|establish|incorporat|built|construct|manufactur|expir|matur|first|last|prev"
)
_PLAIN = re.compile(r"date|day|time|date.?time|timestamp|as.?of|week|month|period|ds")


def telling_date(training: Training, target: Target, folds: Folds, seed: int) -> pl.Series | None:
    """The column of dates whose later rows are clearly harder to predict from earlier ones.

    Its blanks are filled with the earliest date, so that those rows are only ever trained on.
    """
    data, rng = training.data, np.random.default_rng(seed)
    if not (names := _row_dates(training)[:MOST_DATES]):
        return None
    rows, target = bounded_rows(target, MOST_ROWS, rng)
    units = np.arange(len(rows)) if folds.units is None else renumber(folds.units[rows])
    aside = (rng.permutation(units.max() + 1) % 3 == 0)[units]
    matrix, harms = _matrix(data, rows), {}
    for name in names:
        times = renumber(data[name].fill_null(strategy="min").to_numpy()[rows])
        # The date stands several times, so that the forest often tries it.
        columns = np.column_stack([matrix, *[times] * (1 + matrix.shape[1] // 4)])
        inputs, blocks = Inputs(columns.astype(np.float32)), in_time_order(times, PERIODS)
        harms[name] = _harm(Sample(inputs, target, blocks, ()), np.flatnonzero(aside), rng)
    worst = max(harms, key=harms.__getitem__)
    return data[worst].fill_null(strategy="min") if harms[worst] > LEAST_HARM else None


def _row_dates(training: Training) -> list[str]:
    """The events' cutoffs, or else the main table's dates that may tell when a row came about."""
    data, own = training.data, training.layout.schema.kinds()
    cutoffs = [name for events in data.events for name in events.cutoff_inputs]
    dates = [name for name in data.columns("datetime", "number") if name in cutoffs] or [
        name for name in data.columns("datetime") if name in own and not _is_trait(data[name])
    ]
    return [name for name in dates if data[name].null_count() <= data.rows / 10]


def _is_trait(dates: pl.Series) -> bool:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", dates.name).lower()
    if _TRAIT.search(name) or not dates.count():
        return True
    known = dates.drop_nulls()
    ordered = known.is_sorted() or known.is_sorted(descending=True)
    long = np.ptp(known.to_numpy()) > np.timedelta64(365 * MOST_YEARS, "D")
    return bool(long and not ordered and not _PLAIN.fullmatch(name))


def _matrix(data: Dataset, rows: Ints) -> Floats:
    """The ranks of some numbers and categories."""
    names = data.columns("number", "category")
    columns = [data[names[place]].gather(rows) for place in some_of(len(names), MOST_COLUMNS)]
    ranks = [c.rank("dense").fill_null(0) if c.dtype.is_numeric() else codes_of(c) for c in columns]
    return np.array(ranks, np.float32).reshape(len(columns), len(rows)).T


def _harm(sample: Sample, aside: Ints, rng: np.random.Generator) -> float:
    """The share that predicting forward adds to a forest's error on the rows set `aside`.

    Each period is predicted from the earlier rows, and from as many rows of any time. The result
    is 0 where chance could explain the difference.
    """
    periods, labels, forest = sample.blocks.numbers, sample.target.matrix(), Forest()
    others = np.setdiff1d(np.arange(len(sample)), aside)

    def errors(train: Ints, test: Ints) -> Floats:
        inputs, blocks = sample.inputs.take(train), Blocks(np.zeros(len(train), np.int64))
        part = Sample(inputs, sample.target.take(train), blocks, (), effort=0.004)
        state = forest.fit(part, {"leaf": 5, "share": 0.4}, 0)
        misses = forest.predict(state, sample.inputs.take(test)) - labels[test]
        return np.asarray(np.square(misses).sum(axis=1) * sample.target.weights[test])

    pairs = [np.empty((2, 0))]
    for period in range(sample.blocks.count // 2, sample.blocks.count):
        test, earlier = aside[periods[aside] == period], others[periods[others] < period]
        if len(test) and len(earlier) >= 10 and sample.target.weights[earlier].any():
            anytime = rng.choice(others, len(earlier), replace=False)
            pairs.append(np.array([errors(earlier, test), errors(anytime, test)]))
    both = np.hstack(pairs)
    if both.shape[1] < 10:
        return 0.0
    # A few wild labels must not hide what happens to all the others.
    forward, shuffled = both.clip(max=np.quantile(both, 0.98))
    added = forward - shuffled
    clear = added.mean() > STANDARD_ERRORS * added.std() / len(added) ** 0.5
    return float(added.mean() / (shuffled.mean() or added.mean())) if clear else 0.0
