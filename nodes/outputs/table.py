"""The Table node: the rows themselves."""

from __future__ import annotations

from collections.abc import Sequence

from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.language import N_, _
from ponkan.streams.node import Node, State
from ponkan.streams.reports.blocks import Rows, Text
from ponkan.streams.reports.report import Report
from ponkan.streams.settings import Settings
from ponkan.streams.values import plain

_PLAIN_CELLS = 20_000
_PLAIN_ROWS = 1000


class Table(Node[Settings]):
    type_id = "table"
    title = N_("Table")
    help = N_("Shows the rows.")
    category = "outputs"
    terminal = True

    def apply(
        self, settings: Settings, inputs: Sequence[Data], state: State, context: Context
    ) -> Report:
        data = inputs[0]
        names = data.schema.names
        size = _("{rows:row|rows}, {fields:field|fields}", rows=len(data), fields=len(names))
        start = data.span(0, min(_PLAIN_ROWS, _PLAIN_CELLS // max(len(names), 1))).frame
        columns = [map(plain, start[name].tolist()) for name in names]
        facts = {
            "fields": [{"name": field.name, "storage": field.storage} for field in data.schema],
            "total": len(data),
            "rows": [list(row) for row in zip(*columns, strict=True)],  # the first ones
        }
        return Report(_("Table"), [Text(size, "aside"), Rows(data)], facts)
