"""Which widget draws which block. A new kind of block needs one `draws` and nothing else here."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from ponkan.desktop.reports.parts import label
from ponkan.desktop.worker.client import Worker
from ponkan.streams.language import _
from ponkan.streams.reports.heat import Figures


class Host(QObject):
    """What the widgets of one report share."""

    figures_changed = Signal()
    # The widget, and the values by field of the rows that the reader picked in it.
    picked = Signal(object, object)
    generate_requested = Signal(object)  # such values, for a Select node
    # The pick is over, or has moved to the given widget.
    unpicked = Signal(object)

    def __init__(self, worker: Worker, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.worker = worker
        self.figures: Figures = "counts"
        # Whether there are rows behind the figures; a model's summary has none.
        self.has_rows = False
        self.can_generate = False


Maker = Callable[[Any, Host], QWidget]
_MAKERS: dict[type, Maker] = {}


def draws(block_type: type, maker: Maker) -> None:
    _MAKERS[block_type] = maker


def widget_for(block: object, host: Host) -> QWidget:
    maker = next((_MAKERS[kind] for kind in type(block).__mro__ if kind in _MAKERS), None)
    if maker is None:
        return label(_("This part of the report cannot be shown here."), "muted")
    return maker(block, host)
