"""Filter, Reclassify, Binning and Set to Flag."""

import numpy as np
import pandas as pd
import pytest
from helpers import chain, customers, notes, output, targets

from ponkan.streams.errors import StreamError


def made(table, *nodes):
    """The last node's output, with its schema."""
    stream = chain(pd.DataFrame(table), *nodes)
    return stream.run().outcomes[list(stream.graph.nodes)[-1]].output


def cells(column):
    return column.astype(object).where(column.notna(), None).tolist()


def test_filter_drops_swaps_and_reorders():
    table = pd.DataFrame({"a": [1], "b": [2], "c": [3], "d": [4]})
    node = ("filter", {"drop": ["c", "gone"], "rename": {"a": "b", "b": "a"}, "order": ["d"]})
    results = chain(table, node).run()
    assert list(results["filter"].iloc[0].items()) == [("d", 4), ("b", 1), ("a", 2)]
    assert "gone" in notes(results, "warning")
    with pytest.raises(StreamError, match="Two fields would be called “b”"):
        output(table, ("filter", {"rename": {"a": "b"}}))


def test_renaming_keeps_predictions_tied_to_their_targets():
    net = ("neural_net", {"method": "bp", "max_cycles": 2})
    rename = ("filter", {"rename": {"left": "churned", "$N-left": "guess"}})
    stream = chain(customers(), targets("left"), net, rename, "analysis")
    results = stream.run()
    (comparison,) = results["analysis"].data["comparisons"]
    assert (comparison["target"], comparison["predicted"]) == ("churned", "guess")
    assert results.outcomes["filter"].output.schema["$NC-left"].prediction.predicted == "guess"


@pytest.mark.parametrize(
    ("column", "settings", "wanted", "storage"),
    [
        (["a", "b", None], {"values": {"a": "b"}}, ["b", "b", None], "string"),
        (["a", "b", None], {"values": {"a": "$null$", "$null$": 0}}, [None, "b", "0"], "string"),
        (
            ["a", "b", None],
            {"values": {"a": 1}, "others": "default", "default": 0},
            [1, 0, None],
            "integer",
        ),
        ([1, 2, 99], {"values": {"99": "$null$"}}, [1, 2, None], "integer"),
        ([1, 2, 3], {"values": {"1": "1.5"}}, [1.5, 2, 3], "real"),
        ([1.0, 2.5, None], {"values": {"2.5": "high"}}, ["1", "high", None], "string"),
        ([True, False], {"values": {"True": "yes"}}, ["yes", "False"], "string"),
        (
            pd.to_datetime(["2020-01-01", "1900-01-01"]),
            {"values": {"1900-01-01": "$null$"}},
            [pd.Timestamp("2020-01-01"), None],
            "date",
        ),
    ],
)
def test_reclassify(column, settings, wanted, storage):
    data = made({"v": column}, ("reclassify", {"field": "v", **settings}))
    assert (cells(data.frame.v), data.schema["v"].storage) == (wanted, storage)


def test_reclassify_measures_afresh_and_treats_blanks_as_missing():
    declared = ("type", {"fields": {"v": {"blanks": ["?"], "role": "target"}}})
    settings = {"field": "v", "values": {"a": "yes"}, "others": "default", "default": "no"}
    data = made({"v": list("abc?")}, declared, ("reclassify", settings))
    field = data.schema["v"]
    assert cells(data.frame.v) == ["yes", "no", "no", None]
    assert (field.measurement, field.values, field.blanks) == ("flag", ("no", "yes"), ())
    assert field.role == "target"


def test_reclassify_says_which_values_no_row_holds():
    node = ("reclassify", {"field": "self", "values": {"a": "b", "A": "b"}})
    assert "No row of “self” holds A." in notes(chain(pd.DataFrame({"self": ["a"]}), node).run())


def bins(column, **settings):
    node = ("binning", {"fields": ["v"], "labels": "numbers", "suffix": "_", **settings})
    return made({"v": column}, node).frame.v_


def test_bins_agree_with_pandas():
    v = pd.Series(np.random.default_rng(0).gamma(2, 3, 1000))
    assert list(bins(v, bins=7) - 1) == list(pd.cut(v, 7, labels=False))
    assert list(bins(v, method="tiles", bins=8) - 1) == list(pd.qcut(v, 8, labels=False))
    edges = [-np.inf, *(v.mean() + n * v.std() for n in (-2, -1, 1, 2)), np.inf]
    assert list(bins(v, method="deviation", deviations=2) - 1) == list(
        pd.cut(v, edges, labels=False)
    )


def test_a_value_on_an_edge_goes_up_and_ties_stay_together():
    assert list(bins([0, 0.1, 0.2, 0.3, 0.4], method="step", width=0.1)) == [1, 2, 3, 4, 5]
    assert list(bins([0] * 18 + [5, 9], method="tiles")) == [1] * 18 + [2, 2]
    assert list(bins([1, 2] + [9] * 18, method="tiles")) == [1, 1] + [2] * 18
    assert cells(bins([3, 3, None])) == [1, 1, None]
    with pytest.raises(StreamError, match="more than 250 bins"):
        bins([0, 1e300], method="step", width=1e-300)


def test_labels_name_the_ranges_in_order_and_blanks_have_no_bin():
    declared = ("type", {"fields": {"v": {"blanks": [999]}}})
    data = made({"v": [0, 15, 30, 999]}, declared, ("binning", {"fields": ["v"], "bins": 3}))
    assert cells(data.frame.v_BIN) == ["1: < 10", "2: [10, 20)", "3: ≥ 20", None]
    assert data.schema["v_BIN"].values == tuple(data.frame.v_BIN[:3])
    assert data.schema["v_BIN"].measurement == "ordered_set"


def test_test_rows_move_no_edge_and_add_no_flag():
    table = {"v": [0, 10, 1000], "s": list("abc"), "part": ["train", "train", "test"]}
    split = ("type", {"fields": {"part": {"role": "partition"}}})
    binning, flags = ("binning", {"fields": ["v"], "bins": 2}), ("set_to_flag", {"fields": ["s"]})
    results = chain(pd.DataFrame(table), split, binning, flags).run()
    assert list(results["binning"].v_BIN) == ["1: < 5", "2: ≥ 5", "2: ≥ 5"]
    assert results["set_to_flag"].filter(like="s_").values.tolist() == [[1, 0], [0, 1], [0, 0]]
    assert "a value with no flag in 1 row" in notes(results)


def test_binning_above_the_partition_is_reported():
    net = ("neural_net", {"method": "bp", "max_cycles": 2})
    nodes = targets("left"), ("binning", {"fields": ["age"]}), "partition", net, "analysis"
    assert "learned from the test rows" in notes(chain(customers(), *nodes).run(), "warning")


def test_flags_agree_with_pandas_and_take_no_name_that_is_in_use():
    table = customers().assign(plan_plus=0)
    found = output(table, ("set_to_flag", {"fields": ["plan"]})).iloc[:, -3:]
    assert list(found) == ["plan_basic", "plan_plus_2", "plan_senior"]
    assert np.array_equal(found, pd.get_dummies(table.plan))
    letters = made({"s": ["a", "b", None]}, ("set_to_flag", {"fields": ["s"], "flags": "letters"}))
    assert cells(letters.frame.s_a) == ["T", "F", None]


@pytest.mark.parametrize(
    ("target", "node", "name"),
    [
        ("spend", ("binning", {"fields": ["spend"]}), "spend_BIN"),
        ("plan", ("set_to_flag", {"fields": ["plan"]}), "plan_plus"),
        ("plan", ("reclassify", {"field": "plan", "name": "new"}), "new"),
    ],
)
def test_what_is_made_from_the_target_is_no_input(target, node, name):
    assert made(customers(), targets(target), node).schema[name].role == "none"
    rename = ("filter", {"rename": {target: "y"}})
    assert made(customers(), node, rename, targets("y")).schema[name].role == "none"


def test_rows_that_are_made_long_keep_their_case_weights():
    table = pd.DataFrame({"shop": ["a", "b"], "sales": [1.0, 12.0], "cases": [10, 1]})
    weighted = "type", {"fields": {"cases": {"role": "weight"}}}
    long = "transpose", {"method": "fields_to_rows", "by": ["shop"], "fields": ["sales"]}
    results = chain(table, weighted, long, ("statistics", {"fields": ["value"]})).run()
    assert results["statistics"]["fields"][0]["mean"] == pytest.approx(2)
