"""Which widget draws which block. A new kind of block needs one `draws` and nothing else here."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from functools import singledispatch
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from ponkan.desktop.reports.copying import copy_table
from ponkan.desktop.worker import table_jobs
from ponkan.desktop.worker.client import Worker
from ponkan.streams.reports.blocks import Block, Figures

_BUILDING_SECONDS = 0.02


class Host(QObject):
    """What the widgets of one report share."""

    figures_changed = Signal()
    resized = Signal()  # `page_height` has changed
    copied = Signal()
    # The widget, and the `Pick` that the reader made in it.
    picked = Signal(object, object)
    generate_requested = Signal(object)  # an `Offer`, or a `Pick` for its Select node
    selected = Signal(object)  # a table in which the reader selected rows that offer nodes
    menu_requested = Signal()  # of what can be generated
    pick_dropped = Signal()
    chart_save_requested = Signal(object, str)  # a chart with its limits, and "png" or "svg"
    move_requested = Signal(str)  # a node that learned from test rows
    settings_requested = Signal(str, object)  # a node, and the settings to change in it
    # The pick is over, or has moved to the given widget.
    unpicked = Signal(object)

    def __init__(self, worker: Worker, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.worker = worker
        self.figures: Figures = "counts"
        self.page_height = 0  # of what is in sight, once that is known
        # Whether there are rows behind the figures; a model's summary has none.
        self.has_rows = False
        # What is yet to be built, last first. A long report grows while the window stays alive.
        self.unbuilt: list[Callable[[], None]] = []
        self._builder = QTimer(self, interval=0)
        self._builder.timeout.connect(self._build)

    def build_next(self, step: Callable[[], None]) -> None:
        self.unbuilt.append(step)
        self._builder.start()

    def copy(self, blocks: Sequence[Block]) -> None:
        """The worker writes the text, since a matrix may have 60,000 cells."""
        self.worker.submit(table_jobs.tabbed, blocks).done.connect(self._copied)

    def _build(self) -> None:
        end = time.monotonic() + _BUILDING_SECONDS
        while self.unbuilt and time.monotonic() < end:
            self.unbuilt.pop()()
        if not self.unbuilt:
            self._builder.stop()

    def _copied(self, forms: tuple[str, str]) -> None:
        copy_table(*forms)
        self.copied.emit()


@singledispatch
def widget_for(block: Any, host: Host) -> QWidget:
    """The widget of the block's class or its nearest parent; `Block`'s stacks its plainer ones."""
    raise TypeError(f"no widget is registered for {type(block).__name__}")


# `draws(Kind, make)` registers a function that makes a widget from such a block and its `Host`.
draws = widget_for.register
