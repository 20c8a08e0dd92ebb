"""The job that draws a chart. In the worker, matplotlib can never hold up the window."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ponkan.desktop.worker.saving import Pixels
from ponkan.desktop.worker.session import Session
from ponkan.streams.language import _
from ponkan.streams.lazy import np
from ponkan.streams.reports.blocks import Chart
from ponkan.streams.values import shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DPI = 96
_MOST_MARKS = 3000

# Left, right, bottom and top, in the data's units.
Limits = tuple[float, float, float, float]


@dataclass(frozen=True)
class Request:
    width: int
    height: int
    ratio: float
    is_dark: bool
    paper: str
    limits: Limits | None = None


@dataclass(frozen=True)
class Mark:
    """A point that can be read out, and where it is in the widget."""

    x: float
    y: float
    text: str


@dataclass(frozen=True)
class Drawing:
    pixels: Pixels
    # The plotting area in the widget: left, top, width and height.
    plot: tuple[float, float, float, float]
    limits: Limits
    marks: list[Mark]

    def nearest(self, x: float, y: float, reach: float) -> Mark | None:
        near = (m for m in self.marks if abs(m.x - x) <= reach and abs(m.y - y) <= reach)
        return min(near, key=lambda mark: (mark.x - x) ** 2 + (mark.y - y) ** 2, default=None)

    def limits_of(self, left: float, top: float, right: float, bottom: float) -> Limits:
        """What a box in the widget holds."""
        (x, y, width, height), (x_low, x_high, y_low, y_high) = self.plot, self.limits
        across, up = (x_high - x_low) / width, (y_high - y_low) / height
        return (
            x_low + (left - x) * across,
            x_low + (right - x) * across,
            y_high - (bottom - y) * up,
            y_high - (top - y) * up,
        )


def draw(session: Session, chart: Chart, request: Request) -> Drawing:
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    from ponkan.streams.reports import charts

    with charts.style(request.is_dark, request.paper):
        figure = charts.figure_of(chart)
        figure.set_dpi(_DPI * request.ratio)
        figure.set_size_inches(request.width / _DPI, request.height / _DPI)
        axes = figure.axes[0]
        if request.limits:
            axes.axis(request.limits)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
    pixels = Pixels(*canvas.get_width_height(physical=True), bytes(canvas.buffer_rgba()))
    left, bottom, width, height = (float(edge / request.ratio) for edge in axes.bbox.bounds)
    plot = (left, request.height - bottom - height, width, height)
    x_low, x_high, y_low, y_high = map(float, axes.axis())
    return Drawing(pixels, plot, (x_low, x_high, y_low, y_high), _marks(chart, axes, request))


def _marks(chart: Chart, axes: Axes, request: Request) -> list[Mark]:
    """The points in view, thinned evenly if there are many; zooming in brings the rest."""
    marks, box = [], axes.bbox.padded(0.5)
    for series in chart.series:
        xs, ys = np.asarray(series.x), np.asarray(series.y)
        if not len(xs):
            continue
        points = np.column_stack([axes.convert_xunits(xs), axes.convert_yunits(ys)])
        x, y = axes.transData.transform(points.astype(float)).T
        seen = np.flatnonzero((box.x0 <= x) & (x <= box.x1) & (box.y0 <= y) & (y <= box.y1))
        for at in seen[:: len(seen) * len(chart.series) // _MOST_MARKS + 1]:
            figures = [_figure(chart.x_label or "x", xs[at]), _figure(chart.y_label or "y", ys[at])]
            text = "\n".join(filter(None, [series.name, *figures]))
            place = float(x[at] / request.ratio), float(request.height - y[at] / request.ratio)
            marks.append(Mark(*place, text))
    return marks


def _figure(name: str, value: Any) -> str:
    if isinstance(value, float) and abs(value) < 1e5:
        value = float(f"{value:.6g}")
    return _("{node}: {text}", node=name, text=shown(value))
