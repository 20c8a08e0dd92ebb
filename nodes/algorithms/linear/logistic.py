"""Logistic regression: binomial for two classes, multinomial for more."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations_with_replacement, islice
from typing import Any

from ponkan.nodes.algorithms.coding.describing import owners
from ponkan.nodes.algorithms.coding.encoder import Encoder
from ponkan.nodes.algorithms.linear import evidence
from ponkan.nodes.algorithms.linear.terms import Terms
from ponkan.nodes.algorithms.threads import fitted
from ponkan.nodes.algorithms.training_data import TrainingData, softmax
from ponkan.streams.context import Context
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.node import State
from ponkan.streams.summaries import tile_ends

_ROWS_PER_TERM = 10  # of the rarest class: the usual rule for a plain fit (Peduzzi et al., 1996)
_MOST_NEWTON_WEIGHTS = 500
_MOST_STEPS = 1000
# In log odds for a standard deviation or an indicator. Only a runaway weight is so unsure.
_RUNAWAY_ERROR = 25.0
_STRENGTHS = (100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01)
_ROWS_TRIED = 6000
_MOST_FILLED = 0.05  # of the cells, for a sparse matrix to be the quicker
_ROWS_WORTH_A_START = 100_000


def fit(
    training: TrainingData, penalty: str, references: Mapping[str, int], context: Context
) -> State:
    """Fit a model as `terms` describes it. `penalty` is "none", "ridge", "auto" or "last resort",
    which is "auto" however few the rows.

    Its `separated` says that the features part the classes, so that no plain fit exists.
    """
    training = training.in_cases()
    terms = Terms.of(training, references)
    rarest = min(
        training.separate_cases(training.targets == each) for each in range(training.classes)
    )
    is_ample = rarest >= _ROWS_PER_TERM * len(terms.kept)
    wants_plain = penalty == "last resort" or (penalty == "auto" and is_ample)
    may_be_plain = wants_plain and _suits_newton(terms.training)
    if penalty == "none":
        return _model(terms.independent(), 0.0, training, context)
    if may_be_plain:
        filled, lopsided = _with_empty_cells_filled(training)
        plain = terms if filled is training else Terms.of(filled, references)
        model = _model(plain.independent(), 0.0, training, context)
        if not model["separated"]:
            return _without_errors(model, lopsided, training.encoder)
    ridge = _ridge(terms.training.sample(_ROWS_TRIED), context)
    return _model(terms, ridge, training, context) | {"separated": may_be_plain}


def _suits_newton(training: TrainingData) -> bool:
    return training.features.shape[1] * (training.classes - 1) <= _MOST_NEWTON_WEIGHTS


def _with_empty_cells_filled(training: TrainingData) -> tuple[TrainingData, list[tuple[int, int]]]:
    """With imaginary rows for each category that some class never has, lest its weight run away.

    They lie at the mean of the category's rows, and so hardly move any other weight. Also gives
    those categories, each as a unit and whether that is 1 or 0 for it.
    """
    members, lopsided, means = training.targets == np.arange(training.classes)[:, None], [], []
    for unit in np.flatnonzero(training.features.min(axis=0) >= 0).tolist():
        for side in (0, 1):
            rows = training.features[:, unit] == side
            if rows.any() and not (members & rows).any(axis=1).all():
                lopsided.append((unit, side))
                means.append(rows @ training.features / rows.sum())
    if not lopsided:
        return training, []
    shares = np.bincount(training.targets, training.weights) / training.row_weights.sum()
    filled = replace(
        training,
        features=np.vstack([training.features, np.repeat(means, training.classes, axis=0)]),
        targets=np.append(training.targets, np.tile(np.arange(training.classes), len(means))),
        weights=np.append(training.row_weights, np.tile(shares * training.classes, len(means))),
        groups=None,
        frequencies=None,
    )
    return filled, lopsided


def _without_errors(model: State, lopsided: list[tuple[int, int]], encoder: Encoder) -> State:
    """For the terms that compare anything with one of these categories."""
    fields, spans = owners(encoder), dict(zip(encoder.names, encoder.spans, strict=True))
    for unit, side in lopsided if model["errors"] is not None else ():
        intercept, terms = model["errors"][0], model["errors"][1:]
        is_reference = unit in model["references"]
        terms[spans[fields[unit][0].name] if is_reference else unit] = np.nan
        if is_reference or not side:
            intercept[:] = np.nan
    names = dict.fromkeys(fields[unit][0].name for unit, _side in lopsided)
    return model | {"lopsided": list(names)}


def _estimator(training: TrainingData, ridge: float) -> Any:
    from sklearn.linear_model import LogisticRegression

    # Newton's method is exact in a few steps, but each costs the square of the weights.
    is_newton = _suits_newton(training) and (training.classes == 2 or not ridge)
    return LogisticRegression(
        C=1 / ridge if ridge else np.inf,
        solver="newton-cholesky" if is_newton else "lbfgs",
        tol=1e-4 if ridge else 1e-9,
        max_iter=_MOST_STEPS,
        warm_start=True,
    )


def _compact(training: TrainingData) -> TrainingData:
    """Without the zeros of large sets' indicators, which solvers would multiply anyway."""
    from scipy.sparse import csr_array

    if np.count_nonzero(training.features) > _MOST_FILLED * training.features.size:
        return training
    return replace(training, features=csr_array(training.features))


def weights_of(training: TrainingData, ridge: float, context: Context) -> np.ndarray:
    """The intercepts and a row for each feature. The first class's column is all zeros."""
    estimator, training = _estimator(training, ridge), _compact(training)
    if len(training) >= _ROWS_WORTH_A_START:
        # From a sample's answer it takes few steps. The penalty keeps that answer finite.
        exact = estimator.get_params()
        sample = training.thinned(len(training) // 20)
        fitted(estimator.set_params(C=1.0, tol=1e-4), sample, context).set_params(**exact)
    fitted(estimator, training, context)
    if estimator.n_iter_.max() >= _MOST_STEPS:
        context.warn(N_("The coefficients had not settled after {count} steps."), count=_MOST_STEPS)
    weights = np.column_stack([estimator.intercept_, estimator.coef_]).T
    return weights * [0, 1] if training.classes == 2 else weights - weights[:, :1]


def shares_of(training: TrainingData, weights: np.ndarray) -> np.ndarray:
    """Each row's probabilities."""
    return softmax(training.features @ weights[1:] + weights[0])


def _model(terms: Terms, ridge: float, real: TrainingData, context: Context) -> State:
    """`real` is the data without the imaginary rows that the terms may end in."""
    training = terms.training
    context.progress(None, _("Fitting the coefficients"))
    weights = weights_of(training, ridge, context)
    shares = shares_of(training, weights)
    covariances, runaway = None, np.zeros((training.classes - 1, len(weights)), bool)
    if not ridge and _suits_newton(training):
        inverse = _inverse(information(terms, shares))
        variances = inverse.diagonal().reshape(runaway.shape)
        runaway = ~((variances > 0) & (variances < _RUNAWAY_ERROR**2))
        if not evidence.is_textbook(real):
            residuals = (real.targets[:, None] == np.arange(real.classes)) - shares[: len(real)]
            rows = replace(real, features=training.features[: len(real)])
            inverse = evidence.sandwich(rows, inverse, residuals[:, 1:])
        blocks = inverse.reshape(runaway.shape * 2)
        covariances = np.array([blocks[at, :, at] for at in range(len(blocks))])
        covariances[runaway] = np.nan  # the other terms' errors stand
    is_valid = covariances is not None and not np.isnan(covariances).all()
    priors = np.bincount(real.targets, real.weights) / real.row_weights.sum()
    deviance, null = 2 * log_loss(real, shares), 2 * real.total(-np.log(priors[real.targets]))
    model = terms.state(weights[1:], weights[0], covariances if is_valid else None)
    model |= {"ridge": ridge, **evidence.basis(real)}
    model["likelihood"] = {
        "deviance": deviance,
        "null": null,
        "cases": float(real.row_weights.sum()),
        "freedom": len(terms.kept) * (real.classes - 1),
        "tenths": _tenths(real, shares[: len(real), 1]) if real.classes == 2 else None,
    }
    return model | {"separated": bool(runaway.any()), "explained": 1 - deviance / null}


def _tenths(training: TrainingData, shares: np.ndarray) -> np.ndarray:
    """Hosmer and Lemeshow's groups, which part no equal probabilities.

    A row for each has its cases, those of the second class, and how many of those were expected.
    """
    order, weights = shares.argsort(), training.row_weights
    groups = tile_ends(shares[order], 10, weights[order])[0].searchsorted(shares)
    table = np.array([np.bincount(groups, weights * x) for x in (1, training.targets, shares)]).T
    return table[table[:, 0] > 0]


def information(terms: Terms, shares: np.ndarray) -> np.ndarray:
    """Fisher's information, with all the terms of each class but the first in turn."""
    others, size = shares.shape[1] - 1, len(terms.kept) + 1
    square = np.empty((others, size, others, size))
    for one, other in combinations_with_replacement(range(others), 2):
        curvature = shares[:, one + 1] * ((one == other) - shares[:, other + 1])
        block = terms.information(curvature * terms.training.row_weights)
        square[one, :, other] = square[other, :, one] = block
    return square.reshape(others * size, -1)


def _inverse(square: np.ndarray) -> np.ndarray:
    try:
        return np.linalg.inv(square)
    except np.linalg.LinAlgError:
        return np.full(square.shape, np.inf)


def log_loss(training: TrainingData, shares: np.ndarray) -> float:
    """Half the deviance of these probabilities."""
    return training.total(-np.log(shares[np.arange(len(training)), training.targets] + 1e-15))


def _ridge(training: TrainingData, context: Context) -> float:
    """The strength with the least cross-validated log loss, going from strong to weak."""
    folds = list(islice(_compact(training).folds(5), 5 if len(training) < 2000 else 2))
    if len(training) < 20 or not folds:
        return 1.0
    estimators = [_estimator(training, 1.0) for _fold in folds]
    losses: list[float] = []
    for strength in _STRENGTHS:
        context.progress(len(losses) / len(_STRENGTHS), _("Choosing the penalty"))
        losses.append(0.0)
        for estimator, (learning, held) in zip(estimators, folds, strict=True):
            fitted(estimator.set_params(C=1 / strength), learning, context)
            losses[-1] += log_loss(held, estimator.predict_proba(held.features))
        if losses[-1] > min(losses):
            break
    return _STRENGTHS[int(np.argmin(losses))]
