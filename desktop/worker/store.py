"""Tables that stay in the worker while the window shows pages of them."""

from __future__ import annotations

import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from ponkan.streams.data import Data
from ponkan.streams.engine.cache import memory_limit
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.lazy import np
from ponkan.streams.long_data import LongData
from ponkan.streams.reports.blocks import Chart, Rows, Series
from ponkan.streams.reports.report import Report, swapped
from ponkan.streams.schema import Schema

_MOST_TABLES = 24
_MOST_CHARTS = 24
_MOST_POINTS_SENT = 5000
# A column's position, and whether its largest values come first.
Sorting = tuple[int, bool]
T = TypeVar("T")


@dataclass(frozen=True)
class RemoteRows:
    """Stands for a `Rows` block in the window."""

    handle: str
    schema: Schema
    count: int


@dataclass
class StoredTable:
    """A table in the store, with its size in bytes."""

    data: Data
    size: int
    # The latest sorting asked for, and the rows' positions in that order.
    sorting: Sorting | None = None
    order: np.ndarray | None = None


def _in_lists(series: Series) -> Series:
    """An array would make the window import numpy."""
    arrays = {name: a for name, a in vars(series).items() if isinstance(a, np.ndarray)}
    return replace(series, **{name: array.tolist() for name, array in arrays.items()})


class _Recent(Generic[T]):
    """Keeps things by handle, and lets the least lately used go while `is_overfull`."""

    def __init__(self, is_overfull: Callable[[Collection[T]], bool]) -> None:
        self._held: OrderedDict[str, T] = OrderedDict()
        self._is_overfull = is_overfull
        self._lock = threading.Lock()  # every lane uses the store

    def put(self, new: T, is_same: Callable[[T], bool]) -> str:
        """Its handle, or that of the same thing if it is held already."""
        with self._lock:
            same = (handle for handle, held in self._held.items() if is_same(held))
            handle = next(same, None) or secrets.token_hex(8)
            self._held.setdefault(handle, new)
            self._held.move_to_end(handle)
            while len(self._held) > 1 and self._is_overfull(self._held.values()):
                self._held.popitem(last=False)
        return handle

    def get(self, handle: str) -> T:
        with self._lock:
            if handle not in self._held:
                raise StreamError(_("These rows are no longer held. Run the node again."))
            self._held.move_to_end(handle)
            return self._held[handle]

    def discard(self, handle: str) -> None:
        with self._lock:
            self._held.pop(handle, None)


def _are_too_many(tables: Collection[StoredTable]) -> bool:
    return len(tables) > _MOST_TABLES or sum(table.size for table in tables) > memory_limit()


class TableStore:
    """Keeps the latest tables and long charts, which the window knows by their handles."""

    def __init__(self) -> None:
        self._tables = _Recent(_are_too_many)
        self._charts = _Recent[Chart](lambda charts: len(charts) > _MOST_CHARTS)
        self.get, self.discard = self._tables.get, self._tables.discard

    def put(self, data: Data) -> RemoteRows:
        table = StoredTable(data, 0 if isinstance(data, LongData) else data.bytes_held)
        handle = self._tables.put(table, lambda held: held.data is data)
        return RemoteRows(handle, data.schema, len(data))

    def portable(self, report: Report) -> Report:
        """The report with `RemoteRows` for its `Rows`, small enough to send to the window."""
        report = swapped(report, Chart, self._light)
        return swapped(replace(report, data={}), Rows, lambda rows: self.put(rows.data))

    def restored(self, report: Report) -> Report:
        """A report that has come back from the window, with its `Rows` again."""
        report = swapped(report, Chart, self.whole)
        return swapped(report, RemoteRows, lambda rows: Rows(self.get(rows.handle).data))

    def whole(self, chart: Chart) -> Chart:
        """A chart that has come back from the window, with its long series again."""
        if not chart.handle:
            return chart
        return replace(chart, series=self._charts.get(chart.handle).series, handle="")

    def _light(self, chart: Chart) -> Chart:
        if sum(len(series.x) for series in chart.series) <= _MOST_POINTS_SENT:
            return replace(chart, series=list(map(_in_lists, chart.series)))
        return replace(chart, series=(), handle=self._charts.put(chart, lambda held: held is chart))
