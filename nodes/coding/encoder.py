"""The one encoder that serves every model: several fields' units, side by side."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Self

from ponkan.nodes.coding.coders import Coder, Oddities, Scaling, learn_coder
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.language import N_, Message
from ponkan.streams.lazy import np
from ponkan.streams.schema import Field
from ponkan.streams.values import natural_key, shown

# Columns are read in long pieces, since each pandas call costs time, and coded in short ones
# that stay in the processor's cache.
_ROWS_CODED = 8200  # no power of two, or the columns would compete for the same cache lines
_ROWS_READ = 16 * _ROWS_CODED
_MOST_UNITS_CODED = 2**21

_FIELD_COUNT = N_("{field} ({count})")
_FIELD_VALUES = N_("{field} ({count}, such as {values})")


class Tally(defaultdict[str, Oddities]):
    """By field name, the cells that could not be coded as they stood."""

    def __init__(self) -> None:
        super().__init__(Oddities)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tally, (), None, None, iter(self.items())

    def add(self, other: Tally) -> None:
        for name, odd in other.items():
            own = self[name]
            own.missing += odd.missing
            own.unseen += odd.unseen
            own.clamped += odd.clamped
            own.keep_examples(odd.unseen_values)

    def report(self, context: Context) -> None:
        if "tally" in context.memo:  # New data comes in chunks, and is reported at its end.
            context.memo["tally"].add(self)
            return
        if missing := self._counts("missing"):
            context.note(
                N_("Missing or blank inputs were given a neutral code: {fields}."), fields=missing
            )
        if unseen := [self._unseen(name) for name, odd in self.items() if odd.unseen]:
            context.warn(
                N_("Values unseen in training were treated as missing: {fields}."), fields=unseen
            )
        if clamped := self._counts("clamped"):
            context.note(
                N_("Values beyond the model's range were clamped to its edge: {fields}."),
                fields=clamped,
            )

    def _counts(self, kind: str) -> list[Message]:
        counts = {name: getattr(odd, kind) for name, odd in self.items()}
        return [
            Message(_FIELD_COUNT, {"field": name, "count": n}) for name, n in counts.items() if n
        ]

    def _unseen(self, name: str) -> Message:
        values = [shown(value) for value in sorted(self[name].unseen_values, key=natural_key)]
        return Message(_FIELD_VALUES, {"field": name, "count": self[name].unseen, "values": values})


@dataclass(frozen=True)
class Encoder:
    coders: tuple[Coder, ...]

    @classmethod
    def learn(cls, data: Data, fields: Iterable[Field], scaling: Scaling, context: Context) -> Self:
        """Learn from training rows. A field with fewer than two values in them gets no coder."""
        coders = []
        for field in fields:
            context.check()
            coders.append(learn_coder(field, data.valid(field.name), scaling))
        return cls(tuple(coder for coder in coders if coder))

    def to_state(self) -> list[dict[str, Any]]:
        return [coder.to_state() for coder in self.coders]

    @classmethod
    def from_state(cls, state: Sequence[Mapping[str, Any]]) -> Self:
        return cls(tuple(map(Coder.from_state, state)))

    def __iter__(self) -> Iterator[Coder]:
        return iter(self.coders)

    @property
    def names(self) -> list[str]:
        return [coder.name for coder in self]

    @cached_property
    def size(self) -> int:
        return sum(coder.size for coder in self)

    @cached_property
    def spans(self) -> list[slice]:
        """Which units belong to each field."""
        edges = accumulate((coder.size for coder in self), initial=0)
        return [slice(start, stop) for start, stop in pairwise(edges)]

    def blocks(self, data: Data, tally: Tally) -> Iterator[tuple[slice, np.ndarray]]:
        """The rows in order, a few thousand at a time, as float64 units."""
        at_once = max(256, min(_ROWS_CODED, _MOST_UNITS_CODED // max(1, self.size)))
        for first in range(0, len(data), _ROWS_READ):
            part = data.span(first, first + _ROWS_READ)
            count = len(part)
            readings = [coder.raw(part.valid(coder.name), tally[coder.name]) for coder in self]
            for start in range(0, count, at_once):
                stop = min(start + at_once, count)
                units = np.empty((stop - start, self.size), order="F")
                for coder, reading, span in zip(self, readings, self.spans, strict=True):
                    coder.write(reading[start:stop], units[:, span], tally[coder.name])
                yield slice(first + start, first + stop), units

    def matrix(self, data: Data, context: Context, tally: Tally | None = None) -> np.ndarray:
        """All rows as float32 units, for training."""
        matrix = np.empty((len(data), self.size), np.float32)
        for rows, units in self.blocks(data, Tally() if tally is None else tally):
            matrix[rows] = units
            context.check()
        return matrix
