"""AutoGluon's side of `speed.py predict`. This file runs in the peers' own environment."""

import sys
import tempfile
from statistics import median
from timeit import repeat

import pandas as pd
from peers import fit_autogluon

tables, target, metric = sys.argv[1:]
train, new = (pd.read_parquet(f"{tables}/{name}.parquet") for name in ("train", "new"))
with tempfile.TemporaryDirectory() as folder:
    model = fit_autogluon(train, target, metric, 60, folder)
    model.persist()
    call = model.predict if model.problem_type == "regression" else model.predict_proba
    many = min(repeat(lambda: call(new), repeat=1, number=1))
    one = median(repeat(lambda: call(new[:1]), repeat=21, number=1))
print(f"AutoGluon: {len(new):,} rows in {many:.2f} s, one row in {one * 1e3:.0f} ms")
