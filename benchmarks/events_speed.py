"""From CSV to the default bank of generated bids, at two sizes and against getML's FastProp.

    python benchmarks/events_speed.py [--scattered] [--peers-python PYTHON]

With --scattered, IPs and URLs are drawn evenly from 2.7 and 2 million values.
Each run is a fresh process that may use every core. covey's time includes reading, typing and
cross-fitting, and leaves out imports and compiling. PYTHON's environment needs getML.

getML's engine listens on every interface whatever it is told, so it runs in a network namespace
of its own, which has only loopback. That takes Linux, `unshare` and `ip`.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

from covey.features.bank import build_bank
from covey.features.cv.crossfit import Blocks
from covey.features.settings import FeatureSettings
from covey.features.tables.loading import load_training
from covey.features.tables.specs import DataSpec, EventSpec
from covey.studies.demo_data import generate_auctions

BIDS, LABELLED, WARM_UP = 7_656_334, 2013, 5000
SCATTERED = {"ip": 2_700_000, "url": 2_000_000}
LOOPBACK_ONLY = [
    "unshare",
    "--net",
    "--map-root-user",
    "sh",
    "-c",
    'ip link set lo up && "$@"',
    "-",
]


def scatter(bids):
    """Draw every IP and URL anew, from a number of values in proportion to the bids."""
    random = np.random.default_rng(0)
    ip, url = (
        pl.Series(random.integers(values * len(bids) // BIDS, size=len(bids)))
        for values in SCATTERED.values()
    )
    octets = [ip * 1543 // 256**place % 256 for place in range(4)]
    return bids.with_columns(
        ip=pl.concat_str(octets, separator="."), url=pl.format("u{}", url * 7919 + 10**13)
    )


def write_tables(folder, count, scattered=False):
    folder.mkdir()
    bidders, bids = generate_auctions(bids=count)
    bidders.head(LABELLED).write_csv(folder / "train.csv")
    (scatter(bids) if scattered else bids).write_csv(folder / "bids.csv")


def build(folder):
    data = DataSpec(train=folder / "train.csv", target="outcome", id="bidder_id")
    training = load_training(
        data, [EventSpec(path=folder / "bids.csv", key="bidder_id", time="time")]
    )
    blocks = Blocks(np.arange(LABELLED) % 5)
    jobs = len(os.sched_getaffinity(0))
    return build_bank(training.data, training.target, blocks, FeatureSettings(), jobs=jobs)[0]


def measure(warm_up, folder):
    """Return seconds, processor seconds, features and the peak of memory in GB."""
    build(warm_up)
    started, used = time.perf_counter(), time.process_time()
    features = len(build(folder).names)
    seconds, used = time.perf_counter() - started, time.process_time() - used
    peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    return seconds, used, features, int(peak) * 1024 / 1e9


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--bids", type=int, default=BIDS)
    parser.add_argument("--scattered", action="store_true")
    parser.add_argument("--peers-python", help="without it, no peer runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        warm_up, times = Path(temporary) / "warm-up", []
        write_tables(warm_up, WARM_UP)
        for count in (options.bids // 10, options.bids):
            folder = Path(temporary) / str(count)
            in_new_process(write_tables, folder, count, options.scattered)
            seconds, used, features, peak = in_new_process(measure, warm_up, folder)
            times.append(seconds)
            cost = f"{seconds:.1f} s ({used:.1f} s of CPU), {peak:.2f} GB"
            print(f"covey, {count:,} bids: {features} features in {cost}", flush=True)
        print(f"Ten times the bids take {times[1] / times[0]:.1f} times as long")
        if options.peers_python:
            script = Path(__file__).with_name("peers.py")
            command = [*LOOPBACK_ONLY, options.peers_python, script, "getml", folder]
            output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
            seconds, features = json.loads(output.splitlines()[-1])
            print(f"getML, {count:,} bids: {features} features in {seconds:.1f} s")
            print(f"covey takes {times[1] / seconds:.2f} of that time")


if __name__ == "__main__":
    main()
