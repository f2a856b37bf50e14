"""Generated auction bids, shaped like the files of Kaggle's "Human or Robot?" competition.

Bots tend to bid more, answer rivals sooner, sleep less, change address more often and favour
some countries and devices. Each habit is drawn for each bidder from overlapping distributions,
so that no single feature tells them from busy humans.
"""

from dataclasses import dataclass
from itertools import product
from string import ascii_lowercase

import numpy as np
import polars as pl

from ..features._utils.arrays import Floats, Ints, Mask

#: Time is masked as in the competition: integers too large for a float, in an unnamed unit.
DAY = 86_400 * 10**9 / 19
START = 9_631_916_842_105_263
BLOCK_DAYS, PERIOD_DAYS, BLOCKS = 3, 14, 3
BOT_SHARE, IDLE_SHARE, BUSIEST_SHARE = 0.051, 0.014, 0.067
COUNTRIES = ["".join(pair) for pair in product(ascii_lowercase, repeat=2)][::3][:199]
MERCHANDISE = [
    *("jewelry", "sporting goods", "mobile", "home goods", "office equipment"),
    *("books and music", "computers", "furniture", "clothing", "auto parts"),
]


@dataclass(frozen=True)
class _Crowd:
    """Who is a bot, who made each bid, and the source of randomness."""

    random: np.random.Generator
    bots: Mask
    bidder: Ints

    def habit(self, human: float, bot: float) -> Mask:
        """Mark the bids that follow a habit, given the median rate of humans and of bots."""
        usual = np.where(self.bots, bot, human)
        odds = usual / (1 - usual) * self.random.lognormal(0, 1.2, len(usual))
        rates: Floats = odds / (1 + odds)
        return self.random.random(len(self.bidder)) < rates[self.bidder]

    def popular(self, values: int, draws: int | None = None) -> Ints:
        """Draw from a heavy tail, in which 0 is the commonest value; by default once a bid."""
        spread = self.random.random(len(self.bidder) if draws is None else draws)
        return (3 * (1 + values / 3) ** spread - 3).astype(np.int64)

    def usual(self, values: int, straying: Mask, favoured: int = 0) -> Ints:
        """Give each bidder a value of their own, which half of the bots pick from `favoured`."""
        own = self.popular(values, len(self.bots))
        if favoured:
            follows = self.bots & (self.random.random(len(own)) < 0.5)
            own[follows] = 5 + 4 * self.random.integers(favoured, size=follows.sum())
        return np.where(straying, self.popular(values), own[self.bidder])


def generate_auctions(
    bidders: int = 6614, bids: int = 300_000, seed: int = 0
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the bidders, with `outcome` 1 for a bot, and their bids in order of time.

    The competition's own size is 6,614 bidders and 7,656,334 bids.
    """
    random = np.random.default_rng(seed)
    bots = random.permutation(bidders) < max(round(BOT_SHARE * bidders), 1)
    crowd = _Crowd(random, bots, np.repeat(np.arange(bidders), _bid_counts(random, bots, bids)))
    people = pl.DataFrame(
        {name: _tokens(random, bidders, 37) for name in ("bidder_id", "payment_account", "address")}
    ).with_columns(outcome=bots.astype(np.int64))

    auctions = max(int(15_051 * (bids / 7_656_334) ** 0.6), 1)
    auction = crowd.usual(auctions, crowd.habit(0.7, 0.55))
    time = _times(crowd, auction)
    order = np.argsort(time, kind="stable")
    many = max(bids, 100)
    choices: dict[str, tuple[pl.Series | list[str], Ints]] = {
        "bidder_id": (people["bidder_id"], crowd.bidder),
        "auction": (_tokens(random, auctions, 5), auction),
        "merchandise": (MERCHANDISE, crowd.usual(len(MERCHANDISE), np.zeros(bids, bool))),
        "device": (
            [f"phone{number}" for number in range(7351)],
            crowd.usual(7351, crowd.habit(0.4, 0.4), favoured=12),
        ),
        "country": (COUNTRIES, crowd.usual(len(COUNTRIES), crowd.habit(0.2, 0.25), favoured=8)),
        "ip": (_addresses(random, many), _roaming(crowd, many, crowd.habit(0.25, 0.45))),
        "url": (_tokens(random, many, 15), _roaming(crowd, many, crowd.habit(0.25, 0.15))),
    }
    log = pl.DataFrame(
        {name: pl.Series(names).gather(codes[order]) for name, (names, codes) in choices.items()}
    )
    log.insert_column(0, pl.Series("bid_id", np.arange(bids)))
    log.insert_column(5, pl.Series("time", time[order]))
    blank = pl.Series(random.random(bids) < 0.001)
    return people, log.with_columns(country=pl.when(~blank).then("country"))


def _bid_counts(random: np.random.Generator, bots: Mask, bids: int) -> Ints:
    """Share the bids out with a heavy tail. A few humans make none, and one makes the most."""
    appetite = np.where(
        bots, random.lognormal(5.6, 1.7, len(bots)), random.lognormal(3.0, 2.4, len(bots))
    )
    humans = np.flatnonzero(~bots)
    appetite = np.minimum(appetite, np.quantile(appetite, 0.998))
    appetite[humans[:1]] = max(BUSIEST_SHARE * appetite.sum(), 2 * appetite.max())
    appetite[humans[1:][: round(IDLE_SHARE * len(bots))]] = 0
    first = (appetite > 0) & (bids >= len(bots))
    return np.asarray(first + random.multinomial(bids - first.sum(), appetite / appetite.sum()))


def _times(crowd: _Crowd, auction: Ints) -> Ints:
    """Place bids in the blocks, mostly in waking hours, and some just after a rival's bid."""
    random, bidder = crowd.random, crowd.bidder
    peak = random.normal(0.75, 0.08, len(crowd.bots))
    hour = np.where(
        crowd.habit(0.2, 0.45), random.random(len(bidder)), random.normal(peak[bidder], 0.14)
    )
    block = auction % BLOCKS
    days: Floats = PERIOD_DAYS * block + random.integers(BLOCK_DAYS, size=len(bidder)) + hour % 1
    order = np.lexsort((days, auction))
    answers = crowd.habit(0.05, 0.15)[order][1:] & (np.diff(auction[order]) == 0)
    delays = random.exponential(6 / 86_400, answers.sum())
    days[order[1:][answers]] = days[order[:-1][answers]] + delays
    return START + (days * 86_400).astype(np.int64) * 10**9 // 19


def _roaming(crowd: _Crowd, values: int, fresh: Mask) -> Ints:
    """Values such as addresses: fresh ones, a few of the bidder's own, and some shared ones."""
    count = len(fresh)
    own = crowd.random.integers(values, size=len(crowd.bots))[crowd.bidder] + crowd.popular(6)
    known = np.where(crowd.habit(0.15, 0.15), crowd.popular(values // 50), own % values)
    return np.where(fresh, crowd.random.integers(values, size=count), known)


def _tokens(random: np.random.Generator, count: int, length: int) -> pl.Series:
    """Distinct strings of letters and digits, each starting with a letter."""
    symbols = np.frombuffer(f"{ascii_lowercase}0123456789".encode(), np.uint8)
    digits = random.integers(36, size=(count, length), dtype=np.uint8)
    digits[:, 0] %= 26
    serial = random.permutation(count)
    for place in range(1, min(length, 6)):
        serial, digits[:, place] = np.divmod(serial, 36)
    return pl.Series(symbols[digits].view(f"S{length}").ravel()).cast(pl.String)


def _addresses(random: np.random.Generator, count: int) -> pl.Series:
    octets = pl.DataFrame(random.integers(256, size=(count, 4), dtype=np.uint8))
    return octets.select(pl.concat_str(pl.all(), separator=".")).to_series()
