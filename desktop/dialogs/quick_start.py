"""After a data file is dropped: pick the target, and accept the offered stream."""

from PySide6.QtWidgets import QDialog, QWidget

from ponkan.desktop.document import Document


class QuickStart(QDialog):
    def __init__(self, document: Document, source_id: str, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle(document.graph[source_id].label)
