"""An id of several columns, from a folder of Parquet parts to a submission."""

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

from covey.studies import Study

STUDY = """
data = { train = "train", test = "test.csv", target = "y", id = ["shop", "till"] }
search = { learners = ["linear"], scorer = "linear", summaries = false }
ensemble = { members = 2 }
"""


def test_exports_start_with_every_column_of_the_id(tmp_path):
    x, noise = np.random.default_rng(0).normal(size=(2, 60))
    ids = pl.DataFrame({"shop": np.arange(60) // 20, "till": np.arange(60) % 20})
    table = ids.with_columns(x=x, y=x + noise / 3)
    table.write_parquet(tmp_path / "train", partition_by="shop")
    table.drop("y").write_csv(tmp_path / "test.csv")
    table.drop("x").reverse().write_csv(tmp_path / "sample.csv")
    (tmp_path / "study.toml").write_text(STUDY)
    study = Study.launch(tmp_path / "study.toml", tmp_path / "study", evaluations=5, jobs=1)
    for exported in (study.export(), study.export(oof=True)):
        assert_frame_equal(exported[:, :2].cast(pl.Int64), ids)
    submitted = study.export(submission=tmp_path / "sample.csv")
    assert submitted["y"].reverse().to_list() == study.export()["prediction"].to_list()
