"""The bytes of parsed cells. For one batch, NumPy looks at them sooner than a query starts."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .._utils.arrays import Array, Ints


class Spans(NamedTuple):
    """Cell i is `data[offsets[i] : offsets[i + 1]]`. The parser leaves a null one empty."""

    offsets: Ints
    data: Array

    @classmethod
    def of(cls, cells: pa.StringArray) -> "Spans":
        _, offsets, data = cells.buffers()
        bounds = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
        return cls(bounds, np.frombuffer(data or b"\0", np.uint8))

    def byte(self, place: int) -> Array:
        """Each cell's byte at a place, counted from its end if negative; 0 if it is too short."""
        starts, stops = self.offsets[:-1], self.offsets[1:]
        places = (stops if place < 0 else starts) + place
        return np.asarray(
            self.data.take(places, mode="clip") * ((starts <= places) & (places < stops))
        )

    def has_outer_spaces(self) -> bool:
        return ord(" ") in self.byte(0) or ord(" ") in self.byte(-1)
