"""What the step-throughs of trees, clusters and rules share. Each replays one fit of its node."""

from collections.abc import Callable, Sequence
from typing import Any

from ponkan.nodes.lessons.scene import Outline, Slide
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.engine.registry import node_type
from ponkan.streams.language import _
from ponkan.streams.reports.blocks import Cell, Table

MOST_LISTED = 300
MOST_WRITTEN = 12


class Replay:
    """So many `rounds` of the same `phases`, and then the model."""

    type_id: str
    phases: Sequence[str]  # marked with N_, as is `round_name`
    round_name: str
    rounds: int
    summary: str

    def __init__(self, settings: Any, data: Data, context: Context) -> None:
        self.kind, self.settings = node_type(self.type_id), settings
        self.kind.configure(settings, [data.schema], None)
        context.memo["workings"] = None  # asks the node to leave them there
        self.state = self.kind.fit(settings, [data.training()], context)
        self.workings = context.memo["workings"]
        self.notes = [note.text for note in context.notes]

    def slide(self, round: int, phase: int) -> Slide:
        raise NotImplementedError

    def result(self) -> Slide:
        raise NotImplementedError

    def outline(self) -> Outline:
        phases, steps = [_(phase) for phase in self.phases], self.rounds * len(self.phases) + 1
        return Outline(self.summary, self.notes, phases, steps=steps, round_name=_(self.round_name))

    def scene(
        self, step: int, focus: object = None, check: Callable[[], None] = lambda: None
    ) -> Slide:
        round, phase = divmod(step, len(self.phases))
        slide = self.slide(round, phase) if round < self.rounds else self.result()
        return slide._replace(step=step)


def listing(title: str, columns: Sequence[str], rows: list[list[Cell]], count: int) -> Table:
    """A table of the first of `count` rows, which says so if it is cut short."""
    if len(rows) < count:
        title = _("{title}: {shown} of {count}", title=title, shown=len(rows), count=count)
    return Table(columns, rows, title)


def first_few(texts: Sequence[str]) -> list[str]:
    return [*texts[:MOST_WRITTEN], *["…"] * (len(texts) > MOST_WRITTEN)]


def added(terms: Sequence[str]) -> str:
    return " + ".join(first_few(terms))
