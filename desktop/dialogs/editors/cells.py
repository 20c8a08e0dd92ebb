"""A small spreadsheet to type or paste a table into. Its first row names the fields."""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QFont, QGuiApplication, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QLineEdit, QStyledItemDelegate, QTableView, QWidget

from ponkan.desktop.dialogs.editors.base import Editor, for_hint
from ponkan.desktop.widgets.kit import ENTER_KEYS, Message, button, column, row, varied
from ponkan.desktop.widgets.tables import DISPLAY, ROOT, TableModel
from ponkan.desktop.widgets.theme import colours
from ponkan.nodes.sources.user_input import refusal
from ponkan.streams.language import _

_Role = Qt.ItemDataRole
_Hint = QStyledItemDelegate.EndEditHint
_FEWEST_ROWS, _FEWEST_COLUMNS = 12, 6

Cells = dict[tuple[int, int], str]


class _Sheet(TableModel):
    """Always has an empty row and column beyond what is typed, so typing extends it."""

    edited = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, range(_FEWEST_COLUMNS), range(_FEWEST_ROWS))
        self.cells: Cells = {}

    def table(self) -> tuple[tuple[str, ...], ...]:
        rows, columns = map(range, _extent(self.cells))
        return tuple(tuple(self.cells.get((r, c), "") for c in columns) for r in rows)

    def fill(self, cells: Cells) -> None:
        self.cells = {place: text for place, text in cells.items() if text}
        rows, columns = _extent(self.cells)
        if rows >= len(self.rows):
            self.beginInsertRows(ROOT, len(self.rows), rows)
            self.rows = range(rows + 1)
            self.endInsertRows()
        if columns >= len(self.columns):
            self.beginInsertColumns(ROOT, len(self.columns), columns)
            self.columns = range(columns + 1)
            self.endInsertColumns()

    def flags(self, index: Any) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsEditable

    def heading(self, column: int) -> str:
        return str(column + 1)

    def row_heading(self, row: int, role: int) -> Any:
        return (str(row) if row else _("Name")) if role == DISPLAY else None

    def data(self, index: Any, role: int = 0) -> Any:
        if role in (_Role.DisplayRole, _Role.EditRole):
            return self.cells.get((index.row(), index.column()), "")
        if index.row() == 0 and role == _Role.BackgroundRole:
            return QColor(colours().window)
        if index.row() == 0 and role == _Role.FontRole:
            return varied(QFont(), bold=True)
        return None

    def setData(self, index: Any, value: Any, role: int = 0) -> bool:
        if value != self.data(index):
            self.fill(self.cells | {(index.row(), index.column()): value})
            self.edited.emit()
        return True


def _extent(cells: Cells) -> tuple[int, int]:
    return max((r + 1 for r, _c in cells), default=0), max((c + 1 for _r, c in cells), default=0)


def _cells(table: Sequence[Sequence[str]], top: int = 0, left: int = 0) -> Cells:
    return {(r, c): text for r, line in enumerate(table, top) for c, text in enumerate(line, left)}


class _Typing(QStyledItemDelegate):
    def createEditor(self, parent: QWidget, option: Any, index: Any) -> QWidget:
        line = QLineEdit(parent)
        # Each keystroke counts, so nothing typed is lost when OK is pressed.
        line.textEdited.connect(lambda: self.commitData.emit(line))
        return line


class CellGrid(QTableView):
    """Cells that are typed, pasted, moved through and undone as in a spreadsheet."""

    refused = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.sheet = _Sheet(self)
        self.setModel(self.sheet)
        self.setItemDelegate(_Typing(self))
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 10)
        self.setCurrentIndex(self.sheet.index(0, 0))
        self._before_typing: Cells = {}
        self._earlier: list[Cells] = []

    def change(self, cells: Cells) -> None:
        problem = refusal(*_extent(cells))
        self.refused.emit(problem)
        if not problem:
            self._earlier.append(self.sheet.cells)
            self._show(cells)

    def paste(self) -> None:
        text, at = QGuiApplication.clipboard().text(), self.currentIndex()
        try:
            table = list(csv.reader(io.StringIO(text, newline=""), csv.excel_tab))
        except csv.Error:
            self.refused.emit(_("The clipboard holds no table that can be pasted here."))
            return
        self.change(self.sheet.cells | _cells(table, at.row(), at.column()))

    def copy(self) -> None:
        text = io.StringIO()
        rows, columns = self._chosen(0), self._chosen(1)
        lines = ([self.sheet.cells.get((r, c), "") for c in columns] for r in rows)
        csv.writer(text, csv.excel_tab).writerows(lines)
        QGuiApplication.clipboard().setText(text.getvalue())

    def clear(self) -> None:
        chosen = {(index.row(), index.column()) for index in self.selectedIndexes()}
        self.change({at: text for at, text in self.sheet.cells.items() if at not in chosen})

    def insert(self, axis: int) -> None:
        """An empty row (axis 0) or column (1) before the current one. The names stay on top."""
        first = max(self._chosen(axis)[0], 1 - axis)
        self._move(axis, {at: at + (at >= first) for at in range(_extent(self.sheet.cells)[axis])})

    def remove(self, axis: int) -> None:
        gone = set(self._chosen(axis))
        kept = (at for at in range(_extent(self.sheet.cells)[axis]) if at not in gone)
        self._move(axis, {old: new for new, old in enumerate(kept)})

    def keyPressEvent(self, event: QKeyEvent) -> None:
        keys = QKeySequence.StandardKey
        if event.matches(keys.Paste):
            self.paste()
        elif event.matches(keys.Copy):
            self.copy()
        elif event.matches(keys.Cut):
            self.copy()
            self.clear()
        elif event.matches(keys.Undo):
            if self._earlier:
                self._show(self._earlier.pop())
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.clear()
        elif event.key() in ENTER_KEYS:
            if self.state() != self.State.EditingState:  # or else `closeEditor` does
                self._go_down()
        else:
            super().keyPressEvent(event)

    def edit(self, index: Any, *how: Any) -> Any:
        if self.state() != self.State.EditingState:
            self._before_typing = self.sheet.cells
        return super().edit(index, *how)

    def closeEditor(self, editor: QWidget, hint: QStyledItemDelegate.EndEditHint) -> None:
        if hint == _Hint.RevertModelCache:
            self._show(self._before_typing)
        elif self.sheet.cells != self._before_typing:
            self._earlier.append(self._before_typing)
        super().closeEditor(editor, hint)
        if hint == _Hint.SubmitModelCache:
            self._go_down()

    def focusNextPrevChild(self, forward: bool) -> bool:
        """Tab moves along a row. From an empty cell beyond the table it leaves the grid."""
        at, (_rows, columns) = self.currentIndex(), _extent(self.sheet.cells)
        is_leaving = at.column() >= columns if forward else at.column() == 0
        if is_leaving and self.state() != self.State.EditingState:
            return QWidget.focusNextPrevChild(self, forward)
        return super().focusNextPrevChild(forward)

    def _go_down(self) -> None:
        """Enter in a row's last field starts the next row; elsewhere it goes straight down."""
        at, (rows, columns) = self.currentIndex(), _extent(self.sheet.cells)
        starts_row = at.row() >= rows - 1 and at.column() >= columns - 1
        below = self.sheet.index(at.row() + 1, 0 if starts_row else at.column())
        if below.isValid():
            self.setCurrentIndex(below)

    def _chosen(self, axis: int) -> list[int]:
        indexes = self.selectedIndexes() or [self.currentIndex()]
        return sorted({index.column() if axis else index.row() for index in indexes})

    def _move(self, axis: int, places: dict[int, int]) -> None:
        self.change(
            {
                ((r, places[c]) if axis else (places[r], c)): text
                for (r, c), text in self.sheet.cells.items()
                if (c if axis else r) in places
            }
        )

    def _show(self, cells: Cells) -> None:
        self.sheet.fill(cells)
        self.viewport().update()
        self.sheet.edited.emit()


@for_hint("cells")
class CellsEditor(Editor):
    """Edits a table of text, with buttons for rows and columns."""

    large = True
    room = (720, 500)

    def build(self) -> None:
        self.grid = grid = CellGrid()
        self.problem = Message(role="error")
        commands = {
            _("Paste"): grid.paste,
            _("Insert row"): lambda: grid.insert(0),
            _("Remove rows"): lambda: grid.remove(0),
            _("Insert column"): lambda: grid.insert(1),
            _("Remove columns"): lambda: grid.remove(1),
        }
        self.buttons = {title: button(title, command) for title, command in commands.items()}
        grid.refused.connect(self.problem.say)
        grid.sheet.edited.connect(self.edited)
        self.hold(grid, column(grid, self.problem, row(*self.buttons.values(), None)))

    def value(self) -> tuple[tuple[str, ...], ...]:
        return self.grid.sheet.table()

    def set_value(self, value: Sequence[Sequence[str]]) -> None:
        self.grid.sheet.fill(_cells(value))
        self.grid.viewport().update()
