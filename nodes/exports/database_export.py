"""The Database Export node: rows to a table."""

from __future__ import annotations

from collections.abc import Sequence

from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.io.databases.options import DatabaseExportSettings
from ponkan.streams.io.writers import check_fields
from ponkan.streams.language import N_, _
from ponkan.streams.node import Node, State
from ponkan.streams.reports.blocks import Text
from ponkan.streams.reports.report import Report
from ponkan.streams.schema import Schema


class DatabaseExport(Node[DatabaseExportSettings]):
    type_id = "database_export"
    title = N_("Database Export")
    help = N_("Writes the rows to a table in SQLite, MySQL, PostgreSQL or another database.")
    category = "exports"
    settings_type = DatabaseExportSettings
    terminal = True
    always_run = True

    def caption(self, settings: DatabaseExportSettings) -> str:
        return settings.table

    def configure(
        self, settings: DatabaseExportSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        settings.check_place()
        if not settings.table.strip():
            raise StreamError(_("Name the table to write."))
        return inputs[0]

    def apply(
        self,
        settings: DatabaseExportSettings,
        inputs: Sequence[Data],
        state: State,
        context: Context,
    ) -> Report:
        from ponkan.streams.io.databases.writing import write

        data = inputs[0]
        check_fields(data.schema)
        write(settings, data, context)
        text = _(
            "Wrote {count:row|rows} to the table “{table}” in “{database}”.",
            count=len(data),
            table=settings.table,
            database=settings.label,
        )
        facts = {"table": settings.table, "rows": len(data), "fields": data.schema.names}
        return Report(_("Database Export"), [Text(text)], facts)
