"""The two ways to change weights: after every record, or after every batch.

A learner owns one network's arrays and hands them to its kernel. It decides nothing about
cycles or stopping.
"""

from abc import ABC, abstractmethod

import numpy as np

from ponkan.nodes.learn.examples import Examples
from ponkan.nodes.learn.network import Network
from ponkan.nodes.learn.workspace import Floats, Integers, Workspace, padded, zeros

_GROUP = np.dtype([(name, np.int64) for name in ("first", "size", "classes", "codes")])
_NEVER = -1e30  # the score of a class that is only padding


class Learner(ABC):
    batch = 1

    def __init__(self, start: Network, examples: Examples) -> None:
        if (start.sizes[0], start.sizes[-1]) != (examples.inputs.shape[1], len(examples.numeric)):
            raise ValueError("The network does not match the examples in shape.")
        self.examples = examples
        self.space = Workspace(start, examples.numeric)

    @property
    def weights(self) -> Floats:
        """The weights that `error` judges, and that training would keep now."""
        return self.space.weights

    def network(self) -> Network:
        return self.space.network(self.weights)

    @abstractmethod
    def learn(self, rows: Integers) -> float:
        """Learn from these rows in order, and return the sum of the errors met on the way."""

    @abstractmethod
    def error(self, rows: Integers) -> float:
        """The sum of these rows' errors. No weight changes."""


class RecordLearner(Learner):
    """Back-propagation with momentum, or with `delta_rule` the perceptron's δ = t − O.

    `adders`, `outputs` and `deltas` (see `Workspace.by_unit`) and `changes` (`by_layer`) hold
    what the kernel computed for the last record.
    """

    def __init__(
        self,
        start: Network,
        examples: Examples,
        rate: float,
        momentum: float = 0.0,
        delta_rule: bool = False,
    ) -> None:
        from ponkan.nodes.learn.kernels.per_record import run_records

        super().__init__(start, examples)
        self._kernel = run_records
        self.rate, self.momentum, self.delta_rule = rate, momentum, delta_rule
        self.changes = zeros(len(self.space.weights))
        self.adders, self.outputs, self.deltas, self._wanted = zeros(4, self.space.unit_count)

    def learn(self, rows: Integers) -> float:
        return self._run(rows, learn=True)

    def error(self, rows: Integers) -> float:
        return self._run(rows, learn=False)

    def _run(self, rows: Integers, learn: bool) -> float:
        examples, space = self.examples, self.space
        return self._kernel(
            *(examples.inputs, examples.targets, rows, space.layers, space.live, space.numeric),
            *(space.weights, self.changes, self.adders, self.outputs, self.deltas, self._wanted),
            *(self.delta_rule, learn, float(self.rate), float(self.momentum)),
        )


class BatchLearner(Learner):
    """AdamW on batches. The weights kept are a running average, to which each step adds the
    share `averaging`. `descent` holds the last batch's sum of O·δ for each weight."""

    def __init__(
        self,
        start: Network,
        examples: Examples,
        batch: int,
        rate: float,
        decay: float = 0.0,
        averaging: float = 1.0,
    ) -> None:
        from ponkan.nodes.learn.kernels.batches import run_batches

        super().__init__(start, examples)
        self._kernel = run_batches
        self.batch, self.rate, self.decay, self.averaging = batch, rate, decay, averaging
        self.steps = 0
        self._groups, self._codes = _pack_codes(examples)
        self._outputs, self._deltas = zeros(2, batch, self.space.unit_count)
        self.descent = zeros(len(self.space.weights))
        self._memory = zeros(3, len(self.space.weights))
        self.weights[:] = self.space.weights
        self._turned = zeros(max(start.sizes[1:]), padded(max(start.sizes[1:])))
        self._odds = zeros(self._groups["classes"].max())

    @property
    def weights(self) -> Floats:
        return self._memory[2]

    def learn(self, rows: Integers) -> float:
        error = self._run(rows, self.space.weights, learn=True)
        self.steps += -(-len(rows) // self.batch)
        return error

    def error(self, rows: Integers) -> float:
        return self._run(rows, self.weights, learn=False)

    def _run(self, rows: Integers, weights: Floats, learn: bool) -> float:
        examples, space = self.examples, self.space
        return self._kernel(
            *(examples.inputs, examples.targets, rows, space.layers, space.live),
            *(self._groups, self._codes, weights, self._outputs, self._deltas),
            *(self.descent, self._memory, self._turned, self._odds, self.steps, learn),
            *(float(self.rate), float(self.decay), float(self.averaging)),
        )


def _pack_codes(examples: Examples) -> tuple[np.ndarray, Floats]:
    """Each target's codes with a row for each unit, and a last row that rules out the padding."""
    groups = np.zeros(len(examples.codes), _GROUP)
    blocks = [np.zeros(0, np.float32)]
    first = 0
    for index, codes in enumerate(examples.codes):
        classes, size = (0, 1) if codes is None else codes.shape
        groups[index] = (first, size, padded(classes), sum(map(len, blocks)))
        first += size
        if codes is not None:
            block = np.zeros((size + 1, padded(classes)), np.float32)
            block[:size, :classes] = codes.T
            block[size, classes:] = _NEVER
            blocks.append(block.ravel())
    return groups, np.concatenate(blocks)
