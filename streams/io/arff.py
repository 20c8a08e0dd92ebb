"""Weka's ARFF files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ponkan.streams.context import Context
from ponkan.streams.errors import StreamError
from ponkan.streams.io.dates import only_offset
from ponkan.streams.io.declared import declaration, declare_weight, narrowed
from ponkan.streams.io.options import FirstRules, SourceSettings
from ponkan.streams.io.raw_table import RawTable, check_width, unique_names
from ponkan.streams.io.text_file import TextFile, check_unpacked, survey
from ponkan.streams.language import _

# Commas and white space both part tokens. The last choice is a quote that never closes.
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}]|[^\0- ,{}%'"]+|['"]""")
_ESCAPE = re.compile(r"\\([0-3]?[0-7]{1,2}|u[0-9a-fA-F]{4}|.)")
_CONTROLS = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_JAVA_DATES = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d",
    "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%f",
    "a": "%p", "EEE": "%a", "Z": "%z", "XXX": "%z",
}  # fmt: skip


@dataclass
class _Attribute:
    name: str
    kind: str  # numeric, nominal, string or date
    values: list[str] = field(default_factory=list)
    date_format: str = ""

    @property
    def omitted(self) -> str:
        """The token that a sparse row leaves out."""
        return "0" if self.kind == "numeric" else self.values[0] if self.values else "?"


class _Lines:
    """The tokens of each line that has any. Quoted ones keep their quotes."""

    def __init__(self, file: TextFile) -> None:
        self._lines = file.lines()
        self.number, self.last = 0, ""

    def __iter__(self) -> Iterator[list[str]]:
        for line in self._lines:
            self.number, self.last, tokens = self.number + 1, line, _TOKEN.findall(line)
            if tokens and tokens[-1][0] == "%":
                tokens.pop()
            if "'" in tokens or '"' in tokens:
                raise ValueError
            if tokens:
                yield tokens


def read(path: Path, settings: SourceSettings, context: Context, rows: int | None) -> RawTable:
    """The whole file, or its first `rows`, in the types that its attributes declare."""
    if rows is None:
        check_unpacked(path, context)
    file = survey(path, settings.encoding, context, whole=rows is None)
    lines, records, numbers, weights = _Lines(file), [], [], {}
    try:
        attributes = _attributes(lines)
        omitted = [attribute.omitted for attribute in attributes]
        for row, tokens in enumerate(islice(lines, rows)):
            if len(tokens) > 3 and tokens[-1] == "}" and tokens[-3] == "{":
                tokens, weights[row] = tokens[:-3], float(tokens[-2])
            records.append(_record(tokens, omitted, lines.last))
            numbers.append(lines.number)
            if not row % 10_000:
                context.check()
    except (ValueError, IndexError):
        raise _invalid(lines.number, lines.last) from None
    raw = RawTable({}, lines=np.array(numbers), decisions={"encoding": file.encoding})
    names = unique_names([a.name for a in attributes] + ["weight"] * bool(weights), context)
    for place, (name, attribute) in enumerate(zip(names, attributes, strict=False)):
        tokens = [record[place] for record in records]
        column = _column(attribute, tokens, numbers)
        if attribute.kind == "date":
            zone = "" if isinstance(settings, FirstRules) else only_offset(column.combine_chunks())
            column = _dates(column.to_pylist(), attribute.date_format, numbers)
            column = column.cast(pa.timestamp("us", zone or None), safe=False)
        raw.columns[name] = column
        if attribute.kind == "nominal":
            values = list(filter(None, map(_unquoted, attribute.values)))
            raw.declared[name] = declaration(name, column, "set", values=values)
    if weights:
        each = [weights.get(row, 1.0) for row in range(len(records))]
        raw.columns[names[-1]] = narrowed(pa.chunked_array([each], pa.float64()))
        declare_weight(raw, names[-1], context)
    return raw


def _invalid(line: int, text: str) -> StreamError:
    return StreamError(
        _(
            "Line {line} is not valid ARFF, or does not fit the attributes above it: {text}",
            line=line,
            text=text.strip()[:80],
        )
    )


def _attributes(lines: _Lines) -> list[_Attribute]:
    """Reads the header. The rows inside a relational attribute are kept as their text."""
    attributes: list[_Attribute] = []
    depth = 0
    for keyword, *rest in lines:
        match [keyword.lower(), *rest]:
            case ["@relation", *_]:
                continue
            case ["@data"] if attributes and not depth:
                return attributes
            case ["@end", _] if depth:
                depth -= 1
                continue
            case ["@attribute", name, "{", *values, "}"]:
                found = _Attribute(_unquoted(name), "nominal", values)
            case ["@attribute", name, kind, *form] if kind.lower() == "date":
                found = _Attribute(_unquoted(name), "date", [], " ".join(map(_unquoted, form)))
            case ["@attribute", name, kind, *_] if kind.lower() in ("numeric", "real", "integer"):
                found = _Attribute(_unquoted(name), "numeric")
            case ["@attribute", name, kind] if kind.lower() in ("string", "relational"):
                found = _Attribute(_unquoted(name), "string")
            case _:
                break
        attributes += [] if depth else [found]
        depth += rest[-1].lower() == "relational"
        check_width(len(attributes))
    raise ValueError


def _record(tokens: list[str], omitted: list[str], line: str) -> list[str]:
    """A token for each attribute."""
    if tokens[0] == "{" and tokens[-1] == "}":
        record = omitted.copy()
        for place, token in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
            record[int(place) if place.isdigit() else len(record)] = token
        return record
    if len(tokens) < len(omitted):  # Other programs write nothing for a missing value.
        tokens = [cell.strip() or "?" for cell in line.split(",")]
    if len(tokens) != len(omitted):
        raise ValueError
    return tokens


def _unquoted(token: str) -> str:
    def unescaped(escape: re.Match[str]) -> str:
        code = escape[1]
        if code[0] in "01234567":
            return chr(int(code, 8))
        return chr(int(code[1:], 16)) if len(code) > 1 else _CONTROLS.get(code, code)

    return _ESCAPE.sub(unescaped, token[1:-1]) if token[0] in "'\"" else token


def _column(attribute: _Attribute, tokens: list[str], lines: list[int]) -> pa.ChunkedArray:
    coded = pc.dictionary_encode(pa.array(tokens, pa.large_string()))
    allowed = set(map(_unquoted, attribute.values))
    values: list[str | float | None] = []
    for token in coded.dictionary.to_pylist():
        text = None if token == "?" else _unquoted(token)
        try:
            if text and attribute.kind == "nominal" and text not in allowed:
                raise ValueError
            values.append(float(text) if text and attribute.kind == "numeric" else text or None)
        except ValueError:
            raise _invalid(lines[tokens.index(token)], f"{attribute.name} = {token}") from None
    kind = pa.float64() if attribute.kind == "numeric" else pa.large_string()
    column = pa.chunked_array([pa.array(values, kind).take(coded.indices)])
    return narrowed(column) if attribute.kind == "numeric" else column


def _dates(values: list[str | None], java: str, lines: list[int]) -> pa.ChunkedArray:
    parts = re.finditer(r"'([^']*)'|([A-Za-z])\2*|.", java)
    form = "".join(part[1] or _JAVA_DATES.get(part[0], part[0]) for part in parts)
    text = pd.Series(values, dtype="str")
    dates = pd.to_datetime(text, format=form or "ISO8601", errors="coerce", utc=True)
    if (unread := dates.isna() & text.notna()).any():
        raise StreamError(
            _(
                "“{value}” on line {line} is no date of the form {form}.",
                value=values[unread.argmax()],
                line=lines[unread.argmax()],
                form=java or "yyyy-MM-dd'T'HH:mm:ss",
            )
        )
    return pa.chunked_array([pa.array(dates.dt.tz_localize(None))])
