"""From one storage to another. What cannot be read gives null."""

from __future__ import annotations

from ponkan.streams.clem import dates, numbers
from ponkan.streams.clem.columns import DAY, Column, choose, constant, from_arrow, real, text
from ponkan.streams.io.dates import parse_dates, parse_times
from ponkan.streams.io.numbered_dates import as_first_days, parse_day_numbers
from ponkan.streams.lazy import np, pa, pc
from ponkan.streams.schema import TEMPORAL

_NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
_DAYS = r"^(?P<days>-?\d{1,6}) days? \+?"  # before a time, as pandas writes a long one
_DATE = r"^\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}[ T]"  # before a timestamp's time


def converted(x: Column, storage: str) -> Column:
    if x.storage == storage:
        return x
    if storage == "string":
        return _written(x)
    if x.storage == "string":
        return _moment(x, storage) if storage in TEMPORAL else _number(x, storage)
    match storage:
        case "real":
            return Column("real", x.reals)
        case "integer" if x.storage == "real":
            return numbers.truncated(x)
        case "date":
            return dates.date_of(x)
        case "time":
            return dates.time_of(x)
    return Column(storage, x.values.astype("int64", copy=False), x.nulls)


def to_number(x: Column) -> Column:
    return x if x.storage == "integer" else converted(x, "real")


def _only(x: Column, pattern: str) -> pa.Array:
    """The numerals that fit, as Arrow reads them; null for the rest."""
    trimmed = pc.utf8_trim_whitespace(x.values)
    return pc.if_else(pc.match_substring_regex(trimmed, pattern), pc.utf8_ltrim(trimmed, "+"), None)


def _number(x: Column, storage: str) -> Column:
    try:
        floats = x.values.cast(pa.float64())
    except pa.ArrowInvalid:  # Arrow reads all or nothing, and sifting first takes much longer
        floats = _only(x, _NUMBER).cast(pa.float64())
    reals = real(from_arrow(floats, "real").values)
    if storage == "real":
        return reals
    if not (np.abs(reals.values) >= 2.0**53).any():
        return numbers.truncated(reals)
    # A float would lose the last digits of a long identifier.
    exact = from_arrow(_only(x, r"^[+-]?[0-9]{1,18}$").cast(pa.int64()), "integer")
    return choose(exact.is_null, numbers.truncated(reals), exact)


def _moment(x: Column, storage: str) -> Column:
    """As a Source reads a column of this storage, but that 01/02/03 is never guessed at."""
    distinct = pc.unique(x.values)
    written = pc.utf8_trim_whitespace(distinct)
    if storage == "time":
        days = pc.struct_field(pc.extract_regex(written, _DAYS), "days").cast(pa.int64())
        bare = pc.replace_substring_regex(written, f"{_DAYS}|{_DATE}", "")
        clock = parse_times(bare).cast(pa.int64())
        found = pc.add(clock, pc.multiply(days.fill_null(0), DAY))
    else:
        dated = parse_dates(as_first_days(written, "1"), order="", zone=None)
        found = pc.coalesce(dated, parse_day_numbers(written)).cast(pa.int64())
    read = from_arrow(found, "timestamp" if storage == "date" else storage)
    return converted(read, storage).take(np.asarray(pc.index_in(x.values, distinct)))


def _written(x: Column) -> Column:
    if x.storage == "real":
        return _six_decimals(x)
    if x.storage not in TEMPORAL:
        return text(pa.array(x.values, mask=x.nulls))
    moments = pa.array(x.values // 10**6, pa.timestamp("s"), mask=x.nulls).cast(pa.string())
    start, stop = {"date": (0, 10), "time": (11, 19), "timestamp": (0, 19)}[x.storage]
    return text(pc.utf8_slice_codeunits(moments, start, stop))


def _six_decimals(x: Column) -> Column:
    size = np.abs(x.values)
    is_huge = ~(size < 1e18)
    size = np.where(is_huge, 0, size)
    carry, millionths = np.divmod(np.rint(size % 1 * 1e6).astype("int64"), 10**6)
    units = pa.array(size.astype("int64") + carry).cast(pa.string())
    decimals = pc.utf8_lpad(pa.array(millionths).cast(pa.string()), 6, "0")
    sign = pc.if_else(pa.array(x.values < 0), "-", "")
    written = text(pc.binary_join_element_wise(sign, units, ".", decimals, ""))
    if not is_huge.any():
        return written
    with_exponent = text(pa.array(x.values, mask=~is_huge))
    return choose(x.is_null, constant(None, "string"), choose(is_huge, with_exponent, written))
