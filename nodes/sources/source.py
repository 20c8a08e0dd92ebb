"""The Source node: a table from a file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import xxhash

from ponkan.nodes.reading.formats import TEXT, Format, format_named, format_of
from ponkan.nodes.reading.options import SourceSettings
from ponkan.nodes.reading.raw import Raw
from ponkan.nodes.reading.table import Table, interpret, schema_of
from ponkan.streams.context import Context, Note
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, Message, _
from ponkan.streams.lazy import pd
from ponkan.streams.node import Node, State
from ponkan.streams.schema import Schema
from ponkan.streams.values import is_blank, nulled


class Source(Node[SourceSettings]):
    type_id = "source"
    title = N_("Source")
    help = N_("Reads a table from a file.")
    category = "sources"
    settings_type = SourceSettings
    min_inputs = max_inputs = 0

    def caption(self, settings: SourceSettings) -> str:
        return Path(settings.path).name

    def fingerprint(self, settings: SourceSettings, context: Context) -> str:
        path = _existing(settings)
        context.memo["version"] = _version(path)
        hasher = xxhash.xxh3_128(format_of(path).name.encode())
        with path.open("rb") as file:
            while block := file.read(2**18):
                hasher.update(block)
                context.check()
        return hasher.hexdigest()

    def configure(
        self, settings: SourceSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        if not settings.path:
            raise StreamError(_("Choose a file to read."))
        return schema_of(state)

    def fit(self, settings: SourceSettings, inputs: Sequence[Data], context: Context) -> State:
        context.memo["table"] = table = read_table(settings, context)
        context.notes += table.decided
        return table.state

    def apply(
        self, settings: SourceSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> pd.DataFrame:
        table = context.memo.pop("table", None) or read_table(settings, context, state)
        context.notes += table.found
        return table.frame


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
    """Read a file; with a state, as the file that it came from was read.

    The encoding, separator and title rows belong to each file, and are found afresh.
    """
    path, reading = _existing(settings), replace(context, notes=[])
    headed = state.get("headed") if state else None
    if headed is False:
        settings = settings.but(header_row=0)
    kind = format_of(path)
    read = kind.module.read
    raw = read(path, settings, reading, rows)
    if headed and raw.decisions.get("header_row") == 0 and settings.header_row is None:
        reading.notes.clear()
        raw = read(path, settings.but(header_row=1), reading, rows)
    if kind != format_named(path) and (
        format_named(path) != TEXT or path.suffix in TEXT.extensions
    ):
        reading.note(
            N_("Despite its name, “{file}” is read in the format of its content: {kind}."),
            file=path.name,
            kind=Message(kind.title),
        )
    if context.memo.get("version", _version(path)) != _version(path):
        raise StreamError(_("“{file}” changed while it was being read. Run again.", file=path.name))
    if state and headed is False and len(raw.columns) != len(state["columns"]):
        raise StreamError(
            _(
                "The file has {count:column|columns} and the training file had {expected}. "
                "Without a header they are matched by position, so keep them all, with ? for "
                "unknown values.",
                count=len(raw.columns),
                expected=len(state["columns"]),
            )
        )
    table = interpret(raw, settings, context, state)
    if state is None and "header_row" in raw.decisions:
        table.state["headed"] = raw.decisions["header_row"] > 0
    if state:
        _null_new_blanks(table.frame, raw, schema_of(state), reading)
    if table.frame.empty:
        reading.warn(N_("“{file}” has no rows."), file=path.name)
    return replace(table, found=[*reading.notes, *table.found])


def _null_new_blanks(frame: pd.DataFrame, raw: Raw, trained: Schema, context: Context) -> None:
    """A file to be scored may declare missing values that the training file did not."""
    for name, facts in raw.declared.items():
        if name in trained and facts.keys() & {"blanks", "blank_ranges"}:
            field, column = trained[name], frame[name]
            if (new := is_blank(column, field.but(**facts)) & ~is_blank(column, field)).any():
                frame[name] = nulled(column, new)
                context.note(
                    N_("Read {count:value|values} of “{field}” as missing, as the file declares."),
                    count=int(new.sum()),
                    field=name,
                )


def _existing(settings: SourceSettings) -> Path:
    if not settings.path:
        raise StreamError(_("Choose a file to read."))
    path = Path(settings.path)
    try:
        if path.is_file():
            path.open("rb").close()
            return path
    except OSError as error:
        raise StreamError(
            _(
                "“{path}” cannot be opened ({reason}). Close it in other programs, or check who "
                "may read it.",
                path=settings.path,
                reason=error.strerror,
            )
        ) from None
    raise StreamError(
        _(
            "There is no file “{path}”. If it has moved, choose it again: the other settings "
            "are kept.",
            path=settings.path,
        )
    )


def _version(path: Path) -> tuple[int, int]:
    facts = path.stat()
    return facts.st_size, facts.st_mtime_ns
