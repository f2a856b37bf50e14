"""How quickly commands answer, against the time to import scikit-learn's ensembles.

python benchmarks/startup.py DATA/titanic
"""

import shutil
import sys
import tempfile
from pathlib import Path

from commands import COVEY, measure
from tasks import Task

from covey.searchers.units import Evaluation, Unit
from covey.studies.folder import Folder

SECONDS, EVALUATIONS, STEPS = 10, 1_000_000, 120


def interrupted_copy(study: Path) -> Path:
    """An unfinished copy, whose record is filled up with made-up evaluations."""
    folder = Folder(shutil.copytree(study, study.with_name("large")))
    folder.update(status=folder.manifest().status.changed(state="interrupted"))
    chain = [Evaluation(tuple(range(12)), "forest", {}, 0.5)] * STEPS
    with folder.ledger() as ledger:
        first = max(unit.number for unit in ledger.units()) + 1
        for number in range(first, first + EVALUATIONS // STEPS):
            ledger.add(Unit(number, 0, "annealing", STEPS, chain, 0), list("abcdefghijklm"))
    return folder.path


def main() -> None:
    task = Task.open(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as temporary:
        home = Path(temporary)
        task.write_split(0, home)
        study, test = home / "study", home / "test.csv"
        run = [COVEY, "run", home / "train.csv", "--target", task.target, "--test", test]
        wall = measure(*run, "--out", study, "--time", SECONDS).seconds
        print(f"run --time {SECONDS}s: {wall:.2f} s")
        commands = {
            "import sklearn.ensemble": [sys.executable, "-c", "import sklearn.ensemble"],
            "--help": [COVEY, "--help"],
            "status, finished": [COVEY, "status", study],
            "status, unfinished, a million evaluations": [COVEY, "status", interrupted_copy(study)],
            "predict": [COVEY, "predict", study, test, "--out", home / "out.csv"],
        }
        for name, command in commands.items():
            print(f"{name}: {min(measure(*command).seconds for _ in range(3)):.2f} s")


if __name__ == "__main__":
    main()
