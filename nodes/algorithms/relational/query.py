"""Asks DuckDB about tables, for Sort, Merge, Aggregate and Distinct.

It is sent only the columns that a query needs, as c0, c1 and so on, beside each row's number. So
no name or value of a user's becomes SQL.
"""

from __future__ import annotations

import secrets
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from itertools import chain
from typing import Any, Self, TypeVar

from ponkan.streams import spill
from ponkan.streams.columns import Column, cuts, written
from ponkan.streams.context import Context
from ponkan.streams.cores import core_count
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.io.frames import arrow_type, as_values, from_series
from ponkan.streams.language import _
from ponkan.streams.lazy import np, pa, pd
from ponkan.streams.long_data import columns_of, room_for_numbers
from ponkan.streams.values import storage_of, typed, without_blanks

T = TypeVar("T")

# Beyond this DuckDB spills. Each of its threads needs a good share.
MEMORY_BYTES = 2**30
_MOST_THREADS = 4
_LOOK_SECONDS = 0.1


class Table:
    """A table as a query sees it. Each method adds a column, and gives its name in SQL."""

    def __init__(self, data: Data) -> None:
        self.data, self._columns = data, columns_of(data)
        self._makers: list[Callable[[int, int], pd.Series]] = []
        self._plain: dict[str, str] = {}
        # While DuckDB reads it: how far it has come, and what went wrong.
        self.fraction = 0.0
        self.error: BaseException | None = None

    def valid(self, name: str, change: Callable[[pd.Series], pd.Series] | None = None) -> str:
        """A field with its blanks as nulls, and then perhaps changed."""
        if change is None and name in self._plain:
            return self._plain[name]
        column, field = self._columns[name], self.data.schema[name]

        def make(first: int, stop: int) -> pd.Series:
            values = without_blanks(pd.Series(column.span(first, stop), copy=False), field)
            return change(values) if change else values

        self._makers.append(make)
        found = f"c{len(self._makers) - 1}"
        return found if change else self._plain.setdefault(name, found)

    def beside(self, values: np.ndarray) -> str:
        """An array that is no field."""
        self._makers.append(lambda first, stop: pd.Series(values[first:stop], copy=False))
        return f"c{len(self._makers) - 1}"

    def sort_keys(self, name: str) -> list[str]:
        """What puts a field in order. An ordered set's unlisted values follow those it lists."""
        field = self.data.schema[name]
        if field.measurement != "ordered_set":
            return [self.valid(name)]
        listed = pd.Index([typed(value, field.storage) for value in field.values]).unique()

        def places(column: pd.Series) -> pd.Series:
            found = listed.get_indexer(column)
            return pd.Series(np.where(found < 0, len(listed), found)).mask(column.isna().values)

        return [self.valid(name, lambda column: places(column).astype(float)), self.valid(name)]

    def _batch(self, first: int, stop: int) -> pa.RecordBatch:
        columns = {f"c{n}": _sent(make(first, stop)) for n, make in enumerate(self._makers)}
        self.fraction = stop / max(len(self.data), 1)
        # Short numbers sort a third faster. They leave room for a Merge to double them.
        rows = np.arange(first, stop, dtype=np.int32 if len(self.data) < 2**30 else np.int64)
        return pa.record_batch({"row": rows, **columns})

    def _batches(self) -> Iterator[pa.RecordBatch]:
        try:
            yield from (self._batch(*cut) for cut in cuts(len(self.data), len(self._makers)))
        except BaseException as error:  # DuckDB would pass on only its text.
            self.error = error
            raise

    def __arrow_c_schema__(self) -> Any:
        return self._batch(0, 0).schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        batches = self._batches()
        first = next(batches)
        reader = pa.RecordBatchReader.from_batches(first.schema, chain([first], batches))
        return reader.__arrow_c_stream__()


def _sent(column: pd.Series) -> pa.Array:
    """Times go as numbers, which DuckDB gives back unchanged."""
    storage = storage_of(column)
    values = from_series(column.astype("str") if storage == "string" else column)
    if isinstance(values, pa.ChunkedArray):
        values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    values = values.cast(arrow_type(storage), safe=False)
    return values.cast(pa.int64()) if storage == "time" else values


def received(values: pa.Array, storage: Any) -> Any:
    """A column of an answer, as a frame holds this storage."""
    if storage == "time":
        values = values.cast(pa.int64())
    if storage != "unknown":
        values = values.cast(arrow_type(storage))
    return as_values(pa.chunked_array([values]))


def summary_column(values: pa.Array, storage: Any, field: str) -> Any:
    """As `received`, for a summary of this field, whose sum may have outgrown its storage."""
    try:
        return received(values, storage)
    except pa.ArrowInvalid:
        text = _("The sum of “{field}” is too large for an integer. Store it as Real.", field=field)
        raise StreamError(text) from None


class Session:
    """A database in memory, which knows the given tables by their names and can reach no other."""

    def __init__(self, context: Context, memory: int | None = None, **tables: Table) -> None:
        self._context, self._tables, self._memory = context, tables, memory or MEMORY_BYTES

    def __enter__(self) -> Self:
        import duckdb

        with ExitStack() as stack:
            config: dict[str, Any] = {
                "memory_limit": f"{self._memory}B",
                "threads": min(core_count(), _MOST_THREADS),
                "temp_directory": "",
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "arrow_large_buffer_size": True,
                # It cannot know the tables' sizes, so a join's right side is always the hashed one.
                "disabled_optimizers": "join_order,build_side_probe_side",
            }
            with suppress(StreamError):  # Short tables need no folder.
                folder = spill.folder() / secrets.token_hex(8)
                config["max_temp_directory_size"] = f"{spill.room()}B"
                config["temp_directory"] = str(folder)
                stack.callback(shutil.rmtree, folder, ignore_errors=True)
            self._database = stack.enter_context(duckdb.connect(config=config))
            self._database.execute("SET enable_external_access = false")
            self._database.execute("SET enable_progress_bar = false")
            for name, table in self._tables.items():
                self._database.register(name, table)
            self._thread = stack.enter_context(ThreadPoolExecutor(1))
            stack.callback(self._database.interrupt)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_error: object) -> None:
        self._stack.close()

    def batches(self, query: str, width: int = 1) -> Iterator[pa.RecordBatch]:
        """The answer, in at least one batch."""
        rows = cuts(2**20, width)[0][1]
        reader = self._awaited(lambda: self._database.sql(query).to_arrow_reader(rows))
        is_empty = True
        while (batch := self._awaited(lambda: next(reader, None))) is not None:
            is_empty = False
            yield batch
        if is_empty:
            yield pa.RecordBatch.from_pylist([], reader.schema)

    def row_numbers(self, query: str) -> Column:
        """The answer's first column."""
        return written((batch[0].to_numpy() for batch in self.batches(query)), room_for_numbers())

    def _awaited(self, ask: Callable[[], T]) -> T:
        """On another thread, so that this one can show progress and heed Stop."""
        import duckdb

        answer, tables = self._thread.submit(ask), self._tables.values()
        while wait([answer], _LOOK_SECONDS).not_done:
            read = min(table.fraction for table in tables)
            self._context.progress(read if read < 1 else None)
        self._context.check()
        try:
            return answer.result()
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            for table in tables:
                if table.error:
                    raise table.error from None
            # By way of Arrow, an error keeps nothing but its text.
            if "max_temp_directory_size" in str(error) or "IO Error" in str(error):
                raise spill.disk_full() from None
            if "Out of Memory" in str(error):
                raise MemoryError from None
            raise
