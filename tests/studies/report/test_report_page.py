"""What the page says, and how it behaves in a browser."""

import html
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from covey.features.notices import Notice
from covey.features.persist import archive
from covey.studies.report import gather, render_report
from covey.studies.report.charts import number
from covey.studies.report.findings import activities, term_lists

QUIET_BROWSER = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


def words(page, section):
    """The text of one section."""
    (markup,) = re.findall(rf'<section id="{section}">(.*?)</section>', page, re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def test_the_estimate_baselines_and_notices_come_first(each):
    found, first = each.model.assessment, words(each.page, "estimate")
    assert each.page.index("<section") == each.page.index('<section id="estimate">')
    for value in (found.estimate, *found.interval, *found.baselines.values()):
        assert number(value) in first
    assert all(notice.text in first for notice in each.model.notices)
    assert "not clearly better" not in first
    assert "own error is optimistic" in words(each.page, "search")


def test_a_warning_precedes_a_score_that_is_no_better_than_guessing(binary):
    weak = replace(binary.model.assessment, estimate=0.55, interval=(0.48, 0.62))
    notices = [*[Notice("Routine.")] * 9, Notice("A column leaks.", prominent=True)]
    model = replace(binary.model, assessment=weak, notices=notices)
    first = words(render_report(model, binary.report_data, "weak"), "estimate")
    assert first.startswith("Warning. A column leaks.")
    assert "not clearly better" in first


def test_an_undefined_score_of_a_user_s_metric_is_drawn(binary):
    odd = replace(binary.model.assessment, metric="mine", estimate=np.nan, interval=(np.nan,) * 2)
    page = render_report(replace(binary.model, assessment=odd), binary.report_data, "odd")
    assert "Expected mine on new rows undefined" in words(page, "estimate")
    assert "nan%" not in page


def test_the_wrong_label_is_found_with_its_text(binary):
    wrong = binary.train.row(0, named=True)
    assert wrong["id"] in binary.report_data.worst.ids[:3]
    assert wrong["note"] in words(binary.page, "worst")


def test_rows_without_an_id_are_numbered_and_ranked_by_error(regression):
    errors = np.abs(regression.train["y"].to_numpy() - regression.model.assessment.held_out[:, 0])
    worst = regression.report_data.worst
    rows = worst.ids.to_numpy() - 1
    assert errors[rows].tolist() == sorted(errors[~np.isnan(errors)], reverse=True)[:20]
    assert worst.cells["other"].to_list() == regression.train["other"][rows].to_list()


def test_the_least_certain_test_rows_are_scored_with_their_events(binary):
    rows = np.argsort(np.abs(binary.predictions[:, 0] - 0.5))[:20]
    uncertain = binary.report_data.test.uncertain
    assert uncertain.ids.to_list() == binary.test["id"][rows].to_list()
    np.testing.assert_allclose(uncertain.predictions, binary.predictions[rows], atol=1e-6)


def test_shifted_features_and_unseen_categories(regression, multiclass):
    said = words(regression.page, "test")
    assert f"{regression.signal}Shifted by" in said
    assert "'colour' has a category not seen in training" in said
    assert "test rows differ" in words(regression.page, "estimate")
    assert "No shift was found" in words(multiclass.page, "test")


def test_the_summary_is_explained_and_traced(binary):
    said, model = words(binary.page, "features"), binary.model
    assert "What is summary(bank)?" in said
    assert f"{model.names[model.sources.argmax()]}{model.sources.max():.1%}" in said


def test_terms_blacklists_and_the_recovered_day(binary):
    lists = {terms.feature: terms for terms in term_lists(binary.model)}
    scored = lists["word_score(note)"]
    assert "splendid" in next(iter(scored.raising))
    assert "dread" in next(iter(scored.lowering))
    blacklist = lists[f"blacklist(log{binary.markup}.device)"]
    assert next(iter(blacklist.raising)) == f"device{binary.markup}30"
    (log,) = activities(binary.model)
    assert log.day == pytest.approx(5000, rel=0.02)
    assert f"repeats every {number(log.day)} units" in words(binary.page, "tables")


def test_a_refit_with_no_test_table_and_no_column_to_quote(binary):
    excerpts = replace(binary.excerpts, cells=pl.DataFrame(), test=None)
    page = render_report(binary.model, gather(binary.model, binary.layout, excerpts, [], 1), "t")
    sections = re.findall(r'<section id="(\w+)">', page)
    assert sections == ["estimate", "predictions", "features", "ensemble", "worst", "tables"]
    assert set(re.findall(r'href="#(\w+)"', page)) <= set(sections)


def test_a_long_search_makes_no_long_page(binary):
    results = binary.storage.results(0) * 10_000
    report_data = gather(binary.model, binary.layout, binary.excerpts, results, 1)
    page = render_report(binary.model, report_data, "long")
    assert f"It scored {binary.report_data.evaluations * 10_000:,} subsets" in words(page, "search")
    assert len(page) < len(binary.page) + 30_000


def test_the_page_is_drawn_again_from_two_files_and_light_imports(binary, tmp_path):
    archive.save(binary.model, tmp_path / "model.npz")
    archive.save(binary.report_data, tmp_path / "dossier.npz")
    script = """if True:
        import sys
        from pathlib import Path
        from covey.features.persist.archive import load
        from covey.studies.report import render_report
        page = render_report(load(Path("model.npz")), load(Path("dossier.npz")), sys.argv[1])
        Path("page.html").write_text(page, encoding="utf-8")
        assert not {"sklearn", "optuna", "pandas", "xgboost"} & set(sys.modules)
    """
    subprocess.run(
        [sys.executable, "-c", script, f"study{binary.markup}"], cwd=tmp_path, check=True
    )
    assert (tmp_path / "page.html").read_text(encoding="utf-8") == binary.page


def test_in_a_browser(binary, multiclass, regression, tmp_path):
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("Chromium is not on the PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=chromium, args=QUIET_BROWSER).new_page()
        heard = []
        tab.on("request", lambda request: heard.append(request.url))
        # A request that the page's own policy blocks is told on the console.
        tab.on("console", lambda message: heard.append(message.text))
        for study in (binary, multiclass, regression):
            file = tmp_path / f"{study.model.task}.html"
            file.write_text(study.page, encoding="utf-8")
            heard.clear()
            tab.goto(file.as_uri())
            tab.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
            assert tab.locator("img, script").count() == 0
            assert tab.inner_text("h1") == f"study{study.markup}"
            assert study.signal in tab.inner_text("#features")
            for width in (320, 390, 760, 1280):
                tab.set_viewport_size({"width": width, "height": 800})
                assert tab.evaluate("document.documentElement.scrollWidth") <= width
            assert heard == [file.as_uri()]
