"""Writes the CLEM condition that picks out rows by their values."""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping
from decimal import Decimal

from ponkan.streams.schema import Field, Schema, Value


def condition_for(values: Mapping[str, Value | None], schema: Schema) -> str:
    """None stands for a null or a declared blank, as it does in a report."""
    return " and ".join(_test(schema[name], value) for name, value in values.items())


def _test(field: Field, value: Value | None) -> str:
    name = quoted(field.name, "'")
    if value is None:
        has_blanks = field.blanks or field.blank_ranges
        return f"(@NULL({name}) or @BLANK({name}))" if has_blanks else f"@NULL({name})"
    if isinstance(value, bool):
        return name if value else f"not({name})"
    if value in (math.inf, -math.inf):  # which CLEM cannot write
        return f"{name} {'> ' if value == math.inf else '< -'}{sys.float_info.max}"
    if not isinstance(value, str):
        return f"{name} = {Decimal(repr(value)):f}"
    text = quoted(value, '"')
    return f"{name} = to_{field.storage}({text})" if field.is_temporal else f"{name} = {text}"


def quoted(text: str, quote: str) -> str:
    return quote + text.replace("\\", "\\\\").replace(quote, "\\" + quote) + quote
