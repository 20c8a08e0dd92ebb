"""Naive Bayes. Each field is fitted alone, on the rows that have a value of it.

A model holds `priors`, and in `fields` for each input either `means` and `variances` by class, or
`shares` by class and category. A number cut into intervals has its `cuts` too, and a field
with a gap unit has `gaps`: the share of each class that lacks it.
"""

from __future__ import annotations

import math
from itertools import islice

from ponkan.nodes.algorithms.coding.coders import Coder
from ponkan.nodes.algorithms.coding.describing import snapped
from ponkan.nodes.algorithms.training_data import Scorer, TrainingData, softmax
from ponkan.streams.context import Context
from ponkan.streams.language import _
from ponkan.streams.lazy import np
from ponkan.streams.node import State

_LEAST_VARIANCE = 1e-3  # of the field's own, lest a class with one value rule out all others
_ROWS_TRIED, ROWS_CUT = 5000, 50_000
_MOST_INTERVALS = 32
_MANY_FIELDS = 200
_CELLS_AT_ONCE = 2**19


def fit(training: TrainingData, way: str, smoothing: float, context: Context) -> State:
    """Count the rows. A range is described by "normal" curves or "intervals"; "auto" tries both."""
    if way == "auto":
        way = _better_way(smoothing, training.sample(_ROWS_TRIED), context)
    return _model(way, smoothing, training, context)


def _better_way(smoothing: float, training: TrainingData, context: Context) -> str:
    wrong = {"normal": 0.0, "intervals": 0.0}
    if len(training) >= 20 and any(coder.is_number for coder in training.encoder):
        is_quick = len(training) < 2000 and len(training.encoder.coders) < _MANY_FIELDS
        for learning, held in islice(training.folds(4), 4 if is_quick else 1):
            for way in wrong:
                score = scorer(_model(way, smoothing, learning, context))
                wrong[way] += held.total(held.losses(score(held.features)))
    return min(wrong, key=lambda way: wrong[way])


def _model(way: str, smoothing: float, training: TrainingData, context: Context) -> State:
    # Counted here, since a call to scikit-learn for each field took seconds on a wide table.
    fields, text = [], _("Counting")
    cutting = training.thinned(ROWS_CUT)
    totals = np.bincount(training.targets, training.weights)
    effects = training.design_effects().among()
    for coder, whole in zip(training.encoder, training.encoder.spans, strict=True):
        span = slice(whole.start, whole.start + coder.value_size)
        context.progress(span.start / training.encoder.size, text)
        field: State = {"span": [span.start, span.stop], "scheme": coder.scheme}
        fields.append(field)
        if coder.gap:
            lacking = np.bincount(
                training.targets, training.features[:, span.stop] * training.row_weights
            )
            # Smoothed by the classes' shares, or a stray gap would speak for the rarest class.
            added = smoothing * training.classes * totals / totals.sum()
            field["gaps"] = (lacking + added) / (totals + 2 * added)
        if coder.is_number and way == "normal":
            continue
        features, targets, weights = _known(training, span)
        if coder.is_number or coder.is_ranked:
            is_ample = len(targets) > ROWS_CUT  # a field that is mostly gaps needs all it has
            known = _known(cutting, span) if is_ample else (features, targets, weights)
            field["cuts"] = _cuts(coder, training.classes, effects[span.start], *known)
        count = len(field["cuts"]) + 1 if "cuts" in field else len(coder.values)
        cells = targets * count + _categories(field, features)
        counts = np.bincount(cells, weights, training.classes * count).reshape(-1, count)
        counts = counts / effects[span.start] + smoothing
        field["shares"] = counts / counts.sum(axis=1, keepdims=True)
    if curved := [field for field in fields if "shares" not in field]:
        means, variances = _normal_curves(training, [field["span"][0] for field in curved])
        for at, field in enumerate(curved):
            field |= {"means": means[:, at], "variances": variances[:, at]}
    return {"priors": totals / totals.sum(), "fields": fields}


def _known(training: TrainingData, span: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """A field's features, and the classes and weights, for the rows that have a value of it."""
    features = training.features[:, span]
    if (known := ~np.isnan(features[:, 0])).all():
        return features, training.targets, training.weights
    return (
        features[known],
        training.targets[known],
        None if training.weights is None else training.weights[known],
    )


def _normal_curves(training: TrainingData, features: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Means and variances by class and feature."""
    # A class that never has a value gets the curve of all rows, which are in standard scores.
    means, variances = (
        np.zeros((training.classes, len(features))),
        np.ones((training.classes, len(features))),
    )
    all_weights, step = training.row_weights, max(1, _CELLS_AT_ONCE // len(training))
    for each in range(training.classes):
        rows = np.flatnonzero(training.targets == each)
        weights = all_weights[rows]
        for own in (slice(first, first + step) for first in range(0, len(features), step)):
            numbers = training.features.T[np.ix_(np.array(features[own]), rows)].astype(float)
            gaps = np.isnan(numbers)
            numbers[gaps], totals = 0, ~gaps @ weights
            np.divide(numbers @ weights, totals, out=means[each, own], where=totals > 0)
            numbers -= means[each, own, None]
            numbers[gaps] = 0
            squares = np.square(numbers, out=numbers) @ weights
            np.divide(squares, totals, out=variances[each, own], where=totals > 0)
    return means, variances.clip(_LEAST_VARIANCE)


def _cuts(
    coder: Coder,
    classes: int,
    design_effect: float,
    features: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray | None,
) -> np.ndarray:
    """Where the classes change, as a tree would cut if each cut must save more than it costs."""
    from sklearn.tree import DecisionTreeClassifier

    if (worth := len(targets) / design_effect) < 2:
        return np.empty(0, np.float32)
    tree = DecisionTreeClassifier(
        criterion="entropy",
        max_leaf_nodes=_MOST_INTERVALS,
        min_impurity_decrease=(math.log2(worth) + classes) / worth,
        random_state=0,
    )
    nodes = tree.fit(features, targets, weights).tree_
    middles = nodes.threshold[nodes.children_left >= 0]
    return np.array(sorted({snapped(coder, middle) for middle in middles}), np.float32)


def _categories(field: State, features: np.ndarray) -> np.ndarray:
    """Each row's place among the field's shares, or the place after them if it has no value."""
    if "cuts" in field:  # the last edge takes every number, since NaN sorts above it
        return np.append(field["cuts"], np.float32(np.inf)).searchsorted(
            features[:, 0].astype(np.float32)
        )
    number = features[:, 0]
    for unit in features.T[1:]:
        number = 2 * number + unit
    return np.fmax(number - (field["scheme"] == "binary"), -1).astype(int)


def scorer(model: State) -> Scorer:
    """Score by adding the fields' evidence to the priors, in logarithms."""
    priors = np.log(model["priors"])
    of_fields = evidence(model["fields"], len(priors))
    return lambda features: softmax(of_fields(features).T + priors)


def evidence(fields: list[State], classes: int) -> Scorer:
    """From rows of features to the sum of these fields' log chances, by class and row."""
    # By class and category, with a last column that gives no evidence. One interval gives none.
    counted = [
        (field, np.log(np.column_stack([field["shares"], np.ones(classes)])))
        for field in fields
        if "shares" in field and field["shares"].shape[1] > 1
    ]
    for field in (field for field in fields if "gaps" in field):
        gap_feature = {"span": [field["span"][1], field["span"][1] + 1], "scheme": "single"}
        counted.append((gap_feature, np.log(np.column_stack([1 - field["gaps"], field["gaps"]]))))
    curved = [field for field in fields if "means" in field]
    curved_features = [field["span"][0] for field in curved]
    factors = _curve_factors(curved) if curved else ()

    def score(features: np.ndarray) -> np.ndarray:
        scores = np.zeros((classes, len(features)))
        for field, table in counted:
            scores += table.take(_categories(field, features[:, slice(*field["span"])]), axis=1)
        if curved:
            numbers = features.T[curved_features].astype(float, copy=False)
            gaps = np.isnan(numbers)
            numbers[gaps] = 0
            for factor, terms in zip(factors, (~gaps, numbers, np.square(numbers)), strict=True):
                scores += factor @ terms
        return scores

    return score


def _curve_factors(fields: list[State]) -> list[np.ndarray]:
    """By class and field, what 1, x and x² are multiplied by in a curve's logarithm."""
    means, variances = (np.array([f[key] for f in fields]).T for key in ("means", "variances"))
    constants = -(np.square(means) / variances + np.log(variances)) / 2
    # Measured from the widest curve, or a wild value would drown the rest of the evidence.
    widest = variances.argmax(axis=0), np.arange(len(fields))
    return [each - each[widest] for each in (constants, means / variances, -0.5 / variances)]
