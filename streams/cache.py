"""Recent outputs by key, up to a number of bytes."""

from __future__ import annotations

from collections import OrderedDict

from ponkan.streams.data import Data
from ponkan.streams.plan import Step
from ponkan.streams.reports.blocks import Rows, walk
from ponkan.streams.results import Outcome

DEFAULT_BYTES = 4 * 2**30
_SMALLEST_ENTRY = 2**20


class Cache:
    def __init__(self, limit: int = DEFAULT_BYTES) -> None:
        self._limit = limit
        # By node id, its last sound step, so that thousands of fields are not worked out again.
        self.steps: dict[str, Step] = {}
        self._entries: OrderedDict[str, tuple[Outcome, int]] = OrderedDict()

    def get(self, key: str) -> Outcome | None:
        if key not in self._entries:
            return None
        self._entries.move_to_end(key)
        return self._entries[key][0]

    def put(self, key: str, outcome: Outcome) -> None:
        if self._limit == 0 or (size := _size(outcome)) > self._limit:
            return
        self._entries[key] = (outcome, size)
        while sum(size for _outcome, size in self._entries.values()) > self._limit:
            self._entries.popitem(last=False)


def _size(outcome: Outcome) -> int:
    """Columns that several outputs share count in each, so the real total is lower."""
    output = outcome.output
    if output is None or isinstance(output, Data):
        tables = [output] if output else []
    else:
        tables = [block.data for block in walk(output.blocks) if isinstance(block, Rows)]
    return max(_SMALLEST_ENTRY, sum(data.bytes_held for data in tables))
