"""Learning the fields' codings from training rows."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

from ponkan.nodes.algorithms.coding.coders import (
    MOST_VALUES,
    STANDARD_LIMIT,
    Coder,
    Scaling,
    numbers_of,
)
from ponkan.nodes.algorithms.coding.codes import Scheme, scheme_of
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.lazy import np, pd
from ponkan.streams.measuring import LARGEST_SET, true_value
from ponkan.streams.schema import Field
from ponkan.streams.values import as_numbers, natural_key, plain, summable, typed

_NUMBERS_AT_ONCE = 2**17  # short columns are measured together, since each numpy call costs time
_ENOUGH_FOR_USUAL = 500
_TAIL = 0.01
_WILD_LEAP = 5.0
_LONGEST_TAIL = 40.0  # in deviations; further out, one row would throw a net's weights off


def learn_coders(
    data: Data, fields: Sequence[Field], scaling: Scaling, context: Context
) -> list[Coder]:
    """A field with fewer than two values in these rows gets no coder."""
    coders: dict[str, Coder | None] = dict.fromkeys(field.name for field in fields)
    ranges = [field for field in fields if field.measurement == "range"]
    at_once = _NUMBERS_AT_ONCE // max(1, len(data)) + 1
    for first in range(0, len(ranges), at_once):
        context.check()
        for group, numbers in _equally_full(data, ranges[first : first + at_once]):
            coders.update((coder.name, coder) for coder in _learn_ranges(group, numbers, scaling))
    for field in fields:
        if field.measurement != "range":
            context.check()
            coders[field.name] = _learn_categories(field, data.valid(field.name))
    return [coder for coder in coders.values() if coder]


def _coder(source: Field, scheme: Scheme | None, fill: float, **learned: Any) -> Coder:
    assert source.measurement and scheme
    blanks: dict[str, Any] = {"blanks": source.blanks, "blank_ranges": source.blank_ranges}
    return Coder(source.name, source.storage, source.measurement, scheme, fill, **blanks, **learned)


def _learn_categories(source: Field, column: pd.Series) -> Coder | None:
    codes, found = column.array.factorize()
    is_listed = source.fixed and source.values
    if source.role != "target" and source.coding == "default" and len(found) > LARGEST_SET:
        source = source if is_listed else source.but(coding="means")
    if len(found) > MOST_VALUES and not is_listed and scheme_of(source) != "means":
        _refuse_many_values(source, len(found))
    listed = [plain(value) for value in found.tolist()]
    seen = set(listed)
    values = [value for value in source.values if source.fixed or value in seen]
    if not is_listed:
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
    sample = codes[:: len(codes) // _ENOUGH_FOR_USUAL + 1]
    counts = dict(zip(listed, np.bincount(sample[sample >= 0]).tolist(), strict=False))
    usual = max(range(len(values)), key=lambda place: counts.get(values[place], 0))
    labels = tuple(pair for pair in source.value_labels if pair[0] in values)
    return _coder(source, scheme, fill, values=(*values,), usual=usual, value_labels=labels)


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


def _equally_full(data: Data, fields: Sequence[Field]) -> Iterator[tuple[list[Field], np.ndarray]]:
    """The fields that have equally many valid numbers, with a row of those for each."""
    numbers = np.array([numbers_of(data.valid(field.name)) for field in fields])
    valid = np.isfinite(numbers)
    counts = np.array([np.count_nonzero(row) for row in valid])
    for count in np.unique(counts[counts > 0]):
        alike = counts == count
        own = numbers if alike.all() and count == len(data) else numbers[valid & alike[:, None]]
        yield list(compress(fields, alike)), own.reshape(-1, count)


def _learn_ranges(fields: list[Field], numbers: np.ndarray, scaling: Scaling) -> Iterator[Coder]:
    lows, highs = numbers.min(axis=1), numbers.max(axis=1)
    at_ends = ((numbers == lows[:, None]) | (numbers == highs[:, None])).all(axis=1)
    any_input = any(field.role != "target" for field in fields)
    tamed = _tamed_spreads(numbers) if any_input and scaling != "unit" else []
    for at, source in enumerate(fields):
        low, high, is_target = float(lows[at]), float(highs[at]), source.role == "target"
        if low == high:
            continue
        # An input's wild values are tamed, so long as its span can be measured.
        if is_target or math.isinf(high - low):
            summable(numbers[at], source.name)
        limits = None if is_target else (-STANDARD_LIMIT, STANDARD_LIMIT)
        fixed = source.fixed and source.bounds and source.bounds[0] != source.bounds[1]
        if fixed:
            bounds = [typed(bound, source.storage) for bound in source.bounds or ()]
            low, high = as_numbers(pd.Series(bounds)).tolist()
        if scaling == "unit":
            offset, scale, fill, limits = low, high - low, 0.5, (0.0, 1.0)
        elif fixed:
            # The mean and deviation of values spread evenly between the bounds.
            offset, scale, fill = (low + high) / 2, (high - low) / math.sqrt(12), 0.0
        elif is_target:
            sane = _sane_bounds(numbers[at]) if scaling == "tamed" else (low, high)
            [(offset, scale)], fill = _spreads(numbers[at : at + 1], *np.array(sane)[:, None]), 0.0
            if sane != (low, high):
                limits = (float((sane[0] - offset) / scale), float((sane[1] - offset) / scale))
        elif at_ends[at]:
            # As the flag that it is among the training rows.
            offset, scale, fill = low, high - low, 0.5
        else:
            (offset, scale), fill = tamed[at], 0.0
            if scaling == "tamed":  # A long tail is kept, since the answer may follow it.
                least, most = ((end - offset) / scale for end in _sane_bounds(numbers[at]))
                below, above = np.ceil([-least, most]).clip(STANDARD_LIMIT, _LONGEST_TAIL).tolist()
                limits = (-below, above)
        yield _coder(source, "continuous", fill, offset=offset, scale=scale, limits=limits)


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


def _tamed_spreads(numbers: np.ndarray) -> list[tuple[float, float]]:
    """With the outermost values pulled in, lest one wild value flatten all the others."""
    count = numbers.shape[1]
    tail = min(math.ceil(count * _TAIL), count - 1)
    # numpy vectorises a search for one rank, but not for two.
    parted = np.partition(numbers, tail)
    lows = parted[:, tail].copy()
    parted.partition(-tail - 1)
    highs = parted[:, -tail - 1].copy()
    if (flat := lows >= highs).any():
        lows[flat], highs[flat] = numbers[flat].min(axis=1), numbers[flat].max(axis=1)
    return _spreads(numbers, lows, highs)


def _spreads(numbers: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> list[tuple[float, float]]:
    """Each row's mean and deviation, once it is held within its bounds."""
    peaks = np.maximum(-lows, highs)
    held = numbers.clip(lows[:, None], highs[:, None])
    held /= np.where(peaks, peaks, 1)[:, None]  # so that no square overflows
    means = held.mean(axis=1)
    held -= means[:, None]
    deviations = np.sqrt(np.square(held, out=held).mean(axis=1))
    return list(zip((means * peaks).tolist(), (deviations * peaks).tolist(), strict=True))
