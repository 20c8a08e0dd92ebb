"""The step-through's choice of starting weights, layers and rates, and the typing of weights."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QLabel,
    QLineEdit,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from ponkan.desktop.widgets.kit import (
    Label,
    Message,
    button,
    column,
    dialog_buttons,
    open_dialog,
    row,
)
from ponkan.desktop.widgets.notation import read_number, written
from ponkan.nodes.lessons.notation import full_size
from ponkan.nodes.lessons.scene import Outline
from ponkan.nodes.modeling.net.settings import NeuralNetSettings
from ponkan.streams.language import N_, _, headed
from ponkan.streams.settings import SettingError

STARTS = {
    "random": N_("Random"),
    "zeros": N_("All zero"),
    "trained": N_("The trained model's"),
    "typed": N_("Typed"),
}
_BOXES = {
    "seed": (N_("Seed"), 9),
    "hidden": (N_("Hidden layers"), 6),
    "learning_rate": (N_("Learning rate η"), 6),
    "momentum": (N_("Momentum α"), 5),
}


def _numbers(text: str) -> list[int | float | str]:
    return [read_number(word) for word in re.split(r"[\s,，、]+", text.replace("−", "-")) if word]


class SetupBar(QWidget):
    """Holds a copy of the node's settings, to try changes on."""

    changed = Signal()
    refused = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.settings = NeuralNetSettings()
        self._weights: Mapping[str, float] = {}
        self._start = "random"
        self.start = QComboBox()
        self.start.setAccessibleName(_("Starting weights"))
        for choice, title in STARTS.items():
            self.start.addItem(_(title), choice)
        self.start.activated.connect(self._choose)
        self.type_button = button(_("Type…"), self._type)
        self.keep_button = button(_("Keep in Node"))
        self.keep_button.setToolTip(
            _("Make these the node's settings, so that it trains this way.")
        )
        layout = row(QLabel(_("Starting weights")), self.start, self.type_button, spacing=6)
        self.boxes: dict[str, QLineEdit] = {}
        self._labels: dict[str, QLabel] = {}
        for name, (title, digits) in _BOXES.items():
            self.boxes[name] = box = QLineEdit()
            box.setAccessibleName(_(title))
            box.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * digits + 20)
            box.editingFinished.connect(lambda name=name: self._read(name))
            self._labels[name] = QLabel(_(title), indent=10)
            layout.addWidget(self._labels[name])
            layout.addWidget(box)
        layout.addStretch(1)
        layout.addWidget(self.keep_button)
        layout.setContentsMargins(14, 10, 14, 4)
        self.setLayout(layout)

    @property
    def is_trained(self) -> bool:
        return self._start == "trained"

    def load(self, settings: NeuralNetSettings, trained: bool = False) -> None:
        self.settings, weights = settings, settings.start_weights
        typed = "zeros" if weights == (0,) else "typed" if weights else "random"
        self._start = "trained" if trained else typed
        self.start.setCurrentIndex(self.start.findData(self._start))
        for name, box in self.boxes.items():
            value = getattr(settings, name)
            box.setText(", ".join(map(str, value)) if name == "hidden" else written(value))
        for widget in (self.boxes["hidden"], self._labels["hidden"]):
            widget.setVisible(settings.method == "bp")
        self.changed.emit()

    def show_found(self, outline: Outline, weights: Mapping[str, float]) -> None:
        """What the method chose for the boxes left empty, and the weights to start typing from."""
        self._weights = weights
        self.boxes["hidden"].setPlaceholderText(", ".join(map(str, outline.sizes[1:-1])))
        self.boxes["learning_rate"].setPlaceholderText(f"{outline.rate:.3g}")
        self.boxes["momentum"].setPlaceholderText(f"{outline.momentum:.3g}")

    def _read(self, name: str) -> None:
        text = self.boxes[name].text().strip()
        value: Any = (
            tuple(_numbers(text)) if name == "hidden" else read_number(text) if text else None
        )
        if value == getattr(self.settings, name):
            self.refused.emit("")
            return
        changes = {name: value}
        if name == "hidden" and len(self.settings.start_weights) > 1:
            changes["start_weights"] = ()  # They were typed for other layers.
        try:
            settings = self.settings.but(**changes)
        except SettingError as error:
            title = _(_BOXES[name][0])
            self.refused.emit(headed(title, error.problem))
        else:
            self.load(settings, self.is_trained and name != "hidden")

    def _choose(self) -> None:
        choice = self.start.currentData()
        if choice == "typed":
            self.start.setCurrentIndex(self.start.findData(self._start))
            self._type()
        else:
            weights = (0,) if choice == "zeros" else ()
            self.load(self.settings.but(start_weights=weights), choice == "trained")

    def _type(self) -> None:
        if not self._weights:
            self.refused.emit(_("Weights can be typed once a small enough net is shown."))
            return
        dialog = WeightsDialog(self.settings, self._weights, self)
        dialog.accepted.connect(lambda: self.load(dialog.settings))
        open_dialog(dialog)


class WeightsDialog(QDialog):
    """For typing each starting weight. On OK, `settings` holds them."""

    def __init__(
        self, settings: NeuralNetSettings, weights: Mapping[str, float], parent: QWidget
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(_("Starting weights"))
        self.settings, self._names = settings, list(map(full_size, weights))
        self.table = table = QTableWidget(len(weights), 1)
        table.setAccessibleName(_("Starting weights"))
        table.setVerticalHeaderLabels(self._names)
        table.horizontalHeader().hide()
        table.horizontalHeader().setStretchLastSection(True)
        table.setTabKeyNavigation(False)
        for at, weight in enumerate(weights.values()):
            table.setItem(at, 0, QTableWidgetItem(f"{weight:.6g}"))
        table.setCurrentCell(0, 0)
        table.itemDelegate().closeEditor.connect(self._go_on)
        self.problem = Message(role="error")
        self.ok = button(_("OK"))
        buttons = dialog_buttons(self, self.ok)
        hint = _("Wᵢⱼ is the weight from unit i to unit j, and θⱼ is the bias of unit j.")
        self.setLayout(
            column(Label(hint, "muted"), table, self.problem, buttons, margins=(16, 16, 16, 16))
        )
        self.resize(340, 500)

    def accept(self) -> None:
        if typing := self.table.indexWidget(self.table.currentIndex()):
            self.table.commitData(typing)
        items = (self.table.item(at, 0) for at in range(len(self._names)))
        weights = [read_number(item.text().replace("−", "-")) for item in items if item]
        for at, weight in enumerate(weights):
            try:
                self.settings.but(start_weights=[weight])
            except SettingError as error:
                self.problem.say(headed(self._names[at], error.problem))
                self.table.setCurrentCell(at, 0)
                return
        self.settings = self.settings.but(start_weights=weights)
        super().accept()

    def _go_on(self, _editor: QWidget, hint: Any) -> None:
        """Enter after typing a weight goes on to the next."""
        if hint == self.table.itemDelegate().EndEditHint.SubmitModelCache:
            self.table.setCurrentCell(min(self.table.currentRow() + 1, len(self._names) - 1), 0)
