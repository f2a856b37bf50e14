"""The numbers behind the pictures, against scikit-learn and SciPy."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest, ks_2samp
from sklearn import metrics
from sklearn.calibration import calibration_curve

from covey.features.target import Target
from covey.searchers.search.storage import evaluations_frame
from covey.studies.report.charts import Plot, Series, axis, log_axis, number, ridges, strokes
from covey.studies.report.curves import calibration, roc, thin
from covey.studies.report.held_out import class_errors, number_errors
from covey.studies.report.influence import agreement, influence
from covey.studies.report.overview import overview
from covey.studies.report.search import search


def scored(rows, seed=0):
    rng = np.random.default_rng(seed)
    scores = rng.beta(0.7, 2, rows).round(2)
    return rng.random(rows) < scores, scores, rng.uniform(0.1, 3, rows)


def test_roc_with_ties_and_weights():
    hit, scores, weights = scored(500)
    expected = metrics.roc_curve(hit, scores, sample_weight=weights, drop_intermediate=False)
    np.testing.assert_allclose(roc(hit, scores, weights), expected[:2])


def test_calibration_and_its_intervals():
    hit, scores, _ = scored(500)
    found = calibration(hit, scores, np.full(500, 2.0))
    expected = calibration_curve(hit, scores, n_bins=10)
    np.testing.assert_allclose([found.observed, found.predicted], expected)
    first = hit[scores <= 0.1]
    interval = binomtest(first.sum(), len(first)).proportion_ci(method="wilson")
    assert (found.low[0], found.high[0]) == pytest.approx(interval, abs=1e-4)


def test_a_weight_counts_as_repeated_rows_in_calibration():
    hit, scores, _ = scored(300)
    repeats = np.arange(300) % 3
    expected = calibration_curve(hit.repeat(repeats), scores.repeat(repeats), n_bins=10)
    found = calibration(hit, scores, repeats.astype(float))
    np.testing.assert_allclose([found.observed, found.predicted], expected)


def test_thinning_keeps_a_rare_class_and_the_weight_of_each():
    values = np.zeros(100_000, int)
    values[::2000] = 2
    target = Target("multiclass", values, scored(100_000)[2], list("abc"))
    kept, sample = thin(target, np.arange(100_000), most=900)
    assert len(kept) < 900
    assert set(np.flatnonzero(values)) <= set(kept)
    np.testing.assert_allclose(
        np.bincount(sample.values, sample.weights), np.bincount(values, target.weights)
    )


def test_drawn_roc_curves_have_each_class_s_area(multiclass, binary):
    for study, positions in ((multiclass, range(12)), (binary, [1])):
        found = study.model.assessment
        curves = class_errors(study.model).roc.series[1:]
        for curve, position, scores in zip(curves, positions, found.held_out.T, strict=True):
            expected = metrics.roc_auc_score(found.target.values == position, scores)
            assert metrics.auc(curve.x, curve.y) == pytest.approx(expected, abs=0.003)


def test_confusion_uses_the_folds_thresholds_or_else_the_model_s(binary):
    found = replace(binary.model.assessment, threshold=0.1)
    by_fold = np.array([0.5, 0.8, 0.9])[found.folds.blocks.numbers]
    for stored, used in ((np.full_like(by_fold, 0.5), 0.1), (by_fold, by_fold)):
        model = replace(binary.model, assessment=replace(found, thresholds=stored))
        expected = metrics.confusion_matrix(found.target.values, found.held_out[:, 0] >= used)
        assert class_errors(model).confusion.counts == expected.tolist()


def test_confusion_of_many_classes(multiclass, monkeypatch):
    labels = multiclass.model.labels
    called = np.array(labels)[multiclass.model.assessment.held_out.argmax(axis=1)]
    truth = multiclass.train["y"].to_numpy()
    table = class_errors(multiclass.model).confusion
    assert table.counts == metrics.confusion_matrix(truth, called, labels=labels).tolist()
    wrong = Counter(pair for pair in zip(truth, called, strict=True) if pair[0] != pair[1])
    assert table.mistakes[0][2] == wrong[table.mistakes[0][:2]] == max(wrong.values())

    monkeypatch.setattr("covey.studies.report.held_out.SHOWN", 4)
    table = class_errors(multiclass.model).confusion
    merged = (np.where(np.isin(side, table.labels), side, "all others") for side in (truth, called))
    assert table.counts == metrics.confusion_matrix(*merged, labels=table.labels).tolist()


def test_residuals_leave_out_the_rows_that_were_never_held_out(regression):
    predicted = regression.model.assessment.held_out[:, 0]
    held = ~np.isnan(predicted)
    truth, errors = regression.train["y"].to_numpy()[held], number_errors(regression.model)
    assert not held.all()
    np.testing.assert_allclose(errors.residuals.series[0].y, truth - predicted[held])
    assert errors.typical[0] == pytest.approx(metrics.median_absolute_error(truth, predicted[held]))
    assert np.sum(errors.spread.series[0].y) == 2 * held.sum()


def test_the_score_of_guessing(binary, multiclass, regression):
    assert overview(binary.model).guess == pytest.approx(0.5)
    by_f1 = replace(binary.model.assessment, metric="f1")
    expected = metrics.f1_score(by_f1.target.values, np.ones(len(by_f1.target)))
    assert overview(replace(binary.model, assessment=by_f1)).guess == pytest.approx(expected)
    classes = multiclass.model.assessment.target.values
    shares = np.tile(np.bincount(classes) / len(classes), (len(classes), 1))
    assert overview(multiclass.model).guess == pytest.approx(metrics.log_loss(classes, shares))
    held = ~np.isnan(regression.model.assessment.held_out[:, 0])
    assert overview(regression.model).guess == pytest.approx(
        regression.train["y"].to_numpy()[held].std()
    )


def test_usage_counts_members_slots_and_folds(binary):
    model = binary.model
    for row in influence(model).usage:
        assert row.members == sum(row.feature in member.features for member in model.members)
        assert sum(row.slots) == sum(member.features.count(row.feature) for member in model.members)
        picks = model.assessment.picks
        assert row.folds == [np.mean([row.feature in pick for pick in own]) for own in picks]


def test_agreement_between_folds():
    assert agreement([Counter("ab"), Counter("ab"), Counter("bc")]) == pytest.approx(2 / 3)
    assert agreement([Counter("ab")]) is None


def test_the_search_s_pictures_follow_its_record(binary):
    record = evaluations_frame(binary.storage.results(0), binary.model.bank)
    pictures = search(binary.report_data)
    best = pictures.progress.series[0]
    assert (best.x[-1], best.y[-1]) == (len(record), record["loss"].min())
    drawn = np.concatenate([series.y for series in pictures.chains.series])
    assert sorted(drawn[~np.isnan(drawn)]) == sorted(record.filter("accepted")["loss"])
    specks = [one for one in pictures.sizes.series if one.kind == "specks"]
    by_size = [point for one in specks for point in zip(one.x, one.y, strict=True)]
    leaders = record.sort("loss").unique("unit", keep="first")
    assert sorted(by_size) == sorted(leaders.select("size", "loss").rows())


def test_the_shift_is_the_kolmogorov_smirnov_distance(regression):
    shifts = {regression.model.names[i]: d for i, d in regression.report_data.test.shifts.items()}
    tables = regression.train[regression.signal], regression.test[regression.signal]
    assert shifts[regression.signal] == pytest.approx(ks_2samp(*tables).statistic)
    assert "other" not in shifts


@pytest.mark.parametrize(
    "values",
    [[0, 1], [0.9312, 0.9319], [-3e-9, 4e-9], [9.63e15, 9.77e15], [-25e3, 7e5], [5, 5], [np.nan]],
)
def test_ticks_are_few_and_say_where_they_stand(values):
    scale = axis(values)
    assert 2 <= len(scale.ticks) <= 6
    for value, label in scale.ticks.items():
        read = float(label.replace("k", "e3").replace("M", "e6").replace("bn", "e9"))
        assert read == pytest.approx(value, rel=1e-9, abs=0)
        assert scale.low <= value <= scale.high


def test_a_logarithmic_axis_spaces_powers_of_ten_evenly():
    scale = log_axis([0, 2e4], knee=1)
    assert list(scale.ticks.values()) == ["0", "10", "100", "1000", "10k"]
    assert np.ptp(np.diff(scale.place([10, 100, 1000, 1e4]))) < 0.1


def test_paths_run_upwards_and_break_between_lines():
    series = Series("line", *strokes([[(0, 0), (5, 1)], [(5, 4), (10, 2)]]))
    plot = Plot(axis([0, 10], pad=0), axis([0, 4], pad=0), [series])
    assert plot.path(series) == "M0 100L50 75M50 0L100 50"


def test_ridges_count_every_known_value():
    groups = {"tail": np.exp(np.arange(30.0)), "some": np.array([1, np.nan]), "none": [np.nan]}
    drawn = ridges({name: np.array(values) for name, values in groups.items()}, [0, 0, 0])
    assert [ridge.blank for ridge in drawn] == [0, 0.5, 1]
    assert [np.sum(ridge.plot.series[0].y) / 2 for ridge in drawn] == [30, 1, 0]


def test_numbers_for_reading():
    values = [0.93, 12345.6, 3.0, -0.0, 1.23456e-7, 5.26e13, np.inf]
    spelled = ["0.9300", "12,346", "3", "0", "1.235e-07", "5.260e+13", "undefined"]
    assert [number(value) for value in values] == spelled
