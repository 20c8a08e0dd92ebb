"""The Source dialog: the start of the file, beside each decision that was made about it."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Any, cast, get_args

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QSizePolicy

from ponkan.desktop.dialogs.editors.base import choices_of, label_of
from ponkan.desktop.dialogs.editors.sheet import SheetEditor
from ponkan.desktop.dialogs.form import Form
from ponkan.desktop.dialogs.page import Page
from ponkan.desktop.dialogs.source_table import SourceTable
from ponkan.desktop.dialogs.widgets import Label, button, column, row, tip
from ponkan.desktop.worker.client import Job
from ponkan.desktop.worker.file_start import FileStart, file_start
from ponkan.nodes.reading.formats import FORMATS, format_named
from ponkan.nodes.reading.options import SourceSettings
from ponkan.streams.language import _
from ponkan.streams.settings import Settings, describe_settings

_INFO = {info.name: info for info in describe_settings(SourceSettings)}
_DECISIONS = ("sheet", "encoding", "separator", "widths", "header_row", "decimal", "date_order")
_BY_FORMAT = {name for kind in FORMATS for name in kind.settings}
_PAUSE_MS = 150
_MOST_NOTES = 3


class SourcePage(Page):
    def build(self) -> None:
        self.start: FileStart | None = None
        self._asked: Settings | None = None
        self._job: Job | None = None
        # The file that was last read, and its decisions, which outlast a setting that fails.
        self._last: tuple[str, dict[str, Any]] = ("", {})
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._read)
        self.form = Form(self.draft)
        storage = _INFO["storage"]
        choices = choices_of(get_args(storage.annotation)[1])
        self.table = SourceTable({choice: label_of(storage, choice) for choice in choices})
        self.table.storage_chosen.connect(self._choose_storage)
        self.caption, self.notes, self.instead = Label(role="muted"), Label(), Label()
        self.instead.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._card = QFrame()
        self._card.setProperty("role", "card")
        self._card.setLayout(column(self.instead))
        self._card.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.instead.setMargin(32)
        self.reset = button(_("Reset storage"))
        self.reset.clicked.connect(lambda: self.draft.set("storage", {}))

        settings = self.form.scrolling()
        settings.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 76)
        below = row(self.caption, self.reset)
        below.setStretchFactor(self.caption, 1)
        beside = column(self.table, self._card, below, self.notes)
        beside.setContentsMargins(4, 16, 20, 12)
        layout = row(settings, beside, spacing=0)
        layout.setStretchFactor(beside, 1)
        self.setLayout(layout)
        self._show_instead(_("Reading the file…"), "muted")
        self.draft.checked.connect(self._follow)
        self._follow()

    def room(self) -> tuple[int, int]:
        return 1240, 560

    def stop(self) -> None:
        self._pause.stop()
        if self._job:
            self.draft.document.worker.cancel(self._job)
        self._job = None

    def _follow(self) -> None:
        chosen = self.draft.values["storage"]
        self.table.show_chosen(chosen)
        self.reset.setVisible(bool(chosen))
        if self.draft.settings != self._asked:
            self._asked = self.draft.settings
            self.stop()
            self._pause.start()
        self._show_judged_storage()

    def _read(self) -> None:
        if not self.draft.settings.paths():
            self._show_instead(_("Choose a file, and its first rows appear here."), "muted")
            return
        self._job = self.draft.document.worker.submit(file_start, self.draft.settings)
        self._job.done.connect(self._arrived)
        self._job.failed.connect(self._failed)

    def _arrived(self, start: FileStart) -> None:
        if self.sender() is not self._job:
            return
        self.start = start
        self._card.hide()
        self.table.show()
        self.table.show_rows(start.schema.fields, start.rows)
        self._show_judged_storage()
        self._last = self.draft.values["path"], start.decisions
        self._offer_settings()
        self._show_decisions(start.decisions)
        self.caption.say(
            _(
                "The first {count:row|rows}. Click a heading to change its storage. A run judges "
                "from all the rows.",
                count=len(start.rows),
            )
        )
        notes = sorted(start.notes, key=lambda note: note.level != "warning")
        texts = [note.text for note in notes]
        is_grave = any(note.level == "warning" for note in notes)
        self.notes.say("\n".join(texts[:_MOST_NOTES]), "warning" if is_grave else "muted")
        self.notes.setToolTip(tip("\n".join(texts[:20])))

    def _failed(self, text: str, trace: str) -> None:
        if trace:
            logging.error(trace)
        if self.sender() is self._job:
            self._show_instead(text, "error")

    def _show_instead(self, text: str, role: str) -> None:
        self.start = None
        for widget in (self.table, self.caption, self.notes):
            widget.hide()
        self._card.show()
        self.instead.say(text, role)
        self._show_decisions({})
        self._offer_settings()

    def _offer_settings(self) -> None:
        """Only those that bear on this kind of file."""
        values = self.draft.values
        known = self._last[1] if self._last[0] == values["path"] else {}
        offered = set(known.get("settings", format_named(Path(values["path"])).settings))
        if "fixed" not in (values["separator"], known.get("separator")) and not values["widths"]:
            offered.discard("widths")
        self.form.leave_out(_BY_FORMAT - offered)
        cast(SheetEditor, self.form.rows["sheet"].editor).offer(known.get("sheets", []))

    def _show_judged_storage(self) -> None:
        """Once the whole file has been read, its verdict replaces that of the first rows."""
        judged = self.draft.step.schema
        if self.start and self.draft.step.fitted and judged.names == self.start.schema.names:
            self.table.rows.fields = judged.fields
            self.table.horizontalHeader().viewport().update()

    def _show_decisions(self, decisions: dict[str, Any]) -> None:
        for name in _DECISIONS:
            info, found = _INFO[name], decisions.get(name)
            is_automatic = getattr(self.draft.settings, name) == info.default
            if not is_automatic or found in (None, info.default):
                text = ""
            elif name == "header_row":
                text = _("line {number}", number=found) if found else _("no header")
            elif name == "widths":
                text = ", ".join(map(str, found))
            else:
                text = label_of(info, found)
            self.form.rows[name].editor.show_found(text)

    def _choose_storage(self, name: str, storage: str) -> None:
        chosen = self.draft.values["storage"] | {name: storage}
        self.draft.set("storage", {key: held for key, held in chosen.items() if held != "auto"})
