"""Pearson's correlations, each over the rows where both of its fields have a value."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ponkan.nodes.outputs.figures import mean_and_deviation, present
from ponkan.streams.lazy import np

_CELLS_AT_ONCE = 2_000_000
_ROUNDING = 1e-12


def correlations(
    columns: Sequence[np.ndarray], check: Callable[[], None]
) -> tuple[np.ndarray, np.ndarray]:
    """Of every pair: r, which is NaN where a field does not vary, and how many rows it rests on."""
    size, length = len(columns), len(columns[0])
    centres = np.array([mean_and_deviation(present(column))[0] for column in columns])[:, None]
    counts, sums, squares, products = np.zeros((4, size, size))
    step = max(_CELLS_AT_ONCE // size, 1000)
    for start in range(0, length, step):
        check()
        block = np.array([column[start : start + step] for column in columns])
        block -= centres
        missing = np.isnan(block)
        gappy = np.flatnonzero(missing.any(axis=1))
        if len(gappy):
            np.copyto(block, 0, where=missing)
        products += block @ block.T
        # At [i, j], field i's total over the rows where field j has a value.
        has_value = (~missing[gappy]).astype(float).T
        for total, terms in ((counts, ~missing), (sums, block), (squares, block * block)):
            part = np.repeat(terms.sum(axis=1, dtype=float)[:, None], size, axis=1)
            if len(gappy):
                part[:, gappy] = terms @ has_value
            total += part
    with np.errstate(all="ignore"):
        spread = squares - sums * sums / counts
        spread = np.sqrt(np.where(spread > _ROUNDING * squares, spread, np.nan))
        r = (products - sums * sums.T / counts) / (spread * spread.T)
    return r.clip(-1, 1), counts.astype(int)


def probability_of(r: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Two-sided, of so strong a correlation between fields that are unrelated."""
    from scipy.special import betainc

    return betainc(np.where(counts > 2, counts / 2 - 1, np.nan), 0.5, (1 - r) * (1 + r))
