"""The Type node: each field's measurement, role, values, blanks, coding and Check."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, Literal

from ponkan.nodes.fields.checking import CHECK_NAMES, Check, checked
from ponkan.streams.context import Context
from ponkan.streams.cores import each_column
from ponkan.streams.data import Data
from ponkan.streams.dataflow import Dataflow, Operation
from ponkan.streams.engine.lineage import guarded, warn_of_given_targets
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.measuring import Profile, profile, settle
from ponkan.streams.node import Node, State
from ponkan.streams.parameters import moment_text
from ponkan.streams.schema import (
    MEASUREMENT_NAMES,
    ROLE_NAMES,
    STORAGE_NAMES,
    Coding,
    Field,
    Measurement,
    Role,
    Schema,
    Value,
)
from ponkan.streams.settings import Affects, Settings, setting
from ponkan.streams.summaries import valid_pieces
from ponkan.streams.values import plain, shown, typed


class FieldSpec(Settings):
    """What the user says of one field. Whatever is left out is found from the data."""

    measurement: Literal["auto", Measurement] = setting(
        "auto",
        N_("Measurement"),
        N_("A flag has two values, a set has several, and a range is a quantity."),
        labels={"auto": N_("Automatic"), **MEASUREMENT_NAMES},
    )
    role: Literal["auto", Role] = setting(
        "auto",
        N_("Role"),
        N_("Models predict the targets from the inputs."),
        labels={"auto": N_("Automatic"), **ROLE_NAMES},
    )
    coding: Coding = setting(
        "default",
        N_("Coding"),
        N_(
            "By default a set is binary-coded as a target. As an input it has indicators, or "
            "target means if it has more than 250 values."
        ),
        labels={
            "default": N_("Default"),
            "binary": N_("Binary code"),
            "indicator": N_("Indicators"),
            "means": N_("Target means"),
        },
    )
    values: tuple[Value, ...] = setting(
        (), N_("Values"), N_("Fixes a flag's or set's values and their order.")
    )
    bounds: tuple[Value, Value] | None = setting(
        None, N_("Bounds"), N_("Fixes a range's lowest and highest value.")
    )
    true_value: Value | None = setting(
        None, N_("True value"), N_("The value of a flag that is coded 1.")
    )
    blanks: tuple[Value, ...] = setting(
        (), N_("Blanks"), N_("Values that mean “missing”, such as -99. They stay in the data.")
    )
    blank_ranges: tuple[tuple[float, float], ...] = setting(
        (), N_("Blank ranges"), N_("Ranges of numbers that mean “missing”, ends included.")
    )
    check: Check = setting(
        "none",
        N_("Check"),
        N_("What to do with a null, or a value outside the field's values or bounds."),
        labels=CHECK_NAMES,
    )


class TypeSettings(Settings):
    fields: dict[str, FieldSpec] = setting(
        {},
        N_("Fields"),
        N_("Each field's measurement, role, values, blanks, coding and check."),
        affects="output",
        editor="type_grid",
    )

    def specs(self, schema: Schema) -> dict[str, FieldSpec]:
        """By field name. A name copied from a file's header may have spaces that reading drops."""
        return {n if n in schema else n.strip(): spec for n, spec in self.fields.items()}

    def key(self, *affects: Affects) -> dict[str, Any]:
        # Roles do not change what is read, so picking a target needs no new pass over the rows.
        read = {
            name: [spec.blanks, spec.blank_ranges, spec.measurement.endswith("set")]
            for name, spec in self.fields.items()
            if spec.blanks or spec.blank_ranges or spec.measurement.endswith("set")
        }
        return super().key(*affects) | ({"read": read} if "learning" in affects else {})


class Type(Node[TypeSettings]):
    type_id = "type"
    title = N_("Type")
    help = N_("Choose the target, and say what kind of thing each field measures.")
    category = "fields"
    settings_type = TypeSettings

    def row_by_row(self, settings: TypeSettings) -> bool:
        return True

    def dataflow(
        self, settings: TypeSettings, inputs: Sequence[Schema], state: State | None
    ) -> Dataflow:
        checks = [
            Operation([name], [name] if spec.check in ("nullify", "coerce") else [], name)
            for name, spec in settings.specs(inputs[0]).items()
            if spec.check != "none" and name in inputs[0]
        ]
        return Dataflow(checks)

    def without(self, settings: TypeSettings, operations: Collection[str]) -> TypeSettings | None:
        blocked = (
            name for name in settings.fields if name in operations or name.strip() in operations
        )
        unchecked = {name: settings.fields[name].but(check="none") for name in blocked}
        return settings.but(fields=settings.fields | unchecked)

    def configure(
        self, settings: TypeSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        profiles = state["profiles"] if state else {}
        specs = settings.specs(inputs[0])
        schema = inputs[0].with_fields(
            typed_field(field, specs.get(field.name), profiles.get(field.name))
            for field in inputs[0]
        )
        return guarded(schema, {name for name, spec in specs.items() if spec.role != "auto"})

    def fit(self, settings: TypeSettings, inputs: Sequence[Data], context: Context) -> State:
        data = inputs[0]

        def read(field: Field) -> tuple[str, Profile]:
            context.check()
            # No key covers a declared range, so a set that arrives is read as one regardless.
            if (arrived := data.schema[field.name]).is_categorical:
                field = field.but(measurement=arrived.measurement)
            return field.name, profile(valid_pieces(data, field), field)

        fields = self.configure(settings, [data.schema], None)
        return {"profiles": dict(each_column(read, fields, len(data)))}

    def apply(
        self, settings: TypeSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> Data:
        data = inputs[0]
        specs = settings.specs(data.schema)
        if absent := [name for name in specs if name not in data.schema]:
            context.warn(N_("Settings for fields that are not here: {fields}."), fields=absent)
        if any(field.lineage.sources for field in data.schema):
            warn_of_given_targets(self.configure(settings, [data.schema], state), context)
        if codes := suspect_codes(data.schema, specs, state["profiles"]):
            context.warn(SUSPECT_CODES, codes=codes)
        checks = [
            (typed_field(data.schema[name], spec, state["profiles"].get(name)), spec.check)
            for name, spec in specs.items()
            if spec.check != "none" and name in data.schema
        ]
        return checked(data, checks, context)


SUSPECT_CODES = N_(
    "Far from the field's other values, and so perhaps a code for “missing”: {codes}. "
    "Declare it among the field's blanks, or else set the field's measurement."
)


def suspect_codes(
    schema: Schema, specs: dict[str, FieldSpec], profiles: dict[str, Profile]
) -> list[str]:
    """As "Age = -99": values that look like undeclared codes for a missing one."""
    codes = []
    for name in (name for name, found in profiles.items() if "code" in found and name in schema):
        field = typed_field(schema[name], specs.get(name), profiles[name])
        is_quantity = field.role == "input" and field.measurement == "range"
        is_declared = name in specs and specs[name].measurement != "auto"
        if not is_declared and (is_quantity or field.role == "target"):
            codes.append(f"{name} = {profiles[name]['code']}")
    return codes


def typed_field(field: Field, spec: FieldSpec | None, found: Profile | None) -> Field:
    """One incoming field as it leaves the node. Raises StreamError if the spec cannot hold."""
    if spec is not None:
        field = _declared(field, spec)
    if found is None:
        return field
    field = settle(field, found)
    if field.measurement == "flag":
        _refuse_bad_flag(field, found)
        if spec is not None and spec.true_value is not None:
            field = field.but(guessed=False)
    return field


def _declared(field: Field, spec: FieldSpec) -> Field:
    if spec.role == "target" != field.role and field.guessed:
        field = field.but(true_value=None)  # which a target finds in its own way
    if spec.measurement != "auto":
        field = field.but(measurement=spec.measurement, reason="", guessed=False)
    if spec.role != "auto":
        field = field.but(role=spec.role)
    if spec.coding != "default":
        field = field.but(coding=spec.coding)
    if spec.values:
        values = dict.fromkeys(_stored(value, field) for value in spec.values)
        field = field.but(values=tuple(values), fixed=True)
    if spec.bounds:
        bounds = sorted(_stored(bound, field) for bound in spec.bounds)
        field = field.but(bounds=tuple(bounds), fixed=True)
    if spec.true_value is not None:
        field = field.but(true_value=_stored(spec.true_value, field))
    if field.storage == "string" and (field.measurement == "range" or spec.bounds):
        raise StreamError(
            _(
                "“{field}” is stored as text, so it cannot be a range. Make it a set, or change "
                "its storage in the source.",
                field=field.name,
            )
        )
    return field.but(
        blanks=(*field.blanks, *spec.blanks), blank_ranges=(*field.blank_ranges, *spec.blank_ranges)
    )


def _stored(value: Value, field: Field) -> Value:
    """A value that the user typed, in the field's own storage: "1" for a whole number is 1."""
    is_date = field.storage in ("date", "timestamp")
    converted = moment_text(str(value), "timestamp") if is_date else typed(value, field.storage)
    if converted is None:
        raise StreamError(
            _(
                "“{value}” cannot be a value of “{field}”, whose storage is {storage}.",
                value=shown(value),
                field=field.name,
                storage=_(STORAGE_NAMES[field.storage]),
            )
        )
    return plain(converted) if field.storage == "time" else converted


def _refuse_bad_flag(field: Field, found: Profile) -> None:
    size = len(field.values) or found["size"]
    if size is None or size > 2:
        raise StreamError(
            _(
                "“{field}” has more than two values, so it cannot be a flag. Make it a set, or "
                "declare the other values blank.",
                field=field.name,
            )
        )
    if len(field.values) == 2 and field.true_value not in field.values:
        raise StreamError(
            _(
                "The true value of “{field}” must be one of its values: {values}.",
                field=field.name,
                values=[shown(value) for value in field.values],
            )
        )
