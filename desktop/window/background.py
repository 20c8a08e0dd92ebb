"""Waits for work in another thread, such as packing a large model, while the window still draws."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QEventLoop, Qt
from PySide6.QtGui import QGuiApplication

from ponkan.streams.engine.plan import Step
from ponkan.streams.engine.stream import Stream

_UNNOTICED_SECONDS, _FRAME_SECONDS = 0.03, 0.015
T = TypeVar("T")


def draw() -> None:
    """Let the window catch up, with clicks and keys held."""
    QGuiApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)


def result_of(work: Future[T]) -> T:
    """Clicks and keys are held until it is done, but a run's results still arrive."""
    if wait([work], _UNNOTICED_SECONDS).not_done:
        QGuiApplication.setOverrideCursor(Qt.CursorShape.WaitCursor)
        while wait([work], _FRAME_SECONDS).not_done:
            draw()
        QGuiApplication.restoreOverrideCursor()
    return work.result()


def in_background(work: Callable[[], T]) -> T:
    """Call a function in another thread, and wait for it as `result_of` does."""
    with ThreadPoolExecutor(1) as thread:
        return result_of(thread.submit(work))


def loaded(path: Path) -> tuple[Stream, dict[str, Step]]:
    """A stream with its first plan, which takes as long as reading it and may import libraries."""
    return in_background(lambda: (stream := Stream.load(path), stream.plan()))
