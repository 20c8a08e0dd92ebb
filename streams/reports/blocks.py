"""What reports are made of. Text in blocks is already translated, and is never markup."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from ponkan.streams.conditions import Test
from ponkan.streams.language import _
from ponkan.streams.reports.axes import Axis
from ponkan.streams.reports.offers import Chooser, Offer
from ponkan.streams.values import labelled, plain, spoken

if TYPE_CHECKING:
    from ponkan.streams.data import Data
    from ponkan.streams.schema import Value

ROWS_ON_PAGES = 100
_MOST_EXACT_CELLS = 400


class Block:
    """A part of a report. To make a new kind, subclass this and write `plainer`.

    Each medium keeps a registry of the kinds that it can draw: `draw.register` in `terminal`,
    `html`, `pdf`, `word` and `workbook`, and `draws` in the desktop. It draws a subclass as its
    parent, and in place of any other kind it draws the plainer blocks.
    """

    def plainer(self) -> Sequence[Block]:
        """The same content as blocks of other kinds, such as `Text`, `Table` and `Chart`."""
        raise NotImplementedError(f"{type(self).__name__} does not say how it is to be drawn")


@dataclass(frozen=True)
class Percent:
    """A share from 0 to 1, shown as 84.07% and still a number in a spreadsheet."""

    share: float


class InWords(str):
    """Text that stands in a figure's place. A program gets the `figure`."""

    figure = float("nan")


# None is a figure that is undefined; use "" for a cell that is merely empty.
Cell = str | int | float | Percent | None


def probability_cell(probability: float) -> Cell:
    """A p-value for a table. One that is too small for a float is still not zero."""
    if probability != 0:
        return probability
    tiny = InWords("< 1e-300")
    tiny.figure = 0.0
    return tiny


def p_text(p: Cell) -> str:
    """A p-value for a sentence, with the figure that a table gives: "p = 0.032"."""
    return f"p {probability_cell(0)}" if p == 0 else f"p = {cell_text(p)}"


def cell_text(cell: Cell) -> str:
    """A cell as text: percentages to two decimals, other figures to three, no trailing zeros."""
    if isinstance(cell, Percent):
        if cell.share != cell.share:
            return _("undefined")
        return f"{cell.share * 100:.2f}".rstrip("0").rstrip(".") + "%"
    if cell is None or cell != cell:
        return _("undefined")
    if isinstance(cell, float):
        if cell and not 0.01 <= abs(cell) < 1e15:
            return f"{cell:.3g}"
        return f"{cell + 0.0:,.3f}".rstrip("0").rstrip(".")
    if isinstance(cell, str):
        return cell  # as it is, for it may be a thumbnail
    return f"{cell:,}" if type(cell) is int else str(cell)


def rounded_alike(cells: Iterable[Cell]) -> Callable[[Cell], str]:
    """`cell_text` for a column with these cells, keeping the zeros that line its figures up."""
    places: dict[type, int] = {Percent: 0, float: 0}

    def kind_of(cell: Cell) -> type | None:
        if isinstance(cell, Percent):
            return Percent if cell.share == cell.share else None
        if not isinstance(cell, float) or not abs(cell) < 1e15:
            return None
        return float if abs(cell) >= 0.01 or cell == round(cell, 3) else None

    for cell in cells:
        if kind := kind_of(cell):
            places[kind] = max(places[kind], len(cell_text(cell).rstrip("%").partition(".")[2]))

    def text(cell: Cell) -> str:
        short, kind = cell_text(cell), kind_of(cell)
        if kind is None or not places[kind]:
            return short
        whole, _point, decimals = short.rstrip("%").partition(".")
        return f"{whole}.{decimals.ljust(places[kind], '0')}" + "%" * (kind is Percent)

    return text


@dataclass(frozen=True)
class Text(Block):
    """A paragraph. A verdict or a warning stands on a tinted ground, and an aside is grey."""

    text: str
    tone: Literal["plain", "verdict", "warning", "aside"] = "plain"
    # The node that a warning is about, which the desktop offers to move below the Partition.
    early_learner: str = ""


@dataclass(frozen=True)
class Table(Block):
    """Rows of text and figures under column headings. For rows of data, use `Rows`."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    # "exact" prints every digit; "bars" draws a bar behind each figure.
    look: Literal["plain", "exact", "bars"] = "plain"
    offers: Sequence[Offer] = ()
    chooser: Chooser | None = None
    # The desktop sorts it by any column. Each holds only text or only figures; it has no chooser.
    sortable: bool = False

    def printed(self) -> list[list[str]]:
        """The rows as every medium writes them: rounded alike in each column, unless exact."""

        def exact(cell: Cell) -> str:
            return str(cell) if isinstance(cell, float) else cell_text(cell)

        columns = zip(*self.rows, strict=True)
        texts = (map(exact if self.look == "exact" else rounded_alike(c), c) for c in columns)
        return list(map(list, zip(*texts, strict=True)))

    def in_brief(self) -> Table | Text:
        """The table, or a pointer to it if it has too many weights for a terminal or paper."""
        if self.look != "exact" or len(self.rows) * len(self.columns) <= _MOST_EXACT_CELLS:
            return self
        text = _("The table “{title}” is in the HTML and Excel reports.", title=self.title)
        return Text(text, "aside")

    def bar_lengths(self) -> list[list[float]]:
        """Each cell's bar, from 0 to 1: a percentage as it is, or a number against the largest."""
        sizes = [abs(cell) for row in self.rows for cell in row if isinstance(cell, float)]
        largest = max(sizes, default=0) or 1

        def length(cell: Cell) -> float:
            if isinstance(cell, Percent):
                return cell.share
            return abs(cell) / largest if isinstance(cell, float) else 0

        return [[length(cell) for cell in row] for row in self.rows]

    def holds_text(self) -> list[bool]:
        """For each column, whether it holds text, which is set left, and not figures."""
        return [
            all(isinstance(row[at], str) for row in self.rows[:50])
            for at in range(len(self.columns))
        ]


Figures = Literal["counts", "rows", "columns"]


def tallied(counts: Iterable[float]) -> float:
    """The sum, to the two decimals that weighted counts have."""
    return round(sum(counts), 2)


@dataclass(frozen=True)
class Matrix(Block):
    """Counts of rows by two fields; whoever draws it adds the totals."""

    row_field: str
    column_field: str
    row_values: Sequence[Value | None]
    column_values: Sequence[Value | None]
    counts: Sequence[Sequence[float]]  # whole, unless rows have weights
    title: str = ""
    # Rows are actual values and columns predicted ones, so the diagonal is right.
    confusion: bool = False
    # What all the counted rows share, such as their partition.
    within: Mapping[str, Value] = field(default_factory=dict)
    # What the cells show: counts, or percentages of each row or column. The reader's choice.
    figures: Figures = "counts"
    value_labels: Sequence[tuple[Value, str]] = ()
    column_labels: Sequence[tuple[Value, str]] | None = None  # where they are not the rows'
    offers: Sequence[Offer] = ()

    def named(self, value: Value | None) -> str:
        return labelled(value, self.value_labels)

    def column_named(self, value: Value | None) -> str:
        return labelled(
            value, self.value_labels if self.column_labels is None else self.column_labels
        )

    def selection(self, row: int, column: int) -> dict[str, Value | None]:
        """The values, by field, that the node's input rows behind one cell have."""
        return {
            **self.within,
            self.row_field: self.row_values[row],
            self.column_field: self.column_values[column],
        }

    def with_totals(self) -> Table:
        """The counts as a table, with a row and a column of totals."""
        rows: list[list[Cell]] = [
            [self.named(value), *counts, tallied(counts)]
            for value, counts in zip(self.row_values, self.counts, strict=True)
        ]
        totals = [tallied(column) for column in zip(*self.counts, strict=True)]
        rows.append([_("Total"), *totals, tallied(totals)])
        corner = _("Actual \\ predicted") if self.confusion else self.row_field
        return Table(
            [corner, *map(self.column_named, self.column_values), _("Total")], rows, self.title
        )

    def plainer(self) -> Sequence[Block]:
        return [self.with_totals()]


# A place in the palette, a place from 0.0 to 1.0 along the scale of shades, or a neutral.
Colour = int | float | Literal["ink", "other", "null"]


@dataclass(frozen=True)
class Series:
    """One set of marks in a chart. Its lines and points may be numpy arrays of any length."""

    kind: Literal[
        "line", "points", "bars", "heat", "boxes", "segments", "discs", "wedges", "labels"
    ]
    x: Sequence[Any]
    y: Sequence[Any]
    name: str = ""
    # For "heat": the value of the cell at each x and y, which are whole numbers from 0.
    # For "points" and "boxes", a value to shade by; for "segments" and "discs", a weight from 0
    # to 1; for "wedges", the share of the circle; for "labels", the angle at which each stands off.
    z: Sequence[float] = ()
    # The far corners of "boxes", and the far ends of "segments". "wedges" of the unit circle run
    # clockwise from x and y to here.
    x_end: Sequence[float] = ()
    y_end: Sequence[float] = ()
    colour: Colour | None = None  # or else the palette's next
    dashed: bool = False
    # For each item: what pointing at it says (a label's text), and the rows that it stands for.
    tips: Sequence[str] = ()
    tests: Sequence[Mapping[str, Test]] = ()
    pale: bool = False  # "boxes" that other marks must show through
    # For each of the "points": which of the `SHAPES` it has, and its size from 0 to 1.
    shapes: Sequence[int] = ()
    sizes: Sequence[float] = ()


SHAPES = "o^sDvPX*<>"  # as matplotlib names them
MOST_DOTS = 5000  # more points in view are drawn as a cloud, with neither shape nor size


@dataclass(frozen=True)
class Key:
    """A line of a chart's legend that explains a shape or a size."""

    name: str
    shape: int = 0
    size: float | None = None


@dataclass(frozen=True)
class Chart(Block):
    """A plot of one or more `Series` on a pair of axes. `reports.charts` draws it."""

    series: Sequence[Series]
    title: str = ""
    x_label: str = ""
    y_label: str = ""
    x_axis: Axis = field(default_factory=Axis)
    y_axis: Axis = field(default_factory=Axis)
    # What the colours tell apart, and the scale of points that are shaded.
    legend: str = ""
    shades: Axis = field(default_factory=Axis)
    height: int = 300
    has_axes: bool = True
    # Stands for long series that stay in the desktop's worker.
    handle: str = ""
    offers: Sequence[Offer] = ()
    keys: Sequence[Key] = ()
    # What all the rows in one panel of several share.
    within: Mapping[str, Test] = field(default_factory=dict)


@dataclass(frozen=True)
class Picture(Block):
    """A ready-made PNG image."""

    png: bytes
    # Stands in for it where pictures cannot be seen.
    description: str


@dataclass(frozen=True)
class Rows(Block):
    """Data of any length. The desktop pages through it; other renderers show its start."""

    data: Data

    def start(self, count: int) -> Table:
        """The first `count` rows, titled with how many there are in all."""
        frame = self.data.span(0, count).frame
        rows = [[spoken(plain(cell)) for cell in row] for row in frame.itertuples(index=False)]
        title = _("{shown} of {count:row|rows}", shown=len(rows), count=len(self.data))
        return Table(list(frame.columns), rows, title)

    def plainer(self) -> Sequence[Block]:
        return [self.start(ROWS_ON_PAGES)]


@dataclass(frozen=True)
class Beside(Block):
    """Blocks to set side by side where there is room."""

    blocks: Sequence[Block]

    def plainer(self) -> Sequence[Block]:
        return self.blocks


@dataclass(frozen=True)
class Section(Block):
    """Blocks under a heading."""

    title: str
    blocks: Sequence[Block]
    # Starts folded, where the reader can unfold it.
    folded: bool = False


def walk(blocks: Sequence[Block]) -> Iterator[Block]:
    """Every block in reading order, those inside sections too."""
    for block in blocks:
        yield block
        if isinstance(block, Section | Beside):
            yield from walk(block.blocks)
