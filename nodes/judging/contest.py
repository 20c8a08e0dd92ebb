"""Lines up a target's actual values with each model's predictions, ready to be measured."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ponkan.streams.data import Data, Purpose
from ponkan.streams.errors import StreamError
from ponkan.streams.footprint import learned_rows
from ponkan.streams.language import N_, Message, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.schema import Field, Schema, Value
from ponkan.streams.values import as_numbers, natural_key, plain, shown, summable

MOST_CLASSES = 1000

ALL_LEARNED = N_(
    "There are no test figures, since the model has trained on these test rows, or on many of "
    "them. Train it afresh below this Partition, or test it on new rows."
)


@dataclass(frozen=True)
class Entry:
    """One model's answers for every row."""

    field: Field
    predicted: np.ndarray
    confidence: np.ndarray | None = None
    confidence_field: Field | None = None


@dataclass(frozen=True)
class Group:
    """The rows of one partition that have an actual value."""

    value: Value | None  # None where there is no partition
    purpose: Purpose
    rows: np.ndarray

    @property
    def title(self) -> str:
        return _("All rows") if self.value is None else shown(self.value)


@dataclass(frozen=True)
class Contest:
    """Classes are positions in `labels`; numbers are float64, and have no labels."""

    target: str
    labels: list[Value | None] | None
    actual: np.ndarray
    entries: list[Entry]
    groups: list[Group]
    without_actual: int
    # How many test and validation rows are in no group, since a model has trained on them.
    learned: int = 0
    # How many more are in none since they are a Balance's copies.
    balanced: int = 0

    @property
    def unseen(self) -> Group | None:
        """The test rows, or else the validation rows."""
        return next((group for group in self.groups if group.purpose != "training"), None)

    def place(self, group: Group) -> int:
        return next(at for at, each in enumerate(self.groups) if each is group)

    def without_learned(self, learned: np.ndarray) -> Contest:
        """With the rows of this mask taken out of every test."""
        groups, count = [], self.learned
        for group in self.groups:
            rows = group.rows if group.purpose == "training" else group.rows & ~learned
            count += int(np.count_nonzero(group.rows) - np.count_nonzero(rows))
            groups += [replace(group, rows=rows)] if rows.any() else []
        return replace(self, groups=groups, learned=count)


def predicted_fields(schema: Schema) -> list[list[Field]]:
    """The models' predicted fields, grouped by target and by whether they name classes."""
    groups: dict[tuple[str, bool], list[Field]] = {}
    for field in schema:
        if field.prediction and field.prediction.kind == "predicted":
            groups.setdefault((field.prediction.target, field.is_categorical), []).append(field)
    return list(groups.values())


def require_predictions(schema: Schema) -> None:
    if schema.complete and not predicted_fields(schema):
        raise StreamError(
            _("No predictions reach this node. Put a model, such as a Neural Net, above it.")
        )


def obstacle(contest: Contest) -> Message | None:
    """Why the predictions cannot be judged, if they cannot."""
    if not contest.groups and contest.learned:
        return Message(ALL_LEARNED)
    if not contest.groups:
        text = N_("There are no actual values of “{field}” to compare the predictions with.")
        return Message(text, {"field": contest.target})
    known = contest.entries[0].field.values
    counted = np.logical_or.reduce([group.rows for group in contest.groups])
    if not (contest.labels and known) or (counted & (contest.actual < len(known))).any():
        return None
    text = N_(
        "The values of “{field}” here ({found}) match none of the model's ({known}), "
        "so they cannot be compared. Make the labels the same as in training."
    )
    found = [shown(label) for label in contest.labels[len(known) :]]
    return Message(text, {"field": contest.target, "found": found, "known": [*map(shown, known)]})


def contest_of(data: Data, fields: list[Field]) -> Contest:
    assert fields[0].prediction
    target = fields[0].prediction.target
    absent = pd.Series(np.nan, index=data.frame.index)
    actual = data.valid(target) if target in data.schema else absent
    known = actual.notna().to_numpy()
    columns = [actual, *(data.frame[field.name] for field in fields)]
    if fields[0].is_categorical:
        labels, arrays = _positions(columns, fields[0], target)
    elif known.any() and data.schema[target].storage == "string":
        raise StreamError(
            _("“{field}” holds text here, but the model predicts a number.", field=target)
        )
    else:
        labels, arrays = None, [as_numbers(c if known.any() else absent) for c in columns]
        known = np.isfinite(summable(arrays[0], target))

    groups = [Group(part.value, part.purpose, part.rows & known) for part in data.parts()]
    groups = groups or [Group(None, "training", known)]
    contest = Contest(
        target=target,
        labels=labels,
        actual=arrays[0],
        entries=[_entry(data, *pair) for pair in zip(fields, arrays[1:], strict=True)],
        groups=[group for group in groups if group.rows.any()],
        without_actual=int((~known).sum()),
    )
    if contest.unseen and (originals := data.originals()) is not None:
        once = contest.without_learned(pd.Index(originals).duplicated())
        contest = replace(once, learned=0, balanced=once.learned)
    for about in (field.prediction for field in fields):
        footprint = about and about.footprint
        if about and footprint and (about.kept or about.before_partition or footprint["continued"]):
            for group in (group for group in contest.groups if group.purpose != "training"):
                contest = contest.without_learned(learned_rows(footprint, data, group.rows))
    return contest


def _entry(data: Data, predicted: Field, answers: np.ndarray) -> Entry:
    for field in data.schema:
        about = field.prediction
        if about and about.kind == "confidence" and about.predicted == predicted.name:
            return Entry(predicted, answers, as_numbers(data.frame[field.name]), field)
    return Entry(predicted, answers)


def _positions(
    columns: list[pd.Series], predicted: Field, target: str
) -> tuple[list[Value | None], list[np.ndarray]]:
    """One list of labels for all columns. They match as text, so 1, 1.0 and "1" are one class."""
    factored = [pd.factorize(column) for column in columns]
    if max(len(values) for _codes, values in factored) > MOST_CLASSES:
        raise StreamError(
            _(
                "“{field}” has more than {count} classes, too many for a confusion matrix. "
                "Group its values, or make it a range.",
                field=target,
                count=MOST_CLASSES,
            )
        )
    seen = [[plain(value) for value in values] for _codes, values in factored]
    others = sorted((value for values in seen for value in values), key=natural_key)
    by_text: dict[str, Value] = {}
    for value in (*predicted.values, *others):
        by_text.setdefault(shown(value), value)
    position = {text: index for index, text in enumerate(by_text)}
    # A null's code is -1, which picks the position after the last label.
    arrays = [
        np.array([*(position[shown(value)] for value in values), len(position)])[codes]
        for (codes, _values), values in zip(factored, seen, strict=True)
    ]
    unanswered = any((codes < 0).any() for codes, _values in factored[1:])
    return [*by_text.values(), *([None] if unanswered else [])], arrays
