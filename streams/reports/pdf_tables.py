"""Sets tables on PDF pages. One that is too wide gets smaller type, and then goes on below."""

from __future__ import annotations

import io

from ponkan.streams.language import _
from ponkan.streams.reports.blocks import Matrix, Table, cell_text
from ponkan.streams.reports.heat import HeatMap
from ponkan.streams.reports.pdf_paper import MUTED, RULE, Paper
from ponkan.streams.reports.thumbnails import Thumbnail

_TYPE = 8.5
_SMALLEST_TYPE = 5.0
# In units of the type's size.
_WIDEST_COLUMN = 36
_THUMBNAIL_WIDTH = 7
_LINE = 1.35
_MOST_LINES = 20


class SetTable:
    """A table that has been measured for its paper."""

    def __init__(self, paper: Paper, block: Table | Matrix, room: float = 0) -> None:
        self._paper = paper
        self._heat = HeatMap(block) if isinstance(block, Matrix) else None
        table = block if isinstance(block, Table) else HeatMap(block).table()
        self._title = paper.printable(table.title)
        self._holds_text = table.holds_text()
        self._cells = (table.columns, *table.rows)
        self._rows = [
            ["" if isinstance(c, Thumbnail) else paper.printable(cell_text(c)) for c in row]
            for row in self._cells
        ]
        if self._heat:
            for row in self._rows[1:]:
                row[1:] = ["–" if text == _("undefined") else text for text in row[1:]]
        is_roomy = self._heat is not None and len(table.columns) <= 8
        self._padding = 0.3 if len(table.columns) > 14 else 0.7
        self._leading = 1.1 if is_roomy else 0.5
        paper.pen(1, bold=True)
        widths = [
            min(_WIDEST_COLUMN, max(map(paper.width_of, sorted(set(column), key=len)[-8:])))
            + 2 * self._padding
            + 0.05
            for column in zip(*self._rows, strict=True)
        ]
        for column, cell in enumerate(table.rows[0] if table.rows else ()):
            if isinstance(cell, Thumbnail):
                widths[column] = max(widths[column], _THUMBNAIL_WIDTH + 2 * self._padding)
        if self._heat and len(widths) > 2 and max(widths[1:-1]) * len(widths) * _TYPE < paper.epw:
            widths[1:-1] = [max(widths[1:-1])] * (len(widths) - 2)
        fitting = (room or paper.epw) / (sum(widths) or 1) - 0.01
        self.size = min(_TYPE, fitting) if fitting >= _SMALLEST_TYPE else 6.5
        self._widths = [width * self.size for width in widths]
        paper.pen(_TYPE, bold=True)
        self.width = max(sum(self._widths), paper.width_of(self._title))
        self.height = len(self._rows) * self.size * (_LINE + self._leading) + 24

    def draw(self, left: float) -> None:
        paper = self._paper
        paper.make_room(self.height if self.height < paper.eph / (2 if self._heat else 8) else 60)
        if self._title:
            paper.pen(_TYPE, bold=True)
            for line in paper.lines_of(self._title, paper.epw):
                paper.set_x(left)
                paper.put(0, 15, line)
                paper.ln(15)
        for columns in self._bands():
            self._draw_row(0, columns, left)
            for row in range(1, len(self._rows)):
                self._draw_row(row, columns, left)
            paper.ln(12)

    def _bands(self) -> list[list[int]]:
        """Runs of columns that fit across a page, each after the first column."""
        bands = [[0]] if self._widths else []
        for column in range(1, len(self._widths)):
            if sum(self._widths[at] for at in (*bands[-1], column)) > self._paper.epw:
                bands.append([0])
            bands[-1].append(column)
        return bands

    def _draw_row(self, row: int, columns: list[int], left: float) -> None:
        paper, size, padding = self._paper, self.size, self._padding * self.size
        paper.pen(size, bold=row == 0)
        cells = [self._lines(self._rows[row][at], self._widths[at] - 2 * padding) for at in columns]
        height = size * (_LINE * max(map(len, cells)) + self._leading)
        if paper.make_room(height if row else 3 * height) and row:
            self._draw_row(0, columns, left)
        paper.pen(size, bold=row == 0)
        x, top = left, paper.y
        for column, lines in zip(columns, cells, strict=True):
            width = self._widths[column]
            align = "L" if self._holds_text[column] else "C" if self._heat else "R"
            if self._heat and 0 < row < len(self._rows) - 1 and 0 < column < len(self._widths) - 1:
                count = self._heat.matrix.counts[row - 1][column - 1]
                colour = self._heat.colour(row - 1, column - 1) if count else "#f7f6f5"
                paper.fill(x + 0.4, top + 0.4, width - 0.8, height - 0.8, colour)
                lines = lines if count or len(self._widths) <= 14 else []
            if isinstance(thumbnail := self._cells[row][column], Thumbnail):
                paper.set_fill_color(thumbnail.colour)
                for dx, dy, *extent in thumbnail.bars(width - 2 * padding, size * _LINE):
                    paper.rect(x + padding + dx, top + size / 4 + dy, extent[0], extent[1], "F")
            for number, line in enumerate(lines):
                paper.set_xy(x + padding, top + size * (self._leading / 2 + _LINE * number))
                paper.put(width - 2 * padding, size * _LINE, line, align=align)
            x += width
        if not self._heat:
            paper.fill(left, top + height - 0.4, x - left, 0.4, RULE if row else MUTED)
        paper.set_y(top + height)

    def _lines(self, text: str, width: float) -> list[str]:
        lines = self._paper.lines_of(text, width)
        return lines if len(lines) <= _MOST_LINES else [*lines[: _MOST_LINES - 1], "…"]


def overview_of(matrix: Matrix) -> io.BytesIO:
    """A PNG of the colours alone, for a matrix with too many values to set in type."""
    from PIL import Image

    heat = HeatMap(matrix)
    image = Image.new("RGB", (len(matrix.column_values), len(matrix.row_values)), "#f7f6f5")
    for row, counts in enumerate(matrix.counts):
        for column in (at for at, count in enumerate(counts) if count):
            image.putpixel((column, row), tuple(bytes.fromhex(heat.colour(row, column)[1:])))
    png = io.BytesIO()
    image.resize((image.width * 6, image.height * 6), Image.Resampling.NEAREST).save(png, "PNG")
    return png
