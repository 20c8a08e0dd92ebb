"""C5.0's way with a tree, from Quinlan's "C4.5: Programs for Machine Learning" (1993), "Improved
use of continuous attributes in C4.5" and "Bagging, boosting, and C4.5" (both 1996).

A split's figures are its gain, its threshold's penalty, its split information and its gain ratio.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice

from ponkan.nodes.algorithms.entropy import information
from ponkan.nodes.algorithms.judging.chance import Sample
from ponkan.nodes.algorithms.training_data import TrainingData
from ponkan.nodes.algorithms.trees.growing import Grower, Growth, divided
from ponkan.nodes.algorithms.trees.pruning import best_prunings
from ponkan.nodes.algorithms.trees.tree import ABOVE_ALL, Tree, columns_of
from ponkan.streams.lazy import np

_DEEPEST = 400  # well within Python's limit on recursion
_NO_WORSE = 0.1  # errors, by which the simpler tree still wins
_HALVINGS = 30
_MOST_EFFECTS, _EFFECT_STEP, _ROWS_FOR_ONE_FOLD = 4, 4, 20_000


@dataclass(frozen=True)
class Method:
    """What the user chose."""

    groups_values: bool
    gap_branches: bool
    min_leaf: int
    confidence: float  # that a leaf's true error rate is above its estimate
    prunes_globally: bool
    prices: np.ndarray  # of each wrong answer, actual class by predicted

    def without_costs(self) -> Method:
        return replace(self, prices=1 - np.eye(len(self.prices)))

    def expected_loss(self, counts: np.ndarray) -> np.ndarray:
        """Of leaves with these counts, at the upper limit of their binomial error rate."""
        from scipy.special import betaincinv

        losses, total = counts @ self.prices, counts.sum(axis=1)
        answers, each = losses.argmin(axis=1), np.arange(len(counts))
        right = counts[each, answers]
        wrong = total - right
        limit = total * betaincinv(wrong + 1, np.maximum(right, 1e-9), 1 - self.confidence)
        price = self.prices.sum(axis=0)[answers] / (len(self.prices) - 1)
        return losses[each, answers] + np.maximum(limit - wrong, 0) * price


def grow(grower: Grower, training: TrainingData, method: Method, check: Callable[[], None]) -> Tree:
    """One pruned tree."""
    from ponkan.nodes.algorithms.trees.loops import GROUPS, MANY_WAYS

    ways, rows = GROUPS if method.groups_values else MANY_WAYS, np.arange(len(training))
    growth = Growth(ways, _judge, method.min_leaf, _DEEPEST, method.gap_branches)
    tree = grower.grow(training, rows, growth, check)
    _lower_thresholds(tree, grower)
    tree = _Pruner(tree, training, method, check).pruned()
    if method.prunes_globally:
        tree = _pruned_globally(tree, method.prices, len(grower.distinct))
    return replace(tree, values=confidences(tree.counts))


def in_separate_rows(training: TrainingData, effect: float) -> TrainingData:
    """With so many rows counting as one, in gains, sizes and estimated errors."""
    if effect == 1:
        return training
    weights, sizes = training.row_weights / effect, training.row_cases / effect
    return replace(training, weights=weights, frequencies=sizes)


def design_effect(training: TrainingData, method: Method, check: Callable[[], None]) -> float:
    """Pruning weighs splits on any fields together, so one must serve for all. Where the fields'
    differ, it is the largest that does within a standard error of the best on held-back groups."""
    effects = training.design_effects().among()
    count = min(_MOST_EFFECTS, 1 + round(math.log(effects.max() / effects.min(), _EFFECT_STEP)))
    tried = np.geomspace(effects.max(), effects.min(), count)
    folds = islice(training.folds(3), 3 if len(training) < _ROWS_FOR_ONE_FOLD else 1)
    errors, weights, groups = [], [], []
    for learning, held in folds if count > 1 else ():
        grower, columns = Grower(learning), columns_of(held.features)
        trees = (grow(grower, in_separate_rows(learning, each), method, check) for each in tried)
        actual = np.eye(held.classes)[held.targets]
        errors.append([np.square(tree.answers(columns) - actual).sum(axis=1) for tree in trees])
        weights.append(held.row_weights)
        groups.append(np.asarray(held.groups))
    if not errors:
        return float(effects.max())
    sample, extra = Sample(np.concatenate(weights), np.hstack(groups)), np.hstack(errors)
    extra -= extra[(extra @ sample.weights).argmin()].copy()
    return float(tried[np.argmax([sample.mean(e) <= sample.standard_error(e) for e in extra])])


def confidences(counts: np.ndarray) -> np.ndarray:
    """(right + 1) / (rows + 2) for the commonest class. The other classes share the other row."""
    is_commonest = counts == counts.max(axis=-1, keepdims=True)
    counts = counts + np.where(is_commonest, 1, 1 / (counts.shape[-1] - 1))
    return counts / counts.sum(axis=-1, keepdims=True)


def boost(
    training: TrainingData,
    method: Method,
    prices: np.ndarray,
    trials: int,
    progress: Callable[[int], None],
) -> list[tuple[Tree, TrainingData]]:
    """AdaBoost in its form for many classes: each tree, with the weighted rows that it grew on.

    Votes are no probabilities to reckon costs by, so costs become the classes' first weights.
    """
    grower, columns, classes = Grower(training), columns_of(training.features), training.classes
    stakes, grown = prices.sum(axis=1), list[tuple[Tree, TrainingData]]()
    weights, total = training.row_weights * stakes[training.targets], training.row_weights.sum()
    while len(grown) < trials:
        training = replace(training, weights=(weights := weights * (total / weights.sum())))
        tree = grow(grower, training, method, lambda: progress(len(grown)))
        is_wrong = tree.answers(columns).argmax(axis=1) != training.targets
        error = max(weights[is_wrong].sum(), 0.5) / (total + 1)
        odds = (1 - error) / error * (classes - 1)
        if grown and odds <= 1:
            break
        grown.append((replace(tree, vote=math.log(odds) if odds > 1 else 1.0), training))
        if odds <= 1 or not is_wrong.any():
            break
        weights = np.where(is_wrong, weights * odds, weights)
    return grown


def without_stakes(trees: list[Tree], prices: np.ndarray) -> list[Tree]:
    """Boosted trees or rules whose cheapest class is the one that they would have voted for."""
    stakes = prices.sum(axis=1)
    trees = [replace(tree, values=tree.values * (stakes.min() / stakes)) for tree in trees]
    if len(trees) == 1:
        trees[0].values[:] /= trees[0].values.sum(axis=1, keepdims=True)
    return trees


def _judge(
    found: np.ndarray, weights: np.ndarray, _total: float
) -> tuple[np.ndarray, list[np.ndarray]]:
    from ponkan.nodes.algorithms.trees.loops import GAIN, SPLIT_INFORMATION, THRESHOLDS

    # The book passes over splits of less than average gain. Modeler's trees show that it does not.
    gain, information = found[..., GAIN] / weights, found[..., SPLIT_INFORMATION] / weights
    penalty = np.log2(found[..., THRESHOLDS].clip(1)) / weights
    ratio = (gain - penalty).round(12) / information.clip(1e-12)
    return np.where(gain < 0, -1e200, ratio), [gain, penalty, information, ratio]


def _lower_thresholds(tree: Tree, grower: Grower) -> None:
    """Each becomes the greatest value in the training rows that does not exceed it."""
    if not len(tree.field):
        return
    owners = np.repeat(tree.field, np.diff(tree.edge_at))
    for fields, cuts in ((owners, tree.edges), (tree.trials[..., 0], tree.trials[..., 1])):
        for field in np.unique(fields[fields >= 0]).astype(int):
            own, values = (fields == field) & (cuts < ABOVE_ALL), grower.distinct[field]
            cuts[own] = values[values.searchsorted(cuts[own], "right") - 1]


class _Pruner:
    """From the leaves up, a subtree gives way to a leaf, or to its largest branch that splits."""

    def __init__(
        self, tree: Tree, training: TrainingData, method: Method, check: Callable[[], None]
    ) -> None:
        self.tree, self.method, self.check = tree, method, check
        self.columns = columns_of(training.features)
        # Narrow numbers stay in the processor's cache.
        self.training, self.targets = training, training.targets.astype(np.int16)
        self.as_leaf = np.zeros(len(tree))

    def pruned(self) -> Tree:
        rows, parts = np.arange(len(self.training)), np.ones(len(self.training))
        self._count(slice(0, 1), np.zeros(len(rows), np.intp), rows, parts)
        if self.tree.fan[0]:
            self._prune(0, rows, parts, has_moved=False)
        return self.tree.cut_back(self.tree.fan > 0)

    def _prune(self, node: int, rows: np.ndarray, parts: np.ndarray, has_moved: bool) -> float:
        """Returns the loss to expect of what is left."""
        tree = self.tree
        self.check()
        while True:
            first, fan = int(tree.first[node]), int(tree.fan[node])
            [(_places, ends, _parts)] = tree.walk(self.columns, rows, node, one_step=True)
            below, ways = slice(first, first + fan), ends - first  # below 0 for those that stayed
            copies, branches, shares = rows, ways, parts
            if ways.min(initial=0) < 0:
                shape = np.zeros(len(rows), np.intp), ways, np.full(len(rows), fan)
                sources, branches, shares = divided(self.training, rows, parts, *shape)
                copies = rows[sources]
            self._count(below, branches, copies, shares)
            if has_moved:
                self._judge_again(node, rows[ways >= 0], parts[ways >= 0], ways[ways >= 0])
            losses = self.as_leaf[below].copy()
            for way in tree.fan[below].nonzero()[0].tolist():
                own = (branches == way).nonzero()[0]
                losses[way] = self._prune(
                    first + way, copies.take(own), shares.take(own), has_moved
                )
            whole, raised = losses.sum(), math.inf
            if _gaps_tell(tree, node, len(self.columns)):
                return float(whole)
            if tree.fan[below].any():
                way = int((tree.weight[below] * (tree.fan[below] > 0)).argmax())
                others = (branches != way).nonzero()[0]
                raised = losses[way] + self._more_loss(first + way, copies[others], shares[others])
            if self.as_leaf[node] <= min(whole, raised) + _NO_WORSE:
                tree.fan[node] = 0
                return float(self.as_leaf[node])
            if raised > whole + _NO_WORSE:
                return float(whole)
            for column in (tree.fan, tree.test, tree.first):
                column[node] = column[first + way]
            has_moved = True

    def _tally(
        self, groups: np.ndarray, count: int, rows: np.ndarray, parts: np.ndarray
    ) -> np.ndarray:
        training, classes = self.training, self.training.classes
        cells = groups * classes + self.targets.take(rows)
        weights = parts if training.weights is None else parts * training.weights[rows]
        return np.bincount(cells, weights, count * classes).reshape(count, classes)

    def _count(self, nodes: slice, ways: np.ndarray, rows: np.ndarray, parts: np.ndarray) -> None:
        tree, count = self.tree, nodes.stop - nodes.start
        tree.counts[nodes] = counts = self._tally(ways, count, rows, parts)
        tree.rows[nodes], tree.weight[nodes] = np.bincount(ways, parts, count), counts.sum(axis=1)
        self.as_leaf[nodes] = self.method.expected_loss(counts)

    def _more_loss(self, node: int, rows: np.ndarray, parts: np.ndarray) -> float:
        """If this subtree had these rows too. It cannot, if it has no branch for some."""
        tree, pieces = self.tree, [(rows[:0], self.tree.counts[:0])]
        for places, ends, shares in tree.walk(self.columns, rows, node):
            reached = np.bincount(ends - node).nonzero()[0]
            counts = self._tally(ends - node, reached[-1] + 1, rows[places], parts[places] * shares)
            pieces.append((reached + node, counts[reached]))
        leaves, at = np.unique(np.concatenate([own for own, _ in pieces]), return_inverse=True)
        if tree.fan[leaves].any():
            return math.inf
        counts = tree.counts[leaves]
        np.add.at(counts, at, np.concatenate([own for _, own in pieces]))
        return float((self.method.expected_loss(counts) - self.as_leaf[leaves]).sum())

    def _judge_again(
        self, node: int, rows: np.ndarray, parts: np.ndarray, ways: np.ndarray
    ) -> None:
        """A split that now meets other rows gets their figures. It had no rivals on those."""
        tree, weight = self.tree, self.tree.weight[node]
        known = self._tally(ways, tree.fan[node], rows, parts)
        gain = (information(known.sum(axis=0)) - information(known)) / weight
        split = information(np.append(known.sum(axis=1), max(weight - known.sum(), 0))) / weight
        trials = tree.trials[tree.test[node]]
        trials[0, 2:], trials[1:, 0] = (gain, math.nan, split, gain / max(split, 1e-12)), -1


def _gaps_tell(tree: Tree, node: int, fields: int) -> bool:
    """Whether its gaps' branch gains more than it costs to name the field and the branch's classes.

    Such a split stays, since counting errors is blind to a risk that doubles and is under a half.
    """
    if not tree.fan[node] or tree.gap[node] < 0:
        return False
    whole, gaps = tree.counts[node], tree.counts[tree.first[node] + tree.gap[node]]
    gain = information(whole) - information(np.array([gaps, (whole - gaps).clip(0)]))
    return (
        gain > math.log2(fields) + (int(np.count_nonzero(whole)) - 1) * math.log2(whole.sum()) / 2
    )


def _pruned_globally(tree: Tree, prices: np.ndarray, fields: int) -> Tree:
    """The weakest links go, while the training loss rises by under a standard error."""
    losses, is_leaf = tree.counts @ prices, tree.fan == 0
    risk = losses.min(axis=1)
    risk[[node for node in range(len(tree)) if _gaps_tell(tree, node, fields)]] = math.inf
    squares = (tree.counts * np.square(prices.T[losses.argmin(axis=1)]))[is_leaf].sum()
    loss = risk[is_leaf].sum()
    allowed = loss + math.sqrt(max(squares - loss**2 / tree.weight[0], 0)) + 1e-9
    low, high = 0.0, allowed - loss + 1e-6
    for _halving in range(_HALVINGS):
        splits, answering = (a[:, 0] for a in best_prunings(tree, risk, np.array([low + high]) / 2))
        is_allowed = risk[~splits & (answering == np.arange(len(tree)))].sum() <= allowed
        low, high = ((low + high) / 2, high) if is_allowed else (low, (low + high) / 2)
    return tree.cut_back(best_prunings(tree, risk, np.array([low]))[0][:, 0])
