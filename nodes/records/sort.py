"""The Sort node."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Literal

from ponkan.nodes.algorithms.relational.query import Session, Table
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.dataflow import Dataflow, Operation
from ponkan.streams.language import N_
from ponkan.streams.long_data import rows_at
from ponkan.streams.naming import chosen_fields
from ponkan.streams.node import Node, State
from ponkan.streams.schema import Schema
from ponkan.streams.settings import Settings, setting


class SortKey(Settings):
    field: str = setting("", N_("Field"), N_("The field to sort by."), editor="field")
    order: Literal["ascending", "descending"] = setting(
        "ascending",
        N_("Order"),
        N_("Missing values go last either way."),
        labels={"ascending": N_("Ascending"), "descending": N_("Descending")},
    )


class SortSettings(Settings):
    by: tuple[SortKey, ...] = setting(
        (), N_("Sort by"), N_("Later fields break ties. Rows that still tie keep their order.")
    )

    @property
    def ascending(self) -> dict[str, bool]:
        found: dict[str, bool] = {}
        for key in self.by:
            if key.field:
                found.setdefault(key.field, key.order == "ascending")
        return found


class Sort(Node[SortSettings]):
    type_id = "sort"
    title = N_("Sort")
    help = N_("Put the rows in order. Missing values go last, and ties keep their order.")
    category = "records"
    settings_type = SortSettings
    changes_rows = True

    def dataflow(
        self, settings: SortSettings, inputs: Sequence[Schema], state: State | None
    ) -> Dataflow:
        keys = [Operation([name], name=name) for name in settings.ascending]
        return Dataflow(keys, sorts_by=next(iter(settings.ascending), ""))

    def without(self, settings: SortSettings, operations: Collection[str]) -> SortSettings | None:
        keys = [key for key in settings.by if key.field and key.field not in operations]
        return settings.but(by=keys) if keys else None

    def configure(
        self, settings: SortSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        chosen_fields(settings.ascending, inputs[0])
        return inputs[0]

    def apply(
        self, settings: SortSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> Data:
        table = Table(inputs[0])
        keys = [
            f"{key} {'ASC' if is_ascending else 'DESC'} NULLS LAST"
            for name, is_ascending in settings.ascending.items()
            for key in table.sort_keys(name)
        ]
        with Session(context, t=table) as session:
            rows = session.row_numbers(f"SELECT row FROM t ORDER BY {', '.join([*keys, 'row'])}")
        return rows_at(inputs[0], rows, context)
