"""How a model is validated, searched for and put together."""

from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from ..features._utils.options import Options
from ..features.settings import FeatureSettings

#: Each searcher's function, as `module:function` in `search/`.
SEARCHERS = {"annealing": "annealing:run_chain", "optuna": "tuning:run_trials"}

#: The members of a model of chosen columns. More add little to so few columns, and slow it.
COMPACT_MEMBERS = 50

Cost = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class ValidationSettings(Options):
    """The `[validation]` table. `metric` is a name, a scikit-learn scorer or a `Metric`.

    `folds` is a number of folds, or the column that gives each row's fold. `horizon` is how far
    past its `time` a row's label looks. `time = false` is kept as no `time` and no `check_dates`.
    """

    metric: Any = None
    folds: Annotated[int, Field(ge=2)] | str = 5
    group: str | list[str] | None = None
    time: str | None = None
    horizon: str | float | None = None
    check_dates: bool = True
    class_weight: Literal["balanced"] | dict[Any, PositiveFloat] | None = None

    @model_validator(mode="before")
    @classmethod
    def _read_false_time(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("time") is False:
            return given | {"time": None, "check_dates": False}
        return given

    def group_columns(self) -> list[str]:
        return [self.group] if isinstance(self.group, str) else self.group or []

    def columns(self) -> list[str]:
        """The columns of the main table that validation reads."""
        others = [name for name in (self.time, self.folds) if isinstance(name, str)]
        return [*self.group_columns(), *others]


class SearchSettings(Options):
    """The `[search]` table, less its budget and storage.

    A learner is a name, a `Learner` or a scikit-learn estimator. `scorer` is the learner that
    annealing optimises. `sampler` is the name of an Optuna sampler, or a function from a seed
    to one.
    """

    searchers: list[Literal[*SEARCHERS]] = Field(  # type: ignore[valid-type]
        default=["annealing", "optuna"], min_length=1
    )
    sizes: list[Annotated[int, Field(ge=1, le=1000)]] = Field(
        default=[6, 9, 12, 15, 18], min_length=1
    )
    replacement: bool = True
    seed: int = Field(default=0, ge=0)
    learners: list[Any] = Field(
        default=["boosting", "forest", "gaussian_process", "kernel_ridge", "linear"], min_length=1
    )
    scorer: Any = "forest"
    sampler: Any = "TPESampler"
    summaries: bool = True
    invent: bool = True
    prune: bool = True
    steps: PositiveInt = 200
    proposals: Literal["importance", "uniform"] = "importance"

    def stacks(self, features: int) -> bool:
        """Whether a bank of so many features gets a stack, whose summary takes one of the slots."""
        return self.summaries and min(self.sizes) > 1 and (self.replacement or features > 1)


class EnsembleSettings(Options):
    """The `[ensemble]` table.

    Class weights steer the metric, the picks and the labels. Without `calibrated`, models also
    learn with them, which moves the probabilities.
    """

    members: PositiveInt = 75
    selection: Literal["complementary", "top"] = "complementary"
    calibrated: bool = True


class SelectSettings(Options):
    """The `[select]` table, which limits the input columns that the model reads.

    With no `columns`, it takes the fewest within one standard error of the best. A column or a
    bundle costs 1 unless it is in `costs`. A bundle is had whole, and each of its columns counts.
    """

    columns: PositiveInt | None = None
    require: list[str] = Field(default_factory=list)
    costs: dict[str, Cost] = Field(default_factory=dict)
    max_cost: Cost | None = None
    bundles: dict[str, Annotated[list[str], Field(min_length=1)]] = Field(default_factory=dict)

    @field_validator("require", mode="before")
    @classmethod
    def _read_lone_name(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given


class Settings(Options):
    """Everything that decides a model, but for the data and the budget."""

    features: FeatureSettings = Field(default_factory=FeatureSettings)
    validation: ValidationSettings = Field(default_factory=ValidationSettings)
    search: SearchSettings = Field(default_factory=SearchSettings)
    ensemble: EnsembleSettings = Field(default_factory=EnsembleSettings)
    select: SelectSettings | None = None

    def completed(self) -> "Settings":
        """Fill in the defaults that depend on other tables.

        The events' windows follow the horizon of validation, and `select` takes fewer members.
        """
        events, ensemble = self.features.events, self.ensemble
        if events.horizon is None:
            events = events.model_copy(update={"horizon": self.validation.horizon})
        if self.select is not None and "members" not in ensemble.model_fields_set:
            ensemble = ensemble.model_copy(update={"members": COMPACT_MEMBERS})
        features = self.features.model_copy(update={"events": events})
        return self.model_copy(update={"features": features, "ensemble": ensemble})
