"""The Transpose node: turns rows into fields, fields into rows, or both."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Literal

from ponkan.nodes.algorithms.relational.combining import stored_as
from ponkan.nodes.algorithms.relational.keyed import Keyed, keyed_schema
from ponkan.nodes.fields.filter import keeping_facts
from ponkan.nodes.fields.spreading import places_among, values_to_spread
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.dataflow import Dataflow, Operation
from ponkan.streams.engine.lineage import with_derived
from ponkan.streams.errors import StreamError
from ponkan.streams.facts import Facts
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.naming import chosen_fields, claimed, require_numbers
from ponkan.streams.node import Node, State
from ponkan.streams.rows import DTYPES, taken
from ponkan.streams.schema import WIDER, Field, Schema, Storage
from ponkan.streams.settings import Settings, setting
from ponkan.streams.values import plain, shown

_MOST_FIELDS = 10_000


class TransposeSettings(Settings):
    method: Literal["swap", "fields_to_rows", "rows_to_fields"] = setting(
        "swap",
        N_("Method"),
        N_("Fields to rows makes a table long, and rows to fields makes it wide."),
        labels={
            "swap": N_("Swap rows and fields"),
            "fields_to_rows": N_("Fields to rows"),
            "rows_to_fields": N_("Rows to fields"),
        },
    )
    by: tuple[str, ...] = setting(
        (),
        N_("Key fields"),
        N_("They say whom a row is about, and stay as they are."),
        editor="fields",
        when={"method": ("fields_to_rows", "rows_to_fields")},
    )
    names_from: str = setting(
        "",
        N_("Names from"),
        N_("Its values name the new fields. A swap without it numbers them."),
        editor="field",
        when={"method": ("swap", "rows_to_fields")},
    )
    fields: tuple[str, ...] = setting(
        (),
        N_("Value fields"),
        N_("With none chosen, all the other fields that hold numbers."),
        editor="fields",
    )
    statistic: Literal["mean", "sum", "min", "max", "median", "count"] = setting(
        "mean",
        N_("Where rows share a cell"),
        N_("Missing values are left out."),
        labels={
            "mean": N_("Mean"),
            "sum": N_("Sum"),
            "min": N_("Min"),
            "max": N_("Max"),
            "median": N_("Median"),
            "count": N_("Count"),
        },
        when={"method": ("rows_to_fields",)},
    )
    prefix: str = setting(
        "Field",
        N_("Name beginning"),
        N_("For new fields that are numbered."),
        when={"method": ("swap",)},
        expert=True,
    )
    id_field: str = setting(
        "ID",
        N_("Field of old names"),
        N_("Says which field each new row was."),
        when={"method": ("swap",)},
        expert=True,
    )

    def key_fields(self) -> list[str]:
        return [] if self.method == "swap" else list(dict.fromkeys(self.by))

    def naming(self) -> list[str]:
        return [self.names_from] if self.names_from and self.method != "fields_to_rows" else []

    def values(self, schema: Schema, state: State | None) -> list[Field]:
        if state:  # New data may have other columns.
            return chosen_fields(state["fields"], schema)
        others = {*self.key_fields(), *self.naming()}
        numbers = (f.name for f in schema if f.is_numeric and f.name not in others)
        return chosen_fields(self.fields or numbers, schema)


class Transpose(Node[TransposeSettings]):
    type_id = "transpose"
    title = N_("Transpose")
    help = N_("Turn rows into fields, fields into rows, or both.")
    category = "fields"
    settings_type = TransposeSettings
    changes_rows = True

    def dataflow(
        self, settings: TransposeSettings, inputs: Sequence[Schema], state: State | None
    ) -> Dataflow:
        read = [*settings.key_fields(), *settings.naming()]
        read += [field.name for field in settings.values(inputs[0], state)]
        made = set(self.configure(settings, inputs, state).names) - set(settings.key_fields())
        return Dataflow([Operation(read, made)])

    def configure(
        self, settings: TransposeSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        schema = inputs[0]
        keys = Schema(tuple(schema[name] for name in _kept(settings, schema)), complete=False)
        naming = [schema[name].name for name in settings.naming()]
        if not schema.complete:
            return keys
        values = settings.values(schema, state)
        sources = [field.name for field in values]
        if settings.method == "rows_to_fields":
            _check_pivot(settings, values)
            if state is None:
                return keys
            cells = _cells(settings, values, state)
            made = [(Field(new, "real"), [*naming, name]) for new, name, _place in cells]
            return keyed_schema(schema, settings.by, made)
        if settings.method == "fields_to_rows":
            label, *names = claimed(["variable", "value"], set(keys.names))
        elif schema.partition:
            raise StreamError(_("Rows that become fields have no partition. Swap above it."))
        elif state is None:
            return keys
        else:
            label, *names = claimed([settings.id_field.strip() or "ID", *state["names"]], set())
        storage = _common(values)
        derived = with_derived(schema, ((Field(name, storage), sources) for name in names))
        return Schema((*keys, Field(label, "string"), *(derived[name] for name in names)))

    def fit(self, settings: TransposeSettings, inputs: Sequence[Data], context: Context) -> State:
        data = inputs[0]
        state: State = {"fields": [field.name for field in settings.values(data.schema, None)]}
        if settings.method == "rows_to_fields":
            state["values"] = values_to_spread(data, data.schema[settings.names_from])
        elif settings.method == "swap":
            state["names"] = _row_names(settings, data)
        return state

    def apply(
        self, settings: TransposeSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> Data:
        data = inputs[0]
        schema = self.configure(settings, [data.schema], state)
        if settings.method == "rows_to_fields":
            return _pivoted(settings, data, schema, state, context)
        values = settings.values(data.schema, state)
        names = pd.Series([field.name for field in values], dtype="str")
        cells = _stacked(data, values)
        if settings.method == "fields_to_rows":
            keys = schema.names[:-2]
            kept = keeping_facts(data, keys, context).with_frame(data.frame[keys])
            long = kept.at(np.tile(np.arange(len(data)), len(values)))
            columns = [names.repeat(len(data)).reset_index(drop=True), cells]
            added = dict(zip(schema.names[-2:], columns, strict=True))
            return long.with_frame(long.frame.assign(**added))
        row_of = {name: row for row, name in enumerate(_row_names(settings, data))}
        starts, columns = np.arange(len(values)) * len(data), [names]
        for name in state["names"]:
            row = row_of.pop(name, None)
            columns.append(taken(cells, starts * 0 - 1 if row is None else starts + row))
        if row_of:
            context.warn(N_("Left out {count:row|rows} that training lacked."), count=len(row_of))
        return Data(pd.DataFrame(dict(zip(schema.names, columns, strict=True))), schema, Facts())


def _kept(settings: TransposeSettings, schema: Schema) -> list[str]:
    """A row that is made long stays in its partition."""
    partition = schema.partition if settings.method == "fields_to_rows" else None
    return list(dict.fromkeys([*settings.key_fields(), *([partition.name] if partition else [])]))


def _check_pivot(settings: TransposeSettings, values: list[Field]) -> None:
    if not (settings.by and settings.names_from):
        raise StreamError(_("Choose the key fields, and the field that names the new ones."))
    if settings.statistic != "count":
        require_numbers(values)


def _cells(
    settings: TransposeSettings, values: list[Field], state: State
) -> list[tuple[str, str, int]]:
    """Each new field's name, the field that it sums up, and the place of its value."""
    used, cells = set(settings.by), []
    for field in values:
        start = f"{field.name}_" if len(values) > 1 else ""
        names = claimed((start + shown(value) or "_" for value in state["values"]), used)
        cells += [(name, field.name, place) for place, name in enumerate(names)]
    return cells


def _pivoted(
    settings: TransposeSettings, data: Data, schema: Schema, state: State, context: Context
) -> Data:
    keyed, values = Keyed(data, settings.by), settings.values(data.schema, state)
    places, _missing = places_among(data, settings.names_from, state["values"])
    if left := int(np.count_nonzero(places < 0)):
        text = N_("“{field}” has a value with no field of its own in {count:row|rows}.")
        context.note(text, field=settings.names_from, count=left)
    options = {"min_count": 1} if settings.statistic == "sum" else {}
    grids = {}
    for field in values:
        context.check()
        column = data.valid(field.name)
        column = column.astype("float64") if field.is_numeric else column
        grouped = column.groupby(np.where(places < 0, -1, places * len(keyed) + keyed.codes))
        found = grouped.agg(settings.statistic, **options).astype("float64")
        grid = found.reindex(range(len(state["values"]) * len(keyed))).to_numpy()
        grids[field.name] = grid.reshape(len(state["values"]), len(keyed))
    columns = {new: grids[name][place] for new, name, place in _cells(settings, values, state)}
    return keyed.summed_up(columns, schema, context)


def _row_names(settings: TransposeSettings, data: Data) -> list[str]:
    if len(data) > _MOST_FIELDS:
        text = N_("A swap takes at most {limit} rows. Sum them up or sample them first.")
        raise StreamError(_(text, limit=_MOST_FIELDS))
    if not settings.names_from:
        return [f"{settings.prefix}{row}" for row in range(1, len(data) + 1)]
    return claimed((shown(plain(name)) or "_" for name in data.valid(settings.names_from)), set())


def _common(fields: list[Field]) -> Storage:
    def wider(one: Storage, other: Storage) -> Storage:
        return one if one == other else WIDER.get(frozenset({one, other}), "string")

    return reduce(wider, [field.storage for field in fields])


def _stacked(data: Data, fields: list[Field]) -> pd.Series:
    storage, columns = _common(fields), []
    for field in fields:
        column = stored_as(data.valid(field.name), field, storage)
        columns.append(column.astype(DTYPES.get(storage, column.dtype)))
    return pd.concat(columns, ignore_index=True)
