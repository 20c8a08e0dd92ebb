"""The question before a Python file is run, which shows all of it."""

from __future__ import annotations

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from ponkan.desktop.widgets.kit import (
    Paragraph,
    breakable,
    button,
    dialog_buttons,
    dialog_column,
    fit_on_screen,
    fixed_font,
    named,
)
from ponkan.streams.consent import Code
from ponkan.streams.language import _


class CodeQuestion(QDialog):
    """Enter declines, so that nobody agrees in passing."""

    def __init__(self, code: Code, parent: QWidget | None) -> None:
        super().__init__(parent)
        self.setWindowTitle(_("Run this Python file?"))
        self.text = named(QPlainTextEdit(code.text, readOnly=True), _("Python file"))
        self.text.setFont(fixed_font(self.font()))
        self.agree, self.cancel = button(_("Run It")), button(_("Cancel"))
        warning = _(
            "It can do anything that you can on this computer, such as read, send or delete your "
            "files. Run it only if you trust it. You will be asked again if it changes."
        )
        parts = Paragraph(warning), (self.text, 1), dialog_buttons(self, self.agree, self.cancel)
        self.setLayout(dialog_column(self, breakable(code.path), *parts))
        self.agree.setAutoDefault(False)
        self.cancel.setDefault(True)
        fit_on_screen(self, QSize(760, 560))
