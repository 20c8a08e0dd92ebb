"""Dates that look like numbers: a spreadsheet's 45322, 20230105, and 2023.10 for a month.

Each may as well be an amount or a code, so it takes more than its form to make one a date.
"""

from __future__ import annotations

import re
from datetime import date, timedelta

from ponkan.streams.context import Context
from ponkan.streams.days import EXCEL_DAYS_TO_1970
from ponkan.streams.io.cells import matches
from ponkan.streams.language import N_
from ponkan.streams.lazy import pa, pc

DAY_NUMBER = r"^[1-6]\d{4}([.,]\d+)?$"  # a spreadsheet's, from 1927 to 2091
_DATE_NAME = re.compile(
    r"(?i)(^|[\W_])(date|datum|birth|dob$)|date($|[\W_])|ed[ _](at|on)$|日期|时间|生日|年月"
)
_POSSIBLE = 10_000, 70_000  # 1927 to 2091
_LIKELY = 18_264, 51_136  # 1950 to 2040
_FIRST_LOOK = 1000
COMPACT = r"^(19|20)\d{6}(\d{6})?$"
MONTH = r"^((?:19|20)\d\d)(?:[-/.mM](0?[1-9]|1[0-2])|(0[1-9]|1[0-2]))$"
_MONTH_NAME = re.compile(r"(?i)年月|月份|月度|^月$|(month|(^|[\W_])(ym|yyyymm|period))$")
_DAY_NAME = re.compile(r"(?i)(^|[\W_])(dt|ds|day|ymd|yyyymmdd|time|timestamp)$|birthday|日$")
_NEAR = timedelta(20 * 365)


def names_dates(name: str) -> bool:
    """Whether a column's name suggests dates, if its values have their form."""
    return bool(_DATE_NAME.search(name) or _DAY_NAME.search(name))


def are_near(name: str, numbered: pa.Array, written: pa.Array) -> bool:
    """Whether day numbers belong with the dates that their column has in writing."""
    days, dates = pc.min_max(numbered).as_py(), pc.min_max(written).as_py()
    if days["min"] is None or dates["min"] is None:
        return False
    return names_dates(name) or max(dates["min"] - days["min"], days["max"] - dates["max"]) < _NEAR


def month_style(text: pa.Array) -> str:
    """How January is written: "01", beside which 2023.1 is October with its zero lost, or "1"."""
    return "01" if matches(text, r"^\d{4}\.0[1-9]$").any() else "1"


def as_first_days(text: pa.Array, style: str) -> pa.Array:
    """With 2023-10-1 for 2023.10, 2023-10 and 202310, and the rest as it is."""
    if style == "01":
        text = pc.replace_substring_regex(text, r"^(\d{4}\.1)$", r"\10")  # the group, then a zero
    return pc.replace_substring_regex(text, MONTH, r"\1-\2\3-1")


def are_months(name: str, texts: list[str]) -> bool:
    """Of a column's different values, which all have the form of `MONTH`."""
    if _MONTH_NAME.search(name):
        return True
    # Terms, quarters and tenths of a year have one digit, and seasons follow their year.
    has_two_digits = [text[-2].isdigit() for text in texts]
    if all(text[4] == "-" and int(text[5:]) == (int(text[:4]) + 1) % 100 for text in texts):
        return False
    if names_dates(name):
        return any(has_two_digits)
    if any(text[4] == "." for text in texts):
        # No program writes one number in both ways.
        return any(text.endswith(".1") and f"{text}0" in texts for text in texts)
    return all(has_two_digits) and not any(map(str.isdigit, texts))


def lost_october(text: pa.Array) -> bool:
    """Whether 2023.1 may be January or October, as after a spreadsheet has held it as a number."""
    has = {end: matches(text, rf"^\d{{4}}\.({end})$").any() for end in ("1", r"0\d|10", "9|11|12")}
    return list(has.values()) == [True, False, True]


def parse_day_numbers(text: pa.Array) -> pa.Array:
    """Null for whatever is not one. A fraction is the time of day, to the second."""
    text = pc.if_else(matches(text, DAY_NUMBER), text, None)
    days = pc.subtract(pc.replace_substring(text, ",", ".").cast(pa.float64()), EXCEL_DAYS_TO_1970)
    seconds = pc.round(pc.multiply(days, 86_400)).cast(pa.int64())
    return seconds.cast(pa.timestamp("s")).cast(pa.timestamp("us"))


def say_if_day_numbers(name: str, numbers: pa.Array | pa.ChunkedArray, context: Context) -> None:
    """Point out numbers that may be a spreadsheet's days, which only the user can tell from
    amounts: with a warning if the name suggests dates, and a note if only the values do."""
    first = numbers[0].as_py()
    if first is not None and not _POSSIBLE[0] <= first < _POSSIBLE[1]:
        return
    is_named = bool(_DATE_NAME.search(name))
    low, high = _POSSIBLE if is_named else _LIKELY
    for some in (numbers[:_FIRST_LOOK], numbers):
        ends = pc.min_max(some).as_py()
        if ends["min"] is not None and not low <= ends["min"] <= ends["max"] < high:
            return
    # Prices and wages tend to be round, and days do not.
    if is_named or (numbers.drop_null().to_numpy() % 10).any():
        day = int(ends["max"])
        (context.warn if is_named else context.note)(
            N_(
                "“{field}” is read as numbers, which may be a spreadsheet's day numbers: {number} "
                "would be {date}. If they are dates, set the field's Storage to Date."
            ),
            field=name,
            number=str(day),
            date=str(date(1970, 1, 1) + timedelta(day - EXCEL_DAYS_TO_1970)),
        )
