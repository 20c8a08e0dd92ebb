"""The two ways to change weights: after every record, or after every batch.

A learner owns one network's arrays and hands them to its kernel. It decides nothing about
cycles or stopping.
"""

import copy
import functools
from abc import ABC, abstractmethod
from dataclasses import astuple, dataclass, fields
from typing import Any, Self

import numpy as np

from ponkan.nodes.algorithms.neural.dataset import Dataset
from ponkan.nodes.algorithms.neural.layout import (
    FLAG,
    JOINT,
    LANES,
    LINEAR,
    NUMBER,
    SHARPNESSES,
    TARGET,
    WIDEST_STRIP,
    Floats,
    Integers,
    padded,
    uneven,
    zeros,
)
from ponkan.nodes.algorithms.neural.network import Layer, Matrix, Network
from ponkan.nodes.algorithms.neural.piecewise import unchanged
from ponkan.nodes.algorithms.neural.workspace import Workspace

_HEAVIEST_STEP = 2


class Learner(ABC):
    """A network in training on one dataset. A subclass supplies the update rule."""

    used: dict[str, Any]  # the hyperparameters that it starts with, by name
    batch = 1

    def __init__(self, start: Network, dataset: Dataset) -> None:
        if (start.sizes[0], start.sizes[-1]) != (dataset.inputs.shape[1], len(dataset.numeric)):
            raise ValueError("The network does not match the dataset in shape.")
        self._take(dataset)
        self.space = Workspace(start, dataset.numeric)

    def on(self, block: Dataset) -> Self:
        """The same network, for other records. What either learns, the other has too."""
        learner = copy.copy(self)
        learner._take(block)
        return learner

    def lessons(self, rows: Integers) -> Integers:
        """A new list of these rows, as they are to be presented. Call it once."""
        return rows.copy()

    def _take(self, dataset: Dataset) -> None:
        self.dataset, self.case_weights = dataset, dataset.case_weights

    def _records(self, answers: Floats, rows: Integers) -> tuple[Floats, Floats, Floats, Integers]:
        """Inputs, answers and weights for a kernel, and which of their rows these are."""
        inputs = self.dataset.inputs
        if isinstance(inputs, np.ndarray):
            return inputs, answers, self.case_weights, rows
        return inputs[rows].toarray(), answers[rows], self.case_weights[rows], np.arange(len(rows))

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

    `net_inputs`, `outputs` and `deltas` (see `Workspace.by_unit`) and `changes` (`by_layer`) hold
    what the kernel computed for the last record.
    """

    def __init__(
        self,
        start: Network,
        dataset: Dataset,
        rate: float,
        momentum: float = 0.0,
        delta_rule: bool = False,
    ) -> None:
        from ponkan.nodes.algorithms.neural.kernels.per_record import run_records

        super().__init__(start, dataset)
        self._kernel = run_records
        self.rate, self.momentum, self.delta_rule = rate, momentum, delta_rule
        self.used = {"hidden": start.sizes[1:-1], "learning_rate": rate, "momentum": momentum}
        self.changes = zeros(len(self.space.weights))
        self.net_inputs, self.outputs, self.deltas, *self._scratch = zeros(5, self.space.unit_count)

    def lessons(self, rows: Integers) -> Integers:
        """One step for a very heavy record would throw the weights off, so it takes several."""
        repeats = np.ceil(self.case_weights[rows] / _HEAVIEST_STEP).clip(1).astype(np.int64)
        if repeats.max() > 1:
            self.case_weights = self.case_weights.copy()
            self.case_weights[rows] /= repeats
        return np.repeat(rows, repeats)

    def learn(self, rows: Integers) -> float:
        return self._run(rows, learn=True)

    def error(self, rows: Integers) -> float:
        return self._run(rows, learn=False)

    def _run(self, rows: Integers, learn: bool) -> float:
        space = self.space
        return self._kernel(
            *self._records(self.dataset.targets, rows),
            *(space.layers, space.live, space.numeric),
            *(
                space.weights,
                self.changes,
                self.net_inputs,
                self.outputs,
                self.deltas,
                *self._scratch,
            ),
            *(self.delta_rule, learn, float(self.rate), float(self.momentum)),
        )


_ROWS_AT_ONCE = 16384


@dataclass(frozen=True)
class Tuning:
    """AdamW's settings. With only a rate, it is plain Adam."""

    rate: float
    decay: float = 0.0  # each step shrinks a weight by this share of itself, times the rate
    lasso: float = 0.0  # and by this amount, times the rate
    square_memory: float = 0.999  # Adam's β₂
    averaging: float = 1.0  # each step's share in the running average of the weights
    smoothing: float = 0.0  # how far a class's code is moved towards the mean code
    gain_pace: float = 0.0  # how many times as fast as the weights the features' gains learn
    gain_decay: float = 0.0  # as `decay` and `lasso`, for the gains
    gain_lasso: float = 0.0


_TUNING = np.dtype([(field.name, np.float64) for field in fields(Tuning)])


class Objective:
    """What the output units learn. `labels` has each record's number or class for each target.

    A target whose index is in `by_class` gets a unit for each class in place of its code.
    """

    def __init__(self, dataset: Dataset, by_class: frozenset[int] = frozenset()) -> None:
        self.by_class = by_class
        self._dataset, self.labels = dataset, _labels(dataset)
        self.table = np.zeros(len(dataset.codes), TARGET)
        blocks, ones = [np.zeros(0)], [np.zeros((0, 2), np.int64)]
        first = 0
        for index, codes in enumerate(dataset.codes):
            kind = JOINT if codes is not None and codes.shape[1] > 1 else FLAG
            if codes is None:
                kind, codes = NUMBER, np.zeros((1, 1))
            elif index in by_class:
                codes = np.eye(len(codes))
            start, listed = sum(map(len, blocks)), sum(map(len, ones))
            blocks += [codes.ravel(), codes.mean(axis=0)]
            ones.append(np.argwhere(codes))
            shape = codes.shape[::-1]
            self.table[index] = (kind, first, *shape, start, listed, listed + len(ones[-1]))
            first += codes.shape[1]
        self.size = first
        self.codes = np.concatenate(blocks).astype(np.float32)
        self.ones = np.ascontiguousarray(np.concatenate(ones))

    def labels_of(self, dataset: Dataset) -> Floats:
        return self.labels if dataset is self._dataset else _labels(dataset)


def _labels(dataset: Dataset) -> Floats:
    labels, column = np.empty((len(dataset), len(dataset.codes)), np.float32), 0
    for index, codes in enumerate(dataset.codes):
        units = dataset.targets[:, column : column + (1 if codes is None else codes.shape[1])]
        column += units.shape[1]
        labels[:, index] = units[:, 0] if codes is None else _classes(units, codes)
    return labels


def _classes(units: Floats, codes: Matrix) -> Integers:
    signs = (2 * codes.T - 1).astype(np.float32)
    pieces = range(0, len(units), _ROWS_AT_ONCE)
    return np.concatenate(
        [((2 * units[at : at + _ROWS_AT_ONCE] - 1) @ signs).argmax(axis=1) for at in pieces]
    )


class _GainedSpace(Workspace):
    """The weights go on with a gain for each input, which multiplies the weights out of it."""

    def __init__(self, network: Network) -> None:
        super().__init__(network, np.zeros(network.sizes[-1], bool))
        self.gains = len(self.weights)
        # The kernel reads a layer's padding as rows, which may lie past the last layer's end.
        spare = LANES * padded(max(network.sizes[1:]))
        weights = zeros(self.gains + padded(network.sizes[0]) + spare)[:-spare]
        weights[: self.gains], weights[self.gains :] = self.weights, 1
        self.weights = weights

    def network(self, weights: Floats) -> Network:
        first, *rest = super().network(weights).layers
        gains = weights[self.gains :][: len(first.weights), None]
        return Network((Layer(first.weights * gains, first.biases, first.activation), *rest))


class BatchLearner(Learner):
    """AdamW on batches, for a net with ReLU hidden units. The weights kept are a running average.

    The net's inputs are the features that `segments` make of the dataset's inputs. `descent` holds
    the last batch's sum of O·δ for each weight. With `sharpened`, `error` is the least that scaling
    the net inputs can make it, so that a net is not stopped merely for growing too sure of itself.
    """

    def __init__(
        self,
        start: Network,
        dataset: Dataset,
        batch: int,
        tuning: Tuning,
        segments: np.ndarray | None = None,
        objective: Objective | None = None,
        sharpened: bool = False,
    ) -> None:
        from ponkan.nodes.algorithms.neural.kernels.batches import run_batches

        segments = unchanged(dataset.inputs.shape[1]) if segments is None else segments
        objective = objective or Objective(dataset)
        sizes = start.sizes
        self.used = {"hidden": sizes[1:-1], "learning_rate": tuning.rate}
        if (sizes[0], sizes[-1]) != (segments["is_last"].sum(), objective.size):
            raise ValueError("The network does not match the dataset in shape.")
        if any(layer.activation != "relu" for layer in start.layers[:-1]):
            raise ValueError("Only ReLU hidden units learn in batches.")
        self._objective = objective
        self._take(dataset)
        self.space = space = _GainedSpace(start)
        self.batch, self._trials = batch, len(SHARPNESSES) if sharpened else 1
        self._steps = np.zeros(
            (), np.int64
        )  # an array, to be shared with the copies that `on` makes
        self.descent, self._memory = zeros(len(space.weights)), zeros(3, len(space.weights))
        self.weights[:] = space.weights

        layers = space.layers.copy()
        for name in ("below", "units"):  # the inputs are kept apart from the other units
            layers[name] -= padded(sizes[0])
        layers["below"][0], layers["activation"][-1] = -sizes[0], LINEAR
        outputs, deltas = zeros(2, batch, uneven(space.unit_count - padded(sizes[0])))
        features = zeros(sizes[0], uneven(batch))
        widest = max(dataset.inputs.shape[1], 3 * objective.size + objective.table["classes"].max())
        self._run = functools.partial(
            run_batches,
            *(layers, segments),
            *(objective.table, objective.ones, objective.codes, features),
            *(
                outputs,
                deltas,
                zeros(2, padded(batch)),
                zeros((max(batch, *sizes) + 1) * WIDEST_STRIP),
            ),
            *(zeros(widest * LANES), self.descent, self._memory),
            *(np.array([astuple(tuning)], _TUNING), batch, space.gains),
        )

    @property
    def weights(self) -> Floats:
        return self._memory[2]

    def learn(self, rows: Integers) -> float:
        errors, records = np.zeros(1), self._records(self._labels, rows)
        self._run(self.space.weights, *records, errors, int(self._steps), True)
        self._steps += -(-len(rows) // self.batch)
        return float(errors[0])

    def error(self, rows: Integers) -> float:
        errors, records = np.zeros(self._trials), self._records(self._labels, rows)
        self._run(self.weights, *records, errors, int(self._steps), False)
        return float(errors.min())

    def _take(self, dataset: Dataset) -> None:
        super()._take(dataset)
        self._labels = self._objective.labels_of(dataset)
