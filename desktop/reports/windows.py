"""The windows that show a node's report, the rows that leave it, and its model."""

from __future__ import annotations

from typing import TypeVar

from PySide6.QtCore import QPoint, QSize, Qt
from PySide6.QtGui import QCloseEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from ponkan.desktop.document import Document, Output
from ponkan.desktop.reports.desk import Desk
from ponkan.desktop.reports.exporting import export_model
from ponkan.desktop.reports.model_browser import ModelTabs
from ponkan.desktop.reports.pending import Pending
from ponkan.desktop.reports.rows import RowsView
from ponkan.desktop.reports.runs import RunsBar, changes, result_title
from ponkan.desktop.reports.view import ReportView
from ponkan.desktop.widgets.kit import Paragraph, column, tool_button
from ponkan.desktop.widgets.messages import Notice
from ponkan.desktop.worker import model_jobs, table_jobs
from ponkan.desktop.worker.client import Job
from ponkan.desktop.worker.store import RemoteRows
from ponkan.nodes.modeling.trained import may_export
from ponkan.streams.engine.graph import Graph
from ponkan.streams.language import _, headed
from ponkan.streams.reports.report import Report

_SIZE = QSize(1000, 800)  # of one that does not dock
_TITLE_BAR = 36  # its height is known only once the window shows


class NodeWindow(QWidget):
    """A window about one node, which goes when it is closed. Under a `Desk`, it docks."""

    def __init__(
        self, document: Document, node: str, parent: QWidget | None, size: QSize = _SIZE
    ) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.document, self.node, self.opener = document, node, parent
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.column = column(spacing=0)
        self.setLayout(self.column)
        self.resize(size.boundedTo(self.screen().availableSize() * 0.88))

    def open_what_if(self, cell: table_jobs.TableCell) -> Job:
        """For a row of any table in this window."""
        job = self.document.worker.submit(table_jobs.record, self.document.stream, self.node, cell)
        job.done.connect(self._show_record)
        return job

    def _show_record(self, found: tuple[str, dict[str, str]]) -> None:
        if found[0] in self.document.steps:
            open_model(self.document, found[0], self.opener).tabs.show_record(found[1])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape or event.matches(QKeySequence.StandardKey.Close):
            self.close()
        else:
            super().keyPressEvent(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        for pending in self.findChildren(Pending):
            pending.cancel()
        if self in _open:
            _open.remove(self)


class _WithRuns(NodeWindow):
    """A window that offers its node's earlier runs."""

    def __init__(self, document: Document, node: str, parent: QWidget | None) -> None:
        super().__init__(document, node, parent)
        self.runs = RunsBar(self._compare)
        self.column.addWidget(self.runs)

    def _compare(self, earlier: Output) -> None:
        window = find_window(EarlierWindow, self.document, self.node, self.opener)
        window = window or EarlierWindow(self.document, earlier, self.opener)
        window.show_output(earlier)
        present(window, beside=True)


class ReportWindow(_WithRuns):
    """The window of a node's report."""

    def __init__(self, document: Document, output: Output, parent: QWidget | None) -> None:
        super().__init__(document, output.node, parent)
        self.view = ReportView(document, output, self)
        self.column.addWidget(self.view, 1)
        self.setFocusProxy(self.view)
        self.view.setFocus()

    def show_output(self, output: Output) -> None:
        self.view.set_output(output)
        self.setWindowTitle(result_title(output))
        is_run = output is self.document.outputs.get(self.node)  # and not a worked solution
        self.runs.follow(output, self.document.earlier.get(self.node, []) if is_run else [])


class EarlierWindow(NodeWindow):
    """An earlier run of a report or a model, to set beside the last."""

    def __init__(self, document: Document, output: Output, parent: QWidget | None) -> None:
        super().__init__(document, output.node, parent)
        self.view = ReportView(document, output, self, is_earlier=True)
        self.since = Paragraph(role="muted")
        self.since.setContentsMargins(12, 4, 12, 0)
        self.column.addWidget(self.since)
        self.column.addWidget(self.view, 1)
        document.run_kept.connect(self._say_changes)

    def show_output(self, output: Output) -> None:
        self.view.set_output(output)
        self.setWindowTitle(f"{result_title(output)} · {output.made:%H:%M:%S}")
        self._say_changes()

    def _say_changes(self) -> None:
        shown, last = self.view.output, (self.document.outputs | self.document.described)[self.node]
        text = headed(_("Changed since this run"), changes(shown, last))
        self.since.setText("" if shown.key == last.key else text)


class PreviewWindow(NodeWindow):
    """The window of the rows that leave a node."""

    def __init__(self, document: Document, node: str, parent: QWidget | None) -> None:
        super().__init__(document, node, parent)
        self._key = ""
        self._is_draft = False
        self.notice = Notice(_("Refresh"), self.load)
        self.pending = Pending(document.worker, self._rows_view)
        self.column.addWidget(self.notice)
        self.column.addWidget(self.pending, 1)
        document.status_changed.connect(self._check_freshness)

    def load(self, graph: Graph | None = None) -> None:
        """Of the stream as it is, or as a dialog's draft would make it."""
        self._key, self._is_draft = "", graph not in (None, self.document.graph)
        name = (graph or self.document.graph)[self.node].label
        self.setWindowTitle(_("Preview of {node}", node=name))
        self.notice.say("")
        job = self.document.submit(table_jobs.preview, self.node, graph=graph)
        self.pending.wait_for(job, _("Running the stream as far as “{node}”…", node=name))

    def _rows_view(self, result: tuple[RemoteRows, str]) -> QWidget:
        rows, self._key = result
        return RowsView(self.document.worker, rows)

    def _check_freshness(self) -> None:
        graph, steps = self.document.graph, self.document.steps
        if self._key and not self._is_draft:
            has_node = self.node in steps
            is_end = has_node and graph[self.node].kind.terminal
            shown = graph.inputs(self.node) if is_end else [self.node] * has_node
            self.notice.say_staleness(has_node, any(steps[n].key == self._key for n in shown))


class ModelWindow(_WithRuns):
    """The model browser, which follows its node through new trainings."""

    def __init__(self, document: Document, node: str, parent: QWidget | None) -> None:
        super().__init__(document, node, parent)
        self._graph, self._key = document.graph, ""
        self.pending = Pending(document.worker, self._report_view)
        self.tabs = ModelTabs(document, node, self.pending)
        self.notice = Notice(_("Close"))
        self.column.addWidget(self.notice)
        self.column.addWidget(self.tabs, 1)
        self.setFocusProxy(self.tabs)
        if may_export(document.graph[node]):
            self.export = tool_button(_("Export Model…"), "", self._export)
            self.tabs.setCornerWidget(self.export)
        document.status_changed.connect(self._follow_training)

    def load(self) -> None:
        document = self.document
        self._graph, self._key = document.graph, document.steps[self.node].key
        self.setWindowTitle(_("Model of {node}", node=self._graph[self.node].label))
        job = document.worker.submit(model_jobs.describe, document.stream, self.node)
        self.pending.wait_for(job, _("Reading the model…"))
        self.tabs.follow_model()

    def _report_view(self, report: Report) -> QWidget:
        self.document.keep_run(output := Output(self.node, self._graph, report, self._key))
        self.runs.follow(output, self.document.earlier[self.node])
        return ReportView(self.document, output)

    def _export(self) -> None:
        export_model(self, self.document, self.node, lambda text, _level: self.notice.say(text))

    def _follow_training(self) -> None:
        step = self.document.steps.get(self.node)
        if step and step.fitted and step.key != self._key:
            self.load()


_open: list[NodeWindow] = []
W = TypeVar("W", bound=NodeWindow)


def open_report(document: Document, output: Output, parent: QWidget | None) -> ReportWindow:
    """Show a report, in its node's window if that is open already."""
    window = find_window(ReportWindow, document, output.node, parent)
    window = window or ReportWindow(document, output, parent)
    window.show_output(output)
    return present(window)


def open_preview(document: Document, node: str, parent: QWidget | None) -> PreviewWindow:
    """Run as far as a node and show its rows."""
    window = find_window(PreviewWindow, document, node, parent)
    window = window or PreviewWindow(document, node, parent)
    window.load()
    return present(window)


def open_model(document: Document, node: str, parent: QWidget | None) -> ModelWindow:
    """Show a node's model, in its browser if that is open already."""
    window = find_window(ModelWindow, document, node, parent) or ModelWindow(document, node, parent)
    window.load()
    return present(window)


def close_windows(document: Document) -> None:
    """For when a stream is closed."""
    for window in _windows_of(document):
        window.close()


def _windows_of(document: Document) -> list[NodeWindow]:
    # A window that went with its parent was never told to close.
    _open[:] = filter(isValid, _open)
    return [window for window in _open if window.document is document]


def find_window(kind: type[W], document: Document, node: str, parent: QWidget | None) -> W | None:
    """The open window of this kind for a node, under this parent."""
    alike = (window for window in _windows_of(document) if isinstance(window, kind))
    return next((w for w in alike if w.node == node and w.opener is parent), None)


def present(window: W, beside: bool = False) -> W:
    """Bring a window to the front. A new one docks at its desk, or is placed over its parent."""
    if window not in _open:
        if (parent := window.parentWidget()) and not isinstance(parent, Desk):
            _place_over(window, parent)
        _open.append(window)
    if isinstance(window.opener, Desk):
        window.opener.present(window, beside)
    else:
        window.setWindowState(window.windowState() & ~Qt.WindowState.WindowMinimized)
        window.show()
        window.raise_()
        window.activateWindow()
    return window


def _place_over(window: QWidget, parent: QWidget) -> None:
    """Each a little below the last, and not in the screen's corner."""
    step = QPoint(24, 24) * (len(_open) % 3)
    at = parent.window().geometry().center() - window.rect().center() + step
    room = parent.screen().availableGeometry()
    x = min(at.x(), room.right() - window.width())
    y = min(at.y(), room.bottom() - window.height() - _TITLE_BAR)
    window.move(max(x, room.left()), max(y, room.top()))
