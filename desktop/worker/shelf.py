"""Tables that stay in the worker while the window shows pages of them."""

from __future__ import annotations

import secrets
from collections import OrderedDict
from dataclasses import dataclass, replace
from typing import Any

from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.reports.blocks import Beside, Report, Rows, Section
from ponkan.streams.schema import Schema

_MOST_TABLES = 24


@dataclass(frozen=True)
class ShelvedRows:
    """Stands for a `Rows` block in the window."""

    handle: str
    schema: Schema
    count: int


class Shelf:
    def __init__(self) -> None:
        self._tables: OrderedDict[str, Data] = OrderedDict()

    def put(self, data: Data) -> ShelvedRows:
        held = (handle for handle, table in list(self._tables.items()) if table is data)
        handle = next(held, None) or secrets.token_hex(8)
        self._tables[handle] = data
        while len(self._tables) > _MOST_TABLES:
            self._tables.popitem(last=False)
        return ShelvedRows(handle, data.schema, len(data))

    def get(self, handle: str) -> Data:
        if handle not in self._tables:
            raise StreamError(_("These rows are no longer held. Run the node again."))
        self._tables.move_to_end(handle)
        return self._tables[handle]

    def portable(self, report: Report) -> Report:
        """The report with `ShelvedRows` for its `Rows`, small enough to send to the window."""
        return self._portable(replace(report, data={}))

    def _portable(self, block: Any) -> Any:
        if isinstance(block, Rows):
            return self.put(block.data)
        if isinstance(block, Report | Section | Beside):
            return replace(block, blocks=[self._portable(inner) for inner in block.blocks])
        return block
