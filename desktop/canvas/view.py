"""The canvas widget."""

from PySide6.QtCore import QPointF, Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QGraphicsView

from ponkan.streams.stream import Stream


class CanvasView(QGraphicsView):
    edit_requested = Signal(str)
    preview_requested = Signal(str)
    browse_requested = Signal(str)
    output_requested = Signal(str)
    files_dropped = Signal(list, QPointF)
    selection_changed = Signal()
    message = Signal(str)

    def __init__(self, document, parent=None):
        super().__init__(parent)
        self.document = document
        self._selected = []

    def selected_nodes(self):
        return self._selected

    def select(self, ids):
        self._selected = list(ids)

    def append(self, type_id, settings=None):
        stream = Stream(self.document.graph)
        node = stream.add(type_id, **dict(settings or {}))
        self.document.edit("Add", stream.graph)
        return node

    def fit(self):
        pass

    def picture(self) -> QImage:
        return self.grab().toImage()

    def export_picture(self, path):
        self.picture().save(str(path))

    def trigger(self, command_id):
        pass

    def can(self, command_id):
        return False
