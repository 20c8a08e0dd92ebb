"""Exact figures of a column of any length, gathered from its pieces."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ponkan.streams import spool
from ponkan.streams.data import Data
from ponkan.streams.hashing import keys
from ponkan.streams.lazy import np, pd
from ponkan.streams.schema import Field
from ponkan.streams.values import as_numbers, summable, without_blanks

T = TypeVar("T")

# In a table of over `spool.MOST_ROWS`, the most different values that are counted one by one.
MOST_VALUES = 100_000


@dataclass(frozen=True)
class Reread(Generic[T]):
    """Pieces that are read afresh each time they are gone through."""

    read: Callable[[], Iterable[T]]

    def __iter__(self) -> Iterator[T]:
        return iter(self.read())


def repeatable(read: Callable[[], Iterable[T]], rows: int) -> Iterable[T]:
    """Pieces to go through more than once. Those of a short table are kept."""
    return list(read()) if rows <= spool.PIECE_ROWS else Reread(read)


def valid_pieces(data: Data, field: Field) -> Iterable[pd.Series]:
    """A column's pieces, with the field's blanks as nulls."""
    return repeatable(
        lambda: (without_blanks(piece, field) for piece in data.pieces(field.name)), len(data)
    )


def numbers_of(data: Data, name: str) -> np.ndarray:
    """A whole column as float64, with NaN for what is null or blank."""
    columns = valid_pieces(data, data.schema[name])
    return spool.spooled(summable(as_numbers(column), name) for column in columns)


def without_nulls(column: pd.Series) -> Any:
    """As an array, since every call on a Series costs more than reading a short column."""
    values: Any = column.values
    nulls = pd.isna(values)
    return values[~nulls] if nulls.any() else values


class TooManyValues(Exception):
    """A column has more different values than the caller can take."""


def most_values(rows: int) -> int:
    """How many different values can be held, of a table of this length."""
    return rows if rows <= spool.MOST_ROWS else MOST_VALUES


def factorized(columns: Iterable[pd.Series], most: int) -> tuple[np.ndarray, pd.Index]:
    """As `pd.factorize`. Raises TooManyValues as soon as there are more than `most`."""
    known: Any = None

    def code(column: pd.Series) -> np.ndarray:
        nonlocal known
        codes, values = pd.factorize(column)
        if known is None:
            known = values
        else:
            numbers, known = pd.factorize(known.append(values))
            codes = np.append(numbers[len(numbers) - len(values) :], -1)[codes]
        if len(known) > most:
            raise TooManyValues
        return codes.astype(np.int32)

    return spool.spooled(map(code, columns)), known


def few_values(columns: Iterable[pd.Series], most: int) -> pd.Series | None:
    """The different values as they appear, nulls aside. None if there are more than `most`."""
    known = None
    for column in columns:
        own = pd.Series(pd.unique(without_nulls(column)))
        known = own if known is None else pd.concat([known, own]).drop_duplicates()
        if len(known) > most:
            return None
    return known


def count_distinct(columns: Iterable[pd.Series]) -> int:
    """How many different values there are, nulls aside."""
    return len(spool.distinct(keys(column.dropna()) for column in columns))


def are_distinct(columns: Iterable[pd.Series]) -> bool:
    """Whether no value comes twice, nulls aside."""
    each = map(without_nulls, columns)
    first = next(each)
    # Most repeats show in the first piece, which saves hashing the rest.
    if len(pd.unique(first)) < len(first):
        return False
    others = sum(map(len, each))
    return not others or count_distinct(columns) == len(first) + others


def mean(columns: Iterable[pd.Series]) -> Any:
    """Of numbers, dates or times. NaN if there are none."""
    found = [(column.mean(), count) for column in columns if (count := column.count())]
    if len(found) < 2:
        return found[0][0] if found else math.nan
    first, total = found[0][0], sum(count for _mean, count in found)
    if isinstance(first, float) and not math.isfinite(first):
        return sum(own for own, _count in found)
    return sum(((own - first) * (count / total) for own, count in found), first)


def deviation(columns: Iterable[pd.Series]) -> float:
    """With n - 1."""
    centre, squares, count = mean(columns), 0.0, 0
    for column in columns:
        numbers = as_numbers(column)
        known = ~np.isnan(numbers)
        with np.errstate(all="ignore"):
            squares += np.square(np.where(known, numbers - centre, 0)).sum()
        count += int(np.count_nonzero(known))
    return math.sqrt(squares / (count - 1)) if count > 1 else math.nan


def quantile(ordered: np.ndarray, share: float) -> float:
    """Of sorted numbers, interpolated."""
    below, part = divmod((len(ordered) - 1) * share, 1)
    return float(np.quantile(ordered[int(below) : int(below) + 2], part))


def tile_ends(
    ordered: np.ndarray, tiles: int, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Cuts sorted numbers into tiles of equal weight, with ties kept in the lower one.

    Gives the greatest number of each tile but the last, and the next greater one, or else itself.
    """
    cuts = np.arange(1, tiles)
    if weights is None:
        tops = ordered[(cuts * len(ordered) - 1) // tiles]
    else:
        below = weights.cumsum()
        tops = ordered[below.searchsorted(below[-1] * cuts / tiles * (1 - 1e-12))]
    return tops, ordered[ordered.searchsorted(tops, "right").clip(max=len(ordered) - 1)]
