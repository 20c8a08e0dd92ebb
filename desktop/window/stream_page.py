"""One tab: a stream's canvas, the dialogs and reports that it opens, and what went wrong."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, Qt, QTimer, Signal
from PySide6.QtWidgets import QWidget

from ponkan.desktop.canvas.editor import Spot
from ponkan.desktop.canvas.layout import ROW
from ponkan.desktop.canvas.view import CanvasView
from ponkan.desktop.document import Document, Output
from ponkan.desktop.reports.desk import Desk
from ponkan.desktop.reports.exporting import export_model
from ponkan.desktop.widgets.kit import column, open_dialog
from ponkan.desktop.widgets.messages import Banner, Role, ask, message_box
from ponkan.desktop.window.code_question import CodeQuestion
from ponkan.desktop.window.relinking import Relinker
from ponkan.desktop.window.training_card import TrainingCard
from ponkan.desktop.window.workspace import Preferences
from ponkan.desktop.worker.model_jobs import read_model
from ponkan.nodes.modeling.nugget import Nugget
from ponkan.streams.consent import Code, Destination
from ponkan.streams.engine.stream import Stream
from ponkan.streams.language import _, current_language, in_a_row
from ponkan.streams.node import is_model
from ponkan.streams.reports.blocks import Text

if TYPE_CHECKING:
    from ponkan.desktop.dialogs.node_dialog import NodeDialog

# Of one run. The rest wait in the pane of outputs.
_MOST_WINDOWS = 4
_LATER_MS = 30


class StreamPage(QWidget):
    """Dialogs and reports are imported when first needed, so that the window opens sooner."""

    message = Signal(str)

    def __init__(self, document: Document, located: dict[str, str]) -> None:
        """`located` is the workspace's."""
        super().__init__()
        self.document = document
        self.banner = Banner()
        self.relinker = Relinker(document, self.banner, located)
        self.canvas = CanvasView(document)
        self.desk = Desk(document, self.canvas)
        self.training_card = TrainingCard(document, self.desk)
        self._dialogs: dict[str, NodeDialog] = {}
        self._errors: list[str] = []
        self._windows_opened = 0
        self._last_held = ""  # of the run's reports that did not open at once
        self._known = {(o.node, o.key, o.language) for o in document.outputs.values()}
        self._run_began = time.monotonic()
        self.setLayout(column(self.banner, (self.desk, 1), spacing=0))
        self.setFocusProxy(self.canvas)

        self.canvas.message.connect(self.message)
        self.canvas.edit_requested.connect(self.edit)
        self.canvas.preview_requested.connect(self.preview)
        self.canvas.browse_requested.connect(self.browse)
        self.training_card.browse_requested.connect(self.browse)
        self.canvas.export_requested.connect(self.export_model)
        self.canvas.step_requested.connect(self.step_through)
        self.canvas.output_requested.connect(self.show_output)
        document.asked_to_replace.connect(self._ask_to_replace)
        document.asked_to_run.connect(self._ask_to_run)
        document.reported.connect(self._reported)
        document.modelled.connect(self._show_in_turn)
        self.desk.presented.connect(self.training_card.make_way)
        document.changed.connect(self._withdraw_error)
        document.failed.connect(self._failed)
        document.running_changed.connect(self._running_changed)

    def edit(self, node: str) -> None:
        from ponkan.desktop.dialogs.node_dialog import NodeDialog

        if node not in self._dialogs:
            self._dialogs[node] = dialog = NodeDialog(self.document, node, self)
            dialog.finished.connect(lambda: self._dialogs.pop(dialog.node_id).deleteLater())
            dialog.renamed.connect(self._follow_id)
        self._dialogs[node].show()
        self._dialogs[node].activateWindow()

    def _follow_id(self, old: str, new: str) -> None:
        self._dialogs[new] = self._dialogs.pop(old)

    def take_over(self, old: StreamPage) -> None:
        """Open again, in the new language, the windows that the page before this one had open."""
        from ponkan.desktop.reports.windows import ModelWindow, PreviewWindow, ReportWindow

        self._run_began = old._run_began
        self.training_card.take_over(old.training_card)
        for node, dialog in list(old._dialogs.items()):
            self.edit(node)
            self._dialogs[node].draft.take_over(dialog.draft)
            dialog.reject()
        for kind, reopen in (
            (ReportWindow, self.show_output),
            (PreviewWindow, self.preview),
            (ModelWindow, self.browse),
        ):
            for window in old.findChildren(kind):
                if old.desk.dock_of(window) and window.node in self.document.graph.nodes:
                    reopen(window.node)
                window.close()

    def preview(self, node: str) -> None:
        from ponkan.desktop.reports.windows import open_preview

        open_preview(self.document, node, self.desk).setFocus()

    def browse(self, node: str) -> None:
        from ponkan.desktop.reports.windows import open_model

        open_model(self.document, node, self.desk).setFocus()

    def export_model(self, node: str) -> None:
        export_model(self, self.document, node, self.banner.say)

    def import_model(self, path: Path, place: QPointF | None) -> None:
        """Add a nugget for a PMML file, linked to the selected node if there is one."""
        piece, spot = Stream(), self.canvas.next_spot()
        piece.add(Nugget.type_id, path=path)
        if place is not None:
            spot = Spot((round(place.x()), round(place.y())), exact=False, after=spot.after)
        node = self.canvas.editor.add(piece.graph, spot)[0]
        job = self.document.submit(read_model, node)
        text = _("Imported “{file}”. Link data to it to score the rows.", file=path.name)
        offer = (_("Browse Model"), partial(self.browse, node))
        job.done.connect(lambda _nothing: self.banner.say(text, "info", offer))
        job.failed.connect(self.banner.say)

    def step_through(self, node: str) -> None:
        from ponkan.desktop.lessons.window import open_steps

        if node in self.document.graph.nodes:
            open_steps(self.document, node, self)

    def offer_steps(self, node: str) -> None:
        text = _("Watch “{node}” learn, one step at a time.", node=self.document.graph[node].label)
        self.banner.say(text, "info", (_("Step Through"), partial(self.step_through, node)))

    def show_output(self, node: str, takes_focus: bool = True) -> None:
        from ponkan.desktop.reports.windows import open_report

        output = self.document.outputs.get(node)
        if output and not self._can_reword(output):
            window = open_report(self.document, output, self.desk)
            if takes_focus:
                window.setFocus()
        else:
            self.document.run([node])

    def _show_result(self, node: str) -> None:
        """What a run brings leaves the keyboard where it is."""
        from ponkan.desktop.reports.windows import open_model

        placed = self.document.graph.nodes.get(node)
        if placed and is_model(placed.kind):
            if self.document.steps[node].fitted:
                open_model(self.document, node, self.desk)
        elif node in self.document.outputs:
            self.show_output(node, takes_focus=False)

    def _can_reword(self, output: Output) -> bool:
        """Whether a report is in another language, and a run would change nothing but that."""
        step = self.document.steps.get(output.node)
        is_current = step is not None and step.key == output.key
        is_export = output.graph[output.node].kind.category == "exports"
        is_foreign = output.language != current_language() and not output.is_stored
        return is_foreign and is_current and not is_export

    def add_data(self, paths: list[Path], place: QPointF | None = None) -> None:
        """Add a Source for each file. A file that comes alone is offered the usual stream."""
        stream = Stream(self.document.graph)
        if place is None:
            taken = [node.position for node in stream.graph.nodes.values() if node.position]
            left, bottom = min(taken, default=(0, 0))[0], max((y for _x, y in taken), default=0)
            place = QPointF(left, bottom + ROW * bool(taken))
        sources = [stream.add("source", path=path) for path in paths]
        for row, node in enumerate(sources):
            position = (round(place.x()), round(place.y()) + row * ROW)
            stream.graph = stream.graph.with_node(stream.graph[node].but(position=position))
        self.document.edit(_("Add {node}", node=[path.name for path in paths]), stream.graph)
        self.canvas.select(sources)
        if len(sources) == 1:
            self._after_drawing(partial(self._offer_stream, sources[0]))
        else:
            for node in sources:
                self.document.prepare(node)

    def _offer_stream(self, source: str) -> None:
        from ponkan.desktop.dialogs.quick_start import QuickStart

        preferences = Preferences()
        offer = QuickStart(self.document, source, self, preferences.get("method", "auto"))
        offer.accepted.connect(lambda: preferences.set("method", offer.method))
        offer.accepted.connect(self._offer_accepted)
        open_dialog(offer)

    def tell_of_opening(self) -> None:
        """Missing data comes first. An import's list stays on the canvas too."""
        stream = self.document.stream
        if stream.imported_from and stream.path is None:
            text = _("Imported “{file}”, which is never changed.", file=stream.imported_from.name)
            if count := len(stream.differences):
                more = _("{count:thing was|things were} not carried over.", count=count)
                text = in_a_row([text, more])
                self.banner.say(text, "warning", (_("Show List"), self._list_differences))
            else:
                self.banner.say(text, "info")
        self.relinker.look()
        if not self.document.outputs and (job := self.document.fetch_stored_reports()):
            job.done.connect(self._show_stored)

    def _show_stored(self, found: dict[str, object]) -> None:
        for node in list(found)[-_MOST_WINDOWS:]:
            self._after_drawing(partial(self._show_result, node))

    def _list_differences(self) -> None:
        lines = "\n\n".join(self.document.stream.differences)
        open_dialog(message_box(self, _("Not carried over from Modeler:"), lines))

    def _after_drawing(self, open_window: Callable[[], None]) -> None:
        """Drawing the canvas and building a window in one turn would add up to a stall."""
        QTimer.singleShot(0, self, lambda: QTimer.singleShot(_LATER_MS, self, open_window))

    def _offer_accepted(self) -> None:
        self.canvas.fit()
        self.canvas.setFocus(Qt.FocusReason.OtherFocusReason)

    def _ask_to_replace(self, destination: Destination, answer: Callable[[bool], None]) -> None:
        question = _("Replace {destination}?", destination=destination)
        detail = _(
            "“{stream}” is about to write there. Ponkan did not write what is there now, or it has "
            "changed since. Replacing it cannot be undone.",
            stream=self.document.title,
        )
        answer(bool(ask(self, question, detail, {_("Replace"): Role.DestructiveRole})))

    def _ask_to_run(self, code: Code, answer: Callable[[bool], None]) -> None:
        question = CodeQuestion(code, self)
        answer(bool(question.exec()))
        question.deleteLater()

    def _running_changed(self, is_running: bool) -> None:
        if self._last_held:
            self._after_drawing(partial(self._show_result, self._last_held))
            self._last_held = ""
        if is_running:
            self._errors, self._windows_opened, self._run_began = [], 0, time.monotonic()
            self.relinker.run_awaits = False
            self.banner.hide()
            self.message.emit("")
        elif self.document.was_stopped:
            self.message.emit(_("Stopped."))
        elif self._errors:
            self.relinker.run_awaits = self.relinker.look()
        else:
            seconds = max(0.1, round(time.monotonic() - self._run_began, 1))
            self.message.emit(_("Finished in {seconds} s.", seconds=seconds))

    def _reported(self, output: Output) -> None:
        node = output.graph[output.node]
        if node.kind.category == "exports":
            receipt = next((b.text for b in output.report.blocks if isinstance(b, Text)), "")
            if receipt and not self._errors:
                self.banner.say(receipt, "info")
            return
        self._show_in_turn(output.node, output.key)

    def _show_in_turn(self, node: str, key: str) -> None:
        # Old graphs must not bury the one report that has changed, nor early ones the last.
        report = (node, key, current_language())
        is_new = report not in self._known
        self._known = {known for known in self._known if known[0] != node} | {report}
        if is_new and self._windows_opened < _MOST_WINDOWS - 1:
            self._windows_opened, self._last_held = self._windows_opened + 1, ""
            self._after_drawing(partial(self._show_result, node))
        elif is_new or not self._windows_opened:
            self._last_held = node

    def _failed(self, text: str) -> None:
        self._errors.append(text)
        if more := len(self._errors) - 1:
            text = _("{text} See Notes for {count} more.", text=self._errors[0], count=more)
        steps, results = self.document.steps, self.document.results
        broken = (n for n in steps if steps[n].error or (n in results and results[n].error))
        node = next((n for n in broken if self.document.status(n).reason in self._errors[0]), None)
        graph = self.document.graph
        if node and len(graph.inputs(node)) >= graph[node].kind.min_inputs:
            self.banner.say(text, offer=(_("Edit…"), partial(self._mend, node)))
        else:
            self.banner.say(text)

    def _withdraw_error(self) -> None:
        """After an edit it may be mended. If not, its node and the notes still tell of it."""
        self.banner.withdraw("error")

    def _mend(self, node: str) -> None:
        if node in self.document.graph.nodes:
            self.canvas.select([node])
            self.edit(node)
