import csv

import openpyxl
import polars as pl

from covey.studies.export.predictions import with_ids
from covey.studies.export.writing import write_table

RUNS = ["=SUM(A1)", "@cmd(1)", "+cmd|' /C calc'!A0", "-2+3", "\t=1+1"]
EXACT = ["-5", "@name", "007", "-1e+5", "-abc-def", "12345678901234567", "{=A1}", 'a,"b"\nc']
TABLE = pl.DataFrame({"=id": RUNS + EXACT, "prediction": -0.25})


def test_csv_defuses_formulas_and_keeps_the_rest_exact(tmp_path, monkeypatch):
    monkeypatch.setattr("covey.studies.export.writing.CSV_CELLS", 6)
    (notice,) = write_table(TABLE, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=id", "prediction"] and notice.text.startswith("6 cells")
    assert rows == [[cell, "-0.25"] for cell in [f"'{cell}" for cell in RUNS] + EXACT]


def test_excel_keeps_text_as_text(tmp_path):
    assert not write_table(TABLE.with_columns(long=10**16 + 1), tmp_path / "out.xlsx")
    ids, scores, long = openpyxl.load_workbook(tmp_path / "out.xlsx").active.columns
    assert [(c.value, c.data_type) for c in ids] == [(t, "s") for t in ["=id", *RUNS, *EXACT]]
    assert (scores[1].value, long[1].value) == (-0.25, "10000000000000001")


def test_parquet_is_exact(tmp_path):
    assert not write_table(TABLE, tmp_path / "new" / "out.parquet")
    assert pl.read_parquet(tmp_path / "new" / "out.parquet").equals(TABLE)


def test_an_id_named_like_a_result_keeps_its_name():
    table = with_ids(pl.Series("prediction", ["a"]), [pl.Series("prediction", [0.5])])
    assert table.to_dicts() == [{"prediction": "a", "prediction #2": 0.5}]
