"""The Distinct node: removes or finds repeated rows."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Literal

from ponkan.nodes.algorithms.relational.query import Session, Table
from ponkan.nodes.records.composite import Composite, composed, composite_schema
from ponkan.streams.columns import Writer
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.dataflow import Dataflow, Operation
from ponkan.streams.language import N_
from ponkan.streams.lazy import np
from ponkan.streams.long_data import facts_of, room_for_numbers, rows_at
from ponkan.streams.node import Node, State
from ponkan.streams.schema import Schema
from ponkan.streams.settings import Settings, setting


class DistinctSettings(Settings):
    keep: Literal["first", "last", "repeats", "composite"] = setting(
        "first",
        N_("Keep"),
        N_("Sort the rows above this node to choose which comes first."),
        labels={
            "first": N_("The first row of each group"),
            "last": N_("The last row of each group"),
            "repeats": N_("Only the repeats: all but the first"),
            "composite": N_("A composite of each group's rows"),
        },
    )
    fields: tuple[str, ...] = setting(
        (),
        N_("Key fields"),
        N_("Rows that agree in these form a group. With none chosen, every field counts."),
        editor="fields",
    )
    composites: tuple[Composite, ...] = setting(
        (),
        N_("Composite values"),
        N_("Fields that are not listed keep the first row's value."),
        when={"keep": ("composite",)},
    )
    count_field: str = setting(
        "",
        N_("Row count"),
        N_("The field that counts each group's rows. Leave it empty for none."),
        when={"keep": ("composite",)},
    )

    @property
    def takes(self) -> dict[str, str]:
        listed = self.composites if self.keep == "composite" else ()
        return {each.field: each.take for each in listed if each.field}


class Distinct(Node[DistinctSettings]):
    type_id = "distinct"
    title = N_("Distinct")
    help = N_("Remove repeated rows, or find them.")
    category = "records"
    settings_type = DistinctSettings
    changes_rows = True

    def reads(self, settings: DistinctSettings, schema: Schema) -> set[str]:
        # A repeat that was drawn into another partition is a repeat all the same.
        compared = (f.name for f in schema if f.role != "partition" and not f.numbers_rows)
        return set(settings.fields) or set(compared) or set(schema.names)

    def dataflow(
        self, settings: DistinctSettings, inputs: Sequence[Schema], state: State | None
    ) -> Dataflow:
        composites = (Operation([name], [name], name) for name in settings.takes)
        return Dataflow([*super().dataflow(settings, inputs, state).operations, *composites])

    def without(
        self, settings: DistinctSettings, operations: Collection[str]
    ) -> DistinctSettings | None:
        if not settings.takes.keys() >= set(operations):
            return None
        return settings.but(
            composites=[c for c in settings.composites if c.field not in operations]
        )

    def configure(
        self, settings: DistinctSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        for name in settings.fields:
            inputs[0][name]
        if settings.keep != "composite":
            return inputs[0]
        keys = sorted(self.reads(settings, inputs[0]))
        return composite_schema(inputs[0], keys, settings.takes, settings.count_field.strip())

    def apply(
        self, settings: DistinctSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> Data:
        data = inputs[0]
        wanted = self.reads(settings, data.schema)
        table = Table(data)
        keys = ", ".join(table.valid(name) for name in data.schema.names if name in wanted)
        order = "row DESC" if settings.keep == "last" else "row"
        place = f"row_number() OVER (PARTITION BY {keys} ORDER BY {order})"
        answer, factors = ["row"], None if settings.keep == "repeats" else facts_of(data).factors
        if factors is not None:  # A row takes back the weight of its dropped copies.
            factor, origin = table.beside(np.asarray(factors)), table.beside(data.origins().ids)
            answer.append(f"1 / fsum(1 / {factor}) OVER (PARTITION BY {keys}, {origin})")
        kept = f"{place} {'>' if settings.keep == 'repeats' else '='} 1"
        writers = [Writer(room_for_numbers()) for _column in answer]
        with Session(context, t=table) as session:
            query = f"SELECT {', '.join(answer)} FROM t QUALIFY {kept} ORDER BY row"
            for batch in session.batches(query):
                for writer, values in zip(writers, batch.columns, strict=True):
                    writer.add(values.to_numpy())
        rows = writers[0].column()
        if settings.keep != "repeats":
            text = N_("Dropped {count:repeated row|repeated rows}.")
            context.note(text, count=len(data) - rows.rows)
        made = data if rows.rows == len(data) else rows_at(data, rows)
        if factors is not None:
            made = made.with_facts(factors=writers[1].column().whole())
        if settings.keep != "composite":
            return made
        schema = self.configure(settings, [data.schema], state)
        return composed(data, made, sorted(wanted), settings.takes, schema, context)
