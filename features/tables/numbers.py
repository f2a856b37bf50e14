"""Numbers as people write them."""

import math
import re

import polars as pl

#: A number format is written as an example. Each gives its decimal and thousands marks.
FORMATS = {"1234.5": (".", ""), "1,234.5": (".", ","), "1234,5": (",", ""), "1.234,5": (",", ".")}
PLAIN, PLAIN_COMMA, GROUPED_COMMA = "1234.5", "1234,5", "1.234,5"

_CURRENCY = r"(?:US|R|A|C|NZ|HK)?\p{Sc}|\b(?:USD|EUR|GBP|CHF)\b"
_SHAPE = re.compile(
    r"[^\w]{0,3}(?:[A-Z]{1,2}\$|USD|EUR|GBP|CHF)?[^\w]{0,3}\d[\d\s.,'’]*(?:[eE][-+]?\d+)?"
    r"(?:\s(?P<unit>[^\W\d][^\s\d]{0,7})|[^\w]{0,3})|[-+]?(?i:inf|infinity)"
)


def ordered_formats(decimal_comma: bool) -> list[str]:
    """The formats, those with the likelier decimal mark first."""
    return sorted(FORMATS, key=lambda form: (FORMATS[form][0] == ",") != decimal_comma)


def number_unit(cell: str) -> str | None:
    """The unit after a number, "" for a bare number, or None for what is no number."""
    match = _SHAPE.fullmatch(cell)
    return match and (match["unit"] or "")


def parse_numbers(cells: pl.Series, form: str, unit: str = "", exact: bool = False) -> pl.Series:
    """Strings as Float64, or as Int64 if `exact`; null where a cell is no number in that form."""
    dtype = pl.Int64 if exact else pl.Float64
    if FORMATS[form][0] != ".":
        return _parse_dressed(cells, form, unit, exact)
    values = cells.cast(dtype, strict=False)
    if values.null_count() > cells.null_count():
        rest = (values.is_null() & cells.is_not_null()).arg_true()
        values.scatter(rest, _parse_dressed(cells.gather(rest), form, unit, exact))
    return without_nan(values)


def without_nan(values: pl.Series) -> pl.Series:
    return values.fill_nan(None) if math.isnan(values.sum()) else values


def _parse_dressed(cells: pl.Series, form: str, unit: str, exact: bool) -> pl.Series:
    """Read through signs, brackets, units and separators."""
    point, thousands = FORMATS[form]
    text = cells.str.strip_chars().str.strip_suffix(unit).str.normalize("NFKC")
    text = text.str.replace_all(_CURRENCY, "").str.replace(r"[−–]", "-").str.strip_chars()
    text = text.str.replace(r"^\((.*)\)$|^(.*\d)-$", "-${1}${2}")
    percent = text.str.ends_with("%")
    text = text.str.strip_suffix("%").str.strip_chars().str.replace(r"^-\s+", "-")
    mark = f"[ '’{thousands}]"
    grouped = text.str.contains(
        rf"^[-+]?[1-9]\d{{0,2}}(({mark}\d{{3}})*|(,\d\d)*){mark}\d{{3}}([{point}]\d*)?$"
    )
    text = text.str.replace_all(mark, "").zip_with(grouped, text)
    if point == ",":
        text = with_points(text)
    values = text.cast(pl.Float64, strict=False).fill_nan(None)
    values = (values / 100).zip_with(percent, values)
    if exact:
        whole = text.str.replace(r"\.0*$", "").cast(pl.Int64, strict=False)
        return whole.fill_null(values.cast(pl.Int64, strict=False))
    return values


def with_points(cells: pl.Series) -> pl.Series:
    """Turn decimal commas into points, and spoil the cells that had a point already."""
    return cells.str.replace_many([",", "."], [".", "?"])


def prefers_commas(cells: pl.Series) -> bool:
    """Whether more cells can only have a decimal comma than can only have a decimal point."""

    def count(point: str, thousands: str) -> int:
        certain = rf"(\d{point}(\d\d?|\d{{4,}})|\b0{point}\d+|{thousands}\d{{3}}{point}\d+)"
        return int(cells.str.contains(rf"^[^\w,.]*(\d+{thousands}?)*{certain}[^\w,.]*$").sum())

    return count(",", r"\.") > count(r"\.", ",")
