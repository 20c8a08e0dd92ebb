"""A class's probability for every row, even from a model that was not told to add it."""

from __future__ import annotations

from typing import Any

from ponkan.nodes.algorithms.judging.model_names import maker_of
from ponkan.nodes.algorithms.judging.predictions import ModelAnswers, confidence_of, given
from ponkan.streams import spool
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.engine.refitting import trial_context
from ponkan.streams.engine.registry import scoring_kind
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.lazy import np, pd
from ponkan.streams.node import Node, State
from ponkan.streams.schema import Field, Schema, Value
from ponkan.streams.settings import Settings
from ponkan.streams.values import shown


class Rescorer:
    """Has a trained model score rows again, this time with each class's probability."""

    def __init__(
        self, kind: Node[Any], settings: Settings, state: State, reads: list[str], context: Context
    ) -> None:
        settings = settings.but(reasons="none") if hasattr(settings, "reasons") else settings
        self._kind, self._settings, self._state = kind, settings.but(probabilities=True), state
        self._reads, self._context = reads, trial_context(context)

    def __call__(self, data: Data, predicted: Field) -> tuple[Data, str]:
        """The rows as it scores them, and the name there of what `predicted` is in `data`."""
        schema = Schema(tuple(data.schema[name] for name in self._reads))
        rows = Data(data.frame[self._reads], schema)
        made = self._kind.configure(self._settings, [schema], self._state)
        frame = self._kind.apply(self._settings, [rows], self._state, self._context)
        assert isinstance(frame, pd.DataFrame) and predicted.prediction
        for added in made.fields[len(schema.fields) :]:
            if added.prediction and added.prediction.target == predicted.prediction.target:
                return Data(frame, made), added.name
        raise no_probabilities(predicted.name)


def is_as_confident(scored: Data, name: str, data: Data, predicted: str) -> bool:
    """Whether a Rescorer gave the confidences that the rows came with, if they came with any."""
    own, came_with = confidence_of(scored.schema, name), confidence_of(data.schema, predicted)
    if own is None or came_with is None:
        return came_with is None
    return np.allclose(given(scored, own), given(data, came_with), atol=1e-6, equal_nan=True)


def no_probabilities(predicted: str) -> StreamError:
    text = _(
        "The probabilities behind “{field}” are needed, and cannot be worked out from the fields "
        "here. Turn on “Add each class's probability” in its model.",
        field=predicted,
    )
    return StreamError(text)


def probability_of(
    value: Value, entry: ModelAnswers, data: Data, context: Context
) -> np.ndarray | None:
    """None where it is not to be had, or the confidence says as much, as it does of two classes."""
    found = added_probability(data, entry.field.name, value)
    is_told = len(entry.field.values) <= 2 and not entry.decision.by_difference
    if found is None and (entry.field.lineage.filled or not is_told):
        try:
            return _asked_again(value, entry, data, context)
        except StreamError:  # Its inputs were dropped or converted on the way.
            return None
    return found


def added_probability(data: Data, predicted: str, value: Value) -> np.ndarray | None:
    """Of a class, if the model behind this predicted field has added it."""
    for field in data.schema:
        about = field.prediction
        is_its = about and about.kind == "probability" and about.predicted == predicted
        if about and is_its and shown(about.value) == shown(value):
            return given(data, field)
    return None


def _asked_again(
    value: Value, entry: ModelAnswers, data: Data, context: Context
) -> np.ndarray | None:
    """Trusted only if the model gives these rows the confidences that they came with."""
    above, field = context.upstream, entry.field
    if not above or entry.confidence is None or not (maker := maker_of(field, above)):
        return None
    node, step = above.graph[maker], above.steps[maker]
    if not hasattr(node.settings, "probabilities"):
        return None
    kind, reads = scoring_kind(node.kind, step.state), sorted(step.dataflow(node.kind).reads)
    rescorer = Rescorer(kind, node.settings, step.state or {}, reads, context)

    def asked(batch: Data) -> np.ndarray:
        scored, name = rescorer(batch, field)
        found = added_probability(scored, name, value)
        if found is None or not is_as_confident(scored, name, batch, field.name):
            raise no_probabilities(field.name)
        return found

    return spool.spooled(map(asked, data.batches()))
