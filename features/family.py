"""What a feature family is: a function that yields columns and never sees a label.

The same function runs on the training rows and on new ones. Whatever it must carry from the
first to the second goes through its `Memory`:

    def centred(data: Dataset, memory: Memory) -> Iterator[Column]:
        for name in data.columns("number"):
            mean = memory.learn(name, data[name].mean)
            yield Column(f"centred({name})", f"{name} less its mean", data[name] - mean, [name])
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias, TypeVar, cast

from numpy.typing import ArrayLike

from ._utils.arrays import Floats, Ints, Matrix
from .dataset import Dataset
from .notices import Notice
from .settings import FeatureSettings
from .target import Target

Learned = TypeVar("Learned")


@dataclass(frozen=True)
class Column:
    """One feature: a value for every row, NaN where it is missing.

    Attributes:
        inputs: The columns that it is made from, in training or later, with an event table's as
            `bids.ip`. None stands for all of them.

    >>> Column("area", "Width times depth", [6.0, 20.0], inputs=["width", "depth"]).inputs
    ['width', 'depth']
    """

    name: str
    description: str
    values: ArrayLike
    inputs: Sequence[str] | None = None


class Encoder(Protocol):
    """Learns columns from labels. The bank decides which rows each fit may see."""

    def outputs(self, name: str, target: Target) -> list[str]:
        """Name the columns that `apply` returns, given the name of the evidence."""

    def fit(self, matrix: Matrix, target: Target, training_rows: Sequence[Ints]) -> list[Any]:
        """Return one storable state per set of rows, using the labels of those rows alone."""

    def apply(self, state: Any, matrix: Matrix) -> Floats:
        """Return an array of shape (rows, outputs)."""

    def leading(self, state: Any) -> Floats | None:
        """Weigh the matrix's columns for listing, 0 for those not worth it; or None."""


@dataclass(frozen=True)
class Evidence:
    """A label-free matrix, one row per row, that an encoder turns into cross-fitted columns.

    `terms` names the matrix's columns, so that leading terms and blacklists can be listed.
    `inputs` is as in `Column`.
    """

    name: str
    description: str
    matrix: Matrix
    encoder: Encoder
    terms: Sequence[str] | None = None
    inputs: Sequence[str] | None = None


@dataclass(frozen=True)
class Memory:
    """The settings, and what families learned from the training rows.

    Attributes:
        wanted: The inputs of the features that are to be computed. None stands for all.

    >>> memory = Memory(FeatureSettings())
    >>> memory.learn("largest", max, [3, 8])
    8
    >>> later = Memory(memory.settings, training=False, learned=memory.learned)
    >>> later.learn("largest", max, [100, 200])
    8
    """

    settings: FeatureSettings
    seed: int = 0
    jobs: int = 1
    training: bool = True
    learned: dict[Hashable, Any] = field(default_factory=dict)
    wanted: frozenset[str] | None = None

    def needs(self, *columns: str) -> bool:
        """Whether any feature with these `inputs` may be used. If not, a family may skip it."""
        return self.wanted is None or self.wanted.issuperset(columns)

    def learn(self, key: Hashable, fit: Callable[..., Learned], *arguments: Any) -> Learned:
        """Call `fit` on the training rows; on new rows, return what it gave then.

        All families share the keys, which are strings or tuples of them. The result is made of
        what `archive.save` stores: scalars, containers, arrays and Polars data.
        """
        if self.training and key not in self.learned:
            self.learned[key] = fit(*arguments)
        return cast(Learned, self.learned[key])


@dataclass(frozen=True)
class Finding:
    """Plain data about the training tables for the report, such as a log's activity."""

    topic: str
    subject: str
    facts: dict[str, Any]


Family: TypeAlias = Callable[[Dataset, Memory], Iterable[Column | Evidence | Notice | Finding]]
