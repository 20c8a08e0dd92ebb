"""The measures themselves: arrays in, plain figures out, and None for what is undefined."""

from __future__ import annotations

import math
from typing import Any

from ponkan.streams.lazy import np

Figures = dict[str, Any]


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def class_figures(actual: np.ndarray, predicted: np.ndarray, class_count: int) -> Figures:
    """For classes given as positions in one list of labels."""
    cells = np.bincount(actual * class_count + predicted, minlength=class_count**2)
    matrix = cells.reshape(class_count, class_count)
    total, correct = len(actual), int(matrix.trace())
    by_class = list(zip(matrix.diagonal(), matrix.sum(1), matrix.sum(0), strict=True))
    return {
        "correct": correct,
        "wrong": total - correct,
        "accuracy": ratio(correct, total),
        "matrix": matrix.tolist(),
        "precision": [ratio(hits, called) for hits, _present, called in by_class],
        "recall": [ratio(hits, present) for hits, present, _called in by_class],
        "f1": [ratio(2 * hits, present + called) for hits, present, called in by_class],
        # Modeler's performance evaluation: ln(precision / the class's share of the rows).
        "performance": [
            math.log(hits / called / (present / total)) if hits else None
            for hits, present, called in by_class
        ],
    }


def guess_to_beat(taught: int, actual: np.ndarray) -> int:
    """The training rows' commonest class, unless another is clearly commoner in the rows judged.

    Below a Balance the rare class may lead in training, and any model would beat guessing it.
    """
    counts = np.bincount(actual, minlength=taught + 1)
    most, own = counts.max(), counts[taught]
    return int(counts.argmax()) if most - own > 2 * np.sqrt(most + own) else taught


def auc(is_true: np.ndarray, score: np.ndarray) -> float | None:
    """The chance that a true row outscores a false one, ties counting half."""
    return sorted_auc(np.sort(score.compress(is_true)), np.sort(score.compress(~is_true)))


def sorted_auc(trues: np.ndarray, falses: np.ndarray) -> float | None:
    beaten = falses.searchsorted(trues, "left").sum() + falses.searchsorted(trues, "right").sum()
    return ratio(beaten / 2, len(trues) * len(falses))


def confidence_figures(
    confidence: np.ndarray, is_right: np.ndarray, threshold: float, fold: float
) -> Figures:
    """Modeler's confidence report. "Above" and "below" leave out the value itself."""
    right, wrong = confidence.compress(is_right), np.sort(confidence.compress(~is_right))
    ordered = np.sort(confidence)
    starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))
    levels = ordered[starts]
    # Cutting at 0, then at each level but the highest, leaves these rows above the cut.
    cuts = np.concatenate([[0.0], levels[:-1]])
    wrong_above = np.bincount(levels.searchsorted(wrong), minlength=len(levels))[::-1].cumsum()
    accuracy_above = 1 - wrong_above[::-1] / (len(ordered) - starts)

    def lowest_cut(accuracy: float) -> float | None:
        reached = accuracy_above >= accuracy - 1e-12
        return float(cuts[reached.argmax()]) if reached.any() else None

    always_right = float(wrong.max(initial=0))
    always_wrong = float(right.min()) if len(right) else None
    return {
        "minimum": float(levels[0]),
        "maximum": float(levels[-1]),
        "mean_correct": ratio(right.sum(), len(right)),
        "mean_incorrect": ratio(wrong.sum(), len(wrong)),
        "always_correct_above": always_right,
        "always_correct_share": float((confidence > always_right).mean()),
        "always_incorrect_below": always_wrong,
        "always_incorrect_share": float((confidence < right.min(initial=np.inf)).mean()),
        "accuracy_above": lowest_cut(threshold),
        "fold_correct_above": lowest_cut(1 - len(wrong) / len(confidence) / fold),
    }


def root_mean_square(errors: np.ndarray) -> float:
    return math.sqrt(float(np.square(errors).mean()))


def error_figures(actual: np.ndarray, predicted: np.ndarray) -> Figures:
    """For numbers. An error is actual minus predicted."""
    error = actual - predicted
    actual_about, predicted_about = _about_mean(actual), _about_mean(predicted)
    spread = root_mean_square(actual_about)
    unexplained = ratio(np.square(error).mean(), spread**2)
    return {
        "minimum_error": float(error.min()),
        "maximum_error": float(error.max()),
        "mean_error": float(error.mean()),
        "mae": float(np.abs(error).mean()),
        "standard_deviation": float(error.std(ddof=1)) if len(error) > 1 else None,
        "correlation": ratio(
            (actual_about * predicted_about).mean(), spread * root_mean_square(predicted_about)
        ),
        "rmse": root_mean_square(error),
        "r2": None if unexplained is None else 1 - unexplained,
    }


def _about_mean(numbers: np.ndarray) -> np.ndarray:
    # Shifted first, so that a constant gives exact zeros and not rounding noise.
    shifted = numbers - numbers[0]
    return shifted - shifted.mean()
