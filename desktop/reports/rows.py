"""A table of any size, which stays in the worker while this shows a screenful of it."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any, Protocol, runtime_checkable

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from ponkan.desktop.reports.copying import copy_table
from ponkan.desktop.reports.table import PADDING, CellPainter, add_sorting, one_line, style_table
from ponkan.desktop.widgets.kit import Paragraph, add_command, column
from ponkan.desktop.widgets.tables import (
    ALIGNMENT,
    DISPLAY,
    LEFT,
    RIGHT,
    TableModel,
    selected_area,
    selected_blocks,
    unlink_header,
)
from ponkan.desktop.worker import table_jobs
from ponkan.desktop.worker.client import Job, Worker
from ponkan.desktop.worker.store import RemoteRows, Sorting
from ponkan.desktop.worker.table_jobs import Page, TableCell
from ponkan.streams.language import _
from ponkan.streams.schema import MEASUREMENT_NAMES, ROLE_NAMES, STORAGE_NAMES, Field
from ponkan.streams.values import shown, spoken

MOST_COPIED = 1_000_000
_SORT_ARROW = 22
_WIDEST_COLUMN = 320
PAGE_ROWS = 128
PAGE_COLUMNS = 32
_MOST_PAGES = 64
# Dragging the scroll bar passes many pages; only the last few are worth fetching.
_MOST_WANTED = 8
Place = tuple[int, int]


@runtime_checkable
class Questioner(Protocol):
    """A window that can put the rows of the tables within it to their model."""

    def open_what_if(self, cell: TableCell) -> Job: ...


class RowsView(QWidget):
    """Rows that lie in the worker, to scroll, sort and copy, over a line that gives their size."""

    def __init__(self, worker: Worker, rows: RemoteRows, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.model = PagedRows(worker, rows, self)
        self.table = _Grid(self.model)
        self.status = Paragraph(role="muted")
        self.status.setContentsMargins(12, 6, 12, 6)
        self.setLayout(column(self.table, self.status, spacing=0))
        self.setFocusProxy(self.table)

        self.model.arrived.connect(self._show_size)
        self.model.failed.connect(self.status.setText)
        self.table.horizontalHeader().sectionClicked.connect(self._sort_next)
        add_command(self.table, _("Copy"), self.copy, QKeySequence.StandardKey.Copy)
        add_command(self.table, _("Copy with field names"), lambda: self.copy(True), "Ctrl+Shift+C")
        add_sorting(self.table, self.sort_by)
        self._is_scored = any(field.prediction for field in rows.schema)
        if self._is_scored:
            add_command(self.table, _("What if for this row"), self.open_what_if, "Return")
            self.table.doubleClicked.connect(self.open_what_if)
        self._show_size()

    def sort_by(self, sorting: Sorting | None) -> None:
        self.model.sort_by(sorting)
        self.table.verticalScrollBar().setValue(0)
        self.table.redraw()
        if self.model.rowCount():
            self.status.setText(_("Sorting…"))

    def copy(self, with_names: bool = False) -> None:
        """Copy the selection, or everything if nothing is selected."""
        model, (rows, columns) = self.model, selected_area(self.table)
        if not rows:
            rows, columns = [range(model.rowCount())], list(range(model.columnCount()))
        count = sum(map(len, rows))
        if count * len(columns) > MOST_COPIED:
            self.status.setText(
                _(
                    "At most {count} cells can be copied. Select fewer, or use an Export node.",
                    count=MOST_COPIED,
                )
            )
            return
        with_names |= count == model.rowCount()
        job = model.worker.submit(
            table_jobs.copied, model.handle, model.sorting, rows, columns, with_names
        )
        self.status.setText(_("Copying…"))
        job.done.connect(self._copied)
        job.failed.connect(self.status.setText)

    def find_offers(self) -> Job:
        """The nodes that the selected cells can become."""
        model, areas = self.model, selected_blocks(self.table)
        return model.worker.submit(table_jobs.offers, model.handle, model.sorting, areas)

    def open_what_if(self) -> None:
        window, at = self.parentWidget(), self.table.currentIndex()
        while window and not isinstance(window, Questioner):
            window = window.parentWidget()
        if isinstance(window, Questioner) and at.isValid():
            cell = TableCell(self.model.handle, self.model.sorting, at.row(), at.column())
            window.open_what_if(cell).failed.connect(self.status.setText)

    def _copied(self, forms: tuple[str, str]) -> None:
        copy_table(*forms)
        self.status.setText(_("Copied. Paste it into a document or a spreadsheet."))

    def _sort_next(self, column: int) -> None:
        following: dict[Sorting | None, Sorting | None] = {
            (column, False): (column, True),
            (column, True): None,
        }
        self.sort_by(following.get(self.model.sorting, (column, False)))

    def _show_size(self) -> None:
        model = self.model
        self.size_text = _(
            "{rows:row|rows}, {fields:field|fields}",
            rows=model.rowCount(),
            fields=model.columnCount(),
        )
        hint = [_("Double-click a row for its reasons, in What if.")] * self._is_scored
        self.status.setText(" · ".join([self.size_text, *hint]))


class _Grid(QTableView):
    def __init__(self, model: PagedRows) -> None:
        super().__init__()
        self._model = model
        self._fitted: set[int] = set()

        # Before the model, while the headers have no sections to go through.
        style_table(self, _("Rows"))
        side, top = self.verticalHeader(), self.horizontalHeader()
        side.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        side.setFixedWidth(self.fontMetrics().horizontalAdvance(f"{model.rowCount():,}") + 28)
        top.setTextElideMode(Qt.TextElideMode.ElideRight)
        self.setModel(model)
        alignments = list(map(model.alignment, range(model.columnCount())))
        self.setItemDelegate(CellPainter(model.cell, alignments, self))
        unlink_header(side)
        unlink_header(top)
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
        for at, texts in enumerate(page.columns, first):
            field = self._model.columns[at]
            if at not in self._fitted:
                least = header.fontMetrics().horizontalAdvance(field.name) + _SORT_ARROW
            elif field.storage != "string":
                least = header.sectionSize(at) - 2 * PADDING - 4
            else:
                continue
            longest = sorted((one_line(spoken(text)) for text in texts), key=len)[-4:]
            width = min(max(least, *map(measure, longest)), max(least, _WIDEST_COLUMN))
            header.resizeSection(at, width + 2 * PADDING + 4)
            self._fitted.add(at)
        self.redraw()


class PagedRows(TableModel):
    """The model of a table that lies in the worker. It holds only the pages lately seen."""

    arrived = Signal(int, object)  # the first column, and the Page
    failed = Signal(str)

    def __init__(self, worker: Worker, rows: RemoteRows, parent: QObject) -> None:
        super().__init__(parent, rows.schema.fields, range(rows.count))
        self.worker, self.handle = worker, rows.handle
        self.sorting: Sorting | None = None
        self._pages: OrderedDict[Place, Page] = OrderedDict()
        self._wanted: list[Place] = []
        self._asked: tuple[Place, Sorting | None] | None = None
        self._has_failed = False
        self._column_page = 0

    def cell(self, row: int, column: int) -> str | None:
        """Text, which is empty until its page arrives, or None for a null."""
        text = self._stored(row, column)
        return text and spoken(text)

    def _stored(self, row: int, column: int) -> str | None:
        self._column_page = column // PAGE_COLUMNS
        page = self._page((row // PAGE_ROWS, self._column_page))
        return page.columns[column % PAGE_COLUMNS][row % PAGE_ROWS] if page else ""

    def text(self, row: int, column: int) -> str:
        return shown(self.cell(row, column))

    def tip(self, row: int, column: int) -> str:
        return shown(self._stored(row, column))

    def alignment(self, column: int) -> int:
        return RIGHT if self.columns[column].is_numeric else LEFT

    def row_heading(self, row: int, role: int) -> Any:
        return {DISPLAY: self._number(row), ALIGNMENT: RIGHT}.get(role)

    def heading_tip(self, column: int) -> str:
        return _about(self.columns[column])

    def heading(self, column: int) -> str:
        arrows: dict[Sorting | None, str] = {(column, False): " ↑", (column, True): " ↓"}
        return self.columns[column].name + arrows.get(self.sorting, "")

    def sort_by(self, sorting: Sorting | None) -> None:
        self.sorting = sorting
        self._pages.clear()

    def _number(self, row: int) -> str:
        if self.sorting is None:
            return f"{row + 1:,}"
        page = self._pages.get((row // PAGE_ROWS, self._column_page))
        return f"{page.numbers[row % PAGE_ROWS]:,}" if page else ""

    def _page(self, place: Place) -> Page | None:
        page = self._pages.get(place)
        if page is None and place not in self._wanted and not self._has_failed:
            self._wanted = [*self._wanted[1 - _MOST_WANTED :], place]
            QTimer.singleShot(0, self, self._ask)
        return page

    def _ask(self) -> None:
        self._wanted = [place for place in self._wanted if place not in self._pages]
        if self._asked or not self._wanted:
            return
        place = self._wanted.pop()
        top, left = place[0] * PAGE_ROWS, place[1] * PAGE_COLUMNS
        rows = range(top, min(top + PAGE_ROWS, self.rowCount()))
        columns = range(left, min(left + PAGE_COLUMNS, self.columnCount()))
        self._asked = (place, self.sorting)
        job = self.worker.submit(table_jobs.page, self.handle, self.sorting, rows, columns)
        job.done.connect(self._keep)
        job.failed.connect(self._fail)

    def _keep(self, page: Page) -> None:
        assert self._asked is not None
        (place, sorting), self._asked = self._asked, None
        if sorting == self.sorting:
            self._pages[place] = page
            if len(self._pages) > _MOST_PAGES:
                self._pages.popitem(last=False)
            self.arrived.emit(place[1] * PAGE_COLUMNS, page)
        self._ask()

    def _fail(self, text: str) -> None:
        self._has_failed = True
        self.failed.emit(text)


def _about(field: Field) -> str:
    facts = [STORAGE_NAMES[field.storage]]
    if field.measurement:
        facts += [MEASUREMENT_NAMES[field.measurement], ROLE_NAMES[field.role]]
    return "\n".join(filter(None, [field.name, field.label, " · ".join(map(_, facts))]))
