"""Every operator and function: what the checker, the editor and the manual all go by."""

from __future__ import annotations

import math
from functools import partial

from ponkan.streams.clem import dates, logic, numbers, sequences, strings
from ponkan.streams.clem.columns import Column, constant, on_reals
from ponkan.streams.clem.conversions import converted, to_number
from ponkan.streams.clem.signatures import Function as F
from ponkan.streams.clem.since import since
from ponkan.streams.io.dates import MONTHS
from ponkan.streams.language import N_

_NUMBERS = "left: alike number, right: alike number"
_WHOLE = "left: integer, right: integer"
_VALUES = "left: alike any, right: alike any"
_CONDITIONS = "left: boolean, right: boolean"
_X = "x: number"
_TEXT = "text: string"
_CUT = "n: integer, text: string"
_FIND = "part: string, text: string"
_DATES = "from: date, to: date"
_NUMBER_LIST = "list: list alike number"
_LIST = "list: list alike any"
_TIMES = "from: time, to: time"
_LATER = "n: number, time: alike time"
_YMD = "year: integer, month: integer, day: integer"
_HMS = "hour: integer, minute: integer, second: integer"
_MOST = "most: optional fixed integer"
_WINDOW = f"field: alike number, n: optional integer, {_MOST}"
_SINCE = f"condition: deferred boolean, {_MOST}"
_GLOBAL = "field: field alike number"


def _as_moment(x: Column, storage: str) -> Column:
    """A number counts seconds."""
    return converted(dates.from_seconds(x) if x.storage in ("integer", "real") else x, storage)


# One function to a line or two reads better here than the formatter's one argument to a line.
# fmt: off
_OPERATORS = (
    F("+", _NUMBERS, "alike", numbers.arithmetic("add"), N_("Adds.")),
    F("-", _NUMBERS, "alike", numbers.arithmetic("subtract"), N_("Subtracts.")),
    F("*", _NUMBERS, "alike", numbers.arithmetic("multiply"), N_("Multiplies.")),
    F("/", _NUMBERS, "real", numbers.divide, N_("Divides, giving a real; null if b is 0.")),
    F("**", _NUMBERS, "real", numbers.power, N_("Raises a to the power b, giving a real.")),
    F("div", _NUMBERS, "integer", numbers.quotient, N_("Divides, and cuts toward zero.")),
    F("rem", _NUMBERS, "alike", numbers.remainder("fmod"), N_("The remainder, with a's sign.")),
    F("mod", _NUMBERS, "alike", numbers.remainder("mod"), N_("The remainder, with b's sign.")),
    F("><", "left: any, right: any", "string",
      lambda a, b: strings.joined(converted(a, "string"), converted(b, "string")),
      N_("Joins two values as text.")),
    F("=", _VALUES, "boolean", logic.equal, N_("Equal; also ==. x = undef tests for null.")),
    F("/=", _VALUES, "boolean", logic.comparison("not_equal"), N_("Not equal; also /==.")),
    F("<", _VALUES, "boolean", logic.comparison("less"), N_("Less, or earlier.")),
    F("<=", _VALUES, "boolean", logic.comparison("less_equal"), N_("Less or equal.")),
    F(">", _VALUES, "boolean", logic.comparison("greater"), N_("Greater, or later.")),
    F(">=", _VALUES, "boolean", logic.comparison("greater_equal"), N_("Greater or equal.")),
    F("matches", "left: string, right: fixed string", "boolean", strings.matches,
      N_("Whether a fits the pattern b, where * is any text and ? any one character.")),
    F("and", _CONDITIONS, "boolean", logic.both, N_("Both hold. False and null is false.")),
    F("or", _CONDITIONS, "boolean", logic.either, N_("Either holds. True or null is true.")),
    F("not", "condition: boolean", "boolean", logic.negation, N_("The opposite of a condition.")),
    F("&&", _WHOLE, "integer", numbers.bitwise("bitwise_and"), N_("The bits set in both.")),
    F("||", _WHOLE, "integer", numbers.bitwise("bitwise_or"), N_("The bits set in either.")),
    F("<<", _WHOLE, "integer", numbers.shift_left, N_("Shifts a's bits b places left.")),
    F(">>", _WHOLE, "integer", numbers.shift_right, N_("Shifts a's bits b places right.")),
)
_MATHS = (
    F("abs", "x: alike number", "alike", numbers.absolute, N_("The size of x, without its sign.")),
    F("sign", _X, "integer", numbers.sign, N_("-1, 0 or 1, by the sign of x.")),
    F("sqrt", _X, "real", on_reals("sqrt"), N_("The square root; null below 0.")),
    F("exp", _X, "real", on_reals("exp"), N_("e to the power x.")),
    F("log", _X, "real", on_reals("log"), N_("The natural logarithm; null unless x is above 0.")),
    F("log10", _X, "real", on_reals("log10"), N_("The logarithm to base 10.")),
    F("sin", _X, "real", on_reals("sin"), N_("The sine of x radians.")),
    F("cos", _X, "real", on_reals("cos"), N_("The cosine of x radians.")),
    F("tan", _X, "real", on_reals("tan"), N_("The tangent of x radians.")),
    F("tanh", _X, "real", on_reals("tanh"), N_("The hyperbolic tangent.")),
    F("pi", "", "real", lambda: constant(math.pi, "real"), N_("The number π.")),
    F("round", _X, "integer", numbers.rounded,
      N_("The nearest whole number; a half goes away from zero.")),
    F("intof", _X, "integer", numbers.truncated, N_("The whole part of x, cut toward zero.")),
    F("fracof", _X, "real", numbers.fraction, N_("What is left of x without its whole part.")),
    F("min", "a: alike any, b: alike any", "alike", logic.extreme("less"),
      N_("The smaller of two values.")),
    F("max", "a: alike any, b: alike any", "alike", logic.extreme("greater"),
      N_("The larger of two values.")),
)
_LISTS = (
    F("member", f"x: alike any, {_LIST}", "boolean", logic.member,
      N_("Whether x is in the list, as in member(Age, [20 30]).")),
    F("sum_n", _NUMBER_LIST, "alike", logic.total, N_("The sum of a list, skipping nulls.")),
    F("mean_n", _NUMBER_LIST, "real", logic.mean, N_("The mean of a list, skipping nulls.")),
    F("min_n", _LIST, "alike", logic.skipping_nulls(logic.extreme("less")),
      N_("The smallest in a list, skipping nulls.")),
    F("max_n", _LIST, "alike", logic.skipping_nulls(logic.extreme("greater")),
      N_("The largest in a list, skipping nulls.")),
    F("sdev_n", _NUMBER_LIST, "real", logic.deviation,
      N_("The standard deviation (n − 1) of a list, skipping nulls.")),
    F("count_nulls", "list: list any", "integer", logic.count_nulls,
      N_("How many in a list are null.")),
    F("count_equal", f"x: alike any, {_LIST}", "integer", logic.count_equal,
      N_("How many in a list equal x.")),
    F("first_non_null", _LIST, "alike", logic.first_non_null,
      N_("The first in a list that is not null.")),
    F("value_at", f"n: integer, {_LIST}", "alike", logic.value_at,
      N_("The nth in a list, from 1; null if there is none.")),
)
_CONVERSIONS = (
    F("to_integer", "x: numeral", "integer", partial(converted, storage="integer"),
      N_("As a whole number, cut toward zero; null if it cannot be read.")),
    F("to_real", "x: numeral", "real", partial(converted, storage="real"),
      N_("As a real; null if it cannot be read.")),
    F("to_number", "x: numeral", "number", to_number,
      N_("As a number: a whole number stays one, and the rest become reals.")),
    F("to_string", "x: any", "string", partial(converted, storage="string"),
      N_("As text. Reals get six decimals.")),
    F("to_date", "x: dated", "date", partial(converted, storage="date"),
      N_("As a date, from text such as 2024-03-09, 20240309, 2024年3月 or 9 Mar 2024.")),
    F("to_time", "x: timed", "time", partial(converted, storage="time"),
      N_("As a time, from text such as 14:30 or 14:30:05.")),
    F("to_timestamp", "x: dated", "timestamp", partial(converted, storage="timestamp"),
      N_("As a timestamp, from text such as 2024-03-09 14:30:05.")),
    F("is_integer", "x: any", "boolean", logic.stored_as("integer"),
      N_("Whether x is stored as a whole number.")),
    F("is_real", "x: any", "boolean", logic.stored_as("real"),
      N_("Whether x is stored as a real.")),
    F("is_number", "x: any", "boolean", logic.stored_as("integer", "real"),
      N_("Whether x is stored as a number.")),
    F("is_string", "x: any", "boolean", logic.stored_as("string"),
      N_("Whether x is stored as text.")),
    F("is_date", "x: any", "boolean", logic.stored_as("date"),
      N_("Whether x is stored as a date.")),
)
_STRINGS = (
    F("length", _TEXT, "integer", strings.length, N_("The number of characters.")),
    F("trim", _TEXT, "string", strings.kernel("utf8_trim_whitespace"),
      N_("Without spaces at either end.")),
    F("trimstart", _TEXT, "string", strings.kernel("utf8_ltrim_whitespace"),
      N_("Without spaces at the start.")),
    F("trimend", _TEXT, "string", strings.kernel("utf8_rtrim_whitespace"),
      N_("Without spaces at the end.")),
    F("uppertolower", _TEXT, "string", strings.kernel("utf8_lower"), N_("In small letters.")),
    F("lowertoupper", _TEXT, "string", strings.kernel("utf8_upper"), N_("In capital letters.")),
    F("substring", f"start: integer, {_CUT}", "string", strings.substring,
      N_("n characters from start, counting from 1; null if the text is too short.")),
    F("substring_between", f"first: integer, last: integer, {_TEXT}", "string", strings.between,
      N_("The characters from first to last; null if the text is too short.")),
    F("subscrs", _CUT, "string", strings.character,
      N_("The nth character; null if there is none.")),
    F("startstring", _CUT, "string", strings.start_of,
      N_("The first n characters, or all if there are fewer.")),
    F("endstring", _CUT, "string", strings.end_of,
      N_("The last n characters, or all if there are fewer.")),
    F("allbutfirst", _CUT, "string", strings.all_but_first,
      N_("Without the first n characters; null if there are fewer.")),
    F("allbutlast", _CUT, "string", strings.all_but_last,
      N_("Without the last n characters; null if there are fewer.")),
    F("issubstring", _FIND, "integer", strings.position,
      N_("Where part first stands in the text, or 0. As a condition, add > 0.")),
    F("hassubstring", "text: string, part: string", "integer", strings.position_in,
      N_("Where part first stands in the text, or 0. As a condition, add > 0.")),
    F("isstartstring", _FIND, "integer", strings.starts,
      N_("1 if the text starts with part, or 0.")),
    F("isendstring", _FIND, "integer", strings.ends,
      N_("Where part stands if the text ends with it, or 0.")),
    F("locchar", f"character: string, start: integer, {_TEXT}", "integer", strings.position_from,
      N_("Where the character first stands from start on, or 0.")),
    F("locchar_back", f"character: string, start: integer, {_TEXT}", "integer",
      strings.position_back,
      N_("Where the character last stands up to start, or 0; null if start is outside the text.")),
    F("count_substring", "text: string, part: string", "integer", strings.occurrences,
      N_("How often part stands in the text, overlaps included.")),
    F("textsplit", "text: string, n: integer, separator: string", "string", strings.piece,
      N_("The nth piece between separators; null if there is none.")),
    F("replicate", _CUT, "string", strings.replica,
      N_("The text n times over; null beyond 10,000 characters.")),
    F("iswhitespace", "x: any", "boolean", lambda x: strings.is_space(converted(x, "string")),
      N_("Whether x is one or more spaces, and nothing else.")),
    F("unicode_value", "character: string", "integer", strings.code_of,
      N_("The character's Unicode number.")),
    F("unicode_char", "n: integer", "string", strings.character_of,
      N_("The character with this Unicode number.")),
    F("replace", f"old: string, new: string, {_TEXT}", "string", strings.replaced,
      N_("The text with new in place of every old.")),
    F("stripchar", f"character: string, {_TEXT}", "string", strings.stripped,
      N_("The text without this character.")),
)
_CALENDAR = (
    F("date_days_difference", _DATES, "integer", dates.days_between,
      N_("The days from the first date to the second.")),
    F("date_weeks_difference", _DATES, "real", dates.periods_between(7),
      N_("The weeks from the first date to the second.")),
    F("date_months_difference", _DATES, "real", dates.periods_between(30.4375),
      N_("The months, of 30.4375 days, from the first date to the second.")),
    F("date_years_difference", _DATES, "real", dates.periods_between(365.25),
      N_("The years, of 365.25 days, from the first date to the second.")),
    F("date_in_days", "date: date", "integer", dates.in_days, N_("The days since 1900-01-01.")),
    F("date_add_days", "n: integer, date: alike date", "alike", dates.add_days,
      N_("The date n days later.")),
    F("time_hours_difference", _TIMES, "real", dates.time_between(3600),
      N_("The hours from the first time to the second; negative if the second is earlier.")),
    F("time_mins_difference", _TIMES, "real", dates.time_between(60),
      N_("The minutes from the first time to the second.")),
    F("time_secs_difference", _TIMES, "integer",
      lambda a, b: numbers.truncated(dates.time_between(1)(a, b)),
      N_("The whole seconds from the first time to the second.")),
    F("time_in_hours", "time: time", "real", dates.time_in(3600), N_("The hours since midnight.")),
    F("time_in_mins", "time: time", "real", dates.time_in(60), N_("The minutes since midnight.")),
    F("time_in_secs", "time: time", "integer", lambda t: numbers.truncated(dates.time_in(1)(t)),
      N_("The whole seconds since midnight.")),
    F("time_add_hours", _LATER, "alike", dates.add_time(3600), N_("The time n hours later.")),
    F("time_add_minutes", _LATER, "alike", dates.add_time(60), N_("The time n minutes later.")),
    F("time_add_seconds", _LATER, "alike", dates.add_time(1), N_("The time n seconds later.")),
    F("@TODAY", "", "date", lambda rows: dates.date_of(sequences.now(rows)),
      N_("Today's date, by this computer's clock."), "rows"),
    F("datetime_now", "", "timestamp", sequences.now,
      N_("The date and time now, by this computer's clock."), "rows"),
    F("datetime_in_seconds", "x: moment", "real", dates.in_seconds,
      N_("The seconds since 1900-01-01 or, for a time, since midnight.")),
    F("datetime_date", "x: dated_or_seconds", "date", partial(_as_moment, storage="date"),
      N_("The date in a timestamp, in text, or so many seconds after 1900-01-01.")),
    F("datetime_date", _YMD, "date", dates.from_parts,
      N_("The date with this year, month and day; null if there is none.")),
    F("datetime_time", "x: timed_or_seconds", "time", partial(_as_moment, storage="time"),
      N_("The time in a timestamp, in text, or so many seconds after midnight.")),
    F("datetime_time", _HMS, "time", dates.time_from_parts,
      N_("The time with this hour, minute and second; null if there is none.")),
    F("datetime_timestamp", "x: dated_or_seconds", "timestamp",
      partial(_as_moment, storage="timestamp"),
      N_("The timestamp in text, or so many seconds after 1900-01-01.")),
    F("datetime_timestamp", f"{_YMD}, {_HMS}", "timestamp", dates.timestamp_from_parts,
      N_("The timestamp with these parts; null if there is none.")),
    F("datetime_timestamp", "date: date, time: time", "timestamp", dates.timestamp_of,
      N_("The timestamp of this time on this date.")),
    F("datetime_weekday", "date: date", "integer", dates.weekday,
      N_("The day of the week, from 1 for Sunday to 7.")),
    F("datetime_year", "date: date", "integer", dates.calendar_part("year"), N_("The year.")),
    F("datetime_month", "date: date", "integer", dates.calendar_part("month"),
      N_("The month, from 1 to 12.")),
    F("datetime_day", "date: date", "integer", dates.calendar_part("day"),
      N_("The day of the month.")),
    F("datetime_hour", "time: time", "integer", dates.clock_part(3600, 24),
      N_("The hour, from 0 to 23.")),
    F("datetime_minute", "time: time", "integer", dates.clock_part(60, 60),
      N_("The minute, from 0 to 59.")),
    F("datetime_second", "time: time", "integer", dates.clock_part(1, 60),
      N_("The second, from 0 to 59.")),
    F("datetime_month_name", "month: integer", "string", dates.name_of(MONTHS),
      N_("The month's English name, from January for 1.")),
    F("datetime_month_short_name", "month: integer", "string", dates.name_of(MONTHS, 3),
      N_("The same in three letters.")),
    F("datetime_day_name", "weekday: integer", "string", dates.name_of(dates.WEEKDAYS),
      N_("The day's English name, from Sunday for 1.")),
    F("datetime_day_short_name", "weekday: integer", "string", dates.name_of(dates.WEEKDAYS, 3),
      N_("The same in three letters.")),
)
_MISSING = (
    F("undef", "", "null", None, N_("Null: no value.")),
    F("@NULL", "field: any", "boolean", logic.is_null, N_("Whether the value is null.")),
    F("@BLANK", "field: field described any", "boolean", sequences.blank,
      N_("Whether the value is a declared blank or null. False until blanks are declared."),
      "rows"),
    F("@LAST_NON_BLANK", "field: field described alike any", "alike", sequences.last_non_blank,
      N_("The latest value, up to this row, that is neither null nor blank."), "order"),
)
_RANDOM = (
    F("random", "n: alike number", "alike", sequences.random_up_to,
      N_("A random whole number from 1 to n or, if n is a real, a real up to n."), "order"),
    F("random0", "n: alike number", "alike", sequences.random_below,
      N_("A random number from 0 up to, but never, n."), "order"),
    F("norm_random", "mean: number, deviation: number", "real", sequences.random_normal,
      N_("A random number from a normal distribution."), "order"),
    F("oneof", _LIST, "alike", sequences.one_of, N_("A random member of a list."), "order"),
)
_SEQUENCES = (
    F("@INDEX", "", "integer", sequences.index, N_("The row's number, from 1."), "order"),
    F("@OFFSET", f"field: alike any, n: integer, {_MOST}", "alike", sequences.offset,
      N_("The value n rows back, or ahead if n is negative; null past either end."), "order"),
    F("@DIFF1", "field: number, along: number", "real", sequences.slope,
      N_("The change in the field, divided by that in the other."), "order"),
    F("@DIFF1", "field: alike number", "alike", sequences.change,
      N_("The change since the row before."), "order"),
    F("@DIFF2", "field: number, along: number", "real",
      lambda rows, x, along: sequences.slope(rows, sequences.slope(rows, x, along), along),
      N_("The change in that slope, divided by the change in the other field."), "order"),
    F("@DIFF2", "field: alike number", "alike",
      lambda rows, x: sequences.change(rows, sequences.change(rows, x)),
      N_("The change in the change."), "order"),
    F("@MEAN", _WINDOW, "real", sequences.running("mean"),
      N_("The mean so far, or of the last n rows with this one."), "order"),
    F("@SUM", _WINDOW, "alike", sequences.running("sum"),
      N_("The sum so far, or of the last n rows with this one."), "order"),
    F("@MIN", _WINDOW, "alike", sequences.running("min"),
      N_("The smallest so far, or of the last n rows with this one."), "order"),
    F("@MAX", _WINDOW, "alike", sequences.running("max"),
      N_("The largest so far, or of the last n rows with this one."), "order"),
    F("@SDEV", _WINDOW, "real", sequences.running("std"),
      N_("The standard deviation so far, or of the last n rows with this one."), "order"),
    F("@SINCE", _SINCE, "integer", since(1),
      N_("How many rows back the condition last held, before this one; @INDEX + 1 if never."),
      "order"),
    F("@SINCE0", _SINCE, "integer", since(0),
      N_("As @SINCE, but 0 if the condition holds in this row."), "order"),
    F("@THIS", "field: deferred alike any", "alike", lambda rows, run: rows.this(run),
      N_("Within @SINCE, the value in this row, as in @SINCE(id = @THIS(id))."), "rows"),
)
_GLOBALS = (
    F("@GLOBAL_MEAN", _GLOBAL, "real", None, N_("The field's mean in the training rows.")),
    F("@GLOBAL_SUM", _GLOBAL, "real", None, N_("The field's sum in the training rows.")),
    F("@GLOBAL_MIN", _GLOBAL, "alike", None, N_("The field's least value in the training rows.")),
    F("@GLOBAL_MAX", _GLOBAL, "alike", None,
      N_("The field's greatest value in the training rows.")),
    F("@GLOBAL_SDEV", _GLOBAL, "real", None,
      N_("The field's standard deviation in the training rows.")),
)
_FIELDS = (
    F("@FIELD", "", "", None, N_("Each chosen field in turn, in a Filler or a Derive of several.")),
    F("@FIELDS_BETWEEN", "first: field any, last: field any", "", None,
      N_("The list of the fields from first to last.")),
    F("@FIELDS_MATCHING", "pattern: fixed string", "", None,
      N_("The list of the fields whose names fit a pattern with * and ?.")),
    F("@TARGET", "", "", None, N_("The target field.")),
    F("@PREDICTED", "", "", None, N_("The field that the nearest model above predicted.")),
    F("@PARTITION_FIELD", "", "", None, N_("The partition field.")),
    F("@TRAINING_PARTITION", "", "", None, N_("The partition field's value in training rows.")),
    F("@TESTING_PARTITION", "", "", None, N_("The partition field's value in test rows.")),
    F("@VALIDATION_PARTITION", "", "", None,
      N_("The partition field's value in validation rows.")),
)
# fmt: on

GROUPS = {
    N_("Operators"): _OPERATORS,
    N_("Arithmetic"): _MATHS,
    N_("Lists"): _LISTS,
    N_("Conversions"): _CONVERSIONS,
    N_("Text functions"): _STRINGS,
    N_("Dates and times"): _CALENDAR,
    N_("Nulls and blanks"): _MISSING,
    N_("Random numbers"): _RANDOM,
    N_("Other rows"): _SEQUENCES,
    N_("Whole-field statistics"): _GLOBALS,
    N_("Special fields"): _FIELDS,
}
# Forms of one name differ in how many arguments they take. The usual one is listed last.
FORMS: dict[str, list[F]] = {}
for _form in (function for group in GROUPS.values() for function in group):
    FORMS.setdefault(_form.name, []).append(_form)
FUNCTIONS = {name: forms[-1] for name, forms in FORMS.items()}
NEGATION = F("-", "x: alike number", "alike", numbers.negate, "")
