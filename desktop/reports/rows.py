"""A table of any size, which stays in the worker while this shows a screenful of it."""

from __future__ import annotations

from PySide6.QtCore import QItemSelectionModel, Qt
from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtWidgets import (
    QHeaderView,
    QTableView,
    QVBoxLayout,
    QWidget,
)

from ponkan.desktop.reports.paging import PagedRows
from ponkan.desktop.reports.parts import add_command, label
from ponkan.desktop.reports.table import (
    LEFT,
    PADDING,
    RIGHT,
    CellPainter,
    one_line,
    selected_area,
    style_table,
)
from ponkan.desktop.worker import pages
from ponkan.desktop.worker.client import Job, Worker
from ponkan.desktop.worker.pages import Page
from ponkan.desktop.worker.shelf import ShelvedRows, Sorting
from ponkan.streams.language import _
from ponkan.streams.values import shown

MOST_COPIED = 1_000_000
_SORT_ARROW = 22
_WIDEST_COLUMN = 320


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

    def find_offers(self) -> Job:
        """The nodes that the selected cells can become."""
        model, selection = self.model, self.table.selectionModel().selection()
        areas = [
            (range(area.top(), area.bottom() + 1), range(area.left(), area.right() + 1))
            for area in map(selection.at, range(selection.count()))
        ]
        return model.worker.submit(pages.offers, model.rows.handle, model.sorting, areas)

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
        self._fitted: set[int] = set()
        self.setAccessibleName(_("Rows"))
        # Before the model, while the headers have no sections to go through.
        style_table(self)
        side, top = self.verticalHeader(), self.horizontalHeader()
        side.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        side.setFixedWidth(self.fontMetrics().horizontalAdvance(f"{model.rows.count:,}") + 28)
        top.setTextElideMode(Qt.TextElideMode.ElideRight)
        self.setModel(model)
        alignments = [RIGHT if field.is_numeric else LEFT for field in model.fields]
        self.setItemDelegate(CellPainter(model.cell, alignments, self))
        # Or a header would ask of each of millions of cells whether it is selected, at each paint.
        for header in (side, top):
            header.setSelectionModel(QItemSelectionModel(model, header))
        # A click on a name sorts, and should not select a million cells as well.
        top.sectionPressed.disconnect()
        top.sectionEntered.disconnect()
        model.arrived.connect(self._fit_columns)

    def redraw(self) -> None:
        self.viewport().update()
        self.verticalHeader().viewport().update()
        self.horizontalHeader().viewport().update()

    def _fit_columns(self, first: int, page: Page) -> None:
        """To their first page; later pages only widen numbers, which must not be cut short."""
        header, measure = self.horizontalHeader(), self.fontMetrics().horizontalAdvance
        for column, texts in enumerate(page.columns, first):
            field = self._model.fields[column]
            if column not in self._fitted:
                least = header.fontMetrics().horizontalAdvance(field.name) + _SORT_ARROW
            elif field.storage != "string":
                least = header.sectionSize(column) - 2 * PADDING - 4
            else:
                continue
            longest = sorted((one_line(shown(text)) for text in texts), key=len)[-4:]
            width = min(max(least, *map(measure, longest)), max(least, _WIDEST_COLUMN))
            header.resizeSection(column, width + 2 * PADDING + 4)
            self._fitted.add(column)
        self.redraw()
