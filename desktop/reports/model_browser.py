"""The tabs of a model's window: its report, and the questions that it can be asked."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QTabWidget, QWidget

from ponkan.desktop.document import Document, Output
from ponkan.desktop.reports.pending import Pending
from ponkan.desktop.reports.view import ReportView
from ponkan.desktop.reports.what_if import WhatIf
from ponkan.desktop.widgets.kit import Combo, Paragraph, column, named, row
from ponkan.desktop.widgets.messages import Notice
from ponkan.desktop.worker.model_jobs import ask, ask_with_rows
from ponkan.nodes.modeling.insight import importance, response
from ponkan.nodes.modeling.trained import is_supervised
from ponkan.nodes.modeling.what_if import Question, questions
from ponkan.streams.engine.stream import Stream
from ponkan.streams.language import _
from ponkan.streams.reports.report import Report


class ModelTabs(QTabWidget):
    """A model's report and, if it predicts a target, the tabs that question it."""

    def __init__(self, document: Document, node: str, report: QWidget) -> None:
        super().__init__(tabBarAutoHide=True)
        self.tabBar().setAccessibleName(_("Views of the model"))
        self.addTab(report, _("Model"))
        self.importance = ImportanceTab(document, node)
        self.response = ResponseTab(document, node, self.importance)
        self.what_if = WhatIfTab(document, node)
        self.addTab(self.importance, _("Importance"))
        self.addTab(self.response, _("Response"))
        self.addTab(self.what_if, _("What if"))
        if not is_supervised(document.graph[node], document.steps[node].state):
            while self.count() > 1:
                self.removeTab(1)

    def show_record(self, record: dict[str, str]) -> None:
        self.what_if.record.update(record)
        self.what_if.follow_model()
        self.setCurrentWidget(self.what_if)

    def follow_model(self) -> None:
        for tab in (self.importance, self.response, self.what_if):
            tab.follow_model()


class _Tab(QWidget):
    """Asks nothing until it is looked at, and then about the model that the window shows."""

    def __init__(self, document: Document, node: str) -> None:
        super().__init__()
        self.document, self.node = document, node
        self._graph, self._key = document.graph, ""
        self._is_loaded = False
        self.pending = Pending(document.worker, self._view)
        self.column = column((self.pending, 1), spacing=0)
        self.setLayout(self.column)

    @property
    def stream(self) -> Stream:
        return Stream(self._graph, self.document.stream.memory)

    def follow_model(self) -> None:
        self._graph, self._key = self.document.graph, self.document.steps[self.node].key
        self._is_loaded = self.isVisible()
        if self._is_loaded:
            self._load()

    def showEvent(self, event: QShowEvent) -> None:
        if not self._is_loaded:
            self._is_loaded = True
            self._load()

    def _load(self) -> None:
        raise NotImplementedError

    def _view(self, report: Any) -> QWidget:
        return ReportView(self.document, Output(self.node, self._graph, report, self._key))

    def _work_out(self, function: Callable[..., Report], *arguments: str) -> None:
        job = self.document.worker.submit(
            ask_with_rows, self.stream, function, self.node, *arguments, lane="stream"
        )
        self.pending.wait_for(job, _("Trying the model on its rows…"))
        job.failed.connect(self._ask_again_when_shown)

    def _ask_again_when_shown(self) -> None:
        self._is_loaded = False


class ImportanceTab(_Tab):
    """How much the model relies on each input."""

    foremost = ""  # the input that the first target relies on most, once that is known

    def _load(self) -> None:
        self._work_out(importance)

    def _view(self, report: Report) -> QWidget:
        ranked = (field for shares in report["importance"].values() for field in shares)
        self.foremost = next(ranked, "")
        return super()._view(report)


class ResponseTab(_Tab):
    """How the model's answer moves with one chosen input."""

    def __init__(self, document: Document, node: str, ranking: ImportanceTab) -> None:
        super().__init__(document, node)
        self._ranking = ranking
        self.field = named(Combo(), _("Input"))
        self.field.setMinimumContentsLength(44)
        self.field.activated.connect(self._show_response)
        title = Paragraph(_("Input"), wrap=False)
        self.column.insertLayout(
            0, row(title, self.field, None, spacing=10, margins=(16, 10, 16, 0))
        )

    def _load(self) -> None:
        job = self.document.worker.submit(ask, self.stream, questions, self.node)
        job.done.connect(self._offer)
        job.failed.connect(self.pending.message.setText)

    def _offer(self, inputs: list[Question]) -> None:
        chosen = self.field.currentText() or self._ranking.foremost
        self.field.clear()
        self.field.addItems([question.field for question in inputs])
        exactly = Qt.MatchFlag.MatchExactly | Qt.MatchFlag.MatchCaseSensitive
        self.field.setCurrentIndex(max(0, self.field.findText(chosen, exactly)))
        self._show_response()

    def _show_response(self) -> None:
        self._work_out(response, self.field.currentText())


class WhatIfTab(_Tab):
    """The model's answer to a record that is typed."""

    def __init__(self, document: Document, node: str) -> None:
        super().__init__(document, node)
        # Outlasts a new training, so that the same record can be put to the new model.
        self.record: dict[str, str] = {}
        self.notice = Notice(_("Run again"), lambda: document.run([node]))
        self.column.insertWidget(0, self.notice)
        document.status_changed.connect(self._check_freshness)

    def _load(self) -> None:
        job = self.document.worker.submit(ask, self.stream, questions, self.node)
        self.pending.wait_for(job, _("Reading the model…"))

    def _view(self, inputs: list[Question]) -> QWidget:
        self._check_freshness()
        return WhatIf(self.document.worker, self.stream, self.node, inputs, self.record)

    def _check_freshness(self) -> None:
        step = self.document.steps.get(self.node)
        self.notice.say_staleness(step is not None, step is not None and step.key == self._key)
