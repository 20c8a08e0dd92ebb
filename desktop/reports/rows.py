"""A table of any size, which stays in the worker while this shows a screenful of it."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication, QKeySequence, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QVBoxLayout,
    QWidget,
)

from ponkan.desktop.reports.paging import PagedRows
from ponkan.desktop.reports.parts import add_command, label, varied
from ponkan.desktop.reports.table import LEFT, RIGHT, Index, selected_area, style_table
from ponkan.desktop.theme import colours
from ponkan.desktop.worker import pages
from ponkan.desktop.worker.client import Worker
from ponkan.desktop.worker.pages import Page
from ponkan.desktop.worker.shelf import ShelvedRows, Sorting
from ponkan.streams.language import _
from ponkan.streams.values import shown

MOST_COPIED = 1_000_000
_PADDING = 8
_SORT_ARROW = 22
_WIDEST_COLUMN = 320
_SELECTED = QStyle.StateFlag.State_Selected
_FOCUSED = QStyle.StateFlag.State_HasFocus


class RowsView(QWidget):
    def __init__(self, worker: Worker, rows: ShelvedRows, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.model = PagedRows(worker, rows, self)
        self.table = _Grid(self.model)
        self.status = label(role="muted")
        self.status.setContentsMargins(12, 6, 12, 6)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.table)
        layout.addWidget(self.status)
        self.setFocusProxy(self.table)

        self.model.arrived.connect(self._show_size)
        self.model.failed.connect(self.status.setText)
        self.table.horizontalHeader().sectionClicked.connect(self._sort_next)
        add_command(self.table, _("Copy"), self.copy, QKeySequence.StandardKey.Copy)
        add_command(self.table, _("Copy with field names"), lambda: self.copy(True), "Ctrl+Shift+C")
        add_command(self.table, _("Sort ascending"), lambda: self._sort_here(False), "Alt+Up")
        add_command(self.table, _("Sort descending"), lambda: self._sort_here(True), "Alt+Down")
        add_command(self.table, _("Original order"), lambda: self.sort_by(None), "Alt+Home")
        self._show_size()

    def sort_by(self, sorting: Sorting | None) -> None:
        column, descending = sorting or (-1, False)
        order = Qt.SortOrder.DescendingOrder if descending else Qt.SortOrder.AscendingOrder
        self.table.horizontalHeader().setSortIndicator(column, order)
        self.model.sort_by(sorting)
        self.table.verticalScrollBar().setValue(0)
        self.table.redraw()
        if self.model.rows.count:
            self.status.setText(_("Sorting…"))

    def copy(self, with_names: bool = False) -> None:
        """Copy the selection, or everything if nothing is selected."""
        model, (rows, columns) = self.model, selected_area(self.table)
        if not rows:
            rows, columns = [range(model.rows.count)], list(range(len(model.fields)))
        count = sum(map(len, rows))
        if count * len(columns) > MOST_COPIED:
            self.status.setText(
                _(
                    "At most {count} cells can be copied. Select fewer, or use an Export node.",
                    count=MOST_COPIED,
                )
            )
            return
        with_names |= count == model.rows.count
        job = model.worker.submit(
            pages.copied, model.rows.handle, model.sorting, rows, columns, with_names
        )
        self.status.setText(_("Copying…"))
        job.done.connect(self._copied)
        job.failed.connect(self._failed)

    def _copied(self, text: str) -> None:
        QGuiApplication.clipboard().setText(text)
        self.status.setText(_("Copied. Paste it into a spreadsheet."))

    def _failed(self, text: str, _trace: str) -> None:
        self.status.setText(text)

    def _sort_next(self, column: int) -> None:
        following: dict[Sorting | None, Sorting | None] = {
            (column, False): (column, True),
            (column, True): None,
        }
        self.sort_by(following.get(self.model.sorting, (column, False)))

    def _sort_here(self, descending: bool) -> None:
        self.sort_by((max(self.table.currentIndex().column(), 0), descending))

    def _show_size(self) -> None:
        model = self.model
        self.status.setText(
            _(
                "{rows:row|rows}, {fields:field|fields}",
                rows=model.rows.count,
                fields=len(model.fields),
            )
        )


class _Grid(QTableView):
    def __init__(self, model: PagedRows) -> None:
        super().__init__()
        self._model = model
        self._painter = _CellPainter(model, self)
        self._fitted: set[int] = set()
        self.setAccessibleName(_("Rows"))
        self.setFrameShape(QTableView.Shape.NoFrame)
        # Before the model, while the headers have no sections to go through.
        style_table(self)
        side, top = self.verticalHeader(), self.horizontalHeader()
        side.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        side.setFixedWidth(self.fontMetrics().horizontalAdvance(f"{model.rows.count:,}") + 28)
        top.setFont(varied(self.font(), bold=True))
        top.setTextElideMode(Qt.TextElideMode.ElideRight)
        top.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        top.setSortIndicatorShown(True)
        self.setModel(model)
        self.setItemDelegate(self._painter)
        # A click on a name sorts, and should not select a million cells as well.
        top.sectionPressed.disconnect()
        top.sectionEntered.disconnect()
        model.arrived.connect(self._fit_columns)

    def redraw(self) -> None:
        self.viewport().update()
        self.verticalHeader().viewport().update()

    def paintEvent(self, event: QPaintEvent) -> None:
        self._painter.theme = colours()
        super().paintEvent(event)

    def _fit_columns(self, first: int, page: Page) -> None:
        """To their first page; later pages only widen numbers, which must not be cut short."""
        header, measure = self.horizontalHeader(), self.fontMetrics().horizontalAdvance
        for column, texts in enumerate(page.columns, first):
            field = self._model.fields[column]
            if column not in self._fitted:
                least = header.fontMetrics().horizontalAdvance(field.name) + _SORT_ARROW
            elif field.storage != "string":
                least = header.sectionSize(column) - 2 * _PADDING - 4
            else:
                continue
            longest = sorted(map(shown, texts), key=len)[-4:]
            width = min(max(least, *map(measure, longest)), max(least, _WIDEST_COLUMN))
            header.resizeSection(column, width + 2 * _PADDING + 4)
            self._fitted.add(column)
        self.redraw()


class _CellPainter(QStyledItemDelegate):
    """One call for each cell, where the standard delegate would ask the model seven times."""

    def __init__(self, model: PagedRows, view: QTableView) -> None:
        super().__init__(view)
        self.theme = colours()
        self._model = model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        column, area, state, theme = index.column(), option.rect, option.state, self.theme
        text = self._model.cell(index.row(), column)
        if _SELECTED in state:
            painter.fillRect(area, QColor(theme.selection))
        if _FOCUSED in state:
            painter.setPen(QColor(theme.accent))
            painter.drawRect(area.adjusted(0, 0, -1, -1))
        area = area.adjusted(_PADDING, 0, -_PADDING, 0)
        alignment = RIGHT if self._model.fields[column].is_numeric else LEFT
        if text is None:
            font = option.font
            font.setItalic(True)
            painter.save()
            painter.setFont(font)
            painter.setPen(QColor(theme.muted))
            painter.drawText(area, alignment, shown(None))
            painter.restore()
        elif text:
            text = text.replace("\n", "↵")
            text = option.fontMetrics.elidedText(text, Qt.TextElideMode.ElideRight, area.width())
            painter.setPen(QColor(theme.text))
            painter.drawText(area, alignment, text)
