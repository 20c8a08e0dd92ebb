"""Ways to tell or ask the user something: banners, questions and file dialogs."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from PySide6.QtCore import QStandardPaths, Qt
from PySide6.QtWidgets import QFileDialog, QFrame, QLabel, QMessageBox, QWidget

from ponkan.desktop.widgets.icons import icon
from ponkan.desktop.widgets.kit import (
    Paragraph,
    breakable,
    button,
    icon_button,
    row,
    set_role,
)
from ponkan.streams.language import _

Role = QMessageBox.ButtonRole


def message_box(parent: QWidget, text: str, detail: str) -> QMessageBox:
    """A box of plain text, with no icon."""
    box = QMessageBox(QMessageBox.Icon.NoIcon, "Ponkan", breakable(text), parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setInformativeText(detail)
    return box


def ask(parent: QWidget, question: str, detail: str, answers: Mapping[str, Role]) -> str:
    """The answer chosen, or empty for Cancel. Enter takes the one that accepts, or else Cancel."""
    box = message_box(parent, question, detail)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    buttons = {box.addButton(text, role): text for text, role in answers.items()}
    for made, text in buttons.items():
        if answers[text] == Role.AcceptRole:
            set_role(made, "primary")
            box.setDefaultButton(made)
    if layout := box.layout():
        layout.setContentsMargins(16, 20, 22, 18)
    box.exec()
    box.deleteLater()
    return next((text for made, text in buttons.items() if made is box.clickedButton()), "")


class Banner(QFrame):
    """A message across the top that waits to be read, and blocks nothing."""

    def __init__(self) -> None:
        super().__init__()
        self._level = ""
        self._icon = QLabel()
        self._text = Paragraph()
        self._offer: Callable[[], object] | None = None
        self.button = button("", self._take_offer)
        close = icon_button(_("Dismiss"), "close", self.hide)
        self.setLayout(
            row(self._icon, (self._text, 1), self.button, close, spacing=10, margins=(14, 8, 8, 8))
        )
        self.hide()

    @property
    def text(self) -> str:
        return "" if self.isHidden() else self._text.text()

    def say(
        self,
        text: str,
        level: str = "error",
        offer: tuple[str, Callable[[], object]] | None = None,
    ) -> None:
        """`level` is "error", "warning" or "info"; `offer` is a button's text and action."""
        set_role(self, f"{level}-banner")
        self._level = level
        self._icon.setPixmap(icon(level).pixmap(18, 18))
        self._text.setText(text)
        self.setAccessibleName(text)
        title, self._offer = offer or ("", None)
        self.button.setText(title)
        self.button.setVisible(bool(offer))
        self.show()

    def withdraw(self, level: str) -> None:
        if level == self._level:
            self.hide()

    def _take_offer(self) -> None:
        self.hide()
        if self._offer:
            self._offer()


class Notice(QFrame):
    """A strip across a window, which says what has changed and offers the remedy."""

    def __init__(self, remedy: str, apply_remedy: Callable[[], object] | None = None) -> None:
        """With no remedy to apply, its button closes it."""
        super().__init__()
        self.setProperty("role", "notice")
        self.label = Paragraph()
        self.button = button(remedy, apply_remedy or (lambda: self.say("")))
        self.button.setAutoDefault(False)
        self.setLayout(row((self.label, 1), self.button, spacing=6, margins=(16, 6, 10, 6)))
        self.hide()

    def say(self, text: str, has_remedy: bool = True) -> None:
        """Empty text hides it."""
        self.label.setText(text)
        self.button.setVisible(has_remedy)
        self.setVisible(bool(text))

    def say_staleness(self, has_node: bool, is_current: bool) -> None:
        """Say if what a window shows is out of date, or its node has been deleted."""
        if not has_node:
            self.say(_("The node that made this report has been deleted."), False)
        elif is_current:
            self.say("")
        else:
            self.say(_("Out of date: settings or data have changed since this was made."))


def documents_folder() -> Path:
    """Where a file dialog starts when nothing tells of a better place."""
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    return Path(documents) if Path(documents).is_dir() else Path.home()


def save_dialog(parent: QWidget, title: str, start: Path, kinds: list[str]) -> QFileDialog:
    """A dialog that asks where to write. `start` is a file to suggest, or only a folder.

    `kinds` are its filters, such as "PDF (*.pdf)". It adds the kind's suffix itself, so that it
    asks about the file that is really replaced.
    """
    dialog = QFileDialog(parent, title, str(start), ";;".join(kinds))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(_suffix(kinds[0]))
    dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(_suffix(kind)))
    dialog.finished.connect(dialog.deleteLater)
    return dialog


def choose_new_file(parent: QWidget, title: str, start: Path, kinds: list[str]) -> Path | None:
    """Ask where to write, and wait for the answer, which is None for Cancel."""
    dialog, chosen = save_dialog(parent, title, start, kinds), list[Path]()
    dialog.fileSelected.connect(lambda path: chosen.append(Path(path)))
    dialog.exec()
    return chosen[0] if chosen else None


def file_kinds(kinds: Iterable[tuple[str, str]]) -> list[str]:
    """A file dialog's filters, from untranslated names and their patterns."""
    return [f"{_(name)} ({patterns})" for name, patterns in kinds]


def may_replace(parent: QWidget, path: Path) -> bool:
    """True if there is no such file, or the user agrees to replace it."""
    question = _("Replace {files}?", files=[path.name])
    return not path.exists() or bool(
        ask(parent, question, "", {_("Replace"): Role.DestructiveRole})
    )


def _suffix(kind: str) -> str:
    return next(iter(re.findall(r"\*\.(\w+)", kind)), "")
