"""The QUEST node."""

from __future__ import annotations

from collections.abc import Sequence

from ponkan.nodes.algorithms.training_data import TrainingData
from ponkan.nodes.algorithms.trees import quest
from ponkan.nodes.algorithms.trees.tree import Tree
from ponkan.nodes.modeling.costs import LearnedCostSettings
from ponkan.nodes.modeling.estimator import SeedSettings, TargetModel
from ponkan.nodes.modeling.needs import Needs, SampleSettings
from ponkan.nodes.modeling.supervised import ScoringSettings
from ponkan.nodes.modeling.trees.base import GapSettings, LimitSettings, TreeNode, note_worth
from ponkan.nodes.modeling.trees.held_back import PruningSettings, grown_and_pruned
from ponkan.nodes.modeling.trees.reading import Criterion
from ponkan.nodes.modeling.weighing import WeightSettings
from ponkan.streams.context import Context
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import p_text


class QuestSettings(
    LearnedCostSettings,
    SeedSettings,
    SampleSettings,
    ScoringSettings,
    WeightSettings,
    GapSettings,
    PruningSettings,
    LimitSettings,
):
    pass


class Quest(TreeNode[QuestSettings]):
    type_id = "quest"
    title = N_("QUEST")
    help = N_("Predict a class with a two-way tree that favours no field for having many values.")
    settings_type = QuestSettings
    method = "QUEST"
    predicts = "classes"
    needs = Needs(unit_bytes=10, class_bytes=0, sets="codes")
    compare_rank = 46

    def grow(
        self, settings: QuestSettings, training: TrainingData, prices: np.ndarray, context: Context
    ) -> tuple[Sequence[Tree], State]:
        method = quest.Method(settings.split_alpha, settings.gap_branches, settings.limits)
        effects = training.design_effects()
        note_worth(training, effects.largest, context)

        def grow(rows: np.ndarray) -> Tree:
            return quest.grow(training, rows, effects, method, context.check)

        tree, pruning = grown_and_pruned(grow, settings, training, prices, context)
        return [tree.smoothed()], pruning

    def criterion(self, fitted: TargetModel) -> Criterion:
        how = _(
            "Each field is tested against the classes: a range by F, and a set by χ². Its p is "
            "multiplied by the number of tests, and the lowest wins. If none is significant, "
            "Levene's test compares the ranges' spreads. The threshold is where two normal curves "
            "fitted to the classes cross."
        )
        tests = "F", "χ²", "Levene", _("χ² of gaps")
        return Criterion(
            ["test", "statistic", "df", "adjusted_p"],
            [_("Test used"), _("Statistic"), _("df"), _("Adjusted p")],
            how,
            lambda own: f"{own[0]} {own[1]:,.1f} · {p_text(own[3])}",
            lambda figures: [tests[int(figures[0])], figures[1], int(figures[2]), figures[3]],
        )
