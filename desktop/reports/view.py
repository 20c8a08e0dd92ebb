"""A report with its toolbar: what to show, copy and save."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QKeyCombination, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QBoxLayout, QButtonGroup, QMenu, QSplitter, QToolButton, QWidget

from ponkan.desktop.document import Document, Output
from ponkan.desktop.reports.chart import ChartWidget, tools_for
from ponkan.desktop.reports.exporting import pixels_of
from ponkan.desktop.reports.page import Page
from ponkan.desktop.reports.picking import PickedRows, accept, offers_for
from ponkan.desktop.reports.registry import Host
from ponkan.desktop.reports.table import TableWidget
from ponkan.desktop.widgets.kit import (
    Paragraph,
    add_command,
    choice_button,
    column,
    popup_below,
    row,
    shrinkable,
    tool_button,
    without_mnemonic,
)
from ponkan.desktop.widgets.messages import Notice, documents_folder, save_dialog
from ponkan.desktop.worker import chart_jobs, file_jobs
from ponkan.streams.engine.early_learners import below_partition
from ponkan.streams.engine.stream import Stream
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.reports.blocks import Chart, Figures, Matrix, Table, Text, walk
from ponkan.streams.reports.heat import FIGURES_NAMES
from ponkan.streams.reports.offers import Offer, Pick
from ponkan.streams.reports.report import offers_of, showing
from ponkan.streams.reports.thresholds import ThresholdSection

FORMATS = {
    "html": N_("Web page"),
    "pdf": N_("PDF document"),
    "png": N_("PNG picture"),
    "xlsx": N_("Excel workbook"),
    "docx": N_("Word document"),
}
_MESSAGE_MS = 6000
_GENERATE = QKeyCombination(Qt.KeyboardModifier.ControlModifier, Qt.Key.Key_G)


class ReportView(QWidget):
    """One `Output`: its page, toolbar and drawer of picked rows. It needs no window of its own."""

    def __init__(
        self,
        document: Document,
        output: Output,
        parent: QWidget | None = None,
        is_earlier: bool = False,
    ) -> None:
        """An earlier run is known to be out of date, and does not say so."""
        super().__init__(parent)
        self._is_earlier = is_earlier
        self.document, self.output = document, output
        self.host = Host(document.worker, self)
        self.notice = Notice(_("Run again"), self._run_again)
        self.problem = Notice(_("Close"))
        self.drawer = PickedRows(document)
        self._splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self._splitter.addWidget(self.drawer)
        self.drawer.hide()
        self.setLayout(
            column(self._toolbar(), self.notice, self.problem, (self._splitter, 1), spacing=0)
        )
        self._awaits_run = False
        self._lay_out()

        self.host.copied.connect(
            lambda: self._say(_("Copied. Paste it into a document or a spreadsheet."))
        )
        self.host.move_requested.connect(self._move)
        self.host.settings_requested.connect(self._set)
        self.host.chart_save_requested.connect(self._save_chart)
        self.host.pick_dropped.connect(self.drawer.dismiss)
        self.host.picked.connect(self._pick)
        self.host.generate_requested.connect(self._generate)
        self.host.selected.connect(self._select)
        self.host.menu_requested.connect(lambda: self._offer_nodes(self.generate_button))
        self.drawer.generate_requested.connect(self._generate)
        self.drawer.more_requested.connect(lambda: self._offer_nodes(self.drawer.more_button))
        self.drawer.closed.connect(lambda: self.host.unpicked.emit(None))
        document.status_changed.connect(self._check_freshness)
        document.reported.connect(self._reported)
        document.running_changed.connect(self.notice.button.setDisabled)

    def set_output(self, output: Output) -> None:
        if output is self.output:
            return
        self.output = output
        self.drawer.dismiss()
        self.host.unbuilt.clear()
        self.page.hide()
        self.page.deleteLater()
        self._lay_out()

    def copy(self) -> None:
        if self.page.rows is not None:
            self.page.rows.copy()
        elif self._is_graph() and (chart := self.page.findChild(ChartWidget)):
            chart.copy().done.connect(self._picture_copied)
        else:
            self.host.copy(showing(self.output.report, self.host.figures).blocks)

    def save(self, path: Path) -> None:
        """In the format that the extension names; `message` and `problem` say how it went."""
        self.problem.say("")
        self.message.setText(_("Saving…"))
        if path.suffix.lower() == ".png":
            self.page.photograph(
                lambda image: self._write(file_jobs.save_picture, pixels_of(image), path)
            )
        else:
            self._write(file_jobs.save_report, showing(self.output.report, self.host.figures), path)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self.drawer.isVisible():
            self.drawer.dismiss()
        elif event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        elif event.matches(QKeySequence.StandardKey.Save):
            self._offer_formats()
        elif event.keyCombination() == _GENERATE and self.generate_button.isVisible():
            self._offer_nodes(self.generate_button)
        else:
            super().keyPressEvent(event)

    def _is_graph(self) -> bool:
        """Whether its one chart is all that it shows, words and folded sections aside."""
        blocks = self.output.report.blocks
        shown = [b for b in blocks if not isinstance(b, Text) and not getattr(b, "folded", False)]
        return len(shown) == 1 and isinstance(shown[0], Chart)

    def _picture_copied(self) -> None:
        self._say(_("Copied as a picture."))

    def _toolbar(self) -> QBoxLayout:
        bar = row(margins=(10, 1, 10, 1), spacing=2)
        group = QButtonGroup(self)
        self.figure_buttons: dict[Figures, QToolButton] = {}
        for figures, name in FIGURES_NAMES.items():
            show, is_shown = partial(self._show_figures, figures), figures == self.host.figures
            self.figure_buttons[figures] = choice_button(group, _(name), show, is_shown)
            bar.addWidget(self.figure_buttons[figures])
        self.message = shrinkable(Paragraph(role="muted", wrap=False))
        self.message.setContentsMargins(12, 0, 12, 0)
        self._message_timer = QTimer(self, singleShot=True, interval=_MESSAGE_MS)
        self._message_timer.timeout.connect(self._show_hint)
        self.copy_button = tool_button(_("Copy"), "copy", self.copy)
        self.save_menu = QMenu(self)
        for extension, name in FORMATS.items():
            title = f"{_(name)} (.{extension})…"
            self.save_menu.addAction(title, partial(self._ask_where, extension, self.save))
        self.save_button = tool_button(_("Save as"), "export", self._offer_formats)
        bar.addWidget(self.message, 1)
        self.generate_menu = QMenu(self)
        self.generate_button: QToolButton = tool_button(
            _("Generate"), "new", lambda: self._offer_nodes(self.generate_button)
        )
        bar.addWidget(self.generate_button)
        bar.addWidget(self.copy_button)
        bar.addWidget(self.save_button)
        return bar

    def _lay_out(self) -> None:
        output = self.output
        self.host.has_rows = output.graph[output.node].kind.terminal
        self.page = Page(output.report, self.host)
        self._selected: TableWidget | None = None
        blocks = list(walk(output.report.blocks))
        can_choose = any(isinstance(block, Table) and block.chooser for block in blocks)
        can_offer = can_choose or offers_of(output.report)
        self.generate_button.setVisible(bool(can_offer or (self.page.rows and self.host.has_rows)))
        if self.page.rows and self.host.has_rows:
            add_command(self.page.rows.table, _("Generate"), self.host.menu_requested.emit)
        self._splitter.insertWidget(0, self.page)
        self.setFocusProxy(self.page)
        has_matrix = any(isinstance(block, Matrix) for block in blocks)
        has_slider = any(isinstance(block, ThresholdSection) for block in blocks)
        for button in self.figure_buttons.values():
            button.setVisible(has_matrix)
        if has_matrix and self.host.has_rows and not has_slider:
            self._hint = _("Click a cell to see its rows.")
        elif can_choose:
            self._hint = _("Select fields, and Generate makes nodes for them.")
        elif any(isinstance(b, Chart) and "select" in tools_for(b, self.host) for b in blocks):
            self._hint = _("Click or drag in the graph to see rows, and to make a node for them.")
        else:
            self._hint = ""
        self._show_hint()
        self._check_freshness()

    def _check_freshness(self) -> None:
        key, step = self.output.key, self.document.steps.get(self.output.node)
        is_current = step is not None and key in ("", step.key)
        self.notice.say_staleness(step is not None, is_current or self._is_earlier)
        if self.output.is_stored and is_current and not self._is_earlier:
            self.notice.say(_("This report came with the file. Run it again to check its figures."))

    def _run_again(self) -> None:
        self._awaits_run = True
        self.document.run([self.output.node])

    def _reported(self, output: Output) -> None:
        is_unchecked = self.output.is_stored and not self._is_earlier
        if (self._awaits_run or is_unchecked) and output.node == self.output.node:
            self._awaits_run = False
            self.set_output(output)

    def _show_figures(self, figures: Figures) -> None:
        self.host.figures = figures
        self.host.figures_changed.emit()

    def _pick(self, widget: QWidget, pick: Pick) -> None:
        self.host.unpicked.emit(widget)
        was_hidden = self.drawer.isHidden()
        self.drawer.show_rows(self.output, pick)
        if was_hidden:
            width, height = self._splitter.width(), self._splitter.height()
            if width > 2 * height:  # as under the canvas of a small screen
                self._splitter.setOrientation(Qt.Orientation.Horizontal)
                self._splitter.setSizes([width // 2] * 2)
            else:
                self._splitter.setOrientation(Qt.Orientation.Vertical)
                self._splitter.setSizes([height * 3 // 5, height * 2 // 5])
            if reveal := getattr(widget, "reveal", None):
                QTimer.singleShot(0, widget, reveal)

    def _select(self, table: TableWidget) -> None:
        if table is not self._selected and table.selectionModel().hasSelection():
            if self._selected:
                self._selected.clearSelection()
            self._selected = table

    def _offer_nodes(self, button: QToolButton) -> None:
        """What the picked rows can become, and then what the report itself offers."""
        if self.page.rows:
            job = self.page.rows.find_offers()
            job.done.connect(self._show_offers)
            job.failed.connect(self._not_saved)
            return
        offers = [
            *(self._selected.offers() if self._selected else ()),
            *offers_of(self.output.report),
        ]
        try:
            if not self.drawer.isHidden():
                offers[:0] = offers_for(self.document, self.output.node, self.drawer.pick)
        except StreamError as error:
            self.problem.say(str(error))
            return
        self._show_offers(offers, button)

    def _show_offers(self, offers: list[Offer], button: QToolButton | None = None) -> None:
        button = button or self.generate_button
        self.problem.say("")
        self.generate_menu.clear()
        if not offers:
            self.generate_menu.addAction(_("Select something first")).setEnabled(False)
        general = offers_of(self.output.report)
        for at, offer in enumerate(offers):
            if at == len(offers) - len(general):
                self.generate_menu.addSeparator()
            action = self.generate_menu.addAction(without_mnemonic(offer.title))
            action.setEnabled(bool(offer.type_id))
            action.triggered.connect(lambda _on=False, offer=offer: self._generate(offer))
        popup_below(self.generate_menu, button)

    def _generate(self, wanted: Offer | Pick) -> None:
        document, node = self.document, self.output.node
        try:
            offer = offers_for(document, node, wanted)[0] if isinstance(wanted, Pick) else wanted
            added = accept(document, node, offer)
        except StreamError as error:
            self.problem.say(str(error))
        else:
            title = _(document.graph[added].kind.title)
            self._say(_("A {node} node is on the canvas.", node=title))

    def _move(self, learner: str) -> None:
        document = self.document
        try:
            graph = below_partition(
                document.graph, document.stream.memory, learner, self.output.node
            )
        except StreamError as error:
            self._say(str(error))
        else:
            document.edit(_("Move {node} below the Partition", node=graph[learner].label), graph)

    def _set(self, node: str, changes: dict[str, object]) -> None:
        placed = self.document.graph.nodes.get(node)
        if placed is None or placed.type != self.output.graph[node].type:
            self.problem.say(_("That model is no longer in the stream."))
            return
        self.document.set_settings(node, placed.settings.but(**changes))
        if changes.get("choose_cutoff"):
            self._say(_("Run again, and “{node}” will choose out of fold.", node=placed.label))
        else:
            self._say(_("“{node}” now uses this threshold.", node=placed.label))

    def _offer_formats(self) -> None:
        popup_below(self.save_menu, self.save_button)

    def _save_chart(self, shown: object, extension: str) -> None:
        self._ask_where(extension, partial(self._write, chart_jobs.save_chart, shown))

    def _ask_where(self, extension: str, save: Callable[[Path], None]) -> None:
        name = re.sub(r'[\\/:*?"<>|\s]+', " ", self.output.report.title).strip()[:80]
        start = (self.document.folder or documents_folder()) / f"{name}.{extension}"
        kind = f"{_(FORMATS.get(extension, extension.upper()))} (*.{extension})"
        dialog = save_dialog(self, _("Save as"), start, [kind])
        dialog.fileSelected.connect(lambda path: save(Path(path)))
        dialog.open()

    def _write(self, function: Callable[..., Path], content: object, path: Path) -> None:
        try:
            # The job checks the stream as it is now; the report's own may have read other files.
            self.output.graph.refuse_in_use(path)
        except StreamError as error:
            self._not_saved(str(error))
            return
        job = self.document.worker.submit(
            function, Stream(self.document.graph), content, path, lane="files"
        )
        job.done.connect(self._saved)
        job.failed.connect(self._not_saved)

    def _saved(self, path: Path) -> None:
        self._say(_("Saved {name}.", name=path.name))

    def _not_saved(self, text: str) -> None:
        self._show_hint()
        self.problem.say(text)

    def _say(self, text: str) -> None:
        self.message.setText(text)
        self._message_timer.start()

    def _show_hint(self) -> None:
        self.message.setText(self._hint)
