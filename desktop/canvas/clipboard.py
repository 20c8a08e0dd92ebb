from PySide6.QtCore import QMimeData


def nugget_mime(document, node) -> QMimeData:
    return QMimeData()
