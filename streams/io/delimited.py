"""Delimited text: finding its separator, parsing its rows a block at a time, and writing it."""

from __future__ import annotations

import codecs
import csv
import math
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from ponkan.streams.context import Context
from ponkan.streams.cores import in_turn
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.io import fixed_width
from ponkan.streams.io.cells import any_holds, letters
from ponkan.streams.io.grid import HEAD_LINES, LONGEST_REMARKS, Batch, Layout, Row, is_bare
from ponkan.streams.io.headers import find_layout
from ponkan.streams.io.options import SourceSettings
from ponkan.streams.io.raw_table import LONGEST_LINE, RawTable, check_area, check_width
from ponkan.streams.io.table_finder import tidied, tidied_batches
from ponkan.streams.io.text_file import TextFile, survey
from ponkan.streams.io.writers import (
    GUARDED,
    Job,
    as_arrow,
    clock_text,
    slices,
    without_zero_fraction,
)
from ponkan.streams.language import N_, _
from ponkan.streams.reports.tabbed import FORMULA, SIGNED_NUMBER

BLOCK_BYTES = 2**22
_BYTES_WORTH_THREADS = 2**19
_SEPARATORS = "\t;,|，"  # the likelier first, where several fit
_HEAD_CHARACTERS = 200_000
_QUOTED = re.compile(r'"[^"]*"')
_END = "\x04end\x04"
_NOT_DATA = re.compile(r"sep=.|```\w*|\x1a")  # Excel's hint, a code fence, DOS's end of file
_LINE_END = r"\r\n?|\n"
_FORMULA_STARTS = "\t\n\f\r =@-+＝".encode()[:-2]  # first bytes


def read(path: Path, settings: SourceSettings, context: Context, rows: int) -> RawTable:
    """The first `rows`, as columns of text."""
    file = survey(path, settings.encoding, context, whole=False)
    if (body := _body(file, settings, context, rows)) is None:
        return fixed_width.read(file, settings, context, rows)
    raw = tidied(list(body.batches(context, rows)), body.layout, settings, context)
    raw.decisions |= {"encoding": file.encoding, "separator": body.separator}
    return raw


def chunks(
    path: Path, settings: SourceSettings, context: Context
) -> Iterator[tuple[RawTable, float]]:
    """The whole file in pieces, each with the share of the file read so far."""
    file = survey(path, settings.encoding, context, whole=True)
    if (body := _body(file, settings, context, None)) is None:
        yield fixed_width.read(file, settings, context, None), 1
    else:
        for raw, fraction in tidied_batches(body.batches, body.layout, settings, context):
            raw.decisions |= {"encoding": file.encoding, "separator": body.separator}
            yield raw, fraction


def _body(
    file: TextFile, settings: SourceSettings, context: Context, rows: int | None
) -> _Body | None:
    """None if the columns are lined up, not separated."""
    start = _start(file, HEAD_LINES + (settings.header_row or 0))
    separator = (
        _separator(start[-HEAD_LINES:]) if settings.separator == "auto" else settings.separator
    )
    if fixed_width.applies(start, separator, settings):
        return None
    head = list(islice(_split_rows(file.lines(), separator), len(start)))
    check_width(max((len(cells) for _line, cells in head), default=0))
    layout = find_layout(head, settings, context)
    if layout.has_baskets:
        every = islice(_split_rows(file.lines(), separator), rows and layout.first_line + rows)
        lengths = [len(cells) for _line, cells in every]
        check_width(max(lengths))
        check_area(len(lengths), max(lengths))
        return _Body(file, separator, layout.widened(max(lengths)), "baskets")
    if layout.width == 1 and settings.separator == "auto":
        _refuse_quoted_lines(head)
    return _Body(file, separator, layout, settings.uneven_rows)


def _start(file: TextFile, count: int) -> list[str]:
    lines: list[str] = []
    size = 0
    for line in islice(file.lines(), count):
        lines.append(line)
        size += len(line)
        if size > _HEAD_CHARACTERS and len(lines) > count - HEAD_LINES + 10:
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
    marks = [found for line in bare if (found := re.sub(f"[^{_SEPARATORS}]+", "", line))]
    if len(marks) * 2 < len(bare) and _is_spaced(bare):
        return " "
    for sample in (marks[-20:], marks[-min(len(marks) // 2, 5) :]):  # A title may hide the pattern.
        with suppress(csv.Error):
            return _sniffed("\n".join(sample))
    return max(",;\t|，", key=lambda separator: sum(separator in line for line in marks))


@lru_cache(16)  # A folder's files are alike.
def _sniffed(sample: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    return sniffer.sniff(sample, _SEPARATORS).delimiter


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


def _split_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Rows of any length, which Arrow does not give: the first few, and any uneven one."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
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
            line = 1 + reader.line_num
    raise _open_quote(line)


def _open_quote(line: int) -> StreamError:
    return StreamError(
        _(
            "A quotation mark opens on line {line} and never closes. Close it, or remove it.",
            line=line,
        )
    )


@dataclass(frozen=True)
class _Block:
    """A block of lines as Arrow parsed it. Lines count from 0, at the block's start."""

    table: pa.Table  # of the rows that have the right number of values
    lines: range | np.ndarray  # on which each of those starts
    uneven: list[Row]
    line_count: int
    unclosed: bytes  # The rest of the block, from a row whose quote is still open at the end.


def _parse(data: bytes, separator: str, width: int) -> _Block:
    standard, mark = _standardized(data, separator)
    if quoted := b'"' in standard:
        # Arrow accepts a quote that never closes. It would swallow this last row.
        end = "" if standard.endswith((b"\n", b"\r")) else "\n"
        standard += f"{end}{_END}{mark * (width - 1)}\n".encode()
    names, uneven = list(map(str, range(width))), {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        uneven[row.number - 1] = row.text
        return "skip"

    table = arrow_csv.read_csv(
        # Arrow refuses a block with nothing in it, or nothing but a byte-order mark.
        pa.BufferReader(standard.removeprefix(codecs.BOM_UTF8) or b"\n"),
        # Only on one thread does Arrow number the rows that it sets aside.
        arrow_csv.ReadOptions(use_threads=False, block_size=len(standard) + 1, column_names=names),
        arrow_csv.ParseOptions(
            delimiter=mark,
            quote_char='"' if quoted else False,
            newlines_in_values=quoted,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.string()),
            # With one column, what is no data makes no uneven row, so it is made a gap.
            null_values=[""] if width > 1 else ["", "```", "\x1a"],
            strings_can_be_null=True,
            quoted_strings_can_be_null=width > 1,
        ),
    )
    count, broken = len(table) + len(uneven), _with_line_breaks(table) if quoted else []
    if not (uneven or broken):
        count -= quoted
        return _Block(table.slice(0, count), range(count), [], count, b"")

    even, heights = np.delete(np.arange(count), list(uneven)), np.ones(count, int)
    for column in broken:
        heights[even] += pc.count_substring_regex(column, _LINE_END).fill_null(0).to_numpy()
    for row, text in uneven.items():
        heights[row] += len(re.findall(_LINE_END, text))
    starts, unclosed = np.concatenate([[0], np.cumsum(heights)]), b""
    if quoted:
        count -= 1
        if count in uneven or table[0][-1].as_py() != _END:
            unclosed = b"".join(data.splitlines(keepends=True)[starts[count] :])
    even = even[even < count]
    others = [
        (int(starts[row]), next(_split_rows([text], mark))[1])
        for row, text in uneven.items()
        if row < count
    ]
    return _Block(table.slice(0, len(even)), starts[even], others, int(starts[count]), unclosed)


def _standardized(data: bytes, separator: str) -> tuple[bytes, str]:
    """The same lines, and their separator, as Arrow needs them: with a single byte between values,
    and no space before an opening quote."""
    if separator not in " ，" and not _has_spaced_quote(data, separator):
        return data, separator
    parts = [data.decode()]
    if b'"' in data:
        parts = re.split(rf'(?<![^\r\n{separator}]) *+("(?:[^"]++|"")*+"?)', parts[0])
    gap = "\ud800"  # stands for a quoted value, and is in no valid text
    bare, mark = gap.join(parts[::2]), "\x1f" if separator == "，" else separator
    if separator == " ":
        lines = bare.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        bare = "\n".join(map(str.strip, lines))
        while "  " in bare:
            bare = bare.replace("  ", " ")
    parts[::2] = bare.replace(separator, mark).split(gap)
    return "".join(parts).encode(), mark


def _has_spaced_quote(data: bytes, separator: str) -> bool:
    if not (b'"' in data and b" " in data):
        return False
    text = pa.array([data], pa.large_binary())
    return bool(pc.match_substring_regex(text, f'(^|[\r\n{separator}]) +"')[0].as_py())


def _with_line_breaks(table: pa.Table) -> list[pa.ChunkedArray]:
    return [c for c in table.columns if any(any_holds(chunk, "\r\n") for chunk in c.chunks)]


@dataclass
class _Oddities:
    """What a pass over the rows has to warn of."""

    uneven: int = 0
    first_uneven: int = 0
    first_swallowing: int = 0  # the line of a quoted value that holds what look like rows
    faults: dict[int, StreamError] = field(default_factory=dict)  # unless they are remarks


@dataclass(frozen=True)
class _Body:
    """The part of a file below its header."""

    file: TextFile
    separator: str
    layout: Layout
    uneven_rows: str

    def batches(self, context: Context, rows: int | None = None) -> Iterator[Batch]:
        """All the rows or the first few, in at least one batch. The notes come after the last."""
        line, met, width = self.layout.first_line, _Oddities(), self.layout.width
        # Each column costs something for each block.
        size = BLOCK_BYTES * min(math.isqrt(width // 25) + 1, 16)
        blocks = self.file.blocks(line, size) if rows is None else self._first_rows(rows)
        parse = partial(_parse, separator=self.separator, width=width)
        is_long = rows is None and self.file.path.stat().st_size > _BYTES_WORTH_THREADS
        each: Any = in_turn if is_long else map
        block: _Block | None = None
        for ahead, data, fraction in each(lambda item: (parse(item[0]), *item), blocks):
            context.check()
            # A block that starts within a quoted value was parsed in vain.
            block = parse(block.unclosed + data) if block and block.unclosed else ahead
            table, lines = self._evened(block, line, met)
            if block.line_count > len(table) and not met.first_swallowing:
                met.first_swallowing = self._first_swallowing(table, lines)
            line += block.line_count
            if len(block.unclosed) > 4 * LONGEST_LINE:
                break
            yield Batch(table.columns, lines, fraction, dict(met.faults))
        if block is None:
            yield Batch([pa.chunked_array([], pa.string())] * width, range(0))
        elif block.unclosed:
            raise _open_quote(line)
        self._report(met, context)

    def _first_rows(self, count: int) -> Iterator[tuple[bytes, float]]:
        first = self.layout.first_line
        starts = (line for line, _cells in _split_rows(self.file.lines(), self.separator))
        after = next(islice((line for line in starts if line >= first), count, None), None)
        if text := "".join(islice(self.file.lines(), first - 1, after and after - 1)):
            yield text.encode(), 1

    def _evened(
        self, block: _Block, first: int, met: _Oddities
    ) -> tuple[pa.Table, range | np.ndarray]:
        """The block's rows with those uneven ones that are kept, and their lines in the file."""
        if isinstance(block.lines, range):
            return block.table, range(first, first + len(block.lines))
        kept = dict(self._even(((first + line, cells) for line, cells in block.uneven), met))
        if not kept:
            return block.table, first + block.lines
        columns = [[cell or None for cell in cells] for cells in zip(*kept.values(), strict=True)]
        table = pa.concat_tables([block.table, pa.table(columns, schema=block.table.schema)])
        lines = np.concatenate([first + block.lines, list(kept)])
        order = np.argsort(lines)
        return table.take(order), lines[order]

    def _even(self, rows: Iterable[Row], met: _Oddities) -> Iterator[Row]:
        """Blank rows go, and so do separators at a line's end. The setting decides the rest."""
        layout, width, way = self.layout, self.layout.width, self.uneven_rows
        for line, cells in rows:
            if all(map(is_bare, cells)):
                continue
            is_short = way != "baskets" and len(cells) < layout.named_width
            is_uneven = is_short or not all(map(is_bare, cells[width:]))
            if is_uneven and (way == "skip" or (way == "pad" and is_short)):
                met.uneven, met.first_uneven = met.uneven + 1, met.first_uneven or line
                if way == "skip":
                    continue
            elif is_uneven:
                met.faults[line] = _uneven(line, len(cells), layout)
                if len(met.faults) > LONGEST_REMARKS or all(map(is_bare, cells[:width])):
                    raise met.faults[min(met.faults)]
            yield line, (cells + [""] * width)[:width]

    def _first_swallowing(self, table: pa.Table, lines: range | np.ndarray) -> int:
        """Two stray quotation marks make one value of all the rows between them. 0 if none do."""
        separator, separators = self.separator, min(self.layout.width - 1, 100)
        row = rf"[\r\n]([^\r\n{separator}]*[{separator}]){{{separators}}}"
        broken = _with_line_breaks(table) if separators else []
        firsts = (pc.index(pc.match_substring_regex(c, row), True).as_py() for c in broken)
        return min((int(lines[first]) for first in firsts if first >= 0), default=0)

    def _report(self, met: _Oddities, context: Context) -> None:
        if met.uneven:
            context.warn(
                N_("Left out {count:uneven row|uneven rows}, the first on line {line}.")
                if self.uneven_rows == "skip"
                else N_(
                    "Filled {count:short row|short rows} with missing values, the first on line "
                    "{line}."
                ),
                count=met.uneven,
                line=met.first_uneven,
            )
        if met.first_swallowing:
            context.warn(
                N_(
                    "A value in quotes on line {line} runs on over lines that look like rows. "
                    "If they are rows, remove the stray quotation mark."
                ),
                line=met.first_swallowing,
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


def write(path: Path, chunks: Iterable[Data], job: Job, separator: str) -> None:
    """Write UTF-8 with ISO dates, guarding text that a spreadsheet would run if the job says so."""
    lines = partial(_lines, separator=separator, guard=job.guard_formulas)
    header, guarded = lines(pa.table([[name] for name in job.schema.names], job.schema.names))
    with path.open("wb") as file, ThreadPoolExecutor(min(pa.cpu_count(), 4)) as pool:
        file.write("\ufeff".encode())  # Without this mark, Excel garbles all but ASCII.
        file.write(header)
        for table in map(as_arrow, chunks):
            for text, count in pool.map(lines, slices(table)):
                file.write(text)
                guarded += count
    if guarded:
        job.context.note(GUARDED, count=guarded)


def _lines(table: pa.Table, separator: str, guard: bool) -> tuple[pa.Buffer, int]:
    """The rows as text, and how many cells were guarded."""
    columns, guarded = [], 0
    for column in table.columns:
        if pa.types.is_timestamp(column.type):
            column = without_zero_fraction(column.cast(pa.string()))
        elif pa.types.is_duration(column.type):
            column = clock_text(column)
        elif guard and column.type in (pa.string(), pa.large_string()):
            column, count = _guarded(column)
            guarded += count
        columns.append(column)
    if len(columns) == 1 and columns[0].null_count:  # An empty line would not count as a row.
        columns = [columns[0].cast(pa.string()).fill_null("")]
    sink = pa.BufferOutputStream()
    options = arrow_csv.WriteOptions(include_header=False, delimiter=separator, batch_size=8192)
    arrow_csv.write_csv(pa.table(columns, table.column_names), sink, options)
    return sink.getvalue(), guarded


def _guarded(text: pa.ChunkedArray) -> tuple[pa.ChunkedArray, int]:
    if not any(map(_may_start_formula, text.chunks)):
        return text, 0
    if not pc.any(pc.match_substring_regex(pc.unique(text), FORMULA)).as_py():
        return text, 0
    risky = pc.and_not(*(pc.match_substring_regex(text, form) for form in (FORMULA, SIGNED_NUMBER)))
    marked = pc.binary_replace_slice(text, 0, 0, "'")
    return pc.if_else(risky, marked, text), pc.sum(risky).as_py()


def _may_start_formula(text: pa.Array) -> bool:
    starts, data = letters(text)
    firsts = data.take(starts[:-1], mode="clip").tobytes() if len(data) else b""
    return any(byte in firsts for byte in _FORMULA_STARTS)
