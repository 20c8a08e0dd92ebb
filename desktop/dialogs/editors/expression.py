"""Editors for a CLEM expression, which colour and complete it and underline a mistake."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection
from itertools import accumulate

from PySide6.QtCore import QEvent, QSignalBlocker, QSize, QStringListModel, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QInputMethodEvent,
    QKeyEvent,
    QSyntaxHighlighter,
    QTextCharFormat,
    QTextCursor,
)
from PySide6.QtWidgets import QCompleter, QDialog, QPlainTextEdit, QTextEdit

from ponkan.desktop.dialogs.editors.base import Editor, for_hint
from ponkan.desktop.widgets.kit import ENTER_KEYS, fixed_font, tooltip
from ponkan.desktop.widgets.theme import colours
from ponkan.desktop.worker.dialog_jobs import Formula
from ponkan.streams.clem.catalog import FUNCTIONS
from ponkan.streams.clem.errors import ClemError, Span
from ponkan.streams.clem.expression import check, written
from ponkan.streams.clem.node import ExpressionSettings, kind_of
from ponkan.streams.clem.parsing import LONGEST
from ponkan.streams.clem.tokens import KEYWORDS, Token, tokens
from ponkan.streams.parameters import PREFIX
from ponkan.streams.reports.heat import mixed
from ponkan.streams.schema import Schema

_MOST_OFFERS = 200
# The theme has no blue, and fields should not look like keywords or like errors.
_FIELD_COLOURS = {False: "#1f5fae", True: "#7fb2f0"}


@for_hint("expression")
class ExpressionEditor(Editor):
    """Edits an expression of several lines, and checks it against the incoming fields."""

    large = True

    def build(self) -> None:
        self.box = ExpressionBox(one_line=not self.large)
        self.error: ClemError | None = None
        if self.large:
            self.box.setMinimumHeight(self.sizeHint().height())
        self.box.edited.connect(self.edited)
        self.box.edited.connect(self.refresh)
        self.hold(self.box)

    def sizeHint(self) -> QSize:
        return QSize(300, self.box.fontMetrics().lineSpacing() * 2 + 22)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def value(self) -> str:
        return self.box.text()

    def set_value(self, value: str) -> None:
        self.box.set_text(value)
        self.refresh()

    def formula(self) -> Formula:
        settings = self.draft.settings
        fields = settings.each_field() if isinstance(settings, ExpressionSettings) else ()
        return Formula(self.value(), next(iter(fields), None), kind_of(self.info.name))

    def refresh(self) -> None:
        parameters, formula = self.draft.document.graph.parameters, self.formula()
        schema = next(iter(self.draft.schemas), Schema(complete=False))
        self.box.know(dict.fromkeys([*schema.names, *(PREFIX + name for name in parameters)]))
        self.error = None
        try:
            if formula.text.strip():
                check(formula.text, schema, parameters, formula.current, formula.kind)
        except ClemError as error:
            self.error = error
        self.box.underline(self.error.span if self.error else None)
        self.box.setToolTip(tooltip(self.error.problem) if self.error else "")


@for_hint("expression_line")
class ExpressionLineEditor(ExpressionEditor):
    """Edits an expression on one line, as in a table's cell."""

    large = False


def insertion(name: str) -> str:
    """What is typed for a function or operator."""
    function = FUNCTIONS[name]
    if function.usage.endswith(")"):
        return f"{name}()"
    return f" {name} " if function.arguments else name


def _qt_places(text: str) -> list[int]:
    """Each character's position as Qt counts, where a rare Chinese character takes two."""
    return [0, *accumulate(1 + (character > "\uffff") for character in text)]


class _Highlighter(QSyntaxHighlighter):
    """Goes by the whole text, since a comment or a text may run over lines."""

    runs: Collection[tuple[int, int, QColor]] = ()

    def highlightBlock(self, _text: str) -> None:
        first, size = self.currentBlock().position(), self.currentBlock().length()
        for start, end, colour in self.runs:
            if start < first + size and end > first:
                self.setFormat(max(start - first, 0), end - max(start, first), colour)


class ExpressionBox(QPlainTextEdit):
    """A text box that colours CLEM, completes names, and underlines a mistake."""

    edited = Signal()

    def __init__(self, one_line: bool = False) -> None:
        super().__init__()
        self._one_line = one_line
        self._text = ""
        self._names: Collection[str] = ()
        self._highlighter = _Highlighter(self.document())
        self._offers = QStringListModel(self)
        self.completer = QCompleter(self._offers, self)
        self.completer.setWidget(self)
        self.completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self.completer.activated[str].connect(self._complete)  # type: ignore[index]
        self.setFont(fixed_font(self.font()))
        self.setTabChangesFocus(True)
        if one_line:
            self.document().setDocumentMargin(1)
            self.setLineWrapMode(self.LineWrapMode.NoWrap)
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.textChanged.connect(self._changed)

    def text(self) -> str:
        # toPlainText would turn a no-break space inside a value into an ordinary one.
        return self.document().toRawText().replace("\u2029", "\n")

    def set_text(self, text: str) -> None:
        with QSignalBlocker(self):
            self.setPlainText(text)
            self.moveCursor(QTextCursor.MoveOperation.End)
        self._text = self.text()
        self._colour()

    def know(self, names: Collection[str]) -> None:
        """The fields, and the parameters with their prefix."""
        if names != self._names:
            self._names = names
            self._colour()

    def underline(self, span: Span | None) -> None:
        marks = []
        if span:
            places, theme = _qt_places(self._text), colours()
            start, end = (places[min(at, len(self._text))] for at in span)
            cursor, look = QTextCursor(self.document()), QTextCharFormat()
            cursor.setPosition(start)
            cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
            look.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
            look.setUnderlineColor(QColor(theme.error))
            look.setBackground(QColor(mixed(theme.surface, theme.error, 0.14)))
            marks.append(mark := QTextEdit.ExtraSelection())
            mark.cursor, mark.format = cursor, look
        self.setExtraSelections(marks)

    def put(self, text: str) -> None:
        """Type at the cursor. A function's brackets go round what is selected, or stay open."""
        cursor = self.textCursor()
        selected = cursor.selectedText()
        is_call = text.endswith("()")
        before = self.document().characterAt(cursor.selectionStart() - 1)
        gap = " " if (before.isalnum() or before == "'") and text[0] != " " else ""
        cursor.insertText(gap + (f"{text[:-1]}{selected})" if is_call else text))
        if is_call and not selected:
            cursor.movePosition(QTextCursor.MoveOperation.Left)
        self.setTextCursor(cursor)
        self.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        popup, key = self.completer.popup(), event.key()
        is_offering = popup is not None and popup.isVisible()
        with_control = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        if is_offering and key in (*ENTER_KEYS, Qt.Key.Key_Tab, Qt.Key.Key_Escape):
            event.ignore()  # the completer takes it
        elif key in ENTER_KEYS and with_control and isinstance(dialog := self.window(), QDialog):
            dialog.accept()
        elif key in ENTER_KEYS and self._one_line:
            event.ignore()  # the table takes it
        elif with_control and key in (Qt.Key.Key_J, Qt.Key.Key_Space):
            # Where Chinese is typed, Ctrl+Space switches the input method and never arrives.
            self._offer(asked=True)
        else:
            super().keyPressEvent(event)
            if is_offering or (event.text().strip() and event.text().isprintable()):
                self._offer()

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        super().inputMethodEvent(event)
        if event.commitString():
            self._offer()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange:
            self._colour()

    def _changed(self) -> None:
        if self.text() != self._text:  # colouring counts as a change too
            self._text = self.text()
            self._colour()
            self.edited.emit()

    def _colour(self) -> None:
        places = _qt_places(self._text)
        self._highlighter.runs = [
            (places[token.span[0]], places[token.span[1]], QColor(colour))
            for token in tokens(self._text[:LONGEST])
            if (colour := self._colour_of(token))
        ]
        self._highlighter.rehighlight()

    def _colour_of(self, token: Token) -> str:
        theme = colours()
        if token.kind in ("name", "quoted") and token.value in self._names:
            return _FIELD_COLOURS[theme.is_dark]
        if token.kind == "keyword" or (token.kind == "name" and token.value in FUNCTIONS):
            return theme.accent
        by_kind = dict.fromkeys(("text", "quoted", "number"), theme.good)
        return theme.muted if token.kind == "comment" else by_kind.get(token.kind, "")

    def _word(self) -> tuple[str, int]:
        """The name being typed, without its opening quote, and where it starts for Qt."""
        places = _qt_places(self._text)
        at = bisect_right(places, self.textCursor().position()) - 1
        last = next(reversed(list(tokens(self._text[: min(at, LONGEST)]))), None)
        if last is None or last.span[1] != at:
            return "", places[at]
        is_quoting = last.kind == "unclosed" and last.value[0] in "'‘’"
        if is_quoting or last.kind in ("name", "keyword") or last.value in ("@", "$"):
            return self._text[last.span[0] + is_quoting : at], places[last.span[0]]
        return "", places[at]

    def _offer(self, asked: bool = False) -> None:
        typed, _start = self._word()
        word, popup = typed.casefold(), self.completer.popup()
        functions = {name: insertion(name).strip() for name in FUNCTIONS if name[-1].isalnum()}
        words = functions | {keyword: keyword for keyword in KEYWORDS}
        names = [name for name in self._names if word in name.casefold()]
        names.sort(key=lambda name: not name.removeprefix(PREFIX).casefold().startswith(word))
        offers = list(map(written, names[:_MOST_OFFERS]))
        offers += [
            text for name, text in words.items() if name.lower().startswith((word, "@" + word))
        ]
        # A finished word is left in peace, so that Enter does not swap it for a longer one.
        is_wanted = asked or (word and typed not in offers)
        if popup is None:
            return
        if not (offers and is_wanted):
            popup.hide()
            return
        self._offers.setStringList(offers)
        place = self.cursorRect()
        place.setWidth(popup.sizeHintForColumn(0) + 40)
        self.completer.complete(place)
        popup.setCurrentIndex(self.completer.completionModel().index(0, 0))

    def _complete(self, text: str) -> None:
        cursor = self.textCursor()
        cursor.setPosition(self._word()[1], QTextCursor.MoveMode.KeepAnchor)
        cursor.removeSelectedText()
        self.setTextCursor(cursor)
        self.put(text)
