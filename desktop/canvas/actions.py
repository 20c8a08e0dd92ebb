"""For each of `COMMANDS`: when it applies, and what it does."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path

from PySide6.QtCore import QPoint, QPointF, QRect
from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtWidgets import QMenu

from ponkan.desktop.canvas import clipboard, layout
from ponkan.desktop.canvas.camera import LEAST_ZOOM, MOST_ZOOM, ZOOM_STEP
from ponkan.desktop.canvas.commands import COMMANDS
from ponkan.desktop.canvas.editor import Spot
from ponkan.desktop.canvas.gestures import Linking
from ponkan.desktop.canvas.items import LABEL_TOP, STICKY_WIDTH, NodeItem, StickyItem
from ponkan.desktop.canvas.level import Level
from ponkan.desktop.canvas.overlays import InlineEditor
from ponkan.desktop.canvas.stream_view import StreamView
from ponkan.desktop.widgets.icons import icon
from ponkan.desktop.widgets.kit import context_menu
from ponkan.desktop.widgets.messages import save_dialog
from ponkan.nodes.lessons.scene import STEPPED
from ponkan.nodes.modeling.trained import may_export
from ponkan.streams.language import _
from ponkan.streams.node import is_model

# By command: whether it applies, and what it does.
_Choices = dict[str, tuple[object, Callable[[], object]]]
# Context menus, in groups. What does not apply is left out.
_SELECTION_MENU = (
    "enter edit preview output browse step",
    "run_node run_from train_again",
    "pin unpin nugget export_model",
    "add link insert bypass unlink",
    "fold expand",
    "rename comment",
    "cut copy duplicate delete",
)
_CANVAS_MENU = ("leave", "add add_sticky paste", "select_all", "fit tidy export_picture")


class Actions:
    """Decides which commands apply to a view's selection, does them, and makes its context menu."""

    def __init__(self, view: StreamView) -> None:
        self.view, self.scene, self.editor = view, view.stream_scene, view.editor
        self.document = view.document
        # Where the open context menu was asked for, which is where its commands put things.
        self._menu_spot: Spot | None = None

    def action(self, command: str) -> Callable[[], object] | None:
        """What a command would do now, or None if it does not apply."""
        applies, do = (self._general() | self._for_one_node()).get(command, (False, None))
        return do if applies else None

    def trigger(self, command: str) -> None:
        """Do a command if it applies, ending whatever was being dragged or typed."""
        self.view.end_gesture(finish=False)
        self.view.end_typing()
        if action := self.action(command):
            with self.view.explaining():
                action()

    def menu(self, at: QPointF | None) -> QMenu:
        scene, menu = self.scene, context_menu(self.view)
        has_selection = scene.selection or scene.selected_link
        spot = None if has_selection or at is None else Spot((at.x(), at.y()))
        repeated = "edit" if self.action("enter") else ""
        for group in _SELECTION_MENU if has_selection else _CANVAS_MENU:
            menu.addSeparator()
            for command in (
                COMMANDS[id] for id in group.split() if id != repeated and self.action(id)
            ):
                action = menu.addAction(_(command.title))
                action.setShortcut(QKeySequence(command.shortcut))
                if command.icon:
                    action.setIcon(icon(command.icon))
                action.triggered.connect(partial(self._from_menu, command.id, spot))
        return menu

    def _from_menu(self, command: str, spot: Spot | None) -> None:
        self._menu_spot = spot
        self.trigger(command)
        self._menu_spot = None

    def _general(self) -> _Choices:
        view, scene, editor = self.view, self.scene, self.editor
        chosen, nodes, link = scene.selection, scene.selected_nodes, scene.selected_link
        is_linked = not set(nodes).isdisjoint(chain.from_iterable(scene.links))
        is_sticky = len(chosen) == 1 and not nodes
        own = scene.own_nodes or scene.selected_stickies
        return {
            "cut": (own, self._cut),
            "copy": (own, self._copy),
            "paste": (True, self._paste),
            "duplicate": (own, editor.duplicate),
            "delete": (own or link, lambda: editor.delete(_("Delete"))),
            "select_all": (scene.boxes, lambda: scene.select(scene.boxes)),
            "add_sticky": (True, self._write_sticky),
            "add": (True, lambda: view.offer_nodes(self._menu_spot or view.next_spot())),
            "edit": (is_sticky, self._edit_sticky),
            "unlink": (is_linked, lambda: editor.unlink(nodes)),
            "fold": (scene.own_nodes, editor.fold),
            "leave": (scene.path, lambda: view.select([scene.path[-1]])),
            "run_from": (nodes, self._run_from),
            "zoom_in": (view.zoom < MOST_ZOOM, lambda: view.zoom_to(view.zoom * ZOOM_STEP)),
            "zoom_out": (view.zoom > LEAST_ZOOM, lambda: view.zoom_to(view.zoom / ZOOM_STEP)),
            "zoom_reset": (True, lambda: view.zoom_to(1)),
            "fit": (True, view.fit),
            "tidy": (scene.nodes, self._tidy),
            "export_picture": (scene.boxes, self._ask_for_picture),
        }

    def _for_one_node(self) -> _Choices:
        view, editor, graph, level = self.view, self.editor, self.scene.graph, self.scene.level
        item = self.scene.selection[0] if len(self.scene.selection) == 1 else None
        if not isinstance(item, NodeItem):
            return {}
        id, node, above = item.id, graph[item.id], graph.inputs(item.id)
        link = not node.kind.terminal, lambda: self._link(item)
        if id in level.doors:
            return {"edit": (True, lambda: view.select([id])), "link": link}
        return (self._for_star(id) if id in level.members else self._for_real_node(id)) | {
            "rename": (True, lambda: self._type(item, _("Name"), node.label, 1, editor.rename)),
            "comment": (
                True,
                lambda: self._type(item, _("Comment"), node.comment, 3, editor.comment),
            ),
            "link": link,
            "bypass": (above and graph.outputs(id), lambda: editor.bypass(id)),
            "insert": (above, lambda: view.offer_nodes(editor.spot_on((above[0], id)))),
            "run_node": (level.nodes_in([id]), lambda: self.document.run(level.nodes_in([id]))),
        }

    def _for_star(self, id: str) -> _Choices:
        view, level = self.view, self.scene.level
        models = [node for node in level.members[id] if self.document.status(node).trained]
        return {
            "edit": (True, lambda: view.show_level(id)),
            "enter": (True, lambda: view.show_level(id)),
            "expand": (True, lambda: self.editor.expand(id)),
            "preview": (
                not level.shown[id].kind.terminal,
                lambda: view.preview_requested.emit(level.exit_of(id)),
            ),
            "browse": (len(models) == 1, lambda: view.browse_requested.emit(models[0])),
        }

    def _for_real_node(self, id: str) -> _Choices:
        view, node = self.view, self.scene.graph[id]
        result = self.document.results.get(id)
        trains = is_model(node.kind) and node.kind.learns(node.settings) and node.kind.fits_rows
        is_trained = trains and self.document.status(id).trained
        has_model = is_trained or (is_model(node.kind) and not trains)
        return {
            "edit": (True, lambda: view.edit_requested.emit(id)),
            "preview": (not node.kind.terminal, lambda: view.preview_requested.emit(id)),
            "output": (result and result.report, lambda: view.output_requested.emit(id)),
            "browse": (has_model, lambda: view.browse_requested.emit(id)),
            "step": (node.kind.type_id in STEPPED, lambda: view.step_requested.emit(id)),
            "pin": (is_trained and not node.pin, lambda: self.document.pin(id, True)),
            "unpin": (node.pin, lambda: self.document.pin(id, False)),
            "nugget": (is_trained, lambda: self._copy_nugget(id)),
            "export_model": (
                has_model and may_export(node),
                lambda: view.export_requested.emit(id),
            ),
            "train_again": (is_trained, lambda: self._train_again(id)),
        }

    def _copy(self) -> None:
        mime = clipboard.piece_mime(self.document, self.editor.selected_piece())
        QGuiApplication.clipboard().setMimeData(mime)

    def _cut(self) -> None:
        self._copy()
        self.editor.delete(_("Cut"))

    def _paste(self) -> None:
        mime = QGuiApplication.clipboard().mimeData()
        if not clipboard.has_piece(mime):
            self.view.message.emit(_("The clipboard holds no nodes. Copy some first."))
            return
        piece, learned = clipboard.read_piece(mime)
        at = layout.corner(Level(piece).shown)
        is_in_sight = self.view.in_sight().adjusted(40, 40, -40, -40).contains(*at)
        spot = Spot(at, exact=False) if is_in_sight else self.view.open_spot()
        self.editor.add(piece, self._menu_spot or spot, learned)

    def _copy_nugget(self, node: str) -> None:
        QGuiApplication.clipboard().setMimeData(clipboard.nugget_mime(self.document, node))
        self.view.message.emit(_("The nugget is on the clipboard. Paste it into any stream."))

    def _train_again(self, node: str) -> None:
        before = self.scene.graph[node].settings
        self.editor.train_again(node)
        if self.scene.graph[node].settings != before:
            self.view.message.emit(
                _("Training with the next seed. Undo brings the old model back.")
            )

    def _run_from(self) -> None:
        graph, nodes = self.document.graph, self.scene.level.nodes_in(self.scene.selected_nodes)
        self.document.run(set(nodes).union(*map(graph.descendants, nodes)))

    def _tidy(self) -> None:
        self.editor.tidy()
        self.view.fit()

    def _link(self, item: NodeItem) -> None:
        view = self.view
        view.gesture = gesture = Linking(view, view.mapFromScene(item.pos()), item)
        gesture.is_hands_free = True
        view.setFocus()
        view.message.emit(
            _("Click the node to link to, or choose it with the arrow keys and press Enter.")
        )

    def _type(
        self, item: NodeItem, name: str, text: str, lines: int, keep: Callable[[str, str], None]
    ) -> None:
        self.view.reveal(item.sceneBoundingRect())
        top = self.view.mapFromScene(item.pos() + QPointF(0, LABEL_TOP))
        area = self._area(top - QPoint(STICKY_WIDTH // 2, 0), lines)
        InlineEditor(self.view, name, text, area, partial(keep, item.id))

    def _edit_sticky(self) -> None:
        self._write_sticky(self.scene.stickies[self.scene.selected_stickies[0]])

    def _write_sticky(self, item: StickyItem | None = None) -> None:
        graph = self.scene.graph
        if item:
            index, at, text = item.index, graph.stickies[item.index].position, item.describe()
        else:
            spot = self._menu_spot or self.view.open_spot()
            at = spot.at if spot.exact else layout.free_spot(graph, spot.at, layout.STICKY_BODY)
            index, text = len(graph.stickies), ""
        area = self._area(self.view.mapFromScene(*at), 4)
        if item:
            area |= self.view.mapFromScene(item.sceneBoundingRect()).boundingRect()
        keep = partial(self.editor.write_sticky, index, at)
        InlineEditor(self.view, _("Comment"), text, area, keep)

    def _area(self, corner: QPoint, lines: int) -> QRect:
        height = lines * self.view.fontMetrics().lineSpacing() + 20
        return QRect(corner.x(), corner.y(), STICKY_WIDTH, height)

    def _ask_for_picture(self) -> None:
        kinds = ["PNG (*.png)", "SVG (*.svg)", "PDF (*.pdf)"]
        start = self.document.suggested_file(".png")
        dialog = save_dialog(self.view, _("Export as Picture…").rstrip("…"), start, kinds)
        dialog.fileSelected.connect(self._export_picture)
        dialog.open()

    def _export_picture(self, path: str) -> None:
        with self.view.explaining():
            self.view.export_picture(path)
            self.view.message.emit(_("Saved {file}.", file=Path(path).name))
