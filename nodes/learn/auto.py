"""The default method: ReLU nets trained on batches and joined into one."""

import math

import numpy as np

from ponkan.nodes.learn.batch_learner import BatchLearner
from ponkan.nodes.learn.examples import Examples
from ponkan.nodes.learn.recipe import Recipe, given, random_network
from ponkan.nodes.learn.training import Run

ENSEMBLE_BELOW_ROWS = 5000
ENSEMBLE_SIZE = 5


def auto(examples: Examples, recipe: Recipe, random: np.random.Generator) -> list[Run]:
    nets = ENSEMBLE_SIZE if len(examples) < ENSEMBLE_BELOW_ROWS else 1
    share = given(recipe.holdout, 100 / nets if nets > 1 else 10) / 100
    hidden = recipe.hidden or (96, 64)
    runs = []
    for (rows, held_back), own in zip(
        examples.splits(share, nets, random), random.spawn(nets), strict=True
    ):
        start = random_network(
            examples, hidden, "relu", ("sigmoid", "linear"), lambda inputs: inputs**-0.5, own
        )
        # Batches of equal size: a last batch of a few rows would jolt the weights.
        steps = math.ceil(len(rows) / np.clip(len(rows) // 8, 16, 128))
        learner = BatchLearner(
            start,
            examples,
            batch=math.ceil(len(rows) / steps),
            rate=given(recipe.learning_rate, 0.008),
            decay=0.05,
            averaging=1 / float(np.clip(3 * steps, 20, 1000)),
        )
        persistence = int(np.clip(600 // steps, 6, 30))
        stopping = recipe.stopping(200, persistence, min_gain=0.002)
        runs.append(Run(learner, rows, held_back, stopping, own if recipe.shuffle else None))
    return runs
