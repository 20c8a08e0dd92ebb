"""Auto Data Prep, Restructure, Transpose, History, RFM, keyed flags and optimal bins."""

import numpy as np
import pandas as pd
import pytest
from helpers import chain, customers, notes, output, shared, targets
from pandas.testing import assert_frame_equal

from ponkan.nodes.algorithms.bins import supervised_edges
from ponkan.streams import StreamError

SALES = pd.DataFrame(
    {
        "who": ["b", "a", "b", "c", "a", "b"],
        "item": ["tea", "jam", "jam", None, "jam", "tea"],
        "paid": [1.0, 2, 4, 8, 16, 32],
        "n": [1, 2, 3, 4, 5, 6],
        "day": pd.date_range("2024-01-01", periods=6),
    }
)


def same(found, expected):
    assert_frame_equal(found, expected, check_dtype=False, check_names=False)


def listed(column):
    return [None if pd.isna(value) else value for value in column]


def test_restructure_spreads_values_or_flags():
    made = output(SALES, ("restructure", {"fields": ["item"], "value_fields": ["n"]}))
    assert listed(made.item_jam_n) == [None, 2, 3, None, 5, None]
    only = {"only": [{"field": "item", "value": "tea"}], "include_name": False}
    made = output(SALES, ("restructure", {"fields": ["item"], **only}))
    assert list(made)[5:] == ["tea"] and listed(made.tea) == [1, 0, 0, None, 0, 1]


def test_flags_with_keys_give_a_row_for_each_basket():
    made = output(SALES, ("set_to_flag", {"fields": ["item"], "by": ["who"], "flags": "letters"}))
    assert {name: listed(made[name]) for name in made} == {
        "who": ["a", "b", "c"],
        "item_jam": ["T", "T", None],
        "item_tea": ["F", "T", None],
    }


def test_transposing_agrees_with_pandas():
    long = output(SALES, ("transpose", {"method": "fields_to_rows", "by": ["who"]}))
    same(long, SALES.melt("who", ["paid", "n"]))
    pivot = {"method": "rows_to_fields", "by": ["who"], "names_from": "item", "fields": ["paid"]}
    for statistic in ("mean", "sum", "max", "count"):
        wide = SALES.pivot_table("paid", "who", "item", statistic).reindex(["a", "b", "c"])
        same(output(SALES, ("transpose", pivot | {"statistic": statistic})), wide.reset_index())
    swapped = output(SALES, ("transpose", {"names_from": "who"}))
    assert list(swapped) == ["ID", "b", "a", "b_2", "c", "a_2", "b_3"]
    assert swapped.set_index("ID").T.to_numpy().tolist() == SALES[["paid", "n"]].to_numpy().tolist()
    with pytest.raises(StreamError, match="Swap above"):
        output(SALES, "partition", "transpose")


def test_history_agrees_with_pandas():
    made = output(SALES, ("history", {"fields": ["paid"], "by": ["who"], "span": 2}))
    for lag in (1, 2):
        assert listed(made[f"paid_{lag}"]) == listed(SALES.groupby("who").paid.shift(lag))
    late = {"fields": ["n"], "offset": 2, "span": 2}
    assert listed(output(SALES, ("history", late | {"unavailable": "discard"})).n_3) == [1, 2, 3]
    filled = output(SALES, ("history", late | {"unavailable": "fill", "fill": -1}))
    assert listed(filled.n_2) == [-1, -1, 1, 2, 3, 4]


def test_rfm_of_a_worked_example():
    fields = {"customer": "who", "recency": "day", "monetary": "paid", "bins": 3}
    results = chain(SALES, ("rfm", fields | {"as_of": "2024-01-05"})).run()
    assert results["rfm"].to_numpy().tolist() == [
        ["a", 0, 2, 18, 3, 2, 3, 323],
        ["b", 2, 2, 5, 1, 2, 1, 121],
        ["c", 1, 1, 8, 2, 1, 2, 212],
    ]
    assert "Left out 1 row" in notes(results)
    recent = fields | {"since": "2024-01-02", "least": 4, "scores": False}
    assert listed(output(SALES, ("rfm", recent)).Monetary) == [16, 36, 8]
    with pytest.raises(StreamError, match="does not hold dates"):
        output(SALES, ("rfm", fields | {"recency": "n"}))


def test_auto_prep_learns_from_training_rows_alone():
    table = customers().assign(same=1, gappy=np.where(np.arange(300) % 3, np.nan, np.arange(300)))
    table["seen"] = pd.date_range("2020-01-01", periods=300)
    table.loc[::7, ["visits", "region"]] = None
    stream = chain(table, targets("left"), "partition", "auto_prep")
    made = stream.run()["auto_prep"]
    training = made[made.Partition == "1_Training"]
    filled = made.visits.fillna(training.visits.mean())
    own = filled[training.index]
    np.testing.assert_allclose(made.visits_transformed, (filled - own.mean()) / own.std())
    assert listed(made.region_transformed) == listed(made.region.fillna(training.region.mode()[0]))
    assert made.seen_months_transformed.is_monotonic_decreasing
    fields = stream.plan()["auto_prep"].schema.with_role("input")
    inputs = {field.name for field in fields if field.measurement != "typeless"}
    changed = ("age", "visits", "region", "spend", "seen_months")
    assert inputs == {"plan", *(f"{name}_transformed" for name in changed)}
    assert "too many missing" in repr(stream.describe("auto_prep"))


def test_auto_prep_trims_numbers_and_recodes_sets():
    table = pd.DataFrame({"x": [*range(99), 10**6], "kind": ["b"] * 60 + ["c"] * 10 + ["a"] * 30})
    options = {"outliers": "trim", "rescale": "min_max", "reorder": True, "drop_unused": True}
    made = output(table, ("auto_prep", options))
    assert list(made) == ["x_transformed", "kind_transformed"]
    top = table.x[:99].mean() + 3 * table.x[:99].std()
    np.testing.assert_allclose(made.x_transformed, table.x.clip(upper=top) / top * 100)
    assert listed(made.kind_transformed) == listed(table.kind.map({"c": 0, "a": 1, "b": 2}))


def test_optimal_bins_find_real_steps_and_no_others():
    random = np.random.default_rng(0)
    x = random.integers(0, 100, 3000)
    classes = (random.random(3000) < np.where((x >= 30) & (x < 96), 0.9, 0.1)).astype(int)
    assert supervised_edges(x, classes) == [30, 96]
    assert supervised_edges(x, classes, most_bins=2) == [30]
    assert supervised_edges(x, classes, least_share=0.1)[-1] < 96
    assert supervised_edges(x, random.permutation(classes)) == []


def test_optimal_bins_of_iris_are_the_published_ones():
    iris = pd.read_csv(shared("tables/iris.csv"))
    classes = pd.factorize(iris.iloc[:, -1])[0]
    # Published as the midpoints 5.55 6.15, 2.95 3.35, 2.45 4.75 and 0.8 1.75.
    edges = [supervised_edges(iris.iloc[:, at].to_numpy(), classes) for at in range(4)]
    assert edges == [[5.6, 6.2], [3.0, 3.4], [3.0, 4.8], [1.0, 1.8]]


def test_optimal_bins_above_a_partition_leave_no_test():
    bins = ("binning", {"fields": ["age"], "method": "optimal"})

    def report(*nodes):
        return repr(output(customers(), targets("left"), *nodes, "logistic", "analysis"))

    assert "2_Testing" in report("partition", bins)
    assert "2_Testing" not in report(bins, "partition")


@pytest.mark.parametrize(
    "node",
    [
        ("auto_prep", {}),
        ("auto_prep", {"drop_unused": True, "reorder": True}),
        ("binning", {"fields": ["age"], "method": "optimal"}),
        ("restructure", {"fields": ["region"], "value_fields": ["age"]}),
        ("history", {"fields": ["age", "left"]}),
        ("rfm", {"rows": "customers", "recency": "age", "frequency": "age", "monetary": "spend"}),
        ("set_to_flag", {"fields": ["region"]}),
    ],
)
def test_new_data_without_the_target_scores_as_in_a_run(node):
    stream = chain(customers(), targets("left"), "partition", node, "logistic")
    ran = stream.run()["logistic"]
    scored = stream.score(customers().drop(columns="left")).frame
    np.testing.assert_allclose(scored["$LC-left"], ran["$LC-left"])


def test_transactions_score_through_the_nodes_that_sum_them_up():
    table = customers().assign(who=np.arange(300) // 3, day=pd.date_range("2020", periods=300))
    for node in [
        ("rfm", {"customer": "who", "recency": "day", "monetary": "spend"}),
        ("set_to_flag", {"fields": ["region"], "by": ["who"]}),
        ("transpose", {"method": "rows_to_fields", "by": ["who"], "names_from": "plan"}),
        ("transpose", {"method": "fields_to_rows", "by": ["who"]}),
    ]:
        stream = chain(table, node, "type", "kmeans")
        ran = stream.run()["kmeans"]
        assert listed(stream.score(table).frame["$KM-K-Means"]) == listed(ran["$KM-K-Means"])


@pytest.mark.parametrize(
    "node", ["auto_prep", ("binning", {"fields": ["age"], "method": "optimal"})]
)
def test_compare_can_cross_validate_through_the_preparation(node):
    compare = ("compare", {"models": ["logistic"], "folds": 3})
    assert len(output(customers(), targets("left"), "partition", node, compare)) == 300


@pytest.mark.parametrize("method", ["swap", "fields_to_rows"])
def test_transpose_rounds_no_long_integer(method):
    table, node = pd.DataFrame({"card": [2**53 + 1], "n": [2]}), ("transpose", {"method": method})
    assert output(table, node).iloc[:, -1].tolist() == [2**53 + 1, 2]
    with pytest.raises(StreamError, match="“card” has long integers"):
        output(table.assign(n=0.5), node)
