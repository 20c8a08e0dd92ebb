"""Draws chart blocks with matplotlib, which takes a second or two to import."""

from __future__ import annotations

import io
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib import dates, font_manager, rcsetup, ticker
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ponkan.streams.reports import chart_series
from ponkan.streams.reports.axes import Axis, Limits
from ponkan.streams.reports.blocks import Chart, Series
from ponkan.streams.reports.chart_series import rgba
from ponkan.streams.reports.diagram import Diagram
from ponkan.streams.reports.diagram_figure import diagram_figure
from ponkan.streams.reports.lettering import shortened
from ponkan.streams.reports.palette import DARK, LIGHT
from ponkan.streams.reports.tree import Tree
from ponkan.streams.reports.tree_figure import tree_figure

_CHINESE_FONTS = (
    "Microsoft YaHei",
    "PingFang SC",
    "Hiragino Sans GB",
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "WenQuanYi Micro Hei",
    "SimHei",
)
# matplotlib's settings are global, and the desktop draws in more than one thread.
_DRAWING = threading.RLock()
_MOST_NAMES = 60
_DATE_FORMATS = ["%Y", "%Y-%m", "%m-%d", "%H:%M", "%H:%M", "%S.%f"]
_DATE_OFFSETS = ["", "", "%Y", "%Y-%m-%d", "%Y-%m-%d", "%Y-%m-%d %H:%M"]
_SHAPES = {
    "boxes": chart_series.boxes,
    "segments": chart_series.segments,
    "discs": chart_series.discs,
    "labels": chart_series.labels,
}


# It remarks on each Chinese font that has no bold face, which the user can do nothing about.
logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)


@cache
def fonts() -> list[str]:
    """matplotlib ships no Chinese font, so the system's stands behind its own."""
    installed = set(font_manager.get_font_names())
    if installed.isdisjoint(_CHINESE_FONTS):
        # Its list is made once for good, and so lacks whatever has been installed since.
        listed = {font.fname for font in font_manager.fontManager.ttflist}
        for file in set(font_manager.findSystemFonts()) - listed:
            with suppress(OSError, RuntimeError, ValueError):  # not a font that it can use
                font_manager.fontManager.addfont(file)
        installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *(name for name in _CHINESE_FONTS if name in installed)]


@contextmanager
def style(is_dark: bool = False, paper: str = "#ffffff") -> Iterator[None]:
    """Figures are both made and saved within this."""
    ink, muted, rule = (
        ("#e9e7e4", "#a09d98", "#3b3d43") if is_dark else ("#23211f", "#6b6762", "#e4e1dc")
    )
    settings: Any = {
        "font.family": fonts(),
        "text.parse_math": False,  # "$N-a … $N-b" is not mathematics
        "axes.prop_cycle": rcsetup.cycler(color=(DARK if is_dark else LIGHT).groups),
        "font.size": 9,
        "figure.facecolor": paper,
        "axes.facecolor": paper,
        "text.color": ink,
        "axes.labelcolor": ink,
        "axes.edgecolor": muted,
        "xtick.color": muted,
        "ytick.color": muted,
        "grid.color": rule,
        "axes.grid": True,
        "axes.grid.axis": "y",
        "axes.axisbelow": True,
        "axes.titlelocation": "left",
        "axes.titlesize": 10,
        "agg.path.chunksize": 10_000,  # or a long, jagged line overflows the renderer
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "axes.formatter.useoffset": False,
        "axes.formatter.limits": (-5, 9),
        "xtick.labelcolor": ink,
        "ytick.labelcolor": ink,
        "svg.hashsalt": "ponkan",
    }
    with _DRAWING, matplotlib.rc_context(settings):
        yield


def figure_of(chart: Chart, view: Limits | None = None) -> Figure:
    """The whole chart, or the part in view in all its detail."""
    figure = Figure(figsize=(6.8, chart.height / 96), layout="constrained")
    axes = figure.subplots()
    view = view or _whole(chart)
    colours = [rgba(at if s.colour is None else s.colour) for at, s in enumerate(chart.series)]
    layers = list(zip(chart.series, colours, strict=True))
    for series, colour in layers:
        if series.kind == "heat":
            _heat(axes, series)
        elif series.kind == "bars":
            axes.bar(series.x, series.y, color=colour)
        elif series.kind == "line":
            chart_series.line(axes, series, colour, view)
        elif series.kind == "points" and view is None:
            axes.plot(series.x, series.y, ".", color=colour)
        elif series.kind != "points" and len(series.x):
            _SHAPES[series.kind](axes, series, colour)
    shades = Normalize(*chart.shades.limits or (0, 1))
    if view:
        if dots := [layer for layer in layers if layer[0].kind == "points"]:
            chart_series.points(axes, dots, view, shades)
        axes.axis(view)
    if chart.shades.limits:
        key = ScalarMappable(shades, chart_series.scale())
        bar: Any = figure.colorbar(key, ax=axes, label=shortened(chart.legend, 50), aspect=30)
        bar.outline.set_visible(False)
        _ticks(bar.ax.yaxis, chart.shades)
    axes.set_title(shortened(chart.title, 80))
    axes.set(xlabel=shortened(chart.x_label, 80), ylabel=shortened(chart.y_label, 56))
    _ticks(axes.xaxis, chart.x_axis)
    _ticks(axes.yaxis, chart.y_axis)
    if chart.y_axis.names or chart.y_axis.is_plain_number:
        axes.xaxis.grid(not chart.x_axis.names)
    if not chart.has_axes:
        axes.set_axis_off()
    _legend(figure, chart, layers)
    return figure


def _whole(chart: Chart) -> Limits | None:
    """A view of everything; None where matplotlib must work it out."""
    sides: list[float] = []
    for axis, name in ((chart.x_axis, "x"), (chart.y_axis, "y")):
        if axis.limits:
            sides += axis.limits
            continue
        columns = [np.asarray(getattr(s, name)) for s in chart.series if len(s.x)]
        is_plain = all(series.kind not in ("bars", "heat") for series in chart.series)
        if not (columns and is_plain and all(column.dtype.kind in "iuf" for column in columns)):
            return None
        low = float(np.fmin.reduce([np.fmin.reduce(column) for column in columns]))
        high = float(np.fmax.reduce([np.fmax.reduce(column) for column in columns]))
        if not np.isfinite(high - low):
            return None
        margin = (high - low) * 0.04 or (1 if axis.is_temporal else abs(low) * 0.05 or 1)
        sides += [low - margin, high + margin]
    return sides[0], sides[1], sides[2], sides[3]


def _ticks(drawn: Any, axis: Axis) -> None:
    if axis.names:
        low, high = sorted(drawn.get_view_interval())
        seen = [at for at in range(len(axis.names)) if low <= at <= high]
        seen = seen[:: len(seen) // (_MOST_NAMES + 3) + 1]
        names = [shortened(axis.names[at], 28) for at in seen]
        is_crowded = drawn.axis_name == "x" and max(map(len, names), default=0) * len(seen) > 56
        slanted = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        drawn.set_ticks(seen, names, **(slanted if is_crowded else {}))
        drawn.set_tick_params(length=0, pad=6)
        drawn.grid(False)
    elif axis.is_temporal:
        drawn.set_view_interval(*axis.within_calendar(*drawn.get_view_interval()), ignore=True)
        locator = dates.AutoDateLocator(minticks=3, maxticks=8)
        offsets = [""] * 6 if axis.storage == "time" else _DATE_OFFSETS
        zeros = ["%Y", "%Y-%m", "%m-%d", "%H:%M" if axis.storage == "time" else "%m-%d"]
        zeros += ["%H:%M"] * 2
        drawn.set_major_locator(locator)
        drawn.set_major_formatter(
            dates.ConciseDateFormatter(locator, None, _DATE_FORMATS, offsets, zeros)
        )
    elif axis.storage == "integer":
        drawn.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def _legend(figure: Figure, chart: Chart, layers: list[tuple[Series, Any]]) -> None:
    keys, names = [], []
    for series, colour in layers:
        if series.name and series.kind != "heat":
            marker = {"line": "", "segments": "", "points": "o", "discs": "o"}.get(series.kind, "s")
            dashes = "" if marker else "--" if series.dashed else "-"
            keys.append(Line2D([], [], color=colour, marker=marker, ms=7, ls=dashes, lw=2))
            names.append(shortened(series.name, 28))
    # Handed over by name, since matplotlib leaves out labels that start with an underscore.
    if keys and chart.legend:
        title = "" if chart.shades.limits else shortened(chart.legend, 24)
        place: Any = "outside right upper"
        figure.legend(keys, names, loc=place, title=title, alignment="left", handlelength=1.2)
    elif keys:
        columns = max(min(4, 90 // (max(map(len, names)) + 6)), 1)
        figure.legend(keys, names, loc="outside lower center", ncols=columns)


def _heat(axes: Any, series: Series) -> Any:
    cells = np.full((max(series.y) + 1, max(series.x) + 1), np.nan)
    cells[series.y, series.x] = series.z
    image = axes.imshow(cells, cmap="Oranges", origin="lower", aspect="auto", interpolation="none")
    axes.figure.colorbar(image, ax=axes, label=series.name)
    axes.grid(False)
    for axis, count in zip((axes.yaxis, axes.xaxis), cells.shape, strict=True):
        axis.set_ticks(range(0, count, -(-count // 12)))
    if len(cells) <= 12 and cells.shape[1] <= 20:
        for x, y, z in zip(series.x, series.y, series.z, strict=True):
            text = str(z) if isinstance(z, int) else f"{z:.2g}"
            colour = "white" if image.norm(z) > 0.6 else "black"
            axes.text(x, y, text, color=colour, ha="center", va="center", fontsize=7)
    return image


def picture_of(
    chart: Chart | Diagram | Tree, format: str = "svg", view: Limits | None = None
) -> bytes:
    picture = io.BytesIO()
    with style():
        if isinstance(chart, Tree):
            figure = tree_figure(chart)
        else:
            figure = diagram_figure(chart) if isinstance(chart, Diagram) else figure_of(chart, view)
        if layout := figure.get_layout_engine():
            # Left to `savefig`, laying out would cost a whole drawing that is thrown away.
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(picture, format=format, dpi=200)
    return picture.getvalue()
