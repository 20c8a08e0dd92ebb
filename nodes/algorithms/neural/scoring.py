"""Trained layers, laid out for the forward pass.

Scoring is in float64, since float32 would round an answer by more than an export may differ.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ponkan.nodes.algorithms.neural.layout import (
    ACTIVATION_CODES,
    LAYER,
    WIDEST_STRIP,
    padded,
    uneven,
    zeros,
)

Matrix = NDArray[np.float64]
# The rows and columns where weights are not zero, so that joined nets cost no more than apart.
Block = tuple[slice, slice]

_RECORDS_AT_ONCE = 96  # their units stay in the processor's cache


class Scorer:
    """Each layer is its weights, its biases, its blocks and its activation."""

    def __init__(self, layers: Sequence[tuple[Matrix, Matrix, Iterable[Block], str]]) -> None:
        table, parts = [], []
        self._inputs = self._outputs = len(layers[0][0])
        below, units, start = -self._inputs, 0, 0
        for weights, biases, blocks, activation in layers:
            if weights.shape != (self._outputs, len(biases)):
                raise ValueError("The layers do not match in shape.")
            code = ACTIVATION_CODES[activation]
            # To the kernel each block is a layer, which reads some of the units below.
            for down, across in blocks:
                inputs, size = weights[down, across].shape
                parts.append(part := np.zeros((inputs + 1, padded(size))))
                part[:-1, :size], part[-1, :size] = weights[down, across], biases[across]
                places = (start, below + down.start, units + across.start)
                table.append((inputs, size, padded(size), *places, code, code))
                start += part.size
            below, units, self._outputs = units, units + padded(len(biases)), len(biases)
        self._table = np.array(table, LAYER)
        self._weights = np.concatenate([part.ravel() for part in parts])
        self._units, self._last = units, below

    def __call__(self, inputs: Matrix) -> Matrix:
        """The last layer's outputs. Both have a row for each record."""
        from ponkan.nodes.algorithms.neural.kernels.forward import run_forward

        columns = np.require(np.transpose(inputs), float, ["C", "W"])
        if len(columns) != self._inputs:
            raise ValueError("The records do not match the network in shape.")
        count = max(1, min(_RECORDS_AT_ONCE, len(inputs)))
        features = zeros(self._inputs, count, dtype=float)
        outputs = zeros(count, uneven(self._units), dtype=float)
        panel = zeros((self._table["inputs"].max() + 1) * WIDEST_STRIP, dtype=float)
        answers = np.empty((self._outputs, len(inputs)))
        room = (features, outputs, panel)
        run_forward(self._table, self._weights, *room, columns, self._last, answers)
        return answers.T
