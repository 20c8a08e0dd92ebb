"""Cells as tab-separated text, for pasting into a spreadsheet."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from ponkan.streams.reports.blocks import (
    Block,
    Cell,
    Chart,
    Matrix,
    Percent,
    Picture,
    Section,
    Table,
    Text,
)
from ponkan.streams.reports.heat import HeatMap
from ponkan.streams.reports.shapes import Drawing

# For Python and for Arrow alike. A sign alone, or before a plain number, is no formula.
FORMULA = r"^[\t\r]|^\s*[=@＝＠]|^\s*[-+＋－]\s*\S"
SIGNED_NUMBER = r"^[-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?%?$"


def as_tabbed(rows: Iterable[Iterable[Cell]]) -> str:
    """A line for each row, in which no text can be taken for a formula."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows(map(_pasted, row) for row in rows)
    return text.getvalue()


def cells_of(blocks: Sequence[Block]) -> Iterator[Sequence[Cell]]:
    """The text and tables among the blocks, one under another."""
    for part in pasted_parts(blocks):
        if isinstance(part, Table):
            yield from (part.columns, *part.rows, [])
        else:
            yield [part.text if isinstance(part, Text) else part]


def pasted_parts(blocks: Sequence[Block]) -> Iterator[str | Text | Table]:
    """What the clipboard takes of the blocks: their headings, text and tables."""
    for block in blocks:
        if isinstance(block, Matrix):
            block = HeatMap(block).table()
        if isinstance(block, Section | Table) and block.title:
            yield block.title
        if isinstance(block, Text | Table):
            yield block
        elif isinstance(block, Section):
            yield from pasted_parts(block.blocks)
        elif isinstance(block, Block) and not isinstance(block, Chart | Drawing | Picture):
            yield from pasted_parts(block.plainer())


def _pasted(cell: Cell) -> str:
    if isinstance(cell, Percent):
        return f"{cell.share * 100:.10g}%" if cell.share == cell.share else ""
    if not isinstance(cell, str):
        return "" if cell is None or cell != cell else str(cell)
    return never_formula(cell)


def never_formula(text: str) -> str:
    """With an apostrophe in front if a spreadsheet would otherwise run it."""
    return "'" + text if re.match(FORMULA, text) and not re.match(SIGNED_NUMBER, text) else text
