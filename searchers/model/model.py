"""A finished ensemble: all that predicting needs."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from ...features._utils.arrays import Floats, Ints
from ...features._utils.compiling import kernel
from ...features.bank import Bank, Selection
from ...features.dataset import Dataset
from ...features.errors import InputError
from ...features.notices import Notice
from ...features.tables.layout import Layout
from ...features.target import Task
from ..column_choice import ColumnChoice
from ..learners.base import Inputs
from ..learners.catalog import resolve_learners
from ..learners.fused.fusion import Fusion
from ..learners.stack.model import Stack
from ..metrics.catalog import resolve_metric
from ..metrics.links import TargetScale
from ..metrics.metric import Metric, decide
from ..runtime.workers import Workers
from ..settings import Settings
from .assessment import Assessment
from .drift import DriftReference
from .intervals import Intervals, fit_intervals
from .predictor import Member, Predictor

#: The most important features, which are the ones that `explain` tries.
EXPLAINED = 30
#: Below this many rows, threads cost more than they save.
THREADED_ROWS = 2000
#: Bounds the members' predictions that are held at once.
CELLS = 2_000_000


@dataclass(frozen=True)
class Model:
    """The mean of its members, on the scale that they learned.

    Attributes:
        names: The bank's names, and last the summary's.
        importance: For each of those, the held-out squared error that shuffling it adds, as a
            share of the mean's.
        sources: The share of the summary that is traced to each feature of the bank.
    """

    settings: Settings
    bank: Bank
    scale: TargetScale
    stack: Stack | None
    members: list[Member]
    assessment: Assessment
    names: list[str]
    importance: Floats
    sources: Floats
    drift: DriftReference
    notices: list[Notice]
    column_choice: ColumnChoice | None = None

    @property
    def task(self) -> Task:
        return self.assessment.target.task

    @property
    def labels(self) -> list[Any]:
        return self.assessment.target.labels

    @cached_property
    def metric(self) -> Metric:
        return resolve_metric(self.settings.validation.metric, self.assessment.target)

    @cached_property
    def predictor(self) -> Predictor:
        learners = resolve_learners(self.settings.search.learners)
        return Predictor(self.members, learners, self.assessment.target.width)

    @cached_property
    def used(self) -> Ints:
        """The positions of the features that the members read, themselves or in the summary."""
        read = [member.columns for member in self.members]
        if self.stack:
            read += [model.columns for model in self.stack.models]
        return np.unique(np.concatenate(read))

    def input_names(self, layout: Layout) -> list[str]:
        """The columns that new tables must have, in the order of the training tables."""
        return layout.required_columns(self.bank.features[place].inputs for place in self.used)

    def reading(self, layout: Layout) -> Layout:
        """The layout that reads no more of new tables and of the kept events than it needs."""
        narrowed = layout.needing(self.bank.features[place].inputs for place in self.used)
        return replace(narrowed, context=self._selection.needs_context)

    def chunks(self, data: Dataset, jobs: int = 1) -> Iterator[Floats]:
        """Yield the bank of new rows, some at a time, with NaN for what it does not read."""
        return self.bank.chunks(data, jobs, self._selection)

    @cached_property
    def _selection(self) -> Selection:
        return self.bank.selection(self.used.tolist())

    def predict(self, data: Dataset, jobs: int = 1) -> Floats:
        """Return predictions of shape (rows, width), in the target's units."""
        return np.concatenate([self.predict_bank(part, jobs) for part in self.chunks(data, jobs)])

    def predict_members(self, matrix: Floats, jobs: int = 1) -> Floats:
        """Return each member's predictions for rows of the bank: (members, rows, width)."""
        return self.scale.restore(self.outputs(matrix, jobs))

    def predict_bank(self, matrix: Floats, jobs: int = 1) -> Floats:
        """Predict from rows of the bank."""
        step = max(THREADED_ROWS, CELLS // len(self.members) // self.predictor.width)
        parts = (matrix[start : start + step] for start in range(0, len(matrix) or 1, step))
        totals = [_total(self.outputs(part, jobs)) for part in parts]
        return self.scale.restore(np.concatenate(totals) / len(self.members))

    def predict_interval(self, matrix: Floats, level: float = 0.9, jobs: int = 1) -> Floats:
        """Bounds that hold that share of new rows' values, of shape (rows of the bank, 2)."""
        if self.task != "regression":
            raise InputError(
                "This model predicts classes, and intervals are for numbers. Use its probabilities."
            )
        predictions = self.predict_bank(matrix, jobs)[:, 0]
        reach = self._intervals.half_widths(matrix, predictions, level)
        unsigned = self.scale.logarithmic or self.scale.floor is not None
        bounds = np.column_stack([predictions - reach, predictions + reach])
        return bounds.clip(min=0) if unsigned else bounds

    @cached_property
    def _intervals(self) -> Intervals:
        return fit_intervals(self.assessment, self.drift, self.used)

    def decide(self, predictions: Floats) -> Ints:
        """Return each row's position in `labels`."""
        return decide(predictions, self.assessment.threshold, self.scale.class_weights)

    def traced_importance(self) -> Floats:
        """Each bank feature's own importance, and its part of the summary's."""
        return np.asarray(self.importance[:-1] + self.importance[-1] * self.sources)

    def ranked_features(self) -> pl.DataFrame:
        """The features that the members or the summary read, the most important first."""
        width = len(self.bank.features)
        slots = np.array([np.bincount(m.columns, minlength=width) for m in self.members])
        frame = pl.DataFrame(
            {
                "feature": self.bank.names,
                "members": (slots > 0).sum(axis=0),
                "slots": slots.sum(axis=0),
                "importance": self.traced_importance(),
                "through_summary": self.importance[-1] * self.sources,
                "description": [feature.description for feature in self.bank.features],
                "invented_by_folds": np.bincount(
                    [p for own in self.bank.found.values() for p in own], minlength=width
                ),
            }
        )
        used = frame[self.used].filter((slots.any(axis=0) | (self.sources > 0))[self.used])
        return used.sort("importance", "slots", descending=True, maintain_order=True)

    def invented_features(self) -> pl.DataFrame:
        """The rows of `ranked_features` that the search invented."""
        return self.ranked_features().filter(pl.col("invented_by_folds") > 0)

    def feature_table(self, matrix: Floats) -> pl.DataFrame:
        """The features that it reads, from rows of the bank, the most important first."""
        columns = dict(zip(self.bank.names, matrix.T, strict=True))
        names = self.ranked_features()["feature"]
        return pl.DataFrame([pl.Series(name, columns[name], nan_to_null=True) for name in names])

    def explain(self, matrix: Floats, count: int, jobs: int = 1) -> list[list[tuple[str, float]]]:
        """For each row of the bank, the `count` features that moved its score most, and how far.

        An effect is the score less what it would be with that feature at its training median.
        With many classes, the score is the predicted class's probability.
        """
        features = np.argsort(-self.traced_importance(), kind="stable")[: max(EXPLAINED, count)]
        scores, matrix = self.predict_bank(matrix, jobs), matrix.copy(order="F")
        own = np.arange(len(matrix)), scores.argmax(axis=1)
        effects = np.empty((len(matrix), len(features)))
        for place, feature in enumerate(features):
            values = matrix[:, feature].copy()
            matrix[:, feature] = self.drift.medians[feature]
            effects[:, place] = (scores - self.predict_bank(matrix, jobs))[own]
            matrix[:, feature] = values
        leaders = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :count]
        return [
            [(self.names[features[i]], float(row[i])) for i in places]
            for row, places in zip(effects, leaders, strict=True)
        ]

    def shift_notices(self, matrix: Floats) -> list[Notice]:
        """Name the features whose values in these rows are spread unlike the training rows'."""
        if not (names := [self.names[f] for f, _ in self.drift.shifts(matrix, self.used)]):
            return []
        more = f" and {len(names) - 5} more" if len(names) > 5 else ""
        listed = ", ".join(names[:5]) + more
        return [Notice(f"The new rows differ from the training rows in {listed}.")]

    def outputs(self, matrix: Floats, jobs: int) -> Floats:
        """As `predict_members`, on the scale that they learned."""
        workers, summary = Workers(jobs if len(matrix) >= THREADED_ROWS else 1), None
        if self.stack and len(matrix):
            outputs = self.stack.restored(self._base_models.outputs(Inputs(matrix), workers))
            summary = self.stack.blend(outputs)
        return self.predictor.outputs(Inputs(matrix, summary), workers)

    @cached_property
    def _base_models(self) -> Fusion:
        assert self.stack
        return self.stack.fused(self.predictor.learners)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


@kernel
def _total(outputs: Floats) -> Floats:
    """Unlike NumPy's sum, this adds the members in the same order for any number of rows."""
    flat = outputs.reshape(len(outputs), outputs.shape[1] * outputs.shape[2])
    total = np.zeros(flat.shape[1])
    for member in flat:
        for cell in range(len(total)):
            total[cell] += member[cell]
    return total.reshape(outputs.shape[1:])
