"""Principal axes, from the products of a table's columns or else of its rows, if they are fewer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ponkan.nodes.algorithms.linear.row_space import RowSpace
from ponkan.streams.cores import blas_for, each_block

_CELLS_AT_ONCE = 2**17
_FEWEST_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Axes:
    means: np.ndarray
    deviations: np.ndarray
    scales: np.ndarray  # what each column was divided by
    variances: np.ndarray  # the largest first
    first: Callable[[int], np.ndarray]  # so many axes, a column each


def principal_axes(features: np.ndarray, indicators: np.ndarray, check: Callable[[], None]) -> Axes:
    """Of the correlation matrix. `indicators` marks sets' columns. Spoils `features`."""
    rows, size = features.shape
    is_wide = rows < size

    def blocks() -> Iterator[tuple[slice, np.ndarray]]:
        step = max(_CELLS_AT_ONCE // size, 1 if is_wide else _FEWEST_ROWS_AT_ONCE)
        for first in range(0, rows, step):
            check()
            yield slice(first, first + step), features[first : first + step]

    def totals(_rows: slice, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        exact = block.astype(np.float64)
        squares = np.einsum("ij,ij->j", exact, exact) if is_wide else exact.T @ exact
        return np.ones(len(exact)) @ exact, squares

    # The units are of modest size already, so sums of squares lose no precision.
    means, products = np.zeros(size), np.zeros(size if is_wide else (size, size))
    for _rows, (sums, squares) in each_block(totals, blocks(), rows):
        means += sums
        products += squares
    means /= rows
    products -= rows * (means**2 if is_wide else np.outer(means, means))
    deviations = np.sqrt((products if is_wide else products.diagonal()).clip(0) / (rows - 1))
    # As in the factor analysis of mixed data: a set of k values weighs as k − 1 ranges.
    scales = np.where(indicators, np.sqrt(means.clip(0) * rows / (rows - 1)), deviations)
    scales[scales == 0] = 1

    if is_wide:
        features /= scales
        space = RowSpace(features, check)

        def first(count: int) -> np.ndarray:
            return space.directions(np.eye(count, len(space.squares))).T

        return Axes(means, deviations, scales, space.squares / (rows - 1), first)
    products /= np.outer(scales, scales) * (rows - 1)
    with blas_for(size):
        variances, axes = np.linalg.eigh(products)
    check()
    axes = axes[:, ::-1]
    return Axes(means, deviations, scales, variances[::-1], lambda count: axes[:, :count].copy())
