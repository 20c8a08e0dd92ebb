"""A Kohonen map: a grid of units, on which neighbours come to stand for similar records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from ponkan.nodes.algorithms.neural.layout import Floats, Integers, zeros
from ponkan.nodes.algorithms.neural.network import Matrix

_WEIGHTS_PER_SLICE = 50_000_000  # weights visited in one kernel call: some tens of milliseconds
_ROWS_SAMPLED = 1000
_FAR_AWAY = 1e9
_LAST_SHARE = 0.01  # of its start, where an exponential decay to 0 ends


@dataclass(frozen=True)
class Phase:
    """A phase of training: its starting neighbourhood radius and η, and its length."""

    radius: int
    rate: float
    cycles: int


@dataclass(frozen=True, eq=False)
class Map:
    """`weights` has a row for each input, and unit X, Y in column Y · width + X."""

    width: int
    weights: Matrix

    @property
    def height(self) -> int:
        return int(self.weights.shape[1] // self.width)

    def winners(self, inputs: Matrix) -> Integers:
        # The squared distances, less the record's own length, which is the same for all.
        pulls, lengths = self._terms
        partial = inputs @ pulls
        partial += lengths
        return partial.argmin(axis=1)

    @cached_property
    def _terms(self) -> tuple[Matrix, Matrix]:
        return -2 * self.weights, np.square(self.weights).sum(axis=0)

    def u_matrix(self) -> Matrix:
        """Each unit's mean distance from the up to eight around it."""
        grid = self.weights.T.reshape(self.height, self.width, -1)
        framed = np.pad(grid, ((1, 1), (1, 1), (0, 0)), constant_values=np.nan)
        distances = [
            np.linalg.norm(framed[y : y + self.height, x : x + self.width] - grid, axis=2)
            for y, x in product(range(3), repeat=2)
            if (y, x) != (1, 1)
        ]
        return np.nanmean(distances, axis=0).ravel()


def schedule(first: Phase, second: Phase, exponential: bool) -> list[tuple[int, float]]:
    """Each cycle's radius and η.

    Phase 1 shrinks the radius to phase 2's plus one, and η to phase 2's. Phase 2 shrinks the
    radius to 1, and η towards 0. A radius that starts below its goal stays.
    """
    steps: list[tuple[int, float]] = []
    last_rate = second.rate * _LAST_SHARE if exponential else 0.0
    for phase, radius, rate in ((first, second.radius + 1, second.rate), (second, 1, last_rate)):
        space = np.geomspace if exponential else np.linspace
        rates = space(phase.rate, rate, phase.cycles, endpoint=False)
        radii = np.linspace(phase.radius, min(radius, phase.radius), phase.cycles).round()
        steps += zip(radii.astype(int).tolist(), rates.tolist(), strict=True)
    return steps


def starting_map(inputs: Floats, width: int, height: int, random: np.random.Generator) -> Map:
    """Spread over the plane in which the records vary most; a random start often stays twisted."""
    sample = inputs[random.permutation(len(inputs))[:_ROWS_SAMPLED]].astype(np.float64)
    mean = sample.mean(axis=0)
    sample -= mean
    plane = random.normal(size=(inputs.shape[1], 2))
    for _step in range(8):  # each step turns it closer to the first two principal components
        plane = np.linalg.qr(sample.T @ (sample @ plane))[0]
    plane = plane * (sample @ plane).std(axis=0)
    y, x = np.divmod(np.arange(width * height), width)
    sides = [(2 * x + 1) / width - 1, (2 * y + 1) / height - 1][:: 1 if width >= height else -1]
    return Map(width, mean[:, None] + plane @ np.array(sides[: plane.shape[1]]))


def train_map(
    inputs: Floats,
    start: Map,
    steps: Sequence[tuple[int, float]],
    shuffle: np.random.Generator | None,
    watch: Callable[[list[float]], bool] = lambda _distances: False,
    sizes: Sequence[int] = (),
) -> tuple[Map, list[float]]:
    """The map, and each whole cycle's mean distance from a record to its winner.

    `watch` is often shown those distances, and returns True to stop. A cycle presents every
    record, or as many drawn at random as `sizes` says for it.
    """
    from ponkan.nodes.algorithms.neural.kernels.kohonen import BLOCK, run_map

    inputs = np.require(inputs, np.float32, ["C", "W"])
    size, count = start.weights.shape
    if inputs.shape[1] != size:
        raise ValueError("The map does not match the inputs in shape.")
    units = -(-count // BLOCK) * BLOCK
    weights, places, squares = zeros(size, units), zeros(3, units), zeros(units)
    weights[:, count:] = places[:2, count:] = _FAR_AWAY
    weights[:, :count] = start.weights
    places[1, :count], places[0, :count] = np.divmod(np.arange(count), start.width)
    places[2] = np.arange(units)

    every = np.arange(len(inputs), dtype=np.int64)
    at_once = max(1, _WEIGHTS_PER_SLICE // weights.size)
    distances: list[float] = []
    stopped = False
    for cycle, (radius, rate) in enumerate(steps):
        rows = every
        if shuffle is not None and sizes and sizes[cycle] < len(every):
            rows = shuffle.choice(len(every), sizes[cycle], replace=False)
        elif shuffle is not None:
            shuffle.shuffle(rows)
        # Units that always moved together would become one, so a narrow grid limits the radius.
        radii = tuple(min(radius, (side - 1) // 2) for side in (start.width, start.height))
        total = 0.0
        for first in range(0, len(rows), at_once):
            if stopped := bool(first or distances) and watch(distances):
                break
            some = rows[first : first + at_once]
            total += run_map(inputs, some, weights, places, squares, start.width, radii, rate)
        if stopped:
            break
        distances.append(total / len(rows))
    return Map(start.width, weights[:, :count].astype(np.float64)), distances
