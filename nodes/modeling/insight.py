"""What any supervised model's predictions depend on. Nothing here is saved, or changes a model."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise, starmap

from ponkan.nodes.algorithms.coding.coders import Coder
from ponkan.nodes.algorithms.coding.encoder import Encoder
from ponkan.nodes.modeling.trained import TrainedModel, coded, rows_reaching
from ponkan.streams.context import Context, Monitor
from ponkan.streams.data import Data
from ponkan.streams.engine.stream import Stream
from ponkan.streams.errors import StreamError, with_suggestion
from ponkan.streams.language import _
from ponkan.streams.lazy import np, pd
from ponkan.streams.reports.blocks import Block, Cell, Chart, Percent, Section, Series, Table, Text
from ponkan.streams.reports.report import Report
from ponkan.streams.schema import TEMPORAL, Field, Schema
from ponkan.streams.values import plain, shown

# How many records are scored for each field or value: the most, unless that passes the total.
_FEWEST_SCORED, _MOST_SCORED, _TOTAL_SCORED = 200, 5000, 150_000
_MOST_SWAPS = 400  # each scores every input, so one for each field would take their square
_ROWS_AVERAGED = 1000
_NUMBER_STEPS, _DATE_STEPS = 41, 7
_MOST_LINES = 8


def importance(stream: Stream, node: str, monitor: Monitor | None = None) -> Report:
    """Each input field's total effect on the predictions, as shares that sum to 1 by target."""
    model, data = TrainedModel.of(stream, node), rows_reaching(stream, node, monitor)
    context = Context(node, monitor or Monitor())
    if "splits" not in model.state:
        return _importance(model, data, context)
    parts = [
        (title, _importance(own, rows, context), len(rows))
        for title, own, rows in model.shares(data)
    ]
    blocks: list[Block] = []
    shares = {}
    for target in model.targets.names:
        weighted = pd.DataFrame([own["importance"][target] for _title, own, _rows in parts])
        means = np.average(weighted.fillna(0), axis=0, weights=[rows for *_rest, rows in parts])
        shares[target] = pd.Series(means, weighted.columns).sort_values(ascending=False).to_dict()
        blocks += _ranking(target, shares[target])
    text = _("This is the mean over the split models, each weighted by its rows.")
    blocks += [
        Text(text, "aside"),
        *(Section(title, own.blocks, True) for title, own, _rows in parts),
    ]
    figures = {
        "importance": shares,
        "rows": sum(own["rows"] for _title, own, _rows in parts),
        "splits": {title: own["importance"] for title, own, _rows in parts},
    }
    return Report(_("Input importance"), blocks, figures)


def _importance(model: TrainedModel, data: Data, context: Context) -> Report:
    random = np.random.default_rng(0)
    pairs = _affordable(len(model.inputs.names))
    units = coded(model.inputs, data.sample(pairs))
    sampled = len(units)
    # A small table is gone through many times, to meet many donors.
    units = np.asfortranarray(np.tile(units, (pairs // sampled, 1)))
    donors, before = random.permutation(len(units)), model.answers(units)
    spans, changed = model.inputs.spans, units.copy(order="F")

    def effect(fields: range) -> np.ndarray:
        context.check()
        span = slice(spans[fields[0]].start, spans[fields[-1]].stop)
        changed[:, span] = units[donors, span]
        changes = zip(model.answers(changed), before, strict=True)
        found = [np.square(after - was).sum() for after, was in changes]
        changed[:, span] = units[:, span]
        return np.array(found)

    groups = _screen(effect, len(spans))
    effects = [groups[group] / len(group) for group in sorted(groups, key=min) for _at in group]

    blocks: list[Block] = []
    shares: dict[str, dict[str, float]] = {}
    for target, column in zip(model.targets.names, np.array(effects).T, strict=True):
        found = zip(model.inputs.names, (column / (column.sum() or 1)).tolist(), strict=True)
        shares[target] = dict(sorted(found, key=lambda pair: -pair[1]))
        blocks += _ranking(target, shares[target])
    method = _(
        "Method: each field in turn takes its value from another row, picked at random. Its "
        "importance is the mean squared change in the predicted number or class probabilities (the "
        "total effect), as a share of that of all fields. Worked out on {count:row|rows} that "
        "reach the model, from the training partition if there is one.",
        count=sampled,
    )
    caution = _(
        "It shows what the model relies on, not what causes the target. Fields that say the same "
        "thing may split their importance."
    )
    blocks += [Text(method, "aside"), Text(caution, "aside")]
    if grouped := sum(len(group) for group in groups if len(group) > 1):
        text = _(
            "With so many inputs, the {count} that seemed to matter least were changed in groups. "
            "The fields of a group share its importance equally.",
            count=grouped,
        )
        blocks.append(Text(text, "aside"))
    return Report(_("Input importance"), blocks, {"importance": shares, "rows": sampled})


def _screen(effect: Callable[[range], np.ndarray], count: int) -> dict[range, np.ndarray]:
    """The effect on each target of each field or, in a wide table, of groups of fields.

    The group that matters most is halved again and again, so the leading fields end up alone.
    """
    parts = count if count <= _MOST_SWAPS else _MOST_SWAPS // 4
    edges = (count * part // parts for part in range(parts + 1))
    found = {group: effect(group) for group in starmap(range, pairwise(edges))}
    totals = np.sum(list(found.values()), axis=0).clip(np.finfo(float).tiny)
    for _halving in range((_MOST_SWAPS - parts) // 2):
        shares = {group: (own / totals).max() for group, own in found.items() if len(group) > 1}
        if not shares:
            break
        del found[group := max(shares, key=shares.__getitem__)]
        middle = len(group) // 2
        found |= {half: effect(half) for half in (group[:middle], group[middle:])}
    return found


def response(stream: Stream, node: str, field: str, monitor: Monitor | None = None) -> Report:
    """The mean prediction as one input is set to each of its values: the partial dependence."""
    model = TrainedModel.of(stream, node)
    require_input(model, field)
    data, context = rows_reaching(stream, node, monitor), Context(node, monitor or Monitor())
    if "splits" not in model.state:
        return _response(model, data, field, context)
    parts = {
        title: _response(own, rows, field, context)
        for title, own, rows in model.shares(data)
        if field in own.inputs.names
    }
    blocks: list[Block] = [Section(title, own.blocks) for title, own in parts.items()]
    unused = Text(_("“{field}” is an input of none of the split models.", field=field))
    figures = {"field": field, "splits": {title: own.data for title, own in parts.items()}}
    return Report(_("Response to {field}", field=field), blocks or [unused], figures)


def _response(model: TrainedModel, data: Data, field: str, context: Context) -> Report:
    at = model.inputs.names.index(field)
    coder, span = model.inputs.coders[at], model.inputs.spans[at]
    grid = _grid(coder, data)
    schema = Schema((Field(field, coder.storage),))
    codes = coded(Encoder((coder,)), Data(pd.DataFrame({field: grid}), schema))
    units = coded(model.inputs, data.sample(min(_ROWS_AVERAGED, _affordable(len(grid)))))
    means = []
    for code in codes:
        context.check()
        units[:, span] = code
        means.append([answer.mean(axis=0) for answer in model.answers(units)])

    values = [plain(value) for value in grid]
    blocks: list[Block] = []
    curves = {}
    for target, rows in zip(model.targets, zip(*means, strict=True), strict=True):
        figures = np.array(rows)
        if target.is_number:
            figures = figures * target.scale + target.offset
        names = [target.name] if target.is_number else [shown(value) for value in target.values]
        lines = dict(zip(names, figures.T.tolist(), strict=True))
        curves[target.name] = lines[target.name] if target.is_number else lines
        named = dict(zip(target.value_names or names, lines.values(), strict=True))
        blocks += _curves(coder, values, target, named)
    method = _(
        "Method: {count:row|rows} are all given the same value of “{field}” and keep their other "
        "inputs, and their predictions are averaged (the partial dependence). Where inputs go "
        "together, some of those records could not occur.",
        count=len(units),
        field=field,
    )
    blocks.append(Text(method, "aside"))
    title = _("Response to {field}", field=field)
    return Report(title, blocks, {"field": field, "values": values, "response": curves})


def require_input(model: TrainedModel, field: str) -> str:
    """The field's name. Raises StreamError, with a suggestion, unless it is an input."""
    if field not in model.inputs.names:
        sentence = _("The model has no input “{field}”.", field=field)
        raise StreamError(with_suggestion(sentence, field, model.inputs.names))
    return field


def _affordable(variants: int) -> int:
    return max(_FEWEST_SCORED, min(_MOST_SCORED, _TOTAL_SCORED // variants))


def _ranking(target: str, shares: dict[str, float]) -> list[Block]:
    field, share = next(iter(shares.items()))
    if not share:
        text = _("No input changes the prediction of {target} in these rows.", target=target)
        return [Text(text, "warning")]
    text = _("The prediction of {target} relies most on {field}.", target=target, field=field)
    rows: list[list[Cell]] = [[name, Percent(share)] for name, share in shares.items()]
    return [Text(text, "verdict"), Table([_("Field"), _("Importance")], rows, look="bars")]


def _grid(coder: Coder, data: Data) -> pd.Series:
    """Every class, or even steps over all but the outermost 1% of the rows at each end."""
    if not coder.is_number:
        return coder.classes(np.arange(len(coder.values)))
    column = data.valid(coder.name).dropna()
    is_time = column.dtype.kind in "Mm"
    if not is_time:
        column = pd.to_numeric(column, errors="coerce").astype(float)
        column = column[np.isfinite(column)]
    if column.empty:
        raise StreamError(_("“{field}” has no values in these rows.", field=coder.name))
    low, high = column.quantile([0.01, 0.99], interpolation="nearest")
    if low == high:
        low, high = column.min(), column.max()
    steps = np.linspace(0, 1, _DATE_STEPS if is_time else _NUMBER_STEPS)
    grid = pd.Series([low + (high - low) * step for step in steps])
    if is_time:
        grid = grid.dt.round("D" if coder.storage == "date" else "s")
    elif coder.storage != "real":
        grid = grid.round().astype("int64")
    return grid.drop_duplicates().reset_index(drop=True)


def _curves(
    coder: Coder, values: list[float | str], target: Coder, lines: dict[str, list[float]]
) -> list[Block]:
    if target.scheme == "single":
        true = target.value_names[1]
        lines = {f"P({target.name} = {true})": lines[true]}
    what = _("Mean prediction") if target.is_number else _("Mean probability")
    if target.is_number and target.storage in TEMPORAL:
        what = _("Mean days") if target.storage == "time" else _("Mean days from 1970-01-01")
    title = _("{target} by {field}", target=target.name, field=coder.name)
    rows: list[list[Cell]] = [
        [value if coder.is_number else coder.named(value)]
        + [figure if target.is_number else Percent(figure) for figure in figures]
        for value, *figures in zip(values, *lines.values(), strict=True)
    ]
    columns = [coder.name, *([what] if target.is_number else lines)]
    if not coder.is_number:
        return [Table(columns, rows, title, "bars")]
    moving = sorted(lines, key=lambda name: min(lines[name]) - max(lines[name]))[:_MOST_LINES]
    series = [Series("line", values, line, name) for name, line in lines.items() if name in moving]
    blocks: list[Block] = [Chart(series, title, coder.name, what)]
    if len(moving) < len(lines):
        text = _("The chart shows the {count} classes that change most.", count=len(moving))
        blocks.append(Text(text, "aside"))
    return [*blocks, Section(_("Figures"), [Table(columns, rows)], folded=True)]
