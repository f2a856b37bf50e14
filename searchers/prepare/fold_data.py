"""A fold's own view of the problem. Nothing in it has seen the labels that the fold holds out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...features._utils.arrays import Floats, Ints
from ...features.cv.crossfit import Blocks
from ...features.cv.folds import bounded_rows
from ...features.target import Target
from ..learners.base import Inputs, Sample
from ..learners.forest.learner import Forest
from ..learners.stack import Stack, validate_stack
from ..runtime.budget import fold_rows, search_rows
from ..runtime.workers import Workers
from ..subset import Subset
from .problem import Problem
from .pruning import rank_features
from .run import Run

#: The features that pruning keeps.
SHORT_LIST = 80
#: Bounds the memory of a slice of the whole bank.
CELLS = 20_000_000


@dataclass(frozen=True)
class FoldData:
    """All that a searcher reads, and so all that a worker is sent.

    Attributes:
        features: The rising bank positions of the short list, whose columns `matrix` holds.
        summary: Cross-fitted margins, if subsets may hold the summary.
    """

    fold: int
    features: Ints
    names: list[str]
    importance: Floats
    matrix: Floats
    summary: Floats | None
    target: Target
    blocks: Blocks
    groups: Ints | None

    def sample(self, with_summary: bool) -> Sample:
        """The short list's columns, with the summary if `with_summary`."""
        inputs = Inputs(self.matrix, self.summary if with_summary else None)
        # In time order only the newest block is scored. Many classes make each split costly.
        count = 1 if self.blocks.forward else 2 if self.target.width > 6 else self.blocks.count
        scored = tuple(range(self.blocks.count))[-count:]
        return Sample(inputs, self.target, self.blocks, scored, self.groups)

    def columns(self, subset: Subset) -> Ints:
        """Where a subset's features are in `matrix`."""
        return np.searchsorted(self.features, subset.features)


@dataclass(frozen=True)
class PreparedFold:
    """A fold's search data, and what its whole-bank models predict for the rows it holds out.

    Attributes:
        rows: The training rows in `data`.
        importance: Of every feature in the bank.
        held_outputs: Of shape (base models, rows, width).
        baseline: The predictions of a forest on the whole bank.
    """

    data: FoldData
    rows: Ints
    importance: Floats
    recipe: Stack | None
    held_outputs: Floats
    baseline: Floats

    @property
    def held_summary(self) -> Floats | None:
        return self.recipe.blend(self.held_outputs) if self.recipe else None


def prepare(run: Run, fold: int, effort: float, needed: Sequence[int]) -> PreparedFold:
    """Rank the bank, prune it to a short list that has the `needed` features, and summarise it."""
    problem, settings, work = run.problem, run.settings.search, run.budget.work
    seed, rows = run.seed("prepare", fold), problem.folds.training_rows(fold)
    rows, sample = draw_sample(problem, fold, rows, fold_rows(work), seed)
    width = len(problem.bank.features)
    summarised = settings.summaries and width > min(settings.sizes) > 1

    forest, quick = Forest(), replace(sample, effort=0.08 * effort)
    baseline, grown = forest.grow(quick, {"leaf": 3}, seed)
    importance = rank_features(quick, grown.gains, seed)
    kept = max(SHORT_LIST, 2 * max(settings.sizes)) if settings.prune else width
    features = np.union1d(np.argsort(-importance, kind="stable")[:kept], needed).astype(np.int64)
    summary, margins, inside = None, None, np.ones(len(rows), bool)
    if summarised:
        # On many rows the summary predicts a few blocks alone, and the search uses those blocks.
        count = math.ceil(search_rows(work) * sample.blocks.count / len(rows))
        sample = replace(sample, scored=sample.scored[-count:], effort=0.8 * effort)
        summary, margins = validate_stack(sample, run.learners, importance, seed)
        inside = sample.is_scored()
        margins = margins[inside]

    forests, parts = [], []
    held_out = problem.folds.blocks.rows(fold)
    for chunk in np.array_split(held_out, 1 + len(held_out) * width // CELLS):
        matrix = problem.matrix.take(fold, chunk)
        forests.append(forest.predict(baseline, Inputs(matrix)))
        parts.append(
            summary.outputs(matrix, run.learners, Workers(1))
            if summary
            else np.empty((0, len(chunk)))
        )
    rows, sample, names = rows[inside], sample.take(inside), problem.bank.names
    blocks = problem.folds.inner(fold, rows, sample.target, seed)
    data = FoldData(
        fold,
        features,
        [names[feature] for feature in features],
        importance[features],
        np.asfortranarray(sample.inputs.matrix[:, features]),
        margins,
        sample.target,
        blocks,
        problem.folds.tied(rows, blocks.forward),
    )
    recipe = summary and summary.recipe()
    return PreparedFold(data, rows, importance, recipe, np.hstack(parts), np.concatenate(forests))


def draw_sample(
    problem: Problem, fold: int | None, rows: Ints, limit: int, seed: int
) -> tuple[Ints, Sample]:
    """Draw from `rows` of the whole bank, in the view that has seen no label of `fold`."""
    folds, rng = problem.folds, np.random.default_rng(seed)
    limit = min(limit, max(1000, 5 * CELLS // len(problem.bank.features)))
    drawn, target = bounded_rows(problem.target.take(rows), limit, rng)
    rows = rows[drawn]
    blocks = folds.inner(fold, rows, target, seed)
    scored, groups = blocks.predictable, folds.tied(rows, blocks.forward)
    return rows, Sample(Inputs(problem.matrix.take(fold, rows)), target, blocks, scored, groups)
