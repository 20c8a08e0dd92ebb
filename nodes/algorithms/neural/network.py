"""A trained feed-forward network."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ponkan.nodes.algorithms.neural.layout import ACTIVATION_CODES
from ponkan.nodes.algorithms.neural.scoring import Block, Scorer

Matrix = NDArray[np.float64]

_STRIP = 16
_SMALL = 4096  # below so many weights, one product is quicker than several


def _find_blocks(weights: NDArray[np.float64]) -> list[Block]:
    """Rectangles that stand side by side, cover every column and hold all that is not zero."""
    rows, columns = weights.shape
    if weights.size < _SMALL:
        return [(slice(0, rows), slice(0, columns))]
    blocks: list[Block] = []
    for left in range(0, columns, _STRIP):
        right = min(left + _STRIP, columns)
        used = np.flatnonzero(weights[:, left:right].any(axis=1)).tolist() or [0]
        block = (slice(used[0], used[-1] + 1), slice(left, right))
        if blocks:
            down, across = blocks[-1]
            top, bottom = min(down.start, used[0]), max(down.stop, used[-1] + 1)
            joined = (slice(top, bottom), slice(across.start, right))
            if _area(joined) - _area(blocks[-1]) <= 1.25 * _area(block):
                blocks.pop()
                block = joined
        blocks.append(block)
    return blocks


def _area(block: Block) -> int:
    return (block[0].stop - block[0].start) * (block[1].stop - block[1].start)


def _pack(weights: NDArray[np.float64], blocks: list[Block]) -> dict[str, object]:
    """As plain data. Training gives float32 weights, which then take half the room."""
    packed: dict[str, object] = {}
    if len(blocks) > 1:
        edges = [[down.start, down.stop, across.start, across.stop] for down, across in blocks]
        packed = {"shape": list(weights.shape), "blocks": np.array(edges)}
        weights = np.concatenate([weights[block].ravel() for block in blocks])
    short = weights.astype(np.float32)
    return packed | {
        "weights": short if weights.size >= _SMALL and (short == weights).all() else weights
    }


def _unpack(packed: dict) -> NDArray[np.float64]:
    if "blocks" not in packed:
        return packed["weights"]
    weights, start = np.zeros(packed["shape"]), 0
    for top, bottom, left, right in packed["blocks"].tolist():
        block = weights[top:bottom, left:right]
        block[:] = packed["weights"][start : start + block.size].reshape(block.shape)
        start += block.size
    return weights


def _sigmoid(net_inputs: Matrix) -> Matrix:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-net_inputs))


ACTIVATIONS: dict[str, Callable[[Matrix], Matrix]] = {
    "linear": lambda net_inputs: net_inputs,
    "sigmoid": _sigmoid,
    "bipolar": lambda net_inputs: np.tanh(net_inputs / 2),  # (1 − e^−U) / (1 + e^−U)
    "tanh": np.tanh,
    "relu": lambda net_inputs: net_inputs.clip(0, np.inf),
    "step": lambda net_inputs: (net_inputs > 0).astype(np.float64),
    "sign": lambda net_inputs: np.where(net_inputs > 0, 1.0, -1.0),
    "radial": lambda net_inputs: np.exp(-net_inputs),
}
# A class's units learn −1 and 1 under these, not 0 and 1, so that U = 0 still divides the classes.
SIGNED = ("bipolar", "sign", "linear")


@dataclass(frozen=True, eq=False)
class Layer:
    """Units that compute U = inputs · weights + biases, and then O = activation(U).

    `weights` has a row for each input and a column for each unit. `activation` is one name, or a
    name for each unit where they differ, as in an output layer with targets of mixed kinds.

    In a "radial" layer a unit's weights are its centre c and its bias is its width σ. There
    U = ‖inputs − c‖² / (2σ²), and O = e^−U.
    """

    weights: Matrix
    biases: Matrix
    activation: str | tuple[str, ...]

    def __post_init__(self) -> None:
        for name in ("weights", "biases"):
            values = np.array(getattr(self, name), dtype=np.float64)
            values.flags.writeable = False
            object.__setattr__(self, name, values)
        names = (self.activation,) if isinstance(self.activation, str) else tuple(self.activation)
        object.__setattr__(self, "activation", names[0] if len(set(names)) == 1 else names)

    @property
    def unit_activations(self) -> tuple[str, ...]:
        if isinstance(self.activation, str):
            return (self.activation,) * len(self.biases)
        return self.activation

    @cached_property
    def blocks(self) -> list[Block]:
        return _find_blocks(self.weights)

    @cached_property
    def _alone(self) -> "Network":
        return Network((self,))

    def net_inputs(self, inputs: Matrix) -> Matrix:
        return self._alone.net_inputs(inputs)

    def activate(self, net_inputs: Matrix) -> Matrix:
        if isinstance(self.activation, str):
            return ACTIVATIONS[self.activation](net_inputs)
        pairs = zip(self.activation, net_inputs.T, strict=True)
        return np.column_stack([ACTIVATIONS[name](column) for name, column in pairs])


@dataclass(frozen=True, eq=False)
class Network:
    """Layers in order, from the first hidden one to the outputs."""

    layers: tuple[Layer, ...]

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of units in each layer, inputs first."""
        return (len(self.layers[0].weights), *(len(layer.biases) for layer in self.layers))

    @cached_property
    def _stages(self) -> list[Callable[[Matrix], Matrix]]:
        """What leads from inputs to net inputs. One pass of the kernel takes all the layers, but
        for radial units and a mix of activations."""
        *hidden, last = self.layers
        stage: Callable[[Matrix], Matrix]
        if last.activation == "radial":
            first, stage = len(hidden), partial(_radial, last.weights, last.biases)
        else:
            odd = [at for at, own in enumerate(hidden) if own.activation not in ACTIVATION_CODES]
            first = odd[-1] + 1 if odd else 0
            plain = [(o.weights, o.biases, o.blocks, str(o.activation)) for o in hidden[first:]]
            stage = Scorer([*plain, (last.weights, last.biases, last.blocks, "linear")])
        return [Network(self.layers[:first]).outputs, stage] if first else [stage]

    def net_inputs(self, inputs: Matrix) -> Matrix:
        """The output units' net inputs U, a row for each record."""
        for stage in self._stages:
            inputs = stage(inputs)
        return inputs

    def outputs(self, inputs: Matrix) -> Matrix:
        return self.layers[-1].activate(self.net_inputs(inputs))

    def to_state(self) -> dict[str, Any]:
        return {
            "layers": [
                {
                    **_pack(layer.weights, layer.blocks),
                    "biases": layer.biases,
                    "activation": layer.activation
                    if isinstance(layer.activation, str)
                    else list(layer.activation),
                }
                for layer in self.layers
            ]
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        layers = state["layers"]
        return cls(tuple(Layer(_unpack(one), one["biases"], one["activation"]) for one in layers))


@dataclass(frozen=True, eq=False)
class ClassScores:
    """Where a net's answers are read, when a binary code cannot carry its classes' probabilities.

    `layer` draws on the outputs of the first `depth` layers. It has a unit for each class of the
    targets whose places are in `targets`, and gives the output units of any other.
    """

    depth: int
    layer: Layer
    targets: frozenset[int]

    def network(self, whole: Network) -> Network:
        return Network((*whole.layers[: self.depth], self.layer))

    def to_state(self) -> dict[str, Any]:
        places = {"depth": self.depth, "targets": sorted(self.targets)}
        return places | Network((self.layer,)).to_state()

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        return cls(state["depth"], Network.from_state(state).layers[0], frozenset(state["targets"]))


def _radial(centres: Matrix, widths: Matrix, inputs: Matrix) -> Matrix:
    return squared_distances(inputs, centres) / (2 * widths**2)


def squared_distances(inputs: Matrix, centres: Matrix) -> Matrix:
    """From each row of `inputs` to each column of `centres`."""
    squares = inputs @ (-2 * centres)
    squares += (centres**2).sum(axis=0)
    squares += np.einsum("ij,ij->i", inputs, inputs)[:, None]
    return np.maximum(squares, 0, out=squares)


def class_probabilities(net_inputs: Matrix, codes: Matrix) -> Matrix:
    """The softmax, over the valid codes, of each one's dot product with a target's net inputs."""
    scores = codes @ net_inputs.T
    scores -= scores.max(axis=0)
    odds = np.exp(scores, out=scores)
    odds /= odds.sum(axis=0)
    return odds.T


def merge(members: Sequence[Network]) -> Network:
    """One network whose output net inputs are the mean of the members'.

    The members, which must be equally deep, stand side by side with no weights between them.
    """
    depth = len(members[0].layers)
    merged = []
    for index in range(depth):
        layers = [member.layers[index] for member in members]
        is_output = index == depth - 1
        rows = _places([len(layer.weights) for layer in layers], shared=index == 0)
        columns = _places([len(layer.biases) for layer in layers], shared=is_output)
        weights = np.zeros((rows[-1].stop, columns[-1].stop))
        biases = np.zeros(columns[-1].stop)
        share = 1 / len(members) if is_output else 1
        for layer, row, column in zip(layers, rows, columns, strict=True):
            weights[row, column] += layer.weights * share
            biases[column] += layer.biases * share
        merged.append(Layer(weights, biases, layers[0].activation))
    return Network(tuple(merged))


def _places(sizes: list[int], shared: bool) -> list[slice]:
    if shared:
        return [slice(0, size) for size in sizes]
    return [slice(start, stop) for start, stop in pairwise(np.cumsum([0, *sizes]))]
