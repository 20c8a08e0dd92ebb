import numpy as np
import pandas as pd
import pytest
from helpers import chain, customers, notes, shared, targets

from ponkan.nodes.modeling.nugget import nugget_settings

NET = ("neural_net", {"method": "bp", "max_cycles": 20})
RANDOM = np.random.default_rng


def guards(table, target="left", *nodes):
    nodes = nodes or ("partition", NET)
    typed = targets(target) if isinstance(target, str) else target
    results = chain(table, typed, *nodes, "analysis").run()
    found = {guard["guard"]: guard["text"] for guard in results["analysis"]["guards"]}
    assert all(text in notes(results, "warning") for text in found.values())
    assert all(text in results["analysis"]["verdicts"] for text in found.values())
    return found


@pytest.mark.parametrize("target", ["left", "spend"])
def test_a_clean_table_is_quiet(target):
    assert guards(customers(), target) == {}


@pytest.mark.parametrize(
    ("name", "target"),
    [("iris", "class"), ("mushroom", "class"), ("car", "class"), ("soybean", "class")],
)
def test_easy_tables_are_not_leaky_and_chance_repeats_are_not_copies(name, target):
    assert guards(shared(f"tables/{name}.csv"), target, "partition", "decision_tree") == {}


@pytest.mark.parametrize(
    ("target", "leak"),
    [
        ("left", lambda t: t["left"].map({"yes": "closed", "no": "open"})),
        ("left", lambda t: t["visits"].where(t["left"] == "yes")),
        ("left", lambda t: (t["left"] == "yes") * 10 + RANDOM(1).random(len(t))),
        ("spend", lambda t: np.log(t["spend"])),
    ],
)
def test_an_input_that_gives_the_target_away(target, leak):
    table = customers()
    assert ": later." in guards(table.assign(later=leak(table)), target)["leak"]


def test_a_leak_with_a_few_slips_stands_out_among_weak_inputs():
    table = customers(1000)[["visits", "region", "left"]]
    table["later"] = (table["left"] == "yes") ^ (table.index % 70 == 0)
    assert "later" in guards(table)["leak"]


def test_a_leak_of_a_class_too_rare_for_a_plain_sample():
    table = customers(20_000).assign(left=lambda t: np.where(t.index % 700, "no", "yes"))
    table["refund"] = (table["left"] == "yes") * table["spend"]
    assert "refund" in guards(table, "left", "partition", "naive_bayes")["leak"]


def test_neither_an_identifier_left_out_nor_a_whole_number_that_never_repeats_is_one():
    table = customers().assign(id=range(300), income=RANDOM(0).integers(0, 10**7, 300))
    assert guards(table) == {}


def test_balances_copies_of_a_test_row_count_as_that_one_row():
    table = customers(600).query("left == 'no' or age % 5 == 0")
    results = chain(table, targets("left"), "balance", "partition", "logistic", "analysis").run()
    tested = results["logistic"].query("Partition == '2_Testing'").drop_duplicates("$Original")
    wanted = pd.crosstab(tested["left"], tested["$L-left"]).to_numpy().tolist()
    assert results["analysis"]["comparisons"][1]["matrix"] == wanted


@pytest.mark.parametrize("method", ["boost", "reduce"])
def test_below_a_balance_the_guess_to_beat_is_still_the_common_class(method):
    table = customers(600).query("left == 'yes' or age % 3 == 0")
    compare = ("compare", {"models": ["logistic"], "folds": 3})
    balance = ("balance", {"method": method})
    stream = chain(table, targets("left"), "partition", balance, compare, "analysis")
    results = stream.run()
    share = results["compare"].query("Partition == '2_Testing'")["left"].eq("yes").mean()
    assert results["analysis"]["comparisons"][1]["baseline_accuracy"] == pytest.approx(share)
    assert stream.describe("compare")["guessing"] > 0.8


def test_a_test_without_the_rare_class_is_said_to_prove_nothing():
    taught = chain(customers(), "partition").run()["partition"]["Partition"] == "1_Training"
    table = customers().assign(left=np.where(taught & (taught.cumsum() < 4), "fraud", "ok"))
    found = guards(table, "left", "partition", "logistic")
    assert set(found) == {"untested"} and "no test row has “fraud”" in found["untested"]


def test_indicators_that_repeat_by_chance_are_not_copies():
    sets = pd.DataFrame(RANDOM(0).integers(0, 8, (3000, 4))).astype(str)
    table = pd.get_dummies(sets).assign(left=sets[0] < sets[1])
    assert guards(table, "left", "partition", "logistic") == {}


@pytest.mark.parametrize("target", ["left", "plan", "spend"])
def test_a_model_of_noise_is_no_better_than_guessing(target):
    table = customers().assign(**{target: customers(seed=1)[target]})
    assert "no better than guessing" in guards(table, target)["guessing"]


@pytest.mark.parametrize("target", ["left", "spend"])
def test_learning_by_heart_leaves_a_gap(target):
    noise = pd.DataFrame(RANDOM(0).normal(size=(300, 30))).add_prefix("x")
    found = guards(customers().join(noise), target, "partition", ("knn", {"k": 1}))
    assert "by heart" in found["gap"]


def test_a_forests_gap_is_by_design():
    table = customers().assign(left=customers(seed=1)["left"])
    assert set(guards(table, "left", "partition", ("random_forest", {"trees": 20}))) == {"guessing"}


def test_a_rare_class_never_predicted_is_named_once_for_all_models():
    table = customers(600)
    table.loc[::40, "left"] = "moved"
    text = guards(table, "left", "partition", "logistic", "decision_tree")["never_predicted"]
    assert text.startswith("Logistic Regression, Decision Tree: “moved”")


def test_labels_that_match_none_of_the_models_in_adult_test():
    stream = chain(shared("tables/adult.csv"), targets("income"), "naive_bayes", "analysis")
    stream.run()
    stream.pin("naive_bayes")
    stream.set("source", path=shared("tables/adult_test.csv"))
    report = stream.run()["analysis"]
    assert [guard["guard"] for guard in report["guards"]] == ["unknown_labels"]
    assert "<=50K." in report["verdicts"][0] and not report["comparisons"]


def nugget(table, target, model="logistic"):
    stream = chain(table, targets(target), model)
    stream.run()
    name = model if isinstance(model, str) else model[0]
    return "nugget", nugget_settings(stream.graph[name], stream.plan()[name])


def test_a_nuggets_target_is_no_leak_though_no_type_node_names_it():
    results = chain(customers(seed=1), nugget(customers(), "left"), "analysis").run()
    assert results["analysis"]["guards"] == []


def test_costs_may_name_a_class_that_the_first_model_and_the_rows_lack():
    costs = [{"actual": "plus", "predicted": "basic", "cost": 2}]
    first = nugget(customers().query("plan != 'basic'"), "plan")
    second = nugget(customers(), "plan", ("decision_tree", {"costs": costs}))
    new = customers(seed=1).query("plan == 'senior'")
    results = chain(new, first, second, "analysis").run()
    assert "basic" not in set(results["nugget2"]["$R-plan"])
    assert results["analysis"]["comparisons"][1]["labels"] == ["plus", "senior", "basic"]
