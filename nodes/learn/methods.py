"""The training methods. Each turns a recipe and examples into a network, choosing what is open."""

from collections.abc import Callable

import numpy as np

from ponkan.nodes.cores import single_blas
from ponkan.nodes.learn.auto import auto
from ponkan.nodes.learn.classic import bp, perceptron
from ponkan.nodes.learn.examples import Examples
from ponkan.nodes.learn.pruning import exhaustive_prune, prune
from ponkan.nodes.learn.radial import rbfn
from ponkan.nodes.learn.recipe import Recipe
from ponkan.nodes.learn.searching import dynamic, multiple
from ponkan.nodes.learn.training import Trained, Trainer, Watcher


def fit(
    examples: Examples, recipe: Recipe, watch: Watcher | None = None, threads: int | None = None
) -> Trained:
    random = np.random.default_rng(recipe.seed)
    with single_blas():
        return METHODS[recipe.method](examples, recipe, random, Trainer(watch, threads))


METHODS: dict[str, Callable[[Examples, Recipe, np.random.Generator, Trainer], Trained]] = {
    "auto": auto,
    "bp": bp,
    "perceptron": perceptron,
    "dynamic": dynamic,
    "multiple": multiple,
    "prune": prune,
    "exhaustive_prune": exhaustive_prune,
    "rbfn": rbfn,
}
