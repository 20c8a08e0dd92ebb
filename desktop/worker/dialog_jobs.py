"""Jobs for dialogs, which try settings that are not part of the stream yet."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ponkan.desktop.worker.session import Session, Unwatched, rows_leaving
from ponkan.nodes.sources.database import as_table
from ponkan.streams.clem.expression import check, learn
from ponkan.streams.context import Context, Note
from ponkan.streams.data import Data
from ponkan.streams.engine.state import Fitted
from ponkan.streams.engine.stream import Stream
from ponkan.streams.errors import StreamError
from ponkan.streams.io.databases.options import DatabaseSettings, Place
from ponkan.streams.io.file_table import preview
from ponkan.streams.io.options import SourceSettings
from ponkan.streams.io.typed_table import schema_of
from ponkan.streams.language import _
from ponkan.streams.schema import Schema
from ponkan.streams.values import plain, shown

_MOST_ROWS = 100
_MOST_CELLS = 30_000
_LONGEST_CELL = 200
_ROWS_SHOWN = 50
_FIELDS_SHOWN = 3


@dataclass(frozen=True)
class FileStart:
    """The first rows of a file or table as text, and what was decided in reading them."""

    schema: Schema
    rows: list[list[str | None]]
    # As in a `Preview`, and under "settings" those that bear on this kind of file.
    decisions: dict[str, Any]
    notes: list[Note]


def file_start(session: Session, settings: SourceSettings) -> FileStart:
    """Read the start of a file as a Source with these settings would."""
    found = preview(settings)
    return start_of(found.data, found.decisions | {"settings": found.format.settings}, found.notes)


def start_of(data: Data, decisions: dict[str, Any], notes: list[Note]) -> FileStart:
    """As many of these rows as a dialog shows."""
    frame = data.frame
    count = min(_MOST_ROWS, _MOST_CELLS // max(len(frame.columns), 1))
    rows = [list(map(_text, row)) for row in frame.head(count).to_numpy(object)]
    return FileStart(data.schema, rows, decisions, notes)


def _text(cell: Any) -> str | None:
    value = plain(cell)
    return None if value is None else shown(value)[:_LONGEST_CELL]


@dataclass(frozen=True)
class DatabaseContents:
    """The names in a database, and the first rows of what is chosen from it."""

    schemas: list[str]
    tables: list[str]
    start: FileStart | None = None
    # Why there are no rows, though there is a connection.
    problem: str = ""


def browse_database(session: Session, settings: Place) -> DatabaseContents:
    """Connect, list the schemas and tables, and read the first rows if any are chosen."""
    from ponkan.streams.io.databases.reading import read
    from ponkan.streams.io.databases.session import connected

    context, found = Context(monitor=Unwatched(session)), None
    try:
        with connected(settings, context) as database:
            found = DatabaseContents(database.schemas(), database.tables())
            if not (isinstance(settings, DatabaseSettings) and settings.is_chosen):
                return found
            raw = read(database, settings, context, _MOST_ROWS)
        table = as_table(raw, settings, context)
    except StreamError as error:
        if found is None:
            raise
        return DatabaseContents(found.schemas, found.tables, problem=str(error))
    notes = [*context.notes, *table.decided, *table.found]
    start = start_of(Data(table.frame, schema_of(table.state)), {}, notes)
    return DatabaseContents(found.schemas, found.tables, start)


@dataclass(frozen=True)
class Formula:
    """An expression as it is typed, and the kind of result that its setting wants."""

    text: str
    current: str | None  # what @FIELD stands for
    kind: str


@dataclass(frozen=True)
class FormulaResult:
    """What a formula gives: a sentence about all the rows, and the first of them."""

    summary: str
    # The fields that were read, and each row's values of them followed by its result.
    fields: list[str]
    rows: list[list[str]]


def try_formula(session: Session, stream: Stream, above: str, formula: Formula) -> FormulaResult:
    """Work a formula out on the rows that leave the node `above`."""
    data = rows_leaving(session.run_unwatched(stream, [above]), above)
    parameters = stream.graph.parameters
    expression = check(formula.text, data.schema, parameters, formula.current, formula.kind)
    learned = learn([expression], data.training()) if expression.statistics else {}
    column = expression.run(data, learned).spread(len(data))
    counts = {"total": len(data), "nulls": int(column.is_null.sum())}
    if column.storage == "boolean":
        true = int(column.is_true.sum())
        summary = _("True in {true} of {total:row|rows}, and null in {nulls}.", true=true, **counts)
    else:
        summary = _(
            "Gives {kind}; null in {nulls} of {total:row|rows}.",
            kind=expression.term.described,
            **counts,
        )
    fields = [name for name in data.schema.names if name in expression.reads][:_FIELDS_SHOWN]
    columns = [*(data.frame[name] for name in fields), column.series(len(data))]
    cells = [[_cell(plain(value)) for value in series[:_ROWS_SHOWN]] for series in columns]
    return FormulaResult(summary, fields, list(map(list, zip(*cells, strict=True))))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.8g}"
    return shown(value).lower() if isinstance(value, bool) else shown(value)[:_LONGEST_CELL]


def fit_draft(session: Session, stream: Stream, node: str, key: str) -> dict[str, Fitted]:
    """What the node learns, under the fit key that the window expects."""
    results = session.run_unwatched(stream, [node])
    if key not in stream.memory.fitted:
        changed = _("The data has changed. Run the stream to read it again.")
        raise StreamError(next(iter(results.errors.values()), changed))
    return {key: stream.memory.fitted[key]}
