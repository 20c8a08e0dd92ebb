"""The Bayes Net node, with its graph and its tables."""

from __future__ import annotations

import math
from dataclasses import replace

from ponkan.nodes.algorithms import bayes_net
from ponkan.nodes.algorithms.coding.coders import Coder
from ponkan.nodes.algorithms.coding.describing import interval_names
from ponkan.nodes.algorithms.coding.encoder import Encoder
from ponkan.nodes.algorithms.coding.means import ranked
from ponkan.nodes.algorithms.reasons.baseline import Baseline
from ponkan.nodes.algorithms.reasons.bayes import ThroughTables
from ponkan.nodes.algorithms.training_data import Scorer, TrainingData
from ponkan.nodes.modeling.estimator import EstimatorNode, SeedSettings, TargetModel
from ponkan.nodes.modeling.explaining import Reasons
from ponkan.nodes.modeling.needs import Needs, SampleSettings
from ponkan.nodes.modeling.supervised import ScoringSettings
from ponkan.nodes.modeling.weighing import WeightSettings
from ponkan.streams.context import Context
from ponkan.streams.language import N_, _
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import Block, Cell, Percent, Section, Table, Text
from ponkan.streams.reports.shapes import Box, Drawing, Label, Line, Shape
from ponkan.streams.settings import Settings, setting

_MOST_UNFOLDED, _MOST_DRAWN, _MOST_CELLS_SHOWN = 6, 30, 2000
_WIDTH, _HEIGHT, _ROW, _INDENT, _TREE_LEFT = 150, 26, 36, 44, 230
_SAMPLED = N_("The intervals and links were chosen on a sample of about {count} rows.")


class _OwnSettings(Settings):
    bins: int = setting(
        5,
        N_("Intervals of a range"),
        N_("Each range is cut into this many, with about equally many rows in each."),
        ge=2,
        le=50,
    )
    smoothing: float = setting(
        5.0,
        N_("Smoothing"),
        N_("So many imagined rows pull each line of a table toward the class's own shares."),
        ge=1e-9,
        le=1e6,
        expert=True,
    )


class BayesNetSettings(SeedSettings, SampleSettings, ScoringSettings, WeightSettings, _OwnSettings):
    pass


class BayesNet(EstimatorNode[BayesNetSettings]):
    type_id = "bayes_net"
    title = N_("Bayes Net")
    help = N_("Predict a flag or set with a network in which each input may depend on another.")
    settings_type = BayesNetSettings
    letter = "B"
    compare_rank = 35
    predicts = "classes"
    needs = Needs(sets="codes", unit_bytes=12)

    def calibrated(self, settings: BayesNetSettings) -> bool:
        return False

    def recoded(self, coder: Coder) -> Coder:
        if coder.scheme == "means":
            return ranked(coder)
        scheme = coder.scheme if coder.is_number else "binary"
        return replace(coder, scheme=scheme, limits=None, fill=math.nan)

    def train_target(
        self, settings: BayesNetSettings, training: TrainingData, context: Context
    ) -> State:
        if len(training) > bayes_net.ROWS_FOR_LINKS:
            context.note(_SAMPLED, count=bayes_net.ROWS_FOR_LINKS)
        return bayes_net.fit(training, settings.bins, settings.smoothing, context)

    def scorer(self, model: State) -> Scorer:
        return bayes_net.scorer(model)

    def own_reasons(self, model: State, targets: Encoder, baseline: Baseline) -> list[Reasons]:
        return [
            Reasons(target, ThroughTables(part, baseline), part["classes"], in_log_odds=True)
            for part, target in zip(model["parts"], targets, strict=True)
        ]

    def explain(self, fitted: TargetModel) -> list[Block]:
        fields = fitted.model["fields"]
        names = [fitted.inputs.names[field["input"]] for field in fields]
        verdict = _(
            "A tree-augmented network for {target}, from {count:training row|training rows}.",
            target=fitted.target.name,
            count=fitted.rows,
        )
        how = _(
            "Every input depends on the target, and on at most one other input: its parent. Each "
            "class's share is multiplied by one entry from every table. An arrow shows that two "
            "fields go together, and not that one causes the other."
        )
        asides = []
        if fitted.rows > bayes_net.ROWS_FOR_LINKS:
            asides.append(_(_SAMPLED, count=bayes_net.ROWS_FOR_LINKS))
        if len(fields) > _MOST_DRAWN:
            asides.append(_("Only the first {count} inputs are drawn.", count=_MOST_DRAWN))
        if len(fields) > bayes_net.MOST_LINKED:
            text = N_("Only the {count} most telling inputs are linked to each other, and listed.")
            asides.append(_(text, count=bayes_net.MOST_LINKED))
        listed = list(zip(names, fields[: bayes_net.MOST_LINKED], strict=False))
        links: list[list[Cell]] = [
            [name, field["information"]]
            + (["", ""] if field["parent"] is None else [names[field["parent"]], field["link"]])
            for name, field in listed
        ]
        columns = [_("Input"), _("Bits about the target"), _("Parent"), _("Bits about the parent")]
        priors: list[Cell] = [
            _("Share of the rows"),
            *map(Percent, fitted.model["priors"].tolist()),
        ]
        tables = [
            Section(name, [_table(fitted, field)], folded=len(fields) > _MOST_UNFOLDED)
            for name, field in listed
        ]
        return [
            Text(verdict, "verdict"),
            Text(how),
            _graph(fitted.target.name, names, fields[:_MOST_DRAWN]),
            *(Text(text, "aside") for text in asides),
            Table(columns, links),
            Section(
                _("Conditional probabilities"),
                [Table([fitted.target.name, *fitted.classes], [priors]), *tables],
            ),
        ]


def _category_names(coder: Coder, field: State) -> list[str]:
    names = interval_names(coder, field["cuts"]) if "cuts" in field else coder.value_names
    return [*names, *[_("Missing")] * field["has_gaps"]]


def _table(fitted: TargetModel, field: State) -> Block:
    """A line for each class and category of the parent, whose shares add up to 1."""
    if field["shares"].size > _MOST_CELLS_SHOWN:
        text = _("This table has {count} entries, too many to show.", count=field["shares"].size)
        return Text(text, "aside")
    columns, above = [fitted.target.name], [list[Cell]()]
    if field["parent"] is not None:
        parent = fitted.model["fields"][field["parent"]]
        coder = fitted.inputs.coders[parent["input"]]
        columns.append(coder.name)
        above = [[name] for name in _category_names(coder, parent)]
    rows: list[list[Cell]] = [
        [name, *given, *map(Percent, shares)]
        for name, table in zip(fitted.classes, field["shares"].tolist(), strict=True)
        for given, shares in zip(above, table, strict=True)
    ]
    own = _category_names(fitted.inputs.coders[field["input"]], field)
    return Table([*columns, *own], rows, look="bars")


def _graph(target: str, names: list[str], fields: list[State]) -> Drawing:
    """The inputs as an outline, each indented under its parent, with the target at their left."""
    corners: dict[int, tuple[float, float]] = {}

    def place(parent: int | None, depth: int) -> None:
        for at, field in enumerate(fields):
            if field["parent"] == parent:
                corners[at] = _TREE_LEFT + depth * _INDENT, 4 + len(corners) * _ROW
                place(at, depth + 1)

    def arrow(points: list[tuple[float, float]], colour: str, width: float) -> list[Shape]:
        x, y = points[-1]
        head = [(x - 6, y - 3.5), (x, y), (x - 6, y + 3.5)]
        return [Line(points, colour, width), Line(head, colour, width)]

    def node(left: float, top: float, name: str, edge: str) -> list[Shape]:
        label = Label(left + _WIDTH / 2, top + _HEIGHT / 2, name, room=_WIDTH - 16)
        return [
            Box(left, top, _WIDTH, _HEIGHT, radius=_HEIGHT / 2, edge=edge, edge_width=1.5),
            label,
        ]

    place(None, 0)
    height, shapes = len(corners) * _ROW, list[Shape]()
    strongest = max(field["link"] for field in fields) or 1
    for left, top in corners.values():
        path = [(_WIDTH + 2.0, height / 2), (_TREE_LEFT - 24, top + 8), (left, top + 8)]
        shapes += arrow(path, "muted", 0.7)
    for at, (left, top) in corners.items():
        if fields[at]["parent"] is not None:
            x, y = corners[fields[at]["parent"]]
            path = [(x + 18, y + _HEIGHT), (x + 18, top + 18), (left, top + 18)]
            shapes += arrow(path, "accent", 1.2 + 1.8 * fields[at]["link"] / strongest)
        shapes += node(left, top, names[at], "muted")
    shapes += node(2, (height - _HEIGHT) / 2, target, "gold")
    width = max(left for left, _top in corners.values()) + _WIDTH + 4
    return Drawing(shapes, width, height, _("Network"))
