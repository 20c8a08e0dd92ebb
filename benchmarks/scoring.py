"""A table in, classes and confidences out, against scikit-learn with the same layers in float64.

Both may use every core.
"""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from measure import Comparison, Cost, Options, call, side_by_side
from per_record import SHAPES
from sklearn.compose import make_column_transformer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from ponkan.nodes.algorithms.neural.network import Network
from ponkan.streams import Stream
from ponkan.streams.context import Context
from ponkan.streams.data import Data

ROWS = 100_000
TRAINING_ROWS = 6000
ACTIVATIONS = {"auto": "relu", "bp": "logistic"}


def benchmark(options: Options) -> Iterator[Comparison]:
    for method in ACTIVATIONS:
        for inputs, hidden, outputs in SHAPES:
            random = np.random.default_rng(0)
            table = pd.DataFrame(random.random((ROWS, inputs))).add_prefix("x")
            table["y"] = pd.Series(random.integers(outputs, size=ROWS)).map("class {}".format)
            ours, theirs = compare(table, "y", method, [hidden], options)
            case = f"{method}, {inputs}-{hidden}-{outputs}"
            yield Comparison(case, ours, "scikit-learn", theirs, goal=2)
    for name, target in (("drug1n.csv", "Drug"), ("adult.csv", "income")):
        ours, theirs = compare(
            pd.read_csv(options.file(f"tables/{name}")), target, "bp", [], options
        )
        yield Comparison(f"bp, {name}", ours, "scikit-learn", theirs, goal=2)


def compare(
    table: pd.DataFrame, target: str, method: str, hidden: list[int], options: Options
) -> tuple[Cost, Cost]:
    stream = Stream()
    source = stream.add("frame", data=table[:TRAINING_ROWS])
    fields = {target: {"role": "target", "coding": "indicator"}}
    typed = stream.add("type", after=source, fields=fields)
    net = stream.add("neural_net", after=typed, method=method, hidden=hidden, max_cycles=1)
    data = Data(table, stream.run().outcomes[typed].output.schema)
    node, state = stream.graph[net], stream.plan()[net].fitted.state

    x = table.drop(columns=target)
    sizes = Network.from_state(state["model"]["network"]).sizes
    numbers = list(x.select_dtypes("number"))
    coding = StandardScaler()
    if len(numbers) < x.shape[1]:
        indicators = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        coding = make_column_transformer((coding, numbers), remainder=indicators)
    peer = make_pipeline(coding, MLPClassifier(sizes[1:-1], ACTIVATIONS[method], max_iter=1))
    with warnings.catch_warnings(action="ignore"):  # one cycle does not converge
        peer.fit(x[:TRAINING_ROWS], table[target][:TRAINING_ROWS])

    return side_by_side(
        partial(call, lambda: node.kind.apply(node.settings, [data], state, Context())),
        partial(call, partial(score, peer, x)),
        3 * options.repeats,  # each takes only milliseconds
    )


def score(peer: Pipeline, x: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    probabilities = peer.predict_proba(x)
    return peer.classes_[probabilities.argmax(axis=1)], probabilities.max(axis=1)
