"""A network's weights and units while it trains."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ponkan.nodes.algorithms.neural.layout import ACTIVATION_CODES, LAYER, Floats, padded, zeros
from ponkan.nodes.algorithms.neural.network import Layer, Network


class Workspace:
    """A changeable copy of a network, whose units start with the inputs.

    `numeric` marks the output units that stand for numbers.
    """

    def __init__(self, network: Network, numeric: NDArray[np.bool_]) -> None:
        self._activations = [layer.activation for layer in network.layers]
        self.layers: Any = np.zeros(len(network.layers), LAYER)
        weights, below, units = 0, 0, padded(network.sizes[0])
        for index, layer in enumerate(network.layers):
            inputs, size = layer.weights.shape
            codes = np.array([ACTIVATION_CODES[name] for name in layer.unit_activations])
            pair = (codes[0], codes[0])
            if index == len(network.layers) - 1:
                pair = (codes[numeric.argmin()], codes[numeric.argmax()])
            self.layers[index] = (inputs, size, padded(size), weights, below, units, *pair)
            weights, below, units = (
                weights + (inputs + 1) * padded(size),
                units,
                units + padded(size),
            )

        self.unit_count = units
        self.weights, self.live, self.numeric = zeros(weights), zeros(units), zeros(units)
        for layer, block in zip(network.layers, self.by_layer(self.weights), strict=True):
            block[:-1], block[-1] = layer.weights, layer.biases
        for alive in self.by_unit(self.live):
            alive[:] = 1
        self.by_unit(self.numeric)[-1][:] = numeric

    def by_layer(self, values: Floats) -> list[Floats]:
        """Views of an array laid out like the weights: a matrix a layer, with the biases last."""
        return [
            values[start : start + (inputs + 1) * width].reshape(-1, width)[:, :size]
            for inputs, size, width, start, *_ in self.layers.tolist()
        ]

    def by_unit(self, values: Floats) -> list[Floats]:
        """Views of an array laid out like the units: one for each layer above the inputs."""
        return [values[..., start : start + size] for size, start in self.layers[["size", "units"]]]

    def network(self, weights: Floats) -> Network:
        pairs = zip(self.by_layer(weights), self._activations, strict=True)
        return Network(
            tuple(
                Layer(block[:-1].astype(np.float64), block[-1].astype(np.float64), activation)
                for block, activation in pairs
            )
        )
