"""Cutting numeric inputs at their quantiles, so that a net finds thresholds and ignores skew.

A segment rises between two cuts and is flat outside them. That is the difference of two ReLU units,
so a net that learned from segments is an ordinary one with one more layer at its start.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ponkan.nodes.algorithms.coding.sparse import Units, dense
from ponkan.nodes.algorithms.neural.layout import SEGMENT
from ponkan.nodes.algorithms.neural.network import Layer, Matrix, Network

_FEWEST_SEGMENTS, _SEGMENTS_PER_INPUT = 6, 20
_SEGMENT_HEIGHT = 0.6
_MOST_SEGMENTS = 480
_MOST_INPUTS = 500  # the first layer's size grows with the square of this
_ROWS_SAMPLED = 20_000
_NARROWEST = 1e-4  # a steeper segment would magnify rounding errors
_HEADROOM = 8.0  # a standard score can fall this far below the lowest one seen
_ENDLESS = 1e30
_COMMON = 0.25  # the share of the rows from which an indicator counts in full


@dataclass(frozen=True, eq=False)
class Cuts:
    """One input's cuts, if any, and each segment's mean and share in its standardised rank."""

    floor: float
    edges: Matrix
    means: Matrix
    rank_rises: Matrix


def find_cuts(inputs: Units, random: np.random.Generator) -> list[Cuts] | None:
    """None if no input is worth cutting."""
    if inputs.shape[1] > _MOST_INPUTS:
        return None
    sample, rows = inputs, inputs.shape[0]
    if rows > _ROWS_SAMPLED:
        sample = inputs[random.choice(rows, _ROWS_SAMPLED, replace=False)]
    columns = np.sort(np.ascontiguousarray(dense(sample).T))
    numeric = np.count_nonzero(np.diff(columns), axis=1) >= 3
    if not numeric.any():
        return None
    most = np.clip(rows // 20, _FEWEST_SEGMENTS, _SEGMENTS_PER_INPUT)
    count = int(np.clip(_MOST_SEGMENTS // numeric.sum(), 2, most))
    none = np.zeros(0)
    return [
        _cut(column.astype(np.float64), count) if cut else Cuts(float(low), none, none, none)
        for column, cut, low in zip(
            columns, numeric, dense(inputs.min(axis=0)).ravel(), strict=True
        )
    ]


def _cut(ordered: Matrix, count: int) -> Cuts:
    def quantiles(values: Matrix, parts: int) -> Matrix:
        return values[np.linspace(0, len(values) - 1, parts + 1).round().astype(int)]

    edges = np.unique(ordered)
    if len(edges) > count + 1:
        edges = np.unique(quantiles(ordered, count))
        # Where one value is very common, such as 0, the cuts left over go to the other values.
        others = ordered[~np.isin(ordered, edges)]
        edges = np.union1d(edges, quantiles(others, count + 2 - len(edges))[1:-1])
    edges = edges[np.diff(edges, prepend=-np.inf) > _NARROWEST]
    means = ordered.clip(edges[:-1, None], edges[1:, None]).mean(axis=1)
    ranks = np.searchsorted(ordered, edges) + np.searchsorted(ordered, edges, "right")
    rises = np.diff(ranks) / (np.interp(ordered, edges, ranks).std() or 1)
    return Cuts(float(np.floor(ordered[0] - _HEADROOM)), edges, means, rises)


def loudness(inputs: Units) -> Matrix:
    """A factor for each input, below 1 for a rare indicator.

    Adam moves a weight that few rows bear on as fast as any other, so a net would otherwise learn
    the chance ups and downs of a set's many values before the inputs that matter.
    """
    sample = inputs[:: inputs.shape[0] // _ROWS_SAMPLED + 1]
    ones, set_at_all = (np.ravel(flags.sum(axis=0)) for flags in (sample == 1, sample != 0))
    shares = ones.clip(1) / sample.shape[0]
    return np.where(ones == set_at_all, np.sqrt(shares / _COMMON).clip(max=1), 1)


def unchanged(count: int) -> np.ndarray:
    """Segments that pass each of `count` inputs on as it is."""
    return np.array([(at, at, 1, -_ENDLESS, _ENDLESS, 0, 1) for at in range(count)], SEGMENT)


def apart(cuts: Sequence[Cuts]) -> np.ndarray:
    """Each input is a feature, and so is each of its segments."""
    segments: list[tuple[float, ...]] = []
    for source, cut in enumerate(cuts):
        segments.append((source, len(segments), 1, cut.floor, _ENDLESS, 0, 1))
        for low, high, mean in zip(cut.edges, cut.edges[1:], cut.means, strict=False):
            segments.append(
                (source, len(segments), 1, low, high, mean, _SEGMENT_HEIGHT / (high - low))
            )
    return np.array(segments, SEGMENT)


def blended(cuts: Sequence[Cuts]) -> np.ndarray:
    """One feature for each input: its value plus half its standardised rank."""
    segments: list[tuple[float, ...]] = []
    for source, cut in enumerate(cuts):
        pieces = zip(cut.edges, cut.edges[1:], cut.means, cut.rank_rises, strict=False)
        for low, high, mean, rise in pieces:
            segments.append((source, source, 0, low, high, mean, 0.5 * rise / (high - low)))
        segments.append((source, source, 1, cut.floor, _ENDLESS, 0, 1))
    return np.array(segments, SEGMENT)


def _knots(cuts: Sequence[Cuts]) -> list[tuple[int, float]]:
    return [(at, knot) for at, cut in enumerate(cuts) for knot in (cut.floor, *cut.edges.tolist())]


def cutting_layer(cuts: Sequence[Cuts]) -> Layer:
    """A ReLU unit for each cut, which says how far its input lies above it."""
    sources, knots = zip(*_knots(cuts), strict=True)
    return Layer(np.eye(len(cuts))[:, sources], np.negative(knots), "relu")


def above_cuts(network: Network, segments: np.ndarray, cuts: Sequence[Cuts] | None) -> Network:
    """A net that learned from `segments`, rewritten to read the cutting layer, or the inputs."""
    first, *rest = network.layers
    if cuts is None:
        return Network((replace(first, weights=first.weights * segments["slope"][:, None]), *rest))
    units = {knot: unit for unit, knot in enumerate(_knots(cuts))}
    weights, biases = np.zeros((len(units), len(first.biases))), first.biases.copy()
    for source, feature, _, low, high, centre, slope in segments.tolist():
        row = slope * first.weights[feature]
        biases += (low - centre) * row
        weights[units[source, low]] += row
        if (source, high) in units:
            weights[units[source, high]] -= row
    return Network((Layer(weights, biases, first.activation), *rest))
