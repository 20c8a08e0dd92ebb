import math
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import chain

from ponkan.nodes.modeling.estimator import EstimatorNode
from ponkan.nodes.modeling.naive_bayes import NaiveBayes
from ponkan.nodes.modeling.nugget import nugget_settings
from ponkan.nodes.modeling.what_if import record_of, what_if
from ponkan.streams import Stream
from ponkan.streams.errors import StreamError
from ponkan.streams.reports.blocks import cell_text
from ponkan.streams.reports.shapes import Drawing, Label

INPUTS = ["a", "b", "kind", "owns"]
ALL = {"reasons": "all", "probabilities": True}
LOG_ODDS = ("logistic", "discriminant", "scorecard", "boosting", "neural_net")
LOG_ODDS += ("naive_bayes", "bayes_net")


def table(target, rows=400, gaps=True):
    """Few values in each input, so that every record that could be is soon scored."""
    random = np.random.default_rng(0)
    a, b = random.integers(0, 4, rows) * 1.5, random.choice([0.5, 1.25, 7.75], rows)
    kind, owns = random.choice([*"pqr"], rows, p=[0.5, 0.3, 0.2]), random.choice([*"TF"], rows)
    score = a * (kind == "q") + (b > 1) * (owns == "T") * 2 + a / 3 + random.normal(0, 0.5, rows)
    y = {
        "number": score,
        "flag": np.where(score > 2, "yes", "no"),
        "set": np.array(["low", "mid", "top"])[np.digitize(score, [1, 3])],
    }[target]
    frame = pd.DataFrame({"a": a, "b": b, "kind": kind, "owns": owns, "y": y})
    for name in ("a", "kind") if gaps else ():
        frame[name] = frame[name].mask(random.random(rows) < 0.1)
    return frame


def trained(data, kind, roles=None, **settings):
    fields = {name: {"measurement": "range"} for name in "ab"} | {"y": {"role": "target"}}
    stream = chain(data, ("type", {"fields": fields | (roles or {})}), (kind, settings))
    assert not stream.run().errors
    return stream


def column(frame, letter, ending):
    [name] = [n for n in frame if n.partition("-")[::2] == (prefix(frame) + letter, ending)]
    return frame[name]


def prefix(frame):
    return next(name for name in frame if name.startswith("$")).partition("-")[0]


def amounts(frame, names=INPUTS):
    return np.column_stack([column(frame, "A", f"y-{name}") for name in names])


def scores(frame, target, in_log_odds):
    """On the scale that the manual states, from the model's ordinary fields: one for each class."""
    if target == "number":
        return column(frame, "", "y").to_numpy()[:, None]
    classes = ["no", "yes"] if target == "flag" else ["low", "mid", "top"]
    odds = np.column_stack([column(frame, "P", name) for name in classes])
    if not in_log_odds:
        return odds
    logs = np.log(odds)
    return logs - (logs.sum(axis=1, keepdims=True) - logs) / (len(classes) - 1)


def explained(frame, target):
    if target == "set":
        return column(frame, "", "y").map({"low": 0, "mid": 1, "top": 2}).to_numpy(int)
    return np.full(len(frame), int(target == "flag"))


def by_brute_force(stream, data, target, in_log_odds):
    """Every possible record, scored, with its base and Shapley values over every subset."""
    shares = [data[name].value_counts(normalize=True, dropna=False) for name in INPUTS]
    grid = pd.DataFrame(product(*(each.index for each in shares)), columns=INPUTS)
    scored = stream.score(grid).frame
    cube = scores(scored, target, in_log_odds).reshape(*map(len, shares), -1)

    def worth(known):
        mean = cube
        for axis in set(range(4)).difference(known):
            mean = np.average(mean, axis, shares[axis], keepdims=True)
        flat = np.broadcast_to(mean, cube.shape).reshape(len(grid), -1)
        return flat[np.arange(len(grid)), explained(scored, target)]

    values = np.zeros((len(grid), 4))
    for field, size in product(range(4), range(4)):
        for others in combinations(set(range(4)) - {field}, size):
            values[:, field] += (worth({field, *others}) - worth(others)) / 4 / math.comb(3, size)
    return scored, worth(()), values


@pytest.mark.parametrize(
    ("kind", "target", "settings"),
    [
        ("regression", "number", {}),
        ("logistic", "flag", {}),
        ("logistic", "set", {}),
        ("discriminant", "set", {}),
        ("scorecard", "flag", {"min_information": 0}),
        *(("random_forest", target, {"trees": 7}) for target in ("number", "flag", "set")),
        *(("boosting", target, {"rounds": 15}) for target in ("number", "flag", "set")),
        ("decision_tree", "number", {}),
        ("decision_tree", "set", {}),
        ("chaid", "flag", {}),
        ("c5", "set", {}),
        ("c5", "flag", {"trials": 4}),
        ("naive_bayes", "flag", {"numbers": "intervals"}),
        ("naive_bayes", "set", {"numbers": "normal"}),
        ("bayes_net", "flag", {}),
        ("bayes_net", "set", {}),
    ],
)
def test_linear_models_trees_and_bayes_models_give_the_exact_shapley_values(kind, target, settings):
    data = table(target)
    stream = trained(data, kind, **ALL, **settings)

    scored, base, values = by_brute_force(stream, data, target, kind in LOG_ODDS)

    assert np.abs(values).max() > 0.1
    assert amounts(scored) == pytest.approx(values, abs=1e-8)
    assert column(scored, "B", "y").to_numpy() == pytest.approx(base, abs=1e-8)


@pytest.mark.parametrize(
    ("kind", "target"),
    [("neural_net", "number"), ("neural_net", "flag"), ("svm", "number"), ("naive_bayes", "set")],
)
def test_the_other_methods_come_near_the_shapley_values(monkeypatch, kind, target):
    monkeypatch.delattr(NaiveBayes, "own_reasons")  # so that it is sampled, as any model can be
    data = table(target, gaps=False)
    stream = trained(data, kind, **ALL)

    scored, _base, values = by_brute_force(stream, data, target, kind == "neural_net")

    assert np.abs(amounts(scored) - values).mean() < 0.15 * np.abs(values).mean()


@pytest.mark.parametrize(
    ("kind", "target", "settings", "in_log_odds"),
    [
        *(("neural_net", target, {}, True) for target in ("number", "flag", "set")),
        ("neural_net", "set", {"method": "bp", "max_cycles": 20}, True),
        ("neural_net", "number", {"method": "bp", "max_cycles": 20}, True),
        ("neural_net", "flag", {"method": "rbfn"}, False),
        ("quest", "set", {}, False),
        ("c5", "flag", {"rules": True}, False),
        ("knn", "set", {}, False),
        ("bayes_net", "flag", {}, True),
        ("naive_bayes", "set", {}, True),
        ("compare", "flag", {"models": ["logistic"]}, True),
    ],
)
def test_amounts_add_up_and_depend_on_the_row_alone(kind, target, settings, in_log_odds):
    data = table(target)
    stream = trained(data, kind, **ALL, **settings)
    new = data.assign(a=data["a"] * np.linspace(0.5, 9, len(data)))
    new.loc[3, "kind"] = "never seen"

    scored = stream.score(new).frame

    answers = scores(scored, target, in_log_odds)[np.arange(len(new)), explained(scored, target)]
    total = amounts(scored).sum(axis=1) + column(scored, "B", "y").to_numpy()
    assert total == pytest.approx(answers, abs=1e-7)
    some = stream.score(new.iloc[[300, 3, 7]]).frame
    assert amounts(some) == pytest.approx(amounts(scored)[[300, 3, 7]], abs=1e-10)


def test_a_bayes_net_adds_up_with_values_that_it_cannot_place():
    data = table("set", gaps=False)
    stream = trained(data, "bayes_net", **ALL)
    new = data.assign(a=data["a"].mask(data.index % 2 == 0))
    new.loc[::3, "kind"] = "never seen"

    scored = stream.score(new).frame

    answers = scores(scored, "set", True)[np.arange(len(new)), explained(scored, "set")]
    total = amounts(scored).sum(axis=1) + column(scored, "B", "y").to_numpy()
    assert total == pytest.approx(answers, abs=1e-8)


def test_a_long_range_keeps_its_mean_and_the_model_keeps_no_row():
    random = np.random.default_rng(1)
    data = pd.DataFrame({"a": random.lognormal(size=900), "b": random.normal(size=900)})
    stream = trained(data.assign(y=3 * data["a"] - data["b"]), "regression", **ALL)

    scored = stream.score(data).frame

    assert amounts(scored, "ab") == pytest.approx((data - data.mean()) * [3, -1], abs=1e-6)
    for name, kept in stream.plan()["regression"].state["baseline"].items():
        assert len(kept["values"]) <= 32 and not np.isin(kept["values"], data[name]).any()


@pytest.mark.parametrize("direction", ["either", "up", "down"])
def test_the_top_reasons_are_the_largest_amounts_and_need_no_training(direction):
    data = table("flag")
    stream = trained(data, "boosting", rounds=10, **ALL)
    every = pd.DataFrame(amounts(stream.score(data).frame), columns=INPUTS)

    stream.set("boosting", reasons="top", reason_count=2, reason_direction=direction)
    assert not stream.plan()["boosting"].needs_fit
    top = stream.score(data).frame

    sizes = {"either": every.abs(), "up": every, "down": -every}[direction]
    for row, rank in product(range(60), (1, 2)):
        name = sizes.loc[row].nlargest(2).index[rank - 1]
        found = top.loc[row, [f"$GBR-y-{rank}", f"$GBA-y-{rank}"]]
        if sizes.loc[row, name] > 0:
            assert found.tolist() == [name, every.loc[row, name]]
        else:
            assert found.isna().all()


def test_each_split_gives_its_own_reasons():
    data = table("number")
    stream = trained(data, "regression", {"kind": {"role": "split"}}, **ALL)

    scored = stream.score(data).frame

    total = amounts(scored).sum(axis=1) + column(scored, "B", "y")
    assert total.to_numpy() == pytest.approx(column(scored, "", "y").to_numpy())
    for _kind, rows in scored.dropna(subset="kind").groupby("kind"):
        assert column(rows, "B", "y").to_numpy() == pytest.approx(rows["y"].mean())


def test_a_saved_nugget_gives_the_same_reasons_on_the_command_line(tmp_path, ponkan):
    data = table("flag")
    data.to_csv(tmp_path / "rows.csv", index=False)
    stream = trained(data, "logistic", reasons="top")
    wanted = stream.score(data).frame
    monthly = Stream()
    source = monthly.add("source", path=str(tmp_path / "rows.csv"))
    monthly.add(
        "nugget",
        after=source,
        **nugget_settings(stream.graph["logistic"], stream.plan()["logistic"]),
    )
    monthly.run()
    monthly.save(tmp_path / "s.ponkan")

    paths = [str(tmp_path / name) for name in ("s.ponkan", "rows.csv", "out.csv")]
    told = ponkan("score", *paths[:2], "-o", paths[2])

    found = pd.read_csv(paths[2])
    assert found["$LR-y-1"].tolist() == wanted["$LR-y-1"].tolist()
    assert found["$LA-y-3"].to_numpy() == pytest.approx(wanted["$LA-y-3"].to_numpy())
    assert "log odds of y = yes" in " ".join((told.out + told.err).split())


def test_a_table_in_batches_gets_the_same_reasons(in_batches):
    whole = trained(table("set"), "c5", reasons="top").run("c5").outcomes["c5"]
    in_batches(50)

    batched = trained(table("set"), "c5", reasons="top").run("c5").outcomes["c5"]

    pd.testing.assert_frame_equal(batched.output.frame, whole.output.frame)
    assert [note.text for note in batched.notes] == [note.text for note in whole.notes]


def test_another_packages_model_needs_only_its_scorer():
    class Product(EstimatorNode):
        type_id, title, help, letter = "product", "Product", "Multiplies two inputs.", "Z"

        def train_target(self, settings, training, context):
            return {}

        def scorer(self, model):
            return lambda units: units[:, :1] * units[:, 1:2] + 1

    data = table("number", gaps=False)[["a", "b", "owns", "y"]]
    stream = chain(data, ("type", {"fields": {"y": {"role": "target"}}}))
    stream.add(Product, after="type", reasons="all")

    scored = stream.run("product").outcomes["product"].output.frame

    total = scored[["$ZB-y", "$ZA-y-a", "$ZA-y-b"]].sum(axis=1)
    assert total.to_numpy() == pytest.approx(scored["$Z-y"].to_numpy())
    assert scored["$ZA-y-a"].any() and not scored["$ZA-y-owns"].any()


def test_later_models_do_not_learn_from_reasons():
    stream = trained(table("flag"), "logistic", reasons="top")
    stream.add("derive", after="logistic", name="twice", formula="'$LA-y-1' * 2")
    stream.add("type", id="again", after="derive")
    stream.add("c5", after="again")

    assert not stream.run().errors
    assert [coder["name"] for coder in stream.describe("c5")["inputs"]] == INPUTS


def test_a_released_model_says_what_to_do():
    stream = Stream.load(Path(__file__).parents[1] / "formats/1/every_node.ponkan")
    net = next(id for id, node in stream.graph.nodes.items() if node.type == "neural_net")
    stream.set(net, reasons="top")

    with pytest.raises(StreamError, match="Train Again"):
        stream.run(net)
    assert what_if(stream, net, {})["reasons"] == {}
    stream.set(net, seed=1)
    assert not stream.run(net).errors


def test_an_imported_model_says_why_it_has_no_reasons(tmp_path):
    data = table("flag", gaps=False)
    trained(data, "logistic", reasons="all").export(tmp_path / "model.pmml", "logistic")
    stream = chain(data, ("nugget", {"path": str(tmp_path / "model.pmml"), "reasons": "top"}))

    with pytest.raises(StreamError, match="an imported model"):
        stream.run()


def test_what_if_opens_on_a_row_and_draws_the_same_reasons():
    stream = trained(table("set"), "random_forest", trees=5, **ALL)
    stream.add("filter", after="random_forest", rename={"a": "other"})
    rows = stream.run("filter").outcomes["filter"].output
    at = int(rows.frame["kind"].isna().argmax())

    model, record = record_of(stream, "filter", rows.at(np.array([at])), "y")
    report = what_if(stream, model, record)

    found = report["reasons"]["y"]
    assert [found["amounts"][name] for name in INPUTS] == pytest.approx(amounts(rows.frame)[at])
    assert found["scale"] == "probability of the predicted y"
    [chart] = (block for block in report.blocks if isinstance(block, Drawing))
    texts = [shape.text for shape in chart.shapes if isinstance(shape, Label)]
    assert texts[-2:] == ["Answer", cell_text(float(rows.frame["$RFC-y"][at]))]
    assert "kind = (missing)" in texts


def test_a_row_whose_inputs_were_changed_below_the_model_is_refused():
    stream = trained(table("flag"), "logistic")
    stream.add("filler", after="logistic", fields=["a"], formula="0")
    rows = stream.run("filler").outcomes["filler"].output

    with pytest.raises(StreamError, match=r"no longer holds .*a"):
        record_of(stream, "filler", rows.at(np.array([0])), "y")
