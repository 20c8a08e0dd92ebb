"""The learner that changes weights after every batch."""

import numpy as np

from ponkan.nodes.learn.examples import Examples
from ponkan.nodes.learn.learners import Learner
from ponkan.nodes.learn.network import Network
from ponkan.nodes.learn.workspace import Floats, Integers, padded, zeros

_GROUP = np.dtype([(name, np.int64) for name in ("first", "size", "classes", "codes")])
_NEVER = -1e30  # the score of a class that is only padding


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
