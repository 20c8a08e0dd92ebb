"""What keys do on the canvas, beyond the commands' own shortcuts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence

from ponkan.desktop.canvas import layout
from ponkan.desktop.canvas.commands import COMMANDS
from ponkan.desktop.canvas.gestures import Linking
from ponkan.desktop.canvas.items import Box
from ponkan.desktop.canvas.layout import Point
from ponkan.desktop.canvas.popups import ENTER_KEYS

if TYPE_CHECKING:
    from ponkan.desktop.canvas.view import CanvasView

_Modifier = Qt.KeyboardModifier
_ARROWS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}
_COMMANDS = {
    **{command.shortcut: command.id for command in COMMANDS if command.shortcut},
    "Enter": "edit",
    "Backspace": "delete",
    "Ctrl+=": "zoom_in",
}
_NUDGE, _PAN = 10, 80


def press(view: CanvasView, event: QKeyEvent) -> bool:
    """Whether the key meant something here."""
    key, modifiers = event.key(), event.modifiers() & ~_Modifier.KeypadModifier
    is_typing = event.text().isalnum() and not modifiers & ~_Modifier.ShiftModifier
    typed = event.text() if is_typing else ""
    if view.gesture:
        _during_gesture(view, key, typed)
    elif command := _COMMANDS.get(QKeySequence(key | modifiers.value).toString()):
        view.trigger(command)
    elif key in _ARROWS:
        _arrow(view, _ARROWS[key], modifiers)
    elif key == Qt.Key.Key_Escape:
        _escape(view)
    elif typed:
        view.offer_nodes(view.next_spot(), typed)
    else:
        return False
    return True


def _escape(view: CanvasView) -> None:
    scene = view.stream_scene
    if scene.selection or scene.selected_link:
        scene.select([])
    else:
        view.trigger("leave")


def _during_gesture(view: CanvasView, key: int, typed: str) -> None:
    link = view.gesture
    if key == Qt.Key.Key_Escape:
        view.end_gesture(finish=False)
    elif not isinstance(link, Linking):
        return
    elif key in ENTER_KEYS:
        view.end_gesture()
    elif key in _ARROWS:
        nodes = {n: _place(n) for n in view.stream_scene.nodes.values() if n is not link.node}
        if other := layout.nearest(nodes, _place(link.other or link.node), _ARROWS[key]):
            link.aim(other.pos(), other)
            view.reveal(other.sceneBoundingRect())
    elif typed:
        view.end_gesture(finish=False)
        link.offer_node(typed)


def _arrow(view: CanvasView, direction: tuple[int, int], modifiers: _Modifier) -> None:
    scene, (dx, dy) = view.stream_scene, direction
    if modifiers & _Modifier.ControlModifier:
        view.pan(QPoint(-dx, -dy) * _PAN)
        return
    if modifiers & _Modifier.AltModifier:
        which = scene.selected_nodes, scene.selected_stickies
        view.editor.move((dx * _NUDGE, dy * _NUDGE), merge=f"nudge {which}")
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
        view.reveal(scene.selection[-1].sceneBoundingRect())


def _place(box: Box) -> Point:
    return box.x(), box.y()
