"""The compiled loops of scoring. Each row's answer depends on that row alone."""

import numpy as np

from ponkan.nodes.learn.kernels.compiling import kernel

LANES = 8
TILE = 512


@kernel
def add_leaves(
    units: np.ndarray,
    roots: np.ndarray,
    unit: np.ndarray,
    threshold: np.ndarray,
    right: np.ndarray,
    leaf: np.ndarray,
    values: np.ndarray,
    places: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Adds each tree's leaf to `totals`. Narrow leaves take its columns in turn, tree by tree.

    Several rows go down together and without branches, so that none waits for memory alone. A leaf
    sends every row to the right, which is itself.
    """
    width = values.shape[1]
    for tree in range(len(roots)):
        column = tree * width % totals.shape[1]
        for first in range(0, len(units), LANES):
            for lane in range(LANES):
                places[lane] = roots[tree]
            moved = np.uint64(1)
            while moved:
                moved = np.uint64(0)
                for lane in range(LANES):
                    at = np.uint64(places[lane])
                    goes_left = np.uint64(units[np.uint64(first + lane), unit[at]] <= threshold[at])
                    other = np.uint64(right[at])
                    step = other - goes_left * (other - at - np.uint64(1))
                    moved |= step ^ at
                    places[lane] = step
            for lane in range(LANES):
                row = leaf[places[lane]]
                for each in range(width):
                    totals[first + lane, column + each] += values[row, each]


@kernel
def find_nearest(
    queries: np.ndarray,
    tiles: np.ndarray,
    lengths: np.ndarray,
    used: np.ndarray,
    scores: np.ndarray,
    best: np.ndarray,
    nearest: np.ndarray,
) -> None:
    """Keeps each query's least |row|²/2 − row·query in `best`, in order. Earlier rows win ties.

    `tiles` is tile by unit by row. A query's zeros, which most indicators are, cost nothing.
    """
    last = best.shape[1] - 1
    for tile in range(len(tiles)):
        rows = tiles[tile]
        for at in range(len(queries)):
            query, count = queries[at], 0
            for unit in range(len(query)):
                used[count] = unit
                count += query[unit] != 0
            for row in range(TILE):
                scores[row] = lengths[tile, row]
            for start in range(0, count - 3, 4):
                a, b, c, d = used[start], used[start + 1], used[start + 2], used[start + 3]
                qa, qb, qc, qd = query[a], query[b], query[c], query[d]
                for row in range(TILE):
                    dot = qa * rows[a, row] + qb * rows[b, row]
                    scores[row] -= dot + qc * rows[c, row] + qd * rows[d, row]
            for rest in range(count - count % 4, count):
                a = used[rest]
                qa = query[a]
                for row in range(TILE):
                    scores[row] -= qa * rows[a, row]
            worst, closer = best[at, last], False
            for row in range(TILE):
                closer |= scores[row] < worst
            for row in range(TILE if closer else 0):
                if scores[row] < worst:
                    place = last
                    while place and best[at, place - 1] > scores[row]:
                        best[at, place] = best[at, place - 1]
                        nearest[at, place] = nearest[at, place - 1]
                        place -= 1
                    best[at, place], nearest[at, place] = scores[row], tile * TILE + row
                    worst = best[at, last]
