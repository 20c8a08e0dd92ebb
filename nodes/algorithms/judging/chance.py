"""How much of a figure may be chance: 95% intervals, and tests between models."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ponkan.streams import spool
from ponkan.streams.language import _
from ponkan.streams.lazy import np
from ponkan.streams.reports.blocks import p_text

LEVEL = 0.05
Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations
Z_ONE_SIDED = 1.6448536269514722

Interval = tuple[float, float]


@dataclass(frozen=True)
class Sample:
    """Rows as evidence. A group's rows rise and fall together, so they count for less."""

    weights: np.ndarray
    groups: np.ndarray | None = None

    @cached_property
    def _codes(self) -> np.ndarray | None:
        return None if self.groups is None else spool.numbered(self.groups)

    @cached_property
    def _group_weights(self) -> np.ndarray:
        return self._by_group(self.weights)

    @property
    def is_grouped(self) -> bool:
        return len(self._group_weights) < len(self.weights)

    @property
    def is_plain(self) -> bool:
        return not self.is_grouped and not np.ptp(self.weights)

    @cached_property
    def size(self) -> float:
        """How many separate rows of equal weight they are worth at the least (Kish)."""
        return _kish(self._group_weights)

    def mean(self, values: np.ndarray) -> float:
        return weighted_mean(values, self.weights)

    def standard_error(self, values: np.ndarray) -> float:
        """Of the mean, from the spread between groups."""
        if self.size <= 1:
            return math.inf
        mean, total = self.mean(values), self.weights.sum()
        sums = self._by_group(spool.mapped(lambda v, w: w * (v - mean), values, self.weights))
        squares = spool.summed(lambda own: (own / total) @ (own / total), sums)
        return math.sqrt(squares * self.size / (self.size - 1))

    def share_interval(self, is_so: np.ndarray) -> Interval:
        share, error, rows = self.mean(is_so), self.standard_error(is_so), self.size
        if 0 < error < math.inf:
            worth = share * (1 - share) / error**2 * self.size / (self.size - 1)
            rows = min(max(rows, worth), _kish(self.weights))
        return share_interval(share * rows, rows)

    def rmse_interval(self, squares: np.ndarray) -> Interval | None:
        """From the squared errors' own spread, on a log scale. Errors need not be normal."""
        if self.size < 2:
            return None
        if not (mean := self.mean(squares)):
            return 0.0, 0.0
        error = self.standard_error(spool.mapped(lambda own: own / mean, squares))
        factor = math.exp(_t_reach(self.size) * error / 2)
        return math.sqrt(mean) / factor, math.sqrt(mean) * factor

    def mean_interval(self, values: np.ndarray) -> Interval | None:
        if self.size < 2:
            return None
        mean, reach = self.mean(values), _t_reach(self.size) * self.standard_error(values)
        return mean - reach, mean + reach

    def paired_t(self, differences: np.ndarray) -> float:
        """The two-sided p-value of a mean difference."""
        if self.size < 2 or not differences.any():
            return 1.0
        return _t_test(self.mean(differences), self.standard_error(differences), self.size)

    def _by_group(self, values: np.ndarray) -> np.ndarray:
        if self._codes is None:
            return values
        return spool.totals_by(self._codes, values, int(self._codes.max(initial=-1)) + 1)


def weighted_mean(values: np.ndarray, weights: np.ndarray) -> float:
    """As `np.average`."""
    return float(spool.summed(lambda v, w: (v * w).sum(), values, weights) / weights.sum())


def _kish(weights: np.ndarray) -> float:
    most = weights.max(initial=0)
    shares = (own / most for (own,) in spool.pieces(weights))
    total, squares = np.sum([(own.sum(), own @ own) for own in shares], axis=0)
    return float(total**2 / squares) if len(weights) else 0.0


def share_interval(count: float, total: float) -> Interval:
    """Wilson's, which stays sound at 0% and 100%."""
    centre = (count + Z**2 / 2) / (total + Z**2)
    reach = Z * math.sqrt(max(0, count * (total - count)) / total + Z**2 / 4) / (total + Z**2)
    return max(0.0, centre - reach), min(1.0, centre + reach)


def mcnemar(only_one: int, only_other: int) -> float:
    """The exact two-sided p-value, from the rows that just one of two models gets right."""
    from scipy.special import bdtr

    total = only_one + only_other
    return min(1.0, 2 * float(bdtr(min(only_one, only_other), total, 0.5))) if total else 1.0


def folds_t(differences: np.ndarray) -> float:
    """The two-sided p-value of a mean difference between two models' scores on the same folds."""
    if len(differences) < 2 or not differences.any():
        return 1.0
    return _t_test(float(differences.mean()), _folds_error(differences), len(differences))


def folds_interval(scores: np.ndarray) -> Interval:
    """The 95% interval for the mean of cross-validation's scores."""
    reach = _t_reach(len(scores)) * _folds_error(scores)
    return float(scores.mean()) - reach, float(scores.mean()) + reach


def _folds_error(scores: np.ndarray) -> float:
    """Folds share training rows, so their scores vary less than fresh samples would. Nadeau and
    Bengio's correction adds a fold's test rows over its training rows."""
    return math.sqrt(float(scores.var(ddof=1)) * (1 / len(scores) + 1 / (len(scores) - 1)))


def _t_test(mean: float, error: float, count: float) -> float:
    from scipy.special import stdtr

    return 2 * float(stdtr(count - 1, -abs(mean) / error if error else -math.inf))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted for the number of tests, since among many pairs one differs by luck."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, at in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[at] = highest = min(1.0, max(highest, p_values[at] * (len(p_values) - rank)))
    return adjusted


def difference_text(p: float) -> str:
    """Whether a difference with this p-value is real, in words."""
    return _("Real ({p})", p=p_text(p)) if p < LEVEL else _("May be chance ({p})", p=p_text(p))


def _t_reach(count: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(count - 1, 1 - LEVEL / 2))
