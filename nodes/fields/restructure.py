"""The Restructure node: a field for each of a set's values, holding another field's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ponkan.nodes.fields.spreading import (
    ONE_OR_ZERO,
    FieldValue,
    Spreading,
    ones,
    only_setting,
    places_among,
)
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.dataflow import Dataflow, Operation
from ponkan.streams.engine.lineage import with_derived
from ponkan.streams.language import N_
from ponkan.streams.lazy import np, pd
from ponkan.streams.naming import chosen_fields, claimed
from ponkan.streams.node import State
from ponkan.streams.schema import Field, Schema
from ponkan.streams.settings import Settings, setting
from ponkan.streams.values import nulled, shown


class RestructureSettings(Settings):
    fields: tuple[str, ...] = setting(
        (), N_("Fields"), N_("Each value in the training rows gets new fields."), editor="fields"
    )
    value_fields: tuple[str, ...] = setting(
        (),
        N_("Value fields"),
        N_("What the new fields hold in their value's rows. With none, they are flags of 1 and 0."),
        editor="fields",
        affects="output",
    )
    include_name: bool = setting(
        True,
        N_("Start names with the field's"),
        N_("Account_Savings_Balance, and not Savings_Balance."),
        affects="output",
    )
    only: tuple[FieldValue, ...] = only_setting()


class _Made(NamedTuple):
    name: str
    place: int  # of its value
    source: str  # empty for a flag


class Restructure(Spreading[RestructureSettings]):
    type_id = "restructure"
    title = N_("Restructure")
    help = N_("Spread a number over new fields, one for each of a set's values.")
    category = "fields"
    settings_type = RestructureSettings

    def row_by_row(self, settings: RestructureSettings) -> bool:
        return True

    def dataflow(
        self, settings: RestructureSettings, inputs: Sequence[Schema], state: State | None
    ) -> Dataflow:
        made = dict(_made(settings, inputs[0], state)) if state else {}
        operations = [
            Operation([name, *settings.value_fields], [m.name for m in made.get(name, ())], name)
            for name in settings.fields
        ]
        return Dataflow(operations)

    def configure(
        self, settings: RestructureSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        schema = inputs[0]
        chosen_fields(settings.fields, schema)
        kinds = {name: Field("", schema[name].storage) for name in settings.value_fields}
        if state is None:
            return schema.but(complete=False)
        fields = (
            (kinds.get(new.source, ONE_OR_ZERO).but(name=new.name), [name, new.source])
            for name, made in _made(settings, schema, state)
            for new in made
        )
        return with_derived(schema, fields)

    def apply(
        self, settings: RestructureSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> pd.DataFrame:
        data, added = inputs[0], {}
        for name, made in _made(settings, data.schema, state):
            context.check()
            places, missing = places_among(data, name, state["values"][name])
            is_listed = any(each.field == name for each in settings.only)
            if not is_listed and (unseen := int(np.count_nonzero((places < 0) & ~missing))):
                text = N_("“{field}” has a value with no field of its own in {count:row|rows}.")
                context.note(text, field=name, count=unseen)
            for new in made:
                own = places == new.place
                added[new.name] = (
                    nulled(data.valid(new.source), ~own) if new.source else ones(own, missing)
                )
        return pd.concat([data.frame, pd.DataFrame(added, data.frame.index, copy=False)], axis=1)


def _made(
    settings: RestructureSettings, schema: Schema, state: State
) -> Iterator[tuple[str, list[_Made]]]:
    used = set(schema.names)
    for name in dict.fromkeys(settings.fields):
        start, made = f"{name}_" * settings.include_name, []
        for place, value in enumerate(state["values"][name]):
            for source in dict.fromkeys(settings.value_fields or [""]):
                [new] = claimed([start + shown(value) + (source and f"_{source}")], used)
                made.append(_Made(new, place, source))
        yield name, made
