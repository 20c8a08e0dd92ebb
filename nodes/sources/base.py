"""What the sources that type their own columns share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.io.typed_table import Table, schema_of
from ponkan.streams.lazy import pd
from ponkan.streams.node import Node, State
from ponkan.streams.schema import Schema
from ponkan.streams.settings import Settings

S = TypeVar("S", bound=Settings)


class TableSource(Node[S]):
    """Learns each column's storage, and reads its rows once in a run."""

    category = "sources"
    min_inputs = max_inputs = 0

    def check(self, settings: S) -> None:
        """Raise StreamError if the settings do not yet say what to read."""

    def read(self, settings: S, context: Context, state: State | None) -> Table:
        """The rows, in the storages of `state`, or else in those that they are judged to have."""
        raise NotImplementedError

    def configure(self, settings: S, inputs: Sequence[Schema], state: State | None) -> Schema:
        self.check(settings)
        return schema_of(state)

    def fit(self, settings: S, inputs: Sequence[Data], context: Context) -> State:
        context.memo["table"] = table = self.read(settings, context, None)
        context.notes += table.decided
        return table.state

    def apply(
        self, settings: S, inputs: Sequence[Data], state: State, context: Context
    ) -> pd.DataFrame | Data:
        table = context.memo.pop("table", None) or self.read(settings, context, state)
        context.notes += table.found
        return table.frame
