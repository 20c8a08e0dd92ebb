"""Jobs that find rows in a stream, and serve them a page at a time or as text to paste."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from ponkan.desktop.worker.session import Session, rows_leaving
from ponkan.desktop.worker.store import RemoteRows, Sorting, StoredTable
from ponkan.nodes.algorithms.exploring.generating import cell_offers
from ponkan.nodes.modeling.what_if import record_of
from ponkan.nodes.records.select import SelectSettings
from ponkan.streams.clem.node import evaluate
from ponkan.streams.engine.plan import plan
from ponkan.streams.engine.results import Results
from ponkan.streams.engine.stream import Stream
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.lazy import np, pa, pc, pd
from ponkan.streams.long_data import LongData, batches_of, narrowed_to
from ponkan.streams.reports.blocks import Block, Table
from ponkan.streams.reports.offers import Offer, Pick
from ponkan.streams.reports.pasting import as_markup
from ponkan.streams.reports.tabbed import as_tabbed, cells_of
from ponkan.streams.values import plain

_LONGEST_SHOWN = 1000
_WIDEST_NUMBER = 20
# Padding takes some seconds for each million different texts.
_MOST_PADDED = 200_000
_MOST_CELLS_AS_HTML = 20_000


def preview(session: Session, stream: Stream, node: str) -> tuple[RemoteRows, str]:
    """The rows that leave a node, and its key. For one that ends a branch, those that reach it."""
    graph = stream.graph
    if graph[node].kind.terminal:
        if not graph.inputs(node):
            raise StreamError(plan(graph, stream.memory)[node].error)
        node = graph.inputs(node)[0]
    results = session.run(stream, [node])
    return session.tables.put(rows_leaving(results, node)), results.outcomes[node].key


def rows_behind(session: Session, stream: Stream, node: str, key: str, pick: Pick) -> RemoteRows:
    """The picked rows of those that reached a node when it made the report with this key."""
    graph, memory = stream.graph, stream.memory
    above = graph.inputs(node)[0]

    def refuse_other_data() -> None:
        if key and plan(graph, memory)[node].key != key:
            raise StreamError(
                _("The data have changed since this report was made. Run the node again.")
            )

    refuse_other_data()
    if cached := stream.cache.get(plan(graph, memory)[above].key):
        results = Results(graph, {above: cached})
    else:
        # Sources first, so that a changed file is refused before a model trains on it.
        sources = [source for source in graph.order([above]) if not graph.inputs(source)]
        session.run_unwatched(stream, sources)
        refuse_other_data()
        results = session.run_unwatched(stream, [above])
    data = rows_leaving(results, above)
    # By the very condition that a generated Select gets, so that the two cannot differ.
    settings = SelectSettings(condition=pick.condition_in(data.schema))
    condition = settings.expression("condition", data.schema)
    wanted = [
        evaluate(condition, batch, {}, settings.seed, "").spread(len(batch)).is_true
        for batch in batches_of(data, condition.reads)
    ]
    return session.tables.put(data.where(np.concatenate(wanted)))


@dataclass(frozen=True)
class Page:
    """A block of a table's cells."""

    # Each row's number in the unsorted table, from 1.
    numbers: list[int]
    # Text by column and then row, with None for a null.
    columns: list[list[str | None]]


@dataclass(frozen=True)
class TableCell:
    """A cell of a stored table, as it is shown."""

    handle: str
    sorting: Sorting | None
    row: int
    column: int


def page(
    session: Session, handle: str, sorting: Sorting | None, rows: range, columns: range
) -> Page:
    """Some rows and columns of a stored table, in the order of a sorting."""
    table = session.tables.get(handle)
    positions = _positions(table, sorting, [rows])
    texts = [
        [text and text[:_LONGEST_SHOWN] for text in _texts(table, column, positions)]
        for column in columns
    ]
    return Page((positions + 1).tolist(), texts)


def copied(
    session: Session,
    handle: str,
    sorting: Sorting | None,
    rows: Sequence[range],
    columns: Sequence[int],
    with_names: bool,
) -> tuple[str, str]:
    """These runs of rows of a stored table, as text to paste and, if few enough, as HTML."""
    table = session.tables.get(handle)
    positions = _positions(table, sorting, rows)
    cells: Iterable[Sequence[Any]] = zip(
        *(_texts(table, column, positions) for column in columns), strict=True
    )
    names = [table.data.schema.names[column] if with_names else "" for column in columns]
    markup = ""
    if 1 < len(positions) * len(columns) <= _MOST_CELLS_AS_HTML:
        cells = list(cells)
        markup = as_markup([Table(names, cells)])
    return as_tabbed(chain([names] if with_names else [], cells)), markup


def offers(
    session: Session, handle: str, sorting: Sorting | None, areas: Sequence[tuple[range, range]]
) -> list[Offer]:
    """For these areas of rows and columns, as they are shown."""
    table = session.tables.get(handle)
    placed = [(_positions(table, sorting, [rows]), columns) for rows, columns in areas]
    return cell_offers(table.data, placed)


def record(
    session: Session, stream: Stream, node: str, cell: TableCell
) -> tuple[str, dict[str, str]]:
    """The model that scored the row of a cell in a node's table, and the row as its record."""
    table = session.tables.get(cell.handle)
    row = table.data.at(_positions(table, cell.sorting, [range(cell.row, cell.row + 1)]))
    return record_of(stream, node, row, row.schema.names[cell.column])


def tabbed(session: Session, blocks: Sequence[Block]) -> tuple[str, str]:
    """A report's blocks, as text and as HTML to paste."""
    return as_tabbed(cells_of(blocks)).rstrip("\n") + "\n", as_markup(blocks)


def release(session: Session, handle: str) -> None:
    """Let go of a stored table that the window no longer shows."""
    session.tables.discard(handle)


def _positions(table: StoredTable, sorting: Sorting | None, rows: Sequence[range]) -> np.ndarray:
    shown = np.concatenate([np.arange(run.start, run.stop) for run in rows])
    if sorting is None:
        return shown
    if table.order is None or table.sorting != sorting:
        column, descending = sorting
        table.order = _order(table.data.column(table.data.schema.names[column]), descending)
        table.sorting = sorting
    return table.order[shown]


def _order(column: pd.Series, descending: bool) -> np.ndarray:
    """Stable, with nulls last either way."""
    values = pa.chunked_array(pa.Table.from_pandas(column.to_frame("v"), preserve_index=False)[0])
    if column.dtype.kind == "O":
        values = _natural_keys(values.combine_chunks())
    return pc.array_sort_indices(values, "descending" if descending else "ascending").to_numpy()


def _natural_keys(texts: pa.Array) -> pa.Array:
    """Keys that ignore case and put "item2" before "item10", by padding digits with zeros."""
    start = texts[: _MOST_PADDED * 5 // 4]
    if len(start) > _MOST_PADDED and len(start.unique()) > _MOST_PADDED:
        return pc.utf8_lower(texts)  # Ranking pays only where texts repeat.
    coded = texts.dictionary_encode()
    keys = pc.utf8_lower(coded.dictionary)
    if len(keys) <= _MOST_PADDED:
        keys = pc.replace_substring_regex(keys, r"(\d+)", "0" * _WIDEST_NUMBER + r"\1")
        keys = pc.replace_substring_regex(keys, rf"0*(\d{{{_WIDEST_NUMBER},}})", r"\1")
    return pc.rank(keys).take(coded.indices)


def _texts(table: StoredTable, column: int, positions: np.ndarray) -> list[str | None]:
    """Python writes a float with the fewest digits that tell it from every other."""
    data, name = table.data, table.data.schema.names[column]
    if isinstance(data, LongData):
        data, positions = narrowed_to(data, {name: name}).at(positions), np.arange(len(positions))
    cells = data.column(name).take(positions).tolist()
    return [None if value is None else str(value) for value in map(plain, cells)]
