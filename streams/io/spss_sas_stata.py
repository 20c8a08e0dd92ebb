"""Reads the files of SPSS, SAS and Stata, and writes SPSS's, with what their fields declare."""

from __future__ import annotations

import codecs
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyreadstat

from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.io.declared import declaration, declare_weight, narrowed
from ponkan.streams.io.formats import SAS, SPSS, STATA, TRANSPORT, Format, format_of
from ponkan.streams.io.frames import arrow_type, as_series
from ponkan.streams.io.options import ENCODING_NAMES, SourceSettings
from ponkan.streams.io.raw_table import RawTable, check_size, check_width, damaged, unique_names
from ponkan.streams.io.sav_weight import set_weight, weight_of
from ponkan.streams.io.text_file import detect
from ponkan.streams.io.writers import Job, as_arrow
from ponkan.streams.language import N_, Message, _
from ponkan.streams.schema import Field, Measurement, Value
from ponkan.streams.values import is_blank, typed

Reader = Callable[..., tuple[Any, Any]]

_READERS: dict[Format, Reader] = {
    SPSS: partial(pyreadstat.read_sav, user_missing=True),
    SAS: pyreadstat.read_sas7bdat,
    TRANSPORT: pyreadstat.read_xport,
    STATA: pyreadstat.read_dta,
}
_FAILURES = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError)
_LEVELS: dict[str, Measurement] = {"nominal": "set", "ordinal": "ordered_set", "scale": "range"}
_MULTIBYTE = ("utf-8", "gb18030", "big5hkscs", "cp932", "cp949")
_ICONV_NAMES = {"big5hkscs": "BIG5-HKSCS", "utf-16-le": "UTF-16LE", "utf-16-be": "UTF-16BE"}
_EVIDENCE_ROWS = 1000
_FARTHEST = 1e308  # for LOWEST and HIGHEST, as a stream file holds no infinity

# Dates are numbers with a display format. pyreadstat's own conversion is by the cell, and wraps a
# length of time at 24 hours. Each is: formats, seconds in a unit, and zero in seconds from 1970.
_DAY = 86_400
_SPSS_ZERO, _SAS_ZERO = -141_428 * _DAY, -3653 * _DAY  # 14 October 1582 and 1 January 1960
_SAS_CLOCKS = (
    (r"(DATETIME|DATEAMPM|([EB]|IS)8601D[TZNX]|MDYAMPM|NLDATM|DTDATE)[\d.]*", 1, _SAS_ZERO),
    (
        r"(DATE|(DDMMYY|MMDDYY|YYMMDD|YYMM|MMYY|YYQ)[BCDNPS]?|MONYY|YYMON|(WEEK|WORD)DAT[EX]"
        r"|([EB]|IS)8601DA|NLDATE|JULIAN)[\d.]*",
        _DAY,
        _SAS_ZERO,
    ),
    (r"(TIME|TIMEAMPM|HHMM|MMSS|TOD|([EB]|IS)8601TM)[\d.]*", 1, None),
)
_CLOCKS: dict[Format, tuple[tuple[str, float, int | None], ...]] = {
    SPSS: (
        (r"([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)[\d.]*", 1, _SPSS_ZERO),
        (r"[DM]?TIME[\d.]*", 1, None),
    ),
    SAS: _SAS_CLOCKS,
    TRANSPORT: _SAS_CLOCKS,
    STATA: (
        (r"%-?t[cC][Hh]+:MM[:.Ss]*", 0.001, None),
        (r"%-?t[cC].*", 0.001, _SAS_ZERO),
        (r"%-?t?d.*", _DAY, _SAS_ZERO),
    ),
}

# SPSS's own limits, in bytes.
_NAME, _LABEL, _VALUE_LABEL, _TEXT, _MISSING_TEXT = 64, 255, 120, 32_767, 8
_RESERVED = {"all", "and", "by", "eq", "ge", "gt", "le", "lt", "ne", "not", "or", "to", "with"}
_LEVEL_NAMES = {"flag": "nominal", "set": "nominal", "ordered_set": "ordinal", "range": "scale"}
_DISPLAY_FORMATS = {
    "date": "SDATE10",
    "timestamp": "DATETIME20",
    "time": "TIME11",
    "boolean": "F1.0",
}


def read(path: Path, settings: SourceSettings, context: Context, rows: int | None) -> RawTable:
    """The whole file, or its first `rows`, with each column's labels, level and missing values."""
    kind, encoding = format_of(path), settings.encoding
    load = partial(_load, path, disable_datetime_conversion=True, output_format="dict")
    if kind == TRANSPORT and path.stat().st_size % 80:  # It has no count of rows to check.
        raise damaged(path, _("it ends in the middle of a record"))
    try:
        about = load(metadataonly=True, encoding="ISO-8859-1")[1]
        check_width(about.number_columns)
        if rows is None:
            row_bytes = sum(max(width, 8) for width in about.variable_storage_width.values())
            check_size(max(path.stat().st_size, (about.number_rows or 0) * row_bytes))
        used = _encoding(path, load, about, context) if encoding == "auto" else encoding
    except _FAILURES as error:
        raise damaged(path, error) from None
    try:
        data, about = load(encoding=_ICONV_NAMES.get(used, used.upper()), row_limit=rows or 0)
    except _FAILURES as error:
        if not (isinstance(error, UnicodeError) or "encoding" in str(error)):
            raise damaged(path, error) from None
        raise StreamError(
            _(
                "The text in “{file}” cannot be read as {encoding}. Choose the file's encoding in "
                "the Encoding setting.",
                file=path.name,
                encoding=_(ENCODING_NAMES.get(used, used)),
            )
        ) from None
    raw = RawTable({}, decisions={"encoding": used})
    numeric = [name for name in data if about.readstat_variable_types[name] != "string"]
    weight = weight_of(path, numeric) if kind == SPSS else None
    for name, own in zip(unique_names(list(data), context), list(data), strict=True):
        context.check()
        raw.columns[name] = column = _column(data.pop(own), own, about, kind)
        raw.declared[name] = _declared(column, own, about)
        if own == weight:
            declare_weight(raw, name, context)
    return raw


def _load(path: Path, **options: Any) -> tuple[Any, Any]:
    """Given a path on Windows, pyreadstat refuses a file that another program has open."""
    with path.open("rb") as file:
        return _READERS[format_of(path)](file, **options)


def _encoding(path: Path, load: Reader, about: Any, context: Context) -> str:
    """The file's own word, except that old files say Western, or nothing, whatever they hold."""
    said = ""
    with suppress(*_FAILURES, LookupError):
        claimed = codecs.lookup(load(metadataonly=True)[1].file_encoding or "ascii")
        if claimed.name == "utf-8":  # On Windows, pyreadstat cuts off what is not, and goes on.
            for label in filter(None, about.column_labels):
                claimed.incrementaldecoder().decode(label.encode("latin-1"))
        said = claimed.name
    if said in ("gbk", "gb2312"):
        return "gb18030"
    if said not in ("", "ascii", "cp1252", "iso8859-1"):
        return said
    worded = [name for name, kind in about.readstat_variable_types.items() if kind == "string"]
    data = load(encoding="ISO-8859-1", row_limit=_EVIDENCE_ROWS)[0] if worded else {}
    labels = (labels.values() for labels in about.variable_value_labels.values())
    groups = (about.column_names, about.column_labels, *labels, *(data[n] for n in worded))
    texts = {t: None for group in groups for t in group if isinstance(t, str) and not t.isascii()}
    usual = "cp1252" if said in ("cp1252", "iso8859-1") else "utf-8"
    if not texts:
        return usual
    found = detect(path, "\n".join(texts).encode("latin-1", "ignore"))
    if found not in _MULTIBYTE and usual == "cp1252":
        return usual
    if found != "utf-8":
        context.note(N_("Read the text as {encoding}."), encoding=Message(ENCODING_NAMES[found]))
    return found


def _column(values: Any, name: str, about: Any, kind: Format) -> pa.ChunkedArray:
    storage = about.readstat_variable_types[name]
    if storage == "string":
        return pa.chunked_array([pa.array(values, pa.large_string(), from_pandas=True)])
    numbers = pa.chunked_array([pa.array(values, pa.float64(), from_pandas=True)])
    for formats, unit, zero in _CLOCKS[kind]:
        if re.fullmatch(formats, about.original_variable_types.get(name) or ""):
            for span in about.missing_ranges.get(name, ()):  # A code such as 99 is no date.
                blank = pc.and_(
                    pc.greater_equal(numbers, span["lo"]), pc.less_equal(numbers, span["hi"])
                )
                numbers = pc.if_else(blank, None, numbers)
            seconds = pc.add(pc.multiply(numbers, float(unit)), float(zero or 0))
            # So far from zero, a float holds no more than tenths of a millisecond.
            ticks = pc.multiply(
                pc.round(pc.multiply(seconds, 1e4)).cast(pa.int64(), safe=False), 100
            )
            return ticks.cast(pa.duration("us") if zero is None else pa.timestamp("us"))
    numbers = narrowed(numbers)
    is_short = storage == "float" and numbers.type == pa.float64()
    return numbers.cast(pa.float32()) if is_short else numbers


def _declared(column: pa.ChunkedArray, name: str, about: Any) -> dict[str, Any]:
    label = about.column_names_to_labels.get(name)
    if pa.types.is_temporal(column.type):
        return declaration(name, column, None, label=label)
    spans = [(span["lo"], span["hi"]) for span in about.missing_ranges.get(name, ())]
    is_text = pa.types.is_large_string(column.type)
    labels = about.variable_value_labels.get(name, {}).items()
    return declaration(
        name,
        column,
        _LEVELS.get(about.variable_measure.get(name)),
        label=label,
        blanks=[_value(low) for low, high in spans if low == high],
        blank_ranges=[(max(a, -_FARTHEST), min(b, _FARTHEST)) for a, b in spans if a != b],
        # Stata's .a to .z may have labels, but are read as null.
        value_labels=[
            (_value(v), text) for v, text in labels if isinstance(v, str) == is_text and v == v
        ],
    )


def _value(value: Any) -> Value:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def write(path: Path, chunks: Iterable[Data], job: Job) -> None:
    """Write a .sav file, with the labels, levels and missing values that the fields have."""
    table = pa.concat_tables(map(as_arrow, chunks), promote_options="permissive")
    schema, context = job.schema, job.context
    columns: dict[str, pd.Series] = {}
    about: dict[str, Any] = defaultdict(dict)
    names = _legal_names(schema.names)
    for field, name in zip(schema, names, strict=True):
        context.check()
        column = _spss_column(table[field.name], field, context)
        is_text = not pa.types.is_floating(column.type)
        if (missing := _missing(field, is_text)) is None:
            fewer, missing = _with_fewer_blanks(table[field.name], field, is_text, context)
            column = _spss_column(fewer, field, Context())
            is_text = not pa.types.is_floating(column.type)
        columns[name] = column.to_pandas()
        label = ": ".join(filter(None, [field.name * (name != field.name), field.label]))
        for key, fact in {
            "column_labels": _cut(label, _LABEL),
            "variable_measure": _LEVEL_NAMES.get(field.measurement or ""),
            "variable_format": None if is_text else _format(field),
            "variable_value_labels": _value_labels(field, is_text),
            "missing_ranges": missing,
        }.items():
            if fact:
                about[key][name] = fact
    try:
        pyreadstat.write_sav(pd.DataFrame(columns, copy=False), path, row_compress=True, **about)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise OSError(str(error)) from None
    numeric = [name for name, values in columns.items() if values.dtype.kind == "f"]
    if schema.weight and (weight := names[schema.names.index(schema.weight.name)]) in numeric:
        set_weight(path, numeric, weight)
    changed = [f"{old} → {new}" for old, new in zip(schema.names, names, strict=True) if old != new]
    if changed:
        context.note(
            N_("Changed names that SPSS does not allow, and kept them as labels: {names}."),
            names=changed,
        )


def _cut(text: str, size: int) -> str:
    return text.encode()[:size].decode(errors="ignore")


def _legal(name: str) -> str:
    name = re.sub(r"[^\w.]+", "_", name).strip("._")
    fine = name[:1].isalpha() and name.lower() not in _RESERVED
    return _cut(name if fine else f"v_{name}", _NAME).rstrip("._")


def _legal_names(names: list[str]) -> list[str]:
    """SPSS ignores case. A name that is legal already has the first claim."""
    taken: set[str] = set()
    given = {}
    for name in sorted(names, key=lambda name: _legal(name) != name):
        new, count = _legal(name), 1
        while new.casefold() in taken:
            count += 1
            new = f"{_cut(_legal(name), _NAME - 8)}_{count}"
        taken.add(new.casefold())
        given[name] = new
    return [given[name] for name in names]


def _spss_column(column: pa.ChunkedArray, field: Field, context: Context) -> pa.ChunkedArray:
    """SPSS has text and floats only. Dates are seconds."""
    if field.is_temporal:
        is_length = field.storage == "time"
        ticks = column.cast(pa.duration("us") if is_length else pa.timestamp("us"), safe=False)
        seconds = pc.divide(ticks.cast(pa.int64()).cast(pa.float64(), safe=False), 1e6)
        return seconds if is_length else pc.subtract(seconds, float(_SPSS_ZERO))
    if field.storage == "string" or pa.types.is_large_string(column.type):
        text = column.cast(pa.large_string()).fill_null("")
        if (pc.max(pc.binary_length(text)).as_py() or 0) > _TEXT:
            raise StreamError(
                _(
                    "“{field}” has a text of more than {limit} bytes, which is the most that SPSS "
                    "holds. Leave the field out, or export as CSV or Parquet.",
                    field=field.name,
                    limit=_TEXT,
                )
            )
        return text
    try:
        return column.cast(pa.float64())
    except pa.ArrowInvalid:
        context.note(
            N_("Wrote “{field}” as text, because SPSS would round such long numbers."),
            field=field.name,
        )
        return column.cast(pa.large_string()).fill_null("")


def _format(field: Field) -> str:
    return _DISPLAY_FORMATS.get(field.storage, "F16.0" if field.storage == "integer" else "F16.4")


def _held(value: Any, field: Field, is_text: bool) -> Any:
    held = None if field.is_temporal else typed(value, field.storage)
    return held if held is None else str(held) if is_text else float(held)


def _value_labels(field: Field, is_text: bool) -> dict[Any, str]:
    labels = ((0, "false"), (1, "true")) if field.storage == "boolean" else field.value_labels
    held = {_held(value, field, is_text): _cut(text, _VALUE_LABEL) for value, text in labels}
    return {value: text for value, text in held.items() if value is not None}


def _missing(field: Field, is_text: bool) -> list[Any] | None:
    """None where SPSS, which has room for three values or a range and one, cannot declare them."""
    values = [v for b in dict.fromkeys(field.blanks) if (v := _held(b, field, is_text)) is not None]
    spans = [] if is_text else [{"lo": float(a), "hi": float(b)} for a, b in field.blank_ranges]
    too_long = is_text and any(len(value.encode()) > _MISSING_TEXT for value in values)
    if len(values) + 2 * len(spans) > 3 or too_long or (field.is_temporal and field.blanks):
        return None
    return [*spans, *values]


def _with_fewer_blanks(
    column: pa.ChunkedArray, field: Field, is_text: bool, context: Context
) -> tuple[pa.ChunkedArray, list[Any]]:
    """One range for all where it takes in no valid value, or else nulls in their place."""
    series = as_series(column.cast(arrow_type(field.storage)))
    blank = is_blank(series, field)
    if not (is_text or field.is_temporal):
        ends = [_held(b, field, is_text) for b in field.blanks]
        ends += map(float, chain(*field.blank_ranges))
        low, high = (extreme(end for end in ends if end is not None) for extreme in (min, max))
        if not series[~blank].between(low, high).any():
            return column, [{"lo": low, "hi": high}]
    if blank.any():
        context.note(
            N_("Wrote the blanks of “{field}” as nulls, because SPSS cannot declare them missing."),
            field=field.name,
        )
    return pc.if_else(blank, None, column), []
