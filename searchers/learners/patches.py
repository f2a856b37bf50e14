"""Cuts a long table into overlapping patches, each small enough for an exact kernel model."""

from typing import TypeAlias

import numpy as np

from ...features._utils.arrays import Floats, Ints, some_of

#: A patch holds this many times the rows that it answers for, so that it sees past its borders.
OVERLAP = 2.5
#: The centres are placed by so many steps of k-means, on so many rows for each.
STEPS, ROWS_PER_CENTRE = 3, 25
#: Centres that are nearer to each other than this are one.
SAME_PLACE = 1e-6
#: Bounds the memory of the distances to the centres.
CHUNK_ROWS = 4096

#: The centres, and each patch's rows, of shape (patches, size).
Patches: TypeAlias = tuple[Floats, Ints]


def cut_patches(points: Floats, size: int, seed: int) -> tuple[Patches, Ints]:
    """Return patches of `size` rows, and the patch that answers for each row.

    A patch holds the rows that are nearest to its centre, and then those nearest to its borders.
    """
    from scipy.spatial.distance import cdist

    rng, count = np.random.default_rng(seed), int(np.ceil(OVERLAP * len(points) / size))
    some = points[rng.permutation(len(points))[: ROWS_PER_CENTRE * count]]
    centres = some[some_of(len(some), count)].copy()
    for _ in range(STEPS):
        homes, sums = nearest_centres(some, centres), np.zeros_like(centres)
        np.add.at(sums, homes, some)
        sizes = np.bincount(homes, minlength=len(centres))[:, None]
        centres = np.where(sizes > 0, sums / sizes.clip(1), centres)
    used, homes = np.unique(nearest_centres(points, centres), return_inverse=True)
    # Copies of a row can hold two centres, between which only rounding would choose.
    twins = (cdist(centres[used], centres[used]) < SAME_PLACE).argmax(axis=1)
    distinct, places = np.unique(twins, return_inverse=True)
    centres, homes = centres[used[distinct]], places[homes]
    lengths, coarse = np.square(centres).sum(axis=1), points.astype(np.float32)
    at_home = lengths[homes] - 2 * np.einsum("rc,rc->r", points, centres[homes])
    rows = np.empty((len(centres), size), np.int32)
    for patch, centre in enumerate(centres):
        gaps = np.linalg.norm(centres - centre, axis=1)[homes] + 1e-9
        beyond = (lengths[patch] - 2 * (coarse @ centre.astype(np.float32)) - at_home) / gaps
        beyond[homes == patch] = -np.inf
        rows[patch] = np.argpartition(beyond, size - 1)[:size]
    return (centres, rows), homes


def nearest_centres(points: Floats, centres: Floats) -> Ints:
    halves = np.square(centres).sum(axis=1) / 2
    chunks = np.array_split(points, 1 + len(points) // CHUNK_ROWS)
    return np.concatenate([(chunk @ centres.T - halves).argmax(axis=1) for chunk in chunks])
