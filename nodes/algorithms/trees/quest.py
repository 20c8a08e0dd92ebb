"""QUEST (Loh and Shih, 1997): a test picks the field, and a discriminant its threshold.

A split's figures are its test (0 for F, 1 for χ², 2 for Levene's, 3 for χ² of whether the value is
missing), the statistic, its first freedom and p times the number of tests.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from ponkan.nodes.algorithms.design_effects import DesignEffects
from ponkan.nodes.algorithms.training_data import TrainingData
from ponkan.nodes.algorithms.trees import significance
from ponkan.nodes.algorithms.trees.growing import between, unordered
from ponkan.nodes.algorithms.trees.tree import ABOVE_ALL, MOST_TRIALS, Split, Test, Tree
from ponkan.streams.lazy import np

_F, _CHI_SQUARE, _LEVENE, _GAPS = range(4)


@dataclass(frozen=True)
class Method:
    """What the user chose."""

    alpha: float
    gap_branches: bool
    limits: significance.Limits


def grow(
    training: TrainingData,
    rows: np.ndarray,
    effects: DesignEffects,
    method: Method,
    check: Callable[[], None],
) -> Tree:
    """Its counts and values are yet to be filled in."""
    least = training.row_cases[rows].sum() * method.limits.min_child / 100
    find = partial(_find, training, effects, method, least)
    return significance.grow(training, rows, method.limits, find, check)


def _find(
    training: TrainingData, effects: DesignEffects, method: Method, least: float, rows: np.ndarray
) -> tuple[Split, np.ndarray] | None:
    is_set, classes = unordered(training), training.classes
    alpha, effect = method.alpha, effects.among(rows)
    targets, weights, sizes = training.targets[rows], training.row_weights[rows], training.row_cases

    def known(field: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        column = training.features[:, field][rows]
        has = ~np.isnan(column)
        return (
            (column, targets, weights) if has.all() else (column[has], targets[has], weights[has])
        )

    def tested(field: int, kind: int) -> Iterator[list[float]]:
        column, own, weight = known(field)
        tests = [(kind, column, own, weight)]
        if method.gap_branches and kind != _LEVENE and len(column) < len(rows):
            tests.append((_GAPS, np.isnan(training.features[:, field][rows]) * 1, targets, weights))
        for test, column, own, weight in tests:
            if figures := _tested(test, column, own, weight / effect[field], classes):
                yield [field, math.nan, test, *figures]

    def ranked(tests: dict[int, int], others: int) -> list[list[float]]:
        trials = [trial for at, kind in tests.items() for trial in tested(at, kind)]
        for trial in trials:
            trial[-1] = min(1.0, trial[-1] * (len(trials) + others))
        return sorted(
            trials,
            key=lambda trial: (trial[-1], -trial[3] * trial[4] ** (trial[2] in (_F, _LEVENE))),
        )

    trials = ranked({at: _CHI_SQUARE if own else _F for at, own in enumerate(is_set)}, 0)
    if trials and trials[0][-1] >= alpha:  # the classes may still differ in spread
        trials = ranked(dict.fromkeys(np.flatnonzero(~is_set).tolist(), _LEVENE), len(trials))
    # A field whose split would leave a branch too small gives way to the next.
    while trials and trials[0][-1] < alpha:
        field = int(trials[0][0])
        column = training.features[:, field][rows]
        if trials[0][2] == _GAPS:
            split, branches = Split.of_gaps(field), np.isnan(column) * 1
        else:
            test = (_set_test if is_set[field] else _range_test)(field, *known(field), classes)
            branches = np.array([*test.ways, 2])[np.searchsorted(test.edges, column)]
            gap = _gaps_branch(significance.cross_table(branches, 3, targets, classes, weights))
            split, branches = Split([test], 2, gap), np.where(branches == 2, gap, branches)
            trials[0][1] = math.nan if is_set[field] else test.edges[0]
        if (smallest := np.bincount(branches, sizes[rows], 2).min()) and smallest >= least:
            return split._replace(trials=np.array(trials[:MOST_TRIALS])), branches
        trials.pop(0)
    return None


def _tested(
    kind: int, column: np.ndarray, targets: np.ndarray, weights: np.ndarray, classes: int
) -> list[float]:
    if not (len(column) and np.ptp(column) and np.ptp(targets)):
        return []
    if kind in (_CHI_SQUARE, _GAPS):
        table = _by_value(column, targets, weights, classes)[1]
        return [*map(float, significance.chi_square(table))]
    column = column - column.mean()
    table = significance.cross_table(targets, classes, column, 0, weights)
    if kind == _LEVENE:
        means = table[:, 1] / table[:, 0].clip(1e-300)
        table = significance.cross_table(targets, classes, abs(column - means[targets]), 0, weights)
    return [*map(float, significance.anova(table[table[:, 0] > 0]))]


def _by_value(
    column: np.ndarray, targets: np.ndarray, weights: np.ndarray, classes: int
) -> tuple[np.ndarray, np.ndarray]:
    codes = column.astype(np.intp)
    table = significance.cross_table(codes, codes.max() + 1, targets, classes, weights)
    values = np.flatnonzero(table.sum(axis=1))
    return values, table[values]


def _range_test(
    field: int, column: np.ndarray, targets: np.ndarray, weights: np.ndarray, classes: int
) -> Test:
    centre = column.mean()
    cut = centre + _threshold(
        significance.cross_table(targets, classes, column - centre, 0, weights)
    )
    below, above = column[column <= cut], column[column > cut]
    if len(below) and len(above):  # with no more digits than part the same rows
        low, high = below.max(), above.min()
        shorter = (float(f"{cut:.{digits}g}") for digits in range(4, 18))
        cut = next((each for each in shorter if low <= each < high), float(between(low, high)))
    return Test(field, [cut, ABOVE_ALL], [0, 1])


def _set_test(
    field: int, column: np.ndarray, targets: np.ndarray, weights: np.ndarray, classes: int
) -> Test:
    """Values are ordered by their first discriminant coordinate, which is their first score in a
    correspondence analysis of the table."""
    values, table = _by_value(column, targets, weights, classes)
    table = table[:, table.sum(axis=0) > 0]
    totals = table.sum(axis=1)
    expected = np.outer(totals, table.sum(axis=0)) / totals.sum()
    scores = np.linalg.svd((table - expected) / expected**0.5, full_matrices=False)[0][:, 0]
    scores /= totals**0.5
    is_above = scores > _threshold(table.T @ scores[:, None] ** np.arange(3))
    return Test(field, values.tolist(), (is_above != is_above[0]).astype(int).tolist(), True)


def _threshold(table: np.ndarray) -> float:
    """Where two normal curves cross, for the classes in two camps. `table` has each class's sums of
    1, x and x²."""
    table = table[table[:, 0] > 0]
    means = table[:, 1] / table[:, 0]
    is_first = np.arange(len(table)) == table[:, 0].argmax()
    if np.ptp(means) > 0:  # two-means, from the extremes
        centres = np.array([means.min(), means.max()])
        for _step in means:
            is_first = abs(means - centres[0]) < abs(means - centres[1])
            camps = table[is_first].sum(axis=0), table[~is_first].sum(axis=0)
            centres = np.array([camp[1] / camp[0] for camp in camps])
    sizes, sums, squares = np.array([table[is_first].sum(axis=0), table[~is_first].sum(axis=0)]).T
    means = sums / sizes
    spreads = (squares - sums * means) / np.maximum(sizes - 1, 1e-9)
    if spreads.min() <= 1e-12 * squares.sum() / sizes.sum():
        # The curve of a camp with one value is a spike, so the cut lies right beside it.
        spike = int(spreads.argmin())
        return float(means[spike] + (means[1 - spike] - means[spike]) * 1e-6)
    (one, other), (first, second) = means, spreads
    odds = math.log(sizes[0] / sizes[1]) + math.log(second / first) / 2
    terms = first - second, 2 * (one * second - other * first)
    constant = other**2 * first - one**2 * second + 2 * first * second * odds
    roots = np.roots([*terms, constant])
    roots = roots[roots.imag == 0].real
    return float(roots[abs(roots - one).argmin()] if len(roots) else means.mean())


def _gaps_branch(table: np.ndarray) -> int:
    """The branch whose classes are most like those of the rows with a gap, or else the larger."""
    totals = table.sum(axis=1)
    if not totals.all():
        return int(totals[:2].argmax())
    shares = table / totals[:, None]
    return int(np.square(shares[:2] - shares[2]).sum(axis=1).argmin())
