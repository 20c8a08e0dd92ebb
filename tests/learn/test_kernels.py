from itertools import pairwise

import numpy as np
import pytest

from ponkan.nodes.algorithms.neural.dataset import Dataset
from ponkan.nodes.algorithms.neural.learners import BatchLearner, RecordLearner, Tuning
from ponkan.nodes.algorithms.neural.network import Layer, Network, merge

FLAG = np.array([[0.0], [1.0]])
THREE_IN_BINARY = np.array([[0.0, 1], [1, 0], [1, 1]])
SHAPES = [(3, []), (3, [2]), (5, [41, 9]), (19, [8, 24, 3])]


def rows(count):
    return np.arange(count, dtype=np.int64)


def random_network(sizes, hidden, output, seed=0):
    random = np.random.default_rng(seed)
    names = [hidden] * (len(sizes) - 2) + [output]
    return Network(
        tuple(
            Layer(random.uniform(-0.5, 0.5, shape), random.uniform(-0.5, 0.5, shape[1]), name)
            for shape, name in zip(pairwise(sizes), names, strict=True)
        )
    )


def blocks(network):
    return [np.vstack([layer.weights, layer.biases]) for layer in network.layers]


def finite_differences(network, error):
    """Minus the error's slope for every weight, in float64."""
    weights = blocks(network)

    def current():
        pairs = zip(weights, network.layers, strict=True)
        return error(Network(tuple(Layer(w[:-1], w[-1], old.activation) for w, old in pairs)))

    slopes = [np.zeros_like(block) for block in weights]
    for block, slope in zip(weights, slopes, strict=True):
        for place in np.ndindex(block.shape):
            block[place] -= 1e-6
            before = current()
            block[place] += 2e-6
            slope[place] = (before - current()) / 2e-6
            block[place] -= 1e-6
    return slopes


def test_han_and_kamber_example():
    start = Network(
        (
            Layer([[0.2, -0.3], [0.4, 0.1], [-0.5, 0.2]], [-0.4, 0.2], "sigmoid"),
            Layer([[-0.3], [-0.2]], [0.1], "sigmoid"),
        )
    )
    learner = RecordLearner(start, Dataset([[1, 0, 1]], [[1]], (FLAG,)), rate=0.9)
    learner.learn(rows(1))

    def units(values):
        return np.concatenate(learner.space.by_unit(values))

    assert units(learner.net_inputs) == pytest.approx([-0.7, 0.1, -0.105], abs=5e-4)
    assert units(learner.outputs) == pytest.approx([0.332, 0.525, 0.474], abs=5e-4)
    assert units(learner.deltas) == pytest.approx([-0.0087, -0.0065, 0.1312], abs=5e-5)
    hidden, output = blocks(learner.network())
    assert hidden.round(3).tolist() == [
        [0.192, -0.306],
        [0.4, 0.1],
        [-0.508, 0.194],
        [-0.408, 0.194],
    ]
    assert output.round(3).tolist() == [[-0.261], [-0.138], [0.218]]


@pytest.mark.parametrize(("inputs", "hidden"), SHAPES)
def test_bp_changes_weights_down_the_gradient(inputs, hidden):
    random = np.random.default_rng(1)
    x, t = random.random((1, inputs)), random.random((1, 11))
    start = random_network([inputs, *hidden, 11], "sigmoid", "sigmoid")
    learner = RecordLearner(start, Dataset(x, t, (None,) * 11), rate=1)

    def error(network):
        return 0.5 * ((t - network.outputs(x)) ** 2).sum()

    assert learner.learn(rows(1)) == pytest.approx(error(start), rel=1e-5)
    changes = learner.space.by_layer(learner.changes)
    for change, expected in zip(changes, finite_differences(start, error), strict=True):
        np.testing.assert_allclose(change, expected, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize(("inputs", "hidden"), SHAPES)
def test_batches_follow_the_gradient_with_targets_of_every_kind(inputs, hidden):
    random = np.random.default_rng(2)
    x = random.normal(size=(7, inputs))
    codes = (FLAG, THREE_IN_BINARY, np.eye(10))
    classes = [random.integers(len(table), size=7) for table in codes]
    number = random.normal(size=7)
    t = np.column_stack([*(table[c] for table, c in zip(codes, classes, strict=True)), number])
    start = random_network([inputs, *hidden, 14], "relu", ("sigmoid",) * 13 + ("linear",))
    learner = BatchLearner(start, Dataset(x, t, (*codes, None)), 9, Tuning(0.01))

    def error(network):
        *parts, guess = np.split(network.net_inputs(x), [1, 3, 13], axis=1)
        total = 0.5 * ((number - guess[:, 0]) ** 2).sum()
        for net_inputs, table, actual in zip(parts, codes, classes, strict=True):
            odds = np.exp(net_inputs @ table.T)
            total -= np.log(odds[range(7), actual] / odds.sum(axis=1)).sum()
        return total

    assert learner.learn(rows(7)) == pytest.approx(error(start), rel=1e-5)
    descent = learner.space.by_layer(learner.descent)
    for found, expected in zip(descent, finite_differences(start, error), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-5)


def test_batch_steps_match_scikit_learns_adam():
    from sklearn.neural_network import MLPRegressor

    random = np.random.default_rng(3)
    x, t = random.normal(size=(50, 4)), random.normal(size=50)
    start = random_network([4, 6, 1], "relu", "linear")
    learner = BatchLearner(start, Dataset(x, t[:, None], (None,)), 20, Tuning(0.01))
    learner.learn(rows(50))

    peer = MLPRegressor(
        hidden_layer_sizes=[6], alpha=0, batch_size=20, learning_rate_init=0.01, shuffle=False
    )
    starts = iter(start.layers)
    peer._init_coef = lambda *_: ((layer := next(starts)).weights.copy(), layer.biases.copy())
    peer.partial_fit(x, t)
    np.testing.assert_allclose(learner.network().outputs(x)[:, 0], peer.predict(x), atol=1e-4)


def test_momentum_adds_a_share_of_the_previous_change():
    dataset = Dataset([[1, 0.5], [0, 1]], [[1], [0]], (FLAG,))
    learner = RecordLearner(random_network([2, 3, 1], "sigmoid", "sigmoid"), dataset, 0.3, 0.9)
    learner.learn(np.array([0]))
    first = learner.changes.copy()
    plain = RecordLearner(learner.network(), dataset, 0.3)
    plain.learn(np.array([1]))
    learner.learn(np.array([1]))
    np.testing.assert_allclose(learner.changes, plain.changes + 0.9 * first, atol=1e-7)


def test_the_perceptron_steps_for_classes_and_squashes_numbers():
    start = Network((Layer(np.zeros((2, 2)), np.zeros(2), ("step", "sigmoid")),))
    dataset = Dataset([[1, 0.5]], [[1, 0.9]], (FLAG, None))
    learner = RecordLearner(start, dataset, rate=0.1, delta_rule=True)
    learner.learn(rows(1))
    # U = 0 gives class 0 and the number 0.5, so the errors are 1 and 0.4.
    expected = 0.1 * np.outer([1, 0.5, 1], [1, 0.4])
    np.testing.assert_allclose(blocks(learner.network())[0], expected, rtol=1e-6)


def test_the_sigmoid_is_accurate_far_out():
    net_inputs = np.linspace(-200, 200, 4001)
    start = Network((Layer(np.zeros((1, 4001)), net_inputs, "sigmoid"),))
    learner = RecordLearner(start, Dataset([[0]], [net_inputs * 0], (None,) * 4001), rate=0)
    learner.error(rows(1))
    [outputs] = learner.space.by_unit(learner.outputs)
    np.testing.assert_allclose(outputs, 1 / (1 + np.exp(-net_inputs)), rtol=1e-5, atol=1e-30)


def test_kernels_leave_the_threads_arithmetic_as_it_was():
    start = random_network([1, 1], "sigmoid", "sigmoid")
    RecordLearner(start, Dataset([[1]], [[1]], (FLAG,)), rate=0.1).learn(rows(1))
    assert (np.float32(1e-38) / np.float32(100)).tobytes() != bytes(4)


@pytest.mark.parametrize("hidden", [[], [4], [4, 3]])
def test_a_merged_network_averages_the_net_inputs(hidden):
    members = [random_network([3, *hidden, 2], "relu", "sigmoid", seed) for seed in range(3)]
    x = np.random.default_rng(0).normal(size=(20, 3))
    merged = Network.from_state(merge(members).to_state())
    np.testing.assert_allclose(
        merged.net_inputs(x), np.mean([m.net_inputs(x) for m in members], axis=0)
    )


PLAIN_ACTIVATIONS = {
    "linear": lambda u: u,
    "sigmoid": lambda u: 1 / (1 + np.exp(-u)),
    "bipolar": lambda u: (1 - np.exp(-u)) / (1 + np.exp(-u)),
    "tanh": np.tanh,
    "relu": lambda u: np.maximum(u, 0),
    "step": lambda u: u > 0,
    "sign": np.sign,
}


@pytest.mark.parametrize("seed", range(40))
def test_scoring_agrees_with_plain_arithmetic_in_any_shape(seed):
    random = np.random.default_rng(seed)
    sizes = random.choice([1, 3, 8, 17, 40, 100], random.integers(2, 6))
    x = random.normal(size=(random.choice([0, 1, 5, 7, 97, 300]), sizes[0]))
    layers, signals = [], x
    for below, size in pairwise(sizes):
        weights, biases = random.normal(size=(below, size)), random.uniform(1, 2, size)
        weights[: below // 2, size // 2 :] = 0  # so that a large layer falls into blocks
        kind = random.choice([*PLAIN_ACTIVATIONS, "radial", "mixed"])
        names = random.choice([*PLAIN_ACTIVATIONS], size) if kind == "mixed" else [kind] * size
        layers.append(Layer(weights, biases, tuple(map(str, names))))
        if kind == "radial":
            expected = ((signals[..., None] - weights) ** 2).sum(axis=1) / (2 * biases**2)
            signals = np.exp(-expected)
        else:
            expected = signals @ weights + biases
            units = [PLAIN_ACTIVATIONS[name](u) for name, u in zip(names, expected.T, strict=True)]
            signals = np.column_stack(units).astype(float)
    np.testing.assert_allclose(Network(tuple(layers)).net_inputs(x), expected, 1e-11, 1e-11)


def test_layers_or_records_of_the_wrong_size_are_refused():
    layer = Layer(np.ones((2, 3)), np.ones(3), "relu")
    for layers, inputs in (((layer, layer), 2), ((layer,), 1)):
        with pytest.raises(ValueError, match="do not match"):
            Network(layers).outputs(np.ones((4, inputs)))
