import numpy as np
import polars as pl

from covey.features import FeatureBank


def test_the_score_adds_up_a_history_and_the_rows_own_columns():
    rng = np.random.default_rng(0)
    log = pl.DataFrame({"who": np.repeat(np.arange(600), 5), "x": rng.normal(size=3000)})
    rows = pl.DataFrame({"who": np.arange(600), "kind": rng.choice(["a", "b"], 600)})
    y = 2 * log["x"].to_numpy().reshape(600, 5).mean(axis=1) + (rows["kind"] == "a").to_numpy()
    bank = FeatureBank(data={"id": "who"}, features={"only": ["event_profile"]})
    bank.fit(rows[:400], y[:400], events={"log": {"table": log, "key": "who"}})
    assert list(bank.get_feature_names_out()) == ["score(log)"]
    assert np.corrcoef(bank.transform(rows[400:])[:, 0], y[400:])[0, 1] > 0.98
