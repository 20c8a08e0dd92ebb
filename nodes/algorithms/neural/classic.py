"""The textbook methods, which learn record by record: the perceptron and back-propagation."""

from collections.abc import Sequence

import numpy as np

from ponkan.nodes.algorithms.neural.dataset import Dataset
from ponkan.nodes.algorithms.neural.hyperparameters import (
    Hyperparameters,
    given,
    random_network,
    with_weights,
)
from ponkan.nodes.algorithms.neural.layout import Integers
from ponkan.nodes.algorithms.neural.learners import RecordLearner
from ponkan.nodes.algorithms.neural.network import SIGNED, Network
from ponkan.nodes.algorithms.neural.training import Run, Stopping, Trained, Trainer, Trial

REACH = 0.5  # starting weights lie within ± this

Split = tuple[Integers, Integers]


def perceptron(
    dataset: Dataset, params: Hyperparameters, random: np.random.Generator, trainer: Trainer
) -> Trained:
    """Train a net with no hidden layer by the delta rule."""
    activation = given(params.activation, "step")
    # With f = U nothing bounds the error, and a step over 2 / ‖x‖² would overshoot ever further.
    safe_rate = 0.1 / (1 + mean_square_length(dataset)) if activation == "linear" else 0.1
    rate, momentum = given(params.learning_rate, safe_rate), given(params.momentum, 0.0)
    taught = dataset.signed() if activation in SIGNED else dataset
    start = params.start or with_weights(
        starting_network(dataset, (), activation, random), params.start_weights
    )
    learner = RecordLearner(start, taught, rate, momentum, delta_rule=True)
    stopping = params.stopping(500, 100)
    run = record_run(learner, split(dataset, params, random), stopping, params, random)
    trainer.train([run])
    return Trained(run.network(), (run.history(),))


def bp(
    dataset: Dataset, params: Hyperparameters, random: np.random.Generator, trainer: Trainer
) -> Trained:
    """Train by back-propagation with momentum, and keep the best of any restarts."""
    activation = given(params.activation, "sigmoid")
    units = dataset.inputs.shape[1] + dataset.targets.shape[1]
    hidden = params.hidden or (min(32, max(8, units)),)
    taught = dataset.signed() if activation in SIGNED else dataset
    # On outputs and targets twice as far apart, the same η would step over four times as far.
    rate = given(params.learning_rate, 0.02 if activation == "bipolar" else 0.1)
    first = params.start or with_weights(
        starting_network(dataset, hidden, activation, random), params.start_weights
    )
    rows = split(dataset, params, random)
    stopping = full_stopping(dataset, params)

    def run_from(start: Network, own: np.random.Generator) -> Run:
        learner = RecordLearner(start, taught, rate, given(params.momentum, 0.9))
        return record_run(learner, rows, stopping, params, own)

    runs = [run_from(first, random)]
    for own in random.spawn(params.restarts):
        runs.append(run_from(starting_network(dataset, first.sizes[1:-1], activation, own), own))
    trainer.train(runs)
    best = min(runs, key=lambda run: run.error)
    trials = tuple(trial(run, run is best) for run in runs if params.restarts)
    return Trained(best.network(), (best.history(),), trials)


def starting_network(
    dataset: Dataset, hidden: Sequence[int], activation: str, random: np.random.Generator
) -> Network:
    """A number is scaled to [0, 1], so its unit keeps the (0, 1) sigmoid unless f = U."""
    outputs = (activation, "linear" if activation == "linear" else "sigmoid")
    return random_network(dataset, hidden, activation, outputs, lambda _: REACH, random)


def split(dataset: Dataset, params: Hyperparameters, random: np.random.Generator) -> Split:
    """The positions of the rows to train on, and of those held back."""
    return dataset.splits(given(params.holdout, 20) / 100, 1, random)[0]


def full_stopping(dataset: Dataset, params: Hyperparameters) -> Stopping:
    """The stopping rules for training a net to its end."""
    # A small table makes few weight changes in a cycle, so it needs more cycles.
    persistence = int(np.clip(200_000 // dataset.table_rows, 10, 1000))
    return params.stopping(10 * persistence, persistence)


def record_run(
    learner: RecordLearner,
    rows: Split,
    stopping: Stopping,
    params: Hyperparameters,
    random: np.random.Generator,
) -> Run:
    """A run that is ready to train, with any shuffling and schedule of η."""
    initial = learner.rate

    def set_rate(cycles_done: int) -> None:
        learner.rate = scheduled_rate(initial, params, cycles_done)

    shuffle = random if params.shuffle else None
    schedule = set_rate if params.eta_schedule else None
    return Run(learner, *rows, stopping, shuffle, schedule)


def scheduled_rate(initial: float, params: Hyperparameters, cycles_done: int) -> float:
    """η falls by one factor a cycle from `initial` to low, jumps to high, and falls again."""
    high, low, decay = params.high_eta, params.low_eta, params.eta_decay
    factor = (low / high) ** (1 / decay)
    first_fall = max(0, int(np.log(low / initial) / np.log(factor) + 1e-9)) + 1
    if cycles_done < first_fall:
        return float(initial * factor**cycles_done)
    return float(high * factor ** ((cycles_done - first_fall) % (decay + 1)))


def trial(run: Run, chosen: bool) -> Trial:
    """A finished run, as the report lists it."""
    layers = run.learner.space.layers
    sizes = (int(layers["inputs"][0]), *layers["size"].tolist())
    return Trial(sizes, len(run.errors), run.error, chosen)


def mean_square_length(dataset: Dataset) -> float:
    """The mean of ‖x‖² over the records' inputs."""
    inputs = dataset.inputs
    if dataset.is_sparse:
        return float(inputs.power(2).sum(axis=1).mean())
    return float(np.einsum("ij,ij->i", inputs, inputs).mean())
