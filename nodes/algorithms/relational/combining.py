"""What Merge and Append share: the order of their inputs, and one field out of several."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from ponkan.streams.data import Data
from ponkan.streams.engine.lineage import joined
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import pd
from ponkan.streams.rows import DTYPES, as_text
from ponkan.streams.schema import STORAGE_NAMES, WIDER, Field, Storage, Value
from ponkan.streams.settings import setting
from ponkan.streams.values import natural_key

T = TypeVar("T")
_BARE = Field("")


def order_setting(help: str) -> Any:
    """The links' numbers, counting from 1 as they were drawn. Those not listed follow."""
    return setting((), N_("Inputs"), help, editor="input_order")


def ordered(inputs: Sequence[T], order: Sequence[int]) -> list[T]:
    """The inputs in the order that `order_setting` gives."""
    numbers = range(1, len(inputs) + 1)
    return [inputs[n - 1] for n in dict.fromkeys([*order, *numbers]) if n in numbers]


def common_storage(fields: Sequence[Field], numbers_as_text: bool = False) -> Storage:
    """The storage that holds the values of all these fields. Raises if there is none."""
    storages = frozenset(field.storage for field in fields)
    if "unknown" in storages:
        return "unknown"
    if len(storages) == 1:
        return fields[0].storage
    if storages in WIDER:
        return WIDER[storages]
    if numbers_as_text and storages <= {"string", "integer", "real"}:
        return "string"
    raise StreamError(
        _(
            "“{field}” is stored differently in the inputs: {storages}. Give it one storage, in "
            "the Source nodes or with a Filler.",
            field=fields[0].name,
            storages=[_(STORAGE_NAMES[field.storage]) for field in fields],
        )
    )


def united(fields: Sequence[Field], storage: Storage) -> Field:
    """A field for the values of all of these. What only some rows showed is forgotten."""
    first = fields[0]
    if len(fields) == 1:
        return first
    lineage = first.lineage
    if any(field.lineage is not lineage for field in fields):
        lineage = joined([field.lineage for field in fields])
    role = next((field for field in fields if field.role != "input"), first).role
    bare = _BARE.but(
        name=first.name,
        storage=storage,
        role=role,
        label=first.label,
        lineage=lineage,
        prediction=first.prediction,
        numbers_rows=any(field.numbers_rows for field in fields),
    )
    if any(field.storage != storage for field in fields):
        return bare
    if (first.blanks or first.blank_ranges) and _share_blanks(fields):
        bare = bare.but(blanks=first.blanks, blank_ranges=first.blank_ranges)
    if first.value_labels:
        # Where an input labels a code otherwise, or not at all, it may mean something else by it.
        shared = set(first.value_labels).intersection(*(field.value_labels for field in fields))
        bare = bare.but(value_labels=tuple(pair for pair in first.value_labels if pair in shared))
    declared = next((f for f in fields if f.measurement and not f.guessed), None)
    if declared is None:
        return bare
    listed = _all_values([declared, *fields])
    fixed, outgrown = declared.fixed, declared.measurement == "flag" and len(listed) > 2
    return bare.but(
        measurement="set" if outgrown else declared.measurement,
        values=declared.values if fixed else listed if declared.is_categorical else (),
        bounds=declared.bounds if fixed else None,
        fixed=fixed,
        true_value=None if outgrown else declared.true_value,
        coding=declared.coding,
        reason=declared.reason,
    )


def _all_values(fields: Sequence[Field]) -> tuple[Value, ...]:
    """An input that lacks some of an ordered set's values must not upset their order."""
    lists = [field.values for field in fields]
    if fields[0].measurement == "ordered_set":
        lists.sort(key=len, reverse=True)
        if all(values == tuple(sorted(values, key=natural_key)) for values in lists):
            return tuple(sorted(set().union(*lists), key=natural_key))
    return tuple(dict.fromkeys(value for values in lists for value in values))


def column_for(data: Data, field: Field) -> pd.Series:
    """An input's column as the united field holds it. Blanks that it lacks become nulls."""
    own = data.schema[field.name]
    kept = _share_blanks([own, field])
    return stored_as(data.frame[field.name] if kept else data.valid(field.name), own, field.storage)


def stored_as(column: pd.Series, field: Field, storage: Storage) -> pd.Series:
    """A field's column in a wider storage. Raises if an integer would be rounded."""
    if field.storage == storage or storage == "timestamp":
        return column
    if storage == "string":
        return as_text(column, field.storage)
    if column.count() and max(-int(column.min()), int(column.max())) > 2**53:
        raise StreamError(
            _(
                "“{field}” has long integers, which would be rounded among real numbers. Store "
                "it, and what it is combined with, as Integer or String.",
                field=field.name,
            )
        )
    return column.astype(DTYPES[storage])


def _share_blanks(fields: Sequence[Field]) -> bool:
    return len({(frozenset(f.blanks), frozenset(f.blank_ranges)) for f in fields}) == 1
