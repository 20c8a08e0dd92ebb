"""The widgets for text and for blocks that hold others, and the list of all block widgets."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPixmap, QResizeEvent
from PySide6.QtWidgets import QAbstractButton, QBoxLayout, QSizePolicy, QVBoxLayout, QWidget

from ponkan.desktop.reports.chart import ChartWidget
from ponkan.desktop.reports.matrix import HeatMapWidget
from ponkan.desktop.reports.matrix_grid import is_overview
from ponkan.desktop.reports.parts import label, varied
from ponkan.desktop.reports.registry import Host, draws, widget_for
from ponkan.desktop.reports.rows import RowsView
from ponkan.desktop.reports.table import TableWidget
from ponkan.desktop.theme import colours
from ponkan.desktop.worker.shelf import ShelvedRows
from ponkan.streams.language import _
from ponkan.streams.reports.blocks import Beside, Chart, Matrix, Picture, Section, Table, Text
from ponkan.streams.reports.heat import HeatMap, mixed

_GAP = 14
_GAP_BESIDE = 36
_ROWS_HEIGHT = 320
_WIDEST_PICTURE = 800


def stack(blocks: Sequence[object], host: Host) -> QWidget:
    """Blocks, one under another."""
    return _column([widget_for(block, host) for block in blocks], _GAP)


def _column(widgets: Sequence[QWidget], gap: int) -> QWidget:
    column = QWidget()
    layout = QVBoxLayout(column)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(gap)
    for widget in widgets:
        layout.addWidget(widget)
    layout.addStretch()
    return column


def _titled(title: str, *widgets: QWidget) -> QWidget:
    heading = label(title)
    heading.setFont(varied(heading.font(), bold=True))
    return _column([heading, *widgets] if title else widgets, 6)


class Callout(QWidget):
    """A sentence on a tinted ground: the verdict, or a warning."""

    def __init__(self, text: str, is_warning: bool) -> None:
        super().__init__()
        self._is_warning = is_warning
        self.label = label(text)
        self.label.setFont(varied(self.font(), 1 if is_warning else 1.14))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(*((18, 9, 14, 9) if is_warning else (18, 13, 14, 13)))
        layout.addWidget(self.label)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = colours()
        colour = theme.gold if self._is_warning else theme.accent
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(
                QColor(mixed(theme.surface, colour, 0.14 if self._is_warning else 0.08))
            )
            painter.drawRoundedRect(self.rect(), 6, 6)
            painter.setClipRect(0, 0, 4, self.height())
            painter.setBrush(QColor(colour))
            painter.drawRoundedRect(self.rect(), 6, 6)


class Fold(QAbstractButton):
    """A section's heading, which folds and unfolds it."""

    def __init__(self, title: str, is_inner: bool) -> None:
        super().__init__(checkable=True)
        self.title = title
        self.setAccessibleName(title)
        self.setFont(varied(self.font(), 1.02 if is_inner else 1.2, bold=True))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(200, self.fontMetrics().height() + 14)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, middle = colours(), self.height() / 2
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(0, self.height() - 1, self.width(), 1, QColor(theme.border))
            painter.setPen(QColor(theme.accent if self.hasFocus() else theme.text))
            room = self.width() - 22
            text = self.fontMetrics().elidedText(self.title, Qt.TextElideMode.ElideRight, room)
            painter.drawText(
                QRectF(20, 0, room, self.height()), Qt.AlignmentFlag.AlignVCenter, text
            )
            painter.setPen(QPen(QColor(theme.muted), 1.6, c=Qt.PenCapStyle.RoundCap))
            painter.translate(7, middle)
            painter.rotate(90 if self.isChecked() else 0)
            painter.drawLine(-2, -4, 2, 0)
            painter.drawLine(2, 0, -2, 4)


class SectionWidget(QWidget):
    def __init__(self, section: Section, host: Host, is_inner: bool = False) -> None:
        super().__init__()
        self._section, self._host = section, host
        self._body: QWidget | None = None
        self.fold = Fold(section.title, is_inner)
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(_GAP)
        self._layout.addWidget(self.fold)
        self.fold.toggled.connect(self._unfold)
        self.fold.setChecked(not section.folded)

    def _unfold(self, unfolded: bool) -> None:
        # Made when first seen, so that a report with many folded tables opens at once.
        if self._body is None:
            parts = [
                SectionWidget(block, self._host, is_inner=True)
                if type(block) is Section
                else widget_for(block, self._host)
                for block in self._section.blocks
            ]
            self._body = _column(parts, _GAP)
            self._layout.addWidget(self._body)
        self._body.setVisible(unfolded)


class BesideWidget(QWidget):
    """Side by side where they fit, and otherwise one under another."""

    def __init__(self, beside: Beside, host: Host) -> None:
        super().__init__()
        self._parts = [widget_for(block, host) for block in beside.blocks]
        self._layout = QBoxLayout(QBoxLayout.Direction.TopToBottom, self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSizeConstraint(QBoxLayout.SizeConstraint.SetNoConstraint)
        for part in self._parts:
            self._layout.addWidget(part)
        self._layout.addStretch()

    def minimumSizeHint(self) -> QSize:
        width = max((part.minimumSizeHint().width() for part in self._parts), default=0)
        return QSize(width, self._layout.minimumSize().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self._arrange()
        return super().event(event)

    def width_side_by_side(self) -> int:
        return sum(part.sizeHint().width() + _GAP_BESIDE for part in self._parts) - _GAP_BESIDE

    def _arrange(self) -> None:
        fits, directions = self.width_side_by_side() <= self.width(), QBoxLayout.Direction
        direction = directions.LeftToRight if fits else directions.TopToBottom
        if direction != self._layout.direction() or self._layout.spacing() < _GAP:
            self._layout.setDirection(direction)
            self._layout.setSpacing(_GAP_BESIDE if fits else _GAP)
            self.updateGeometry()


def _text(text: Text, host: Host) -> QWidget:
    if text.tone in ("verdict", "warning"):
        return Callout(text.text, text.tone == "warning")
    return label(text.text, "muted" if text.tone == "aside" else "")


def _matrix(matrix: Matrix, host: Host) -> QWidget:
    heat_map = HeatMapWidget(matrix, host)
    if not is_overview(matrix):
        return _titled(matrix.title, heat_map)
    hint = label(_("Too many values to label. Point at a cell, or use the arrow keys."), "muted")
    counts = Section(_("Counts"), [HeatMap(matrix).table()], folded=True)
    return _titled(matrix.title, hint, heat_map, SectionWidget(counts, host, is_inner=True))


def _picture(picture: Picture, host: Host) -> QWidget:
    pixmap, frame = QPixmap(), label()
    pixmap.loadFromData(picture.png)
    pixmap.setDevicePixelRatio(max(1, pixmap.width() / _WIDEST_PICTURE))
    frame.setPixmap(pixmap)
    frame.setAccessibleName(picture.description)
    return frame


def _rows(rows: ShelvedRows, host: Host) -> QWidget:
    view = RowsView(host.worker, rows)
    view.setMinimumHeight(_ROWS_HEIGHT)
    return view


draws(Text, _text)
draws(Table, lambda table, _host: _titled(table.title, TableWidget(table)))
draws(Matrix, _matrix)
draws(Chart, lambda chart, host: _titled(chart.title, ChartWidget(chart, host.worker)))
draws(Picture, _picture)
draws(ShelvedRows, _rows)
draws(Beside, BesideWidget)
draws(Section, SectionWidget)
