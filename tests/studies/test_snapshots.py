"""A study of snapshots, from its log to the weekly scores."""

import re
import shutil
import warnings
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from order_logs import START, orders, windows
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_auc_score
from study_commands import covey, refusal

from covey.features import InputError
from covey.studies import Study
from covey.studies.report.targeting import gains_of

ROOT = Path(__file__).parents[2]
LOG = orders(days=230)
LOG = pl.concat([LOG, LOG.tail(30)]).sort("ordered_at", maintain_order=True)
QUICK = {
    "validation": {"folds": 2},
    "search": {"sizes": [3], "learners": ["linear"], "evaluations": 10, "invent": False},
    "ensemble": {"members": 2},
}
SMALL = """
[[events]]
path = "orders.csv"
[snapshots]
[validation]
folds = 2
[search]
sizes = [3]
learners = ["linear"]
evaluations = 10
[ensemble]
members = 2
"""


def day(number):
    return START + timedelta(days=number)


def days(first, last, log=LOG):
    return log.filter(pl.col("ordered_at").is_between(day(first), day(last), "left"))


def document(log, target="any(orders)", **more):
    table = {"path": log, "name": "orders", "key": "customer", "time": "ordered_at"}
    return {"events": [table], "snapshots": {"target": target, "horizon": "30d"}, **more}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    home = tmp_path_factory.mktemp("snapshots")
    days(0, 200).write_csv(home / "orders.csv")
    (home / "study.toml").write_text(SMALL)
    flags = "--target", "any(orders)", "--horizon", "30d", "--key", "customer"
    covey("run", home / "study.toml", *flags, "--out", home / "study")
    (home / "orders.csv").unlink()
    return home / "study"


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "study")


def test_a_log_and_three_flags_give_the_labelled_bank(tmp_path):
    LOG.write_csv(tmp_path / "orders.csv")
    flags = "--target", "count(orders)", "--horizon", "30d", "--key", "customer", "--drop", "status"
    covey("features", tmp_path / "orders.csv", *flags, "--out", tmp_path / "bank.parquet")
    bank = pl.read_parquet(tmp_path / "bank.parquet")
    assert bank.columns[:3] == ["customer", "cutoff", "target"]
    assert not any("status" in name for name in bank.columns)
    slow = windows(LOG, bank["cutoff"].unique(), timedelta(days=30))
    for row in bank[::17].iter_rows(named=True):
        customer, cutoff = int(row["customer"]), row["cutoff"]
        past = LOG.filter(pl.col("ordered_at") < cutoff, customer=customer)["ordered_at"]
        assert row["target"] == len(slow[customer, cutoff])
        assert row["count(orders, last 30 days)"] == (past >= cutoff - timedelta(days=30)).sum()
        age = (cutoff - past.min()) / timedelta(days=1)
        assert row["rate(orders)"] == pytest.approx(len(past) / age, rel=1e-5)


@pytest.mark.parametrize("place", [8, -1])
def test_events_from_a_cutoff_on_leave_its_features_alone(place):
    items = np.random.default_rng(0).choice(list("abcdefghijklmnopqrst"), LOG.height)
    log = LOG.with_columns(item=items)
    before = Study.features(document(log))
    cutoff = before["cutoff"].unique().sort()[place]
    past, later = (log.filter((pl.col("ordered_at") < cutoff) == side) for side in (True, False))
    later = later.with_columns(
        pl.col("customer").shuffle(1), pl.col("amount") * 9, item=pl.lit("a")
    )
    after = Study.features(document(pl.concat([past, later])))
    assert not after["target"].equals(before["target"])
    # Which values get a column of their own, and which columns are constant, may change.
    names = [name for name in before.columns if name in after.columns and name != "target"]
    assert "svd1(orders.item)" in names and len(names) > 0.9 * before.width
    assert_frame_equal(
        *(bank.filter(pl.col("cutoff") <= cutoff)[names] for bank in (before, after))
    )


def test_zoned_times_other_tables_and_lookups_share_the_cutoffs():
    zoned = pl.col("ordered_at").dt.replace_time_zone("Asia/Tokyo")
    visits = orders(70, 230, seed=1).select(zoned, visitor="customer")
    regions = pl.DataFrame({"customer": range(100, 170), "age": np.arange(70) * 7 % 40})
    study = document(
        LOG.with_columns(zoned),
        "count(orders)",
        lookups=[{"path": regions, "key": "customer", "name": "people"}],
    )
    study["events"].append(
        {"path": visits, "name": "visits", "key": {"parent": "customer", "child": "visitor"}}
    )
    bank = Study.features(study).sort("customer", "cutoff")
    assert bank["customer"].max() == 169 and bank["people.age"].null_count() == 0
    for row in bank[::23].iter_rows(named=True):
        own = study["events"][0]["path"].filter(customer=row["customer"])["ordered_at"].to_list()
        seen = visits.filter(visitor=row["customer"])["ordered_at"].to_list()
        assert row["count(visits)"] == sum(time < row["cutoff"] for time in seen)
        known = sum(time < row["cutoff"] + timedelta(days=30) for time in own)
        assert row["count(orders)"] + row["target"] == known


def test_no_fold_trains_on_a_window_that_reaches_its_rows(trained):
    study = Study.open(trained)
    cutoffs, folds = study.export(oof=True)["cutoff"], study.model.assessment.folds
    for fold in folds.held_out:
        gap = (
            cutoffs.filter(folds.blocks.numbers == fold).min()
            - cutoffs[folds.training_rows(fold)].max()
        )
        assert gap >= timedelta(days=30)


def test_every_active_entity_is_scored_at_the_end_or_at_any_date(trained):
    study = Study.open(trained)
    latest, earlier = study.export(), study.predict(at="2023-02-01")
    assert latest.columns == ["customer", "cutoff", "prediction"]
    for scores, number in ((latest, 200), (earlier, 31)):
        assert set(scores["cutoff"]) == {day(number)}
        assert set(map(int, scores["customer"])) == set(days(0, number)["customer"])
    changed = LOG.with_columns(amount=pl.when(pl.col("ordered_at") < day(31)).then("amount"))
    assert study.predict(events=changed, at=day(31))["prediction"].equals(earlier["prediction"])


def test_appending_overlapping_weeks_equals_one_whole_log(folder, tmp_path):
    LOG.write_csv(tmp_path / "whole.csv")
    covey("predict", folder, "--events", tmp_path / "whole.csv", "--out", tmp_path / "once.csv")
    for first in range(195, 230, 7):
        week = tmp_path / ("week.parquet" if first == 216 else "week.csv")
        getattr(days(first, first + 10), f"write_{week.suffix[1:]}")(week)
        covey("predict", folder, "--events", week, "--append", "--out", tmp_path / "weekly.csv")
    covey("export", folder, "--out", tmp_path / "later.csv")
    once, *others = ((tmp_path / f"{name}.csv").read_text() for name in ("once", "weekly", "later"))
    assert others == [once, once]
    assert pl.read_parquet(folder / "kept-tables" / "events-1.parquet").height == LOG.height


def test_a_refit_takes_the_appended_events(folder, tmp_path):
    new = Study.open(folder).refit(out=tmp_path / "new", events=days(190, 230), append=True)
    assert set(Study.open(folder).export()["cutoff"]) == {day(200)}
    shutil.rmtree(folder)
    assert set(new.export()["cutoff"]) == {day(230)}
    assert new.export(oof=True)["cutoff"].max() == day(199)


def test_events_that_would_make_everyone_idle_are_refused(folder, tmp_path):
    out = "--out", tmp_path / "scores.csv"
    assert "--append" in refusal("predict", folder, "--at", "2023-12-01", *out)
    days(200, 207).write_csv(tmp_path / "week.csv")
    assert "--append" in refusal("predict", folder, "--events", tmp_path / "week.csv", *out)
    assert "No entity is active" in refusal("predict", folder, "--at", "2020-01-01", *out)
    assert "Give a date" in refusal("predict", folder, "--at", "soon", *out)
    days(220, 230).write_csv(tmp_path / "late.csv")
    told = covey("predict", folder, "--events", tmp_path / "late.csv", "--append", *out).stdout
    assert "If a file was skipped" in told


def test_a_study_of_labelled_rows_appends_and_refuses_a_stale_log(tmp_path):
    rows = Study.features(document(days(0, 200)))[:, :3]
    days(0, 200).write_csv(tmp_path / "orders.csv")
    events = {"path": tmp_path / "orders.csv", "key": "customer", "cutoff": "cutoff"}
    file = {"data": {"train": rows, "target": "target"}, "events": [events], **QUICK}
    study = Study.launch(file, tmp_path / "study")
    new = rows.tail(20).with_columns(cutoff=day(230))
    with pytest.raises(InputError, match="everyone would look idle"):
        study.predict(new)
    whole = study.predict(new, LOG)
    (tmp_path / "orders.csv").unlink()
    assert_frame_equal(study.predict(new, days(190, 230), append=True), whole)
    assert_frame_equal(Study.open(study.path).predict(new), whole)


def test_the_report_gives_each_period_and_the_gains(trained):
    study, page = Study.open(trained), (trained / "report.html").read_text()
    held = study.export(oof=True).with_columns(label=study.model.assessment.target.values)
    last = held.filter(cutoff=held["cutoff"].max())
    cells = re.search(rf"<td>{last['cutoff'][0]:%Y-%m-%d}</td>(.*?)</tr>", page, re.S)[1]
    rows, base, _, score = re.findall("<td>(.*?)</td>", cells)
    assert (int(rows), base) == (last.height, f"{last['label'].mean():.1%}")
    assert float(score) == pytest.approx(roc_auc_score(last["label"], last["prediction"]), abs=1e-4)
    ranked = held.drop_nulls().sort("prediction", descending=True)["label"]
    top = gains_of(study.model).tops[2].found
    assert top == pytest.approx(ranked.head(len(ranked) // 10).sum() / ranked.sum(), abs=0.01)
    assert f"The top 10% by score holds {top:.0%}" in page


def test_the_example_cuts_a_log_with_the_real_columns(tmp_path):
    log = orders(days=300).rename({"customer": "CustomerID", "ordered_at": "InvoiceDate"})
    log.with_row_index("InvoiceNo").write_csv(tmp_path / "retail_log.csv")
    example = shutil.copy(ROOT / "examples" / "repeat_buyers.toml", tmp_path)
    assert "over the next 90d" in covey("run", example, "--dry-run").stdout


def test_the_manual_writes_a_log_that_its_study_file_cuts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "snapshots.md").read_text()
    exec(re.findall(r"```python\n(.*?)```", page, re.S)[0], {})
    Path("study.toml").write_text(re.findall(r"```toml\n(.*?)```", page, re.S)[0])
    assert "sum(orders.amount)" in covey("run", "study.toml", "--dry-run").stdout


def test_growing_older_is_no_drift_but_dearer_orders_are(tmp_path):
    log = orders(customers=300, days=230)
    file = document(log, "sum(orders.amount)", **QUICK)
    file["features"] = {"only": ["event_times", "event_numbers"]}
    file["search"] = QUICK["search"] | {"sizes": [30]}
    study = Study.launch(file, tmp_path / "study", jobs=1)
    model = study.model
    assert model.names.index("age(orders)") in np.intersect1d(model.used, model.drift.features)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        study.export()
    with pytest.warns(UserWarning, match=r"differ from the training rows in .*orders\.amount"):
        study.predict(events=log.with_columns(pl.col("amount") * 10))
