"""Generate: the nodes that a report offers to make, and the rows that a reader picks in one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from ponkan.streams.conditions import Among, Span, Test, condition_for
from ponkan.streams.schema import Schema
from ponkan.streams.values import shown, spoken


@dataclass(frozen=True)
class Offer:
    """An entry of the Generate menu: a node that would read the same rows as the report's does."""

    title: str  # translated, for a menu
    type_id: str  # empty where no node can be made, and the title says why
    settings: Mapping[str, Any] = field(default_factory=dict)
    opens: bool = False  # a graph, which is run at once; activating its table's row takes it


class Chooser(Protocol):
    """Turns the rows selected in a table into offers. It travels to the window with its table."""

    def offers(self, rows: Sequence[int]) -> list[Offer]: ...


@dataclass(frozen=True)
class Pick:
    """Some of the rows that reach a report's node: those that pass all the tests of any one
    alternative, and also meet the CLEM `condition` if there is one."""

    alternatives: Sequence[Mapping[str, Test]] = ()
    condition: str = ""
    title: str = ""  # where the tests would not say it well
    # Beside the Select and Derive nodes that every pick offers.
    offers: Sequence[Offer] = ()
    # How many of them the report counts, where it shows that.
    counted: float | None = None

    @property
    def heading(self) -> str:
        each = ("  ·  ".join(map(_worded, tests.items())) for tests in self.alternatives)
        return self.title or "  |  ".join(each) or self.condition

    def condition_in(self, schema: Schema) -> str:
        either = "\nor ".join(condition_for(tests, schema) for tests in self.alternatives)
        if either and self.condition:
            return f"({either})\nand ({self.condition})"
        return either or self.condition


def _worded(item: tuple[str, Test]) -> str:
    name, test = item
    if isinstance(test, Span):
        low = "" if test.low is None else f"{shown(test.low)} {'≤' if test.has_low else '<'} "
        high = "" if test.high is None else f" {'≤' if test.closed else '<'} {shown(test.high)}"
        return low + name + high
    if isinstance(test, Among):
        return f"{name} {'≠' if test.negated else '='} {', '.join(map(spoken, test.values))}"
    return f"{name} = {spoken(test)}"
