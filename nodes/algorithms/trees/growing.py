"""Grows C5.0's and C&RT's trees a level at a time, from fields that are sorted only once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise, starmap
from typing import NamedTuple

from ponkan.nodes.algorithms.training_data import TrainingData
from ponkan.nodes.algorithms.trees.tree import ABOVE_ALL, MOST_TRIALS, SPREAD, Tree, spans
from ponkan.streams.cores import LONG_COLUMN, core_count, each_column
from ponkan.streams.lazy import np

_MOST_CELLS = 50_000_000  # of a level's cases by fields, however rows with gaps are divided
_LIGHTEST_PART = 0.001


@dataclass(frozen=True)
class Growth:
    """How splits are sought and chosen."""

    method: int  # one of those in `loops`
    # From what `loops.search` found, each node's weight and the root's: every split's merit, which
    # must be above 0, and its figures. All are field by node.
    judge: Callable[[np.ndarray, np.ndarray, float], tuple[np.ndarray, list[np.ndarray]]]
    min_leaf: int
    max_depth: int
    gap_branches: bool = False  # whether C5.0 may give gaps a branch, in place of dividing them


class _Level(NamedTuple):
    """The cases, which are rows or parts of rows, in the nodes that may yet split."""

    rows: np.ndarray
    parts: np.ndarray
    starts: np.ndarray  # of each node, in the next two
    order: np.ndarray  # field by place: the cases, by node and then by value, with gaps first
    codes: np.ndarray  # the rank of each one's value, or −1


def unordered(training: TrainingData) -> np.ndarray:
    """For each input, whether it is a flag or a set whose values have no order."""
    return np.array([coder.measurement in ("flag", "set") for coder in training.encoder])


def between(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Midpoints, without the last digits that binary fractions make up."""
    middle = low / 2 + high / 2
    scale = 10.0 ** (14 - np.floor(np.log10(np.abs(middle).clip(1e-8, 1e14))))
    for cut in (np.rint(middle * scale) / scale, middle):
        low = np.where((low <= cut) & (cut < high), cut, low)
        high = np.where(low == cut, low, high)
    return low


def divided(
    training: TrainingData,
    rows: np.ndarray,
    parts: np.ndarray,
    firsts: np.ndarray,
    ways: np.ndarray,
    fans: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cases sent down their ways: which case each copy is of, its child, and its part of a row.

    `firsts` and `fans` are those of each case's node. A case without a way is divided as the others
    are, or takes the largest branch if the parts would be too many and too light to matter.
    """
    sources, children, is_lost = np.arange(len(rows)), firsts + ways, ways < 0
    if not is_lost.any():
        return sources, children, parts
    known, lost = np.flatnonzero(~is_lost), np.flatnonzero(is_lost)
    weights = parts[known] * (1 if training.weights is None else training.weights[rows[known]])
    weights = np.bincount(children[known], weights, (firsts + fans).max()) + 1e-300
    totals, largest = np.zeros(len(weights)), np.zeros(len(weights), np.intp)
    for first, at in zip(*np.unique(firsts[lost], return_index=True), strict=True):
        own = weights[first : first + fans[lost[at]]]
        totals[first], largest[first] = own.sum(), first + own.argmax()
    lightest = max(_LIGHTEST_PART, training.features.size / _MOST_CELLS)
    is_divided = is_lost & (parts >= lightest * fans)
    children = np.where(is_divided, firsts, np.where(is_lost, largest[firsts], children))
    copies = np.where(is_divided, fans, 1)
    sources, children = np.repeat(sources, copies), spans(children, copies)
    parts, shared = parts[sources], np.flatnonzero(is_divided[sources])
    parts[shared] *= weights[children[shared]] / totals[firsts[sources[shared]]]
    return sources, children, parts


class Grower:
    """Grows any number of trees on the same inputs."""

    def __init__(self, training: TrainingData) -> None:
        count, width = training.features.shape
        order, codes = np.empty((2, width, count), np.int32)

        def rank(field: int) -> np.ndarray:
            column = np.fmax(training.features[:, field], -np.inf)  # which takes NaN's place
            order[field] = column.argsort()
            column = column[order[field]]
            is_new = np.append(column[0] > -np.inf, column[1:] != column[:-1])
            codes[field] = is_new.cumsum() - 1
            return column[is_new]

        self.distinct = each_column(rank, range(width), count)
        self._values = np.concatenate([*self.distinct, [0.0]])
        self._value_at = np.cumsum([0, *map(len, self.distinct)])
        self._is_set = unordered(training)
        self._most_values = int(np.diff(self._value_at)[self._is_set].max(initial=0)) + 1
        self._all = _Level(np.arange(count), np.ones(count), np.array([0, count]), order, codes)
        whole = np.arange(count + 1.0)
        self._x_log_x = whole * np.log2(whole.clip(1))

    def grow(
        self, training: TrainingData, rows: np.ndarray, growth: Growth, check: Callable[[], None]
    ) -> Tree:
        """A tree on these rows, which rise. Its counts and values are yet to be filled in."""
        made: dict[str, list[np.ndarray]] = defaultdict(list)
        level, count, sizes = self._all, 1, training.row_cases
        sources, nodes, parts = rows, np.zeros(len(rows), np.intp), np.ones(len(rows))
        total = float(training.row_weights[rows].sum())
        tries_gaps = np.full((len(self.distinct), 1), growth.gap_branches)  # field by node
        for depth in range(growth.max_depth + 1):
            check()
            rows = level.rows[sources]
            is_open = np.bincount(nodes, parts * sizes[rows], count) >= 2 * growth.min_leaf - 1e-9
            is_open &= _is_mixed(training.targets[rows], nodes, count) & (depth < growth.max_depth)
            made["fan"].append(fan := np.zeros(count, np.int32))
            made["gap"].append(gap := np.zeros(count, np.int32))
            if not is_open.any():
                break
            if not is_open.all():
                kept = np.flatnonzero(is_open[nodes])
                sources, rows, parts = sources[kept], rows[kept], parts[kept]
                nodes = (is_open.cumsum() - 1)[nodes[kept]]
            level = _dealt(level, sources, nodes, rows, parts)
            rows, parts, lengths = level.rows, level.parts, np.diff(level.starts)
            cases = _cases(training, rows, parts, sizes)
            weights = np.add.reduceat(cases[:, 2], level.starts[:-1])
            tries_gaps = np.ascontiguousarray(tries_gaps[:, is_open])
            ways, found = self._search(level, cases, tries_gaps, max(training.classes, 1), growth)
            merits, figures = growth.judge(found, weights, total)
            ranking = np.argsort(-merits.round(12), axis=0, kind="stable")[:MOST_TRIALS]
            if not len(chosen := np.flatnonzero(merits.max(axis=0) > 0)):
                break
            made["trials"].append(self._trials(level, ranking[:, chosen], chosen, found, figures))
            case_ways, fans, gaps = self._split(
                level, ways, chosen, ranking[0, chosen], made, growth
            )
            splitting = np.flatnonzero(is_open)[chosen]
            fan[splitting], gap[splitting] = fans, gaps
            fans = fan[is_open]
            # Gaps that were divided would always stand out from the values that were sorted.
            tries_gaps[ranking[0, chosen], chosen] &= gaps != SPREAD
            tries_gaps = tries_gaps.repeat(fans, axis=1)
            going = spans(level.starts[chosen], lengths[chosen])
            nodes, count = np.repeat(chosen, lengths[chosen]), int(fans.sum())
            own = (fans.cumsum() - fans)[nodes], case_ways[going], fans[nodes]
            sources, nodes, parts = divided(training, rows[going], parts[going], *own)
            sources = going[sources]
        return _tree(made, max(training.classes, 1))

    def _search(
        self, level: _Level, cases: np.ndarray, tries_gaps: np.ndarray, width: int, growth: Growth
    ) -> tuple[np.ndarray, np.ndarray]:
        from ponkan.nodes.algorithms.trees.loops import SPARE_TALLIES, search

        ways, most = np.empty(level.order.shape, np.int16), self._most_values
        found = np.zeros((len(ways), len(level.starts) - 1, 4))
        rule = growth.method, float(growth.min_leaf), self._x_log_x

        def work(own: slice) -> None:
            tallies = np.empty((SPARE_TALLIES + most, width + 2))
            room = tallies, np.zeros(most, np.intp), np.empty(most, np.intp), np.empty(most)
            fields = level.order[own], level.codes[own], self._is_set[own], tries_gaps[own]
            search(level.starts, *fields, cases, rule, room, ways[own], found[own])

        _by_fields(work, level.order)
        return ways, found

    def _thresholds(self, level: _Level, fields: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Between the value at each place and the next."""
        pair = places, np.minimum(places + 1, level.starts[-1] - 1)
        return between(
            *(self._values[self._value_at[fields] + level.codes[fields, p]] for p in pair)
        )

    def _trials(
        self,
        level: _Level,
        fields: np.ndarray,
        nodes: np.ndarray,
        found: np.ndarray,
        figures: list[np.ndarray],
    ) -> np.ndarray:
        from ponkan.nodes.algorithms.trees.loops import GAIN, PLACE

        places = found[fields, nodes, PLACE].astype(np.intp)
        cuts = self._thresholds(level, fields, level.starts[nodes] + places.clip(0))
        cuts[(places < 0) | (places + 1 == np.diff(level.starts)[nodes])] = np.nan
        tried = np.where(found[fields, nodes, GAIN] < 0, -1, fields)
        return np.stack([tried, cuts, *(each[fields, nodes] for each in figures)]).T

    def _split(
        self,
        level: _Level,
        ways: np.ndarray,
        nodes: np.ndarray,
        fields: np.ndarray,
        made: dict[str, list[np.ndarray]],
        growth: Growth,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Notes these nodes' tests. Returns each case's way, and each node's fan and gap."""
        from ponkan.nodes.algorithms.trees.loops import MANY_WAYS

        lengths, width = np.diff(level.starts)[nodes], level.starts[-1]
        cells = spans(fields * width + level.starts[nodes], lengths)
        codes, ways, ends = level.codes.take(cells), ways.take(cells), lengths.cumsum()
        case_ways = np.empty(width, np.intp)
        case_ways[level.order.take(cells)] = ways
        is_set, firsts = self._is_set[fields], ends - lengths
        is_edge = np.append(ways[1:] != ways[:-1], True)
        is_edge[:-1] |= np.repeat(is_set, lengths)[:-1] & (codes[1:] != codes[:-1])
        is_edge[ends - 1] = True
        at = np.flatnonzero(is_edge & (codes >= 0))
        test = ends.searchsorted(at, "right")
        cuts = self._thresholds(level, fields[test], cells[at] % width)
        cuts[at + 1 == ends[test]] = ABOVE_ALL
        listed = self._values[self._value_at[fields[test]] + codes[at]]
        made["edges"].append(np.where(is_set[test], listed, cuts))
        made["ways"].append(ways[at])
        made["lengths"].append(np.bincount(test))
        made["field"].append(fields)
        made["is_set"].append(is_set)
        unmet = np.full(len(nodes), SPREAD)
        if growth.method < MANY_WAYS:  # where none were met, gaps follow the crowd
            unmet = 2 * np.add.reduceat(ways, firsts, dtype=np.intp) > lengths
        gaps = np.where(codes[firsts] < 0, ways[firsts], unmet)
        return case_ways, np.maximum.reduceat(ways, firsts) + 1, gaps


def _cases(
    training: TrainingData, rows: np.ndarray, parts: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """As `loops` takes them."""
    cases, targets = np.zeros((len(rows), 4)), training.targets[rows]
    weights = parts if training.weights is None else parts * training.weights[rows]
    if training.classes:
        cases[:, 0] = targets
    cases[:, 1] = weights if training.classes else weights * targets
    cases[:, 2], cases[:, 3] = weights, parts * sizes[rows]
    return cases


def _is_mixed(targets: np.ndarray, nodes: np.ndarray, count: int) -> np.ndarray:
    any_one = np.zeros(count, targets.dtype)
    any_one[nodes] = targets
    return np.bincount(nodes, targets != any_one[nodes], count) > 0


def _dealt(
    level: _Level, sources: np.ndarray, nodes: np.ndarray, rows: np.ndarray, parts: np.ndarray
) -> _Level:
    """The next level, whose cases are copies of these `sources`, which rise."""
    from ponkan.nodes.algorithms.trees.loops import deal, line_up

    starts, copies = np.append(0, np.bincount(nodes).cumsum()), np.empty(len(rows), np.intp)
    links = np.full((len(level.rows) + np.count_nonzero(np.diff(sources) == 0), 3), -1, np.int32)
    line_up(sources, nodes, starts.copy(), links, copies)
    order, codes = np.empty((2, len(level.order), len(rows)), np.int32)

    def work(own: slice) -> None:
        cursors = np.empty(len(starts) - 1, np.intp)
        deal(level.order[own], level.codes[own], links, starts, cursors, order[own], codes[own])

    _by_fields(work, level.order)
    return _Level(rows[copies], parts[copies], starts, order, codes)


def _by_fields(work: Callable[[slice], None], order: np.ndarray) -> None:
    fields, cases = order.shape
    shares = min(fields, core_count()) if cases >= LONG_COLUMN else 1
    ends = (fields * share // shares for share in range(shares + 1))
    each_column(work, starmap(slice, pairwise(ends)), cases)


def _tree(made: dict[str, list[np.ndarray]], columns: int) -> Tree:
    if not made["field"]:
        return Tree.of([None], columns)
    arrays = {name: np.concatenate(pieces) for name, pieces in made.items()}
    edge_at, inner = np.append(0, arrays.pop("lengths").cumsum()), arrays["fan"] > 0
    return Tree.from_arrays(
        1.0,
        test=np.where(inner, inner.cumsum() - 1, -1),
        rows=np.zeros(len(inner)),
        counts=np.zeros((len(inner), columns)),
        values=np.zeros((len(inner), columns)),
        surrogate=np.full(len(edge_at) - 1, -1),
        edge_at=edge_at,
        **arrays,
    )
