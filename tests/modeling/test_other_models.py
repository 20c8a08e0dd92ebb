"""What holds for each of the supervised models other than the net."""

import builtins
import json

import numpy as np
import pandas as pd
import pytest
from helpers import chain, customers, notes, output, targets

from ponkan.nodes.modeling.insight import importance, response
from ponkan.nodes.modeling.nugget import nugget_settings
from ponkan.nodes.modeling.what_if import questions, what_if
from ponkan.streams import Stream
from ponkan.streams.context import Context, Monitor
from ponkan.streams.data import Data
from ponkan.streams.engine.registry import node_type
from ponkan.streams.errors import Cancelled, StreamError

QUICK = {"random_forest": {"trees": 10}, "boosting": {"rounds": 20, "learning_rate": 0.3}}
BOTH = ["decision_tree", "random_forest", "boosting", "knn", "svm"]
FOR_CLASSES, FOR_NUMBERS = [*BOTH, "logistic", "naive_bayes"], [*BOTH, "regression"]
ALL = [(kind, "left") for kind in FOR_CLASSES] + [(kind, "spend") for kind in FOR_NUMBERS]


def model(kind, **settings):
    return kind, QUICK.get(kind, {}) | settings


def predicted(rows, kind, target):
    return rows[f"${node_type(kind).letter}-{target}"]


@pytest.mark.parametrize(("kind", "target"), ALL)
def test_it_learns_from_mixed_fields_with_gaps_and_answers_for_unseen_values(kind, target):
    table = customers().assign(joined=pd.date_range("2020-01-01", periods=300))
    table.loc[::13, ["visits", "region", "joined"]] = None
    stream = chain(table, targets(target), "partition", model(kind))
    test = stream.run()[kind].query("Partition == '2_Testing'")
    if target == "left":
        assert (predicted(test, kind, target) == test["left"]).mean() > 0.75
    else:
        assert predicted(test, kind, target).corr(test["spend"]) > 0.75
    assert all(question.start for question in questions(stream, kind))
    answer = what_if(stream, kind, {"region": "west", "visits": 1e300})
    assert "west" in repr(answer)
    odds = answer["probabilities"].get(target, {"": 1})
    assert sum(odds.values()) == pytest.approx(1) and not pd.isna(answer["predicted"][target])
    shares = importance(stream, kind)["importance"][target]
    assert shares["visits"] + shares["age"] > shares["region"]
    assert "nan" not in repr(stream.describe(kind))


@pytest.mark.parametrize(
    ("kind", "target", "settings"),
    [(kind, target, {}) for kind, target in ALL]
    + [
        ("knn", "spend", {"votes": "distance", "k": 3}),
        ("svm", "left", {"kernel": "linear"}),
        ("naive_bayes", "left", {"numbers": "normal"}),
        ("naive_bayes", "left", {"numbers": "intervals"}),
    ],
)
def test_on_a_wide_table_the_response_is_the_mean_of_the_scores(kind, target, settings):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 90))).add_prefix("x")
    table = customers()[:80].join(noise)
    table.loc[::13, ["visits", "region"]] = None
    stream = chain(table, targets(target), model(kind, probabilities=True, **settings))
    stream.run()
    copy = nugget_settings(stream.graph[kind], stream.plan()[kind])

    for field in ("visits", "region"):
        found = response(stream, kind, field)

        scored = chain(table.assign(**{field: found["values"][1]}), ("nugget", copy)).run()
        curve = found["response"][target]
        curve = list(curve.values())[-1] if target == "left" else curve
        answers = scored["nugget"].iloc[:, -1]
        assert curve[1] == pytest.approx(answers.mean(), rel=1e-4)


@pytest.mark.parametrize("kind", FOR_CLASSES)
@pytest.mark.parametrize("answers", ["是是否否", "abcd", "a" * 29 + "b", "ab" * 14 + "cd"])
def test_tiny_tables_and_classes_of_one_row_train(kind, answers):
    table = pd.DataFrame({"x": np.arange(len(answers)) * 1.5, "y": list(answers)})
    stream = chain(table, targets("y"), model(kind, probabilities=True))
    shares = stream.run()[kind].iloc[:, 4:]
    assert shares.shape[1] == len(set(answers)) and np.allclose(shares.sum(axis=1), 1)
    assert repr(stream.describe(kind))


@pytest.mark.parametrize("kind", FOR_NUMBERS)
def test_two_rows_train_a_number(kind):
    table = pd.DataFrame({"x": [1.5, 8], "z": ["a", "b"], "y": [10.0, 90]})
    stream = chain(table, targets("y", measurement="range"), model(kind))
    assert predicted(stream.run()[kind], kind, "y").between(9, 91).all()
    assert repr(stream.describe(kind))


def test_each_target_gets_its_own_model_and_a_listed_class_may_have_no_rows():
    plans = {"role": "target", "values": ["basic", "free", "plus", "senior"]}
    fields = {"plan": plans, "spend": {"role": "target"}}
    rows = output(
        customers(), ("type", {"fields": fields}), model("decision_tree", probabilities=True)
    )
    assert (rows["$R-plan"] == rows["plan"]).all() and not rows["$RP-plan-free"].any()
    assert rows["$R-spend"].corr(rows["spend"]) > 0.95


@pytest.mark.parametrize(
    ("kind", "target", "way_out"),
    [
        ("logistic", "spend", "Linear Regression"),
        ("naive_bayes", "spend", "Linear Regression"),
        ("regression", "plan", "Logistic Regression"),
    ],
)
def test_the_wrong_kind_of_target_is_refused_with_the_way_out(kind, target, way_out):
    with pytest.raises(StreamError, match=f"{target}.*{way_out}"):
        output(customers(), targets(target), kind)


@pytest.mark.parametrize("kind", [kind for kind in FOR_CLASSES if kind != "knn"])
def test_case_weights_outvote_counts(kind):
    table = pd.DataFrame({"x": ["p", "q"] * 30, "y": ["a"] * 40 + ["b"] * 20})
    table["w"] = np.where(table["y"] == "b", 10, 1)
    types = ("type", {"fields": {"y": {"role": "target"}, "w": {"role": "none"}}})
    for settings, winner in (({}, "a"), ({"weight_field": "w"}, "b")):
        assert set(predicted(output(table, types, model(kind, **settings)), kind, "y")) == {winner}


def test_an_svm_that_would_take_hours_says_so_and_a_sample_is_the_way_out():
    x = np.random.default_rng(0).normal(size=400_000)
    stream = chain(pd.DataFrame({"x": x, "y": x > 0}), targets("y"), ("svm", {"max_rows": len(x)}))
    with pytest.raises(StreamError, match=r"400,000 rows.*minutes.*max_rows.* 50,000 or so"):
        stream.run()
    stream.set("svm", max_rows=100, cost=10)
    results = stream.run()
    assert "sample of 100 of the 400,000" in notes(results) and "which it saves" in notes(results)
    assert "sample of 100 of the 400,000" in repr(stream.describe("svm"))
    assert (results["svm"]["$S-y"] == (x > 0)).mean() > 0.95


def test_an_svm_takes_a_sample_of_a_long_table_unless_a_long_run_is_allowed():
    x = np.random.default_rng(0).normal(size=30_000)
    table = pd.DataFrame({"x": x + np.sign(x), "y": x > 0})
    stream = chain(table, targets("y"), ("svm", {"kernel": "poly"}))
    assert "sample of 20,000 of the 30,000" in notes(stream.run())
    stream.set("svm", allow_long=True)
    assert "sample" not in notes(stream.run()) and stream.plan()["svm"].state["rows"] == 30_000


@pytest.mark.parametrize(("kind", "target"), ALL[:7] + ALL[-1:])
def test_stop_is_heard_after_training_has_begun(kind, target):
    class Stopper(Monitor):
        reports = 0

        def progressed(self, node, progress):
            self.reports += 1

        def cancelled(self):
            return self.reports > 1

    data = chain(customers(120), targets(target)).run().outcomes["type"].output
    node = node_type(kind)
    with pytest.raises(Cancelled):
        node.fit(node.settings_type(), [data], Context(monitor=Stopper()))


def test_equally_near_rows_give_the_same_answer_in_any_chunk():
    random = np.random.default_rng(0)
    table = pd.DataFrame({name: random.choice(list("abc"), 1500) for name in "pqry"})
    stream = chain(table, targets("y"), ("knn", {"k": 3}))
    results, node = stream.run(), stream.graph["knn"]
    chunk = Data(table[700:705].reset_index(drop=True), results.outcomes["type"].output.schema)
    scored = node.kind.apply(node.settings, [chunk], stream.plan()["knn"].fitted.state, Context())
    pd.testing.assert_frame_equal(scored, results["knn"][700:705].reset_index(drop=True))


def test_a_forest_is_saved_in_a_few_bytes_a_node(tmp_path):
    customers(3000).to_csv(tmp_path / "rows.csv", index=False)
    stream = chain(tmp_path / "rows.csv", targets("left"), ("random_forest", {"trees": 30}))
    stream.run()
    stream.save(tmp_path / "forest.ponkan")
    state = Stream.load(tmp_path / "forest.ponkan").plan()["random_forest"].fitted.state
    nodes = len(stream.plan()["random_forest"].fitted.state["model"]["parts"][0]["trees"]["unit"])
    saved = json.loads((tmp_path / "forest.ponkan").read_bytes())["nodes"][-1]["fitted"]["state"]
    assert state and len(json.dumps(saved["model"])) < 3 * nodes


def test_a_rows_own_copies_do_not_vote_when_k_is_chosen():
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.random((400, 2)), columns=["a", "b"]).assign(
        y=["no"] * 9 * 40 + ["yes"] * 40
    )
    stream = chain(noise, targets("y"), "balance", "knn")
    stream.run()
    [model] = stream.plan()["knn"].fitted.state["model"]["parts"]
    assert min(model["losses"]) > 0.35


@pytest.mark.parametrize(("model", "target"), [("logistic", "left"), ("regression", "spend")])
def test_a_linear_model_refuses_more_terms_than_memory_would_hold(model, target):
    sets = {f"code{n}": [f"v{(row + n) % 240}" for row in range(300)] for n in range(90)}
    stream = chain(customers().assign(**sets), targets(target), (model, {"penalty": "none"}))
    with pytest.raises(StreamError, match=r"about 11 GB.*“code0”"):
        stream.run()


def test_a_rows_own_copies_do_not_weaken_the_ridge_penalty():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 21))).add_prefix("x")
    fourfold = {"method": "conditions", "conditions": [{"condition": "x1 > -99", "factor": 4}]}
    stream = chain(noise, targets("x0"), ("balance", fourfold), "regression")
    stream.run()
    [model] = stream.plan()["regression"].fitted.state["model"]["parts"]
    assert model["ridge"] > 10


def test_without_openmp_boosting_says_what_to_install_and_still_scores(monkeypatch):
    stream = chain(customers(), targets("left"), model("boosting"))
    trained, real_import = stream.run()["boosting"], builtins.__import__

    def importing(name, *rest, **more):
        if name == "lightgbm":
            raise OSError("Library not loaded: @rpath/libomp.dylib")
        return real_import(name, *rest, **more)

    monkeypatch.setattr(builtins, "__import__", importing)
    assert stream.score(customers()).frame["$GB-left"].equals(trained["$GB-left"])
    with pytest.raises(StreamError, match="brew install libomp"):
        output(customers(), targets("left"), "boosting")


@pytest.mark.parametrize("target", ["left", "plan", "spend"])
def test_boosting_that_finds_no_split_answers_as_the_whole_table_does(target):
    table = customers()[[target]].assign(x=[1.5] * 298 + [2.5, 3.5])
    stream = chain(table, targets(target), "boosting")
    answers = predicted(stream.run()["boosting"], "boosting", target)
    usual = table[target].mean() if target == "spend" else table[target].mode()[0]
    assert list(set(answers)) == [pytest.approx(usual)] and repr(stream.describe("boosting"))
