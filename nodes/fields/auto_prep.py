"""The Auto Data Prep node: screens, fills, trims and rescales the inputs."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ponkan.nodes.fields.prep_plans import (
    AutoPrepSettings,
    Plan,
    plan_for,
    prepared,
    prepared_field,
    told,
)
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.dataflow import Dataflow, Operation
from ponkan.streams.engine.lineage import with_derived
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import pd
from ponkan.streams.measuring import TOO_MANY, as_training_shows, measured_field
from ponkan.streams.naming import chosen_fields, claimed, typed_date
from ponkan.streams.node import Node, State
from ponkan.streams.reports.blocks import Cell, Table
from ponkan.streams.reports.report import Report
from ponkan.streams.rows import held_whole, with_columns
from ponkan.streams.schema import Schema

_NOTED = {
    "out": N_("Left out of the inputs: {fields}."),
    "limits": N_("Outliers were dealt with in {fields}."),
    "fill": N_("Any missing values are filled in {fields}."),
}


class AutoPrep(Node[AutoPrepSettings]):
    type_id = "auto_prep"
    title = N_("Auto Data Prep")
    help = N_("Screen, fill and rescale the inputs, by what the training rows show.")
    category = "fields"
    settings_type = AutoPrepSettings

    def row_by_row(self, settings: AutoPrepSettings) -> bool:
        return True

    def learns_from_values(self, settings: AutoPrepSettings) -> bool:
        return True

    def dataflow(
        self, settings: AutoPrepSettings, inputs: Sequence[Schema], state: State | None
    ) -> Dataflow:
        if state is None:
            return super().dataflow(settings, inputs, state)
        names = _new_names(settings, inputs[0], state)
        return Dataflow([Operation([old], [new], old) for old, new in names.items()])

    def without(
        self, settings: AutoPrepSettings, operations: Collection[str]
    ) -> AutoPrepSettings | None:
        rest = [name for name in settings.fields if name not in operations]
        return settings.but(fields=rest) if rest else None

    def configure(
        self, settings: AutoPrepSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        schema = inputs[0]
        if settings.fields:
            chosen_fields(settings.fields, schema)
        if settings.as_of.strip():
            typed_date(settings.as_of)
        if settings.rescale == "min_max" and settings.low >= settings.high:
            raise StreamError(_("The minimum must be less than the maximum."))
        if state is None:
            return schema.but(complete=False)
        plans, names = _plans(settings, state), _new_names(settings, schema, state)
        made = [(prepared_field(schema[old], new, plans[old]), [old]) for old, new in names.items()]
        schema = with_derived(schema, made)
        unused = [f for f in schema.with_role("input", "both") if plans.get(f.name)]
        if settings.drop_unused:
            dropped = {field.name for field in unused}
            return schema.but(fields=tuple(f for f in schema if f.name not in dropped))
        return schema.with_fields(field.but(role="none") for field in unused)

    def fit(self, settings: AutoPrepSettings, inputs: Sequence[Data], context: Context) -> State:
        data, plans = held_whole(inputs[0], context), {}
        if not len(data):
            raise StreamError(_("There are no rows to learn from."))
        for name in settings.fields or [field.name for field in data.schema.with_role("input")]:
            context.check()
            column = data.valid(name)
            field = as_training_shows(measured_field(data, data.schema[name]), column)
            if field.measurement != "typeless" and field.reason != TOO_MANY:
                plans[name] = plan_for(settings, field, column)
        for step, text in _NOTED.items():
            if names := [name for name, plan in plans.items() if step in plan]:
                context.note(text, fields=names)
        return {"plans": [[name, plan] for name, plan in plans.items()]}

    def apply(
        self, settings: AutoPrepSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> pd.DataFrame:
        data, plans, added = inputs[0], _plans(settings, state), {}
        schema = self.configure(settings, [data.schema], state)
        for old, new in _new_names(settings, data.schema, state).items():
            context.check()
            added[new] = prepared(data.valid(old), data.schema[old], plans[old])
        return with_columns(data.frame, added, schema.names)

    def describe(self, settings: AutoPrepSettings, state: State) -> Report:
        rows: list[list[Cell]] = []
        for name, plan in _plans(settings, state).items():
            done = [_(plan["out"])] if "out" in plan else told(plan)
            rows.append([name, " · ".join(done) or _("Unchanged")])
        table = Table([_("Field"), _("What is done")], rows)
        return Report(_(self.title), [table], {"fields": _plans(settings, state)})


def _plans(settings: AutoPrepSettings, state: State) -> dict[str, Plan]:
    return {name: plan for name, plan in state["plans"] if name in (settings.fields or [name])}


def _new_names(settings: AutoPrepSettings, schema: Schema, state: State) -> dict[str, str]:
    plans = {n: plan for n, plan in _plans(settings, state).items() if plan and "out" not in plan}
    wanted = (name + plan.get("unit", "") + settings.suffix.strip() for name, plan in plans.items())
    return dict(zip(plans, claimed(wanted, set(schema.names)), strict=True))
