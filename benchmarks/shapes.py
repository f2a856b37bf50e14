"""Generated tasks of awkward shapes. `scale` multiplies the dimension that makes each awkward."""

import numpy as np
import polars as pl

from covey.studies.demo_data import generate_auctions


def numbers(rows, columns, classes=2):
    """Ten columns bear on the target, some through interactions. With no classes it is a number."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((columns, rows), np.float32)
    signal = x[0] - abs(x[1]) + x[2] * x[3] + np.sin(2 * x[4]) + x[5:10].sum(axis=0) / 3
    signal += rng.logistic(scale=0.3, size=rows)
    cuts = np.quantile(signal, np.linspace(0, 1, classes + 1)[1:-1])
    table = pl.DataFrame(x, [f"x{i}" for i in range(columns)], orient="col")
    return table.with_columns(target=np.digitize(signal, cuts) if classes else signal)


def long(scale):
    return {"train": numbers(100_000 * scale, 200)}


def wide(scale):
    return {"train": numbers(200, 2000 * scale)}


def classes(scale):
    table = numbers(2000 * scale, 30, classes=26)
    return {"train": table.with_columns(target=pl.format("class {}", "target"))}


def texts(scale):
    """Texts of 500 words, in which the positive ones favour a hundred of 20,000 words."""
    rng, rows = np.random.default_rng(0), 1000 * scale
    words = np.array(["".join(rng.choice(list("abcdefghilmnoprstu"), 6)) for _ in range(20_000)])
    target, drawn = rng.integers(2, size=rows), rng.zipf(1.2, (rows, 500)) % len(words)
    drawn[target == 1, :6] = rng.integers(500, 600, (target.sum(), 6))
    drawn = rng.permuted(drawn, axis=1)
    return {"train": pl.DataFrame({"text": [" ".join(words[r]) for r in drawn], "target": target})}


def skewed(scale):
    """Auction bids, of which a few bidders make most."""
    bidders, bids = generate_auctions(4000, 200_000 * scale)
    return {"train": bidders.rename({"outcome": "target"}), "bids": bids}


def tables(scale):
    """Ten event tables."""
    rng, rows = np.random.default_rng(0), 1000 * scale
    target = rng.integers(2, size=rows)
    found = {"train": pl.DataFrame({"customer": np.arange(rows), "target": target})}
    for number in range(10):
        owners = rng.integers(rows, size=10 * rows)
        found[f"log{number}"] = pl.DataFrame(
            {
                "customer": owners,
                "time": rng.integers(10**6, size=len(owners)),
                "amount": rng.lognormal(0.1 * target[owners]),
                "kind": rng.choice(list("abcdefgh"), len(owners)),
            }
        )
    return found


def orders(scale):
    """A log alone: seventy events a customer, over a span that makes 12 monthly cutoffs."""
    rng, events = np.random.default_rng(0), 700_000 * scale
    weights = rng.gamma(0.7, size=events // 70)
    offsets = rng.integers(400 * 86_400, size=events) * 10**6
    return pl.DataFrame(
        {
            "customer": rng.choice(len(weights), events, p=weights / weights.sum()),
            "ordered_at": np.datetime64("2023-01-01", "us") + np.sort(offsets),
            "amount": rng.gamma(2, 20, events).round(2),
            "shop": pl.Series([f"shop {c}" for c in "abcdefgh"])[rng.integers(8, size=events)],
        }
    )


SHAPES = {shape.__name__: shape for shape in (long, wide, classes, texts, skewed, tables)}
