"""Stores a fitted estimator as a study folder."""

import uuid

import polars as pl
from sklearn.utils.validation import check_is_fitted

from ..features.errors import InputError
from ..features.tables.history import History
from ..searchers.estimators.base import SubsetEnsemble
from .folder.folder import (
    EXCERPTS,
    HISTORY,
    LAYOUT,
    MODEL,
    REPORT_DATA,
    Allowance,
    Folder,
    Manifest,
)
from .folder.status import Status
from .report import Excerpts, gather

STUDY = "# This study was stored from a fitted estimator, so it names no tables.\n[data]\n"


def store_estimator(estimator: object, folder: Folder, cores: int) -> None:
    """Make a finished study of the estimator's model, its events and its search."""
    if not isinstance(estimator, SubsetEnsemble):
        raise InputError(
            f"A {type(estimator).__name__} cannot be stored as a study. Give a fitted "
            "SubsetEnsembleClassifier or SubsetEnsembleRegressor, such as a pipeline's last step."
        )
    check_is_fitted(estimator)
    folder.require_vacant()
    model, layout, results = estimator.model_, estimator.layout_, estimator._results
    origin = folder.path.resolve()
    manifest = Manifest(
        origin=str(origin),
        study=STUDY,
        sources={},
        digests={},
        storage=None,
        budget=Allowance(),
        status=Status.finished(f"{origin.name}-{uuid.uuid4().hex[:8]}", model, layout).counting(
            estimator._totals
        ),
        from_estimator=True,
    )
    excerpts = Excerpts(estimator._ids, pl.DataFrame(), None)
    archives = {
        LAYOUT: layout,
        HISTORY: History.read(layout, estimator._events),
        EXCERPTS: excerpts,
        MODEL: model,
        REPORT_DATA: gather(model, layout, excerpts, results, cores),
    }
    folder.create(manifest, archives)
    with folder.locked(), folder.search_storage(create=True) as storage:
        for result in results:
            storage.add(result, model.names, max(model.settings.search.sizes))
