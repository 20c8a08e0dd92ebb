"""The training methods. Each turns a recipe and examples into runs, choosing what is left open."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ponkan.nodes.learn.auto import auto
from ponkan.nodes.learn.examples import Examples
from ponkan.nodes.learn.learners import RecordLearner
from ponkan.nodes.learn.network import Matrix, Network, merge
from ponkan.nodes.learn.recipe import Recipe, given, random_network
from ponkan.nodes.learn.training import Reason, Run, Stopping, Watcher, train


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
    start = random_network(examples, (), "sigmoid", ("step", "sigmoid"), lambda _: 0.5, random)
    rate, momentum = given(recipe.learning_rate, 0.1), given(recipe.momentum, 0.0)
    learner = RecordLearner(start, examples, rate, momentum, delta_rule=True)
    return [_classic_run(learner, recipe, recipe.stopping(500, 100), random)]


def _bp(examples: Examples, recipe: Recipe, random: np.random.Generator) -> list[Run]:
    units = examples.inputs.shape[1] + examples.targets.shape[1]
    hidden = recipe.hidden or (min(32, max(8, units)),)
    outputs = ("sigmoid", "sigmoid")
    start = random_network(examples, hidden, "sigmoid", outputs, lambda _: 0.5, random)
    rate, momentum = given(recipe.learning_rate, 0.1), given(recipe.momentum, 0.9)
    learner = RecordLearner(start, examples, rate, momentum)
    # A small table makes few weight changes in a cycle, so it needs more cycles.
    persistence = int(np.clip(200_000 // len(examples), 10, 1000))
    return [_classic_run(learner, recipe, recipe.stopping(10 * persistence, persistence), random)]


def _classic_run(
    learner: RecordLearner, recipe: Recipe, stopping: Stopping, random: np.random.Generator
) -> Run:
    [(rows, held_back)] = learner.examples.splits(given(recipe.holdout, 20) / 100, 1, random)
    return Run(learner, rows, held_back, stopping, random if recipe.shuffle else None)


METHODS: dict[str, Callable[[Examples, Recipe, np.random.Generator], list[Run]]] = {
    "auto": auto,
    "bp": _bp,
    "perceptron": _perceptron,
}
