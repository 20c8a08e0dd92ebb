"""The Plot node: a point for each row."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ponkan.nodes.graphs.base import (
    GraphNode,
    Sketch,
    around,
    colour_setting,
    correlations,
    field_setting,
    is_number,
)
from ponkan.nodes.graphs.groups import MOST_COLOURS, grouped, is_continuous
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _, headed
from ponkan.streams.lazy import np
from ponkan.streams.reports.axes import Axis
from ponkan.streams.reports.blocks import (
    MOST_DOTS,
    Beside,
    Block,
    Chart,
    Key,
    Series,
    Text,
    cell_text,
)
from ponkan.streams.settings import Settings, setting
from ponkan.streams.values import shown

_MOST_CATEGORIES = 20
_MOST_PANELS = 8
_MOST_SHAPES = 6  # fewer than there are, since nulls take one and round bands may take more

# A series that has no points yet, the numbers of its rows, and every row's shade if it has shades.
Layer = tuple[Series, Any, Any]


class PlotSettings(Settings):
    x: str = field_setting(N_("X field"))
    y: str = field_setting(N_("Y field"))
    colour: str = colour_setting()
    shape: str = setting(
        "", N_("Shape by"), N_("The field whose values get a shape each."), editor="field"
    )
    size: str = setting(
        "",
        N_("Size by"),
        N_("A number. The greater it is, the larger the point."),
        editor="field",
        accepts=is_number,
    )
    panel: str = setting(
        "",
        N_("Panel by"),
        N_("The field whose values get a plot each, on the same axes."),
        editor="field",
    )


class Plot(GraphNode[PlotSettings]):
    type_id = "plot"
    title = N_("Plot")
    help = N_("Draws a point for each row, one field against another.")
    settings_type = PlotSettings

    def caption(self, settings: PlotSettings) -> str:
        return f"{settings.y} × {settings.x}" if settings.x and settings.y else ""

    def draw(self, settings: PlotSettings, sketch: Sketch) -> tuple[list[Block], dict[str, Any]]:
        preferred = [] if settings.x and settings.y else sketch.ranges() + sketch.categories()
        x_name = settings.x or sketch.another(preferred, settings.y)
        y_name = settings.y or sketch.another(preferred, x_name)
        colour = settings.colour
        if not (colour or settings.x or settings.y):
            colour = sketch.class_field(x_name, y_name)
        (x, x_axis), (y, y_axis) = _placed(sketch, x_name, 0), _placed(sketch, y_name, 1)
        drawn = ~(np.isnan(x) | np.isnan(y))
        count = int(drawn.sum())
        sketch.left_out(len(x) - count, x_name, y_name)
        facts: dict[str, Any] = {"x": x_name, "y": y_name, "colour": colour or None, "drawn": count}
        if not count:
            return [], facts
        layers, shades = _coloured(sketch, colour, drawn)
        marks, keys = _marks(sketch, settings, count)
        marks |= {"x": x, "y": y}
        title = _("{y} against {x}", x=x_name, y=y_name)
        chart = Chart(
            [],
            title,
            x_name,
            y_name,
            x_axis=x_axis,
            y_axis=y_axis,
            legend=colour,
            shades=shades,
            height=460,
            keys=keys,
        )
        charts: list[Block] = (
            _panels(sketch, settings.panel, chart, layers, marks)
            if settings.panel
            else [replace(chart, series=[_filled(*layer, marks) for layer in layers])]
        )
        summary = _("{count:point|points}.", count=count)
        if not (x_axis.names or y_axis.names):
            r = facts["correlation"] = correlations([x, y])[0][1]
            summary = _("{count:point|points}; correlation {r}.", count=count, r=cell_text(r))
        return [*charts, Text(summary)], facts


def _placed(sketch: Sketch, name: str, seed: int) -> tuple[Any, Axis]:
    if is_number(sketch.data.schema[name]):
        return sketch.numbers(name), sketch.axis(name)
    groups = grouped(sketch, name, _MOST_CATEGORIES)
    sketch.remarks.append(_("Points are spread out within each value of {field}.", field=name))
    spread = np.random.default_rng(seed).uniform(-0.3, 0.3, len(groups.codes))
    return groups.codes + spread, groups.axis()


def _coloured(sketch: Sketch, name: str, drawn: np.ndarray) -> tuple[list[Layer], Axis]:
    empty = Series("points", (), ())
    if name and is_continuous(sketch, name, MOST_COLOURS):
        z = sketch.numbers(name)
        layers: list[Layer] = [(empty, np.flatnonzero(drawn & ~np.isnan(z)), z)]
        if len(unknown := np.flatnonzero(drawn & np.isnan(z))):
            layers.append((replace(empty, name=shown(None), colour="null"), unknown, None))
        return layers, sketch.axis(name, limits=(float(np.nanmin(z)), float(np.nanmax(z))))
    groups, layers = grouped(sketch, name), []
    for at, (label, colour) in enumerate(zip(groups.names, groups.colours, strict=True)):
        rows = np.flatnonzero(drawn & (groups.codes == at))
        layers.append((replace(empty, name=label, colour=colour), rows, None))
    return layers, Axis()


def _marks(sketch: Sketch, settings: PlotSettings, count: int) -> tuple[dict[str, Any], list[Key]]:
    """Every row's shape and size, by their names in a `Series`, and their lines of the legend."""
    marks: dict[str, Any] = {}
    keys = []
    if settings.shape:
        groups = grouped(sketch, settings.shape, _MOST_SHAPES)
        marks["shapes"] = groups.codes
        keys += [Key(groups.tip(at), at) for at in range(len(groups))]
    if settings.size:
        numbers, axis = sketch.numbers(settings.size), sketch.axis(settings.size)
        if gaps := int(np.isnan(numbers).sum()):
            text = N_("Drawn smallest: {count:row|rows} with no value in {field}.")
            sketch.remarks.append(_(text, count=gaps, field=settings.size))
        marks["sizes"] = numbers
        if gaps < len(numbers):
            low, high = float(np.nanmin(numbers)), float(np.nanmax(numbers))
            marks["sizes"] = (numbers - low) / (high - low or 1)
            ends = {high: 1.0, low: 0.0}.items()
            keys += [Key(headed(settings.size, axis.text(end)), size=size) for end, size in ends]
    if marks and count > MOST_DOTS:
        text = N_("Shapes and sizes show with up to {count} points in view. Zoom in to see them.")
        sketch.remarks.append(_(text, count=MOST_DOTS))
    return marks, keys


def _filled(series: Series, rows: Any, shades: Any, marks: dict[str, Any]) -> Series:
    columns = marks if shades is None else marks | {"z": shades}
    return replace(series, **{name: column[rows] for name, column in columns.items()})


def _panels(
    sketch: Sketch, name: str, chart: Chart, layers: list[Layer], marks: dict[str, Any]
) -> list[Block]:
    if name in (chart.x_axis.field, chart.y_axis.field):
        raise StreamError(_("“{field}” is on an axis. Choose another for the panels.", field=name))
    groups, panels = grouped(sketch, name, _MOST_PANELS), []
    x_axis, y_axis = _spanning(chart.x_axis, marks["x"]), _spanning(chart.y_axis, marks["y"])
    chart = replace(chart, x_axis=x_axis, y_axis=y_axis, height=340)
    for at in range(len(groups)):
        series = [_filled(s, rows[groups.codes[rows] == at], z, marks) for s, rows, z in layers]
        if any(len(each.x) for each in series):
            panels.append(
                replace(chart, series=series, title=groups.tip(at), within=groups.test(at))
            )
    abreast = 1 if chart.keys else 2  # a long legend leaves half a page too little room
    return [Beside(panels[at : at + abreast]) for at in range(0, len(panels), abreast)]


def _spanning(axis: Axis, numbers: np.ndarray) -> Axis:
    return replace(axis, limits=axis.limits or around(numbers))
