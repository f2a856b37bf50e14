"""`export --selected` lists what the held-out rows support."""

import numpy as np
import polars as pl

from covey.studies import Study

STUDY = """
data = {train = "train.csv", target = "y"}
features.only = ["numbers"]
validation.folds = 3
ensemble.members = 3
search = {learners = ["linear"], sizes = [30], invent = false}
"""


def test_noise_that_the_model_reads_is_left_out(tmp_path):
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.normal(size=(300, 30)), [f"c{n}" for n in range(30)])
    y = 2 * table["c3"] + table["c7"] + rng.normal(size=300)
    table.with_columns(y=y).write_csv(tmp_path / "train.csv")
    (tmp_path / "study.toml").write_text(STUDY)
    study = Study.launch(tmp_path / "study.toml", tmp_path / "study", evaluations=6, jobs=1)
    assert study.model.ranked_features().height > 20
    assert study.export(selected=True)["feature"].to_list() == ["c3", "c7"]
