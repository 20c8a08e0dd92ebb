"""The formats that Export writes, and what their writers share.

A format's module has `write(path, chunks, job)`, and is given at least one chunk of rows.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.files import replacing
from ponkan.streams.io.frames import from_series
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import pa, pc
from ponkan.streams.schema import Schema

GUARDED = N_(
    "Put an apostrophe before {count:text|texts} that a spreadsheet would run as a "
    "formula. To write them as they are, turn off “Guard against formulas”."
)

_CELLS_AT_ONCE = 600_000
_FEWEST_ROWS_AT_ONCE = 500


@dataclass
class Job:
    """What a writer may need besides the rows."""

    schema: Schema
    guard_formulas: bool = True
    context: Context = field(default_factory=Context)
    rows: int = 0  # if known beforehand, so that too many can be refused at once


Writer = Callable[[Path, Iterable[Data], Job], None]


def as_arrow(data: Data) -> pa.Table:
    """The rows as an Arrow table. Dates become dates, which a frame holds as timestamps."""
    columns, held = {}, dict(data.frame.items())
    for column in data.schema:
        values = from_series(held[column.name])
        if pa.types.is_timestamp(values.type):
            kind = pa.date32() if column.storage == "date" else pa.timestamp("us")
            values = values.cast(kind, safe=False)
        columns[column.name] = values
    return pa.table(columns)


def slices(table: pa.Table) -> Iterator[pa.Table]:
    """The table in runs of rows, each small enough to make into text at once."""
    rows = max(_CELLS_AT_ONCE // table.num_columns, _FEWEST_ROWS_AT_ONCE)
    return (table.slice(start, rows) for start in range(0, len(table), rows))


def without_zero_fraction(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Times as text, with 08:30:00 for 08:30:00.000000."""
    return pc.replace_substring(text, ".000000", "")


def clock_text(durations: pa.ChunkedArray) -> pa.ChunkedArray:
    """Durations as 08:30:00. Hours may pass 24, as a spreadsheet's do."""
    signed = durations.cast(pa.duration("us"), safe=False).cast(pa.int64())
    hour = 3_600_000_000
    hours = pc.divide(pc.abs(signed), hour)
    rest = pc.subtract(pc.abs(signed), pc.multiply(hours, hour)).cast(pa.time64("us"))
    return pc.binary_join_element_wise(
        pc.if_else(pc.less(signed, 0), "-", ""),
        pc.utf8_lpad(hours.cast(pa.string()), 2, "0"),
        pc.utf8_slice_codeunits(without_zero_fraction(rest.cast(pa.string())), 2),
        "",
    )


def _writer(module: str, **options: object) -> Writer:
    """The `write` of a format's module, which is imported only when a file needs it."""

    def write(path: Path, chunks: Iterable[Data], job: Job) -> None:
        importlib.import_module(f"{__package__}.{module}").write(path, chunks, job, **options)

    return write


# By extension: the name in a file dialog, and the writer.
FORMATS: dict[str, tuple[str, Writer]] = {
    ".csv": ("CSV", _writer("delimited", separator=",")),
    ".tsv": (N_("Tab-separated text"), _writer("delimited", separator="\t")),
    ".txt": (N_("Tab-separated text"), _writer("delimited", separator="\t")),
    ".xlsx": (N_("Excel workbook"), _writer("workbook")),
    ".sav": ("SPSS", _writer("spss_sas_stata")),
    ".json": ("JSON", _writer("json_records", as_lines=False)),
    ".jsonl": ("JSON Lines", _writer("json_records", as_lines=True)),
    ".parquet": ("Parquet", _writer("parquet")),
}


def write_file(path: str | Path, chunks: Iterable[Data], job: Job) -> None:
    """Write one or more chunks. If anything fails, an earlier file stays as it was."""
    write = writer_for(path)
    check_fields(job.schema)
    with replacing(Path(path)) as temporary:
        write(temporary, chunks, job)


def check_fields(schema: Schema) -> None:
    """Refuse a table with no fields."""
    if not schema.fields:
        raise StreamError(_("No fields reach this node, so there is nothing to write."))


def writer_for(path: str | Path) -> Writer:
    """The writer that a file's extension calls for. Raises StreamError if there is none."""
    if not path:
        raise StreamError(_("Choose a file to write."))
    if (ending := Path(path).suffix.lower()) not in FORMATS:
        raise StreamError(
            _(
                "The name “{file}” gives no format that Ponkan writes. Use one of {endings}.",
                file=Path(path).name,
                endings=list(FORMATS),
            )
        )
    return FORMATS[ending][1]
