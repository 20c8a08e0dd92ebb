"""Rows that a model has trained on never pass for test rows. The target here is pure noise."""

import numpy as np
import pandas as pd
import pytest
from helpers import chain, notes, targets
from sklearn.metrics import roc_auc_score

from ponkan.nodes.modeling.nugget import nugget_settings
from ponkan.streams import Stream, footprint
from ponkan.streams.data import Data
from ponkan.streams.schema import Field, Schema

BY_HEART = ("knn", {"k": 1})


def noise(rows=300, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 3)).round(3), columns=["a", "b", "c"])
    table["城市"] = random.choice(["北京", "上海", None], rows)
    return table.assign(y=random.choice(["p", "q"], rows))


def trained(table, model=BY_HEART):
    stream = chain(table, targets("y"), "partition", model, "analysis")
    stream.add("evaluation", after=model[0])
    return stream, stream.run()[model[0]]["Partition"] == "1_Training"


def assert_tested_on_new_rows(results, scored, taught, judge="analysis"):
    new = scored[(scored["Partition"] == "2_Testing") & ~taught]
    figures = results[judge]["comparisons"][1]
    right = new["y"] == new[figures["predicted"]]
    assert (figures["total"], figures["correct"]) == (len(new), right.sum())
    assert f"of {len(new)} test rows" in results[judge]["verdicts"][0]
    assert "not counted, since a model has trained" in results[judge]["verdicts"][1]
    return new


def test_a_pinned_model_under_another_split(tmp_path):
    noise().to_csv(tmp_path / "data.csv", index=False)
    stream, taught = trained(tmp_path / "data.csv")
    stream.pin("knn")
    stream.save(tmp_path / "a.ponkan")
    stream = Stream.load(tmp_path / "a.ponkan")
    stream.set("partition", seed=5)
    results = stream.run()
    new = assert_tested_on_new_rows(results, results["knn"], taught)
    assert results["evaluation"]["evaluations"][1]["total"] == len(new)


def test_a_nugget_under_another_split():
    stream, taught = trained(noise())
    stream.add(
        "nugget", after="partition", **nugget_settings(stream.graph["knn"], stream.plan()["knn"])
    )
    stream.add("analysis", id="judge", after="nugget")
    stream.set("partition", seed=5)
    results = stream.run("judge")
    assert_tested_on_new_rows(results, results["nugget"], taught, "judge")


def test_a_net_that_goes_on_under_another_split():
    stream, taught = trained(noise(), ("neural_net", {"method": "bp", "max_cycles": 2}))
    stream.set("partition", seed=5)
    stream.set("neural_net", continue_training=True)
    results = stream.run()
    assert_tested_on_new_rows(results, results["neural_net"], taught)


def test_a_partition_below_the_model_gives_no_test_figure():
    report = chain(noise(), targets("y"), BY_HEART, "partition", "analysis").run()["analysis"]
    assert [figures["partition"] for figures in report["comparisons"]] == ["1_Training"]
    assert "test row" not in report["verdicts"][0] and "after the model" in report["verdicts"][1]


@pytest.mark.parametrize("most", [10_000, 100])
@pytest.mark.parametrize("coarse", [False, True])
def test_new_rows_all_count_even_where_they_repeat_by_chance(coarse, most, monkeypatch):
    monkeypatch.setattr(footprint, "_MOST_ROWS", most)
    old, new = (noise(600, seed).round(0 if coarse else 3) for seed in (0, 1))
    stream, _taught = trained(old)
    stream.pin("knn")
    stream.set("source", data=new)
    results = stream.run()
    tested = (results["knn"]["Partition"] == "2_Testing").sum()
    assert results["analysis"]["comparisons"][1]["total"] == tested


def test_a_model_of_too_many_rows_to_remember_gives_no_test_figure(monkeypatch):
    monkeypatch.setattr(footprint, "_MOST_ROWS", 100)
    stream, _taught = trained(noise(600))
    stream.pin("knn")
    stream.set("partition", seed=5)
    report = stream.run()["analysis"]
    assert [figures["partition"] for figures in report["comparisons"]] == ["1_Training"]
    assert "no test figures" in report["verdicts"][1]


def test_saved_hashes_keep_their_meaning():
    data = Data(
        pd.DataFrame({"n": [1.5, None], "t": ["是", None]}), Schema((Field("n"), Field("t")))
    )
    assert footprint.footprint_of(data, ["n", "t"], None)["hashes"].tolist() == [
        2704954913,
        2938208902,
    ]


def test_duplicated_rows_do_not_make_the_verdict():
    stream, taught = trained(pd.concat([noise(), noise()], ignore_index=True))
    results = stream.run()
    new = results["knn"][~taught & ~np.roll(taught, 300)]
    report, right = results["analysis"], new["y"] == new["$KNN-y"]
    assert report["comparisons"][1]["total"] == (~taught).sum()
    assert report["without_copies"][1]["correct"] == right.sum()
    assert f"of {len(new)} test rows" in report["verdicts"][0]
    assert "no better than guessing" in notes(results)
    area = roc_auc_score(new["y"] == "q", new["$KNN-y"] == "q")
    assert results["evaluation"]["evaluations"][1]["auc"] == pytest.approx(area)


def test_nor_do_they_win_a_comparison():
    compare = ("compare", {"models": ["logistic", "random_forest"], "folds": 3})
    stream = chain(pd.concat([noise(150)] * 3, ignore_index=True), targets("y"), compare)
    stream.run()
    assert stream.describe("compare")["ranking"][0]["accuracy"] < 0.65
