"""From raw columns to a frame: judging them once, and holding later files to that judgement."""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from typing import Any

from ponkan.nodes.reading.cells import SPACES
from ponkan.nodes.reading.columns import Habit, Meaning, TextColumn
from ponkan.nodes.reading.frames import arrow_type, as_series, stored
from ponkan.nodes.reading.numbers import are_whole, decimal_shown
from ponkan.nodes.reading.options import SourceSettings
from ponkan.nodes.reading.raw import Raw
from ponkan.streams.context import Context, Note
from ponkan.streams.errors import StreamError, with_suggestion
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pa, pc, pd
from ponkan.streams.node import State
from ponkan.streams.schema import Field, Schema

_SAMPLE_CELLS = 20_000
_ROWS_WORTH_THREADS = 50_000
_MEANING = ("storage", "decimal", "date_order")


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    state: State
    # Why columns were judged as they were, and what was met in these particular rows.
    decided: list[Note]
    found: list[Note]
    # Columns that the state has and the file lacks. They are all null.
    absent: list[str]
    decisions: dict[str, Any]


@dataclass(frozen=True)
class _Column:
    series: pd.Series
    meaning: Meaning
    decided: Sequence[Note] = ()
    found: Sequence[Note] = ()
    worded: tuple[int, Sequence[str]] = (0, ())


def schema_of(state: State | None) -> Schema:
    if state is None:
        return Schema(complete=False)
    return Schema(
        tuple(
            Field(column["name"], column["storage"], **_frozen(column.get("declared", {})))
            for column in state["columns"]
        )
    )


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def interpret(
    raw: Raw, settings: SourceSettings, context: Context, state: State | None = None
) -> Table:
    """With a state, the frame has its columns in its order and storages, and nothing is judged."""
    rows = len(next(iter(raw.columns.values()), ()))
    found = Context()
    if state is None:
        _check_names(settings, raw)
        known: dict[str, Meaning | None] = dict.fromkeys(raw.columns)
        habit = _habit(raw, rows, settings)
    else:
        known = {
            column["name"]: Meaning(**{key: column[key] for key in _MEANING if key in column})
            for column in state["columns"]
        }
        habit = Habit()
        _match_names(raw, list(known), found)
    absent = [name for name in known if name not in raw.columns]
    lines = range(1, rows + 1) if raw.lines is None else raw.lines

    def read(name: str) -> _Column:
        meaning, column = known[name], raw.columns.pop(name, None)
        if column is None and meaning:
            return _Column(as_series(_nulls(rows, meaning)), meaning)
        if name in raw.verbatim or not (raw.untyped and _is_text(column)):
            notes = Context()
            storage, column = stored(column, name, notes)
            wanted = meaning.storage if meaning else settings.storage.get(name, "auto")
            if wanted in ("auto", storage) or {wanted, storage} == {"date", "timestamp"}:
                meaning = meaning or Meaning(storage if wanted == "auto" else wanted)
                return _Column(as_series(column), meaning, found=notes.notes)
            # Text is the way from any storage to any other, with the same warnings as for a file.
            column, meaning = _as_text(column), Meaning(wanted)
        own = settings.but(decimal=raw.decimals[name]) if raw.decimals.get(name) else settings
        text = TextColumn(name, column, lines, own)
        if mark := raw.decimals.get(name):
            meaning = replace(meaning or text.judge(Habit(mark, proven=True)), decimal=mark)
        meaning = meaning or text.judge(habit)
        series = as_series(text.convert(meaning))
        if meaning.storage == "integer" and series.dtype.kind == "f" and state is None:
            meaning = Meaning("real", meaning.decimal)
        return _Column(series, meaning, text.decided.notes, text.found.notes, text.worded)

    columns: dict[str, _Column] = {}
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 4))
    try:
        each = pool.map if rows > _ROWS_WORTH_THREADS else map
        for name, column in zip(known, each(read, known), strict=True):
            columns[name] = column
            if rows > _ROWS_WORTH_THREADS:
                pa.default_memory_pool().release_unused()
            context.progress(len(columns) / len(known))
    finally:
        pool.shutdown(cancel_futures=True)

    _count_words(columns, found)
    return Table(
        pd.DataFrame({name: column.series for name, column in columns.items()}, copy=False),
        state or {"columns": [_record(name, c.meaning, raw) for name, c in columns.items()]},
        [note for column in columns.values() for note in column.decided],
        [*found.notes, *(note for column in columns.values() for note in column.found)],
        absent,
        raw.decisions,
    )


def _is_text(column: pa.ChunkedArray) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(column.type) and are_whole(column):
        column = column.cast(pa.int64())
    return column.cast(pa.large_string())


def _nulls(rows: int, meaning: Meaning) -> pa.ChunkedArray:
    return pa.chunked_array([pa.nulls(rows, arrow_type(meaning.storage))])


def _record(name: str, meaning: Meaning, raw: Raw) -> dict[str, Any]:
    usual = asdict(Meaning("unknown"))
    record = {key: value for key, value in asdict(meaning).items() if value != usual[key]}
    declared = {"declared": raw.declared[name]} if raw.declared.get(name) else {}
    return {"name": name, **record, **declared}


def _habit(raw: Raw, rows: int, settings: SourceSettings) -> Habit:
    separator = raw.decisions.get("separator", ",")
    if settings.decimal != "auto":
        return Habit(settings.decimal, True, separator)
    shown = None
    if raw.untyped and rows and (text := [c for c in raw.columns.values() if _is_text(c)]):
        # Runs of rows from all through the file.
        length = max(min(_SAMPLE_CELLS // len(text), 2000) // 4, 1)
        starts = np.unique(np.linspace(0, max(rows - length, 0), 4).astype(int))
        runs = [chunk for c in text for s in starts for chunk in c[s : s + length].chunks]
        sample = pa.concat_arrays([run.cast(pa.string()) for run in runs])
        shown = decimal_shown(pc.utf8_trim(pc.unique(sample), SPACES))
    # Where commas separate, one quoted "1,5" says nothing about the other columns.
    if shown == "," and separator == "," and raw.decisions.get("separator"):
        shown = None
    return Habit(shown or ("," if separator == ";" else "."), shown is not None, separator)


def _check_names(settings: SourceSettings, raw: Raw) -> None:
    for name, storage in settings.storage.items():
        if name not in raw.columns and storage != "auto":
            sentence = _("Storage is set for “{name}”, but the file has no such column.", name=name)
            raise StreamError(with_suggestion(sentence, name, raw.columns))


def _match_names(raw: Raw, wanted: list[str], context: Context) -> None:
    """Rename the file's columns to the wanted ones that differ only in case or spaces around."""
    expected = set(wanted)
    spare = {name.strip().casefold(): name for name in raw.columns if name not in expected}
    for name in wanted:
        if name not in raw.columns and (other := spare.pop(name.strip().casefold(), None)):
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
        context.warn(N_("The data lacks {fields}, read as missing in every row."), fields=absent)
    if extra := [name for name in raw.columns if name not in expected]:
        context.note(N_("Left out {fields}, which the training data did not have."), fields=extra)


def _count_words(columns: dict[str, _Column], context: Context) -> None:
    if worded := {name: column.worded for name, column in columns.items() if column.worded[0]}:
        context.note(
            N_("Read {words} as missing, in {count:cell|cells} of {fields}."),
            words=[f"“{word}”" for word in sorted({w for _n, ws in worded.values() for w in ws})],
            count=sum(count for count, _words in worded.values()),
            fields=list(worded),
        )
