"""Columns of Python values of any kind, as workbooks and JSON have them.

They become text, so that they are judged by the same rules as a text file's columns.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ponkan.nodes.reading.cells import SPACES
from ponkan.nodes.reading.numbers import decimal_shown
from ponkan.nodes.reading.raw import Raw, check_cell

_LONGEST_WHOLE = 1e21


@dataclass(frozen=True)
class Loose:
    text: pa.ChunkedArray
    # The column itself, where its text would not be read back as the same.
    typed: pa.Array | None = None
    # The decimal mark with which its numbers were written, if any has a fraction.
    decimal: str = ""

    def finish(self, raw: Raw, name: str, rows: Any = None) -> None:
        """Tell `raw`, which holds these rows of the text, what the text cannot."""
        if self.typed is not None:
            kept = self.typed if rows is None else self.typed.take(rows)
            raw.columns[name] = pa.chunked_array([kept])
        if self.decimal:
            raw.decimals[name] = self.decimal


def cell_text(value: Any, decimal: str = ".") -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float):
        whole = value.is_integer() and abs(value) < _LONGEST_WHOLE
        # By way of repr, so that a long code ends in zeros, as a spreadsheet shows it.
        return f"{Decimal(repr(value)):.0f}" if whole else repr(value).replace(".", decimal)
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, timedelta):
        hours, rest = divmod(abs(value), timedelta(hours=1))
        return f"{'-' * (value.days < 0)}{hours:02}{str(rest)[1:]}"
    return "" if value is None else str(value)


def loose(values: Sequence[Any], decimal: str) -> Loose:
    """`decimal` is the user's choice, which bears on the values that are text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {str}:
        return Loose(_text(values))
    if kinds <= {int, float}:
        with suppress(pa.ArrowInvalid, OverflowError):  # Too long to be anything but codes.
            numbers = pa.array(values, pa.float64())
            if (pc.max(pc.abs(numbers)).as_py() or 0) < 2**53:
                return _numbers(numbers)
    if kinds == {date}:
        return Loose(_text(pa.array(values, pa.date32()).cast(pa.string())))
    if kinds == {bool}:
        return Loose(_each(values), pa.array(values, pa.bool_()))
    if timedelta in kinds and kinds <= {time, timedelta}:
        lengths = [_since_midnight(value) if type(value) is time else value for value in values]
        return Loose(_each(values), pa.array(lengths, pa.duration("us")))
    if not any(type(value) is float and not value.is_integer() for value in values):
        return Loose(_each(values))
    if decimal == "auto":
        words = pa.array([value for value in values if type(value) is str], pa.string())
        decimal = decimal_shown(pc.utf8_trim(words, SPACES)) or "."
    return Loose(_each(values, decimal), decimal=decimal)


def _numbers(numbers: pa.Array) -> Loose:
    """The quick way. Arrow alone would write 13800138000 with an exponent."""
    whole = pc.equal(numbers, pc.floor(numbers))
    digits = pc.if_else(whole, numbers, None).cast(pa.int64()).cast(pa.string())
    if pc.all(whole, min_count=0).as_py():
        return Loose(_text(digits))
    return Loose(_text(pc.coalesce(digits, numbers.cast(pa.string()))), decimal=".")


def _since_midnight(clock: time) -> timedelta:
    return datetime.combine(date.min, clock) - datetime.min


def _each(values: Sequence[Any], decimal: str = ".") -> pa.ChunkedArray:
    return _text([cell_text(value, decimal) or None for value in values])


def _text(values: Sequence[str | None] | pa.Array) -> pa.ChunkedArray:
    text = pa.array(values, pa.string())
    check_cell(pc.max(pc.utf8_length(text)).as_py() or 0)
    return text if isinstance(text, pa.ChunkedArray) else pa.chunked_array([text])
