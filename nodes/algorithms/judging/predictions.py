"""Lines up a target's actual values with each model's predictions, ready to be measured."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

from ponkan.nodes.algorithms.grouping import groups_of
from ponkan.nodes.algorithms.judging.chance import Sample, weighted_mean
from ponkan.nodes.algorithms.judging.metrics import SCORE_DECIMALS, guess_to_beat
from ponkan.nodes.algorithms.judging.model_names import model_names
from ponkan.streams import spool
from ponkan.streams.data import Data, Part
from ponkan.streams.engine.lineage import joined
from ponkan.streams.engine.refitting import Upstream
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, Message, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.learned import learned_rows
from ponkan.streams.schema import CostTable, Decision, Field, Schema, Value
from ponkan.streams.summaries import TooManyValues, factorized, numbers_of, valid_pieces
from ponkan.streams.values import as_numbers, natural_key, plain, shown

MOST_CLASSES = 1000
_NEARLY_NONE = 0.001  # standard errors

_ALL_LEARNED = N_(
    "There is no test, since the model, or a step that chose or made its inputs, has learned from "
    "these test rows. Put the Partition above them, or test on new rows."
)
_UNRECORDED = N_(
    "There is no test, since the model was saved with no record of its rows, and may have learned "
    "from these. Train it again."
)


@dataclass(frozen=True)
class ModelAnswers:
    """One model's answers for every row."""

    field: Field
    predicted: np.ndarray
    confidence: np.ndarray | None = None
    confidence_field: Field | None = None
    model: str = ""

    @property
    def title(self) -> str:
        """What people call it. Programs go by the field's name."""
        return self.model or self.field.name

    @property
    def decision(self) -> Decision:
        return self.field.decision

    @property
    def hit(self) -> Value:
        """The class to look for unless told otherwise: a flag's true value, or a set's first."""
        return self.field.values[0] if self.field.true_value is None else self.field.true_value


@dataclass(frozen=True)
class Repeats:
    """Test rows that repeat a training row's inputs, or else its value of an identifier."""

    count: int
    identifier: str
    may_be_copies: bool
    new: Part  # the other test rows
    are_left_out: bool = False


@dataclass(frozen=True)
class Predictions:
    """Classes are positions in `labels`; numbers are float64, and have no labels."""

    target: str
    labels: list[Value | None] | None
    actual: np.ndarray
    entries: list[ModelAnswers]
    # The rows that count: they have an actual value and a weight, and a test's were never learned.
    parts: list[Part]
    without_actual: int
    weights: np.ndarray
    groups: np.ndarray | None
    # How many test and validation rows are in no part, since they were learned from.
    learned: int = 0
    # Why there is no test, where that is the reason.
    spoiled: str = ""
    repeats: Repeats | None = None
    # Of mistakes, by label, where the models are to be judged by those and not by accuracy.
    costs: np.ndarray | None = None

    @property
    def unseen(self) -> Part | None:
        """The test rows, or else the validation rows."""
        return next((part for part in self.parts if part.purpose != "training"), None)

    @property
    def rests_on_new_rows(self) -> bool:
        """Whether the test counts rows that may be copies, on which no claim can rest."""
        return bool(self.repeats and self.repeats.may_be_copies and not self.repeats.are_left_out)

    def place(self, part: Part) -> int:
        return next(at for at, each in enumerate(self.parts) if each is part)

    def without(self, rows: np.ndarray) -> Predictions:
        """With the rows of this mask taken out of every test."""
        parts = (
            part
            if part.purpose == "training"
            else replace(part, rows=spool.mapped(lambda own, out: own & ~out, part.rows, rows))
            for part in self.parts
        )
        return replace(self, parts=[part for part in parts if part.rows.any()])

    def sample(self, rows: np.ndarray) -> Sample:
        """The rows of this mask as evidence."""
        groups = None if self.groups is None else spool.picked(self.groups, rows)
        return Sample(spool.picked(self.weights, rows), groups)

    def answered(self, entry: ModelAnswers, rows: np.ndarray) -> np.ndarray:
        """Of this mask, the rows that count for a model. Giving no class counts as wrong."""
        return rows if self.labels else where_finite(entry.predicted, rows)

    def losses(self, predicted: np.ndarray | float, rows: np.ndarray) -> np.ndarray:
        """For each row of the mask: whether the answer is wrong, or its squared error."""

        def loss(kept: np.ndarray, actual: np.ndarray, answers: np.ndarray) -> np.ndarray:
            if self.labels is None:
                return np.square(actual[kept] - answers[kept])
            return (actual != answers)[kept].astype(float)

        return spool.mapped(loss, rows, self.actual, np.broadcast_to(predicted, len(rows)))

    def with_costs(self, classes: Sequence[Value], table: CostTable) -> Predictions:
        """Other mistakes cost 1, and giving no answer costs as much as the worst."""
        labels = [None if label is None else shown(label) for label in self.labels or ()]
        costs, places = 1 - np.eye(len(labels)), [labels.index(shown(each)) for each in classes]
        costs[np.ix_(places, places)] = table
        if None in labels:
            costs[:, -1] = costs.max(axis=1)
        return replace(self, costs=costs)

    def costs_of(self, predicted: np.ndarray | int, rows: np.ndarray) -> np.ndarray:
        """For each row of the mask, what the answer costs."""
        if (costs := self.costs) is None:
            return self.losses(predicted, rows)
        answers = np.broadcast_to(predicted, len(rows))
        return spool.mapped(lambda kept, a, p: costs[a[kept], p[kept]], rows, self.actual, answers)

    def cheapest_guess(self, rows: np.ndarray) -> int:
        """The one class that costs least on these very rows, so that no guess is harder to beat."""
        actual, weights = (spool.picked(each, rows) for each in (self.actual, self.weights))
        totals = spool.totals_by(actual, weights, len(self.labels or ()))
        return int(totals.argmax() if self.costs is None else (totals @ self.costs).argmin())

    def guess(self, actual: np.ndarray, weights: np.ndarray) -> float:
        """What to beat on rows with these. It is learned from the training rows, like any model."""
        return (
            self._typical
            if self.labels is None
            else guess_to_beat(int(self._typical), actual, weights)
        )

    @cached_property
    def _typical(self) -> float:
        actual, weights = (spool.picked(a, self.parts[0].rows) for a in (self.actual, self.weights))
        if self.labels is None:
            return weighted_mean(actual, weights)
        return int(spool.totals_by(actual, weights, len(self.labels)).argmax())


def where_finite(numbers: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Of this mask, the rows that have a number."""
    return spool.mapped(lambda own, kept: kept & np.isfinite(own), numbers, rows)


def rounding_note(predictions: Predictions) -> Message | None:
    """That there are too many scores to rank one by one, if there are."""
    most = max(np.count_nonzero(part.rows) for part in predictions.parts)
    if most <= spool.MOST_ROWS or all(entry.confidence is None for entry in predictions.entries):
        return None
    text = N_(
        "In a partition of over {rows} rows, confidences and probabilities are rounded up to "
        "{decimals} decimals before they are ranked. Every row is counted."
    )
    return Message(text, {"rows": spool.MOST_ROWS, "decimals": SCORE_DECIMALS})


def predicted_fields(schema: Schema) -> list[list[Field]]:
    """The models' predicted fields, grouped by target and by whether they name classes."""
    found: dict[tuple[str, bool], list[Field]] = {}
    for field in schema:
        if (about := field.prediction) and about.kind == "predicted":
            if about.classes and not field.values:  # A Filler has made it forget them.
                true = about.classes[1] if len(about.classes) == 2 else None
                field = field.but(measurement="set", values=about.classes, true_value=true)
            found.setdefault((about.target, field.is_categorical), []).append(field)
    return list(found.values())


def inputs_of(predicted: list[Field], schema: Schema) -> frozenset[str] | None:
    """The first names of all that these models took as inputs; None if the roles tell that."""
    chosen = [field.prediction.inputs if field.prediction else None for field in predicted]
    if all(own is None for own in chosen):
        return None
    by_role = frozenset(field.first_name for field in schema.with_role("input"))
    return frozenset().union(*(by_role if own is None else own for own in chosen))


def as_modelled(data: Data, predictions: Predictions) -> Data:
    """With the roles that the models gave the fields."""
    inputs = inputs_of([entry.field for entry in predictions.entries], data.schema)

    def role(field: Field) -> str:
        if field.name == predictions.target:  # Above a nugget, no Type node need have said so.
            return "target"
        if inputs is None:
            return field.role
        return "input" if field.first_name in inputs else "none"

    fields = data.schema.with_role("input", "target", "none")
    return data.with_schema(data.schema.with_fields(f.but(role=role(f)) for f in fields))


def require_predictions(schema: Schema) -> None:
    """Raises StreamError if no field is a model's prediction."""
    if schema.complete and not predicted_fields(schema):
        raise StreamError(
            _("No predictions reach this node. Put a model, such as a Neural Net, above it.")
        )


def obstacle(predictions: Predictions) -> Message | None:
    """Why the predictions cannot be judged, if they cannot."""
    if not predictions.parts and predictions.spoiled:
        return Message(predictions.spoiled)
    if not predictions.parts:
        text = N_("There are no actual values of “{field}” to compare the predictions with.")
        return Message(text, {"field": predictions.target})
    known = predictions.entries[0].field.values
    if not (predictions.labels and known) or any(
        predictions.actual.min(where=part.rows, initial=len(known)) < len(known)
        for part in predictions.parts
    ):
        return None
    text = N_(
        "The values of “{field}” here ({found}) match none of the model's ({known}), "
        "so they cannot be compared. Make the labels the same as in training."
    )
    found = [shown(label) for label in predictions.labels[len(known) :]]
    return Message(
        text, {"field": predictions.target, "found": found, "known": [*map(shown, known)]}
    )


def predictions_of(data: Data, fields: list[Field], above: Upstream | None) -> Predictions:
    """One target's actual values beside these predicted fields, with the rows to judge on."""
    predictions, names = lined_up(data, fields), model_names(data.schema, above)
    entries = [replace(each, model=names.get(each.field.name, "")) for each in predictions.entries]
    predictions = replace(predictions, entries=entries)
    return _on_unseen_rows(predictions, data) if predictions.parts else predictions


def rows_of_test(data: Data, predicted: Field) -> np.ndarray | None:
    """A mask of the rows that test a model's answers, if any do."""
    unseen = predictions_of(data, [predicted], None).unseen
    return unseen.rows if unseen else None


def lined_up(data: Data, fields: list[Field]) -> Predictions:
    """Whoever has learned from the rows."""
    assert fields[0].prediction
    target = fields[0].prediction.target
    absent = np.broadcast_to(np.nan, len(data))
    actual: Iterable[pd.Series] = [pd.Series(own, copy=False) for (own,) in spool.pieces(absent)]
    if target in data.schema:
        actual = valid_pieces(data, data.schema[target])
    known = spool.spooled(column.notna().to_numpy() for column in actual)
    if fields[0].is_categorical:
        columns = [actual, *(data.pieces(field.name) for field in fields)]
        labels, arrays = _positions(columns, fields, target)
    elif not known.any():
        labels, arrays = None, [absent] * (1 + len(fields))
    elif data.schema[target].storage == "string":
        raise StreamError(
            _("“{field}” holds text here, but the model predicts a number.", field=target)
        )
    else:
        labels, arrays = None, [numbers_of(data, target), *(given(data, f) for f in fields)]
        known = spool.mapped(np.isfinite, arrays[0])

    weights = data.weights()
    counted = known if weights is None else spool.mapped(lambda k, w: k & (w > 0), known, weights)
    parts = [replace(p, rows=spool.mapped(np.logical_and, p.rows, counted)) for p in data.parts()]
    return Predictions(
        target=target,
        labels=labels,
        actual=arrays[0],
        entries=[_entry(data, *pair) for pair in zip(fields, arrays[1:], strict=True)],
        parts=[part for part in parts or [Part(None, "training", counted)] if part.rows.any()],
        without_actual=len(data) - int(np.count_nonzero(known)),
        weights=np.broadcast_to(1.0, len(data)) if weights is None else weights,
        groups=groups_of(data, target) if counted.any() else None,
    )


def given(data: Data, field: Field) -> np.ndarray:
    """A model's numbers as it gave them, whatever has been declared blank since."""
    return spool.spooled(map(as_numbers, data.pieces(field.name)))


def _on_unseen_rows(predictions: Predictions, data: Data) -> Predictions:
    """With every row that any of the models has learned from taken out of the test."""
    fields = [entry.field for entry in predictions.entries]
    if data.schema.partition is None:
        # Rows that are new to models which know their own are a test, with no Partition.
        (whole,) = predictions.parts
        if not all(field.lineage.learned and all(field.lineage.learned) for field in fields):
            return predictions
        learned = _learned(predictions, data, whole.rows)
        if not (new := whole.rows & ~learned).any():
            return predictions
        return replace(predictions, parts=[Part(None, "testing", new)], learned=int(learned.sum()))
    if predictions.unseen is None:
        return predictions
    tested = reduce(np.logical_or, (p.rows for p in predictions.parts if p.purpose != "training"))
    unrecorded = [field for field in fields if None in field.lineage.learned]
    # Such a model's own Partition drew row by row, so today's is the same only if it does too.
    if unrecorded and (
        predictions.sample(tested).is_grouped
        or any(map(_is_kept, unrecorded))
        or not all(_fits_training_rows(entry, predictions) for entry in predictions.entries)
    ):
        return replace(predictions.without(tested), spoiled=_UNRECORDED)
    learned = _learned(predictions, data, tested)
    predictions = replace(predictions.without(learned), learned=int(learned.sum()))
    return predictions if predictions.unseen else replace(predictions, spoiled=_ALL_LEARNED)


def _is_kept(field: Field) -> bool:
    return bool(field.prediction and field.prediction.kept)


def _fits_training_rows(entry: ModelAnswers, predictions: Predictions) -> bool:
    """Whether a model from another tool shows that today's training rows are its own, as they are
    not once the source is sorted or edited. A tree must give them its counts; and a regression's
    errors on its own rows, and on hardly any others, add up to 0."""
    about, part = entry.field.prediction, predictions.parts[0]
    if not about or about.brought_counts is None:
        return True
    if part.purpose != "training":
        return False
    rows, classes = predictions.answered(entry, part.rows), len(predictions.labels or ())
    actual, predicted = (spool.picked(own, rows) for own in (predictions.actual, entry.predicted))
    if about.brought_counts:
        cells = np.bincount(predicted.astype(np.intp) * classes + actual.astype(np.intp))
        return tuple(sorted(cells[cells > 0].tolist())) == about.brought_counts
    errors = actual - predicted.astype(float)
    if classes:
        if entry.confidence is None or len(about.classes) != 2:
            return False
        sure = spool.picked(entry.confidence, rows)
        errors = (actual == 1) - entry.decision.probability(sure, predicted == 1)
    return bool(abs(np.nansum(errors)) < _NEARLY_NONE * np.nansum(errors**2) ** 0.5)


def _learned(predictions: Predictions, data: Data, among: np.ndarray) -> np.ndarray:
    lineage = joined([entry.field.lineage for entry in predictions.entries])
    learned, target = np.zeros(len(data), bool), data.schema[predictions.target]
    for record in filter(None, lineage.learned):
        learned |= learned_rows(record, data, target.name, among)
    if target.first_name in lineage.summarises:
        origins = data.origins(target.name).ids
        for summary in data.facts.summarised:
            for ids in summary.ids if target.first_name in summary.fields else ():
                learned |= among & spool.is_among(origins, ids)
    return learned


def confidence_of(schema: Schema, predicted: str) -> Field | None:
    """The confidence that goes with a predicted field."""
    key = "confidence", predicted
    return next((f for f in schema if (p := f.prediction) and (p.kind, p.predicted) == key), None)


def _entry(data: Data, predicted: Field, answers: np.ndarray) -> ModelAnswers:
    field = confidence_of(data.schema, predicted.name)
    return ModelAnswers(predicted, answers, given(data, field) if field else None, field)


def _positions(
    columns: list[Iterable[pd.Series]], predicted: list[Field], target: str
) -> tuple[list[Value | None], list[np.ndarray]]:
    """One list of labels for all columns. They match as text, so 1, 1.0 and "1" are one class."""
    try:
        factored = [factorized(column, MOST_CLASSES) for column in columns]
    except TooManyValues:
        raise StreamError(
            _(
                "“{field}” has more than {count} classes, too many for a confusion matrix. "
                "Group its values, or make it a range.",
                field=target,
                count=MOST_CLASSES,
            )
        ) from None
    seen = [[plain(value) for value in values] for _codes, values in factored]
    others = sorted((value for values in seen for value in values), key=natural_key)
    by_text: dict[str, Value] = {}
    for value in (*(value for field in predicted for value in field.values), *others):
        by_text.setdefault(shown(value), value)
    position = {text: index for index, text in enumerate(by_text)}
    # A null's code is -1, which picks the position after the last label.
    arrays = [
        spool.recoded(codes, [*(position[shown(value)] for value in values), len(position)])
        for (codes, _values), values in zip(factored, seen, strict=True)
    ]
    unanswered = any(codes.min(initial=0) < 0 for codes, _values in factored[1:])
    return [*by_text.values(), *([None] if unanswered else [])], arrays
