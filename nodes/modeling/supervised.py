"""What every supervised modeling node shares: it trains, and passes the rows on with its answers.

A subclass supplies `train` and `predictor`. Its fitted state has the keys `inputs` and `targets`
(the codings), `rows`, `learned`, `calibrated`, and `model`, which is the subclass's own; and
`sample` if the table was too long for its `needs`, and those that `deciding.py` tells of. A model
from a PMML file has no `learned`, and may have its own `letters` for the prediction and the
confidence.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, ClassVar, Literal, TypeVar

from ponkan.nodes.algorithms.coding.coders import Coder, Scaling
from ponkan.nodes.algorithms.coding.describing import coding_section
from ponkan.nodes.algorithms.coding.encoder import Encoder
from ponkan.nodes.algorithms.portable import Portable
from ponkan.nodes.algorithms.reasons.baseline import Baseline
from ponkan.nodes.modeling.costs import CostSettings, cheapest, check_decisions, decision_of
from ponkan.nodes.modeling.deciding import Deciding, shifts_of
from ponkan.nodes.modeling.explaining import Reasons, SummedTrees, baseline_of
from ponkan.nodes.modeling.needs import Needs
from ponkan.nodes.modeling.own_fields import InputSettings, OwnFields, TargetSettings
from ponkan.nodes.modeling.reasons import ReasonSettings, WithReasons
from ponkan.nodes.modeling.sampling import Sample, remark, sample_of
from ponkan.nodes.modeling.splits import BySplit, needed
from ponkan.nodes.modeling.training_set import (
    TrainingSet,
    coded_names,
    prepare,
    require_inputs,
    target_fields,
)
from ponkan.nodes.modeling.weighing import WeightSettings, counted, weighted, with_weights
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.dataflow import Dataflow, Operation
from ponkan.streams.engine.lineage import joined
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.learned import Learned, learned_from
from ponkan.streams.node import Node, State
from ponkan.streams.reports.blocks import Block
from ponkan.streams.reports.report import Report
from ponkan.streams.rows import with_added
from ponkan.streams.schema import Decision, Field, Lineage, Prediction, Schema
from ponkan.streams.settings import Settings, setting
from ponkan.streams.tally import Tally
from ponkan.streams.values import nulled, shown


class _FieldSettings(Settings):
    probabilities: bool = setting(
        False,
        N_("Add each class's probability"),
        N_("Adds a field for each value of a flag or set target."),
        affects="output",
    )
    confidence: Literal["probability", "difference"] = setting(
        "probability",
        N_("Confidence"),
        N_("The predicted class's probability, or how far it leads the runner-up."),
        labels={"probability": N_("Probability"), "difference": N_("Difference")},
        affects="output",
        expert=True,
    )


class AnswerSettings(CostSettings, _FieldSettings):
    """Which fields a supervised model adds, and how it picks a class."""


class OutputSettings(ReasonSettings, AnswerSettings):
    """All that a trained model can be told anew, as its nugget can."""


class ScoringSettings(OutputSettings, InputSettings, TargetSettings):
    """Every supervised node's settings extend these."""


S = TypeVar("S", bound=ScoringSettings)


@dataclass(frozen=True)
class Estimate:
    """A model's answer for one target, a row for each record."""

    # A range's scaled number, or a column of probabilities for each of the coder's values.
    values: np.ndarray
    # What "difference" confidence compares, where that is not the probabilities.
    strengths: np.ndarray | None = None
    # For a model that names its class itself, unless given costs: each one's position.
    chosen: np.ndarray | None = None
    # The rows that it has no answer for.
    is_void: np.ndarray | None = None


Predictor = Callable[["np.ndarray"], Sequence[Estimate]]


class SupervisedNode(Node[S]):
    """A node that learns to predict all the targets with one model, and adds its predictions.

    For a model of one target at a time, `EstimatorNode` asks less.
    """

    category = "modeling"
    state_version = 2
    wrappers: ClassVar[tuple[type[Node[Any]], ...]] = OwnFields, WithReasons, Deciding, BySplit
    settings_type: ClassVar[type[Settings]] = ScoringSettings
    letter: ClassVar[str]  # "N" gives $N-, $NC- and $NP-
    remembers_rows: ClassVar[bool] = False  # see Prediction
    # Compare tries the kinds that have a rank. The lowest is the simplest, and wins a tie: the
    # regressions have 10 and 20, a tree 40 and the neural net 90.
    compare_rank: ClassVar[int | None] = None
    # On more rows, Compare takes it for slow. Counted, not timed, so all machines decide alike.
    compare_max_rows: ClassVar[int | None] = None
    # The suffixes that it can be written as. Those of Ponkan's own formats need `portable`.
    exports: ClassVar[tuple[str, ...]] = ()
    # What to say where there are none. It may name the `node` and its `kind`.
    why_no_export: ClassVar[str] = N_("{kind} cannot be exported. Score with ponkan score.")
    # Of a table that is too long for these, the model is given a sample.
    needs: ClassVar[Needs] = Needs()

    def scaling(self, settings: S) -> Scaling:
        """How ranges are coded."""
        return "standard"

    def calibrated(self, settings: S) -> bool:
        """Whether the model's probabilities mean what they say, rather than only ranking."""
        return True

    def training_set(self, settings: S, data: Data, context: Context) -> TrainingSet:
        """The training rows that count, with their codings and weights."""
        sample = self.sample(settings, data.with_schema(weighted(settings, data.schema)), context)
        coded = self.coded(settings, counted(settings, sample.data, context), context)
        sample = replace(sample, data=coded.data)
        return with_weights(settings, replace(coded, sample=sample), context)

    def sample(self, settings: S, data: Data, context: Context) -> Sample:
        """The training rows to hold in memory."""
        most, seed = self.needs.rows(settings, data), getattr(settings, "seed", 0)
        is_weighed, targets = isinstance(settings, WeightSettings), target_fields(data.schema)
        return sample_of(data, most, seed, context, targets, is_weighed=is_weighed)

    def rows_learned(self, training_set: TrainingSet, model: State, context: Context) -> State:
        """The state's `rows`, and its `sample` if those are not all."""
        return {"rows": len(training_set.data), **training_set.sample.noted(context)}

    def coded(self, settings: S, data: Data, context: Context) -> TrainingSet:
        """Choose the fields and rows to learn from, and learn their codings."""
        return prepare(data, self.scaling(settings), context)

    def train(self, settings: S, training_set: TrainingSet, context: Context) -> State:
        """Learn the model, as plain data and arrays. It comes back as `model` below."""
        raise NotImplementedError

    def predictor(self, model: State, targets: Encoder) -> Predictor:
        """A function from a block of coded inputs to an estimate for each target."""
        raise NotImplementedError

    def portable(self, model: State, targets: Encoder) -> Portable:
        """The same arithmetic as `predictor`, for the PMML, Python and Excel writers."""
        raise NotImplementedError

    def summed_trees(self, model: State) -> list[SummedTrees]:
        """By target, for a model of many binary trees, whose reasons are then exact."""
        return []

    def own_reasons(self, model: State, targets: Encoder, baseline: Baseline) -> list[Reasons]:
        """By target, for a model that has a better way to its reasons than trying."""
        return []

    def further_columns(self, state: State, data: Data) -> list[np.ndarray]:
        """For any fields that a subclass's `configure` adds after the answers."""
        return []

    def summary(self, state: State) -> list[Block]:
        """What the model's report says before the codings."""
        return []

    def at_work(self, state: State, units: np.ndarray) -> list[Block]:
        """How the model comes to its answer for one coded record."""
        return []

    def as_decided(self, settings: S, state: State) -> State:
        """The state for `summary` and `at_work`, where those name classes as the settings say."""
        return state

    def owner(self, settings: S, state: State) -> tuple[SupervisedNode[Any], Any]:
        """The kind of node that trained this state, with its settings: for Compare, the winner."""
        return self, settings

    def migrate(self, state: State, version: int) -> State:
        """A subclass that changes its own part takes a higher version, and calls this first."""
        return {"learned": None, **state} if version < 2 else state

    def row_by_row(self, settings: S) -> bool:
        return True

    def dataflow(self, settings: S, inputs: Sequence[Schema], state: State | None) -> Dataflow:
        features, targets = needed(state), coded_names(state, "targets")
        return Dataflow([Operation(features)], features=features, targets=targets)

    def configure(self, settings: S, inputs: Sequence[Schema], state: State | None) -> Schema:
        schema = weighted(settings, inputs[0], is_trained=state is not None)
        if state is None:
            targets = target_fields(schema)
            added = answer_fields(self.letter, settings, schema, targets, None, {})
            # Which classes get a probability depends on the training rows.
            known = all(target.measurement for target in targets) and not settings.probabilities
            return schema.with_fields(added).but(complete=schema.complete and known)
        require_inputs(needed(state), schema)
        targets = [_as_learned(coder, schema) for coder in Encoder.from_state(state["targets"])]
        check_decisions(settings, state, targets)
        owner = self.owner(settings, state)[0]
        about: State = {"remembers_rows": state.get("remembers_rows", owner.remembers_rows)}
        letter, sure = state.get("letters") or (self.letter, "C")
        added = answer_fields(letter, settings, schema, targets, state, about, sure)
        lineage = _lineage(state, schema, [state["learned"]] if "learned" in state else [])
        return schema.with_fields(field.but(lineage=lineage) for field in added)

    def fit(self, settings: S, inputs: Sequence[Data], context: Context) -> State:
        training_set = self.training_set(settings, inputs[0], context)
        model = self.train(settings, training_set, context)
        shifts = model.pop("shifts") if "shifts" in model else shifts_of(training_set)
        earlier = context.earlier.get("learned") if training_set.start and context.earlier else None
        learned = learned_from(
            inputs[0], training_set.targets.names, training_set.inputs.names, earlier
        )
        return {
            "inputs": training_set.inputs.to_state(),
            "targets": training_set.targets.to_state(),
            **self.rows_learned(training_set, model, context),
            "learned": None if training_set.start and not earlier else learned,
            "baseline": baseline_of(training_set),
            "calibrated": self.calibrated(settings),
            "model": model,
            **({"shifts": shifts} if shifts else {}),
        }

    def apply(
        self, settings: S, inputs: Sequence[Data], state: State, context: Context
    ) -> pd.DataFrame:
        data, tally = inputs[0], Tally()
        targets = Encoder.from_state(state["targets"])
        predict = self.predictor(state["model"], targets)
        answers = [Answers(coder, len(data), settings, state) for coder in targets]

        def score(rows: slice, units: np.ndarray) -> None:
            for answer, estimate in zip(answers, predict(units), strict=True):
                answer.put(rows, estimate)

        for rows, _none in Encoder.from_state(state["inputs"]).each(score, data, tally):
            context.progress(rows.stop / len(data), _("Scoring"))
        for answer in answers:
            tally[answer.coder.name].clamped += answer.clamp()
        tally.report(context)

        columns = [column for answer in answers for column in answer.columns()]
        columns += self.further_columns(state, data)
        return with_added(data, self.configure(settings, [data.schema], state), columns)

    def describe(self, settings: S, state: State) -> Report:
        blocks = [
            *self.summary(state),
            *remark(state),
            coding_section(_("Targets"), Encoder.from_state(state["targets"]), targets=True),
            coding_section(_("Inputs"), Encoder.from_state(state["inputs"])),
        ]
        return Report(_(self.title), blocks, {key: state[key] for key in ("inputs", "targets")})


def answer_fields(
    letter: str,
    settings: AnswerSettings,
    schema: Schema,
    targets: list[Field],
    state: State | None,
    about: State,
    confidence_letter: str = "C",
) -> list[Field]:
    """Named $N-…, or else $N1-…, $N2-…: the first number that leaves every name free."""
    scale: Literal["probability", "difference", "uncalibrated"]
    scale = settings.confidence if state is None or state["calibrated"] else "uncalibrated"

    def fields_of(target: Field, number: str) -> list[Field]:
        name = f"${letter}{number}-{target.name}"
        classes = target.values if target.is_categorical else ()
        decision = Decision() if state is None else decision_of(settings, state, target)

        def share(kind: str, ending: str, prediction: Prediction) -> Field:
            may_trail = (
                prediction.kind == "confidence" and decision.by_difference and decision.prices
            )
            title = f"${letter}{kind}{number}-{ending}"
            return Field(
                title,
                "real",
                "range",
                "none",
                bounds=(-1 if may_trail else 0, 1),
                prediction=prediction,
            )

        fields = [
            Field(
                name,
                target.storage,
                target.measurement,
                "none",
                target.values,
                true_value=target.true_value,
                value_labels=target.value_labels,
                prediction=Prediction(
                    "predicted", target.name, name, classes=classes, decision=decision, **about
                ),
            )
        ]
        if target.is_categorical:
            confidence = Prediction("confidence", target.name, name, scale=scale)
            fields.append(share(confidence_letter, target.name, confidence))
            # Modeler's confidence may be $LP-Risk, which a class called Risk would be too.
            clashes = confidence_letter == "P" and target.name in map(shown, target.values)
            stem = f"{target.name}-" if len(targets) > 1 or clashes else ""
            for value in target.values if settings.probabilities else ():
                probability = Prediction("probability", target.name, name, value)
                fields.append(share("P", stem + shown(value), probability))
        return fields

    choices = (
        [field for target in targets for field in fields_of(target, str(number or ""))]
        for number in count()
    )
    return next(added for added in choices if not any(f.name in schema for f in added))


def _lineage(state: State, schema: Schema, own: list[Learned | None]) -> Lineage:
    """Whose outcomes went into the answers: the model's own rows, and those behind its fields."""
    names = [coder["name"] for key in ("targets", "inputs") for coder in state[key]]
    used = joined([Lineage(), *(schema[name].lineage for name in names if name in schema)])
    targets = {schema[c["name"]].first_name for c in state["targets"] if c["name"] in schema}
    above = [each for each in used.learned if each and targets.intersection(each["targets"])]
    return Lineage(summarises=used.summarises, learned=(*own, *above))


def _as_learned(coder: Coder, schema: Schema) -> Field:
    return Field(
        coder.name,
        coder.storage,
        coder.measurement,
        values=coder.values,
        true_value=coder.values[1] if coder.scheme == "single" else None,
        value_labels=schema[coder.name].value_labels if coder.name in schema else (),
    )


class Answers:
    """Gathers one target's estimates, block by block, into the added columns."""

    def __init__(self, coder: Coder, rows: int, settings: AnswerSettings, state: State) -> None:
        self.coder, self.settings = coder, settings
        prices = decision_of(settings, state, coder).prices
        self.prices = None if prices is None else np.array(prices)
        self.predicted = np.empty(rows, np.float64 if coder.is_number else np.intp)
        self.confidence = np.empty(0 if coder.is_number else rows)
        self.probabilities = np.empty((len(coder.values) if settings.probabilities else 0, rows))
        self.is_void = np.zeros(rows, bool)

    def put(self, rows: slice, estimate: Estimate) -> None:
        if estimate.is_void is not None:
            self.is_void[rows] = estimate.is_void
        if self.coder.is_number:
            self.predicted[rows] = estimate.values
            return
        chosen = estimate.chosen
        if chosen is None or self.prices is not None:
            chosen = cheapest(estimate.values, self.prices)
        self.predicted[rows] = chosen
        own = np.take_along_axis(estimate.values, chosen[:, None], axis=1)[:, 0]
        if self.settings.confidence == "difference":
            strengths = estimate.values if estimate.strengths is None else estimate.strengths
            ranked, leads = np.sort(strengths), own == estimate.values.max(axis=1)
            # A class that is chosen for its cost may trail the likeliest.
            trail = (
                0 if self.prices is None else strengths[np.arange(len(own)), chosen] - ranked[:, -1]
            )
            self.confidence[rows] = np.where(leads, ranked[:, -1] - ranked[:, -2], trail)
        else:
            self.confidence[rows] = own
        if self.settings.probabilities:
            self.probabilities[:, rows] = estimate.values.T

    def clamp(self) -> int:
        """Hold numbers within the target's limits, if it has any, and count those beyond."""
        if not (self.coder.is_number and self.coder.limits):
            return 0
        unclamped, self.predicted = self.predicted, self.predicted.clip(*self.coder.limits)
        return int(np.count_nonzero(unclamped != self.predicted))

    def columns(self) -> list[pd.Series | np.ndarray]:
        columns: list[pd.Series | np.ndarray]
        if self.coder.is_number:
            columns = [self.coder.numbers(self.predicted)]
        else:
            columns = [self.coder.classes(self.predicted), self.confidence, *self.probabilities]
        if self.is_void.any():
            return [nulled(pd.Series(column), self.is_void) for column in columns]
        return columns
