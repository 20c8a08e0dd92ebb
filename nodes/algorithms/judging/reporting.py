"""What the nodes that judge models share: their cautions, and how their reports begin and end."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ponkan.nodes.algorithms.judging.metrics import Figures
from ponkan.nodes.algorithms.judging.predictions import Predictions, as_modelled, rounding_note
from ponkan.nodes.algorithms.judging.repeats import with_repeats
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.engine.early_learners import early_learners
from ponkan.streams.engine.graph import Graph
from ponkan.streams.engine.plan import Step
from ponkan.streams.language import N_, Message
from ponkan.streams.node import Caution, Node, S
from ponkan.streams.reports.blocks import Block, Text
from ponkan.streams.reports.offers import Offer
from ponkan.streams.reports.report import Report

_SAW_TEST_ROWS = N_(
    "“{node}” stands above the partition, so it learned from the test rows too, and the test "
    "figures may be too good. Move the Partition above it."
)
_FILLED_TARGET = N_(
    "A Filler replaces values of the target “{field}”, so some of the actual values here may be "
    "made up."
)


class Judge(Node[S]):
    """A node that reports on the models above it."""

    terminal = True

    def cautions(self, id: str, graph: Graph, steps: Mapping[str, Step]) -> list[Caution]:
        """Of test rows that taught, those of the nodes above, and of filling."""
        cautions = [
            Caution(Message(_SAW_TEST_ROWS, {"node": graph[learner].reference}), learner)
            for learner in early_learners(graph, steps, id)
        ]
        for above in graph.order([id])[:-1]:
            cautions += graph[above].kind.cautions(above, graph, steps)
        fields = [field for schema in steps[id].inputs for field in schema]
        judged = {field.prediction.target for field in fields if field.prediction}
        filled = (field.name for field in fields if field.name in judged and field.lineage.filled)
        return cautions + [Caution(Message(_FILLED_TARGET, {"field": name})) for name in filled]


class Draft:
    """Its report as it grows, target by target."""

    def __init__(self, data: Data, context: Context, figures: Iterable[str]) -> None:
        self.data, self.context = data, context
        self.opening: list[Text] = []
        self.sections: list[Block] = []
        self.asides: list[Text] = []
        self.offers: list[Offer] = []
        self.figures: dict[str, list[Figures]] = {key: [] for key in figures}

    def checked(self, predictions: Predictions) -> Predictions:
        """With the test rows that repeat training rows found, by the fields that the models use."""
        predictions = with_repeats(predictions, as_modelled(self.data, predictions))
        if (note := rounding_note(predictions)) and not self.asides:
            self.context.note(note.template, **note.values)
            self.asides.append(Text(str(note), "aside"))
        return predictions

    def warn(self, message: Message) -> None:
        if (text := Text(str(message), "warning")) not in self.opening:
            self.context.warn(message.template, **message.values)
            self.opening.append(text)

    def report(self, title: str) -> Report:
        figures = self.figures | {"verdicts": [text.text for text in self.opening]}
        blocks = [*self.opening, *self.sections, *self.asides]
        return Report(title, blocks, figures, offers=self.offers)
