"""How a chart's coordinates stand for a field's values, and so which rows an area of it holds."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import product

from ponkan.streams.conditions import Among, Span, Test, inside
from ponkan.streams.days import FIRST_DAY, LAST_DAY
from ponkan.streams.language import _
from ponkan.streams.reports.offers import Pick
from ponkan.streams.schema import TEMPORAL, Storage, Value
from ponkan.streams.values import shown

# Left, right, bottom and top, in the data's units.
Limits = tuple[float, float, float, float]
Corners = Sequence[tuple[float, float]]

_EPOCH = datetime(1970, 1, 1)
_DAY = 86_400
# How far from its middle a category's marks reach.
_HALF_CATEGORY = 0.4


@dataclass(frozen=True)
class Axis:
    """Dates and times count days, as `values.as_numbers` gives them."""

    field: str = ""  # empty where it shows no field, such as a count
    storage: Storage = "real"
    # Categories, which stand at 0, 1, 2…, and what each one's rows hold.
    names: Sequence[str] = ()
    tests: Sequence[Test] = ()
    # A histogram's bins. A pick takes whole ones.
    edges: Sequence[float] = ()
    limits: tuple[float, float] | None = None
    # It shows each row's number, from 1.
    counts_rows: bool = False

    @property
    def is_temporal(self) -> bool:
        return self.storage in TEMPORAL

    @property
    def is_plain_number(self) -> bool:
        return bool(self.field) and not (self.names or self.edges or self.is_temporal)

    def within_calendar(self, low: float, high: float) -> tuple[float, float]:
        """The ends of a view, held to the years 1 to 9999, beyond which no date can be written."""
        if not self.is_temporal:
            return low, high
        return max(low, FIRST_DAY), min(high, LAST_DAY)

    def value(self, at: float) -> Value:
        if not self.is_temporal:
            return int(at) if self.storage == "integer" and float(at).is_integer() else at
        if self.storage == "time":
            at = min(max(at, 0), 1 - 1e-6 / _DAY)
        moment = _EPOCH + timedelta(days=min(max(at, FIRST_DAY), LAST_DAY))
        return str({"date": moment.date(), "time": moment.time()}.get(self.storage, moment))

    def text(self, at: float) -> str:
        if self.names:
            return self.names[min(max(round(at), 0), len(self.names) - 1)]
        value = self.value(at)
        return f"{value:.6g}" if isinstance(value, float) and abs(value) < 1e5 else shown(value)

    def span(self, low: float, high: float, closed: bool = True) -> Span:
        if self.storage in ("integer", "date"):
            last = math.floor(high) if closed else math.ceil(high) - 1
            return Span(self.value(math.ceil(low)), self.value(last))
        if self.storage == "time" and high >= 1:
            return Span(self.value(low), None)
        return Span(self.value(low), self.value(high), closed)

    def covered(self, low: float, high: float) -> tuple[float, float, list[Test]]:
        """A stretch widened to round numbers, whole bins or whole categories; and its tests."""
        if self.names:
            first = max(math.ceil(low - _HALF_CATEGORY), 0)
            last = min(math.floor(high + _HALF_CATEGORY), len(self.names) - 1)
            return first - 0.5, last + 0.5, _merged(self.tests[first : max(last + 1, 0)])
        if self.edges:
            low = self.edges[max(bisect_right(self.edges, low) - 1, 0)]
            high = self.edges[min(bisect_left(self.edges, high), len(self.edges) - 1)]
            return low, high, [self.span(low, high, closed=False)] if low < high else []
        unit = _DAY if self.is_temporal else 1
        digits = _digits((high - low) * unit)
        low, high = (round(end * unit, digits) / unit for end in (low, high))
        return low, high, [self.span(low, high)]


def rectangle(x: Axis, y: Axis, box: Limits, view: Limits) -> tuple[Pick, Corners] | None:
    """The rows within a box, and its outline. It runs the whole way along an axis of no field."""
    sides, choices, condition, title = [], [], "", ""
    for axis, ends, whole in ((x, box[:2], view[:2]), (y, box[2:], view[2:])):
        low, high = whole
        if axis.counts_rows:
            low, high = math.ceil(min(ends)), math.floor(max(ends))
            condition = f"@INDEX >= {low} and @INDEX <= {high}"
            title = _("Rows {first} to {last}", first=max(low, 1), last=high)
        elif axis.field:
            low, high, tests = axis.covered(min(ends), max(ends))
            choices.append([(axis.field, test) for test in tests])
        sides.append((low, high))
    if not all(choices) or not (choices or condition):
        return None
    (left, right), (bottom, top) = sides
    alternatives = [dict(chosen) for chosen in product(*choices) if chosen]
    outline = [(left, bottom), (right, bottom), (right, top), (left, top)]
    return Pick(alternatives, condition, title), outline


def lasso(x: Axis, y: Axis, corners: Corners) -> tuple[Pick, Corners]:
    xs, ys = (
        [round(end, _digits(max(side) - min(side)) + 1) for end in side]
        for side in zip(*corners, strict=True)
    )
    outline = list(zip(xs, ys, strict=True))
    # The spans also keep out declared blanks, which are not drawn.
    around = {x.field: Span(min(xs), max(xs)), y.field: Span(min(ys), max(ys))}
    title = _("Within the outline drawn on {y} against {x}", x=x.field, y=y.field)
    return Pick([around], inside(x.field, y.field, outline), title), outline


def _digits(length: float) -> int:
    """The decimals that tell hundredths of a length apart."""
    return 2 - math.floor(math.log10(length)) if length > 0 else 15


def _merged(tests: Sequence[Test]) -> list[Test]:
    values = tuple(test for test in tests if isinstance(test, Value))
    others = [test for test in tests if not isinstance(test, Value)]
    return [Among(values), *others] if values else list(others)
