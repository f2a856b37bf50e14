"""The examples of README.md in release 0.1."""

# ruff: noqa: F821

from covey.searchers import SubsetEnsembleClassifier

model = SubsetEnsembleClassifier(time="30s").fit(X, y)
print(model.estimate_, model.interval_)
