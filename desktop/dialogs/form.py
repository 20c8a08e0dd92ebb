"""The form that a node's settings describe, and the page of its dialog that holds it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QTabWidget, QToolButton, QWidget

from ponkan.desktop.dialogs.draft import Draft
from ponkan.desktop.dialogs.editors.base import make_editor
from ponkan.desktop.dialogs.editors.simple import TickEditor
from ponkan.desktop.widgets.kit import Label, Message, column, form_layout, scroll_area
from ponkan.streams.language import _
from ponkan.streams.settings import SettingInfo, describe_settings

_LAYOUT_MS = 50
_WIDTH = 640
_SCROLL_BAR = 16


class _Row(QWidget):
    """An editor over its help, which gives way to what is wrong with it."""

    def __init__(self, info: SettingInfo, draft: Draft, form: QWidget) -> None:
        super().__init__(form)
        self.info = info
        self.editor = make_editor(info, draft)
        self.held: Any = object()
        self.help = _(info.help)
        self.title = Message(
            "" if isinstance(self.editor, TickEditor) else _(info.title), wrap=False
        )
        self.title.setBuddy(self.editor)
        self.note = Message(self.help, "muted")
        if self.editor.large:
            self.setLayout(column(self.title, self.note, (self.editor, 1), spacing=4))
        else:
            self.setLayout(column(self.editor, self.note, spacing=3))
            self.editor.ensurePolished()
            self.title.setFixedHeight(min(self.editor.sizeHint().height(), 32))

    def complain(self, problem: str) -> None:
        self.note.say(problem or self.help, "error" if problem else "muted")


class Form(QWidget):
    """A row for each setting that applies, kept in step with a draft. Expert ones fold away."""

    rearranged = Signal()  # other rows are in view

    def __init__(self, draft: Draft, page: QWidget) -> None:
        """The page lays out `area`, in which this scrolls."""
        super().__init__()
        self._layout = form_layout(self)
        self.area = scroll_area(self, page)
        self.area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._draft = draft
        self._left_out: set[str] = set()
        self._in_view: set[str] = set()
        infos = [
            info
            for info in describe_settings(draft.node.kind.settings_type)
            if info.hint.editor != "hidden"
        ]
        # Made in the order in which Tab visits them.
        self.rows = {info.name: _Row(info, draft, self) for info in infos if not info.hint.expert}
        self.expert = QToolButton(self)
        self.rows |= {info.name: _Row(info, draft, self) for info in infos if info.hint.expert}
        self._lay_out()
        self._load()
        values = draft.values
        self.expert.setChecked(any(i.hint.expert and values[i.name] != i.default for i in infos))
        self.expert.toggled.connect(self._show_rows)
        self.expert.clicked.connect(lambda: QTimer.singleShot(_LAYOUT_MS, self, self._reveal))
        draft.reloaded.connect(self._load)
        draft.checked.connect(self._check)
        self._check()

    def leave_out(self, names: Iterable[str]) -> None:
        """Hide settings that have no bearing just now."""
        self._left_out = set(names)
        self._show_rows()

    def _lay_out(self) -> None:
        layout = self._layout
        layout.setContentsMargins(20, 16, 20, 16)
        layout.setVerticalSpacing(14)
        layout.setHorizontalSpacing(16)

        layout.setLabelAlignment(Qt.AlignmentFlag.AlignLeft)
        self.expert.setText(_("Expert settings"))
        self.expert.setAccessibleName(_("Expert settings"))
        self.expert.setCheckable(True)
        self.expert.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.expert.hide()
        for name, row in self.rows.items():
            if row.info.hint.expert and layout.indexOf(self.expert) < 0:
                layout.addRow(self.expert)
            if row.editor.large:
                layout.addRow(row)
            else:
                layout.addRow(row.title, row)
            row.editor.edited.connect(partial(self._edited, name))
        if len(self.rows) == 1 and (only := next(iter(self.rows.values()))).editor.large:
            only.title.hide()
            only.help = ""  # the node's own says as much
        if not self.rows:
            layout.addRow(Label(_("This node has nothing to set."), "muted"))

    def _reveal(self) -> None:
        """Bring the expert settings up as they open."""
        if self.expert.isChecked():
            self.area.verticalScrollBar().setValue(self.expert.y() - self.area.height() // 4)

    def _edited(self, name: str) -> None:
        row = self.rows[name]
        row.held = row.editor.value()
        self._draft.set(name, row.held)

    def _load(self) -> None:
        values = self._draft.values
        for name, row in self.rows.items():
            if values[name] != row.held:
                row.held = values[name]
                row.editor.set_value(row.held)

    def _check(self) -> None:
        problem = self._draft.problem
        for name, row in self.rows.items():
            row.editor.refresh()
            row.complain(problem.problem if problem and problem.setting == name else "")
        self._show_rows()

    def _show_rows(self) -> None:
        values, is_open = self._draft.values, self.expert.isChecked()
        infos = [row.info for name, row in self.rows.items() if name not in self._left_out]
        infos = [info for info in infos if info.applies(values)]
        in_view = {info.name for info in infos if is_open or not info.hint.expert}
        self.expert.setVisible(any(info.hint.expert for info in infos))
        if in_view != self._in_view or not in_view:
            self._in_view = in_view
            for name, row in self.rows.items():
                self._layout.setRowVisible(row, name in in_view)
            self.rearranged.emit()
        self.expert.setArrowType(Qt.ArrowType.DownArrow if is_open else Qt.ArrowType.RightArrow)


class Page(QWidget):
    """The form alone. A node that has more to show gets a subclass, listed in `node_dialog`."""

    def __init__(self, draft: Draft, tabs: QTabWidget) -> None:
        super().__init__()
        # Before it is filled: Qt styles every widget afresh whenever one above it changes parent.
        tabs.addTab(self, _("Settings"))
        self.draft = draft
        self.build()

    def build(self) -> None:
        self.form = Form(self.draft, self)
        self.setLayout(column(self.form.area))

    def room(self) -> tuple[int, int]:
        """The width and height that would show it all."""
        rooms = [row.editor.room for row in self.form.rows.values()]
        width = max([_WIDTH, *(room[0] for room in rooms)])
        wrapped = self.form.heightForWidth(width - _SCROLL_BAR)
        height = wrapped if wrapped > 0 else self.form.sizeHint().height()
        return width, max([height, *(room[1] for room in rooms)])

    def stop(self) -> None:
        """The dialog is closing."""
