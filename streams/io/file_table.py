"""Reads a file of any format as a table: whole, in chunks, or just its start."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import xxhash

from ponkan.streams.context import Context, Note
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError, blaming
from ponkan.streams.io.cells import rows_matching
from ponkan.streams.io.file_sets import files_at
from ponkan.streams.io.formats import TEXT, Format, format_named, format_of
from ponkan.streams.io.frames import null_column
from ponkan.streams.io.long_table import Pieces, typed_table
from ponkan.streams.io.options import FirstRules, SourceSettings
from ponkan.streams.io.raw_table import RawTable, matched, no_file, unopened
from ponkan.streams.io.typed_table import Interpreter, Table, habit_of, schema_of
from ponkan.streams.language import N_, Message, _
from ponkan.streams.lazy import pd
from ponkan.streams.long_data import gathered
from ponkan.streams.node import State
from ponkan.streams.notes import added_up
from ponkan.streams.schema import Schema
from ponkan.streams.values import is_blank, nulled


def fingerprint(settings: SourceSettings, context: Context) -> str:
    """A digest of the files. `read_table` then refuses them, should they have changed since."""
    paths, digests = _files(settings), []
    context.memo["versions"] = {path: _version(path) for path in paths}
    for path in paths:
        with _naming(path, paths), path.open("rb") as file:
            hasher = xxhash.xxh3_128(format_of(path).name.encode())
            while block := file.read(2**18):
                hasher.update(block)
                context.check()
        digests.append(hasher.hexdigest())
    return digests[0] if len(paths) == 1 else xxhash.xxh3_128_hexdigest("".join(digests).encode())


def read_chunks(
    settings: SourceSettings,
    state: State,
    context: Context,
    wanted: Collection[str] | None = None,
) -> Iterator[Chunk]:
    """The rows that `read_table` gives, a few megabytes at a time, whatever the file's size.

    Delimited text and Parquet come in pieces, other formats as one. There is at least one
    chunk. With `wanted`, frames have only those columns, and the others are not converted.
    The notes are added to `context` after the last chunk, summed over the file. A fault may
    be raised at any point, so keep nothing that was written until the end is reached.

    A column has one Arrow type in every chunk (integers are int64, or Int64 in a chunk with
    gaps). If integers turn out to have fractions after a chunk was given, `StartAgain` is
    raised: discard the output, and call this again with the error's `state`. That happens
    at most once.
    """
    path, reading = _existing(Path(settings.path)), replace(context, notes=[])
    version, reader = _version(path), Interpreter(settings, state, wanted)
    for name in state.get("fractional", ()):
        reader.columns[name].findings.has_fractions = True
    given: list[str] | None = None
    rows, fractional, trained = 0, [], schema_of(state)
    for raw, fraction in _pieces(path, settings, reading, state, None):
        names, frame = list(raw.columns), reader.frame(raw, Context())
        _null_new_blanks(frame, raw, trained, reading)
        frame.index += rows
        rows += len(frame)
        fractional = [name for name, c in reader.columns.items() if c.findings.has_fractions]
        given = fractional if given is None else given
        context.check()
        if fractional == given:  # Otherwise read on, to find every such column at once.
            yield Chunk(frame, fraction, reader.absent, names, raw)
    _check_unchanged(path, version)
    found = reader.found()
    if fractional != given:
        raise StartAgain({**state, "fractional": fractional})
    if not rows:
        reading.warn(N_("“{file}” has no rows."), file=path.name)
    context.notes += [*reading.notes, *found]


@dataclass(frozen=True)
class Chunk:
    """Some rows of a file, from `read_chunks`."""

    frame: pd.DataFrame  # Its index counts on from the chunk before.
    fraction: float  # of the file, up to this chunk's end
    absent: list[str]  # Columns that the state has and the file lacks. They are all null.
    names: list[str]  # of all the file's columns, in its order
    rest: RawTable  # Those that are not in the frame, as the file has them. Scoring passes them on.


class StartAgain(Exception):
    """The chunks so far had integers in a column that must be real. See `read_chunks`."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.state = state


@dataclass(frozen=True)
class Preview:
    """The start of a file. A run judges from all rows, and so may yet choose another storage."""

    data: Data
    # By setting name. A workbook also lists its "sheets".
    decisions: dict[str, Any]
    notes: list[Note]
    format: Format


def preview(settings: SourceSettings, rows: int = 200) -> Preview:
    """Takes the same short time whatever the file's size. Raises StreamError as a run would."""
    settings = settings.but(path=str(_files(settings)[0]))
    table = read_table(settings, Context(), rows=rows)
    data = Data(table.frame, schema_of(table.state))
    decisions = table.decisions | {"storage": {field.name: field.storage for field in data.schema}}
    kind = format_of(Path(settings.path))
    if "decimal" in kind.settings:
        columns = table.state["columns"]
        decisions["decimal"] = next((c["decimal"] for c in columns if "decimal" in c), ".")
        decisions["date_order"] = next(
            (c["date_order"] for c in columns if "date_order" in c), "auto"
        )
    return Preview(data, decisions, [*table.decided, *table.found], kind)


def read_table(
    settings: SourceSettings, context: Context, state: State | None = None, rows: int | None = None
) -> Table:
    """Read a file, or several like ones; with a state, as those that it came from were read.

    The encoding, separator and title rows belong to each file, and are found afresh.
    """
    versions = context.memo.get("versions", {})
    paths, reading = list(versions) or _files(settings), replace(context, notes=[])

    def read(told: Context) -> Pieces:
        return _of_files(paths, settings, told, state, rows)

    try:
        table, first = typed_table(read, settings, state, reading)
    finally:  # A change is the true cause of whatever else went wrong.
        for path, version in versions.items():
            _check_unchanged(path, version)
    if state is None:
        table.state.update(_layout_of(first))
    if state and isinstance(table.frame, pd.DataFrame):
        _null_new_blanks(table.frame, first, schema_of(state), reading)
    elif state:
        table = replace(table, frame=_without_new_blanks(table.frame, first, reading))
    if not len(table.frame):
        reading.warn(N_("“{file}” has no rows."), file=Path(settings.path).name)
    if len(paths) > 1:
        text = N_("Read {count:file|files}, from “{first}” to “{last}”.")
        reading.note(text, count=len(paths), first=paths[0].name, last=paths[-1].name)
    return table.noting(added_up(reading.notes))


def _of_files(
    paths: list[Path],
    settings: SourceSettings,
    context: Context,
    state: State | None,
    rows: int | None,
) -> Pieces:
    """The pieces of each file in turn, with the first one's columns."""
    first: RawTable | None = None
    marks: dict[str, str] = {}
    for done, path in enumerate(paths):
        own = replace(context, notes=[])
        with _naming(path, paths):
            for raw, fraction in _pieces(path, settings, own, state, rows):
                if len(paths) > 1:
                    _check_decimal(raw, settings, marks)
                first = first or replace(raw, columns=dict.fromkeys(raw.columns))
                yield _like(raw, first, paths[0]) if done else raw, (done + fraction) / len(paths)
        context.notes += own.notes
        if first and not state:
            columns = [{"name": name, "storage": "string"} for name in first.columns]
            state = {**_layout_of(first), "columns": columns}


def _check_decimal(raw: RawTable, settings: SourceSettings, marks: dict[str, str]) -> None:
    """Files are typed as one, so 1.125 would be 1125 among decimal commas. `marks` gathers, by
    separator, the decimal mark of the first file whose numbers have any."""
    if (separator := raw.decisions.get("separator")) is None or separator in marks:
        return
    ends = "-0123456789"
    if any(rows_matching(c, r"^-?\d+[.,]\d+$", ends, ends).any() for c in raw.columns.values()):
        marks[separator] = habit_of(raw, settings).decimal
    if len(set(marks.values())) > 1:
        raise StreamError(
            _(
                "Its separator and decimal mark differ from those of the files before it. Give it "
                "a Source of its own and use Append."
            )
        )


def _layout_of(raw: RawTable) -> State:
    """What later files are held to."""
    layout: State = {"rules": 2}  # See `FirstRules`.
    if "header_row" in raw.decisions:
        layout["headed"] = raw.decisions["header_row"] > 0
    if raw.decisions.get("uneven_rows") == "baskets":
        layout["baskets"] = True
    return layout


def _like(raw: RawTable, first: RawTable, path: Path) -> RawTable:
    names = matched(list(first.columns), raw.columns)
    odd = [*(first.columns.keys() - names.keys()), *(raw.columns.keys() - names.values())]
    if odd:
        text = _(
            "Its columns differ from those of “{file}”: {fields}. Choose a pattern that leaves it "
            "out, or give it a Source of its own and use Append.",
            file=path.name,
            fields=sorted(odd),
        )
        raise StreamError(text)
    if (raw.untyped, raw.declared) != (first.untyped, first.declared):
        text = _(
            "It differs from “{file}” in its format, or in what it declares of its columns. Give "
            "it a Source of its own and use Append.",
            file=path.name,
        )
        raise StreamError(text)
    columns = {name: raw.columns[own] for name, own in names.items()}
    decimals = {name: raw.decimals[own] for name, own in names.items() if own in raw.decimals}
    return replace(raw, columns=columns, decimals=decimals)


def _naming(path: Path, paths: list[Path]) -> AbstractContextManager[None]:
    return blaming(path.name) if len(paths) > 1 else nullcontext()


def _pieces(
    path: Path,
    settings: SourceSettings,
    context: Context,
    state: State | None,
    rows: int | None,
) -> Pieces:
    """The file's columns, in pieces where its format allows, with the share of the file read."""
    headed, kind = state.get("headed") if state else None, format_of(path)
    if state and "rules" not in state:
        settings = FirstRules.parse(dict(settings))
    if state and state.get("baskets"):
        settings = settings.but(uneven_rows="baskets")

    def read(settings: SourceSettings) -> Pieces:
        if rows is None and hasattr(kind.module, "chunks"):
            pieces = kind.module.chunks(path, settings, context)
        else:
            pieces = [(kind.module.read(path, settings, context, rows), 1.0)]
        for raw, fraction in pieces:
            if state and state.get("baskets"):  # These may all be shorter than the longest was.
                empty = null_column(len(next(iter(raw.columns.values()))), "string")
                raw.columns |= dict.fromkeys(schema_of(state).names[len(raw.columns) :], empty)
            yield raw, fraction

    pieces = read(settings.but(header_row=0) if headed is False else settings)
    raw, fraction = next(pieces)
    if headed and raw.decisions.get("header_row") == 0 and settings.header_row is None:
        context.notes.clear()
        pieces = read(settings.but(header_row=1))
        raw, fraction = next(pieces)
    by_position = headed is False and settings.uneven_rows != "baskets"
    if state and by_position and len(raw.columns) != len(state["columns"]):
        raise StreamError(
            _(
                "The file has {count:column|columns} and the training file had {expected}. "
                "Without a header they are matched by position, so keep them all, with ? for "
                "unknown values.",
                count=len(raw.columns),
                expected=len(state["columns"]),
            )
        )
    yield raw, fraction
    yield from pieces
    if kind != format_named(path) and (
        format_named(path) != TEXT or path.suffix in TEXT.extensions
    ):
        context.note(
            N_("Despite its name, “{file}” is read in the format of its content: {kind}."),
            file=path.name,
            kind=Message(kind.title),
        )


def _null_new_blanks(frame: pd.DataFrame, raw: RawTable, trained: Schema, context: Context) -> None:
    """A file to be scored may declare missing values that the training file did not."""
    for name, facts in raw.declared.items():
        if name in frame and name in trained and facts.keys() & {"blanks", "blank_ranges"}:
            field, column = trained[name], frame[name]
            if (new := is_blank(column, field.but(**facts)) & ~is_blank(column, field)).any():
                frame[name] = nulled(column, new)
                context.note(
                    N_("Read {count:value|values} of “{field}” as missing, as the file declares."),
                    count=int(new.sum()),
                    field=name,
                )


def _without_new_blanks(data: Data, raw: RawTable, context: Context) -> Data:
    if not any(facts.keys() & {"blanks", "blank_ranges"} for facts in raw.declared.values()):
        return data

    def cleared(batch: Data) -> Data:
        _null_new_blanks(batch.frame, raw, data.schema, context)
        return batch

    return gathered(map(cleared, data.batches()))


def _check_unchanged(path: Path, version: tuple[int, int]) -> None:
    if version != _version(path):
        raise StreamError(_("“{file}” changed while it was being read. Run again.", file=path.name))


def _files(settings: SourceSettings) -> list[Path]:
    if not settings.path:
        raise StreamError(_("Choose a file to read."))
    return [_existing(path) for path in files_at(Path(settings.path))]


def _existing(path: Path) -> Path:
    try:
        if path.is_file():
            path.open("rb").close()
            return path
    except OSError as error:
        raise unopened(path, error.strerror) from None
    raise no_file(path)


def _version(path: Path) -> tuple[int, int]:
    facts = path.stat()
    return facts.st_size, facts.st_mtime_ns
