"""Where to cut a number into bins. An edge is the lowest value of the bin above it."""

from __future__ import annotations

import math
from decimal import ROUND_FLOOR, Context
from itertools import pairwise

from ponkan.nodes.algorithms.entropy import bits, likelihood
from ponkan.streams.lazy import np
from ponkan.streams.summaries import tile_ends

_TILES, _MOST_SHARP = 40, 10


def tile_edges(ordered: np.ndarray, tiles: int) -> list[float]:
    """For sorted values. Ties stay in the lower tile, unless they reach the top."""
    if not len(ordered) or ordered[0] == ordered[-1]:
        return []
    return np.unique(tile_ends(ordered, tiles)[1]).tolist()


def supervised_edges(
    numbers: np.ndarray,
    classes: np.ndarray,
    weights: np.ndarray | None = None,
    most_bins: int = 250,
    least_share: float = 0,
) -> list[float]:
    """Fayyad and Irani's (1993) cuts: each lowers the classes' entropy the most, and is made only
    if it saves more bits than it takes to describe. The best are made first.

    Numbers are finite, classes count from 0, and a weight counts as so many rows.
    """
    values, places = np.unique(numbers, return_inverse=True)
    width = int(classes.max(initial=0)) + 1
    # Only so many places are tried where a table of them all would be large.
    step = len(values) * width // 2_000_000 + 1
    values, places = values[::step], places // step
    counts = np.bincount(places * width + classes, weights, len(values) * width)
    before = np.vstack([np.zeros(width), counts.reshape(-1, width).cumsum(axis=0)])
    least = least_share * before[-1].sum()
    offers, cuts = _best_cut(before, 0, len(values), least), list[int]()
    while offers and len(cuts) + 1 < most_bins:
        offers.sort()
        _saved, first, cut, stop = offers.pop()
        cuts.append(cut)
        offers += _best_cut(before, first, cut, least) + _best_cut(before, cut, stop, least)
    return values[sorted(cuts)].tolist()


def _best_cut(
    before: np.ndarray, first: int, stop: int, least: float
) -> list[tuple[float, int, int, int]]:
    whole = before[stop] - before[first]
    if stop - first < 2 or whole.sum() <= 1:
        return []
    left = before[first + 1 : stop] - before[first]
    smaller = np.minimum(left.sum(axis=1), (whole - left).sum(axis=1))
    allowed = (smaller >= least) & (smaller > 0)
    saved = np.where(allowed, bits(whole) - bits(left) - bits(whole - left), -np.inf)
    if not allowed[at := int(saved.argmax())]:
        return []
    own, *sides = (
        np.count_nonzero(part) * bits(part) / part.sum()
        for part in (whole, left[at], whole - left[at])
    )
    kinds = int(np.count_nonzero(whole))
    cost = math.log2(whole.sum() - 1) + math.log2(3**kinds - 2) - own + sum(sides)
    return [(saved[at], first, first + 1 + at, stop)] if saved[at] > max(cost, 0) else []


def round_edges(numbers: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> list[float]:
    """Places worth trying for a cut, as round as can be: one near each fortieth of the rows, and
    wherever the classes change sharply."""
    order = numbers.argsort()
    rising, values = numbers[order], np.unique(numbers)
    if len(values) <= _TILES:
        return [_roundest(low, high) for low, high in pairwise(values.tolist())]
    ends = np.union1d(tile_ends(rising, _TILES)[0], rising[[0, -1]])
    gaps, near = list(pairwise(ends.tolist())), len(rising) // _TILES // 5 + 1
    for at in rising.searchsorted(supervised_edges(numbers, classes, weights, _MOST_SHARP)):
        below, above = order[max(0, at - near) : at], order[at : at + near]
        # Only where the likelier class changes at a stroke does the exact place matter.
        if abs(classes[below].mean() - classes[above].mean()) > 0.5:
            below, above = below[-1:], above[:1]
        gaps.append((float(numbers[below[0]]), float(numbers[above[-1]])))
    return sorted({_roundest(low, high) for low, high in gaps})


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits that is above `low`, and at most `high`."""
    if low < 0 <= high:
        return 0.0
    floors = (Context(digits, ROUND_FLOOR).create_decimal(repr(high)) for digits in range(1, 18))
    return next(number for number in map(float, floors) if number > low)


def best_bins(
    counts: np.ndarray, least: np.ndarray, most: int, price: float, trend: int
) -> tuple[float, list[int]]:
    """Joins neighbouring rows of two classes' counts into the bins of the highest likelihood, less
    a price for each cut. Gives its lead over one bin, and where each bin but the first begins.

    A bin has its `least` of either class. The second class's share rises from bin to bin if
    `trend` is 1, and falls if it is −1. The search is exact, by dynamic programming.
    """
    size, before = len(counts), np.vstack([np.zeros(2), counts.cumsum(axis=0)])
    spans = (before[None] - before[:, None]).clip(0)  # by start and stop
    is_bin = ((spans >= least - 1e-9) & (spans > 0)).any(axis=-1)
    if not is_bin[0, size]:
        return 0.0, []
    gains = np.where(is_bin, likelihood(spans), -np.inf)
    shares = trend * spans[..., 1] / spans.sum(axis=-1).clip(1e-300)
    # By the number of cuts, and the start and stop of the last bin.
    best = np.full((most, size + 1, size + 1), -np.inf)
    earlier = np.zeros(best.shape, np.intp)
    best[0, 0] = gains[0]
    for cut in range(1, size):
        follows = shares[:cut, cut, None] <= shares[cut]
        options = np.where(follows, best[:-1, :cut, cut, None], -np.inf)
        best[1:, cut], earlier[1:, cut] = options.max(1) + gains[cut] - price, options.argmax(1)
    cuts, start = divmod(int(best[..., size].argmax()), size + 1)
    lead, stop, starts = best[cuts, start, size] - gains[0, size], size, []
    for left in range(cuts, 0, -1):
        starts.append(start)
        start, stop = int(earlier[left, start, stop]), start
    return float(lead), starts[::-1]
