"""Any supervised model's answer for one typed record. It needs no data."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ponkan.nodes.algorithms.coding.coders import Coder
from ponkan.nodes.modeling.explaining import reasons_of
from ponkan.nodes.modeling.insight import require_input
from ponkan.nodes.modeling.splits import needed
from ponkan.nodes.modeling.trained import TrainedModel, coded, is_supervised
from ponkan.nodes.modeling.waterfall import waterfall
from ponkan.streams.context import Context
from ponkan.streams.cores import single_blas
from ponkan.streams.data import Data
from ponkan.streams.engine.stream import Stream
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.lazy import np, pd
from ponkan.streams.reports.blocks import (
    Block,
    Cell,
    Percent,
    Table,
    Text,
    cell_text,
)
from ponkan.streams.reports.report import Report
from ponkan.streams.schema import STORAGE_NAMES, TEMPORAL, Field, Schema
from ponkan.streams.tally import Oddities
from ponkan.streams.values import plain, shown, typed

_CLASSES_SHOWN = 5
# Trying a model takes time as the square of its inputs, and this is done at every key.
_MOST_INPUTS_TRIED = 60


@dataclass(frozen=True)
class Question:
    """One line of the form."""

    field: str
    start: str
    choices: tuple[str, ...]  # none for a range
    names: tuple[str, ...]  # the choices with their labels


def questions(stream: Stream, node: str) -> list[Question]:
    """The inputs. A set starts at a common value, and a range where a missing one stands."""
    made = []
    for coder in TrainedModel.of(stream, node).inputs:
        choices = tuple(map(shown, coder.values))
        start = (
            choices[coder.usual]
            if choices
            else plain(coder.numbers(np.nan_to_num([coder.fill]))[0])
        )
        if coder.middle is not None:
            start = plain(coder.numbers(np.array([coder.middle]))[0])
        elif isinstance(start, float):
            start = round(start, 2 - math.floor(math.log10(abs(coder.scale))))
        made.append(Question(coder.name, shown(start), choices, (*coder.value_names,)))
    return made


def what_if(stream: Stream, node: str, record: Mapping[str, Any]) -> Report:
    """`record` holds values, or their text, by field. One that is absent or empty is missing."""
    model, context = TrainedModel.of(stream, node), Context(node)
    known = set(model.inputs.names)
    for field in record:
        if field not in known:
            require_input(model, field)
    frame = pd.DataFrame({c.name: [_value(c, record.get(c.name))] for c in model.inputs})
    data = Data(frame, Schema(tuple(Field(coder.name, coder.storage) for coder in model.inputs)))
    if "splits" in model.state:
        absent = [name for name in needed(model.state) if name not in frame]
        frame = frame.assign(**dict.fromkeys(absent, np.nan))
        data = Data(frame, data.schema.with_fields(map(Field, absent)))
        ((_title, model, _rows),) = model.shares(data)
    # Scored as any row is, so that the form cannot disagree with the stream.
    settings = model.settings.but(probabilities=True, confidence="probability", reasons="none")
    scored = model.kind.apply(settings, [data], model.state, context)
    if pd.isna(scored.iloc[0, frame.shape[1]]):  # as an imported model may answer
        refusals: list[Block] = [Text(note.text, "warning") for note in context.notes]
        return Report(_("What if"), refusals, {"predicted": {}, "probabilities": {}, "reasons": {}})
    added = (plain(scored.iloc[0, at]) for at in range(frame.shape[1], scored.shape[1]))

    blocks: list[Block] = []
    tables: list[Block] = []
    predicted, probabilities = {}, {}
    for target in model.targets:
        predicted[target.name] = value = next(added)
        if target.is_number:
            text = _("{target} is predicted as {value}.", target=target.name, value=value)
        else:
            confidence = cell_text(Percent(next(added)))
            probabilities[target.name] = odds = {each: next(added) for each in target.values}
            text = _(
                "{target} is predicted as {value}, with confidence {confidence}.",
                target=target.name,
                value=target.named(value),
                confidence=confidence,
            )
            tables.append(_likeliest(target, odds, model.state["calibrated"]))
        blocks.append(Text(text, "verdict"))
    blocks += [Text(n.text, "warning" if n.level == "warning" else "aside") for n in context.notes]
    decided = model.kind.as_decided(settings, model.state)
    units = coded(model.inputs, data)
    charts, reasons = _reasons(model, units, frame.iloc[0], predicted)
    blocks += [*charts, *tables, *model.kind.at_work(decided, units[0])]
    figures = {"predicted": predicted, "probabilities": probabilities, "reasons": reasons}
    return Report(_("What if"), blocks, figures)


def record_of(stream: Stream, node: str, row: Data, field: str) -> tuple[str, dict[str, str]]:
    """For one row of a node's table: the model that scored it, and the row as that model's form.

    Of several models it is the one that added this field, or else the last.
    """
    graph, steps = stream.graph, stream.plan()
    above = graph.order([node]) if node in graph.nodes else []
    models = [at for at in above if graph.inputs(at) and is_supervised(graph[at], steps[at].state)]
    if not models:
        raise StreamError(_("No model above this table can be asked What if."))
    name = row.schema[field].first_name
    makers = (at for at in models if name not in steps[graph.inputs(at)[0]].schema)
    model = next((at for at in makers if name in steps[at].schema), models[-1])
    here, record, lost = {each.first_name: each for each in row.schema}, {}, []
    for coder in TrainedModel.of(stream, model).inputs:
        then = steps[model].schema[coder.name]
        now = here.get(then.first_name)
        if now is None or now.lineage != replace(then.lineage, known_as=now.lineage.known_as):
            lost.append(coder.name)
            continue
        column = row.valid(now.name)
        reading = coder.raw(column, Oddities())[0]
        if coder.is_number:
            record[coder.name] = str(plain(column.iloc[0])) if np.isfinite(reading) else ""
        else:  # a value that the model never saw is coded as a missing one
            record[coder.name] = shown(coder.values[reading]) if reading >= 0 else ""
    if lost:
        raise StreamError(
            _(
                "This table no longer holds {fields} as the model saw them. Preview “{node}”, and "
                "open the row there.",
                fields=lost,
                node=graph[model].label,
            )
        )
    return model, record


def _reasons(
    model: TrainedModel, units: np.ndarray, record: pd.Series, predicted: dict[str, Any]
) -> tuple[list[Block], dict[str, Any]]:
    try:
        methods = reasons_of(model.kind, model.state)
    except StreamError as error:
        return [Text(str(error), "aside")], {}
    blocks: list[Block] = []
    figures = {}
    for method in methods:
        if method.is_slow and len(record) > _MOST_INPUTS_TRIED:
            text = _(
                "With so many inputs, its reasons take too long to show here. The node can add "
                "them as fields."
            )
            return [Text(text, "aside")], {}
        target = method.target
        place = (
            0 if target.is_number else target.values.index(_value(target, predicted[target.name]))
        )
        with single_blas():
            [base], [own] = method.of(units, np.array([place]))
        if np.isnan(base):
            continue
        ranked = sorted(
            zip(model.inputs, own.tolist(), strict=True), key=lambda pair: -abs(pair[1])
        )
        amounts, scale = {coder.name: amount for coder, amount in ranked}, str(method.scale)
        figures[target.name] = {"base": float(base), "amounts": amounts, "scale": scale}
        steps = [(_stated(coder, record[coder.name]), amount) for coder, amount in ranked if amount]
        blocks.append(waterfall(_("Reasons, in {scale}", scale=scale), float(base), steps))
    return blocks, figures


def _stated(coder: Coder, value: Any) -> str:
    if (value := plain(value)) is None:
        return f"{coder.name} = {_('(missing)')}"
    return f"{coder.name} = {cell_text(value) if coder.is_number else coder.named(value)}"


def _value(coder: Coder, given: Any) -> Any:
    given = plain(given)
    if given is None or (given not in coder.values and not shown(given).strip()):
        return None
    if not coder.is_number:
        return next((value for value in coder.values if shown(value) == shown(given)), given)
    is_time = coder.storage in TEMPORAL
    value = typed(given, coder.storage if is_time else "real")
    if coder.storage == "boolean" and value is None:
        value = typed(given, "boolean")
    if pd.isna(value) or (value.tzinfo if isinstance(value, pd.Timestamp) else None):
        raise StreamError(
            _(
                "“{value}” cannot be a value of “{field}”, whose storage is {storage}.",
                value=shown(given),
                field=coder.name,
                storage=_(STORAGE_NAMES[coder.storage]),
            )
        )
    return value


def _likeliest(target: Coder, odds: dict[Any, float], calibrated: bool) -> Table:
    values = list(odds)
    if len(values) > _CLASSES_SHOWN:
        values = sorted(values, key=lambda value: -odds[value])[:_CLASSES_SHOWN]
    rows: list[list[Cell]] = [[target.named(value), Percent(odds[value])] for value in values]
    figure = _("Probability") if calibrated else _("Confidence, uncalibrated")
    return Table([target.name, figure], rows, look="bars")
