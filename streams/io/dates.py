"""Dates and times as people write them."""

from __future__ import annotations

from ponkan.streams.io.cells import is_ascii, mask, matches
from ponkan.streams.lazy import np, pa, pc

ORDERS = ("dmy", "mdy", "ymd")
MONTHS = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September",
    "October", "November", "December",
)  # fmt: skip
_MONTHS = [month.lower() for month in MONTHS]
_MONTH_WORDS = [*_MONTHS, *(month[:3] for month in _MONTHS), *[""] * 8, "sept"]

_CLOCK = r"(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
_ZONE = r" ?(?P<offset>z|utc|(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?"
_YEAR, _DAY = r"(?P<y>\d{4}|\d\d)", r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
_MONTH = r"(?P<m>[a-z]{3,9})\.?"
# In the last form, the order says what a, b and c are.
_FORMS = (
    r"(?P<y>\d{4})[-/.年](?P<m>\d\d?)[-/.月](?P<d>\d\d?)",
    r"(?P<y>\d{4})年(?P<m>\d\d?)月份?(?P<d>)",
    r"(?P<y>[12]\d{3})(?P<m>\d\d)(?P<d>\d\d)",
    rf"{_MONTH}[-, ]+(?P<y>\d{{4}})(?P<d>)",
    rf"{_DAY}[-/ ]?{_MONTH}[-/, ]* ?{_YEAR}",
    rf"{_MONTH} {_DAY},? {_YEAR}",
    r"(?P<a>\d\d?)[-/.](?P<b>\d\d?)[-/.](?P<c>\d{4}|\d\d)",
)
MONTH_ALONE = r"^(?i:\d{4} ?年 ?\d\d? ?月份?|[a-z.]{3,9}[-, ]+\d{4})$"
MAYBE_DATE = (
    rf"{MONTH_ALONE}|^\d+ ?年 ?\d+ ?月 ?\d|"
    r"^(?i:\d+[-/.年]\d+[-/.月]\d|\d+(st|nd|rd|th)?[-/ ]?[a-z]{3,9}.*\d\d|[a-z.]{3,9} \d.* \d)"
)
MONTH_START = f"(?i:{'|'.join(month[:3] for month in _MONTHS)})"
NEEDS_ORDER = rf"^{_FORMS[-1]}"
HAS_CLOCK = r"\d[:：]\d\d|\d[时点時點]\d\d?分|[日号午] ?\d\d?[时点時點]"
HAS_OFFSET = r":\d\d(\.\d+)? ?[-+]\d\d"
_SECTION_NUMBER = r"^(\d\.\d\d?|\d\d\.\d)\.\d\d$"  # 1.2.10 is no date
_SECOND = 10**6
_FROM_CHINESE = (
    (r"(星期|周|週)[一二三四五六日天]", ""),
    (r" *([年月时点時點分秒]) *", r"\1"),
    (r"(\d)[时点時點：](\d\d?)[分：](\d\d?)秒?", r"\1:\2:\3"),
    (r"(\d)[时点時點：](\d\d?)分?", r"\1:\2"),
    (r"(\d)[时点時點]整?$", r"\1:00"),
    (r":(\d)\b", r":0\1"),
    (r"(?:上午|凌晨|早上) *([\d:.]+)$|([\d:.]+) *上午$", r" \1\2am"),
    (r"(?:下午|傍晚) *([\d:.]+)$|([\d:.]+) *下午$", r" \1\2pm"),
    (r"中午 *(1[12]:)", r" \1"),
    (r"晚上 *((?:0?[5-9]|1[0189]|2[0-3]):[\d:.]+)$", r" \1pm"),
    (r"(\d) *[日号] *", r"\1 "),
    (r"^ +| +$", ""),
)


def _western(text: pa.Array) -> pa.Array:
    """In lower case, with 2:05 pm for 下午2时5分 and no day of the week."""
    text = pc.ascii_lower(text)
    if not is_ascii(text):
        for pattern, plain in _FROM_CHINESE:
            text = pc.replace_substring_regex(text, pattern, plain)
    return text


def parse_dates(text: pa.Array, order: str, zone: str | None = "") -> pa.Array:
    """Null for whatever is not a date, or needs an `order` and has none. A time with an offset is
    given in the `zone`, such as +08:00; in UTC if that is empty, and as it stands if it is None."""
    text = _western(text)
    if pc.any(pc.ascii_is_decimal(text)).as_py():
        text = pc.replace_substring_regex(text, r"^(\d{8})(\d\d)(\d\d)(\d\d)$", r"\1 \2:\3:\4")
    moments, found = np.zeros(len(text), np.int64), np.zeros(len(text), bool)
    for form in _FORMS if order else _FORMS[:-1]:
        pattern = rf"^{form}(?:(?:t|,? +){_CLOCK}{_ZONE})?$"
        rows = np.flatnonzero(matches(text, pattern) & ~found)
        if len(rows):
            parts = pc.extract_regex(text.take(rows), pattern)
            days, is_day = _days(parts, order)
            clock, is_clock = _clock(parts)
            shift = 0 if zone is None else _shift(parts, zone)
            moments[rows] = (days * 86400 + shift) * _SECOND + clock
            found[rows] = is_day & is_clock
        if np.count_nonzero(found) == len(text) - text.null_count:
            break
    return pa.array(moments, pa.timestamp("us"), mask=~found | matches(text, _SECTION_NUMBER))


def _shift(parts: pa.StructArray, zone: str) -> np.ndarray:
    """Seconds from each time's own offset to the zone's."""
    sign = np.where(mask(pc.starts_with(parts.field("zone"), "-")), -1, 1)
    own = _figures(parts, "zone") * 3600 + sign * _figures(parts, "zone_minute") * 60
    wanted = int(zone[:3] or 0) * 3600 + int(zone[:1] + zone[4:] or 0) * 60
    is_zoned = mask(pc.not_equal(parts.field("offset"), ""))
    return np.where(is_zoned, wanted - own, 0).astype(np.int64)


def only_offset(text: pa.Array) -> str:
    """Such as +08:00, if no time has another. Empty for UTC, for several, and for none."""
    if not matches(text, HAS_OFFSET).any():
        return ""
    ends = pc.extract_regex(pc.ascii_lower(text), rf":\d\d(?:\.\d+)? ?(?:[ap]m)?{_ZONE}$")
    written = filter(None, pc.unique(ends.field("offset")).to_pylist())
    offsets = {o.replace(":", "").ljust(5, "0") if o[0] in "+-" else "+0000" for o in written}
    offset = offsets.pop() if len(offsets) == 1 else "+0000"
    return "" if offset[1:] == "0000" else f"{offset[:3]}:{offset[3:]}"


def parse_times(text: pa.Array) -> pa.Array:
    """Times of day, as durations since midnight. Null for whatever is not one."""
    parts = pc.extract_regex(_western(text), f"^{_CLOCK}$")
    clock, is_clock = _clock(parts)
    return pa.array(clock, pa.duration("us"), mask=~(is_clock & mask(parts.is_valid())))


def _figures(parts: pa.StructArray, name: str) -> np.ndarray:
    text = parts.field(name)
    return pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64()).fill_null(0).to_numpy()


def _days(parts: pa.StructArray, order: str) -> tuple[np.ndarray, np.ndarray]:
    """Days since 1970, and whether the calendar has such a day."""
    ordered = parts.type.get_field_index("a") >= 0
    y, m, d = ("abc"[order.index(unit)] if ordered else unit for unit in "ymd")
    if matches(parts.field(m)[:1], "[a-z]")[0]:
        places = pc.index_in(parts.field(m), pa.array(_MONTH_WORDS, parts.field(m).type))
        words = places.fill_null(-1).to_numpy()
        month = np.where(words < 0, 0, words % 12 + 1)
    else:
        month = _figures(parts, m).astype(np.int64)
    year, day = _figures(parts, y).astype(np.int64), _figures(parts, d).astype(np.int64)
    day += mask(pc.equal(parts.field(d), ""))  # A month is its first day.
    digits = pc.binary_length(parts.field(y)).to_numpy()
    # As in spreadsheets, 00 to 29 are this century's.
    year = np.where(digits == 2, year + np.where(year < 30, 2000, 1900), year)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1)
    real = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    return days.astype(np.int64), real & (digits > 1) & (year > 0)


def _clock(parts: pa.StructArray) -> tuple[np.ndarray, np.ndarray]:
    """Microseconds since midnight, and whether a clock shows such a time."""
    hour = _figures(parts, "hour")
    morning, afternoon = (mask(pc.equal(parts.field("half"), half)) for half in ("am", "pm"))
    real = hour <= np.where(morning, 12, 24 - afternoon)
    hour = np.where(morning | afternoon, hour % 12 + 12 * afternoon, hour)
    seconds = hour * 3600 + _figures(parts, "minute") * 60 + _figures(parts, "second")
    return np.rint(seconds * _SECOND).astype(np.int64), real
