"""Each record and field node on a million rows, against hand-written pandas for the same work.

The goal of 0.67 is 1.5 times pandas's time. A node's time includes what it learns.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from measure import Comparison, Options, call, side_by_side

from ponkan.streams import Stream
from ponkan.streams.context import Context

ROWS = 1_000_000
Case = tuple[str, str, dict, Callable[[], object], list[pd.DataFrame]]


def cases() -> Iterator[Case]:
    random = np.random.default_rng(0)
    towns = pd.Series(range(12)).map("town {}".format)
    t = pd.DataFrame(
        {
            "id": random.permutation(ROWS),
            "shop": random.integers(0, 5000, ROWS),
            "age": random.integers(18, 90, ROWS),
            "spend": random.gamma(2, 30, ROWS),
            "town": towns.take(random.integers(0, 12, ROWS)).array,
            "left": pd.array(["no", "yes"], "str").take((random.random(ROWS) < 0.2).astype(int)),
        }
    )
    t["code"] = "C" + t.id.astype("str")
    shops = pd.DataFrame({"shop": random.permutation(5000)[:4500], "size": random.random(4500)})
    codes = t[["code"]].sample(frac=0.9, random_state=0, ignore_index=True).assign(rank=1.0)
    twice = pd.concat([shops, shops], ignore_index=True)
    regions = {town: f"region {n % 3}" for n, town in enumerate(towns)}
    names = pd.array([f"bin {n}" for n in range(10)], "str")

    def boosted() -> pd.DataFrame:
        rare = np.flatnonzero(t.left == "yes")
        extra = random.choice(rare, ROWS - 2 * len(rare))
        return t.take(np.sort(np.concatenate([np.arange(ROWS), extra])))

    def reduced() -> pd.DataFrame:
        kept = (t.left == "yes").to_numpy(copy=True)
        kept[random.choice(np.flatnonzero(~kept), kept.sum(), replace=False)] = True
        return t[kept]

    def recoded() -> pd.DataFrame:
        places, values = pd.factorize(t.town)
        return t.assign(town=values.map(regions).array.take(places))

    def by(*fields: str) -> dict:
        return {"by": [{"field": field} for field in fields]}

    sums = {"spend": {"sum": True, "mean": True}, "age": {"max": True}}
    same_sums = {"a": ("spend", "sum"), "b": ("spend", "mean"), "c": ("age", "max")}
    same_sums["n"] = ("age", "size")
    yield "30%", "sample", {"percent": 30}, lambda: t[random.random(ROWS) < 0.3], [t]
    yield (
        "stratified",
        "sample",
        {"percent": 30, "stratify": "town"},
        lambda: t.groupby("town").sample(frac=0.3),
        [t],
    )
    yield "boost", "balance", {"field": "left"}, boosted, [t]
    yield "reduce", "balance", {"field": "left", "method": "reduce"}, reduced, [t]
    for keys in (["spend"], ["town"], ["town", "age"]):
        yield ", ".join(keys), "sort", by(*keys), partial(t.sort_values, keys, kind="stable"), [t]
    for keys in (["shop", "town"], list(t)):
        case = f"{len(keys)} fields"
        yield case, "distinct", {"fields": keys}, partial(t.drop_duplicates, keys), [t]
    for keys in (["town"], ["shop", "town"], ["id"]):
        settings = {"by": keys, "summaries": sums}
        yield (
            ", ".join(keys),
            "aggregate",
            settings,
            lambda k=keys: t.groupby(k).agg(**same_sums),
            [t],
        )
    for case, join, key, right in (
        ("lookup", "inner", "shop", shops),
        ("lookup", "left", "shop", shops),
        ("two partners each", "inner", "shop", twice),
        ("a million text keys", "outer", "code", codes),
    ):
        settings = {"keys": [key], "join": join}
        yield f"{join}, {case}", "merge", settings, partial(t.merge, right, join, key), [t, right]
    yield "two inputs", "append", {}, lambda: pd.concat([t, t], ignore_index=True), [t, t]
    yield (
        "drop and rename",
        "filter",
        {"drop": ["id"], "rename": {"age": "years"}},
        lambda: t.drop(columns="id").rename(columns={"age": "years"}),
        [t],
    )
    yield "12 values", "reclassify", {"field": "town", "values": regions}, recoded, [t]
    for method, cut in (("width", pd.cut), ("tiles", pd.qcut)):
        yield (
            method,
            "binning",
            {"fields": ["spend"], "method": method, "bins": 10},
            lambda cut=cut: t.assign(bin=names.take(cut(t.spend, 10, labels=False).to_numpy())),
            [t],
        )
    yield (
        "12 values",
        "set_to_flag",
        {"fields": ["town"]},
        lambda: pd.concat([t, pd.get_dummies(t.town, dtype="int64")], axis=1),
        [t],
    )


def node_work(type_id: str, settings: dict, tables: list[pd.DataFrame]) -> Callable[[], object]:
    stream = Stream()
    above = [stream.add("frame", data=table) for table in tables]
    outcomes = stream.run().outcomes
    inputs = [outcomes[source].output for source in above]
    name = stream.add(type_id, after=above, **settings)
    kind, chosen = stream.graph[name].kind, stream.graph[name].settings

    def work() -> object:
        context = Context()
        state = kind.fit(chosen, inputs, context) if kind.learns(chosen) else {}
        return kind.apply(chosen, inputs, state, context)

    return work


def benchmark(options: Options) -> Iterator[Comparison]:
    for case, type_id, settings, by_hand, tables in cases():
        work = node_work(type_id, settings, tables)
        ours, theirs = side_by_side(partial(call, work), partial(call, by_hand), options.repeats)
        yield Comparison(f"{type_id}, {case}", ours, "pandas", theirs, goal=0.67)
