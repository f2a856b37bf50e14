"""Small generated tables of text, and short ways to their banks."""

import numpy as np
import polars as pl

from covey.features.bank import build_bank
from covey.features.cv.crossfit import Blocks
from covey.features.dataset import Dataset
from covey.features.settings import FeatureSettings
from covey.features.target import Target

FILLER = [
    *("the", "a", "of", "what", "how", "why", "not", "Paris", "London", "7", "2020", "running"),
    *("runs", "mice", "mouse", "table", "chair", "river", "window", "garden", "letter", "market"),
    *("engine", "doctor", "paper", "music", "winter", "bridge", "kitchen", "forest", "ticket", "?"),
]


def table(pairs=(), **columns):
    """Columns of floats are numbers, and the others are text."""
    frame = pl.DataFrame(columns).cast({pl.Null: pl.String})
    kinds = {name: "number" if frame[name].dtype.is_float() else "text" for name in columns}
    return Dataset(frame, kinds, len(frame), pairs=list(pairs))


def binary(labels):
    return Target("binary", np.asarray(labels), np.ones(len(labels)), [0, 1])


def bank_of(data, target=None, only=None, embeddings=None, **options):
    settings = FeatureSettings(only=only, embeddings=embeddings, text=options)
    return build_bank(data, target, Blocks(np.arange(data.rows) % 3), settings)


def features(data, target=None, only=None, **options):
    """The training rows' bank, by name."""
    bank, matrix = bank_of(data, target, only, **options)
    return dict(zip(bank.names, matrix.take().T, strict=True))


def reviews(rows, seed=0, cues=("awful", "superb"), filler=FILLER, space=" "):
    """Texts in which one word tells the label."""
    random = np.random.default_rng(seed)
    labels = random.integers(2, size=rows)
    texts = [
        space.join(random.permutation([cues[label], *random.choice(filler, random.integers(2, 9))]))
        for label in labels
    ]
    return texts, labels


def questions(rows, seed=0):
    """Pairs in which duplicates have one word replaced, and the others five."""
    random = np.random.default_rng(seed)
    labels = random.integers(2, size=rows)
    first = [list(random.choice(FILLER, random.integers(6, 10))) for _ in labels]
    second = [
        [*random.choice(FILLER, 5 - 4 * label), *words[5 - 4 * label :]]
        for words, label in zip(first, labels, strict=True)
    ]
    return list(map(" ".join, first)), list(map(" ".join, second)), labels
