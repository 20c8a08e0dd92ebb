"""Methods that train a large back-propagation net and then cut out its weakest units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ponkan.nodes.algorithms.neural.dataset import Dataset
from ponkan.nodes.algorithms.neural.hyperparameters import Hyperparameters
from ponkan.nodes.algorithms.neural.layout import Integers
from ponkan.nodes.algorithms.neural.network import Layer, Matrix, Network
from ponkan.nodes.algorithms.neural.searching import Search
from ponkan.nodes.algorithms.neural.training import Run, Trained, Trainer


@dataclass(frozen=True)
class _Plan:
    share: float  # of the units, cut at a time
    persistence: int  # cuts in a row that may fail
    rounds: int  # of cutting hidden units and then inputs


@dataclass(frozen=True, eq=False)
class _Pruned:
    run: Run
    columns: Integers  # the input units that are left


def prune(
    dataset: Dataset, params: Hyperparameters, random: np.random.Generator, trainer: Trainer
) -> Trained:
    """Train a large net, and remove its weakest units and inputs while it stays as good."""
    units = dataset.inputs.shape[1] + dataset.targets.shape[1]
    hidden = params.hidden or (min(48, max(16, 2 * units)),)
    return _prune(Search(dataset, params, random, trainer), hidden, _Plan(0.15, 3, 3))


def exhaustive_prune(
    dataset: Dataset, params: Hyperparameters, random: np.random.Generator, trainer: Trainer
) -> Trained:
    """As `prune`, from two hidden layers, in smaller steps and with more patience."""
    return _prune(Search(dataset, params, random, trainer), (30, 20), _Plan(0.03, 8, 4))


def _prune(search: Search, hidden: Sequence[int], plan: _Plan) -> Trained:
    inputs = search.dataset.inputs.shape[1]
    [run] = search.stage([search.fresh(hidden)], length=20)
    search.record([run], [run])
    kept, lowest = _Pruned(run, np.arange(inputs)), run.error
    for _round in range(plan.rounds):
        before = kept
        for levels in (range(1, len(hidden) + 1), range(1)):
            tried, failures = kept, 0
            while failures < plan.persistence and not search.interrupted:
                smaller = _cut_and_retrain(search, tried, levels, plan.share)
                if smaller is None:
                    break
                tried, failures = smaller, failures + 1
                if not search.clearly_below(lowest, tried.run.error):
                    kept, lowest, failures = tried, min(lowest, tried.run.error), 0
                search.record([tried.run], [kept.run])
        if kept is before:
            break
    trained = search.finish([kept.run])
    first, *others = trained.network.layers
    weights = np.zeros((inputs, len(first.biases)))
    weights[kept.columns] = first.weights
    return replace(trained, network=Network((replace(first, weights=weights), *others)))


def _cut_and_retrain(search: Search, net: _Pruned, levels: range, share: float) -> _Pruned | None:
    """Cut the weakest units of these levels, where 0 is the inputs. None if none can go."""
    network, dataset = net.run.network(), net.run.learner.dataset
    signals = [search.sample(dataset)]
    for layer in network.layers[:-1]:
        signals.append(layer.activate(layer.net_inputs(signals[-1])))

    candidates = []
    for level in levels:
        # How far a unit moves the net inputs above it, as a share of what its level's units do.
        effects = signals[level].std(axis=0) * np.linalg.norm(network.layers[level].weights, axis=1)
        effects /= effects.mean() or 1
        candidates += [(effects[unit], level, unit) for unit in np.argsort(effects)[:-1]]
    if not candidates:
        return None
    weakest = sorted(candidates)[: math.ceil(share * len(candidates))]

    columns = net.columns
    for level in levels:
        units = [unit for _effect, its_level, unit in weakest if its_level == level]
        network = without(network, level, units, signals[level].mean(axis=0))
        if level == 0:
            columns = np.delete(columns, units)
            dataset = _with_inputs(search.dataset, columns)
    return _Pruned(search.stage([network], dataset=dataset)[0], columns)


def _with_inputs(dataset: Dataset, columns: Integers) -> Dataset:
    return dataset.changed(lambda own: replace(own, inputs=own.inputs[:, columns]))


def without(network: Network, level: int, units: Sequence[int], means: Matrix) -> Network:
    """Cut units out. The biases above them take over their mean signal."""
    layers, cut = list(network.layers), list(units)
    above = layers[level]
    biases = above.biases + means[cut] @ above.weights[cut]
    layers[level] = Layer(np.delete(above.weights, cut, axis=0), biases, above.activation)
    if level:
        own = layers[level - 1]
        weights, biases = np.delete(own.weights, cut, axis=1), np.delete(own.biases, cut)
        layers[level - 1] = Layer(weights, biases, own.activation)
    return Network(tuple(layers))
