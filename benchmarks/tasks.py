"""Benchmark tasks: folders that hold `table.csv`, `task.json`, `folds.txt` and event tables."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

FOLDS = (0, 1, 2)


@dataclass(frozen=True)
class Task:
    """One task. Each of its three folds is predicted from the other two."""

    folder: Path
    target: str
    id: str | None
    metric: str
    events: list[dict]
    pairs: list[list[str]]

    @classmethod
    def open(cls, folder: Path) -> "Task":
        return cls(
            folder.resolve(), **{"pairs": [], **json.loads((folder / "task.json").read_text())}
        )

    @property
    def name(self) -> str:
        return self.folder.name

    def split(self, fold: int, **options) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray]:
        """Return the training rows, the test rows without their labels, and those labels."""
        table = pd.read_csv(self.folder / "table.csv", **options)
        held_out = np.loadtxt(self.folder / "folds.txt", dtype=int) == fold
        truth = pd.read_csv(self.folder / "table.csv")[self.target][held_out].to_numpy()
        return table[~held_out], table[held_out].drop(columns=self.target), truth

    def write_split(self, fold: int, folder: Path) -> np.ndarray:
        """Write `train.csv` and `test.csv`, every cell as it was, and return the test labels."""
        train, test, truth = self.split(fold, dtype=str, keep_default_na=False)
        train.to_csv(folder / "train.csv", index=False)
        test.to_csv(folder / "test.csv", index=False)
        return truth

    def error(self, truth: np.ndarray, predictions: np.ndarray) -> float:
        """Score the greater label's probability, a column per sorted label, or a number."""
        match self.metric:
            case "auc":
                return 1 - roc_auc_score(truth, predictions)
            case "logloss":
                return log_loss(truth, predictions / predictions.sum(axis=1, keepdims=True))
            case "rmsle":
                return root_mean_squared_error(np.log1p(truth), np.log1p(predictions.clip(0)))
        return root_mean_squared_error(truth, predictions)


def find_tasks(data: Path, names: list[str] | None = None) -> list[Task]:
    folders = [data / name for name in names] if names else sorted(data.glob("*/"))
    return [Task.open(folder) for folder in folders if names or (folder / "task.json").exists()]
