"""Text whose columns are lined up, not separated."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice, pairwise
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ponkan.streams.context import Context
from ponkan.streams.errors import StreamError
from ponkan.streams.io.grid import HEAD_LINES, Batch
from ponkan.streams.io.headers import find_layout
from ponkan.streams.io.options import SourceSettings
from ponkan.streams.io.raw_table import RawTable, check_width
from ponkan.streams.io.table_finder import tidied
from ponkan.streams.io.text_file import TextFile, check_unpacked
from ponkan.streams.language import N_, _

_CHARACTERS_AT_ONCE = 2**22
_RULE = re.compile(r"[-=_+ ]*[-=_]{3}[-=_+ ]*")
# On a screen and in GBK these take two places. A filler after each makes the places countable.
_WIDE = re.compile("[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60]")
_FILLER = "\uffff"


def applies(start: list[str], separator: str, settings: SourceSettings) -> bool:
    """Whether a file that has these first lines, and this likeliest separator, is fixed-width."""
    if settings.separator != "auto" or settings.widths:
        return settings.separator in ("auto", "fixed")
    lines = _cleaned(start)
    table = [line for line in lines[_count_titles(lines, settings) :] if line]
    if separator == " " or len(table) < 3 or separator in table[0]:
        return False
    # Figures such as 1,200 are no evidence of a separator.
    separated = sum(separator in re.sub(r"\d,\d", "", line) for line in table)
    padded = sum("  " in line.strip() for line in table)
    if separated * 2 > len(table) or padded * 2 <= len(table):
        return False
    return len(_widths(_measured(table))) > 1


def read(file: TextFile, settings: SourceSettings, context: Context, rows: int | None) -> RawTable:
    """Cut the lines at the chosen widths, or else where every line is blank."""
    if rows is None:
        check_unpacked(file.path, context)
    most = HEAD_LINES + (settings.header_row or 0)
    lines = _cleaned(list(islice(file.lines(), rows and rows + most)))
    titles = _count_titles(lines, settings)
    lines = _measured(lines[titles:])
    context.check()
    widths = settings.widths or _widths([line for line in lines if line])
    check_width(len(widths))
    cuts = list(pairwise([0, *accumulate(widths)]))
    if long := next((n for n, line in enumerate(lines, 1) if len(line) > cuts[-1][1]), 0):
        raise StreamError(
            _(
                "Line {line} is longer than the {total} characters of the Column widths. Add a "
                "width for the rest.",
                line=titles + long,
                total=cuts[-1][1],
            )
        )
    head = [
        (number, [line[a:b].replace(_FILLER, "") for a, b in cuts])
        for number, line in enumerate(lines[:most], titles + 1)
    ]
    if titles and not settings.header_row:
        context.note(N_("Skipped {count:line|lines} above the table."), count=titles)
    layout = find_layout(head, settings, context)
    body = pa.chunked_array([lines[layout.first_line - 1 - titles :][:rows]], pa.string())
    columns = []
    for cells in islice(_cut(body, widths), layout.width):
        cells = pc.ascii_trim_whitespace(pc.replace_substring(cells, _FILLER, ""))
        columns.append(pc.if_else(pc.equal(cells, ""), None, cells))
    if not settings.widths:
        context.note(N_("Read as fixed-width text, with columns of {widths}."), widths=list(widths))
    numbers = range(layout.first_line, layout.first_line + len(body))
    raw = tidied([Batch(columns, numbers)], layout, settings, context)
    raw.decisions |= {"encoding": file.encoding, "separator": "fixed", "widths": tuple(widths)}
    return raw


def _cut(text: pa.ChunkedArray, widths: Sequence[int]) -> Iterator[pa.ChunkedArray]:
    """By halves, because each cut counts characters from the start of the text."""
    if len(widths) == 1:
        yield text
        return
    left, right = widths[: len(widths) // 2], widths[len(widths) // 2 :]
    yield from _cut(pc.utf8_slice_codeunits(text, 0, sum(left)), left)
    yield from _cut(pc.utf8_slice_codeunits(text, sum(left), sum(widths)), right)


def _cleaned(lines: list[str]) -> list[str]:
    return ["" if _RULE.fullmatch(line) else line for line in map(str.rstrip, lines)]


def _count_titles(lines: Sequence[str], settings: SourceSettings) -> int:
    """Titles would hide the gaps between columns. They are short, and have no such gaps."""
    if settings.header_row is not None:
        return max(settings.header_row - 1, 0)
    usual = median([len(line) for line in lines[:HEAD_LINES] if line] or [0])
    for count, (line, after) in enumerate(pairwise(lines[:10])):
        apart = not after and len(line) < usual
        if line and ("  " in line.strip() or not (apart or len(line) * 2 < usual)):
            return count
    return 0


def _measured(lines: list[str]) -> list[str]:
    """With a wide character as one place or as two, whichever lines the columns up better."""
    if not any(map(_WIDE.search, lines)):
        return lines

    def neatness(some: list[str]) -> tuple[int, int]:
        some = [line for line in some[:1000] if line]
        edges = [{word.start() for word in re.finditer(r"\S+", line)} for line in some]
        ends = [{word.end() for word in re.finditer(r"\S+", line)} for line in some]
        return -len(set().union(*edges)) - len(set().union(*ends)), -len(set(map(len, some)))

    return max(lines, [_WIDE.sub(rf"\g<0>{_FILLER}", line) for line in lines], key=neatness)


def _used(lines: Sequence[str], width: int) -> np.ndarray:
    used, step = np.zeros(width, bool), max(_CHARACTERS_AT_ONCE // width, 1)
    for start in range(0, len(lines), step):
        codes = np.array(lines[start : start + step], f"U{width}").view(np.uint32)
        used |= (codes.reshape(-1, width) > ord(" ")).any(axis=0)
    return used


def _widths(lines: Sequence[str]) -> list[int]:
    """Columns start after the places that are blank in every line."""
    width = max(map(len, lines), default=1)
    first, rest = _used(lines[:1], width), _used(lines[1:], width)
    edges = np.flatnonzero(np.diff(np.concatenate([[0], first | rest, [0]]))).tolist()
    runs = list(zip(edges[::2], edges[1::2], strict=True))
    # One space may lie inside a name or a value. Then one side has no heading, or no values.
    starts, headed = [0], bool(runs) and first[slice(*runs[0])].any()
    for (_start, end), (start, stop) in pairwise(runs):
        whole = first[start:stop].any() and rest[start:stop].any()
        if start - end > 1 or (whole and headed):
            starts.append(start)
            headed = False
        headed = headed or first[start:stop].any()
    return np.diff([*starts, width]).tolist()
