"""From a raw table to a frame: judging its columns once, and holding later files to that."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

from ponkan.streams.context import Context, Note
from ponkan.streams.cores import core_count
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError, with_suggestion
from ponkan.streams.io.cells import SPACES
from ponkan.streams.io.column_typing import TextColumn
from ponkan.streams.io.findings import Findings
from ponkan.streams.io.frames import as_values, null_column, stored
from ponkan.streams.io.meaning import Habit, Meaning
from ponkan.streams.io.numbers import are_whole, decimal_shown
from ponkan.streams.io.options import SourceSettings
from ponkan.streams.io.raw_table import RawTable, matched
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pa, pc, pd
from ponkan.streams.node import State
from ponkan.streams.schema import Field, Schema

LACKS_FIELDS = N_("The data lacks {fields}, read as missing in every row.")
HAS_OTHER_FIELDS = N_("Left out {fields}, which the training data did not have.")

_ROWS_WORTH_THREADS = 50_000
_ROWS_WORTH_RELEASING = 500_000
_USUAL = vars(Meaning("unknown"))


@dataclass(frozen=True)
class Table:
    """A typed frame, with the `state` that reads a later file in the same way."""

    frame: pd.DataFrame | Data  # A long table is no frame.
    state: State
    # Why columns were judged as they were, and what was met in these particular rows.
    decided: list[Note]
    found: list[Note]
    # Columns that the state has and the file lacks. They are all null.
    absent: list[str]
    decisions: dict[str, Any]

    def noting(self, notes: Sequence[Note]) -> Table:
        """With what was met in reading the rows, ahead of what was met in typing them."""
        return replace(self, found=[*notes, *self.found])


@dataclass
class _Column:
    meaning: Meaning | None
    decided: Sequence[Note] = ()
    findings: Findings = field(default_factory=Findings)
    # What was met in a column that declares its own type.
    notes: list[Note] = field(default_factory=list)


def schema_of(state: State | None) -> Schema:
    """The fields that a source's state describes. With no state, they are not yet known."""
    if state is None:
        return Schema(complete=False)
    bare = Field("")  # Copies are far quicker to make.
    return Schema(
        tuple(
            bare.but(name=c["name"], storage=c["storage"], **_frozen(c.get("declared", {})))
            for c in state["columns"]
        )
    )


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def interpret(
    raw: RawTable, settings: SourceSettings, context: Context, state: State | None = None
) -> Table:
    """Type a whole table, emptying `raw`. With a state, the frame has the state's columns, order
    and storages, and nothing is judged."""
    reader = Interpreter(settings, state)
    return reader.table(reader.frame(raw, context), raw, state)


class Interpreter:
    """Makes a frame of a whole table, or of each of its pieces in turn."""

    def __init__(
        self, settings: SourceSettings, state: State | None, wanted: Collection[str] | None = None
    ) -> None:
        self._settings, self._is_judging, self._wanted = settings, state is None, wanted
        self._with_mark = {mark: settings.but(decimal=mark) for mark in ".,"}
        self._naming = Context()
        self.absent: list[str] = []
        # The columns that two pieces have been given in different storages, or read differently.
        self.disputed: set[str] = set()
        self._habit: Habit | None = None
        self.columns = {
            column["name"]: _Column(Meaning(**{k: column[k] for k in _USUAL if k in column}))
            for column in (state["columns"] if state else ())
        }

    def frame(self, raw: RawTable, context: Context) -> pd.DataFrame:
        """Convert the wanted columns, which are taken out of `raw`."""
        rows, is_first = len(next(iter(raw.columns.values()), ())), self._habit is None
        before = {n: (c.meaning, c.findings.has_fractions) for n, c in self.columns.items()}
        if self._is_judging:
            _check_names(self._settings, raw)
            earlier = self.columns or {name: _Column(None) for name in raw.columns}
            self.columns = {name: replace(old, meaning=None) for name, old in earlier.items()}
        else:
            self._naming = Context()
            _match_names(raw, list(self.columns), self._naming)
        self._habit = self._habit or (
            habit_of(raw, self._settings) if self._is_judging else Habit()
        )
        self.absent = [name for name in self.columns if name not in raw.columns]
        names = [name for name in self.columns if self._wanted is None or name in self._wanted]

        def read(name: str) -> Any:
            return as_values(self._converted(name, raw, rows))

        made: dict[str, Any] = {}
        pool = ThreadPoolExecutor(min(core_count(), 4))
        try:
            each = pool.map if rows > _ROWS_WORTH_THREADS else map
            for name, values in zip(names, each(read, names), strict=True):
                made[name] = values
                if rows > _ROWS_WORTH_RELEASING:
                    pa.default_memory_pool().release_unused()
                context.progress(len(made) / len(names))
        finally:
            pool.shutdown(cancel_futures=True)
        for name, column in () if is_first else self.columns.items():
            if before[name] != (column.meaning, column.findings.has_fractions):
                self.disputed.add(name)
        return pd.DataFrame(made, pd.RangeIndex(rows), copy=False)

    def only(self, names: Collection[str], raw: RawTable) -> RawTable:
        """A piece with these columns alone."""
        if not self._is_judging:
            _match_names(raw, list(self.columns), Context())
        return replace(raw, columns={name: raw.columns[name] for name in names})

    def retyped(self, name: str, raw: RawTable) -> Any:
        """A column's values, from all of its rows at once. What its pieces showed is forgotten."""
        self.columns[name] = _Column(None if self._is_judging else self.columns[name].meaning)
        return as_values(self._converted(name, raw, len(raw.columns[name])))

    def table(self, frame: pd.DataFrame | None, raw: RawTable, state: State | None) -> Table:
        """After the last piece."""
        records = (_record(name, c.meaning, raw) for name, c in self.columns.items() if c.meaning)
        decided = [note for column in self.columns.values() for note in column.decided]
        state = state or {"columns": list(records)}
        return Table(frame, state, decided, self.found(), self.absent, raw.decisions)

    def found(self) -> list[Note]:
        """What was met in all the rows so far."""
        context = Context(notes=list(self._naming.notes))
        _count_words(self.columns, context)
        for name, column in self.columns.items():
            context.notes += _summed(column.notes)
            if column.meaning:
                is_chosen = name in self._settings.storage
                column.findings.report(name, column.meaning.storage, is_chosen, context)
        return context.notes

    def _converted(self, name: str, raw: RawTable, rows: int) -> pa.ChunkedArray:
        settings, known = self._settings, self.columns[name]
        meaning, column = known.meaning, raw.columns.pop(name, None)
        if column is None and meaning:
            return null_column(rows, meaning.storage)
        if name in raw.verbatim or not (raw.untyped and _is_text(column)):
            notes = Context()
            storage, column = stored(column, name, notes)
            wanted = meaning.storage if meaning else settings.storage.get(name, "auto")
            if wanted in ("auto", storage) or {wanted, storage} == {"date", "timestamp"}:
                known.meaning = meaning or Meaning(storage if wanted == "auto" else wanted)
                known.notes += notes.notes
                return column
            # Text is the way from any storage to any other, with the same warnings as for a file.
            was = Meaning(wanted) if meaning is None or storage == "real" else meaning
            meaning = Meaning(wanted, months=was.months, zone=was.zone, unit=was.unit)
            column = as_text(column)
        own = self._with_mark[mark] if (mark := raw.decimals.get(name)) else settings
        lines = range(1, rows + 1) if raw.lines is None else raw.lines
        plain_spaces = not meaning or meaning.plain_spaces or meaning.storage != "string"
        text = TextColumn(name, column, lines, own, plain_spaces)
        if mark:
            meaning = replace(meaning or text.judge(Habit(mark, proven=True)), decimal=mark)
        meaning = meaning or text.judge(self._habit or Habit())
        column = text.convert(meaning, known.findings)
        if self._is_judging:
            if known.findings.has_fractions:
                meaning = replace(meaning, storage="real")
            elif meaning.storage == "string":
                meaning = replace(meaning, plain_spaces=plain_spaces)
            known.meaning = meaning
            known.decided = _summed([*known.decided, *text.decided.notes])
        return column


def _summed(notes: list[Note]) -> list[Note]:
    """One of each kind, with the counts added."""
    kinds: dict[str, Note] = {}
    for note in notes:
        first = kinds.setdefault(note.message.template, note)
        if first is not note and "count" in (values := note.message.values):
            total = values | {"count": values["count"] + first.message.values["count"]}
            kinds[note.message.template] = Note(note.level, replace(note.message, values=total))
    return list(kinds.values())


def _is_text(column: pa.ChunkedArray) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Any column as text, with no ".0" after whole numbers."""
    if pa.types.is_floating(column.type) and are_whole(column):
        column = column.cast(pa.int64())
    return column.cast(pa.large_string())


def _record(name: str, meaning: Meaning, raw: RawTable) -> dict[str, Any]:
    record = {key: value for key, value in vars(meaning).items() if value != _USUAL[key]}
    declared = raw.declared.get(name, {})
    if meaning.unit:
        declared = declared | {"label": f"{declared.get('label', name)} ({meaning.unit})"}
    return {"name": name, **record, **({"declared": declared} if declared else {})}


def habit_of(raw: RawTable, settings: SourceSettings) -> Habit:
    """How the table as a whole writes numbers."""
    separator = raw.decisions.get("separator", ",")
    if settings.decimal != "auto":
        return Habit(settings.decimal, True, separator)
    shown = None
    # Points that the format itself wrote say nothing of how people typed.
    typed = (column for name, column in raw.columns.items() if raw.decimals.get(name) != ".")
    text = list(filter(_is_text, typed)) if raw.untyped else []
    if text and (rows := len(text[0])):
        # Runs of rows from all through the file.
        length = max(min(20_000 // len(text), 2000) // 4, 1)
        starts = np.linspace(0, max(rows - length, 0), 4).astype(int)
        table = pa.table(text, names=[""] * len(text))
        runs = pa.concat_tables(table.slice(start, length) for start in np.unique(starts))
        chunks = (chunk for column in runs.combine_chunks().columns for chunk in column.chunks)
        sample = pa.concat_arrays(
            [c if pa.types.is_string(c.type) else c.cast("string") for c in chunks]
        )
        shown = decimal_shown(pc.utf8_trim(pc.unique(sample), SPACES))
    # Where commas separate, one quoted "1,5" says nothing about the other columns.
    if shown == "," and separator == "," and raw.decisions.get("separator"):
        shown = None
    return Habit(shown or ("," if separator == ";" else "."), shown is not None, separator)


def _check_names(settings: SourceSettings, raw: RawTable) -> None:
    for name, storage in settings.storage.items():
        if name not in raw.columns and storage != "auto":
            sentence = _("Storage is set for “{name}”, but the file has no such column.", name=name)
            raise StreamError(with_suggestion(sentence, name, raw.columns))


def _match_names(raw: RawTable, wanted: list[str], context: Context) -> None:
    """Rename the file's columns to the wanted ones that differ only in case or spaces around."""
    expected = set(wanted)
    for name, other in matched(wanted, raw.columns).items():
        if other != name:
            raw.columns[name] = raw.columns.pop(other)
            raw.decimals[name] = raw.decimals.get(other, "")
    if expected.isdisjoint(raw.columns):
        raise StreamError(
            _(
                "The data has none of the columns that the stream was trained on ({wanted}). It "
                "has {found}.",
                wanted=wanted,
                found=list(raw.columns),
            )
        )
    if absent := [name for name in wanted if name not in raw.columns]:
        context.warn(LACKS_FIELDS, fields=absent)
    if extra := [name for name in raw.columns if name not in expected]:
        context.note(HAS_OTHER_FIELDS, fields=extra)


def _count_words(columns: dict[str, _Column], context: Context) -> None:
    if worded := {name: c.findings for name, c in columns.items() if c.findings.worded}:
        words = sorted({word for findings in worded.values() for word in findings.words})
        context.note(
            N_("Read {words} as missing, in {count:cell|cells} of {fields}."),
            words=[f"“{word}”" for word in words],
            count=sum(findings.worded for findings in worded.values()),
            fields=list(worded),
        )
