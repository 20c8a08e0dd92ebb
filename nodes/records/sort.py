"""The Sort node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal

from ponkan.nodes.naming import chosen_fields
from ponkan.nodes.records.rows import narrowed, rows_at
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.language import N_
from ponkan.streams.lazy import np, pd
from ponkan.streams.node import Node, State
from ponkan.streams.schema import Field, Schema
from ponkan.streams.settings import Settings, setting
from ponkan.streams.values import typed

_FIRST_LOOK = 2000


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
    name = next(iter(ascending))
    if len(ascending) == 1 and data.schema[name].measurement != "ordered_set":
        column = data.valid(name)
        # Ranking pays only where values repeat.
        if column.head(_FIRST_LOOK).nunique() > _FIRST_LOOK // 2:
            return column.sort_values(ascending=ascending[name], kind="stable").index.to_numpy()
    ranks = [_ranks(data.valid(name), data.schema[name], up) for name, up in ascending.items()]
    return np.lexsort(ranks[::-1])


def _ranks(column: pd.Series, field: Field, ascending: bool) -> np.ndarray:
    """In an ordered set, values that it does not list come after those that it does."""
    codes, values = pd.factorize(column, sort=True)
    ranks = np.arange(len(values))
    if field.measurement == "ordered_set":
        listed = pd.Index([typed(value, field.storage) for value in field.values]).unique()
        places = listed.get_indexer(values)
        ranks = np.where(places < 0, len(listed) + ranks, places)
    top = ranks.max(initial=0)
    return narrowed(np.append(ranks if ascending else top - ranks, top + 1))[codes]
