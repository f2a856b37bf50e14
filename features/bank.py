"""The bank: runs the families, names their columns and cross-fits those that use labels."""

import hashlib
import pkgutil
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ._utils.arrays import Floats, Ints
from ._utils.plugins import naming_failures
from ._utils.threads import one_thread_each
from .catalog import FAMILIES
from .cv.crossfit import LARGEST, Blocks, Dealer, cross_fit, narrow
from .dataset import Dataset
from .errors import InputError, suggest
from .family import Column, Evidence, Family, Finding, Memory
from .invented.evaluating import CrossState, Evaluator
from .invented.expressions import Expression, operands
from .invented.sources import Sources, all_sources, sources_for
from .notices import Notice
from .settings import FeatureSettings
from .target import Target

#: Rows transformed at a time, which bounds the memory that text takes.
CHUNK_ROWS = 50_000
LISTED_TERMS = 200
#: Cross-fits that run while the families go on. Each keeps its matrix in memory.
FITS_AHEAD = 2

_Item: TypeAlias = Column | Evidence | Notice | Finding
_Fit: TypeAlias = Callable[[], tuple[Floats, Any]]
_Keyed: TypeAlias = tuple[tuple[str, str], _Item]


@dataclass(frozen=True)
class Feature:
    """A column of the bank. `source` is the family's own name for what it yielded.

    `inputs` are the columns that it is made from, in training or later; None stands for all.
    Values are divided by `unit`, where single precision could not hold them otherwise.
    """

    name: str
    description: str
    family: str
    source: str
    uses_labels: bool = False
    inputs: tuple[str, ...] | None = None
    unit: float = 1.0


@dataclass(frozen=True)
class TrainingMatrix:
    """The training rows' bank: label-free columns, then label-using ones in several views.

    Attributes:
        plain: Of shape (columns, rows).
        learned: Of shape (views, columns, rows), as `cross_fit` orders them.
        sources: What invented features are made from, beside the bank.
        invented: Of shape (columns, rows), cross-fitted once. No fold's view holds them.
    """

    plain: Floats
    learned: Floats
    sources: Sources = field(default_factory=Sources)
    invented: Floats | None = None

    def take(
        self,
        hidden: int | None = None,
        rows: Ints | None = None,
        columns: Ints | None = None,
        more: Sequence[Floats] = (),
    ) -> Floats:
        """Return (rows, columns) of the view that has seen no label of block `hidden`.

        `more` columns come after the bank's.
        """
        view = self.learned[-1 if hidden is None or hidden >= len(self.learned) else hidden]
        every = [
            *self.plain,
            *view,
            *(more if self.invented is None or hidden is not None else self.invented),
        ]
        chosen = every if columns is None else [every[column] for column in columns]
        return np.array([column if rows is None else column[rows] for column in chosen]).T


class Selection(NamedTuple):
    """Some of a bank's features, with the operands of the invented ones.

    Attributes:
        families: By family and source, the positions of the columns that it gives.
        invented: By position, as in `Bank`.
        places: The positions of the families' features, by name.
        inputs: The `wanted` of the families' `Memory`.
    """

    families: dict[str, dict[str, list[int]]]
    invented: dict[int, tuple[Expression, CrossState | None]]
    places: dict[str, int]
    inputs: frozenset[str] | None

    @property
    def needs_context(self) -> bool:
        """Whether a family needs the whole log in its tables, as a user's own may."""
        return any(name not in FAMILIES for name in self.families)


@dataclass(frozen=True)
class Bank:
    """Everything needed to compute the same features for new rows.

    Attributes:
        states: Each encoder's fit on all training rows, by family and evidence.
        terms: The leading terms or blacklisted values of label-using features, with weights.
        invented: The expression of each of the last features, and its fit if it is a cross.
        found: For each fold, the positions of the features that it invented, in its own order.
    """

    settings: FeatureSettings
    seed: int
    features: list[Feature] = field(default_factory=list)
    learned: dict[Hashable, Any] = field(default_factory=dict)
    states: dict[tuple[str, str], Any] = field(default_factory=dict)
    terms: dict[str, dict[str, float]] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    invented: list[tuple[Expression, CrossState | None]] = field(default_factory=list)
    found: dict[int, list[int]] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def width(self) -> int:
        """The number of features that the families gave, which come before the invented ones."""
        return len(self.features) - len(self.invented)

    def places(self, fold: int) -> Ints:
        """The features that a fold may use. It numbers them by their positions in this array."""
        return np.array([*range(self.width), *self.found.get(fold, ())])

    def transform(self, data: Dataset, jobs: int = 1) -> Floats:
        """Return the bank of new rows, of shape (rows, features)."""
        return np.concatenate(list(self.chunks(data, jobs)))

    def selection(self, places: Iterable[int]) -> Selection:
        """What computing some of the features takes."""
        wanted = set(places)
        invented = {p: self.invented[p - self.width] for p in sorted(wanted) if p >= self.width}
        parts = (part for expression, _ in invented.values() for part in operands(expression))
        named = {part[1] for part in parts if part[0] == "feature"}
        outputs: dict[tuple[str, str], list[int]] = {}
        keys, read = set(), {}
        for place, feature in enumerate(self.features[: self.width]):
            outputs.setdefault(key := (feature.family, feature.source), []).append(place)
            if place in wanted or feature.name in named:
                keys.add(key)
                read[feature.name] = place
        families: dict[str, dict[str, list[int]]] = {}
        for (family, source), own in outputs.items():
            if (family, source) in keys:
                families.setdefault(family, {})[source] = own
        return Selection(
            families, invented, read, _wanted([self.features[p] for p in read.values()])
        )

    def chunks(
        self, data: Dataset, jobs: int = 1, only: Selection | None = None
    ) -> Iterator[Floats]:
        """Yield the bank of new rows, some rows at a time. What `only` leaves out is NaN."""
        only = only or self.selection(range(len(self.features)))
        memory = Memory(
            self.settings, self.seed, jobs, training=False, learned=self.learned, wanted=only.inputs
        )
        # Every chunk would pass over the whole of each event table.
        step = max(data.rows, 1) if data.events else CHUNK_ROWS
        if not data.rows:
            yield np.empty((0, len(self.features)), np.float32)
        for start in range(0, data.rows, step):
            chunk = data.slice(start, step)
            matrix = np.full((len(self.features), chunk.rows), np.nan, np.float32)
            self._run(chunk, memory, only, matrix)
            if only.invented:
                expressions = (entry[0] for entry in only.invented.values())
                _invent(sources_for(expressions, chunk, memory), only, matrix)
            yield matrix.T

    def before_invention(self, data: Dataset, jobs: int = 1) -> tuple[Floats, Sources]:
        """What `completed` needs for some new rows, whatever will be invented."""
        memory = Memory(self.settings, self.seed, jobs, training=False, learned=self.learned)
        matrix = np.empty((self.width, data.rows), np.float32)
        self._run(data, memory, self.selection(range(self.width)), matrix)
        return matrix.T, all_sources(data, memory)

    def completed(self, matrix: Floats, sources: Sources) -> Floats:
        """Add the invented features to the families' columns."""
        if not self.invented:
            return matrix
        whole = np.empty((len(self.features), len(matrix)), np.float32)
        whole[: self.width] = matrix.T
        _invent(sources, self.selection(range(self.width, len(whole))), whole)
        return whole.T

    @np.errstate(over="ignore")
    def _run(self, data: Dataset, memory: Memory, only: Selection, matrix: Floats) -> None:
        """Fill the families' rows of `matrix`. A family is stopped after the last that is used."""
        running = _families(data, memory)
        for family, sources in only.families.items():
            missing = dict(sources)
            for key, item in running.get(family, ()):
                places = missing.pop(key[1], None)
                if places and isinstance(item, Column):
                    matrix[places[0]] = _checked(item, data.rows, self.features[places[0]].unit)
                elif places and isinstance(item, Evidence):
                    matrix[places] = np.transpose(item.encoder.apply(self.states[key], item.matrix))
                if not missing:
                    break
            for source in missing:
                raise InputError(
                    f"The feature family {family!r} yielded {source!r} for the training rows, and "
                    "not for these. Yield the same names on any rows: choose them with "
                    "`memory.learn`."
                )
        matrix.clip(-LARGEST, LARGEST, out=matrix)


def _wanted(features: list[Feature]) -> frozenset[str] | None:
    """The features' inputs. A numbered source is found only if none of its namesakes is skipped."""
    if any(feature.inputs is None or " #" in feature.source for feature in features):
        return None
    return frozenset(name for feature in features for name in feature.inputs or ())


def _invent(sources: Sources, only: Selection, matrix: Floats) -> None:
    """Fill the invented rows of `matrix`, which has shape (features, rows)."""
    evaluator = Evaluator(sources, slice(None), matrix.shape[1], lambda n: matrix[only.places[n]])
    for place, entry in only.invented.items():
        matrix[place] = evaluator.new_values(*entry)


def build_bank(
    data: Dataset,
    target: Target | None,
    blocks: Blocks,
    settings: FeatureSettings,
    *,
    nested: bool = True,
    dealer: Dealer | None = None,
    inventing: bool = False,
    seed: int = 0,
    jobs: int = 1,
) -> tuple[Bank, TrainingMatrix]:
    """Fit a bank to the training rows. With no target, label-using features are left out.

    Label-free columns that are constant, or that repeat an earlier one, are dropped. With
    `inventing`, the matrix also gets its `sources`.
    """
    bank = Bank(settings, seed)
    plain: dict[bytes, tuple[Feature, Floats]] = {}
    learned: list[tuple[Feature, Floats]] = []
    taken: set[str] = set()
    known = set(data.input_names())
    memory = Memory(settings, seed, jobs, learned=bank.learned)
    fits: deque[tuple[tuple[str, str], Evidence, list[Feature], _Fit]] = deque()
    with one_thread_each(), ThreadPoolExecutor(FITS_AHEAD) as pool:
        for key, item in chain(*_families(data, memory).values()):
            if isinstance(item, Notice):
                bank.notices.append(item)
            elif isinstance(item, Finding):
                bank.findings.append(item)
            elif isinstance(item, Column):
                values = narrow(_checked(item, data.rows, unit := _unit(item)))
                digest = hashlib.sha1(values.data, usedforsecurity=False).digest()
                if _varies(values) and digest not in plain:
                    name = unique_name(item.name, taken)
                    about = item.description + (f", in units of {unit:g}" if unit > 1 else "")
                    plain[digest] = (
                        Feature(name, about, *key, False, _inputs(item, known), unit),
                        values,
                    )
            elif target is not None:
                outputs = item.encoder.outputs(item.name, target)
                about, inputs = item.description, _inputs(item, known)
                features = [
                    Feature(unique_name(o, taken), about, *key, True, inputs) for o in outputs
                ]
                fit = partial(cross_fit, item, target, blocks, nested, dealer)
                # A user's own encoder need not be safe on threads.
                ahead = FITS_AHEAD if jobs > 1 and key[0] in FAMILIES else 0
                fits.append((key, item, features, pool.submit(fit).result if ahead else fit))
                while len(fits) > ahead:
                    learned += _finish(bank, *fits.popleft())
        learned += [column for waiting in fits for column in _finish(bank, *waiting)]
        fits.clear()
    sources = all_sources(data, memory) if inventing else Sources()
    for table in (data, *data.events):
        table.forget()
    if not plain and not learned:
        raise InputError(
            "No usable column: every column is constant, empty, dropped or an id. "
            "Add a column that varies, or set its type under `types`."
        )
    bank.features.extend(feature for feature, _ in [*plain.values(), *learned])
    return bank, TrainingMatrix(
        _stack([values for _, values in plain.values()], (0, data.rows), axis=0),
        _stack([values for _, values in learned], (1, 0, data.rows), axis=1),
        sources,
    )


def _finish(
    bank: Bank, key: tuple[str, str], evidence: Evidence, features: list[Feature], fit: _Fit
) -> list[tuple[Feature, Floats]]:
    """Wait for a cross-fit, keep its state and terms, and return each feature's views."""
    views, bank.states[key] = fit()
    if terms := _leading_terms(evidence, bank.states[key]):
        bank.terms[evidence.name] = terms
    return [(feature, views[:, place]) for place, feature in enumerate(features)]


def unique_name(name: str, taken: set[str]) -> str:
    """Return `name`, numbered if it is in `taken`, and add the result to `taken`."""
    unique, number = name, 1
    while unique in taken:
        number += 1
        unique = f"{name} #{number}"
    taken.add(unique)
    return unique


def _families(data: Dataset, memory: Memory) -> dict[str, Iterator[_Keyed]]:
    """The items of each family that suits the data. It starts when the first is drawn."""
    present = {*data.kinds.values(), *(["events"] if data.events else [])}
    families = {
        name: _keyed(name, _built_in(name, data, memory))
        for name in memory.settings.families()
        if present.intersection(FAMILIES[name].needs)
    }
    names = set(FAMILIES)
    for family in memory.settings.custom:
        name = unique_name(getattr(family, "__name__", "custom"), names)
        families[name] = _keyed(name, _custom(name, family, data, memory))
    return families


def _keyed(family: str, items: Iterable[_Item]) -> Iterator[_Keyed]:
    """Key each item by its family and source. The keys are the same on any rows."""
    sources: set[str] = set()
    for item in items:
        source = unique_name(item.name, sources) if isinstance(item, Column | Evidence) else ""
        yield (family, source), item


@cache
def _imported(name: str) -> Family:
    family: Family = pkgutil.resolve_name(f"{__package__}.{FAMILIES[name].path}")
    return family


def _built_in(name: str, data: Dataset, memory: Memory) -> Iterator[_Item]:
    yield from _imported(name)(data, memory)


def _custom(name: str, family: Family, data: Dataset, memory: Memory) -> Iterator[_Item]:
    with naming_failures(f"The feature family {name!r}"):
        for item in family(data, memory):
            if not isinstance(item, Column | Evidence | Notice | Finding):
                raise InputError(
                    f"The feature family {name!r} gave a {type(item).__name__}. Yield `Column`s."
                )
            yield item


def _unit(column: Column) -> float:
    """The power of ten that brings a column's large values within the limit, sparing small ones."""
    sizes = np.abs(np.asarray(column.values, np.float64))
    if not (sizes > LARGEST).any():
        return 1.0
    sizes = np.log10(sizes[np.isfinite(sizes) & (sizes > 0)])
    small, large = np.quantile(sizes, [0.1, 0.995]) if len(sizes) else (0, 0)
    return float(10 ** max(0, np.floor(min(large - 12, small + 15))))


def _checked(column: Column, rows: int, unit: float) -> Floats:
    values = np.asarray(column.values, np.float64)
    if values.shape != (rows,):
        raise InputError(
            f"Feature {column.name!r} has shape {values.shape}. Give one value for each of the "
            f"{rows} rows."
        )
    return values if unit == 1 else values / unit


def _inputs(item: Column | Evidence, known: set[str]) -> tuple[str, ...] | None:
    """The declared inputs without repeats. A lone name may be given as a string."""
    names = [item.inputs] if isinstance(item.inputs, str) else item.inputs
    for name in sorted(set(names or ()) - known):
        cure = suggest(name, known, "List the columns that it reads, or leave `inputs` out.")
        raise InputError(f"Feature {item.name!r} lists the unknown input {name!r}. {cure}")
    return None if names is None else tuple(dict.fromkeys(names))


def _varies(values: Floats) -> bool:
    return not ((values == values[0]).all() or np.isnan(values).all())


def _stack(columns: list[Floats], empty: tuple[int, ...], axis: int) -> Floats:
    return np.stack(columns, axis) if columns else np.empty(empty, np.float32)


def _leading_terms(evidence: Evidence, state: Any) -> dict[str, float]:
    if evidence.terms is None or (weights := evidence.encoder.leading(state)) is None:
        return {}
    leaders = np.argsort(-np.abs(weights), kind="stable")[:LISTED_TERMS]
    return {evidence.terms[int(i)]: float(weights[i]) for i in leaders if weights[i]}
