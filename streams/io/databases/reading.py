"""A database's rows, as the columns that a file's reader would hand over."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import islice

import pyarrow as pa

from ponkan.streams.context import Context
from ponkan.streams.errors import StreamError
from ponkan.streams.io.databases.options import DatabaseSettings
from ponkan.streams.io.databases.session import Session
from ponkan.streams.io.databases.values import Column, column_of
from ponkan.streams.io.numbers import are_codes
from ponkan.streams.io.raw_table import RawTable, check_size, unique_names
from ponkan.streams.language import N_, _

_FIRST_LOOK = 200
_FIGURE_START = re.compile(r"(?i)[-+.\d]|nan|inf")


def read(
    session: Session, settings: DatabaseSettings, notes: Context, most_rows: int | None = None
) -> RawTable:
    batches, count, size = [], 0, 0
    query = session.query_of(settings)
    if settings.read == "table":
        session.system.prepare_to_read(settings.table)
    with session.system.answer(query) as (cursor, described):
        if not described:
            raise StreamError(_("The table or query has no columns."))
        for batch in islice(session.batches(cursor, most_rows), 1 if most_rows else None):
            batches.append(batch)
            count += len(batch[0])
            size += sum(part.get_total_buffer_size() for part in batch)
            check_size(size)
            session.context.progress(text=_("Read {count:row|rows}", count=count))
    columns = [
        column_of(name, kind, [batch[place] for batch in batches], session.system, notes)
        for place, (name, kind) in enumerate(described)
    ]
    if not count:
        notes.warn(N_("The table or query has no rows."))
    named = dict(zip(unique_names([c.name for c in columns], notes), columns, strict=True))
    if held := [n for n, c in named.items() if n not in settings.storage and _hides_values(c)]:
        notes.note(
            N_(
                "The database holds {fields} as text, which is kept. To read numbers or dates "
                "there, set the Storage."
            ),
            fields=held,
        )
    return RawTable(
        {name: column.values for name, column in named.items()},
        untyped=True,
        verbatim=frozenset(name for name, column in named.items() if not column.is_loose),
    )


def _hides_values(column: Column) -> bool:
    """Whether declared text looks like numbers or dates, as in a table imported from a file."""
    if column.is_loose or not pa.types.is_large_string(column.values.type):
        return False
    if len(column.values) and not _FIGURE_START.match(column.values[0].as_py() or "0"):
        return False
    start = column.values[:_FIRST_LOOK].drop_null().combine_chunks()
    if len(start) and not are_codes(start).any():
        for kind in (pa.float64(), pa.timestamp("us")):
            with suppress(pa.ArrowInvalid):
                start.cast(kind)
                return True
    return False
