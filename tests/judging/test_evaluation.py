import numpy as np
import pandas as pd
import pytest
from helpers import chain, customers, notes, targets
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from ponkan.streams.errors import StreamError
from ponkan.streams.reports.html import as_page


def evaluated(target, *models, rows=400, **settings):
    nodes = targets(target), "partition", *models, ("evaluation", settings)
    results = chain(customers(rows), *nodes).run()
    scored = results[results.graph.inputs("evaluation")[0]]
    return results, *(part for _name, part in scored.groupby("Partition"))


def points(x, y):
    return {(round(a, 9), round(b, 9)) for a, b in zip(x, y, strict=True)}


@pytest.mark.parametrize("rows", [400, 6000])
@pytest.mark.parametrize("model", ["logistic", "decision_tree"])
def test_figures_and_curves_match_scikit_learn(model, rows):
    results, _taught, tested = evaluated("left", (model, {"probabilities": True}), rows=rows)
    figures = results["evaluation"]["evaluations"][1]
    pair = tested["left"] == "yes", tested.filter(like="P-yes").iloc[:, 0]
    assert figures["auc"] == pytest.approx(reference.roc_auc_score(*pair))
    assert figures["average_precision"] == pytest.approx(reference.average_precision_score(*pair))
    assert figures["brier"] == pytest.approx(reference.brier_score_loss(*pair))
    curves = figures["curves"]
    roc = reference.roc_curve(*pair, drop_intermediate=False)
    assert points(**curves["roc"]) <= points(*roc[:2]) and len(curves["roc"]["x"]) < 610
    assert reference.auc(**curves["roc"]) == pytest.approx(figures["auc"], abs=0.002)
    precision, recall, _cuts = reference.precision_recall_curve(*pair)
    assert points(**curves["precision_recall"]) <= points(recall, precision)
    found, said = calibration_curve(*pair, n_bins=10)
    assert curves["calibration"] == {"x": pytest.approx(said), "y": pytest.approx(found)}

    by_score = pair[0].groupby(-pair[1]).agg(["size", "sum"]).cumsum()
    taken = np.arange(101) / 100 * len(tested)
    hits = np.interp(taken, [0, *by_score["size"]], [0, *by_score["sum"]])
    assert curves["gains"]["y"] == pytest.approx(hits / pair[0].sum())
    assert curves["response"]["y"] == pytest.approx(hits[1:] / taken[1:])
    assert curves["lift"]["y"] == pytest.approx(hits[1:] / taken[1:] / pair[0].mean())
    assert curves["profit"]["y"] == pytest.approx(10 * hits - 5 * taken)


@pytest.mark.parametrize("hit", ["yes", "no"])
@pytest.mark.parametrize("confidence", ["probability", "difference"])
def test_two_classes_need_only_the_confidence(confidence, hit):
    models = ("logistic", {"probabilities": True}), ("logistic", {"confidence": confidence})
    exact, other = evaluated("left", *models, hit=hit)[0]["evaluation"]["evaluations"][2:]
    assert other["hit"] == hit and other["auc"] == pytest.approx(exact["auc"])


def test_a_set_is_ranked_by_its_probabilities_whether_or_not_they_were_added():
    models = "knn", ("knn", {"probabilities": True}), ("knn", {"confidence": "difference"})
    results, _taught, tested = evaluated("plan", *models, hit="plus")
    area = reference.roc_auc_score(tested["plan"] == "plus", tested["$KNNP1-plus"])
    assert [e["auc"] for e in results["evaluation"]["evaluations"][3:]] == pytest.approx([area] * 3)
    assert not notes(results, "warning")


@pytest.mark.parametrize(
    ("models", "below"),
    [
        ([], [("filter", {"rename": {"$L-plan": "guess"}})]),
        (["naive_bayes", "ensemble"], []),
    ],
)
def test_a_renamed_answer_and_an_ensemble_are_asked_for_their_probabilities_too(models, below):
    def areas(**settings):
        each = [(model, settings) for model in ("logistic", *models)]
        results = evaluated("plan", *each, *below)[0]
        assert "roughly" not in notes(results, "warning")
        return [figures["auc"] for figures in results["evaluation"]["evaluations"]]

    assert areas() == pytest.approx(areas(probabilities=True))


@pytest.mark.parametrize(
    "change",
    [
        ("filter", {"drop": ["age"]}),
        ("filler", {"fields": ["age"], "replace": "always", "formula": "50"}),
    ],
)
def test_it_is_ranked_roughly_where_the_model_cannot_be_asked_again(change):
    stream = chain(customers(), targets("plan"), "logistic", change, "evaluation")
    assert "ranked roughly" in notes(stream.run(), "warning")


def test_the_cheapest_threshold_is_not_fitted_to_training_rows_and_is_shown_beside_the_default():
    results, _taught, tested = evaluated("left", ("logistic", {"probabilities": True}), miss_cost=9)

    def matrix(rows, cut):
        return reference.confusion_matrix(rows["left"] == "yes", rows["$LP-yes"] > cut)

    report = results["evaluation"]
    _default, default, _in_training, best = report["thresholds"]
    assert (
        default["matrix"] == reference.confusion_matrix(tested["left"], tested["$L-left"]).tolist()
    )
    assert best["matrix"] == matrix(tested, best["threshold"]).tolist()
    assert best["threshold"] == pytest.approx(1 / (1 + 9), abs=0.03)
    for text in repr(report), as_page("page", [report]):
        assert "The default threshold" in text and f"(expected), {best['threshold']:g}" in text


@pytest.mark.parametrize("above", [[], [("balance", {"method": "reduce"})]])
@pytest.mark.parametrize("kind", ["random_forest", "boosting"])
def test_the_threshold_suits_rows_that_the_model_has_not_learned(kind, above):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(4000, 4))).add_prefix("x")
    table["y"] = random.logistic(size=4000) < table["x0"] + table["x1"] - 2.5
    model = kind, {"probabilities": True}
    nodes = targets("y"), "partition", *above, model, ("evaluation", {"miss_cost": 10})
    results = chain(table, *nodes).run()
    tested = results[kind].query("Partition == '2_Testing'")
    is_hit, says = tested["y"].to_numpy(bool), tested.iloc[:, -1].to_numpy()
    least = min(10 * (says[is_hit] <= cut).sum() + (says[~is_hit] > cut).sum() for cut in set(says))
    assert least <= results["evaluation"]["thresholds"][-1]["cost"] < 1.1 * least


def test_numbers_get_their_points_with_the_worst_errors_among_them():
    results, taught, _tested = evaluated("spend", "regression", rows=4000)
    figures = results["evaluation"]["evaluations"][0]
    actual, predicted = taught["spend"], taught["$E-spend"]
    assert figures["r2"] == pytest.approx(reference.r2_score(actual, predicted))
    assert points(**figures["curves"]["predicted"]) < points(actual, predicted)
    assert max(figures["curves"]["residuals"]["y"]) == (actual - predicted).max()


def test_a_hit_that_no_model_predicts_is_refused():
    with pytest.raises(StreamError, match="Choose one of: no, yes"):
        evaluated("left", "logistic", hit="maybe")
