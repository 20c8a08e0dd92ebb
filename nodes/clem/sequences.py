"""Functions that look at other rows, or draw a number for each."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ponkan.nodes.clem import logic, numbers
from ponkan.nodes.clem.columns import Column, constant, from_series, masked, real, whole
from ponkan.streams.data import Data
from ponkan.streams.lazy import np, pd
from ponkan.streams.schema import Field
from ponkan.streams.values import is_blank


@dataclass
class Rows:
    """What an expression runs on."""

    data: Data
    # What the @GLOBAL_ functions learned, as {field: {function: value}}.
    learned: Mapping[str, Mapping[str, Any]]
    seed: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.data)

    @cached_property
    def generator(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def column(self, field: Field) -> Column:
        return from_series(self.data.frame[field.name], field.storage)


def index(rows: Rows) -> Column:
    return Column("integer", np.arange(1, len(rows) + 1))


def offset(rows: Rows, x: Column, back: Column) -> Column:
    wanted = np.arange(len(rows)) - np.clip(back.values, -len(rows), len(rows))
    return x.spread(len(rows)).take(wanted, (wanted < 0) | (wanted >= len(rows)) | back.is_null)


def change(rows: Rows, x: Column) -> Column:
    return numbers.arithmetic("subtract")(x, offset(rows, x, constant(1, "integer")))


def running(name: str) -> Callable[..., Column]:
    def apply(rows: Rows, x: Column, last: Column | None = None) -> Column:
        series = pd.Series(x.spread(len(rows)).reals, copy=False)
        if last is None:
            values = getattr(series.expanding(), name)().to_numpy()
        elif last.nulls is None and last.values[0] > 0:
            window = series.rolling(min(int(last.values[0]), len(rows) + 1), min_periods=1)
            values = getattr(window, name)().to_numpy()
        else:
            values = np.full(len(rows), np.nan)
        is_whole = x.storage == "integer" and name in ("sum", "min", "max")
        return whole(values, limit=2.0**53) if is_whole else real(values)

    return apply


def _latest(where: np.ndarray) -> np.ndarray:
    """For each row, the last one up to it where something holds, or -1."""
    return np.maximum.accumulate(np.where(where, np.arange(len(where)), -1))


def since(rows: Rows, condition: Column) -> Column:
    latest = np.concatenate([[-1], _latest(condition.spread(len(rows)).is_true)])[:-1]
    return masked("integer", np.arange(len(rows)) - latest, latest < 0)


def blank(rows: Rows, field: Field) -> Column:
    if not (field.blanks or field.blank_ranges):
        return constant(False, "boolean")
    series = rows.data.frame[field.name]
    return Column("boolean", is_blank(series, field) | series.isna().to_numpy())


def last_non_blank(rows: Rows, field: Field) -> Column:
    column = rows.column(field)
    latest = _latest(~(column.is_null | blank(rows, field).values))
    return column.take(latest, latest < 0)


def random_below(rows: Rows, n: Column) -> Column:
    if n.storage == "real":
        values = rows.generator.random(len(rows)) * n.values
    else:
        limit = np.maximum(n.values, 1)
        values = rows.generator.integers(0, limit[0] if len(n) == 1 else limit, len(rows))
    return masked(n.storage, values, n.nulls, n.values <= 0)


def random_up_to(rows: Rows, n: Column) -> Column:
    below = random_below(rows, n)
    return masked(n.storage, n.values - below.values, below.mask)


def one_of(rows: Rows, items: list[Column]) -> Column:
    return logic.value_at(random_up_to(rows, constant(len(items), "integer")), items)
