"""A chart, which the worker draws. Here it is shown, read out, zoomed and picked from."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import Literal

from PySide6.QtCore import QEvent, QLineF, QPoint, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import (
    QColor,
    QImage,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QPolygonF,
    QWheelEvent,
)
from PySide6.QtWidgets import QButtonGroup, QMenu, QSizePolicy, QToolButton, QToolTip, QWidget

from ponkan.desktop.reports.copying import copy_picture
from ponkan.desktop.reports.registry import Host
from ponkan.desktop.widgets.kit import (
    ADD_TO_SELECTION,
    ENTER_KEYS,
    Paragraph,
    add_command,
    choice_button,
    column,
    icon_button,
    popup_below,
    row,
    scroll_to,
    tooltip,
)
from ponkan.desktop.widgets.theme import colours
from ponkan.desktop.worker.chart_jobs import Mark, Rendering, Request, draw
from ponkan.desktop.worker.client import Job, LatestJob, Worker
from ponkan.streams.language import N_, _
from ponkan.streams.reports.axes import Corners, Limits, lasso, rectangle
from ponkan.streams.reports.blocks import Chart
from ponkan.streams.reports.offers import Pick

_WIDEST = 860
_SHORTEST = 240
_LINES_ABOVE = 5  # for its title and tools
_SETTLE_MS = 40
_REACH = 40
_SMALLEST_ZOOM_BOX = 8
_ZOOM_STEP = 1.5
Tool = Literal["select", "lasso", "zoom"]
_CLICK = 5
_MOST_CORNERS = 40
_TOOLS = {
    "select": (N_("Pick"), N_("Click or drag to see the rows. Ctrl+click picks more.")),
    "lasso": (N_("Lasso"), N_("Draw round points to see their rows.")),
    "zoom": (N_("Zoom"), N_("Drag a box to zoom in.")),
}
_FORMATS = {"png": N_("Save the chart as PNG…"), "svg": N_("Save the chart as SVG…")}


class ChartWidget(QWidget):
    """Shows the worker's picture of a chart, and asks again when size, theme or zoom change."""

    def __init__(self, chart: Chart, worker: Worker) -> None:
        super().__init__()
        self._chart, self._worker = replace(chart, title=""), worker
        self.rendering: Rendering | None = None
        self.limits: Limits | None = None
        self.mark: Mark | None = None
        self._image = QImage()
        self._asked: Request | None = None
        self._problem = ""
        self._box: QRectF | None = None
        self._job = LatestJob(worker, self)
        self._job.answered.connect(self._drawn)
        self._job.failed.connect(self._failed)
        self.setAccessibleName(chart.title or _("Chart"))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setMaximumWidth(_WIDEST)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.CrossCursor)
        add_command(self, _("Copy"), self.copy, QKeySequence.StandardKey.Copy)
        zoom_in = add_command(self, _("Zoom in"), lambda: self._zoom(1 / _ZOOM_STEP))
        zoom_in.setShortcuts([QKeySequence("+"), QKeySequence("=")])
        add_command(self, _("Zoom out"), lambda: self._zoom(_ZOOM_STEP), "-")
        add_command(self, _("Show all"), self.show_all, "0")

    def sizeHint(self) -> QSize:
        return QSize(376, self._height())

    def minimumSizeHint(self) -> QSize:
        return QSize(280, self._height())

    def _height(self) -> int:
        return self._chart.height

    def set_chart(self, chart: Chart) -> None:
        self._chart, self._asked = replace(chart, title=""), self._request()
        self._job.ask(draw, self._chart, self._asked, pause_ms=_SETTLE_MS)

    def copy(self) -> Job:
        return copy_picture(self._worker, self._chart, self.limits)

    def paintEvent(self, event: QPaintEvent) -> None:
        # Whatever changes the size, theme or pixel ratio also brings a paint.
        self._ask(_SETTLE_MS)
        theme = colours()
        with QPainter(self) as painter:
            painter.setPen(QColor(theme.muted))
            if self.rendering is None:
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect(), flags, self._problem or _("Drawing…"))
                return
            painter.drawImage(0, 0, self._image)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(theme.text), 1.5))
            if self.mark and self.mark.kind == "points":
                painter.drawEllipse(QPointF(self.mark.x, self.mark.y), 4.5, 4.5)
            self.paint_over(painter, self.rendering)
            if self._box is not None:
                painter.setPen(QPen(QColor(theme.accent), 1, Qt.PenStyle.DashLine))
                painter.drawRect(self._box.normalized())
            if self.hasFocus():
                painter.setPen(QColor(theme.border))
                painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)

    def paint_over(self, painter: QPainter, rendering: Rendering) -> None:
        if self._problem:
            painter.fillRect(0, 0, self.width(), 28, QColor(colours().selection))
            painter.drawText(8, 19, self._problem)

    def show_all(self) -> None:
        self._show(None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._box = QRectF(event.position(), event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position()
        if self._box is not None:
            self._box.setBottomRight(point)
            self.update()
        elif self.rendering:
            self._read_out(self.rendering.nearest(point.x(), point.y(), _REACH))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._box is not None:
            box, self._box = QRectF(self._box.topLeft(), event.position()).normalized(), None
            if min(box.width(), box.height()) >= _SMALLEST_ZOOM_BOX:
                self._zoom_to(box)
            self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._show(None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """With Ctrl alone, since the plain wheel scrolls the page."""
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._zoom(_ZOOM_STEP ** (-event.angleDelta().y() / 120), event.position())
        else:
            event.ignore()

    def leaveEvent(self, event: QEvent) -> None:
        self._read_out(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}.get(Qt.Key(event.key()))
        if step and self.rendering and (marks := self.rendering.marks):
            at = marks.index(self.mark) + step if self.mark in marks else 0
            self._read_out(marks[at % len(marks)])
        else:
            super().keyPressEvent(event)

    def _read_out(self, mark: Mark | None) -> None:
        if mark == self.mark:
            return
        self.mark = mark
        self.update()
        if mark is None:
            QToolTip.hideText()
        else:
            self.setAccessibleDescription(mark.text)
            place = self.mapToGlobal(QPointF(*self._within(mark))).toPoint()
            QToolTip.showText(place, tooltip(mark.text), self)

    def _within(self, mark: Mark) -> tuple[float, float]:
        return min(max(mark.x + 6, 0), self.width()), min(max(mark.y, 0), self.height())

    def _zoom(self, factor: float, around: QPointF | None = None) -> None:
        if self.rendering:
            plot = QRectF(*self.rendering.plot)
            around = around or (QPointF(self.mark.x, self.mark.y) if self.mark else plot.center())
            self._zoom_to(QRectF(around + (plot.topLeft() - around) * factor, plot.size() * factor))

    def _zoom_to(self, box: QRectF) -> None:
        if self.rendering:
            self._show(self.rendering.limits_of(box.left(), box.top(), box.right(), box.bottom()))

    def _show(self, limits: Limits | None) -> None:
        self.limits = limits
        self._read_out(None)
        self._ask(0)

    def _request(self) -> Request:
        theme = colours()
        # A page that is still being built squeezes its charts for a moment.
        size = self.size().expandedTo(self.minimumSizeHint())
        return Request(
            size.width(),
            size.height(),
            self.devicePixelRatioF(),
            theme.is_dark,
            theme.surface,
            self.limits,
        )

    def _ask(self, pause_ms: int) -> None:
        if not self._job.is_running and self._request() != self._asked:
            self._asked = self._request()
            self._job.ask(draw, self._chart, self._asked, pause_ms=pause_ms)

    def _drawn(self, rendering: Rendering) -> None:
        assert self._asked is not None
        self.rendering, self.mark = rendering, None
        pixels, self._problem = rendering.pixels, ""
        image = QImage(pixels.rgba, pixels.width, pixels.height, QImage.Format.Format_RGBA8888)
        self._image = image.copy()
        self._image.setDevicePixelRatio(self._asked.ratio)
        self.update()

    def _failed(self, text: str) -> None:
        self._problem = text
        self.update()


def tools_for(chart: Chart, host: Host) -> list[Tool]:
    """What the pointer can do in a chart. The first is the default."""
    x, y = chart.x_axis, chart.y_axis
    if not (host.has_rows and (x.field or y.field or x.counts_rows or not chart.has_axes)):
        return ["zoom"]
    return (
        ["select", "lasso", "zoom"]
        if x.is_plain_number and y.is_plain_number
        else ["select", "zoom"]
    )


class PickingChart(ChartWidget):
    """A chart in which rows can be picked: by a click, a rectangle or a lasso."""

    def __init__(self, chart: Chart, host: Host) -> None:
        super().__init__(chart, host.worker)
        self._host, self._tools = host, tools_for(chart, host)
        self.tool = self._tools[0]
        self._shapes: list[Mark] = []
        self._outline: Corners = ()
        self._trail: list[QPointF] = []
        self._released_at = QPoint()
        host.unpicked.connect(self._unpick)
        host.resized.connect(self.updateGeometry)

    def _height(self) -> int:
        """A chart is seen whole, unless that would squeeze it to under half its height."""
        wanted, page = self._chart.height, self._host.page_height
        room = page - _LINES_ABOVE * self.fontMetrics().height()
        return min(wanted, max(room, wanted // 2, _SHORTEST)) if page else wanted

    def reveal(self) -> None:
        """Scroll the page until the chart shows, or else the place that was last picked."""
        scroll_to(self, self._released_at)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.tool == "lasso" and event.button() == Qt.MouseButton.LeftButton:
            self._trail = [event.position()]
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._trail:
            super().mouseMoveEvent(event)
        elif QLineF(self._trail[-1], event.position()).length() > _CLICK:
            self._trail.append(event.position())
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self.tool == "zoom" or self.rendering is None:
            self._trail = []
            super().mouseReleaseEvent(event)
            return
        trail, box, point = self._trail, self._box, event.position()
        self._trail, self._box, self._released_at = [], None, point.toPoint()
        if len(trail) > 2:
            kept = trail[:: len(trail) // _MOST_CORNERS + 1]
            corners = [self.rendering.limits_of(p.x(), p.y(), p.x(), p.y())[::2] for p in kept]
            self._pick_area(lasso(self._chart.x_axis, self._chart.y_axis, corners))
        elif box is not None and QLineF(box.topLeft(), point).length() > _CLICK:
            self._pick_box(self.rendering, QRectF(box.topLeft(), point).normalized())
        elif trail or box is not None:
            mark = self.rendering.nearest(point.x(), point.y(), 2 * _CLICK)
            self._pick_mark(self.rendering, mark, bool(event.modifiers() & ADD_TO_SELECTION))
        self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_picking = event.key() in (*ENTER_KEYS, Qt.Key.Key_Space)
        if is_picking and self.rendering and "select" in self._tools:
            self._pick_mark(self.rendering, self.mark, bool(event.modifiers() & ADD_TO_SELECTION))
        else:
            super().keyPressEvent(event)

    def paint_over(self, painter: QPainter, rendering: Rendering) -> None:
        super().paint_over(painter, rendering)
        ink, tint = QColor(colours().text), QColor(colours().accent)
        tint.setAlphaF(0.14)
        painter.save()
        painter.setClipRect(QRectF(*rendering.plot).adjusted(-1, -1, 1, 1))
        if self.mark:
            _trace(painter, rendering, self.mark, QPen(ink, 1))
        for mark in self._shapes:
            _trace(painter, rendering, mark, QPen(ink, 2.5))
        painter.setPen(QPen(QColor(colours().accent), 1.5))
        painter.setBrush(tint)
        outline = self._trail or [QPointF(*rendering.place(*corner)) for corner in self._outline]
        painter.drawPolygon(QPolygonF(outline))
        painter.restore()

    def _pick_mark(self, rendering: Rendering, mark: Mark | None, adding: bool) -> None:
        if mark and mark.tests:
            held = self._shapes if adding else []
            others = [shape for shape in held if shape.tests != mark.tests]
            self._pick_shapes(others if len(others) < len(held) else [*held, mark])
        elif mark:
            self._pick_box(rendering, QRectF(mark.x - 3, mark.y - 3, 6, 6))

    def _pick_box(self, rendering: Rendering, box: QRectF) -> None:
        chart = self._chart
        if chart.has_axes:
            limits = rendering.limits_of(box.left(), box.top(), box.right(), box.bottom())
            self._pick_area(rectangle(chart.x_axis, chart.y_axis, limits, rendering.limits))
        else:
            self._pick_shapes([m for m in rendering.marks if m.tests and box.contains(m.x, m.y)])

    def _pick_shapes(self, shapes: list[Mark]) -> None:
        self._shapes, self._outline = shapes, ()
        if shapes:
            self._host.picked.emit(self, Pick([mark.tests for mark in shapes if mark.tests]))
        else:
            self._host.pick_dropped.emit()
        self.update()

    def _pick_area(self, area: tuple[Pick, Corners] | None) -> None:
        if area:
            self._shapes, self._outline = [], area[1]
            pick, within = area[0], self._chart.within
            if within:
                pick = replace(pick, alternatives=[{**within, **a} for a in pick.alternatives])
            self._host.picked.emit(self, pick)
            self.update()

    def _unpick(self, but: QWidget | None) -> None:
        if but is not self:
            self._shapes, self._outline = [], ()
            self.update()


def _trace(painter: QPainter, rendering: Rendering, mark: Mark, pen: QPen) -> None:
    start, end = (
        QPointF(*rendering.place(*mark.ends[:2])),
        QPointF(*rendering.place(*mark.ends[2:])),
    )
    painter.setPen(pen)
    if mark.kind == "boxes":
        painter.drawRect(QRectF(start, end).normalized())
    elif mark.kind == "segments":
        painter.drawLine(start, end)
    elif mark.kind == "wedges":
        circle = QRectF(QPointF(*rendering.place(-1, 1)), QPointF(*rendering.place(1, -1)))
        first, turn = map(math.degrees, mark.arc)
        painter.drawPie(circle, round(16 * (90 - first)), round(-16 * turn))
    elif mark.kind == "discs":
        painter.drawEllipse(start, 14, 14)


class ChartPanel(QWidget):
    """A chart under its title and tools."""

    def __init__(self, chart: Chart, host: Host) -> None:
        super().__init__()
        self._block, self._host = chart, host
        self.chart = PickingChart(chart, host)
        self.setMaximumWidth(self.chart.maximumWidth())
        bar = row((Paragraph(chart.title, "strong"), 1), spacing=2)
        self.buttons: dict[Tool, QToolButton] = {}
        group, tools = QButtonGroup(self), tools_for(chart, host)
        for tool in tools if len(tools) > 1 else ():
            name, help = _TOOLS[tool]
            choose = partial(setattr, self.chart, "tool", tool)
            self.buttons[tool] = choice_button(group, _(name), choose, tool == self.chart.tool)
            self.buttons[tool].setToolTip(_(help))
            bar.addWidget(self.buttons[tool])
        self.save_menu = QMenu(self)
        for extension, name in _FORMATS.items():
            self.save_menu.addAction(
                add_command(self.chart, _(name), partial(self._save, extension))
            )
        self._save_button = icon_button(_("Save the chart"), "export", self._offer_formats)
        bar.addWidget(icon_button(_("Show all"), "fit", self.chart.show_all))
        bar.addWidget(self._save_button)
        self.setLayout(column(bar, self.chart, None, spacing=4))

    def set_chart(self, chart: Chart) -> None:
        self._block = chart
        self.chart.set_chart(chart)

    def _offer_formats(self) -> None:
        popup_below(self.save_menu, self._save_button)

    def _save(self, extension: str) -> None:
        self._host.chart_save_requested.emit((self._block, self.chart.limits), extension)
