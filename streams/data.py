"""Rows with their schema, and which of them train."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.lazy import np, pd
from ponkan.streams.schema import Schema, Value
from ponkan.streams.values import plain, shown, without_blanks

Purpose = Literal["training", "testing", "validation"]

_MOST_ROWS_KEPT = 5000  # picking so few rows again would cost more than keeping them

# How a partition field of the user's own may name its parts: by a word, or else by its number.
_NAMES: dict[Purpose, tuple[str, ...]] = {
    "training": ("1", "train", "learn", "训练"),
    "testing": ("2", "test", "测试"),
    "validation": ("3", "val", "验证"),
}


@dataclass(frozen=True)
class Part:
    """The rows of one partition."""

    value: Value
    purpose: Purpose
    rows: np.ndarray  # a mask


@dataclass(frozen=True)
class Data:
    """What flows along a link. The frame has the schema's columns, and its rows count from 0."""

    frame: pd.DataFrame
    schema: Schema

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def bytes_held(self) -> int:
        """Roughly. Only text is looked at, since a look at each of many columns is felt."""
        texts = [field.name for field in self.schema if field.storage in ("string", "unknown")]
        others = len(self.schema.fields) - len(texts)
        return 8 * len(self) * others + sum(self.column(name).nbytes for name in texts)

    def column(self, name: str) -> pd.Series:
        return self.frame[name]

    def valid(self, name: str) -> pd.Series:
        """A column with its declared blanks as nulls."""
        field = self.schema[name]
        return without_blanks(self.column(name), field)

    def where(self, rows: np.ndarray) -> Data:
        return Data(self.frame[rows].reset_index(drop=True), self.schema)

    def at(self, rows: np.ndarray) -> Data:
        """The rows with these numbers."""
        return Data(self.frame.take(rows).reset_index(drop=True), self.schema)

    def span(self, first: int, stop: int) -> Data:
        return Data(self.frame.iloc[first:stop].reset_index(drop=True), self.schema)

    def with_schema(self, schema: Schema) -> Data:
        return Data(self.frame, schema)

    def originals(self) -> np.ndarray | None:
        """Below a Balance, a number from 0 for each row, which its copies share."""
        field = self.schema.originals
        if field is None:
            return None
        codes = pd.factorize(self.column(field.name))[0]
        return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]

    def without_copies(self) -> Data:
        """With only the first of the copies that a Balance made of each row."""
        originals = self.originals()
        return self if originals is None else self.where(~pd.Index(originals).duplicated())

    def parts(self) -> list[Part]:
        """The partitions that have rows, training first; none without a partition field."""
        field = self.schema.partition
        if field is None:
            return []
        codes, values = pd.factorize(self.valid(field.name))
        parts = [
            Part(value, purpose_of(value, field.name), codes == code)
            for code, value in enumerate(map(plain, values))
        ]
        return sorted(parts, key=lambda part: (list(_NAMES).index(part.purpose), str(part.value)))

    def training_rows(self) -> np.ndarray:
        """A mask of the rows that may teach: all of them, when there is no partition."""
        rows = np.full(len(self), self.schema.partition is None)
        for part in self.parts():
            if part.purpose == "training":
                rows |= part.rows
        return rows

    def training(self) -> Data:
        if self.schema.partition is None:
            return self
        rows = self.training_rows()
        if len(self) and not rows.any():
            raise StreamError(
                _(
                    "The training partition has no rows, so there is nothing to learn from. "
                    "Give training a larger share in the Partition node."
                )
            )
        return _Chosen(self.frame, np.flatnonzero(rows), self.schema)


class _Chosen(Data):
    """Some of a table's rows, copied only as they are asked for, to spare a model's memory."""

    _whole: pd.DataFrame
    _rows: np.ndarray
    _kept: dict[str, pd.Series]

    def __init__(self, whole: pd.DataFrame, rows: np.ndarray, schema: Schema) -> None:
        self.__dict__.update(_whole=whole, _rows=rows, schema=schema, _kept={})

    @cached_property
    def frame(self) -> pd.DataFrame:
        return self.span(0, len(self)).frame

    def __len__(self) -> int:
        return len(self._rows)

    def column(self, name: str) -> pd.Series:
        if name in self._kept:
            return self._kept[name]
        column = pd.Series(self._whole[name].values.take(self._rows), name=name, copy=False)
        if len(self) <= _MOST_ROWS_KEPT:
            self._kept[name] = column
        return column

    def at(self, rows: np.ndarray) -> Data:
        return Data(self._whole, self.schema).at(self._rows[rows])

    def span(self, first: int, stop: int) -> Data:
        return Data(self._whole.take(self._rows[first:stop]).reset_index(drop=True), self.schema)

    def with_schema(self, schema: Schema) -> Data:
        chosen = _Chosen(self._whole, self._rows, schema)
        chosen._kept.update(self._kept)
        return chosen


def purpose_of(value: Value, field: str) -> Purpose:
    text = shown(value).casefold()
    by_word = (p for p, (_number, *words) in _NAMES.items() if any(w in text for w in words))
    by_number = (p for p, (number, *_words) in _NAMES.items() if text == number)
    purpose = next(by_word, None) or next(by_number, None)
    if purpose is None:
        raise StreamError(
            _(
                "The partition field “{field}” holds “{value}”, which names no partition. Use "
                "train, test and validation, or 1, 2 and 3.",
                field=field,
                value=shown(value),
            )
        )
    return purpose
