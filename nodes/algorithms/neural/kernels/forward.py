"""The forward pass, which training in batches and all scoring share.

`features` feed the first layer, and have a column for each record. `outputs` has a row for each.
"""

from typing import Any

from ponkan.nodes.algorithms.neural.kernels.activations import activate
from ponkan.nodes.algorithms.neural.kernels.compiling import helper, kernel
from ponkan.nodes.algorithms.neural.kernels.lanes import get, load, put, store
from ponkan.nodes.algorithms.neural.kernels.products import PLAIN, RECTIFIED, multiply
from ponkan.nodes.algorithms.neural.layout import LANES, LINEAR, RELU, Floats


@helper
def forward(
    layers: Any, weights: Floats, features: Floats, outputs: Floats, panel: Floats, count: int
) -> None:
    """Fill in each layer's outputs O for `count` records. A negative `below` counts back from the
    end of the features."""
    pitch, stride = features.shape[1], outputs.shape[1]
    for index in range(len(layers)):
        layer = layers[index]
        below = (outputs, layer.below, stride, 1)
        if layer.below < 0:
            below = (features, (len(features) + layer.below) * pitch, 1, pitch)
        block, own = (weights, layer.weights, layer.width, 1), (outputs, layer.units, stride, 1)
        ending = RECTIFIED if layer.activation == RELU else PLAIN
        multiply(below, block, own, (count, layer.inputs, layer.width, 1, ending), outputs, panel)
        if layer.activation not in (LINEAR, RELU):
            for row in range(layer.units, count * stride, stride):
                for at in range(row, row + layer.width, LANES):
                    store(outputs, at, activate(layer.activation, load(outputs, at)))


@kernel
def run_forward(
    layers: Any,
    weights: Floats,
    features: Floats,
    outputs: Floats,
    panel: Floats,
    inputs: Floats,
    last: int,
    answers: Floats,
) -> None:
    """From `inputs` to `answers`, which are the units from `last` on. Both have a column for each
    record."""
    rows, pitch, stride = inputs.shape[1], features.shape[1], outputs.shape[1]
    for first in range(0, rows, len(outputs)):
        count = min(len(outputs), rows - first)
        for unit in range(len(inputs)):
            for record in range(count):
                put(features, unit * pitch + record, get(inputs, unit * rows + first + record))
        forward(layers, weights, features, outputs, panel, count)
        for unit in range(len(answers)):
            for record in range(count):
                answer = get(outputs, record * stride + last + unit)
                put(answers, unit * rows + first + record, answer)
