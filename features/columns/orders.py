"""The order that a category's levels have by nature: poor, fair, good."""

import re
from collections.abc import Collection

#: Each scale runs from low to high. Words that share a step are joined by `|`.
SCALES = [
    "very poor|very bad|terrible, poor|po|bad, below average, fair|fa, "
    "average|ta|typical|ok|acceptable|acc, above average, good|gd, very good|vgood|great, "
    "excellent|ex, outstanding",
    "very low|vlow, low|lo, medium|med|mid|middle|moderate|normal|average|avg, high|hi, "
    "very high|vhigh, critical|extreme",
    "tiny|xs, small|s, medium|med|m, large|big|l, very large|extra large|xl, huge|xxl",
    "minor|mild|slight|light, moderate|medium, major|severe|serious|heavy, critical|fatal",
    "never, rarely|seldom, occasionally, sometimes, often|frequently, usually, always",
    "strongly disagree, disagree, somewhat disagree, neutral, somewhat agree, agree, "
    "strongly agree",
    "very dissatisfied, dissatisfied|negative, neutral, satisfied|positive, very satisfied",
    "freezing, cold, cool, mild, warm, hot, boiling hot",
    "beginner|novice|junior, intermediate|mid, advanced|senior, expert, master, grandmaster",
    "primary, secondary|high school, tertiary|college|associate, bachelor|bachelors, "
    "master|masters, doctorate|phd",
    "bronze, silver, gold, platinum, diamond",
    "first, second, third, fourth, fifth",
    "zero, one, two, three, four, five, six, seven, eight, nine, ten, eleven, twelve",
    "monday|mon, tuesday|tue, wednesday|wed, thursday|thu, friday|fri, saturday|sat, sunday|sun",
    "january|jan, february|feb, march|mar, april|apr, may, june|jun, july|jul, august|aug, "
    "september|sep, october|oct, november|nov, december|dec",
    "a, b, c, d, e, f, g, h, i, j",
]
_STEPS = [
    {word: step for step, words in enumerate(scale.split(", "), 1) for word in words.split("|")}
    for scale in SCALES
]
#: These lie below any scale.
_ABSENT = {"na": 0, "none": 0, "no": 0}
_RANGE = re.compile(r"(<|under|less than)?[\s>=\[($€£]*(-?\d+(?:\.\d+)?)")


def natural_order(levels: Collection[str]) -> dict[str, float]:
    """Give each level its step on a known scale, or among ranges such as `18-25`; or nothing."""
    plain = {level: level.strip().lower().replace("_", " ") for level in levels}
    needed = set(plain.values()) - set(_ABSENT)
    if len(needed) < 2:
        return {}
    for steps in _STEPS:
        if needed <= steps.keys():
            return {level: (_ABSENT | steps)[word] for level, word in plain.items()}
    starts = {}
    for word in needed:
        if not (match := _RANGE.match(word)):
            return {}
        starts[word] = float(match[2]), not match[1], word
    ranks = {word: rank for rank, word in enumerate(sorted(needed, key=starts.__getitem__), 1)}
    return {level: ranks.get(word, 0) for level, word in plain.items()}
