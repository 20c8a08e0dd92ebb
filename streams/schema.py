"""What is known about a table without its rows: its fields, and how models may use them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from ponkan.streams.errors import StreamError, with_suggestion
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np

if TYPE_CHECKING:
    from ponkan.streams.learned import Learned

# In a frame: str (Arrow), int64 or Int64, float64, boolean, datetime64, timedelta64, datetime64.
Storage = Literal["string", "integer", "real", "boolean", "date", "time", "timestamp", "unknown"]
Measurement = Literal["flag", "set", "ordered_set", "range", "typeless"]
Role = Literal["input", "target", "both", "none", "partition", "id", "weight", "split"]
Coding = Literal["default", "binary", "indicator", "means"]
# Dates and times are ISO text here; `values.typed` turns one into what a frame holds.
Value = bool | int | float | str

TEMPORAL = ("date", "timestamp", "time")
# The storage that holds the values of two others.
WIDER: dict[frozenset[str], Storage] = {
    frozenset({"integer", "real"}): "real",
    frozenset({"date", "timestamp"}): "timestamp",
}

STORAGE_NAMES: dict[str, str] = {
    "string": N_("String"),
    "integer": N_("Integer"),
    "real": N_("Real"),
    "boolean": N_("Boolean"),
    "date": N_("Date"),
    "time": N_("Time"),
    "timestamp": N_("Timestamp"),
    "unknown": N_("Unknown"),
}
MEASUREMENT_NAMES: dict[str, str] = {
    "flag": N_("Flag"),
    "set": N_("Set"),
    "ordered_set": N_("Ordered set"),
    "range": N_("Range"),
    "typeless": N_("Typeless"),
}
ROLE_NAMES: dict[str, str] = {
    "input": N_("Input"),
    "target": N_("Target"),
    "both": N_("Both"),
    "none": N_("None"),
    "partition": N_("Partition"),
    "id": N_("Record ID"),
    "weight": N_("Case weight"),
    "split": N_("Split"),
}


# Actual class by predicted.
CostTable = tuple[tuple[float, ...], ...]
# Three lists: a flag's scores, rising; and at each the weight of the true rows, and of the false.
Tallies = list[list[float]]


@dataclass(frozen=True)
class Decision:
    """How a classifier goes from probabilities to a class. By default it takes the likeliest."""

    costs: CostTable | None = None
    # Of two classes, the second is predicted where its probability is above this.
    cutoff: float | None = None
    # Where classes were balanced: each one's real share of rows, over its share in training.
    shift: tuple[float, ...] = ()
    # Its confidence is the predicted class's lead, which is below 0 where another is likelier.
    by_difference: bool = False
    out_of_fold: Tallies | None = field(default=None, compare=False, repr=False)

    @property
    def prices(self) -> CostTable | None:
        """What to weigh the probabilities by. The class with the least sum is predicted."""
        if self.cutoff is not None:
            return (0.0, self.cutoff), (1 - self.cutoff, 0.0)
        if not (self.costs and self.shift):
            return self.costs
        pairs = zip(self.shift, self.costs, strict=True)
        return tuple(tuple(factor * cost for cost in row) for factor, row in pairs)

    @property
    def threshold(self) -> float:
        """Of two classes: the cut-off, or the one that the costs come to."""
        if self.cutoff is not None:
            return self.cutoff
        (_right, alarm), (miss, _found) = self.prices or ((0, 1), (1, 0))
        return alarm / (alarm + miss)

    def probability(
        self, confidence: np.ndarray, is_predicted: np.ndarray, classes: int = 2
    ) -> np.ndarray:
        """Of a class, from each row's confidence and whether it is the class predicted there.

        Of over two classes it is rough, since all but the predicted one are taken as alike.
        """
        others = max(classes - 1, 1)
        own = (1 + others * confidence) / (1 + others) if self.by_difference else confidence
        rest = 1 - own if others == 1 else np.minimum((1 - own) / others, own)
        return np.where(is_predicted, own, rest)


@dataclass(frozen=True)
class Prediction:
    """Says that a model added this field, and what it holds."""

    kind: Literal["predicted", "confidence", "points", "probability", "reason"]
    target: str
    # The name of the model's predicted field, which ties `$NC-y` and `$NP-a` to `$N-y`.
    predicted: str
    # For a probability, the class that it belongs to.
    value: Value | None = None
    # For a predicted flag or set: the classes that the model knows. A flag's true one is last.
    classes: tuple[Value, ...] = ()
    # For a confidence: a probability of the predicted class, Clementine's difference between
    # the two largest, or a score that only ranks.
    scale: Literal["probability", "difference", "uncalibrated"] = "probability"
    # The model fits its training rows closely by design, so figures on them say little.
    remembers_rows: bool = False
    # The model did not learn below today's Partition: it is pinned, copied, or stands above it.
    kept: bool = False
    # For a model that came with another tool's stream, and has no record of its rows. A tree knows
    # its confusion matrix on them: these are the cells above 0, rising. Others have none.
    brought_counts: tuple[float, ...] | None = None
    # The first names of the model's inputs, where it chose its fields and roles do not tell them.
    inputs: frozenset[str] | None = None
    # For a predicted flag or set, in the order of `classes`.
    decision: Decision = Decision()


@dataclass(frozen=True)
class Lineage:
    """Where a field's values came from; `lineage.py` keeps it."""

    # What `sources` call this field, however it has been renamed since.
    known_as: str = ""
    # The fields that it was worked out from, and theirs.
    sources: frozenset[str] = frozenset()
    # One of them is a target or a prediction.
    tells_outcome: bool = False
    # A Filler has replaced some of its values.
    filled: bool = False
    # The fields that an Aggregate summed up over many rows to make it.
    summarises: frozenset[str] = frozenset()
    # The rows whose outcomes went into it: a model's, or those that chose a target's inputs.
    # None stands for a model that was saved without them.
    learned: tuple[Learned | None, ...] = field(default=(), compare=False, repr=False)


@dataclass(frozen=True)
class Field:
    """One column: how it is stored, what it measures, and its role in models."""

    name: str
    storage: Storage = "unknown"
    # None until a Type node, the file or the node that made the field has settled it.
    measurement: Measurement | None = None
    role: Role = "input"
    # A flag's or set's values in order, and a range's bounds. They serve display and Check;
    # a model learns its own from its training rows, unless the user `fixed` these.
    values: tuple[Value, ...] = ()
    bounds: tuple[Value, Value] | None = None
    fixed: bool = False
    true_value: Value | None = None
    coding: Coding = "default"
    # Values, and closed ranges of values, that stand for "missing" though they stay in the rows.
    blanks: tuple[Value, ...] = ()
    blank_ranges: tuple[tuple[float, float], ...] = ()
    label: str = ""
    value_labels: tuple[tuple[Value, str], ...] = ()
    # Why the field was found typeless: an untranslated phrase, to show with `_`.
    reason: str = ""
    prediction: Prediction | None = None
    lineage: Lineage = Lineage()
    # It only numbers the rows that came into a node, so it is no part of what a row says.
    numbers_rows: bool = False
    # The measurement was found from the rows, test rows among them, and not declared.
    guessed: bool = field(default=False, compare=False)

    @property
    def is_categorical(self) -> bool:
        return self.measurement in ("flag", "set", "ordered_set")

    @property
    def is_predicted(self) -> bool:
        """Whether it is a model's answer itself, and not a confidence or the like."""
        return bool(self.prediction and self.prediction.kind == "predicted")

    @property
    def decision(self) -> Decision:
        return self.prediction.decision if self.prediction else Decision()

    @property
    def is_numeric(self) -> bool:
        return self.storage in ("integer", "real")

    @property
    def may_be_numeric(self) -> bool:
        """Also where its storage is not known until the stream has run."""
        return self.is_numeric or self.storage == "unknown"

    @property
    def is_temporal(self) -> bool:
        return self.storage in TEMPORAL

    @property
    def first_name(self) -> str:
        return self.lineage.known_as or self.name

    @property
    def made_from(self) -> frozenset[str]:
        """The first names of this field, and of those that it was worked out from."""
        return self.lineage.sources | {self.first_name}

    def but(self, **changes: Any) -> Field:
        # A frozen dataclass's __init__ is slow enough to be felt with thousands of fields.
        changed = object.__new__(Field)
        changed.__dict__.update(self.__dict__, **changes)
        if len(changed.__dict__) > len(self.__dict__):
            raise TypeError(f"a Field has no {changes.keys() - self.__dict__.keys()}")
        return changed


@dataclass(frozen=True)
class Schema:
    """A table's fields in order, which can be looked up by name."""

    fields: tuple[Field, ...] = ()
    # False while a node above has yet to be fitted and may bring more fields.
    complete: bool = True
    # What picked the rows: each condition, with the first name of each field that it read.
    picks: frozenset[tuple[str, str]] = field(default=frozenset(), compare=False, repr=False)

    @cached_property
    def _by_name(self) -> dict[str, Field]:
        return {field.name: field for field in self.fields}

    def __iter__(self) -> Iterator[Field]:
        return iter(self.fields)

    def __contains__(self, name: object) -> bool:
        return name in self._by_name

    def __getitem__(self, name: str) -> Field:
        """The named field. While the schema is incomplete, any name may yet turn up."""
        if name in self._by_name:
            return self._by_name[name]
        if not self.complete:
            return Field(name)
        sentence = _("No field called “{name}” reaches this node.", name=name)
        raise StreamError(with_suggestion(sentence, name, self._by_name))

    @property
    def names(self) -> list[str]:
        return list(self._by_name)

    def with_role(self, *roles: Role) -> list[Field]:
        return [field for field in self.fields if field.role in roles]

    @cached_property
    def partition(self) -> Field | None:
        """The field that says which rows train: the last, if there are several."""
        return next(reversed(self.with_role("partition")), None)

    @cached_property
    def weight(self) -> Field | None:
        """The field that says how many cases each row stands for."""
        return next(iter(self.with_role("weight")), None)

    def with_fields(self, fields: Iterable[Field]) -> Schema:
        """Replace the fields of the same names where they stand, and add the others at the end."""
        merged = self._by_name | {field.name: field for field in fields}
        return replace(self, fields=tuple(merged.values()))

    def but(self, **changes: Any) -> Schema:
        return replace(self, **changes)
