"""Finds the table in a grid of text, for text files and workbooks alike.

`headers.find_layout` holds the rules for the grid's first rows, and `tidied_batches` those for its
body: gaps and totals inside it, and remarks below.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise

from ponkan.streams.context import Context
from ponkan.streams.io.cells import SPACES, rows_matching
from ponkan.streams.io.grid import (
    BARE,
    FIGURE,
    LONGEST_REMARKS,
    Batch,
    Layout,
    Row,
    as_array,
    bare_pattern,
    is_label,
    joined,
)
from ponkan.streams.io.options import FirstRules, SourceSettings
from ponkan.streams.io.raw_table import RawTable, unique_names
from ponkan.streams.io.totals import labelled, total_lines
from ponkan.streams.language import N_
from ponkan.streams.lazy import np, pa

_LETTERS_COMPARED = 1000
_BARE_ENDS = " \t\r\n,;|-=_:"
_REMARK = re.compile(
    r"(?i)(notes?|(data )?sources?|[备附]?注释?|说明|(数据|资料)?来源|制表人?) ?\d? ?[:：]"
)
# No value of a table starts a short row like this.
_ASIDE = re.compile(r"[*#©※①]|[^\d:：]{2,30}[:：]")


def tidied(
    batches: Sequence[Batch], layout: Layout, settings: SourceSettings, context: Context
) -> RawTable:
    """What `tidied_batches` gives, as one table."""
    parts = [raw for raw, _ in tidied_batches(lambda _: batches, layout, settings, context)]
    whole = joined(
        [Batch([*raw.columns.values()], raw.lines) for raw in parts if raw.lines is not None]
    )
    columns = dict(zip(parts[0].columns, whole.columns, strict=True))
    return replace(parts[0], columns=columns, lines=whole.lines)


def tidied_batches(
    read: Callable[[Context], Iterable[Batch]],
    layout: Layout,
    settings: SourceSettings,
    context: Context,
) -> Iterator[tuple[RawTable, float]]:
    """The body without what is not data, in at least one part, each with the share read so far.

    `read` gives at least one batch. It is called again, with notes that go nowhere, by a rule
    that needs a pass of its own: for columns with no name, and for rows of totals.
    """
    quiet, naming = replace(context, notes=[]), Context()
    is_first, bare = isinstance(settings, FirstRules), bare_pattern(settings)
    places = _places_in_use(layout, (batch.columns for batch in read(quiet)), bare)
    layout = layout.only(places)
    names = unique_names(layout.names, naming)
    skips = settings.totals_and_remarks == "skip" and len(names) > 1 and not layout.has_baskets
    decisions: dict[str, object] = {
        "header_row": layout.header_line,
        "header_rows": len(layout.header),
    }
    decisions |= {"uneven_rows": "baskets"} if layout.has_baskets else {}

    def rows(context: Context) -> Iterator[Batch]:
        used = (replace(b, columns=[b.columns[place] for place in places]) for b in read(context))
        filled = _without_empty_rows(used, layout, bare, context)
        return _without_remarks(filled, skips and not is_first, context)

    @cache
    def totals(*places: int) -> list[int]:
        return total_lines(lambda: rows(quiet), places, context)

    skipped: list[int] = []
    for batch in rows(context):
        where = _label_places(batch, anywhere=not is_first) if skips and len(batch.lines) else ()
        if where and (found := labelled(batch, where)).any():
            found[:-1] &= not is_first
            found &= np.isin(batch.lines, totals(*where) if found.any() else [])
            skipped += as_array(batch.lines)[found].tolist()
            batch = batch.without(found)
        declared = {names[p]: {"label": label} for p, label in layout.labels.items()}
        columns = dict(zip(names, batch.columns, strict=True))
        yield RawTable(columns, True, batch.lines, dict(decisions), declared), batch.fraction
    if len(skipped) == 1:
        context.note(N_("Skipped line {line}, which holds totals."), line=skipped[0])
    elif skipped:
        context.note(N_("Skipped lines {lines}, which hold totals."), lines=skipped)
    context.notes += naming.notes


def _label_places(batch: Batch, anywhere: bool) -> list[int]:
    """Where a total's label may be: in the first two columns, or the last row's first words."""
    places = {0, 1} if anywhere else set()
    if batch.fraction == 1:
        last = ((column[-1].as_py() or "").strip(SPACES) for column in batch.columns)
        place = next((place for place, cell in enumerate(last) if is_label(cell)), 0)
        if labelled(Batch([batch.columns[place][-1:]], range(1)), [0]).any():
            places.add(place)
    return sorted(places)


def _places_in_use(
    layout: Layout, batches: Iterable[list[pa.ChunkedArray]], bare: str
) -> list[int]:
    """The columns that have a name or a value. Reads no more batches than it must."""
    empty, rest = [place for place, name in enumerate(layout.names) if not name], iter(batches)
    while empty and (columns := next(rest, None)):
        empty = [place for place in empty if _is_empty(columns[place], bare).all()]
    places = list(range(layout.width))
    for place in reversed(empty):
        # Without a header, a column's position is its name.
        if len(places) == 1 or not (layout.header_line or place == places[-1]):
            break
        del places[place]
    return places


def _without_empty_rows(
    batches: Iterable[Batch], layout: Layout, bare: str, context: Context
) -> Iterator[Batch]:
    """Repeats of the header go too."""
    count = 0
    for batch in batches:
        columns = batch.columns
        if len(columns) == 1:  # There an empty line is a gap, and "" a missing value.
            yield batch.without(columns[0].is_null().to_numpy())
            continue
        dropped = _rows_where(columns, lambda column, _place: _is_empty(column, bare))
        for row in layout.header:
            repeats = _rows_where(columns, partial(_repeats, row)) & ~dropped
            dropped, count = dropped | repeats, count + int(repeats.sum())
        yield batch.without(dropped)
    if count:
        context.note(N_("Skipped {count:row|rows} that repeat the header."), count=count)


def _is_empty(column: pa.ChunkedArray, bare: str) -> np.ndarray:
    return column.is_null().to_numpy() | rows_matching(column, bare, _BARE_ENDS, _BARE_ENDS)


def _repeats(header: list[str], column: pa.ChunkedArray, place: int) -> np.ndarray:
    if not (text := header[place]):
        return _is_empty(column, BARE)
    pattern = "".join(f"\\x{{{ord(letter):x}}}" for letter in text[:_LETTERS_COMPARED])
    whole = "$" * (len(text) <= _LETTERS_COMPARED)
    return rows_matching(column, f"^ *{pattern}{whole}", " " + text[0], text[-1])


def _rows_where(
    columns: list[pa.ChunkedArray], test: Callable[[pa.ChunkedArray, int], np.ndarray]
) -> np.ndarray:
    """The rows whose every cell passes. The first column usually settles it."""
    rows = test(columns[0], 0)
    for place in range(1, len(columns)):
        if not rows.any():
            break
        rows = rows & test(columns[place], place)
    return rows


def _without_remarks(batches: Iterable[Batch], skips: bool, context: Context) -> Iterator[Batch]:
    """Only the last batch has the fraction 1. Raises the fault of any row that is no remark."""
    held: Batch | None = None  # until it is known whether it is the last
    for batch in batches:
        is_sparse = batch.faults or batch.columns[-1].null_count == len(batch.lines)
        may_go_on = is_sparse and len(batch.lines) < LONGEST_REMARKS
        if held is not None and (may_go_on or not len(held.lines)):
            batch = joined([held, batch])
        elif held is not None:
            yield replace(_sound(held), fraction=min(held.fraction, 0.999))
        held = batch
    assert held is not None
    # The first cells rule most tables out.
    firsts = held.columns[0][-LONGEST_REMARKS - 1 :].to_pylist() if skips else []
    lines = as_array(held.lines[len(held.lines) - len(firsts) :]).tolist()
    if firsts and (
        held.faults
        or lines[-1] - lines[0] >= len(lines)
        or any(_REMARK.match((cell or "").strip()) for cell in firsts)
    ):
        ends = zip(*(column[-len(firsts) :].to_pylist() for column in held.columns), strict=True)
        tail = [(line, [cell or "" for cell in row]) for line, row in zip(lines, ends, strict=True)]
        if start := start_of_remarks(tail, context, held.faults):
            faults = {line: fault for line, fault in held.faults.items() if line < start}
            held = replace(held.without(as_array(held.lines) >= start), faults=faults)
    yield replace(_sound(held), fraction=1)


def _sound(batch: Batch) -> Batch:
    if batch.faults:
        raise batch.faults[min(batch.faults)]
    return batch


def start_of_remarks(tail: Sequence[Row], context: Context, uneven: Collection[int] = ()) -> int:
    """The line from which a grid's last filled rows are words alone, set apart or opening like a
    remark; 0 if there is none. A separator in a remark may have made its row `uneven`."""
    start = 0
    for (above, _), (line, cells) in reversed(list(pairwise(tail))):
        text, *others = (cell.strip(SPACES) for cell in cells)
        opens = _REMARK.match(text) or (line in uneven and _ASIDE.match(text))
        is_prose = line in uneven and (opens or not any(map(FIGURE.fullmatch, others)))
        if not is_label(text) or (any(others) and not is_prose):
            break
        if opens or (line - above > 1 and len(cells) > 2 and len(text) > 10):
            start = line
    if start:
        context.note(N_("Skipped the remarks below the table, from line {line}."), line=start)
    return start
