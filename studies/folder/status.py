"""Where a study stands."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, Field

if TYPE_CHECKING:
    from ...features.tables.layout import Layout
    from ...searchers.model.model import Model
    from ...searchers.search.storage import Totals

#: Marks what only a study that chose its columns has. The others' JSON lacks these keys.
AFTER_SELECT = Field(exclude_if=lambda value: value is None)


class MemberStatus(BaseModel):
    """A member of the ensemble. `features` lists a feature once for each slot that it fills."""

    learner: str
    features: list[str]


class InventedStatus(BaseModel):
    """A feature that the search invented, and how many folds found it."""

    feature: str
    description: str
    invented_by_folds: int


class PointStatus(BaseModel):
    """A quick model's held-out score on so many columns. JSON has null unless it is finite."""

    columns: int
    estimate: float | None
    interval: tuple[float | None, float | None]
    chosen: list[str]
    cost: float | None


class NoticeStatus(BaseModel):
    text: str
    prominent: bool


class Status(BaseModel):
    """What `covey status --json` prints. All that comes from a model is empty until there is one.

    Attributes:
        name: The study's name in Optuna's storage.
        progress: The share of the latest run that is done.
        estimate: The metric on rows that nothing was fitted on or chosen by.
        learners: The same for each learner's best few subset models.
        invented: The invented features that the model reads, the most important first.
        best: The search's leading subsets. Their loss is the search's own, and so optimistic.
        columns: The input columns that predicting needs, and any others that were chosen.
        curve: The score by number of columns, where each fold chose its own.
        all_columns: The same score with no limit.
        stability: Each column's share of the folds that chose it.
        stand_ins: For each chosen column, the others that can take its place.
    """

    state: Literal["running", "interrupted", "finished"] = "interrupted"
    name: str
    progress: float = 0.0
    task: str | None = None
    metric: str | None = None
    estimate: float | None = None
    interval: tuple[float | None, float | None] | None = None
    threshold: float | None = None
    baselines: dict[str, float | None] = {}
    learners: dict[str, float | None] = {}
    evaluations: int = 0
    failures: int = 0
    bank_size: int | None = None
    members: list[MemberStatus] = []
    invented: list[InventedStatus] = []
    best: list[dict[str, Any]] = []
    notices: list[NoticeStatus] = []
    columns: list[str] | None = None
    curve: Annotated[list[PointStatus] | None, AFTER_SELECT] = None
    all_columns: Annotated[PointStatus | None, AFTER_SELECT] = None
    stability: Annotated[dict[str, float] | None, AFTER_SELECT] = None
    stand_ins: Annotated[dict[str, list[str]] | None, AFTER_SELECT] = None

    @classmethod
    def finished(cls, name: str, model: "Model", layout: "Layout") -> "Status":
        found, choice = model.assessment, model.column_choice
        # A chosen column is listed even if no member reads it, as may befall a required one.
        columns = {*model.input_names(layout), *(choice["chosen"] if choice else ())}
        status = cls(
            state="finished",
            name=name,
            progress=1.0,
            task=model.task,
            metric=found.metric,
            estimate=found.estimate,
            interval=found.interval,
            threshold=found.threshold if model.task == "binary" else None,
            baselines=dict(found.baselines),
            learners=dict(found.learners),
            bank_size=len(model.bank.features),
            members=[MemberStatus(learner=m.learner, features=m.features) for m in model.members],
            invented=[InventedStatus(**row) for row in model.invented_features().to_dicts()],
            notices=[NoticeStatus(text=n.text, prominent=n.prominent) for n in model.notices],
            columns=[name for name in layout.required_columns([None]) if name in columns],
        )
        if choice is None:
            return status
        return status.changed(
            curve=[PointStatus.model_validate(point) for point in choice["curve"]],
            all_columns=PointStatus.model_validate(choice["all_columns"]),
            stability=choice["stability"],
            stand_ins=choice["stand_ins"],
        )

    def changed(self, **fields: Any) -> "Status":
        return self.model_copy(update=fields)

    def counting(self, totals: "Totals") -> "Status":
        """The same, with what the search's record holds."""
        return self.changed(
            evaluations=totals.evaluations, failures=totals.failures, best=totals.best
        )
