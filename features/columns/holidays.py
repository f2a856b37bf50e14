"""Days to and from a country's public holidays."""

from collections.abc import Iterator

import numpy as np

from .._utils.arrays import Floats
from ..dataset import Dataset
from ..errors import InputError
from ..family import Column, Memory
from .dates import YEAR_DAYS, days_of, detailed_dates

#: A holiday further off than this many days is simply far.
FAR = 14
#: Years of holidays kept on each side of the training rows, so that predicting needs no calendar.
MARGIN = 20


def holidays(data: Dataset, memory: Memory) -> Iterator[Column]:
    country = memory.settings.columns.country
    for name in filter(memory.needs, detailed_dates(data, memory)):
        days = np.floor(days_of(data, name))
        calendar = memory.learn(("holidays", name), _calendar, days, country)
        ahead = calendar[calendar.searchsorted(days).clip(max=len(calendar) - 1)] - days
        behind = days - calendar[calendar.searchsorted(days, "right") - 1]
        for way, values in (("to", ahead), ("from", behind)):
            description = f"Days {way} a public holiday in {country} at {name}, up to {FAR}"
            yield Column(
                f"days_{way}_holiday({name})", description, np.minimum(values, FAR), [name]
            )


def _calendar(days: Floats, country: str) -> Floats:
    """The holidays as sorted days since 1970, between two infinities."""
    from holidays import country_holidays

    seen = np.unique(1970 + days[~np.isnan(days)] // YEAR_DAYS).astype(int).tolist()
    years = {year + step for year in seen for step in range(-MARGIN, MARGIN + 1)}
    code, _, region = country.partition("-")
    try:
        found = country_holidays(code, region or None, years=years)
    except NotImplementedError as error:
        raise InputError(
            f"features.columns.country is {country!r}, which has no holiday calendar. "
            "Give an ISO 3166 code such as 'US', 'DE' or 'GB-SCT'."
        ) from error
    listed = np.array(sorted(found), "datetime64[D]").astype(np.float64)
    return np.concatenate([[-np.inf], listed, [np.inf]])
