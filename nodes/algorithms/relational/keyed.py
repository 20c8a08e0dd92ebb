"""For the nodes that give one row for each combination of some key fields' values."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from ponkan.nodes.algorithms.grouping import (
    identities_of,
    kinds_of,
    lone_identifier,
    repeating_identifier,
    varies,
)
from ponkan.streams import spool
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.engine.lineage import with_derived
from ponkan.streams.facts import NO_ROW, Facts, Origins, Summarised
from ponkan.streams.language import N_
from ponkan.streams.lazy import np, pd
from ponkan.streams.naming import refuse_taken
from ponkan.streams.rows import first_rows, groups
from ponkan.streams.schema import Field, Schema


def outcomes_among(keys: Iterable[Field]) -> list[str]:
    """What is worked out for each value of a target or a prediction gives that value away."""
    return [field.name for field in keys if field.role == "target" or field.prediction]


def keyed_schema(
    schema: Schema, by: Sequence[str], made: Iterable[tuple[Field, Sequence[str]]]
) -> Schema:
    """The keys, and the fields that sum up the named ones."""
    keys = Schema(tuple(schema[name] for name in dict.fromkeys(by)), picks=schema.picks)
    outcomes = outcomes_among(keys)
    summaries = []
    for field, names in made:
        summed = frozenset().union(*(schema[name].made_from for name in names if name in schema))
        lineage = replace(field.lineage, summarises=summed)
        summaries.append((field.but(lineage=lineage), [*names, *outcomes]))
    refuse_taken((field.name for field, _names in summaries), keys)
    derived = with_derived(schema, summaries)
    return keys.with_fields(derived[field.name] for field, _names in summaries)


class Keyed:
    """A table's groups, in the order of their keys. Missing keys form the last."""

    def __init__(self, data: Data, by: Sequence[str]) -> None:
        self.data, self.by = data, list(dict.fromkeys(by))
        codes = groups(data, self.by)
        firsts = first_rows(codes)
        keys = pd.DataFrame({name: data.valid(name).array.take(firsts) for name in self.by})
        keys = keys.sort_values(self.by)
        self.firsts: np.ndarray = firsts[keys.index]
        self.codes: np.ndarray = np.argsort(keys.index)[codes]
        self.keys = keys.reset_index(drop=True)

    def __len__(self) -> int:
        return len(self.keys)

    def summed_up(self, columns: Mapping[str, Any], schema: Schema, context: Context) -> Data:
        """The new rows, which remember those that went into them."""
        summed = frozenset().union(*(schema[name].lineage.summarises for name in columns))
        facts = inherited(self.data, self.by, self.firsts, context)
        frame = pd.concat([self.keys, pd.DataFrame(columns, self.keys.index)], axis=1)
        return Data(frame, schema, replace(facts, summarised=summarised(self.data, summed)))


def summarised(data: Data, fields: frozenset[str]) -> tuple[Summarised, ...]:
    """The summaries so far, and one more of these rows' values of these fields."""
    picking = {name for _condition, name in data.schema.picks}
    own = Summarised(fields | picking, tuple(side.ids for side in data.facts.origins))
    return (*data.facts.summarised, own)


def inherited(data: Data, by: Sequence[str], firsts: np.ndarray, context: Context) -> Facts:
    """For the rows that sum up each key's: the origins and owner that those share, and their mean
    weight. So one customer's monthly summaries are still one customer's.

    `firsts` has the first row of each key.
    """
    if (partition := data.schema.partition) and partition.name not in by:
        context.warn(
            N_("Training and test rows were summed up together. Add “{field}” to the keys."),
            field=partition.name,
        )
    facts = data.facts
    if not len(data):
        return Facts()

    @cache
    def codes() -> np.ndarray:
        return kinds_of(data, list(by)) if by else spool.zeros(len(data), int)

    def common(ids: np.ndarray) -> np.ndarray:
        return np.where(varies(codes(), ids)[codes()[firsts]], NO_ROW, ids[firsts])

    def shared(ids: np.ndarray | None) -> np.ndarray | None:
        """None unless it ties new rows together. Most often their first rows show that."""
        if ids is None or not _repeats(ids[firsts]):
            return None
        return own if _repeats(own := common(ids)) else None

    def mean(values: np.ndarray) -> np.ndarray:
        size = int(codes().max()) + 1
        totals, counts = (spool.totals_by(codes(), each, size) for each in (values, None))
        return np.asarray(totals[codes()[firsts]] / counts[codes()[firsts]])

    leaders = spool.zeros(len(data), bool)
    leaders[firsts] = True
    leading, dropped = data.only(leaders), [f for f in data.schema if f.name not in by]
    owner = repeating_identifier(leading, dropped)
    name = owner.name if owner else lone_identifier(leading, dropped)
    identities = identities_of(data, name).ids if name in data.schema else facts.identities
    identities = None if identities is None else common(identities)
    if (cases := data.cases()) is not None and varies(codes(), cases).any():
        text = N_(
            "Rows with unequal case weights were summed up as they are, and each new row has their "
            "mean weight. A Means node gives weighted figures."
        )
        context.warn(text)
    factors = facts.factors
    if factors is not None and not any(data.schema[key].numbers_rows for key in by):
        factors = spool.mapped(lambda own: np.minimum(own, 1), factors)  # Copies are one row again.
    sides = ((side, shared(side.ids)) for side in facts.origins)
    return Facts(
        origins=tuple(Origins(side.tables, ids) for side, ids in sides if ids is not None),
        groups=shared(facts.groups) if partition and partition.name in by else None,
        identifier="" if identities is None else name,
        identities=identities,
        awaits_append=owner is None,
        cases=None if cases is None else mean(cases),
        factors=None if factors is None else mean(factors),
        are_new=True,
    )


def _repeats(ids: np.ndarray) -> bool:
    return not pd.Index(ids[ids != NO_ROW]).is_unique
