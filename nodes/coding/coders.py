"""One field's coding, as learned from training rows: values to units, and units to values."""

from __future__ import annotations

import heapq
import math
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal, Self

from ponkan.nodes.coding.codes import Scheme, code_table, scheme_of, unit_count
from ponkan.nodes.fields.measuring import true_value
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.lazy import np, pd
from ponkan.streams.schema import STORAGE_NAMES, Field, Measurement, Storage, Value
from ponkan.streams.values import (
    as_numbers,
    natural_key,
    plain,
    storage_of,
    summable,
    typed,
    without_blanks,
)

# "unit" maps a range to [0, 1]; "standard" gives standard scores. "tamed" does too, and also pulls
# in a target's wild values.
Scaling = Literal["unit", "standard", "tamed"]

STANDARD_LIMIT = 4.0
MOST_VALUES = 1000
_ENOUGH_FOR_USUAL = 500
_TAIL = 0.01
_WILD_LEAP = 5.0
_MISSING, _UNSEEN = -1, -2
_LARGEST_WHOLE = 2.0**63 - 1024
_DTYPES = {"string": "str", "integer": "int64", "real": "float64", "boolean": "boolean"}
_LIKE = {"integer": "real", "boolean": "real", "date": "timestamp"}


@dataclass
class Oddities:
    """How many of a field's cells could not be coded as they stood."""

    missing: int = 0
    unseen: int = 0
    clamped: int = 0
    unseen_values: set[Value] = field(default_factory=set)

    def keep_examples(self, unseen: Iterable[Value]) -> None:
        """The first few in natural order, which are the same however the rows are cut up."""
        self.unseen_values = set(heapq.nsmallest(3, {*self.unseen_values, *unseen}, natural_key))


@dataclass(frozen=True)
class Coder:
    """A flag or set takes the row of `codes` at its place in `values`; a flag's are false, true.

    A range takes (x − offset) / scale, held within `limits`; dates and times count days, dates
    from 1970-01-01. A missing, blank or unseen value gives every unit `fill`.
    """

    name: str
    storage: Storage
    measurement: Measurement
    scheme: Scheme
    fill: float
    values: tuple[Value, ...] = ()
    offset: float = 0.0
    scale: float = 1.0
    limits: tuple[float, float] | None = None
    blanks: tuple[Value, ...] = ()
    blank_ranges: tuple[tuple[float, float], ...] = ()
    # The place in `values` of a typical one, where a form starts. It codes nothing.
    usual: int = field(default=0, compare=False)

    @property
    def is_number(self) -> bool:
        return self.scheme == "continuous"

    @property
    def size(self) -> int:
        return unit_count(self.scheme, len(self.values))

    @cached_property
    def codes(self) -> np.ndarray:
        if self.scheme == "binary" or self.scheme == "indicator":
            return np.array(code_table(self.scheme, len(self.values)), float)
        return np.array([[0.0], [1.0]])

    def to_state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        restored: dict[str, Any] = {
            key: tuple(item) if isinstance(item, list) else item for key, item in state.items()
        }
        return cls(**restored)

    def read(self, column: pd.Series, odd: Oddities) -> np.ndarray:
        """A range's scaled numbers, or else each value's position, negative where it has none."""
        raw = self.raw(column, odd)
        return self._scaled(raw, np.empty(len(raw)), np.nan, odd) if self.is_number else raw

    def raw(self, column: pd.Series, odd: Oddities) -> np.ndarray:
        """Like `read`, but a range's numbers are not scaled yet, and so seldom need a copy."""
        if self.blanks or self.blank_ranges:
            rules = Field(
                self.name, storage_of(column), blanks=self.blanks, blank_ranges=self.blank_ranges
            )
            column = without_blanks(column, rules)
        return self._unscaled(column) if self.is_number else self._positions(column, odd)

    def known(self, reading: np.ndarray) -> np.ndarray:
        return ~np.isnan(reading) if self.is_number else reading >= 0

    def write(self, reading: np.ndarray, units: np.ndarray, odd: Oddities) -> None:
        """Put what `raw` gave into `units`, which has a row for each record."""
        if self.is_number:
            self._scaled(reading, units[:, 0], self.fill, odd)
            return
        known = self.known(reading)
        if self.scheme == "indicator":
            units[:] = 0
            rows = np.flatnonzero(known)
            units[rows, reading[rows]] = 1
        elif self.scheme == "binary":
            units[:] = self.codes[reading]
        else:
            units[:, 0] = reading
        if not known.all():
            units[~known] = self.fill

    def classes(self, positions: np.ndarray) -> pd.Series:
        """The values at these positions, in the field's storage."""
        values = [typed(value, self.storage) for value in self.values]
        return pd.Series(pd.Series(values, dtype=_DTYPES.get(self.storage)).array.take(positions))

    def numbers(self, scaled: np.ndarray) -> pd.Series:
        """Scaled numbers in the field's own units and storage."""
        numbers = scaled * self.scale + self.offset
        if self.storage == "real":
            return pd.Series(numbers)
        if self.storage == "boolean":
            return pd.Series(numbers > 0.5, dtype="boolean")
        if self.storage == "integer":
            return pd.Series(_whole(numbers))
        seconds = _whole(numbers) * 86400 if self.storage == "date" else _whole(numbers * 86400)
        kind = "timedelta64" if self.storage == "time" else "datetime64"
        return pd.Series(seconds.astype(f"{kind}[s]").astype(f"{kind}[us]"))

    def _positions(self, column: pd.Series, odd: Oddities) -> np.ndarray:
        codes, found = pd.factorize(column)
        places = {value: place for place, value in enumerate(self.values)}
        # By value, not by storage: 1, 1.0 and "1" are the same class in another file.
        values = [plain(value) for value in found.tolist()]
        table = [places.get(plain(typed(value, self.storage)), _UNSEEN) for value in values]
        positions = np.array([*table, _MISSING], np.int32)[codes]
        odd.missing += int(np.count_nonzero(positions == _MISSING))
        odd.unseen += int(np.count_nonzero(positions == _UNSEEN))
        unseen = [value for value, place in zip(values, table, strict=True) if place == _UNSEEN]
        odd.keep_examples(unseen)
        return positions

    def _unscaled(self, column: pd.Series) -> np.ndarray:
        storage = storage_of(column)
        if _LIKE.get(storage, storage) != _LIKE.get(self.storage, self.storage):
            if column.notna().any():
                raise StreamError(
                    _(
                        "The model learned “{field}” as {learned}, but here its storage is "
                        "{found}. Change its storage in the source.",
                        field=self.name,
                        learned=_(STORAGE_NAMES[self.storage]),
                        found=_(STORAGE_NAMES[storage]),
                    )
                )
            return np.full(len(column), np.nan)
        return column.to_numpy() if column.dtype == np.float64 else as_numbers(column)

    def _scaled(
        self, numbers: np.ndarray, scaled: np.ndarray, fill: float, odd: Oddities
    ) -> np.ndarray:
        with np.errstate(over="ignore"):
            np.subtract(numbers, self.offset, out=scaled)
            scaled /= self.scale
        low, high = self.limits or (-sys.float_info.max, sys.float_info.max)
        if len(scaled) and low <= scaled.min() and scaled.max() <= high:  # so none is NaN
            return scaled
        missing = ~np.isfinite(numbers)
        scaled[missing] = np.nan
        odd.missing += int(np.count_nonzero(missing))
        odd.clamped += int(np.count_nonzero((scaled < low) | (scaled > high)))
        scaled.clip(low, high, out=scaled)
        scaled[missing] = fill
        return scaled


def learn_coder(source: Field, column: pd.Series, scaling: Scaling) -> Coder | None:
    """Learn from a training column whose blanks are nulls. None if it has under two values."""
    learn = _learn_range if source.measurement == "range" else _learn_categories
    learned = learn(source, column, scaling)
    if learned is None:
        return None
    return Coder(
        source.name,
        source.storage,
        blanks=source.blanks,
        blank_ranges=source.blank_ranges,
        **learned,
    )


def _learn_categories(source: Field, column: pd.Series, _scaling: Scaling) -> dict[str, Any] | None:
    found = column.dropna().unique()
    if len(found) > MOST_VALUES and not (source.fixed and source.values):
        _refuse_many_values(source, len(found))
    seen = {plain(value) for value in found.tolist()}
    values = [value for value in source.values if source.fixed or value in seen]
    if not (source.fixed and values):
        values += sorted(seen.difference(values), key=natural_key)
    if len(seen.intersection(values)) < 2:
        return None
    scheme = scheme_of(source)
    if scheme == "single" and len(values) > 2:
        source = source.but(measurement="set")
        scheme = scheme_of(source)
    if scheme == "single":
        true = source.true_value if source.true_value in values else true_value(values)
        values.sort(key=lambda value: value == true)
    fill = 0.5 if scheme == "single" else 0.0
    sample = column.iloc[:: len(column) // _ENOUGH_FOR_USUAL + 1].dropna()
    counts = Counter(map(plain, sample.tolist()))
    return {
        "measurement": source.measurement,
        "scheme": scheme,
        "values": (*values,),
        "fill": fill,
        "usual": max(range(len(values)), key=lambda place: counts[values[place]]),
    }


def _refuse_many_values(source: Field, count: int) -> None:
    if source.role == "target" or scheme_of(source) != "binary":
        raise StreamError(
            _(
                "“{field}” has {count} values, and a model takes sets of at most {limit}. In the "
                "Type node, make it a range or typeless, or give an input the binary coding.",
                field=source.name,
                count=count,
                limit=MOST_VALUES,
            )
        )


def _learn_range(source: Field, column: pd.Series, scaling: Scaling) -> dict[str, Any] | None:
    numbers = as_numbers(column)
    numbers = numbers[np.isfinite(numbers)]
    if not len(numbers) or (low := numbers.min()) == (high := numbers.max()):
        return None
    # An input's wild values are tamed, so long as its span can be measured.
    if source.role == "target" or math.isinf(float(high) - float(low)):
        summable(numbers, source.name)
    limits = None if source.role == "target" else (-STANDARD_LIMIT, STANDARD_LIMIT)
    fixed = source.fixed and source.bounds and source.bounds[0] != source.bounds[1]
    if fixed:
        bounds = [typed(bound, source.storage) for bound in source.bounds or ()]
        low, high = as_numbers(pd.Series(bounds))
    if scaling == "unit":
        offset, scale, fill, limits = low, high - low, 0.5, (0.0, 1.0)
    elif fixed:
        # The mean and deviation of values spread evenly between the bounds.
        offset, scale, fill = (low + high) / 2, (high - low) / math.sqrt(12), 0.0
    elif source.role != "target" and ((numbers == low) | (numbers == high)).all():
        # As the flag that it is among the training rows.
        offset, scale, fill = low, high - low, 0.5
    elif scaling == "tamed" and not limits and (sane := _sane_bounds(numbers)) != (low, high):
        (offset, scale), fill = _mean_and_deviation(numbers.clip(*sane), tame=False), 0.0
        limits = (float((sane[0] - offset) / scale), float((sane[1] - offset) / scale))
    else:
        (offset, scale), fill = _mean_and_deviation(numbers, source.role != "target"), 0.0
    return {
        "measurement": "range",
        "scheme": "continuous",
        "offset": float(offset),
        "scale": float(scale),
        "fill": fill,
        "limits": limits,
    }


def _sane_bounds(numbers: np.ndarray) -> tuple[float, float]:
    """The least and greatest value, short of any leap in the outermost 1% that dwarfs the rest."""
    ordered, tail = np.sort(numbers), math.ceil(len(numbers) * _TAIL)
    low, high = ordered[tail], ordered[-tail - 1]
    if len(numbers) < 20 or low == high:
        return ordered[0], ordered[-1]

    def last_sane(outwards: np.ndarray, far_end: float) -> float:
        leaps = np.abs(np.diff(outwards)) > _WILD_LEAP * np.abs(outwards[:-1] - far_end)
        return outwards[leaps.argmax() if leaps.any() else -1]

    return last_sane(ordered[tail::-1], high), last_sane(ordered[-tail - 1 :], low)


def _mean_and_deviation(numbers: np.ndarray, tame: bool) -> tuple[float, float]:
    """`tame` first pulls in the outermost values, lest one wild value flatten all the others."""
    if tame:
        tail = math.ceil(len(numbers) * _TAIL)
        # numpy vectorises a search for one rank, but not for two.
        low, high = (np.partition(numbers, rank)[rank] for rank in (tail, -tail - 1))
        if low < high:
            numbers = numbers.clip(low, high)
    peak = np.abs(numbers).max()  # so that no square overflows
    numbers = numbers / peak
    return numbers.mean() * peak, numbers.std() * peak


def _whole(numbers: np.ndarray) -> np.ndarray:
    return np.rint(numbers).clip(-_LARGEST_WHOLE, _LARGEST_WHOLE).astype(np.int64)
