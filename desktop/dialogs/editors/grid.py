"""A virtual table declared by its columns, in which an edit reaches every selected row."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from PySide6.QtCore import (
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPointF,
    QRectF,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QMenu, QPushButton, QStyle, QStyledItemDelegate, QTableView, QWidget

from ponkan.desktop.dialogs.editors.base import Editor
from ponkan.desktop.widgets.kit import (
    ADD_TO_SELECTION,
    SearchBox,
    button,
    paint_placeholder,
    without_mnemonic,
)
from ponkan.desktop.widgets.tables import TableModel, selected_area, stripe, unlink_header
from ponkan.desktop.widgets.theme import colours
from ponkan.streams.language import _

_Select = QItemSelectionModel.SelectionFlag
_MARK_WIDTH = 18
_NARROWEST_SHARE = 100


class Cell(NamedTuple):
    """What one cell of a `Grid` shows."""

    text: str = ""
    tone: str = "text"  # one of the theme's colours
    tip: str = ""


@dataclass(frozen=True)
class Column:
    """Its functions take a row's key. With `put`, it has `choices`, an `editor` or a `mark`."""

    title: str
    cell: Callable[[Any], Cell] = lambda _key: Cell()
    width: int = 0  # in digits; 0 shares what is left
    help: str = ""
    value: Callable[[Any], Any] = lambda _key: None
    put: Callable[[list[Any], Any], None] | None = None
    choices: Mapping[Any, str] | None = None
    several: bool = False  # the value is a tuple of choices
    editor: Callable[[], Editor] | None = None
    share: float = 1  # of what is left
    mark: str = ""  # "tick" or "radio": a click turns it over


class _Model(TableModel):
    """Its columns are `Column`s, and its rows are keys."""

    def text(self, row: int, column: int) -> str:
        shown, key = self.columns[column], self.rows[row]
        return ("✓" if shown.value(key) else "") if shown.mark else shown.cell(key).text

    def tip(self, row: int, column: int) -> str:
        cell = self.columns[column].cell(self.rows[row])
        return cell.tip or cell.text

    def heading(self, column: int) -> str:
        return self.columns[column].title

    def heading_tip(self, column: int) -> str:
        return self.columns[column].help

    def flags(self, index: Any) -> Qt.ItemFlag:
        flags = super().flags(index)
        editable = index.isValid() and self.columns[index.column()].editor
        return flags | Qt.ItemFlag.ItemIsEditable if editable else flags


class _Delegate(QStyledItemDelegate):
    def __init__(self, grid: Grid) -> None:
        super().__init__(grid)
        self._grid = grid
        self._column = Column("")
        self._before: list[tuple[Any, Any]] = []
        self.closeEditor.connect(self._closed)

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        column, key = self._grid.at(index)
        theme, area, state = colours(), option.rect, QStyle.StateFlag
        selected = bool(option.state & state.State_Selected)
        painter.save()
        if selected:
            painter.fillRect(area, QColor(theme.selection))
        if option.state & state.State_HasFocus and column.put:
            painter.setPen(QColor(theme.accent))
            painter.drawRect(area.adjusted(0, 0, -1, -1))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if column.mark:
            _paint_mark(painter, QRectF(area).center(), column.mark, bool(column.value(key)))
        else:
            cell = column.cell(key)
            room = area.adjusted(8, 0, -_MARK_WIDTH if column.choices else -4, 0)
            text = option.fontMetrics.elidedText(
                cell.text[:400].replace("\n", " "), Qt.TextElideMode.ElideRight, room.width()
            )
            painter.setPen(QColor(getattr(theme, cell.tone)))
            painter.drawText(room, Qt.AlignmentFlag.AlignVCenter, text)
        if column.choices:
            painter.setOpacity(1 if selected or option.state & state.State_MouseOver else 0.4)
            x, y = area.right() - _MARK_WIDTH / 2, area.center().y() + 1
            _stroke(painter, theme.muted, (x - 3, y - 1.5), (x, y + 1.5), (x + 3, y - 1.5))
        painter.restore()

    def createEditor(self, parent: QWidget, option: Any, index: Any) -> QWidget:
        column, key = self._grid.at(index)
        assert column.editor and column.put
        editor, put, keys = column.editor(), column.put, self._grid.selected() or [key]
        editor.setParent(parent)
        editor.setAutoFillBackground(True)
        editor.refresh()
        editor.set_value(column.value(key))
        # Each keystroke counts, so nothing typed is lost when OK is pressed.
        editor.edited.connect(lambda: put(keys, editor.value()))
        self._before = [(key, column.value(key)) for key in keys]
        self._column = column
        return editor

    def _closed(self, _editor: QWidget, hint: QStyledItemDelegate.EndEditHint) -> None:
        """Escape takes back what was typed."""
        column = self._column
        if hint == self.EndEditHint.RevertModelCache and column.put:
            for key, value in self._before:
                if column.value(key) != value:
                    column.put([key], value)

    def setEditorData(self, editor: QWidget, index: Any) -> None:
        """It has its value already, and must not be reset while someone types."""

    def setModelData(self, editor: QWidget, model: Any, index: Any) -> None:
        """It has handed on each change already."""

    def updateEditorGeometry(self, editor: QWidget, option: Any, index: Any) -> None:
        editor.setGeometry(option.rect)


class Grid(QTableView):
    """A row for each key given to `set_keys`. Its `Column`s read and change the values."""

    selection_changed = Signal()

    def __init__(self, name: str, columns: Sequence[Column]) -> None:
        super().__init__()
        self.columns = columns
        self.empty_text = ""
        self._keys: list[Any] = []
        self._sought = ""
        self._model = _Model(self, columns)
        self.setModel(self._model)
        self.setItemDelegate(_Delegate(self))
        stripe(self, name, 12)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setEditTriggers(self.EditTrigger.EditKeyPressed)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setMouseTracking(True)
        self.verticalHeader().hide()
        self._size_columns()

    def search_box(self) -> SearchBox:
        """Makes a box that narrows the rows, whose keys must be text."""
        box = SearchBox()
        box.textChanged.connect(self._seek)
        box.entered.connect(self._enter)
        return box

    @property
    def keys(self) -> Sequence[Any]:
        """Those of the rows that the search leaves."""
        return self._model.rows

    def move_buttons(self, move: Callable[[int], None]) -> tuple[QPushButton, QPushButton]:
        """Makes Move up and Move down, which call `move` with -1 or 1 while there is room to."""
        up, down = button(_("Move up"), lambda: move(-1)), button(_("Move down"), lambda: move(1))

        def enable() -> None:
            selected = self.selected()
            up.setEnabled(bool(selected) and selected[0] != self.keys[0])
            down.setEnabled(bool(selected) and selected[-1] != self.keys[-1])

        self.selection_changed.connect(enable)
        enable()
        return up, down

    def moved_keys(self, step: int) -> list[Any]:
        """The keys, as they would stand with each selected row one place up (-1) or down (1)."""
        keys, moving = list(self.keys), set(self.selected())
        for at in [at for at, key in enumerate(keys) if key in moving][::-step]:
            keys[at], keys[at + step] = keys[at + step], keys[at]
        return keys

    def at(self, index: Any) -> tuple[Column, Any]:
        return self.columns[index.column()], self.keys[index.row()]

    def set_keys(self, keys: Sequence[Any]) -> None:
        self._keys = list(keys)
        shown = [k for k in keys if self._sought in k.casefold()] if self._sought else self._keys
        if shown != list(self.keys):
            selected = self.selected()
            self._model.reset(self.columns, shown)
            self.select(selected)
            self.selection_changed.emit()
        self.viewport().update()

    def end_edit(self) -> None:
        """For when values are about to change under the open editor."""
        if editor := self.indexWidget(self.currentIndex()):
            self.closeEditor(editor, QStyledItemDelegate.EndEditHint.NoHint)

    def selected(self) -> list[Any]:
        return [self.keys[row] for run in selected_area(self)[0] for row in run]

    def select(self, keys: Sequence[Any]) -> None:
        wanted, selection = set(keys), QItemSelection()
        rows = {row for row, key in enumerate(self.keys if wanted else ()) if key in wanted}
        starts = sorted(row for row in rows if row - 1 not in rows)
        ends = sorted(row for row in rows if row + 1 not in rows)
        for start, end in zip(starts, ends, strict=True):
            selection.select(self._model.index(start, 0), self._model.index(end, 0))
        if starts:
            current = self._model.index(starts[0], max(self.currentIndex().column(), 0))
            # Before it is shown it has no size, and would scroll to the wrong place.
            self.setAutoScroll(self.isVisible())
            self.selectionModel().setCurrentIndex(current, _Select.NoUpdate)
            self.setAutoScroll(True)
        self.selectionModel().select(selection, _Select.ClearAndSelect | _Select.Rows)

    def selectionChanged(self, selected: QItemSelection, deselected: QItemSelection) -> None:
        super().selectionChanged(selected, deselected)
        self.selection_changed.emit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        plain = (
            event.button() == Qt.MouseButton.LeftButton and not event.modifiers() & ADD_TO_SELECTION
        )
        if plain and index.isValid() and self.at(index)[0].put:
            self._operate(index)
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        # A hand that slips while it presses a control must not start a selection.
        current = self.currentIndex()
        on_control = current.isValid() and self.at(current)[0].put
        if not (event.buttons() and on_control):
            super().mouseMoveEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        index = self.currentIndex()
        if event.key() in (Qt.Key.Key_Space, Qt.Key.Key_F2) and index.isValid():
            first = next((n for n, column in enumerate(self.columns) if column.put), None)
            if self.at(index)[0].put or first is not None:
                self._operate(index if self.at(index)[0].put else index.siblingAtColumn(first or 0))
                return
        super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.keys:
            paint_placeholder(self, _("No field matches.") if self._keys else self.empty_text, 16)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        sharing = [index for index, column in enumerate(self.columns) if not column.width]
        others = (index for index in range(len(self.columns)) if index not in sharing)
        left = self.viewport().width() - sum(map(self.columnWidth, others))
        shares = sum(self.columns[index].share for index in sharing)
        for index in sharing:
            width = int(left * self.columns[index].share / shares)
            self.setColumnWidth(index, max(width, _NARROWEST_SHARE))

    def _operate(self, index: QModelIndex) -> None:
        column, key = self.at(index)
        assert column.put
        if key not in self.selected() or column.mark == "radio":
            self.select([key])
        self.selectionModel().setCurrentIndex(index, _Select.NoUpdate)
        if column.mark:
            column.put(self.selected(), not column.value(key))
        elif column.choices:
            menu = self.menu_for(column, self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            menu.popup(self.viewport().mapToGlobal(self.visualRect(index).bottomLeft()))
        else:
            self.edit(index)

    def menu_for(self, column: Column, parent: QWidget) -> QMenu:
        """A column's choices, for the rows now selected."""
        assert column.put and column.choices
        menu, keys = QMenu(column.title, parent), self.selected()
        held = {column.value(key) for key in keys}
        for choice, label in column.choices.items():
            value = choice
            if column.several:
                ticked = column.value(keys[0]) or ()
                value = tuple(c for c in column.choices if (c in ticked) != (c == choice))
            action = menu.addAction(without_mnemonic(label), partial(column.put, keys, value))
            action.setCheckable(True)
            action.setChecked(choice in ticked if column.several else held == {choice})
        return menu

    def _size_columns(self) -> None:
        header, metrics = self.horizontalHeader(), self.fontMetrics()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setSectionsClickable(False)
        unlink_header(header)
        for index, column in enumerate(self.columns):
            if column.width:
                least = metrics.horizontalAdvance(column.title)
                wanted = metrics.horizontalAdvance("0") * column.width
                header.resizeSection(index, max(least, wanted) + 20)

    def _seek(self, text: str) -> None:
        self._sought = text.strip().casefold()
        self.set_keys(self._keys)

    def _enter(self) -> None:
        self.setFocus()
        if not self.selected():
            self.select(self.keys[:1])


def _stroke(painter: QPainter, colour: str, *points: tuple[float, float]) -> None:
    painter.setPen(QPen(QColor(colour), 1.6, c=Qt.PenCapStyle.RoundCap))
    painter.drawPolyline([QPointF(*point) for point in points])


def _paint_mark(painter: QPainter, centre: QPointF, mark: str, on: bool) -> None:
    theme, x, y = colours(), centre.x(), centre.y()
    painter.setPen(QColor(theme.accent if on else theme.muted))
    painter.setBrush(QColor(theme.accent if on else theme.surface))
    radius = 7.5 if mark == "radio" else 4
    painter.drawRoundedRect(QRectF(x - 7.5, y - 7.5, 15, 15), radius, radius)
    if on:
        _stroke(painter, theme.on_accent, (x - 3.5, y), (x - 1, y + 2.8), (x + 3.5, y - 2.8))
