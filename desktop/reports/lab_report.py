"""One file that tells of a whole stream."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtGui import QImage

from ponkan.desktop.document import Document
from ponkan.desktop.reports.parts import pixels_of
from ponkan.desktop.worker import saving
from ponkan.desktop.worker.client import Job


def save_lab_report(document: Document, picture: QImage, path: Path | str) -> Job:
    """Runs what has yet to run, exports aside. The job's result is the path."""
    pixels = None if picture.isNull() else pixels_of(picture)
    return document.submit(saving.save_lab_report, document.title, pixels, Path(path))
