"""The Random Forest node."""

from __future__ import annotations

import time

from ponkan.nodes.modeling.base import ScoringSettings
from ponkan.nodes.modeling.estimators.base import EstimatorNode, Part, Scorer
from ponkan.nodes.modeling.estimators.decision_tree import GrowthSettings
from ponkan.nodes.modeling.estimators.task import SeedSettings, Task
from ponkan.nodes.modeling.estimators.trees import Grown, Trees, grown, packed
from ponkan.nodes.modeling.estimators.waiting import fitted, threads_for
from ponkan.nodes.modeling.estimators.wording import gains
from ponkan.nodes.modeling.weighing import WeightSettings
from ponkan.streams.context import Context
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import Block, Text
from ponkan.streams.settings import Settings, setting

# Past these, leaves grow and each tree sees a smaller share, so that the model's size and the
# time of a tree level off.
_ROWS_PER_LEAF_ROW = 10_000
_MOST_ROWS_DRAWN = 200_000
_BATCH_SECONDS = 1.0


class ForestSizeSettings(Settings):
    trees: int = setting(
        100, N_("Trees"), N_("More trees are steadier, slower and larger to save."), ge=1, le=5000
    )
    tried: int = setting(
        0,
        N_("Inputs tried at a split (%)"),
        N_("0 tries the square root of their number for classes, and half of them for a range."),
        ge=0,
        le=100,
        expert=True,
    )


class RandomForestSettings(
    SeedSettings, ScoringSettings, WeightSettings, GrowthSettings, ForestSizeSettings
):
    pass


class RandomForest(EstimatorNode[RandomForestSettings]):
    type_id = "random_forest"
    title = N_("Random Forest")
    help = N_("Predict with the average of many trees, each grown on a random draw of the rows.")
    settings_type = RandomForestSettings
    letter = "RF"
    remembers_rows = True

    def train_part(self, settings: RandomForestSettings, task: Task, context: Context) -> State:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        drawn, threads = min(len(task), _MOST_ROWS_DRAWN), threads_for(task)
        min_leaf = settings.min_leaf or max(1, drawn // _ROWS_PER_LEAF_ROW)
        forest = (RandomForestClassifier if task.classes else RandomForestRegressor)(
            max_depth=settings.max_depth or None,
            min_samples_leaf=min_leaf,
            max_features=settings.tried / 100 or ("sqrt" if task.classes else 0.5),
            max_samples=drawn if drawn < len(task) else None,
            n_jobs=threads,
            random_state=task.seed,
            warm_start=True,  # which grows the same trees, however they are batched
        )
        trees: list[Grown] = []
        batch = 2 * threads
        while len(trees) < settings.trees:
            context.progress(len(trees) / settings.trees, _("Growing trees"))
            start = time.monotonic()
            forest.n_estimators = min(settings.trees, len(trees) + batch)
            new = fitted(forest, task, context).estimators_[len(trees) :]
            trees += [grown(estimator.tree_) for estimator in new]
            batch *= 3 if time.monotonic() - start < _BATCH_SECONDS else 1
        splits = (estimator.tree_.compute_feature_importances() for estimator in forest)
        return {"trees": packed(trees), "min_leaf": min_leaf, "drawn": drawn, "gains": sum(splits)}

    def scorer(self, model: State) -> Scorer:
        trees = Trees.from_state(model["trees"])
        return lambda units: trees.totals(units) / len(trees.roots)

    def explain(self, part: Part) -> list[Block]:
        unit = part.model["trees"]["unit"]
        leaves = int(np.count_nonzero(unit < 0))
        trees = 2 * leaves - len(unit)
        verdict = _(
            "A random forest of {trees:tree|trees}, with {leaves:leaf|leaves} each on average.",
            trees=trees,
            leaves=round(leaves / trees),
        )
        how = _(
            "Each tree grew on {drawn:row|rows} drawn with replacement from {count}, down to "
            "leaves of at least {least:row|rows}, and the trees' answers are averaged. A forest "
            "all but learns its training rows by heart, so judge it on test rows.",
            drawn=part.model["drawn"],
            count=part.rows,
            least=part.model["min_leaf"],
        )
        return [Text(verdict, "verdict"), Text(how), *gains(part)]
