"""A flag's cut-off, chosen from scores that rows got from models which had not learned them."""

from __future__ import annotations

from typing import Literal

from ponkan.nodes.algorithms.judging.curves import Scores
from ponkan.streams.lazy import np
from ponkan.streams.reports.thresholds import STEPS
from ponkan.streams.schema import CostTable, Tallies

Goal = Literal["cost", "f1", "ks"]


def _candidates() -> np.ndarray:
    """The slider's steps, and finer ones at either end, where a rare class has its cut-off."""
    small = np.outer([1e-7, 1e-6, 1e-5, 1e-4], np.arange(10, 100)).ravel()
    return np.unique(np.concatenate([np.arange(STEPS + 1) / STEPS, small, 1 - small]).round(7))


def tallies_of(score: np.ndarray, is_true: np.ndarray, weights: np.ndarray) -> Tallies:
    """Each score is rounded up to a candidate, which leaves it on its side of them all."""
    cuts = _candidates()
    at = cuts.searchsorted(score.round(12).clip(0, 1))
    true, false = (np.bincount(at, weights * rows, len(cuts)) for rows in (is_true, ~is_true))
    return np.array([cuts, true, false])[:, true + false > 0].tolist()


def best_cutoff(tallies: Tallies, goal: Goal, costs: CostTable | None) -> float:
    """Of equally good ones, the middle one."""
    cuts, scores = _candidates(), Scores(*np.array(tallies))
    (found, alarms), true, false = scores.above(cuts), scores.hits, scores.others
    if goal == "cost":
        alarm, miss = (costs[0][1], costs[1][0]) if costs else (1, 1)
        merit = -alarm * alarms - miss * (true - found)
    else:
        merit = found / (true + found + alarms) if goal == "f1" else found / true - alarms / false
    best = cuts[np.isclose(merit, merit.max(), rtol=1e-12, atol=0)]
    return float(best[len(best) // 2])
