"""Writes reports as an Excel workbook, in which figures are numbers and text is only text."""

from __future__ import annotations

import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import singledispatch
from itertools import count
from pathlib import Path
from typing import Any

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.image import Image

from ponkan.streams.context import Context
from ponkan.streams.days import EXCEL_DAYS_TO_1970
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import pd
from ponkan.streams.reports.blocks import (
    Beside,
    Block,
    Chart,
    Matrix,
    Percent,
    Picture,
    Rows,
    Section,
    Table,
    Text,
    walk,
)
from ponkan.streams.reports.heat import HeatMap
from ponkan.streams.reports.report import Report, swapped
from ponkan.streams.reports.shapes import Drawing
from ponkan.streams.schema import Field
from ponkan.streams.values import as_numbers, plain

# Excel's own limits.
_MOST_ROWS = 1_048_576
_MOST_COLUMNS = 16_384
_LONGEST_TEXT = 32_767
_LONGEST_NAME = 31
_LARGEST_WHOLE = 10**15
_FIRST_DAY, _FIRST_DAY_NUMBER = datetime(1900, 3, 1), 61

_CHUNK = 10_000
_PICTURE_WIDTH = 680
_ROW_PIXELS = 20
_HEAD = {"bold": True, "bottom": 1}
_TIME_FORMATS = {"date": "yyyy-mm-dd", "time": "[hh]:mm:ss", "timestamp": "yyyy-mm-dd hh:mm:ss"}


def write_workbook(reports: Sequence[Report], path: Path) -> None:
    """A sheet for each report, and one for each of its `Rows`."""
    for block in walk([block for report in reports for block in report.blocks]):
        if isinstance(block, Rows):
            refuse_beyond_sheet(len(block.data) + 1, len(block.data.schema.fields))
    with _new_book(path) as book:
        for report in reports:
            blocks = list(walk(report.blocks))
            for rows in (block for block in blocks if isinstance(block, Rows)):
                Sheet(book, report.title).add_rows(rows.data.schema.fields, [rows.data.frame])
            if not all(isinstance(block, Rows) for block in blocks):
                Sheet(book, report.title).add_report(
                    swapped(report, Rows, lambda _rows: Beside([]))
                )


def write_rows(
    path: Path, fields: Sequence[Field], frames: Iterable[pd.DataFrame], context: Context
) -> None:
    """One sheet that holds nothing but the table."""
    with _new_book(path) as book:
        sheet = Sheet(book, "Sheet1")
        sheet.add_rows(fields, frames, context.check)
    if sheet.as_text:
        context.note(
            N_(
                "Wrote {count:value|values} as text, because a sheet holds no date before March "
                "1900 and no whole number of more than 15 digits."
            ),
            count=sheet.as_text,
        )


@contextmanager
def _new_book(path: Path) -> Iterator[xlsxwriter.Workbook]:
    try:
        with xlsxwriter.Workbook(path, {"constant_memory": True, "use_zip64": True}) as book:
            yield book
    except FileCreateError as error:
        raise error.args[0] from None  # the OSError, which callers know how to explain


def refuse_beyond_sheet(rows: int, columns: int) -> None:
    """Raise a `StreamError` if a table of this size does not fit on a sheet."""
    if rows > _MOST_ROWS or columns > _MOST_COLUMNS:
        raise StreamError(
            _(
                "A sheet holds at most {rows} rows and {columns} columns. Export this table as "
                "CSV or Parquet instead.",
                rows=_MOST_ROWS,
                columns=_MOST_COLUMNS,
            )
        )


class _Exact(float):
    """XlsxWriter asks for 16 digits, and a float may need 17."""

    def __format__(self, spec: str) -> str:
        return repr(self).removesuffix(".0")


class Sheet:
    """A new worksheet, filled from the top down."""

    def __init__(self, book: xlsxwriter.Workbook, title: str) -> None:
        self._book = book
        self._sheet = book.add_worksheet(_free_name(book, title))
        self._formats: dict[tuple[Any, ...], Any] = {}
        self._row = 0
        self.as_text = 0  # dates and numbers that a sheet cannot hold

    def add_rows(
        self,
        fields: Sequence[Field],
        frames: Iterable[pd.DataFrame],
        check: Callable[[], None] = lambda: None,
    ) -> None:
        self._sheet.freeze_panes(1, 0)
        self._sheet.set_column(0, len(fields), 14)
        for column, field in enumerate(fields):
            if field.storage == "timestamp":
                self._sheet.set_column(column, column, 20)
        self.add_line([field.name for field in fields], **_HEAD)
        looks = [
            {"num_format": _TIME_FORMATS[field.storage]} if field.is_temporal else {}
            for field in fields
        ]
        for frame in frames:
            refuse_beyond_sheet(self._row + len(frame), len(fields))
            for start in range(0, len(frame), _CHUNK):
                check()
                chunk = frame.iloc[start : start + _CHUNK]
                self._add_chunk([column for _name, column in chunk.items()], looks)

    def _add_chunk(self, columns: list[pd.Series], looks: list[dict[str, Any]]) -> None:
        """A column that is all plain numbers or days is spared the questions asked of each cell."""
        numbers = [_as_sheet_numbers(column) for column in columns]
        cells = [
            column.to_numpy(object, na_value=None).tolist() if found is None else found
            for column, found in zip(columns, numbers, strict=True)
        ]
        styles = [self._format(look) if look else None for look in looks]
        write_number = self._sheet.write_number
        for row in zip(*cells, strict=True):
            for column, cell in enumerate(row):
                if numbers[column] is None:
                    self._write(column, cell, looks[column])
                elif cell == cell:
                    write_number(self._row, column, cell, styles[column])
            self._row += 1

    def add_report(self, report: Report) -> None:
        self._sheet.hide_gridlines(2)
        self._sheet.set_column(0, 0, 32)
        self._sheet.set_column(1, 255, 14)
        self.add_line([report.title], bold=True, font_size=15)
        for block in report.blocks:
            draw(block, self)

    def add_table(self, table: Table, heat: HeatMap | None = None) -> None:
        refuse_beyond_sheet(self._row + len(table.rows) + 2, len(table.columns))
        if table.title:
            self.add_line([table.title], bold=True)
        for column, is_text in enumerate(table.holds_text()):
            self._write(
                column, table.columns[column], _HEAD | {"align": "left" if is_text else "right"}
            )
        for row, cells in enumerate(table.rows):
            self._row += 1
            for column, cell in enumerate(cells):
                is_hot = heat and row < len(table.rows) - 1 and 0 < column < len(cells) - 1
                colour = heat.colour(row, column - 1) if heat and is_hot else ""
                self._write(column, cell, {"bg_color": colour} if colour else {})
        self._row += 2

    def add_picture(self, png: bytes, description: str) -> None:
        image = Image(io.BytesIO(png))
        scale = _PICTURE_WIDTH / max(image.width, image.height) * image.x_dpi / 96
        options = {"x_scale": scale, "y_scale": scale, "description": description}
        self._sheet.insert_image(self._row, 0, image, options)
        self._row += math.ceil(image.height * scale * 96 / image.x_dpi / _ROW_PIXELS) + 1

    def add_line(self, cells: Sequence[Any], **look: Any) -> None:
        for column, cell in enumerate(cells):
            self._write(column, cell, look)
        self._row += 1

    def _write(self, column: int, cell: Any, look: dict[str, Any]) -> None:
        """Never through `write`, which turns some text into a formula or a link."""
        if isinstance(cell, Percent):
            cell, look = cell.share, look | {"num_format": "0.00%"}
        if cell is None or cell != cell or cell == "":
            return
        sheet, style = self._sheet, self._format(look) if look else None
        if isinstance(cell, bool):
            sheet.write_boolean(self._row, column, cell, style)
        elif _is_exact_number(cell):
            sheet.write_number(self._row, column, _Exact(cell), style)
        elif isinstance(cell, timedelta) or (isinstance(cell, datetime) and cell >= _FIRST_DAY):
            sheet.write_datetime(self._row, column, cell, style)
        else:
            self.as_text += not isinstance(cell, str)
            self._write_text(column, str(plain(cell)), style)

    def _write_text(self, column: int, text: str, style: Any) -> None:
        if len(text) > _LONGEST_TEXT:
            raise StreamError(
                _("A cell of a sheet holds at most {count} characters.", count=_LONGEST_TEXT)
            )
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would pass this on as its own markup for rich text.
            self._sheet.write_rich_string(self._row, column, text[0], text[1], text[2:])
        else:
            self._sheet.write_string(self._row, column, text, style)

    def _format(self, look: dict[str, Any]) -> Any:
        key = tuple(look.items())
        if key not in self._formats:
            self._formats[key] = self._book.add_format(look)
        return self._formats[key]


@singledispatch
def draw(block: Block, sheet: Sheet) -> None:
    """Write one block below the last. `draw.register` adds a way to write a kind of block."""
    for part in block.plainer():
        draw(part, sheet)


@draw.register
def _text(text: Text, sheet: Sheet) -> None:
    for line in text.text.split("\n"):
        sheet.add_line([line], bold=text.tone == "verdict")


@draw.register
def _section(section: Section, sheet: Sheet) -> None:
    sheet.add_line([])
    sheet.add_line([section.title], bold=True, font_size=12, font_color="#c9540a")
    for block in section.blocks:
        draw(block, sheet)


@draw.register
def _chart(chart: Chart | Drawing, sheet: Sheet) -> None:
    from ponkan.streams.reports.charts import picture_of

    sheet.add_picture(picture_of(chart, "png"), chart.title)


draw.register(Table, lambda table, sheet: sheet.add_table(table))
draw.register(
    Matrix, lambda matrix, sheet: sheet.add_table(HeatMap(matrix).table(), HeatMap(matrix))
)
draw.register(Picture, lambda picture, sheet: sheet.add_picture(picture.png, picture.description))


def _as_sheet_numbers(column: pd.Series) -> list[float] | None:
    """With NaN for nulls; None unless a sheet holds every value as a number."""
    if column.dtype.kind not in "ifM":
        return None
    numbers = as_numbers(column)
    if column.dtype.kind == "M":
        numbers = numbers + EXCEL_DAYS_TO_1970
        fits = not (numbers < _FIRST_DAY_NUMBER).any()
    else:
        fits = not (abs(numbers) >= _LARGEST_WHOLE).any()
    if not fits:
        return None
    return list(map(_Exact, numbers.tolist())) if column.dtype.kind == "f" else numbers.tolist()


def _is_exact_number(cell: Any) -> bool:
    if isinstance(cell, float):
        return math.isfinite(cell)
    return isinstance(cell, int) and abs(cell) < _LARGEST_WHOLE


def _free_name(book: xlsxwriter.Workbook, title: str) -> str:
    stem = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", title).strip()[: _LONGEST_NAME - 4] or _("Report")
    taken = {sheet.name.lower() for sheet in book.worksheets()} | {"history"}
    names = (stem if number == 1 else f"{stem} {number}" for number in count(1))
    return next(name for name in names if name.lower() not in taken)
