"""The Neural Net node."""

from __future__ import annotations

from dataclasses import fields
from typing import TYPE_CHECKING, Annotated, Literal

import pydantic

from ponkan.nodes.coding.coders import Scaling
from ponkan.nodes.coding.encoder import Encoder, Tally
from ponkan.nodes.modeling import net_report
from ponkan.nodes.modeling.base import Estimate, Predictor, ScoringSettings, SupervisedNode
from ponkan.nodes.modeling.choosing import Lesson
from ponkan.streams.context import Context
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import Block
from ponkan.streams.settings import Settings, setting

if TYPE_CHECKING:
    from ponkan.nodes.learn.methods import Trained

_MANY_CLASSES = 16


class TrainingSettings(Settings):
    """Named as in `learn.recipe.Recipe`."""

    method: Literal["auto", "bp", "perceptron"] = setting(
        "auto",
        N_("Method"),
        N_(
            "Automatic needs no tuning. Back-propagation and the perceptron learn record by "
            "record, as in the textbooks."
        ),
        labels=net_report.METHOD_NAMES,
    )
    hidden: tuple[Annotated[int, pydantic.Field(ge=1, le=10_000)], ...] = setting(
        (),
        N_("Hidden layers"),
        N_("The number of units in each hidden layer. Left empty, the method chooses."),
        max_length=20,
        when={"method": ("auto", "bp")},
    )
    learning_rate: float | None = setting(
        None,
        N_("Learning rate"),
        N_("η, the size of each step. Left empty, it is 0.1, or 0.008 for Automatic."),
        gt=0,
    )
    momentum: float | None = setting(
        None,
        N_("Momentum"),
        N_(
            "α, the share of the previous weight change that is added to the next. Left empty, "
            "it is 0.9, or 0 for the perceptron."
        ),
        ge=0,
        lt=1,
        when={"method": ("bp", "perceptron")},
    )
    holdout: float | None = setting(
        None,
        N_("Held back (%)"),
        N_(
            "The share of training rows kept aside to pick the best cycle, against overtraining. "
            "0 is off. Left empty, the method chooses."
        ),
        ge=0,
        le=90,
    )
    max_cycles: int | None = setting(
        None,
        N_("Most cycles"),
        N_("Stop after this many passes over the rows. Left empty, the method chooses."),
        ge=1,
        le=10_000_000,
    )
    persistence: int | None = setting(
        None,
        N_("Persistence"),
        N_(
            "Stop after this many cycles without improvement. 0 is off. Left empty, the method "
            "chooses."
        ),
        ge=0,
        expert=True,
    )
    min_error: float = setting(
        0.0,
        N_("Stop below error"),
        N_("Stop once the mean training error of a record is below this. 0 is off."),
        ge=0,
        expert=True,
    )
    min_weight_change: float = setting(
        0.0,
        N_("Stop below weight change"),
        N_("Stop once no weight changes by this much over a cycle. 0 is off."),
        ge=0,
        expert=True,
    )
    max_seconds: float = setting(
        0.0,
        N_("Time limit (seconds)"),
        N_("Stop after this long. 0 is off. With a limit, runs may differ."),
        ge=0,
        expert=True,
    )
    shuffle: bool = setting(
        True,
        N_("Shuffle the rows"),
        N_("Present the rows in a new order in each cycle, rather than as they come."),
        expert=True,
    )
    seed: int = setting(
        1234567,
        N_("Seed"),
        N_("The same seed gives the same starting weights, and so the same model."),
        ge=0,
        expert=True,
    )


class NeuralNetSettings(ScoringSettings, TrainingSettings):
    pass


class NeuralNet(SupervisedNode[NeuralNetSettings]):
    type_id = "neural_net"
    title = N_("Neural Net")
    help = N_("Train a neural network to predict the targets, and add its predictions.")
    settings_type = NeuralNetSettings
    letter = "N"

    def scaling(self, settings: NeuralNetSettings) -> Scaling:
        return "standard" if settings.method == "auto" else "unit"

    def calibrated(self, settings: NeuralNetSettings) -> bool:
        return settings.method != "perceptron"

    def train(self, settings: NeuralNetSettings, lesson: Lesson, context: Context) -> State:
        from ponkan.nodes.learn.examples import Examples
        from ponkan.nodes.learn.methods import fit
        from ponkan.nodes.learn.recipe import MOST_WEIGHTS, Recipe, TooLargeError
        from ponkan.nodes.learn.training import DivergedError

        tally = Tally()
        examples = Examples(
            lesson.inputs.matrix(lesson.data, context),
            lesson.targets.matrix(lesson.data, context, tally),
            tuple(None if coder.is_number else coder.codes for coder in lesson.targets),
        )
        tally.report(context)
        recipe = Recipe(**{field.name: getattr(settings, field.name) for field in fields(Recipe)})
        context.progress(None, _("Preparing to train"))
        try:
            trained = fit(examples, recipe, net_report.LiveCurve(context))
        except DivergedError as error:
            raise StreamError(
                _(
                    "Training diverged in cycle {cycle}: the weights grew without bound, so no "
                    "model was kept. Lower the learning rate.",
                    cycle=error.cycle,
                )
            ) from None
        except TooLargeError:
            raise StreamError(
                _(
                    "The network would have more than {limit} weights. Use smaller hidden layers.",
                    limit=MOST_WEIGHTS,
                )
            ) from None
        _note_training(settings, trained, context)
        _note_codings(settings, lesson.targets, context)
        return {
            "method": settings.method,
            "network": trained.network.to_state(),
            "nets": [net_report.history_state(history) for history in trained.histories],
        }

    def predictor(self, model: State, targets: Encoder) -> Predictor:
        from ponkan.nodes.learn.network import Network, class_probabilities

        network = Network.from_state(model["network"])
        # Automatic trains a set's units together, so their single outputs mean nothing.
        by_unit = model["method"] == "bp"

        def predict(units: np.ndarray) -> list[Estimate]:
            adders = network.adders(units)
            outputs = network.layers[-1].activate(adders)
            return [
                Estimate(outputs[:, span.start])
                if coder.is_number
                else Estimate(
                    class_probabilities(adders[:, span], coder.codes),
                    outputs[:, span] if by_unit and coder.scheme == "indicator" else None,
                )
                for coder, span in zip(targets, targets.spans, strict=True)
            ]

        return predict

    def summary(self, state: State) -> list[Block]:
        return net_report.summary(state)


def _note_training(settings: NeuralNetSettings, trained: Trained, context: Context) -> None:
    first = trained.histories[0]
    if settings.holdout != 0 and not first.held_back_rows:
        context.note(
            N_("Too few rows to hold any back against overtraining, so all {count} were used."),
            count=first.training_rows,
        )
    if settings.hidden and settings.method == "perceptron":
        context.note(N_("A perceptron has no hidden layers, so that setting was not used."))
    reasons = {history.reason for history in trained.histories}
    if "stopped" in reasons:
        context.warn(N_("Training was stopped by hand, so the model may not be at its best."))
    elif "time" in reasons:
        context.note(N_("Training reached its time limit, so another run may differ."))


def _note_codings(settings: NeuralNetSettings, targets: Encoder, context: Context) -> None:
    for coder in targets:
        many = len(coder.values) >= _MANY_CLASSES
        if coder.scheme == "binary" and (many or settings.method == "perceptron"):
            context.note(
                N_(
                    "The {count} classes of “{field}” are binary-coded, which is likely to cost "
                    "accuracy here. Try the coding Indicators in the Type node."
                ),
                count=len(coder.values),
                field=coder.name,
            )
