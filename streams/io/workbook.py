"""Workbooks: xlsx, xls and ods. Calamine gives the values, and `sheet_markup` what it omits."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import pyarrow.compute as pc
import python_calamine as calamine
from xlsxwriter.utility import xl_rowcol_to_cell

from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.io import sheet_markup
from ponkan.streams.io.grid import HEAD_LINES, LONGEST_REMARKS, Batch, bare_pattern
from ponkan.streams.io.headers import find_layout
from ponkan.streams.io.mixed_values import cell_text, mixed_column
from ponkan.streams.io.options import SourceSettings, cell_range
from ponkan.streams.io.raw_table import RawTable, check_area, check_size, check_width, damaged
from ponkan.streams.io.sheet_markup import Styles, ods_styles, padded, xls_styles, xlsx_styles
from ponkan.streams.io.table_finder import start_of_remarks, tidied
from ponkan.streams.io.writers import Job
from ponkan.streams.language import N_, _

_LONGEST_NOTES = 10  # rows, on a sheet of their own
_BROKEN = (calamine.CalamineError, zipfile.BadZipFile, zlib.error, ParseError, EOFError, KeyError)


class _Grid:
    """The chosen cells of a sheet by column, and where on the sheet they start."""

    def __init__(self, sheet: calamine.CalamineSheet, cells: str, most: int | None) -> None:
        rows, columns = cell_range(cells)
        top, left = sheet.start or (0, 0)
        self.top, self.left = max(top, rows.start), max(left, columns.start)
        found = sheet.to_python(
            nrows=most and self.top - top + most, preserve_errors=True, empty_as_none=True
        )
        found = found[self.top - top : rows.stop and max(rows.stop - top, 0)]
        across = slice(self.left - left, columns.stop and max(columns.stop - left, 0))
        self.columns: list[list[Any]] = [list(c) for c in list(zip(*found, strict=True))[across]]
        self.height = len(found) if self.columns else 0

    def get(self, row: int, column: int) -> Any:
        inside = 0 <= row - self.top < self.height and 0 <= column - self.left < len(self.columns)
        return self.columns[column - self.left][row - self.top] if inside else None

    def put(self, row: int, column: int, value: Any) -> None:
        self.columns[column - self.left][row - self.top] = value


def read(path: Path, settings: SourceSettings, context: Context, rows: int | None) -> RawTable:
    """The table on the chosen or first sheet, or its first `rows`, as people see it there."""
    most = rows and rows + HEAD_LINES + (settings.header_row or 0)
    try:
        name, names, grid, styles = _load(path, settings, context, most)
    except calamine.PasswordError:
        raise StreamError(
            _("“{file}” is locked with a password. Save a copy without one.", file=path.name)
        ) from None
    except _BROKEN as error:
        raise damaged(path, error) from None
    if len(names) > 1 and not settings.sheet:
        others = [other for other in names if other != name]
        context.note(
            N_("Read the sheet “{sheet}”. The Sheet setting chooses another: {others}."),
            sheet=name,
            others=others,
        )
    if not any(value is not None for column in grid.columns for value in column):
        raise StreamError(
            _("There is nothing to read on “{sheet}”. Check the Sheet and Cell range.", sheet=name)
        )
    _apply(styles, grid)
    _blank_errors(grid, context)
    raw = _table(grid, settings, context, rows)
    _report(styles, grid, raw, context)
    raw.decisions |= {"sheet": name, "sheets": names}
    return raw


def _load(
    path: Path, settings: SourceSettings, context: Context, most: int | None
) -> tuple[str, list[str], _Grid, Styles]:
    parts = _parts(path)
    is_xlsx, is_ods = sheet_markup.WORKBOOK in parts, "content.xml" in parts
    # The preview of a large workbook reads a copy that has only the first rows.
    last = most and most + cell_range(settings.range)[0].start
    with (
        sheet_markup.start_of(path, last) if is_xlsx and last else path.open("rb") as file,
        calamine.CalamineWorkbook.from_filelike(file) as book,
    ):
        sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets]
        shown = [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
        found = []
        for name in [_named(settings.sheet, names)] if settings.sheet else shown or names:
            context.check()
            if is_xlsx:
                sheet_markup.check_extent(file, name)
            sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
            found.append(sheet)
            if sheet.width > 1 or sheet.height > _LONGEST_NOTES:
                break
        else:
            if not found:
                raise StreamError(_("The file is empty."))
            sheet = next((sheet for sheet in found if sheet.height), found[0])
        check_width(sheet.width)
        check_area(sheet.height, sheet.width)
        if is_ods:
            styles = ods_styles(path, sheet.name)
        else:
            styles = xlsx_styles(file, sheet.name) if is_xlsx else Styles()
            styles = styles if parts else xls_styles(path, sheet.name)
            styles.merged = sheet.merged_cell_ranges
        context.check()
        return sheet.name, names, _Grid(sheet, settings.range, most), styles


def _parts(path: Path) -> list[str]:
    """The names in the archive; none for an xls file, which is no archive."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return []
    with zipfile.ZipFile(path) as archive:
        check_size(sum(part.file_size for part in archive.infolist()))
        parts = archive.namelist()
    if not any(part.startswith("xl/") or part == "content.xml" for part in parts):
        raise StreamError(
            _(
                "“{file}” is a zip archive, not a workbook. Unpack it, and choose the table in it.",
                file=path.name,
            )
        )
    return parts


def _named(wanted: str, names: Sequence[str]) -> str:
    alike = (name for name in names if name.strip().casefold() == wanted.strip().casefold())
    if name := wanted if wanted in names else next(alike, ""):
        return name
    raise StreamError(
        _("The workbook has no sheet “{sheet}”. It has {sheets}.", sheet=wanted, sheets=list(names))
    )


def _apply(styles: Styles, grid: _Grid) -> None:
    """Make the cells what people see: 007 for 7, and a merged cell's value in all its rows."""
    for row, column, pattern in styles.zeros:
        value = grid.get(row, column)
        if type(value) in (int, float) and value >= 0 and value == int(value):
            grid.put(row, column, padded(int(value), pattern))
    for (top, left), (bottom, _right) in styles.merged:
        if (value := grid.get(top, left)) is not None:
            for row in range(top + 1, min(bottom + 1, grid.top + grid.height)):
                grid.put(row, left, value)


def _blank_errors(grid: _Grid, context: Context) -> None:
    errors = [
        (row, place, value.value)
        for place, column in enumerate(grid.columns, grid.left)
        if calamine.CellError in set(map(type, column))
        for row, value in enumerate(column, grid.top)
        if type(value) is calamine.CellError
    ]
    for row, place, _error in errors:
        grid.put(row, place, None)
    if errors:
        row, place, error = min(errors)
        context.warn(
            N_("Read {count:error cell|error cells} as missing, the first {error} in {cell}."),
            count=len(errors),
            error=error,
            cell=xl_rowcol_to_cell(row, place),
        )


def _table(grid: _Grid, settings: SourceSettings, context: Context, rows: int | None) -> RawTable:
    filled = [c for c in grid.columns if any(cell_text(value).strip() for value in c)]
    start = islice(zip(*filled, strict=True), HEAD_LINES + (settings.header_row or 0))
    head = [(line, list(map(cell_text, row))) for line, row in enumerate(start, grid.top + 1)]
    layout = find_layout(head, settings, context)
    first, columns = layout.first_line, {}
    body = [values[first - 1 - grid.top :][:rows] for values in filled]
    # Remarks go first, or they would count among the kinds of value in their column.
    ends = zip(*(values[-LONGEST_REMARKS:] for values in body), strict=True)
    tail = enumerate(ends, first + max(len(body[0]) - LONGEST_REMARKS, 0))
    texts = [(line, list(map(cell_text, row))) for line, row in tail if set(row) != {None}]
    skips = settings.totals_and_remarks == "skip" and len(body) > 1 and not layout.has_baskets
    end = start_of_remarks(texts, context) if skips else 0
    bare = bare_pattern(settings)
    for place, (name, values) in enumerate(zip(layout.names, body, strict=True)):
        context.check()
        column = mixed_column(values[: end - first] if end else values, settings)
        # A title may stand in a column of its own.
        if name or not pc.all(pc.match_substring_regex(column.text, bare), min_count=0).as_py():
            columns[place] = column
    layout = layout.only(list(columns))
    names = [" ".join(name.splitlines()) for name in layout.names]
    text = [column.text for column in columns.values()]
    batch = Batch(text, range(first, first + len(text[0])))
    raw = tidied([batch], replace(layout, names=names), settings, context)
    kept = np.asarray(raw.lines, np.int64) - first
    for name, column in zip(list(raw.columns), columns.values(), strict=True):
        column.finish(raw, name, kept)
    return raw


def _report(styles: Styles, grid: _Grid, raw: RawTable, context: Context) -> None:
    header = raw.decisions["header_row"] + max(raw.decisions["header_rows"] - 1, 0)
    tall = [a for a, b in styles.merged if b[0] > a[0] >= header and grid.get(*a) is not None]
    if tall:
        context.note(
            N_("Gave the value of {count:merged cell|merged cells} to each row that it spans."),
            count=len(tall),
        )
    if styles.uncomputed:
        context.warn(
            N_(
                "The sheet has formulas with no saved result, the first in {cell}, which are read "
                "as missing. Open the workbook in a spreadsheet and save it."
            ),
            cell=styles.uncomputed,
        )


def write(path: Path, chunks: Iterable[Data], job: Job) -> None:
    """Write an xlsx file of one sheet."""
    from ponkan.streams.reports.workbook import refuse_beyond_sheet, write_rows

    refuse_beyond_sheet(job.rows + 1, len(job.schema.fields))
    write_rows(path, job.schema.fields, (chunk.frame for chunk in chunks), job.context)
