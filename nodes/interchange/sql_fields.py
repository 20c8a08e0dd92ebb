"""A field's coding in SQL: from a column of any type to units, and from a number to an answer."""

from __future__ import annotations

import math

import pandas as pd

from ponkan.nodes.algorithms.coding.coders import LARGEST_UNIT, Coder
from ponkan.nodes.interchange.blueprint import blank_ranges, value_codes
from ponkan.nodes.interchange.sql_text import Working, case, identifier, number, real, text, whole
from ponkan.streams.schema import Storage, Value
from ponkan.streams.values import as_numbers, typed

_DIGITS = "0123456789"
_DAY = 86400
_EPOCH = 719468  # days from 0000-03-01. Years that start in March end with their leap day.
_IN_POSTGRESQL = "CAST(1 = 1 AS TEXT) = 'true'"


def units(working: Working, coder: Coder, column: str) -> list[str]:
    """The field's coded figures. A tree's are NULL for a missing value."""
    # With the table's name, or SQLite would take a column that it lacks for a string.
    cell = f"r.{identifier(column)}"
    fill = "NULL" if math.isnan(coder.fill) else number(coder.fill)
    if coder.is_number:
        known = _known_number(working, coder, cell)
        own = [(_binned if coder.table else _scaled)(coder, known, fill)]
    else:
        codes = value_codes(coder)
        known = _place(working, coder, cell, list(codes))
        by_unit = zip(*codes.values(), strict=True) if codes else [()] * coder.value_size
        own = [_unit(known, unit, fill) for unit in by_unit]
    gap = [case([(f"{known} IS NULL", number(coder.gap))], "0.0")] if coder.gap else []
    return [working.let(real(unit)) for unit in own + gap]


def _unit(place: str, codes: tuple[float, ...], fill: str) -> str:
    if codes == tuple(range(len(codes))):
        return f"coalesce({place}, {fill})"
    branches = [(at, number(code)) for at, code in enumerate(codes) if code]
    return case([(-1, fill), *branches], "0.0", of=f"coalesce({place}, -1)")


def _binned(coder: Coder, known: str, fill: str) -> str:
    *lower, last = (number(unit) for (unit,) in coder.table)
    tests = (f"{known} < {number(edge)}" for edge in coder.edges)
    return case([(f"{known} IS NULL", fill), *zip(tests, lower, strict=True)], last)


def _scaled(coder: Coder, known: str, fill: str) -> str:
    """Held before it is scaled, since an overflow is an error in PostgreSQL."""
    low, high = coder.limits or (-LARGEST_UNIT, LARGEST_UNIT)
    branches = [(f"{known} IS NULL", fill)]
    for sign, end in ("<", low), (">", high):
        if math.isfinite(edge := end * coder.scale + coder.offset):
            branches.append((f"{known} {sign} {number(edge)}", number(end)))
    return case(branches, f"({known} - {number(coder.offset)}) / {number(coder.scale)}")


def _known_number(working: Working, coder: Coder, cell: str) -> str:
    found = _as_number(working, coder, cell)
    ranges = [(max(low, -1e308), min(high, 1e308)) for low, high in blank_ranges(coder)]
    blanks = [(f"{found} BETWEEN {number(a)} AND {number(b)}", "NULL") for a, b in ranges]
    return working.let(case(blanks, found))


def _place(working: Working, coder: Coder, cell: str, values: list[Value]) -> str:
    """Among `values`, or NULL."""
    if coder.storage == "string":
        is_tidy = all(value == str(value).strip(" ") for value in values)
        # Either way it sheds the column's collation, which may ignore case.
        found = f"trim(CAST({cell} AS TEXT))" if is_tidy else f"CAST({cell} AS TEXT) || ''"
        keys = [text(str(value)) for value in values]
    elif coder.storage == "integer" and any(abs(int(value)) > 2**53 for value in values):
        found, keys = f"trim(CAST({cell} AS TEXT))", [text(str(value)) for value in values]
    else:
        found = _as_number(working, coder, cell)
        series = pd.Series([typed(value, coder.storage) for value in values])
        keys = [number(key) for key in as_numbers(series)] if values else []
    places = case([(key, str(at)) for at, key in enumerate(keys)], of=working.let(found))
    return working.let(f"CAST({places} AS INTEGER)")


def _as_number(working: Working, coder: Coder, cell: str) -> str:
    """Dates and times count days. A word such as ? is missing, but 1,5 stops the query."""
    written = working.let(f"trim(CAST({cell} AS TEXT))")
    if coder.storage == "boolean":
        truths = ("'true', 't', '1', '1.0'", "1.0"), ("'false', 'f', '0', '0.0'", "0.0")
        return working.let(real(case([(f"lower({written}) IN ({w})", n) for w, n in truths])))
    if coder.storage == "time":
        rest = f"ltrim({written}, '{_DIGITS}')"
        hours = real(f"substr({written}, 1, length({written}) - length({rest}))")
        is_clear = f"{rest} LIKE ':__%' AND {rest} <> {written}"
        value = f"({hours} * 3600 + {_past_the_hour(rest, 2)}) / {_DAY}"
        example = "23:59:59"
    elif coder.storage in ("date", "timestamp"):
        is_clear = f"{written} LIKE '____-__-__%' AND substr({written}, 6, 2) BETWEEN '01' AND '12'"
        seconds = f"{_digits(written, 12)} * 3600 + {_past_the_hour(written, 15)}"
        value = f"({_days(written)} * {_DAY} + {seconds}) / {_DAY}"
        example = "2024-12-31"
    else:
        is_clear = f"trim({written}, '{_DIGITS}+-.eE') = ''"
        # PostgreSQL's text is exact, and has 0.1 where a REAL widens to 0.10000000149.
        # SQLite's has only 15 digits.
        value, example = case([(_IN_POSTGRESQL, real(written))], real(cell)), "1234.5"
    words = ", ".join(text(blank) for blank in ("", *coder.blanks) if isinstance(blank, str))
    # Neither has a way to raise an error. SQLite quotes a bad JSON path, and PostgreSQL a bad cast.
    complaint = text(f"$ Ponkan: {coder.name} must be written like {example}, not ")
    complaint = f"({complaint} || {written})"
    branches = [
        (f"{written} IN ({words}) OR trim({written}, '+-.eE') = ''", "NULL"),
        (is_clear, value),
        (
            f"trim({written}, '{_DIGITS}') <> {written}",
            real(f"coalesce(json('{{}}') ->> {complaint}, {complaint})"),
        ),
    ]
    return working.let(case(branches))


def _digits(written: str, start: int, length: int = 2) -> str:
    """0 past the end of the text."""
    return whole(f"'0' || substr({written}, {start}, {length})")


def _past_the_hour(written: str, start: int) -> str:
    """In seconds. An offset from UTC may follow, and is passed over."""
    rest = f"substr({written}, {start + 3})"
    seconds = f"substr({rest}, 1, length({rest}) - length(ltrim({rest}, '{_DIGITS}.')))"
    return f"{_digits(written, start)} * 60 + " + real(f"'0' || {seconds}")


def _days(written: str) -> str:
    """From 1970-01-01, in whole numbers, since the two share no function for dates."""
    month = _digits(written, 6)
    year = f"({_digits(written, 1, 4)} - (14 - {month}) / 12)"
    days = f"{year} * 1461 / 4 - {year} / 100 + {year} / 400 + (({month} + 9) % 12 * 153 + 2) / 5"
    return f"({days} + {_digits(written, 9)} - {_EPOCH + 1})"


def _held(working: Working, figure: str, low: float, high: float) -> str:
    ends = [
        (f"{figure} < {number(low)}", number(low)),
        (f"{figure} > {number(high)}", number(high)),
    ]
    return working.let(case(ends, figure))


def decoded(working: Working, coder: Coder, scaled: str) -> str:
    """The added column for a scaled number, in the target's own units and storage."""
    scaled = _held(working, scaled, *coder.limits) if coder.limits else scaled
    value = working.let(f"{scaled} * {number(coder.scale)} + {number(coder.offset)}")
    if coder.storage == "real":
        return real(value)
    if coder.storage == "boolean":
        return f"{real(value)} > 0.5"
    if coder.storage == "integer":
        return whole(_rounded(working, value))
    if coder.storage == "date":
        written = _date(working, _rounded(working, value))
    else:
        seconds = _rounded(working, working.let(f"{value} * {_DAY}"))
        if coder.storage == "time":
            written = case([(f"{seconds} < 0", "'-'")], "''") + f" || {_clock(f'abs({seconds})')}"
        else:
            days = working.let(whole(f"floor({real(seconds)} / {_DAY})"))
            written = f"{_date(working, days)} || ' ' || {_clock(f'({seconds} - {days} * {_DAY})')}"
    return working.let(f"""'"' || {written} || '"'""")


def _rounded(working: Working, value: str) -> str:
    """A half goes to the even number, as in Ponkan. SQLite's round takes it away from 0."""
    value = _held(working, value, -9e18, 9e18)
    near = working.let(f"floor({value} + 0.5)")
    is_odd_half = f"{near} - {value} = 0.5 AND {whole(near)} % 2 <> 0"
    return working.let(whole(case([(is_odd_half, f"{near} - 1")], near)))


def _date(working: Working, days: str) -> str:
    quarters = working.let(f"({days} + {_EPOCH}) * 4 + 3")
    in_century = working.let(f"{quarters} % 146097 / 4 * 4 + 3")
    fifths = working.let(f"{in_century} % 1461 / 4 * 5 + 2")
    year = f"{quarters} / 146097 * 100 + {in_century} / 1461 + {fifths} / 1530"
    month, day = _padded(f"({fifths} / 153 + 2) % 12 + 1"), _padded(f"{fifths} % 153 / 5 + 1")
    return f"substr(CAST(10000 + {year} AS TEXT), 2) || '-' || {month} || '-' || {day}"


def _clock(seconds: str) -> str:
    hours = case([(f"{seconds} < 36000", "'0'")], "''") + f" || CAST({seconds} / 3600 AS TEXT)"
    rest = _padded(f"{seconds} / 60 % 60"), _padded(f"{seconds} % 60")
    return " || ':' || ".join([hours, *rest])


def _padded(expression: str) -> str:
    return f"substr(CAST(100 + {expression} AS TEXT), 2)"


def literal(value: Value, storage: Storage) -> str:
    """One of a target's classes. Dates and times are text."""
    if storage == "boolean":
        return "TRUE" if value else "FALSE"
    if storage == "real":
        return real(number(float(value)))
    return str(value) if storage == "integer" else text(str(value))
