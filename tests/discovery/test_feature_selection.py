import numpy as np
import pandas as pd
import pytest
from helpers import chain, customers, notes, output, targets
from scipy import stats
from scipy.stats.contingency import association

from ponkan.streams.errors import StreamError

NODE = "feature_selection"


def report_on(data, target, *between, **settings):
    stream = chain(data, targets(target), *between, (NODE, settings))
    stream.run()
    return stream.describe(NODE)


def by_scipy(x, y):
    if x.dtype != "str" and y.dtype != "str":
        r, p = stats.pearsonr(x, y)
        return p, abs(r)
    if x.dtype == y.dtype:
        table = pd.crosstab(x, y)
        return stats.chi2_contingency(table, correction=False).pvalue, association(table)
    numbers, groups = (y, x) if x.dtype == "str" else (x, y)
    grouped = numbers.groupby(groups)
    strength = grouped.transform("mean").std() / numbers.std()
    return stats.f_oneway(*(group for _value, group in grouped)).pvalue, strength


@pytest.mark.parametrize("target", ["left", "plan", "spend"])
def test_each_pair_of_measurements_is_tested_as_scipy_does_on_training_rows(target):
    data = customers()
    data.loc[::7, ["visits", "region"]] = None
    data.loc[::11, target] = None
    training = output(data, targets(target), "partition").query("Partition == '1_Training'")
    ranked = report_on(data, target, "partition")["ranked"]
    assert len(ranked) == 5
    assert [each["p"] for each in ranked] == sorted(each["p"] for each in ranked)
    for each in ranked:
        pairs = training[[each["name"], target]].dropna()
        expected = by_scipy(pairs[each["name"]], pairs[target])
        assert (each["p"], each["strength"]) == pytest.approx(expected, rel=1e-6, abs=0)


def cluttered():
    random = np.random.default_rng(1)
    return customers().assign(
        noise=random.normal(size=300),
        name=[f"n{at}" for at in range(300)],
        same=1,
        gappy=np.where(np.arange(300) < 30, random.random(300), np.nan),
        rare=["odd", *["usual"] * 299],
    )


def test_useless_fields_are_screened_and_the_chosen_alone_stay_inputs():
    stream = chain(cluttered(), targets("left"), "partition", (NODE, {"choose": "top", "top": 2}))
    schema, report = stream.run().outcomes[NODE].output.schema, stream.describe(NODE)
    assert set(report["screened"]) == {"name", "same", "gappy", "rare"}
    assert {field.name for field in schema.with_role("input")} == set(report["chosen"])
    assert report["chosen"] == [each["name"] for each in report["ranked"][:2]]
    (offer,) = report.offers
    filtered = stream.add(offer.type_id, after="partition", **offer.settings)
    assert set(stream.run()[filtered]) == {*report["chosen"], "left", "Partition"}


def test_noise_is_dropped_at_about_the_stated_rate_and_a_curve_is_kept():
    x = np.random.default_rng(0).normal(size=(200, 201))
    x[:, 0] = np.linspace(-1, 1, 200)
    data = pd.DataFrame(x).add_prefix("x").assign(y=x[:, 0] ** 2)
    report = report_on(data, "y")
    assert report["chosen"][0] == "x0" and report["ranked"][0]["in_bands"]
    assert 3 <= len(report["chosen"]) - 1 <= 20


def test_copies_of_rows_are_no_evidence():
    data = customers().query("left == 'no' or index < 40").reset_index(drop=True)
    plain = report_on(data, "left")["ranked"]
    assert report_on(data, "left", ("balance", {"method": "boost"}))["ranked"] == plain


def test_choosing_above_the_partition_is_reported():
    results = chain(customers(), targets("left"), NODE, "partition", "logistic", "analysis").run()
    assert "stands above the partition" in notes(results, "warning")


@pytest.mark.parametrize(("names", "message"), [((), "no target"), (("left", "plan"), "several")])
def test_there_must_be_one_target(names, message):
    with pytest.raises(StreamError, match=message):
        output(customers(), targets(*names), NODE)
