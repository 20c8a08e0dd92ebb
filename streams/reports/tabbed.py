"""Cells as tab-separated text, for pasting into a spreadsheet."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from ponkan.streams.reports.blocks import Block, Cell, Matrix, Percent, Section, Table, Text, walk
from ponkan.streams.reports.heat import HeatMap

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def as_tabbed(rows: Iterable[Iterable[Cell]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows(map(_pasted, row) for row in rows)
    return text.getvalue()


def cells_of(blocks: Sequence[Block]) -> Iterator[Sequence[Cell]]:
    """The text and tables among the blocks, one under another."""
    for block in walk(blocks):
        if isinstance(block, Matrix):
            block = HeatMap(block).table()
        if isinstance(block, Text):
            yield [block.text]
        elif isinstance(block, Section | Table) and block.title:
            yield [block.title]
        if isinstance(block, Table):
            yield from (block.columns, *block.rows, [])


def _pasted(cell: Cell) -> str:
    if isinstance(cell, Percent):
        return f"{cell.share * 100:.10g}%" if cell.share == cell.share else ""
    if not isinstance(cell, str):
        return "" if cell is None or cell != cell else str(cell)
    # A spreadsheet would run it; after an apostrophe it stays text.
    return "'" + cell if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
