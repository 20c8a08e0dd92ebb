"""Dates and times, held as microseconds: since 1970, or since midnight."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ponkan.streams.clem.columns import DAY, Column, constant, masked, real, text, whole
from ponkan.streams.clem.numbers import Binary
from ponkan.streams.days import FIRST_DAY, LAST_DAY
from ponkan.streams.lazy import np, pa, pc

SECOND = 10**6
_DAYS_FROM_1900 = 25_567
WEEKDAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")


def _days(moment: Column) -> np.ndarray:
    return moment.values // DAY


def date_of(moment: Column) -> Column:
    return Column("date", _days(moment) * DAY, moment.nulls)


def time_of(moment: Column) -> Column:
    return Column("time", moment.values % DAY, moment.nulls)


def from_parts(year: Column, month: Column, day: Column) -> Column:
    months = (year.values - 1970) * 12 + month.values - 1
    first, following = (m.view("M8[M]").astype("M8[D]").view("int64") for m in (months, months + 1))
    impossible = (year.values < 1) | (year.values > 9999) | (month.values < 1) | (month.values > 12)
    impossible = impossible | (day.values < 1) | (day.values > following - first)
    values = (first + day.values - 1) * DAY
    return masked("date", values, year.nulls, month.nulls, day.nulls, impossible)


def in_days(date: Column) -> Column:
    return Column("integer", _days(date) + _DAYS_FROM_1900, date.nulls)


def add_days(n: Column, date: Column) -> Column:
    day = _days(date) + n.reals
    beyond = (day < FIRST_DAY) | (day > LAST_DAY)
    return masked(date.storage, date.values + n.values * DAY, n.nulls, date.nulls, beyond)


def days_between(a: Column, b: Column) -> Column:
    return masked("integer", _days(b) - _days(a), a.nulls, b.nulls)


def periods_between(days: float) -> Binary:
    return lambda a, b: real(days_between(a, b).reals / days)


def weekday(date: Column) -> Column:
    return Column("integer", (_days(date) + 4) % 7 + 1, date.nulls)  # 1970 began on a Thursday


def calendar_part(name: str) -> Callable[[Column], Column]:
    def apply(date: Column) -> Column:
        days = pa.array(_days(date).astype("int32"), pa.date32())
        return Column("integer", np.asarray(getattr(pc, name)(days)), date.nulls)

    return apply


def clock_part(seconds: int, cycle: int) -> Callable[[Column], Column]:
    return lambda time: Column("integer", time.values // (seconds * SECOND) % cycle, time.nulls)


def time_from_parts(hour: Column, minute: Column, second: Column) -> Column:
    parts = ((hour, 24), (minute, 60), (second, 60))
    impossible = (~((part.reals >= 0) & (part.reals < limit)) for part, limit in parts)
    seconds = (hour.values * 60 + minute.values) * 60 + second.values
    return masked("time", seconds * SECOND, *impossible)


def timestamp_of(date: Column, time: Column) -> Column:
    return masked("timestamp", _days(date) * DAY + time.values % DAY, date.nulls, time.nulls)


def timestamp_from_parts(*parts: Column) -> Column:
    return timestamp_of(from_parts(*parts[:3]), time_from_parts(*parts[3:]))


def from_seconds(seconds: Column) -> Column:
    """Counted from 1900."""
    return add_time(1)(seconds, constant(-_DAYS_FROM_1900 * DAY, "timestamp"))


def in_seconds(moment: Column) -> Column:
    start = 0 if moment.storage == "time" else _DAYS_FROM_1900 * DAY
    return masked("real", (moment.values + start) / SECOND, moment.nulls)


def add_time(seconds: int) -> Binary:
    """A time of day goes round the clock."""

    def apply(n: Column, moment: Column) -> Column:
        step = whole(np.rint(n.reals * seconds * SECOND), limit=2.0**62)
        values = moment.values + step.values
        if moment.storage == "time":
            return masked("time", values % DAY, step.nulls, moment.nulls)
        beyond = (values // DAY < FIRST_DAY) | (values // DAY > LAST_DAY)
        return masked("timestamp", values, step.nulls, moment.nulls, beyond)

    return apply


def time_between(seconds: int) -> Binary:
    def apply(a: Column, b: Column) -> Column:
        if a.storage != b.storage:
            a, b = time_of(a), time_of(b)
        return masked("real", (b.values - a.values) / (seconds * SECOND), a.nulls, b.nulls)

    return apply


def time_in(seconds: int) -> Callable[[Column], Column]:
    return lambda time: time_between(seconds)(constant(0, "time"), time)


def name_of(names: Sequence[str], letters: int | None = None) -> Callable[[Column], Column]:
    """In English, so that a stream gives the same rows in every language."""

    def apply(n: Column) -> Column:
        known = text(pa.array([name[:letters] for name in names]))
        return known.take(n.values - 1, ~((n.reals >= 1) & (n.reals <= len(names))))

    return apply
