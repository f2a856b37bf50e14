"""Bulk access to the tables of an Optuna database.

Optuna's own calls make several queries for every parameter, and load every trial to count them.
Storing a task's result that way takes longer than running it.
"""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from optuna.distributions import distribution_to_json
from optuna.storages._rdb import models
from optuna.trial import FrozenTrial
from sqlalchemy import Engine, func, insert, select

_TRIAL, _SYSTEM = models.TrialModel, models.TrialSystemAttributeModel


def append_trials(engine: Engine, by_study: Mapping[int, Sequence[FrozenTrial]]) -> None:
    """Add finished trials to the studies with these ids, in one transaction."""
    rows: dict[Any, list[dict[str, Any]]] = defaultdict(list)
    with engine.begin() as connection:
        for study, trials in by_study.items():
            stored = connection.scalar(select(func.count()).where(_TRIAL.study_id == study))
            for number, trial in enumerate(trials, stored or 0):
                head = {
                    "study_id": study,
                    "number": number,
                    "state": trial.state,
                    "datetime_start": trial.datetime_start,
                    "datetime_complete": trial.datetime_complete,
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


def _details(trial: FrozenTrial) -> list[tuple[Any, dict[str, Any]]]:
    finite = models.TrialValueModel.TrialValueType.FINITE
    details: list[tuple[Any, dict[str, Any]]] = [
        (models.TrialValueModel, {"objective": 0, "value": value, "value_type": finite})
        for value in trial.values or ()
    ]
    for name, distribution in trial.distributions.items():
        param = {
            "param_name": name,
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
