"""No split parts rows that belong together. The target is noise unless it says otherwise."""

import numpy as np
import pandas as pd
import pytest
from helpers import chain, customers, notes, output, shared, targets

from ponkan.streams import Stream, StreamError

BY_HEART = ("knn", {"k": 1})
RANDOM = np.random.default_rng


def people(count=300, seed=0):
    random = RANDOM(seed)
    table = pd.DataFrame(random.normal(size=(count, 3)).round(3), columns=["a", "b", "c"])
    return table.assign(y=random.choice(["p", "q"], count))


def payments(key="customerID", count=300):
    return pd.DataFrame({key: np.arange(count).repeat(6) * 7, "paid": RANDOM(1).random(6 * count)})


def in_one_file(key="customerID"):
    return people().assign(**{key: np.arange(300) * 7}).merge(payments(key))


def assert_honest(report, rows=None):
    figures = report["comparisons"][1]
    assert figures["accuracy"] < 0.65 and not figures["beats_guessing"]
    assert "beats" not in report["verdicts"][0] and f"of {figures['rows']} test" in str(
        report.blocks
    )
    assert np.sum(figures["matrix"]) == figures["rows"] == (rows or figures["rows"])


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("key", ["customerID", "k"])
def test_customers_merged_with_their_payments_split_as_the_customers_alone_do(key, order):
    stream = Stream()
    owners = stream.add("frame", data=people().assign(**{key: np.arange(300) * 7}))
    sides = [owners, stream.add("frame", data=payments(key))][::order]
    last = stream.add("merge", after=sides, keys=[key])
    for kind, settings in [("filter", {"drop": [key]}), targets("y"), ("partition", {}), BY_HEART]:
        last = stream.add(kind, after=last, **settings)
    stream.add("analysis", after=last)
    results, alone = stream.run(), output(people(), "partition")["Partition"]
    assert results["partition"]["Partition"].tolist() == alone.repeat(6).tolist()
    assert_honest(results["analysis"])
    low, high = results["analysis"]["comparisons"][1]["accuracy_interval"]
    assert high - low > 0.15  # some 90 customers, and not 540 rows


@pytest.mark.parametrize(
    ("key", "above"),
    [
        ("customerID", [targets("y")]),
        ("客户编号", [("filter", {"drop": ["客户编号"]}), targets("y")]),
        ("k", [("type", {"fields": {"y": {"role": "target"}, "k": {"role": "id"}}})]),
        (
            "k",
            [
                ("filler", {"fields": ["k"], "replace": "always", "formula": '"c" >< k'}),
                targets("y"),
            ],
        ),
    ],
)
def test_the_same_in_one_file(key, above):
    results = chain(in_one_file(key), *above, "partition", BY_HEART, "analysis").run()
    assert f"Kept the rows of each “{key}” together: 1,800 rows in 300 groups" in notes(results)
    assert_honest(results["analysis"])


def test_orders_go_with_their_customer():
    table = in_one_file().assign(order_id=np.arange(1800) // 2 * 3, product_id=np.arange(1800) % 41)
    split = output(table, "partition")
    assert split.groupby("customerID")["Partition"].nunique().max() == 1


def test_the_group_field_can_be_named_or_grouping_turned_off():
    named = output(in_one_file("k"), ("partition", {"group_field": "k"}))
    assert named.groupby("k")["Partition"].nunique().max() == 1
    off = ("partition", {"grouping": "none"})
    results = chain(in_one_file(), targets("y"), off, BY_HEART, "analysis").run()
    plain = output(people(1800), "partition")
    assert results["partition"]["Partition"].equals(plain["Partition"])
    verdict = results["analysis"]["verdicts"][0]
    assert "share a “customerID” with training" in verdict and "beats" not in verdict


@pytest.mark.parametrize("split", [[], ["partition"], [("partition", {"stratified": True})]])
@pytest.mark.parametrize("table", [in_one_file(), pd.concat([people()] * 3)], ids=["id", "copies"])
def test_folds_and_held_back_rows_keep_groups_too(table, split):
    compare = ("compare", {"models": ["knn", "random_forest"], "folds": 3})
    stream = chain(table, targets("y"), *split, "decision_tree", compare)
    rows = stream.run()["compare"]
    assert max(row["accuracy"] for row in stream.describe("compare")["ranking"]) < 0.62
    assert rows["$RC-y"].nunique() < 15  # leaves


def coarse(count, seed=0):
    random = RANDOM(seed)
    table = pd.DataFrame(random.integers(0, 3, (count, 7))).astype(str).add_prefix("s")
    return table.assign(y=random.choice(["p", "q"], count))


def two_exports():
    days = pd.to_datetime(["2024-01-31", "2024-02-29"])
    return pd.concat([people().assign(exported=day) for day in days])


@pytest.mark.parametrize(
    "table",
    [
        pd.concat([people()] * 2),
        pd.concat([people(), people()[:100]]),
        pd.concat([coarse(600)] * 2),
        coarse(150).loc[lambda t: t.index.repeat(4)],
        two_exports(),
    ],
    ids=["twice", "a third twice", "sets twice", "sets four times", "two exports"],
)
def test_plain_copies_stay_together(table):
    stream = chain(table, targets("y"), "partition", ("random_forest", {"trees": 20}), "analysis")
    results = stream.run()
    assert "Kept the copies of each row together" in notes(results)
    assert_honest(results["analysis"], (results["partition"]["Partition"] == "2_Testing").sum())


@pytest.mark.parametrize("inputs", [[], ["a", "b", "c"]])
def test_repeats_that_may_be_copies_and_flatter_are_left_out_of_every_figure(inputs):
    table = people(600).sample(900, replace=True, random_state=0)
    if inputs:  # The copies differ in a field that the model does not use.
        table["unused"] = RANDOM(1).random(900)
    stream = chain(
        table, targets("y"), "partition", ("knn", {"k": 1, "inputs": inputs}), "analysis"
    )
    stream.add("evaluation", after="knn")
    results = stream.run()
    training, test = (rows for _part, rows in results["knn"].groupby("Partition"))
    new = test[
        ~test["a"]
        .astype(str)
        .add(test["b"].astype(str))
        .isin(training["a"].astype(str).add(training["b"].astype(str)))
    ]
    assert_honest(results["analysis"], len(new))
    assert results["evaluation"]["evaluations"][1]["rows"] == len(new)
    for report in (results["analysis"], results["evaluation"]):
        assert f"{len(test) - len(new)} test rows repeat" in report["verdicts"][0]


@pytest.mark.parametrize("is_noisy", [False, True])
def test_parcels_of_a_few_products_get_a_figure_and_what_it_is_of(is_noisy):
    parcels = people(60).sample(3000, replace=True, random_state=0)
    if is_noisy:
        parcels["y"] = parcels["y"].where(RANDOM(0).random(3000) < 0.9, "r")
    report = output(parcels, targets("y"), "partition", BY_HEART, "analysis")
    verdict = report["verdicts"][0]
    assert report["comparisons"][1]["rows"] > 850 and "repeat a training row" in verdict
    assert ("rows like those seen" if is_noisy else "a figure for known rows") in verdict
    assert ("beats" in verdict) == is_noisy == report["comparisons"][1]["beats_guessing"]


def titanic():
    kinds = pd.MultiIndex.from_product([[*"123c"], [*"mf"], [*"ak"]]).to_frame(index=False)
    table = kinds.add_prefix("s").sample(
        2201, replace=True, weights=RANDOM(0).random(16) ** 3, random_state=0
    )
    lives = RANDOM(1).random(2201) < np.where(table["s1"] == "f", 0.75, 0.2)
    return table.assign(**{"class": np.where(lives, "yes", "no")})


@pytest.mark.parametrize("name", ["titanic", "mushroom", "car", "soybean"])
def test_rows_that_repeat_by_nature_keep_their_figure_and_modelers_split(name):
    table = titanic() if name == "titanic" else shared(f"tables/{name}.csv")
    results = chain(table, targets("class"), "partition", "decision_tree", "analysis").run()
    parts, figures = results["partition"]["Partition"], results["analysis"]["comparisons"][1]
    assert parts.equals(output(people(len(parts)), "partition")["Partition"])
    assert figures["rows"] == (parts == "2_Testing").sum() and figures["beats_guessing"]


def test_a_split_by_time_tests_on_later_rows_and_parts_no_day():
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(RANDOM(0).integers(0, 50, 1000), "D")
    split = ("partition", {"time_field": "day", "train": 60, "test": 20, "validation": 20})
    results = chain(customers(1000).assign(day=days), split).run()
    spans = results["partition"].groupby("Partition")["day"].agg(["min", "max", "size"])
    assert (spans["max"].to_numpy()[:-1] < spans["min"].to_numpy()[1:]).all()
    assert spans["size"].tolist() == pytest.approx([600, 200, 200], abs=30)
    assert f"the test begins at day = {spans['min'].iloc[1].date()}" in notes(results)
    with pytest.raises(StreamError, match="no dates or numbers"):
        output(customers(), ("partition", {"time_field": "region"}))


def test_groups_that_reach_into_the_tests_period_are_told_of():
    table = customers(600).assign(who=np.arange(600) // 2, day=RANDOM(0).permutation(600))
    results = chain(table, ("partition", {"time_field": "day", "group_field": "who"})).run()
    taught, tested = (rows["day"] for _part, rows in results["partition"].groupby("Partition"))
    assert f"{(taught > tested.min()).sum()} training rows are later" in notes(results, "warning")


def test_later_rows_of_the_same_customers_say_nothing_of_new_ones():
    table = in_one_file().assign(month=np.arange(1800) % 6 + 1)
    split = ("partition", {"time_field": "month"})
    verdict = output(table, targets("y"), split, BY_HEART, "analysis")["verdicts"][0]
    assert "a figure for known rows" in verdict and "beats" not in verdict
