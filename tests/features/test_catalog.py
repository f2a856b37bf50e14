"""The table of built-in families."""

import pkgutil

import pytest

from covey.features.catalog import FAMILIES
from covey.features.settings import FeatureSettings


@pytest.mark.parametrize("name", FAMILIES)
def test_a_listing_leads_to_a_family(name):
    assert callable(pkgutil.resolve_name(f"covey.features.{FAMILIES[name].path}"))


def test_chosen_families_run_in_the_order_of_the_catalog():
    settings = FeatureSettings(only=["dates", "codes"], enable=["numbers"], disable=["codes"])
    assert settings.families() == ["numbers", "dates"]
