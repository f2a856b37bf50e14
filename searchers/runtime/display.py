"""What terminals and notebooks show. Much of it is users' text, so none is read as markup."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

from rich.console import Console
from rich.text import Text

from ...features._utils.printing import printable
from ...features.notices import Notice


class PlainConsole(Console):
    """Shows every string as it is, with its escape codes spelled out."""

    def __init__(self, stderr: bool = False) -> None:
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False)

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text), **options)


def warn_of(notices: Iterable[Notice]) -> None:
    """Raise each distinct notice as a warning."""
    for text in dict.fromkeys(notice.text for notice in notices):
        warnings.warn(printable(text), stacklevel=3)


def format_number(value: float | None) -> str:
    if value is None or value != value:
        return "unknown"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:#.4g}"


def format_interval(ends: tuple[float | None, float | None]) -> str:
    return f"95% interval {format_number(ends[0])} to {format_number(ends[1])}"


def score_facts(
    metric: str | None,
    estimate: float | None,
    interval: tuple[float | None, float | None] | None,
    baselines: Mapping[str, float | None],
) -> dict[str, str]:
    """The estimate and, indented below it, its baselines."""
    limits = f" ({format_interval(interval)})" if interval else ""
    return {
        f"Held-out {metric}": format_number(estimate) + limits,
        **{f"  {name}": format_number(score) for name, score in baselines.items()},
    }


@dataclass(frozen=True)
class Overview:
    """A few lines about a model, for a notebook."""

    title: str
    facts: dict[str, str]
    warnings: list[str]

    def text(self) -> str:
        lines = [f"{name}: {value}" for name, value in self._rows()]
        return printable("\n".join([self.title, *lines]))

    def html(self) -> str:
        cell = '<td style="text-align: left; white-space: pre-wrap">{}</td>'.format
        rows = "".join(f"<tr>{cell(escape(a))}{cell(escape(b))}</tr>" for a, b in self._rows())
        return f"<p><code>{escape(self.title)}</code></p><table>{rows}</table>"

    def bundle(self) -> dict[str, str]:
        """Both forms, as IPython's `_repr_mimebundle_` returns them."""
        return {"text/plain": self.text(), "text/html": self.html()}

    def _rows(self) -> list[tuple[str, str]]:
        return [*self.facts.items(), *(("Warning", text) for text in self.warnings)]
