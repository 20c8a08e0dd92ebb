"""The Source node: a table from a file."""

from __future__ import annotations

from pathlib import Path

from ponkan.nodes.sources.base import TableSource
from ponkan.streams.context import Context
from ponkan.streams.errors import StreamError
from ponkan.streams.io.file_table import fingerprint, read_table
from ponkan.streams.io.options import SourceSettings
from ponkan.streams.io.typed_table import Table
from ponkan.streams.language import N_, _
from ponkan.streams.node import State


class Source(TableSource[SourceSettings]):
    type_id = "source"
    title = N_("Source")
    help = N_("Reads a table from a file.")
    settings_type = SourceSettings

    def caption(self, settings: SourceSettings) -> str:
        return Path(settings.path).name

    def fingerprint(self, settings: SourceSettings, context: Context) -> str:
        return fingerprint(settings, context)

    def check(self, settings: SourceSettings) -> None:
        if not settings.path:
            raise StreamError(_("Choose a file to read."))

    def read(self, settings: SourceSettings, context: Context, state: State | None) -> Table:
        return read_table(settings, context, state)
