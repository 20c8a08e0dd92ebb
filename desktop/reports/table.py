"""A report's table of figures: plain, sortable, or with the figures on bars."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFocusEvent, QKeySequence, QPainter, QResizeEvent
from PySide6.QtWidgets import (
    QHeaderView,
    QSizePolicy,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from ponkan.desktop.reports.copying import copy_table
from ponkan.desktop.widgets.kit import Index, add_command, varied
from ponkan.desktop.widgets.tables import (
    LEFT,
    RIGHT,
    TableModel,
    selected_area,
    stripe,
    unlink_header,
)
from ponkan.desktop.widgets.theme import colours
from ponkan.desktop.worker.store import Sorting
from ponkan.streams.language import _
from ponkan.streams.reports.blocks import Cell, Percent, Table, cell_text, rounded_alike
from ponkan.streams.reports.diagram import POSITIVE
from ponkan.streams.reports.offers import Offer
from ponkan.streams.reports.pasting import as_markup
from ponkan.streams.reports.tabbed import as_tabbed
from ponkan.streams.reports.thumbnails import Thumbnail
from ponkan.streams.values import shown

PADDING = 9
_MOST_ROWS_UNSCROLLED = 40
_ROWS_WHEN_SCROLLED = 16
_MEASURED_CELLS = 1500
_SELECTED = QStyle.StateFlag.State_Selected
_FOCUSED = QStyle.StateFlag.State_HasFocus
_WIDEST_COLUMN, _NARROWEST_TEXT = 560, 160
_THUMBNAIL = QSize(110, 26)
_ARROW = 14
_ALL_BARS_WIDTH = 380


class _Model(TableModel):
    def __init__(self, table: Table, parent: QTableView) -> None:
        super().__init__(parent, table.columns, table.rows)
        self.alignments = [LEFT if is_text else RIGHT for is_text in table.holds_text()]
        # The last row is often the totals, and so the widest.
        self.sample = [
            *table.rows[: _MEASURED_CELLS // max(len(table.columns), 1)],
            *table.rows[-1:],
        ]
        self.printers = [
            rounded_alike(row[at] for row in self.sample) for at in range(len(table.columns))
        ]

    def text(self, row: int, column: int) -> str:
        return self.printers[column](self.rows[row][column])

    def tip(self, row: int, column: int) -> str:
        cell = self.rows[row][column]
        if isinstance(cell, Thumbnail):
            return _("Double-click to open the graph.")
        return str(cell) if isinstance(cell, float) else cell_text(cell)

    def alignment(self, column: int) -> int:
        return self.alignments[column]


class TableWidget(QTableView):
    """As large as its contents, and scrolled only when they are very long or too wide."""

    opened = Signal(object)  # the `Offer` of a graph

    def __init__(self, table: Table) -> None:
        super().__init__()
        self.table = table
        style_table(self, table.title or _("Table"))
        self._model = model = _Model(table, self)
        self.setModel(model)
        self.setItemDelegate(CellPainter(self._text_at, model.alignments, self))
        if table.chooser:
            self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
            self.activated.connect(self._open)

        self.verticalHeader().hide()
        unlink_header(self.horizontalHeader())
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        self._width = self._fit_columns()
        self._text_widths: dict[int, int] = {}
        self.horizontalScrollBar().rangeChanged.connect(self.updateGeometry)
        if len(table.rows) <= _MOST_ROWS_UNSCROLLED:
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        add_command(self, _("Copy"), self.copy, QKeySequence.StandardKey.Copy)
        add_command(self, _("Copy the whole table"), self.copy_all)

    def sizeHint(self) -> QSize:
        rows, width = len(self.table.rows), self._width
        if rows > _MOST_ROWS_UNSCROLLED:
            rows, width = _ROWS_WHEN_SCROLLED, width + self.verticalScrollBar().sizeHint().width()
        height = self.horizontalHeader().sizeHint().height()
        if self.horizontalScrollBar().maximum():
            height += self.horizontalScrollBar().sizeHint().height()
        return QSize(width, height + rows * self.verticalHeader().defaultSectionSize())

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint().boundedTo(QSize(200, 10_000))

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Long texts give way, so that the figures beside them stay in sight."""
        header = self.horizontalHeader()
        texts = [at for at, side in enumerate(self._model.alignments) if side == LEFT]
        widths = self._text_widths = self._text_widths or {
            at: header.sectionSize(at) for at in texts
        }
        room = event.size().width() - header.length() + sum(map(header.sectionSize, texts))
        for done, at in enumerate(sorted(texts, key=widths.__getitem__)):
            width = min(widths[at], max(room // (len(texts) - done), _NARROWEST_TEXT))
            header.resizeSection(at, width)
            room -= width
        super().resizeEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        has_left = event.reason() in (
            Qt.FocusReason.MouseFocusReason,
            Qt.FocusReason.TabFocusReason,
        )
        if has_left and not self.table.chooser:  # whose selection waits for Generate
            self.clearSelection()
        super().focusOutEvent(event)

    def offers(self) -> list[Offer]:
        rows = [row for run in selected_area(self)[0] for row in run]
        return self.table.chooser.offers(rows) if self.table.chooser and rows else []

    def copy(self) -> None:
        rows, columns = selected_area(self)
        if not rows or (len(rows[0]), len(columns)) == (
            len(self.table.rows),
            len(self.table.columns),
        ):
            self.copy_all()
            return
        cells = [[self.table.rows[row][at] for at in columns] for run in rows for row in run]
        part = Table([""] * len(columns), cells, look=self.table.look)
        copy_table(as_tabbed(cells), as_markup([part]) if len(cells) * len(columns) > 1 else "")

    def copy_all(self) -> None:
        copy_table(as_tabbed([self.table.columns, *self.table.rows]), as_markup([self.table]))

    def _open(self, index: Index) -> None:
        for offer in self.table.chooser.offers([index.row()]) if self.table.chooser else ():
            if offer.opens:
                self.opened.emit(offer)

    def _text_at(self, row: int, column: int) -> str:
        cell = self.table.rows[row][column]
        return cell if isinstance(cell, Thumbnail) else self._model.text(row, column)

    def _fit_columns(self) -> int:
        table, header = self.table, self.horizontalHeader()
        measure, measure_name = self.fontMetrics(), header.fontMetrics()
        sample, printers = self._model.sample, self._model.printers
        for at, name in enumerate(table.columns):
            if sample and isinstance(sample[0][at], Thumbnail):
                header.resizeSection(at, _THUMBNAIL.width() + 2 * PADDING)
                self.verticalHeader().setDefaultSectionSize(_THUMBNAIL.height() + 8)
                continue
            longest = sorted({printers[at](row[at]) for row in sample}, key=len)[-6:]
            widths = [
                measure_name.horizontalAdvance(name),
                *map(measure.horizontalAdvance, longest),
            ]
            header.resizeSection(at, min(max(widths) + 2 * PADDING + 8, _WIDEST_COLUMN))
        return header.length()


class CellPainter(QStyledItemDelegate):
    """One call for each cell, where the standard delegate would ask the model seven times."""

    def __init__(
        self, text_at: Callable[[int, int], str | None], alignments: Sequence[int], view: QTableView
    ) -> None:
        super().__init__(view)
        self._text_at, self._alignments = text_at, alignments

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        column, area, state = index.column(), option.rect, option.state
        text, alignment = self._text_at(index.row(), column), self._alignments[column]
        if _SELECTED in state:
            painter.fillRect(area, QColor(colours().selection))
        if _FOCUSED in state:
            painter.setPen(QColor(colours().accent))
            painter.drawRect(area.adjusted(0, 0, -1, -1))
        area = area.adjusted(PADDING, 0, -PADDING, 0)
        if text is None:
            font = option.font
            font.setItalic(True)
            painter.save()
            painter.setFont(font)
            painter.setPen(QColor(colours().muted))
            painter.drawText(area, alignment, shown(None))
            painter.restore()
        elif isinstance(text, Thumbnail):
            painter.save()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(area.left(), area.top() + 4)
            for bar in text.bars(area.width(), area.height() - 8):
                painter.fillRect(QRectF(*bar), QColor(text.colour))
            painter.restore()
        elif text:
            text = option.fontMetrics.elidedText(
                one_line(text), Qt.TextElideMode.ElideRight, area.width()
            )
            painter.setPen(option.palette.text().color())
            painter.drawText(area, alignment, text)


def one_line(text: str) -> str:
    """The text with a mark for each line break."""
    return text.replace("\n", "↵")


class _Header(QHeaderView):
    def sizeHint(self) -> QSize:
        """One line. Qt's own answer measures up to 2,000 sections, again and again."""
        return QSize(0, self.fontMetrics().height() + 12)


def style_table(view: QTableView, name: str) -> None:
    """Give a view the look of a report's tables: no frame, and bold headings of one line."""
    view.setHorizontalHeader(_Header(Qt.Orientation.Horizontal, view, sectionsClickable=True))
    view.setVerticalHeader(_Header(Qt.Orientation.Vertical, view, sectionsClickable=True))
    view.setFrameShape(QTableView.Shape.NoFrame)
    view.horizontalHeader().setFont(varied(view.font(), bold=True))
    view.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
    stripe(view, name, 9)


def add_sorting(view: QTableView, sort_by: Callable[[Sorting | None], object]) -> None:
    """The commands that sort a view by the current cell's column, or undo that."""

    def sort_here(descending: bool) -> None:
        sort_by((max(view.currentIndex().column(), 0), descending))

    add_command(view, _("Sort ascending"), partial(sort_here, False), "Alt+Up")
    add_command(view, _("Sort descending"), partial(sort_here, True), "Alt+Down")
    add_command(view, _("Original order"), partial(sort_by, None), "Alt+Home")


class SortableTable(TableWidget):
    """A table that sorts by the column whose name is clicked."""

    def __init__(self, table: Table) -> None:
        # The model reads this very list, which is sorted in place.
        self._rows: list[Sequence[Cell]] = list(table.rows)
        self._original = table.rows
        super().__init__(replace(table, rows=self._rows))
        header = self.horizontalHeader()
        for at in range(header.count()):
            header.resizeSection(at, header.sectionSize(at) + _ARROW)
        self._width = header.length()
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.sortIndicatorChanged.connect(self._sort)
        header.sectionPressed.disconnect()  # a click on a name sorts, and selects nothing
        add_sorting(self, self._sort_by)

    def _sort_by(self, sorting: Sorting | None) -> None:
        column, descending = sorting or (-1, False)
        self.horizontalHeader().setSortIndicator(column, Qt.SortOrder(descending))

    def _sort(self, column: int, order: Qt.SortOrder) -> None:
        def key(row: Sequence[Cell]) -> Any:
            cell = row[column]
            return cell.share if isinstance(cell, Percent) else cell

        self._rows[:] = self._original
        if column >= 0:
            self._rows.sort(key=key, reverse=order == Qt.SortOrder.DescendingOrder)
        self.clearSelection()
        self.scrollToTop()
        self.viewport().update()


class BarTable(TableWidget):
    """A table whose figures stand on bars."""

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self.setItemDelegate(_BarPainter(table, self))
        header, bars = self.horizontalHeader(), range(1, len(table.columns))
        for at in bars:
            header.resizeSection(at, max(header.sectionSize(at), _ALL_BARS_WIDTH // len(bars)))
        self._width = header.length()


class _BarPainter(CellPainter):
    def __init__(self, table: Table, view: BarTable) -> None:
        super().__init__(view._text_at, view._model.alignments, view)
        self._lengths = table.bar_lengths()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        bar = QRectF(option.rect).adjusted(4, 3, -4, -3)
        bar.setWidth(bar.width() * self._lengths[index.row()][index.column()])
        colour = QColor(POSITIVE)
        colour.setAlphaF(0.42)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        painter.drawRoundedRect(bar, 3, 3)
        painter.restore()
        super().paint(painter, option, index)
