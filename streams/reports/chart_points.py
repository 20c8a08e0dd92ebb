"""Draws any number of points, or a line through them, at a cost set by the picture's size."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist

from ponkan.streams.reports.axes import Limits

_LINE_COLUMNS = 2000
_DOT_POINTS = 1.2
_FAINTEST = 0.6
_RARE = 0.01


class Cloud(Artist):
    """Too many points to draw one by one. Each still makes a dot, deeper where they crowd.

    Where colours overlap, chance picks the one on top, so that none hides another by its place in
    the legend. Rare colours always lie on top.
    """

    def __init__(self, layers: Sequence[tuple[Any, Any, Any]], palette: np.ndarray) -> None:
        """A layer is x, y, and the row or rows of `palette`, which has at most 256."""
        super().__init__()
        self._layers, self._palette = layers, (palette * 255).astype(np.uint8)
        self.set_zorder(2)
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        axes: Any = self.axes
        scale = renderer.get_image_magnification()
        width, height = (max(round(side * scale), 1) for side in axes.bbox.size)
        counts, top = np.zeros(width * height, np.float32), np.zeros(width * height, np.int32)
        random, total = np.random.default_rng(0), sum(len(x) for x, _y, _rows in self._layers)
        for x, y, rows in self._layers:
            cell = cells(x, y, axes.axis(), width, height)
            rank = random.integers(1, 1 << 20, len(x), np.int32) + (len(x) < total * _RARE) * 2**20
            np.add.at(counts, cell, np.float32(1))
            np.maximum.at(top, cell, (rank << 8 | rows).astype(np.int32))
        radius = max(round(renderer.points_to_pixels(_DOT_POINTS) * scale), 1)
        crowd = np.log1p(_spread(counts.reshape(height, width), radius, np.add))
        top = _spread(top.reshape(height, width), radius, np.maximum)
        image = self._palette.view(np.uint32).ravel().take(top & 255)[..., None].view(np.uint8)
        depth = _FAINTEST + (1 - _FAINTEST) * crowd / max(crowd.max(), 1)
        image[..., 3] = (top > 0) * depth * 255
        context = renderer.new_gc()
        renderer.draw_image(context, axes.bbox.x0, axes.bbox.y0, image)
        context.restore()


def in_view(x: np.ndarray, y: np.ndarray, view: Limits) -> np.ndarray:
    (left, right), (bottom, top) = sorted(view[:2]), sorted(view[2:])
    return (left <= x) & (x <= right) & (bottom <= y) & (y <= top)


def cells(x: np.ndarray, y: np.ndarray, view: Limits, width: int, height: int) -> np.ndarray:
    """For points in view: their places in a grid over it, counted along rows from the bottom."""
    left, right, bottom, top = view
    column = ((x - left) * (width / (right - left))).astype(np.int32).clip(0, width - 1)
    row = ((y - bottom) * (height / (top - bottom))).astype(np.int32).clip(0, height - 1)
    return row * width + column


def outline_of(x: np.ndarray, y: np.ndarray, view: Limits) -> tuple[np.ndarray, np.ndarray]:
    """A long line's lowest and highest point in each narrow column, so that every spike stays."""
    if len(x) <= 4 * _LINE_COLUMNS or not (x[1:] >= x[:-1]).all() or np.isnan(y).any():
        return x, y
    bounds = np.searchsorted(x, np.linspace(min(view[:2]), max(view[:2]), _LINE_COLUMNS + 1))
    # The neighbours beyond the view carry the line to its edges.
    kept = [np.clip([bounds[0] - 1, bounds[0], bounds[-1] - 1, bounds[-1]], 0, len(x) - 1)]
    starts = np.unique(bounds[bounds < bounds[-1]])
    if len(starts):
        first, stretch = starts[0], y[starts[0] : bounds[-1]]
        for extreme in (np.minimum, np.maximum):
            peaks = extreme.reduceat(stretch, starts - first)
            found = np.flatnonzero(stretch == peaks.repeat(np.diff(starts, append=bounds[-1])))
            kept.append(found[np.searchsorted(found, starts - first)] + first)
    at = np.unique(np.concatenate(kept))
    return x[at], y[at]


def _spread(grid: np.ndarray, radius: int, combine: np.ufunc) -> np.ndarray:
    """Each cell combined with its neighbours, by turns in a cross and a square: nearly a disc."""
    for step in range(radius):
        across = grid.copy()
        combine(across[:, 1:], grid[:, :-1], out=across[:, 1:])
        combine(across[:, :-1], grid[:, 1:], out=across[:, :-1])
        source, grid = (grid, across) if step % 2 else (across.copy(), across)
        combine(grid[1:], source[:-1], out=grid[1:])
        combine(grid[:-1], source[1:], out=grid[:-1])
    return grid
