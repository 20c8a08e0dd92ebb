"""Choosing a series' model, judging it on the last periods, and forecasting with it.

A saved model is a table and needs no library: `estimates` has rows of forecasts, lows and highs,
with a column for each period of the history and then for those ahead. The regressors' part,
`regressors @ slopes`, is to be added.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ponkan.nodes.algorithms.series import arima, smoothing
from ponkan.nodes.algorithms.series.fit import UNFITTABLE, Fit
from ponkan.nodes.algorithms.series.seasons import filled, find_season
from ponkan.streams.context import Context
from ponkan.streams.cores import single_blas
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.lazy import np
from ponkan.streams.node import State

FEWEST_PERIODS, FURTHEST_AHEAD = 10, 1000
_USUAL_HOLDOUT = 12


@dataclass(frozen=True)
class History:
    """A value for each period, NaN in a gap, and a row of regressors."""

    name: str
    values: np.ndarray
    regressors: np.ndarray
    season: int = 1

    def __len__(self) -> int:
        return len(self.values)

    def without_last(self, count: int) -> History:
        return replace(self, values=self.values[:-count], regressors=self.regressors[:-count])

    @property
    def whole(self) -> np.ndarray:
        return filled(self.values, self.season)


@dataclass(frozen=True)
class Specification:
    """What the user has fixed. `method` is "auto", "smoothing", "arima" or a form of smoothing."""

    method: str
    orders: tuple[int, ...]
    season: int | None
    holdout: int | None
    level: float


def learn(
    history: History, calendar_season: int, specification: Specification, context: Context
) -> State:
    """All choices are made without the last periods, which judge them. Then it learns from all."""
    # The first loads the BLAS that is to be limited. The second turns statsmodels' warnings on,
    # and what it would warn of shows in the verdict.
    import scipy.linalg  # noqa: F401
    import statsmodels.tools.sm_exceptions  # noqa: F401

    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"), single_blas():
        held = specification.holdout or len(history) // 5
        _require_enough(history.without_last(held), held)
        season = specification.season or find_season(
            history.without_last(held).whole, calendar_season
        )
        held = specification.holdout or min(held, max(2 * season, _USUAL_HOLDOUT))
        history = replace(history, season=season)
        earlier = history.without_last(held)
        _require_enough(earlier, held)
        tried = _ranked(earlier, list(_candidates(earlier, specification, context)))
        context.progress(None, _("Forecasting"))
        best = tried[0][1]
        if not (final := _fitted(best.form, history)):
            raise _unfittable(history)
        ahead = final.ahead(
            min(max(len(history), _USUAL_HOLDOUT), FURTHEST_AHEAD), specification.level
        )
        past = np.vstack([final.one_step, np.full((2, len(history)), np.nan)])
        errors = _errors(final, history)
        return {
            "form": final.form,
            "season": season,
            "actual": history.values,
            "estimates": np.hstack([past, ahead]),
            "slopes": final.slopes,
            "parameters": final.parameters,
            "rmse": _root_mean_square(errors),
            "ljung_box": _ljung_box(errors[~np.isnan(errors)], final, season),
            "tried": [{"form": fit.form, "cost": cost} for cost, fit in tried],
            "held": _held_forecasts(best, history, held, specification.level),
        }


def judged(model: State) -> dict[str, dict[str, float | None]]:
    """The errors on the held periods: the model's, the naive and any seasonal naive forecast's."""
    actual = model["actual"][-len(model["held"]["model"]) :]
    known, figures = ~np.isnan(actual), {}
    for name in ("model", "seasonal_naive", "naive"):
        if name in model["held"]:
            errors = abs(actual - model["held"][name])[known]
            figures[name] = {
                "rmse": _root_mean_square(errors),
                "mae": float(errors.mean()),
                "mape": float((errors / abs(actual[known])).mean()) if actual.all() else None,
            }
    return figures


def _require_enough(earlier: History, held: int) -> None:
    known = earlier.values[~np.isnan(earlier.values)]
    if len(known) < FEWEST_PERIODS - 2 or len(earlier) < 2 * earlier.season:
        raise StreamError(
            _(
                "With the last {held} held back, “{field}” has {count:period|periods} to learn "
                "from, and needs {needed}. Hold back fewer, or set a shorter season.",
                held=held,
                field=earlier.name,
                count=len(known),
                needed=max(FEWEST_PERIODS - 2, 2 * earlier.season),
            )
        )
    if not known.std() > 0:
        text = _(
            "“{field}” does not vary before its last {held:period|periods}, so there is nothing "
            "to learn.",
            field=earlier.name,
            held=held,
        )
        raise StreamError(text)


def _candidates(history: History, specification: Specification, context: Context) -> Iterator[Fit]:
    values, season, method = history.whole, history.season, specification.method
    has_regressors = bool(history.regressors.shape[1])
    forms: list[State] = [
        {"name": name}
        for name in smoothing.FORMS
        if method in ("auto", "smoothing", name)
        and smoothing.suits(name, values, season)
        and not has_regressors
    ]
    if method in ("auto", "arima") and season <= arima.LONGEST_SEASON:
        context.progress(None, _("Choosing the ARIMA orders"))
        orders = specification.orders or arima.choose_orders(
            values, history.regressors, season, context.check
        )
        may_take_logs = values.min() > 0 and not (has_regressors or specification.orders)
        for logs in [False, True][: 1 + may_take_logs]:
            forms.append({"name": "arima", "orders": orders, "logs": logs})
    for done, form in enumerate(forms):
        context.progress(done / len(forms), _("Trying models"))
        if fit := _fitted(form, history):
            yield fit


def _fitted(form: State, history: History) -> Fit | None:
    values, season = history.whole, history.season
    try:
        if form["name"] == "arima":
            fit = arima.fit(form["orders"], form["logs"], values, history.regressors, season)
        else:
            fit = smoothing.fit(form["name"], values, season)
    except UNFITTABLE:
        return None
    return fit if np.isfinite(fit.one_step[-1]) else None


def _ranked(history: History, fits: list[Fit]) -> list[tuple[float, Fit]]:
    """By the AICc of their one-step errors, for each period that all of them predict.

    The models' own likelihoods cannot be compared, since differences and logarithms change them.
    """
    if not fits:
        raise _unfittable(history)
    errors = np.array([_errors(fit, history) for fit in fits])
    errors = errors[:, ~np.isnan(errors).any(axis=0)]
    # Among exact fits, rounding must not decide.
    squares = np.square(errors).mean(axis=1) + 1e-12 * np.nanvar(history.values)
    costs = [
        float(np.log(square) + 2 * fit.size / max(len(history) - fit.size - 1, 0.5))
        for square, fit in zip(squares, fits, strict=True)
    ]
    if not np.isfinite(costs).all():
        raise _unfittable(history)
    return sorted(zip(costs, fits, strict=True), key=lambda pair: pair[0])


def _unfittable(history: History) -> StreamError:
    return StreamError(
        _(
            "No such model can be fitted to “{field}”, whose season is {season:period|periods}. "
            "Seasonal models need a season above 1, and ARIMA one of at most {limit}. A "
            "multiplicative model needs values above 0. Change the method or the season.",
            field=history.name,
            season=history.season,
            limit=arima.LONGEST_SEASON,
        )
    )


def _errors(fit: Fit, history: History) -> np.ndarray:
    return history.values - fit.one_step - history.regressors @ fit.slopes


def _root_mean_square(errors: np.ndarray) -> float:
    return float(np.sqrt(np.nanmean(np.square(errors))))


def _held_forecasts(fit: Fit, history: History, held: int, level: float) -> State:
    known = history.without_last(held).whole
    forecast, low, high = fit.ahead(held, level) + history.regressors[-held:] @ fit.slopes
    made = {"model": forecast, "low": low, "high": high, "naive": np.full(held, known[-1])}
    if history.season > 1:
        made["seasonal_naive"] = np.resize(known[-history.season :], held)
    return made


def _ljung_box(errors: np.ndarray, fit: Fit, season: int) -> State | None:
    """Whether the one-step errors still hold a pattern."""
    from statsmodels.stats.diagnostic import acorr_ljungbox

    lags = min(max(18, 2 * season), len(errors) // 3)
    used = len(fit.parameters) - len(fit.slopes)
    if lags <= used or not errors.std() > 0:
        return None
    statistic, p = acorr_ljungbox(errors, [lags], model_df=used).iloc[0].tolist()
    return {"statistic": statistic, "freedom": lags - used, "p": p}
