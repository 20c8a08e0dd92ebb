"""The dialog that edits one node."""

from PySide6.QtWidgets import QDialog, QWidget

from ponkan.desktop.document import Document


class NodeDialog(QDialog):
    def __init__(self, document: Document, node_id: str, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.node_id = node_id
        self.setWindowTitle(document.graph[node_id].label)
