"""Learning after every small batch of records, by AdamW.

The unit arrays have one row for each record of a batch. A number's error is half its squared
miss; a class's error is minus the log of its probability, the softmax over the valid codes.
"""

import math
from typing import Any

from ponkan.nodes.learn.kernels.activations import activate, exp, slope
from ponkan.nodes.learn.kernels.compiling import helper, kernel
from ponkan.nodes.learn.kernels.lanes import (
    flush_denormals,
    larger,
    largest,
    load,
    load_one,
    restore_float_mode,
    spread,
    sqrt,
    store,
    total,
)
from ponkan.nodes.learn.workspace import LANES, Floats, Integers

_MEAN_MEMORY = 0.9
_SQUARE_MEMORY = 0.999


@helper
def _multiply(
    left: Floats,
    left_at: tuple[int, int, int],
    right: Floats,
    right_at: tuple[int, int],
    product: Floats,
    product_at: tuple[int, int],
    shape: tuple[int, int, int],
) -> None:
    """product = left × right, a tile of four rows by two lane groups at a time.

    Each `_at` is a start and the step between rows. `left` also has a step between columns, so
    it can be read transposed. A tile at an edge repeats the last row or group.
    """
    rows, depth, width = shape
    left_start, left_row, left_column = left_at
    for r0 in range(0, rows, 4):
        r1, r2, r3 = min(r0 + 1, rows - 1), min(r0 + 2, rows - 1), min(r0 + 3, rows - 1)
        for first in range(0, width, 2 * LANES):
            second = min(first + LANES, width - LANES)
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = spread(0.0)
            here, there = left_start, right_at[0]
            for _ in range(depth):
                a, b = load(right, there + first), load(right, there + second)
                factor = load_one(left, here + r0 * left_row)
                a0, b0 = a0 + factor * a, b0 + factor * b
                factor = load_one(left, here + r1 * left_row)
                a1, b1 = a1 + factor * a, b1 + factor * b
                factor = load_one(left, here + r2 * left_row)
                a2, b2 = a2 + factor * a, b2 + factor * b
                factor = load_one(left, here + r3 * left_row)
                a3, b3 = a3 + factor * a, b3 + factor * b
                here, there = here + left_column, there + right_at[1]
            start, step = product_at
            store(product, start + r0 * step + first, a0)
            store(product, start + r0 * step + second, b0)
            store(product, start + r1 * step + first, a1)
            store(product, start + r1 * step + second, b1)
            store(product, start + r2 * step + first, a2)
            store(product, start + r2 * step + second, b2)
            store(product, start + r3 * step + first, a3)
            store(product, start + r3 * step + second, b3)


@helper
def _forward(layers: Any, live: Floats, weights: Floats, outputs: Floats, count: int) -> None:
    """Fill in each hidden layer's outputs O, and the last layer's adders U."""
    stride = outputs.shape[1]
    for index in range(len(layers)):
        layer = layers[index]
        units, width, activation = layer.units, layer.width, layer.activation
        _multiply(
            outputs,
            (layer.below, stride, 1),
            weights,
            (layer.weights, width),
            outputs,
            (units, stride),
            (count, layer.inputs, width),
        )
        for unit in range(0, width, LANES):
            bias = load(weights, layer.weights + layer.inputs * width + unit)
            alive = load(live, units + unit)
            for record in range(count):
                at = record * stride + units + unit
                value = load(outputs, at) + bias
                if index < len(layers) - 1:
                    value = activate(activation, value) * alive
                store(outputs, at, value)


@helper
def _class_error(
    group: Any, codes: Floats, odds: Floats, outputs: Floats, deltas: Floats, at: int
) -> float:
    """Turn one target's code, found in `deltas`, into δ = code − expected code."""
    classes, size = group.classes, group.size
    peak = spread(-1e30)
    for lane in range(0, classes, LANES):
        score = load(codes, group.codes + size * classes + lane)
        for unit in range(size):
            score += load_one(outputs, at + unit) * load(codes, group.codes + unit * classes + lane)
        store(odds, lane, score)
        peak = larger(peak, score)
    top = largest(peak)
    mass = spread(0.0)
    for lane in range(0, classes, LANES):
        store(odds, lane, exp(load(odds, lane) - top))
        mass += load(odds, lane)
    whole = total(mass)
    error = top + math.log(whole)
    for unit in range(size):
        mass = spread(0.0)
        for lane in range(0, classes, LANES):
            mass += load(odds, lane) * load(codes, group.codes + unit * classes + lane)
        error -= deltas.flat[at + unit] * outputs.flat[at + unit]
        deltas.flat[at + unit] -= total(mass) / whole
    return error


@helper
def _backward(
    layers: Any,
    live: Floats,
    weights: Floats,
    outputs: Floats,
    deltas: Floats,
    descent: Floats,
    turned: Floats,
    count: int,
) -> None:
    """Sum O·δ over the batch for every weight, passing δ back layer by layer."""
    stride = outputs.shape[1]
    for index in range(len(layers) - 1, -1, -1):
        layer = layers[index]
        units, width, start = layer.units, layer.width, layer.weights
        _multiply(
            outputs,
            (layer.below, 1, stride),
            deltas,
            (units, stride),
            descent,
            (start, width),
            (layer.inputs, count, width),
        )
        for unit in range(0, width, LANES):
            bias = spread(0.0)
            for record in range(count):
                bias += load(deltas, record * stride + units + unit)
            store(descent, start + layer.inputs * width + unit, bias)
        if index == 0:
            break
        under = layers[index - 1]
        for unit in range(layer.size):
            for source in range(layer.inputs):
                turned[unit, source] = weights[start + source * width + unit]
        _multiply(
            deltas,
            (units, stride, 1),
            turned,
            (0, turned.shape[1]),
            deltas,
            (under.units, stride),
            (count, layer.size, under.width),
        )
        activation = under.activation
        for unit in range(under.units, under.units + under.width, LANES):
            alive = load(live, unit)
            for record in range(count):
                at = record * stride + unit
                store(deltas, at, load(deltas, at) * slope(activation, load(outputs, at)) * alive)


@helper
def _adam_step(
    weights: Floats,
    descent: Floats,
    memory: Floats,
    step: int,
    count: int,
    rate: float,
    decay: float,
    averaging: float,
) -> None:
    """`memory` holds three rows: the descent's mean, its mean square, and the averaged weights."""
    size, age = len(weights), float(step)
    pace = spread(rate * math.sqrt(1 - _SQUARE_MEMORY**age) / (1 - _MEAN_MEMORY**age))
    # Early on, the average forgets faster, so that the random start leaves no trace in it.
    blend = spread(max(averaging, 4 / (step + 3)))
    kept, share = spread(1 - rate * decay), spread(1 / count)
    for at in range(0, size, LANES):
        pull = load(descent, at) * share
        mean = load(memory, at) * _MEAN_MEMORY + pull * (1 - _MEAN_MEMORY)
        square = load(memory, size + at) * _SQUARE_MEMORY + pull * pull * (1 - _SQUARE_MEMORY)
        weight = load(weights, at) * kept + pace * mean / (sqrt(square) + 1e-8)
        average = load(memory, 2 * size + at)
        store(memory, at, mean)
        store(memory, size + at, square)
        store(memory, 2 * size + at, average + (weight - average) * blend)
        store(weights, at, weight)


@kernel
def run_batches(
    inputs: Floats,
    targets: Floats,
    rows: Integers,
    layers: Any,
    live: Floats,
    groups: Any,
    codes: Floats,
    weights: Floats,
    outputs: Floats,
    deltas: Floats,
    descent: Floats,
    memory: Floats,
    turned: Floats,
    odds: Floats,
    steps_done: int,
    learn: bool,
    rate: float,
    decay: float,
    averaging: float,
) -> float:
    """Present `rows` in batches, and return the sum of their errors."""
    mode = flush_denormals()
    batch, stride = outputs.shape
    last = layers[len(layers) - 1].units
    error = 0.0
    for first in range(0, len(rows), batch):
        count = min(batch, len(rows) - first)
        for record in range(count):
            row = rows[first + record]
            for column in range(inputs.shape[1]):
                outputs[record, column] = inputs[row, column]
            for column in range(targets.shape[1]):
                deltas[record, last + column] = targets[row, column]
        _forward(layers, live, weights, outputs, count)
        for index in range(len(groups)):
            group = groups[index]
            for record in range(count):
                at = record * stride + last + group.first
                if group.classes:
                    error += _class_error(group, codes, odds, outputs, deltas, at)
                else:
                    deltas.flat[at] -= outputs.flat[at]
                    error += 0.5 * deltas.flat[at] * deltas.flat[at]
        if learn:
            steps_done += 1
            _backward(layers, live, weights, outputs, deltas, descent, turned, count)
            _adam_step(weights, descent, memory, steps_done, count, rate, decay, averaging)
    restore_float_mode(mode)
    return error
