"""The canvas widget, which turns the mouse, keys and drops into gestures and commands."""

from __future__ import annotations

from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, QRect, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QFocusEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QWidget

from ponkan.desktop.canvas import layout
from ponkan.desktop.canvas.actions import Actions
from ponkan.desktop.canvas.clipboard import STREAM_MIME, read_piece
from ponkan.desktop.canvas.commands import COMMANDS
from ponkan.desktop.canvas.editor import Spot, new_node
from ponkan.desktop.canvas.gestures import Linking, Pan, begin_gesture, select_at, spot_at
from ponkan.desktop.canvas.items import Box, NodeItem
from ponkan.desktop.canvas.layout import Point
from ponkan.desktop.canvas.overlays import ZoomBar
from ponkan.desktop.canvas.palette import NODE_TYPE_MIME
from ponkan.desktop.canvas.stream_view import StreamView
from ponkan.desktop.document import Document
from ponkan.desktop.widgets.kit import ARROWS, ENTER_KEYS
from ponkan.streams.engine.graph import Link

_BUTTONS = (Qt.MouseButton.LeftButton, Qt.MouseButton.MiddleButton)
_EDGE_PAN = 12
_Modifier = Qt.KeyboardModifier
_SHORTCUTS = {
    **{command.shortcut: command.id for command in COMMANDS.values() if command.shortcut},
    "Enter": "edit",
    "Backspace": "delete",
    "Ctrl+=": "zoom_in",
}
_NUDGE, _PAN = 10, 80


class CanvasView(StreamView):
    """The whole canvas. The window's menus reach its commands through `can` and `trigger`."""

    files_dropped = Signal(list, QPointF)  # paths, and where in the scene

    def __init__(self, document: Document, parent: QWidget | None = None) -> None:
        super().__init__(document, parent)
        self._is_space_held = False
        self._drop_link: Link | None = None
        self._actions = Actions(self)
        self._zoom_bar = ZoomBar(self, self.trigger)
        self.zoomed.connect(self._zoom_bar.show_zoom)
        self.setAcceptDrops(True)
        self.setMouseTracking(True)
        # An input method would swallow the letter that starts a search.
        self.setAttribute(Qt.WidgetAttribute.WA_InputMethodEnabled, False)

    def can(self, command_id: str) -> bool:
        return self._actions.action(command_id) is not None

    def trigger(self, command_id: str) -> None:
        self._actions.trigger(command_id)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.end_typing()
        self.keeps_fitting = False
        gesture = self.gesture
        if isinstance(gesture, Linking) and gesture.is_hands_free:
            gesture.follow(event.position().toPoint())
            self.end_gesture(finish=event.button() == Qt.MouseButton.LeftButton)
        elif gesture:
            self.end_gesture(finish=False)
        elif event.button() in _BUTTONS:
            self.gesture = begin_gesture(self, event, self._is_space_held)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        if self.gesture is None:
            super().mouseMoveEvent(event)
            return
        if not isinstance(self.gesture, Pan):
            self.pan(_beyond(self.viewport().rect(), point))
        self.gesture.follow(point)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not (isinstance(self.gesture, Linking) and self.gesture.is_hands_free):
            self.end_gesture()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.end_gesture(finish=False)
        if event.button() in _BUTTONS:
            with self.explaining():
                self._double_click(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        at, point, chosen = None, event.globalPos(), self.stream_scene.selection
        if event.reason() == QContextMenuEvent.Reason.Mouse:
            at = self.mapToScene(event.pos())
            select_at(self, at)
        elif chosen:
            point = self.viewport().mapToGlobal(self.mapFromScene(chosen[-1].pos()))
        self._actions.menu(at).popup(point)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self._hold_space(True)
        else:
            event.setAccepted(self._press_key(event))

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._hold_space(False)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self._hold_space(False)
        self.end_gesture(finish=False)

    def event(self, event: QEvent) -> bool:
        # During a gesture, Enter and Escape are its own and not the window's shortcuts.
        if event.type() == QEvent.Type.ShortcutOverride and self.gesture:
            event.accept()
            return True
        return super().event(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        self.dragMoveEvent(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        mime = event.mimeData()
        if _holds_nodes(mime):
            self._light_drop(spot_at(self, event.position().toPoint()).link)
        # Never a move, after which a file manager would delete the file.
        event.setDropAction(Qt.DropAction.CopyAction)
        event.setAccepted(_holds_nodes(mime) or bool(files_in(mime)))

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self._light_drop(None)

    def dropEvent(self, event: QDropEvent) -> None:
        mime, point = event.mimeData(), event.position().toPoint()
        self._light_drop(None)
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.setFocus()
        if _holds_nodes(mime):
            with self.explaining():
                self._drop(mime, spot_at(self, point))
        else:
            self.files_dropped.emit(files_in(mime), self.mapToScene(point))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        bar = self._zoom_bar
        bar.adjustSize()
        # Over docked results the canvas is a strip, whose last node the bar would cover.
        bar.setVisible(self.height() > 6 * bar.height())
        bar.move(self.width() - bar.width() - 12, self.height() - bar.height() - 12)

    def _hold_space(self, held: bool) -> None:
        self._is_space_held = held
        shape = Qt.CursorShape.OpenHandCursor if held else Qt.CursorShape.ArrowCursor
        self.viewport().setCursor(shape)

    def _light_drop(self, link: Link | None) -> None:
        if link != self._drop_link:
            self._drop_link = link
            self.stream_scene.light_link(link or self.stream_scene.selected_link)

    def _double_click(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        place = self.mapToScene(point)
        box = self.stream_scene.box_at(place)
        part = box.part_at(place) if isinstance(box, NodeItem) else None
        if box:
            self.stream_scene.select([box])
        if event.button() == Qt.MouseButton.MiddleButton:
            if isinstance(box, NodeItem):
                self.editor.bypass(box.id)
        elif box is None:
            self.offer_nodes(spot_at(self, point))
        elif part == "gem" and self.can("browse"):
            self.trigger("browse")
        else:
            self.trigger("output" if part == "state" and self.can("output") else "edit")

    def _drop(self, mime: QMimeData, spot: Spot) -> None:
        if mime.hasFormat(NODE_TYPE_MIME):
            self.editor.add(new_node(bytes(mime.data(NODE_TYPE_MIME).data()).decode()), spot)
        else:
            piece, learned = read_piece(mime)
            self.editor.add(piece, spot, learned)

    def _press_key(self, event: QKeyEvent) -> bool:
        """Whether the key meant something here."""
        key, modifiers = event.key(), event.modifiers() & ~_Modifier.KeypadModifier
        is_typing = event.text().isalnum() and not modifiers & ~_Modifier.ShiftModifier
        typed = event.text() if is_typing else ""
        if self.gesture:
            self._key_in_gesture(key, typed)
        elif command := _SHORTCUTS.get(QKeySequence(key | modifiers.value).toString()):
            self.trigger(command)
        elif key in ARROWS:
            self._arrow_key(ARROWS[key], modifiers)
        elif key == Qt.Key.Key_Escape:
            self._escape()
        elif typed:
            self.offer_nodes(self.next_spot(), typed)
        else:
            return False
        return True

    def _escape(self) -> None:
        scene = self.stream_scene
        if scene.selection or scene.selected_link:
            scene.select([])
        else:
            self.trigger("leave")

    def _key_in_gesture(self, key: int, typed: str) -> None:
        link = self.gesture
        if key == Qt.Key.Key_Escape:
            self.end_gesture(finish=False)
        elif not isinstance(link, Linking):
            return
        elif key in ENTER_KEYS:
            self.end_gesture()
        elif key in ARROWS:
            nodes = {n: _place(n) for n in self.stream_scene.nodes.values() if n is not link.node}
            if other := layout.nearest(nodes, _place(link.other or link.node), ARROWS[key]):
                link.aim(other.pos(), other)
                self.reveal(other.sceneBoundingRect())
        elif typed:
            self.end_gesture(finish=False)
            link.offer_node(typed)

    def _arrow_key(self, direction: tuple[int, int], modifiers: _Modifier) -> None:
        scene, (dx, dy) = self.stream_scene, direction
        if modifiers & _Modifier.ControlModifier:
            self.pan(QPoint(-dx, -dy) * _PAN)
            return
        if modifiers & _Modifier.AltModifier:
            which = scene.selected_nodes, scene.selected_stickies
            self.editor.move((dx * _NUDGE, dy * _NUDGE), merge=f"nudge {which}")
        else:
            places = {box: _place(box) for box in scene.boxes}
            if scene.selection:
                reached = layout.nearest(places, places[scene.selection[-1]], direction)
            else:
                reached = min(places, key=places.__getitem__, default=None)
            if reached:
                kept = scene.selection if modifiers & _Modifier.ShiftModifier else []
                scene.select([*(box for box in kept if box is not reached), reached])
        if scene.selection:
            self.reveal(scene.selection[-1].sceneBoundingRect())


def _beyond(room: QRect, point: QPoint) -> QPoint:
    """The step that pans towards a pointer that has been dragged out of the view."""
    dx = (point.x() < room.left()) - (point.x() > room.right())
    dy = (point.y() < room.top()) - (point.y() > room.bottom())
    return QPoint(dx, dy) * _EDGE_PAN


def files_in(mime: QMimeData) -> list[str]:
    """The paths of the local files that are being dragged."""
    return [url.toLocalFile() for url in mime.urls() if url.isLocalFile()]


def _holds_nodes(mime: QMimeData) -> bool:
    return mime.hasFormat(NODE_TYPE_MIME) or mime.hasFormat(STREAM_MIME)


def _place(box: Box) -> Point:
    return box.x(), box.y()
