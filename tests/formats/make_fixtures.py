"""Writes the small study of the current format that every later version must open.

Run it once for each new format: python tests/studies/make_format_fixture.py
"""

import shutil
from pathlib import Path

import numpy as np
import polars as pl

from covey.studies import Study
from covey.studies.folder import FORMAT, REPORT, Folder

STUDY = """\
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


def write_tables(home):
    random = np.random.default_rng(0)
    stays = random.integers(2, size=70)
    words = ["pool", "staff", "music", "sauna", "price", "coach"]
    moods = np.where(random.random(70) < 0.3 + 0.4 * stays, "like", "dislike")
    members = pl.DataFrame(
        {
            "member": [f"m{number:02}" for number in range(70)],
            "age": random.integers(20, 50, 70) + 10 * stays,
            "plan": random.choice(["day", "month", "year"], 70),
            "remark": [f"I {m} the {' and the '.join(random.choice(words, 3))}" for m in moods],
            "stays": stays,
        }
    )
    members[:60].write_csv(home / "train.csv")
    members[60:].drop("stays").write_csv(home / "test.csv")
    visits = members[np.repeat(np.arange(70), 1 + random.poisson(2 + stays))].select("member")
    visits.with_columns(day=random.integers(300, size=len(visits))).write_csv(home / "visits.csv")


def main():
    home = Path(__file__).with_name(f"format-{FORMAT}")
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    write_tables(home)
    (home / "study.toml").write_text(STUDY)
    # Git must leave the line ends alone, since the study holds the tables' digests.
    (home / ".gitattributes").write_text("* -text\n")
    study = Study.launch(home / "study.toml", home / "study", jobs=1)
    study.export(home / "expected.csv")
    (study.path / REPORT).unlink()
    Folder(study.path).update(origin=f"/{home.name}/study")


if __name__ == "__main__":
    main()
