"""Between a driver's values and Arrow's."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ponkan.streams.context import Context
from ponkan.streams.io.databases.systems import System
from ponkan.streams.io.frames import arrow_type
from ponkan.streams.io.writers import clock_text, without_zero_fraction
from ponkan.streams.language import N_

_EXACT_DIGITS = 15
_DURATION = r"^-?\d{2,6}:[0-5]\d:[0-5]\d(\.\d{1,6})?$"  # may pass 24 hours, unlike a file's times
_STORAGES: dict[str, Any] = {"decimal": "real", "instant": "timestamp"}


@dataclass(frozen=True)
class Column:
    name: str
    values: pa.ChunkedArray
    # Text that may stand for numbers or dates, as a file's does.
    is_loose: bool = False


def array_of(cells: Sequence[Any]) -> pa.Array:
    with suppress(pa.ArrowException, OverflowError):
        kind = (array := pa.array(cells)).type
        if pa.types.is_primitive(kind) or pa.types.is_decimal(kind) or kind == pa.string():
            return array
    texts = [v if v is None else v.hex() if isinstance(v, bytes) else str(v) for v in cells]
    return pa.array(texts, pa.string())


def column_of(
    name: str, kind: str, parts: list[pa.Array], system: System, notes: Context
) -> Column:
    """From all its values, since in SQLite any column may hold any of them."""
    found, is_strict = {part.type for part in parts} - {pa.null()}, bool(system.place.server)

    def joined(to: pa.DataType) -> pa.ChunkedArray:
        return pa.chunked_array([p if p.type == to else p.cast(to) for p in parts], to)

    if kind == "instant":
        notes.note(N_("The times in “{field}” are given in UTC."), field=name, zone="UTC")
    if not found:
        return Column(name, joined(arrow_type(_STORAGES.get(kind, kind))))
    if kind == "decimal" or any(map(pa.types.is_decimal, found)):
        return Column(name, _decimals(name, joined(pa.large_string()), notes))
    if pa.string() not in found:
        with suppress(pa.ArrowInvalid):  # A whole number that a real cannot hold.
            values = joined(found.pop() if len(found) == 1 else pa.float64())
            if values.type == pa.int64() and kind == "time" and is_strict:
                values = values.cast(pa.duration("us"))
            elif values.type == pa.int64() and kind == "boolean":
                is_flag = set(pc.min_max(values).as_py().values()) <= {0, 1}
                values = values.cast(pa.bool_()) if is_flag else values
            return Column(name, values)
    text = joined(pa.large_string())
    if kind in ("date", "timestamp", "instant") and found == {pa.string()}:
        with suppress(pa.ArrowInvalid):
            moments = _moments(name, text, notes) if is_strict else text.cast(pa.timestamp("us"))
            return Column(
                name, system.in_utc(moments, name, notes) if kind == "instant" else moments
            )
    if kind == "time" and pc.all(pc.match_substring_regex(text, _DURATION)).as_py():
        times = pa.array(pd.to_timedelta(text.to_pandas()), pa.duration("us"))
        return Column(name, pa.chunked_array([times]))
    return Column(name, text, is_loose=not is_strict and kind != "string")


def _moments(name: str, text: pa.ChunkedArray, notes: Context) -> pa.ChunkedArray:
    with suppress(pa.ArrowInvalid):
        return text.cast(pa.timestamp("us"))
    beyond = pc.match_substring_regex(text, r"infinity|BC|^\d{5}|^0000|-00")
    moments = pc.if_else(beyond, None, text).cast(pa.timestamp("us"))
    notes.warn(
        N_("“{field}” has {count:date|dates} outside the years 1 to 9999, read as missing."),
        field=name,
        count=pc.sum(beyond).as_py(),
    )
    return moments


def _decimals(name: str, text: pa.ChunkedArray, notes: Context) -> pa.ChunkedArray:
    if pc.all(pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))).as_py():
        try:
            return text.cast(pa.int64())
        except pa.ArrowInvalid:  # Too long to be a measurement, so a code.
            return text
    digits = pc.ascii_trim(pc.replace_substring(text, ".", ""), "-0")
    if pc.max(pc.binary_length(digits)).as_py() > _EXACT_DIGITS:
        notes.note(
            N_(
                "“{field}” has numbers of more than 15 digits, which are rounded. To keep every "
                "digit, cast it to text in a query."
            ),
            field=name,
        )
    return text.cast(pa.float64())


def cells_of(values: pa.ChunkedArray, system: System) -> list[Any]:
    if getattr(values.type, "tz", None):
        values = system.as_sent(values)
    if system.takes_as_text(values.type):
        values = spelled(values)
    elif pa.types.is_boolean(values.type) and not system.place.server:
        values = values.cast(pa.int8())  # The driver looks for an adapter for each bool.
    is_quick = values.type == pa.large_string() or not values.null_count
    if is_quick and not pa.types.is_temporal(values.type):
        return values.to_numpy(zero_copy_only=False).tolist()
    return values.to_pylist()


def spelled(values: pa.Array) -> pa.Array:
    text = (clock_text(values) if pa.types.is_duration(values.type) else values).cast(
        "large_string"
    )
    return without_zero_fraction(text) if pa.types.is_temporal(values.type) else text
