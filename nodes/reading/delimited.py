"""Delimited text. Arrow parses regular files; the rest go line by line, which can say where."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from ponkan.nodes.reading import fixed_width
from ponkan.nodes.reading.grid import Layout, Row, find_layout, tidied
from ponkan.nodes.reading.options import SourceSettings
from ponkan.nodes.reading.raw import LONGEST_LINE, Raw, check_width
from ponkan.nodes.reading.text_file import TextFile, is_packed, survey
from ponkan.streams.context import Context
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _

Columns = tuple[list[pa.ChunkedArray], range | np.ndarray]

_SEPARATORS = "\t;,|，"  # the likelier first, where several fit
_HEAD_LINES = 100
_HEAD_CHARACTERS = 200_000
_BATCH = 20_000
_END = "\x04end\x04"
_QUOTED = re.compile(r'"[^"]*"')
_NOT_DATA = re.compile(r"sep=.|```\w*|\x1a")  # Excel's hint, a code fence, DOS's end of file


def read(path: Path, settings: SourceSettings, context: Context, rows: int | None) -> Raw:
    file = survey(path, settings.encoding, context, whole=rows is None)
    start = _start(file, _HEAD_LINES + (settings.header_row or 0))
    separator = (
        _separator(start[-_HEAD_LINES:]) if settings.separator == "auto" else settings.separator
    )
    if fixed_width.applies(start, separator, settings):
        return fixed_width.read(file, settings, context, rows)
    head = list(islice(_rows(file, separator), len(start)))
    check_width(max((len(cells) for _line, cells in head), default=0))
    layout = find_layout(head, settings.header_row, context)
    if layout.width == 1 and settings.separator == "auto":
        _refuse_quoted_lines(head)

    # Arrow takes neither of these separators, nor a space before an opening quote.
    regular = separator not in " ，" and not any(f'{separator} "' in line for line in start)
    found = _read_fast(file, separator, layout) if regular and rows is None else None
    if found is None:
        body = (row for row in _rows(file, separator) if row[0] >= layout.first_line)
        found = _gather(_even(islice(body, rows), layout, settings, context), layout, context)
    context.check()
    if not isinstance(found[1], range):
        _warn_of_swallowed_rows(*found, separator, context)
    raw = tidied(*found, layout, context)
    raw.decisions |= {"encoding": file.encoding, "separator": separator}
    return raw


def _start(file: TextFile, count: int) -> list[str]:
    lines: list[str] = []
    size = 0
    for line in islice(file.lines(), count):
        lines.append(line)
        size += len(line)
        if size > _HEAD_CHARACTERS and len(lines) > count - _HEAD_LINES + 10:
            break
    return lines


def _separator(start: list[str]) -> str:
    if start and re.fullmatch(f"sep=[{_SEPARATORS}]", start[0].strip("\r\n")):
        return start[0][4]
    bare = [line for line in re.split("[\r\n]", _QUOTED.sub("q", "".join(start))) if line.strip()]
    if (
        len(bare) > 1
        and "," not in bare[0]
        and all(re.fullmatch(r"-?\d+(,\d+)?", n) for n in bare[1:])
    ):
        return ";"  # One column, with decimal commas.
    # Only the separators matter to the sniffer, and it is far quicker without the rest.
    marks = [found for line in bare if (found := re.sub(f"[^{_SEPARATORS}]", "", line))]
    if len(marks) * 2 < len(bare) and _is_spaced(bare):
        return " "
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    for sample in (marks[-20:], marks[-min(len(marks) // 2, 5) :]):  # A title may hide the pattern.
        with suppress(csv.Error):
            return sniffer.sniff("\n".join(sample), _SEPARATORS).delimiter
    return max(",;\t|，", key=lambda separator: sum(separator in line for line in marks))


def _is_spaced(lines: list[str]) -> bool:
    words = [line.split() for line in lines]
    even = len({len(row) for row in words}) == 1 and len(words[0]) > 1
    return even and any(re.fullmatch(r"[-+]?[\d.]+", word) for word in words[-1])


def _refuse_quoted_lines(head: list[Row]) -> None:
    cells = [row[0] for _line, row in head if row]
    if len(cells) > 1 and any(all(mark in cell for cell in cells) for mark in ",;\t"):
        raise StreamError(
            _(
                "Each whole line is in quotes, so the file has only one column. A spreadsheet "
                "saves it so when it was opened with the wrong separator: split the column there "
                "(Data → Text to Columns) and save again. If one column is right, choose a "
                "Separator here."
            )
        )


def _rows(file: TextFile, separator: str) -> Iterator[Row]:
    """Each row with the line that it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    lines: Iterable[str] = file.lines()
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    reader = csv.reader(chain(lines, [_END]), delimiter=separator, skipinitialspace=True)
    line = 1
    with suppress(csv.Error):  # Raised by a cell past the limit.
        for cells in reader:
            if cells and cells[-1].endswith(_END):
                if cells == [_END]:
                    return
                break
            skipped = 0 < len(cells) <= 2 and _NOT_DATA.fullmatch(separator.join(cells))
            yield line, [] if skipped else cells
            line = reader.line_num + 1
    raise StreamError(
        _(
            "A quotation mark opens on line {line} and never closes. Close it, or remove it.",
            line=line,
        )
    )


def _read_fast(file: TextFile, separator: str, layout: Layout) -> Columns | None:
    """None if the file is irregular in any way."""
    names = [str(place) for place in range(layout.width)]
    above = islice(file.lines(), layout.first_line - 1)
    quoted = file.quotes > sum(line.count('"') for line in above)  # Parsing is quicker if not.
    try:
        with file.open() as stream:
            plain = file.encoding == "utf-8" and not is_packed(file.path)
            table = arrow_csv.read_csv(
                pa.OSFile(str(file.path)) if plain else stream,
                arrow_csv.ReadOptions(
                    column_names=names, skip_rows=layout.first_line - 1, encoding=file.encoding
                ),
                arrow_csv.ParseOptions(
                    delimiter=separator,
                    quote_char='"' if quoted else False,
                    newlines_in_values=quoted,
                    ignore_empty_lines=False,
                ),
                arrow_csv.ConvertOptions(
                    check_utf8=not file.is_ascii,
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=layout.width > 1,
                ),
            )
    except (pa.ArrowInvalid, UnicodeError):
        return None
    columns, first = table.columns, layout.first_line
    broken = [column for column in columns if quoted and _has_line_break(column)]
    if not broken:
        return columns, range(first, first + len(table))
    counts = (pc.count_substring_regex(column, r"\r\n?|\n") for column in broken)
    breaks = np.sum([count.fill_null(0).to_numpy() for count in counts], axis=0)
    if breaks[-1]:  # Perhaps a quote that never closes, which Arrow accepts.
        return None
    return columns, first + np.arange(len(table)) + np.cumsum(breaks) - breaks


def _has_line_break(column: pa.ChunkedArray) -> bool:
    texts = (bytes(chunk.buffers()[2] or b"") for chunk in column.chunks)
    return any(b"\n" in text or b"\r" in text for text in texts)


def _warn_of_swallowed_rows(
    columns: list[pa.ChunkedArray], lines: range | np.ndarray, separator: str, context: Context
) -> None:
    """Two stray quotation marks make one value of all the rows between them."""
    if len(columns) < 2:
        return
    row = rf"[\r\n]([^\r\n{separator}]*[{separator}]){{{min(len(columns) - 1, 100)}}}"
    for column in filter(_has_line_break, columns):
        if (first := pc.index(pc.match_substring_regex(column, row), True).as_py()) >= 0:
            context.warn(
                N_(
                    "A value in quotes on line {line} runs on over lines that look like rows. "
                    "If they are rows, remove the stray quotation mark."
                ),
                line=int(lines[first]),
            )
            return


def _even(
    rows: Iterable[Row], layout: Layout, settings: SourceSettings, context: Context
) -> Iterator[Row]:
    """The rows, each of the table's width."""
    width, uneven = layout.width, []
    for line, cells in rows:
        if len(cells) != width:
            if not any(map(str.strip, cells)):
                continue
            is_short = len(cells) < layout.named_width
            if is_short or any(map(str.strip, cells[width:])):
                if settings.uneven_rows == "stop" or not (
                    is_short or settings.uneven_rows == "skip"
                ):
                    raise _uneven(line, len(cells), layout)
                uneven.append(line)
                if settings.uneven_rows == "skip":
                    continue
            cells = (cells + [""] * width)[:width]
        yield line, cells
    if uneven:
        context.warn(
            N_("Left out {count:uneven row|uneven rows}, the first on line {line}.")
            if settings.uneven_rows == "skip"
            else N_(
                "Filled {count:short row|short rows} with missing values, the first on line {line}."
            ),
            count=len(uneven),
            line=uneven[0],
        )


def _uneven(line: int, count: int, layout: Layout) -> StreamError:
    return StreamError(
        _(
            "Line {line} has {count:value|values} where {expected} are expected, so they may be "
            "in the wrong columns. Mend the line, check the Separator and Header row, or set "
            "Uneven rows to leave such rows out.",
            line=line,
            count=count,
            expected=layout.named_width,
        )
    )


def _gather(rows: Iterator[Row], layout: Layout, context: Context) -> Columns:
    chunks: list[list[pa.Array]] = [[] for _place in range(layout.width)]
    lines: list[int] = []
    while batch := list(islice(rows, _BATCH)):
        context.check()
        lines += [line for line, _cells in batch]
        cells = pa.array([cell for _line, cells in batch for cell in cells], pa.string())
        if layout.width > 1:
            cells = pc.if_else(pc.equal(cells, ""), None, cells)
        for place, column in enumerate(chunks):
            column.append(cells.take(np.arange(place, len(cells), layout.width)))
    return [pa.chunked_array(column, pa.string()) for column in chunks], np.array(lines, int)
