"""Brings what an earlier format stored up to date. Every migration lives here."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

Fields: TypeAlias = dict[str, Any]

#: Format 1 stored each class under its Python name. These have other stored names now.
RENAMED_CLASSES = {
    "Arena": "FoldData",
    "Dossier": "ReportData",
    "Part": "BaseModel",
    "Plan": "ChainSize",
    "Prepared": "PreparedFold",
    "Profiles": "DriftReference",
    "Summary": "Stack",
    "Units": "TargetScale",
}
#: By stored name, the fields that were renamed, or that were dropped (None).
RENAMED_FIELDS: dict[str, dict[str, str | None]] = {
    "ChainSize": {"evaluations": None, "chain_rows": "rows"},
    "FoldData": {"summary_slot": None},
    "Model": {"units": "scale", "summary": "stack", "profiles": "drift"},
    "PreparedFold": {"arena": "data", "held_parts": "held_outputs"},
    "Problem": {"units": "scale", "plan": "chains"},
    "ReportData": {"units": "results"},
    "Stack": {"parts": "models"},
    "Trace": {"anchored": "with_summary"},
}
#: The public classes that a format 1 plug-in's pickle may name by a module that has since moved.
PUBLIC_MODULES = {
    "Inputs": "covey.searchers",
    "Learner": "covey.searchers",
    "Metric": "covey.searchers",
    "Sample": "covey.searchers",
}


def _member(fields: Fields) -> Fields:
    fields["states"] = [fields.pop("state")]
    return fields


def _stack(fields: Fields) -> Fields:
    """Format 1 knew a base model's share of the effort and its focus by its place among five.

    It averaged the models' predictions.
    """
    if len(fields["models"]) == 5:
        known = (0.52, 0.0), (0.12, 0.0), (0.04, 0.3), (0.16, 0.3), (0.16, 1.2)
        pairs = zip(fields["models"], known, strict=True)
        fields["models"] = [replace(model, share=s, focus=f) for model, (s, f) in pairs]
    return {**fields, "of_margins": False}


#: By stored name, what else changed. Each function sees the fields under their new names.
UPGRADES: dict[str, Callable[[Fields], Fields]] = {"Member": _member, "Stack": _stack}


def upgrade_object(name: str, fields: Fields) -> tuple[str, Fields]:
    """Return the stored name and the fields of today, for an object of format 1."""
    name = RENAMED_CLASSES.get(name, name)
    renamed = RENAMED_FIELDS.get(name, {})
    fields = {new: value for old, value in fields.items() if (new := renamed.get(old, old))}
    return name, UPGRADES.get(name, dict)(fields)


def upgrade_subset(stored: list[Any], bank_size: int) -> tuple[tuple[int, ...], bool]:
    """Return a stored subset's features, and whether it holds the summary.

    Format 1 wrote one flat list, with the summary numbered one past the bank's last feature.
    """
    if isinstance(stored[0], list):
        return tuple(stored[0]), stored[1]
    return tuple(slot for slot in stored if slot != bank_size), stored[-1] == bank_size
