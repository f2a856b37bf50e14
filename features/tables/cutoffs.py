"""Finding the main table's date that cuts off the events, and putting both on one clock."""

from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import cast

import polars as pl

from ..dataset import Events
from ..errors import InputError
from ..notices import Notice
from .cells import counted
from .dates import is_zoned, number_format
from .joining import Part
from .links import Link, find_time
from .names import loosen, names_cutoff, names_date, names_origin
from .reading import Raw
from .readings import Reading, decide
from .schema import DROPPED, Schema


@dataclass
class Typed:
    """A table whose times may yet be read another way."""

    raw: Raw
    schema: Schema
    part: Part

    def retype(self, name: str, reading: Reading) -> None:
        self.schema = replace(self.schema, readings=self.schema.readings | {name: reading})
        self.part.columns[name] = reading.read(self.raw[name])[0]
        self.part.kinds = self.schema.kinds()

    def order_by(self, name: str) -> None:
        left_out = self.schema.left_out | {name: "orders the events"}
        self.schema = replace(self.schema, left_out=left_out)
        self.part.kinds = self.schema.kinds()


@dataclass
class Cutoffs:
    """Settles the cutoffs of the event `tables`, retyping them and `main` as needed."""

    main: Typed
    tables: Mapping[str, Typed]
    clock: str | None
    notices: list[Notice]

    def infer(
        self,
        links: Sequence[Link],
        events: Sequence[Events],
        open_: Container[str],
        barred: set[str],
    ) -> list[Link]:
        """Give the tables in `open_` a cutoff, if one is called for, that is not among `barred`."""
        dates, logs = self._dates(barred), {log.name: log for log in events}
        settled: dict[str | None, Link] = {}
        for link in links:
            above = settled.get(link.parent)
            if link.name in open_ and above and above.cutoff:
                link = replace(link, cutoff=above.cutoff)
            if link.name in open_ and link.name in logs and dates:
                link = self._with_cutoff(link, logs[link.name], dates)
            settled[link.name] = link
        return list(settled.values())

    def _dates(self, barred: set[str]) -> dict[str, Reading]:
        """The main table's dates, features or not, and the numbers that are named as moments."""
        raw, schema = self.main.raw, self.main.schema
        times = {loosen(name) for table in self.tables.values() for name in table.schema.readings}
        found = {}
        for name in (name for name in schema.columns if name not in barred):
            reading, is_named = schema.readings.get(name), name == self.clock or names_cutoff(name)
            if reading is None and (is_named or schema.left_out[name] != DROPPED):
                with suppress(InputError):  # Lists, or dates that can be read in two ways.
                    reading = None if raw[name].dtype.is_nested() else decide(raw[name], raw.name)
            # A blank cutoff hides every event, and a date with many blanks is not the rows' own.
            if reading is None or (raw[name].null_count() > 0.1 * len(raw[name]) and not is_named):
                continue
            is_moment = is_named or names_date(name) or loosen(name) in times
            if reading.kind == "datetime" or (reading.kind == "number" and is_moment):
                found[name] = reading
        return found

    def _with_cutoff(self, link: Link, log: Events, dates: dict[str, Reading]) -> Link:
        table, times, time = self.tables[link.name], log.times, link.time
        keys = table.part.keys[link.name]
        if time is None and (time := find_time(table.schema, table.part.columns, keys)):
            times = log[time]
        if times is None:
            return link
        cutoff = link.cutoff or self._choose(log, times, dates)
        if cutoff is None:
            return link
        self.main.retype(cutoff, dates[cutoff])
        if time is not None:
            table.order_by(time)
        return replace(link, time=time, cutoff=cutoff)

    def _choose(self, log: Events, times: pl.Series, dates: dict[str, Reading]) -> str | None:
        """The only date that events precede, if some also come on or after it."""
        spans = pl.DataFrame({"key": log.keys, "time": times}).group_by("key")
        spans_ = spans.agg(first=pl.col("time").min(), last=pl.col("time").max())
        rows = log.row_keys.to_frame("key").join(spans_, "key", "left", maintain_order="left")
        late = {}
        for name, reading in dates.items():
            is_named = name == self.clock or names_cutoff(name)
            moments, first, last = reading.read(self.main.raw[name])[0], rows["first"], rows["last"]
            forms = _date_formats(moments, times)
            if moments.dtype.is_numeric() and not (
                is_named or loosen(name) == loosen(times.name) or (forms and names_date(name))
            ):
                continue
            if forms:
                moments = _as_dates(moments, forms[0])
                first, last = _as_dates(first, forms[1]), _as_dates(last, forms[1])
            elif moments.dtype.is_temporal() != times.dtype.is_temporal():
                continue
            # An event with no time of day seems to precede a signup on the same day.
            early = first < (moments.dt.truncate("1d") if names_origin(name) and forms else moments)
            if is_named or early.sum() > (0.3 if names_origin(name) else 0.02) * early.count():
                late[name] = int((last >= moments).sum())
        if self.clock in late:
            late = {self.clock: late[self.clock]}
        if not any(late.values()):
            return None
        if len(late) > 1:
            raise InputError(
                f"{log.name} has no cutoff, and any of {', '.join(map(repr, late))} could be the "
                "moment of prediction, after which events would leak the future. Name it as the "
                "table's `cutoff`, or set cutoff = false to count every event."
            )
        ((name, count),) = late.items()
        self.notices.append(
            Notice(
                f"Took {name!r} as the cutoff of {log.name}, which has events from then on for "
                f"{counted(count, 'row')}. Set cutoff = false to count those too."
            )
        )
        return name

    def align(self, links: Sequence[Link]) -> None:
        """Read each cutoff, and the times that it is compared with, in one unit and zone."""
        pairs = [
            ((self.main, link.cutoff), (self.tables[link.name], link.time))
            for link in links
            if link.cutoff and link.time
        ]
        for pair in pairs * 2:  # A cutoff that becomes a date may be an earlier table's too.
            cutoffs, times = (table.part.columns[name] for table, name in pair)
            forms = _date_formats(cutoffs, times)
            if forms is None:
                _require_one_scale(cutoffs, times)
            elif forms[0] != forms[1]:
                for (table, name), form in zip(pair, forms, strict=True):
                    if form:
                        table.retype(name, Reading("datetime", form))
        sides = [(t, n) for pair in pairs for t, n in pair if t.part.columns[n].dtype.is_temporal()]
        # A number of seconds since 1970 is in UTC, so other zones are converted to it.
        plain = [
            name
            for table, name in sides
            if not is_zoned(table.raw[name]) and "unix" not in table.schema.readings[name].format
        ]
        for table, name in sides if plain else ():
            reading = replace(table.schema.readings[name], local=True)
            if is_zoned(table.raw[name]) and not table.schema.readings[name].local:
                table.retype(name, reading)
                text = f"{name!r} has a time zone and {plain[0]!r} has none, so both are "
                self.notices.append(Notice(text + "taken as written, on the same local clock."))
            table.schema = replace(table.schema, readings=table.schema.readings | {name: reading})


def _date_formats(first: pl.Series, second: pl.Series) -> list[str] | None:
    """How to read two columns as dates, with "" for one that is; None unless both can be."""
    forms = ["" if each.dtype.is_temporal() else number_format(each) for each in (first, second)]
    return None if None in forms else cast(list[str], forms)


def _as_dates(column: pl.Series, form: str) -> pl.Series:
    return Reading("datetime", form).read(column)[0] if form else column


def _require_one_scale(cutoffs: pl.Series, times: pl.Series) -> None:
    if (
        cutoffs.dtype.is_numeric()
        and times.dtype.is_numeric()
        and cutoffs.count()
        and times.count()
    ):
        usual, last = cast(tuple[float, float], (cutoffs.median(), times.max()))
        if 0 < 100 * last < usual < float("inf"):
            raise InputError(
                f"The cutoff {cutoffs.name!r} is about {usual:g}, and the events' {times.name!r} "
                f"ends at {last:g}, so no event would be cut off. Write both in one unit."
            )
