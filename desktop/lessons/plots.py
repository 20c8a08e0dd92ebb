"""Small plots that are painted anew at every step, which matplotlib is too slow for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise

from PySide6.QtCore import QLineF, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from ponkan.desktop.widgets.theme import colours
from ponkan.nodes.lessons.notation import figure
from ponkan.nodes.lessons.scene import PLANE_CELLS, PLANE_HIGH, PLANE_LOW, SHADES, Plane, Point
from ponkan.streams.language import _
from ponkan.streams.reports.diagram import NEGATIVE, POSITIVE

_INKS = (NEGATIVE, POSITIVE, "#009e73", "#cc79a7", "#b8a400", "#8a6fd1", "#56b4e9", "#999999")
_Align = Qt.AlignmentFlag
_MOST_IN_LEGEND = 4


class Plot(QWidget):
    """A frame with ticks and a legend. A subclass draws in `draw`, after calling `frame`."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.area = QRectF()
        self._low, self._high = (0.0, 0.0), (1.0, 1.0)

    def minimumSizeHint(self) -> QSize:
        return QSize(200, 180)

    def draw(self, painter: QPainter) -> None:
        raise NotImplementedError

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours().surface))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.draw(painter)

    def at(self, x: float, y: float) -> QPointF:
        (left, bottom), (right, top), area = self._low, self._high, self.area
        return QPointF(
            area.left() + (x - left) / (right - left) * area.width(),
            area.bottom() - (y - bottom) / (top - bottom) * area.height(),
        )

    def frame(
        self,
        painter: QPainter,
        corners: tuple[Point, Point],
        ticks: tuple[Sequence[float], Sequence[float]],
        titles: Sequence[str],
        legend: Sequence[tuple[str, str]] = (),
    ) -> None:
        """`legend` has colours and names."""
        metrics, theme = self.fontMetrics(), colours()
        line, (self._low, self._high) = metrics.height(), corners
        left = 14 + max(metrics.horizontalAdvance(figure(tick)) for tick in ticks[1])
        above, below = any(titles) * line + 12, (1 + any(titles) + bool(legend)) * line + 10
        self.area = area = QRectF(self.rect()).adjusted(left, above, -18, -below)
        painter.setPen(QColor(theme.border))
        painter.drawRect(area)
        painter.setPen(QColor(theme.muted))
        for x in ticks[0]:
            box = QRectF(self.at(x, 0).x() - 50, area.bottom() + 2, 100, line)
            painter.drawText(box, _Align.AlignCenter, figure(x))
        for y in ticks[1]:
            box = QRectF(0, self.at(0, y).y() - line / 2, left - 6, line)
            painter.drawText(box, _Align.AlignRight, figure(y))
        across, up = (self._fitted(title, area.width()) for title in titles)
        box = QRectF(area.left(), area.bottom() + line + 2, area.width(), line)
        painter.drawText(box, _Align.AlignCenter, across)
        painter.drawText(QRectF(area.left(), 8, area.width(), line), _Align.AlignLeft, up)
        x, y = 12.0, self.height() - line - 5
        for colour, name in legend:
            text = self._fitted(name, (self.width() - 12) / len(legend) - 20)
            self.dot(painter, QPointF(x + 4, y + line / 2), colour, 4)
            painter.setPen(QColor(theme.muted))
            painter.drawText(QRectF(x + 13, y, self.width(), line), _Align.AlignLeft, text)
            x += metrics.horizontalAdvance(text) + 24

    def curve(self, painter: QPainter, points: Iterable[Point], colour: str, width: float) -> None:
        # Piece by piece: one long, jagged, smoothed line is very slow to paint.
        places = [self.at(*point) for point in points]
        painter.setPen(QPen(QColor(colour), width, c=Qt.PenCapStyle.RoundCap))
        painter.drawLines([QLineF(*ends) for ends in pairwise(places)])

    def dot(self, painter: QPainter, centre: QPointF, colour: str, radius: float) -> None:
        painter.setPen(QPen(QColor(colours().surface), 1))
        painter.setBrush(QColor(colour))
        painter.drawEllipse(centre, radius, radius)
        painter.setBrush(Qt.BrushStyle.NoBrush)

    def _fitted(self, text: str, width: float) -> str:
        return self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, int(width))


class ErrorPlot(Plot):
    """The error after each cycle, on the training rows and any that are held back."""

    def __init__(self) -> None:
        super().__init__(_("Error after each cycle"))
        self.curves: Sequence[Sequence[Point]] = ()

    def set_curves(self, curves: Sequence[Sequence[Point]]) -> None:
        self.curves = curves
        self.update()

    def draw(self, painter: QPainter) -> None:
        points = [point for curve in self.curves for point in curve]
        if not points:
            return
        right = max(10, *(x for x, _y in points))
        top = float(f"{max(y for _x, y in points) * 1.1:.2g}") or 1
        names = (_("Training error"), _("Held-back error"))
        curves = list(zip((POSITIVE, NEGATIVE), names, self.curves, strict=False))
        legend = [(colour, name) for colour, name, _curve in curves if len(curves) > 1]
        now = _("Mean E: {error}", error=figure(self.curves[0][-1][1]))
        ticks = ([0, right // 2, right], [0, top / 2, top])
        self.frame(painter, ((0, 0), (right, top)), ticks, (_("Cycles done"), now), legend)
        for colour, _name, curve in curves:
            self.curve(painter, curve, colour, 1.8)
            for point in curve[-1:]:
                self.dot(painter, self.at(*point), colour, 4)


class PlanePlot(Plot):
    """The answer of a net with two inputs, shaded over their plane, with its units' lines."""

    def __init__(self) -> None:
        super().__init__(_("The net's answer over the two inputs"))
        self.plane: Plane | None = None

    def set_plane(self, plane: Plane | None) -> None:
        self.plane = plane
        self.setVisible(plane is not None)
        self.update()

    def draw(self, painter: QPainter) -> None:
        if not (plane := self.plane):
            return
        theme, ticks = colours(), (0, 0.5, 1)
        legend = [(_ink(kind), name) for kind, name in enumerate(plane.classes[:_MOST_IN_LEGEND])]
        corners = ((PLANE_LOW, PLANE_LOW), (PLANE_HIGH, PLANE_HIGH))
        self.frame(painter, corners, (ticks, ticks), plane.axes, legend)
        size = (PLANE_CELLS, PLANE_CELLS, PLANE_CELLS)
        image = QImage(plane.shades, *size, QImage.Format.Format_Indexed8)
        image.setColorTable([_shade(*divmod(index, SHADES)) for index in range(256)])
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(self.area, image)
        painter.setPen(QPen(QColor(theme.muted), 1.4, Qt.PenStyle.DashLine))
        for start, end in plane.earlier_lines.values():
            painter.drawLine(self.at(*start), self.at(*end))
        for segment in plane.lines.values():
            self.curve(painter, segment, theme.text, 1.8 if len(plane.lines) < 4 else 0.8)
        for x, y, kind in plane.points:
            self.dot(painter, self.at(x, y), _ink(kind), 7 if len(plane.points) < 20 else 3.5)
        painter.setPen(QPen(QColor(theme.text), 2))
        painter.drawEllipse(self.at(*plane.current), 11, 11)
        for name, (start, end) in plane.lines.items() if len(plane.lines) < 4 else ():
            self._name_line(painter, name, self.at(*start) * 0.35 + self.at(*end) * 0.65)

    def _name_line(self, painter: QPainter, name: str, centre: QPointF) -> None:
        box = QRectF(self.fontMetrics().boundingRect(name)).adjusted(-4, 0, 5, 0)
        box.moveCenter(centre)
        painter.fillRect(box, QColor(colours().surface))
        painter.drawText(box, _Align.AlignCenter, name)


def _ink(kind: int) -> str:
    return _INKS[kind % len(_INKS)]


def _shade(kind: int, sureness: int) -> int:
    colour = QColor(_ink(kind))
    colour.setAlphaF(0.1 + 0.3 * sureness / SHADES)
    return colour.rgba()
