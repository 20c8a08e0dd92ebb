"""Score New Data: the dialog that asks what to score, and the window with the receipt."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtWidgets import QDialog, QFileDialog, QLineEdit, QPushButton, QWidget

from ponkan.desktop.canvas.edits import as_older
from ponkan.desktop.document import Document, Output
from ponkan.desktop.reports.view import ReportView
from ponkan.desktop.reports.windows import NodeWindow, present
from ponkan.desktop.widgets.kit import (
    Combo,
    Message,
    ProgressBar,
    button,
    dialog_buttons,
    dialog_column,
    form_layout,
    row,
)
from ponkan.desktop.widgets.messages import (
    choose_new_file,
    documents_folder,
    file_kinds,
    may_replace,
)
from ponkan.desktop.worker import model_jobs
from ponkan.desktop.worker.client import Job, LatestJob
from ponkan.nodes.modeling.nugget import why_older
from ponkan.streams.context import Progress
from ponkan.streams.engine.scoring.route import last_models, sources_of
from ponkan.streams.errors import StreamError
from ponkan.streams.io.formats import FILE_TYPES
from ponkan.streams.io.writers import FORMATS
from ponkan.streams.language import _
from ponkan.streams.node import is_model
from ponkan.streams.parameters import expanded
from ponkan.streams.reports.report import Report


class ReceiptWindow(NodeWindow):
    """Shows what scoring read and wrote."""

    def __init__(self, document: Document, output: Output, parent: QWidget | None) -> None:
        super().__init__(document, output.node, parent)
        self.setWindowTitle(output.report.title)
        self.view = ReportView(document, output, self)
        self.column.addWidget(self.view)
        self.view.setFocus()


class ScoreDialog(QDialog):
    """It stays open while the worker scores, so that a mistake can be put right in place."""

    def __init__(self, document: Document, selected: list[str], parent: QWidget | None) -> None:
        super().__init__(parent)
        self.setWindowTitle(_("Score new data"))
        self._document = document
        self._job: Job | None = None
        self._suggested = self._confirmed = ""
        self._is_ready = False
        self._checking = LatestJob(document.worker, self)
        self._checking.answered.connect(self._show_needs)
        self._checking.failed.connect(self._refuse)
        self.node, self.source, self.failing = Combo(), Combo(), Combo()
        self.failing.addItem(_("If an input is wholly missing or unseen"), "")
        self.failing.addItem(_("On any warning (strict)"), "strict")
        self.failing.addItem(_("Only on an error (lenient)"), "lenient")
        self.data, self.output = QLineEdit(), QLineEdit()
        self.needs, self.message = Message(role="muted"), Message(role="error")
        self.bar = ProgressBar()
        self.ok, self.cancel = button(_("Score"), role="primary"), button(_("Cancel"))
        self.browse = [button(_("Browse…"), do) for do in (self._choose_data, self._choose_output)]
        self._lay_out()

        graph = document.graph
        models = {id for id, node in graph.nodes.items() if is_model(node.kind)}
        for id in graph.order():
            if models.intersection(graph.order([id])) and not graph[id].kind.terminal:
                name, is_older = graph[id].reference, why_older(graph, document.steps, id)
                self.node.addItem(as_older(name) if is_older else name, id)
        places = (self.node.findData(id) for id in [*selected, *last_models(graph)])
        self.node.setCurrentIndex(next((place for place in places if place >= 0), 0))
        self.node.currentIndexChanged.connect(self._list_sources)
        self.source.activated.connect(self._check)
        self.data.textChanged.connect(self._suggest_output)
        self.output.textChanged.connect(self._enable)

        self._list_sources()
        self.data.setFocus()

    def _lay_out(self) -> None:
        self._form = form_layout()
        self._form.setSpacing(10)
        self._add_row(_("Score as far as"), self.node)
        self._add_row(_("In place of"), self.source)
        self._add_row(_("New data"), self.data, self.browse[0])
        self._add_row(_("Write to"), self.output, self.browse[1])
        self._add_row(_("Write nothing"), self.failing)
        buttons = dialog_buttons(self, self.ok, self.cancel)
        help = _("Adds the model's answers to every row of a file. Nothing is learned from it.")
        parts = self._form, self.needs, self.bar, self.message, None, buttons
        self.setLayout(dialog_column(self, help, *parts))
        self.ok.setDefault(True)
        self.resize(660, 360)

    def _add_row(self, title: str, editor: QWidget, browse: QPushButton | None = None) -> None:
        editor.setAccessibleName(title)
        if browse is None:
            self._form.addRow(title, editor)
            return
        browse.setAutoDefault(False)
        browse.setAccessibleName(f"{title}: {browse.text()}")
        self._form.addRow(title, row(editor, browse))

    def _list_sources(self) -> None:
        graph, node = self._document.graph, self.node.currentData()
        self.source.clear()
        for id in sources_of(graph, node) if node else ():
            self.source.addItem(f"{graph[id].label} ({id})", id)
        self._form.setRowVisible(self.source, self.source.count() > 1)
        self._check()

    def _check(self) -> None:
        stream, node = self._document.stream, self.node.currentData()
        self._is_ready = True
        self.needs.say("")
        self.message.say("")
        if node and any(self._document.steps[id].needs_fit for id in stream.graph.order([node])):
            self._checking.stop()
            self._refuse(_("The model is not trained, or is out of date. Run it first."))
        else:
            self._checking.ask(
                model_jobs.needed, stream, node, self.source.currentData(), pause_ms=0
            )
            self._enable()

    def _show_needs(self, fields: list[str]) -> None:
        self.needs.say(_("The file needs these columns, in any order: {fields}.", fields=fields))

    def _refuse(self, problem: str) -> None:
        self._is_ready = False
        self.message.say(problem, "error")
        self._enable()

    def _enable(self) -> None:
        is_idle = self._job is None
        for widget in (self.node, self.source, self.data, self.output, self.failing, *self.browse):
            widget.setEnabled(is_idle)
        is_filled = bool(self.data.text().strip() and self.output.text().strip())
        self.ok.setEnabled(is_idle and is_filled and self._is_ready)
        self.cancel.setText(_("Cancel") if is_idle else _("Stop"))
        self.bar.setVisible(not is_idle)

    def _folder(self) -> Path:
        return self._document.folder or documents_folder()

    def _path(self, editor: QLineEdit) -> Path:
        """Windows' "Copy as path" adds quotation marks."""
        text = editor.text().strip().strip('"')
        return self._folder() / (Path(text).expanduser() if text.startswith("~/") else text)

    def _suggest_output(self) -> None:
        data = self._path(self.data)
        if self.output.text() == self._suggested:
            ending = data.suffix if data.suffix.lower() in FORMATS else ".csv"
            self._suggested = str(data.parent / f"{data.stem}-scored{ending}")
            self.output.setText(self._suggested)
        self._enable()

    def _choose_data(self) -> None:
        kinds = ";;".join(file_kinds(FILE_TYPES))
        if path := QFileDialog.getOpenFileName(self, _("New data"), str(self._folder()), kinds)[0]:
            self.data.setText(path)

    def _choose_output(self) -> None:
        start = self._path(self.output) if self.output.text() else self._folder() / "scored.csv"
        kinds = [f"{_(title)} (*{ending})" for ending, (title, _write) in FORMATS.items()]
        kinds.sort(key=lambda kind: not kind.endswith(f"{start.suffix})"))
        if path := choose_new_file(self, _("Write to"), start, kinds):
            self._confirmed = str(path)
            self.output.setText(str(path))

    def accept(self) -> None:
        """Start scoring. The dialog closes when that is done."""
        parameters = self._document.graph.parameters
        try:
            data, output = (
                Path(expanded(str(self._path(each)), parameters))
                for each in (self.data, self.output)
            )
        except StreamError as error:
            self.message.say(str(error), "error")
            return
        if output.is_dir():
            self.message.say(_("“{path}” is a folder. Add a file's name.", path=output), "error")
            return
        if output != data and str(output) != self._confirmed and not may_replace(self, output):
            return
        chosen = (self.node.currentData(), self.source.currentData(), self.failing.currentData())
        self._job = job = self._document.submit(model_jobs.score, [data], output, *chosen)
        job.progressed.connect(self._progressed)
        job.done.connect(self._scored)
        job.failed.connect(self._failed)
        job.cancelled.connect(self._stopped)
        self.bar.show_fraction(0)
        self.message.say(_("Scoring"), "muted")
        self._enable()

    def reject(self) -> None:
        """Stop only asks, since a worker that was killed could not clear its unfinished file."""
        if self._job is None or self._job.cancel_asked:
            super().reject()
        else:
            self._document.worker.cancel(self._job)

    def _progressed(self, _node: str, progress: Progress) -> None:
        self.bar.show_fraction(progress.fraction or 0)
        self.message.say(progress.text, "muted")

    def _failed(self, text: str, role: str = "error") -> None:
        self._job = None
        self.message.say(text, role)
        self._enable()

    def _stopped(self) -> None:
        self._failed(_("Stopped. Nothing was written."), "muted")

    def _scored(self, receipt: Report) -> None:
        self._job, document, node = None, self._document, self.node.currentData()
        output = Output(node, document.graph, receipt, document.steps[node].key)
        super().accept()
        present(ReceiptWindow(document, output, self.parentWidget()))
