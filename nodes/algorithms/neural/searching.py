"""Methods that search for a back-propagation net's shape: growing one, or trying many."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import count, takewhile

import numpy as np

from ponkan.nodes.algorithms.neural.classic import (
    Split,
    full_stopping,
    record_run,
    split,
    starting_network,
    trial,
)
from ponkan.nodes.algorithms.neural.dataset import Dataset
from ponkan.nodes.algorithms.neural.hyperparameters import (
    MOST_WEIGHTS,
    Hyperparameters,
    TooLargeError,
    given,
)
from ponkan.nodes.algorithms.neural.layout import Integers
from ponkan.nodes.algorithms.neural.learners import RecordLearner
from ponkan.nodes.algorithms.neural.network import Layer, Matrix, Network
from ponkan.nodes.algorithms.neural.training import Run, Stopping, Trained, Trainer, Trial

_STAGE_RECORDS = 60_000  # records presented in a short stage, roughly
_MOST_STAGE_CYCLES = 300
_MOST_STAGE_ROWS, _MOST_ROWS_JUDGED = 200_000, 50_000
_USUAL_INPUTS = 150  # with more, each record moves a net further, and a stage needs fewer
_SEARCH_RATE = 0.05  # lower than bp's, so that chance blurs the comparisons less
_TOLERANCE = 0.01
_GROWTH_PERSISTENCE = 5
_LARGEST_GROWN_LAYER = 100
_NEW_SPREAD = 1.5  # the standard deviation of a new unit's net input
_FINALISTS = 4
_ROWS_SAMPLED = 2000


class Search:
    """Trains sigmoid nets in short stages, all judged on the same rows, and lists the trials."""

    def __init__(
        self,
        dataset: Dataset,
        params: Hyperparameters,
        random: np.random.Generator,
        trainer: Trainer,
    ) -> None:
        self.dataset, self.params, self.random, self.trainer = dataset, params, random, trainer
        self.rows = split(dataset, params, random)
        self._judged = self._some(self.rows[1], _MOST_ROWS_JUDGED)
        self.trials: list[Trial] = []
        self._guessing_error = 0.5 * float(dataset.targets.var(axis=0).sum())

    @property
    def interrupted(self) -> bool:
        return self.trainer.interruption() is not None

    def clearly_below(self, error: float, other: float) -> bool:
        """By more than is worth a change of shape, also where both errors are next to nothing."""
        return error < other * (1 - _TOLERANCE) - 0.1 * _TOLERANCE * self._guessing_error

    def fresh(self, hidden: Sequence[int]) -> Network:
        return starting_network(self.dataset, hidden, "sigmoid", self.random)

    def sample(self, dataset: Dataset) -> Matrix:
        """The inputs of some training rows, evenly spread."""
        rows = self.rows[0]
        return dataset.points(rows[:: math.ceil(len(rows) / _ROWS_SAMPLED)])

    def stage(
        self, starts: Sequence[Network], length: int = 1, dataset: Dataset | None = None
    ) -> list[Run]:
        """Train for `length` short stages, keeping each net's best weights."""
        # Without held-back rows the training rows judge, and so must stay the same.
        rows = self._some(self.rows[0], _MOST_STAGE_ROWS) if len(self._judged) else self.rows[0]
        records = _STAGE_RECORDS * min(1, _USUAL_INPUTS / self.dataset.inputs.shape[1])
        cycles = length * int(np.clip(records // len(rows), 2, _MOST_STAGE_CYCLES))
        cycles = min(cycles, given(self.params.max_cycles, cycles))
        stopping = Stopping(cycles, persistence=cycles, max_seconds=self.params.max_seconds)
        return self._train(starts, (rows, self._judged), stopping, dataset, last=False)

    def record(self, runs: Sequence[Run], chosen: Sequence[Run]) -> None:
        self.trials += [trial(run, run in chosen) for run in runs if run.errors]

    def finish(self, leaders: Sequence[Run]) -> Trained:
        """Train the leaders on by the user's own stopping rules, and take the best."""
        best = min(leaders, key=lambda run: run.error)
        if not self.interrupted:
            stopping = full_stopping(self.dataset, self.params)
            starts = [run.network() for run in leaders]
            finals = self._train(starts, self.rows, stopping, best.learner.dataset, last=True)
            winner = min(finals, key=lambda run: run.error)
            keeps_last = not (stopping.persistence or len(self.rows[1]))
            # An error on a sample of the held-back rows cannot be set against one on all of them.
            supersedes = len(self._judged) < len(self.rows[1]) and winner.kept_cycle
            if winner.error <= best.error or supersedes or (keeps_last and not self.interrupted):
                best = winner
            self.record(finals, [best])
        history = best.history()
        if best in leaders:
            self.record([best], [best])
            history = replace(history, reason=self.trainer.interruption() or "persistence")
        return Trained(best.network(), (history,), tuple(self.trials))

    def _some(self, rows: Integers, most: int) -> Integers:
        return rows if len(rows) <= most else np.sort(self.random.choice(rows, most, replace=False))

    def _train(
        self,
        starts: Sequence[Network],
        rows: Split,
        stopping: Stopping,
        dataset: Dataset | None,
        last: bool,
    ) -> list[Run]:
        params, runs = self.params, []
        rate, momentum = given(params.learning_rate, _SEARCH_RATE), given(params.momentum, 0.9)
        # A long table's sample serves for every stage but the last.
        dataset = given(dataset, self.dataset)
        if (whole := self.dataset.whole if last else None) is not dataset.whole:
            dataset = replace(dataset, whole=whole)
        for start, own in zip(starts, self.random.spawn(len(starts)), strict=True):
            learner = RecordLearner(start, dataset, rate, momentum)
            runs.append(record_run(learner, rows, stopping, params, own))
        self.trainer.train(runs, last)
        return runs


def dynamic(
    dataset: Dataset, params: Hyperparameters, random: np.random.Generator, trainer: Trainer
) -> Trained:
    """Race the net against a larger copy, and adopt the copy when it is clearly better."""
    search = Search(dataset, params, random, trainer)
    [leader] = search.stage([search.fresh((2, 2))])
    search.record([leader], [leader])
    losses = 0
    while losses < _GROWTH_PERSISTENCE and not search.interrupted:
        network = leader.network()
        # After each loss the copy grows further, in case a little more was too little to matter.
        sizes = [
            min(size + (losses + 1) * max(1, size // 4), _LARGEST_GROWN_LAYER)
            for size in network.sizes[1:-1]
        ]
        if tuple(sizes) == network.sizes[1:-1]:
            break
        copy = grown(network, sizes, search.sample(dataset), random)
        same, larger = search.stage([network, copy], length=2)
        leader = min(leader, same, key=lambda run: run.error)
        losses += 1
        if search.clearly_below(larger.error, leader.error):
            leader, losses = larger, 0
        search.record([same, larger], [leader])
    return search.finish([leader])


def grown(
    network: Network, hidden: Sequence[int], sample: Matrix, random: np.random.Generator
) -> Network:
    """With new hidden units, whose weights to the old ones are 0 so that no output changes.

    Each new unit rises steeply across a record of `sample`. With the usual small weights, two
    narrow sigmoid layers are all but flat, and hardly learn.
    """
    layers, signals = [], sample
    for layer, size in zip(network.layers, (*hidden, network.sizes[-1]), strict=True):
        weights = random.normal(size=(signals.shape[1], size))
        weights *= _NEW_SPREAD / np.maximum((signals @ weights).std(axis=0), 0.1)
        biases = -(signals[random.integers(len(signals), size=size)] * weights.T).sum(axis=1)
        old_inputs, old_size = layer.weights.shape
        weights[:, :old_size] = 0
        weights[:old_inputs, :old_size], biases[:old_size] = layer.weights, layer.biases
        layers.append(Layer(weights, biases, layer.activation))
        signals = layers[-1].activate(layers[-1].net_inputs(signals))
    return Network(tuple(layers))


def multiple(
    dataset: Dataset, params: Hyperparameters, random: np.random.Generator, trainer: Trainer
) -> Trained:
    """Train nets of many shapes for a while, and the most promising to the end."""
    search = Search(dataset, params, random, trainer)
    inputs, outputs = dataset.inputs.shape[1], dataset.targets.shape[1]
    layouts = params.layouts or default_layouts(inputs)
    if sum(np.dot([inputs, *hidden], [*hidden, outputs]) for hidden in layouts) > MOST_WEIGHTS:
        raise TooLargeError
    runs = search.stage([search.fresh(hidden) for hidden in layouts], length=3)
    leaders = sorted(runs, key=lambda run: run.error)[:_FINALISTS]
    search.record(runs, leaders)
    return search.finish(leaders)


def default_layouts(inputs: int) -> list[tuple[int, ...]]:
    """First layers of 3, 4, 7, 12… units, alone and under second layers of 2, 5, 10…"""
    limit = min(60, max(12, inputs))
    layouts: list[tuple[int, ...]] = []
    for first in takewhile(lambda size: size <= limit, (3 + n * n for n in count())):
        seconds = (1 + n * n for n in range(1, first))
        layouts += [(first,), *((first, second) for second in seconds if second <= first)]
    return layouts
