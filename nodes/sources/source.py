"""Reads a file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import xxhash

from ponkan.nodes.reading.frames import as_frame, frame_columns, stored
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import pd
from ponkan.streams.node import Node, State
from ponkan.streams.schema import Field, Schema
from ponkan.streams.settings import Settings, setting


class SourceSettings(Settings):
    path: str = setting(
        "", N_("File"), N_("The file to read."), editor="open_file", affects="nothing"
    )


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
        if not Path(settings.path).is_file():
            raise StreamError(_("There is no file “{path}”.", path=settings.path))
        return xxhash.xxh3_128_hexdigest(Path(settings.path).read_bytes())

    def configure(
        self, settings: SourceSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        if not settings.path:
            raise StreamError(_("Choose a file to read."))
        if state is None:
            return Schema(complete=False)
        return Schema(tuple(Field(name, storage) for name, storage in state["columns"]))

    def fit(self, settings: SourceSettings, inputs: Sequence[Data], context: Context) -> State:
        return {"columns": [[n, s] for n, (s, _c) in _read(settings, context).items()]}

    def apply(
        self, settings: SourceSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> pd.DataFrame:
        return as_frame({n: c for n, (_s, c) in _read(settings, context).items()})


def _read(settings: SourceSettings, context: Context) -> dict:
    frame = pd.read_csv(
        settings.path, skipinitialspace=True, keep_default_na=False, na_values=["", "?"]
    )
    return {n: stored(c, n, context) for n, c in frame_columns(frame, context).items()}
