"""Parquet files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.io.frames import ordered_sets
from ponkan.streams.io.options import SourceSettings
from ponkan.streams.io.raw_table import RawTable, check_width, damaged, unique_names
from ponkan.streams.io.writers import Job, as_arrow

CELLS_AT_ONCE = 2_000_000
_FIRST_LOOK = 5000


def read(path: Path, settings: SourceSettings, context: Context, rows: int) -> RawTable:
    """The first `rows`, in the types that the file declares."""
    return next(chunks(path, settings, context, rows))[0]


def chunks(
    path: Path, settings: SourceSettings, context: Context, rows: int | None = None
) -> Iterator[tuple[RawTable, float]]:
    """The whole file in pieces, of so many `rows` if given, each with the share read so far."""
    try:
        # Unbuffered, a whole row group would be fetched at once.
        with pq.ParquetFile(path, buffer_size=2**16, pre_buffer=False) as file:
            about, done = file.metadata, 0
            check_width(about.num_columns)
            # Each column costs something for each chunk.
            cells = CELLS_AT_ONCE * min(about.num_columns // 200 + 1, 10)
            for batch in file.iter_batches(rows or cells // max(about.num_columns, 1) + 1):
                raw = _raw(pa.table(batch), Context() if done else context)
                raw.lines, done = range(done + 1, done + len(batch) + 1), done + len(batch)
                yield raw, done / about.num_rows
            if not done:
                yield _raw(file.schema_arrow.empty_table(), context), 1
    except (pa.ArrowException, OSError) as error:
        raise damaged(path, error) from None


def _raw(table: pa.Table, context: Context) -> RawTable:
    columns = zip(unique_names(table.column_names, context), table.columns, strict=True)
    # pandas stores its row numbers under such names.
    kept = {name: data for name, data in columns if not name.startswith("__index_level_")}
    return RawTable(kept, declared=ordered_sets(kept))


def write(path: Path, chunks: Iterable[Data], job: Job) -> None:
    """Write the chunks one after another, with a dictionary for each column that repeats."""
    tables = map(as_arrow, chunks)
    first = next(tables)
    head = first.slice(0, _FIRST_LOOK)  # A dictionary of ids would only cost time.
    repeating = [
        column.name
        for column in job.schema
        if column.storage != "real" and len(pc.unique(head[column.name])) < _FIRST_LOOK * 0.9
    ]
    with pq.ParquetWriter(path, first.schema, use_dictionary=repeating) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))
