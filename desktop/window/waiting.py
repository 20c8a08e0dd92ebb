"""Waits for work in another thread, such as packing a large model, while the window still draws."""

from concurrent.futures import Future, wait
from typing import TypeVar

from PySide6.QtCore import QEventLoop, Qt
from PySide6.QtGui import QGuiApplication

_UNNOTICED_SECONDS, _FRAME_SECONDS = 0.05, 0.015

T = TypeVar("T")


def result_of(work: Future[T]) -> T:
    """Clicks and keys are held until it is done, but a run's results still arrive."""
    if wait([work], _UNNOTICED_SECONDS).not_done:
        QGuiApplication.setOverrideCursor(Qt.CursorShape.WaitCursor)
        while wait([work], _FRAME_SECONDS).not_done:
            QGuiApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        QGuiApplication.restoreOverrideCursor()
    return work.result()
