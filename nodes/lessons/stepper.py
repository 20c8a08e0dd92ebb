"""Holds a method's own training run still, and moves it to any record, forward or back.

Nothing is worked out here: the figures are read from the kernel's arrays. Going back restores a
saved cycle and trains forward again, so it meets the very same numbers.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ponkan.nodes.algorithms.coding.sparse import dense
from ponkan.nodes.algorithms.neural.dataset import Dataset
from ponkan.nodes.algorithms.neural.hyperparameters import Hyperparameters
from ponkan.nodes.algorithms.neural.layout import Floats, Integers
from ponkan.nodes.algorithms.neural.learners import RecordLearner
from ponkan.nodes.algorithms.neural.methods import METHODS
from ponkan.nodes.algorithms.neural.network import Network
from ponkan.nodes.algorithms.neural.training import Run, Trainer

_MOST_SAVES = 256
_BYTES_FOR_SAVES = 32_000_000
_ROWS_BETWEEN_CHECKS = 4096


@dataclass(frozen=True, eq=False)
class Trace:
    """What the kernel computed for one record. Lists go by layer, and the inputs are layer 0.

    A layer's weight changes have a row for each unit below it, and then a row for the biases.
    """

    row: int
    rate: float
    momentum: float
    delta_rule: bool
    case_weight: float
    targets: Floats
    error: float
    net_inputs: list[Floats]
    outputs: list[Floats]
    deltas: list[Floats]
    changes: list[Floats]
    earlier_changes: list[Floats]
    before: Network
    after: Network

    @property
    def misses(self) -> Floats:
        return self.targets - self.outputs[-1]


@dataclass(frozen=True, eq=False)
class _Save:
    weights: Floats
    changes: Floats
    rows: Integers
    rate: float
    shuffle: Any


class _Holder(Trainer):
    """Takes the run that a method has set up, and does not train it."""

    def train(self, runs: Sequence[Run], last: bool = True) -> None:
        self.run = runs[0]


class Stepper:
    """Runs a method's real training a record at a time, so that each step can be shown."""

    def __init__(self, dataset: Dataset, params: Hyperparameters) -> None:
        holder = _Holder()
        METHODS[params.method](dataset, params, np.random.default_rng(params.seed), holder)
        self.run = run = holder.run
        assert isinstance(run.learner, RecordLearner)
        self.learner = run.learner
        self.start, self.first_rate = self.learner.network(), self.learner.rate
        self.records = len(run.rows)  # in a cycle
        # By the number of cycles done: the mean error on the training rows, then the held-back.
        self.errors: list[list[float]] = []
        self._judged = [np.sort(rows) for rows in (run.rows, run.held_back) if len(rows)]
        self._learned = 0
        self._saves: dict[int, _Save] = {}
        self._spacing = 1
        self._last: tuple[int, Trace] | None = None
        self._arrive()

    def trace(self, record: int, check: Callable[[], None] = lambda: None) -> Trace:
        """Records count from 0, on through the cycles. `check` may raise to break off."""
        if self._last is None or self._last[0] != record:
            self._seek(record, check)
            self._last = (record, self._traced())
            self._arrive()
        return self._last[1]

    def _seek(self, record: int, check: Callable[[], None]) -> None:
        cycle = max(saved for saved in self._saves if saved * self.records <= record)
        if not cycle * self.records <= self._learned <= record:
            self._restore(cycle)
        while self._learned < record:
            check()
            left = self.records - self._learned % self.records
            self._learn(min(left, record - self._learned, _ROWS_BETWEEN_CHECKS))
            self._arrive()

    def _learn(self, count: int) -> float:
        at = self._learned % self.records
        self._learned += count
        return self.learner.learn(self.run.rows[at : at + count])

    def _traced(self) -> Trace:
        learner, space, dataset = self.learner, self.learner.space, self.learner.dataset
        row = int(self.run.rows[self._learned % self.records])
        before, earlier, nothing = learner.network(), learner.changes.copy(), learner.deltas[:0]
        error = self._learn(1)
        return Trace(
            row=row,
            rate=learner.rate,
            momentum=learner.momentum,
            delta_rule=learner.delta_rule,
            case_weight=float(learner.case_weights[row]),
            targets=dataset.targets[row],
            error=error,
            net_inputs=[nothing, *space.by_unit(learner.net_inputs.copy())],
            outputs=[
                dense(dataset.inputs[row : row + 1])[0],
                *space.by_unit(learner.outputs.copy()),
            ],
            deltas=[nothing, *space.by_unit(learner.deltas.copy())],
            changes=[nothing, *space.by_layer(learner.changes.copy())],
            earlier_changes=[nothing, *space.by_layer(earlier)],
            before=before,
            after=learner.network(),
        )

    def _arrive(self) -> None:
        """If a cycle starts here, begin it as training would."""
        cycle, within = divmod(self._learned, self.records)
        if within:
            return
        run, learner = self.run, self.learner
        run.begin_cycle(cycle)
        if cycle == len(self.errors):
            self.errors.append([run.mean_error(rows) for rows in self._judged])
        if cycle % self._spacing == 0 and cycle not in self._saves:
            shuffle = run.shuffle and run.shuffle.bit_generator.state
            arrays = (learner.weights.copy(), learner.changes.copy())
            self._saves[cycle] = _Save(*arrays, run.rows.copy(), learner.rate, shuffle)
            size = 2 * learner.weights.nbytes + run.rows.nbytes
            if len(self._saves) > max(4, min(_MOST_SAVES, _BYTES_FOR_SAVES // size)):
                self._spacing *= 2
                self._saves = {c: s for c, s in self._saves.items() if c % self._spacing == 0}

    def _restore(self, cycle: int) -> None:
        save, run, learner = self._saves[cycle], self.run, self.learner
        learner.weights[:], learner.changes[:], run.rows[:] = save.weights, save.changes, save.rows
        learner.rate, self._learned = save.rate, cycle * self.records
        if run.shuffle:
            run.shuffle.bit_generator.state = save.shuffle
