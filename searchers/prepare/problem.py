"""From loaded tables to all that a search needs: folds and a cross-fitted bank."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ...features._utils.arrays import Array, Floats, Ints
from ...features.bank import Bank, TrainingMatrix, build_bank
from ...features.catalog import DERIVED
from ...features.cv.folds import FEWEST_ROWS, Folds, bounded_rows
from ...features.errors import InputError
from ...features.invented.expressions import Expression
from ...features.inventions import fit_inventions, invented_columns, with_inventions
from ...features.notices import Notice
from ...features.tables.loading import Training
from ...features.target import Target
from ..column_choice import ColumnChoice
from ..columns.menu import Origins, read_menu, trace_origins
from ..columns.narrowing import narrow_bank
from ..learners.base import Inputs, Params, Sample
from ..learners.catalog import resolve_learners
from ..metrics.catalog import resolve_metric
from ..metrics.links import TargetScale
from ..metrics.metric import Metric
from ..runtime.budget import Budget, ChainSize
from ..runtime.workers import Workers
from ..settings import Settings
from ..subset import slot_names
from .choosing import Chooser
from .dating import telling_date
from .identity import column_digests, identities
from .splitting import split_rows
from .weights import weigh_target

#: Bounds the memory of a slice of the whole bank.
CELLS = 20_000_000
#: The share of a study's budget that choosing its columns takes.
CHOOSING = 0.36
FEWER_COLUMNS = Notice(
    "The new tables lack some of the columns among which the model's were chosen, so the folds "
    "cannot repeat that choice. On rows that took part in it, the estimate is optimistic.",
    prominent=True,
)


@dataclass(frozen=True)
class Problem:
    """The training rows, ready to search.

    Attributes:
        truth: The target in its own units, with row and class weights.
        target: The target as models learn it.
        scale: Takes predictions of `target` to the units of `truth`.
        fingerprints: Hashes of each row's values and of its id, by which a refit knows it again.
        digests: Hashes of the columns, by which a comparison knows the table.
        forward: The same rows in time order, where they are shuffled here and order matters.
        inherited: After a refit, each member's fold, features, use of the summary, learner and
            hyperparameters.
        inherited_evaluations: The budget that those were fitted with.
        blind: No inherited subset was chosen with the labels that its fold now holds out.
        inherited_inventions: After a refit, the features that each fold had invented.
        column_choice: Under `select`, the input columns to which the bank was cut down.
        wide: Under `select`, the problem of all the columns, whose folds give the estimate.
        origins: In such a wide problem, the input columns behind each of the features' inputs.
    """

    bank: Bank
    matrix: TrainingMatrix
    truth: Target
    target: Target
    scale: TargetScale
    folds: Folds
    chains: ChainSize
    fingerprints: Array
    notices: list[Notice]
    digests: list[int] | None = None
    forward: "Problem | None" = None
    inherited: list[tuple[int, tuple[int, ...], bool, str, Params]] = field(default_factory=list)
    inherited_evaluations: int = 0
    blind: bool = True
    inherited_inventions: dict[int, list[Expression]] = field(default_factory=dict)
    column_choice: ColumnChoice | None = None
    wide: "Problem | None" = None
    origins: Origins = field(default_factory=dict)

    @property
    def width(self) -> int:
        """The number of features in the bank that were not invented."""
        return self.bank.width

    @property
    def names(self) -> list[str]:
        """The bank's names, and last the summary's."""
        return slot_names(self.bank)

    @property
    def derived(self) -> list[int]:
        """The positions of the features that only recombine others, invented ones apart."""
        return [i for i, feature in enumerate(self.bank.features) if feature.family in DERIVED]

    def metric(self, settings: Settings) -> Metric:
        metric = resolve_metric(settings.validation.metric, self.truth)
        return replace(metric, class_weights=self.scale.class_weights)

    def narrowed(self, columns: list[str]) -> "Problem":
        """The same, with only the features that these input columns give."""
        bank, matrix = narrow_bank(self.bank, self.matrix, self.origins, columns)
        return replace(self, bank=bank, matrix=matrix)

    def inventing(self, by_fold: dict[int, list[Expression]]) -> "Problem":
        """The same, with these invented features in its bank."""
        return replace(self, bank=with_inventions(self.bank, self.matrix, self.target, by_fold))

    def fitted(self, bank: Bank) -> "Problem":
        """The same with a bank that holds invented features, which are fitted to all the rows."""
        bank, matrix = fit_inventions(bank, self.matrix, self.target, self.folds.dealt(None))
        return replace(self, bank=bank, matrix=matrix)

    def view(self, fold: int | None) -> Callable[..., Floats]:
        """A function from rows, and optionally columns, to a fold's features; with None, to all."""
        own = (
            []
            if fold is None
            else invented_columns(self.bank, self.matrix, self.target, self.folds.dealt(fold), fold)
        )
        return partial(self.matrix.take, fold, more=own)

    def learned_from(self, rows: Ints) -> Ints:
        """In time order, rows of no weight are left out, or they could fill the scored block."""
        weighty = rows[self.target.weights[rows] > 0]
        return rows if self.folds.times is None or len(weighty) < FEWEST_ROWS else weighty

    def draw(self, fold: int | None, rows: Ints, limit: int, seed: int) -> tuple[Ints, Sample]:
        """Draw from `rows` of the whole bank, in the view that has seen no label of `fold`."""
        folds, rng = self.folds, np.random.default_rng(seed)
        limit = min(limit, max(1000, 5 * CELLS // len(self.bank.features)))
        rows = self.learned_from(rows)
        drawn, target = bounded_rows(self.target.take(rows), limit, rng)
        rows = rows[drawn]
        blocks = folds.inner(fold, rows, target, seed)
        scored, groups = blocks.predictable, folds.tied(rows, blocks.forward)
        return rows, Sample(Inputs(self.matrix.take(fold, rows)), target, blocks, scored, groups)


def build_problem(
    training: Training,
    settings: Settings,
    budget: Budget,
    workers: Workers,
    *,
    groups: Any = None,
    splits: Iterable[tuple[Array, Array]] | None = None,
    known: tuple[Array, Ints] | None = None,
    chosen: ColumnChoice | None = None,
    choosing: float = CHOOSING,
) -> Problem:
    """Check the settings against the data, split the rows, build the bank and choose its columns.

    Args:
        groups: A group for each row, beside those that the settings name.
        splits: scikit-learn's splits, in place of the settings' folds.
        known: Fingerprints and the folds that those rows must stay in.
        chosen: An earlier choice of columns, which stands.
        choosing: The share of the budget for choosing columns.
    """
    resolve_learners([*settings.search.learners, settings.search.scorer])
    if settings.select is None:
        return _of_all_columns(training, settings, budget, workers, groups, splits, known)
    origins = trace_origins(training)
    menu = read_menu(settings.select, training, origins, strict=chosen is None)
    problem = _of_all_columns(training, settings, budget, workers, groups, splits, known)
    wide = replace(problem.forward or problem, origins=origins)
    choice = Chooser(wide, settings, menu, budget, workers, choosing).choose(chosen)
    lacking = chosen is not None and not set(chosen["stability"]).issubset(menu.columns)
    return replace(
        replace(problem, origins=origins).narrowed(choice["chosen"]),
        notices=problem.notices
        + (wide.notices if problem.forward else [])
        + [FEWER_COLUMNS] * lacking,
        forward=None,
        column_choice=choice,
        wide=wide,
    )


def _of_all_columns(
    training: Training,
    settings: Settings,
    budget: Budget,
    workers: Workers,
    groups: Any,
    splits: Iterable[tuple[Array, Array]] | None,
    known: tuple[Array, Ints] | None,
) -> Problem:
    assert training.target is not None
    truth, target, scale = weigh_target(training.target, settings)
    hashes = identities(training)
    folds, told = split_rows(training, settings, hashes, groups, splits, known)
    bank, matrix = build_bank(
        training.data,
        target,
        folds.purged,
        settings.features,
        dealer=folds.dealer,
        inventing=settings.search.invent,
        seed=settings.search.seed,
        jobs=workers.cores,
    )
    chains = budget.chain_size(
        len(truth),
        len(folds.searched),
        settings.search.steps,
        workers.cores,
        settings.search.stacks(bank.width),
    )
    notices, digests = [*training.notices, *bank.notices, *told], column_digests(training)
    problem = Problem(bank, matrix, truth, target, scale, folds, chains, hashes, notices, digests)
    validation = settings.validation
    chosen = splits is not None or validation.time or isinstance(validation.folds, str)
    if chosen or not validation.check_dates:
        return problem
    return replace(problem, forward=_in_time_order(problem, training, settings, groups, workers))


def _in_time_order(
    problem: Problem, training: Training, settings: Settings, groups: Any, workers: Workers
) -> Problem | None:
    """The problem with forward folds, if the rows are dated and shuffling them would flatter."""
    target, seed = problem.target, settings.search.seed
    if (clock := telling_date(training, target, problem.folds, seed)) is None:
        return None
    try:
        folds, told = split_rows(training, settings, problem.fingerprints, groups, clock=clock)
    except InputError:  # No group is new to any later period.
        return None
    bank, matrix = build_bank(
        training.data,
        target,
        folds.purged,
        settings.features,
        inventing=settings.search.invent,
        seed=seed,
        jobs=workers.cores,
    )
    dated = Notice(
        f"Rows are harder to predict from earlier rows alone, by {clock.name!r}, so the estimate "
        "is for later rows. If new rows will be later, set `validation.time` to tune the model "
        "for them; if they will be of the same period, set it to false."
    )
    notices = [dated, *(notice for notice in told if notice not in problem.notices)]
    return replace(problem, bank=bank, matrix=matrix, folds=folds, notices=notices)


def bank_of(training: Training, settings: Settings, jobs: int) -> tuple[list[str], Floats]:
    """Return the names and the training rows' bank, cross-fitted once."""
    assert training.target is not None
    _, target, _ = weigh_target(training.target, settings)
    blocks = split_rows(training, settings, identities(training))[0].purged
    bank, matrix = build_bank(
        training.data,
        target,
        blocks,
        settings.features,
        nested=False,
        seed=settings.search.seed,
        jobs=jobs,
    )
    return bank.names, matrix.take()
