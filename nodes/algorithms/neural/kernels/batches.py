"""Learning after every small batch of records, by AdamW. Hidden units are ReLU.

`outputs` and `deltas` have a row for each record of a batch. `features`, which feed the first
layer, have a column for each. The weights end with a gain for each feature.

Losses are worked out for eight records side by side. `scratch` then holds one lane group for each
of a target's net inputs U, each unit's target value t, each unit's output O, and each class.
"""

import math
from typing import Any

from ponkan.nodes.algorithms.neural.kernels.activations import exp
from ponkan.nodes.algorithms.neural.kernels.compiling import helper, kernel
from ponkan.nodes.algorithms.neural.kernels.forward import forward
from ponkan.nodes.algorithms.neural.kernels.lanes import (
    exponent,
    fetch_row,
    flush_denormals,
    get,
    larger,
    load,
    load_one,
    power_of_two,
    put,
    restore_float_mode,
    smaller,
    spread,
    sqrt,
    store,
    total,
    turn,
)
from ponkan.nodes.algorithms.neural.kernels.products import GATED, PLAIN, multiply
from ponkan.nodes.algorithms.neural.layout import (
    FLAG,
    LANES,
    NUMBER,
    SHARPNESSES,
    Floats,
    Integers,
)


@helper
def _log(x: Any) -> Any:
    twos = exponent(x)
    rest = x * power_of_two(0.0 - twos)
    z = (rest - 1.0) / (rest + 1.0)
    s = z * z
    series = 2.0 + s * (2 / 3 + s * (2 / 5 + s * (2 / 7 + s * (2 / 9 + s * (2 / 11)))))
    return twos * 0.6931471805599453 + z * series


@helper
def _flag(scratch: Floats, sharpness: Any) -> Any:
    """One sigmoid unit that answers yes or no."""
    net_input = load(scratch, 0) * sharpness
    top = larger(0.0, net_input)
    yes, no = exp(net_input - top), exp(0.0 - top)
    store(scratch, 2 * LANES, yes / (yes + no))
    return top - net_input * load(scratch, LANES) + _log(yes + no)


@helper
def _joint(target: Any, ones: Integers, scratch: Floats, sharpness: Any) -> Any:
    """The softmax over the valid codes. `ones` lists the class and unit of each 1 in them."""
    span = target.size * LANES
    first, last = 3 * span, 3 * span + target.classes * LANES
    for at in range(2 * span, last, LANES):
        store(scratch, at, spread(0.0))
    for one in range(target.first_one, target.last_one):
        at = first + ones[one, 0] * LANES
        store(scratch, at, load(scratch, at) + load(scratch, ones[one, 1] * LANES) * sharpness)
    peak, mass = spread(-1e30), spread(0.0)
    for at in range(first, last, LANES):
        peak = larger(peak, load(scratch, at))
    for at in range(first, last, LANES):
        store(scratch, at, exp(load(scratch, at) - peak))
        mass += load(scratch, at)
    share = 1.0 / mass
    for one in range(target.first_one, target.last_one):
        at = 2 * span + ones[one, 1] * LANES
        store(scratch, at, load(scratch, at) + load(scratch, first + ones[one, 0] * LANES) * share)
    for at in range(0, span, LANES):
        peak -= load(scratch, at) * sharpness * load(scratch, span + at)
    return peak + _log(mass)


@helper
def judge(
    target: Any,
    ones: Integers,
    codes: Floats,
    labels: Floats,
    weights: Floats,
    outputs: Floats,
    deltas: Floats,
    scratch: Floats,
    place: tuple[int, int, int],
    smoothing: float,
    errors: Any,
) -> None:
    """Set δ = t − O for a batch, and add its errors to `errors`, one for each sharpness tried.

    `labels` has each record's number or class, and `weights` its case weight, or 0 past the end.
    """
    start, stride, count = place
    size, span = target.size, target.size * LANES
    for first in range(0, count, LANES):
        records = min(LANES, count - first)
        for record in range(LANES):
            row = first + min(record, records - 1)
            label = get(labels, row)
            code = 0 if target.kind == NUMBER else target.codes + int(label) * size
            for unit in range(size):
                value = label if target.kind == NUMBER else get(codes, code + unit)
                put(scratch, unit * LANES + record, get(outputs, start + row * stride + unit))
                put(scratch, span + unit * LANES + record, value)

        weight = load(weights, first)
        for trial in range(len(errors)):
            sharpness = spread(SHARPNESSES[trial])
            if target.kind == NUMBER:
                miss = load(scratch, span) - load(scratch, 0)
                store(scratch, 2 * span, load(scratch, 0))
                error = 0.5 * miss * miss
            elif target.kind == FLAG:
                error = _flag(scratch, sharpness)
            else:
                error = _joint(target, ones, scratch, sharpness)
            errors[trial] += total(error * weight)

        for unit in range(size):
            at = span + unit * LANES
            wanted = load(scratch, at)
            if target.kind != NUMBER:
                # The row after the last class's code is the mean code.
                mean = get(codes, target.codes + target.classes * size + unit)
                wanted += (mean - wanted) * smoothing
            store(scratch, at, (wanted - load(scratch, span + at)) * weight)
            for record in range(records):
                put(deltas, start + (first + record) * stride + unit, get(scratch, at + record))


_MEAN_MEMORY = 0.9
_MOST_FETCHED = 512  # along longer rows, the processor looks ahead by itself


@helper
def _starts(rows: Integers, first: int, columns: int) -> tuple[int, ...]:
    """Where eight records begin. The last one stands in for any beyond it."""

    def start(record: int) -> int:
        return rows[min(first + record, len(rows) - 1)] * columns

    return start(0), start(1), start(2), start(3), start(4), start(5), start(6), start(7)


@helper
def _present(
    inputs: Floats,
    rows: Integers,
    segments: Any,
    gains: Floats,
    features: Floats,
    scratch: Floats,
) -> None:
    """Turn records into features, eight at a time."""
    columns, pitch = inputs.shape[1], features.shape[1]
    for first in range(0, len(rows), LANES):
        if columns <= _MOST_FETCHED:
            for ahead in range(first + LANES, min(first + 2 * LANES, len(rows))):
                fetch_row(inputs, rows[ahead])
        starts = _starts(rows, first, columns)
        if columns < LANES:
            for record, start in enumerate(starts):
                for column in range(columns):
                    put(scratch, column * LANES + record, get(inputs, start + column))
        else:
            for left in range(0, columns, LANES):
                column = min(left, columns - LANES)  # the last square may overlap the one before
                turn(inputs, column, starts, scratch, column * LANES)
        level = spread(0.0)
        for index in range(len(segments)):
            segment = segments[index]
            value = smaller(
                segment.high, larger(segment.low, load(scratch, segment.source * LANES))
            )
            level += (value - segment.centre) * segment.slope
            if segment.is_last:
                store(
                    features,
                    segment.feature * pitch + first,
                    level * load_one(gains, segment.feature),
                )
                level = spread(0.0)


@helper
def _backward(
    layers: Any,
    weights: Floats,
    features: Floats,
    outputs: Floats,
    deltas: Floats,
    descent: Floats,
    panel: Floats,
    count: int,
) -> None:
    """Sum O·δ over the batch for every weight, passing δ back layer by layer."""
    pitch, stride = features.shape[1], outputs.shape[1]
    for index in range(len(layers) - 1, -1, -1):
        layer = layers[index]
        width, start, own = layer.width, layer.weights, (deltas, layer.units, stride, 1)
        below = (outputs, layer.below, 1, stride) if index else (features, 0, pitch, 1)
        sums = (descent, start, width, 1)
        multiply(below, own, sums, (layer.inputs, count, width, 0, PLAIN), outputs, panel)
        for unit in range(0, width, LANES):
            bias = spread(0.0)
            for record in range(count):
                bias += load(deltas, record * stride + layer.units + unit)
            store(descent, start + layer.inputs * width + unit, bias)
        if index:
            turned, blame = (weights, start, 1, width), (deltas, layer.below, stride, 1)
            job = (count, layer.size, layers[index - 1].width, 0, GATED)
            multiply(own, turned, blame, job, outputs, panel)


@helper
def _gain_descent(layer: Any, weights: Floats, descent: Floats, gains: int) -> None:
    """A gain scales a row of weights, so its descent follows from theirs."""
    for feature in range(layer.inputs):
        pull = spread(0.0)
        for at in range(feature * layer.width, (feature + 1) * layer.width, LANES):
            pull += load(weights, at) * load(descent, at)
        gain = get(weights, gains + feature)
        put(descent, gains + feature, total(pull) * gain / (gain * gain + 1e-20))


@helper
def _adam_step(
    weights: Floats, descent: Floats, memory: Floats, tuning: Any, gains: int, step: int, count: int
) -> None:
    """`memory` holds three rows: the descent's mean, its mean square, and the averaged weights."""
    size, age = len(weights), float(step)
    unbiased = math.sqrt(1 - tuning.square_memory**age) / (1 - _MEAN_MEMORY**age)
    # Early on, the average forgets faster, so that the random start leaves no trace in it.
    blend = spread(max(tuning.averaging, 4 / (step + 3)))
    share, fresh = spread(1 / count), spread(1 - tuning.square_memory)
    for start, stop, rate, decay, lasso in (
        (0, gains, tuning.rate, tuning.decay, tuning.lasso),
        (gains, size, tuning.rate * tuning.gain_pace, tuning.gain_decay, tuning.gain_lasso),
    ):
        pace, kept, toll = spread(rate * unbiased), spread(1 - rate * decay), spread(rate * lasso)
        for at in range(start, stop, LANES):
            pull = load(descent, at) * share
            mean = load(memory, at) * _MEAN_MEMORY + pull * (1 - _MEAN_MEMORY)
            square = load(memory, size + at)
            square += (pull * pull - square) * fresh
            weight = load(weights, at) * kept + pace * mean / (sqrt(square) + 1e-8)
            weight -= smaller(toll, larger(0.0 - toll, weight))
            average = load(memory, 2 * size + at)
            store(memory, at, mean)
            store(memory, size + at, square)
            store(memory, 2 * size + at, average + (weight - average) * blend)
            store(weights, at, weight)


@kernel
def run_batches(
    layers: Any,
    segments: Any,
    targets: Any,
    ones: Integers,
    codes: Floats,
    features: Floats,
    outputs: Floats,
    deltas: Floats,
    gathered: Floats,
    panel: Floats,
    scratch: Floats,
    descent: Floats,
    memory: Floats,
    settings: Any,
    batch: int,
    gains: int,
    weights: Floats,
    inputs: Floats,
    labels: Floats,
    case_weights: Floats,
    rows: Integers,
    errors: Any,
    steps: int,
    learn: bool,
) -> None:
    """Present `rows` in batches, and add their errors to `errors`."""
    mode = flush_denormals()
    tuning, stride, last = settings[0], outputs.shape[1], layers[len(layers) - 1].units
    own_labels, own_weights = gathered[0], gathered[1]
    for first in range(0, len(rows), batch):
        some = rows[first : first + batch]
        count = len(some)
        _present(inputs, some, segments, weights[gains:], features, scratch)
        forward(layers, weights, features, outputs, panel, count)
        for record in range(len(own_weights)):
            put(own_weights, record, get(case_weights, some[record]) if record < count else 0.0)
        for index in range(len(targets)):
            for record in range(count):
                put(own_labels, record, get(labels, some[record] * len(targets) + index))
            target = targets[index]
            place = (last + target.first, stride, count)
            judge(
                target,
                ones,
                codes,
                own_labels,
                own_weights,
                outputs,
                deltas,
                scratch,
                place,
                tuning.smoothing,
                errors,
            )
        if learn:
            steps += 1
            _backward(layers, weights, features, outputs, deltas, descent, panel, count)
            if tuning.gain_pace:
                _gain_descent(layers[0], weights, descent, gains)
            _adam_step(weights, descent, memory, tuning, gains, steps, count)
    restore_float_mode(mode)
