"""Kohonen's rule: the unit nearest to a record, and its neighbours on the grid, move towards it.

`weights` has a row for each input and a column for each unit, padded to whole `BLOCK`s with units
too far away to win. `places` has three such rows: each unit's X, its Y and its number.
"""

from typing import Any

from ponkan.nodes.algorithms.neural.kernels.compiling import helper, kernel
from ponkan.nodes.algorithms.neural.kernels.lanes import (
    ROWS_AHEAD,
    above,
    fetch_row,
    flush_denormals,
    larger,
    largest,
    load,
    load_one,
    restore_float_mode,
    smaller,
    spread,
    store,
)
from ponkan.nodes.algorithms.neural.layout import LANES, Floats, Integers

BLOCK = 3 * LANES


@helper
def _winner(inputs: Floats, record: int, weights: Floats, places: Floats, squares: Floats) -> Any:
    """The nearest unit, or the first of several as near, and its squared distance."""
    size, units = weights.shape
    least = spread(3e38)
    for first in range(0, units, BLOCK):
        a = b = c = spread(0.0)
        for column in range(size):
            x, at = load_one(inputs, record + column), column * units + first
            to_a, to_b = x - load(weights, at), x - load(weights, at + LANES)
            to_c = x - load(weights, at + 2 * LANES)
            a, b, c = a + to_a * to_a, b + to_b * to_b, c + to_c * to_c
        store(squares, first, a)
        store(squares, first + LANES, b)
        store(squares, first + 2 * LANES, c)
        least = smaller(least, smaller(a, smaller(b, c)))
    square = -largest(0.0 - least)
    number = spread(units)
    for first in range(0, units, LANES):
        further = above(load(squares, first), square)
        number = smaller(number, load(places, 2 * units + first) + further * units)
    return int(-largest(0.0 - number)), square


@helper
def _within(radius: int, steps: Any) -> Any:
    return above(radius + 0.5, larger(steps, 0.0 - steps))


@kernel
def run_map(
    inputs: Floats,
    rows: Integers,
    weights: Floats,
    places: Floats,
    squares: Floats,
    width: int,
    radii: tuple[int, int],
    rate: float,
) -> float:
    """Present `rows` in order, and return the sum of their distances from the winners.

    `radii` are the neighbourhood's along X and along Y.
    """
    mode = flush_denormals()
    size, units = weights.shape
    distances = 0.0
    for place, row in enumerate(rows):
        fetch_row(inputs, rows[min(place + ROWS_AHEAD, len(rows) - 1)])
        winner, square = _winner(inputs, row * size, weights, places, squares)
        distances += square**0.5
        x, y = load_one(places, winner), load_one(places, units + winner)
        reach = radii[0] + radii[1] * width
        for first in range(
            max(0, winner - reach) // LANES * LANES, min(units, winner + reach + 1), LANES
        ):
            across, up = load(places, first) - x, load(places, units + first) - y
            pull = _within(radii[0], across) * _within(radii[1], up) * rate
            if largest(pull) > 0:
                for column in range(size):
                    at = column * units + first
                    weight, value = load(weights, at), load_one(inputs, row * size + column)
                    store(weights, at, weight + pull * (value - weight))
    restore_float_mode(mode)
    return distances
