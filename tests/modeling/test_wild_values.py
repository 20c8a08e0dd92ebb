import numpy as np
import pandas as pd
import pytest
from helpers import chain, notes, targets

ROWS = 600


def table():
    random = np.random.default_rng(0)
    a, b, noise = random.normal(size=(3, ROWS))
    return pd.DataFrame({"a": a, "b": b, "y": 2 * a - np.abs(b) + 0.3 * noise})


def miss_and_notes(data, **settings):
    results = chain(
        data, targets("y"), ("partition", {"train": 60, "test": 40}), ("neural_net", settings)
    ).run()
    rows = results["neural_net"].query("Partition == '2_Testing'")
    return np.sqrt(((rows["y"] - rows["$N-y"]) ** 2).mean()), notes(results)


def first_training_row():
    parts = chain(table(), ("partition", {"train": 60, "test": 40})).run()["partition"]["Partition"]
    return parts.eq("1_Training").idxmax()


@pytest.mark.parametrize("field", ["a", "y"])
@pytest.mark.parametrize("value", [1e9, -999])
def test_one_wild_value_does_no_harm(field, value):
    data = table()
    data.loc[first_training_row(), field] = value
    misses, said = zip(*(miss_and_notes(data, seed=seed) for seed in range(3)), strict=True)
    assert np.mean(misses) < 0.4  # the noise alone is 0.3, and one seed varies by 0.01
    assert f"{field} (" in said[0]


def test_a_skewed_input_does_no_harm():
    data = table()
    assert miss_and_notes(data.assign(a=np.exp(2 * data["a"])))[0] < 0.4


def test_a_long_tailed_target_is_left_as_it_is():
    data = table()
    stream = chain(
        data.assign(y=np.exp(data["y"] / 2)), targets("y"), ("neural_net", {"max_cycles": 1})
    )
    stream.run()
    assert stream.describe("neural_net")["targets"][0]["limits"] is None


def test_an_answer_follows_an_input_into_its_long_tail():
    random = np.random.default_rng(0)
    delays = random.lognormal(2, 1.2, 3000)
    data = pd.DataFrame({"left": delays, "y": delays + random.normal(0, 5, len(delays))})
    stream = chain(data, targets("y"), "neural_net")
    stream.run()
    late = np.array([180.0, 250.0])
    assert late.min() > delays.mean() + 6 * delays.std() and late.max() < delays.max()
    answers = stream.score(pd.DataFrame({"left": late})).frame["$N-y"]
    assert answers.to_numpy() == pytest.approx(late, rel=0.15)
