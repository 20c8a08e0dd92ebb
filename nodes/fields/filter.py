"""The Filter node: drops, renames and reorders fields."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from ponkan.nodes.algorithms.grouping import identities_of, lone_identifier, repeating_identifier
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.dataflow import Dataflow
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.long_data import narrowed_to
from ponkan.streams.naming import renamed
from ponkan.streams.node import Node, State
from ponkan.streams.schema import Schema
from ponkan.streams.settings import Settings, setting


class FilterSettings(Settings):
    drop: tuple[str, ...] = setting(
        (), N_("Fields"), N_("The fields to drop. All others pass."), editor="filter_grid"
    )
    rename: dict[str, str] = setting(
        {}, N_("New name"), N_("By the field's incoming name."), editor="hidden"
    )
    order: tuple[str, ...] = setting(
        (), N_("Order"), N_("The incoming fields that go first, in order."), editor="hidden"
    )


class Filter(Node[FilterSettings]):
    type_id = "filter"
    title = N_("Filter")
    help = N_("Drop, rename and reorder fields.")
    category = "fields"
    settings_type = FilterSettings

    def row_by_row(self, settings: FilterSettings) -> bool:
        return True

    def dataflow(
        self, settings: FilterSettings, inputs: Sequence[Schema], state: State | None
    ) -> Dataflow:
        names = _passing(settings, inputs[0])
        return Dataflow(carried={new: (0, old) for old, new in names.items()})

    def configure(
        self, settings: FilterSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        schema = inputs[0]
        names = _passing(settings, schema)
        if schema.complete and not names:
            raise StreamError(_("Every field is dropped. Keep at least one."))
        if twice := [name for name, count in Counter(names.values()).items() if count > 1]:
            raise StreamError(
                _("Two fields would be called “{name}”. Rename or drop one.", name=twice[0])
            )
        return schema.but(fields=tuple(renamed(schema[name], names) for name in names))

    def apply(
        self, settings: FilterSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> Data:
        schema = inputs[0].schema
        names = _passing(settings, schema)
        # No error, since new data may well lack a target, or a field that was dropped anyway.
        named = dict.fromkeys([*settings.drop, *settings.rename])
        if absent := [name for name in named if name not in schema]:
            context.warn(N_("Not dropped or renamed, as there is none: {fields}."), fields=absent)
        if schema.partition and schema.partition.name not in names:
            context.warn(
                N_("Without “{field}”, a model below learns from every row, and has no test."),
                field=schema.partition.name,
            )
        return narrowed_to(keeping_facts(inputs[0], names, context), names)


def keeping_facts(data: Data, kept: Collection[str], context: Context) -> Data:
    """What the other fields say of the rows goes on with them, once those are dropped."""
    if data.schema.weight and data.schema.weight.name not in kept:
        data = data.with_facts(cases=data.cases())
    dropped = [field for field in data.schema if field.name not in kept]
    if context.is_chunk:
        return data
    found = repeating_identifier(data, dropped)
    if (name := found.name if found else lone_identifier(data, dropped)) in data.schema:
        ids = (found or identities_of(data, name)).ids
        data = data.with_facts(identifier=name, identities=ids, awaits_append=not found)
    return data


def in_order(names: Iterable[str], first: Iterable[str]) -> list[str]:
    """The names, with those that `first` lists in front."""
    known = dict.fromkeys(names)
    return list(dict.fromkeys(name for name in first if name in known) | known)


def _passing(settings: FilterSettings, schema: Schema) -> dict[str, str]:
    """The outgoing names in order, by incoming name."""
    dropped = set(settings.drop)
    return {
        name: settings.rename.get(name, "").strip() or name
        for name in in_order(schema.names, settings.order)
        if name not in dropped
    }
