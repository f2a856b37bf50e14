"""Bulk access to the tables of an Optuna database.

Optuna's own calls make several queries for every parameter, and load every trial to count them.
Storing a task's result that way takes longer than running it.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from optuna.distributions import distribution_to_json
from optuna.storages._rdb import models
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy import Engine, func, insert, inspect, select, update

#: The version of Optuna's tables that this module knows.
SCHEMA = "v3.2.0.a"
_STUDY, _TRIAL, _SYSTEM = models.StudyModel, models.TrialModel, models.TrialSystemAttributeModel


def create_sqlite_tables(engine: Engine) -> None:
    """Create Optuna's tables in one transaction. Its own way waits for the disk after each."""
    with engine.begin() as connection:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        models.BaseModel.metadata.create_all(connection)


def has_study(engine: Engine, name: str) -> bool:
    """Look for a study without creating Optuna's tables, as its own calls would."""
    with engine.connect() as connection:
        if not inspect(connection).has_table(_STUDY.__tablename__):
            return False
        return bool(connection.scalar(select(func.count()).where(_STUDY.study_name == name)))


def count_waiting(engine: Engine, names: Sequence[str]) -> int:
    """Count the trials that were enqueued in the studies of these names."""
    query = (
        select(func.count(_TRIAL.trial_id))
        .join(_STUDY)
        .where(_STUDY.study_name.in_(names), _TRIAL.state == TrialState.WAITING)
    )
    with engine.connect() as connection:
        return connection.scalar(query) or 0


def append_trials(engine: Engine, by_study: Mapping[int, Sequence[FrozenTrial]]) -> None:
    """Add finished trials to the studies with these ids, in one transaction."""
    rows: dict[Any, list[dict[str, Any]]] = defaultdict(list)
    with engine.begin() as connection:
        # Writing to the studies' rows locks them, so that no other process takes the same numbers.
        own = _STUDY.study_id.in_(by_study)
        connection.execute(update(_STUDY).where(own).values(study_name=_STUDY.study_name))
        for study, trials in by_study.items():
            stored = connection.scalar(select(func.count()).where(_TRIAL.study_id == study))
            for number, trial in enumerate(trials, stored or 0):
                head = {
                    "study_id": study,
                    "number": number,
                    "state": trial.state,
                    "datetime_start": _in_utc(trial.datetime_start),
                    "datetime_complete": _in_utc(trial.datetime_complete),
                }
                keys: Any = connection.execute(insert(_TRIAL), head).inserted_primary_key
                for table, row in _details(trial):
                    rows[table].append({"trial_id": keys[0], **row})
        for table, values in rows.items():
            connection.execute(insert(table), values)


def system_attributes(engine: Engine, study: int, key: str, most: int | None = None) -> list[Any]:
    """Return one system attribute of a study's trials, the newest first."""
    query = (
        select(_SYSTEM.value_json)
        .join(_TRIAL)
        .where(_TRIAL.study_id == study, _SYSTEM.key == key)
        .order_by(_TRIAL.trial_id.desc())
        .limit(most)
    )
    with engine.connect() as connection:
        return [json.loads(value) for value in connection.scalars(query)]


def _in_utc(moment: datetime | None) -> datetime | None:
    """Optuna's tables hold UTC with no zone. A moment with no zone is local time."""
    return moment and moment.astimezone(UTC).replace(tzinfo=None)


def _storable(name: str) -> str:
    """Fit a name to PostgreSQL, which limits its length and takes no NUL, and keep it distinct."""
    most = models.MAX_INDEXED_STRING_LENGTH
    if len(name) <= most and "\0" not in name:
        return name
    suffix = f"~{hashlib.sha256(name.encode()).hexdigest()[:12]}"
    return name.replace("\0", " ")[: most - len(suffix)] + suffix


def _details(trial: FrozenTrial) -> list[tuple[Any, dict[str, Any]]]:
    finite = models.TrialValueModel.TrialValueType.FINITE
    details: list[tuple[Any, dict[str, Any]]] = [
        (models.TrialValueModel, {"objective": 0, "value": value, "value_type": finite})
        for value in trial.values or ()
    ]
    for name, distribution in trial.distributions.items():
        param = {
            "param_name": _storable(name),
            "param_value": distribution.to_internal_repr(trial.params[name]),
            "distribution_json": distribution_to_json(distribution),
        }
        details.append((models.TrialParamModel, param))
    for table, attributes in (
        (models.TrialUserAttributeModel, trial.user_attrs),
        (_SYSTEM, trial.system_attrs),
    ):
        details += [(table, {"key": k, "value_json": json.dumps(v)}) for k, v in attributes.items()]
    return details
