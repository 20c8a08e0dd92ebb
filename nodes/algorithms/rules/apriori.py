"""Frequent itemsets, level by level from Roaring bitmaps, and the rules that they give."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce
from itertools import combinations
from operator import and_
from typing import TYPE_CHECKING, NamedTuple

from ponkan.streams.context import Context
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _

if TYPE_CHECKING:
    from pyroaring import BitMap

MOST_ITEMSETS = 200_000
MOST_TRIED = 5_000_000
ROUNDING = 1e-9

# An itemset, and the later items that each leave it frequent.
Family = tuple[tuple[int, ...], list[int]]


class Item(NamedTuple):
    """One value of one field, which a basket may hold."""

    field: str
    value: str
    label: str
    # Whether it may stand before a rule's arrow, and after it.
    is_condition: bool = True
    is_outcome: bool = True
    # A thing that a basket has or lacks, and not one of a field's alternatives.
    is_thing: bool = True


class TooManyItemsets(StreamError):
    def __init__(self, support: float) -> None:
        super().__init__(
            _(
                "At a support of {support}% there are too many combinations of items (over "
                "{found} frequent ones, or {tried} to try). Raise the minimum support, allow "
                "fewer conditions, or use fewer fields.",
                support=support,
                found=MOST_ITEMSETS,
                tried=MOST_TRIED,
            )
        )


def fewest_holders(total: int, support: float) -> int:
    """How many of `total` baskets or sequences make a support of so many percent."""
    return max(1, math.ceil(total * support / 100 - ROUNDING))


class Rule(NamedTuple):
    """Items by number, and counts of baskets."""

    conditions: tuple[int, ...]
    outcome: int
    with_both: int
    with_conditions: int
    with_outcome: int
    baskets: int

    @property
    def support(self) -> float:
        return self.with_both / self.baskets

    @property
    def confidence(self) -> float:
        return self.with_both / self.with_conditions

    @property
    def lift(self) -> float:
        return self.with_both * self.baskets / (self.with_conditions * self.with_outcome)

    @property
    def leverage(self) -> float:
        by_chance = self.with_conditions * self.with_outcome
        return (self.with_both * self.baskets - by_chance) / self.baskets**2


@dataclass
class Itemsets:
    """Those that `support` percent of the baskets hold, each as rising numbers into `items`."""

    baskets: int
    support: float
    longest: int
    context: Context
    items: list[Item] = field(default_factory=list)
    counts: dict[tuple[int, ...], int] = field(default_factory=dict)
    # Told of every candidate of two items or more, and its count.
    witness: Callable[[tuple[int, ...], int], None] | None = None
    _tried: int = 0

    @property
    def fewest(self) -> int:
        return fewest_holders(self.baskets, self.support)

    def count(self, holders: Mapping[Item, BitMap]) -> Itemsets:
        # Rare items first keeps the intersections small. Mere outcomes last, to end an itemset.
        fewest = self.fewest
        self.items = sorted(
            (item for item in holders if len(holders[item]) >= fewest),
            key=lambda item: (not item.is_condition, len(holders[item]), item),
        )
        self.counts = {(at,): len(holders[item]) for at, item in enumerate(self.items)}
        bitmaps = [holders[item] for item in self.items]
        level = [self._family((), list(range(len(bitmaps))))]
        while level:
            level = [longer for family in level for longer in self._extend(*family, bitmaps)]
        return self

    def _family(self, stem: tuple[int, ...], endings: list[int]) -> Family:
        """Its pairs are charged for now, so that a hopeless search ends before they are tried."""
        outcomes = sum(not self.items[item].is_condition for item in endings)
        self._tried += math.comb(len(endings), 2) - math.comb(outcomes, 2)
        if self._tried > MOST_TRIED:
            raise TooManyItemsets(self.support)
        return stem, endings

    def _extend(
        self, stem: tuple[int, ...], endings: list[int], bitmaps: list[BitMap]
    ) -> Iterator[Family]:
        """Count every itemset that is the stem and two of the endings."""
        fewest, held = self.fewest, [bitmaps[item] for item in endings]
        if stem:
            with_stem = reduce(and_, (bitmaps[item] for item in stem))
            held = [with_stem & holders for holders in held]
        # Common items first, since it is they that make a search explode.
        for place in reversed(range(len(endings) - 1)):
            if not self.items[endings[place]].is_condition:
                continue
            self.context.check()
            itemset = (*stem, endings[place])
            counts = list(map(held[place].intersection_cardinality, held[place + 1 :]))
            if self.witness:
                for other, count in zip(endings[place + 1 :], counts, strict=True):
                    self.witness((*itemset, other), count)
            pairs = zip(endings[place + 1 :], counts, strict=True)
            found = {(*itemset, other): count for other, count in pairs if count >= fewest}
            self.counts |= found
            if len(self.counts) > MOST_ITEMSETS:
                raise TooManyItemsets(self.support)
            if len(found) > 1 and len(itemset) + 1 < self.longest:
                yield self._family(itemset, [longer[-1] for longer in found])

    def rules(self, confidence: float) -> Iterator[Rule]:
        """With one outcome each, and at least this confidence in percent."""
        counts, items, least = self.counts, self.items, confidence / 100 - ROUNDING
        for itemset, both in counts.items():
            if (size := len(itemset)) == 1:
                self.context.check()
                continue
            for at in range(0 if items[itemset[-1]].is_condition else size - 1, size):
                conditions, outcome = itemset[:at] + itemset[at + 1 :], itemset[at]
                if items[outcome].is_outcome and both >= least * (met := counts[conditions]):
                    yield Rule(conditions, outcome, both, met, counts[(outcome,)], self.baskets)

    def improves(self, rule: Rule) -> bool:
        """Whether it is more confident than every rule made by dropping some of its conditions."""
        for size in range(len(rule.conditions)):
            for fewer in combinations(rule.conditions, size):
                both = self.counts[tuple(sorted((*fewer, rule.outcome)))]
                met = self.counts[fewer] if fewer else self.baskets
                if both * rule.with_conditions >= rule.with_both * met:
                    return False
        return True
