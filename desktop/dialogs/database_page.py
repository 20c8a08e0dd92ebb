"""The database dialogs. A file is looked into at once, and a server only when asked."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import cast, get_args

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QSizePolicy

from ponkan.desktop.dialogs.editors.base import choices_of, label_of
from ponkan.desktop.dialogs.editors.simple import NameEditor
from ponkan.desktop.dialogs.form import Form
from ponkan.desktop.dialogs.page import Page
from ponkan.desktop.dialogs.source_table import SourceTable
from ponkan.desktop.dialogs.widgets import Label, button, column, row, tip
from ponkan.desktop.worker.client import Job
from ponkan.desktop.worker.database_look import Look, look
from ponkan.nodes.databases.options import DatabaseSettings, Place
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.settings import describe_settings

_PAUSE_MS = 300
_MOST_NOTES = 3


class DatabaseExportPage(Page):
    """The form, with the names that the database offers."""

    def build(self) -> None:
        self._asked: Place | None = None
        self._job: Job | None = None
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._look)
        self.form = Form(self.draft)
        self.status = Label()
        self.connect_button = button(_("Connect"))
        self.connect_button.setAutoDefault(False)
        self.connect_button.clicked.connect(self._look)
        self._lay_out()
        self.draft.checked.connect(self._follow)
        self._follow()

    def room(self) -> tuple[int, int]:
        width, height = super().room()
        return width, height + 60

    def stop(self) -> None:
        self._pause.stop()
        if self._job:
            self.draft.document.worker.cancel(self._job)
        self._job = None

    @property
    def _place(self) -> Place:
        return cast(Place, self.draft.settings)

    def _lay_out(self) -> None:
        below = row(self.connect_button, self.status, spacing=12)
        below.setStretchFactor(self.status, 1)
        below.setContentsMargins(20, 4, 20, 10)
        self.setLayout(column(self.form.scrolling(), below, spacing=0))

    def _follow(self) -> None:
        place, earlier = self._place, self._asked
        self.connect_button.setVisible(bool(place.server))
        self.connect_button.setEnabled(self.draft.problem is None)
        if place == earlier:
            return
        self._asked = place
        self.stop()
        if earlier and (earlier.server, earlier.path) != (place.server, place.path):
            self._offer(Look([], []))
        if why_not := self._reason_to_wait():
            self._say(why_not, "muted")
        else:
            self._pause.start()

    def _reason_to_wait(self) -> str:
        place = self._place
        if place.server and place.server not in self.draft.document.servers:
            return _("Press Connect to see the tables.")
        if not place.server and not place.path:
            return _("Choose a database file, and its tables are listed.")
        if not place.server and self.draft.node.kind.terminal and not Path(place.path).exists():
            return _("The file will be made by the first run.")
        return ""

    def _look(self) -> None:
        self.stop()
        try:
            self._place.check_place()
        except StreamError as error:
            self._say(str(error), "error")
            return
        self._say(_("Reading the database…"), "muted")
        # Not in the lane that serves tables' pages, which a slow query would hold up.
        self._job = self.draft.document.worker.submit(look, self._place, lane="chore")
        self._job.done.connect(self._arrived)
        self._job.failed.connect(self._failed)

    def _arrived(self, found: Look) -> None:
        if self.sender() is self._job:
            if self._place.server:
                self.draft.document.servers.add(self._place.server)
            self._offer(found)
            self._show(found)

    def _failed(self, text: str, trace: str) -> None:
        if trace:
            logging.error(trace)
        if self.sender() is self._job:
            self._say(text, "error")

    def _offer(self, found: Look) -> None:
        for name, names in (("table_schema", found.schemas), ("table", found.tables)):
            cast(NameEditor, self.form.rows[name].editor).offer(names)

    def _show(self, found: Look) -> None:
        self._say(_("Found {count:table|tables}.", count=len(found.tables)), "muted")

    def _say(self, text: str, role: str) -> None:
        self.status.say(text, role)


class DatabasePage(DatabaseExportPage):
    """With the first rows beside the form."""

    def room(self) -> tuple[int, int]:
        return 1160, max(Page.room(self)[1], 460)

    def _lay_out(self) -> None:
        storage = next(i for i in describe_settings(DatabaseSettings) if i.name == "storage")
        choices = choices_of(get_args(storage.annotation)[1])
        self.table = SourceTable({choice: label_of(storage, choice) for choice in choices})
        self.table.storage_chosen.connect(self._choose_storage)
        self.caption, self.notes = Label(role="muted"), Label()
        self.reset = button(_("Reset storage"))
        self.reset.clicked.connect(lambda: self.draft.set("storage", {}))
        self.status.setAlignment(Qt.AlignmentFlag.AlignCenter)
        inside = column(None, self.status, row(None, self.connect_button, None), None, spacing=14)
        inside.setContentsMargins(32, 32, 32, 32)
        self._card = QFrame()
        self._card.setProperty("role", "card")
        self._card.setLayout(inside)
        self._card.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        settings = self.form.scrolling()
        settings.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 80)
        below = row(self.caption, self.reset)
        below.setStretchFactor(self.caption, 1)
        beside = column(self.table, self._card, below, self.notes)
        beside.setContentsMargins(4, 16, 20, 12)
        layout = row(settings, beside, spacing=0)
        layout.setStretchFactor(beside, 1)
        self.setLayout(layout)
        self._say(_("Reading the database…"), "muted")

    def _follow(self) -> None:
        chosen = self.draft.values["storage"]
        self.table.show_chosen(chosen)
        self.reset.setVisible(bool(chosen))
        self.form.leave_out(["table_schema"] if self.draft.values["read"] == "query" else [])
        super()._follow()

    def _reason_to_wait(self) -> str:
        # A half-typed query can be a heavy one, on a server that others use too.
        if self._place.server and self.draft.values["read"] == "query":
            return _("Press Connect to try the query.")
        return super()._reason_to_wait()

    def _show(self, found: Look) -> None:
        if found.problem:
            self._say(found.problem, "error")
        elif found.start is None:
            text = _(
                "Found {count:table|tables}. Choose one, or write a query.", count=len(found.tables)
            )
            self._say(text, "muted")
        else:
            self._card.hide()
            self.table.show()
            self.table.show_rows(found.start.schema.fields, found.start.rows)
            self.caption.say(
                _(
                    "The first {count:row|rows}. Click a heading to change its storage. A run "
                    "judges from all the rows.",
                    count=len(found.start.rows),
                )
            )
            texts = [note.text for note in found.start.notes]
            is_grave = any(note.level == "warning" for note in found.start.notes)
            self.notes.say("\n".join(texts[:_MOST_NOTES]), "warning" if is_grave else "muted")
            self.notes.setToolTip(tip("\n".join(texts[:20])))

    def _say(self, text: str, role: str) -> None:
        for widget in (self.table, self.caption, self.notes):
            widget.hide()
        self._card.show()
        super()._say(text, role)

    def _choose_storage(self, name: str, storage: str) -> None:
        chosen = self.draft.values["storage"] | {name: storage}
        self.draft.set("storage", {key: held for key, held in chosen.items() if held != "auto"})
