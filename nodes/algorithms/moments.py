"""Means, medians and deviations of weighted cases, gathered a piece at a time. NaN is undefined."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

from ponkan.nodes.algorithms.counting import Cases
from ponkan.streams import spool
from ponkan.streams.lazy import np, pd


def present(values: np.ndarray) -> np.ndarray:
    missing = np.isnan(values)
    return values[~missing] if missing.any() else values


def centre(pieces: Iterable[tuple[Cases, np.ndarray]]) -> tuple[float, float, float]:
    """The first value, the mean less that (so that a constant's is exact), and the cases."""
    first, shift, total = math.nan, 0.0, 0.0
    for cases, values in pieces:
        if len(values):
            first = first if total else values[0]
            shift, total = shift + cases.weighed(values - first).sum(), total + cases.total
    return first, ratio(shift, total), total


def mean_and_deviation(pieces: Iterable[tuple[Cases, np.ndarray]]) -> tuple[float, float]:
    """With n - 1. The pieces are gone through twice."""
    first, shift, total = centre(pieces)
    squares = 0.0
    for cases, values in pieces:
        centred = values - first
        centred -= shift
        squares += np.einsum("i,i", cases.weighed(centred), centred)
    return float(first + shift), math.sqrt(ratio(squares, total - 1))


@dataclass(frozen=True)
class Moments:
    """For each group of rows: its cases, its mean as `starts + shifts`, and its sum of squares."""

    counts: np.ndarray
    starts: np.ndarray
    shifts: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, codes: np.ndarray, size: int, cases: Cases) -> Moments:
        # From one of each group's own values, so that a constant group has no variance at all.
        starts, sums, squares = np.zeros((3, size))
        for own, groups in spool.pieces(values, codes):
            starts[groups] = own
        for some, own, groups in cases.pieces(values, codes):
            sums += np.bincount(groups, some.weighed(own - starts[groups]), size)
        counts = spool.totals_by(codes, cases.weights, size)
        with np.errstate(all="ignore"):
            shifts = sums / counts
        for some, own, groups in cases.pieces(values, codes):
            centred = own - starts[groups] - shifts[groups]
            squares += np.bincount(groups, some.weighed(np.square(centred, out=centred)), size)
        return cls(counts, starts, shifts, squares)

    @property
    def means(self) -> np.ndarray:
        return self.starts + self.shifts

    @property
    def deviations(self) -> np.ndarray:
        return np.sqrt(self.squares / np.where(self.counts > 1, self.counts - 1, np.nan))


def median_and_mode(column: np.ndarray, cases: Cases) -> tuple[float, float]:
    """Of one or more numbers, with no gaps."""
    # Two values share the middle if half the cases, but for rounding, lie on each side.
    halves = cases.total / 2 * np.array([1 - 1e-12, 1 + 1e-12])
    middle: list[float] = []
    before, most, mode = 0, 0, math.nan
    for values, counts in cases.by_value(column):
        below = before + counts.cumsum()
        places = below.searchsorted(halves[len(middle) :])
        middle += values[places[places < len(values)]].tolist()
        if counts.max() > most:  # the smallest, on a tie
            most, mode = counts.max(), float(values[counts.argmax()])
        before = below[-1]
    return sum(middle) / 2, mode


def by_group(
    statistic: str, values: np.ndarray, codes: np.ndarray, size: int, cases: Cases
) -> np.ndarray:
    """Each group's "sum", "mean", "median", "min" or "max", or else its deviation, gaps aside."""
    known, found = ~np.isnan(values), np.full(size, np.nan)
    values, codes = (spool.picked(each, known) for each in (values, codes))
    cases = cases.where(known)
    if statistic in ("min", "max"):
        for piece in spool.pieces(codes, values):
            (np.fmin if statistic == "min" else np.fmax).at(found, *piece)
        return found
    if statistic == "median":
        for code, rows in pd.Series(codes).groupby(codes).indices.items():
            own = Cases(len(rows), None if cases.weights is None else cases.weights[rows])
            found[code] = median_and_mode(values[rows], own)[0]
        return found
    moments = Moments.of(values, codes, size, cases)
    if statistic == "sum":
        sums = (np.bincount(at, c.weighed(own), size) for c, at, own in cases.pieces(codes, values))
        return np.where(moments.counts, sum(sums), np.nan)
    return moments.means if statistic == "mean" else moments.deviations


def ratio(top: float, bottom: float) -> float:
    return float(top / bottom) if bottom > 0 else math.nan
