"""The form that a node's settings describe."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QToolButton, QWidget

from ponkan.desktop.dialogs.draft import Draft
from ponkan.desktop.dialogs.editors.registry import make_editor
from ponkan.desktop.dialogs.editors.simple import TickEditor
from ponkan.desktop.dialogs.widgets import Label, column, tip
from ponkan.streams.language import _
from ponkan.streams.settings import SettingInfo, describe_settings


class _Row(QWidget):
    """An editor over its help, which gives way to what is wrong with it."""

    def __init__(self, info: SettingInfo, draft: Draft, brief: bool) -> None:
        super().__init__()
        self.info = info
        self.editor = make_editor(info, draft)
        self.held: Any = object()
        self._help = "" if brief else _(info.help)
        self.title = Label("" if isinstance(self.editor, TickEditor) else _(info.title), wrap=False)
        self.title.setBuddy(self.editor)
        self.note = Label(self._help, "muted")
        if brief:
            self.title.setToolTip(tip(_(info.help)))
            self.setToolTip(tip(_(info.help)))
        if self.editor.large:
            layout = column(self.title, self.note, self.editor, spacing=4)
            layout.setStretchFactor(self.editor, 1)
        else:
            layout = column(self.editor, self.note, spacing=3)
            self.title.setMinimumHeight(min(self.editor.sizeHint().height(), 30))
        self.setLayout(layout)

    def complain(self, problem: str) -> None:
        self.note.say(problem or self._help, "error" if problem else "muted")


class Form(QWidget):
    """`without` names settings that are edited elsewhere; `brief` moves help into tooltips."""

    def __init__(self, draft: Draft, without: Collection[str] = (), brief: bool = False) -> None:
        super().__init__()
        self._draft = draft
        infos = [
            info
            for info in describe_settings(draft.node.kind.settings_type)
            if info.hint.editor != "hidden" and info.name not in without
        ]
        self.rows = {
            info.name: _Row(info, draft, brief)
            for info in sorted(infos, key=lambda info: info.hint.expert)
        }
        self.expert = QToolButton(self)
        self._layout = QFormLayout(self)
        self._lay_out(10 if brief else 14)
        self._load()
        values = draft.values
        self.expert.setChecked(any(i.hint.expert and values[i.name] != i.default for i in infos))
        self.expert.toggled.connect(self._show_rows)
        draft.reloaded.connect(self._load)
        draft.checked.connect(self._check)
        self._check()

    def _lay_out(self, spacing: int) -> None:
        layout = self._layout
        layout.setContentsMargins(20, 16, 20, 16)
        layout.setVerticalSpacing(spacing)
        layout.setHorizontalSpacing(16)
        layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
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
        if not self.rows:
            layout.addRow(Label(_("This node has nothing to set."), "muted"))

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
        for row in self.rows.values():
            wanted = row.info.applies(values) and (is_open or not row.info.hint.expert)
            self._layout.setRowVisible(row, wanted)
        infos = (row.info for row in self.rows.values())
        self.expert.setVisible(any(info.hint.expert and info.applies(values) for info in infos))
        self.expert.setArrowType(Qt.ArrowType.DownArrow if is_open else Qt.ArrowType.RightArrow)
