"""Jobs that serve tables to the window: a page at a time, or as text to paste."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from ponkan.desktop.worker.session import Session
from ponkan.desktop.worker.shelf import Shelved, Sorting
from ponkan.nodes.outputs.generating import cell_offers
from ponkan.streams.lazy import np, pa, pc, pd
from ponkan.streams.reports.blocks import Block
from ponkan.streams.reports.offers import Offer
from ponkan.streams.reports.tabbed import as_tabbed, cells_of
from ponkan.streams.values import plain

_LONGEST_SHOWN = 1000
_WIDEST_NUMBER = 20
# Padding takes some seconds for each million different texts.
_MOST_PADDED = 200_000


@dataclass(frozen=True)
class Page:
    # Each row's number in the unsorted table, from 1.
    numbers: list[int]
    # Text by column and then row, with None for a null.
    columns: list[list[str | None]]


def page(
    session: Session, handle: str, sorting: Sorting | None, rows: range, columns: range
) -> Page:
    table = session.shelf.get(handle)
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
) -> str:
    table = session.shelf.get(handle)
    positions = _positions(table, sorting, rows)
    cells = zip(*(_texts(table, column, positions) for column in columns), strict=True)
    names = table.data.schema.names
    return as_tabbed(chain([[names[column] for column in columns]] if with_names else [], cells))


def offers(
    session: Session, handle: str, sorting: Sorting | None, areas: Sequence[tuple[range, range]]
) -> list[Offer]:
    """For these areas of rows and columns, as they are shown."""
    table = session.shelf.get(handle)
    placed = [(_positions(table, sorting, [rows]), columns) for rows, columns in areas]
    return cell_offers(table.data, placed)


def tabbed(session: Session, blocks: Sequence[Block]) -> str:
    return as_tabbed(cells_of(blocks)).rstrip("\n") + "\n"


def release(session: Session, handle: str) -> None:
    session.shelf.discard(handle)


def _positions(table: Shelved, sorting: Sorting | None, rows: Sequence[range]) -> np.ndarray:
    shown = np.concatenate([np.arange(run.start, run.stop) for run in rows])
    if sorting is None:
        return shown
    if table.order is None or table.sorting != sorting:
        column, descending = sorting
        table.order = _order(table.data.frame.iloc[:, column], descending)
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


def _texts(table: Shelved, column: int, positions: np.ndarray) -> list[str | None]:
    """Python writes a float with the fewest digits that tell it from every other."""
    cells = table.data.frame.iloc[:, column].take(positions).tolist()
    return [None if value is None else str(value) for value in map(plain, cells)]
