"""The Set to Flag node: a flag for each of a field's values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

from ponkan.nodes.algorithms.relational.keyed import Keyed, keyed_schema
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
from ponkan.streams.rows import taken
from ponkan.streams.schema import Field, Schema
from ponkan.streams.settings import Settings, setting
from ponkan.streams.values import shown


class SetToFlagSettings(Settings):
    fields: tuple[str, ...] = setting(
        (),
        N_("Fields"),
        N_("Each value in the training rows gets a flag, such as BP_HIGH."),
        editor="fields",
    )
    flags: Literal["numbers", "letters"] = setting(
        "numbers",
        N_("Flags hold"),
        N_("Where the field is missing, they are null."),
        labels={"numbers": N_("1 and 0"), "letters": N_("T and F")},
        affects="output",
    )
    by: tuple[str, ...] = setting(
        (),
        N_("Key fields"),
        N_("Gives one row for each key, such as a basket, with a flag true if any row's is."),
        editor="fields",
        affects="output",
    )
    only: tuple[FieldValue, ...] = only_setting()


class SetToFlag(Spreading[SetToFlagSettings]):
    type_id = "set_to_flag"
    title = N_("Set to Flag")
    help = N_("Add a flag for each of a field's values.")
    category = "fields"
    settings_type = SetToFlagSettings

    def row_by_row(self, settings: SetToFlagSettings) -> bool:
        return not settings.by

    def dataflow(
        self, settings: SetToFlagSettings, inputs: Sequence[Schema], state: State | None
    ) -> Dataflow:
        flags = _flag_names(settings, inputs[0], state) if state else {}
        each = [Operation([n, *settings.by], flags.get(n, ()), n) for n in settings.fields]
        return Dataflow(each)

    def configure(
        self, settings: SetToFlagSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        schema = inputs[0]
        chosen_fields(settings.fields, schema)
        if state is None:
            kept = keyed_schema(schema, settings.by, ()) if settings.by else schema
            return kept.but(complete=False)
        flag = ONE_OR_ZERO
        if settings.flags == "letters":
            flag = Field("", "string", "flag", values=("F", "T"), true_value="T")
        names = _flag_names(settings, schema, state)
        made = ((flag.but(name=new), [name]) for name in names for new in names[name])
        return (
            keyed_schema(schema, settings.by, made) if settings.by else with_derived(schema, made)
        )

    def apply(
        self, settings: SetToFlagSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> pd.DataFrame | Data:
        data, added = inputs[0], {}
        keyed = Keyed(data, settings.by) if settings.by else None

        def in_any(rows: np.ndarray) -> np.ndarray:
            return rows if keyed is None else np.bincount(keyed.codes[rows], None, len(keyed)) > 0

        for name, flags in _flag_names(settings, data.schema, state).items():
            context.check()
            places, missing = places_among(data, name, state["values"][name])
            is_listed = any(each.field == name for each in settings.only)
            if not is_listed and (unseen := int(np.count_nonzero((places < 0) & ~missing))):
                context.note(
                    N_("“{field}” has a value with no flag in {count:row|rows}, so all are false."),
                    field=name,
                    count=unseen,
                )
            missing = ~in_any(~missing)
            for place, flag in enumerate(flags):
                added[flag] = _flag(settings, in_any(places == place), missing)
        if keyed is not None:
            return keyed.summed_up(added, self.configure(settings, [data.schema], state), context)
        return pd.concat([data.frame, pd.DataFrame(added, data.frame.index, copy=False)], axis=1)


def _flag_names(settings: SetToFlagSettings, schema: Schema, state: State) -> dict[str, list[str]]:
    used = set(schema.names)
    return {
        name: claimed((f"{name}_{shown(value)}" for value in state["values"][name]), used)
        for name in dict.fromkeys(settings.fields)
    }


def _flag(settings: SetToFlagSettings, true: np.ndarray, missing: np.ndarray) -> Any:
    if settings.flags == "letters":
        return taken(pd.Series(["F", "T"], dtype="str"), true.astype(np.int8) - missing)
    return ones(true, missing)
