"""A few entities' events, with the kept log that they stand in."""

from dataclasses import dataclass, field

from .._utils.arrays import Ints
from ..dataset import Events


@dataclass(frozen=True)
class PartialEvents(Events):
    """Stands for a whole log: these events, and those of `kept` that they do not replace.

    Attributes:
        kept: The training events, with no rows. It lasts from call to call, as do the indexes
            that are `shared` on it.
        replaced: The positions in `kept` of all the events of some entities.
    """

    kept: Events = field(kw_only=True)
    replaced: Ints = field(kw_only=True)
