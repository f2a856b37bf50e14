"""Files as people save them give the same dataset as the clean file, or a clear refusal."""

import csv
import gzip
import io
import subprocess
import sys
import zipfile
from datetime import datetime

import openpyxl
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from polars.testing import assert_frame_equal

from covey.features.errors import InputError
from covey.features.tables import limits
from covey.features.tables.loading import load_training
from covey.features.tables.reading import read_table
from covey.features.tables.specs import DataSpec

ROWS = [
    ["id", "price", "city", "opened", "paid", "y"],
    ["007", 1250.5, "Besançon", datetime(2024, 3, 25), True, "yes"],
    ["07", -3.125, "NA", datetime(2024, 1, 2), False, "no"],
    ["7", None, "São Paulo, SP", datetime(2023, 12, 31), True, "no"],
    ["8", 0.5, "Besançon", None, False, "yes"],
]
EXPECTED = pl.DataFrame(
    {
        "price": [1250.5, -3.125, None, 0.5],
        "city": [row[2] for row in ROWS[1:]],
        "opened": [row[3] for row in ROWS[1:]],
        "paid": [1.0, 0.0, 1.0, 0.0],
    }
)


def text(rows=ROWS, **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return file.getvalue()


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.csv", content)
    return file.getvalue()


def written(folder, content, name="train.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def assert_clean(source):
    training = load_training(DataSpec(train=source, target="y", id="id"))
    assert_frame_equal(training.data.frame, EXPECTED)
    assert training.ids.to_list() == ["007", "07", "7", "8"]
    assert training.target.values.tolist() == [1, 0, 0, 1]


TEXTS = {
    "clean": text(),
    "semicolons and decimal commas": text(delimiter=";").replace(".", ","),
    "tabs": text(delimiter="\t"),
    "bars": text(delimiter="|"),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "BOM": text().encode("utf-8-sig"),
    "UTF-16": text(delimiter="\t").encode("utf-16"),
    "Windows-1252": text().encode("cp1252"),
    "decomposed accents": text().replace("ç", "c\u0327", 1),
    "CR": text(lineterminator="\r"),
    "CRLF": text(lineterminator="\r\n"),
    "title": "Sales report\n\n" + text(),
    "padded title": "Sales,,,,,\nExported,2024,,,,\n,,,,,\n" + text(),
    "sep line": "sep=;\n" + text(delimiter=";"),
    "repeated header": text(ROWS[:3]) + "\ufeff" + text([ROWS[0], *ROWS[3:]]),
    "row names": text([ROWS[0], *([n, *row] for n, row in enumerate(ROWS[1:]))], delimiter="\t"),
    "empty rows": text([*ROWS[:2], [], [""] * 6, ["  "], *ROWS[2:], [""] * 6]),
    "header case": text([["ID ", *ROWS[0][1:5], " Y"], *ROWS[1:]]),
    "separator after the header": text([[*ROWS[0], ""], *ROWS[1:]]),
    "separator after each row": text([ROWS[0], *([*row, ""] for row in ROWS[1:])]),
}


@pytest.mark.parametrize("form", TEXTS)
def test_text_files_give_the_clean_result(tmp_path, form):
    assert_clean(written(tmp_path, TEXTS[form]))


def test_packed_files_give_the_clean_result(tmp_path):
    assert_clean(written(tmp_path, gzip.compress(text().encode("cp1252")), "train.csv.gz"))
    assert_clean(written(tmp_path, zipped(train=text()), "train.zip"))


def test_frames_and_parquet_give_the_clean_result(tmp_path):
    frame = pd.DataFrame(ROWS[1:], columns=ROWS[0])
    frame.to_parquet(tmp_path / "train[1].parquet")
    for source in (frame, frame.astype(object), frame.convert_dtypes(), pl.from_pandas(frame)):
        assert_clean(source)
    assert_clean(tmp_path / "train[1].parquet")


@pytest.mark.parametrize("above", [[], [[]], [["Sales report"], []]])
def test_a_workbook_gives_the_clean_result(tmp_path, above):
    book = openpyxl.Workbook()
    book.active.append(["Notes on this export"])
    sheet = book.create_sheet("data")
    for row in [*above, *ROWS[:3], [], *ROWS[3:]]:
        sheet.append([None, *row])
    book.save(tmp_path / "train.xlsx")
    assert_clean(tmp_path / "train.xlsx")


@pytest.mark.parametrize("word", ["José", "crème", "Größe", "it’s", "£5", "€", "Muñoz"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize("rows_before", [0, 12_000])
def test_one_accent_among_ascii_is_decoded(tmp_path, word, encoding, rows_before):
    content = "a,b\n" + f"{'x' * 99},1\n" * rows_before + f"{word},2\n"
    assert read_table(written(tmp_path, content.encode(encoding)))["a"][-1] == word


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("Привет мир", "cp1251"),
        ("味道很好送餐也快", "gbk"),
        ("Łódź Gdańsk Wrocław", "cp1250"),
        ("台北市 高雄市 新竹縣", "big5"),
    ],
)
def test_other_scripts_are_decoded(tmp_path, words, encoding):
    assert read_table(written(tmp_path, f"a,b\n{words},1\n".encode(encoding)))["a"][0] == words


def test_a_given_encoding_serves_for_later_files_that_are_not_utf8(tmp_path):
    file = written(tmp_path, "a,b\nŁ,1\nz,2\n".encode("cp1250"))
    layout = load_training(DataSpec(train=file, encoding="cp1250")).layout
    for encoding in ("cp1250", "utf-8"):
        new = layout.load(written(tmp_path, "a,b\nŁ,1\n".encode(encoding)))
        assert (new.data["a"][0], new.notices) == ("Ł", [])
    with pytest.raises(InputError, match="no encoding 'polish'"):
        load_training(DataSpec(train=file, encoding="polish"))


def test_other_formats_give_the_clean_result(tmp_path):
    frame = pl.DataFrame(ROWS[1:], ROWS[0], orient="row")
    assert_clean(written(tmp_path, text(delimiter=" "), "train.txt"))
    assert_clean(written(tmp_path, frame.write_ndjson(), "train.jsonl"))
    assert_clean(written(tmp_path, frame.write_json(), "train.json"))
    (parts := tmp_path / "parts").mkdir()
    written(parts, "", "_SUCCESS")
    for number, part in enumerate(frame.iter_slices(2)):
        part.write_parquet(parts / f"part-{number}.parquet")
    assert_clean(parts)


def test_an_arff_file_keeps_its_nominal_columns_and_blanks(tmp_path):
    header = "@relation r\n@attribute size real\n@attribute grade {1,2}\n@data\n"
    file = written(tmp_path, header + "1.5,2\n?,1\n3,?\n", "t.arff")
    rows = load_training(DataSpec(train=file)).data.frame.rows()
    assert rows == [(1.5, "2"), (None, "1"), (3, None)]


def test_a_huge_sparse_matrix_is_refused_before_it_is_made_dense():
    with pytest.raises(InputError, match="cells once dense"):
        read_table(scipy.sparse.csr_array((1_000_000, 90_000)))


def test_cells_stay_as_written(tmp_path):
    content = 'a,a,,note\n007,1.50,NA,5" nail\n1e3, x ,,"two\nlines\0"\n'
    table = read_table(written(tmp_path, content))
    assert table.columns == ["a", "a.1", "Unnamed: 2", "note"]
    assert table.rows() == [("007", "1.50", "NA", '5" nail'), ("1e3", " x ", None, "two\nlines\0")]


def test_a_table_of_one_column_keeps_its_blank_cells(tmp_path):
    table = read_table(written(tmp_path, 'note\nfine\n""\n"a, b"\n\nlast\n'))
    assert table["note"].to_list() == ["fine", None, "a, b", None, "last"]


def test_an_empty_row_is_skipped_only_where_ids_tell_the_rows_apart(tmp_path):
    file = written(tmp_path, "id,a,b\np,1,2\nq,NA,NA\n,,\n\nr,3,4\n")
    table = {"a": [1, 2], "b": [4, 3]}
    new = load_training(DataSpec(train=table)).layout.load(file)
    assert new.data.frame.rows() == [(1, 2), (None, None), (None, None), (3, 4)]
    new = load_training(DataSpec(train=table | {"id": ["x", "y"]}, id="id")).layout.load(file)
    assert (new.ids.to_list(), new.data["a"].to_list()) == (["p", "q", "r"], [1, None, 3])
    assert "Skipped 1 row" in new.notices[0].text


def test_training_rows_with_no_id_are_numbered_once_some_are_left_out(tmp_path):
    def names(content):
        return load_training(DataSpec(train=written(tmp_path, content), target="y")).row_names

    assert names("a,y\n5,0\n,\n7,\n6,1\n9,0\n").to_list() == [1, 4, 5]
    assert names("a,y\n5,0\n6,1\n,\n") is None


def test_a_late_value_changes_the_type_of_a_whole_long_column(tmp_path):
    padding = "x" * 300
    lines = [f"{padding},{row % 7},{row % 5},{row % 3},{row % 2}\n" for row in range(15_000)]
    content = "".join(["pad,code,size,plain,y\n", *lines, f"{padding},007,2.5,?,1\n"])
    data = load_training(DataSpec(train=written(tmp_path, content), target="y")).data
    assert data.frame.tail(2).rows() == [("5", 4.0, 2.0), ("007", 2.5, None)]


@pytest.mark.parametrize(
    ("last", "tag", "time"),
    [
        ("b,9700000000000001", "b", 9_700_000_000_000_001),
        (" b , 9700000000000001", "b", 9_700_000_000_000_001),
        ('"b,\nc",n/a', "b,\nc", None),
        ("e\u0301,-5", "é", -5),
    ],
)
def test_long_times_stay_exact_and_a_late_cell_is_cleaned(tmp_path, last, tag, time):
    times = [9_600_000_000_000_001 + row // 2 for row in range(50_000)]
    rows = (f"{'a b' if at % 2 else 'c'}{'d' * 80},{at}" for at in times)
    (path := tmp_path / "log.csv").write_text("\n".join(["tag,time", *rows, last]))
    data = load_training(DataSpec(train=path)).data
    assert data["time"].to_list() == [*times, time]
    assert data["tag"][-1] == tag


def test_a_long_log_keeps_every_string(tmp_path):
    table = pl.DataFrame({"row": range(12_000)}).select(
        key=pl.format(
            "a-rather-long-key-{}", pl.when(pl.col("row") % 9 > 0).then(pl.col("row") % 50)
        ),
        url=pl.format("{}", "row"),
    )
    table.write_csv(tmp_path / "log.csv")
    assert_frame_equal(read_table(tmp_path / "log.csv"), table)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "a,b,y\n1,2,3\n4,5,6\n7,8", "Line 4 of t.csv has 2 cells"),
        ("t.csv", "a,b,y\n1,2,3\n4,5,6,7\n1,2,3\n", "Line 3 of t.csv has 4 cells"),
        ("t.csv", 'a,b\n1,x\n2,"open\n3,y\n4,z\n', "Line 3 of t.csv has a quote"),
        ("t.csv", 'a,b\n1,"open\n3,y\n4,"z" too\n5,x\n', "Line 2 of t.csv has a quote"),
        ("t.csv", "5.1,3.5,red\n4.9,3,blue\n4,2,red\n", "no header row"),
        ("t.csv", "a,b\n1,2,5\n2,3,5\n", "Line 2 of t.csv has 3 cells"),
        ("t.arff", "a,b\n1,2\n", "t.arff cannot be read"),
        ("t.jsonl", '{"a": 1}\n{"a"', "t.jsonl cannot be read"),
        ("t.csv", "", "t.csv is empty"),
        ("t.csv", "a,b\nx,1\ny,2\nz,4\nTotal,7\n", "holds totals"),
        ("t.csv.gz", gzip.compress(text().encode())[:-20], "t.csv.gz cannot be read"),
        ("t.zip", zipped(train="a\n1", test="a\n1"), "train.csv, test.csv"),
        ("t.zip", "a,b\n1,2\n", "t.zip cannot be read"),
        ("t.xlsx", "a,b\n1,2\n", "t.xlsx cannot be read"),
        ("t.parquet", "a,b\n1,2\n", "t.parquet cannot be read"),
        ("t.csv", bytes(range(256)) * 9, "t.csv"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_damaged_file_is_refused(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read_table(written(tmp_path, content, name))


def test_a_missing_file_is_named_with_its_nearest(tmp_path):
    written(tmp_path, text())
    with pytest.raises(InputError, match=r"Did you mean 'train\.csv'"):
        read_table(tmp_path / "trian.csv")


@pytest.mark.parametrize(
    ("limit", "name", "content"),
    [
        ("COLUMNS", "t.csv", text().encode()),
        ("CELL_BYTES", "t.csv", text().encode()),
        ("UNPACKED_BYTES", "t.zip", zipped(t=text())),
        ("UNPACKED_BYTES", "t.csv.gz", gzip.compress(text().encode())),
    ],
    ids=["columns", "cell", "zip", "gzip"],
)
def test_limits_are_kept(tmp_path, monkeypatch, limit, name, content):
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(InputError, match="the limit is 5"):
        read_table(written(tmp_path, content, name))


def test_reading_a_file_imports_no_heavy_library(tmp_path):
    script = (
        "import sys; from covey.features.tables.loading import *;"
        "load_training(DataSpec(train=sys.argv[1], target='y')).layout.load(sys.argv[1]);"
        "print({'pandas', 'sklearn', 'scipy'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, written(tmp_path, text())]
    assert subprocess.check_output(command, text=True).strip() == "set()"
