"""The CHAID node."""

from __future__ import annotations

from collections.abc import Sequence

from ponkan.nodes.algorithms.training_data import TrainingData
from ponkan.nodes.algorithms.trees import chaid
from ponkan.nodes.algorithms.trees.pruning import CountedTree
from ponkan.nodes.algorithms.trees.tree import Tree
from ponkan.nodes.modeling.estimator import TargetModel
from ponkan.nodes.modeling.needs import Needs, SampleSettings
from ponkan.nodes.modeling.supervised import ScoringSettings
from ponkan.nodes.modeling.trees.base import LimitSettings, TreeNode, note_worth
from ponkan.nodes.modeling.trees.reading import Criterion
from ponkan.nodes.modeling.weighing import WeightSettings
from ponkan.streams.context import Context
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import Cell, p_text
from ponkan.streams.settings import setting


class _OwnSettings(LimitSettings):
    exhaustive: bool = setting(
        False,
        N_("Exhaustive CHAID"),
        N_("Merge each field's values down to two groups, and keep the most significant step."),
    )
    merge_alpha: float = setting(
        0.05,
        N_("Significance to merge"),
        N_("Two groups of values merge if the p of their difference is above this."),
        gt=0,
        le=1,
        expert=True,
        when={"exhaustive": (False,)},
    )
    bonferroni: bool = setting(
        True,
        N_("Bonferroni adjustment"),
        N_("Multiply each p by the number of ways in which the values could have been grouped."),
        expert=True,
    )
    intervals: int = setting(
        10,
        N_("Intervals of a range"),
        N_("Each range is first cut into this many, with about equally many rows."),
        ge=2,
        le=250,
        expert=True,
    )


class ChaidSettings(SampleSettings, ScoringSettings, WeightSettings, _OwnSettings):
    pass


class Chaid(TreeNode[ChaidSettings]):
    type_id = "chaid"
    title = N_("CHAID")
    help = N_("Predict with a tree of many-way splits, each of which passes a significance test.")
    settings_type = ChaidSettings
    method = "CHAID"
    needs = Needs(unit_bytes=10, class_bytes=0, sets="codes")
    compare_rank = 44

    def grow(
        self, settings: ChaidSettings, training: TrainingData, prices: np.ndarray, context: Context
    ) -> tuple[Sequence[Tree], State]:
        effects = training.design_effects()
        note_worth(training, effects.largest, context)
        tests = settings.split_alpha, settings.merge_alpha, settings.bonferroni
        method = chaid.Method(settings.exhaustive, *tests, settings.intervals, settings.limits)
        context.progress(None, _("Growing the tree"))
        grown = chaid.grow(training, effects, method, context.check)
        tree = CountedTree(grown, training, np.arange(len(training))).tree
        return [tree.smoothed() if training.classes else tree], {}

    def criterion(self, fitted: TargetModel) -> Criterion:
        if fitted.target.is_number:
            key, name, test = "f", "F", _("F is that of an analysis of variance of the branches.")
        else:
            key, name = "chi_square", "χ²"
            test = _("χ² is Σ (count − expected)² / expected, over the branches and classes.")
        how = _(
            "Its p is multiplied by the Bonferroni factor, the number of ways to group the node's "
            "values. The lowest adjusted p wins."
        )

        def cells(figures: list[float]) -> list[Cell]:
            statistic, freedom, factor, p = figures
            return [statistic, int(freedom), int(factor) if factor < 1e6 else factor, p]

        return Criterion(
            [key, "df", "bonferroni", "adjusted_p"],
            [name, _("df"), _("Factor"), _("Adjusted p")],
            f"{test} {how}",
            lambda own: f"{name} {own[0]:,.1f} · {p_text(own[3])}",
            cells,
        )
