"""Draws reports as text."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from typing import assert_never

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.segment import Segments
from rich.table import Table as RichTable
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
_STYLES = {"plain": "", "verdict": "bold", "warning": "yellow", "aside": "dim"}
# Users' text must not be able to move the cursor or recolour the terminal.
_CONTROLS = dict.fromkeys((*range(9), *range(11, 32), *range(127, 160)), "�")


def plain_text(text: str, style: str = "") -> RichText:
    return RichText(text.translate(_CONTROLS), style=style)


def print_report(report: Report, console: Console) -> None:
    console.rule(plain_text(report.title, "bold"), align="left")
    for part in _draw(report.blocks):
        # A table keeps its natural width: squeezed, it would lose digits.
        wide = console.measure(part, options=console.options.update_width(100_000)).maximum
        if isinstance(part, Padding) and wide > console.width:
            options = console.options.update_width(wide)
            lines = console.render_lines(part, options, pad=False, new_lines=True)
            console.print(Segments(segment for line in lines for segment in line), crop=False)
        else:
            console.print(part)
    console.print()


def as_text(report: Report) -> str:
    page = io.StringIO()
    print_report(report, Console(file=page, width=100, color_system=None, force_jupyter=False))
    return page.getvalue()


def _draw(blocks: Sequence[Block]) -> Iterator[RenderableType]:
    for block in blocks:
        block = block.in_brief() if isinstance(block, Table) else block
        match block:
            case Text():
                yield plain_text(block.text, _STYLES[block.tone])
            case Section():
                yield plain_text("\n" + block.title, "bold underline")
                yield from _draw(block.blocks)
            case Beside():
                yield from _draw(block.blocks)
            case Table():
                yield from _table(block)
            case Matrix():
                yield from _table(block.with_totals())
            case Rows():
                yield from _table(block.start(_ROWS_SHOWN))
            case Chart() | Diagram() | Tree():
                text = _("The chart “{title}” is in the HTML report.", title=block.title)
                yield plain_text(text, "dim")
            case Picture():
                yield plain_text(block.description, "dim")
            case _:
                assert_never(block)


def _table(table: Table) -> Iterator[RenderableType]:
    yield plain_text("\n" + table.title if table.title else "", "italic")
    grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name, is_text in zip(table.columns, table.holds_text(), strict=True):
        grid.add_column(plain_text(name), justify="left" if is_text else "right")
    for row in table.rows:
        grid.add_row(*(plain_text(table.printed(cell)) for cell in row))
    yield Padding(grid, (0, 0, 0, 2), expand=False)
