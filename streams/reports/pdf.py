"""Draws reports as a PDF, with its fonts inside it."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import assert_never

from PIL import Image

from ponkan.streams.language import _
from ponkan.streams.reports.blocks import (
    ROWS_ON_PAGES,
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
from ponkan.streams.reports.charts import picture_of
from ponkan.streams.reports.diagram import Diagram
from ponkan.streams.reports.heat import mixed
from ponkan.streams.reports.pdf_paper import ACCENT, GOLD, INK, MARGIN, MUTED, RULE, Paper
from ponkan.streams.reports.pdf_tables import SetTable, overview_of
from ponkan.streams.reports.tree import Tree

_GAP_BESIDE = 20
_SMALLEST_TYPE_BESIDE = 6.2
_MOST_VALUES_IN_TYPE = 60
_TALLEST_PICTURE = 380


def as_pdf(title: str, reports: Sequence[Report]) -> bytes:
    """Folded sections are unfolded."""
    paper = Paper(title)
    if [report.title for report in reports] != [title]:
        _paragraph(paper, title, 20, bold=True)
    for report in reports:
        _heading(paper, report, level=0)
        _draw(paper, report.blocks)
    return bytes(paper.output())


def _draw(paper: Paper, blocks: Sequence[Block]) -> None:
    for block in blocks:
        block = block.in_brief() if isinstance(block, Table) else block
        match block:
            case Text(tone="verdict"):
                _paragraph(paper, block.text, 10, ground=ACCENT)
            case Text(tone="warning"):
                _paragraph(paper, block.text, 9, ground=GOLD)
            case Text():
                _paragraph(paper, block.text, 8.5, colour=MUTED if block.tone == "aside" else INK)
            case Section():
                _heading(paper, block, level=1)
                _draw(paper, block.blocks)
            case Beside():
                _beside(paper, block.blocks)
            case Matrix() if not _can_set(block):
                paper.make_room(_TALLEST_PICTURE + 60)
                _paragraph(paper, block.title, 8.5, bold=True)
                text = _("Too many values to print their figures. Save as .xlsx to get them.")
                _paragraph(paper, text, 8.5, colour=MUTED)
                _picture(paper, overview_of(block))
            case Table() | Matrix():
                SetTable(paper, block).draw(MARGIN)
            case Chart() | Diagram() | Tree():
                _picture(paper, io.BytesIO(picture_of(block, "png")))
            case Picture():
                _picture(paper, io.BytesIO(block.png))
            case Rows():
                SetTable(paper, block.start(ROWS_ON_PAGES)).draw(MARGIN)
            case _:
                assert_never(block)


def _can_set(matrix: Matrix) -> bool:
    return len(matrix.column_values) <= _MOST_VALUES_IN_TYPE


def _beside(paper: Paper, blocks: Sequence[Block]) -> None:
    room = (paper.epw + _GAP_BESIDE) / max(len(blocks), 1) - _GAP_BESIDE
    tables = [
        SetTable(paper, block, room)
        for block in blocks
        if isinstance(block, Table) or (isinstance(block, Matrix) and _can_set(block))
    ]
    width = sum(table.width + _GAP_BESIDE for table in tables) - _GAP_BESIDE
    height = max((table.height for table in tables), default=0)
    is_small = any(table.size < _SMALLEST_TYPE_BESIDE for table in tables)
    if len(tables) < len(blocks) or width > paper.epw or is_small or height > paper.eph / 2:
        _draw(paper, blocks)
        return
    paper.make_room(height)
    left, top, bottom = float(MARGIN), paper.y, paper.y
    for table in tables:
        paper.set_y(top)
        table.draw(left)
        left, bottom = left + table.width + _GAP_BESIDE, max(bottom, paper.y)
    paper.set_y(bottom)


def _heading(paper: Paper, part: Report | Section, level: int) -> None:
    title, has_picture = part.title, bool(part.blocks) and isinstance(part.blocks[0], Chart)
    paper.ln(4 if level else 10)
    paper.make_room(_TALLEST_PICTURE + 40 if has_picture else 130)
    paper.start_section(title, level)
    _paragraph(paper, title, 10 if level else 14, bold=True)
    paper.fill(MARGIN, paper.y - 4, paper.epw, 0.5 if level else 1.2, RULE if level else ACCENT)
    paper.ln(5)


def _paragraph(
    paper: Paper, text: str, size: float, bold: bool = False, colour: str = INK, ground: str = ""
) -> None:
    paper.pen(size, bold, colour)
    indent, height = 12 if ground else 0, size * 1.5
    lines = paper.lines_of(paper.printable(text), paper.epw - 2 * indent)
    # A tinted paragraph has a thin empty line above and below.
    edge = [("", 6.0)] if ground else []
    for line, step in [*edge, *((line, height) for line in lines), *edge]:
        paper.make_room(step)
        if ground:
            paper.fill(MARGIN, paper.y, paper.epw, step + 0.5, mixed("#ffffff", ground, 0.1))
            paper.fill(MARGIN, paper.y, 3, step + 0.5, ground)
        paper.set_x(MARGIN + indent)
        paper.put(0, step, line)
        paper.ln(step)
    paper.ln(7)


def _picture(paper: Paper, png: io.BytesIO) -> None:
    with Image.open(png) as image:
        scale = min(paper.epw / image.width, _TALLEST_PICTURE / image.height, 0.75)
        paper.make_room(image.height * scale)
        paper.image(image.convert("RGB"), MARGIN, w=image.width * scale, h=image.height * scale)
    paper.ln(10)
