"""A random forest: scikit-learn grows its trees, and they are saved and scored as plain arrays."""

from __future__ import annotations

import math
from typing import Any

from ponkan.nodes.algorithms.threads import in_threads
from ponkan.nodes.algorithms.training_data import Scorer, TrainingData
from ponkan.nodes.algorithms.trees.arrays import Grown, Trees, grown, packed
from ponkan.streams.context import Context
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.lazy import np
from ponkan.streams.node import State

# On a long table each tree sees a smaller share and has larger leaves, so that the model's size
# and time level off. Between them the trees still see most rows.
_MOST_DRAWN = 150_000
_DRAWS_PER_LEAF_ROW = 20_000
# A leaf has a value for each class, and is held thrice over while the trees are packed.
_VALUE_BYTES, _NODE_BYTES = 3 * 4, 100
_MOST_BYTES = 3 * 2**31  # a stream file holds no array of over 2 GB


def fit(
    training: TrainingData,
    context: Context,
    *,
    trees: int,
    share_drawn: float = 0,
    share_tried: float = 0,
    max_depth: int = 0,
    min_leaf: int = 0,
) -> State:
    """Grow trees, each on a share of the rows and trying a share of the features at a split.

    An option of 0 is suited to the data. A row's weight is its chance of being drawn.
    """
    import psutil
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    usual = min(len(training), _MOST_DRAWN)
    drawn = math.ceil(round(len(training) * share_drawn, 6)) or usual
    min_leaf = min_leaf or usual // _DRAWS_PER_LEAF_ROW + 1
    seeds = np.random.RandomState(training.seed).randint(2**31 - 1, size=trees).tolist()
    features: Any = training.features
    features = features if isinstance(features, np.ndarray) else features.tocsc()
    chances = None if training.weights is None else training.weights / training.weights.sum()

    def grow(seed: int) -> tuple[Grown, np.ndarray]:
        """The tree that the library's own forest would grow, which could not be stopped."""
        rows = np.random.RandomState(seed).choice(len(training), drawn, p=chances)
        tree = (DecisionTreeClassifier if training.classes else DecisionTreeRegressor)(
            max_depth=max_depth or None,
            min_samples_leaf=min_leaf,
            max_features=share_tried or ("sqrt" if training.classes else 0.5),
            random_state=seed,
        )
        counts = np.bincount(rows, minlength=len(training))
        tree.fit(features, training.targets, counts, check_input=False)
        return grown(tree.tree_), tree.feature_importances_

    leaf_bytes = _NODE_BYTES + _VALUE_BYTES * max(1, training.classes)  # for each leaf
    leaves = min(drawn // min_leaf, 2 ** (max_depth or 64))
    room = min(_MOST_BYTES, psutil.virtual_memory().total // 2)
    if trees * leaves * leaf_bytes > room:
        # Few trees have all the leaves that they might, so the first is grown to see.
        [(probe, _gains)] = in_threads(grow, seeds[:1], training, context)
        _refuse_too_large(trees, len(probe.values) * leaf_bytes, room, training.classes, min_leaf)

    found = in_threads(grow, seeds, training, context, _("Growing trees"))
    arrays, gains = zip(*found, strict=True)
    return {"trees": packed(arrays), "min_leaf": min_leaf, "drawn": drawn, "gains": sum(gains)}


def _refuse_too_large(trees: int, tree_bytes: int, room: int, classes: int, min_leaf: int) -> None:
    if (needed := trees * tree_bytes) > room:
        raise StreamError(
            _(
                "This forest would need about {size} GB of memory, since each leaf holds "
                "{count:value|values}, so it was not started. Lower “Trees” (trees) to {trees}, "
                "or raise “Fewest rows in a leaf” (min_leaf) to {min_leaf} or so.",
                size=round(needed / 1e9, 1),
                count=max(1, classes),
                trees=max(1, room // tree_bytes),
                min_leaf=math.ceil(1.2 * min_leaf * needed / room),
            )
        )


def scorer(model: State) -> Scorer:
    """Score by the mean of the leaves that a row reaches."""
    trees = Trees.from_state(model["trees"])
    return lambda features: trees.totals(features) / len(trees.roots)
