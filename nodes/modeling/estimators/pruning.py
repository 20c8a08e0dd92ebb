"""How hard to prune a tree: CART's cost for each leaf, chosen by cross-validation.

Each fold grows one full tree, and all its prunings are judged from that.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from typing import Any

from ponkan.nodes.modeling.estimators.task import Task
from ponkan.streams.context import Context
from ponkan.streams.language import _
from ponkan.streams.lazy import np
from ponkan.streams.node import State

_COSTS_TRIED = 40
_FEWEST_ROWS = 20
_NEAR_BEST = 0.25  # standard errors


def choose_cost(grow: Callable[[Task], Any], task: Task, context: Context) -> State:
    """`cost`, and the `leaves` and held-back `losses` at each cost tried."""
    if len(task) < _FEWEST_ROWS:
        return {"cost": 0.0, "leaves": [], "losses": []}
    count = 10 if len(task) < 2000 else 5
    turns = count if len(task) < 10_000 else 3 if len(task) < 100_000 else 1
    costs = np.append(0, np.geomspace(0.05 / len(task), 0.2, _COSTS_TRIED))
    totals, weight, rows, folds = np.zeros((3, len(costs))), 0.0, 0, 0
    for learning, held in islice(task.folds(count), turns):
        context.progress(folds / (turns + 1), _("Choosing how far to prune"))
        totals += _judged(grow(learning), held, costs)
        weight, rows, folds = weight + held.row_weights.sum(), rows + len(held), folds + 1
    if not folds:
        return {"cost": 0.0, "leaves": [], "losses": []}
    leaves, losses, squared = totals[0] / folds, totals[1] / weight, totals[2] / weight
    least = losses.min()
    error = (least * (1 - least) / rows) ** 0.5 if task.classes else 0.0
    # Where the share wrong cannot decide, as with a rare class, the probabilities do.
    near = np.flatnonzero(losses <= least + _NEAR_BEST * error + 1e-12)[::-1]
    best = near[squared[near].round(12).argmin()]
    sizes, first = np.unique(leaves.round().astype(int), return_index=True)
    return {"cost": float(costs[best]), "leaves": sizes.tolist(), "losses": losses[first].tolist()}


def _judged(estimator: Any, held: Task, costs: np.ndarray) -> np.ndarray:
    """For the pruning at each cost: its leaves, total loss and total squared error."""
    tree, weights = estimator.tree_, held.row_weights
    value, ends = tree.value[:, 0], estimator.apply(held.units)
    if held.classes:
        sums = np.zeros(value.shape)
        np.add.at(sums, (ends, held.answers), weights)
    else:
        powers = (np.bincount(ends, weights * held.answers**n, len(value)) for n in range(3))
        sums = np.column_stack(list(powers))
    left, right, depths = tree.children_left, tree.children_right, tree.compute_node_depths()
    levels = [np.flatnonzero((depths == d) & (left >= 0)) for d in range(depths.max(), 0, -1)]
    for nodes in levels:
        sums[nodes] = sums[left[nodes]] + sums[right[nodes]]
    if held.classes:
        reached = sums.sum(axis=1)
        loss = reached - sums[np.arange(len(value)), value.argmax(axis=1)]
        squared = reached * (1 + np.square(value).sum(axis=1)) - 2 * (sums * value).sum(axis=1)
    else:
        loss = squared = sums[:, 2] - 2 * value[:, 0] * sums[:, 1] + value[:, 0] ** 2 * sums[:, 0]
    risk = tree.impurity * tree.weighted_n_node_samples / tree.weighted_n_node_samples[0]
    # By node, figure and cost. A node stays a leaf unless its branches have the lower price.
    figures = np.empty((len(value), 4, len(costs)))
    figures[:, 0] = risk[:, None] + costs
    figures[:, 1:] = np.column_stack([np.ones(len(value)), loss, squared])[:, :, None]
    for nodes in levels:
        split = figures[left[nodes]] + figures[right[nodes]]
        figures[nodes] = np.where(split[:, :1] < figures[nodes, :1], split, figures[nodes])
    return figures[0, 1:]
