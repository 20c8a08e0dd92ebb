"""Rows into a table, all of them or none."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import Any

import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from ponkan.streams.consent import clear_to_replace, record
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.files import same_file
from ponkan.streams.io.databases.appending import append
from ponkan.streams.io.databases.options import DatabaseExportSettings, DatabaseSettings, Place
from ponkan.streams.io.databases.session import Session, connected
from ponkan.streams.io.frames import arrow_type
from ponkan.streams.io.writers import as_arrow
from ponkan.streams.language import _
from ponkan.streams.schema import Field

_CELLS_AT_ONCE = 400_000
_FEWEST_ROWS_AT_ONCE = 1000
_TYPES: dict[str, Any] = {
    "integer": sa.BigInteger,
    "real": sa.Double,
    "boolean": sa.Boolean,
    "date": sa.Date,
    "time": sa.Time,
    "timestamp": sa.TIMESTAMP,
}
# The dialects in which a rollback takes back CREATE and DROP too.
_UNDO_TABLES = ("sqlite", "postgresql", "mssql")


def write(settings: DatabaseExportSettings, data: Data, context: Context) -> None:
    table, batches = settings.table, _batches(data, context)
    with connected(settings, context, writing=True) as session:
        session.system.check_names(table, data.schema.names)
        types = {field.name: _type_of(field, data, session) for field in data.schema}
        exists = session.has(table)
        if exists and settings.if_exists == "append":
            # Not recorded: no run could make all of the table again, so replacing it must ask.
            append(session, settings, types, batches)
            return
        if exists and settings.if_exists == "fail":
            raise StreamError(
                _(
                    "The table “{table}” exists already, and is left alone. Choose another name, "
                    "or set “If the table exists” (if_exists) to append or replace.",
                    table=table,
                )
            )
        if exists:
            _check_unread(session, table)
            clear_to_replace(settings.destination, partial(session.stamp, table), context)
        if session.dialect.name in _UNDO_TABLES:
            if exists:
                session.system.run(f"DROP TABLE {session.full_name(table)}")
            stamp = _make(session, table, types, batches)
        else:
            beside = f"ponkan_{token_hex(8)}"
            session.undo.append(f"DROP TABLE {session.full_name(beside)}")
            stamp = _make(session, beside, types, batches)
            _put_in_place(session, beside, table, exists)
    record(settings.destination, lambda: stamp, context)


def _type_of(field: Field, data: Data, session: Session) -> str:
    storage: str = field.storage
    if storage == "time":
        times = data.column(field.name).dropna()
        if not times.between(pd.Timedelta(0), pd.Timedelta(days=1), "left").all():
            storage = "span"
    if storage == "timestamp" and session.dialect.name == "mssql":
        return "DATETIME2"  # There a TIMESTAMP is a row's version.
    usual = _TYPES.get(storage, sa.UnicodeText)().compile(session.dialect)
    return session.system.types.get(storage, usual)


def _make(session: Session, table: str, types: dict[str, str], batches: Iterator[pa.Table]) -> str:
    name = session.full_name(table)
    columns = ", ".join(f"{session.quoted(field)} {kind}" for field, kind in types.items())
    session.system.run(f"CREATE TABLE {name} ({columns}) {session.system.table_options}")
    for batch in batches:
        session.insert(name, batch)
    return session.stamp(table)


def _put_in_place(session: Session, beside: str, table: str, exists: bool) -> None:
    """The old table goes last, so that it can come back if a foreign key holds on to it."""
    system, old = session.system, f"{beside}_old"
    moves = [(table, old)] * exists + [(beside, table)]
    there = system.renames([(session.full_name(a), session.quoted(b)) for a, b in moves])
    back = system.renames([(session.full_name(b), session.quoted(a)) for a, b in moves[::-1]])
    for statement, undo in zip(there, reversed(back), strict=True):
        system.run(statement)
        session.undo.append(undo)
    if exists:
        system.run(f"DROP TABLE {session.full_name(old)}")
        session.undo.clear()


def _check_unread(session: Session, table: str) -> None:
    for source in session.context.sources:
        if not (isinstance(source, DatabaseSettings) and _may_share(source, session.place)):
            continue
        try:
            with connected(source, session.context) as reader:
                read = reader.system.tables_behind(reader.query_of(source))
        except StreamError as error:
            raise StreamError(
                _(
                    "“{table}” is not replaced, because a Database node that may read it fails. "
                    "{reason}",
                    table=table,
                    reason=str(error),
                )
            ) from None
        if session.system.identity(table, session.schema) in read:
            raise StreamError(
                _(
                    "The stream reads the table “{table}”, so it is not replaced. Choose another "
                    "name.",
                    table=table,
                )
            )


def _may_share(source: DatabaseSettings, place: Place) -> bool:
    if not source.is_chosen or source.system != place.system:
        return False
    if place.server:
        is_near = place.system != "postgresql" and source.host == place.host
        return is_near or source.database == place.database  # Others can query across databases.
    return same_file(Path(source.path), Path(place.path))


def _batches(data: Data, context: Context) -> Iterator[pa.Table]:
    rows = max(_CELLS_AT_ONCE // len(data.schema.names), _FEWEST_ROWS_AT_ONCE)
    kinds = pa.schema(
        (field.name, pa.date32() if field.storage == "date" else arrow_type(field.storage))
        for field in data.schema
    )
    for start in range(0, len(data), rows):
        context.progress(start / len(data))
        yield as_arrow(data.span(start, start + rows)).cast(kinds, safe=False)
