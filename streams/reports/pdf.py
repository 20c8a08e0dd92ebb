"""Draws reports as an A4 PDF, with its fonts inside it."""

from __future__ import annotations

import io
import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import singledispatch
from typing import Any

from fpdf import FPDF, FontFace
from matplotlib import font_manager
from PIL import Image, ImageColor

from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.reports.blocks import (
    Beside,
    Block,
    Chart,
    Matrix,
    Picture,
    Section,
    Table,
    Text,
)
from ponkan.streams.reports.charts import fonts, picture_of
from ponkan.streams.reports.diagram import Diagram
from ponkan.streams.reports.heat import HeatMap
from ponkan.streams.reports.lettering import start_of
from ponkan.streams.reports.pages import (
    GROUNDS,
    MOST_LETTERS,
    TALLEST_PICTURE,
    bands,
    picture_size,
    too_wide,
)
from ponkan.streams.reports.report import Report
from ponkan.streams.reports.shapes import PAPER, Drawing
from ponkan.streams.reports.thumbnails import Thumbnail

_MARGIN, _GAP_BESIDE = 48, 20
_TYPE, _SMALLEST_TYPE, _SMALLEST_TYPE_BESIDE = 8.5, 5.0, 6.2
_WIDEST_COLUMN, _THUMBNAIL_WIDTH, _LINE = 36, 7, 1.35  # times the type's size
_MOST_LINES = 20  # in a cell, since a row must fit on one page
_RULE, _EMPTY = "#dcd9d4", "#f7f6f5"
_CHINESE = re.compile("[\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef]")
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f]")
_CLAUSE_END = re.compile("([，。、；：）]+)")

# Each remarks on every font table that it drops and every glyph that it lacks.
for _name in ("fpdf", "fontTools"):
    logging.getLogger(_name).setLevel(logging.ERROR)


def as_pdf(title: str, reports: Sequence[Report]) -> bytes:
    """The content of the file. Folded sections are unfolded."""
    paper = Paper(title)
    if [report.title for report in reports] != [title]:
        paper.paragraph(title, 20, bold=True)
    for report in reports:
        _headed(report, paper, level=0)
    return bytes(paper.output())


class Paper(FPDF):
    """Numbered pages, measured in points, with fonts for any text."""

    def __init__(self, title: str) -> None:
        super().__init__(unit="pt", format="A4")
        self.alias_nb_pages("")  # or "{nb}" in users' text would become the page count
        self.set_title(title)
        self.set_creator("Ponkan")
        self.set_margins(_MARGIN, _MARGIN)
        self.set_auto_page_break(True, _MARGIN)
        self.c_margin = 0
        for style, weight in (("", "normal"), ("B", "bold")):
            self.add_font("text", style, _font_file("DejaVu Sans", weight))
        self.add_page()

    def footer(self) -> None:
        self.pen(8, colour="muted")
        self.set_y(-_MARGIN + 16)
        self.cell(0, 10, str(self.page_no()), align="C")

    def pen(self, size: float, bold: bool = False, colour: str = "text") -> None:
        self.set_font("text", "B" if bold else "", size)
        self.set_text_color(PAPER[colour])

    def printable(self, text: str) -> str:
        """All text passes through here, so that the large Chinese font loads only when needed."""
        if "chinese" not in self.fonts and _CHINESE.search(text):
            if len(fonts()) == 1:
                raise StreamError(
                    _("No Chinese font is installed for the PDF. Install one, or save as HTML.")
                )
            file = _font_file(fonts()[1], "normal")
            self.add_font(
                "chinese", "", file, collection_font_number=getattr(file, "face_index", 0)
            )
            self.set_fallback_fonts(["chinese"], exact_match=False)
        # fpdf2 breaks lines at spaces, which Chinese lacks, so clauses end in one of no width.
        return _CLAUSE_END.sub("\\1\u200b", _CONTROLS.sub(" ", text))

    def paragraph(self, text: str, size: float = _TYPE, ground: str = "", **pen: Any) -> None:
        self.pen(size, **pen)
        self.set_fill_color(ground or "#ffffff")
        padding = (6, 12) if ground else 0
        self.multi_cell(
            0, size * 1.5, self.printable(text), align="L", fill=bool(ground), padding=padding
        )
        self.ln(7)

    def picture(self, image: Image.Image) -> None:
        width, height = picture_size(image.size, self.epw)
        self.make_room(height)
        self.image(image.convert("RGB"), _MARGIN, w=width, h=height)
        self.ln(10)

    def make_room(self, height: float) -> None:
        """Turn the page unless this much fits on it."""
        if self.will_page_break(height) and self.y > self.t_margin:
            self.add_page()


def _font_file(family: str, weight: str) -> str:
    return font_manager.findfont(font_manager.FontProperties(family=[family], weight=weight))


class _FittedTable:
    """Chooses what fpdf2's tables do not: the columns' widths and the type's size.

    A table that is too wide gets smaller type, and then goes on below in bands of columns.
    """

    def __init__(self, block: Table | Matrix, paper: Paper, room: float) -> None:
        self._paper = paper
        self._heat = heat = HeatMap(block) if isinstance(block, Matrix) else None
        self._table = table = block if isinstance(block, Table) else HeatMap(block).table()
        # Every digit of a weight would take many pages.
        texts = [table.columns, *replace(table, look="plain").printed()]
        rows = zip((table.columns, *table.rows), texts, strict=True)
        self._rows = [list(map(self._content, *row)) for row in rows]
        self._leading = 1.1 if heat and len(table.columns) <= 8 else 0.5
        self._padding = 0.3 if len(table.columns) > 14 else 0.7
        paper.pen(1, bold=True)
        widths = [
            self._widest(cells) + 2 * self._padding for cells in zip(*self._rows, strict=True)
        ]
        if heat and len(widths) > 2 and max(widths[1:-1]) * len(widths) * _TYPE < paper.epw:
            widths[1:-1] = [max(widths[1:-1])] * (len(widths) - 2)
        fitting = room / (sum(widths) or 1) - 0.01
        self.size = min(_TYPE, fitting) if fitting >= _SMALLEST_TYPE else 6.5
        self._widths = [width * self.size for width in widths]
        title = paper.get_string_width(paper.printable(table.title)) * _TYPE
        self.width = max(sum(self._widths), title)
        self.height = len(self._rows) * self.size * (_LINE + self._leading) + 24

    def draw(self, left: float) -> None:
        paper, size = self._paper, self.size
        paper.make_room(self.height if self.height < paper.eph / (2 if self._heat else 8) else 60)
        if self._table.title:
            paper.set_x(left)
            paper.paragraph(self._table.title, bold=True)
            paper.ln(-5)
        paper.pen(size)
        paper.set_fill_color(255)
        paper.set_draw_color("#ffffff" if self._heat else _RULE)
        paper.set_line_width(0.5)
        aligns = ["L" if text else "C" if self._heat else "R" for text in self._table.holds_text()]
        for band in bands(self._widths, paper.epw):
            widths = [self._widths[at] for at in band]
            paper.set_x(left)
            with paper.table(
                align="L",
                v_align="T",
                width=sum(widths),
                col_widths=widths,
                text_align=[aligns[at] for at in band],
                line_height=size * _LINE,
                padding=(size * self._leading / 2, size * self._padding),
                borders_layout="ALL" if self._heat else "HORIZONTAL_LINES",
            ) as table:
                for row in range(len(self._rows)):
                    table.row([self._cell(row, column) for column in band])
            paper.ln(12)

    def _content(self, cell: Any, text: str) -> str:
        if isinstance(cell, Thumbnail):
            return cell
        text = "–" if self._heat and cell is None else text
        lines = start_of(text, MOST_LETTERS).split("\n")
        lines[_MOST_LINES:] = ["…"] if len(lines) > _MOST_LINES else []
        return self._paper.printable("\n".join(lines))

    def _widest(self, cells: Sequence[str]) -> float:
        widths = (
            _THUMBNAIL_WIDTH if isinstance(cell, Thumbnail) else self._paper.get_string_width(cell)
            for cell in {cells[0], *sorted(set(cells), key=len)[-8:]}
        )
        return min(_WIDEST_COLUMN, max(1, *widths)) + 0.05

    def _cell(self, row: int, column: int) -> Any:
        content = self._rows[row][column]
        if isinstance(content, Thumbnail):
            return {"img": io.BytesIO(content.svg(70, 13).encode()), "img_fill_width": True}
        if self._heat and 0 < row < len(self._rows) - 1 and 0 < column < len(self._widths) - 1:
            count = self._heat.matrix.counts[row - 1][column - 1]
            style = FontFace(fill_color=self._heat.colour(row - 1, column - 1) if count else _EMPTY)
            return {"text": content if count or len(self._widths) <= 14 else "", "style": style}
        return content


@singledispatch
def draw(block: Block, paper: Paper) -> None:
    """Set one block below the last. `draw.register` adds a way to set a kind of block."""
    for part in block.plainer():
        draw(part, paper)


@draw.register
def _text(text: Text, paper: Paper) -> None:
    size, ground = {"verdict": 10, "warning": 9}.get(text.tone, _TYPE), GROUNDS.get(text.tone, "")
    paper.paragraph(text.text, size, ground, colour="muted" if text.tone == "aside" else "text")


@draw.register(Section)
def _headed(part: Report | Section, paper: Paper, level: int = 1) -> None:
    has_picture = bool(part.blocks) and isinstance(part.blocks[0], Chart | Diagram | Drawing)
    paper.ln(4 if level else 10)
    paper.make_room(TALLEST_PICTURE + 40 if has_picture else 130)
    paper.start_section(part.title, level)
    paper.paragraph(part.title, 10 if level else 14, bold=True)
    paper.set_fill_color(_RULE if level else PAPER["accent"])
    paper.rect(_MARGIN, paper.y - 4, paper.epw, 0.5 if level else 1.2, "F")
    paper.ln(5)
    for block in part.blocks:
        draw(block, paper)


@draw.register
def _picture(block: Chart | Drawing | Picture, paper: Paper) -> None:
    png = block.png if isinstance(block, Picture) else picture_of(block, "png")
    paper.picture(Image.open(io.BytesIO(png)))


@draw.register
def _table(table: Table, paper: Paper) -> None:
    if isinstance(brief := table.in_brief(), Text):
        draw(brief, paper)
    else:
        _FittedTable(table, paper, paper.epw).draw(_MARGIN)


@draw.register
def _matrix(matrix: Matrix, paper: Paper) -> None:
    if not (excuse := too_wide(matrix)):
        _FittedTable(matrix, paper, paper.epw).draw(_MARGIN)
        return
    paper.make_room(TALLEST_PICTURE + 60)
    paper.paragraph(matrix.title, bold=True)
    draw(excuse, paper)
    heat = HeatMap(matrix)
    image = Image.new("RGB", (len(matrix.column_values), len(matrix.row_values)), _EMPTY)
    for row, counts in enumerate(matrix.counts):
        for column in (at for at, count in enumerate(counts) if count):
            image.putpixel((column, row), ImageColor.getrgb(heat.colour(row, column)))
    paper.picture(image.resize((image.width * 6, image.height * 6), Image.Resampling.NEAREST))


@draw.register
def _beside(beside: Beside, paper: Paper) -> None:
    room = (paper.epw + _GAP_BESIDE) / max(len(beside.blocks), 1) - _GAP_BESIDE
    tables = [
        _FittedTable(block, paper, room)
        for block in beside.blocks
        if isinstance(block, Table) or (isinstance(block, Matrix) and not too_wide(block))
    ]
    width = sum(table.width + _GAP_BESIDE for table in tables) - _GAP_BESIDE
    height = max((table.height for table in tables), default=0)
    is_cramped = width > paper.epw or any(table.size < _SMALLEST_TYPE_BESIDE for table in tables)
    if len(tables) < len(beside.blocks) or is_cramped or height > paper.eph / 2:
        for block in beside.blocks:
            draw(block, paper)
        return
    paper.make_room(height)
    left, top, bottom = float(_MARGIN), paper.y, paper.y
    for table in tables:
        paper.set_y(top)
        table.draw(left)
        left, bottom = left + table.width + _GAP_BESIDE, max(bottom, paper.y)
    paper.set_y(bottom)
