"""Evaluation's curves. Figures are exact; a curve keeps a few hundred of its points."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from ponkan.nodes.judging.metrics import Figures, sorted_auc
from ponkan.streams.lazy import np
from ponkan.streams.reports.thresholds import STEPS, Sweep

_POINTS_OF_A_CLASS = 150
_CALIBRATION_BINS = 10
_MOST_DOTS = 1500

Curve = dict[str, list[float]]


@dataclass(frozen=True)
class Scores:
    """One model's scores on one partition, each ascending: of the hits, and of the other rows."""

    hits: np.ndarray
    others: np.ndarray

    @classmethod
    def of(cls, score: np.ndarray, is_hit: np.ndarray, rows: np.ndarray) -> Self:
        rows = rows & np.isfinite(score)
        return cls(np.sort(score.compress(rows & is_hit)), np.sort(score.compress(rows & ~is_hit)))

    def __len__(self) -> int:
        return len(self.hits) + len(self.others)

    @property
    def has_both(self) -> bool:
        return bool(len(self.hits) and len(self.others))

    def above(self, cuts: np.ndarray, or_at: bool = False) -> tuple[np.ndarray, np.ndarray]:
        hits, others = (
            len(scores) - scores.searchsorted(cuts, "left" if or_at else "right")
            for scores in (self.hits, self.others)
        )
        return hits, others

    def sweep(self, title: str) -> Sweep:
        hits, others = self.above(np.arange(STEPS + 1) / STEPS)
        return Sweep(title, len(self.hits), len(self.others), hits.tolist(), others.tolist())

    def figures(self) -> Figures:
        hits, others = self.above(self.hits, or_at=True)
        squares = np.square(1 - self.hits).sum() + np.square(self.others).sum()
        return {
            "auc": sorted_auc(self.hits, self.others),
            "average_precision": float((hits / (hits + others)).mean()),
            "brier": float(squares / len(self)),
        }

    def roc(self) -> Curve:
        hits, others = (np.append(0, counts) for counts in self._corners)
        return _curve(others / len(self.others), hits / len(self.hits))

    def precision_recall(self) -> Curve:
        hits, others = self._corners
        return _curve(hits / len(self.hits), hits / (hits + others))

    def by_percentile(self, revenue: float, cost: float) -> dict[str, Curve]:
        """Of the best-scored 1%, 2%… of rows. Rows with equal scores share their hits evenly."""
        shares = np.arange(101) / 100
        rows, ordered = shares * len(self), np.sort(np.concatenate([self.hits, self.others]))
        cuts = ordered[::-1][rows.astype(int).clip(max=len(self) - 1)]
        (hits, others), (hits_at, others_at) = self.above(cuts), self.above(cuts, or_at=True)
        tied = hits_at + others_at - hits - others
        found = hits + (hits_at - hits) * (rows - hits - others) / tied
        return {
            "gains": _curve(shares, found / len(self.hits)),
            "lift": _curve(shares[1:], found[1:] / len(self.hits) / shares[1:]),
            "response": _curve(shares[1:], found[1:] / rows[1:]),
            "profit": _curve(shares, found * revenue - rows * cost),
        }

    def calibration(self) -> Curve:
        """The share of hits against the mean score, in each tenth of the scale that has rows."""
        edges = np.linspace(0, 1, _CALIBRATION_BINS + 1)[1:-1]
        hits, others = (
            np.split(s, s.searchsorted(edges, "right")) for s in (self.hits, self.others)
        )
        bins = [
            (len(h), len(h) + len(o), h.sum() + o.sum()) for h, o in zip(hits, others, strict=True)
        ]
        found, rows, sums = np.array([each for each in bins if each[1]]).T
        return _curve(sums / rows, found / rows)

    @cached_property
    def _corners(self) -> tuple[np.ndarray, np.ndarray]:
        """Counts at thresholds spread evenly through each class, so that a rare one is drawn."""
        picked = [
            scores[np.linspace(0, len(scores) - 1, _POINTS_OF_A_CLASS).round().astype(int)]
            for scores in (self.hits, self.others)
        ]
        cuts = np.unique(np.concatenate(picked))[::-1]
        # Both ends of each tie, or the line would cut its corner.
        counts = np.hstack([self.above(cuts), self.above(cuts, or_at=True)])
        hits, others = np.unique(counts[:, counts.any(axis=0)], axis=1)
        return hits, others


def dots(actual: np.ndarray, predicted: np.ndarray) -> dict[str, Curve]:
    """A random sample of the rows, which keeps the worst error on each side."""
    errors = actual - predicted
    rows = np.random.default_rng(0).choice(len(actual), min(len(actual), _MOST_DOTS), False)
    rows = np.union1d(rows, [errors.argmin(), errors.argmax()])
    return {
        "predicted": _curve(actual[rows], predicted[rows]),
        "residuals": _curve(predicted[rows], errors[rows]),
    }


def _curve(x: np.ndarray, y: np.ndarray) -> Curve:
    return {"x": x.tolist(), "y": y.tolist()}
