"""The top of a table: titles, the rows that name its columns, and those that describe them."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest

from ponkan.streams.context import Context
from ponkan.streams.errors import StreamError
from ponkan.streams.io.cells import MISSING_WORDS, SPACES
from ponkan.streams.io.grid import FIGURE, Layout, Row, is_bare, is_label, reach
from ponkan.streams.io.item_lists import are_item_lists, item_places
from ponkan.streams.io.options import FirstRules, SourceSettings
from ponkan.streams.language import N_, _

_YEAR = re.compile(r"(19|20)\d\d([-/]\d\d?){0,2}")
_ROWS_COMPARED, _COLUMNS_COMPARED = 30, 200
_MOST_HEADER_ROWS = 5
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId""")
_TYPE = re.compile(
    r"(?i)[cdst]|continuous|discrete|string|text|time|date(time)?|numeric|number|nominal|ordinal"
    r"|categorical|int(eger)?(32|64)?|float(32|64)?|real|double|bool(ean)?|object|str"
    r"|<(int|dbl|chr|fct|lgl|date)>|(数值|字符|文本|日期|整数|分类|连续|离散)型?"
)
_ROLE = re.compile(r"(?i)[cmiw]|class|meta|ignore|weight|target|input|id|none|输入|目标")
_AMOUNT = re.compile(r"[<>≤≥~约]|\d(?!\d*[.、)] ?\D\D)")  # but not a question's number
# Words that stand in a record for a figure that it lacks.
_EXCUSE = re.compile(
    r"(?i)unknown|refused|declined|absent|other|pending|tb[acd]|n\.?d\.?|trace|no(t| answer)\b.*"
    r"|don.t know|[缺免缓]考|缺席|请假|未[知填测答检].{0,2}"
    r"|不(详|知道|清楚|适用)|拒绝?回?答|暂?无|其他|保密"
)
_ITEM_HEADING = re.compile(r"(?i)items?|products?|baskets?|transactions?|(购买)?商品(名称|列表)?")


def find_layout(head: Sequence[Row], settings: SourceSettings, context: Context) -> Layout:
    """Find the header, or that there is none. `head` is the grid's start, empty rows included."""
    header_row, is_first = settings.header_row, isinstance(settings, FirstRules)

    def trim(cell: str) -> str:
        is_kept = cell[:1].isalnum() or is_first or not is_bare(cell)
        return cell.strip(SPACES) if is_kept else ""

    trimmed = ((line, list(map(trim, cells))) for line, cells in head)
    rows = [(line, cells) for line, cells in trimmed if any(cells) and line >= (header_row or 0)]
    if header_row and not (rows and rows[0][0] == header_row):
        raise StreamError(
            _("Line {line} holds no column names. Choose another Header row.", line=header_row)
        )
    if not rows:
        raise StreamError(_("The file is empty."))
    if not is_first and (layout := _as_baskets(rows, settings, context)):
        return layout
    top = 0 if header_row else _count_titles(rows)
    first, *below = [cells for _line, cells in rows[top : top + 1 + _ROWS_COMPARED]]
    usual = Counter(map(len, below or [first])).most_common(1)[0][0]
    is_named = header_row or (header_row is None and settings.header_rows)
    if not (is_named or (header_row is None and _is_header(first, below))):
        _note_titles(rows, top, context)
        if header_row is None:
            context.note(
                N_("The first row looks like data, so the columns are called field1, field2…")
            )
        return Layout([""] * usual, 0, rows[top][0])

    top, named, end = (top, top + 1, top + 1) if is_first else _span(rows, top, settings)
    _note_titles(rows, top, context)
    grid = [cells for _line, cells in rows[top : end + _ROWS_COMPARED]]
    header, below = grid[: end - top], grid[end - top :]
    first, labels = _names(header[: named - top], header[named - top :])
    # Rows may end in a separator that the header lacks, but not in values that it lacks.
    spare = usual > len(first) and all(reach(cells) <= len(first) for cells in below)
    width = usual if spare or reach(first) <= usual < len(first) else len(first)
    if len(below) > 1 and _counts_rows(below) and {reach(r) for r in below} == {len(first) + 1}:
        first, width = ["", *first], len(first) + 1  # R writes row names with no heading.
    if len(header) > 1:
        context.note(
            N_(
                "Lines {first} to {last} are read as the header, which gives the fields their "
                "names and labels. If that is wrong, set Rows in the header."
            ),
            first=rows[top][0],
            last=rows[end - 1][0],
        )
    if not settings.header_rows and len(below) > 2 and _is_units(below[0], below[1:]):
        context.note(N_("Skipped line {line}, which holds units."), line=rows[end][0])
        end += 1
    first, *header = ((cells + [""] * width)[:width] for cells in (first, *header))
    names = [unicodedata.normalize("NFC", name) for name in first]
    start = rows[end][0] if end < len(rows) else head[-1][0] + 1
    return Layout(names, rows[top][0], start, header, labels)


def _note_titles(rows: Sequence[Row], count: int, context: Context) -> None:
    if count:
        context.note(N_("Skipped {count:line|lines} above the table."), count=rows[count][0] - 1)


def _as_baskets(rows: Sequence[Row], settings: SourceSettings, context: Context) -> Layout | None:
    """Lists of items have no usual length to tell titles by, and their header may be an item."""
    grid = [cells if cells[-1] else cells[: reach(cells)] for _line, cells in rows]
    (first, *rest), is_chosen = grid, settings.uneven_rows == "baskets"
    if not is_chosen:
        if settings.uneven_rows != "stop" or len(set(map(len, rest))) < 2:
            return None
        others = rest if len(rest) > _ROWS_COMPARED else grid
        columns = list(zip_longest(*([cell or None for cell in row] for row in others)))
        places = item_places(columns)
        items = list(zip(*(columns[place] for place in places), strict=True))
        # A table of numbers with a few short rows is more often a broken one.
        is_worded = any(is_label(cell) for row in items[1:] for cell in row if cell)
        if len(places) < len(columns) - 1 or not (is_worded or len(set(map(len, rest))) > 3):
            return None
        if not are_item_lists(items):
            return None
    width, is_ragged = max(map(len, grid)), len({len(cells) for _line, cells in rows}) > 1
    is_headed = bool(settings.header_row)
    if settings.header_row is None:
        is_new = set(first).isdisjoint(cell for row in rest if row != first for cell in row)
        is_numbered = len(first) > 1 and len({re.sub(r"\d+$", "", cell) for cell in first[1:]}) == 1
        is_numbered = is_numbered and first[-1].endswith((str(len(first) - 1), str(len(first))))
        is_headed = is_new and bool(
            is_numbered or _ITEM_HEADING.fullmatch(first[-1]) or len(first) == width > 2
        )
    if is_headed and len(first) == width and not (is_ragged or is_chosen):
        return None
    context.note(
        N_(
            "Each line is read as a basket of items. If the file is a table, set the Header row "
            "and Uneven rows."
        )
    )
    names, line = (first if is_headed else [""]), rows[0][0]
    layout = Layout(names, line * is_headed, line + is_headed, [names] * is_headed, {}, True)
    return layout.widened(max(len(cells) for _line, cells in rows))


def _span(rows: Sequence[Row], top: int, settings: SourceSettings) -> tuple[int, int, int]:
    """From one row of names: where the header starts, where its names end, and where it ends."""
    grid, count = [cells for _line, cells in rows], settings.header_rows
    named = top + 1
    while top and named - top < (count or _MOST_HEADER_ROWS):
        upper, names = grid[top - 1], _names(grid[top:named], [])[0]
        is_title = _filled(upper) < 2 or any(re.search("[:：]", cell) for cell in upper)
        more = len(set(_names(grid[top - 1 : named], [])[0]) - {""}) > len(set(names) - {""})
        is_group = more or upper[0] == names[0] != "" or count
        if is_title or rows[top][0] - rows[top - 1][0] > 1 or not is_group:
            break
        top -= 1
    limit = min(top + (count or _MOST_HEADER_ROWS), len(grid))
    while named < limit:
        names, lower = _names(grid[top:named], [])[0], grid[named]
        below = grid[named + 1 :][:_ROWS_COMPARED]
        if not (_open_places(names, lower) if count else _completes(names, lower, below)):
            break
        named += 1
    if count:
        return top, named, limit
    # What a program wrote under the names shows that the rows above it are no data either.
    end = named
    for row in range(named, limit):
        below = grid[row + 1 :][:_ROWS_COMPARED]
        if _is_import_ids(grid[row]) or (
            row == end and (_is_declaration(grid, row, below) or _describes(grid[row], below))
        ):
            end = row + 1
    return top, named, end


def _names(
    naming: Sequence[list[str]], describing: Sequence[list[str]]
) -> tuple[list[str], dict[int, str]]:
    """The lowest headings or, if those repeat, each with the ones that span it. Also the labels."""
    if len(naming) == 1 and not describing:
        return naming[0], {}
    paths: list[list[str]] = []
    for cells in zip_longest(*naming, fillvalue=""):
        before = paths[-1] if paths and len(set(filter(None, paths[-1]))) > 1 else []
        depth = next((depth for depth, cell in enumerate(cells) if cell), 0)
        paths.append([*before[:depth], *cells[depth if before else 0 :]])
    parts = [[" ".join(cell.split()) for cell in dict.fromkeys(path) if cell] for path in paths]
    whole = [" ".join(own) for own in parts]
    names = [own[-1] if own else "" for own in parts] if len(naming) > 1 else naming[0]
    if len(naming) > 1 and (
        len(set(names) - {""}) < _filled(names) or any(map(FIGURE.fullmatch, names))
    ):
        names = whole
    labels = whole if len(naming) > 1 else []
    for row in describing:
        if not (_is_import_ids(row) or _all_match(row, _TYPE, 0.8) or _all_match(row, _ROLE)):
            labels = row
            break
    pairs = enumerate(zip(names, labels, strict=False))
    return names, {place: label for place, (name, label) in pairs if label and label != name}


def _open_places(names: list[str], lower: list[str]) -> list[int]:
    """Where a heading is lacking or repeated, and the row below has one."""
    uses, pairs = Counter(names), enumerate(zip_longest(names, lower, fillvalue=""))
    return [
        place for place, (name, cell) in pairs if place and cell and (not name or uses[name] > 1)
    ]


def _completes(names: list[str], lower: list[str], below: Sequence[list[str]]) -> bool:
    """Whether a row gives the headings that those above it leave open."""
    places = _open_places(names, lower)[:_COLUMNS_COMPARED]
    if not (places and below) or any(lower[place][0] in "([（" for place in places):
        return False
    if not all(_is_heading(lower, place, below) for place in _filled_places(lower)):
        return False
    is_spanned = lower[0] in ("", names[0]) and bool(names[0]) and all(row[0] for row in below)
    return is_spanned or all(_holds_figures(below, place) for place in places)


def _is_heading(row: list[str], place: int, below: Sequence[list[str]]) -> bool:
    if _YEAR.fullmatch(row[place]):
        return not any(map(_YEAR.fullmatch, _column(below, place)))
    return is_label(row[place])


def _filled_places(row: list[str]) -> list[int]:
    return [place for place, cell in enumerate(row[:_COLUMNS_COMPARED]) if cell]


def _all_match(row: list[str], pattern: re.Pattern[str], share: float = 1) -> bool:
    return sum(bool(pattern.fullmatch(cell)) for cell in row) >= share * _filled(row)


def _is_import_ids(row: list[str]) -> bool:
    return bool(_IMPORT_ID.match(row[0]))


def _is_declaration(grid: Sequence[list[str]], at: int, below: Sequence[list[str]]) -> bool:
    """Whether a row gives the columns' types or, under such a row, their roles."""
    row, places = grid[at], _filled_places(grid[at])
    # The next row may give roles, by the same letters.
    if len(below) < 2 or any(row[place] in _column(below[1:], place) for place in places):
        return False
    if _all_match(grid[at - 1], _TYPE, 0.8) and _all_match(row, _ROLE):
        return True
    is_sure = any(len(row[p]) > 1 or _holds_figures(below, p) for p in places)
    return len(places) > 1 and is_sure and _all_match(row, _TYPE, 0.8)


def _describes(row: list[str], below: Sequence[list[str]]) -> bool:
    """Whether a row is questions or other words for the columns: unlike the rest in every column
    that can tell, and in enough of them not to be one odd record."""
    places = _filled_places(row)
    if len(below) < 3 or len(places) < min(reach(below[0]), _COLUMNS_COMPARED):
        return False
    if _is_units(row, below) and all(len(cell) < 5 or cell[0] in "([（" for cell in row if cell):
        return False
    if not all(is_label(row[p]) and not _AMOUNT.match(row[p]) for p in places):
        return False
    if any(_EXCUSE.fullmatch(row[place]) for place in places):
        return False
    columns = {place: _column(below, place) for place in places}
    if len({row[p] for p in places}) < len(places) or any(row[p] in columns[p] for p in places):
        return False
    figures = {place for place in places if _holds_figures(below, place)}
    sets = {place for place, cells in columns.items() if 0 < len(set(cells)) * 2 <= len(cells)}
    asks = sum(row[place].endswith(("?", "？")) for place in figures | sets)
    return (bool(figures) or asks > 1) and len(figures | sets) + asks >= min(max(len(places), 2), 3)


def _filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _column(rows: Sequence[list[str]], place: int) -> list[str]:
    cells = (row[place] for row in rows if place < len(row))
    return [cell for cell in cells if cell and cell.lower() not in MISSING_WORDS]


def _holds_figures(rows: Sequence[list[str]], place: int) -> bool:
    cells = _column(rows, place)
    return sum(bool(FIGURE.fullmatch(cell)) for cell in cells) * 2 > len(cells)


def _counts_rows(rows: Sequence[list[str]]) -> bool:
    return [row[0] for row in rows] == [str(number + 1) for number in range(len(rows))]


def _count_titles(rows: Sequence[Row]) -> int:
    """How many rows stand above the table: comments, or sparse rows that a fuller one follows."""
    grid = [cells for _line, cells in rows]
    remarks = next((n for n, row in enumerate(grid) if not row[0].startswith("#")), 0)
    usual = Counter(map(len, grid[remarks:])).most_common(1)[0][0]
    # One line such as "#,name,age" is the header itself.
    if remarks and len(grid[remarks - 1]) == usual and _filled(grid[remarks - 1]) * 2 > usual:
        remarks -= 1
    full = max(map(_filled, grid[remarks:]))
    count = next(n for n in range(remarks, len(grid)) if _filled(grid[n]) * 2 > full)
    below = grid[count + 1 : count + 1 + _ROWS_COMPARED]
    if count > remarks and not (below and _is_header(grid[count], below)):
        # With no header after it, the last sparse row is the header, or is data.
        apart = rows[count][0] - rows[count - 1][0] > 1 and _filled(grid[count - 1]) == 1
        figures = (n for n in range(remarks, count) if FIGURE.fullmatch(max(grid[n])))
        return next(figures, count if apart else count - 1)
    if len(below) > 1 and _names_groups(grid[count], below[0], below[1:]):
        return count + 1
    return count


def _names_groups(upper: list[str], lower: list[str], below: Sequence[list[str]]) -> bool:
    fuller = bool(upper[0]) and _filled(upper) < _filled(lower) and all(map(is_label, lower))
    return fuller and any(_holds_figures(below, place) for place in range(len(lower)))


def _is_header(row: list[str], below: Sequence[list[str]]) -> bool:
    """A first row is a header unless it looks like the rows below it."""
    below = [other for other in below if other != row]
    places = range(min(len(row), _COLUMNS_COMPARED))
    if any(is_label(row[place]) and _holds_figures(below, place) for place in places):
        return True
    figures = [place for place in places if FIGURE.fullmatch(row[place])]
    if not figures:
        recurring = sum(row[place] in _column(below, place) for place in places)
        return recurring < 2 or recurring * 2 <= len(places)
    if not any(_holds_figures(below, place) for place in figures):
        return bool(below)
    # Columns may be named by years, or numbered.
    years_below = (_YEAR.fullmatch(cell) for place in figures for cell in _column(below, place))
    if all(_YEAR.fullmatch(row[place]) for place in figures) and not any(years_below):
        return True
    numbers = [int(row[place]) for place in figures if re.fullmatch(r"\d{1,9}", row[place])]
    in_steps = len(numbers) == len(figures) > 2 and all(b == a + 1 for a, b in pairwise(numbers))
    return in_steps and (numbers[0] == 0 or (len(numbers) > 3 and is_label(row[0])))


def _is_units(row: list[str], below: Sequence[list[str]]) -> bool:
    filled = _filled_places(row)
    if any(row[place][0].isdecimal() for place in filled):
        return False
    units = [place for place in filled if _holds_figures(below, place)]
    others = (row[place] for place in filled if place not in units)
    return (
        # One long word on its own, such as "unknown", is a value.
        (len(units) > 1 or any(len(row[place].strip("()[]（）")) <= 4 for place in units))
        and all(is_label(row[p]) or row[p] == "-" for p in units)
        and not any(re.search(r"\d\d|^#.", row[place]) for place in units)
        and all(cell in ("-", "没有单位") or cell[0] in "([（" for cell in others)
    )
