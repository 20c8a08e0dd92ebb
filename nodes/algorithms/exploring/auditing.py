"""Reads one field for the Data Audit: its summary, its quality and its thumbnail."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from ponkan.nodes.algorithms.counting import Cases
from ponkan.nodes.algorithms.judging.metrics import Figures
from ponkan.nodes.algorithms.moments import mean_and_deviation, present, ratio
from ponkan.streams import spool
from ponkan.streams.data import Data
from ponkan.streams.hashing import keys
from ponkan.streams.lazy import np, pa, pc, pd
from ponkan.streams.measuring import LARGEST_SET, measured_field, profile, settle
from ponkan.streams.schema import Field
from ponkan.streams.summaries import quantile, repeatable, valid_pieces, without_nulls
from ponkan.streams.values import as_listed, as_numbers, plain

_HUGE = 1e100
_BARS = 20
_UNSET = (
    *("min", "max", "mean", "deviation", "skewness", "unique"),
    *("outliers", "extremes", "outlier_limits", "extreme_limits"),
)


def audited(
    data: Data, field: Field, by: str, reaches: tuple[float, float], taught: np.ndarray | None
) -> tuple[Field, Figures]:
    """The field with its measurement, and its figures, of which those that do not apply are None.

    `reaches` say how far out outliers and extremes lie, `by` "deviations" or "iqr". Where a
    mask of `taught` rows is given, those alone set the limits, which Generate writes into nodes.
    """
    columns = valid_pieces(data, field)
    valid = len(data) - (nulls := _count_nulls(columns))
    if field.blanks or field.blank_ranges:
        nulls = _count_nulls(data.pieces(field.name))
    found: Figures = dict.fromkeys(_UNSET) | {"white_space": 0, "thumbnail": []}
    if field.storage == "string":
        field, figures = _of_text(columns, field, valid)
        found |= figures
    else:
        field = measured_field(data, field)
        if valid and field.storage != "boolean":
            found |= _of_numbers(columns, len(data), field, by, reaches, taught)
        if field.is_categorical or field.storage == "boolean":
            counts = _Counts()
            for column in columns:
                own = column.value_counts(sort=False)
                counts.add(own.index, own.to_numpy())
            found |= counts.figures(columns, field)
    return field, {
        "name": field.name,
        "measurement": field.measurement,
        "valid": valid,
        "complete": ratio(valid, len(data)),
        "nulls": nulls,
        "blanks": len(data) - nulls - valid,
        **found,
    }


def _count_nulls(columns: Iterable[pd.Series]) -> int:
    # Not through the Series, whose every call costs more than reading a short column.
    return sum(int(np.count_nonzero(pd.isna(column.values))) for column in columns)


class _Counts:
    """How often a column's values occur. Of each piece, only as many as a set has are kept."""

    def __init__(self) -> None:
        self._pieces: list[tuple[Any, np.ndarray]] = []
        self._size, self._most = 0, np.zeros(0, int)

    def add(self, values: Any, counts: np.ndarray) -> None:
        """A piece's different values, in an Index or an Arrow array, and their counts."""
        kept = np.arange(min(len(counts), LARGEST_SET + 1))
        self._pieces.append((values.take(kept), counts[kept]))
        self._size, self._most = len(counts), _largest(counts)

    def first(self) -> dict[Any, int]:
        """Every value with its count; or, where they are too many for a set, enough to show it."""
        counts: dict[Any, int] = {}
        for values, own in self._pieces:
            for value, count in zip(values.tolist(), own.tolist(), strict=True):
                counts[value] = counts.get(value, 0) + count
        return counts

    def figures(self, columns: Iterable[pd.Series], field: Field) -> Figures:
        size, most = self._size, self._most
        if len(self._pieces) > 1:
            runs: Iterable[np.ndarray] = [np.array(list(self.first().values()), int)]
            if len(self.first()) > LARGEST_SET:
                ordered = spool.ascending(keys(column.dropna()) for column in columns)
                runs = (counts for _values, counts in spool.runs(ordered))
            size, most = 0, most[:0]
            for counts in runs:
                size, most = size + len(counts), _largest(np.append(most, counts))
        if size > _BARS:
            return {"unique": size, "thumbnail": sorted(most.tolist(), reverse=True)}
        by_value = {plain(value): count for value, count in self.first().items()}
        heights = [by_value[value] for value in as_listed(by_value, field.values)]
        return {"unique": size, "thumbnail": heights}


def _largest(counts: np.ndarray) -> np.ndarray:
    return np.partition(counts, -_BARS)[-_BARS:] if len(counts) > _BARS else counts


def _of_text(columns: Iterable[pd.Series], field: Field, valid: int) -> tuple[Field, Figures]:
    """All from the counts of its values, so that a long column is hashed only once."""
    counts, white_space = _Counts(), 0
    for column in columns:
        texts = pa.array(column.array, pa.large_string())
        uniques, counted = pc.value_counts(texts.drop_null()).flatten()
        counts.add(uniques, counted.to_numpy())
        is_white = pc.utf8_is_space(uniques).to_numpy(zero_copy_only=False)
        is_white |= pc.binary_length(uniques).to_numpy() == 0
        white_space += int(counted.to_numpy()[is_white].sum())
    figures = counts.figures(columns, field)
    if not field.measurement:
        found = profile([pd.Series(list(counts.first()), dtype="str")], field)
        found["count"], found["distinct"] = valid, figures["unique"] == valid
        field = settle(field, found)
    return field, figures | {"white_space": white_space}


def _of_numbers(
    columns: Iterable[pd.Series],
    rows: int,
    field: Field,
    by: str,
    reaches: tuple[float, float],
    taught: np.ndarray | None,
) -> Figures:
    values = repeatable(lambda: (present(as_numbers(column)) for column in columns), rows)
    # From the cells themselves, which a float may not hold exactly.
    cells = values if field.storage == "real" else map(without_nulls, columns)
    ends = [end for own in cells if len(own) for end in (own.min(), own.max())]
    found: Figures = {"min": plain(min(ends)), "max": plain(max(ends))}
    if field.is_temporal:
        ends = as_numbers(pd.Series(ends)).tolist()
    low, high = float(min(ends)), float(max(ends))
    found["thumbnail"] = _histogram(values, low, high, field.storage in ("integer", "date"))
    if field.is_temporal:
        return found
    # An audit is where huge values are found, so it scales them by a power of two to go on.
    scale = 2.0 ** (math.frexp(peak)[1] - 1) if (peak := max(-low, high)) > _HUGE else 1.0

    def scaled(pieces: Iterable[np.ndarray]) -> Iterable[tuple[Cases, np.ndarray]]:
        return repeatable(
            lambda: ((Cases(len(v)), v if scale == 1 else v / scale) for v in pieces), rows
        )

    mean, deviation = mean_and_deviation(every := scaled(values))
    skewness = _skewness((own for _cases, own in every), mean, deviation)
    mean, deviation = mean * scale, deviation * scale
    found |= {"mean": mean, "deviation": deviation, "skewness": skewness}
    if field.measurement != "range" or not math.isfinite(deviation):
        return found
    usual = values
    if taught is not None:
        masks = [taught[cut] for cut in spool.cuts(rows)]
        own = repeatable(
            lambda: (present(as_numbers(c)[m]) for c, m in zip(columns, masks, strict=True)), rows
        )
        if not math.isnan((figures := mean_and_deviation(scaled(own)))[1]):
            usual, mean, deviation = own, figures[0] * scale, figures[1] * scale
    below, above, unit = mean, mean, deviation
    if by == "iqr":
        ordered = spool.ascending(usual)
        below, above = quantile(ordered, 0.25), quantile(ordered, 0.75)
        unit = above - below
    inner, outer = ([below - reach * unit, above + reach * unit] for reach in reaches)
    outliers = extremes = 0
    for piece in values:
        far = piece[(piece < inner[0]) | (piece > inner[1])]
        count = int(((far < outer[0]) | (far > outer[1])).sum())
        outliers, extremes = outliers + len(far) - count, extremes + count
    counts = {"outliers": outliers, "extremes": extremes}
    return found | counts | {"outlier_limits": inner, "extreme_limits": outer}


def _histogram(pieces: Iterable[np.ndarray], low: float, high: float, is_whole: bool) -> list[int]:
    """Each bar covers as many whole numbers as the next, or some would stand out for nothing."""
    width = math.ceil((high - low + 1) / _BARS) if is_whole else high / _BARS - low / _BARS
    if not width:
        return [sum(map(len, pieces))]
    counts = np.zeros(_BARS, int)
    for values in pieces:
        places = values / width - low / width if math.isinf(high - low) else (values - low) / width
        own = np.bincount(places.astype(np.intp), minlength=_BARS)
        counts += own[:_BARS]
        counts[-1] += own[_BARS:].sum()
    return counts[: counts.nonzero()[0][-1] + 1].tolist()


def _skewness(pieces: Iterable[np.ndarray], mean: float, deviation: float) -> float:
    """Adjusted for the sample's size, as in SPSS and Excel."""
    count, cubes = 0, 0.0
    for values in pieces if deviation > 0 else ():
        scores = values - mean
        scores /= deviation
        count, cubes = count + len(values), cubes + np.einsum("i,i,i", scores, scores, scores)
    return float(cubes) * count / ((count - 1) * (count - 2)) if count > 2 else math.nan
