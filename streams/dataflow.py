"""What a node declares of its columns, and of how it treats new data when a stream scores."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ponkan.streams.schema import Schema
from ponkan.streams.settings import Settings


@dataclass(frozen=True)
class Operation:
    """A part of a node's work: the incoming fields that it reads, and those that it writes."""

    reads: Collection[str]
    writes: Collection[str] = ()
    # The field or clause by which `Node.without` can leave it out, and keep the other parts.
    name: str = ""


@dataclass(frozen=True)
class Dataflow:
    """How a node's outgoing fields come from its incoming ones.

    A field that no operation writes is the incoming one that `carried` gives, or else the first
    of the same name. If there is neither, it is made from all that the node reads.
    """

    operations: Sequence[Operation] = ()
    # For a node that picks or renames fields: by outgoing name, the input's index and its name.
    carried: Mapping[str, tuple[int, str]] = field(default_factory=dict)
    # The inputs' rows follow one another, so a field comes from every input that has it.
    stacks_rows: bool = False
    # The field that chiefly decides the order of the outgoing rows.
    sorts_by: str = ""
    # For a trained model: the fields that it cannot do without, and those that it predicts.
    features: Sequence[str] = ()
    targets: Sequence[str] = ()

    @property
    def reads(self) -> set[str]:
        return {name for operation in self.operations for name in operation.reads}

    @property
    def writes(self) -> set[str]:
        return {name for operation in self.operations for name in operation.writes}


@dataclass(frozen=True)
class ScoringInput:
    """One input of a node, as scoring finds it."""

    schema: Schema  # as in training
    # If not, it is a lookup table.
    has_new_rows: bool
    # The fields that go into a model's features.
    needed: Collection[str]
    # Those that new data need not have: targets, partitions, and what is made from them.
    unavailable: Sequence[str]


@dataclass(frozen=True)
class NewData:
    """What a node is told when the engine asks how it treats new data."""

    inputs: Sequence[ScoringInput]
    # The unavailable fields that the node reads, and the names of the operations that read them.
    unavailable: tuple[str, ...]
    blocked: Collection[str]
    feeds_model: bool
    # The unavailable fields that ordered the training rows. New rows are not in that order.
    lost_order: tuple[str, ...]


@dataclass(frozen=True)
class Replay:
    """A node's answer: it is applied to new data with these settings or, with None, skipped."""

    settings: Settings | None
    # The fields for lack of which some or all of its work is left out.
    unavailable: tuple[str, ...] = ()
    # The indexes of the inputs to use; all, by default. If it is skipped, the first passes by.
    inputs: Sequence[int] = ()
    # For a copy of a model: the reference that came with it, against which drift is told.
    reference: Any = None
