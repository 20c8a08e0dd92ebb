"""What a format hands over: uniquely named columns as the file has them, within shared limits."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ponkan.streams.context import Context
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pa

MOST_COLUMNS = 60_000  # Tables of genes have up to 55,000.
LONGEST_LINE = 4_000_000  # characters, and so the longest cell too
MOST_BYTES = 4_000_000_000  # unpacked
MOST_CELLS = 50_000_000  # of a sheet or of JSON, which take far more room in memory than on disk


@dataclass
class RawTable:
    """A file's columns, or a chunk of them, before the typing pass."""

    # By unique name. Reading a column's meaning takes it out, which frees its memory.
    columns: dict[str, pa.ChunkedArray]
    # Whether text may stand for numbers and dates. If not, the file declares its own types.
    untyped: bool = False
    # For messages, the line of the file on which each row starts. By default rows count from 1.
    lines: range | np.ndarray | None = None
    # What was decided about the file as a whole, by the name of the setting that overrides it.
    decisions: dict[str, Any] = field(default_factory=dict)
    # By column name, what the file declares of its `Field`: label, measurement, blanks and so on.
    declared: dict[str, dict[str, Any]] = field(default_factory=dict)
    # By column name, the decimal mark of text that the format itself made from numbers.
    decimals: dict[str, str] = field(default_factory=dict)
    # In an untyped table, the columns whose text is declared to be text.
    verbatim: frozenset[str] = frozenset()


def unique_names(typed: Sequence[str], context: Context) -> list[str]:
    """An empty name becomes `field3`, after its position; a second `x` becomes `x_2`."""
    taken = set(typed)
    uses: dict[str, int] = {}
    names = []
    for position, name in enumerate(typed, start=1):
        stem = name or f"field{position}"
        if name in uses or (not name and stem in taken):
            count = uses.get(stem, 1) + 1
            while f"{stem}_{count}" in taken:
                count += 1
            uses[stem], name = count, f"{stem}_{count}"
        else:
            uses[stem], name = 1, stem
        taken.add(name)
        names.append(name)
    if any(typed) and (made := [new for new, old in zip(names, typed, strict=True) if new != old]):
        context.note(N_("Columns with no name, or a repeated one, are called {names}."), names=made)
    return names


def matched(wanted: Sequence[str], present: Collection[str]) -> dict[str, str]:
    """The column for each wanted name that has one: exactly, or but for case and spacing."""
    exact, expected = set(present), set(wanted)
    spare = {_bare(name): name for name in present if name not in expected}
    found = {n: n if n in exact else spare.pop(_bare(n), "") for n in wanted}
    return {name: column for name, column in found.items() if column}


def _bare(name: str) -> str:
    return " ".join(name.split()).casefold()


def check_width(columns: int) -> None:
    """Refuse a table with too many columns."""
    if columns > MOST_COLUMNS:
        raise StreamError(
            _(
                "The file has {count} columns, and Ponkan reads up to {limit}. Keep only those "
                "that you need.",
                count=columns,
                limit=MOST_COLUMNS,
            )
        )


def check_size(unpacked: int) -> None:
    """Refuse a table of too many bytes to hold at once."""
    if unpacked > MOST_BYTES:
        raise StreamError(
            _(
                "The file holds more than {limit} GB of data, which is the most that Ponkan reads "
                "at once. Split it, or take a sample.",
                limit=MOST_BYTES / 1e9,
            )
        )


def check_cell(characters: int) -> None:
    """Refuse a value that is too long."""
    if characters > LONGEST_LINE:
        raise StreamError(
            _(
                "A value has more than {limit} characters, which is the most that Ponkan reads. "
                "Check that the file is a table.",
                limit=LONGEST_LINE,
            )
        )


def check_area(rows: int, columns: int) -> None:
    """Refuse a sheet or a JSON file with too many cells."""
    if rows * columns > MOST_CELLS:
        raise StreamError(
            _(
                "The data spans {rows} rows and {columns} columns, and in this format Ponkan "
                "reads up to {limit} cells. Remove any stray value far from the table, or save "
                "the table as CSV.",
                rows=rows,
                columns=columns,
                limit=MOST_CELLS,
            )
        )


def no_file(path: str | Path) -> StreamError:
    """The error for a file that is not where the settings say."""
    return StreamError(
        _(
            "There is no file “{path}”. If it has moved, choose it again: the other settings "
            "are kept.",
            path=path,
        )
    )


def unopened(path: Path, reason: str | None) -> StreamError:
    """The error for a file that is locked, or not ours to read."""
    return StreamError(
        _(
            "“{path}” cannot be opened ({reason}). Close it in other programs, or check who "
            "may read it.",
            path=path,
            reason=reason,
        )
    )


def damaged(path: Path, reason: object) -> StreamError:
    """The error for a file that its format's library cannot read."""
    return StreamError(
        _(
            "“{file}” is damaged, or is not what its name says ({reason}). Save it again from the "
            "program that made it.",
            file=path.name,
            reason=str(reason).strip().rstrip(".")[:200],
        )
    )
