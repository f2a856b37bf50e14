"""Where a study stands."""

from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel

if TYPE_CHECKING:
    from ...searchers.model.model import Model
    from ...searchers.search.storage import Totals


class MemberStatus(BaseModel):
    """A member of the ensemble. `features` lists a feature once for each slot that it fills."""

    learner: str
    features: list[str]


class InventedStatus(BaseModel):
    """A feature that the search invented, and how many folds found it."""

    feature: str
    description: str
    invented_by_folds: int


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

    @classmethod
    def finished(cls, name: str, model: "Model") -> "Status":
        found = model.assessment
        return cls(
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
        )

    def changed(self, **fields: Any) -> "Status":
        return self.model_copy(update=fields)

    def counting(self, totals: "Totals") -> "Status":
        """The same, with what the search's record holds."""
        return self.changed(
            evaluations=totals.evaluations, failures=totals.failures, best=totals.best
        )
