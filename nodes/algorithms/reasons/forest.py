"""Reasons for a forest that is too large to take every row to every leaf.

The trees are cut back to their upper splits, whose Shapley values are exact. Below the cut a row
follows its own path. Half of each step's change in the mean answer goes to that step's field, which
is right where fields act alone. The other half goes to all the path's steps alike, which is right
where they act only together. The base is the same, and the amounts still add up.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ponkan.nodes.algorithms.reasons import loops
from ponkan.nodes.algorithms.reasons.baseline import Baseline
from ponkan.nodes.algorithms.reasons.trees import Steps, ThroughTrees, paths_of_arrays
from ponkan.nodes.algorithms.trees.arrays import Trees

_UPPER_SPLITS = 128  # for each tree, on average


class ThroughForest:
    """An `Explainer`. The scores are the mean of the trees' leaves."""

    rows_at_once = 4096  # so that a large tree, once in the processor's cache, serves many

    def __init__(self, trees: Trees, baseline: Baseline) -> None:
        codes, self._share = np.eye(trees.values.shape[1]), 1 / len(trees.roots)
        paths = paths_of_arrays(trees, len(codes), baseline.fields)
        steps, onward = paths.steps, ThroughTrees(paths, baseline, codes).onward
        means = trees.values[trees.leaf] * (steps.leaf >= 0)[:, None]
        sizes = np.ones(len(means), np.int32)
        loops.gather(steps.parent, onward, means, sizes)
        # A split is larger than any below it, so those that stay hang together.
        is_exact = sizes > np.sort(sizes)[-_UPPER_SPLITS * len(trees.roots) :][0]
        is_kept = is_exact[steps.parent] | (steps.parent < 0)
        upper, places = Steps(*(each[is_kept] for each in steps)), is_kept.cumsum(dtype=np.int32)
        upper = upper._replace(
            parent=np.where(upper.parent < 0, -1, places[upper.parent] - 1),
            leaf=np.where(is_exact, -1, places - 1)[is_kept],
        )
        cut_back = replace(paths, steps=upper, values=means[is_kept].astype(float))
        self._upper = ThroughTrees(cut_back, baseline, codes, share=self._share)
        self._nodes = trees.roots, trees.unit, trees.threshold, trees.right, is_exact, means
        self._fields, self._deepest = baseline.fields, int(sizes.max())

    def __call__(self, units: np.ndarray, mix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        base, amounts = self._upper(units, mix)
        rows, amounts = np.ascontiguousarray(units, np.float32), np.ascontiguousarray(amounts)
        path = np.empty(self._deepest, np.intp)
        loops.follow(rows, mix * self._share / 2, self._nodes, self._fields, path, amounts)
        return base, amounts
