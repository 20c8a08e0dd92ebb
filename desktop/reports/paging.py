"""The model of a table that lies in the worker. It holds only the pages lately seen."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QObject, Qt, QTimer, Signal

from ponkan.desktop.reports.parts import tooltip
from ponkan.desktop.reports.table import ALIGNMENT, DISPLAY, LEFT, RIGHT, TOOLTIP, TOP, Index
from ponkan.desktop.worker import pages
from ponkan.desktop.worker.client import Worker
from ponkan.desktop.worker.pages import Page
from ponkan.desktop.worker.shelf import ShelvedRows, Sorting
from ponkan.streams.language import _
from ponkan.streams.schema import MEASUREMENT_NAMES, ROLE_NAMES, STORAGE_NAMES, Field
from ponkan.streams.values import shown

PAGE_ROWS = 128
PAGE_COLUMNS = 32
_MOST_PAGES = 64
# Dragging the scroll bar passes many pages; only the last few are worth fetching.
_MOST_WANTED = 8

Place = tuple[int, int]


class PagedRows(QAbstractTableModel):
    arrived = Signal(int, object)  # the first column, and the Page
    failed = Signal(str)

    def __init__(self, worker: Worker, rows: ShelvedRows, parent: QObject) -> None:
        super().__init__(parent)
        self.worker, self.rows = worker, rows
        self.fields = rows.schema.fields
        self.sorting: Sorting | None = None
        self._pages: OrderedDict[Place, Page] = OrderedDict()
        self._wanted: list[Place] = []
        self._asked: tuple[Place, Sorting | None] | None = None
        self._has_failed = False
        self._column_page = 0

    def rowCount(self, parent: Index = TOP) -> int:
        return self.rows.count

    def columnCount(self, parent: Index = TOP) -> int:
        return len(self.fields)

    def cell(self, row: int, column: int) -> str | None:
        """Text, which is empty until its page arrives, or None for a null."""
        self._column_page = column // PAGE_COLUMNS
        page = self._page((row // PAGE_ROWS, self._column_page))
        return page.columns[column % PAGE_COLUMNS][row % PAGE_ROWS] if page else ""

    def data(self, index: Index, role: int = DISPLAY) -> Any:
        if role not in (DISPLAY, TOOLTIP):
            return None
        text = shown(self.cell(index.row(), index.column()))
        return text if role == DISPLAY else tooltip(text) if text else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = DISPLAY) -> Any:
        if role not in (DISPLAY, ALIGNMENT, TOOLTIP):
            return None
        if orientation == Qt.Orientation.Vertical:
            return {DISPLAY: self._number(section), ALIGNMENT: RIGHT}.get(role)
        field = self.fields[section]
        if role == ALIGNMENT:
            return RIGHT if field.is_numeric else LEFT
        if role == TOOLTIP:
            return tooltip(_about(field))
        arrows: dict[Sorting | None, str] = {(section, False): " ↑", (section, True): " ↓"}
        return field.name + arrows.get(self.sorting, "")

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
        rows = range(top, min(top + PAGE_ROWS, self.rows.count))
        columns = range(left, min(left + PAGE_COLUMNS, len(self.fields)))
        self._asked = (place, self.sorting)
        job = self.worker.submit(pages.page, self.rows.handle, self.sorting, rows, columns)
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

    def _fail(self, text: str, _trace: str) -> None:
        self._has_failed = True
        self.failed.emit(text)


def _about(field: Field) -> str:
    facts = [STORAGE_NAMES[field.storage]]
    if field.measurement:
        facts += [MEASUREMENT_NAMES[field.measurement], ROLE_NAMES[field.role]]
    return "\n".join(filter(None, [field.name, field.label, " · ".join(map(_, facts))]))
