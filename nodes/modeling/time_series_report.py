"""The Time Series node's report: the verdict on the last periods, the forecast and the model."""

from __future__ import annotations

from ponkan.nodes.algorithms.series.forecasting import judged
from ponkan.nodes.modeling.timeline import Timeline
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.node import State
from ponkan.streams.reports.axes import Axis
from ponkan.streams.reports.blocks import (
    Block,
    Cell,
    Chart,
    Percent,
    Section,
    Series,
    Table,
    Text,
    cell_text,
    p_text,
    probability_cell,
)
from ponkan.streams.reports.report import Report
from ponkan.streams.values import as_numbers, plain, shown

FORM_NAMES = {
    "arima": N_("ARIMA"),
    "simple": N_("Simple smoothing"),
    "holt": N_("Holt's linear trend"),
    "damped": N_("Damped trend"),
    "seasonal": N_("Simple seasonal"),
    "winters": N_("Winters' additive"),
    "winters_multiplicative": N_("Winters' multiplicative"),
}
NEEDS_REGRESSORS = N_(
    "A forecast needs the future values of {fields}. Add a row for each coming period, with those "
    "and with no target."
)
_RIVALS = {
    "seasonal_naive": N_("Repeating the last season"),
    "naive": N_("Repeating the last value"),
}
_RATES = {"α": N_("α (level)"), "β": N_("β (trend)"), "γ": N_("γ (season)"), "φ": N_("φ (damping)")}
_CLEAR_GAIN = 0.1  # of the rival's error; one stretch of periods cannot show less
_STRETCHES_DRAWN, _FEWEST_DRAWN = 5, 150


def report(title: str, state: State, periods: int) -> Report:
    """With `periods` ahead."""
    parts = {model["target"]: _blocks(state, model, periods) for model in state["series"]}
    sections: list[Block] = [Section(name, blocks) for name, blocks in parts.items()]
    figures = {
        model["target"]: {
            **{key: model[key] for key in ("form", "season", "rmse", "ljung_box")},
            "parameters": {name: value for name, value, _error in _parameters(state, model)},
            "held_back": len(model["held"]["model"]),
            "errors": judged(model),
        }
        for model in state["series"]
    }
    blocks = sections if len(parts) > 1 else next(iter(parts.values()))
    return Report(title, blocks, {"time": state["timeline"]["field"] or None, "series": figures})


def _blocks(state: State, model: State, periods: int) -> list[Block]:
    timeline, count = Timeline.from_state(state["timeline"]), len(model["actual"])
    ahead = model["estimates"][:, count:] + model["regressed"]
    places = np.flatnonzero(np.isfinite(ahead).all(axis=0))
    places = places if state["regressors"] else places[:periods]
    ahead, times = ahead[:, places], timeline.times(model["first"] + count + places)
    blocks: list[Block] = [_verdict(model), _chart(state, model, count + places, ahead)]
    if len(places):
        level = shown(float(state["level"]))
        ends = [_("{level}% from", level=level), _("{level}% to", level=level)]
        rows = [[shown(plain(t)), *row] for t, row in zip(times, ahead.T.tolist(), strict=True)]
        table = Table([timeline.field or _("Period"), _("Forecast"), *ends], rows)
        blocks.append(Section(_("Forecast"), [table], folded=len(rows) > 24))
    elif state["regressors"]:
        blocks.append(Text(_(NEEDS_REGRESSORS, fields=state["regressors"]), "warning"))
    if model["season"] == 1 < (usual := timeline.clock.season):
        text = N_(
            "The calendar suggests a season of {season} periods, and the model has none. To be "
            "found, seasons must show clearly, twice over, before the periods held back."
        )
        blocks.insert(2, Text(_(text, season=usual), "aside"))
    return [*blocks, _judging(state, model), _model(state, model)]


def _name(form: State, season: int) -> str:
    if form["name"] != "arima":
        return _(FORM_NAMES[form["name"]])
    name = "ARIMA({},{},{})".format(*form["orders"])
    if any(form["orders"][3:]):
        name += "({},{},{})[{}]".format(*form["orders"][3:], season)
    return _("{model} of logarithms", model=name) if form["logs"] else name


def _verdict(model: State) -> Text:
    """Against whichever naive forecast did better."""
    errors = {name: figures["rmse"] or 0.0 for name, figures in judged(model).items()}
    own = errors.pop("model")
    rival = min(errors, key=errors.__getitem__)
    facts = _(
        "{model} forecast the last {count:period|periods} of {target}, unseen, with an RMSE of "
        "{error}. {rival} gave {other}.",
        model=_name(model["form"], model["season"]),
        count=len(model["held"]["model"]),
        target=model["target"],
        error=cell_text(own),
        rival=_(_RIVALS[rival]),
        other=cell_text(errors[rival]),
    )
    if own < (1 - _CLEAR_GAIN) * errors[rival]:
        gain = cell_text(Percent(round(1 - own / errors[rival], 2)))
        text = _("{facts} The model's error is {share} smaller.", facts=facts, share=gain)
        return Text(text, "verdict")
    if own <= errors[rival]:
        return Text(_("{facts} The model is not clearly better.", facts=facts), "warning")
    return Text(_("{facts} The model did worse than that.", facts=facts), "warning")


def _chart(state: State, model: State, places: np.ndarray, ahead: np.ndarray) -> Chart:
    timeline, actual = Timeline.from_state(state["timeline"]), model["actual"]
    count, held = len(actual), model["held"]["model"]

    def x(at: np.ndarray) -> list[float]:
        return as_numbers(timeline.times(model["first"] + at)).tolist()

    # Of a long history only the end is drawn, or the forecast would be a sliver.
    drawn = max(_FEWEST_DRAWN, _STRETCHES_DRAWN * max(len(held), len(places)))
    past = np.flatnonzero(~np.isnan(actual))[-drawn:]
    tested = x(np.arange(count - len(held), count))
    series = [
        Series("line", x(past), actual[past].tolist(), _("Actual"), colour="ink"),
        Series("line", tested, held.tolist(), _("Forecast of the held periods"), colour=1),
    ]
    if len(places):
        forecast, low, high = ahead.tolist()
        interval = _("{level}% interval", level=shown(float(state["level"])))
        series += [
            Series("line", x(places), forecast, _("Forecast"), colour=0),
            Series("line", x(places), low, interval, colour=0, dashed=True),
            Series("line", x(places), high, colour=0, dashed=True),
        ]
    label, axis = timeline.field or _("Period"), Axis(storage=timeline.storage)
    return Chart(
        series, _("Forecast of {target}", target=model["target"]), label, model["target"], axis
    )


def _judging(state: State, model: State) -> Section:
    names = {"model": _name(model["form"], model["season"])} | {k: _(v) for k, v in _RIVALS.items()}
    rows: list[list[Cell]] = [
        [names[key], e["rmse"], e["mae"], None if e["mape"] is None else Percent(e["mape"])]
        for key, e in judged(model).items()
    ]
    held = model["held"]
    actual = model["actual"][-len(held["model"]) :]
    how = _(
        "The model was chosen and fitted without these periods, and forecast them all at once. Its "
        "intervals held {inside} of the {count} values. It was then fitted again to every period. "
        "One stretch is a small test, and intervals assume that the past's pattern goes on.",
        inside=int(np.count_nonzero((held["low"] <= actual) & (actual <= held["high"]))),
        count=int(np.count_nonzero(~np.isnan(actual))),
    )
    blocks: list[Block] = [Table([_("Forecast"), "RMSE", "MAE", "MAPE"], rows), Text(how, "aside")]
    if state["regressors"]:
        text = _("The model was given the regressors' true values, which the future may not offer.")
        blocks.append(Text(text, "aside"))
    return Section(_("On the periods held back"), blocks)


def _parameters(state: State, model: State) -> list[tuple[str, float, float | None]]:
    """The regressors come first, and get their fields' names."""
    names = dict(enumerate(state["regressors"]))
    return [
        (names.get(at) or _term(name), value, error)
        for at, (name, value, error) in enumerate(model["parameters"])
    ]


def _term(name: str) -> str:
    """The library's "ma.S.L12" is MA(12)."""
    return f"{name[:2].upper()}({name.partition('L')[2]})" if "." in name else name


def _model(state: State, model: State) -> Section:
    from scipy.special import ndtr

    facts: list[list[Cell]] = [
        [_("Periods learned from"), len(model["actual"])],
        [_("Periods in a season"), model["season"]],
        [_("RMSE one period ahead, on those periods"), model["rmse"]],
    ]
    blocks: list[Block] = [Table([_name(model["form"], model["season"]), _("Value")], facts)]
    columns, rows = [_("Parameter"), _("Estimate")], list[list[Cell]]()
    is_arima = model["form"]["name"] == "arima"
    for name, value, error in _parameters(state, model):
        p = probability_cell(float(2 * ndtr(-abs(value / error)))) if error else None
        rows.append([name, value, error, p] if is_arima else [_(_RATES[name]), value])
    if rows:
        blocks.append(Table([*columns, *([_("Standard error"), "p"] if is_arima else [])], rows))
    if test := model["ljung_box"]:
        text = _(
            "Ljung–Box Q is {statistic} on {freedom} degrees of freedom; {p}. A small p means "
            "that the errors still hold a pattern.",
            statistic=cell_text(test["statistic"]),
            freedom=test["freedom"],
            p=p_text(test["p"]),
        )
        blocks.append(Text(text, "aside"))
    if len(model["tried"]) > 1:
        tried = [[_name(each["form"], model["season"]), each["cost"]] for each in model["tried"]]
        table = Table([_("Model"), _("AICc for each period (least is best)")], tried)
        blocks.append(Section(_("Models tried"), [table], folded=True))
    return Section(_("The model"), blocks)
