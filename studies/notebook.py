"""How a study and its report appear in a notebook."""

from dataclasses import dataclass
from html import escape
from pathlib import Path

from ..searchers.runtime.display import Overview, score_facts
from .folder.status import Status


@dataclass(frozen=True)
class InlineReport:
    """The report in a frame of its own, so that it and the notebook keep their styles."""

    path: Path

    def _repr_html_(self) -> str:
        page = escape(self.path.read_text(encoding="utf-8"))
        style = "width: 100%; height: 50em; border: 0"
        return f'<iframe title="Report" sandbox style="{style}" srcdoc="{page}"></iframe>'


def study_overview(title: str, status: Status) -> Overview:
    done = "" if status.state == "finished" else f", {status.progress:.0%} done"
    facts = {"State": status.state + done}
    if status.members:
        facts |= score_facts(status.metric, status.estimate, status.interval, status.baselines)
        facts["Members"] = f"{len(status.members)}, from {status.bank_size:,} features in the bank"
    facts["Evaluations"] = f"{status.evaluations:,}"
    return Overview(title, facts, [notice.text for notice in status.notices if notice.prominent])
