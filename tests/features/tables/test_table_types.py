"""Column types are decided once, and later tables are read the same way."""

from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from covey.features.errors import InputError
from covey.features.persist import archive
from covey.features.tables.loading import load_training
from covey.features.tables.specs import DataSpec

INF = float("inf")


def train(cells, name="x", **spec):
    other = np.arange(len(cells)) / 2
    return load_training(DataSpec(train={"other": other, name: cells}, **spec))


def later(training, cells):
    return training.layout.load({"x": cells, "other": [0.0] * len(cells)})


def reason(training, name):
    return next(note.reason for note in training.layout.describe() if note.column == name)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "?", "NA", "n/a", "", " 2.5 ", "#DIV/0!"], [1, None, None, None, None, 2.5, None]),
        (["1,5", "-2,25", "3"], [1.5, -2.25, 3]),
        (["1,234.5", "12", "1,234,567", "1,23,456"], [1234.5, 12, 1234567, 123456]),
        (["1,234", "999"], [1234, 999]),
        (["1.234,5", "1.000", "2"], [1234.5, 1000, 2]),
        (["1\u00a0234,5", "2"], [1234.5, 2]),
        (["1'234.5", "2"], [1234.5, 2]),
        (["$1,200", "-$5", "($7.50)"], [1200, -5, -7.5]),
        (["5,50 €", "7 €"], [5.5, 7]),
        (["12%", "0.5 %"], [0.12, 0.005]),
        (["−5", "7-", "１２"], [-5, -7, 12]),
        (["12.5 kg", "7 kg"], [12.5, 7]),
        (["inf", "-Infinity", "1e300", "nan"], [INF, -INF, 1e300, None]),
        (["00:30", "1:05 PM", "12:00:01 am", ""], [1800, 47_100, 1, None]),
        (["59:30", "1:02:03", "-0:01.5"], [3570, 3723, -1.5]),
        (["PT1H2M", "1 days 00:00:05", "2h 30m", "45m"], [3720, 86_405, 9000, 2700]),
        ([*"12345678", "1.5k", "$2M", "<3", ">9"], [*range(1, 9), 1500, 2e6, 1.5, 9]),
        ([*(f"{n} g" for n in range(9)), "1,5 kg", "2kg"], [*range(9), 1500, 2000]),
        (["TRUE", "false", ""], [1, 0, None]),
        (pd.array([True, False, None], "boolean"), [1, 0, None]),
        (pd.array([3, None, 5], "Int8"), [3, None, 5]),
        (np.array([1, "2.5", None, np.nan, pd.NA], object), [1, 2.5, None, None, None]),
        ([Decimal("1.5"), Decimal(2)], [1.5, 2]),
        (pd.to_timedelta(["1min", None, "2s"]), [60, None, 2]),
        (np.array([1.5, np.nan, 2], np.float16), [1.5, None, 2]),
    ],
)
def test_numbers(cells, values):
    data = train(cells).data
    assert (data.kinds["x"], data["x"].dtype) == ("number", pl.Float64)
    assert data["x"].to_list() == values


def test_a_table_with_decimal_commas_settles_a_doubtful_column(tmp_path):
    (tmp_path / "t.csv").write_text("a;b;c\n1,5;1.234;1,234\n2,25;12;2,500\n")
    rows = load_training(DataSpec(train=tmp_path / "t.csv")).data.frame.rows()
    assert rows == [(1.5, 1234, 1.234), (2.25, 12, 2.5)]
    assert train(["1,234", "9"], formats={"x": "1.234,5"}).data["x"].to_list() == [1.234, 9]


def test_a_later_file_may_turn_to_decimal_commas(tmp_path):
    (tmp_path / "t.csv").write_text("other;x\n1,5;1.234\n2,25;12\n")
    assert train([1500, 20]).layout.load(tmp_path / "t.csv").data["x"].to_list() == [1234, 12]


def test_long_integers_stay_exact():
    values = [9631916842105263, None, 9631916842105265]
    for cells in (values, [value and str(value) for value in values]):
        training = train(cells)
        assert training.data["x"].to_list() == values
        assert later(training, ["9631916842105267"]).data["x"].to_list() == [9631916842105267]


@pytest.mark.parametrize(
    "cells",
    [
        ["NA", "US", "FR", "NA"],
        ["007", "07", "7", "7"],
        ["123456789012345678901", "123456789012345678902"],
        ["0", "1", "2", "3+"],
        ["5 kg", "5 lb", "7 kg", "9 lb"],
        ["<=50K", ">50K"],
        [f"{row}{seat}" for row in range(1, 6) for seat in "ABC"],
        ["1st", "2nd", "3rd", *(f"{place}th" for place in range(4, 19))],
        ["Corolla 2015", "Civic 2018"],
        ["10.0.0.1", "10.0.0.100"],
        ["Very good indeed, thank you", "Not at all good, sorry"] * 20,
        ["北京", "上海", "广州"] * 20,
    ],
)
def test_categories(cells):
    data = train(cells).data
    assert (data.kinds["x"], data["x"].to_list()) == ("category", cells)


@pytest.mark.parametrize("pattern", ["Braund{}, Mr. Owen", "味道不错{}送餐很快", "user{}@mail.org"])
def test_text(pattern):
    assert train([pattern.format(row) for row in range(30)]).data.kinds["x"] == "text"


def test_numbers_that_name_things_are_categories():
    assert train([3, 5, 3], "store_id").data["store_id"].to_list() == ["3", "5", "3"]
    frame = pd.DataFrame({"x": pd.Categorical([3, 5, None]), 0: [1, 2, 4]})
    assert load_training(DataSpec(train=frame)).data.kinds == {"x": "category", "0": "number"}
    declared = train([3.0, 5.0, None], types={"X": "category"})
    assert later(declared, ["3.0", "5"]).data["x"].to_list() == ["3", "5"]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03-25", "2024-01-02"],
        ["25/03/2024", "02/01/2024"],
        ["3/25/2024", "1/2/2024"],
        ["3/25/24 12:00 AM", "1/2/24 0:00"],
        ["25.03.2024", "2.1.2024"],
        ["25 Mar 2024", "2 January 2024"],
        ["March 25, 2024", "Jan 2, 2024"],
        ["Mar 25th, 2024", "Tuesday, January 2nd, 2024"],
        ["25 mars 2024", "2 janv. 2024"],
        ["25. März 2024", "2. Januar 2024"],
        ["25-Mar-24", "02JAN24"],
        ["25MAR2024", "02/Jan/2024"],
        ["Sun Mar 24 19:00:00 -0500 2024", "Mon, 01 Jan 2024 7:00 PM EST"],
        ["Mon 25/03/2024", "Tue 02/01/2024"],
        ["25/Mar/2024:01:00:00 +0100", "02/Jan/2024:00:00:00 +0000"],
        ["20240325T000000", "20240102T000000"],
        ["2024-03-25", "2 Jan 2024"],
        ["2024-W13-1", "2024W012"],
        ["2024年3月25日", "2024年1月2日"],
        ["2024-03-25T01:00:00+01:00", "2024-01-02 00:00:00.000Z"],
        [date(2024, 3, 25), date(2024, 1, 2)],
        pd.Series(pd.PeriodIndex(["2024-03-25", "2024-01-02"], freq="D")),
        pd.Series(pd.to_datetime(["2024-03-25 09:00", "2024-01-02 09:00"])).dt.tz_localize(
            "Asia/Tokyo"
        ),
    ],
)
def test_dates(cells):
    column = train(cells).data["x"]
    assert column.dtype == pl.Datetime("us")
    assert column.to_list() == [datetime(2024, 3, 25), datetime(2024, 1, 2)]


@pytest.mark.parametrize(
    ("name", "cells", "years"),
    [
        ("born", ["25/03/45", "01/02/99", "13/05/05"], [1945, 1999, 2005]),
        ("hired", ["25-Mar-62", "01-Feb-88", "13-May-15"], [1962, 1988, 2015]),
        ("due", ["25/03/20", "01/02/35", "13/05/50"], [2020, 2035, 2050]),
        ("month", ["Jan-95", "Dec-03"], [1995, 2003]),
        ("month", ["01/1995", "12/2003"], [1995, 2003]),
        ("quarter", ["2019-Q4", "Q1 2020"], [2019, 2020]),
        ("order_date", [20190325, 20200102], [2019, 2020]),
        ("order_date", [43549, 43832], [2019, 2020]),
        ("created_at", [1553472000000, 1577923200000], [2019, 2020]),
    ],
)
def test_dates_fall_in_their_own_years(name, cells, years):
    training = train(cells, name)
    assert training.data[name].dt.year().to_list() == years
    alone = training.layout.load({name: cells[:1], "other": [0]})
    assert alone.data[name].dt.year().to_list() == years[:1]


@pytest.mark.parametrize("name", ["salary", "wait_time"])
def test_numbers_that_are_not_named_as_dates_stay_numbers(name):
    assert train([43549, 43832], name).data.kinds[name] == "number"


def test_a_category_is_known_again_in_another_dtype_or_letter_case():
    assert later(train(["True", "False", "unsure"]), [0, 1]).data["x"][0] == "False"
    new = later(train(["007", "Oslo", "a", "A"]), ["7.0", "OSLO", "a", "Lima"])
    assert new.data["x"].to_list() == ["007", "Oslo", "a", "Lima"]


def test_doubtful_dates_need_a_format():
    cells = ["01/02/2024", "03/04/2024"]
    with pytest.raises(InputError, match=r"'x'.*01/02/2024.*formats"):
        train(cells)
    assert train(cells, formats={"x": "%d/%m/%Y"}).data["x"][0] == datetime(2024, 2, 1)
    assert train([930705, 960101], formats={"x": "%y%m%d"}).data["x"][0] == datetime(1993, 7, 5)
    assert train([20240325, 20240102], types={"x": "datetime"}).data["x"][1] == datetime(2024, 1, 2)


@pytest.mark.parametrize(
    "spec",
    [{"types": {"x": "number"}}, {"types": {"x": "datetime"}}]
    + [{"formats": {"x": form}} for form in ("%Y", "%Q", "dd/mm")],
)
def test_a_declaration_that_does_not_fit_is_refused(spec):
    with pytest.raises(InputError, match=r"'x'.*'red'.*formats"):
        train(["red", "blue"], **spec)


def test_the_training_format_settles_later_doubt():
    dates = train(["25/03/2024", "01/02/2024"])
    assert later(dates, ["03/04/2024"]).data["x"][0] == datetime(2024, 4, 3)
    assert later(train(["1,5", "2"]), ["1,234"]).data["x"][0] == 1.234
    grouped = later(train(["1.5", "2"]), ["1,234"])
    assert grouped.data["x"][0] == 1234
    assert "1,234.5" in grouped.notices[0].text
    with pytest.raises(InputError, match="two ways"):
        later(train(["2024-03-25", "2024-01-02"]), ["03/04/2024"])


def test_a_later_table_may_be_written_another_way():
    new = later(train(["25/03/2024", "01/02/2024"]), ["2024-04-03"])
    assert new.data["x"][0] == datetime(2024, 4, 3)
    assert "%Y-%m-%d" in new.notices[0].text
    assert later(train([1.5, 2]), ["1,5", "1,234"]).data["x"].to_list() == [1.5, 1.234]


def test_unreadable_values_are_counted_or_refused():
    training = train([f"{row}.5" for row in range(20)] + ["unknown"])
    assert "1 value" in training.notices[0].text
    assert later(training, ["unknown"]).data["x"].to_list() == [None]
    new = later(training, ["1", "2", "oops"])
    assert new.data["x"].to_list() == [1, 2, None]
    assert "1 value" in new.notices[0].text
    with pytest.raises(InputError, match=r"'x'.*'oops'"):
        later(training, ["oops"])


@pytest.mark.parametrize(
    "cells", [[1.5, 2], ["a", "b"], [date(2024, 1, 1), date(2024, 1, 2)], [2**60, 5], [True, False]]
)
@pytest.mark.parametrize("blank", [[None], [np.nan], [""], np.array([np.nan])])
def test_a_blank_later_column_keeps_its_type(cells, blank):
    training = train(cells)
    column = later(training, blank).data["x"]
    assert (column.dtype, column.to_list()) == (training.data["x"].dtype, [None])


def test_a_row_is_read_alike_alone_and_in_a_batch():
    training = train(["red", "blue", "red"])
    cells = ["red", " blue ", "green", "", "e\u0301", "\tred"]
    batch = later(training, cells * 50)
    alone = [later(training, [cell]).data["x"][0] for cell in cells]
    assert batch.data["x"].to_list() == alone * 50
    assert alone[:5] == ["red", "blue", "green", None, "é"]
    assert "150 rows, such as 'green'" in batch.notices[0].text


@pytest.mark.parametrize(
    ("cells", "why"),
    [
        (list(range(1, 13)), "numbers the rows"),
        (np.random.default_rng(0).permutation(300)[:200], "numbers the rows"),
        ([f"a3d2de76{row * 7919:x}" for row in range(30)], "like an id"),
        ([str(10**16 + row**7) for row in range(30)], "like an id"),
        (["same"] * 5, "one value"),
        (["NA", "?", None], "empty"),
        (pl.Series([[1], [2]]), "lists"),
    ],
)
def test_useless_columns_are_left_out_with_a_reason(cells, why):
    training = train(cells)
    assert "x" not in training.data.kinds
    assert why in reason(training, "x")


def test_measurements_that_all_differ_are_kept():
    prices = np.random.default_rng(0).choice(10**6, 200, replace=False)
    days = [datetime(2024, 1, 1) + timedelta(row) for row in range(200)]
    assert "x" in train(prices).data.kinds
    assert "x" in train(days).data.kinds
    assert "x" in train(range(50), types={"x": "number"}).data.kinds


def test_ids_are_inferred_and_spelled_as_read(tmp_path):
    ids = ["12345678901234567", "12345678901234568", "007", "7"]
    pl.DataFrame({"a": [1, 2, 2, 1], "user_id": ids}).write_csv(tmp_path / "t.csv")
    training = load_training(DataSpec(train=tmp_path / "t.csv"))
    assert training.ids.to_list() == training.layout.load(tmp_path / "t.csv").ids.to_list() == ids
    assert training.layout.load({"a": [1]}).ids is None


def test_a_test_file_needs_the_declared_id(tmp_path):
    (tmp_path / "test.csv").write_text("test_id,a\n05,1\n")
    table = {"row": [1, 2], "a": [3, 4]}
    with pytest.raises(InputError, match=r"no column 'row'.*test_id"):
        load_training(DataSpec(train=table, id="row")).layout.load(tmp_path / "test.csv")
    layout = load_training(DataSpec(train=table, id="row", test_id="test_id")).layout
    assert layout.load(tmp_path / "test.csv").ids.to_frame().to_dicts() == [{"test_id": "05"}]


def test_odd_names_stay_distinct_and_unchanged(tmp_path):
    names = ["a[0]", "a,b", "a:b", "<b>", "年齢", "mean(a)", "a", "A", "a ", "*", "^a.*$"]
    for cells in (["1.5", "2"], ["$1", "?"], ["é ", "x"], ["25/03/2024", None]):
        pd.DataFrame(dict.fromkeys(names, cells * 20)).to_csv(tmp_path / "t.csv", index=False)
        frame = pd.read_csv(tmp_path / "t.csv", dtype=str, skip_blank_lines=False)
        frame.assign(y=[0, 1, 1, 0] * 10).to_csv(tmp_path / "t.csv", index=False)
        training = load_training(DataSpec(train=tmp_path / "t.csv", target="y"))
        assert training.data.frame.columns == [*names[:-2], "* ", "^a.*$ "]
        assert (
            training.layout.load(tmp_path / "t.csv").data.frame.rows() == training.data.frame.rows()
        )
    with pytest.raises(InputError, match="no column '<b>'"):
        training.layout.load(frame.drop(columns="<b>"))


def test_test_columns_may_be_reordered_recased_or_extra_but_not_missing(tmp_path):
    table = {"Unit Price": [1.5, 2.0], "city": ["a", "b"], "City": ["c", "d"]}
    training = load_training(DataSpec(train=table))
    archive.save(training.layout, tmp_path / "layout.npz")
    layout = archive.load(tmp_path / "layout.npz")
    new = {"extra": [0, 0], "City": ["c", "d"], "city": ["a", "b"], "unit_price ": [1.5, 2.0]}
    assert_frame_equal(layout.load(new).data.frame, training.data.frame)
    del new["city"]
    with pytest.raises(InputError, match="no column 'city'"):
        layout.load(new)


def test_arrays_are_matched_by_position():
    array = np.array([[0, 1.5], [1, np.nan], [2, 3.0]])
    layout = load_training(DataSpec(train=array)).layout
    assert layout.load(array).data.frame.rows() == [(0, 1.5), (1, None), (2, 3)]
    assert layout.load(pd.DataFrame([[4, 5]], columns=["a", "b"])).data.frame.rows() == [(4, 5)]
    with pytest.raises(InputError, match="has 1 columns"):
        layout.load(array[:, :1])
    with pytest.raises(InputError, match="Reshape"):
        layout.load(array[0])


def test_reserved_columns_are_typed_and_only_the_clock_is_a_feature():
    table = {"user": ["a", "b"], "Day": ["2024-01-01", "2024-01-02"], "a": [1, 2]}
    training = load_training(DataSpec(train=table), reserved=["user", "day"], clock="day")
    assert (list(training.data.kinds), training.data.clock) == (["Day", "a"], "Day")
    assert training.reserved.row(0, named=True) == {"user": "a", "day": datetime(2024, 1, 1)}
    with pytest.raises(InputError, match="dates or numbers"):
        load_training(DataSpec(train=table), clock="user")


def test_paired_columns_are_text():
    table = {"q1": ["a", "b"], "q2": ["1", "2"]}
    data = load_training(DataSpec(train=table, pairs=[("Q1", "q2")])).data
    assert (data.pairs, data.columns("text")) == ([("q1", "q2")], ["q1", "q2"])


def test_a_category_that_pandas_took_for_a_blank_is_noticed():
    training = train(["NA", "DE", "FR", "NA"])
    (notice,) = later(training, ["DE", None]).notices
    assert "'x' has blanks and no 'NA'" in notice.text
    assert not later(training, ["NA", None]).notices
