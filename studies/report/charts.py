"""The geometry of the pictures, which `pieces.html` draws.

Places are percentages. Marks stretch with the page while text is ordinary HTML, so that one
picture is legible at any width.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...features._utils.arrays import Floats

RIDGE_BINS = 28


def number(value: float, digits: int = 4) -> str:
    """Spell a number for reading, with that many significant digits or as a whole."""
    if not math.isfinite(value):
        return "undefined"
    if abs(value) < 1e12 and (abs(value) >= 10 ** (digits - 1) or value == round(value)):
        return f"{value:z,.0f}"
    return f"{value:#.{digits}g}".rstrip(".")


@dataclass(frozen=True)
class Axis:
    """A scale. With a `knee` it is logarithmic beyond that size, on either side of 0."""

    low: float
    high: float
    ticks: dict[float, str]
    title: str = ""
    knee: float | None = None

    def place(self, values: ArrayLike) -> Floats:
        low, high, at = (self._bend(each) for each in (self.low, self.high, values))
        return np.asarray(np.clip(100 * (at - low) / (high - low), 0, 100).round(2))

    def _bend(self, values: ArrayLike) -> Floats:
        floats = np.asarray(values, np.float64)
        return floats if self.knee is None else np.arcsinh(floats / self.knee)


def axis(values: ArrayLike, title: str = "", pad: float = 0.05, whole: bool = False) -> Axis:
    """A linear axis over the finite values, with round ticks."""
    low, high = _range(values)
    low, high = low - pad * (high - low), high + pad * (high - low)
    rough = max((high - low) / 5.5, float(whole))
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    ticks = (step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)).tolist()
    labels = [_tick(tick, step, max(-low, high)) for tick in ticks]
    # Long labels would run into each other on a phone.
    every = 1 + sum(map(len, labels)) // 32
    return Axis(low, high, dict(zip(ticks[::every], labels[::every], strict=True)), title)


def log_axis(values: ArrayLike, knee: float, title: str = "") -> Axis:
    """An axis with ticks at 0 and at powers of ten, or a linear one if few of those fit."""
    low, high = _range(values)
    exponents = range(math.ceil(math.log10(2 * knee)), int(math.log10(max(-low, high))) + 1)
    powers = [10.0**exponent for exponent in exponents]
    ticks = sorted(tick for tick in [0, *powers, *(-p for p in powers)] if low <= tick <= high)
    if len(ticks) < 2:
        return axis(values, title)
    kept = ticks[:: math.ceil(len(ticks) / 5)]
    labels = {tick: _tick(tick, abs(tick) or 1, abs(tick)) for tick in kept}
    return Axis(low, high, labels, title, knee)


def share_axis(title: str) -> Axis:
    return Axis(0, 1, {share: f"{share:.0%}" for share in (0, 0.25, 0.5, 0.75, 1)}, title)


def _range(values: ArrayLike) -> tuple[float, float]:
    floats = np.asarray(values, np.float64)
    finite = floats[np.isfinite(floats)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    if high - low <= 1e-12 * abs(high):
        return low - (abs(low) or 1) / 10, high + (abs(high) or 1) / 10
    return low, high


def _tick(value: float, step: float, largest: float) -> str:
    if not value:
        return "0"
    if 1e-4 <= largest < 1e12:
        units = ((1e9, 1e9, "bn"), (1e6, 1e6, "M"), (1e4, 1e3, "k"), (0, 1, ""))
        unit, suffix = next((unit, suffix) for least, unit, suffix in units if largest >= least)
        return f"{value / unit:.{max(0, -math.floor(math.log10(step / unit) + 1e-9))}f}{suffix}"
    return f"{value:.{math.ceil(math.log10(largest / step)) + 1}g}"


class Series(NamedTuple):
    """Marks in a `tone` of the style sheet. NaN breaks a line; a `label` joins the legend."""

    kind: Literal["line", "thin", "guide", "area", "band", "dots", "specks"]
    x: ArrayLike
    y: ArrayLike
    tone: int = 0
    label: str = ""


def strokes(lines: Iterable[ArrayLike]) -> tuple[Floats, Floats]:
    """Join lines, each a sequence of (x, y) points, into the x and y of one series."""
    points = np.vstack([np.vstack([line, [np.nan, np.nan]]) for line in lines])
    return points[:, 0], points[:, 1]


def columns(edges: ArrayLike, heights: ArrayLike, tone: int = 0) -> Series:
    """The outline of a histogram."""
    return Series("area", np.repeat(edges, 2), np.pad(np.repeat(heights, 2), 1), tone)


@dataclass(frozen=True)
class Plot:
    x: Axis
    y: Axis
    series: list[Series]

    def path(self, series: Series) -> str:
        """SVG path data. A dot is a line of no length, whose round cap is never stretched."""
        xs, ys = self.x.place(series.x).tolist(), (100 - self.y.place(series.y)).tolist()
        dotted = series.kind in ("dots", "specks")
        commands, joined = [], False
        for x, y in zip(xs, ys, strict=True):
            if known := not math.isnan(x + y):
                point = f"{x:.4g} {y:.4g}"
                commands.append(f"M{point}h0" if dotted else f"{'L' if joined else 'M'}{point}")
            joined = known
        return "".join(commands)


class Score(NamedTuple):
    """A dot on a labelled row, with a range behind it."""

    label: str
    value: float
    span: tuple[float, float] | None = None
    tone: int = 0


class Scores(NamedTuple):
    axis: Axis
    rows: list[Score]


def scores(rows: list[Score], title: str) -> Scores:
    values = [value for row in rows for value in (row.value, *(row.span or ()))]
    return Scores(axis(values, title, pad=0.1), rows)


class Ridge(NamedTuple):
    """One group's histogram, scaled to its own peak, and the share of it that is `blank`."""

    label: str
    blank: float
    plot: Plot


def ridges(groups: Mapping[str, Floats], tones: Iterable[int]) -> list[Ridge]:
    """Histograms on one axis. The outermost hundredths are counted in the bins at the ends."""
    known = [values[np.isfinite(values)].astype(np.float64) for values in groups.values()]
    scale = _spread_axis([values for values in known if len(values)] or [np.zeros(1)])
    edges, drawn = np.linspace(0, 100, RIDGE_BINS + 1), []
    for (label, every), values, tone in zip(groups.items(), known, tones, strict=False):
        heights = np.histogram(scale.place(values), edges)[0]
        ticks = {float(scale.place(tick)): text for tick, text in scale.ticks.items()}
        frame = Axis(0, 100, ticks), Axis(0, max(heights.max(), 1), {})
        blank = 1 - len(values) / len(every)
        drawn.append(Ridge(label, blank, Plot(*frame, [columns(edges, heights, tone)])))
    return drawn


def _spread_axis(groups: list[Floats]) -> Axis:
    ends = np.array([np.quantile(values, [0.01, 0.99]) for values in groups])
    pooled = np.concatenate(groups)
    sizes = np.abs(pooled[pooled != 0])
    # A long tail would leave most rows in one bin.
    if len(sizes) and np.ptp(ends) > 20 * np.median(sizes):
        return log_axis(ends, float(np.quantile(sizes, 0.1)))
    return axis(ends, pad=0.02)
