"""Draws chart blocks with matplotlib, which takes a second or two to import."""

from __future__ import annotations

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager, rcsetup
from matplotlib.figure import Figure

from ponkan.streams.reports.blocks import Chart, Series
from ponkan.streams.reports.diagram import Diagram
from ponkan.streams.reports.diagram_figure import diagram_figure
from ponkan.streams.reports.tree import Tree
from ponkan.streams.reports.tree_figure import tree_figure

# Okabe and Ito's colours, which people with colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#999999", "#f0e442")
_ON_DARK = ("#56b4e9", "#f58b3c", "#2fc49a", "#e08fbd", "#f0e442", "#3d8fd1", "#bbbbbb", "#e69f00")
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


@cache
def fonts() -> list[str]:
    """matplotlib ships no Chinese font, so the system's stands behind its own."""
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
        "axes.prop_cycle": rcsetup.cycler(color=_ON_DARK if is_dark else COLOURS),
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
        "svg.hashsalt": "ponkan",
    }
    with _DRAWING, matplotlib.rc_context(settings):
        yield


def figure_of(chart: Chart) -> Figure:
    figure = Figure(figsize=(6.8, 3.2), layout="constrained")
    axes = figure.subplots()
    drawn: list[Any] = []
    for series in chart.series:
        if series.kind == "heat":
            drawn.append(_heat(axes, series))
        elif series.kind == "bars":
            drawn.append(axes.bar(series.x, series.y))
        else:
            is_line = series.kind == "line" and len(series.x) > 1
            drawn += axes.plot(series.x, series.y, "-" if is_line else ".")
    axes.set(title=chart.title, xlabel=chart.x_label, ylabel=chart.y_label)
    # Handed over by name, since matplotlib leaves out labels that start with an underscore.
    pairs = zip(drawn, chart.series, strict=True)
    named = [(artist, s.name) for artist, s in pairs if s.name and s.kind != "heat"]
    if named:
        figure.legend(*zip(*named, strict=True), loc="outside lower center", ncols=4)
    return figure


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


def picture_of(chart: Chart | Diagram | Tree, format: str = "svg") -> bytes:
    picture = io.BytesIO()
    with style():
        if isinstance(chart, Tree):
            figure = tree_figure(chart)
        else:
            figure = diagram_figure(chart) if isinstance(chart, Diagram) else figure_of(chart)
        figure.savefig(picture, format=format, dpi=200)
    return picture.getvalue()
