"""Learning after every record: the perceptron's delta rule, and back-propagation with momentum.

The adders U, outputs O, local gradients δ and weight changes of the last record stay in their
arrays, so running one record shows exactly what training computes.
"""

from typing import Any

from ponkan.nodes.learn.kernels.activations import activate, slope
from ponkan.nodes.learn.kernels.compiling import helper, kernel
from ponkan.nodes.learn.kernels.lanes import (
    flush_denormals,
    load,
    load_one,
    restore_float_mode,
    spread,
    store,
    total,
)
from ponkan.nodes.learn.workspace import LANES, Floats, Integers


@helper
def _add_up(layer: Any, weights: Floats, outputs: Floats, adders: Floats) -> None:
    """U = θ + Σ w·O, always as four sums at once so that none waits for the one before."""
    width, biases = layer.width, layer.weights + layer.inputs * layer.width
    unit = 0
    while unit + 4 * LANES <= width:
        at = biases + unit
        a, b = load(weights, at), load(weights, at + LANES)
        c, d = load(weights, at + 2 * LANES), load(weights, at + 3 * LANES)
        for source in range(layer.inputs):
            signal = load_one(outputs, layer.below + source)
            at = layer.weights + source * width + unit
            a += signal * load(weights, at)
            b += signal * load(weights, at + LANES)
            c += signal * load(weights, at + 2 * LANES)
            d += signal * load(weights, at + 3 * LANES)
        at = layer.units + unit
        store(adders, at, a)
        store(adders, at + LANES, b)
        store(adders, at + 2 * LANES, c)
        store(adders, at + 3 * LANES, d)
        unit += 4 * LANES
    while unit < width:
        a, b, c, d = load(weights, biases + unit), spread(0.0), spread(0.0), spread(0.0)
        at, source, end = layer.weights + unit, layer.below, layer.below + layer.inputs
        while source + 4 <= end:
            a += load_one(outputs, source) * load(weights, at)
            b += load_one(outputs, source + 1) * load(weights, at + width)
            c += load_one(outputs, source + 2) * load(weights, at + 2 * width)
            d += load_one(outputs, source + 3) * load(weights, at + 3 * width)
            at, source = at + 4 * width, source + 4
        while source < end:
            a += load_one(outputs, source) * load(weights, at)
            at, source = at + width, source + 1
        store(adders, layer.units + unit, (a + b) + (c + d))
        unit += LANES


@helper
def _change_row(
    weights: Floats,
    changes: Floats,
    at: int,
    deltas: Floats,
    units: int,
    width: int,
    push: Any,
    momentum: Any,
) -> Any:
    """Δw = η·O·δ + α·Δw for the weights out of one unit. Returns Σ δ·w of the old weights."""
    blame = spread(0.0)
    unit = 0
    while unit < width:
        weight, delta = load(weights, at + unit), load(deltas, units + unit)
        change = push * delta + momentum * load(changes, at + unit)
        store(changes, at + unit, change)
        store(weights, at + unit, weight + change)
        blame += weight * delta
        unit += LANES
    return blame


@helper
def _change_layer(
    layer: Any,
    weights: Floats,
    changes: Floats,
    outputs: Floats,
    deltas: Floats,
    rate: Any,
    momentum: Any,
) -> None:
    """Change a layer's weights, and leave Σ δ·w in the deltas of a hidden layer below it."""
    at, below, units, width = layer.weights, layer.below, layer.units, layer.width
    if below == 0:
        for source in range(layer.inputs):
            push = rate * load_one(outputs, source)
            _change_row(weights, changes, at, deltas, units, width, push, momentum)
            at += width
    else:
        for source in range(below, below + layer.inputs):
            push = rate * load_one(outputs, source)
            blame = _change_row(weights, changes, at, deltas, units, width, push, momentum)
            deltas[source] = total(blame)
            at += width
    _change_row(weights, changes, at, deltas, units, width, rate, momentum)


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
    adders: Floats,
    outputs: Floats,
    deltas: Floats,
    wanted: Floats,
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
    for row in rows:
        for column in range(inputs.shape[1]):
            outputs[column] = inputs[row, column]
        for column in range(targets.shape[1]):
            wanted[last.units + column] = targets[row, column]

        for index in range(len(layers)):
            layer = layers[index]
            _add_up(layer, weights, outputs, adders)
            for at in range(layer.units, layer.units + layer.width, LANES):
                output = activate(layer.activation, load(adders, at))
                if layer.number_activation != layer.activation:
                    share = load(numeric, at)
                    number = activate(layer.number_activation, load(adders, at))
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
            _change_layer(layer, weights, changes, outputs, deltas, spread(rate), spread(momentum))
    restore_float_mode(mode)
    return error
