"""The default method: ReLU nets of several styles, trained on batches and joined into one network.

Sharp nets see every number cut into segments, and find thresholds. Sparse nets do too, but are
pressed to ignore most of them. Smooth nets see one feature for each input, and do better where many
inputs act together. The held-back rows weigh the styles.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ponkan.nodes.algorithms.neural import piecewise, stacking
from ponkan.nodes.algorithms.neural.blocks import CYCLE_ROWS
from ponkan.nodes.algorithms.neural.code_layers import coding_layers
from ponkan.nodes.algorithms.neural.dataset import Dataset
from ponkan.nodes.algorithms.neural.hyperparameters import (
    MOST_WEIGHTS,
    Hyperparameters,
    TooLargeError,
    given,
)
from ponkan.nodes.algorithms.neural.layout import NUMBER, Integers
from ponkan.nodes.algorithms.neural.learners import BatchLearner, Objective, Tuning
from ponkan.nodes.algorithms.neural.network import ClassScores, Layer, Matrix, Network, merge
from ponkan.nodes.algorithms.neural.training import Run, Trained, Trainer


@dataclass(frozen=True)
class Style:
    """One kind of member of the ensemble: its features, and how it is regularised."""

    features: Callable[[Sequence[piecewise.Cuts]], np.ndarray]
    tuning: Tuning  # for a table of `_USUAL_ROWS`


_SHARED = Tuning(0.007, decay=0.1, square_memory=0.98, gain_pace=8, gain_decay=0.05)
_SMOOTH = replace(_SHARED, rate=0.01, decay=0.15, gain_pace=6)
SHARP = Style(piecewise.apart, replace(_SHARED, lasso=0.015, gain_lasso=0.028))
SPARSE = Style(piecewise.apart, replace(_SHARED, gain_lasso=0.16))
SMOOTH = Style(piecewise.blended, replace(_SMOOTH, lasso=0.02, gain_lasso=0.028, smoothing=0.04))
_USUAL_ROWS = 1000
# Under so many rows: the styles, how many nets of each, and the percent that a net holds back.
_PLANS = (
    (2000, (SHARP, SMOOTH, SPARSE), 6, 15),
    (4500, (SHARP, SMOOTH), 5, 11),
    (20_000, (SHARP, SMOOTH), 3, 10),
    (math.inf, (SHARP, SMOOTH), 1, 10),
)
_OUTER_REACH, _INNER_REACH = 2.0, 4.7  # of the starting weights, times √(a unit's inputs)
_MOST_EVIDENCE = 25_000  # net inputs for each style


def auto(
    dataset: Dataset, params: Hyperparameters, random: np.random.Generator, trainer: Trainer
) -> Trained:
    """Train an ensemble suited to the table's size, and stack it into one network."""
    styles: Sequence[Style]
    _, styles, folds, percent = next(plan for plan in _PLANS if dataset.table_rows < plan[0])
    if params.hidden:  # exactly the layers asked for, so one net with nothing added
        styles, folds = [SMOOTH], 1
        cuts, objective = None, Objective(dataset)
    else:
        cuts, objective = (
            piecewise.find_cuts(dataset.inputs, random),
            Objective(dataset, crowded(dataset)),
        )
    plain = piecewise.unchanged(dataset.inputs.shape[1])
    features = [style.features(cuts) if cuts else plain.copy() for style in styles]
    loudness = piecewise.loudness(dataset.inputs)
    for own in features:
        own["slope"] *= loudness[own["source"]]
    widths = params.hidden or _hidden(dataset.table_rows, objective.size)
    sizes = [[int(own["is_last"].sum()), *widths, objective.size] for own in features]
    # The limit is on the joined network, so a very wide table gets fewer nets of each style.
    folds = min(folds, MOST_WEIGHTS // sum(a * b for own in sizes for a, b in pairwise(own)))
    if not folds:
        raise TooLargeError
    grid = [
        [
            _run(dataset, objective, own, shape, style, params, split, random.spawn(1)[0])
            for style, own, shape in zip(styles, features, sizes, strict=True)
        ]
        for split in dataset.splits(given(params.holdout, percent) / 100, folds, random)
    ]
    trainer.train([run for fold in grid for run in fold])

    grid = _far_enough(grid)
    nets = [
        [
            piecewise.above_cuts(run.network(), own, cuts)
            for run, own in zip(fold, features, strict=False)
        ]
        for fold in grid
    ]
    entry = (piecewise.cutting_layer(cuts),) if cuts else ()
    evidence = _evidence(dataset, objective, entry, nets, [fold[0].held_back for fold in grid])
    shares = stacking.style_shares(evidence, objective, dataset.codes)
    useful = np.flatnonzero(shares.any(axis=1)).tolist() or [0]
    members = [_scaled(fold[at], shares[at] * len(useful)) for at in useful for fold in nets]
    *hidden, last = merge(members).layers
    is_number = np.repeat(objective.table["kind"] == NUMBER, objective.table["size"])
    last = replace(last, activation=tuple("linear" if flag else "sigmoid" for flag in is_number))
    *hidden, last = map(_rounded, (*entry, *hidden, last))
    histories = tuple(fold[at].history() for at in useful for fold in grid)
    if not objective.by_class:
        return Trained(Network((*hidden, last)), histories)
    ending = map(_rounded, coding_layers(last, objective, dataset))
    scores = ClassScores(len(hidden), last, objective.by_class)
    return Trained(Network((*hidden, *ending)), histories, class_scores=scores)


def crowded(dataset: Dataset) -> frozenset[int]:
    """The targets whose code has too few units to give each class a score of its own."""
    tables = enumerate(dataset.codes)
    return frozenset(
        at for at, codes in tables if codes is not None and len(codes) > codes.shape[1] + 1
    )


def _run(
    dataset: Dataset,
    objective: Objective,
    features: np.ndarray,
    sizes: list[int],
    style: Style,
    params: Hyperparameters,
    split: tuple[Integers, Integers],
    random: np.random.Generator,
) -> Run:
    rows, held_back = split
    count = min(dataset.table_rows, CYCLE_ROWS) if dataset.whole else len(rows)  # in a cycle
    # Batches of equal size: a last batch of a few rows would jolt the weights.
    steps = math.ceil(count / min(1.2 * count**0.5, 256))
    # More rows make more steps, and need less restraint in each.
    restraint = min(3, (_USUAL_ROWS / dataset.table_rows) ** 0.5)
    tuning = replace(
        style.tuning,
        rate=given(params.learning_rate, style.tuning.rate),
        decay=style.tuning.decay * restraint,
        lasso=style.tuning.lasso * restraint,
        gain_lasso=style.tuning.gain_lasso * restraint,
        averaging=1 / float(np.clip(6 * steps, 35, 1000)),
    )
    start = _random_start(sizes, random)
    batch = math.ceil(count / steps)
    learner = BatchLearner(start, dataset, batch, tuning, features, objective, bool(len(held_back)))
    persistence = int(np.clip(540 // steps, 4 if steps < 1000 else 2, 27))
    stopping = params.stopping(200, persistence, min_gain=0.002)
    return Run(learner, rows, held_back, stopping, random if params.shuffle else None)


def _hidden(rows: int, outputs: int) -> tuple[int, ...]:
    if rows < 2000:
        return (64, 48) if outputs >= 8 else (48, 32)
    return (96, 64) if outputs >= 8 or rows >= 50_000 else (64, 48)


def _random_start(sizes: list[int], random: np.random.Generator) -> Network:
    """Large weights between hidden layers keep the nets unlike, so that their errors cancel."""
    reaches = [_OUTER_REACH, *[_INNER_REACH] * (len(sizes) - 3), _OUTER_REACH]
    blocks = [
        random.uniform(-reach, reach, (below + 1, size)) / below**0.5
        for (below, size), reach in zip(pairwise(sizes), reaches, strict=True)
    ]
    return Network(tuple(Layer(block[:-1], block[-1], "relu") for block in blocks))


def _far_enough(grid: list[list[Run]]) -> list[list[Run]]:
    """After an early stop, nets that had hardly begun would only spoil the others."""
    furthest = max(len(run.errors) for fold in grid for run in fold)
    ripe = [
        [run.reason not in ("stopped", "time") or 2 * len(run.errors) >= furthest for run in fold]
        for fold in grid
    ]
    whole = [fold for fold, flags in zip(grid, ripe, strict=True) if all(flags)]
    # On one core the first net may have had all the time.
    return whole or [grid[0][:1]]


def _evidence(
    dataset: Dataset,
    objective: Objective,
    entry: tuple[Layer, ...],
    nets: list[list[Network]],
    held_back: list[Integers],
) -> stacking.Evidence:
    most = max(200, _MOST_EVIDENCE // objective.size) // len(nets)
    samples = [rows[:: len(rows) // most + 1] for rows in held_back]
    net_inputs = [
        [dataset.through(Network((*entry, *net.layers)).net_inputs, own) for net in fold]
        for fold, own in zip(nets, samples, strict=True)
    ]
    rows = np.concatenate(samples)
    return stacking.Evidence(
        np.concatenate(net_inputs, axis=1),
        objective.labels[rows].astype(np.float64),
        dataset.case_weights[rows].astype(np.float64),
    )


def _scaled(net: Network, factors: Matrix) -> Network:
    *hidden, last = net.layers
    return Network((*hidden, Layer(last.weights * factors, last.biases * factors, "linear")))


def _rounded(layer: Layer) -> Layer:
    """To the precision that it was trained in, which halves the stream file."""
    weights, biases = (
        part.astype(np.float32).astype(float) for part in (layer.weights, layer.biases)
    )
    return Layer(weights, biases, layer.activation)
