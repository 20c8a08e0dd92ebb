import json

import numpy as np
import pandas as pd
import pytest
from helpers import chain, customers, notes, output, shared, targets
from scipy import stats

from ponkan.nodes.algorithms.exploring import correlations
from ponkan.nodes.outputs import statistics
from ponkan.streams.engine.results_json import as_json
from ponkan.streams.errors import StreamError
from ponkan.streams.reports.html import as_page
from ponkan.streams.reports.pdf import as_pdf

approx = pytest.approx
BLANKS = ("type", {"fields": {"age": {"blanks": [999]}, "region": {"blanks": ["?"]}}})
KINDS = ["data_audit", "statistics", "matrix", "means", ("means", {"compare": "pairs"})]


@pytest.fixture(scope="module")
def messy():
    table = customers(400)
    table.loc[::9, "visits"] = None
    table.loc[::13, "region"] = None
    table.loc[5::40, "region"] = "?"
    table.loc[3::50, "age"] = 999
    table.loc[[7, 8, 10], "spend"] = [9000, 2200, -2100]
    return table


@pytest.fixture(scope="module")
def valid(messy):
    return messy.replace({"age": {999: np.nan}, "region": {"?": None}})


def by_name(report):
    return {field["name"]: field for field in report["fields"]}


def test_the_drug_study_gives_the_published_figures():
    drugs = shared("tables/drug1n.csv")
    audit = by_name(output(drugs, "data_audit"))
    assert (audit["Age"]["mean"], audit["Age"]["deviation"]) == approx((44.315, 16.544), abs=5e-4)
    assert audit["Drug"]["thumbnail"] == [23, 16, 16, 54, 91]
    pressure = output(drugs, ("matrix", {"rows": "BP"}))
    assert (pressure["chi_square"], pressure["df"]) == (approx(143.233, abs=5e-4), 8)
    fat = output(drugs, ("matrix", {"rows": "Cholesterol", "columns": "Drug"}))
    assert "chi-square = 19.61, df = 4, p = 0.000596" in fat.blocks[0].text
    assert round(fat["probability"], 3) == 0.001


@pytest.mark.parametrize("by", ["deviations", "iqr"])
def test_the_audit_agrees_with_pandas(messy, valid, by):
    report = output(messy, BLANKS, ("data_audit", {"by": by}))
    fields = by_name(report)
    for name in ("age", "visits", "spend"):
        x, found = valid[name].dropna(), fields[name]
        figures = [found[key] for key in ("valid", "min", "max", "mean", "deviation", "skewness")]
        assert figures == approx(x.agg(["count", "min", "max", "mean", "std", "skew"]).tolist())
        assert sum(found["thumbnail"]) == len(x)
        low, high = x.quantile([0.25, 0.75])
        far = (
            np.maximum(low - x, x - high) / (high - low)
            if by == "iqr"
            else abs(x - x.mean()) / x.std()
        )
        near, outer = (1.5, 3) if by == "iqr" else (3, 5)
        assert found["extremes"] == (far > outer).sum()
        assert found["outliers"] == (far > near).sum() - found["extremes"]
    assert fields["spend"]["extremes"]
    assert fields["visits"]["thumbnail"] == np.histogram(valid.visits.dropna(), 20)[0].tolist()
    region = fields["region"]
    assert (region["nulls"], region["blanks"], region["unique"]) == (30, 10, 3)
    assert report["complete_rows"] == len(valid.dropna())


def test_statistics_agree_with_pandas_and_scipy(messy, valid):
    report = output(messy, BLANKS, "statistics")
    assert list(by_name(report)) == ["age", "visits", "spend"]
    names = {"deviation": "std", "variance": "var", "standard_error": "sem"}
    for name, found in by_name(report).items():
        for key in ("count", "mean", "median", "sum", "min", "max", *names):
            assert found[key] == approx(valid[name].agg(names.get(key, key))), (name, key)
        assert found["mode"] == valid[name].mode()[0]
    assert len(report["correlations"]) == 3
    for pair in report["correlations"]:
        both = valid[[pair["first"], pair["second"]]].dropna()
        assert (pair["r"], pair["probability"]) == approx(tuple(stats.pearsonr(*both.T.values)))
        assert pair["count"] == len(both)


def test_strength_goes_by_size_or_by_significance():
    settings = {"fields": ["spend"], "correlate_with": ["age", "visits", "spend"]}

    def strengths(**more):
        pairs = output(customers(), ("statistics", settings | more))["correlations"]
        return [(pair["second"], pair["strength"]) for pair in pairs]

    assert strengths() == [("visits", "strong"), ("age", "weak")]
    assert strengths(strength="significance") == [("visits", "strong"), ("age", "strong")]


def test_large_offsets_and_constants_do_not_spoil_the_figures():
    x = np.arange(50.0)
    table = pd.DataFrame({"x": x + 1e9, "y": 1e9 - x, "same": 0.1, "g": ["a", "b"] * 25})
    fields = {"fields": ["x", "y", "same"]}
    report = output(table, ("statistics", fields))
    assert [p["r"] for p in report["correlations"]] == approx([-1, np.nan, np.nan], nan_ok=True)
    assert by_name(report)["same"]["deviation"] == 0
    means = by_name(output(table, ("means", fields)))
    assert means["x"]["f"] == approx(stats.f_oneway(x[::2], x[1::2]).statistic)
    assert np.isnan(means["same"]["f"])


def test_the_matrix_agrees_with_scipy(messy, valid):
    results = chain(messy, BLANKS, ("matrix", {"percentages": "total"})).run()
    report, table = results["matrix"], pd.crosstab(valid.region, valid.plan)
    test = stats.chi2_contingency(table, correction=False)
    assert report["counts"] == table.values.tolist()
    assert report["rows"] == {"field": "region", "values": list(table.index)}
    assert (report["chi_square"], report["probability"], report["df"]) == approx(tuple(test)[:3])
    assert report["residuals"] == approx(table.values - test.expected_freq)
    assert report["cramers_v"] == approx(stats.contingency.association(table))
    for ours, theirs in (("rows", "index"), ("columns", "columns"), ("total", "all")):
        shares = pd.crosstab(valid.region, valid.plan, normalize=theirs)
        assert report["shares"][ours] == approx(shares.values)
    assert notes(results).endswith("Left out 40 rows with a missing value.")
    whole = output(messy, BLANKS, ("matrix", {"include_missing": True}))
    assert (whole["rows"]["values"][-1], sum(whole["counts"][-1])) == (None, 40)


@pytest.mark.parametrize("function", ["mean", "sum", "deviation", "min", "max"])
def test_a_third_field_is_summarised_in_each_cell(messy, valid, function):
    report = output(messy, BLANKS, ("matrix", {"field": "age", "aggregate": function}))
    theirs = valid.pivot_table("age", "region", "plan", function.replace("deviation", "std"))
    assert report["aggregate"]["values"] == approx(theirs.values)


def test_small_expected_counts_are_warned_of_in_the_report_too():
    results = chain(customers(20), "matrix").run()
    assert "unreliable" in notes(results, "warning")
    assert "unreliable" in repr(results["matrix"])


def test_means_agree_with_scipy(messy, valid):
    report = output(messy, BLANKS, ("means", {"group": "region"}))
    for name, found in by_name(report).items():
        groups = valid.dropna(subset=name).groupby("region")[name]
        test = stats.f_oneway(*(values for _key, values in groups))
        assert (found["f"], found["probability"]) == approx(tuple(test))
        assert found["means"] == approx(groups.mean().tolist())
        assert found["standard_errors"] == approx(groups.sem().tolist())
    assert output(messy, targets("left"), "means")["group"] == "left"

    (pair,) = output(messy, BLANKS, ("means", {"compare": "pairs"}))["pairs"]
    both = valid[["age", "visits"]].dropna()
    test = stats.ttest_rel(both.age, both.visits)
    assert (pair["t"], pair["df"]) == approx((test.statistic, test.df))
    assert pair["probability"] == approx(test.pvalue, rel=1e-9, abs=0)
    assert (pair["low"], pair["high"]) == approx(tuple(test.confidence_interval()))
    assert pair["correlation"] == approx(both.age.corr(both.visits))


def test_among_many_fields_the_verdict_of_means_names_no_noise():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(200, 300))).add_prefix("noise")
    table["group"] = random.choice(["a", "b"], 200)
    table["signal"] = random.normal(size=200) + (table.group == "a")
    report = output(table, ("means", {"group": "group"}))
    assert sum(field["probability"] < 0.05 for field in report["fields"]) > 5
    assert report.blocks[0].text == "Means differ (p < 0.05 after Holm's correction) for: signal."


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kept", [0, 1, 6])
@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_awkward_columns_and_too_few_rows_still_give_a_report(kind, kept):
    table = pd.DataFrame(
        {
            "x": [1.5, np.inf, 3, None, 5, 8],
            "n": pd.array([1, None, 2, 2, 9, 4], "Int64"),
            "gone": np.nan,
            "<b>": ["a", " ", "a", None, "b", "b"],
            "day": pd.to_datetime(["2020-01-01", None, *["2021-05-06"] * 3, "2022-01-01"]),
            "ok": pd.array([True, False, None, True, True, False], "boolean"),
        }
    )
    results = chain(table, "type", ("select", {"condition": f"@INDEX <= {kept}"}), kind).run()
    (report,) = results.reports.values()
    assert json.loads(as_json(results))["results"]
    assert "<b>" not in as_page("page", [report])
    assert "nan" not in repr(report)
    if kind == "data_audit" and kept == 6:
        fields = by_name(report)
        assert (fields["x"]["mean"], fields["x"]["nulls"]) == (4.375, 2)
        assert (fields["<b>"]["white_space"], fields["day"]["max"]) == (1, "2022-01-01")


def test_thumbnails_are_drawn_in_html_and_pdf():
    report = output(customers(), "data_audit")
    assert as_page("page", [report]).count("<svg") == 6
    assert as_pdf("page", [report]).startswith(b"%PDF")


@pytest.mark.parametrize(
    ("node", "reason"),
    [
        (("statistics", {"fields": ["region"]}), "“region” does not hold numbers"),
        (("matrix", {"rows": "spend"}), "“spend” has 29. different values"),
        (("matrix", {"rows": "plan", "columns": "plan"}), "different fields"),
        (("means", {"group": "regoin"}), "Did you mean “region”"),
        (("data_audit", {"outlier_deviations": 6}), "at least as far out"),
    ],
)
def test_what_cannot_be_done_is_explained(node, reason):
    with pytest.raises(StreamError, match=reason):
        output(customers(), node)


@pytest.mark.parametrize("partners", [(), ("x3", "x50", "x58", "flat", "x12")])
def test_the_strongest_correlations_of_many_fields_are_those_of_pandas(monkeypatch, partners):
    monkeypatch.setattr(correlations, "_FIELDS_AT_ONCE", 4)
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(30, 60))).add_prefix("x").assign(flat=1.5)
    table.iloc[:, ::7] = table.iloc[:, ::7].mask(random.random((30, 9)) < 0.2)
    names, r = list(table)[:55], table.corr()
    settings = {"fields": names, "correlate_with": partners}
    pairs = output(table, ("statistics", settings))["correlations"]
    every = {frozenset((a, b)): abs(r[a][b]) for a in names for b in partners or names if a != b}
    expected = pd.Series(every.values()).sort_values(ascending=False)[:1000]
    np.testing.assert_allclose([abs(pair["r"]) for pair in pairs], expected)
    for pair in pairs[::9]:
        both = table[[pair["first"], pair["second"]]]
        assert pair["r"] == approx(r[pair["first"]][pair["second"]], nan_ok=True)
        assert pair["count"] == len(both.dropna())


def test_too_many_correlations_are_left_out_with_a_way_forward(monkeypatch):
    monkeypatch.setattr(statistics, "_MOST_PAIRS_TRIED", 2)
    report = output(customers(), "statistics")
    assert (len(report["fields"]), report["correlations"]) == (3, [])
    assert "there are 3 pairs" in repr(report)
    assert (
        len(output(customers(), ("statistics", {"correlate_with": ["age"]}))["correlations"]) == 2
    )


def test_the_audit_takes_names_with_a_few_repeats_for_an_identifier_as_type_does():
    table = pd.DataFrame({"who": [f"name{n % 90}" for n in range(100)]})
    assert output(table, "data_audit")["fields"][0]["measurement"] == "typeless"
