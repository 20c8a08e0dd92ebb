"""Frequent itemsets by intersecting Roaring bitmaps (Eclat), and the rules that they give."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

from ponkan.nodes.modeling.discovery.baskets import Item
from ponkan.streams.context import Context
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _

if TYPE_CHECKING:
    from pyroaring import BitMap

MOST_ITEMSETS = 200_000
MOST_TRIED = 5_000_000
_ROUNDING = 1e-9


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
    _tried: int = 0

    @property
    def fewest(self) -> int:
        return max(1, math.ceil(self.baskets * self.support / 100 - _ROUNDING))

    def count(self, holders: Mapping[Item, BitMap]) -> Itemsets:
        # Rare items first keeps the intersections small. Mere outcomes last, to end an itemset.
        fewest = self.fewest
        self.items = sorted(
            (item for item in holders if len(holders[item]) >= fewest),
            key=lambda item: (not item.is_condition, len(holders[item]), item),
        )
        self.counts = {(at,): len(holders[item]) for at, item in enumerate(self.items)}
        self._extend((), [(at, holders[item]) for at, item in enumerate(self.items)])
        return self

    def _extend(self, stem: tuple[int, ...], endings: list[tuple[int, BitMap]]) -> None:
        """Count every itemset that is the stem and two or more of the endings."""
        fewest = self.fewest
        self._tried += math.comb(len(endings), 2)
        for place, (item, holders) in enumerate(endings):
            if self._tried > MOST_TRIED or len(self.counts) > MOST_ITEMSETS:
                raise TooManyItemsets(self.support)
            if not self.items[item].is_condition:
                return
            self.context.check()
            itemset, shared, longer = (*stem, item), holders.intersection_cardinality, []
            may_grow = len(itemset) + 1 < self.longest
            for other, others in endings[place + 1 :]:
                if (count := shared(others)) >= fewest:
                    self.counts[(*itemset, other)] = count
                    if may_grow:
                        longer.append((other, holders & others))
            if len(longer) > 1:
                self._extend(itemset, longer)

    def rules(self, confidence: float) -> Iterator[Rule]:
        """With one outcome each, and at least this confidence in percent."""
        counts, items, least = self.counts, self.items, confidence / 100 - _ROUNDING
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
