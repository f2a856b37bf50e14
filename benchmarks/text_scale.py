"""Time and peak memory of the default bank on generated pairs of questions.

    python benchmarks/text_scale.py                    # Quora's size, and a tenth of it
    python benchmarks/text_scale.py --rows 40000 --predict 200000

Each size runs in a process of its own. Times are CPU seconds, after the imports.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import polars as pl

from covey.features.bank import build_bank
from covey.features.cv.crossfit import Blocks
from covey.features.dataset import Dataset
from covey.features.settings import FeatureSettings
from covey.features.target import Target

WORDS = 90_000
LETTERS = list("eeeeetttaaaooiinnsshhrrdlcumwfgypbvk")


def generate_pairs(rows: int, seed: int = 0) -> tuple[Dataset, Target]:
    """Questions of about 11 words and 60 characters. Duplicates have fewer words replaced."""
    spelling = np.random.default_rng(0)
    sizes = 2 + np.log(np.arange(1, WORDS + 1)) * 0.45 + spelling.random(WORDS) * 2
    words = pl.Series(["".join(spelling.choice(LETTERS, int(size))) for size in sizes])
    chances = np.arange(3, WORDS + 3) ** -1.1
    random = np.random.default_rng([seed, 1])
    labels = (random.random(rows) < 0.37).astype(np.int64)
    owners = np.repeat(np.arange(rows), 4 + random.negative_binomial(3, 0.3, rows))
    first, others = random.choice(WORDS, (2, len(owners)), p=chances / chances.sum())
    replaced = random.random(len(owners)) < random.beta(3 - labels, 2 + labels)[owners]
    second = np.where(replaced, others, first)
    frame = (
        pl.DataFrame({"row": owners, "first": words[first], "second": words[second]})
        .group_by("row", maintain_order=True)
        .agg(pl.all().str.join(" ") + "?")
        .drop("row")
    )
    data = Dataset(frame, dict.fromkeys(frame.columns, "text"), rows, pairs=[("first", "second")])
    return data, Target("binary", labels, np.ones(rows), [0, 1])


def build(data: Dataset, target: Target):
    return build_bank(data, target, Blocks(np.arange(data.rows) % 5), FeatureSettings())[0]


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def measure(rows: int, predicted: int) -> float:
    build(*generate_pairs(200))
    data, target = generate_pairs(rows)
    start = time.process_time()
    bank = build(data, target)
    seconds = time.process_time() - start
    print(f"{rows:,} pairs: {len(bank.names)} features, {seconds:.1f} s, {peak_gigabytes():.2f} GB")
    if predicted:
        data, _ = generate_pairs(predicted, seed=1)
        start = time.process_time()
        done = sum(len(chunk) for chunk in bank.chunks(data))
        print(f"{done:,} new pairs: {time.process_time() - start:.1f} s, {peak_gigabytes():.2f} GB")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=404_290)
    parser.add_argument("--predict", type=int, default=0, help="new pairs to transform")
    given = parser.parse_args()
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        tenth, whole = pool.map(measure, (given.rows // 10, given.rows), (0, given.predict))
    print(f"Ten times the rows took {whole / tenth:.1f} times the time.")


if __name__ == "__main__":
    main()
