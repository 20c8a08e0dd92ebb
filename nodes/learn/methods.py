"""The training methods. Each turns a recipe and examples into runs, choosing what is left open."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np

from ponkan.nodes.learn.examples import Examples
from ponkan.nodes.learn.learners import BatchLearner, RecordLearner
from ponkan.nodes.learn.network import Layer, Matrix, Network, merge
from ponkan.nodes.learn.training import Reason, Run, Stopping, Watcher, train

T = TypeVar("T")

ENSEMBLE_BELOW_ROWS = 5000
ENSEMBLE_SIZE = 5
MOST_WEIGHTS = 20_000_000


class TooLargeError(ValueError):
    """The network would have more than `MOST_WEIGHTS` weights."""


@dataclass(frozen=True)
class Recipe:
    """What the user asked for. None, or no hidden sizes, leaves the choice to the method."""

    method: str = "auto"
    hidden: Sequence[int] = ()
    learning_rate: float | None = None
    momentum: float | None = None
    holdout: float | None = None  # percent
    max_cycles: int | None = None
    persistence: int | None = None
    min_error: float = 0.0
    min_weight_change: float = 0.0
    max_seconds: float = 0.0
    shuffle: bool = True
    seed: int = 0

    def stopping(self, max_cycles: int, persistence: int, min_gain: float = 0.0) -> Stopping:
        return Stopping(
            _given(self.max_cycles, max_cycles),
            _given(self.persistence, persistence),
            self.min_error,
            self.min_weight_change,
            self.max_seconds,
            min_gain,
        )


@dataclass(frozen=True, eq=False)
class History:
    """How one net trained. `errors` has a row a cycle: training, and held-back or NaN."""

    errors: Matrix
    kept_cycle: int
    reason: Reason
    training_rows: int
    held_back_rows: int


@dataclass(frozen=True, eq=False)
class Trained:
    network: Network
    histories: tuple[History, ...]


def fit(
    examples: Examples, recipe: Recipe, watch: Watcher | None = None, threads: int | None = None
) -> Trained:
    runs = METHODS[recipe.method](examples, recipe, np.random.default_rng(recipe.seed))
    train(runs, watch, threads)
    # After an early stop, nets that had hardly begun would only spoil the others.
    furthest = max(len(run.errors) for run in runs)
    runs = [
        run
        for run in runs
        if run.reason not in ("stopped", "time") or 2 * len(run.errors) >= furthest
    ]
    histories = tuple(
        History(
            np.array(run.errors).reshape(-1, 2),
            run.kept_cycle,
            run.reason or "stopped",
            len(run.rows),
            len(run.held_back),
        )
        for run in runs
    )
    return Trained(merge([run.network() for run in runs]), histories)


def _perceptron(examples: Examples, recipe: Recipe, random: np.random.Generator) -> list[Run]:
    start = _random_network(examples, (), "sigmoid", ("step", "sigmoid"), lambda _: 0.5, random)
    rate, momentum = _given(recipe.learning_rate, 0.1), _given(recipe.momentum, 0.0)
    learner = RecordLearner(start, examples, rate, momentum, delta_rule=True)
    return [_classic_run(learner, recipe, recipe.stopping(500, 100), random)]


def _bp(examples: Examples, recipe: Recipe, random: np.random.Generator) -> list[Run]:
    units = examples.inputs.shape[1] + examples.targets.shape[1]
    hidden = recipe.hidden or (min(32, max(8, units)),)
    outputs = ("sigmoid", "sigmoid")
    start = _random_network(examples, hidden, "sigmoid", outputs, lambda _: 0.5, random)
    rate, momentum = _given(recipe.learning_rate, 0.1), _given(recipe.momentum, 0.9)
    learner = RecordLearner(start, examples, rate, momentum)
    # A small table makes few weight changes in a cycle, so it needs more cycles.
    persistence = int(np.clip(200_000 // len(examples), 10, 1000))
    return [_classic_run(learner, recipe, recipe.stopping(10 * persistence, persistence), random)]


def _classic_run(
    learner: RecordLearner, recipe: Recipe, stopping: Stopping, random: np.random.Generator
) -> Run:
    [(rows, held_back)] = learner.examples.splits(_given(recipe.holdout, 20) / 100, 1, random)
    return Run(learner, rows, held_back, stopping, random if recipe.shuffle else None)


def _auto(examples: Examples, recipe: Recipe, random: np.random.Generator) -> list[Run]:
    nets = ENSEMBLE_SIZE if len(examples) < ENSEMBLE_BELOW_ROWS else 1
    share = _given(recipe.holdout, 100 / nets if nets > 1 else 10) / 100
    hidden = recipe.hidden or (96, 64)
    runs = []
    for (rows, held_back), own in zip(
        examples.splits(share, nets, random), random.spawn(nets), strict=True
    ):
        start = _random_network(
            examples, hidden, "relu", ("sigmoid", "linear"), lambda inputs: inputs**-0.5, own
        )
        # Batches of equal size: a last batch of a few rows would jolt the weights.
        steps = math.ceil(len(rows) / np.clip(len(rows) // 8, 16, 128))
        learner = BatchLearner(
            start,
            examples,
            batch=math.ceil(len(rows) / steps),
            rate=_given(recipe.learning_rate, 0.008),
            decay=0.05,
            averaging=1 / float(np.clip(3 * steps, 20, 1000)),
        )
        persistence = int(np.clip(600 // steps, 6, 30))
        stopping = recipe.stopping(200, persistence, min_gain=0.002)
        runs.append(Run(learner, rows, held_back, stopping, own if recipe.shuffle else None))
    return runs


def _random_network(
    examples: Examples,
    hidden: Sequence[int],
    activation: str,
    class_and_number: tuple[str, str],
    reach: Callable[[int], float],
    random: np.random.Generator,
) -> Network:
    """Weights drawn evenly from ±reach, which may depend on a layer's number of inputs."""
    shapes = list(pairwise([examples.inputs.shape[1], *hidden, examples.targets.shape[1]]))
    if sum(inputs * size for inputs, size in shapes) > MOST_WEIGHTS:
        raise TooLargeError
    outputs = tuple(class_and_number[int(numeric)] for numeric in examples.numeric)
    layers = []
    for index, (inputs, size) in enumerate(shapes):
        block = random.uniform(-reach(inputs), reach(inputs), (inputs + 1, size))
        layers.append(Layer(block[:-1], block[-1], activation if index < len(hidden) else outputs))
    return Network(tuple(layers))


def _given(value: T | None, otherwise: T) -> T:
    return otherwise if value is None else value


METHODS: dict[str, Callable[[Examples, Recipe, np.random.Generator], list[Run]]] = {
    "auto": _auto,
    "bp": _bp,
    "perceptron": _perceptron,
}
