"""Collects garbage on the window's thread alone.

Python collects on whichever thread happens to be allocating, and a Qt object that is destroyed
away from its own thread can crash the program.
"""

import gc

from PySide6.QtCore import QCoreApplication, QTimer

_INTERVAL_MS = 250
_YOUNG_OBJECTS = 2000
_ROUNDS = 10  # of one generation, before the next is collected too


def collect_on_this_thread(app: QCoreApplication) -> None:
    gc.disable()
    timer = QTimer(app, interval=_INTERVAL_MS)
    timer.timeout.connect(_collect)
    timer.start()


def _collect() -> None:
    young, middle, old = gc.get_count()
    if young >= _YOUNG_OBJECTS:
        gc.collect(0 if middle < _ROUNDS else 1 if old < _ROUNDS else 2)
