"""A contest's figures: one comparison for each model and partition, and the models' agreement."""

from __future__ import annotations

from ponkan.nodes.judging import chance, metrics
from ponkan.nodes.judging.contest import Contest, Entry, Group
from ponkan.nodes.judging.metrics import Figures
from ponkan.streams.lazy import np


def comparison(
    contest: Contest, entry: Entry, group: Group, threshold: float, fold: float
) -> Figures:
    counted = group.rows if contest.labels else group.rows & np.isfinite(entry.predicted)
    rows = np.flatnonzero(counted)
    actual, predicted = contest.actual[rows], entry.predicted[rows]
    figures: Figures = {
        "target": contest.target,
        "predicted": entry.field.name,
        "partition": group.value,
        "total": len(actual),
    }
    # The guess to beat is learned from the training rows, like any model.
    taught = contest.actual.compress(contest.groups[0].rows)
    if contest.labels is None:
        if not len(actual):
            return figures
        guessing = metrics.root_mean_square(actual - taught.mean())
        figures |= metrics.error_figures(actual, predicted) | {"baseline_rmse": guessing}
        if group.purpose != "training":
            figures["rmse_interval"] = chance.rmse_interval(actual - predicted)
        return figures

    commonest = metrics.guess_to_beat(int(np.bincount(taught).argmax()), actual)
    figures |= {"labels": contest.labels}
    figures |= metrics.class_figures(actual, predicted, len(contest.labels))
    figures |= {
        "baseline_value": contest.labels[commonest],
        "baseline_accuracy": float((actual == commonest).mean()),
    }
    if group.purpose != "training":
        figures["accuracy_interval"] = chance.share_interval(figures["correct"], len(actual))
    confidence = np.empty(0) if entry.confidence is None else entry.confidence[rows]
    if (sure := np.isfinite(confidence)).any():
        if not sure.all():
            actual, predicted, confidence = actual[sure], predicted[sure], confidence[sure]
        figures["confidence"] = metrics.confidence_figures(
            confidence, actual == predicted, threshold, fold
        )
        if len(entry.field.values) == 2 and actual.max() < 2:
            # Either of two classes may count as true: the area is the same.
            area = metrics.auc(actual == 1, np.where(predicted == 1, confidence, -confidence))
            figures |= {"auc": area, "gini": None if area is None else 2 * area - 1}
    return figures


def agreement(contest: Contest, group: Group) -> Figures:
    actual = contest.actual[group.rows]
    answers = np.array([entry.predicted[group.rows] for entry in contest.entries])
    figures = {
        "target": contest.target,
        "predicted": [entry.field.name for entry in contest.entries],
        "partition": group.value,
        "total": len(actual),
    }
    if contest.labels is None:
        return figures | {
            "mean_spread": float(np.ptp(answers, axis=0).mean()),
            "rmse_of_mean": metrics.root_mean_square(actual - answers.mean(axis=0)),
        }
    agreed = (answers == answers[0]).all(axis=0)
    return figures | {
        "agree": int(agreed.sum()),
        "correct": int((agreed & (answers[0] == actual)).sum()),
    }
