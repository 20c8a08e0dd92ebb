"""The Decision Tree node: CART, pruned by cross-validation."""

from __future__ import annotations

from typing import Any

from ponkan.nodes.modeling.base import ScoringSettings
from ponkan.nodes.modeling.estimators import tree_report
from ponkan.nodes.modeling.estimators.base import EstimatorNode, Part, Scorer
from ponkan.nodes.modeling.estimators.pruning import choose_cost
from ponkan.nodes.modeling.estimators.task import SeedSettings, Task
from ponkan.nodes.modeling.estimators.trees import Trees, grown, packed
from ponkan.nodes.modeling.estimators.waiting import fitted
from ponkan.nodes.modeling.estimators.wording import owners, snapped
from ponkan.nodes.modeling.weighing import WeightSettings
from ponkan.streams.context import Context
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import Block
from ponkan.streams.settings import Settings, setting

_MOST_LEAVES = 20_000


class GrowthSettings(Settings):
    max_depth: int = setting(
        0,
        N_("Most levels"),
        N_("The most questions between the root and a leaf. 0 sets no limit."),
        ge=0,
        le=1000,
    )
    min_leaf: int = setting(
        0,
        N_("Fewest rows in a leaf"),
        N_("Larger leaves make a smaller, smoother model. 0 suits them to the number of rows."),
        ge=0,
        le=10**9,
    )


class PruningSettings(GrowthSettings):
    prune: bool = setting(
        True,
        N_("Prune"),
        N_("Cut back the branches that do not help on rows held back from the tree."),
    )


class DecisionTreeSettings(SeedSettings, ScoringSettings, WeightSettings, PruningSettings):
    pass


class DecisionTree(EstimatorNode[DecisionTreeSettings]):
    type_id = "decision_tree"
    title = N_("Decision Tree")
    help = N_("Predict with one pruned CART tree, whose rules can be read.")
    settings_type = DecisionTreeSettings
    letter = "R"

    def train_part(self, settings: DecisionTreeSettings, task: Task, context: Context) -> State:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        def grow(rows: Task, cost: float = 0.0) -> Any:
            estimator = (DecisionTreeClassifier if task.classes else DecisionTreeRegressor)(
                max_depth=settings.max_depth or None,
                min_samples_leaf=settings.min_leaf or -(-len(task) // _MOST_LEAVES),
                ccp_alpha=cost,
                random_state=task.seed,
            )
            return fitted(estimator, rows, context)

        pruning: State = {"cost": 0.0, "leaves": [], "losses": []}
        if settings.prune:
            pruning = choose_cost(grow, task, context)
            if not pruning["losses"]:
                context.note(N_("Too few rows to hold any back, so the tree was not pruned."))
        context.progress(None, _("Growing the tree"))
        estimator = grow(task, pruning["cost"])
        tree, fields = grown(estimator.tree_), owners(task.inputs)
        for at, unit in enumerate(tree.unit[tree.unit >= 0]):
            tree.thresholds[at] = snapped(fields[unit][0], tree.thresholds[at])
        return pruning | {
            "trees": packed([tree]),
            "node_rows": estimator.tree_.n_node_samples.astype(np.int32),
            "node_values": estimator.tree_.value[:, 0].astype(np.float32),
            "gains": estimator.feature_importances_,
        }

    def scorer(self, model: State) -> Scorer:
        return Trees.from_state(model["trees"]).totals

    def explain(self, part: Part) -> list[Block]:
        return tree_report.explain(part)

    def at_work(self, state: State, units: np.ndarray) -> list[Block]:
        return tree_report.at_work(state, units)
