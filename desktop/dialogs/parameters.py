"""The dialog that edits a stream's parameters."""

from __future__ import annotations

from functools import partial
from itertools import count

from PySide6.QtWidgets import QDialog, QGridLayout, QLineEdit, QWidget

from ponkan.desktop.document import Document
from ponkan.desktop.widgets.kit import (
    Combo,
    Label,
    Message,
    button,
    column,
    dialog_buttons,
    dialog_column,
    panel,
    row,
    scroll_area,
)
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.parameters import STORAGES, Parameter, parameter
from ponkan.streams.schema import STORAGE_NAMES


class _Row:
    def __init__(self, name: str, held: Parameter) -> None:
        self.name, self.storage = QLineEdit(name), Combo()
        self.value, self.remove = QLineEdit(str(held.value)), button(_("Remove"))
        self.storage.addItems([_(STORAGE_NAMES[storage]) for storage in STORAGES])
        self.storage.setCurrentIndex(STORAGES.index(held.storage))
        self.remove.setAutoDefault(False)
        self.widgets: list[QWidget] = [self.name, self.storage, self.value, self.remove]
        for widget, title in zip(self.widgets, _titles(), strict=False):
            widget.setAccessibleName(title)


def _titles() -> list[str]:
    return [_("Name"), _("Storage"), _("Value")]


class ParametersDialog(QDialog):
    """OK makes all the changes as one undo step."""

    def __init__(self, document: Document, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle(_("Stream parameters"))
        self._document = document
        self.rows: list[_Row] = []
        self.message, self.add = Message(role="error"), button(_("Add"), self._add)
        self.ok = button(_("OK"), role="primary")
        self._grid = QGridLayout()
        for index, title in enumerate(_titles()):
            self._grid.addWidget(Label(title, wrap=False), 0, index)
            self._grid.setColumnStretch(index, 1)
        area = scroll_area(panel(column(self._grid, None)))
        help = _(
            "An expression reads a parameter as '$P-name'. On the command line, --param "
            "name=value changes it for one run."
        )
        buttons = row(self.add, None, dialog_buttons(self, self.ok))
        self.setLayout(dialog_column(self, help, area, self.message, buttons))
        self.ok.setDefault(True)
        self.resize(640, 380)
        for name, held in document.graph.parameters.items():
            self._show(name, held)

    def accept(self) -> None:
        if (parameters := self._check()) is not None:
            graph = self._document.graph.with_parameters(parameters)
            self._document.edit(_("Edit parameters"), graph)
            super().accept()

    def _add(self) -> None:
        taken = {each.name.text() for each in self.rows}
        self._show(next(f"p{n}" for n in count(1) if f"p{n}" not in taken), Parameter("real", 0))
        self.rows[-1].name.setFocus()
        self.rows[-1].name.selectAll()

    def _show(self, name: str, held: Parameter) -> None:
        added, line = _Row(name, held), self._grid.rowCount()
        for index, widget in enumerate(added.widgets):
            self._grid.addWidget(widget, line, index)
        for signal in (added.name.textEdited, added.value.textEdited, added.storage.activated):
            signal.connect(self._check)
        added.remove.clicked.connect(partial(self._remove, added))
        self.rows.append(added)

    def _remove(self, gone: _Row, _checked: bool = False) -> None:
        self.rows.remove(gone)
        for widget in gone.widgets:
            widget.hide()
        self._check()

    def _check(self) -> dict[str, Parameter] | None:
        parameters, problem = {}, ""
        try:
            for each in self.rows:
                name, storage = each.name.text().strip(), STORAGES[each.storage.currentIndex()]
                if name in parameters:
                    raise StreamError(_("Two parameters are called “{name}”.", name=name))
                parameters[name] = parameter(name, each.value.text(), storage)
        except StreamError as error:
            problem = str(error)
        self.message.say(problem)
        self.ok.setEnabled(not problem)
        return None if problem else parameters
