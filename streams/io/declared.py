"""What a file says of a column, as the facts that its `Field` starts with."""

from __future__ import annotations

from typing import Any

import pyarrow as pa

from ponkan.streams.context import Context
from ponkan.streams.io.frames import as_series, stored
from ponkan.streams.io.numbers import are_whole
from ponkan.streams.io.raw_table import RawTable
from ponkan.streams.language import N_
from ponkan.streams.measuring import profile, settle
from ponkan.streams.schema import Field, Measurement
from ponkan.streams.values import without_blanks


def narrowed(numbers: pa.ChunkedArray) -> pa.ChunkedArray:
    """These formats keep whole numbers as floats too."""
    is_whole = numbers.null_count < len(numbers) and are_whole(numbers)
    return numbers.cast(pa.int64()) if is_whole else numbers


def declare_weight(raw: RawTable, name: str, context: Context) -> None:
    """Give a column the role of the file's case weight."""
    raw.declared[name] = raw.declared.get(name, {}) | {"role": "weight", "measurement": "range"}
    context.note(
        N_("The file weights its cases by “{field}”, which has the role Case weight."), field=name
    )


def declaration(
    name: str, column: pa.ChunkedArray, level: Measurement | None, **facts: Any
) -> dict[str, Any]:
    """With no level, a column whose every value has a label is a set."""
    facts = {key: fact for key, fact in facts.items() if fact}
    if not (level or "value_labels" in facts):
        return facts
    storage, column = stored(column, name, Context())
    field = Field(name, storage, **facts)
    valid = without_blanks(as_series(column), field).dropna()
    if not level and not valid.isin([value for value, _label in field.value_labels]).all():
        return facts
    found, level = profile([valid], field), level or "set"
    # SPSS gives every column a level, also identifiers and free text, which no model can use.
    unusable = settle(field, found).measurement == "typeless" and not field.values
    if unusable or (level != "range" and found["size"] is None):
        return facts
    return facts | {"measurement": "flag" if level == "set" and found["size"] == 2 else level}
