"""Pearson's correlations, each over the rows where both of its fields have a value."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

from ponkan.nodes.algorithms.counting import Cases
from ponkan.nodes.algorithms.moments import present
from ponkan.streams import spool
from ponkan.streams.lazy import np

_CELLS_AT_ONCE = 200_000
_FEWEST_ROWS_AT_ONCE = 1000
_FIELDS_AT_ONCE = 512
_ROUNDING = 1e-12


class Pairs(NamedTuple):
    """Columns by their numbers; r, which is NaN where one does not vary; the cases it rests on."""

    first: np.ndarray
    second: np.ndarray
    r: np.ndarray
    counts: np.ndarray


class _Block:
    """Some rows of some columns, less their centres, with 0 for a gap."""

    def __init__(self, columns: Sequence[np.ndarray], centres: np.ndarray, rows: slice) -> None:
        self.values = np.array([column[rows] for column in columns])
        self.values -= centres[:, None]
        missing = np.isnan(self.values)
        self.gappy = np.flatnonzero(missing.any(axis=1))
        if len(self.gappy):
            np.copyto(self.values, 0, where=missing)
        self.has_value = ~missing
        self._marks = self.has_value[self.gappy].astype(float).T

    def add_totals(self, terms: np.ndarray, totals: np.ndarray) -> None:
        """To [i, j], the sum of line i over the rows where this block's column j has a value."""
        part = np.repeat(terms.sum(axis=1, dtype=float)[:, None], len(self.values), axis=1)
        if len(self.gappy):
            part[:, self.gappy] = terms @ self._marks
        totals += part


class Correlations:
    def __init__(
        self, columns: Sequence[np.ndarray], cases: Cases, check: Callable[[], None] = lambda: None
    ) -> None:
        self._columns, self._cases, self._check = columns, cases, check
        self._centres = np.array([_centre(column) for column in columns])

    def between(self, down: np.ndarray, across: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """r and the count of cases, for each of some columns against each of some others."""
        is_square = np.array_equal(down, across)
        counts, products, sums, squares = np.zeros((4, len(down), len(across)))
        others = (sums, squares) if is_square else np.zeros((2, len(across), len(down)))
        step = max(_CELLS_AT_ONCE // (len(down) + len(across)), _FEWEST_ROWS_AT_ONCE)
        for start in range(0, len(self._columns[0]), step):
            self._check()
            rows = slice(start, start + step)
            one, weighed = self._block(down, rows), self._cases.where(rows).weighed
            other = one if is_square else self._block(across, rows)
            values = weighed(one.values)
            products += values @ other.values.T
            other.add_totals(weighed(one.has_value), counts)
            other.add_totals(values, sums)
            other.add_totals(values * one.values, squares)
            if not is_square:
                one.add_totals(weighed(other.values), others[0])
                one.add_totals(weighed(np.square(other.values)), others[1])
        with np.errstate(all="ignore"):
            spreads = _spread(sums, squares, counts) * _spread(others[0].T, others[1].T, counts)
            r = (products - sums * others[0].T / counts) / spreads
        return r.clip(-1, 1), counts

    def matrix(self) -> np.ndarray:
        """r, for every column against every one."""
        every = np.arange(len(self._columns))
        return self.between(every, every)[0]

    def strongest(self, down: np.ndarray, across: np.ndarray, most: int) -> Pairs:
        """Each pair once, the strongest first. Taken in tiles, so that memory is not quadratic."""
        is_down, is_across = (np.isin(range(len(self._columns)), each) for each in (down, across))
        best = Pairs(*(np.empty(0, kind) for kind in (int, int, float, float)))
        for some, others in product(_tiles(down), _tiles(across)):
            is_repeat = np.outer(is_across[some], is_down[others]) & (some[:, None] >= others)
            if is_repeat.all():
                continue
            r, counts = self.between(some, others)
            sizes = np.where(is_repeat, -2, _sizes(r))
            weakest = _sizes(best.r)[-1] if len(best.r) == most else -1
            row, column = np.nonzero(sizes >= weakest)
            found = some[row], others[column], r[row, column], counts[row, column]
            best = _first(Pairs(*map(np.concatenate, zip(best, found, strict=True))), most)
        return best

    def probabilities(self, pairs: Pairs, cases_of: Callable[[int, int], Cases]) -> np.ndarray:
        """Two-sided, of so strong a correlation between fields that are unrelated."""
        from scipy.special import betainc

        r, worth = pairs.r, pairs.counts.astype(float)
        for at, (a, b) in enumerate(zip(pairs.first, pairs.second, strict=True)):
            self._check()
            if (cases := cases_of(a, b)).stretch is not None:
                both = ~(np.isnan(self._columns[a]) | np.isnan(self._columns[b]))
                worth[at] = cases.where(both).worth
        return betainc(np.where(worth > 2, worth / 2 - 1, np.nan), 0.5, (1 - r) * (1 + r))

    def _block(self, numbers: np.ndarray, rows: slice) -> _Block:
        return _Block([self._columns[at] for at in numbers], self._centres[numbers], rows)


def _centre(column: np.ndarray) -> float:
    """A median, since one wild value would drag a mean away from the rows that a pair shares."""
    each = (present(own) for (own,) in spool.pieces(column))
    some = np.sort(np.concatenate([np.zeros(0), *(own[:: len(own) // 100 + 1] for own in each)]))
    return float(some[len(some) // 2]) if len(some) else 0.0


def _spread(sums: np.ndarray, squares: np.ndarray, counts: np.ndarray) -> np.ndarray:
    spread = squares - sums * sums / counts
    return np.sqrt(np.where(spread > _ROUNDING * squares, spread, np.nan))


def _tiles(numbers: np.ndarray) -> list[np.ndarray]:
    return np.split(np.sort(numbers), range(_FIELDS_AT_ONCE, len(numbers), _FIELDS_AT_ONCE))


def _sizes(r: np.ndarray) -> np.ndarray:
    return np.fmax(abs(r), -1)  # so that what is undefined comes last


def _first(pairs: Pairs, most: int) -> Pairs:
    sizes = _sizes(pairs.r)
    weakest = np.partition(sizes, -most)[-most] if len(sizes) > most else -1
    kept = np.flatnonzero(sizes >= weakest)
    kept = kept[np.lexsort((pairs.second[kept], pairs.first[kept], -sizes[kept]))[:most]]
    return Pairs(*(each[kept] for each in pairs))
