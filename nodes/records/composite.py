"""A Distinct's composite rows: one for each group, with values drawn from all of its rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from ponkan.nodes.algorithms.relational.keyed import outcomes_among, summarised
from ponkan.nodes.algorithms.relational.query import Session, Table, summary_column
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.engine.lineage import with_derived
from ponkan.streams.language import N_
from ponkan.streams.lazy import pd
from ponkan.streams.long_data import gathered, side_by_side
from ponkan.streams.naming import refuse_taken, require_numbers
from ponkan.streams.rows import as_text
from ponkan.streams.schema import Field, Schema
from ponkan.streams.settings import Settings, setting

_SQL = {
    "last": "arg_max_null({value}, row)",
    "min": "arg_min({value}, {rank})",
    "max": "arg_max({value}, {rank})",
    "mode": "mode({value} ORDER BY row)",
    "sum": "sum({value})",
    "mean": "avg({value})",
    "join": "string_agg({value}, ', ' ORDER BY row)",
}


class Composite(Settings):
    field: str = setting("", N_("Field"), N_("A field that is no key."), editor="field")
    take: Literal["last", "min", "max", "mode", "sum", "mean", "join"] = setting(
        "last",
        N_("Takes"),
        N_("All but the last row's value leave missing values out."),
        labels={
            "last": N_("The last row's value"),
            "min": N_("Minimum"),
            "max": N_("Maximum"),
            "mode": N_("The commonest value"),
            "sum": N_("Sum"),
            "mean": N_("Mean"),
            "join": N_("All values, as text"),
        },
    )


def composite_schema(
    schema: Schema, keys: Sequence[str], takes: Mapping[str, str], count_field: str
) -> Schema:
    fields = []
    for name, take in takes.items():
        # It is made from the field whose name it keeps, which may be a target in another branch.
        made_from = schema[name].made_from
        lineage = replace(schema[name].lineage, sources=made_from, summarises=made_from)
        fields.append(_field(schema[name], take).but(lineage=lineage))
    if count_field:
        refuse_taken([count_field], schema)
        fields.append(Field(count_field, "integer"))
    outcomes = outcomes_among(schema[name] for name in keys)
    return with_derived(schema, ((field, outcomes) for field in fields))


def _field(field: Field, take: str) -> Field:
    if take in ("sum", "mean"):
        require_numbers([field])
    if take not in ("sum", "mean", "join"):
        return field
    storage = "string" if take == "join" else "real" if take == "mean" else field.storage
    return Field(field.name, storage, role=field.role)


def composed(
    data: Data,
    firsts: Data,
    keys: Sequence[str],
    takes: Mapping[str, str],
    schema: Schema,
    context: Context,
) -> Data:
    """Each group's first row, with the composite values in the place of its own."""
    table = Table(data)
    answer = {name: "count(*)" for name in schema.names if name not in data.schema}
    for name, take in takes.items():
        as_words = partial(as_text, storage=data.schema[name].storage) if take == "join" else None
        value, rank = table.valid(name, as_words), table.sort_keys(name)[0]
        answer[name] = _SQL[take].format(value=value, rank=rank)
    if not answer:
        return firsts
    grouping = ", ".join(map(table.valid, keys))
    query = f"SELECT {', '.join(answer.values())} FROM t GROUP BY {grouping} ORDER BY min(row)"
    with Session(context, t=table) as session:
        frames = (
            pd.DataFrame(
                {n: summary_column(batch[at], schema[n].storage, n) for at, n in enumerate(answer)}
            )
            for batch in session.batches(query, len(answer))
        )
        made = side_by_side(firsts, gathered(Data(frame, schema) for frame in frames), schema)
    summed = frozenset().union(*(data.schema[name].made_from for name in takes))
    return made.with_facts(summarised=summarised(data, summed))
