"""Says what is running, and offers Stop."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QProgressBar, QStatusBar, QToolButton

from ponkan.desktop.document import Document
from ponkan.desktop.window.widgets import label, named
from ponkan.streams.language import _, headed

_STEPS = 1000
_MESSAGE_MS = 8000
_WIDEST_TEXT = 520


class StatusBar(QStatusBar):
    def __init__(self, stop: QAction, keep_best: QAction) -> None:
        super().__init__()
        self.setSizeGripEnabled(False)
        self.setContentsMargins(6, 0, 6, 0)
        self.activity = label(role="muted")
        self.progress = named(QProgressBar(textVisible=False), _("Progress"))
        self.progress.setFixedWidth(160)
        self.keep_best, self.stop = QToolButton(), QToolButton()
        for button, action in ((self.keep_best, keep_best), (self.stop, stop)):
            button.setDefaultAction(action)
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        for widget in (self.activity, self.progress, self.keep_best, self.stop):
            self.addPermanentWidget(widget)
        # The canvas must not change size when the buttons come and go.
        self.setFixedHeight(self.sizeHint().height())
        self.follow([])

    def say(self, text: str) -> None:
        self.showMessage(text, _MESSAGE_MS)

    def follow(self, documents: Sequence[Document]) -> None:
        is_running = any(document.is_running for document in documents)
        text, fraction = _("Starting…") if is_running else "", None
        for document in documents:
            for node, progress in document.at_work.items():
                name = document.graph[node].label if node in document.graph.nodes else node
                doing = progress.text or _("Running…")
                text, fraction = headed(name, doing), progress.fraction
        elide = Qt.TextElideMode.ElideMiddle
        self.activity.setText(self.fontMetrics().elidedText(text, elide, _WIDEST_TEXT))
        self.progress.setMaximum(0 if fraction is None else _STEPS)
        self.progress.setValue(round((fraction or 0) * _STEPS))
        self.progress.setVisible(bool(text))
        self.stop.setVisible(any(document.can_stop for document in documents))
        self.keep_best.setVisible(any(document.is_training for document in documents))
