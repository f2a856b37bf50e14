"""AutoGluon's side of `speed.py predict`. This file runs in the peers' own environment."""

import sys
import tempfile
from statistics import median
from timeit import repeat

import pandas as pd
from peers import fit_autogluon

table = pd.read_parquet(sys.argv[1])
train, new = table[:5000], table[5000:].drop(columns="target")
with tempfile.TemporaryDirectory() as folder:
    model = fit_autogluon(train, "target", "auc", 60, folder)
    model.persist()
    many = min(repeat(lambda: model.predict_proba(new), repeat=1, number=1))
    one = median(repeat(lambda: model.predict_proba(new[:1]), repeat=21, number=1))
print(f"AutoGluon: 100,000 rows in {many:.2f} s, one row in {one * 1e3:.0f} ms")
