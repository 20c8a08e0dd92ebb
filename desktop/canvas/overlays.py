"""What lies over the canvas: zoom buttons, the trail of SuperNodes, and boxes to type in."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QPoint, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFocusEvent, QKeyEvent, QPainter, QPen
from PySide6.QtWidgets import QFrame, QLabel, QPlainTextEdit, QToolButton, QWidget

from ponkan.desktop.canvas.commands import COMMANDS
from ponkan.desktop.canvas.items import font
from ponkan.desktop.canvas.level import SUPERNODE
from ponkan.desktop.canvas.palette import Palette
from ponkan.desktop.widgets.icons import blend, icon, node_icon, paint_glyph
from ponkan.desktop.widgets.kit import ENTER_KEYS, column, empty, icon_button, row, without_mnemonic
from ponkan.desktop.widgets.theme import colours
from ponkan.streams.language import _
from ponkan.streams.node import Node

_WIDTH, _HEIGHT = 320, 380


class ZoomBar(QFrame):
    """The zoom buttons in the canvas's corner. `trigger` takes a command's id."""

    def __init__(self, parent: QWidget, trigger: Callable[[str], None]) -> None:
        super().__init__(parent)
        self.setProperty("role", "card")
        self.buttons = {}
        for id in ("zoom_out", "zoom_reset", "zoom_in", "fit"):
            command = COMMANDS[id]
            button = self.buttons[id] = icon_button(_(command.title), "", partial(trigger, id))
            # Each has a shortcut, and a click must leave the keyboard with the canvas.
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            if command.icon:
                button.setIcon(icon(command.icon, "muted"))
        self.setLayout(row(*self.buttons.values(), margins=(3, 3, 3, 3), spacing=0))
        self.buttons["zoom_reset"].setFixedWidth(self.fontMetrics().horizontalAdvance("400%") + 26)
        self.show_zoom(1)

    def show_zoom(self, zoom: float) -> None:
        self.buttons["zoom_reset"].setText(f"{zoom:.0%}")


class Trail(QFrame):
    """The levels from the top of the stream down to the one shown. A click goes back to one."""

    def __init__(self, parent: QWidget, go_to: Callable[[str], None]) -> None:
        super().__init__(parent)
        self.setProperty("role", "card")
        self._go_to = go_to
        self._levels: Sequence[tuple[str, str]] = ()
        self.buttons: dict[str, QToolButton] = {}
        self._layout = row(margins=(3, 3, 3, 3), spacing=0)
        self.setLayout(self._layout)
        self.move(12, 12)
        self.hide()

    def show_levels(self, levels: Sequence[tuple[str, str]]) -> None:
        """Each is a SuperNode's id, or "" for the top, and its name."""
        if levels == self._levels:
            return
        self._levels, self.buttons = levels, {}
        empty(self._layout)
        for id, name in levels:
            if id:
                self._add(QLabel("›"))
            short = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, 160)
            button = self.buttons[id] = QToolButton(autoRaise=True)
            button.setText(without_mnemonic(short))
            button.setAccessibleName(name)
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            button.setIcon(node_icon(SUPERNODE) if id else icon("undo"))
            if id != levels[-1][0]:
                button.setToolTip(_("Go back to this level. Ctrl+U goes up one."))
                button.clicked.connect(lambda _checked=False, id=id: self._go_to(id))
            self._add(button)
        self.adjustSize()
        self.setVisible(len(levels) > 1)

    def _add(self, widget: QWidget) -> None:
        self._layout.addWidget(widget)
        widget.show()


def paint_invitation(painter: QPainter, room: QRectF) -> None:
    """Tell how to begin, in the middle of an empty canvas."""
    theme = colours()
    card = QRectF(0, 0, min(460, room.width() - 32), 230)
    card.moveCenter(room.center())
    painter.setPen(QPen(blend(theme.canvas, theme.muted, 0.4), 1.5, Qt.PenStyle.DashLine))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(card, 14, 14)
    paint_glyph(
        painter, "drop", QRectF(card.center().x() - 22, card.top() + 34, 44, 44), theme.accent
    )
    flags = Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap
    painter.setPen(QColor(theme.text))
    painter.setFont(font(19))
    painter.drawText(card.adjusted(16, 94, -16, 0), flags, _("Drop a data file here to begin"))
    painter.setPen(QColor(theme.muted))
    painter.setFont(font(14))
    painter.drawText(
        card.adjusted(36, 138, -36, 0),
        flags,
        _("Or drag a node from the palette, or double-click here and type a node's name."),
    )


class QuickAdd(QFrame):
    """A small palette that pops up on the canvas, with the kinds of node that `offers` accepts."""

    def __init__(
        self, parent: QWidget, offers: Callable[[Node[Any]], bool], add: Callable[[str], object]
    ) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setFrameShape(QFrame.Shape.StyledPanel)
        self.setProperty("role", "card")
        self.setAccessibleName(_("Add a node"))
        self._add = add
        self.choices = Palette(self, offers)
        self.choices.chosen.connect(self._choose)
        self.choices.setAutoFillBackground(False)
        self.choices.search.textChanged.connect(self._fit_choices)
        nodes = self.choices.nodes
        nodes.setDragEnabled(False)
        nodes.itemClicked.connect(nodes.choose)
        nodes.setCurrentRow(0)
        self.setLayout(column(self.choices))
        nodes.setMinimumHeight(1)
        self.resize(_WIDTH, _HEIGHT)

    def open_at(self, point: QPoint, typed: str = "") -> None:
        room = self.screen().availableGeometry()
        self.move(
            max(room.left(), min(point.x(), room.right() - self.width())),
            max(room.top(), min(point.y(), room.bottom() - self.height())),
        )
        self.show()
        self.choices.focus_search()
        self.choices.search.setText(typed)

    def _fit_choices(self) -> None:
        nodes = self.choices.nodes
        rows = sum(map(nodes.sizeHintForRow, range(nodes.count()))) or 36
        self.resize(_WIDTH, min(_HEIGHT, self.choices.search.height() + rows + 28))

    def _choose(self, type_id: str) -> None:
        if self.isVisible():
            self.close()
            self._add(type_id)


class InlineEditor(QPlainTextEdit):
    """Enter or a click elsewhere keeps the text, and Escape drops it. Shift+Enter breaks a line."""

    def __init__(
        self, parent: QWidget, name: str, text: str, area: QRect, keep: Callable[[str], None]
    ) -> None:
        super().__init__(text, parent)
        self._keep: Callable[[str], None] | None = keep
        self.setAccessibleName(name)
        self.setPlaceholderText(name)
        self.setTabChangesFocus(True)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        area.moveLeft(max(0, min(area.left(), parent.width() - area.width())))
        area.moveTop(max(0, min(area.top(), parent.height() - area.height())))
        self.setGeometry(area)
        self.selectAll()
        self.show()
        self.setFocus()

    def finish(self, keeping: bool = True) -> None:
        keep, self._keep = self._keep, None
        if keep is None:
            return
        if self.hasFocus() and (parent := self.parentWidget()):
            parent.setFocus()
        self.hide()
        self.deleteLater()
        if keeping:
            keep(self.toPlainText().strip())

    def event(self, event: QEvent) -> bool:
        overrides = isinstance(event, QKeyEvent) and event.key() in (*ENTER_KEYS, Qt.Key.Key_Escape)
        if overrides and event.type() == QEvent.Type.ShortcutOverride:
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.finish(keeping=False)
        elif (
            event.key() in ENTER_KEYS and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        ):
            self.finish()
        else:
            super().keyPressEvent(event)
        event.accept()  # or the canvas would take it for a command

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self.finish()
