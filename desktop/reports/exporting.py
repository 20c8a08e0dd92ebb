"""Writes a model, a script or a lab report to a file, through the worker."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from ponkan.desktop.document import Document
from ponkan.desktop.widgets.messages import choose_new_file
from ponkan.desktop.worker import file_jobs, model_jobs
from ponkan.desktop.worker.client import Job
from ponkan.desktop.worker.file_jobs import Pixels
from ponkan.streams.engine.registry import declared
from ponkan.streams.language import _, in_a_row

# Takes a text, and "info" or "error".
Tell = Callable[[str, str], object]


def save_lab_report(
    document: Document, picture: QImage, path: Path | str, student: tuple[str, str] = ("", "")
) -> Job:
    """Runs what has yet to run, exports aside. The job's result is the path."""
    pixels = None if picture.isNull() else pixels_of(picture)
    return document.submit(file_jobs.save_lab_report, document.title, pixels, Path(path), student)


def pixels_of(image: QImage) -> Pixels:
    """An image in the form that can be sent to the worker."""
    rgba = image.convertToFormat(QImage.Format.Format_RGBA8888)
    return Pixels(rgba.width(), rgba.height(), bytes(rgba.constBits()))


def export_model(parent: QWidget, document: Document, node: str, tell: Tell) -> None:
    """Ask where and in what format, and write a node's model there."""
    kinds = [f"{_(each.title)} (*{each.suffixes[0]})" for each in declared("MODEL_WRITERS")]
    start = document.suggested_file("-model.pmml")
    _export(document, choose_new_file(parent, _("Export Model"), start, kinds), node, tell)


def export_script(parent: QWidget, document: Document, tell: Tell) -> None:
    """Ask where, and write the whole stream as a Python script."""
    start, kinds = document.suggested_file(".py"), [_("Python file") + " (*.py)"]
    _export(document, choose_new_file(parent, _("Export as Script"), start, kinds), None, tell)


def _export(document: Document, path: Path | None, node: str | None, tell: Tell) -> None:
    if path:
        stream, saved = document.stream, _("Saved “{path}”.", path=path)
        job = document.worker.submit(model_jobs.export, stream, stream.path, path, node)
        job.done.connect(lambda remarks: tell(in_a_row([saved, *remarks]), "info"))
        job.failed.connect(lambda text: tell(text, "error"))
