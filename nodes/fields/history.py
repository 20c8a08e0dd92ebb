"""The History node: a field's values in the rows before, as new fields."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from ponkan.nodes.fields.per_field import PerField
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.engine.lineage import with_derived
from ponkan.streams.language import N_
from ponkan.streams.lazy import np, pd
from ponkan.streams.naming import chosen_fields, refuse_taken, typed_for
from ponkan.streams.node import State
from ponkan.streams.rows import groups, taken
from ponkan.streams.schema import Field, Schema, Value
from ponkan.streams.settings import Settings, setting


class HistorySettings(Settings):
    fields: tuple[str, ...] = setting(
        (), N_("Fields"), N_("Sales_1 holds Sales from one row back."), editor="fields"
    )
    offset: int = setting(1, N_("Offset"), N_("How many rows back to start."), ge=1, le=10**9)
    span: int = setting(3, N_("Span"), N_("How many rows to take from there."), ge=1, le=1000)
    by: tuple[str, ...] = setting(
        (),
        N_("Key fields"),
        N_("Look back only among rows that agree in these, such as one shop's."),
        editor="fields",
    )
    unavailable: Literal["null", "discard", "fill"] = setting(
        "null",
        N_("In the first rows"),
        N_("They have too few rows before them."),
        labels={
            "null": N_("Leave the history null"),
            "discard": N_("Drop the rows"),
            "fill": N_("Fill the history with a value"),
        },
    )
    fill: Value = setting(
        0, N_("Value"), N_("Stands in for the missing history."), when={"unavailable": ("fill",)}
    )

    @property
    def lags(self) -> range:
        return range(self.offset, self.offset + self.span)


class History(PerField[HistorySettings]):
    type_id = "history"
    title = N_("History")
    help = N_("Add fields that hold the values of the rows before.")
    category = "fields"
    settings_type = HistorySettings

    def reads(self, settings: HistorySettings, schema: Schema) -> set[str]:
        return {*settings.fields, *settings.by}

    def writes(self, settings: HistorySettings, schema: Schema) -> set[str]:
        return {f"{name}_{lag}" for name in settings.fields for lag in settings.lags}

    def configure(
        self, settings: HistorySettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        schema, made = inputs[0], []
        keys = [schema[name].name for name in settings.by]
        for field in chosen_fields(settings.fields, schema):
            past = Field("", field.storage, value_labels=field.value_labels)
            if settings.unavailable != "fill" and field.measurement == "ordered_set":
                past = past.but(measurement="ordered_set", values=field.values, fixed=True)
            sources = [field.name, *keys]
            made += [(past.but(name=f"{field.name}_{lag}"), sources) for lag in settings.lags]
        refuse_taken((field.name for field, _sources in made), schema)
        return with_derived(schema, made)

    def apply(
        self, settings: HistorySettings, inputs: Sequence[Data], state: State, context: Context
    ) -> Data:
        data, added = inputs[0], {}
        rows = pd.Series(np.arange(len(data))).groupby(groups(data, settings.by))
        earlier = {lag: rows.shift(lag, fill_value=-1).to_numpy("int64") for lag in settings.lags}
        for field in chosen_fields(settings.fields, data.schema):
            context.check()
            values = data.valid(field.name)
            for lag, at in earlier.items():
                column = taken(values, at)
                if settings.unavailable == "fill":
                    column = column.mask(at < 0, typed_for(field, settings.fill))
                added[f"{field.name}_{lag}"] = column
        made = data.with_frame(pd.concat([data.frame, pd.DataFrame(added, copy=False)], axis=1))
        if settings.unavailable != "discard":
            return made
        short = earlier[settings.lags[-1]] < 0
        context.note(
            N_("Dropped {count:row|rows} with too short a history."), count=int(short.sum())
        )
        return made.where(~short)
