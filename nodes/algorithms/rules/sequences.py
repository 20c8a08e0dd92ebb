"""Frequent sequences by growing prefixes (Pei and others' PrefixSpan), and their rules.

A sequence is a customer's events in order, and an event the items of one moment. A pattern is a
list of itemsets, which a sequence holds if each lies in a later event than the one before.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ponkan.nodes.algorithms.rules.apriori import (
    MOST_ITEMSETS,
    ROUNDING,
    TooManyItemsets,
    fewest_holders,
)
from ponkan.nodes.algorithms.trees.tree import spans
from ponkan.streams.context import Context
from ponkan.streams.lazy import np

Pattern = tuple[tuple[int, ...], ...]

_MOST_WORK = 4e8  # items looked at, which is counted so that every machine decides alike
_WORK_OF_A_PATTERN = 5000


class Rule(NamedTuple):
    """After the conditions comes the outcome. The counts are of sequences."""

    conditions: Pattern
    outcome: int
    with_both: int
    with_conditions: int
    with_outcome: int

    @property
    def confidence(self) -> float:
        return self.with_both / self.with_conditions


@dataclass(frozen=True)
class Events:
    """They are numbered in order, sequence after sequence."""

    owners: np.ndarray  # each event's sequence, counted from 0
    holders: Sequence[np.ndarray]  # for each item, the rising numbers of its events

    @property
    def sequences(self) -> int:
        return int(self.owners[-1]) + 1 if len(self.owners) else 0

    def ends(self, pattern: Pattern) -> np.ndarray:
        """The events at which the pattern is completed, for the first time or again."""
        ends = None
        for first, *others in pattern:
            events = self.holders[first]
            for item in others:
                events = np.intersect1d(events, self.holders[item], assume_unique=True)
            if ends is not None:
                events = events[events > self._firsts(ends)[self.owners[events]]]
            ends = events
        assert ends is not None
        return ends

    def _firsts(self, events: np.ndarray) -> np.ndarray:
        """For each sequence, the earliest of these rising events, or a number past them all."""
        firsts, owners = np.full(self.sequences, len(self.owners)), self.owners[events]
        is_first = np.diff(owners, prepend=-1) > 0
        firsts[owners[is_first]] = events[is_first]
        return firsts

    def count(self, support: float, longest: int, context: Context) -> dict[Pattern, int]:
        """The patterns of up to `longest` items that `support` percent of the sequences hold."""
        fewest = fewest_holders(self.sequences, support)
        common = [at for at, own in enumerate(self.holders) if len(own) >= fewest]
        if not common:
            return {}
        # An entry for each item of each event, by item and then by event.
        events = np.concatenate([self.holders[at] for at in common])
        items = np.repeat(common, [len(self.holders[at]) for at in common])
        counts: dict[Pattern, int] = {}
        work = 0.0

        def frequent(entries: np.ndarray) -> Iterator[tuple[int, int, np.ndarray]]:
            own, owners = items[entries], self.owners[events[entries]]
            is_new = np.ones(len(own), bool)
            is_new[1:] = (own[1:] != own[:-1]) | (owners[1:] != owners[:-1])
            found = np.bincount(own[is_new])
            for item in np.flatnonzero(found >= fewest).tolist():
                yield item, int(found[item]), entries[slice(*own.searchsorted([item, item + 1]))]

        def grow(pattern: Pattern, size: int, ends: np.ndarray, entries: np.ndarray) -> None:
            """`entries` are those that a longer pattern might use."""
            nonlocal work
            context.check()
            work += len(entries) + self.sequences / 8 + _WORK_OF_A_PATTERN
            if work > _MOST_WORK or len(counts) > MOST_ITEMSETS:
                raise TooManyItemsets(support)
            own = events[entries]
            firsts = self._firsts(ends)[self.owners[own]]
            following = frequent(entries[own > firsts])
            longer = [((*pattern, (item,)), count, held) for item, count, held in following]
            entries = entries[own >= firsts]
            if size + 1 < longest:  # a rule ends with one item, at a later time
                later = entries[items[entries] > pattern[-1][-1]]
                beside = later[np.isin(events[later], ends, kind="table")]
                stem, last = pattern[:-1], pattern[-1]
                longer += [((*stem, (*last, item)), n, held) for item, n, held in frequent(beside)]
            for each, count, holding in longer:
                counts[each] = count
                if size + 1 < longest:
                    grow(each, size + 1, events[holding], entries)

        everything = np.arange(len(events))
        for item, count, holding in frequent(everything):
            counts[((item,),)] = count
            grow(((item,),), 1, events[holding], everything)
        return counts

    def first_rules(self, rules: Sequence[Rule], context: Context) -> np.ndarray:
        """For each event, the first rule whose conditions are met by then, and whose outcome has
        not come since they last were; or else −1."""
        chosen = np.full(len(self.owners), -1)
        stops = self.owners.searchsorted(np.arange(self.sequences), "right")
        for number, rule in reversed(list(enumerate(rules))):
            context.check()
            starts, past = self.ends(rule.conditions), len(self.owners)
            outcomes = np.append(self.holders[rule.outcome], past)
            ends = np.minimum(
                outcomes[outcomes.searchsorted(starts, "right")], stops[self.owners[starts]]
            )
            lengths = np.minimum(ends, np.append(starts, past)[1:]) - starts
            chosen[spans(starts, lengths)] = number
        return chosen


def rules_of(counts: dict[Pattern, int], confidence: float) -> list[Rule]:
    """Those with at least this confidence in percent."""
    least = confidence / 100 - ROUNDING
    return [
        Rule(pattern[:-1], pattern[-1][0], both, counts[pattern[:-1]], counts[pattern[-1:]])
        for pattern, both in counts.items()
        if len(pattern) > 1 and len(pattern[-1]) == 1 and both >= least * counts[pattern[:-1]]
    ]
