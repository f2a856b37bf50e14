"""Numbers as they are."""

from collections.abc import Iterator

import numpy as np

from ..dataset import Dataset
from ..family import Column, Memory


def numbers(data: Dataset, memory: Memory) -> Iterator[Column]:
    names = [name for name in data.columns("number") if name != data.clock]
    shifts = memory.learn("number shifts", _shifts, data, names)
    for name in names:
        if name in shifts:
            yield Column(
                name, f"{name}, less {shifts[name]}", (data[name] - shifts[name]).to_numpy()
            )
        else:
            yield Column(name, f"{name}, as given", data[name].to_numpy())


def _shifts(data: Dataset, names: list[str]) -> dict[str, float]:
    shifts = {}
    for name in names:
        values = data[name].drop_nulls().to_numpy()
        if len(values) and np.ptp(values) < abs(values[0]) / 4096:
            shifts[name] = values[0].item()
    return shifts
