"""Answering for the same rows many times over, with one field's units changed each time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from ponkan.streams.lazy import np

T = TypeVar("T")


def swapping(
    answer: Callable[[np.ndarray], T], units: np.ndarray
) -> Callable[[slice, np.ndarray], T]:
    """Works everything out anew."""
    changed = units.copy(order="F")

    def vary(span: slice, other: np.ndarray) -> T:
        changed[:, span] = other
        found = answer(changed)
        changed[:, span] = units[:, span]
        return found

    return vary


@dataclass(frozen=True)
class Sum(Generic[T]):
    """A model that adds up terms over the fields, and answers from the totals alone."""

    terms: Callable[[slice, np.ndarray], np.ndarray]  # of the units in a span of whole fields
    answer: Callable[[np.ndarray], T]  # may overwrite the totals

    def varier(self, units: np.ndarray) -> Callable[[slice, np.ndarray], T]:
        """Works out only the changed field's terms, so its time does not grow with the others."""
        totals = self.terms(slice(0, units.shape[1]), units)

        def vary(span: slice, other: np.ndarray) -> T:
            change = self.terms(span, other)
            change -= self.terms(span, units[:, span])
            return self.answer(np.add(change, totals, out=change))

        return vary
