"""The weights of a blend, from its models' out-of-fold answers, and how well it would do.

A blend is a weighted mean of numbers, or of the classes' log odds.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ponkan.nodes.algorithms.judging.cross_validation import HeldBack
from ponkan.nodes.algorithms.training_data import softmax
from ponkan.streams.lazy import np, pd
from ponkan.streams.values import shown

# Finer weights, or more models, fit the folds' noise and take longer to train and score.
_PARTS, _MOST_MODELS = 10, 3
_UNSEEN = 1e-4  # for a probability of 0, as when no tree or neighbour votes for a class

ByModel = Mapping[str, Sequence[HeldBack]]


def class_scores(shares: np.ndarray) -> np.ndarray:
    """What a blend takes the mean of. The softmax turns that back into probabilities."""
    return np.log(np.where(shares > 0, shares, _UNSEEN))


def weights_of(answers: ByModel) -> dict[str, float]:
    """Largest first. Each tenth goes to the model that lowers the loss most, as in Caruana's
    ensemble selection; of equals, to the one listed first."""
    folds = next(iter(answers.values()))
    scores = {name: [*map(_scores, own, folds)] for name, own in answers.items()}
    parts, totals = Counter[str](), [np.zeros(())] * len(folds)
    for count in range(1, _PARTS + 1):
        losses = {
            name: sum(_loss(f, (t + s) / count) for f, t, s in zip(folds, totals, own, strict=True))
            for name, own in scores.items()
            if name in parts or len(parts) < _MOST_MODELS
        }
        least = min(losses.values())
        best = next(name for name, loss in losses.items() if not loss > least * (1 + 1e-9))
        parts[best] += 1
        totals = [*map(np.add, totals, scores[best])]
    return {name: count / _PARTS for name, count in parts.most_common()}


def blended_folds(answers: ByModel) -> list[HeldBack]:
    """The blend's answers for each fold, by weights that the fold had no part in."""
    found = []
    for at in range(len(next(iter(answers.values())))):
        weights = weights_of({name: [*own[:at], *own[at + 1 :]] for name, own in answers.items()})
        found.append(_mixed([answers[name][at] for name in weights], [*weights.values()]))
    return found


def _mixed(members: list[HeldBack], weights: list[float]) -> HeldBack:
    first, shares = members[0], None
    entry, labels = first.predictions.entries[0], first.predictions.labels
    if labels is None:
        predicted = np.average(
            [own.predictions.entries[0].predicted for own in members], 0, weights
        )
        if entry.field.storage in ("integer", "boolean", "date"):  # as its answers will be
            predicted = predicted.round()
    else:
        shares = softmax(np.average([_scores(own, first) for own in members], 0, weights))
        known, prices = shares[:, : len(entry.field.values)], entry.decision.prices
        predicted = known.argmax(axis=1) if prices is None else (known @ prices).argmin(axis=1)
    predictions = replace(first.predictions, entries=[replace(entry, predicted=predicted)])
    return replace(first, predictions=predictions, shares=shares)


def _scores(answers: HeldBack, like: HeldBack) -> np.ndarray:
    """The errors, or else the classes' scores in the order that `like` has them."""
    if answers.shares is None:
        return answers.results
    own, wanted = ([*map(shown, each.predictions.labels or ())] for each in (answers, like))
    return class_scores(
        pd.DataFrame(answers.shares, columns=own).reindex(columns=wanted).to_numpy()
    )


def _loss(fold: HeldBack, scores: np.ndarray) -> float:
    results = scores if fold.shares is None else replace(fold, shares=softmax(scores)).results
    return float(fold.losses(results) @ fold.predictions.weights[fold.rows])
