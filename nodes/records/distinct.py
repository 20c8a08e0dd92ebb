"""The Distinct node: removes or finds repeated rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from ponkan.nodes.records.rows import rows_at
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.language import N_
from ponkan.streams.lazy import np, pd
from ponkan.streams.node import Node, State
from ponkan.streams.schema import Schema
from ponkan.streams.settings import Settings, setting


class DistinctSettings(Settings):
    keep: Literal["first", "last", "repeats"] = setting(
        "first",
        N_("Keep"),
        N_("Sort the rows above this node to choose which comes first."),
        labels={
            "first": N_("The first row of each group"),
            "last": N_("The last row of each group"),
            "repeats": N_("Only the repeats: all but the first"),
        },
    )
    fields: tuple[str, ...] = setting(
        (),
        N_("Key fields"),
        N_("Rows that agree in these form a group. With none chosen, every field counts."),
        editor="fields",
    )


class Distinct(Node[DistinctSettings]):
    type_id = "distinct"
    title = N_("Distinct")
    help = N_("Remove repeated rows, or find them.")
    category = "records"
    settings_type = DistinctSettings

    def reads(self, settings: DistinctSettings, schema: Schema) -> set[str]:
        # A repeat that was drawn into another partition is a repeat all the same.
        compared = (f.name for f in schema if f.role != "partition" and not f.numbers_originals)
        return set(settings.fields) or set(compared) or set(schema.names)

    def writes(self, settings: DistinctSettings, schema: Schema) -> set[str]:
        return set()

    def configure(
        self, settings: DistinctSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        for name in settings.fields:
            inputs[0][name]
        return inputs[0]

    def apply(
        self, settings: DistinctSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> pd.DataFrame:
        data = inputs[0]
        rows, codes = _with_twins(data, self.reads(settings, data.schema), context)
        repeats = np.zeros(len(data), bool)
        repeats[rows] = pd.Index(codes).duplicated("last" if settings.keep == "last" else "first")
        if settings.keep == "repeats":
            return rows_at(data.frame, np.flatnonzero(repeats))
        context.note(N_("Dropped {count:repeated row|repeated rows}."), count=int(repeats.sum()))
        return rows_at(data.frame, np.flatnonzero(~repeats)) if repeats.any() else data.frame


def _with_twins(data: Data, names: set[str], context: Context) -> tuple[np.ndarray, np.ndarray]:
    """The rows that may agree with another in all these fields, and each one's group's number.

    A row that stands alone in some fields is not looked at in the others. Reals go first, as the
    likeliest to tell rows apart, and text last, as the slowest to compare.
    """
    fields = [field for field in data.schema if field.name in names]
    fields.sort(key=lambda field: (field.storage != "real", field.storage == "string"))
    rows, codes, size = np.arange(len(data)), np.zeros(len(data), np.int64), 1
    for field in fields:
        if not len(rows):
            break
        context.check()
        column = data.valid(field.name).values
        own, values = pd.factorize(column if len(rows) == len(data) else column.take(rows))
        own += 1  # nulls are a value
        codes, size = codes + own * size, size * (len(values) + 1)
        # Until there are enough combinations, few rows stand alone.
        if 2 * size > len(rows) and field is not fields[-1]:
            if size > len(rows) + 1:
                codes, seen = pd.factorize(codes)
                size = len(seen)
            has_twin = (np.bincount(codes) > 1)[codes]
            rows, codes = rows[has_twin], codes[has_twin]
    return rows, codes
