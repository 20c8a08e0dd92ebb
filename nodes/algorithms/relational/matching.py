"""Pairs the rows of two tables by their keys, and knows how many pairs before it makes them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from ponkan.nodes.algorithms.relational.combining import common_storage, stored_as
from ponkan.nodes.algorithms.relational.query import Session, Table
from ponkan.streams.columns import Column, Writer
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.facts import NO_ROW
from ponkan.streams.lazy import np
from ponkan.streams.long_data import room_for_numbers

_FIRST_ROWS = 30


@dataclass
class Unmatched:
    """One table's rows that match nothing: how many, the first few, and how many lack a key."""

    count: int = 0
    first: list[int] = field(default_factory=list)
    keyless: int = 0

    def add(self, rows: np.ndarray, are_keyless: np.ndarray) -> None:
        self.count += len(rows)
        self.first += rows[: _FIRST_ROWS - len(self.first)].tolist()
        self.keyless += int(np.count_nonzero(are_keyless))


class Matching(Session):
    """A key with a null or a blank in it matches nothing."""

    def __init__(self, left: Data, right: Data, keys: Sequence[str], context: Context) -> None:
        tables = Table(left), Table(right)
        storages = {name: common_storage([left.schema[name], right.schema[name]]) for name in keys}
        for table in tables:
            self._keys = [
                table.valid(name, partial(stored_as, field=table.data.schema[name], storage=s))
                for name, s in storages.items()
            ]
        self._on = " AND ".join(f"l.{key} = r.{key}" for key in self._keys)
        self.lone_left, self.lone_right = Unmatched(), Unmatched()
        super().__init__(context, l=tables[0], r=tables[1])

    def repeats(self) -> tuple[int, int]:
        """How many rows the right table's repeated keys add, and a left row that gets the most."""
        keys = ", ".join(self._keys)
        [found] = self.batches(
            "SELECT sum(r.more)::DOUBLE, first(l.row ORDER BY r.more DESC, l.row) FROM l JOIN "
            f"(SELECT {keys}, count(*) - 1 AS more FROM r GROUP BY ALL HAVING more > 0) AS r "
            f"ON {self._on}"
        )
        return int(found[0][0].as_py() or 0), found[1][0].as_py()

    def without_match(self) -> Column:
        """The left rows that match nothing."""
        return self.row_numbers(f"SELECT l.row FROM l ANTI JOIN r ON {self._on} ORDER BY 1")

    def pairs(self, join: str, counts_right: bool) -> tuple[Column, Column]:
        """Left rows in their order, each with its right row or NO_ROW; then an outer join's other
        right rows. It fills in `lone_left`, and `lone_right` too if asked."""
        keyless = " OR ".join(f"coalesce(l.{key}, r.{key}) IS NULL" for key in self._keys)
        beyond = len(self._tables["l"].data)
        # The last bit tells a missing key, so that nothing need be sorted along with the numbers.
        query = (
            f"SELECT coalesce(l.row, {beyond}), 2 * coalesce(r.row, {NO_ROW}) + ({keyless})::INT "
            f"FROM l {'FULL' if counts_right else 'LEFT'} JOIN r ON {self._on} ORDER BY 1, 2"
        )
        lefts, rights = Writer(room_for_numbers()), Writer(room_for_numbers())
        for batch in self.batches(query):
            left, marked = batch[0].to_numpy(), batch[1].to_numpy()
            right = marked >> 1
            no_left, no_right = left == beyond, right == NO_ROW
            self.lone_left.add(left[no_right], marked[no_right] & 1)
            self.lone_right.add(right[no_left], marked[no_left] & 1)
            if join == "outer":
                left = np.where(no_left, NO_ROW, left)
            elif (dropped := no_left | no_right if join == "inner" else no_left).any():
                left, right = left[~dropped], right[~dropped]
            lefts.add(left)
            rights.add(right)
        return lefts.column(), rights.column()
