"""What nodes share: taking rows, adding columns, and grouping rows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ponkan.streams import spool
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.language import N_
from ponkan.streams.lazy import np, pa, pd
from ponkan.streams.schema import Schema, Storage
from ponkan.streams.settings import setting
from ponkan.streams.values import plain, shown, storage_of

# For columns that may hold nulls.
DTYPES = {"string": "str", "integer": "Int64", "real": "float64", "boolean": "boolean"}


def seed_setting() -> Any:
    """The setting that seeds a node's random draws."""
    help = N_("The same seed chooses the same rows.")
    return setting(1234567, N_("Seed"), help, ge=0, lt=2**63, expert=True)


def lottery(random: np.random.Generator, rows: int, winners: int) -> np.ndarray:
    """A mask with exactly so many rows set. Tossing for each row and then putting the count
    right is as fair as a shuffle, and several times as quick."""
    won = random.integers(2**16, size=rows, dtype=np.uint16) < int(winners) * 2**16 // max(
        int(rows), 1
    )
    if excess := int(np.count_nonzero(won)) - winners:
        side = np.flatnonzero(won if excess > 0 else ~won)
        won[random.choice(side, abs(excess), replace=False)] = excess < 0
    return won


def held_whole(data: Data, context: Context) -> Data:
    """For learning that needs whole columns: all the rows, or a sample of too many."""
    if len(data) <= spool.MOST_ROWS:
        return data
    text = N_("Learned from {count} of the {total} rows, drawn at random.")
    context.note(text, count=spool.MOST_ROWS, total=len(data))
    return data.only(spool.some_of(len(data)))


def with_columns(
    frame: pd.DataFrame, columns: Mapping[str, Any], names: Sequence[str]
) -> pd.DataFrame:
    """The named columns, new or else the frame's. Setting each in turn is slow on a wide table."""
    if not columns:
        return frame if list(frame) == names else frame[names]
    kept = frame[[name for name in names if name not in columns]]
    return pd.concat([kept, pd.DataFrame(columns, frame.index, copy=False)], axis=1)[names]


def with_added(data: Data, schema: Schema, columns: Iterable[Any]) -> pd.DataFrame:
    """The frame, and after it these columns for the fields that `schema` has after the data's."""
    names = schema.names[len(data.schema.fields) :]
    added = pd.DataFrame(dict(zip(names, columns, strict=True)), copy=False)
    return pd.concat([data.frame, added], axis=1)


def taken(column: pd.Series, rows: np.ndarray) -> pd.Series:
    """The given rows, with a null for each −1 and the storage kept."""
    has_gaps = bool(rows.min(initial=0) < 0)
    if has_gaps and column.dtype.kind in "iub":
        column = column.astype(DTYPES[storage_of(column)])
    return pd.Series(column.array.take(rows, allow_fill=has_gaps), copy=False)


def as_text(column: pd.Series, storage: Storage) -> pd.Series:
    """A column of this storage as text."""
    if storage == "string":
        return column
    if storage in ("integer", "real"):
        return pd.Series(pa.array(column).cast(pa.large_string()), dtype="str")
    codes, values = pd.factorize(column)
    return taken(pd.Series([shown(plain(value)) for value in values], dtype="str"), codes)


def groups(data: Data, names: Sequence[str]) -> np.ndarray:
    """A number for each row's combination of values, counting from 0 in order of appearance.
    Nulls and blanks are one value."""
    if len(names) == 1:
        return pd.factorize(data.valid(names[0]), use_na_sentinel=False)[0]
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


def narrowed(codes: np.ndarray) -> np.ndarray:
    """Codes from 0 in their smallest type, since numpy sorts 8 and 16 bits by radix."""
    return codes.astype(np.min_scalar_type(codes.max(initial=0)))


def first_rows(codes: np.ndarray) -> np.ndarray:
    """Where each of the numbers that `groups` gives first appears."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
