"""CHAID (Kass, 1980) and Exhaustive CHAID (Biggs, de Ville and Suen, 1991), as Modeler grows them.

A split's figures are χ² or F, its freedom, the Bonferroni factor and the adjusted p.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ponkan.nodes.algorithms.design_effects import DesignEffects
from ponkan.nodes.algorithms.training_data import TrainingData
from ponkan.nodes.algorithms.trees import significance
from ponkan.nodes.algorithms.trees.growing import unordered
from ponkan.nodes.algorithms.trees.tree import ABOVE_ALL, MOST_TRIALS, Split, Test, Tree
from ponkan.streams.cores import each_column
from ponkan.streams.lazy import np


@dataclass(frozen=True)
class Method:
    """What the user chose."""

    is_exhaustive: bool
    split_alpha: float
    merge_alpha: float
    adjusts: bool
    intervals: int
    limits: significance.Limits


class _Candidate(NamedTuple):
    p: float  # adjusted
    lead: float  # decides where p is too small for a float
    field: int
    groups: list[list[int]]  # of the field's categories
    figures: tuple[float, ...]


def grow(
    training: TrainingData, effects: DesignEffects, method: Method, check: Callable[[], None]
) -> Tree:
    """Its counts and values are yet to be filled in."""
    finder = _Finder(training, effects, method, check)
    return significance.grow(training, np.arange(len(training)), method.limits, finder.find, check)


def interval_ends(column: np.ndarray, frequencies: np.ndarray | None, count: int) -> np.ndarray:
    """The greatest value of each interval. Equal values go where their mean rank falls."""
    known = ~np.isnan(column)
    values, sizes = np.unique(column[known], return_counts=True)
    if frequencies is not None:
        sizes = np.bincount(values.searchsorted(column[known]), frequencies[known])
    intervals = count * (sizes.cumsum() - (sizes - 1) / 2) // (sizes.sum() + 1)
    return values[np.append(intervals[1:] != intervals[:-1], True)]


@lru_cache(4096)
def bonferroni(categories: int, groups: int, is_set: bool, has_gap: bool) -> int:
    """In how many ways the categories could have been merged into so many groups."""
    if is_set:  # Stirling's number of the second kind
        terms = (
            (-1) ** i * math.comb(groups, i) * (groups - i) ** categories for i in range(groups)
        )
        return sum(terms) // math.factorial(groups)
    if has_gap:
        return math.comb(categories - 2, groups - 2) + groups * math.comb(
            categories - 2, groups - 1
        )
    return math.comb(categories - 1, groups - 1)


class _Finder:
    def __init__(
        self,
        training: TrainingData,
        effects: DesignEffects,
        method: Method,
        check: Callable[[], None],
    ) -> None:
        self.effects = effects
        self.training, self.method, self.is_set = training, method, unordered(training)
        self.least = training.row_cases.sum() * method.limits.min_child / 100
        self.test, self.check = (
            significance.chi_square if training.classes else significance.anova,
            check,
        )

        def categorised(field: int) -> tuple[np.ndarray, np.ndarray]:
            column, coder = training.features[:, field], training.encoder.coders[field]
            ends = np.arange(len(coder.values), dtype=float)
            if coder.is_number or coder.is_ranked:
                ends = interval_ends(column, training.frequencies, method.intervals)
            # A gap sorts after every number, and so is the last category.
            return ends, ends.searchsorted(column).astype(np.min_scalar_type(len(ends)))

        fields = each_column(categorised, range(len(self.is_set)), len(training))
        self.ends, self.codes = zip(*fields, strict=True)

    def find(self, rows: np.ndarray) -> tuple[Split, np.ndarray] | None:
        training, candidates = self.training, []
        targets, classes = training.targets[rows], training.classes
        weights = None if training.weights is None else training.weights[rows]
        frequencies = None if training.frequencies is None else training.frequencies[rows]
        effects = self.effects.among(rows)
        for field, column in enumerate(self.codes):
            self.check()
            codes, count = column[rows], len(self.ends[field]) + 1
            table = (
                significance.cross_table(codes, count, targets, classes, weights) / effects[field]
            )
            if candidate := self._candidate(field, table, np.bincount(codes, frequencies, count)):
                candidates.append(candidate)
        candidates.sort(key=lambda each: (each.p, -each.lead))
        if not candidates or candidates[0].p > self.method.split_alpha:
            return None
        field, groups = candidates[0].field, candidates[0].groups
        ends = self.ends[field]
        ways = np.full(len(ends) + 1, -1, np.int16)
        for way, group in enumerate(groups):
            ways[group] = way
        branches, listed = ways[self.codes[field][rows]], np.flatnonzero(ways[:-1] >= 0)
        if self.is_set[field]:
            test = Test(field, listed.tolist(), ways[listed].tolist(), True)
        else:
            lasts = listed[np.append(np.diff(ways[listed]) != 0, True)]
            test = Test(field, [*ends[lasts[:-1]], ABOVE_ALL], ways[lasts].tolist())
        gap = ways[-1] if ways[-1] >= 0 else np.bincount(branches, weights).argmax()
        trials = np.array([[c.field, math.nan, *c.figures] for c in candidates[:MOST_TRIALS]])
        return Split([test], len(groups), int(gap), trials), branches

    def _candidate(self, field: int, table: np.ndarray, sizes: np.ndarray) -> _Candidate | None:
        present, is_set, method = np.flatnonzero(sizes), bool(self.is_set[field]), self.method
        if (count := len(present)) < 2:
            return None
        has_gap = bool(sizes[-1]) and not is_set
        table, sizes = table[present], sizes[present]

        def merging(groups: list[list[int]], floats: bool = False) -> _Merging:
            return _Merging(table, sizes, groups, self.test, is_set, floats)

        groups = self._alike(merging([[at] for at in range(count - has_gap)]), 2 - has_gap)
        floats = has_gap
        if has_gap:  # The gap joins its likest group, unless it says more on its own.
            apart = merging(groups := [*groups, [count - 1]], floats)
            if len(groups) > 2:
                joined = merging(groups, floats)
                joined.merge(*joined.likest(np.arange(len(groups)) == len(groups) - 1)[1:])
                if joined.strength() >= apart.strength():
                    groups, floats = joined.groups(), False
        # Modeler merges by the limit in whole rows, and then holds the branches to the exact one.
        final = merging(groups, floats)
        while (
            final.count > 1 and (is_small := final.alive & (final.sizes < round(self.least))).any()
        ):
            final.merge(*final.likest(is_small)[1:])
        if final.count < 2 or final.sizes[final.alive].min() < self.least:
            return None
        statistic, freedom, p = map(float, self.test(final.table[final.alive]))
        if not method.adjusts:
            factor = 1
        elif method.is_exhaustive:
            factor = count * (count**2 - 1 if is_set else count - 1) // 2
        else:
            factor = bonferroni(count, final.count, is_set, has_gap)
        size = float(min(factor, int(sys.float_info.max)))
        p, lead = min(p * size, 1.0), statistic * (1 if self.training.classes else freedom)
        groups = [present[group].tolist() for group in final.groups()]
        figures = statistic, freedom, size, p
        return _Candidate(p, lead - 2 * math.log(factor), field, groups, figures)

    def _alike(self, merging: _Merging, fewest: int) -> list[list[int]]:
        """Merges the likest pair until all differ. Exhaustive goes on, and keeps the best step."""
        if not self.method.is_exhaustive:
            while (
                merging.count > fewest and (pair := merging.likest())[0] > self.method.merge_alpha
            ):
                merging.merge(*pair[1:])
            return merging.groups()
        best, groups = (-math.inf, 0.0), merging.groups()
        while merging.count > 1:
            if (strength := merging.strength()) >= best:
                best, groups = strength, merging.groups()
            merging.merge(*merging.likest()[1:])
        return groups


class _Merging:
    """Groups of categories, with the p of every pair that may merge.

    In an ordered field those are neighbours; and if the last group `floats`, it and any other.
    """

    def __init__(
        self,
        table: np.ndarray,
        sizes: np.ndarray,
        groups: list[list[int]],
        test: Callable[[np.ndarray], tuple[np.ndarray, ...]],
        is_set: bool,
        floats: bool,
    ) -> None:
        self._members, self.count = [list(group) for group in groups], len(groups)
        self.table = np.array([table[group].sum(axis=0) for group in groups])
        self.sizes = np.array([sizes[group].sum() for group in groups])
        self.alive, self._test = np.ones(self.count, bool), test
        self._p = np.full((self.count, self.count), -1.0)
        places = np.arange(self.count)
        self._may_merge = (abs(places[:, None] - places) == 1) | is_set
        self._floating = self.count - 1 if floats else -1
        if floats:
            self._may_merge[-1] = self._may_merge[:, -1] = True
        self._compare(*np.triu(self._may_merge, 1).nonzero())

    def groups(self) -> list[list[int]]:
        return [sorted(group) for group in self._members if group]

    def strength(self) -> tuple[float, float]:
        statistic, _freedom, p = self._test(self.table[self.alive])
        return -float(p), float(statistic)

    def likest(self, among: np.ndarray | None = None) -> tuple[float, int, int]:
        """The p and places of a pair, of which at least one is `among` these."""
        p = self._p if among is None else np.where(among[:, None] | among, self._p, -1)
        one, other = divmod(int(p.argmax()), len(p))
        return p[one, other], one, other

    def merge(self, one: int, other: int) -> None:
        self._members[one] += self._members[other]
        self._members[other], self.alive[other], self.count = [], False, self.count - 1
        self.table[one] += self.table[other]
        self.sizes[one] += self.sizes[other]
        if other != self._floating:
            self._may_merge[one] |= self._may_merge[other]
            self._may_merge[:, one] = self._may_merge[one]
        self._p[other] = self._p[:, other] = -1
        others = np.flatnonzero(self._may_merge[one] & self.alive)
        others = others[others != one]
        self._compare(np.minimum(others, one), np.maximum(others, one))

    def _compare(self, ones: np.ndarray, others: np.ndarray) -> None:
        self._p[ones, others] = self._test(self.table[np.column_stack([ones, others])])[2]
