"""Draws charts and drawings with matplotlib, which takes a second or two to import."""

from __future__ import annotations

import io
import logging
import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import groupby
from typing import Any

import matplotlib
import numpy as np
from matplotlib import dates, font_manager, rcsetup, ticker
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyBboxPatch, Wedge

from ponkan.streams.reports.axes import Axis, Limits
from ponkan.streams.reports.blocks import MOST_DOTS, SHAPES, Chart, Colour, Series
from ponkan.streams.reports.chart_points import Cloud, in_view, outline_of
from ponkan.streams.reports.lettering import USUAL_SIZE, pixels_of, shortened, start_of
from ponkan.streams.reports.palette import DARK, LIGHT
from ponkan.streams.reports.shapes import PAPER, Box, Drawing, Label, Line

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
_SHADES = 200
_WIDEST_LINK = 9
_POINTS = 72 / 96  # to a pixel

# It remarks on each Chinese font that has no bold face, which the user can do nothing about.
logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)


@cache
def fonts() -> list[str]:
    """The font families to use: matplotlib's own, which has no Chinese, and then the system's."""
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
    """Ponkan's look for matplotlib. Both make and save a figure inside this context."""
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


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain figure only once pyplot has drawn something."""
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def figure_of(chart: Chart, view: Limits | None = None) -> Figure:
    """The whole chart, or the part in view in all its detail."""
    figure = _Figure(figsize=(6.8, chart.height / 96), layout="constrained")
    axes = figure.subplots()
    view = view or _whole(chart)
    colours = [rgba(at if s.colour is None else s.colour) for at, s in enumerate(chart.series)]
    layers = list(zip(chart.series, colours, strict=True))
    shades = Normalize(*chart.shades.limits or (0, 1))
    for series, colour in layers:
        if series.kind == "boxes" and len(series.z):
            _boxes(axes, series, _shades()(shades(series.z)))
        elif series.kind == "heat":
            _heat(axes, series)
        elif series.kind == "bars":
            axes.bar(series.x, series.y, color=colour)
        elif series.kind == "line":
            _line(axes, series, colour, view)
        elif series.kind == "points" and view is None:
            axes.plot(series.x, series.y, ".", color=colour)
        elif series.kind != "points" and len(series.x):
            _MARKS[series.kind](axes, series, colour)
    if view:
        if dots := [layer for layer in layers if layer[0].kind == "points"]:
            _points(axes, dots, view, shades)
        axes.axis(view)
    if chart.shades.limits:
        key = ScalarMappable(shades, _shades())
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
    for key in chart.keys:
        side = 7 if key.size is None else math.sqrt(_area(key.size))
        keys.append(Line2D([], [], color=rgba("other"), marker=SHAPES[key.shape], ms=side, ls=""))
        names.append(shortened(key.name, 28))
    # Handed over by name, since matplotlib leaves out labels that start with an underscore.
    if keys and (chart.legend or chart.keys):
        title = "" if chart.shades.limits else shortened(chart.legend, 24)
        place: Any = "outside right upper"
        figure.legend(keys, names, loc=place, title=title, alignment="left", handlelength=1.2)
    elif keys:
        columns = max(min(4, 90 // (max(map(len, names)) + 6)), 1)
        figure.legend(keys, names, loc="outside lower center", ncols=columns)


def _heat(axes: Any, series: Series) -> None:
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


def _is_dark() -> bool:
    return to_rgba(matplotlib.rcParams["figure.facecolor"])[0] < 0.5


def _shades() -> Any:
    """Viridis, without the end that is too near the paper."""
    low, high = (0.25, 1.0) if _is_dark() else (0.0, 0.92)
    colours = matplotlib.colormaps["viridis"](np.linspace(low, high, _SHADES))
    return matplotlib.colors.ListedColormap(colours)


def rgba(colour: Colour) -> tuple[float, float, float, float]:
    """A series' colour in the current `style`."""
    if isinstance(colour, float):
        return to_rgba(_shades()(colour))
    if isinstance(colour, int):
        cycle = matplotlib.rcParams["axes.prop_cycle"].by_key()["color"]
        return to_rgba(cycle[colour % len(cycle)])
    palette = DARK if _is_dark() else LIGHT
    named = {"ink": matplotlib.rcParams["text.color"], "other": palette.other, "null": palette.null}
    return to_rgba(named[colour])


def _points(
    axes: Any, layers: Sequence[tuple[Series, Any]], view: Limits, shades: Normalize
) -> None:
    """All the series of points together, so that none lies wholly on top of another."""
    palette = np.array(
        [*_shades()(np.arange(_SHADES)), *(colour for _series, colour in layers[:56])]
    )
    shown, in_sight = [], []
    for at, (series, _colour) in enumerate(layers):
        x, y = np.asarray(series.x, float), np.asarray(series.y, float)
        rows = np.full(len(x), _SHADES + at % 56, np.uint8)
        if len(series.z):
            rows = (np.asarray(shades(series.z)).clip(0, 1) * (_SHADES - 1)).astype(np.uint8)
        seen = in_view(x, y, view)
        in_sight.append((series, seen))
        shown.append((x, y, rows) if seen.all() else (x[seen], y[seen], rows[seen]))
    count = sum(len(x) for x, _y, _rows in shown)
    if count > MOST_DOTS:
        axes.add_artist(Cloud(shown, palette))
    elif count:
        order = np.random.default_rng(0).permutation(count)
        x, y, rows = (np.concatenate(part)[order] for part in zip(*shown, strict=True))
        size, alpha = (30, 0.9) if count <= 500 else (12, 0.75)
        shapes, areas = np.zeros(count, int), np.full(count, size)
        if any(len(series.shapes) for series, _seen in in_sight):
            shapes = np.concatenate([np.asarray(s.shapes)[seen] for s, seen in in_sight])[order]
        if any(len(series.sizes) for series, _seen in in_sight):
            areas = _area(np.concatenate([np.asarray(s.sizes)[seen] for s, seen in in_sight]))[
                order
            ]
        look = {"alpha": alpha, "edgecolors": axes.get_facecolor(), "lw": 0.3, "zorder": 2.2}
        for shape in np.unique(shapes):
            own = shapes == shape
            axes.scatter(
                x[own], y[own], areas[own], palette[rows[own]], marker=SHAPES[int(shape)], **look
            )


def _area(size: Any) -> Any:
    """In square points. A null's size is NaN, and it is drawn as the least."""
    return 8 + 100 * np.nan_to_num(size)


def _line(axes: Any, series: Series, colour: Any, view: Limits | None) -> None:
    x, y = np.asarray(series.x), np.asarray(series.y)
    if view:
        x, y = outline_of(x, y, view)
    look = "." if len(x) == 1 else "--" if series.dashed else "-"
    axes.plot(x, y, look, color=colour, lw=1.5 if len(x) <= 1000 else 0.7)


def _boxes(axes: Any, series: Series, colour: Any) -> None:
    left, bottom, right, top = series.x, series.y, series.x_end, series.y_end
    corners = np.array([[left, bottom], [right, bottom], [right, top], [left, top]], float)
    # The edge keeps a bar of one row in a million in sight.
    drawn = PolyCollection(list(corners.transpose(2, 0, 1)), color=colour, lw=0.7, zorder=2)
    if series.pale:
        drawn.set(facecolor=(*colour[:3], 0.35), linewidth=1.2)
    axes.add_collection(drawn, autolim=False)


def _segments(axes: Any, series: Series, colour: Any) -> None:
    ends = np.array([[series.x, series.y], [series.x_end, series.y_end]], float).transpose(2, 0, 1)
    look: dict[str, Any] = {"colors": [colour], "linewidths": 1.2, "zorder": 2.1}
    if len(series.z):
        weights = np.asarray(series.z)
        look["colors"] = [(*colour[:3], 0.25 + 0.7 * weight**2) for weight in weights]
        look["linewidths"] = 0.7 + _WIDEST_LINK * weights**2.5
    axes.add_collection(LineCollection(list(ends), **look), autolim=False)


def _discs(axes: Any, series: Series, colour: Any) -> None:
    sizes, paper = 50 + 400 * np.asarray(series.z), axes.get_facecolor()
    axes.scatter(series.x, series.y, sizes, [colour], edgecolors=paper, lw=1.5, zorder=3)


def _wedges(axes: Any, series: Series, colour: Any) -> None:
    axes.set_aspect("equal")
    for x, y, share in zip(series.x, series.y, series.z, strict=True):
        start = math.degrees(math.atan2(y, x))
        look = {"fc": colour, "ec": axes.get_facecolor(), "lw": 1.2}
        axes.add_artist(Wedge((0, 0), 1, start - 360 * share, start, **look))


def _labels(axes: Any, series: Series, colour: Any) -> None:
    for at, (x, y, text) in enumerate(zip(series.x, series.y, series.tips, strict=True)):
        angle, gap = (series.z[at], 14) if len(series.z) else (0, 5)
        across, up = math.cos(angle), math.sin(angle)
        axes.annotate(
            shortened(text, 24),
            (x, y),
            (gap * across, gap * up),
            textcoords="offset points",
            ha="left" if across > 0.05 else "right" if across < -0.05 else "center",
            va="bottom" if up > 0.9 else "top" if up < -0.9 else "center",
            color=colour,
            in_layout=False,
        )


_MARKS = {
    "boxes": _boxes,
    "segments": _segments,
    "discs": _discs,
    "wedges": _wedges,
    "labels": _labels,
}


def _painted(drawing: Drawing) -> Figure:
    figure = _Figure(figsize=(drawing.width / 96, drawing.height / 96))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, drawing.width), ylim=(drawing.height, 0))
    axes.set_axis_off()
    for order, (_kind, run) in enumerate(groupby(drawing.shapes, type)):
        shapes = list(run)
        if lines := [shape for shape in shapes if isinstance(shape, Line)]:  # a net has hundreds
            colours = [_ink(line.colour, line.opacity) for line in lines]
            widths = [line.width * _POINTS for line in lines]
            drawn = LineCollection([line.points for line in lines], colors=colours, lw=widths)
            axes.add_collection(drawn, autolim=False).set_zorder(order)
        for shape in shapes:
            if isinstance(shape, Box):
                axes.add_artist(_patch(shape)).set_zorder(order)
            elif isinstance(shape, Label):
                _write(axes, shape).set_zorder(order)
    return figure


def _patch(box: Box) -> Any:
    look: dict[str, Any] = {
        "fc": _ink(box.fill, box.opacity),
        "ec": _ink(box.edge or "none"),
        "lw": box.edge_width * _POINTS,
    }
    if box.width == box.height == 2 * box.radius:  # matplotlib's round corners are not arcs
        return Circle((box.left + box.radius, box.top + box.radius), box.radius, **look)
    corners = f"round,pad=0,rounding_size={box.radius}"
    return FancyBboxPatch((box.left, box.top), box.width, box.height, corners, **look)


def _write(axes: Any, label: Label) -> Any:
    text, size = label.text, float(label.size or USUAL_SIZE)
    if label.fit == "shrink":
        size *= min(1, label.room / (pixels_of(text, size) or 1))
    else:
        cut = start_of if label.fit == "end" else shortened
        text = cut(text, int(label.room / pixels_of("x", size)))
    written = axes.text(label.x, label.y, text, ha=label.align, va="center", size=size * _POINTS)
    written.set(color=_ink(label.colour), weight="bold" if label.bold else "normal")
    if label.tag:
        written.set_bbox({"fc": _ink("surface", 0.92), "ec": _ink(label.tag), "pad": 1})
    return written


def _ink(colour: str, opacity: float | None = None) -> tuple[float, float, float, float]:
    return to_rgba(PAPER.get(colour, colour), opacity)


def free_figure(chart: Chart | Drawing) -> Figure:
    """A figure for a program to change and save outside `style`."""
    with style():
        figure = _painted(chart) if isinstance(chart, Drawing) else figure_of(chart)
        figure.draw_without_rendering()  # Ticks take their look when they are first drawn.
    return figure


def picture_of(chart: Chart | Drawing, format: str = "svg", view: Limits | None = None) -> bytes:
    """The content of an "svg" or "png" file, on white. `view` zooms in on a part of a chart."""
    picture = io.BytesIO()
    with style():
        figure = _painted(chart) if isinstance(chart, Drawing) else figure_of(chart, view)
        if layout := figure.get_layout_engine():
            # Left to `savefig`, laying out would cost a whole drawing that is thrown away.
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(picture, format=format, dpi=200)
    return picture.getvalue()
