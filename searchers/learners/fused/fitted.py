"""What is fused, and the table that the fused models read."""

from typing import Any, NamedTuple

from ....features._utils.arrays import Ints

#: Rows that go through all the models together. A table's rows are padded to a multiple of it.
BLOCK = 256


class Fitted(NamedTuple):
    """A learner's state, and the table's column for each of its slots, the summary's included."""

    state: Any
    slots: Ints
    with_summary: bool
