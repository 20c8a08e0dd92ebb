"""A pandas DataFrame as the start of a stream that is built in Python."""

from __future__ import annotations

from typing import Any

import pydantic
import xxhash

from ponkan.nodes.sources.base import TableSource
from ponkan.streams.context import Context
from ponkan.streams.errors import StreamError
from ponkan.streams.io.frames import frame_columns, ordered_sets, stored
from ponkan.streams.io.options import SourceSettings
from ponkan.streams.io.raw_table import RawTable
from ponkan.streams.io.typed_table import Table, interpret
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import pa, pd
from ponkan.streams.node import State
from ponkan.streams.settings import Settings, setting


class FrameSettings(Settings):
    data: Any = setting(
        None,
        N_("Data"),
        N_("A pandas DataFrame. It is not saved with the stream."),
        affects="nothing",
        editor="hidden",
        exclude=True,
        repr=False,
    )

    @pydantic.field_validator("data")
    @classmethod
    def _is_frame(cls, data: Any) -> Any:
        if data is not None and not isinstance(data, pd.DataFrame):
            raise ValueError(_("It must be a pandas DataFrame."))
        return data

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FrameSettings) and self.data is other.data

    def __hash__(self) -> int:
        return id(self.data)


class Frame(TableSource[FrameSettings]):
    type_id = "frame"
    title = N_("DataFrame")
    help = N_("Takes its rows from a pandas DataFrame.")
    settings_type = FrameSettings

    def fingerprint(self, settings: FrameSettings, context: Context) -> str:
        return content_digest(_columns(settings, context))

    def read(self, settings: FrameSettings, context: Context, state: State | None) -> Table:
        columns = _columns(settings, context)
        raw = RawTable(dict(columns), declared=ordered_sets(columns))
        table = interpret(raw, SourceSettings(missing=()), context, state)
        return table.noting(context.memo["renaming"].notes)


def _columns(settings: FrameSettings, context: Context) -> dict[str, pa.ChunkedArray]:
    if settings.data is None:
        raise StreamError(
            _(
                "A DataFrame is not saved with its stream. Give it again with "
                "stream.set('{id}', data=frame), or read the rows from a file with a Source node.",
                id=context.node,
            )
        )
    if "columns" not in context.memo:
        context.memo["renaming"] = Context()
        # A copy, because Arrow shares numpy's memory and the caller may go on to edit the frame.
        context.memo["columns"] = frame_columns(settings.data.copy(), context.memo["renaming"])
    return context.memo["columns"]


def content_digest(columns: dict[str, pa.ChunkedArray]) -> str:
    """A digest of the columns' names, storages and values."""
    hasher = xxhash.xxh3_128()
    for name, raw in columns.items():
        storage, column = stored(raw, name, Context())
        hasher.update(repr((name, storage, len(column))).encode())
        for part in _content(column):
            hasher.update(part)
    if orders := ordered_sets(columns):
        hasher.update(repr(orders).encode())
    return hasher.hexdigest()


def _content(column: pa.ChunkedArray) -> list[Any]:
    """Bytes that depend on the values alone, not on how they are sliced or what nulls hide."""
    nulls = column.is_null().to_numpy()
    if not pa.types.is_large_string(column.type):
        return [nulls, column.drop_null().to_numpy().view("uint8")]
    text = pa.concat_arrays(column.drop_null().chunks or [pa.array([], column.type)])
    return [nulls, *filter(None, text.buffers()[1:])]
