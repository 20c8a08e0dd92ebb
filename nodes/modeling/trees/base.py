"""What the tree nodes share.

A target's model holds `trees` (see `algorithms/trees/tree.py`), their `form` ("tree" or
"rules"), the inputs that some training rows were `lacking`, and the `prices` of mistakes that it
learned by, or None.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from ponkan.nodes.algorithms.coding.coders import Coder
from ponkan.nodes.algorithms.coding.means import ranked
from ponkan.nodes.algorithms.judging.costs import cost_table
from ponkan.nodes.algorithms.training_data import Scorer, TrainingData
from ponkan.nodes.algorithms.trees.significance import Limits
from ponkan.nodes.algorithms.trees.tree import Tree, Voters
from ponkan.nodes.modeling.costs import LearnedCostSettings, decision_of, prices_among
from ponkan.nodes.modeling.estimator import EstimatorNode, TargetModel, target_models
from ponkan.nodes.modeling.needs import Needs
from ponkan.nodes.modeling.supervised import S
from ponkan.nodes.modeling.trees import report
from ponkan.nodes.modeling.trees.reading import Criterion, Reading
from ponkan.streams.context import Context
from ponkan.streams.language import N_
from ponkan.streams.lazy import np
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import Block
from ponkan.streams.reports.report import Report
from ponkan.streams.schema import Decision
from ponkan.streams.settings import Settings, setting

MOST_LEAVES = 20_000


class GapSettings(Settings):
    gap_branches: bool = setting(
        True,
        N_("Split on missing values"),
        N_("Give the rows that lack a value their own branch, where that tells of the target."),
        expert=True,
    )


class LimitSettings(Settings):
    max_depth: int = setting(
        5, N_("Most levels"), N_("The most questions between the root and a leaf."), ge=1, le=100
    )
    min_parent: float = setting(
        2.0,
        N_("Smallest node to split (%)"),
        N_("A node with a smaller share of the training rows stays a leaf."),
        ge=0,
        le=100,
    )
    min_child: float = setting(
        1.0,
        N_("Smallest branch (%)"),
        N_("No branch gets a smaller share of the training rows."),
        ge=0,
        le=50,
    )
    split_alpha: float = setting(
        0.05,
        N_("Significance to split"),
        N_("A node splits only if the adjusted p of its best field is below this."),
        gt=0,
        le=1,
        expert=True,
    )

    @property
    def limits(self) -> Limits:
        return Limits(self.max_depth, self.min_parent, self.min_child)


class TreeNode(EstimatorNode[S]):
    """A subclass supplies `grow` and `criterion`."""

    letter = "R"
    precision = "float64"
    needs = Needs(unit_bytes=42, class_bytes=0, sets="codes")
    exports = (".pmml", ".py", ".sql")
    method: ClassVar[str]  # its name in a sentence

    def grow(
        self, settings: S, training: TrainingData, prices: np.ndarray, context: Context
    ) -> tuple[Sequence[Tree], State]:
        """The trees, and anything else to keep. `prices` are those of the classes in `training`."""
        raise NotImplementedError

    def criterion(self, fitted: TargetModel) -> Criterion:
        """What the splits were chosen by."""
        raise NotImplementedError

    def recoded(self, coder: Coder) -> Coder:
        return as_it_is(coder)

    def train_target(self, settings: S, training: TrainingData, context: Context) -> State:
        training, table = training.in_cases(), None
        if isinstance(settings, LearnedCostSettings) and training.target:
            prices = Decision(
                cost_table(settings.costs, training.target), None, training.shift
            ).prices
            table = None if prices is None else np.array(prices)
        own = 1 - np.eye(training.classes) if table is None else table
        trees, more = self.grow(settings, training, own, context)
        lacking = np.flatnonzero(np.isnan(training.features).any(axis=0)).tolist()
        state = {"trees": Voters(trees).to_state(), "lacking": lacking, "prices": table}
        return {"form": "tree", **state, **more}

    def scorer(self, model: State) -> Scorer:
        return self.portable_target(model).answers

    def portable_target(self, model: State) -> Voters:
        return Voters.from_state(model["trees"])

    def as_decided(self, settings: S, state: State) -> State:
        """Each model gets the `choice`: the prices by which its leaves name a class."""
        parts = []
        for own in target_models(state):
            decision, places = (
                decision_of(settings, state, own.target),
                own.model.get("classes", ()),
            )
            parts.append(own.model | {"choice": prices_among(decision, places)})
        return {**state, "model": state["model"] | {"parts": parts}}

    def explain(self, fitted: TargetModel) -> list[Block]:
        return report.explain(fitted, self.method, self.criterion(fitted))

    def describe(self, settings: S, state: State) -> Report:
        """The data and offers are those of the first target's first tree, or of its rules."""
        told = super().describe(settings, state)
        fitted = target_models(self.as_decided(settings, state))[0]
        trees = self.portable_target(fitted.model).trees
        if fitted.model["form"] == "rules":
            leaves = [(Reading(fitted, rule), len(rule) - 1) for rule in trees]
            data = {"rules": [reading.as_rule(leaf) for reading, leaf in leaves]}
        else:
            reading = Reading(fitted, trees[0])
            leaves = [(reading, leaf) for leaf in reading.leaves if len(trees) == 1]
            data = {"tree": reading.as_data(self.criterion(fitted))}
        return replace(told, data={**told.data, **data}, offers=report.offers(fitted, leaves))

    def at_work(self, state: State, units: np.ndarray) -> list[Block]:
        return [report.at_work(fitted, units) for fitted in target_models(state)]


def note_worth(training: TrainingData, effect: float, context: Context) -> None:
    """For a tree whose figures cannot be worked out from its counts alone."""
    if (worth := round(len(training) / effect)) < len(training):
        text = N_(
            "Some rows are copies or belong together, so as evidence for a split the {count} rows "
            "count as few as {worth}."
        )
        context.note(text, count=len(training), worth=worth)


def as_it_is(coder: Coder) -> Coder:
    """The coding that trees read: a number itself, or a value's position, and NaN for neither."""
    if coder.scheme == "means":
        return ranked(coder)
    plain = replace(coder, fill=math.nan, gap=0.0, limits=None)
    if not coder.is_number:
        return replace(plain, scheme="position")
    middle = coder.offset + coder.fill * coder.scale
    if coder.storage == "real":
        middle = round(middle, 2 - math.floor(math.log10(coder.scale)))
    return replace(plain, offset=0.0, scale=1.0, middle=middle)
