"""What the record and field nodes share: taking rows, grouping them, and naming fields."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from itertools import count
from typing import Any

from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.schema import STORAGE_NAMES, Field, Schema, Value
from ponkan.streams.settings import setting
from ponkan.streams.values import shown, typed


def seed_setting() -> Any:
    help = N_("The same seed chooses the same rows.")
    return setting(1234567, N_("Seed"), help, ge=0, lt=2**63, expert=True)


def rows_at(frame: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    return frame.take(rows).reset_index(drop=True)


def groups(data: Data, names: Sequence[str]) -> np.ndarray:
    """A number for each row's combination of values, counting from 0 in order of appearance.
    Nulls and blanks are one value."""
    return combined((pd.factorize(data.valid(name))[0] for name in names), len(data))


def combined(columns: Iterable[np.ndarray], rows: int) -> np.ndarray:
    """Numbers the combinations of several columns of codes, which start at −1."""
    codes, size = np.zeros(rows, np.int64), 1
    for column in columns:
        width = int(column.max(initial=0)) + 2
        if size * width >= 2**62:
            codes, seen = pd.factorize(codes)
            size = len(seen)
        codes *= width
        codes += column + 1
        size *= width
    return pd.factorize(codes)[0]


def first_rows(codes: np.ndarray) -> np.ndarray:
    """Where each of the numbers that `groups` gives first appears."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def fresh_name(name: str, taken: Container[str]) -> str:
    names = (f"{name}_{number}" if number > 1 else name for number in count(1))
    return next(each for each in names if each not in taken)


def refuse_taken(names: Iterable[str], schema: Schema) -> None:
    seen = set(schema.names)
    for name in names:
        if name in seen:
            raise StreamError(
                _(
                    "There is a field called “{name}” already. Give the new field another name.",
                    name=name,
                )
            )
        seen.add(name)


def chosen_fields(names: Iterable[str], schema: Schema) -> list[Field]:
    fields = [schema[name] for name in dict.fromkeys(names)]
    if not fields:
        raise StreamError(_("No field is chosen. Choose at least one."))
    return fields


def typed_for(field: Field, value: Value) -> Any:
    """A value from the settings, as the field's column holds it."""
    held = typed(value, field.storage)
    if held is None:
        raise StreamError(
            _(
                "“{field}” cannot hold “{value}”: its storage is {storage}.",
                field=field.name,
                value=shown(value),
                storage=_(STORAGE_NAMES[field.storage]),
            )
        )
    return held
