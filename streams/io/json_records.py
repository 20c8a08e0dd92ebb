"""JSON records: an array of objects, or an object on each line."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import from_json

from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.io.cells import any_holds, letters, matches
from ponkan.streams.io.mixed_values import MixedColumn, mixed_column
from ponkan.streams.io.options import SourceSettings
from ponkan.streams.io.raw_table import (
    MOST_CELLS,
    RawTable,
    check_area,
    check_width,
    damaged,
    unique_names,
)
from ponkan.streams.io.text_file import TextFile, check_unpacked, is_packed, survey
from ponkan.streams.io.writers import Job, as_arrow, clock_text, slices, without_zero_fraction
from ponkan.streams.language import N_, _

_START = 2_000_000  # characters, for a preview
_GAP = re.compile(r"[\s,]*")
_quoted = json.JSONEncoder(ensure_ascii=False).encode
_DECODER = json.JSONDecoder(parse_constant=lambda word: None if word == "NaN" else word)


def read(path: Path, settings: SourceSettings, context: Context, rows: int | None) -> RawTable:
    """All the records, or the first `rows`, with a column for each key."""
    if rows is None:
        check_unpacked(path, context)
    file = survey(path, settings.encoding, context, whole=rows is None)
    try:
        columns = _mixed_columns(file, settings, context, rows)
        raw = RawTable({}, untyped=True, decisions={"encoding": file.encoding})
        names = unique_names([name.strip() for name in columns], context)
        for name, column in zip(names, columns.values(), strict=True):
            column.finish(raw, name)
    except json.JSONDecodeError as error:
        raise StreamError(
            _(
                "The JSON is broken or cut short on line {line}, at character {column} ({reason}).",
                line=error.lineno,
                column=error.colno,
                reason=error.msg,
            )
        ) from None
    except (RecursionError, ValueError) as error:
        raise damaged(path, error) from None
    return raw


def _mixed_columns(
    file: TextFile, settings: SourceSettings, context: Context, rows: int | None
) -> dict[str, MixedColumn]:
    with file.text() as stream:
        start = stream.read(_START)
        records = _first_records(start, rows) if rows and len(start) == _START else []
        if not rows:
            _check_count(file, context)
        if not records:
            records = _records(_all_values(start + stream.read()), file.path, context)[:rows]
    columns = {}
    for name, values in _columns(records, context).items():
        context.check()
        columns[name] = mixed_column(values, settings)
    return columns


def _check_count(file: TextFile, context: Context) -> None:
    """Counts the keys, so that a file which is far too large is refused without being parsed."""
    if file.path.stat().st_size < len('"":0') * MOST_CELLS and not is_packed(file.path):
        return
    count = 0
    with file.open() as stream:
        while block := stream.read(2**20):
            context.check()
            if (count := count + block.count(b'":')) > MOST_CELLS:
                raise StreamError(
                    _(
                        "The JSON has more than {limit} values, which is the most that Ponkan "
                        "reads in this format. Save the table as CSV or Parquet.",
                        limit=MOST_CELLS,
                    )
                )


def _all_values(text: str) -> list[Any]:
    """pydantic's parser is quicker, but takes only strict JSON and words its errors less well."""
    with suppress(ValueError):
        listed = text if re.match(r"\s*\[", text) else text.replace("}\n{", "},\n{")
        return from_json(f"[{listed}]", allow_inf_nan=False, cache_strings="keys")
    return list(_values(text))


def _values(text: str, place: int = 0) -> Iterator[Any]:
    while (gap := _GAP.match(text, place)) and gap.end() < len(text):
        value, place = _DECODER.raw_decode(text, gap.end())
        yield value


def _first_records(start: str, rows: int) -> list[Any]:
    """Those that are whole in the start of a long file."""
    records: list[Any] = []
    opening = re.match(r"\s*\[", start)
    with suppress(json.JSONDecodeError):
        records.extend(islice(_values(start, opening.end() if opening else 0), rows))
    return records if all(type(record) is dict for record in records) else []


def _records(values: list[Any], path: Path, context: Context) -> list[Any]:
    only = values[0] if len(values) == 1 else None
    if isinstance(only, list):
        values = only
    elif isinstance(only, dict) and path.suffix.lower() not in (".jsonl", ".ndjson"):
        arrays = [k for k, v in only.items() if isinstance(v, list) and v and type(v[0]) is dict]
        if len(arrays) == 1:
            context.note(N_("Read the records under “{key}”."), key=arrays[0])
            values = only[arrays[0]]
        elif arrays or all(isinstance(value, list | dict) for value in only.values()):
            values = []
    if not any(values) or set(map(type, values)) != {dict}:
        raise StreamError(
            _(
                "The JSON holds no single list of records. It must be an array of objects, or "
                "have one object on each line: in pandas, save with orient='records'."
            )
        )
    return values


def _columns(records: list[dict[str, Any]], context: Context) -> dict[str, list[Any]]:
    """A key that a record lacks is null. An object within gives columns such as address.city."""
    keys = dict.fromkeys(chain.from_iterable(records))
    check_width(len(keys))
    check_area(len(records), len(keys))
    columns: dict[str, list[Any]] = {}
    for key in keys:
        context.check()
        values = list(map(dict.get, records, repeat(key)))
        kinds, found = set(map(type, values)), {key: values}
        if kinds - {type(None)} == {dict} and any(values):
            inner = _columns([value or {} for value in values], context)
            found = {f"{key}.{name}": column for name, column in inner.items()}
        elif kinds & {list, dict}:
            found = {key: [_as_json(value) for value in values]}
        for name, column in found.items():
            while name in columns:
                name += "_2"
            columns[name] = column
        check_width(len(columns))
        check_area(len(records), len(columns))
    return columns


def _as_json(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def write(path: Path, chunks: Iterable[Data], job: Job, as_lines: bool) -> None:
    """An object to a line, with or without an array around them."""
    opening, between, closing = ("", "\n", "\n") if as_lines else ("[\n", ",\n", "\n]\n")
    names = enumerate(job.schema.names)
    keys = pa.array([f"{', ' if at else '{'}{_quoted(n)}: " for at, n in names], pa.large_string())
    with path.open("wb") as file, ThreadPoolExecutor(min(pa.cpu_count(), 4)) as pool:
        file.write(opening.encode())
        lead = b""
        for table in map(as_arrow, chunks):
            for text in pool.map(partial(_objects, keys=keys, between=between), slices(table)):
                job.context.check()
                file.writelines([lead, text])
                lead = between.encode()
        file.write(closing.encode())


def _objects(table: pa.Table, keys: pa.Array, between: str) -> pa.Buffer:
    """Columns of one type are made into text together, end to end, which spares a wide table."""
    columns, rows, places = table.columns, len(table), defaultdict(list)
    for place, column in enumerate(columns):
        places[column.type].append(place)
    for alike in places.values():
        text = _json_text(pa.concat_arrays([c for place in alike for c in columns[place].chunks]))
        for turn, place in enumerate(alike):
            columns[place] = text.slice(turn * rows, rows)
    end, nothing = pa.array(["}" + between, ""], pa.large_string())
    parts = chain.from_iterable(zip(keys, columns, strict=True))
    objects = pc.binary_join_element_wise(
        *parts, end, nothing, null_handling="replace", null_replacement="null"
    )
    return pa.py_buffer(letters(objects)[1][: -len(between)])


def _json_text(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_floating(kind):
        values = column.to_numpy(zero_copy_only=False)
        text = pa.array(values, mask=~np.isfinite(values)).cast(pa.large_string())
        if not (whole := values == np.floor(values)).any():
            return text
        # So that a real is read back as one.
        bare = text.filter(whole)
        is_digits = pc.ascii_is_decimal(pc.ascii_ltrim(bare, "-"))
        return pc.replace_with_mask(text, whole, _joined(bare, pc.if_else(is_digits, ".0", "")))
    if pa.types.is_duration(kind):
        return _joined('"', clock_text(column), '"')
    text = column.cast(pa.large_string())
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return text
    if pa.types.is_timestamp(kind):
        text = pc.replace_substring(without_zero_fraction(text), " ", "T")
    elif letters(text)[1].min(initial=ord(" ")) < ord(" ") or any_holds(text, '"\\'):
        odd = matches(text, r'["\\\x00-\x1f]')
        escaped = [_quoted(each)[1:-1] for each in text.filter(odd).to_pylist()]
        text = pc.replace_with_mask(text, odd, pa.array(escaped, text.type))
    return _joined('"', text, '"')


def _joined(*parts: pa.Array | str) -> pa.Array:
    """Row by row. Arrow wants every part, and the empty separator, in one type."""
    large = pa.large_string()
    same = [pa.scalar(p, large) if isinstance(p, str) else p.cast(large) for p in (*parts, "")]
    return pc.binary_join_element_wise(*same)
