"""A score for each class of a binary-coded set, learned from a trained net's last hidden layer.

A few bits can name the likeliest class, but cannot say how likely each of many classes is: doubt
between the codes 01 and 10 looks like belief in 11. The layer below the bits still knows.
"""

from collections.abc import Callable

import numpy as np

from ponkan.nodes.algorithms.neural.dataset import Dataset
from ponkan.nodes.algorithms.neural.layout import Integers
from ponkan.nodes.algorithms.neural.learners import Objective
from ponkan.nodes.algorithms.neural.network import (
    ClassScores,
    Layer,
    Matrix,
    Network,
    class_probabilities,
)
from ponkan.nodes.algorithms.neural.radial import whitening
from ponkan.nodes.algorithms.neural.stacking import fit_factors

_MOST_ROWS, _MOST_CELLS, _FEWEST_OF_A_CLASS = 20_000, 1_000_000, 10
_MOST_STEPS = 60
_RIDGE, _BIAS_RIDGE = 1.0, 0.01


def learn_class_scores(
    network: Network,
    dataset: Dataset,
    chosen: frozenset[int],
    held_back: Integers,
    random: np.random.Generator,
    check: Callable[[], object],
) -> ClassScores | None:
    """For the `chosen` targets. None without held-back rows, which say how far to trust them."""
    *hidden, last = network.layers
    if not (chosen and hidden and len(held_back)):
        return None
    objective, below = Objective(dataset), Network(tuple(hidden))
    learning = np.delete(np.arange(len(dataset)), held_back)

    def sample(rows: Integers, at: int) -> tuple[Matrix, Matrix, Matrix]:
        """Signals, indicators and weights. A common class gives fewer rows, which weigh more."""
        count, classes = int(objective.table["classes"][at]), objective.labels[:, at].astype(int)
        most = max(_FEWEST_OF_A_CLASS, min(_MOST_ROWS, _MOST_CELLS // count) // count)
        shuffled = random.permutation(rows)
        kept = np.concatenate([shuffled[classes[shuffled] == c][:most] for c in range(count)])
        whole, taken = (np.bincount(classes[r], dataset.case_weights[r]) for r in (rows, kept))
        weights = dataset.case_weights[kept] * whole[classes[kept]] / taken[classes[kept]]
        signals = dataset.through(below.outputs, kept)
        return signals, np.eye(count)[classes[kept]], weights

    blocks, activations = [], list[str]()
    for at, (target, codes) in enumerate(zip(objective.table, dataset.codes, strict=True)):
        span = slice(target["first"], target["first"] + target["size"])
        block = np.vstack([last.weights[:, span], last.biases[span]])
        if at in chosen and codes is not None:
            ways = np.array([block @ codes.T, _logistic(*sample(learning, at), check)])
            signals, wanted, weights = sample(held_back, at)
            scores = signals @ ways[:, :-1] + ways[:, -1:]
            factors = fit_factors(scores, wanted, np.eye(len(codes)), weights, np.array([0.0, 1.0]))
            block = np.tensordot(factors, ways, 1)
        blocks.append(block)
        activations += ["linear"] * block.shape[1] if at in chosen else last.unit_activations[span]
    joined = np.hstack(blocks)
    return ClassScores(len(hidden), Layer(joined[:-1], joined[-1], tuple(activations)), chosen)


def _logistic(
    signals: Matrix, wanted: Matrix, weights: Matrix, check: Callable[[], object]
) -> Matrix:
    """A multinomial logistic regression's weights, a column for each class, and then its biases."""
    from scipy.optimize import minimize

    mean, turn = whitening(signals)
    terms = np.column_stack([(signals - mean) @ turn, np.ones(len(signals))])
    ridge = np.append(np.full(len(turn), _RIDGE), _BIAS_RIDGE)[:, None]
    totals, classes = weights @ wanted, np.eye(wanted.shape[1])
    # The search runs on weights scaled by their curvature, or a rare class's would hardly move.
    pace = (totals + ridge) ** -0.5

    def cost(scaled: Matrix) -> tuple[float, Matrix]:
        check()
        block = scaled.reshape(pace.shape) * pace
        chances = class_probabilities(terms @ block, classes)
        misses = -np.log((chances * wanted).sum(axis=1) + 1e-300)
        slope = terms.T @ ((chances - wanted) * weights[:, None]) + ridge * block
        return misses @ weights + (ridge * block**2).sum() / 2, (slope * pace).ravel()

    start = np.zeros(pace.shape)
    start[-1] = np.log((totals + _BIAS_RIDGE) / totals.mean())
    options = {"maxiter": _MOST_STEPS, "ftol": 1e-6}
    found = minimize(cost, (start / pace).ravel(), jac=True, method="L-BFGS-B", options=options)
    block = found.x.reshape(pace.shape) * pace
    folded = turn @ block[:-1]
    return np.vstack([folded, block[-1] - mean @ folded])
