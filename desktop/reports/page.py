"""A report's blocks on a scrolling page."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtCore import QPoint, QRect, QTimer
from PySide6.QtGui import QColor, QImage, QPainter, QPalette, QRegion, QResizeEvent
from PySide6.QtWidgets import QScrollArea, QVBoxLayout, QWidget

from ponkan.desktop.reports.blocks import Stack
from ponkan.desktop.reports.registry import Host
from ponkan.desktop.reports.rows import RowsView
from ponkan.desktop.widgets.theme import colours
from ponkan.desktop.worker.store import RemoteRows
from ponkan.streams.language import _
from ponkan.streams.reports.blocks import Text
from ponkan.streams.reports.report import Report

_MOST_PIXELS = 10_000_000
_SETTLE_MS = 200
_STRIP = 250
_MARGIN = 18


class Page(QScrollArea):
    """A report's blocks, one under another, on paper that scrolls."""

    def __init__(self, report: Report, host: Host) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setAccessibleName(_("Report"))
        self._host = host
        self.paper = QWidget()
        self.paper.setBackgroundRole(QPalette.ColorRole.Base)
        self.setWidget(self.paper)  # which has it fill its background
        layout = QVBoxLayout(self.paper)
        # A report that is all rows gives them the whole window, so that only they scroll.
        others = [block for block in report.blocks if not isinstance(block, Text)]
        self.rows: RowsView | None = None
        if len(others) == 1 and isinstance(others[0], RemoteRows):
            self.rows = RowsView(host.worker, others[0])
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setSpacing(0)
            size = self.rows.size_text  # which need not be said twice
            if texts := [b for b in report.blocks if isinstance(b, Text) and b.text != size]:
                words = Stack(texts, host)
                words.setContentsMargins(12, 8, 12, 8)
                layout.addWidget(words)
            layout.addWidget(self.rows, 1)
            self.setFocusProxy(self.rows)
        else:
            layout.setContentsMargins(_MARGIN, 8, _MARGIN, _MARGIN)
            layout.addWidget(Stack(report.blocks, host))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._host.page_height = self.height()
        self._host.resized.emit()

    def photograph(self, deliver: Callable[[QImage], object]) -> None:
        """The whole page as it stands, drawn a strip at a time so that the window stays alive."""
        if self._host.unbuilt:
            QTimer.singleShot(_SETTLE_MS, self, lambda: self.photograph(deliver))
            return
        size = self.paper.size()
        scale = min(2.0, (_MOST_PIXELS / (size.width() * size.height())) ** 0.5)
        image = QImage(size * scale, QImage.Format.Format_RGBA8888)
        image.setDevicePixelRatio(scale)
        image.fill(QColor(colours().surface))

        def draw(top: int) -> None:
            if top >= size.height():
                deliver(image)
                return
            with QPainter(image) as painter:
                strip = QRegion(QRect(0, top, size.width(), _STRIP + 1))
                self.paper.render(painter, QPoint(0, top), strip)
            QTimer.singleShot(0, self, lambda: draw(top + _STRIP))

        draw(0)
