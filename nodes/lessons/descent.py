"""The Gradient Descent node: the smallest case of learning, one weight on L = w² + 1."""

from __future__ import annotations

from collections.abc import Sequence

from ponkan.nodes.lessons.notation import factor, figure
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.language import N_, _
from ponkan.streams.node import Node, State
from ponkan.streams.reports.blocks import Cell, Chart, Series, Table, Text
from ponkan.streams.reports.report import Report
from ponkan.streams.schema import Schema
from ponkan.streams.settings import Settings, setting

LARGEST_RATE = 1.2


class DescentSettings(Settings):
    learning_rate: float = setting(
        0.1, N_("Learning rate"), N_("η, the size of each step."), gt=0, le=LARGEST_RATE
    )
    start: float = setting(4.0, N_("Start"), N_("The first weight, w(0)."), ge=-100, le=100)
    steps: int = setting(10, N_("Steps"), N_("How many steps to take."), ge=1, le=100)


def loss(weight: float) -> float:
    """L = w² + 1."""
    return weight**2 + 1


def path(settings: DescentSettings) -> list[float]:
    """The weight at the start and after each step."""
    weights = [settings.start]
    for _step in range(settings.steps):
        weights.append(weights[-1] - settings.learning_rate * 2 * weights[-1])
    return weights


def working(settings: DescentSettings) -> list[str]:
    """Each step's arithmetic, as a line of text."""
    weights, rate = path(settings), figure(settings.learning_rate)
    return [
        f"w({at + 1}) = {figure(old)} − {rate}×(2×{factor(old)}) = {figure(weights[at + 1])}"
        for at, old in enumerate(weights[:-1])
    ]


def verdict(settings: DescentSettings) -> str:
    """What this learning rate does to the weight, in words."""
    rate = settings.learning_rate
    if settings.start == 0:
        return _("w starts at the minimum, where the slope is 0, and stays there.")
    if rate < 0.5:
        text = N_("Each step multiplies w by {factor}, so w slides down to the minimum.")
    elif rate == 0.5:
        text = N_("One step lands exactly on the minimum.")
    elif rate < 1:
        text = N_("Each step multiplies w by {factor}, so w overshoots, but still closes in.")
    elif rate == 1:
        text = N_("w jumps from side to side for ever, and L never falls.")
    else:
        text = N_("Each step multiplies w by {factor}, so w overshoots ever further: it diverges.")
    return _(text, factor=figure(1 - 2 * rate))


class Descent(Node[DescentSettings]):
    type_id = "descent"
    title = N_("Gradient Descent")
    help = N_("For teaching: follows one weight down the loss L = w² + 1.")
    category = "outputs"
    settings_type = DescentSettings
    min_inputs = max_inputs = 0
    terminal = True

    def configure(
        self, settings: DescentSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        return Schema()

    def apply(
        self, settings: DescentSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> Report:
        weights = path(settings)
        losses, reach = list(map(loss, weights)), 1.1 * max(1.0, *map(abs, weights))
        across = [reach * at / 50 for at in range(-50, 51)]
        curves = [
            Series("line", across, list(map(loss, across)), "L = w² + 1"),
            Series("line", weights, losses, f"η = {figure(settings.learning_rate)}"),
            Series("points", weights, losses),
        ]
        lines = zip([f"w(0) = {figure(settings.start)}", *working(settings)], losses, strict=True)
        rows: list[list[Cell]] = [[line, value] for line, value in lines]
        blocks = (
            Text(verdict(settings), "verdict"),
            Chart(curves, "L = w² + 1", "w", "L"),
            Table(["w(t + 1) = w(t) − η·2w(t)", "L"], rows),
        )
        return Report(_(self.title), blocks, {"weights": weights, "losses": losses})
