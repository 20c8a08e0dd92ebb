"""Draws chart blocks with matplotlib, which takes a second or two to import."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure

from ponkan.streams.reports.blocks import Chart

# Okabe and Ito's colours, which people with colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#999999", "#f0e442")
_CHINESE_FONTS = (
    "Microsoft YaHei",
    "PingFang SC",
    "Hiragino Sans GB",
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "WenQuanYi Micro Hei",
    "SimHei",
)


@cache
def _fonts() -> list[str]:
    """matplotlib ships no Chinese font, so the system's stands behind its own."""
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *(name for name in _CHINESE_FONTS if name in installed)]


@contextmanager
def style() -> Iterator[None]:
    """Figures are both made and saved within this."""
    settings: Any = {
        "font.family": _fonts(),
        "text.parse_math": False,  # "$N-a … $N-b" is not mathematics
        "axes.prop_cycle": matplotlib.cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "svg.hashsalt": "ponkan",
    }
    with matplotlib.rc_context(settings):
        yield


def figure_of(chart: Chart) -> Figure:
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for series in chart.series:
        if series.kind == "bars":
            axes.bar(series.x, series.y, label=series.name)
        else:
            axes.plot(series.x, series.y, "-" if series.kind == "line" else ".", label=series.name)
    axes.set(title=chart.title, xlabel=chart.x_label, ylabel=chart.y_label)
    if any(series.name for series in chart.series):
        axes.legend()
    return figure


def picture_of(chart: Chart, format: str = "svg") -> bytes:
    picture = io.BytesIO()
    with style():
        figure_of(chart).savefig(picture, format=format, dpi=150)
    return picture.getvalue()
