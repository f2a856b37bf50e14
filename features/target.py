"""The labels of the training rows."""

from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from ._utils.arrays import Array, Floats

Task: TypeAlias = Literal["binary", "multiclass", "regression"]


@dataclass(frozen=True)
class Target:
    """`values` are numbers, or positions in `labels`. A binary task's positive label is last.

    `loss` is the kind of loss that models should fit, and its level or power.
    """

    task: Task
    values: Array
    weights: Floats
    labels: list[Any]
    loss: tuple[str, float] = ("squared", 0.0)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def width(self) -> int:
        """The number of columns in a prediction."""
        return len(self.labels) if self.task == "multiclass" else 1

    def take(self, rows: Array) -> "Target":
        return replace(self, values=self.values[rows], weights=self.weights[rows])

    def matrix(self) -> Floats:
        """What a perfect model would predict, of shape (rows, width)."""
        if self.task == "multiclass":
            return np.eye(self.width)[self.values]
        return self.values.astype(np.float64)[:, None]
