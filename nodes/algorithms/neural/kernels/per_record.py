"""Learning after every record: the perceptron's delta rule, and back-propagation with momentum.

The net inputs U, outputs O, local gradients δ and weight changes of the last record stay in their
arrays, so running one record shows exactly what training computes.
"""

from typing import Any

import numpy as np

from ponkan.nodes.algorithms.neural.kernels.activations import activate, slope
from ponkan.nodes.algorithms.neural.kernels.compiling import helper, kernel
from ponkan.nodes.algorithms.neural.kernels.lanes import (
    ROWS_AHEAD,
    fetch_row,
    flush_denormals,
    load,
    load_one,
    prefetch,
    restore_float_mode,
    spread,
    store,
    total,
)
from ponkan.nodes.algorithms.neural.layout import LANES, Floats, Integers

_STRIP = 4 * LANES  # units whose sums stay in registers together


@helper
def _store_strip(array: Floats, at: int, a: Any, b: Any, c: Any, d: Any) -> None:
    store(array, at, a)
    store(array, at + LANES, b)
    store(array, at + 2 * LANES, c)
    store(array, at + 3 * LANES, d)


@helper
def _sum_inputs(
    layer: Any, weights: Floats, signals: Floats, below: int, net_inputs: Floats, unit: int
) -> None:
    """U = θ + Σ w·O from `unit` on, as four sums at once so that none waits for the one before."""
    width, biases = layer.width, layer.weights + layer.inputs * layer.width
    while unit + _STRIP <= width:
        at = biases + unit
        a, b = load(weights, at), load(weights, at + LANES)
        c, d = load(weights, at + 2 * LANES), load(weights, at + 3 * LANES)
        for source in range(layer.inputs):
            signal = load_one(signals, below + source)
            at = layer.weights + source * width + unit
            a += signal * load(weights, at)
            b += signal * load(weights, at + LANES)
            c += signal * load(weights, at + 2 * LANES)
            d += signal * load(weights, at + 3 * LANES)
        _store_strip(net_inputs, layer.units + unit, a, b, c, d)
        unit += _STRIP
    while unit < width:
        a, b, c, d = load(weights, biases + unit), spread(0.0), spread(0.0), spread(0.0)
        at, source, end = layer.weights + unit, below, below + layer.inputs
        while source + 4 <= end:
            a += load_one(signals, source) * load(weights, at)
            b += load_one(signals, source + 1) * load(weights, at + width)
            c += load_one(signals, source + 2) * load(weights, at + 2 * width)
            d += load_one(signals, source + 3) * load(weights, at + 3 * width)
            at, source = at + 4 * width, source + 4
        while source < end:
            a += load_one(signals, source) * load(weights, at)
            at, source = at + width, source + 1
        store(net_inputs, layer.units + unit, (a + b) + (c + d))
        unit += LANES


@helper
def _change(weights: Floats, changes: Floats, at: int, step: Any, momentum: Any) -> Any:
    """Δw = η·O·δ + α·Δw, given η·O·δ. Returns the new weights."""
    change = momentum * load(changes, at) + step
    weight = load(weights, at) + change
    store(changes, at, change)
    store(weights, at, weight)
    return weight


@helper
def _change_upper_layer(
    layer: Any,
    width: int,
    weights: Floats,
    changes: Floats,
    outputs: Floats,
    deltas: Floats,
    rate: Any,
    momentum: Any,
) -> None:
    """Change the weights, and leave Σ δ·w of the old ones in the deltas of the layer below."""
    at, units = layer.weights, layer.units
    for source in range(layer.below, layer.below + layer.inputs):
        push, blame = rate * load_one(outputs, source), spread(0.0)
        for unit in range(0, width, LANES):
            delta = load(deltas, units + unit)
            blame += load(weights, at + unit) * delta
            _change(weights, changes, at + unit, push * delta, momentum)
        deltas[np.uint64(source)] = total(blame)
        at += width
    for unit in range(0, width, LANES):
        _change(weights, changes, at + unit, rate * load(deltas, units + unit), momentum)


@helper
def _change_first_layer(
    layer: Any,
    weights: Floats,
    changes: Floats,
    deltas: Floats,
    inputs: Floats,
    starts: tuple[int, int],
    ahead: Floats,
    rate: Any,
    momentum: Any,
) -> None:
    """`starts` says where this record and the next begin in `inputs`.

    Most weights lie here, so while a strip's are at hand, the next record's net inputs are summed
    into `ahead`, in the same order as `_sum_inputs` would.
    """
    record, following = starts
    count, width, first, units = layer.inputs, layer.width, layer.weights, layer.units
    unit = 0
    while unit + _STRIP <= width:
        at = units + unit
        p, q = rate * load(deltas, at), rate * load(deltas, at + LANES)
        r, s = rate * load(deltas, at + 2 * LANES), rate * load(deltas, at + 3 * LANES)
        at = first + count * width + unit
        a = _change(weights, changes, at, p, momentum)
        b = _change(weights, changes, at + LANES, q, momentum)
        c = _change(weights, changes, at + 2 * LANES, r, momentum)
        d = _change(weights, changes, at + 3 * LANES, s, momentum)
        at = first + unit
        for source in range(count):
            x, then = load_one(inputs, record + source), load_one(inputs, following + source)
            a += then * _change(weights, changes, at, x * p, momentum)
            b += then * _change(weights, changes, at + LANES, x * q, momentum)
            c += then * _change(weights, changes, at + 2 * LANES, x * r, momentum)
            d += then * _change(weights, changes, at + 3 * LANES, x * s, momentum)
            at += width
        _store_strip(ahead, units + unit, a, b, c, d)
        unit += _STRIP
    while unit < width:
        p, at = rate * load(deltas, units + unit), first + unit
        for source in range(count):
            _change(weights, changes, at, load_one(inputs, record + source) * p, momentum)
            at += width
        _change(weights, changes, at, p, momentum)
        unit += LANES


@kernel
def run_records(
    inputs: Floats,
    targets: Floats,
    case_weights: Floats,
    rows: Integers,
    layers: Any,
    live: Floats,
    numeric: Floats,
    weights: Floats,
    changes: Floats,
    net_inputs: Floats,
    outputs: Floats,
    deltas: Floats,
    wanted: Floats,
    ahead: Floats,
    delta_rule: bool,
    learn: bool,
    rate: float,
    momentum: float,
) -> float:
    """Present `rows` in order, and return the sum of their errors E = ½·Σ(t − O)².

    A record's case weight multiplies its error, and so every δ.
    """
    mode = flush_denormals()
    last = layers[len(layers) - 1]
    error = 0.0
    pace, memory = spread(rate), spread(momentum)
    summed = 0  # first-layer units whose net inputs the record before has left in `ahead`
    for place in range(len(rows)):
        row, following = rows[place], rows[min(place + 1, len(rows) - 1)]
        starts = (row * inputs.shape[1], following * inputs.shape[1])
        later = rows[min(place + ROWS_AHEAD, len(rows) - 1)]
        fetch_row(inputs, later)
        fetch_row(targets, later)
        prefetch(case_weights, later)
        for column in range(targets.shape[1]):
            wanted[last.units + column] = targets[row, column]

        for index in range(len(layers)):
            layer = layers[index]
            if index == 0:
                for at in range(layer.units, layer.units + summed, LANES):
                    store(net_inputs, at, load(ahead, at))
                _sum_inputs(layer, weights, inputs, starts[0], net_inputs, summed)
            else:
                _sum_inputs(layer, weights, outputs, layer.below, net_inputs, 0)
            for at in range(layer.units, layer.units + layer.width, LANES):
                output = activate(layer.activation, load(net_inputs, at))
                if layer.number_activation != layer.activation:
                    share = load(numeric, at)
                    number = activate(layer.number_activation, load(net_inputs, at))
                    output = output * (1.0 - share) + number * share
                store(outputs, at, output * load(live, at))

        squares = spread(0.0)
        for at in range(last.units, last.units + last.width, LANES):
            miss = load(wanted, at) - load(outputs, at)
            squares += miss * miss
            if not delta_rule:
                steepness = slope(last.activation, load(outputs, at))
                if last.number_activation != last.activation:
                    share = load(numeric, at)
                    number = slope(last.number_activation, load(outputs, at))
                    steepness = steepness * (1.0 - share) + number * share
                miss *= steepness
            store(deltas, at, miss * load_one(case_weights, row))
        error += 0.5 * total(squares) * case_weights[row]
        if not learn:
            continue

        for index in range(len(layers) - 1, -1, -1):
            layer = layers[index]
            if index < len(layers) - 1:
                for at in range(layer.units, layer.units + layer.width, LANES):
                    steepness = slope(layer.activation, load(outputs, at)) * load(live, at)
                    store(deltas, at, load(deltas, at) * steepness)
            if index == 0:
                _change_first_layer(
                    layer, weights, changes, deltas, inputs, starts, ahead, pace, memory
                )
                summed = layer.width - layer.width % _STRIP
            # With the width a constant, the compiler unrolls the inner loop.
            elif layer.width == LANES:
                _change_upper_layer(layer, LANES, weights, changes, outputs, deltas, pace, memory)
            elif layer.width == _STRIP:
                _change_upper_layer(layer, _STRIP, weights, changes, outputs, deltas, pace, memory)
            else:
                width = layer.width
                _change_upper_layer(layer, width, weights, changes, outputs, deltas, pace, memory)
    restore_float_mode(mode)
    return error
