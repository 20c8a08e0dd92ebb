"""The card that comes up over the canvas while a model trains, with its error curves."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import cycle

from PySide6.QtCore import QEvent, QObject, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QFrame, QWidget

from ponkan.desktop.document import Document
from ponkan.desktop.lessons.plots import Plot
from ponkan.desktop.widgets.kit import Label, button, column, icon_button, row, shrinkable
from ponkan.nodes.lessons.scene import Point
from ponkan.streams.context import Progress
from ponkan.streams.language import _
from ponkan.streams.reports.diagram import NEGATIVE, POSITIVE

_MOMENT_MS = 500
_MARGIN = 16
_MOST_POINTS = 400
_COLOURS = (POSITIVE, NEGATIVE, "#1fa57c", "#cc79a7")


class TrainingCard(QFrame):
    """It is no window, so it takes no focus. After training it stays until a result shows."""

    browse_requested = Signal(str)

    def __init__(self, document: Document, canvas: QWidget) -> None:
        super().__init__(canvas)
        self._document, self._canvas = document, canvas
        self.node = ""
        self._is_training = False
        self.setProperty("role", "card")
        self.setAccessibleName(_("Training"))
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self.title, self.status = Label(role="heading", wrap=False), Label(role="muted", wrap=False)
        for text in (self.title, self.status):
            shrinkable(text)
        self.curves = Curves()
        self.keep_best = button(_("Stop and Keep the Best"), document.stop_and_keep_best, "primary")
        self.stop = button(_("Stop"), document.stop)
        self.stop.setToolTip(_("Stop, and keep nothing of this training"))
        self.browse = button(_("Browse Model"), lambda: self.browse_requested.emit(self.node))
        self.dismiss = icon_button(_("Dismiss"), "close", self.hide)

        self.status.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        top = row((self.title, 1), (self.status, 1), self.dismiss)
        bottom = row(None, self.browse, self.keep_best, self.stop)
        self.setLayout(column(top, (self.curves, 1), bottom, margins=(16, 10, 12, 12)))
        self.hide()

        self._moment = QTimer(self, singleShot=True, interval=_MOMENT_MS)
        self._moment.timeout.connect(self._appear)
        canvas.installEventFilter(self)
        document.progressed.connect(self._progressed)
        document.status_changed.connect(self._check_ended)
        document.changed.connect(self._leave_if_idle)
        document.running_changed.connect(self._running_changed)

    def take_over(self, old: TrainingCard) -> None:
        """Carry on with the training that was on show before the language changed."""
        if old._is_training:
            self._begin(old.node)
            self.curves.add(old.curves.series)
            self._appear()

    def make_way(self) -> None:
        """For a result, which docks where the card stands."""
        self._check_ended()
        self._leave_if_idle()
        self.raise_()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and self.isVisible():
            self._place()
        return False

    def _progressed(self, node: str, progress: Progress) -> None:
        if progress.points and not (self._is_training and node == self.node):
            self._begin(node)
        if self._is_training and node == self.node:
            self.curves.add(progress.points)
            self.status.setText(progress.text or self.status.text())

    def _begin(self, node: str) -> None:
        self.node, self._is_training = node, True
        placed = self._document.graph.nodes.get(node)
        self.title.setText(placed.label if placed else node)
        self.curves.series.clear()
        self._show_buttons(False)
        self._moment.start()

    def _appear(self) -> None:
        if self._is_training and self.node in self._document.at_work:
            self._place()
            self.show()
            self.raise_()

    def _place(self) -> None:
        room = self._canvas.size()
        self.resize(self.sizeHint().boundedTo(room))
        self.move(_MARGIN, max(0, room.height() - self.height() - _MARGIN))

    def _check_ended(self) -> None:
        document = self._document
        if self._is_training and self.node not in document.at_work:
            self._is_training = False
            has_model = self.node in document.steps and document.status(self.node).trained
            self.status.setText(_("Trained") if has_model else _("No model was kept"))
            self._show_buttons(has_model)

    def _show_buttons(self, has_model: bool) -> None:
        self.browse.setVisible(has_model)
        self.keep_best.setVisible(self._is_training)
        self.stop.setVisible(self._is_training)

    def _running_changed(self, is_running: bool) -> None:
        self._check_ended()
        if is_running:
            self._leave_if_idle()

    def _leave_if_idle(self) -> None:
        if not self._is_training:
            self.hide()


class Curves(Plot):
    """Lines that grow while a model trains. Cheap to paint, however long it takes."""

    def __init__(self) -> None:
        super().__init__(_("Error by cycle"))
        self.series: dict[str, list[Point]] = {}

    def sizeHint(self) -> QSize:
        return QSize(430, 190)

    def add(self, points: Mapping[str, Sequence[Point]]) -> None:
        for name, fresh in points.items():
            line = self.series.setdefault(name, [])
            for x, y in fresh:
                if line and x <= line[-1][0]:  # another net has begun
                    line.clear()
                if math.isfinite(y):
                    line.append((x, y))
            if len(line) > _MOST_POINTS:
                line[:] = _thinned(line)
        self.setAccessibleDescription("; ".join(self._legend()))
        self.update()

    def draw(self, painter: QPainter) -> None:
        if not (lines := list(filter(None, self.series.values()))):
            return
        xs = _ticks(0, max(5, *(line[-1][0] for line in lines)))
        errors = [y for line in lines for _x, y in line]
        ys = _ticks(min(errors), max(errors))
        legend = list(zip(cycle(_COLOURS), self._legend()))
        self.frame(painter, ((0, ys[0]), (xs[-1], ys[-1])), (xs, ys), ("", ""), legend)
        for colour, line in zip(cycle(_COLOURS), lines):
            self.curve(painter, line, colour, 1.8)
            self.dot(painter, self.at(*line[-1]), colour, 4)

    def _legend(self) -> list[str]:
        return [f"{_(name)} {line[-1][1]:.4g}" for name, line in self.series.items() if line]


def _thinned(line: list[Point]) -> list[Point]:
    """The lowest and the highest point of each stretch, so that no peak or best is lost."""
    first, width = line[0][0], (line[-1][0] - line[0][0]) / (_MOST_POINTS // 4)
    stretches: dict[int, list[Point]] = {}
    for point in line:
        stretches.setdefault(int((point[0] - first) / width), []).append(point)
    kept = {pick(each, key=lambda p: p[1]) for each in stretches.values() for pick in (min, max)}
    return sorted(kept | {line[0], line[-1]})


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers that reach from one to the other."""
    high = max(high, low + (abs(low) or 1) / 100)
    power = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(power * each for each in (1, 2, 5, 10) if power * each * 5 >= high - low)
    return [at * step for at in range(math.floor(low / step), math.ceil(high / step) + 1)]
