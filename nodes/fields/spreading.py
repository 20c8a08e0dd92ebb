"""What the nodes share that give each of a field's values a field of its own."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ponkan.nodes.fields.per_field import PerField
from ponkan.nodes.fields.reclassify import values_of
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.measuring import LARGEST_SET
from ponkan.streams.naming import chosen_fields, typed_for
from ponkan.streams.node import S, State
from ponkan.streams.schema import Field, Value
from ponkan.streams.settings import Settings, setting
from ponkan.streams.values import plain, typed

ONE_OR_ZERO = Field("", "integer", "flag", values=(0, 1), true_value=1)


class FieldValue(Settings):
    field: str = setting("", N_("Field"), N_("One of the chosen fields."), editor="field")
    value: Value = setting("", N_("Value"), N_("It gets a new field."))


def only_setting() -> Any:
    help = N_("A field that is listed here gets new fields for these values alone.")
    return setting((), N_("Only these values"), help, expert=True)


class Spreading(PerField[S]):
    """Learns the `values` of each of its settings' `fields`, or takes those listed in `only`."""

    def fit(self, settings: Any, inputs: Sequence[Data], context: Context) -> State:
        data, only = inputs[0], settings.only
        fields = chosen_fields(settings.fields, data.schema)
        return {"values": {field.name: values_to_spread(data, field, only) for field in fields}}


def values_to_spread(data: Data, field: Field, only: Sequence[FieldValue] = ()) -> list[Value]:
    if chosen := [typed_for(field, each.value) for each in only if each.field == field.name]:
        return list(dict.fromkeys(map(plain, chosen)))
    values = list(field.values) if field.fixed and field.values else values_of(data, field.name)
    if values is None:
        raise StreamError(
            _(
                "“{field}” has more than {limit} values. Group them first, with "
                "Reclassify or Binning.",
                field=field.name,
                limit=LARGEST_SET,
            )
        )
    return list(dict.fromkeys([*(value for value in field.values if value in values), *values]))


def places_among(data: Data, name: str, values: Sequence[Value]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's place among the values, or -1; and the rows that have no value."""
    codes, seen = pd.factorize(data.valid(name).values)
    place_of = {typed(value, data.schema[name].storage): at for at, value in enumerate(values)}
    found = [place_of.get(value, -1) for value in pd.Index(seen).tolist()]
    return np.array([*found, -1], np.int32)[codes], codes < 0


def ones(true: np.ndarray, missing: np.ndarray) -> Any:
    numbers = true.astype(np.int64)
    return pd.arrays.IntegerArray(numbers, missing) if missing.any() else numbers
