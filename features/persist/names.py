"""The name under which each class is stored, and where that class lives today.

A class can move or be renamed by editing its path here. Its stored name and its fields are part of
the format, so changing either needs an entry in `migrations`.
"""

import pkgutil

STORED_CLASSES = {
    "Bank": "features.bank:Bank",
    "Blocks": "features.cv.crossfit:Blocks",
    "ColumnOptions": "features.settings:ColumnOptions",
    "EventOptions": "features.settings:EventOptions",
    "EventArrays": "features.invented.sources:EventArrays",
    "Sources": "features.invented.sources:Sources",
    "Feature": "features.bank:Feature",
    "FeatureSettings": "features.settings:FeatureSettings",
    "Finding": "features.family:Finding",
    "Folds": "features.cv.folds:Folds",
    "History": "features.tables.history:History",
    "Layout": "features.tables.layout:Layout",
    "Link": "features.tables.links:Link",
    "Notice": "features.notices:Notice",
    "Reading": "features.tables.readings:Reading",
    "Scaler": "features._utils.scaling:Scaler",
    "Schema": "features.tables.schema:Schema",
    "SentenceEncoder": "features.text.sentences:SentenceEncoder",
    "Target": "features.target:Target",
    "TextOptions": "features.settings:TextOptions",
    "TrainingMatrix": "features.bank:TrainingMatrix",
    "Vocabulary": "features.text.grams:Vocabulary",
    "WordVectors": "features.text.vector_files:WordVectors",
    "Assessment": "searchers.model.assessment:Assessment",
    "BaseModel": "searchers.learners.stack.model:BaseModel",
    "BoostedState": "searchers.learners.xgboost_trees:BoostedState",
    "BoostedTrees": "searchers.learners.boosting.booster:BoostedTrees",
    "BoosterState": "searchers.learners.boosting.learner:BoosterState",
    "ChainSize": "searchers.runtime.budget:ChainSize",
    "DriftReference": "searchers.model.drift:DriftReference",
    "EnsembleSettings": "searchers.settings:EnsembleSettings",
    "FoldData": "searchers.prepare.fold_data:FoldData",
    "ForestState": "searchers.learners.forest.learner:ForestState",
    "KernelState": "searchers.learners.kernel_ridge:KernelState",
    "LinearState": "searchers.learners.linear:LinearState",
    "Member": "searchers.model.predictor:Member",
    "Model": "searchers.model.model:Model",
    "Power": "searchers.learners.stack.powers:Power",
    "PreparedFold": "searchers.prepare.fold_data:PreparedFold",
    "Problem": "searchers.prepare.problem:Problem",
    "Recipe": "searchers.learners.sklearn_models:Recipe",
    "SearchSettings": "searchers.settings:SearchSettings",
    "SelectSettings": "searchers.settings:SelectSettings",
    "Settings": "searchers.settings:Settings",
    "Stack": "searchers.learners.stack.model:Stack",
    "TargetScale": "searchers.metrics.links:TargetScale",
    "Trees": "searchers.learners.forest.forest:Trees",
    "ValidationSettings": "searchers.settings:ValidationSettings",
    "Excerpts": "studies.report.excerpts:Excerpts",
    "Listed": "studies.report.data:Listed",
    "ReportData": "studies.report.data:ReportData",
    "TestExcerpts": "studies.report.excerpts:TestExcerpts",
    "TestFindings": "studies.report.data:TestFindings",
    "Trace": "studies.report.data:Trace",
}
_NAMES = {f"covey.{path}": name for name, path in STORED_CLASSES.items()}


def stored_name(cls: type) -> str | None:
    """Return None for a class that is not in the table, such as a user's own."""
    return _NAMES.get(f"{cls.__module__}:{cls.__name__}")


def stored_class(name: str) -> type:
    """Import a class by its stored name. No module outside the table is ever imported."""
    cls: type = pkgutil.resolve_name(f"covey.{STORED_CLASSES[name]}")
    return cls
