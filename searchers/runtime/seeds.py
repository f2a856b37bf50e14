"""Every piece of work has a seed of its own, so that no random state needs saving."""

import hashlib


def derive_seed(seed: int, *path: str | int) -> int:
    """Return a seed below 2**30 that follows from the study's seed and the work's name."""
    digest = hashlib.sha256("/".join(map(str, (seed, *path))).encode()).digest()
    return int.from_bytes(digest[:4]) >> 2
