"""Draws reports as a Word document on A4, with tables and text that can be edited."""

from __future__ import annotations

import io
import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import singledispatch
from pathlib import Path
from typing import Any, cast

import docx
from docx.document import Document
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_LINE_SPACING
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Pt, RGBColor
from PIL import Image, ImageDraw

from ponkan.streams.language import current_language
from ponkan.streams.reports.blocks import Block, Chart, Matrix, Picture, Section, Table, Text
from ponkan.streams.reports.charts import picture_of
from ponkan.streams.reports.heat import HeatMap
from ponkan.streams.reports.lettering import start_of, width_of
from ponkan.streams.reports.pages import GROUNDS, MOST_LETTERS, bands, picture_size, too_wide
from ponkan.streams.reports.report import Report
from ponkan.streams.reports.shapes import PAPER, Drawing
from ponkan.streams.reports.thumbnails import Thumbnail

# In points.
_PAGE, _MARGIN = (595.3, 841.9), 56
_ROOM = _PAGE[0] - 2 * _MARGIN
_TYPE, _SMALLEST_TYPE = 9, 7
_LETTER, _PADDING, _WIDEST_COLUMN = 5.2, 19, 230  # at `_TYPE`
_THUMBNAIL = 60, 12
_MOST_ROWS_UNBROKEN = 20
_HEADING_GROUND = "#f0eeeb"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Each style's size, colour and Chinese font. Every Chinese Windows has these two.
_STYLES = {
    "Normal": (10.5, "text", "宋体"),
    "Title": (20, "text", "黑体"),
    "Heading 1": (15, "text", "黑体"),
    "Heading 2": (12, "text", "黑体"),
    "Heading 3": (10.5, "text", "黑体"),
    "Caption": (9.5, "text", "黑体"),
    "Quote": (9, "muted", "宋体"),
    "No Spacing": (_TYPE, "text", "宋体"),
}


def write_document(title: str, reports: Sequence[Report], path: Path) -> None:
    """Folded sections are unfolded."""
    document = _blank(title)
    if title and [report.title for report in reports] != [title]:
        document.add_paragraph(_clean(title), "Title")
    for report in reports:
        _headed(report, document, level=1)
    document.save(str(path))


def _blank(title: str) -> Document:
    document = docx.Document()
    about = document.core_properties
    about.title, about.author, about.comments = _clean(title)[:255], "", ""
    about.created = about.modified = datetime.now(UTC)
    page = document.sections[0]
    page.page_width, page.page_height = map(Pt, _PAGE)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Pt(_MARGIN)
    # Without the hint, Word sets Chinese quotation marks in the Latin font.
    hint = "eastAsia" if current_language().startswith("zh") else "default"
    for name, (size, colour, chinese) in _STYLES.items():
        style = document.styles[name]
        style.font.size, style.font.italic = Pt(size), False
        style.font.color.rgb = RGBColor.from_string(PAPER[colour][1:])
        fonts = style.element.rPr.get_or_add_rFonts()
        fonts.attrib.clear()  # or the theme's fonts would win
        _set(fonts, ascii="Calibri", hAnsi="Calibri", eastAsia=chinese, hint=hint)
    for language in document.styles.element.iter(qn("w:lang")):
        _set(language, eastAsia="zh-CN")
    document.styles["Normal"].paragraph_format.space_after = Pt(6)
    document.styles["Caption"].paragraph_format.keep_with_next = True
    # Chinese and Latin fonts differ in height, which would make the rows uneven.
    cells = document.styles["No Spacing"].paragraph_format
    cells.line_spacing, cells.line_spacing_rule = Pt(14), WD_LINE_SPACING.AT_LEAST
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(_element("fldSimple", instr="PAGE"))
    return document


def _clean(text: str) -> str:
    return _NOT_XML.sub(" ", text)


def _set(element: Any, **attributes: str) -> Any:
    for name, value in attributes.items():
        element.set(qn(f"w:{name}"), value)
    return element


def _element(tag: str, **attributes: str) -> Any:
    return _set(OxmlElement(f"w:{tag}"), **attributes)


def _ground(colour: str) -> Any:
    return _element("shd", val="clear", fill=colour[1:])


@singledispatch
def draw(block: Block, document: Document) -> None:
    """Add one block at the end. `draw.register` adds a way to set a kind of block."""
    for part in block.plainer():
        draw(part, document)


@draw.register(Text)
def _text(text: Text, document: Document) -> Any:
    paragraph = document.add_paragraph(_clean(text.text), "Quote" if text.tone == "aside" else None)
    if colour := GROUNDS.get(text.tone):
        paragraph._p.get_or_add_pPr().append(_ground(colour))
    return paragraph


@draw.register(Section)
def _headed(part: Report | Section, document: Document, level: int = 2) -> None:
    document.add_heading(_clean(part.title), level)
    match part.blocks:
        case [Text() as words, following, *_rest] if not isinstance(following, Text):
            # Or the heading and its few words may end a page, away from what they introduce.
            _text(words, document).paragraph_format.keep_with_next = True
            blocks = part.blocks[1:]
        case _:
            blocks = part.blocks
    for block in blocks:
        if draw.dispatch(type(block)) is _headed:
            _headed(cast(Section, block), document, min(level + 1, 3))
        else:
            draw(block, document)


@draw.register
def _picture(block: Chart | Drawing | Picture, document: Document) -> None:
    png = block.png if isinstance(block, Picture) else picture_of(block, "png")
    width, _height = picture_size(Image.open(io.BytesIO(png)).size, _ROOM)
    shape = document.add_picture(io.BytesIO(png), Pt(width))
    words = block.description if isinstance(block, Picture) else block.title
    shape._inline.docPr.set("descr", _clean(words))


@draw.register
def _table(table: Table, document: Document) -> None:
    if isinstance(brief := table.in_brief(), Text):
        draw(brief, document)
    else:
        _set_table(table, document)


@draw.register
def _matrix(matrix: Matrix, document: Document) -> None:
    if excuse := too_wide(matrix):
        document.add_paragraph(_clean(matrix.title), "Caption")
        draw(excuse, document)
    else:
        _set_table(HeatMap(matrix).table(), document, HeatMap(matrix))


def _set_table(table: Table, document: Document, heat: HeatMap | None = None) -> None:
    """One that is too wide gets smaller type, or else goes on in bands that repeat a column."""
    rows = [list(map(_content, row)) for row in (table.columns, *table.printed())]
    widths = [_width(cells) for cells in zip(*rows, strict=True)]
    fitting = math.floor(2 * _TYPE * _ROOM / (sum(widths) or 1)) / 2  # Word knows half points
    size = fitting if _SMALLEST_TYPE <= fitting < _TYPE else _TYPE
    widths = [width * size / _TYPE for width in widths]
    if table.title:
        document.add_paragraph(_clean(table.title), "Caption")
    is_text, style = table.holds_text(), document.styles["No Spacing"].style_id
    is_unbroken = heat or len(table.rows) <= _MOST_ROWS_UNBROKEN
    for band in bands(widths, _ROOM):
        grid = document.add_table(0, len(band), "Table Grid")
        grid.autofit = False
        for grid_column, at in zip(grid.columns, band, strict=True):
            grid_column.width = Pt(widths[at])
        for number, row in enumerate(rows):
            line = grid.add_row()
            if not number:
                line._tr.get_or_add_trPr().append(_element("tblHeader"))
            for cell, at in zip(line.cells, band, strict=True):
                paragraph = cell.paragraphs[0]
                paragraph._p.style = style  # By name, each cell would search all the styles.
                _write(paragraph, row[at], size, is_bold=not number)
                if not is_text[at]:
                    paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
                if number < len(rows) - 1 and (is_unbroken or not number):
                    paragraph.paragraph_format.keep_with_next = True
                if not number:
                    cell._tc.get_or_add_tcPr().append(_ground(_HEADING_GROUND))
                elif heat and number < len(rows) - 1 and 0 < at < len(widths) - 1:
                    cell._tc.get_or_add_tcPr().append(_ground(heat.colour(number - 1, at - 1)))
                cell.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.CENTER
        document.add_paragraph(style="No Spacing")  # or Word joins it to the next table


def _content(text: str) -> str:
    return text if isinstance(text, Thumbnail) else _clean(start_of(text, MOST_LETTERS))


def _width(column: Sequence[str]) -> float:
    heading, *cells = (
        _THUMBNAIL[0]
        if isinstance(text, Thumbnail)
        else _LETTER * (width_of(text) + 0.35 * sum(map(str.isupper, text)))
        for text in column
    )
    return min(_WIDEST_COLUMN, _PADDING + max([1.15 * heading, *cells]))  # which is bold


def _write(paragraph: Any, text: str, size: float, is_bold: bool) -> None:
    if isinstance(text, Thumbnail):
        image, png = Image.new("RGBA", (4 * _THUMBNAIL[0], 4 * _THUMBNAIL[1])), io.BytesIO()
        for left, top, width, height in text.bars(*image.size):
            ImageDraw.Draw(image).rectangle((left, top, left + width, top + height), text.colour)
        image.save(png, "PNG")
        paragraph.add_run().add_picture(png, Pt(_THUMBNAIL[0] * size / _TYPE))
        return
    run = paragraph.add_run(text)
    run.bold = is_bold or None
    if size != _TYPE:
        run.font.size = Pt(size)
