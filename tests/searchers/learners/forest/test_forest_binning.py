import numpy as np
import pytest

from covey.searchers.learners.binning import SAMPLE, apply_edges, fit_edges

LARGEST = np.finfo(np.float32).max


def column(*values):
    return np.array(values, np.float32)[:, None]


def codes_of(matrix, bins=256):
    return apply_edges(matrix, fit_edges(matrix, bins))[0]


def test_edges_lie_midway_and_missing_values_have_their_own_code():
    edges = fit_edges(column(1, 1, 3, np.nan, 7))
    assert edges[0, :3].tolist() == [2, 5, np.inf]
    new = column(np.nan, -np.inf, 2, 2.1, 5.1, np.inf)
    assert apply_edges(new, edges).tolist() == [[0, 1, 1, 2, 3, 3]]


def test_extreme_and_adjacent_values_stay_apart():
    near = np.nextafter(np.float32(1), np.float32(2))
    values = column(-np.inf, -LARGEST, 0, 1e-45, 1, near, near * near, LARGEST / 2, LARGEST, np.inf)
    assert codes_of(values).tolist() == list(range(1, 11))
    assert codes_of(column(-np.inf, np.inf)).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("values", "codes"), [((), []), ((4,), [1]), ((4, 4), [1, 1]), ((np.nan, np.nan), [0, 0])]
)
def test_columns_with_nothing_to_cut(values, codes):
    assert codes_of(column(*values)).tolist() == codes


@pytest.mark.parametrize("bins", [3, 32, 256])
def test_bins_are_equally_full(bins):
    values = np.random.default_rng(0).lognormal(size=(3 * SAMPLE, 1))
    counts = np.bincount(codes_of(values, bins))[1:]
    assert len(counts) == bins - 1
    assert counts == pytest.approx(len(values) / len(counts), rel=0.35)


@pytest.mark.parametrize("common", [-9, 0, 9])
def test_a_common_value_has_a_bin_to_itself(common):
    rare = np.random.default_rng(0).normal(size=500)
    codes = codes_of(column(*[common] * 5000, *rare), 32)
    assert codes[0] not in codes[5000:]
    assert len(set(codes)) >= 28


@pytest.mark.parametrize("order", ["C", "F"])
def test_codes_agree_with_searchsorted(order):
    random = np.random.default_rng(1)
    matrix = np.asarray(random.normal(size=(3000, 50)).round(2), np.float32, order=order)
    matrix[random.random(matrix.shape) < 0.1] = np.nan
    edges = fit_edges(matrix[:2000])
    for values, own, codes in zip(matrix.T, edges, apply_edges(matrix, edges), strict=True):
        assert (codes == np.where(np.isnan(values), 0, 1 + np.searchsorted(own, values))).all()


def test_wrong_arguments_are_refused():
    with pytest.raises(ValueError, match="3 to 256"):
        fit_edges(column(1), 257)
    with pytest.raises(ValueError, match="2 columns"):
        apply_edges(np.zeros((1, 2)), fit_edges(column(1)))
