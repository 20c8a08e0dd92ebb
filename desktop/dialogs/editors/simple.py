"""Editors for one value, or a short list of them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QFileDialog,
    QGridLayout,
    QLineEdit,
    QPlainTextEdit,
)

from ponkan.desktop.dialogs.editors.base import (
    Editor,
    bare,
    choices_of,
    for_hint,
    for_type,
    is_optional,
    is_scalar,
    item_type,
    label_of,
    listed_choices,
    with_found,
)
from ponkan.desktop.widgets.kit import Combo, button, open_dialog, row
from ponkan.desktop.widgets.messages import documents_folder, file_kinds, save_dialog
from ponkan.desktop.widgets.notation import (
    join_items,
    read_number,
    read_value,
    split_items,
    written,
)
from ponkan.streams.engine.stream_file import absolute
from ponkan.streams.language import _

_STEPS: dict[int, int] = {Qt.Key.Key_Up: 1, Qt.Key.Key_Down: -1}


@for_type(lambda kind: kind is bool)
class TickEditor(Editor):
    """It carries its own title. An optional one has a third state, for "automatic"."""

    def build(self) -> None:
        self.box = QCheckBox(_(self.info.title))
        self.box.setTristate(is_optional(self.info.annotation))
        self.box.clicked.connect(self.edited)
        self.hold(self.box)

    def value(self) -> bool | None:
        undecided = self.box.checkState() == Qt.CheckState.PartiallyChecked
        return None if undecided else self.box.isChecked()

    def set_value(self, value: bool | None) -> None:
        states = {True: Qt.CheckState.Checked, False: Qt.CheckState.Unchecked}
        self.box.setCheckState(Qt.CheckState.PartiallyChecked if value is None else states[value])


@for_type(lambda kind: bool(choices_of(kind)))
class ChoiceEditor(Editor):
    """One of several choices, in a drop-down list."""

    def build(self) -> None:
        self._choices = listed_choices(self.info.annotation)
        self.combo = Combo()
        self.combo.addItems([label_of(self.info, choice) for choice in self._choices])
        self.combo.activated.connect(self.edited)
        self.hold(self.combo)

    def value(self) -> Any:
        return self._choices[self.combo.currentIndex()]

    def set_value(self, value: Any) -> None:
        self.combo.setCurrentIndex(self._choices.index(value) if value in self._choices else -1)

    def show_found(self, text: str) -> None:
        told = with_found(label_of(self.info, self.info.default), text)
        self.combo.setItemText(self._choices.index(self.info.default), told)


@for_type(lambda kind: bool(item_type(kind) and choices_of(item_type(kind))))
class ChoicesEditor(Editor):
    """Any number of choices, each with a tick box."""

    def build(self) -> None:
        self.boxes: dict[Any, QCheckBox] = {}
        layout = QGridLayout()
        layout.setContentsMargins(0, 4, 0, 4)
        for index, choice in enumerate(choices_of(item_type(bare(self.info.annotation)))):
            self.boxes[choice] = box = QCheckBox(label_of(self.info, choice))
            box.clicked.connect(self.edited)
            layout.addWidget(box, index // 2, index % 2)
        self.setLayout(layout)
        self.setAccessibleName(_(self.info.title))

    def value(self) -> tuple[Any, ...]:
        return tuple(choice for choice, box in self.boxes.items() if box.isChecked())

    def set_value(self, value: Any) -> None:
        for choice, box in self.boxes.items():
            box.setChecked(choice in (value or ()))


class LineEditor(Editor):
    """One line of text. Left empty, an optional setting is None."""

    def build(self) -> None:
        self.line = QLineEdit()
        self.line.textEdited.connect(self.edited)
        self.show_found("")
        self.hold(self.line)

    def read(self, text: str) -> Any:
        return text

    def write(self, value: Any) -> str:
        return written(value)

    def value(self) -> Any:
        text = self.line.text()
        return None if not text.strip() and is_optional(self.info.annotation) else self.read(text)

    def set_value(self, value: Any) -> None:
        self.line.setText(self.write(value))

    def show_found(self, text: str) -> None:
        is_automatic = text or is_optional(self.info.annotation)
        self.line.setPlaceholderText(with_found(_("Automatic"), text) if is_automatic else "")


@for_type(lambda kind: kind in (int, float))
class NumberEditor(LineEditor):
    """Not a spin box, which holds only 32 bits and quietly alters what is out of bounds."""

    def build(self) -> None:
        super().build()
        self.line.setMaximumWidth(self.fontMetrics().horizontalAdvance("0") * 24)
        cast(QBoxLayout, self.layout()).addStretch()

    def read(self, text: str) -> Any:
        return read_number(text)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        number = self.value()
        whole = bare(self.info.annotation) is int and isinstance(number, int)
        if whole and event.key() in _STEPS:
            bounds, number = self.info.bounds, number + _STEPS[event.key()]
            self.set_value(min(max(number, bounds.get("ge", number)), bounds.get("le", number)))
            self.edited.emit()
        else:
            super().keyPressEvent(event)


@for_type(is_scalar)
class TextEditor(LineEditor):
    """Text, or a value that may be text or a number."""

    def read(self, text: str) -> Any:
        return text if bare(self.info.annotation) is str else read_value(text)


@for_type(lambda kind: is_scalar(item_type(kind)))
class ListEditor(LineEditor):
    """Values with commas between them."""

    def read(self, text: str) -> tuple[Any, ...]:
        kind = item_type(bare(self.info.annotation))
        if kind in (int, float):
            return tuple(map(read_number, re.findall(r"[^\s,，、;；\[\]()]+", text)))
        items = split_items(text)
        return tuple(items if kind is str else map(read_value, items))

    def write(self, value: Any) -> str:
        return join_items(value or ())

    def show_found(self, text: str) -> None:
        self.line.setPlaceholderText(text or _("Separate with commas"))


@for_hint("multiline")
class MultilineEditor(Editor):
    """Text of several lines, such as a query."""

    def build(self) -> None:
        self.text = QPlainTextEdit()
        self.text.setTabChangesFocus(True)
        self.text.setFixedHeight(6 * self.fontMetrics().lineSpacing() + 16)
        self.text.textChanged.connect(self.edited)
        self.hold(self.text)

    def value(self) -> str:
        return self.text.toPlainText()

    def set_value(self, value: str) -> None:
        with QSignalBlocker(self.text):
            self.text.setPlainText(value)


@for_hint("open_file", "save_file", "update_file")
class FileEditor(LineEditor):
    """A path to type or browse to. A relative one starts from the stream's folder."""

    def build(self) -> None:
        self.line = QLineEdit()
        self.line.textEdited.connect(self.edited)
        self.browse = button(_("Browse…"), self._browse)
        self.hold(self.line, row(self.line, self.browse))

    def read(self, text: str) -> str:
        # Windows' "Copy as path" puts quotes around it.
        typed = text.strip().strip('"')
        return absolute(typed, self.draft.document.folder or Path.cwd()) if typed else ""

    def _browse(self) -> None:
        hint, title = self.info.hint, _(self.info.title)
        kinds = [*file_kinds(hint.file_types), _("All files (*)")]
        start = self.value() or self.draft.document.folder or documents_folder()
        if hint.editor == "open_file":
            chooser = QFileDialog(self, title, str(start), ";;".join(kinds))
            chooser.setFileMode(QFileDialog.FileMode.ExistingFile)
        else:
            chooser = save_dialog(self, title, Path(start), kinds)
            chooser.setOption(QFileDialog.Option.DontConfirmOverwrite, hint.editor == "update_file")
        chooser.fileSelected.connect(self._chosen)
        open_dialog(chooser)

    def _chosen(self, path: str) -> None:
        self.set_value(str(Path(path)))
        self.line.setFocus()  # or Enter would browse again
        self.edited.emit()


@for_hint("sheet")
class SheetEditor(Editor):
    """One of a workbook's sheets, from those that the page offers."""

    def build(self) -> None:
        self._sheets: Sequence[str] = ()
        self.combo = Combo()
        self.combo.addItem(_("Automatic"), "")
        self.combo.activated.connect(self.edited)
        self.hold(self.combo)

    def value(self) -> str:
        return self.combo.currentData()

    def set_value(self, value: str) -> None:
        """A sheet that the file lacks stays listed, so that the setting is not lost."""
        while self.combo.count() > 1:
            self.combo.removeItem(1)
        for name in filter(None, dict.fromkeys([*self._sheets, value])):
            self.combo.addItem(name, name)
        self.combo.setCurrentIndex(self.combo.findData(value))

    def offer(self, sheets: Sequence[str]) -> None:
        if sheets != self._sheets:
            self._sheets = sheets
            self.set_value(self.value())

    def show_found(self, text: str) -> None:
        self.combo.setItemText(0, with_found(_("Automatic"), text))
