"""The Sort node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal

from ponkan.nodes.records.rows import chosen_fields, rows_at
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.language import N_
from ponkan.streams.lazy import np, pd
from ponkan.streams.node import Node, State
from ponkan.streams.schema import Field, Schema
from ponkan.streams.settings import Settings, setting
from ponkan.streams.values import typed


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

    def reads(self, settings: SortSettings, schema: Schema) -> set[str]:
        return set(settings.ascending)

    def writes(self, settings: SortSettings, schema: Schema) -> set[str]:
        return set()

    def configure(
        self, settings: SortSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        chosen_fields(settings.ascending, inputs[0])
        return inputs[0]

    def apply(
        self, settings: SortSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> pd.DataFrame:
        return rows_at(inputs[0].frame, sorted_rows(inputs[0], settings.ascending))


def sorted_rows(data: Data, ascending: Mapping[str, bool]) -> np.ndarray:
    keys = pd.DataFrame(
        {n: _sortable(data.valid(n), data.schema[n]) for n in ascending}, copy=False
    )
    keys = keys.sort_values(list(ascending), ascending=list(ascending.values()), kind="stable")
    return keys.index.to_numpy()


def _sortable(column: pd.Series, field: Field) -> pd.Series:
    """An ordered set as ranks, with the values that it does not list after those that it does."""
    if field.measurement != "ordered_set":
        return column
    codes, values = pd.factorize(column, sort=True)
    listed = pd.Index([typed(value, field.storage) for value in field.values]).unique()
    places = listed.get_indexer(values)
    ranks = np.where(places < 0, len(listed) + np.arange(len(values)), places)
    return pd.Series(np.append(ranks, np.nan)[codes])
