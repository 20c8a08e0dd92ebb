"""Jobs that draw charts. In the worker, matplotlib can never hold up the window."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ponkan.desktop.worker.file_jobs import Pixels
from ponkan.desktop.worker.session import Session
from ponkan.streams.conditions import Test
from ponkan.streams.engine.stream import Stream
from ponkan.streams.files import replacing
from ponkan.streams.language import headed
from ponkan.streams.lazy import np, pd
from ponkan.streams.reports.axes import Axis, Limits
from ponkan.streams.reports.blocks import Chart, Series
from ponkan.streams.reports.shapes import Drawing
from ponkan.streams.values import shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Point = tuple[float, float]
_DPI = 96
_MOST_MARKS = 3000
_MARK_CELL = 12


@dataclass(frozen=True)
class Request:
    """How a chart is wanted: its size and pixel ratio, theme and zoom."""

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
    # For a shape: its kind, its two ends in the data's units, and the rows that it stands for.
    kind: str = "points"
    ends: tuple[float, float, float, float] = (0, 0, 0, 0)
    tests: Mapping[str, Test] | None = None

    @property
    def arc(self) -> tuple[float, float]:
        """Of a wedge: where it starts and how far it turns, in radians clockwise from the top."""
        start, end = math.atan2(*self.ends[:2]), math.atan2(*self.ends[2:])
        turn = (end - start) % math.tau
        return start, turn if turn > 1e-13 else math.tau


@dataclass(frozen=True)
class Rendering:
    """A chart's picture, with what the window needs to read it out and pick from it."""

    pixels: Pixels
    # The plotting area in the widget: left, top, width and height.
    plot: tuple[float, float, float, float]
    limits: Limits
    marks: list[Mark]

    def place(self, x: float, y: float) -> tuple[float, float]:
        """Where in the widget a point of the data is."""
        (left, top, width, height), (x_low, x_high, y_low, y_high) = self.plot, self.limits
        across, down = (x - x_low) / (x_high - x_low), (y_high - y) / (y_high - y_low)
        return left + across * width, top + down * height

    def nearest(self, x: float, y: float, reach: float) -> Mark | None:
        best = min(self.marks, key=lambda mark: self.distance(mark, x, y), default=None)
        return best if best and self.distance(best, x, y) <= reach else None

    def distance(self, mark: Mark, x: float, y: float) -> float:
        if mark.kind == "wedges":
            (across, _right, _bottom, up), (start, turn) = self.limits_of(x, y, x, y), mark.arc
            is_within = (math.atan2(across, up) - start) % math.tau <= turn
            return 0 if is_within and math.hypot(across, up) <= 1 else math.inf
        if mark.kind not in ("boxes", "segments"):
            # A disc wins over the links that end in it.
            return math.hypot(mark.x - x, mark.y - y) - 12 * (mark.kind == "discs")
        (x0, y0), (x1, y1) = self.place(*mark.ends[:2]), self.place(*mark.ends[2:])
        if mark.kind == "boxes":
            return math.hypot(sorted([x0, x, x1])[1] - x, sorted([y0, y, y1])[1] - y)
        return distance_to_segment((x, y), (x0, y0), (x1, y1))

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


def distance_to_segment(point: Point, start: Point, end: Point) -> float:
    """How far a point is from the nearest part of a straight line between two others."""
    at, first, last = complex(*point), complex(*start), complex(*end)
    along = ((at - first) / (last - first or 1)).real
    return abs(first + (last - first) * max(0, min(1, along)) - at)


def draw(session: Session, chart: Chart, request: Request) -> Rendering:
    """Draw a chart with matplotlib, and find where its points and shapes fell."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    from ponkan.streams.reports import charts

    chart = session.tables.whole(chart)
    with charts.style(request.is_dark, request.paper):
        figure = charts.figure_of(chart, request.limits)
        figure.set_dpi(_DPI * request.ratio)
        figure.set_size_inches(request.width / _DPI, request.height / _DPI)
        axes = figure.axes[0]
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
    pixels = Pixels(*canvas.get_width_height(physical=True), bytes(canvas.buffer_rgba()))
    left, bottom, width, height = (float(edge / request.ratio) for edge in axes.bbox.bounds)
    plot = (left, request.height - bottom - height, width, height)
    x_low, x_high, y_low, y_high = map(float, axes.axis())
    rendering = Rendering(pixels, plot, (x_low, x_high, y_low, y_high), [])
    for series in chart.series:
        if series.tests:
            rendering.marks.extend(_shapes(series, rendering))
        elif series.kind in ("line", "points", "bars", "heat") and len(series.x):
            rendering.marks.extend(_points(chart, series, axes, rendering))
    return rendering


def picture(session: Session, shown: Chart | Drawing, limits: Limits | None) -> bytes:
    """A PNG, for the clipboard."""
    from ponkan.streams.reports.charts import picture_of

    return picture_of(
        session.tables.whole(shown) if isinstance(shown, Chart) else shown, "png", limits
    )


def save_chart(
    session: Session, stream: Stream, shown: tuple[Chart, Limits | None], path: Path
) -> Path:
    """As SVG if the path says so, and otherwise as PNG."""
    from ponkan.streams.reports.charts import picture_of

    stream.refuse_data_file(path)
    kind = "svg" if path.suffix.lower() == ".svg" else "png"
    with replacing(path) as temporary:
        temporary.write_bytes(picture_of(session.tables.whole(shown[0]), kind, shown[1]))
    return path


def _shapes(series: Series, rendering: Rendering) -> Iterator[Mark]:
    corners = zip(
        series.x, series.y, series.x_end or series.x, series.y_end or series.y, strict=True
    )
    for ends, tip, tests in zip(corners, series.tips, series.tests, strict=True):
        middle = rendering.place((ends[0] + ends[2]) / 2, (ends[1] + ends[3]) / 2)
        yield Mark(*middle, tip, series.kind, ends, tests)


def _points(chart: Chart, series: Series, axes: Axes, rendering: Rendering) -> Iterator[Mark]:
    """Of many points, one for each small square that has any, so a lone one can always be read."""
    from ponkan.streams.reports.chart_points import cells, in_view

    xs, ys = np.asarray(series.x), np.asarray(series.y)
    x, y = (np.asarray(a, float) for a in (axes.convert_xunits(xs), axes.convert_yunits(ys)))
    seen = np.flatnonzero(in_view(x, y, rendering.limits))
    if len(seen) * len(chart.series) > _MOST_MARKS:
        side = _MARK_CELL * (min(len(chart.series), 9) ** 0.5 if series.kind == "points" else 0.5)
        width, height = (max(int(length / side), 1) for length in rendering.plot[2:])
        owners = np.full(width * height, -1)
        owners[cells(x[seen], y[seen], rendering.limits, width, height)] = seen
        seen = np.sort(owners[owners >= 0])
    name = _figure(chart.legend, series.name) if chart.legend and series.name else series.name
    for at in seen.tolist():
        texts = [
            name,
            _figure(chart.x_label or "x", xs.item(at), chart.x_axis),
            _figure(chart.y_label or "y", ys.item(at), chart.y_axis),
        ]
        if len(series.z):
            texts.append(_figure(chart.legend or "z", float(series.z[at]), chart.shades))
        yield Mark(*rendering.place(float(x[at]), float(y[at])), "\n".join(filter(None, texts)))


def _figure(name: str, value: Any, axis: Axis | None = None) -> str:
    text = axis.text(value) if axis and isinstance(value, int | float) else shown(value)
    return headed(name, text)


def warm_up(session: Session) -> None:
    """Run the usual stream and draw a chart, so that imports and kernels are ready."""
    rows = range(40)
    frame = pd.DataFrame({"x": [n % 7 / 2 for n in rows], "y": ["ab"[n % 7 > 3] for n in rows]})
    Stream.new(frame, "y").run()
    chart = Chart([Series("line", [0, 1], [0, 1])])
    draw(session, chart, Request(200, 200, 1, False, "#ffffff"))
