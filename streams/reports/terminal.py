"""Draws reports as text."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import assert_never

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text as RichText

from ponkan.streams.language import _
from ponkan.streams.reports.blocks import (
    Beside,
    Block,
    Chart,
    Matrix,
    Picture,
    Report,
    Rows,
    Section,
    Table,
    Text,
)
from ponkan.streams.reports.diagram import Diagram
from ponkan.streams.reports.tree import Tree

_ROWS_SHOWN = 20
_GAP = "  "
_STYLES = {"plain": "", "verdict": "bold", "warning": "yellow", "aside": "dim"}
# Users' text must not be able to move the cursor or recolour the terminal.
_CONTROLS = dict.fromkeys((*range(9), *range(11, 32), *range(127, 160)), "�")


def plain_text(text: str, style: str = "") -> RichText:
    return RichText(text.translate(_CONTROLS), style=style)


def print_report(report: Report, console: Console) -> None:
    console.rule(plain_text(report.title, "bold"), align="left")
    for part in _draw(report.blocks, "-" if console.options.ascii_only else "─"):
        # A table keeps its natural width: squeezed, it would lose digits.
        console.print(part, crop=not isinstance(part, Segments))
    console.print()


def as_text(report: Report) -> str:
    page = io.StringIO()
    print_report(report, Console(file=page, width=100, color_system=None, force_jupyter=False))
    return page.getvalue()


def _draw(blocks: Sequence[Block], dash: str) -> Iterator[RenderableType]:
    for block in blocks:
        block = block.in_brief() if isinstance(block, Table) else block
        match block:
            case Text():
                yield plain_text(block.text, _STYLES[block.tone])
            case Section():
                yield plain_text("\n" + block.title, "bold underline")
                yield from _draw(block.blocks, dash)
            case Beside():
                yield from _draw(block.blocks, dash)
            case Table():
                yield from _table(block, dash)
            case Matrix():
                yield from _table(block.with_totals(), dash)
            case Rows():
                yield from _table(block.start(_ROWS_SHOWN), dash)
            case Chart() | Diagram() | Tree():
                text = _("The chart “{title}” is in the HTML report.", title=block.title)
                yield plain_text(text, "dim")
            case Picture():
                yield plain_text(block.description, "dim")
            case _:
                assert_never(block)


def _table(table: Table, dash: str) -> Iterator[RenderableType]:
    yield plain_text("\n" + table.title if table.title else "", "italic")
    # Set by hand, since rich's own tables take a second for every few thousand cells.
    rows = [table.columns, *([table.printed(cell) for cell in row] for row in table.rows)]
    head, *body = map(_lines, rows)
    lines = [*head, *chain.from_iterable(body)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    columns = list(zip(widths, table.holds_text(), strict=True))

    def set_line(cells: Sequence[str], style: Style | None = None) -> Segment:
        padded = []
        for text, (width, is_text) in zip(cells, columns, strict=True):
            room = " " * (width - cell_len(text))
            padded.append(text + room if is_text else room + text)
        return Segment(_GAP + _GAP.join(padded), style)

    rule = Segment(_GAP + dash * (sum(widths) + len(_GAP) * (len(widths) - 1)))
    titles = [set_line(line, Style(bold=True)) for line in head]
    yield Segments([*titles, rule, *map(set_line, lines[len(head) :])], new_lines=True)


def _lines(row: Sequence[str]) -> list[tuple[str, ...]]:
    """Several, if a cell holds a line break."""
    cells = (text.translate(_CONTROLS).expandtabs().split("\n") for text in row)
    return list(zip_longest(*cells, fillvalue=""))
