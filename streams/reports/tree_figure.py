"""Draws the top of a decision tree with matplotlib, for files."""

from __future__ import annotations

from typing import Any

from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch, Patch, Rectangle

from ponkan.streams.language import _
from ponkan.streams.reports.lettering import start_of
from ponkan.streams.reports.tree import BOX_HEIGHT, BOX_WIDTH, DROP, Branch, Tree, class_colour

_ENDS, _DOTS, _MARGIN = 8, 110, 12
_LETTERS = 21
_MUTED, _RULE = "#6b6762", "#b9b5ae"
_CENTRED: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 8}


def tree_figure(tree: Tree) -> Figure:
    unfolded = tree.overview(_ENDS)
    places = tree.places(unfolded)
    width = max(max(x for x, _y in places.values()) + BOX_WIDTH / 2, 500)
    height = max(y for _x, y in places.values()) + BOX_HEIGHT + 80
    figure = Figure(figsize=((width + 2 * _MARGIN) / _DOTS, (height + _MARGIN) / _DOTS))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-_MARGIN, width + _MARGIN), ylim=(height, -_MARGIN))
    axes.set_axis_off()
    for at, (x, y) in places.items():
        branch = tree.branches[at]
        _draw_box(axes, branch, x, y)
        if at:
            above, bend = places[branch.parent][0], y - DROP / 3
            axes.plot([above, above, x, x], [bend - 6, bend, bend, y], color=_RULE, lw=1)
        if at in unfolded:
            axes.text(
                x, y + BOX_HEIGHT + 13, start_of(branch.question, 36), weight="bold", **_CENTRED
            )
        elif branch.question:
            axes.text(x, y + BOX_HEIGHT + 13, _("… more below"), color=_MUTED, **_CENTRED)
    if tree.legend:
        keys = [Patch(color=class_colour(at)) for at in range(len(tree.legend))]
        names = [start_of(name, _LETTERS) for name in tree.legend]
        figure.legend(keys, names, loc="lower center", ncols=4, fontsize=8)
    return figure


def _draw_box(axes: Any, branch: Branch, x: float, y: float) -> None:
    left = x - BOX_WIDTH / 2
    shape = "round,pad=0,rounding_size=6"
    axes.add_artist(FancyBboxPatch((left, y), BOX_WIDTH, BOX_HEIGHT, shape, fc="white", ec=_RULE))
    axes.text(x, y + 13, start_of(branch.condition, _LETTERS), **_CENTRED)
    axes.text(x, y + 31, start_of(branch.answer, _LETTERS - 3), weight="bold", **_CENTRED)
    axes.text(x, y + 48, branch.detail, color=_MUTED, **(_CENTRED | {"fontsize": 7}))
    start = left + 8
    for at, share in branch.shares:
        length = share * (BOX_WIDTH - 16)
        axes.add_artist(Rectangle((start, y + 59), length, 5, fc=class_colour(at)))
        start += length
