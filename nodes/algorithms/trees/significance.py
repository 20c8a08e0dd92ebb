"""What CHAID and QUEST share: tests of significance, and growing a tree one node at a time."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from ponkan.nodes.algorithms.training_data import TrainingData
from ponkan.nodes.algorithms.trees.tree import Split, Tree
from ponkan.streams.lazy import np

# From a node's rows to its split and each row's branch, or None for a leaf.
Finder = Callable[["np.ndarray"], "tuple[Split, np.ndarray] | None"]


@dataclass(frozen=True)
class Limits:
    """The sizes are percentages of the rows that the tree grows on."""

    max_depth: int
    min_parent: float
    min_child: float


def grow(
    training: TrainingData,
    rows: np.ndarray,
    limits: Limits,
    find: Finder,
    check: Callable[[], None],
) -> Tree:
    """Its counts and values are yet to be filled in."""
    sizes, splits = training.row_cases, list[Split | None]()
    least, waiting = sizes[rows].sum() * limits.min_parent / 100, deque([(rows, 0)])
    while waiting:
        check()
        rows, depth = waiting.popleft()
        may_split = depth < limits.max_depth and sizes[rows].sum() >= least
        found = find(rows) if may_split and np.ptp(training.targets[rows]) else None
        splits.append(found[0] if found else None)
        if found:
            waiting += ((rows[found[1] == way], depth + 1) for way in range(found[0].fan))
    return Tree.of(splits, max(training.classes, 1))


def cross_table(
    codes: np.ndarray, count: int, targets: np.ndarray, classes: int, weights: np.ndarray | None
) -> np.ndarray:
    """A row for each code: its classes' weights or, with none, the sums of 1, y and y²."""
    if classes:
        cells = np.bincount(codes * np.intp(classes) + targets, weights, count * classes)
        return cells.reshape(count, classes).astype(float)
    weights = np.ones(len(codes)) if weights is None else weights
    return np.column_stack([np.bincount(codes, weights * targets**n, count) for n in range(3)])


def chi_square(tables: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pearson's χ², its freedom and p, for tables in the last two axes that have no empty row."""
    from scipy.special import chdtrc

    rows, columns = tables.sum(axis=-1, keepdims=True), tables.sum(axis=-2, keepdims=True)
    expected = rows * columns / rows.sum(axis=-2, keepdims=True)
    statistic = (np.square(tables - expected) / np.maximum(expected, 1e-300)).sum(axis=(-1, -2))
    freedom = (tables.shape[-2] - 1) * ((columns > 0).sum(axis=(-1, -2)) - 1)
    return statistic, freedom, np.where(freedom, chdtrc(np.maximum(freedom, 1), statistic), 1.0)


def anova(tables: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """F, its first freedom and p, for groups' sums of 1, y and y²."""
    from scipy.special import fdtrc

    weights, sums, squares = tables[..., 0], tables[..., 1], tables[..., 2].sum(axis=-1)
    total, explained = weights.sum(axis=-1), (sums**2 / weights).sum(axis=-1)
    between, noise = explained - sums.sum(axis=-1) ** 2 / total, 1e-12 * squares + 1e-300
    first, second = np.full(total.shape, tables.shape[-2] - 1), total - tables.shape[-2]
    within = np.maximum(squares - explained, noise) / np.maximum(second, 1e-9)
    statistic = np.where((between > noise) & (second > 0), between / first / within, 0)
    return statistic, first, fdtrc(first, np.maximum(second, 1e-9), statistic)
