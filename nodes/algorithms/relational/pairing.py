"""Pairs the rows of two tables by a condition, which is tried on each pair."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ponkan.nodes.algorithms.relational.matching import Matching
from ponkan.streams.clem.expression import Expression
from ponkan.streams.context import Context
from ponkan.streams.data import BATCH_CELLS, Data
from ponkan.streams.errors import StreamError
from ponkan.streams.facts import NO_ROW
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.schema import Schema

_MOST_TRIED = 500_000_000
_MOST_KEPT = 20_000_000


def pairs_where(
    condition: Expression,
    schema: Schema,
    tables: tuple[Data, Data],
    right_names: Mapping[str, str],
    keys: Sequence[str],
    context: Context,
) -> tuple[np.ndarray, np.ndarray]:
    """Left rows in their order, with their right ones. `schema` has the fields of both, and
    `right_names` gives the right table's names there. With keys, only their matches are tried."""
    left, right = tables
    columns = {
        new: (1, right.column(old)) for old, new in right_names.items() if new in condition.reads
    }
    columns |= {name: (0, left.column(name)) for name in condition.reads - columns.keys()}
    kept, count = [np.zeros((2, 0), np.int64)], 0
    for rows in _candidates(left, right, keys, BATCH_CELLS // (len(columns) + 2), context):
        values = {name: own.array.take(rows[side]) for name, (side, own) in columns.items()}
        pairs = Data(pd.DataFrame(values, pd.RangeIndex(rows.shape[1]), copy=False), schema)
        kept.append(rows[:, condition.run(pairs, {}).spread(len(pairs)).is_true])
        if (count := count + kept[-1].shape[1]) > _MOST_KEPT:
            text = N_("The condition holds for over {limit} pairs of rows. Make it stricter.")
            raise StreamError(_(text, limit=_MOST_KEPT))
    left_rows, right_rows = np.concatenate(kept, axis=1)
    return left_rows, right_rows


def _candidates(
    left: Data, right: Data, keys: Sequence[str], step: int, context: Context
) -> Iterator[np.ndarray]:
    if keys:
        with Matching(left, right, keys, context) as matching:
            _refuse_too_many(matching.repeats()[0])
            sides = matching.pairs("inner", counts_right=False)
    count = sides[0].rows if keys else len(left) * len(right)
    _refuse_too_many(count)
    for first in range(0, count, step):
        context.progress(first / count)
        stop = min(first + step, count)
        if keys:
            yield np.array([side.span(first, stop) for side in sides])
        else:
            yield np.array(np.divmod(np.arange(first, stop), len(right)))


def _refuse_too_many(count: int) -> None:
    if count > _MOST_TRIED:
        raise StreamError(
            _(
                "The condition would be tried on {count} pairs of rows, over the limit of {limit}. "
                "Add key fields, so that only rows which agree in them are tried.",
                count=count,
                limit=_MOST_TRIED,
            )
        )


def without(rows: np.ndarray, count: int) -> np.ndarray:
    """The row numbers below `count` that are not among these."""
    return np.flatnonzero(np.bincount(rows, minlength=count) == 0)


def with_lone(
    pairs: tuple[np.ndarray, np.ndarray], lone_left: np.ndarray, lone_right: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Lone left rows go in their places, and lone right ones at the end."""
    at = pairs[0].searchsorted(lone_left)
    left, right = np.insert(pairs[0], at, lone_left), np.insert(pairs[1], at, NO_ROW)
    return np.append(left, np.full(len(lone_right), NO_ROW)), np.append(right, lone_right)
