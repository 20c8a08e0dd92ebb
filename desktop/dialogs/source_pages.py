"""The pages of the Source and database nodes, which show what their settings would read."""

from __future__ import annotations

from pathlib import Path
from typing import Any, cast

from ponkan.desktop.dialogs.editors.base import label_of
from ponkan.desktop.dialogs.editors.fields import NameEditor
from ponkan.desktop.dialogs.editors.simple import SheetEditor
from ponkan.desktop.dialogs.first_rows import FirstRows
from ponkan.desktop.dialogs.form import Form, Page
from ponkan.desktop.widgets.kit import Message, button, column, row
from ponkan.desktop.worker.client import LatestJob
from ponkan.desktop.worker.dialog_jobs import (
    DatabaseContents,
    FileStart,
    browse_database,
    file_start,
)
from ponkan.streams.errors import StreamError
from ponkan.streams.io.databases.options import Place
from ponkan.streams.io.formats import FORMATS, format_named
from ponkan.streams.io.options import SourceSettings
from ponkan.streams.language import _
from ponkan.streams.settings import Settings, describe_settings

_INFO = {info.name: info for info in describe_settings(SourceSettings)}
_DECISIONS = (
    "sheet",
    "encoding",
    "separator",
    "widths",
    "header_row",
    "header_rows",
    "decimal",
    "date_order",
)
_BY_FORMAT = {name for kind in FORMATS for name in kind.settings}


class SourcePage(Page):
    """The start of the file, beside each decision that was made in reading it."""

    def build(self) -> None:
        self._asked: Settings | None = None
        # The file that was last read, and its decisions, which outlast a setting that fails.
        self._last: tuple[str, dict[str, Any]] = ("", {})
        self._job = LatestJob(self.draft.document.worker, self)
        self._job.answered.connect(self._arrived)
        self._job.failed.connect(self._say)
        self.form, self.rows = Form(self.draft, self), FirstRows(self.draft)
        self.setLayout(self.rows.beside(self.form))
        self._say(_("Reading the file…"), "muted")
        self.draft.checked.connect(self._follow)
        self._follow()

    def room(self) -> tuple[int, int]:
        return 1240, 560

    def stop(self) -> None:
        self._job.stop()

    def _follow(self) -> None:
        if self.draft.settings == self._asked:
            return
        self._asked = self.draft.settings
        if self._asked.paths():
            self._job.ask(file_start, self._asked)
        else:
            self.stop()
            self._say(_("Choose a file, and its first rows appear here."), "muted")

    def _arrived(self, start: FileStart) -> None:
        self.rows.show_start(start)
        self._last = self.draft.values["path"], start.decisions
        self._offer_settings()
        self._show_decisions(start.decisions)

    def _say(self, text: str, role: str = "error") -> None:
        self.rows.say(text, role)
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

    def _show_decisions(self, decisions: dict[str, Any]) -> None:
        for name in _DECISIONS:
            info, found = _INFO[name], decisions.get(name)
            is_automatic = getattr(self.draft.settings, name) == info.default
            if not is_automatic or found in (None, info.default):
                text = ""
            elif name == "header_row":
                text = _("line {number}", number=found) if found else _("no header")
            elif name == "header_rows":
                text = str(found or "")
            elif name == "widths":
                text = ", ".join(map(str, found))
            else:
                text = label_of(info, found)
            self.form.rows[name].editor.show_found(text)


class DatabaseExportPage(Page):
    """The form, with the names that the database offers."""

    def build(self) -> None:
        self._asked: Place | None = None
        # Not in the lane that serves tables' pages, which a slow query would hold up.
        self._job = LatestJob(self.draft.document.worker, self, "background")
        self._job.asked.connect(self._say_reading)
        self._job.answered.connect(self._arrived)
        self._job.failed.connect(self._say)
        self.form = Form(self.draft, self)
        self.connect_button = button(_("Connect"), lambda: self._look(pause_ms=0))
        self.connect_button.setAutoDefault(False)

        self._lay_out()
        self.draft.checked.connect(self._follow)
        self._follow()

    def room(self) -> tuple[int, int]:
        width, height = super().room()
        return width, height + 60

    def stop(self) -> None:
        self._job.stop()

    @property
    def _place(self) -> Place:
        return cast(Place, self.draft.settings)

    def _lay_out(self) -> None:
        self.status = Message()
        below = row(self.connect_button, (self.status, 1), spacing=12, margins=(20, 4, 20, 10))
        self.setLayout(column(self.form.area, below, spacing=0))

    def _follow(self) -> None:
        place, earlier = self._place, self._asked
        self.connect_button.setVisible(bool(place.server))
        self.connect_button.setEnabled(self.draft.problem is None)
        if place == earlier:
            return
        self._asked = place
        self.stop()
        if earlier and (earlier.server, earlier.path) != (place.server, place.path):
            self._offer(DatabaseContents([], []))
        if why_not := self._reason_to_wait():
            self._say(why_not, "muted")
        else:
            self._look()

    def _reason_to_wait(self) -> str:
        place = self._place
        if place.server and place.connects_to() not in self.draft.document.servers:
            return _("Press Connect to see the tables.")
        if not place.server and not place.path:
            return _("Choose a database file, and its tables are listed.")
        if not place.server and self.draft.node.kind.terminal and not Path(place.path).exists():
            return _("The file will be made by the first run.")
        return ""

    def _look(self, pause_ms: int | None = None) -> None:
        try:
            self._place.check_place()
        except StreamError as error:
            self._say(str(error))
        else:
            self._job.ask(browse_database, self._place, pause_ms=pause_ms)

    def _say_reading(self) -> None:
        self._say(_("Reading the database…"), "muted")

    def _arrived(self, found: DatabaseContents) -> None:
        if self._place.server:
            self.draft.document.servers.add(self._place.connects_to())
        self._offer(found)
        self._show(found)

    def _offer(self, found: DatabaseContents) -> None:
        for name, names in (("table_schema", found.schemas), ("table", found.tables)):
            cast(NameEditor, self.form.rows[name].editor).offer(names)

    def _show(self, found: DatabaseContents) -> None:
        self._say(_("Found {count:table|tables}.", count=len(found.tables)), "muted")

    def _say(self, text: str, role: str = "error") -> None:
        self.status.say(text, role)


class DatabasePage(DatabaseExportPage):
    """With the first rows beside the form."""

    def room(self) -> tuple[int, int]:
        return 1160, max(Page.room(self)[1], 460)

    def _lay_out(self) -> None:
        self.rows = FirstRows(self.draft, self.connect_button)
        self.setLayout(self.rows.beside(self.form))
        self._say_reading()

    def _follow(self) -> None:
        self.form.leave_out(["table_schema"] if self.draft.values["read"] == "query" else [])
        super()._follow()

    def _reason_to_wait(self) -> str:
        # A half-typed query can be a heavy one, on a server that others use too.
        if self._place.server and self.draft.values["read"] == "query":
            return _("Press Connect to try the query.")
        return super()._reason_to_wait()

    def _show(self, found: DatabaseContents) -> None:
        if found.problem:
            self._say(found.problem)
        elif found.start is None:
            text = _(
                "Found {count:table|tables}. Choose one, or write a query.", count=len(found.tables)
            )
            self._say(text, "muted")
        else:
            self.rows.show_start(found.start)

    def _say(self, text: str, role: str = "error") -> None:
        self.rows.say(text, role)
