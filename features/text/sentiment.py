"""VADER's scores, with its rules run only where a word of its lexicon stands.

Its own loop visits every character and word in Python, and copies the whole text several times
for each word that it knows. The results are the same.
"""

from functools import cache, lru_cache
from itertools import compress
from types import SimpleNamespace
from typing import Any

from vaderSentiment.vaderSentiment import BOOSTER_DICT, SentimentIntensityAnalyzer, SentiText

#: VADER's rules look this many words back from a word, and less far ahead.
_REACH = 3


def polarity(text: str) -> dict[str, float]:
    """The same as `SentimentIntensityAnalyzer().polarity_scores(text)`."""
    analyser = _analyser()
    if (not text.isascii() and not analyser.emojis.keys().isdisjoint(text)) or not text.strip():
        return dict(analyser.polarity_scores(text))
    words, lowered, shouted, felt = zip(*map(_read, text.split()), strict=True)
    stressed = any(shouted) and not all(shouted)
    valences = [0.0] * len(words)
    for place in compress(range(len(words)), felt):
        if lowered[place : place + 2] != ("kind", "of"):
            start = max(place - _REACH, 0)
            near = words[start : place + _REACH]
            window = SimpleNamespace(words_and_emoticons=near, is_cap_diff=stressed)
            (valences[place],) = analyser.sentiment_valence(
                0, window, words[place], place - start, []
            )
    if "but" in lowered:
        valences = analyser._but_check(words, valences)
    return dict(analyser.score_valence(valences, text))


@lru_cache(1 << 16)
def _read(token: str) -> tuple[str, str, bool, bool]:
    """A token's word as written and in lower case, if it is in capitals, and if it has a value."""
    (word,) = SentiText(token).words_and_emoticons
    lower = word.lower()
    return word, lower, word.isupper(), lower in _analyser().lexicon and lower not in BOOSTER_DICT


@cache
def _analyser() -> Any:
    return SentimentIntensityAnalyzer()
