"""Paints a `Diagram`, reads out what the pointer or the keyboard is on, and reports clicks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFontMetricsF,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
)
from PySide6.QtWidgets import QSizePolicy, QWidget

from ponkan.desktop.reports.shapes import paint
from ponkan.desktop.widgets.kit import ARROWS, ENTER_KEYS
from ponkan.desktop.widgets.theme import colours
from ponkan.desktop.worker.chart_jobs import distance_to_segment
from ponkan.streams.language import _
from ponkan.streams.reports.diagram import Diagram, Disc, Key, Layout, Stroke, lay_out


class DiagramView(QWidget):
    """A network whose units and edges can be pointed at, or reached with the arrow keys."""

    # A unit's (layer, unit) or an edge's (layer, from, to). `hovered` gives None for neither.
    hovered = Signal(object)
    clicked = Signal(object)

    def __init__(self, diagram: Diagram | None = None, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.diagram = diagram
        self.current: Key | None = None
        self._layout = Layout()
        # Hovering repaints often, and hundreds of smooth lines are slow.
        self._picture: QPixmap | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAccessibleName(_("Network diagram"))

    def set_diagram(self, diagram: Diagram | None) -> None:
        self.diagram, self._picture = diagram, None
        self._lay_out()
        if self.current not in {part.key for part in self._parts()}:
            self.current = None
        self.updateGeometry()
        self.update()

    def centre_of(self, key: Key) -> QPointF:
        self._lay_out()
        part = next(part for part in self._parts() if part.key == key)
        return QPointF(part.x, part.y) if isinstance(part, Disc) else QPointF(*part.label_at)

    def sizeHint(self) -> QSize:
        return QSize(640, self.diagram.height if self.diagram else 280)

    def minimumSizeHint(self) -> QSize:
        return QSize(320, 220)

    def event(self, event: QEvent) -> bool:
        kind = QEvent.Type
        if event.type() in (kind.Resize, kind.PaletteChange, kind.FontChange):
            self._picture = None
        elif event.type() in (kind.Leave, kind.FocusOut):
            self._point_at(None)
        return super().event(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._point_at(self._key_at(event.position()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._point_at(self._key_at(event.position()))
        if self.current and event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit(self.current)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        discs = self._layout.discs
        here = next((disc for disc in discs if disc.key == self.current), None)
        if event.key() in ARROWS and discs:
            self._point_at(
                (_neighbour(discs, here, *ARROWS[event.key()]) if here else discs[0]).key
            )
        elif event.key() in (*ENTER_KEYS, Qt.Key.Key_Space) and self.current:
            self.clicked.emit(self.current)
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.diagram is None:
            return
        ratio = self.devicePixelRatioF()
        if self._picture is None or self._picture.devicePixelRatio() != ratio:
            self._lay_out()
            self._picture = QPixmap(self.size() * ratio)
            self._picture.setDevicePixelRatio(ratio)
            self._picture.fill(QColor(colours().surface))
            with QPainter(self._picture) as painter:
                painter.setFont(self.font())
                paint(painter, self._layout.shapes(self.diagram.highlighted))
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            if key := self.current:
                veil = QColor(colours().surface)
                veil.setAlphaF(0.75)
                painter.fillRect(self.rect(), veil)
                strokes = [stroke for stroke in self._layout.strokes if _joins(stroke, key)]
                lit = self.diagram.highlighted | {key}
                paint(painter, replace(self._layout, strokes=strokes).shapes(lit))
                self._paint_read_out(painter, self.diagram.read_out(key), self.centre_of(key))

    def _parts(self) -> list[Disc | Stroke]:
        return [*self._layout.discs, *self._layout.strokes]

    def _lay_out(self) -> None:
        if self.diagram is None:
            self._layout = Layout()
        elif self._picture is None:
            measure = QFontMetricsF(self.font()).horizontalAdvance
            self._layout = lay_out(self.diagram, self.width(), self.height(), measure)

    def _key_at(self, point: QPointF) -> Key | None:
        self._lay_out()
        at = (point.x(), point.y())
        for disc in self._layout.discs:
            if math.dist(at, (disc.x, disc.y)) <= disc.radius + 2:
                return disc.key
        gaps = {s.key: distance_to_segment(at, s.start, s.end) for s in self._layout.strokes}
        near = min(gaps, key=gaps.__getitem__, default=None)
        return near if near and gaps[near] <= 5 else None

    def _point_at(self, key: Key | None) -> None:
        if key != self.current and self.diagram:
            self.current = key
            self.setAccessibleDescription(self.diagram.read_out(key) if key else "")
            self.hovered.emit(key)
            self.update()

    def _paint_read_out(self, painter: QPainter, text: str, near: QPointF) -> None:
        c, flags = colours(), Qt.AlignmentFlag.AlignLeft | Qt.TextFlag.TextWordWrap
        limit = QRectF(0, 0, self.width() - 30, 0)
        box = QFontMetricsF(self.font()).boundingRect(limit, flags, text).adjusted(0, 0, 17, 10)
        above = near.y() - 32 - box.height()
        x = max(4, min(near.x() - box.width() / 2, self.width() - box.width() - 4))
        box.moveTo(x, above if above > 4 else near.y() + 32)
        painter.setPen(QColor(c.border))
        painter.setBrush(QColor(c.window))
        painter.drawRoundedRect(box, 6, 6)
        painter.setPen(QColor(c.text))
        painter.drawText(box.adjusted(8, 5, -8, 0), flags, text)


def _joins(stroke: Stroke, key: Key) -> bool:
    layer, source, target = stroke.key
    return key in (stroke.key, (layer, target), (layer - 1, source))


def _neighbour(discs: Sequence[Disc], here: Disc, across: int, down: int) -> Disc:
    choices = [
        disc
        for disc in discs
        if disc.key[0] == here.key[0] + across and (across or (disc.y - here.y) * down > 0)
    ]
    return min(choices, key=lambda disc: abs(disc.y - here.y), default=here)
