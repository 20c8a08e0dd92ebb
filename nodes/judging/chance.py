"""How much of a figure may be chance: 95% intervals, and tests between models."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ponkan.streams.language import _
from ponkan.streams.lazy import np

LEVEL = 0.05
Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations
Z_ONE_SIDED = 1.6448536269514722

Interval = tuple[float, float]


def share_interval(count: int, total: int) -> Interval:
    """Wilson's, which stays sound at 0% and 100%."""
    centre = (count + Z**2 / 2) / (total + Z**2)
    reach = Z * math.sqrt(count * (total - count) / total + Z**2 / 4) / (total + Z**2)
    return max(0.0, centre - reach), min(1.0, centre + reach)


def rmse_interval(errors: np.ndarray) -> Interval | None:
    """From the squared errors' own spread, on a log scale. Errors need not be normal."""
    if len(errors) < 2:
        return None
    squares = np.square(errors)
    mean = float(squares.mean())
    if not mean:
        return 0.0, 0.0
    spread = float((squares / mean).std(ddof=1)) / math.sqrt(len(errors))
    factor = math.exp(_t_reach(len(errors)) * spread / 2)
    return math.sqrt(mean) / factor, math.sqrt(mean) * factor


def mcnemar(only_one: int, only_other: int) -> float:
    """The exact two-sided p-value, from the rows that just one of two models gets right."""
    from scipy.special import bdtr

    total = only_one + only_other
    return min(1.0, 2 * float(bdtr(min(only_one, only_other), total, 0.5))) if total else 1.0


def paired_t(differences: np.ndarray, overlap: float = 0) -> float:
    """The two-sided p-value of a mean difference. For `overlap`, see `standard_error`."""
    from scipy.special import stdtr

    if len(differences) < 2 or not differences.any():
        return 1.0
    error = standard_error(differences, overlap)
    t = abs(float(differences.mean())) / error if error else math.inf
    return 2 * float(stdtr(len(differences) - 1, -t))


def mean_interval(values: np.ndarray, overlap: float = 0) -> Interval:
    reach = _t_reach(len(values)) * standard_error(values, overlap)
    return float(values.mean()) - reach, float(values.mean()) + reach


def standard_error(values: np.ndarray, overlap: float = 0) -> float:
    """Of a mean. Folds share training rows, so their scores vary less than fresh samples would:
    `overlap`, a fold's test rows over its training rows, is Nadeau and Bengio's correction."""
    return math.sqrt(float(values.var(ddof=1)) * (1 / len(values) + overlap))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted for the number of tests, since among many pairs one differs by luck."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, at in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[at] = highest = min(1.0, max(highest, p_values[at] * (len(p_values) - rank)))
    return adjusted


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def difference_text(p: float) -> str:
    return _("Real ({p})", p=p_text(p)) if p < LEVEL else _("May be chance ({p})", p=p_text(p))


def _t_reach(count: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(count - 1, 1 - LEVEL / 2))
