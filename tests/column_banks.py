"""Small banks built from literal columns."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from covey.features.bank import Bank, build_bank
from covey.features.cv.crossfit import Blocks
from covey.features.dataset import Dataset
from covey.features.settings import FeatureSettings
from covey.features.target import Target

KINDS = {pl.String: "category", pl.Datetime: "datetime"}


def dataset(columns, clock=None):
    """Type each column as the loader would: strings, datetimes, and otherwise floats."""
    frame = pl.DataFrame(columns, strict=False)
    kinds = {name: KINDS.get(dtype.base_type(), "number") for name, dtype in frame.schema.items()}
    numbers = [name for name in kinds if kinds[name] == "number"]
    small = [name for name in numbers if frame[name].dtype != pl.Int64 or frame[name].max() < 2**53]
    frame = frame.with_columns(
        pl.Series(name, frame[name].cast(float).to_numpy(), nan_to_null=True) for name in small
    )
    return Dataset(frame, kinds, len(frame), clock=clock)


def regression(values):
    return Target("regression", np.asarray(values, float), np.ones(len(values)), [])


@dataclass
class Built:
    """A bank, with the training rows' features by name."""

    bank: Bank
    features: dict
    data: Dataset

    def __getitem__(self, name):
        return self.features[name]

    def __contains__(self, name):
        return name in self.features

    def new(self, columns):
        """The features of new rows, by name."""
        frame = dataset(columns).frame
        frame = pl.DataFrame([frame[name].cast(self.data[name].dtype) for name in frame.columns])
        rows = Dataset(frame, self.data.kinds, len(frame), clock=self.data.clock)
        return dict(zip(self.bank.names, self.bank.transform(rows).T, strict=True))


def build(columns, *families, labels=None, clock=None, **options):
    """Build these families, or else the default ones. `labels` are numbers."""
    data = dataset(columns, clock)
    settings = FeatureSettings(only=list(families) or None, columns=options)
    target = None if labels is None else regression(labels)
    blocks = Blocks(np.random.default_rng(0).permutation(data.rows) % 5)
    bank, matrix = build_bank(data, target, blocks, settings)
    return Built(bank, dict(zip(bank.names, matrix.take().T, strict=True)), data)


def correlation(first, second):
    return np.corrcoef(first, second)[0, 1]
