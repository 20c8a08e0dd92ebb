"""Types a table that comes in pieces: whole if it is short, and otherwise a batch at a time.

Each batch is judged by itself. Where they disagree about a column, that column is read again and
judged from all its rows, so a long table gets the storages that it would get whole.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain

from ponkan.streams import data, long_data
from ponkan.streams.columns import Column, Spilled
from ponkan.streams.context import Context, Quiet
from ponkan.streams.cores import ahead
from ponkan.streams.facts import Facts
from ponkan.streams.io.frames import stored
from ponkan.streams.io.grid import joined_lines
from ponkan.streams.io.options import SourceSettings
from ponkan.streams.io.raw_table import RawTable
from ponkan.streams.io.typed_table import Interpreter, Table, as_text, interpret, schema_of
from ponkan.streams.language import _
from ponkan.streams.lazy import pa
from ponkan.streams.node import State

# Each with the share that has been read.
Pieces = Iterator[tuple[RawTable, float]]

_BYTES_PER_CELL = 8


def typed_table(
    read: Callable[[Context], Pieces],
    settings: SourceSettings,
    state: State | None,
    context: Context,
) -> tuple[Table, RawTable]:
    """The table, whose frame is a LongData if it is long; and what the first piece declares."""
    pieces, head, size = read(context), [], 0
    for raw, fraction in pieces:
        head.append((raw, fraction))
        context.progress(fraction)
        if (size := size + _size(raw)) > long_data.HELD_BYTES / 2:
            break
    first = replace(head[0][0], columns={})
    if size <= long_data.HELD_BYTES / 2:
        return interpret(
            joined([raw for raw, _part in _emptying(head)]), settings, context, state
        ), first

    reader, quiet = Interpreter(settings, state), Context(monitor=Quiet(context.monitor))
    spilled: dict[str, Spilled] = defaultdict(Spilled)
    rows = size = 0
    with ThreadPoolExecutor(1) as thread:
        for raw, fraction in ahead(_batches(chain(_emptying(head), pieces)), thread):
            size += _size(raw)
            frame = reader.frame(raw, quiet)
            for name, values in frame.items():
                if name not in reader.disputed:
                    spilled[name].add(values.values)
            rows += len(frame)
            context.progress(fraction, _("Read {count:row|rows}", count=rows))
    columns: dict[str, Column] = {name: spilled[name] for name in reader.columns}
    # As many columns at each pass as would fill a few held tables.
    disputed = [name for name in columns if name in reader.disputed]
    step = max(1, 4 * long_data.HELD_BYTES * len(columns) // size)
    for names in (disputed[at : at + step] for at in range(0, len(disputed), step)):
        whole = joined([reader.only(names, raw) for raw, _fraction in read(quiet)])
        for name in names:
            context.check()
            columns[name] = long_data.spilled(reader.retyped(name, whole))
    table = reader.table(None, first, state)
    return replace(
        table, frame=long_data.assembled(columns, schema_of(table.state), Facts(), rows)
    ), first


def _size(raw: RawTable) -> int:
    """Roughly. Repeats take no room in some formats, until they are typed."""
    return sum(
        max(c.get_total_buffer_size(), _BYTES_PER_CELL * len(c)) for c in raw.columns.values()
    )


def _emptying(head: list[tuple[RawTable, float]]) -> Pieces:
    while head:
        yield head.pop(0)


def _batches(pieces: Pieces) -> Pieces:
    waiting, size = [], 0
    for raw, fraction in pieces:
        waiting.append(raw)
        if (size := size + _size(raw)) >= _BYTES_PER_CELL * data.BATCH_CELLS:
            yield joined(waiting), fraction
            waiting, size = [], 0
    if any(map(_size, waiting)):
        yield joined(waiting), 1


def joined(parts: Sequence[RawTable]) -> RawTable:
    """Pieces with the same columns, one below another."""
    first = parts[0]
    if len(parts) == 1:
        return first
    columns = {name: _joined([raw.columns[name] for raw in parts], name) for name in first.columns}
    decimals = {name: mark for raw in reversed(parts) for name, mark in raw.decimals.items()}
    lines = [raw.lines for raw in parts if raw.lines is not None and len(raw.lines)]
    return replace(
        first, columns=columns, lines=joined_lines(lines) if lines else None, decimals=decimals
    )


def _joined(parts: list[pa.ChunkedArray], name: str) -> pa.ChunkedArray:
    """Files that declare their types may differ in them."""
    if len({part.type for part in parts}) > 1:
        parts = [stored(part, name, Context())[1] for part in parts]
        kinds = {part.type for part in parts if part.null_count < len(part)} or {parts[0].type}
        if len(kinds) == 1 or kinds == {pa.int64(), pa.float64()}:
            kind = kinds.pop() if len(kinds) == 1 else pa.float64()
            parts = [
                part.cast(kind, safe=False)
                if part.null_count < len(part)
                else pa.chunked_array([pa.nulls(len(part), kind)])
                for part in parts
            ]
        else:
            parts = list(map(as_text, parts))
    column = pa.chunked_array([chunk for part in parts for chunk in part.chunks], parts[0].type)
    is_too_long = pa.types.is_string(column.type) and column.get_total_buffer_size() >= 2**31
    return column.cast(pa.large_string()) if is_too_long else column
