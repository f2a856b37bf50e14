"""Small random event tables, and ways to run the event families on them."""

import pkgutil

import numpy as np
import polars as pl

from covey.features.bank import build_bank
from covey.features.catalog import FAMILIES
from covey.features.cv.crossfit import Blocks
from covey.features.dataset import Dataset, Events
from covey.features.family import Memory
from covey.features.settings import FeatureSettings
from covey.features.target import Target

DEFAULTS = [name for name in FeatureSettings().families() if name.startswith("event_")]
KINDS = {"shop": "category", "item": "category", "amount": "number", "size": "number"}
#: A Monday's midnight, in seconds.
MONDAY = 1_704_067_200


def dates(seconds):
    return pl.from_epoch(pl.Series(seconds, dtype=pl.Int64) + MONDAY).cast(pl.Datetime("us"))


def random_log(seed, cutoffs=False, count=260):
    """Unsorted events with ties and blanks, and rows whose keys repeat, lack events or are null."""
    random = np.random.default_rng(seed)

    def blanked(values):
        return pl.Series(values).scatter(np.flatnonzero(random.random(len(values)) < 0.1), None)

    moments = random.integers(0, 20 * 86_400, 40)
    seconds = random.choice(moments, count) + random.choice([0, 0, 20, 60, 900, 3600], count)
    events = pl.DataFrame(
        {
            "key": [f"k{int(n)}" for n in 14 * random.random(count) ** 2.5],
            "time": blanked(dates(seconds)),
            "shop": blanked(random.choice(list("abcde"), count)),
            "item": blanked([f"{int(n)}th" for n in 60 * random.random(count) ** 2]),
            "amount": blanked(random.integers(-2, 6, count) / 4),
            "size": random.lognormal(size=count),
        }
    )
    keys = [f"k{n}" for n in range(1, 14)] + ["none", None, "k1", "k2", "k2"]
    rows = pl.DataFrame({"key": keys})
    if cutoffs:
        # Cutoffs fall on the very times of events.
        rows = rows.with_columns(cutoff=blanked(dates(random.choice(seconds, len(keys)))))
    return rows, events


def table(rows, events, kinds=KINDS, name="log"):
    cutoffs, times = (
        rows.get_column("cutoff", default=None),
        events.get_column("time", default=None),
    )
    return Events(
        events.select(list(kinds)), kinds, name, events["key"], times, rows["key"], cutoffs
    )


def dataset(rows, events, kinds=KINDS, clock=None):
    return Dataset(pl.DataFrame(), {}, len(rows), [table(rows, events, kinds)], clock=clock)


def produce(data, **options):
    """All that the default families yield, before the bank drops constants and duplicates."""
    memory = Memory(FeatureSettings(events=options))
    paths = (f"covey.features.{FAMILIES[name].path}" for name in DEFAULTS)
    return [item for path in paths for item in pkgutil.resolve_name(path)(data, memory)]


def fit(data, labels=None, only=DEFAULTS, jobs=1, seed=0, **options):
    """Return the bank and its training matrix, by default for alternating labels."""
    labels = np.arange(data.rows) % 2 if labels is None else labels
    target = Target("binary", labels, np.ones(data.rows), [0, 1])
    settings = FeatureSettings(only=only, events=options)
    blocks = Blocks(np.arange(data.rows) % 3)
    bank, matrix = build_bank(data, target, blocks, settings, nested=False, seed=seed, jobs=jobs)
    return bank, matrix.take()
