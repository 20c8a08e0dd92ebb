"""The radial basis function network: k-means places its units, and only the outputs learn."""

import math
from dataclasses import replace

import numpy as np

from ponkan.nodes.algorithms.neural.classic import (
    REACH,
    full_stopping,
    mean_square_length,
    record_run,
    split,
)
from ponkan.nodes.algorithms.neural.dataset import Dataset
from ponkan.nodes.algorithms.neural.hyperparameters import Hyperparameters, given, random_network
from ponkan.nodes.algorithms.neural.layout import Floats
from ponkan.nodes.algorithms.neural.learners import RecordLearner
from ponkan.nodes.algorithms.neural.network import Layer, Matrix, Network, squared_distances
from ponkan.nodes.algorithms.neural.training import Trained, Trainer

_ROWS_CLUSTERED, _UNITS_CLUSTERED = 20_000, 2**24
_SAME_PLACE = 1e-9  # a squared distance that is only rounding


def rbfn(
    dataset: Dataset, params: Hyperparameters, random: np.random.Generator, trainer: Trainer
) -> Trained:
    """Train a radial basis function net: centres by k-means, and then the output layer."""
    from ponkan.nodes.algorithms.clusters.kmeans import place_centres  # slow to import

    rows = split(dataset, params, random)
    most = max(params.centres, min(_ROWS_CLUSTERED, _UNITS_CLUSTERED // dataset.inputs.shape[1]))
    sample = random.permutation(rows[0])[:most]
    points, weights = dataset.points(sample), dataset.case_weights[sample]
    centres = place_centres(points, weights, params.centres, int(random.integers(2**32))).T.copy()
    radial = Layer(centres, _widths(centres) * math.sqrt(params.overlap), "radial")

    def signals(inputs: Matrix) -> Floats:
        return radial.activate(radial.net_inputs(inputs)).astype(np.float32)

    # Wide units all rise and fall together, which the delta rule sorts out only slowly. It learns
    # on signals made independent instead, and that linear step is then folded into its weights.
    mean, turn = whitening(signals(points).astype(np.float64))

    def whitened(inputs: Matrix) -> Floats:
        return (signals(inputs) - mean.astype(np.float32)) @ turn.astype(np.float32)

    trainer.check()
    taught = dataset.changed(
        lambda own: replace(own, inputs=own.through(whitened, np.arange(len(own))))
    )

    outputs = ("sigmoid", "linear")
    start = random_network(taught, (), "sigmoid", outputs, lambda n: REACH / n, random)
    rate = given(params.learning_rate, 0.005 / (1 + mean_square_length(taught)))
    learner = RecordLearner(start, taught, rate, given(params.momentum, 0.9), delta_rule=True)
    run = record_run(learner, rows, full_stopping(dataset, params), params, random)
    trainer.train([run])
    [top] = run.network().layers
    folded = turn @ top.weights
    output = Layer(folded, top.biases - mean @ folded, top.activation)
    return Trained(Network((radial, output)), (run.history(),))


def _widths(centres: Matrix) -> Matrix:
    """σ: the mean distance to the two nearest other centres."""
    if centres.shape[1] == 1:
        return np.ones(1)
    distances = np.sqrt(np.sort(squared_distances(centres.T, centres), axis=1)[:, 1:3])
    return np.maximum(distances.mean(axis=1), math.sqrt(_SAME_PLACE))


def whitening(signals: Matrix) -> tuple[Matrix, Matrix]:
    """The mean, and a matrix that turns centred signals into uncorrelated ones of equal spread."""
    mean = signals.mean(axis=0)
    spreads, directions = np.linalg.eigh((signals - mean).T @ (signals - mean) / len(signals))
    # Directions that hardly vary are not magnified without limit, or noise would be.
    return mean, directions / np.sqrt(np.maximum(spreads, 0) + 1e-4 * spreads.max() + 1e-12)
