"""Exact Shapley values for any sum of trees, by field.

A field that is left out passes a path's tests with the chance that the baseline gives it. A leaf is
so a product with one factor for each field on its path, and a field's amount is the integral of
that product's slope from "all left out" to "all known" (Owen, 1972). It is a polynomial, which a
few Gauss points integrate exactly in one pass down and up the tree.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ponkan.nodes.algorithms.reasons import loops
from ponkan.nodes.algorithms.reasons.baseline import Baseline
from ponkan.nodes.algorithms.trees.arrays import Trees
from ponkan.nodes.algorithms.trees.tree import SPREAD, STOP, Tree, Voters, columns_of, damaged

_CACHE_LINE = 64


class Steps(NamedTuple):
    """Each node, in preorder, with the step to it: low < its column <= high."""

    parent: np.ndarray  # −1 at a root
    field: np.ndarray
    column: np.ndarray
    low: np.ndarray
    high: np.ndarray
    spread: np.ndarray  # the part of a row that takes the step, where the column holds SPREAD
    leaf: np.ndarray  # its row of the values, or −1
    score: np.ndarray  # the first score that it adds to


@dataclass(frozen=True)
class _Paths:
    steps: Steps
    values: np.ndarray
    columns: Callable[[np.ndarray], np.ndarray]  # from coded rows


def paths_of_arrays(trees: Trees, scores: int, fields: np.ndarray) -> _Paths:
    """As `Trees.totals` adds them up. `fields` has each unit's."""
    nodes, width = np.arange(len(trees.unit)), trees.values.shape[1]
    if trees.unit.max() >= len(fields) or scores % width:
        raise damaged()
    splits, parent = np.flatnonzero(trees.right != nodes), np.full(len(nodes), -1)
    parent[splits + 1] = parent[trees.right[splits]] = splits
    unit, cut, is_left = trees.unit[parent], trees.threshold[parent], parent == nodes - 1
    steps = _steps(
        parent,
        fields[unit],
        unit,
        np.where(is_left, -loops.FAR, cut),
        np.where(is_left, cut, loops.FAR),
        np.zeros(len(nodes)),
        np.where(trees.right == nodes, trees.leaf.astype(int), -1),
        ((parent < 0).cumsum() - 1) * width % scores,
    )
    return _Paths(steps, trees.values.astype(float), lambda units: units.T)


def paths_of_voters(voters: Voters, fields: np.ndarray) -> _Paths:
    """A column for each split, which holds the branch that a row takes there.

    What a surrogate decides so counts for the field that it stands in for.
    """
    steps: list[tuple[float, ...]] = []
    values: list[np.ndarray] = []
    splits: list[tuple[Tree, int]] = []
    votes = sum(tree.vote for tree in voters.trees)
    for tree in voters.trees:
        if tree.field.max(initial=0) >= len(fields):
            raise damaged()
        waiting: list[tuple[int, bool, tuple[float, ...]]] = [(0, False, (-1, 0, 0, 0, 0, 0))]
        while waiting:
            node, stops, step = waiting.pop()
            if stops or not tree.fan[node]:
                steps.append((*step, len(values), 0))
                values.append(tree.values[node] * tree.vote / votes)
                continue
            here = len(steps), fields[tree.field[tree.test[node]]], len(splits)
            steps.append((*step, -1, 0))
            splits.append((tree, node))
            weights = tree.weight[tree.children(node)]
            waiting.append((node, True, (*here, STOP - 1, STOP, 0)))
            for way, part in enumerate(weights / (weights.sum() or 1)):
                waiting.append((tree.first[node] + way, False, (*here, way - 1, way, part)))

    def branches(units: np.ndarray) -> np.ndarray:
        columns, rows = columns_of(units), np.arange(len(units))
        ways = np.empty((len(splits), len(units)), np.float32)
        for own, (tree, node) in zip(ways, splits, strict=True):
            stays = np.isnan(columns[tree.field[tree.test[node]]]) & (tree.gap[node] == SPREAD)
            ends = np.concatenate(
                [ends for _at, ends, _parts in tree.walk(columns, rows, node, True)]
            )
            own[:] = np.where(ends != node, ends - tree.first[node], np.where(stays, SPREAD, STOP))
        return ways

    return _Paths(_steps(*np.array(steps, float).T), np.array(values), branches)


def _steps(*arrays: np.ndarray) -> Steps:
    kinds = (np.int32,) * 3 + (np.float32, np.float32, float) + (np.int32,) * 2
    return Steps(*map(np.ascontiguousarray, arrays, kinds))


class ThroughTrees:
    """An `Explainer`. The scores are (`start` + `share` × the trees' sums) · `codes`."""

    rows_at_once = 1024

    def __init__(
        self,
        paths: _Paths,
        baseline: Baseline,
        codes: np.ndarray,
        start: np.ndarray | float = 0.0,
        share: float = 1.0,
    ) -> None:
        self._steps, self._values, self._read = (
            tuple(paths.steps),
            paths.values * share,
            paths.columns,
        )
        self._codes, self._fields = codes, len(baseline.counts)
        count = len(paths.steps.parent)
        depth, earlier, distinct = np.zeros((3, count), np.int32)
        loops.trace(paths.steps.parent, paths.steps.field, depth, earlier, distinct)
        self._levels = int(depth.max()) + 1
        chance, self._base = np.ones(count), np.zeros(codes.shape[1]) + start
        self._traced = depth, earlier, chance
        loops.weigh(
            self._columns(baseline.units),
            (baseline.shares, baseline.counts),
            self._steps,
            self._traced,
            self._values,
            (np.ones((self._levels, len(baseline.units))), np.ones((2, self._levels))),
            self._base,
        )
        points, weights = np.polynomial.legendre.leggauss(max(1, (int(distinct.max()) + 1) // 2))
        self._rule = (points + 1) / 2, weights / 2

    def _columns(self, units: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self._read(units), np.float32)

    def __call__(self, units: np.ndarray, mix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        columns, wanted, parts = self._columns(units), (mix @ self._codes).T, []
        for first in range(0, len(units), loops.TILE):
            own = [a[:, first : first + loops.TILE] for a in (columns, wanted)]
            own = [_aligned(a.shape, a, a.dtype) for a in own]
            levels, rows = self._levels, own[1].shape[1]
            by_point = levels, len(self._rule[0]), rows
            room = (
                *(_aligned(shape, 1) for shape in ((levels, rows), by_point, by_point)),
                *(_aligned(shape, 0) for shape in (by_point, (levels, 2, rows), (3, rows))),
                np.ones(levels),
                np.zeros(levels, np.int32),
            )
            parts.append(_aligned((self._fields, rows), 0))
            loops.share_out(
                *own, self._steps, self._traced, self._values, self._rule, room, parts[-1]
            )
        return self._base @ wanted, np.hstack(parts).T


def _aligned(shape: tuple[int, ...], content: np.ndarray | float, kind: Any = float) -> np.ndarray:
    """An array that starts on a cache line. Vectors that straddle two take half as long again."""
    size = math.prod(shape) * np.dtype(kind).itemsize
    spare = np.empty(size + _CACHE_LINE, np.uint8)
    array = spare[-spare.ctypes.data % _CACHE_LINE :][:size].view(kind).reshape(shape)
    array[...] = content
    return array
