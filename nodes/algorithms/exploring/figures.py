"""The figures and tests of Statistics, Means and Matrix: arrays in, and NaN for the undefined."""

from __future__ import annotations

import math
from typing import Any

from ponkan.nodes.algorithms.counting import Cases, as_counts
from ponkan.nodes.algorithms.exploring.correlations import Correlations
from ponkan.nodes.algorithms.judging.chance import LEVEL
from ponkan.nodes.algorithms.judging.metrics import Figures
from ponkan.nodes.algorithms.moments import Moments, mean_and_deviation, median_and_mode, ratio
from ponkan.streams import spool
from ponkan.streams.lazy import np


def summary(column: np.ndarray, cases: Cases) -> Figures:
    """Of the numbers that are there. Of none, there is only a count."""
    if (missing := np.isnan(column)).any():
        column, cases = spool.picked(column, ~missing), cases.where(~missing)
    if not len(column):
        return {"count": 0}
    mean, deviation = mean_and_deviation(list(cases.pieces(column)))
    low, high = float(column.min()), float(column.max())
    median, mode = median_and_mode(column, cases)
    return {
        "count": as_counts(cases.total).item(),
        "mean": mean,
        "median": median,
        "mode": mode,
        "sum": cases.sum(column),
        "min": low,
        "max": high,
        "range": high - low,
        "variance": deviation * deviation,
        "deviation": deviation,
        "standard_error": ratio(deviation, math.sqrt(cases.worth)),
    }


def analysis_of_variance(values: np.ndarray, codes: np.ndarray, size: int, cases: Cases) -> Figures:
    """Between `size` groups. A row with NaN, or with the code -1, is left out."""
    from scipy.special import fdtrc

    if not (used := spool.mapped(lambda c, v: (c >= 0) & ~np.isnan(v), codes, values)).all():
        codes, values = (spool.picked(each, used) for each in (codes, values))
        cases = cases.where(used)
    moments = Moments.of(values, codes, size, cases)
    counts, starts, held = moments.counts, moments.starts, moments.counts > 0
    df_between, df_within = max(int(held.sum()) - 1, 0), max(cases.worth - int(held.sum()), 0)
    with np.errstate(all="ignore"):
        apart = starts[held] - starts[held][:1] + moments.shifts[held]
        apart -= ratio(float(apart @ counts[held]), cases.total)
        between = np.float64(ratio(float(apart**2 @ counts[held]), df_between))
        within = ratio(moments.squares.sum(), cases.total - held.sum())
        f = float(between / within / cases.design_effect(codes))
        errors = moments.deviations / np.sqrt(cases.worth_by(codes, size))
    return {
        "counts": as_counts(counts).tolist(),
        "means": moments.means.tolist(),
        "deviations": moments.deviations.tolist(),
        "standard_errors": errors.tolist(),
        "f": f,
        "df_between": df_between,
        "df_within": as_counts(df_within).item(),
        "probability": float(fdtrc(df_between, df_within, f)),
    }


def paired_t_test(first: np.ndarray, second: np.ndarray, cases: Cases) -> Figures:
    """Over the rows that have both."""
    from scipy.special import stdtr, stdtrit

    differences = spool.mapped(np.subtract, first, second)
    if (missing := np.isnan(differences)).any():
        first, second, differences = (
            spool.picked(each, ~missing) for each in (first, second, differences)
        )
        cases = cases.where(~missing)
    count, freedom = cases.total, max(cases.worth - 1, 0)
    difference, deviation = mean_and_deviation(list(cases.pieces(differences)))
    error = ratio(deviation, math.sqrt(cases.worth))
    with np.errstate(all="ignore"):
        t = float(np.float64(difference) / error)
    reach = float(stdtrit(freedom, 1 - LEVEL / 2)) * error
    return {
        "count": as_counts(count).item(),
        "first_mean": ratio(cases.sum(first), count),
        "second_mean": ratio(cases.sum(second), count),
        "correlation": float(Correlations([first, second], cases).matrix()[0, 1]),
        "difference": difference,
        "deviation": deviation,
        "standard_error": error,
        "low": difference - reach,
        "high": difference + reach,
        "t": t,
        "df": as_counts(freedom).item(),
        "probability": float(2 * stdtr(freedom, -abs(t))),
    }


def chi_square_test(counts: np.ndarray, design_effect: float) -> Figures:
    """Pearson's, of a table with no empty row or column."""
    from scipy.special import chdtrc

    total, by_row, by_column = float(counts.sum()), counts.sum(1, keepdims=True), counts.sum(0)
    expected = by_row * (by_column / (total or 1))
    freedom = math.prod(max(size - 1, 0) for size in counts.shape)
    chi_square = float(((counts - expected) ** 2 / expected).sum()) if freedom else math.nan
    wholes: dict[str, Any] = {"rows": by_row, "columns": by_column, "total": total or 1}
    return {
        "total": as_counts(total).item(),
        "expected": expected.tolist(),
        "residuals": (counts - expected).tolist(),
        "shares": {name: (counts / whole).tolist() for name, whole in wholes.items()},
        "chi_square": chi_square / design_effect,
        "df": freedom,
        "probability": float(chdtrc(freedom, chi_square / design_effect)),
        "cramers_v": math.sqrt(chi_square / total / (min(counts.shape) - 1))
        if freedom
        else math.nan,
    }
