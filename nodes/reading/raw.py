"""What a format hands over: columns as the file has them, and the limits that all formats share."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.lazy import np, pa

MOST_COLUMNS = 20_000
LONGEST_LINE = 4_000_000  # characters, and so the longest cell too
MOST_BYTES = 4_000_000_000  # unpacked


@dataclass
class Raw:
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


def check_width(columns: int) -> None:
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
    if unpacked > MOST_BYTES:
        raise StreamError(
            _(
                "The file holds more than {limit} GB of data, which is the most that Ponkan reads "
                "at once. Split it, or take a sample.",
                limit=MOST_BYTES / 1e9,
            )
        )
