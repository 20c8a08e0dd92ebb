"""A table too long to hold, which a net reads a block at a time.

A block is many short stripes of rows, spread evenly along the table. So every block is like the
whole, though the file be sorted by its target or by time, and yet few pages of the disk are read.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ponkan.nodes.algorithms.neural.layout import Integers

if TYPE_CHECKING:
    from ponkan.nodes.algorithms.neural.dataset import Dataset

# A cycle is a pass over the rows, or over this many, so that a net can stop once it has enough.
CYCLE_ROWS = 2_000_000
_STRIPES = 500


@dataclass(frozen=True)
class LongTable:
    """The table that a dataset is a sample of."""

    length: int
    teaching_rows: int  # those that have their targets
    block_rows: int
    # Given the sample's held-back rows, a function that codes the table's rows with these rising
    # numbers. It leaves out those that cannot teach or are in a held-back group; None if all.
    reader: Callable[[Integers], Callable[[Integers], Dataset | None]]


class Feed:
    """One net's blocks. Each row comes once before any comes again; without `shuffle`, in order."""

    def __init__(
        self, dataset: Dataset, held_back: Integers, shuffle: np.random.Generator | None
    ) -> None:
        assert dataset.whole
        self._table, self._shuffle = dataset.whole, shuffle
        self._read, self._changes = dataset.whole.reader(held_back), dataset.changes
        self._count = -(-self._table.length // self._table.block_rows)
        self._blocks, self._done = self._passes(), 0
        self.rows_seen = 0  # different ones

    def cycle(self) -> Iterator[Dataset]:
        """The next cycle's blocks. Rows that come in their order are judged only as a whole."""
        rows = 0
        for _block in range(self._count):
            block, self._done = self._read(next(self._blocks)), self._done + 1
            if block is None:
                continue
            for change in self._changes:
                block = change(block)
            rows += len(block)
            self.rows_seen += len(block) * (self._done <= self._count)
            yield block
            if self._shuffle and rows >= CYCLE_ROWS:
                return

    def _passes(self) -> Iterator[Integers]:
        stripes = _STRIPES if self._shuffle else 1
        length, count = self._table.length, self._count
        edges = np.arange(stripes * count + 1) * length // (stripes * count)
        while True:
            turns = self._shuffle.integers(count, size=stripes) if self._shuffle else 0
            for block in range(count):
                own = np.arange(stripes) * count + (turns + block) % count
                yield np.concatenate([np.arange(edges[at], edges[at + 1]) for at in own])
