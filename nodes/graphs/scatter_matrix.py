"""The Scatterplot Matrix node: a small plot for each pair of some numbers."""

from __future__ import annotations

from itertools import permutations, product
from typing import Any

from ponkan.nodes.graphs.base import GraphNode, Sketch, colour_setting, correlations, is_number
from ponkan.nodes.graphs.groups import grouped
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.reports.axes import Axis
from ponkan.streams.reports.blocks import Block, Chart, Series, Table
from ponkan.streams.settings import Settings, setting

_MOST_ROWS_DRAWN = 20_000
_BARS = 12
# A field has one unit of each axis, around its place. Its values take up this much of it.
_USED, _FRAMED = 0.84, 0.94


class ScatterMatrixSettings(Settings):
    fields: tuple[str, ...] = setting(
        (),
        N_("Fields"),
        N_("Each pair gets a plot. Leave it empty to have some chosen."),
        editor="fields",
        accepts=is_number,
        max_length=12,
    )
    colour: str = colour_setting()


class ScatterMatrix(GraphNode[ScatterMatrixSettings]):
    type_id = "scatter_matrix"
    title = N_("Scatterplot Matrix")
    help = N_("Draws a small plot for each pair of some numbers.")
    settings_type = ScatterMatrixSettings

    def draw(
        self, settings: ScatterMatrixSettings, sketch: Sketch
    ) -> tuple[list[Block], dict[str, Any]]:
        names = list(dict.fromkeys(settings.fields)) or sketch.choose(sketch.ranges(), 4)
        colour = settings.colour or ("" if settings.fields else sketch.class_field(*names))
        columns = {name: sketch.numbers(name) for name in names}
        for name, column in columns.items():
            sketch.left_out(int(np.isnan(column).sum()), name)
        columns = {name: column for name, column in columns.items() if not np.isnan(column).all()}
        if not columns:
            return [], {"fields": names}
        names, rows = list(columns), np.arange(len(sketch.data))
        if len(rows) > _MOST_ROWS_DRAWN:
            text = N_("The points are of {count} of the {total} rows, drawn at random.")
            sketch.remarks.append(_(text, count=_MOST_ROWS_DRAWN, total=len(rows)))
            rows = np.random.default_rng(0).choice(len(rows), _MOST_ROWS_DRAWN, replace=False)
        offsets, groups = list(map(_offsets, columns.values())), grouped(sketch, colour)
        series = [_frames(len(names)), *map(_histogram, range(len(names)), offsets)]
        pairs = list(permutations(range(len(names)), 2))
        for at, label in enumerate(groups.names if pairs else ()):
            own = rows[groups.codes[rows] == at]
            x: Any = np.concatenate([across + offsets[across][own] for across, _down in pairs])
            y: Any = np.concatenate([down - offsets[down][own] for _across, down in pairs])
            known = ~np.isnan(x + y)
            series.append(Series("points", x[known], y[known], label, colour=groups.colours[at]))
        chart = Chart(
            series,
            _("Each field from its least value to its greatest"),
            x_axis=Axis(names=names, limits=(-0.5, len(names) - 0.5)),
            y_axis=Axis(names=names, limits=(len(names) - 0.5, -0.5)),
            legend=colour,
            height=min(200 + 75 * len(names), 800),
        )
        figures = correlations(list(columns.values()))
        cells = [[name, *row] for name, row in zip(names, figures, strict=True)]
        table = Table(["", *names], cells, _("Correlations"))
        return [chart, table], {"fields": names, "correlations": figures}


def _offsets(numbers: np.ndarray) -> np.ndarray:
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    return (numbers - (low + high) / 2) / (high - low or 1) * _USED


def _frames(count: int) -> Series:
    half, sides = _FRAMED / 2, []
    for x, y, side in product(range(count), range(count), (-1, 1)):
        sides.append((x - half, y + side * half, x + half, y + side * half))
        sides.append((x + side * half, y - half, x + side * half, y + half))
    left, top, right, bottom = zip(*sides, strict=True)
    return Series("segments", left, top, x_end=right, y_end=bottom, colour="null")


def _histogram(at: int, offsets: np.ndarray) -> Series:
    counts, edges = np.histogram(offsets[~np.isnan(offsets)], _BARS)
    floor, gap = at + _FRAMED / 2, 0.05 * _USED / _BARS
    edges = at + edges.clip(-_USED / 2, _USED / 2)
    tops = (floor - _USED * counts / counts.max()).tolist()
    lefts, rights = (edges[:-1] + gap).tolist(), (edges[1:] - gap).tolist()
    return Series("boxes", lefts, [floor] * _BARS, x_end=rights, y_end=tops, colour="other")
