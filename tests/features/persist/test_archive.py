from contextlib import suppress
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from polars.testing import assert_frame_equal, assert_series_equal

from covey.features.errors import InputError
from covey.features.notices import Notice
from covey.features.persist.archive import UntrustedError, load, replacing, save
from covey.features.settings import FeatureSettings


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.npz"


def test_plain_values_round_trip(path):
    value = {
        ("a", 1): [None, True, 10**30, 0.1, -np.inf, "年齢", b"\x00\xff", b""],
        None: {"tuple": (), "pickle": {}},
        2.5: [Notice("Read me.", True), FeatureSettings(columns={"crosses": [("a", "b")]})],
    }
    save(value, path)
    assert load(path) == value


def test_arrays_keep_their_type_shape_and_values(path):
    arrays = [
        np.arange(6, dtype=np.float32).reshape(2, 3),
        np.arange(6, dtype=np.float32).reshape(2, 3).T,
        np.arange(24).reshape(2, 3, 4)[:, ::2],
        np.arange(200_000.0),
        np.array([np.nan, np.inf]),
        np.array(3, np.uint8),
        np.empty((0, 4), bool),
        np.array(["a", "bc"]),
        np.array(["2024-03-25", "NaT"], "datetime64[D]"),
    ]
    save(arrays, path)
    for loaded, array in zip(load(path), arrays, strict=True):
        assert_array_equal(loaded, array, strict=True)


def test_polars_data_round_trips(path):
    frame = pl.DataFrame({"id": ["007", None], "n": [10**17 + 1, 2]})
    save([frame, frame["id"]], path)
    assert_frame_equal(load(path)[0], frame)
    assert_series_equal(load(path)[1], frame["id"])


def test_a_users_own_object_needs_trust(path):
    save({"share": Fraction(1, 3)}, path)
    with pytest.raises(UntrustedError, match="--trust"):
        load(path)
    assert load(path, trust=True) == {"share": Fraction(1, 3)}


def test_damage_is_refused_or_harmless(path):
    value = {"name": "x", "values": list(range(20)), "blob": bytes(range(100))}
    save(value, path)
    whole = path.read_bytes()
    for length in (0, 3, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"state\.npz is damaged"):
            load(path)
    # Some bytes of a zip file, such as its dates, are never read.
    for place, byte in enumerate(whole):
        path.unlink()
        path.write_bytes(whole[:place] + bytes([byte ^ 0x55]) + whole[place + 1 :])
        with suppress(InputError):
            assert load(path) == value


def test_a_missing_file_is_refused(path):
    with pytest.raises(InputError, match="missing"):
        load(path)


def test_a_failed_write_leaves_the_old_file_alone(path):
    save("old", path)
    with pytest.raises(OSError, match="disk full"), replacing(path) as partial:
        partial.write_bytes(b"half")
        raise OSError("disk full")
    assert load(path) == "old"
    assert list(path.parent.iterdir()) == [path]
