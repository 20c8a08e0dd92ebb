"""A grid of text as the table finder sees it, whether it came from a text file or a sheet."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ponkan.streams.errors import StreamError
from ponkan.streams.io.cells import MISSING_WORDS
from ponkan.streams.io.options import FirstRules, SourceSettings
from ponkan.streams.lazy import np, pa

Row = tuple[int, list[str]]  # its line, and its cells

FIGURE = re.compile(
    r"[-+−(]?[$€£¥￥]?[.,]?\d[-\d.,:/ \xa0\u202f]*([eE][-+]?\d+|T[\d:.Z+-]+)?[%)€]?"
)
# A cell of bare separators, as saving with another separator leaves, or a ruled line.
BARE = r"^([\s,;|]*|\s*:?[-=_]{3,}:?\s*)$"
HEAD_LINES = 100  # in which the header is sought
LONGEST_REMARKS = 30  # rows below a table


@dataclass(frozen=True)
class Layout:
    """Where a table starts, and what its columns are called. Lines count from 1."""

    names: list[str]  # one for each column, empty where there is none
    header_line: int  # 0 if there is no header
    first_line: int
    header: Sequence[list[str]] = ()  # its rows, as they stand
    labels: Mapping[int, str] = field(default_factory=dict)  # by place
    has_baskets: bool = False  # Each row is a list of items, of any length.

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def named_width(self) -> int:
        """Without the columns that a separator at the end of a line makes."""
        return reach(self.names) or self.width

    def only(self, places: Sequence[int]) -> Layout:
        """With just these columns."""
        return replace(
            self,
            names=[self.names[place] for place in places],
            header=[[row[place] for place in places] for row in self.header],
            labels={new: self.labels[old] for new, old in enumerate(places) if old in self.labels},
        )

    def widened(self, width: int) -> Layout:
        """With columns of no name added, up to this many in all."""
        more = [""] * (width - self.width)
        return replace(self, names=self.names + more, header=[row + more for row in self.header])


@dataclass(frozen=True)
class Batch:
    """Some rows from below the header, as columns of text in which an empty cell is null."""

    columns: list[pa.ChunkedArray]
    lines: range | np.ndarray  # on which each row starts
    fraction: float = 1  # of the file, up to the batch's end
    # By line, what is wrong with the rows that were cut or filled to fit, unless they are remarks.
    faults: Mapping[int, StreamError] = field(default_factory=dict)

    def without(self, rows: np.ndarray) -> Batch:
        """The other rows."""
        if not rows.any():
            return self
        columns = [column.filter(pa.array(~rows)) for column in self.columns]
        return replace(self, columns=columns, lines=as_array(self.lines)[~rows])


def joined(batches: Sequence[Batch]) -> Batch:
    """The rows of one batch after another."""
    full = [batch for batch in batches if len(batch.lines)] or batches[:1]
    if len(full) == 1:
        return full[0]
    columns = [
        pa.chunked_array([chunk for part in parts for chunk in part.chunks], pa.string())
        for parts in zip(*(batch.columns for batch in full), strict=True)
    ]
    faults = {line: fault for batch in full for line, fault in batch.faults.items()}
    return Batch(columns, joined_lines([batch.lines for batch in full]), full[-1].fraction, faults)


def joined_lines(each: Sequence[range | np.ndarray]) -> range | np.ndarray:
    """From one or more runs of line numbers, none of them empty."""
    span = range(each[0][0], each[-1][-1] + 1)
    return span if len(span) == sum(map(len, each)) else np.concatenate([*map(as_array, each)])


def as_array(lines: range | np.ndarray) -> np.ndarray:
    """Line numbers that a mask can choose from."""
    return np.arange(lines.start, lines.stop) if isinstance(lines, range) else lines


def bare_pattern(settings: SourceSettings) -> str:
    """What a cell that counts as empty matches."""
    return r"^\s*$" if isinstance(settings, FirstRules) else BARE


def is_bare(cell: str) -> bool:
    """Whether a cell is empty but for separators."""
    return not cell[:1].isalnum() and bool(re.match(BARE, cell))


def reach(cells: Sequence[str]) -> int:
    """How many cells there are up to the last that is filled."""
    return next((place + 1 for place in reversed(range(len(cells))) if cells[place].strip()), 0)


def is_label(cell: str) -> bool:
    """Whether a cell is words, rather than a number, a date or a gap."""
    return cell.lower() not in MISSING_WORDS and bool(cell) and not FIGURE.fullmatch(cell)
