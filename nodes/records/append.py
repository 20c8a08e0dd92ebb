"""The Append node: the rows of several inputs, one after another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from ponkan.nodes.algorithms.grouping import for_append
from ponkan.nodes.algorithms.relational.combining import (
    column_for,
    common_storage,
    order_setting,
    ordered,
    united,
)
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.dataflow import Dataflow
from ponkan.streams.errors import StreamError
from ponkan.streams.facts import stacked
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.long_data import LongData, gathered
from ponkan.streams.naming import refuse_taken
from ponkan.streams.node import Node, State
from ponkan.streams.rows import taken, with_columns
from ponkan.streams.schema import Field, Schema
from ponkan.streams.settings import Settings, setting


class AppendSettings(Settings):
    order: tuple[int, ...] = order_setting(N_("Their rows follow one another in this order."))
    fields: Literal["all", "first", "common"] = setting(
        "all",
        N_("Fields"),
        N_("They are matched by name. One that an input lacks is null in its rows."),
        labels={
            "all": N_("Those of any input"),
            "first": N_("Those of the first input"),
            "common": N_("Those that every input has"),
        },
    )
    tag: str = setting(
        "",
        N_("Input number"),
        N_("A new field that says which input each row came from. Leave it empty for none."),
    )


class Append(Node[AppendSettings]):
    type_id = "append"
    title = N_("Append")
    help = N_("Put the rows of several inputs one after another.")
    category = "records"
    settings_type = AppendSettings
    changes_rows = True
    min_inputs = 2
    max_inputs = None

    def row_by_row(self, settings: AppendSettings) -> bool:
        return True

    def dataflow(
        self, settings: AppendSettings, inputs: Sequence[Schema], state: State | None
    ) -> Dataflow:
        return Dataflow(stacks_rows=True)

    def configure(
        self, settings: AppendSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        schemas, found = ordered(inputs, settings.order), defaultdict(list)
        for field in (field for schema in schemas for field in schema):
            found[field.name].append(field)
        needed = {"all": [], "first": schemas[:1], "common": schemas}[settings.fields]
        fields = tuple(
            united(alike, common_storage(alike, numbers_as_text=True))
            for name, alike in found.items()
            if all(name in schema for schema in needed)
        )
        schema = Schema(fields, all(schema.complete for schema in schemas))
        if schema.complete and not fields:
            raise StreamError(_("The inputs have no field in common. Rename some with a Filter."))
        if tag := settings.tag.strip():
            refuse_taken([tag], schema)
            numbers = tuple(range(1, len(inputs) + 1))
            return schema.with_fields([Field(tag, "integer", "set", "none", numbers)])
        return schema

    def apply(
        self, settings: AppendSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> Data:
        schema = self.configure(settings.but(tag=""), [data.schema for data in inputs], state)
        tables = ordered(inputs, settings.order)
        for number, data in enumerate(tables, 1):
            _note_differences(number, data.schema, schema, context)
        return gathered(_batches(tables, schema, settings.tag.strip(), context))


def _batches(tables: list[Data], schema: Schema, tag: str, context: Context) -> Iterator[Data]:
    tables = list(map(for_append, tables))
    empty = [data.span(0, 0) for data in tables]
    for place, data in enumerate(tables):
        for batch in data.batches() if isinstance(data, LongData) else [data]:
            context.check()
            changed = {f.name: _column(batch, f, empty) for f in schema if not _passes(data, f)}
            rows = with_columns(batch.frame, changed, schema.names)
            # Beside the others' facts, so that every batch has the same kinds.
            each = [*empty[:place], batch, *empty[place + 1 :]]
            facts = stacked([part.facts for part in each], [*map(len, each)])
            yield Data(rows.assign(**{tag: place + 1}) if tag else rows, schema, facts)


def _passes(data: Data, field: Field) -> bool:
    """Whether an input's column is the united field's as it stands."""
    if field.name not in data.schema:
        return False
    own = data.schema[field.name]
    return own.storage == field.storage and not (own.blanks or own.blank_ranges)


def _column(data: Data, field: Field, tables: list[Data]) -> pd.Series:
    if field.name in data.schema:
        return column_for(data, field)
    other = next(table for table in tables if field.name in table.schema)
    return taken(column_for(other, field)[:0], np.full(len(data), -1))


def _note_differences(number: int, own: Schema, schema: Schema, context: Context) -> None:
    if lacking := [name for name in schema.names if name not in own]:
        text = N_("Null in the rows of input {n}, which lacks them: {fields}.")
        context.warn(text, n=number, fields=lacking)
    if left_out := [name for name in own.names if name not in schema]:
        context.note(N_("Left out of input {n}: {fields}."), n=number, fields=left_out)
    passing = (field for field in own if field.name in schema)
    if unlabelled := [
        f.name for f in passing if {*f.value_labels} - {*schema[f.name].value_labels}
    ]:
        text = N_(
            "The inputs label the codes of {fields} differently, so those labels were dropped. "
            "If the codes differ in meaning, Reclassify input {n} first."
        )
        context.warn(text, n=number, fields=unlabelled)
    numbers = (field.name for field in own if field.is_numeric and field.name in schema)
    if texts := [name for name in numbers if schema[name].storage == "string"]:
        text = N_("Input {n}'s numbers became text, as another input holds text there: {fields}.")
        context.warn(text, n=number, fields=texts)
