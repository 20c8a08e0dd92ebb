"""PMML lets each child ask anything. Here a node asks about one field, with its surrogates.

So a node's predicates are tried on every stretch of a field's values. Where the choice turns on a
second field too, a further node asks about that.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element

from ponkan.nodes.algorithms.trees.tree import ABOVE_ALL, SPREAD, STOP, Split, Test
from ponkan.nodes.interchange.importing.elements import invalid, number, refuse, text
from ponkan.nodes.interchange.importing.predicates import (
    Known,
    Predicate,
    Predicates,
    Undecided,
    questions,
    truth,
)
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _

MOST_TRIALS = 20_000_000  # of a predicate, in one file
MOST_NODES = 2_000_000
TO_DEFAULT_CHILD = "defaultChild"  # Modeler's `noTrueChildStrategy`, which PMML has no word for
_KEEPING = ("returnLastPrediction", TO_DEFAULT_CHILD)
# A row ends with the node's own answer, with none, or outside a rule, which then has no say.
Ending = Literal["own", "null", "outside", "spread"]


@dataclass(frozen=True, eq=False)
class Gate:
    """Lets in the rows that meet a predicate."""

    predicate: Predicate
    then: Gate | Element
    otherwise: Ending


class _Further(NamedTuple):
    """The same node again, with more known."""

    known: tuple[tuple[int, float], ...]
    field: int


_Outcome = int | Ending | _Further


@dataclass
class Spot:
    """A node of the tree that is made."""

    source: Gate | Element
    ending: Ending | None = None  # for a row that stops here
    is_added: bool = False  # it is no node of the file, and has no rows of its own
    further: _Further | None = None
    # By set, the only values that can come here.
    possible: dict[int, frozenset[float]] = field(default_factory=dict)
    split: Split | None = None


class Branching:
    """Turns the trees and rules of one file into nodes, within one budget."""

    def __init__(self, predicates: Predicates) -> None:
        self.predicates, self._trials, self._nodes = predicates, MOST_TRIALS, MOST_NODES

    def spots(self, top: Gate | Element, model: Element) -> list[Spot]:
        """Level by level. `model` has the strategies."""
        if number(model, "missingValuePenalty", 1) != 1:
            refuse(model, "missingValuePenalty")
        spots = [Spot(top)]
        for spot in spots:
            if spot.ending is None:
                spots += _Choice(self, spot, model).branches()
        self.spend(0, len(spots))
        return spots

    def spend(self, trials: int, nodes: int = 0) -> None:
        self._trials -= trials
        self._nodes -= nodes
        if self._trials < 0 or self._nodes < 0:
            text = _("Its trees are too large: up to {limit} nodes are read.", limit=MOST_NODES)
            raise StreamError(text)


class _Choice:
    """One node's choice among its children."""

    def __init__(self, branching: Branching, spot: Spot, model: Element) -> None:
        self.branching, self.spot, self.model = branching, spot, model
        self.children: Sequence[Gate | Element]
        self.otherwise: Ending
        if isinstance(source := spot.source, Gate):
            self.children, self.asked = [source.then], [source.predicate]
            self.strategy, self.otherwise = "none", source.otherwise
        else:
            self.children = nodes = source.findall("Node")
            self.asked = [branching.predicates.of(node) for node in nodes]
            self.strategy = model.get("missingValueStrategy", "none")
            keeps = model.get("noTrueChildStrategy") in _KEEPING or not nodes
            self.otherwise = "own" if keeps else "null"
        self.questions = [each for predicate in self.asked for each in questions(predicate)]

    def branches(self) -> list[Spot]:
        """Settles the spot, and gives those below it."""
        spot = self.spot
        outcome = spot.further or self._outcome({})
        if isinstance(outcome, int):  # It asks nothing, so the child takes its place.
            spot.source = self.children[outcome]
            return _Choice(self.branching, spot, self.model).branches()
        if not isinstance(outcome, _Further):
            spot.ending = outcome
            return []
        tables: list[tuple[int, dict[float, _Outcome]]] = []
        while isinstance(outcome, _Further):
            known, asked = dict(outcome.known), outcome.field
            table = self._table(known, asked)
            if tables and _has_further(table.values()):
                break  # It is more than a surrogate.
            tables.append((asked, table))
            outcome = self._outcome(known | {asked: math.nan})
        return self._split(tables, outcome)

    def _split(self, tables: list[tuple[int, dict[float, _Outcome]]], gap: _Outcome) -> list[Spot]:
        spot, coders = self.spot, self.branching.predicates.coders
        met = dict.fromkeys(each for _field, table in tables for each in table.values())
        if "spread" in met or (gap == "spread" and (spot.further or _has_further(met))):
            refuse(self.model, "missingValueStrategy")
        # A value without a branch goes where the gaps go, so it can stop only where they do.
        stops = gap if isinstance(gap, str) else None
        spot.ending = self.otherwise if stops in (None, "spread") else stops
        everyone = dict.fromkeys(range(len(self.children)) if gap == "spread" else ())
        outcomes = [
            o for o in met | everyone | {gap: None} if not stops or o not in (gap, spot.ending)
        ]
        outcomes.sort(key=lambda each: each if isinstance(each, int) else len(self.children))
        ways = {outcome: way for way, outcome in enumerate(outcomes)}
        tests = [
            Test(at, [*table], [ways.get(o, STOP) for o in table.values()], bool(coders[at].values))
            for at, table in tables
        ]
        if outcomes:
            spot.split = Split(tests, len(ways), SPREAD if gap == "spread" else ways.get(gap, STOP))
        (asked, table), below = tables[0], []
        for outcome in outcomes:
            possible = spot.possible
            if coders[asked].values:
                possible = possible | {asked: frozenset(x for x in table if table[x] == outcome)}
            if isinstance(outcome, int):
                below.append(Spot(self.children[outcome], possible=possible))
            elif isinstance(outcome, _Further):
                below.append(Spot(spot.source, None, True, outcome, possible))
            else:
                below.append(Spot(spot.source, outcome, True))
        return below

    def _table(self, known: Known, asked: int) -> dict[float, _Outcome]:
        """Values that answer every question on their field alike are tried once, for all."""
        naming: dict[float, list[int]] = {x: [] for x in self._edges(asked)}
        for at, question in enumerate(self.questions):
            if question.field == asked:
                named = filter(question.names, naming) if question.spans else question.places
                for x in naming.keys() & named:
                    naming[x].append(at)
        self.branching.spend(len(naming))
        samples = {tuple(own): x for x, own in naming.items()}
        outcomes = {own: self._outcome({**known, asked: x}) for own, x in samples.items()}
        return {x: outcomes[tuple(own)] for x, own in naming.items()}

    def _edges(self, asked: int) -> list[float]:
        """Each stands for the values up to it."""
        if values := self.branching.predicates.coders[asked].values:
            return sorted(self.spot.possible.get(asked, range(len(values))))
        spans = (span for each in self.questions if each.field == asked for span in each.spans)
        return sorted({end for span in spans for end in span if end > -math.inf} | {ABOVE_ALL})

    def _outcome(self, known: Known) -> _Outcome:
        self.branching.spend(1 + len(self.questions))
        for at, predicate in enumerate(self.asked):
            answer = truth(predicate, known)
            if isinstance(answer, Undecided):
                return _Further(tuple(known.items()), answer.field)
            if answer:
                return at
            if answer is None and self.strategy != "none":
                return self._if_unknown(known)
        if self.model.get("noTrueChildStrategy") == TO_DEFAULT_CHILD and self._is_defaulted():
            return self._default_child()
        return self.otherwise

    def _is_defaulted(self) -> bool:
        node = self.spot.source
        return isinstance(node, Element) and bool(self.children) and "defaultChild" in node.attrib

    def _default_child(self) -> int:
        node = self.spot.source
        assert isinstance(node, Element)
        ids = [child.get("id") for child in node.findall("Node")]
        wanted = text(node, "defaultChild")
        return ids.index(wanted) if wanted in ids else invalid(node, "defaultChild")

    def _if_unknown(self, known: Known) -> _Outcome:
        if self.strategy == "defaultChild":
            return self._default_child()
        if self.strategy != "weightedConfidence":
            return "own" if self.strategy == "lastPrediction" else "null"
        if any(truth(predicate, known) is not None for predicate in self.asked):
            refuse(self.model, "missingValueStrategy")
        counts = (number(c, "recordCount") for c in self.children if isinstance(c, Element))
        return "spread" if any(counts) else "own"


def _has_further(outcomes: Iterable[_Outcome]) -> bool:
    return any(isinstance(each, _Further) for each in outcomes)
