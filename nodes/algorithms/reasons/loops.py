"""The compiled loops of `trees.py`. What is known along a path is held level by level.

A step's `chance` is that of its field passing all its tests so far, in the baseline, and `passed`
is how far a row's own value does. `earlier` is the level of the field's last step, or 0.
"""

from typing import Any

import numpy as np

from ponkan.nodes.algorithms.neural.kernels.compiling import helper, kernel

Array = np.ndarray

TILE = 128
FAR = np.float32(3e38)  # compiled code need not honour infinity
_SPREAD = -2
_TINY = 1e-100  # where a factor is 0, so is all that it would divide


@kernel
def trace(parent: Array, field: Array, depth: Array, earlier: Array, distinct: Array) -> None:
    """Also counts the `distinct` fields on the path to each node."""
    for node in range(len(parent)):
        above = same = np.int64(parent[node])
        if above < 0:
            continue
        for _level in range(depth[above]):
            if field[same] == field[node]:
                break
            same = np.int64(parent[same])
        depth[node], earlier[node] = depth[above] + 1, depth[same]
        distinct[node] = distinct[above] + (depth[same] == 0)


@helper
def _step(own: Array, low: float, high: float, spread: float, before: Array, after: Array) -> None:
    for row in range(len(after)):
        is_within = (own[row] > low) & (own[row] <= high)
        after[row] = before[row] * (is_within + spread * (own[row] == _SPREAD))


@kernel
def weigh(
    columns: Array, spreads: Any, steps: Any, traced: Any, values: Array, room: Any, base: Array
) -> None:
    """Fills in each step's chance, and adds the baseline's mean scores to `base`."""
    (shares, counts), (depth, earlier, chance), (passed, by_level) = spreads, traced, room
    _parent, field, column, low, high, spread, leaf, score = steps
    chances, reach = by_level[0], by_level[1]
    for node in range(len(depth)):
        level, last = depth[node], earlier[node]
        if level:
            own, total = passed[level, : counts[field[node]]], 0.0
            _step(columns[column[node]], low[node], high[node], spread[node], passed[last], own)
            for at in range(len(own)):
                total += own[at] * shares[field[node], at]
            chance[node] = chances[level] = total
            reach[level] = reach[level - 1] * total / max(chances[last], _TINY)
        for at in range(values.shape[1] if leaf[node] >= 0 else 0):
            base[score[node] + at] += reach[level] * values[leaf[node], at]


@kernel
def share_out(
    columns: Array,
    wanted: Array,
    steps: Any,
    traced: Any,
    values: Array,
    rule: Any,
    room: Any,
    amounts: Array,
) -> None:
    """At each point t, a field's factor is chance + t × (passed − chance).

    Going down, a split keeps the product of the other fields' factors in `others`. Its own leaves
    add up to that times one straight line in t, so a leaf costs nothing for each point.
    """
    _parent, field, column, low, high, spread, leaf, score = steps
    (depth, earlier, chance), points = traced, rule[0]
    passed, inverses, others, _sums, lines, _spare, chances, path = room
    rows, top = columns.shape[1], -1
    for node in range(len(depth) + 1):
        level = depth[node] if node < len(depth) else 0
        while top >= level:
            _close(top, field, earlier, rule, room, amounts)
            top -= 1
        if node == len(depth) or (not level and leaf[node] >= 0):
            continue
        now, odds = passed[level], chance[node]
        if level:
            before = passed[earlier[node]]
            _step(columns[column[node]], low[node], high[node], spread[node], before, now)
        if leaf[node] >= 0:
            start, slope = lines[top, 0], lines[top, 1]
            for each in range(values.shape[1]):
                value, mix = values[leaf[node], each], wanted[score[node] + each]
                for row in range(rows if value else 0):
                    start[row] += value * mix[row] * odds
                    slope[row] += value * mix[row] * (now[row] - odds)
            continue
        top, path[level], chances[level] = level, node, odds
        for at in range(len(points) if level else 0):
            new, old, point = inverses[top, at], inverses[earlier[node + 1], at], points[at]
            own, before = others[top, at], others[top - 1, at]
            for row in range(rows):
                factor = odds + point * (now[row] - odds)
                new[row], own[row] = 1 / (factor + _TINY), before[row] * factor
            for row in range(rows):
                own[row] *= old[row]


@helper
def _close(top: int, field: Array, earlier: Array, rule: Any, room: Any, amounts: Array) -> None:
    """Coming up, `sums` has the leaves of the splits below. All the leaves count for the field of
    the step here, times its factor's log slope, and no longer for the factor that is replaced."""
    passed, inverses, others, sums, lines, spare, chances, path = room
    (points, weights), node = rule, path[top]
    last, start, slope = earlier[node + 1], lines[top, 0], lines[top, 1]
    plain, gained, lost = spare[0], spare[1], spare[2]
    for at in range(len(points)):
        point, weight, own = points[at], weights[at], others[top, at]
        below, above = sums[top + 1, at], sums[top, at]
        new, old = inverses[top, at], inverses[last, at]
        for row in range(len(own)):
            total = below[row] + own[row] * (start[row] + point * slope[row])
            above[row] += total
            below[row] = 0
            plain[row] += weight * own[row]
            gained[row] += weight * total * new[row]
            lost[row] += weight * total * old[row]
    into, now, odds = amounts[field[node]], passed[top], chances[top]
    for row in range(len(into)):
        into[row] += (now[row] - odds) * gained[row]
    into, then, were = amounts[field[node + 1]], passed[last], chances[last]
    for row in range(len(into)):
        into[row] += slope[row] * plain[row] - (then[row] - were) * lost[row]
        start[row] = slope[row] = plain[row] = gained[row] = lost[row] = 0
