"""The models behind every table, and the plain look that their views share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QItemSelectionModel, QModelIndex, QObject, Qt
from PySide6.QtWidgets import QHeaderView, QTableView

from ponkan.desktop.widgets.kit import Index, tooltip

ROOT = QModelIndex()
# Plain numbers: a view asks for thousands of roles at each paint, and enums compare slowly.
DISPLAY = Qt.ItemDataRole.DisplayRole.value
ALIGNMENT = Qt.ItemDataRole.TextAlignmentRole.value
TOOLTIP = Qt.ItemDataRole.ToolTipRole.value
LEFT = (Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter).value
RIGHT = (Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter).value


class TableModel(QAbstractTableModel):
    """Shows `rows` of cells under `columns`, both of which can be any sequence.

    A subclass says how they read, by the methods from `text` to `row_heading`.
    """

    def __init__(
        self, parent: QObject, columns: Sequence[Any] = (), rows: Sequence[Any] = ()
    ) -> None:
        super().__init__(parent)
        self.columns, self.rows = columns, rows

    def reset(self, columns: Sequence[Any] = (), rows: Sequence[Any] = ()) -> None:
        """Show another table."""
        self.beginResetModel()
        self.columns, self.rows = columns, rows
        self.endResetModel()

    def text(self, row: int, column: int) -> str:
        return str(self.rows[row][column])

    def tip(self, row: int, column: int) -> str:
        return ""

    def alignment(self, column: int) -> int | None:
        return None

    def heading(self, column: int) -> str:
        return str(self.columns[column])

    def heading_tip(self, column: int) -> str:
        return ""

    def row_heading(self, row: int, role: int) -> Any:
        return None

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def data(self, index: Index, role: int = DISPLAY) -> Any:
        if role not in (DISPLAY, TOOLTIP, ALIGNMENT) or not index.isValid():
            return None
        if role == ALIGNMENT:
            return self.alignment(index.column())
        at = index.row(), index.column()
        return self.text(*at) if role == DISPLAY else tooltip(self.tip(*at))

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = DISPLAY) -> Any:
        if role not in (DISPLAY, TOOLTIP, ALIGNMENT):
            return None
        if orientation == Qt.Orientation.Vertical:
            return self.row_heading(section, role)
        if role == ALIGNMENT:
            return self.alignment(section)
        return self.heading(section) if role == DISPLAY else tooltip(self.heading_tip(section))


def stripe(view: QTableView, name: str, padding: int) -> None:
    """Name a view and give it striped rows, this much taller than their text. Tab leaves it."""
    view.setAccessibleName(name)
    view.setShowGrid(False)
    view.setAlternatingRowColors(True)
    view.setWordWrap(False)
    view.setTabKeyNavigation(False)
    view.verticalHeader().setDefaultSectionSize(view.fontMetrics().height() + padding)


def unlink_header(header: QHeaderView) -> None:
    """Or at each paint it would ask of every cell whether it is selected. Set the model first."""
    header.setSelectionModel(QItemSelectionModel(header.model(), header))


def selected_blocks(view: QTableView) -> list[tuple[range, range]]:
    """The rows and columns of each selected rectangle. Quick on millions of cells."""
    selection = view.selectionModel().selection()
    return [
        (range(area.top(), area.bottom() + 1), range(area.left(), area.right() + 1))
        for area in map(selection.at, range(selection.count()))
    ]


def selected_area(view: QTableView) -> tuple[list[range], list[int]]:
    """The runs of rows, and the columns, that have a selected cell."""
    blocks, runs = selected_blocks(view), list[range]()
    for top, end in sorted((rows.start, rows.stop) for rows, _columns in blocks):
        if runs and top <= runs[-1].stop:
            runs[-1] = range(runs[-1].start, max(end, runs[-1].stop))
        else:
            runs.append(range(top, end))
    return runs, sorted({at for _rows, columns in blocks for at in columns})
