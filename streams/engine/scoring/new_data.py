"""New data, from a file or a DataFrame, read as the training data was."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from ponkan.streams.context import Context, Note
from ponkan.streams.engine.scoring.pass_through import PassThrough
from ponkan.streams.engine.scoring.route import Route
from ponkan.streams.errors import StreamError, with_suggestion
from ponkan.streams.io.file_table import Chunk, StartAgain, read_chunks
from ponkan.streams.io.formats import TEXT, format_of
from ponkan.streams.io.frames import frame_columns
from ponkan.streams.io.options import SourceSettings
from ponkan.streams.io.raw_table import RawTable, matched
from ponkan.streams.io.text_file import survey
from ponkan.streams.io.typed_table import (
    HAS_OTHER_FIELDS,
    LACKS_FIELDS,
    Interpreter,
    interpret,
    schema_of,
)
from ponkan.streams.language import _
from ponkan.streams.lazy import pd
from ponkan.streams.rows import with_columns
from ponkan.streams.schema import Field, Schema

# Settings that tell how one file is laid out, rather than what its values mean.
_LAYOUT = ("sheet", "range", "encoding", "separator", "widths", "header_row", "header_rows")
# A source's notes of columns that come and go, which scoring deals with itself.
_OF_OTHER_COLUMNS = (LACKS_FIELDS, HAS_OTHER_FIELDS)


@dataclass(frozen=True)
class Batch:
    """Some rows of the new data."""

    # The required fields, by their names in training.
    required: pd.DataFrame
    # Every column, under the file's names and in its order.
    frame: pd.DataFrame
    schema: Schema
    # The file's name for each of the source's fields that it has.
    names: Mapping[str, str]
    fraction: float
    rows_before: int = 0


class NewFile:
    """A file to score. `as_typed` keeps the text of the columns that no node reads as it is."""

    def __init__(self, route: Route, path: Path, as_typed: bool) -> None:
        self._route, self._state = route, route.source.state
        self._settings = route.reading.but(path=str(path))
        self._pass_through = PassThrough(as_typed)

    def batches(self, context: Context) -> Iterator[Batch]:
        """Raises StartAgain if later rows need a wider storage than was given. The next call has
        the right ones from its start."""
        schema, given, is_sound = self._route.source.schema, None, True
        try:
            for chunk in self._chunks(context):
                batch = self._batch(chunk, schema)
                given = given or batch.schema
                if is_sound := is_sound and batch.schema == given:
                    yield batch
        except StartAgain as again:
            self._state = again.state
            raise
        if not is_sound:
            raise StartAgain(self._state)
        context.notes[:] = of_required(context.notes)

    def _batch(self, chunk: Chunk, trained: Schema) -> Batch:
        names, required = matched(trained.names, chunk.names), chunk.frame.reset_index(drop=True)
        texts = {field.name for field in trained if field.storage == "string"}
        others = self._pass_through.read(chunk.rest, self._settings, texts)
        own = {new: old for old, new in names.items()}
        read, fields = {field.name: field for field in as_read(trained, required)}, []
        olds = [own.get(name, name) for name in chunk.names]
        for name, old in zip(chunk.names, olds, strict=True):
            field = read.get(old) or (trained[old] if old in trained else Field(name))
            if old in others and (storage := self._pass_through.storage(old)) != field.storage:
                field = Field(name, storage)
            fields.append(field if name == field.name else field.but(name=name))
        frame = with_columns(required, others, olds).set_axis(chunk.names, axis=1)
        return Batch(
            required, frame, Schema(tuple(fields)), names, chunk.fraction, chunk.frame.index.start
        )

    def _chunks(self, context: Context) -> Iterator[Chunk]:
        """A layout that was set by hand is tried first, and then the file's own."""
        plain = self._settings.but(**{name: getattr(SourceSettings(), name) for name in _LAYOUT})
        problems = []
        by_hand = _unless_unicode(self._settings)
        for settings in [plain] if by_hand == plain else [by_hand, plain]:
            chunks = read_chunks(settings, self._state, context, self._route.required)
            try:
                first = next(chunks)
                refuse_absent(self._route.required, first.absent, first.names)
            except StreamError as problem:
                problems.append(problem)
            else:
                return chain([first], chunks)
        raise problems[0]


def _unless_unicode(settings: SourceSettings) -> SourceSettings:
    """UTF-8 can be told for sure, and read in another encoding would be garbled unnoticed."""
    path = Path(settings.path)
    if settings.encoding == "auto" or not path.is_file() or format_of(path) != TEXT:
        return settings
    found = survey(path, "auto", Context(), whole=True).encoding
    is_sure = found.startswith("utf") or settings.encoding.startswith("utf")
    return settings.but(encoding="auto") if is_sure else settings


def frame_batch(route: Route, frame: pd.DataFrame, context: Context, is_written: bool) -> Batch:
    """Unless they are to be written, the batch's own columns are the frame's, untouched."""
    trained, raw = route.source.schema, RawTable(frame_columns(frame, context))
    present = list(raw.columns)
    names = matched(trained.names, present)
    refuse_absent(route.required, [n for n in trained.names if n not in names], present)
    reader = Interpreter(SourceSettings(missing=()), route.source.state, route.required)
    required = reader.frame(RawTable(dict(raw.columns)), Context())
    context.notes += of_required(reader.found())
    if is_written:
        table = interpret(raw, SourceSettings(missing=()), Context())
        return Batch(required, table.frame, schema_of(table.state), names, 1)
    # Named levels of the index come first among the names, and stay in the index.
    own = present[len(present) - frame.shape[1] :]
    schema = Schema(tuple(Field(name) for name in own))
    names = {old: new for old, new in names.items() if new in schema}
    return Batch(required, frame.set_axis(own, axis=1), schema, names, 1)


def read_too(route: Route, batch: Batch, names: Collection[str]) -> pd.DataFrame | None:
    """Fields of the source that the route may not need; None if the data lacks one."""
    if not all(name in batch.names for name in names):
        return None
    if not (others := [name for name in names if name not in batch.required]):
        return batch.required[list(names)]
    own = batch.frame[[batch.names[name] for name in others]].set_axis(others, axis=1)
    raw = RawTable(frame_columns(own.reset_index(drop=True), Context()))
    try:
        read = Interpreter(route.reading, route.source.state, others).frame(raw, Context())
    except StreamError:
        return None
    return pd.DataFrame({n: (read if n in others else batch.required)[n] for n in names})


def as_read(trained: Schema, frame: pd.DataFrame) -> Iterator[Field]:
    """The frame's fields. Whole numbers in training may have fractions now."""
    for name, dtype in frame.dtypes.items():
        field = trained[name]
        is_wider = field.storage == "integer" and dtype.kind == "f"
        yield replace(field, storage="real") if is_wider else field


def of_required(notes: list[Note]) -> list[Note]:
    """A source's notes, without those of columns that scoring does not need."""
    return [note for note in notes if note.message.template not in _OF_OTHER_COLUMNS]


def refuse_absent(required: Collection[str], absent: Collection[str], present: list[str]) -> None:
    """Raise if a required field is absent, and suggest a column that may be meant."""
    if missing := [name for name in required if name in absent]:
        sentence = _(
            "The data lacks fields that scoring needs: {fields}. Add or rename these columns.",
            fields=missing,
        )
        spare = [name for name in present if name not in required]
        raise StreamError(with_suggestion(sentence, missing[0], spare))
