"""The Database node: a table or a query's answer."""

from __future__ import annotations

from dataclasses import replace

from ponkan.nodes.sources.base import TableSource
from ponkan.nodes.sources.frame import content_digest
from ponkan.streams.context import Context
from ponkan.streams.engine.state import digest
from ponkan.streams.errors import StreamError
from ponkan.streams.io.databases.options import DatabaseSettings
from ponkan.streams.io.options import SourceSettings
from ponkan.streams.io.raw_table import RawTable
from ponkan.streams.io.typed_table import Table, interpret
from ponkan.streams.language import N_, _
from ponkan.streams.node import State


class Database(TableSource[DatabaseSettings]):
    type_id = "database"
    title = N_("Database")
    help = N_("Reads a table or a query from SQLite, MySQL, PostgreSQL or another database.")
    settings_type = DatabaseSettings

    def caption(self, settings: DatabaseSettings) -> str:
        return settings.table if settings.read == "table" else ""

    def fingerprint(self, settings: DatabaseSettings, context: Context) -> str:
        raw = _rows(settings, context)
        return digest(content_digest(raw.columns), sorted(raw.verbatim))

    def check(self, settings: DatabaseSettings) -> None:
        settings.check_place()
        if not settings.is_chosen:
            raise StreamError(_("Choose a table, or write a query."))

    def read(self, settings: DatabaseSettings, context: Context, state: State | None) -> Table:
        table = as_table(_rows(settings, context), settings, context, state)
        return table.noting(context.memo["reading"].notes)


def as_table(
    raw: RawTable, settings: DatabaseSettings, context: Context, state: State | None = None
) -> Table:
    """A query's answer with its storages settled: as in `state`, if one is given."""
    return interpret(raw, SourceSettings(storage=settings.storage), context, state)


def _rows(settings: DatabaseSettings, context: Context) -> RawTable:
    """Read once in a run, so that the key and the rows agree."""
    from ponkan.streams.io.databases.reading import read
    from ponkan.streams.io.databases.session import connected

    if "rows" not in context.memo:
        context.monitor.started(context.node)
        context.memo["reading"] = notes = replace(context, notes=[])
        with connected(settings, context) as session:
            context.memo["rows"] = read(session, settings, notes)
    return context.memo["rows"]
