"""Merge by condition and composite Distinct, against pandas."""

import numpy as np
import pandas as pd
import pytest
from helpers import chain, customers, output, targets

from ponkan.streams import Stream, StreamError

BANDS = pd.DataFrame(
    {"age": [20, 30, 90], "top": [35, 50, 99], "region": ["east", "north", "east"], "n": [1, 2, 3]}
)
WITHIN = "age >= age_2 and age <= top"


def merged(left, right, **settings):
    stream = Stream()
    above = [stream.add("frame", data=table) for table in (left, right)]
    stream.add("merge", after=above, **settings)
    return stream


@pytest.mark.parametrize("keys", [[], ["region"]])
@pytest.mark.parametrize("join", ["inner", "left", "outer", "anti"])
def test_a_condition_keeps_the_pairs_that_a_filtered_join_does(join, keys):
    people = customers(60).assign(row=range(60))
    how = {"on": keys} if keys else {"how": "cross"}
    pairs = people.merge(BANDS, suffixes=("", "_2"), **how).query(WITHIN)
    expected = list(zip(pairs.row, pairs.n, strict=True))
    lone = [(row, 0) for row in people.row if row not in set(pairs.row)]
    expected = {"inner": expected, "anti": lone}.get(join, sorted(expected + lone))
    found = merged(people, BANDS, join=join, keys=keys, condition=WITHIN).run()["merge"]
    found = found.reindex(columns=["row", "n"]).fillna({"row": -1, "n": 0})
    assert list(zip(found.row, found.n, strict=True)) == expected + [(-1, 3)] * (join == "outer")


def test_a_condition_is_refused_where_it_cannot_work():
    long = pd.DataFrame({"x": np.arange(30_000), "k": 1})
    for keys in ([], ["k"]):
        with pytest.raises(StreamError, match="over the limit"):
            merged(long, long, keys=keys, condition="x < x_2").run()
    with pytest.raises(StreamError, match="one pair"):
        merged(BANDS, BANDS, condition="@INDEX = n").run()
    with pytest.raises(StreamError, match="No field called"):
        merged(BANDS, BANDS, condition="m = n").run()


def test_new_data_is_scored_through_a_condition():
    stream = merged(customers(), BANDS, join="left", condition=WITHIN)
    stream.add("type", after="merge", **targets("left")[1])
    stream.add("logistic", after="type")
    ran = stream.run()["logistic"]
    scored = stream.score(customers().drop(columns="left"), source="frame").frame
    np.testing.assert_allclose(scored["$LC-left"], ran["$LC-left"])


def composite(takes, **more):
    listed = [{"field": field, "take": take} for field, take in takes.items()]
    return ("distinct", {"keep": "composite", "composites": listed, **more})


def test_a_composite_agrees_with_pandas():
    table = customers(80).assign(day=pd.date_range("2024", periods=80), row=range(80))
    table.loc[::5, "visits"] = None
    takes = {"age": "sum", "visits": "mean", "plan": "join", "left": "mode", "day": "max"}
    takes["spend"] = "last"
    found = output(table, composite(takes, fields=["region"], count_field="n"))
    rules = takes | {"plan": ", ".join, "left": lambda s: s.mode()[0], "row": "first"}
    grouped = table.groupby("region", sort=False)
    expected = grouped.agg(rules).assign(n=grouped.size()).reset_index()[list(found)]
    assert list(found) == [*table, "n"]
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def test_a_composite_of_the_target_is_left_out_in_scoring():
    table = customers().assign(who=np.arange(300) // 2)
    node = composite({"left": "max", "age": "mean"}, fields=["who"], count_field="n")
    stream = chain(table, targets("left"), node, "logistic")
    ran = stream.run()["logistic"]
    scored = stream.score(table.drop(columns="left")).frame
    np.testing.assert_allclose(scored["$LC-left"], ran["$LC-left"])


def test_a_composite_sum_is_exact_or_is_refused():
    node = composite({"n": "sum"}, fields=["k"])
    table = pd.DataFrame({"k": [1, 1, 2], "n": pd.array([2**62, 2**62 - 1, None])})
    assert output(table, node)["n"].tolist() == [2**63 - 1, pd.NA]
    with pytest.raises(StreamError, match="The sum of “n” is too large"):
        output(table.assign(n=2**62), node)
