"""A decision tree as a block of a report, and where its boxes stand when it is drawn."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ponkan.streams.reports.palette import LIGHT

BOX_WIDTH, BOX_HEIGHT = 140.0, 70.0
GAP, DROP = 10.0, 46.0  # between boxes, across and down


class Branch(NamedTuple):
    parent: int  # −1 for the root
    condition: str  # on the parent's question, such as "≤ 2.45"
    answer: str
    detail: str
    question: str  # the field that it splits on; empty for a leaf
    rows: int
    shares: Sequence[tuple[int, float]]  # (class, share), for the classes that it has


@dataclass(frozen=True)
class Tree:
    """Branches are in preorder: each is followed by all those below it."""

    branches: Sequence[Branch]
    classes: Sequence[str]
    title: str = ""

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _branch in self.branches]
        for at, branch in enumerate(self.branches[1:], 1):
            children[branch.parent].append(at)
        return children

    def overview(self, ends: int) -> set[int]:
        """The branches to unfold, those with most rows first, to show at most this many ends."""
        unfolded: set[int] = set()
        waiting = [(0, 0)]
        while waiting and len(unfolded) + 1 < ends:
            _rows, at = heapq.heappop(waiting)
            if self.children[at]:
                unfolded.add(at)
                for child in self.children[at]:
                    heapq.heappush(waiting, (-self.branches[child].rows, child))
        return unfolded

    def places(self, unfolded: Collection[int]) -> dict[int, tuple[float, float]]:
        """The middle of the top edge of each box that shows."""
        depths, waiting = {}, [(0, 0)]
        while waiting:
            at, depths[at] = waiting.pop()
            if at in unfolded:
                waiting += [(child, depths[at] + 1) for child in reversed(self.children[at])]
        ends = [at for at in depths if at not in unfolded]
        across = {at: BOX_WIDTH / 2 + place * (BOX_WIDTH + GAP) for place, at in enumerate(ends)}
        for at in reversed(depths):
            if at in unfolded:
                across[at] = (across[self.children[at][0]] + across[self.children[at][-1]]) / 2
        return {at: (across[at], depth * (BOX_HEIGHT + DROP)) for at, depth in depths.items()}

    @property
    def legend(self) -> Sequence[str]:
        """The classes, where each has a colour of its own."""
        return self.classes if len(self.classes) <= len(LIGHT.groups) else ()


def class_colour(at: int) -> str:
    return LIGHT.groups[at % len(LIGHT.groups)]
