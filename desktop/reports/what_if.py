"""A form for one record, beside the model's answer to it."""

from __future__ import annotations

from functools import partial
from heapq import nlargest

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QLineEdit,
    QStackedLayout,
    QWidget,
)

from ponkan.desktop.reports.blocks import Fold
from ponkan.desktop.reports.page import Page
from ponkan.desktop.reports.registry import Host
from ponkan.desktop.widgets.kit import (
    Combo,
    Message,
    Paragraph,
    SearchBox,
    column,
    named,
    row,
    scroll_area,
    tooltip,
)
from ponkan.desktop.worker.client import LatestJob, Worker
from ponkan.desktop.worker.model_jobs import ask
from ponkan.nodes.modeling.what_if import Question, what_if
from ponkan.streams.engine.stream import Stream
from ponkan.streams.language import _
from ponkan.streams.reports.blocks import Text
from ponkan.streams.reports.report import Report

_FORM_WIDTH, _NAME_WIDTH = 290, 240
_TYPING_MS = 120
_ROWS_AT_ONCE = 12
# A form is laid out afresh for each row, so it cannot hold thousands.
_MOST_ROWS = 60


class WhatIf(QWidget):
    """A box for each of a model's inputs. The answer is worked out again as they change."""

    def __init__(
        self,
        worker: Worker,
        stream: Stream,
        node: str,
        inputs: list[Question],
        record: dict[str, str],
    ) -> None:
        """`record` holds what was typed before, by field, and is kept up to date."""
        super().__init__()
        self._worker, self._stream, self._node = worker, stream, node
        self._inputs, self._record = inputs, record
        self.editors: dict[str, QLineEdit | QComboBox] = {}
        self.report: Report | None = None
        self._asked: dict[str, str] | None = None
        self._is_swapping = False
        self._job = LatestJob(worker, self)
        self._job.answered.connect(self._answered)
        self._job.failed.connect(self._refused)
        for question in inputs:
            typed = record.setdefault(question.field, question.start)
            if question.choices and typed not in ("", *question.choices):
                record[question.field] = question.start

        sheet, self._form = QWidget(), QFormLayout()
        self.search, self._others = SearchBox(), Message(role="muted")
        self.search.textChanged.connect(self._list_inputs)

        sheet.setLayout(
            column(
                Paragraph(_("Type a record. An empty value is missing."), "muted"),
                self.search,
                self._form,
                self._others,
                None,
                margins=(16, 16, 14, 16),
                spacing=12,
            )
        )
        self.search.setVisible(len(inputs) > _MOST_ROWS)
        self._form.setSpacing(8)
        longest = nlargest(_MOST_ROWS, (question.field for question in inputs), key=len)
        if max(map(self.fontMetrics().horizontalAdvance, longest), default=0) > _NAME_WIDTH / 2:
            self._form.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapAllRows)
            self._form.setVerticalSpacing(4)
        side = named(scroll_area(sheet), _("Record"))
        side.setFixedWidth(_FORM_WIDTH)
        side.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._pages = QStackedLayout()
        self._pages.setStackingMode(QStackedLayout.StackingMode.StackAll)
        self._page: QWidget = Paragraph()
        self._pages.addWidget(self._page)
        self.setLayout(row(side, (self._pages, 1), spacing=0))
        self._list_inputs("")

    def showEvent(self, event: QShowEvent) -> None:
        self._ask()

    def _list_inputs(self, sought: str) -> None:
        sought = sought.strip().casefold()
        found = [question for question in self._inputs if sought in question.field.casefold()]
        self._listed, self.editors = found[:_MOST_ROWS], {}
        while self._form.rowCount():
            self._form.removeRow(self._form.rowCount() - 1)
        if others := len(found) - len(self._listed):
            self._others.say(_("Search for the other {count:input|inputs}.", count=others))
        else:
            self._others.say("" if found else _("No field matches."))
        self._add_rows()

    def _add_rows(self) -> None:
        """A few at a time, so that the window stays alive."""
        for question in self._listed[len(self.editors) :][:_ROWS_AT_ONCE]:
            field = question.field
            self.editors[field] = editor = self._editor(question)
            editor.setAccessibleName(field)
            short = self.fontMetrics().elidedText(field, Qt.TextElideMode.ElideMiddle, _NAME_WIDTH)
            name = Paragraph(short, wrap=False)
            name.setToolTip(tooltip(field))
            self._form.addRow(name, editor)
        if len(self.editors) < len(self._listed):
            QTimer.singleShot(0, self, self._add_rows)

    def _editor(self, question: Question) -> QLineEdit | QComboBox:
        text, changed = self._record[question.field], partial(self._changed, question.field)
        if not question.choices:
            line = QLineEdit(text, placeholderText=_("Missing"))
            line.textChanged.connect(changed)
            return line
        box = Combo()
        box.addItems([*question.names, _("(missing)")])
        values = [*question.choices, ""]
        box.setCurrentIndex(values.index(text))
        box.currentIndexChanged.connect(lambda at: changed(values[at]))
        return box

    def _changed(self, field: str, text: str) -> None:
        self._record[field] = text
        self._ask(_TYPING_MS)

    def _ask(self, pause_ms: int = 0) -> None:
        record = {question.field: self._record[question.field] for question in self._inputs}
        if not (self._job.is_running or self._is_swapping) and record != self._asked:
            self._asked = record
            self._job.ask(ask, self._stream, what_if, self._node, record, pause_ms=pause_ms)

    def _refused(self, text: str) -> None:
        self._answered(Report("", [Text(text, "warning")]))

    def _answered(self, report: Report) -> None:
        """The page is built behind the last one, so that typing makes nothing flicker."""
        self.report, self._is_swapping = report, True
        host = Host(self._worker)
        page = Page(report, host)
        host.setParent(page)
        shown, self._page = self._page, page
        self._pages.addWidget(page)
        shown.raise_()
        self._swap(shown, page, host)

    def _swap(self, old: QWidget, new: Page, host: Host, is_settled: bool = False) -> None:
        if not is_settled:
            QTimer.singleShot(15, self, lambda: self._swap(old, new, host, not host.unbuilt))
            return
        if isinstance(old, Page):
            for was, fold in zip(old.findChildren(Fold), new.findChildren(Fold), strict=False):
                fold.setChecked(was.isChecked())
            new.verticalScrollBar().setValue(old.verticalScrollBar().value())
        self._pages.setCurrentWidget(new)
        self._pages.removeWidget(old)
        old.deleteLater()
        self._is_swapping = False
        self._ask()
