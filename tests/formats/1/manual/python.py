"""The examples of docs/python.md in release 0.1."""

# ruff: noqa: E402

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from covey.searchers import SubsetEnsembleClassifier

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
X, new_X, y, new_y = train_test_split(X, y, random_state=0)

model = SubsetEnsembleClassifier(time="10s").fit(X, y)
print(model.estimate_, model.interval_)  # AUC on rows that the search never saw
probabilities = model.predict_proba(new_X)

print(model.features_.head())
print(model.explain(new_X[:1], 3))  # the three features that moved this row's score most
print(model.notices_for(new_X))  # unseen categories, and features that shifted

print(model.get_feature_names_out())
narrow = model.transform(new_X)

from covey.studies.demo_data import generate_auctions

bidders, bids = generate_auctions(bidders=300, bids=5000)
people, bots = bidders.drop("outcome"), bidders["outcome"]
events = {"bids": {"table": bids, "key": "bidder_id", "time": "time"}}

detector = SubsetEnsembleClassifier(time="10s").fit(people[:200], bots[:200], events=events)
detector.predict_proba(people[200:])  # from the training log, which holds these bidders too
detector.predict_proba(people[200:], events={"bids": bids.tail(2000)})  # from another log

from covey.features import FeatureBank

bank = FeatureBank().set_output(transform="pandas")
train = bank.fit_transform(people[:200], bots[:200], events=events)
test = bank.transform(people[200:])

model.set_params(storage="search.db").fit(X, y)
print(model.study_name_)  # for optuna.load_study

from pathlib import Path

from covey.studies import Study

X.assign(benign=y).to_csv("train.csv", index=False)
Path("study.toml").write_text('[data]\ntrain = "train.csv"\ntarget = "benign"')

Study.launch("study.toml", "tumours", time="30s")
study = Study.open("tumours")
scored = study.predict(new_X, label=True)
print(study.status().estimate, study.report())
