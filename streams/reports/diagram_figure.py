"""Draws a network diagram with matplotlib, for files."""

from __future__ import annotations

from typing import Any

from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from ponkan.streams.language import _
from ponkan.streams.reports.diagram import (
    LEGEND_HEIGHT,
    NEGATIVE,
    POSITIVE,
    Diagram,
    Disc,
    lay_out,
)
from ponkan.streams.reports.lettering import width_of

_WIDTH, _DOTS = 860, 96
_LETTER, _LONGEST_LABEL = 7.2, 30
_MUTED = "#6b6762"
_CENTRED: dict[str, Any] = {"ha": "center", "va": "center"}
_TAG: dict[str, Any] = {**_CENTRED, "bbox": {"fc": "white", "ec": "none", "pad": 1, "alpha": 0.9}}


def diagram_figure(diagram: Diagram) -> Figure:
    height = diagram.height
    left, right = (
        _LETTER * max((width_of(_short(unit.label)) for unit in column.units), default=0)
        for column in (diagram.columns[0], diagram.columns[-1])
    )
    drawing = lay_out(diagram, _WIDTH, height, (min(left, _WIDTH / 3), min(right, _WIDTH / 3)))
    figure = Figure(figsize=(_WIDTH / _DOTS, height / _DOTS))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, _WIDTH), ylim=(height, 0))
    axes.set_axis_off()
    strokes = drawing.strokes
    lines = LineCollection(
        [(stroke.start, stroke.end) for stroke in strokes],
        colors=[to_rgba(NEGATIVE if s.negative else POSITIVE, s.opacity) for s in strokes],
        linewidths=[stroke.width * 72 / _DOTS for stroke in strokes],
        zorder=0,
    )
    axes.add_collection(lines, autolim=False)
    for stroke in strokes:
        if stroke.label:
            axes.text(*stroke.label_at, stroke.label, **_TAG)
    for disc in drawing.discs:
        _draw_disc(axes, disc)
    for x, y, text in drawing.captions:
        axes.text(x, y, text, color=_MUTED, **_CENTRED)
    y = height - LEGEND_HEIGHT / 2
    axes.text(_WIDTH / 2 - 12, y, "━ " + _("Positive weight"), color=POSITIVE, ha="right")
    axes.text(_WIDTH / 2 + 12, y, "━ " + _("Negative weight"), color=NEGATIVE)
    return figure


def _draw_disc(axes: Any, disc: Disc) -> None:
    tint = NEGATIVE if (disc.unit.value or 0) < 0 else POSITIVE
    for fill in ("white", to_rgba(tint, 0.55 * disc.strength)):
        axes.add_artist(Circle((disc.x, disc.y), disc.radius, fc=fill, ec=_MUTED, lw=0.8))
    size = 9 * min(1, 1.75 * disc.radius / (_LETTER * max(len(disc.inside), 1)))
    axes.text(disc.x, disc.y, disc.inside, fontsize=size, **_CENTRED)
    if disc.side:
        x, edge = disc.x + disc.side * (disc.radius + 8), "left" if disc.side > 0 else "right"
        axes.text(x, disc.y, _short(disc.unit.label), ha=edge, va="center")
    if disc.below:
        axes.text(disc.x, disc.y + disc.radius + 12, disc.below, **_TAG)


def _short(label: str) -> str:
    half = _LONGEST_LABEL // 2
    return label if len(label) <= _LONGEST_LABEL else f"{label[: half - 1]}…{label[-half:]}"
