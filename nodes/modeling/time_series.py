"""The Time Series node: it forecasts each target from its own past, and adds the future's rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, Self

import pydantic

from ponkan.nodes.algorithms.series import forecasting
from ponkan.nodes.modeling import time_series_report
from ponkan.nodes.modeling.own_fields import OwnFields, TargetSettings
from ponkan.nodes.modeling.time_series_report import FORM_NAMES
from ponkan.nodes.modeling.timeline import Timeline, numbers, tells_time
from ponkan.nodes.modeling.training_set import require_inputs, require_rows, target_fields
from ponkan.nodes.modeling.unsupervised import with_model_fields
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.dataflow import Dataflow, NewData, Operation, Replay
from ponkan.streams.errors import StreamError
from ponkan.streams.facts import NO_ROW
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.learned import learned_from
from ponkan.streams.node import Node, State
from ponkan.streams.reports.report import Report
from ponkan.streams.rows import taken, with_added
from ponkan.streams.schema import Field, Lineage, Prediction, Schema
from ponkan.streams.settings import setting

_HIGHEST_ORDERS = (12, 2, 12, 2, 1, 2)
_HOLES = N_(
    "A partition would leave holes in the series, and Time Series holds back the last periods "
    "itself. Link it above the Partition node, or give “{field}” the role None. For a partition "
    "that cuts the series at one time, choose the time field."
)


class TimeSeriesSettings(TargetSettings):
    time: str = setting(
        "",
        N_("Time field"),
        N_("Left empty: the first field of dates, or one that counts as years do."),
        editor="field",
        accepts=tells_time,
        when={"by_rows": (False,)},
    )
    periods: int = setting(
        12,
        N_("Periods to forecast"),
        N_("So many rows are added after the last known value."),
        ge=0,
        le=forecasting.FURTHEST_AHEAD,
        affects="output",
    )
    method: Literal[
        "auto",
        "smoothing",
        "arima",
        "simple",
        "holt",
        "damped",
        "seasonal",
        "winters",
        "winters_multiplicative",
    ] = setting(
        "auto",
        N_("Method"),
        N_("Automatic tries every kind of exponential smoothing, and ARIMA."),
        labels={
            "auto": N_("Automatic"),
            "smoothing": N_("Best exponential smoothing"),
            **FORM_NAMES,
        },
    )
    orders: tuple[int, ...] = setting(
        (),
        N_("Orders"),
        N_("p, d and q, and then any seasonal P, D and Q. Left empty, they are searched for."),
        when={"method": ("arima",)},
    )
    season: int | None = setting(
        None,
        N_("Periods in a season"),
        N_("Such as 12 for months, or 1 for no seasons. Left empty, it is found from the data."),
        ge=1,
        le=400,
    )
    regressors: tuple[str, ...] = setting(
        (),
        N_("Regressors"),
        N_("Numbers that ARIMA also uses. Give their future values in rows with no target."),
        editor="fields",
        accepts=lambda field: _is_number(field) and field.role != "target",
        when={"method": ("auto", "arima")},
        expert=True,
    )
    holdout: int | None = setting(
        None,
        N_("Periods held back"),
        N_("The last ones, which judge the model. Left empty: 12 or two seasons, up to a fifth."),
        ge=1,
        le=forecasting.FURTHEST_AHEAD,
        expert=True,
    )
    level: float = setting(
        95,
        N_("Interval (%)"),
        N_("How often the interval should hold the true value."),
        ge=50,
        le=99.9,
        expert=True,
    )
    by_rows: bool = setting(
        False,
        N_("Each row is the next period"),
        N_("Use the rows' order, whatever their times."),
        expert=True,
    )

    @pydantic.model_validator(mode="after")
    def _has_whole_orders(self) -> Self:
        pairs = zip(self.orders, _HIGHEST_ORDERS, strict=False)
        if len(self.orders) not in (0, 3, 6) or not all(0 <= n <= most for n, most in pairs):
            text = N_("Give three orders or six, from 0 up to {highest}.")
            raise ValueError(_(text, highest=_HIGHEST_ORDERS))
        return self

    @property
    def used_regressors(self) -> tuple[str, ...]:
        return self.regressors if self.method in ("auto", "arima") else ()

    @property
    def specification(self) -> forecasting.Specification:
        orders = (*self.orders, 0, 0, 0)[:6] if self.orders and self.method == "arima" else ()
        return forecasting.Specification(
            self.method, orders, self.season, self.holdout, self.level / 100
        )


class TimeSeries(Node[TimeSeriesSettings]):
    """Its state has the `timeline`, the `regressors`, and a model for each target in `series`."""

    type_id = "time_series"
    title = N_("Time Series")
    help = N_("Forecast the coming periods by exponential smoothing or ARIMA, with intervals.")
    category = "modeling"
    wrappers = (OwnFields,)
    settings_type = TimeSeriesSettings

    def dataflow(
        self, settings: TimeSeriesSettings, inputs: Sequence[Schema], state: State | None
    ) -> Dataflow:
        targets = [model["target"] for model in state["series"]] if state else []
        return Dataflow([Operation(_needed(state) if state else [])], targets=targets)

    def for_scoring(self, settings: TimeSeriesSettings, new: NewData) -> Replay:
        """New rows say for themselves which periods are wanted."""
        return Replay(settings.but(periods=0))

    def configure(
        self, settings: TimeSeriesSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        schema = inputs[0]
        if state is None:
            _refuse_unsuitable(settings, schema)
            targets = [field.name for field in target_fields(schema)]
        else:
            require_inputs(_needed(state), schema)
            _require_same_times(Timeline.from_state(state["timeline"]), schema)
            targets = [model["target"] for model in state["series"]]
        added = [
            Field(f"${kind}-{target}", "real", "range")
            for target in targets
            for kind in ("TS", "TSLCI", "TSUCI")
        ]
        future = Field("$TSF-Future", "boolean", "flag", values=(False, True), true_value=True)
        made = with_model_fields(schema, [*added, future])
        if not (schema.partition and (state is None or "learned" in state)):
            return made
        # The later rows are a test, so Analysis can judge the forecasts beside other models.
        forecasts = made.fields[len(schema.fields) : -1 : 3]
        return made.with_fields(
            field.but(
                prediction=Prediction("predicted", target, field.name),
                lineage=Lineage(learned=(state["learned"][target],) if state else ()),
            )
            for field, target in zip(forecasts, targets, strict=True)
        )

    def fit(self, settings: TimeSeriesSettings, inputs: Sequence[Data], context: Context) -> State:
        data, regressors, series = inputs[0], settings.used_regressors, []
        require_rows(len(data))
        timeline = Timeline() if settings.by_rows else Timeline.learn(data, settings.time, context)
        if data.schema.partition and (np.diff(np.unique(timeline.periods(data))) > 1).any():
            raise StreamError(_(_HOLES, field=data.schema.partition.name))
        for target in target_fields(data.schema):
            first, history = timeline.history(data, target.name, regressors, context)
            for name, column in zip(regressors, history.regressors.T, strict=True):
                if not column.std() > 0:
                    raise StreamError(_("The regressor “{field}” does not vary.", field=name))
            model = forecasting.learn(
                history, timeline.clock.season, settings.specification, context
            )
            known = _regressors_ahead(data, timeline, first + len(history), regressors, model)
            series.append({"target": target.name, "first": first, "regressed": known, **model})
        names = [model["target"] for model in series] if data.schema.partition else []
        learned = {name: learned_from(data, [name], [timeline.field]) for name in names}
        return {
            **({"learned": learned} if learned else {}),
            "timeline": timeline.to_state(),
            "regressors": list(regressors),
            "level": settings.level,
            "series": series,
        }

    def apply(
        self, settings: TimeSeriesSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> Data:
        data, timeline = inputs[0], Timeline.from_state(state["timeline"])
        if not timeline.field:
            _require_same_rows(data, state)
        end = max(model["first"] + len(model["actual"]) for model in state["series"])
        periods = timeline.periods(data)
        # Rows that were added would have no regressors.
        wanted = np.arange(end, end + (0 if state["regressors"] else settings.periods))
        new = np.setdiff1d(wanted, periods)
        data, periods = _with_rows(data, timeline, new), np.append(periods, new)
        regressors = _columns(data, state["regressors"])
        columns = [row for model in state["series"] for row in _answers(model, periods, regressors)]
        is_future = periods >= end
        if lacking := np.count_nonzero(~(periods < end) & np.isnan(columns[::3]).any(axis=0)):
            text = N_(
                "There is no forecast for {count:row|rows}: the time is missing, between periods "
                "or further ahead than the history is long, or a regressor is missing."
            )
            context.warn(text, count=int(lacking))
        if state["regressors"] and settings.periods and not is_future.any():
            context.warn(time_series_report.NEEDS_REGRESSORS, fields=state["regressors"])
        schema = self.configure(settings, [data.schema], state)
        return data.with_frame(with_added(data, schema, [*columns, pd.array(is_future, "boolean")]))

    def describe(self, settings: TimeSeriesSettings, state: State) -> Report:
        return time_series_report.report(_(self.title), state, settings.periods)


def _is_number(field: Field) -> bool:
    return field.is_numeric or field.storage in ("boolean", "unknown")


def _needed(state: State) -> list[str]:
    return [*filter(None, [state["timeline"]["field"]]), *state["regressors"]]


def _refuse_unsuitable(settings: TimeSeriesSettings, schema: Schema) -> None:
    if schema.partition and (settings.by_rows or not settings.time):
        raise StreamError(_(_HOLES, field=schema.partition.name))
    others = [schema[name] for name in settings.used_regressors]
    for field in [*target_fields(schema), *others]:
        if not _is_number(field):
            raise StreamError(_("“{field}” must hold numbers.", field=field.name))
    if settings.time and not settings.by_rows:
        others.append(time := schema[settings.time])
        if not (tells_time(time) or time.storage == "unknown"):
            text = N_("The time field “{field}” must hold dates, timestamps or numbers.")
            raise StreamError(_(text, field=time.name))
    if both := [field.name for field in others if field.role == "target"]:
        text = N_("A target cannot also be the time field or a regressor: {fields}.")
        raise StreamError(_(text, fields=both))


def _require_same_times(timeline: Timeline, schema: Schema) -> None:
    if timeline.field and (field := schema[timeline.field]).storage != "unknown":
        learned = Field(timeline.field, timeline.storage)
        if not tells_time(field) or field.is_numeric != learned.is_numeric:
            text = N_("The time field “{field}” has another storage than the model learned.")
            raise StreamError(_(text, field=field.name))


def _require_same_rows(data: Data, state: State) -> None:
    for model in state["series"]:
        name, first, actual = model["target"], model["first"], model["actual"]
        given = numbers(data, name) if name in data.schema else np.zeros(0)
        if not np.array_equal(given[first : first + len(actual)], actual, equal_nan=True):
            raise StreamError(
                _(
                    "The model has no time field, so it cannot tell which periods other rows stand "
                    "for. Train it again with one."
                )
            )


def _columns(data: Data, names: Sequence[str]) -> np.ndarray:
    return np.reshape([numbers(data, name) for name in names], (len(names), len(data))).T


def _regressors_ahead(
    data: Data, timeline: Timeline, end: int, regressors: Sequence[str], model: State
) -> np.ndarray:
    """Their part in each period ahead, for the report: NaN where no row gives them."""
    parts = np.full(
        model["estimates"].shape[1] - len(model["actual"]), np.nan if regressors else 0.0
    )
    places = timeline.periods(data) - end
    rows = (places >= 0) & (places < len(parts))
    parts[places[rows].astype(int)] = _columns(data, regressors)[rows] @ model["slopes"]
    return parts


def _with_rows(data: Data, timeline: Timeline, periods: np.ndarray) -> Data:
    """With a row for each of these periods, which holds only its time."""
    if not len(periods):
        return data
    rows = np.append(np.arange(len(data)), np.full(len(periods), NO_ROW))
    columns = {name: taken(data.column(name), rows) for name in data.schema.names}
    if name := timeline.field:
        times = timeline.times(periods).astype(data.column(name).dtype)
        columns[name] = pd.concat([data.column(name), times], ignore_index=True)
    facts = data.facts.each(lambda values, gap: np.append(values[:], np.full(len(periods), gap)))
    return Data(pd.DataFrame(columns), data.schema, facts)


def _answers(model: State, periods: np.ndarray, regressors: np.ndarray) -> np.ndarray:
    """Rows of forecasts, lows and highs."""
    places, answers = periods - model["first"], np.full((3, len(periods)), np.nan)
    known = (places >= 0) & (places < model["estimates"].shape[1])
    answers[:, known] = model["estimates"][:, places[known].astype(int)]
    answers += regressors @ model["slopes"]
    return np.where(np.isfinite(answers), answers, np.nan)
