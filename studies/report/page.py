"""Fills the page's templates."""

import math
from datetime import datetime
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...features.tables.cells import counted
from ...searchers.model.model import Model
from .charts import number
from .choice import choice_of
from .data import ReportData
from .excerpts import QUOTED_CHARACTERS
from .findings import activities, shifts, term_lists
from .held_out import class_errors, number_errors
from .influence import influence
from .overview import overview
from .search import search
from .targeting import gains_of, periods_of


def render_report(model: Model, report_data: ReportData, title: str) -> str:
    """Return one HTML page that needs no other file, no network and no script."""
    template = _environment().get_template("page.html")
    return template.render(
        title=title,
        model=model,
        assessment=model.assessment,
        report_data=report_data,
        overview=overview(model),
        errors=number_errors(model) if model.task == "regression" else class_errors(model),
        choice=choice_of(model),
        gains=gains_of(model),
        periods=periods_of(model, report_data.times),
        influence=influence(model),
        search=search(report_data),
        activities=activities(model),
        term_lists=term_lists(model),
        shifts=shifts(model, report_data.test) if report_data.test else [],
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Folding constants takes longer than it saves on a page that is drawn once.
        optimized=False,
    )
    environment.filters.update(number=number, percent=_percent, counted=counted, cell=_cell)
    environment.tests.update(nan=math.isnan)
    return environment


def _percent(share: float, decimals: int = 0) -> str:
    return f"{share:z.{decimals}%}"


def _cell(value: object) -> str:
    """A user's value, as near as may be to how they wrote it."""
    if isinstance(value, float):
        return f"{value:.12g}"
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    text = "" if value is None else str(value)
    return text if len(text) <= QUOTED_CHARACTERS else f"{text[:QUOTED_CHARACTERS]}…"
