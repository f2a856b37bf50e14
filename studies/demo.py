"""The demo: a study of generated bids, checked on generated bidders that it never saw."""

from pathlib import Path

import polars as pl

from ..features.errors import InputError
from .config.study_file import StudyFile
from .demo_data import generate_auctions
from .export.writing import write_table
from .folder.folder import Folder

#: One bidder in this many is kept out of training.
TEST_EVERY = 3
EVALUATIONS = 4000


def write_demo(folder: Path, bidders: int, bids: int, seed: int) -> tuple[StudyFile, list[float]]:
    """Write the tables below `folder`. Return their study file and the test rows' labels."""
    Folder(folder).require_vacant()
    data = folder.absolute() / "generated"
    if bids < bidders:
        raise InputError(f"{bids:,} bids are too few for {bidders:,} bidders. Raise --bids.")
    people, log = generate_auctions(bidders, bids, seed)
    test, train = people.head(bidders // TEST_EVERY), people.slice(bidders // TEST_EVERY)
    for name, table in {"train": train, "test": test.drop("outcome"), "bids": log}.items():
        write_table(table, data / f"{name}.csv")
    document = {
        "data": {
            "train": str(data / "train.csv"),
            "test": str(data / "test.csv"),
            "target": "outcome",
            "id": "bidder_id",
        },
        "events": [{"path": str(data / "bids.csv"), "key": "bidder_id", "time": "time"}],
        "validation": {"metric": "auc"},
    }
    return StudyFile(document), test["outcome"].to_list()


def check_demo(truth: list[float], predictions: pl.DataFrame) -> str:
    from sklearn.metrics import roc_auc_score

    auc = roc_auc_score(truth, predictions["prediction"])
    return f"AUC on these {len(truth):,} generated bidders, whose labels were kept back: {auc:.4f}"
