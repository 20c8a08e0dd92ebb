"""The widgets for text and for blocks that hold others, and the list of all block widgets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import cast

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QKeySequence, QPainter, QPaintEvent, QPen, QPixmap
from PySide6.QtWidgets import QAbstractButton, QLayoutItem, QSizePolicy, QVBoxLayout, QWidget

from ponkan.desktop.reports.chart import ChartPanel
from ponkan.desktop.reports.copying import copy_picture
from ponkan.desktop.reports.diagram import DiagramView
from ponkan.desktop.reports.links import LinkPanel
from ponkan.desktop.reports.matrix import HeatMapWidget, is_overview
from ponkan.desktop.reports.registry import Host, draws, widget_for
from ponkan.desktop.reports.rows import RowsView
from ponkan.desktop.reports.shapes import DrawingView
from ponkan.desktop.reports.table import BarTable, SortableTable, TableWidget
from ponkan.desktop.reports.thresholds import ThresholdSlider
from ponkan.desktop.reports.tree import TreeWidget
from ponkan.desktop.widgets.kit import Paragraph, add_command, button, column, panel, varied
from ponkan.desktop.widgets.theme import colours
from ponkan.desktop.worker.store import RemoteRows
from ponkan.streams.language import _
from ponkan.streams.reports.blocks import (
    Beside,
    Block,
    Chart,
    Matrix,
    Picture,
    Section,
    Table,
    Text,
)
from ponkan.streams.reports.diagram import POSITIVE, Diagram
from ponkan.streams.reports.heat import HeatMap, mixed
from ponkan.streams.reports.links import LinkChart
from ponkan.streams.reports.shapes import Drawing
from ponkan.streams.reports.thresholds import Thresholds, ThresholdSection
from ponkan.streams.reports.tree import Tree

_GAP = 8
_GAP_BESIDE = 24
_ROWS_HEIGHT = 320
_WIDEST_PICTURE = 800


class Stack(QWidget):
    """Blocks, one under another. Each is made in its turn, in reading order."""

    box_type = QVBoxLayout

    def __init__(self, blocks: Sequence[object], host: Host, in_section: bool = False) -> None:
        super().__init__()
        self._blocks, self._host, self._in_section = blocks, host, in_section
        self.parts: list[QWidget] = []
        self.box = self.box_type(self)
        self.box.setContentsMargins(0, 0, 0, 0)
        self.box.setSpacing(_GAP)
        self.box.addStretch(1)
        if blocks:
            host.build_next(self._grow)

    def _grow(self) -> None:
        at = len(self.parts)
        if at + 1 < len(self._blocks):
            self._host.build_next(self._grow)
        part = widget_for(self._blocks[at], self._host)
        if self._in_section and isinstance(part, SectionWidget):
            part.fold.make_minor()
        self.parts.append(part)
        self.box.insertWidget(at, part)
        part.show()


def _titled(title: str, *widgets: QWidget) -> QWidget:
    heading = [Paragraph(title, "strong")] if title else []
    return panel(column(*heading, *widgets, None, spacing=2))


class Callout(QWidget):
    """A sentence on a tinted ground: the verdict, or a warning."""

    def __init__(self, text: str, is_warning: bool) -> None:
        super().__init__()
        self._is_warning = is_warning
        self.label = Paragraph(text)
        self.label.setFont(varied(self.font(), 1 if is_warning else 1.07))
        self._layout = column(self.label, spacing=6, margins=(16, 6, 12, 6))
        self.setLayout(self._layout)

    def add_button(self, text: str, clicked: Callable[[], object]) -> None:
        self._layout.addWidget(button(text, clicked), 0, Qt.AlignmentFlag.AlignLeft)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = colours()
        # A verdict may be good news or bad, so it takes neither green nor an alarm's colour.
        colour = theme.gold if self._is_warning else POSITIVE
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

    def __init__(self, title: str) -> None:
        super().__init__(checkable=True)
        self.title = title
        self.setAccessibleName(title)
        self.setFont(varied(self.font(), 1.2, bold=True))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def make_minor(self) -> None:
        self.setFont(varied(self.font(), 0.85, bold=True))

    def sizeHint(self) -> QSize:
        return QSize(200, self.fontMetrics().height() + 6)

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
    """A heading that folds. Its blocks are built when it is first unfolded."""

    def __init__(self, section: Section, host: Host) -> None:
        super().__init__()
        self._section, self._host = section, host
        self._body: QWidget | None = None
        self.fold = Fold(section.title)
        self._layout = column(self.fold, spacing=_GAP)
        self.setLayout(self._layout)
        self.fold.toggled.connect(self._unfold)
        self.fold.setChecked(not section.folded)

    def _unfold(self) -> None:
        if self._body is not None:
            self._body.setVisible(self.fold.isChecked())
            return
        # Shown once it is whole, since each part that is shown has the page laid out afresh.
        self._host.build_next(self._unfold)
        self._body = Stack(self._section.blocks, self._host, in_section=True)
        self._body.hide()
        self._layout.addWidget(self._body)


class _Abreast(QVBoxLayout):
    """Side by side where they fit, and otherwise one under another.

    It tells its height at any width beforehand, since the layouts above miss a change that is
    made during their own pass.
    """

    def hasHeightForWidth(self) -> bool:
        return True

    def heightForWidth(self, width: int) -> int:
        items = self._items()
        if self._fits(width):
            return max((_height(item, item.sizeHint().width()) for item in items), default=0)
        return sum(_height(item, width) + _GAP for item in items) - _GAP

    def minimumSize(self) -> QSize:
        return reduce(QSize.expandedTo, (item.minimumSize() for item in self._items()), QSize(0, 0))

    def setGeometry(self, area: QRect) -> None:
        fits = self._fits(area.width())
        direction = self.Direction.LeftToRight if fits else self.Direction.TopToBottom
        if direction != self.direction():
            self.setDirection(direction)
            self.setSpacing(_GAP_BESIDE if fits else _GAP)
        super().setGeometry(area)

    def _items(self) -> list[QLayoutItem]:
        return [item for item in map(self.itemAt, range(self.count())) if item and item.widget()]

    def _fits(self, width: int) -> bool:
        widths = (item.sizeHint().width() + _GAP_BESIDE for item in self._items())
        return sum(widths) - _GAP_BESIDE <= width


def _height(item: QLayoutItem, width: int) -> int:
    return item.heightForWidth(width) if item.hasHeightForWidth() else item.sizeHint().height()


class BesideWidget(Stack):
    """Blocks side by side, or one under another where they do not fit."""

    box_type = _Abreast

    def __init__(self, beside: Beside, host: Host) -> None:
        super().__init__(beside.blocks, host)


def _text(text: Text, host: Host) -> QWidget:
    if text.tone in ("verdict", "warning"):
        callout = Callout(text.text, text.tone == "warning")
        if text.early_learner:
            move = partial(host.move_requested.emit, text.early_learner)
            callout.add_button(_("Put It Below the Partition"), move)
        return callout
    return Paragraph(text.text, "muted" if text.tone == "aside" else "")


def _table(table: Table, host: Host) -> QWidget:
    if table.look == "bars":
        return _titled(table.title, BarTable(table))
    widget = SortableTable(table) if table.sortable else TableWidget(table)
    if table.chooser:
        widget.selectionModel().selectionChanged.connect(lambda: host.selected.emit(widget))
        widget.opened.connect(host.generate_requested)
        add_command(widget, _("Generate"), host.menu_requested.emit)
    return _titled(table.title, widget)


def _diagram(diagram: Diagram, host: Host) -> QWidget:
    view = DiagramView(diagram)
    view.setFixedHeight(diagram.height)
    return _copyable(view, lambda: cast(Drawing, diagram.plainer()[0]), host)


def _copyable(view: QWidget, drawing: Callable[[], Drawing], host: Host) -> QWidget:
    keys = QKeySequence.StandardKey.Copy
    add_command(view, _("Copy"), lambda: copy_picture(host.worker, drawing()), keys)
    return view


def _matrix(matrix: Matrix, host: Host) -> QWidget:
    heat_map = HeatMapWidget(matrix, host)
    if not is_overview(matrix):
        return _titled(matrix.title, heat_map)
    hint = Paragraph(
        _("Too many values to label. Point at a cell, or use the arrow keys."), "muted"
    )
    counts = Section(_("Counts"), [HeatMap(matrix).table()], folded=True)
    figures = SectionWidget(counts, host)
    figures.fold.make_minor()
    return _titled(matrix.title, hint, heat_map, figures)


def _thresholds(section: ThresholdSection, host: Host) -> QWidget:
    """The slider takes the place of the fixed thresholds that other renderers show."""
    texts = [block for block in section.blocks if isinstance(block, Text)]
    return SectionWidget(replace(section, blocks=[section.thresholds, *texts]), host)


def _picture(picture: Picture, host: Host) -> QWidget:
    pixmap, frame = QPixmap(), Paragraph()
    pixmap.loadFromData(picture.png)
    pixmap.setDevicePixelRatio(max(1, pixmap.width() / _WIDEST_PICTURE))
    frame.setPixmap(pixmap)
    frame.setAccessibleName(picture.description)
    return frame


def _rows(rows: RemoteRows, host: Host) -> QWidget:
    view = RowsView(host.worker, rows)
    view.setMinimumHeight(_ROWS_HEIGHT)
    return view


draws(Block, lambda block, host: Stack(block.plainer(), host))
draws(Drawing, lambda drawing, host: _copyable(DrawingView(drawing), lambda: drawing, host))
draws(Text, _text)
draws(Table, _table)
draws(Diagram, _diagram)
draws(Tree, TreeWidget)
draws(Matrix, _matrix)
draws(Chart, ChartPanel)
draws(LinkChart, LinkPanel)
draws(Picture, _picture)
draws(RemoteRows, _rows)
draws(Beside, BesideWidget)
draws(Section, SectionWidget)
draws(ThresholdSection, _thresholds)
draws(Thresholds, ThresholdSlider)
