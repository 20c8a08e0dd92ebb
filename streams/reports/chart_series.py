"""Draws each kind of series on matplotlib's axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize, to_rgba

from ponkan.streams.reports.axes import Limits
from ponkan.streams.reports.blocks import Colour, Series
from ponkan.streams.reports.chart_points import Cloud, in_view, outline_of
from ponkan.streams.reports.lettering import shortened
from ponkan.streams.reports.palette import DARK, LIGHT

_MOST_DOTS = 5000
_SHADES = 200
_WIDEST_LINK = 9


def is_dark() -> bool:
    return to_rgba(matplotlib.rcParams["figure.facecolor"])[0] < 0.5


def scale() -> Any:
    """Viridis, without the end that is too near the paper."""
    low, high = (0.25, 1.0) if is_dark() else (0.0, 0.92)
    colours = matplotlib.colormaps["viridis"](np.linspace(low, high, _SHADES))
    return matplotlib.colors.ListedColormap(colours)


def rgba(colour: Colour) -> tuple[float, float, float, float]:
    if isinstance(colour, float):
        return to_rgba(scale()(colour))
    if isinstance(colour, int):
        cycle = matplotlib.rcParams["axes.prop_cycle"].by_key()["color"]
        return to_rgba(cycle[colour % len(cycle)])
    palette = DARK if is_dark() else LIGHT
    named = {"ink": matplotlib.rcParams["text.color"], "other": palette.other, "null": palette.null}
    return to_rgba(named[colour])


def points(
    axes: Any, layers: Sequence[tuple[Series, Any]], view: Limits, shades: Normalize
) -> None:
    """All the series of points together, so that none lies wholly on top of another."""
    palette = np.array([*scale()(np.arange(_SHADES)), *(colour for _series, colour in layers[:56])])
    shown = []
    for at, (series, _colour) in enumerate(layers):
        x, y = np.asarray(series.x, float), np.asarray(series.y, float)
        rows = np.full(len(x), _SHADES + at % 56, np.uint8)
        if len(series.z):
            rows = (np.asarray(shades(series.z)).clip(0, 1) * (_SHADES - 1)).astype(np.uint8)
        seen = in_view(x, y, view)
        shown.append((x, y, rows) if seen.all() else (x[seen], y[seen], rows[seen]))
    count = sum(len(x) for x, _y, _rows in shown)
    if count > _MOST_DOTS:
        axes.add_artist(Cloud(shown, palette))
    elif count:
        order = np.random.default_rng(0).permutation(count)
        x, y, rows = (np.concatenate(part)[order] for part in zip(*shown, strict=True))
        size, alpha = (30, 0.9) if count <= 500 else (12, 0.75)
        paper = axes.get_facecolor()
        axes.scatter(x, y, size, palette[rows], alpha=alpha, edgecolors=paper, lw=0.3, zorder=2.2)


def line(axes: Any, series: Series, colour: Any, view: Limits | None) -> None:
    x, y = np.asarray(series.x), np.asarray(series.y)
    if view:
        x, y = outline_of(x, y, view)
    look = "." if len(x) == 1 else "--" if series.dashed else "-"
    axes.plot(x, y, look, color=colour, lw=1.5 if len(x) <= 1000 else 0.7)


def boxes(axes: Any, series: Series, colour: Any) -> None:
    left, bottom, right, top = series.x, series.y, series.x_end, series.y_end
    corners = np.array([[left, bottom], [right, bottom], [right, top], [left, top]], float)
    # The edge keeps a bar of one row in a million in sight.
    drawn = PolyCollection(list(corners.transpose(2, 0, 1)), color=colour, lw=0.7, zorder=2)
    if series.pale:
        drawn.set(facecolor=(*colour[:3], 0.35), linewidth=1.2)
    axes.add_collection(drawn, autolim=False)


def segments(axes: Any, series: Series, colour: Any) -> None:
    ends = np.array([[series.x, series.y], [series.x_end, series.y_end]], float).transpose(2, 0, 1)
    look: dict[str, Any] = {"colors": [colour], "linewidths": 1.2, "zorder": 2.1}
    if len(series.z):
        weights = np.asarray(series.z)
        look["colors"] = [(*colour[:3], 0.4 + 0.45 * weight) for weight in weights]
        look["linewidths"] = 0.7 + _WIDEST_LINK * weights**1.5
    axes.add_collection(LineCollection(list(ends), **look), autolim=False)


def discs(axes: Any, series: Series, colour: Any) -> None:
    sizes, paper = 50 + 400 * np.asarray(series.z), axes.get_facecolor()
    axes.scatter(series.x, series.y, sizes, [colour], edgecolors=paper, lw=1.5, zorder=3)


def labels(axes: Any, series: Series, colour: Any) -> None:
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
