"""Writes the small studies of the current format, which every later version must open.

Name the studies that use what the format adds: python tests/formats/make_fixtures.py wards curves

Each study goes to `<format>/<name>/`, with its generated tables, its study file, and its
predictions for the test table in `expected.csv`. A fixture that exists is left as it is.
"""

import json
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from covey.studies import Study
from covey.studies.folder.folder import FORMAT
from covey.studies.listener import Listener

START = datetime(2023, 1, 1)
WORDS = ["pool", "staff", "music", "sauna", "price", "coach", "towel", "locker", "shower", "lane"]

VISITS = """\
[data]
train = "train.csv"
test = "test.csv"
target = "stays"
id = "member"

[[events]]
path = "visits.csv"
key = "member"
time = "day"

[validation]
folds = 2

[search]
sizes = [3]
evaluations = 20

[ensemble]
members = 4
"""


def visits(home, random):
    """A binary task with an event table, and the default learners and summary."""
    stays = random.integers(2, size=70)
    moods = np.where(random.random(70) < 0.3 + 0.4 * stays, "like", "dislike")
    members = pl.DataFrame(
        {
            "member": [f"m{number:02}" for number in range(70)],
            "age": random.integers(20, 50, 70) + 10 * stays,
            "plan": random.choice(["day", "month", "year"], 70),
            "remark": [f"I {m} the {' and the '.join(random.choice(WORDS[:6], 3))}" for m in moods],
            "stays": stays,
        }
    )
    write_split(home, members, "stays")
    log = members[np.repeat(np.arange(70), 1 + random.poisson(2 + stays))].select("member")
    log.with_columns(day=random.integers(300, size=len(log))).write_csv(home / "visits.csv")
    return VISITS


HOUSES = """\
[data]
train = "train.csv"
test = "test.csv"
target = "grade"
id = "house"

[[lookups]]
path = "districts.csv"
key = "district"

[features]
enable = ["category_score"]

[features.columns]
crosses = [["district", "heating"]]
arithmetic = [["size_a", "size_b"]]
neighbours = [5]

[validation]
folds = 2
class_weight = "balanced"

[search]
sizes = [12]
learners = ["xgboost", "kernel_ridge", "cart", "neighbours"]
summaries = false
evaluations = 20

[ensemble]
members = 10
"""


def houses(home, random):
    """A multiclass task with class weights, a lookup and every family of columns."""
    rows = 130
    size, district = random.normal(size=rows), random.integers(6, size=rows)
    sizes = {
        f"size_{letter}": (20 + 3 * size + random.normal(size=rows)).round(2)
        for letter in "abcdefghijkl"
    }
    rent = (500 + 100 * district + random.normal(0, 20, rows)).round(1)
    worth = size + 0.2 * district + random.normal(0, 0.5, rows)
    table = pl.DataFrame(
        {
            "house": [f"h{number:03}" for number in range(rows)],
            **sizes,
            "district": np.array(["north", "south", "east", "west", "port", "hill"])[district],
            "heating": random.choice(["gas", "oil", "wood", "solar"], rows),
            "state": random.choice(["poor", "fair", "good", "excellent"], rows),
            "plot": [f"{random.choice(list('ABCD'))}{random.integers(1, 9)}" for _ in range(rows)],
            "agent_id": random.choice([3, 17, 21, 40, 58, 77, 81, 96], rows),
            "rent": pl.Series(np.where(random.random(rows) < 0.2, np.nan, rent)).fill_nan(None),
            "listed": moments(random.uniform(0, 700, rows)),
            "lat": random.normal(48, 0.1, rows).round(4),
            "lon": random.normal(11, 0.1, rows).round(4),
            "grade": np.array(["basic", "middle", "top"])[np.digitize(worth, [0.3, 1.3])],
        }
    )
    write_split(home, table, "grade")
    districts = table.select(pl.col("district").unique().sort())
    districts.with_columns(tax=random.random(6).round(3)).write_csv(home / "districts.csv")
    return HOUSES


SHOPS = """\
[data]
train = "train.csv"
test = "test.csv"
target = "sales"
id = "shop"

[[events]]
path = "tills.csv"
key = "shop"
time = "minute"

[features]
only = ["numbers", "repeats", "group_statistics", "event_recipe"]

[validation]
folds = 2

[search]
sizes = [6]
learners = ["cart", "linear"]
summaries = false
evaluations = 20

[ensemble]
members = 10
"""


def shops(home, random):
    """A regression on whole-number codes and grouped amounts, with the source recipe."""
    region = random.integers(6, size=150)
    area = (50 + 10 * region + random.normal(0, 15, 150)).round(1)
    table = pl.DataFrame(
        {
            "shop": [f"s{number:03}" for number in range(150)],
            "region_code": 100 + 7 * region,
            "town": np.array(list("abcdef"))[region],
            "area": area,
            "sales": (area / 20 + 2 * (area > 80) + random.normal(0, 0.5, 150)).round(2),
        }
    )
    write_split(home, table, "sales")
    log = table[random.integers(150, size=600)].select("shop")
    devices = random.choice(WORDS[:6], 600)
    log = log.with_columns(minute=random.integers(10_000, size=600), device=devices)
    log.write_csv(home / "tills.csv")
    return SHOPS


WARDS = """\
[data]
train = "train.csv"
test = "test.csv"
target = "days"
id = "patient"

[[events]]
path = "readings.csv"
key = "patient"
time = "hour"

[features]
only = ["numbers", "event_readings"]

[validation]
folds = 2

[search]
sizes = [3]
learners = ["boosting"]
evaluations = 200

[ensemble]
members = 4
"""


def wards(home, random):
    """A regression on a log of readings, with an invented cross and an invented event statistic."""
    rows, tests = 400, random.integers(3, size=3200)
    log = pl.DataFrame(
        {
            "patient": [f"p{number:03}" for number in np.arange(3200) % rows],
            "hour": random.integers(500, size=3200),
            "test": np.array(["pulse", "sugar", "salt"])[tests],
            "result": (50 * tests + random.normal(0, 5, 3200)).round(1),
        }
    )
    log.write_csv(home / "readings.csv")
    ward, pulses = random.integers(12, size=rows), (tests == 0).reshape(-1, rows).sum(axis=0)
    table = pl.DataFrame(
        {
            "patient": log["patient"][:rows],
            "ward": [f"ward {chr(97 + number)}" for number in ward],
            "age": random.normal(60, 10, rows).round(1),
            "days": (2 * (ward % 2) + pulses + random.normal(0, 0.3, rows)).round(2),
        }
    )
    write_split(home, table, "days")
    return WARDS


def curves(home, random):
    """A regression whose members are Gaussian processes, under the pinball loss."""
    write_probes(home, random)
    return CURVES


CURVES = """\
[data]
train = "train.csv"
test = "test.csv"
target = "level"
id = "probe"

[validation]
metric = "pinball(0.8)"
folds = 2

[search]
sizes = [3]
learners = ["gaussian_process"]
summaries = false
evaluations = 20

[ensemble]
members = 2
"""


def prices(home, random):
    """A skewed amount, of which a base model learns a root."""
    write_probes(home, random)
    table = pl.read_csv(home / "train.csv")
    table.with_columns(pl.col("level").exp().round(3)).write_csv(home / "train.csv")
    return CURVES.replace("pinball(0.8)", "rmse").replace("summaries = false", "invent = false")


def compact(home, random):
    """A regression on columns that were chosen under every kind of limit."""
    write_probes(home, random)
    return COMPACT


COMPACT = """\
[data]
train = "train.csv"
test = "test.csv"
target = "level"
id = "probe"

[select]
columns = 3
require = ["a"]
costs = { pair = 3 }
max_cost = 4
bundles = { pair = ["d", "e"] }

[validation]
folds = 2

[search]
sizes = [2]
learners = ["forest", "linear"]
summaries = false
evaluations = 20

[ensemble]
members = 2
"""


ORDERS = """\
[data]
train = "train.csv"
test = "test.csv"
target = "spend"
id = "quote"

[[events]]
path = "orders.csv"
key = "customer"
time = "placed"
cutoff = "as_of"

[features]
enable = ["event_recipe"]

[features.events]
common_values = 4

[validation]
metric = "rmsle"
folds = 2
time = "as_of"

[search]
sizes = [12]
learners = ["forest", "linear", "adaboost"]
summaries = false
evaluations = 20

[ensemble]
members = 5
"""


def orders(home, random):
    """A regression under rmsle, validated in time order, with cutoffs and every event family."""
    rows, events, shops = 100, 700, ["mall", "web", "kiosk", "market"]
    wealth = random.normal(size=rows)
    customers = np.array([f"c{number:03}" for number in range(rows)])
    table = pl.DataFrame(
        {
            "quote": [f"q{number:03}" for number in range(rows)],
            "customer": customers,
            "as_of": moments(np.sort(random.uniform(40, 120, rows))),
            "shop": random.choice(shops, rows),
            "amount": np.exp(3 + wealth / 2 + random.normal(0, 0.5, rows)).round(2),
            "spend": np.exp(4 + wealth + random.normal(0, 0.3, rows)).round(2),
        }
    )
    write_split(home, table, "spend")
    buyers = random.integers(rows, size=events)
    # Points beyond 1e18 are clipped, for the training rows and the test rows alike.
    points = np.where(random.random(events) < 0.1, 1e30, random.uniform(0, 50, events).round(1))
    log = {
        "customer": customers[buyers],
        "placed": moments(random.uniform(0, 120, events)),
        "shop": random.choice(shops, events),
        "item": random.choice(WORDS, events),
        "amount": np.exp(3 + wealth[buyers] + random.normal(0, 0.3, events)).round(2),
        "points": points,
    }
    pl.DataFrame(log).write_csv(home / "orders.csv")
    return ORDERS


QUESTIONS = """\
[data]
train = "train.csv"
test = "test.csv"
target = "same"
id = "pair"
pairs = [["first", "second"]]
types = { first = "text", second = "text", remark = "text" }

[features]
enable = ["text_counts", "text_svd", "text_cur", "text_clusters", "text_topics", "pair_recurrence"]
embeddings = "encoder"

[features.text]
vectors = "vectors.txt"
character_grams = 3
max_terms = 200
components = 2
clusters = 2
topics = [2]

[validation]
folds = 2

[search]
sizes = [12]
learners = ["random_forest", "bagged_svm"]
summaries = false
evaluations = 8

[ensemble]
members = 4
"""


def questions(home, random):
    """A binary task with a text, a pair of texts, and every family of text."""
    rows = 70
    same = random.integers(2, size=rows)

    def question(topic):
        opening = random.choice(["Where is", "Why is", "How good is", "Is Anna not at"])
        return f"{opening} the {' '.join(topic)} {random.choice(['today', 'at 9', 'at 10'])}?"

    topics = random.choice(WORDS, (rows, 3))
    others = np.where(same[:, None], topics, random.choice(WORDS, (rows, 3)))
    others[:, 0] = random.choice(WORDS, rows)
    first = [question(topic) for topic in topics]
    first[1::7] = first[::7]
    moods = np.where(random.random(rows) < 0.3 + 0.4 * same, "love", "hate")
    table = {
        "pair": [f"p{number:02}" for number in range(rows)],
        "first": first,
        "second": [question(topic) for topic in others],
        "remark": [f"I {m} the {' '.join(random.choice(WORDS, 6))}!" for m in moods],
        "floor": random.integers(5, size=rows),
        "same": same,
    }
    write_split(home, pl.DataFrame(table), "same")
    vectors = random.normal(size=(len(WORDS), 4)).round(3)
    lines = [f"{w} {' '.join(map(str, row))}\n" for w, row in zip(WORDS, vectors, strict=True)]
    (home / "vectors.txt").write_text("".join(lines))
    write_encoder(home / "encoder", random)
    return QUESTIONS


#: Python imports a module once, so each format's plug-ins need a name of their own.
MODULE = f"format_{FORMAT}_plugins"
PLUGINS = f"""\
[data]
train = "train.csv"
test = "test.csv"
target = "level"
id = "probe"

[features]
custom = ["{MODULE}:distances"]

[validation]
metric = "{MODULE}:shortfall"
folds = 2

[search]
sizes = [3]
searchers = ["optuna"]
learners = ["{MODULE}:LeastSquares"]
summaries = false
evaluations = 20

[ensemble]
members = 4
"""
PLUGIN_CODE = '''\
"""A user's own family, learner and metric."""

import numpy as np

from covey.features import Column
from covey.searchers import Learner, Metric


def distances(data, memory):
    for name in data.columns("number"):
        middle = memory.learn(("middle", name), data[name].median)
        values = (data[name] - middle).abs()
        yield Column(f"distance({name})", f"How far {name} is from its median", values)


class LeastSquares(Learner):
    def fit(self, sample, params, seed):
        root = np.sqrt(sample.target.weights)[:, None]
        return np.linalg.lstsq(root * design(sample.inputs), root * sample.target.matrix())[0]

    def predict(self, state, inputs):
        return design(inputs) @ state


def design(inputs):
    return np.c_[np.nan_to_num(inputs.joined()), np.ones(len(inputs))]


def pinball(truth, predictions, weights):
    errors = truth - predictions
    return np.average(np.maximum(0.8 * errors, -0.2 * errors), weights=weights)


shortfall = Metric("shortfall", pinball, greater_is_better=False)
'''


def plugins(home, random):
    """A regression with a user's own family, learner and metric, searched by Optuna alone."""
    write_probes(home, random)
    (home / f"{MODULE}.py").write_text(PLUGIN_CODE)
    return PLUGINS


INTERRUPTED = """\
[data]
train = "train.csv"
test = "test.csv"
target = "level"
id = "probe"

[validation]
folds = 2

[search]
sizes = [3]
learners = ["forest", "linear"]
steps = 4
evaluations = 130

[ensemble]
members = 4
"""


def interrupted(home, random):
    """A regression that is killed after some chains and Optuna units, before it has a model."""
    write_probes(home, random)
    return INTERRUPTED


def write_probes(home, random):
    table = pl.DataFrame(random.normal(size=(70, 5)).round(3), list("abcde"))
    level = 2 * table["a"].abs() - table["b"] + random.normal(0, 0.3, 70)
    probes = pl.Series([f"p{number:02}" for number in range(70)])
    write_split(home, table.with_columns(probe=probes, level=level.round(3)), "level")


def write_split(home, table, target):
    """The last ten rows are the test table."""
    table[:-10].write_csv(home / "train.csv")
    table[-10:].drop(target).write_csv(home / "test.csv")


def moments(days):
    return [str(START + timedelta(minutes=round(1440 * day))) for day in days]


def write_encoder(folder, random):
    """Write a sentence encoder that looks up a random vector for each word."""
    vocabulary = {word: number for number, word in enumerate(["[UNK]", *WORDS])}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    folder.mkdir()
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))

    # The numbers of the fields and of the types are those of onnx.proto.
    float32, int64 = 1, 7
    vectors = random.normal(size=(len(vocabulary), 4)).astype("<f4")
    table = message((1, len(vectors)), (1, 4), (2, float32), (8, "table"), (9, vectors.tobytes()))
    lookup = message((1, "table"), (1, "input_ids"), (2, "vectors"), (4, "Gather"))

    def tensor(name, kind):
        return message((1, name), (2, message((1, message((1, kind))))))

    ends = (11, tensor("input_ids", int64)), (12, tensor("vectors", float32))
    graph = message((1, lookup), (2, "encoder"), (5, table), *ends)
    (folder / "model.onnx").write_bytes(message((1, 8), (7, graph), (8, message((2, 13)))))


def message(*fields):
    """Encode (field number, value) pairs as a protocol buffer."""
    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += varint(number << 3) + varint(value)
        else:
            body = value.encode() if isinstance(value, str) else value
            encoded += varint(number << 3 | 2) + varint(len(body)) + body
    return encoded


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


class Killer(Listener):
    """Kills its own process as soon as the study has stored 100 evaluations."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def progress(self, stage, *_):
        if stage == "searching" and Study.open(self.folder).status().evaluations >= 100:
            os.kill(os.getpid(), signal.SIGKILL)


def launch_and_die(home):
    Study.launch(home / "study.toml", home / "study", jobs=1, listener=Killer(home / "study"))


def remove_local_paths(home):
    """Give the study a made-up origin, and make the paths in its archives relative to `home`."""
    file = home / "study" / "manifest.json"
    manifest = json.loads(file.read_text())
    file.write_text(json.dumps({**manifest, "origin": f"/format-{FORMAT}/study"}, indent=1))
    for path in home.rglob("*.npz"):
        with np.load(path) as archive:
            entries = dict(archive)
        tree = entries["tree"].tobytes()
        if (relative := tree.replace(f"{home}/".encode(), b"")) != tree:
            np.savez(path, **{**entries, "tree": np.frombuffer(relative, np.uint8)})


def make(write_tables, destination):
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        (home / "study.toml").write_text(write_tables(home, np.random.default_rng(0)))
        # Git must leave the line ends alone, since the study holds the tables' digests.
        (home / ".gitattributes").write_text("* -text\n")
        if write_tables is interrupted:
            process = multiprocessing.get_context("spawn").Process(
                target=launch_and_die, args=[home]
            )
            process.start()
            process.join()
            assert process.exitcode == -signal.SIGKILL, "The search ended before it was killed."
        else:
            Study.launch(home / "study.toml", home / "study", jobs=1)
        Study.open(home / "study", trust=True, jobs=1).export(home / "expected.csv")
        remove_local_paths(home)
        unwanted = shutil.ignore_patterns("report.html", "__pycache__")
        shutil.copytree(home, destination, ignore=unwanted)


def main():
    for write_tables in (globals()[name] for name in sys.argv[1:]):
        destination = Path(__file__).parent / str(FORMAT) / write_tables.__name__
        if not destination.exists():
            make(write_tables, destination)
            print(f"Wrote {destination}")


if __name__ == "__main__":
    main()
