"""A report's table that sorts by any column."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Qt

from ponkan.desktop.reports.parts import add_command
from ponkan.desktop.reports.table import TableWidget
from ponkan.streams.language import _
from ponkan.streams.reports.blocks import Cell, Percent, Table

_ARROW = 14


class SortableTable(TableWidget):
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
        for text, order, keys in (
            (_("Sort ascending"), Qt.SortOrder.AscendingOrder, "Alt+Up"),
            (_("Sort descending"), Qt.SortOrder.DescendingOrder, "Alt+Down"),
        ):
            add_command(self, text, partial(self._sort_here, order), keys)
        restore = partial(header.setSortIndicator, -1, Qt.SortOrder.AscendingOrder)
        add_command(self, _("Original order"), restore, "Alt+Home")

    def _sort_here(self, order: Qt.SortOrder) -> None:
        self.horizontalHeader().setSortIndicator(max(self.currentIndex().column(), 0), order)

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
