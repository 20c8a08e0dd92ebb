"""Shows one level of a document, and is what gestures and commands act upon."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEvent, QPoint, QRect, QRectF, QTimer, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QShowEvent
from PySide6.QtWidgets import QApplication, QWidget

from ponkan.desktop.canvas import picture
from ponkan.desktop.canvas.camera import Camera
from ponkan.desktop.canvas.editor import Editor, Spot, new_node
from ponkan.desktop.canvas.level import level_of_change
from ponkan.desktop.canvas.overlays import InlineEditor, QuickAdd, Trail, paint_invitation
from ponkan.desktop.canvas.scene import StreamScene
from ponkan.desktop.document import Document
from ponkan.desktop.widgets.theme import colours
from ponkan.streams.engine.graph import Graph
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.node import Node


class StreamView(Camera):
    """The canvas short of its input: its scene and editor, and where new nodes go.

    Each signal that ends in `_requested` carries a node's id, for the window to act on.
    """

    edit_requested = Signal(str)
    preview_requested = Signal(str)
    browse_requested = Signal(str)
    export_requested = Signal(str)
    step_requested = Signal(str)
    output_requested = Signal(str)
    selection_changed = Signal()
    message = Signal(str)

    def __init__(self, document: Document, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.document = document
        self.stream_scene = StreamScene(document, self)
        self.editor = Editor(self.stream_scene)
        self.gesture: Gesture | None = None
        self.trail = Trail(self, self._go_back)

        self.setScene(self.stream_scene)
        self.setAccessibleName(_("Stream canvas"))
        document.retraced.connect(self._show_change)
        document.generated.connect(self._select_generated)
        self.stream_scene.selection_changed.connect(self._announce_selection)
        document.changed.connect(self._graph_changed)
        document.status_changed.connect(self._status_changed)
        self.stream_scene.mirror_graph()
        self._describe()

    def selected_nodes(self) -> list[str]:
        return self.stream_scene.selected_nodes

    def select(self, ids: Iterable[str]) -> None:
        """Select these nodes and bring them into sight, at the level where the last one is."""
        graph, ids = self.document.graph, list(ids)
        if ids and (last := graph.nodes.get(ids[-1]) or graph.supernodes.get(ids[-1])):
            self.show_level(last.inside)
        nodes = self.stream_scene.nodes
        self.stream_scene.select(nodes[id] for id in ids if id in nodes)
        if self.stream_scene.selection:
            self.reveal(self.stream_scene.selection[-1].sceneBoundingRect())

    def show_level(self, supernode: str) -> None:
        """Show the inside of a SuperNode, or for "" the top of the stream."""
        scene = self.stream_scene
        if supernode != scene.level.inside:
            scene.select([])
            scene.path = [supernode]
            self._graph_changed()
            self._status_changed()
            self.selection_changed.emit()

    def append(self, type_id: str, settings: Mapping[str, Any] | None = None) -> str:
        """Add a node after the selected one, or in the selected link, and return its id."""
        return self.editor.add(new_node(type_id, settings), self.next_spot())[0]

    def picture(self) -> QImage:
        return picture.picture(self.document)

    def export_picture(self, path: str | os.PathLike[str]) -> None:
        picture.export_picture(self.document, Path(path), self.stream_scene.level.inside)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """An edit that is refused changes nothing, and the user is told why."""
        try:
            yield
        except StreamError as error:
            self.message.emit(str(error))

    def next_spot(self) -> Spot:
        """Where a node goes when the pointer does not say."""
        if link := self.stream_scene.selected_link:
            return self.editor.spot_on(link)
        nodes = self.selected_nodes()
        return self.editor.spot_after(nodes[-1]) if nodes else self.open_spot()

    def open_spot(self) -> Spot:
        sight = self.in_sight()
        at = round(sight.left() + 100, -1), round(sight.top() + sight.height() / 3, -1)
        return Spot(at, exact=False)

    def offer_nodes(self, spot: Spot, typed: str = "") -> None:
        """Open a search among the nodes that suit a spot."""

        def suits(kind: Node[Any]) -> bool:
            if kind.max_inputs == 0 and (spot.after or spot.link):
                return False
            return not (kind.terminal and (spot.before or spot.link))

        def add(type_id: str) -> None:
            with self.explaining():
                self.editor.add(new_node(type_id), spot)
            self.setFocus()

        point = self.mapFromScene(*spot.at) - QPoint(30, 20)
        point.setX(min(max(point.x(), 0), self.width()))
        point.setY(min(max(point.y(), 0), self.height()))
        QuickAdd(self, suits, add).open_at(self.viewport().mapToGlobal(point), typed)

    def end_gesture(self, finish: bool = True) -> None:
        gesture, self.gesture = self.gesture, None
        if gesture:
            gesture.clear()
            if finish:
                with self.explaining():
                    gesture.finish()

    def drawBackground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        painter.fillRect(rect.adjusted(-2, -2, 2, 2), QColor(colours().canvas))
        if not self.stream_scene.boxes:
            painter.save()
            painter.resetTransform()
            paint_invitation(painter, QRectF(self.viewport().rect()))
            painter.restore()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        if not self.stream_scene.boxes:
            self.viewport().update()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        # Later, since planning loads networkx and the window should show first.
        QTimer.singleShot(30, self, self._status_changed)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and isinstance(self.scene(), StreamScene):
            self.stream_scene.restyle()
            self.viewport().update()

    def _graph_changed(self) -> None:
        self.end_gesture(finish=False)
        self.end_typing(keeping=False)
        self.keeps_fitting = self.keeps_fitting and not self.isVisible()
        scene, area = self.stream_scene, QRectF()
        was_inside = scene.level.inside
        sight, links = self.in_sight(), set(scene.links)
        seen = {id: item.pos() for id, item in scene.nodes.items() if sight.contains(item.pos())}
        shown = scene.mirror_graph()
        kept = [scene.nodes[id] for id in seen if id in scene.nodes]
        if links != set(scene.links) and any(item.pos() != seen[item.id] for item in kept):
            shown += kept  # They made room for a node, and must not go out of sight for it.
        for item in shown:
            area |= item.sceneBoundingRect()
        if scene.level.inside != was_inside:
            self.fit()
        elif not area.isEmpty():
            self.reveal(area)
        held = self.document.graph.supernodes
        names = [(id, held[id].name or _("SuperNode")) for id in scene.path]
        self.trail.show_levels([("", _("Whole stream")), *names])
        self.viewport().update()
        self._describe()

    def _show_change(self, before: Graph) -> None:
        inside = self.stream_scene.level.inside
        self.show_level(level_of_change(before, self.document.graph, inside))

    def _select_generated(self, node: str) -> None:
        """So that the next node from the palette is linked to it."""
        self.select([node])

    def _go_back(self, supernode: str) -> None:
        path = ["", *self.stream_scene.path]
        self.select([path[path.index(supernode) + 1]])

    def _status_changed(self) -> None:
        self.stream_scene.mirror_status()
        self._describe()

    def _announce_selection(self) -> None:
        self._describe()
        self.selection_changed.emit()

    def _describe(self) -> None:
        chosen = self.stream_scene.selection
        text = (
            chosen[-1].describe()
            if chosen
            else _("Arrow keys select a node, Enter edits it, F2 links it, and typing adds one.")
        )
        if text != self.accessibleDescription():
            self.setAccessibleDescription(text)

    def end_typing(self, keeping: bool = True) -> None:
        for editor in self.findChildren(InlineEditor):
            editor.finish(keeping)


class Gesture:
    """From a press to its release. A subclass shows itself in `drag`, and acts in `finish`."""

    def __init__(self, view: StreamView, start: QPoint) -> None:
        self.view, self.scene = view, view.stream_scene
        self.start = start
        self.origin = view.mapToScene(start)
        self.has_moved = False

    def follow(self, point: QPoint) -> None:
        self.has_moved |= (point - self.start).manhattanLength() >= QApplication.startDragDistance()
        if self.has_moved:
            self.drag(point)

    def drag(self, point: QPoint) -> None:
        raise NotImplementedError

    def clear(self) -> None:
        """Take away whatever the gesture showed. Comes before `finish`, and alone on Escape."""

    def finish(self) -> None:
        pass
