"""Stepwise choice, references, fit statistics, Discriminant and factors, against other tools."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from helpers import chain, customers, notes, output, shared, targets
from scipy import special, stats
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from statsmodels.multivariate.factor import Factor
from statsmodels.multivariate.manova import MANOVA

from ponkan.streams import Stream
from ponkan.streams.engine.results import RunError
from ponkan.streams.reports.blocks import Table, walk

CORPUS = "modeler/corpus/"


def report(data, kind, target, *above, **settings):
    stream = chain(data, targets(target), *above, (kind, settings))
    stream.run()
    return stream.describe(kind)


def column(found, key="estimate", value=None):
    rows = (row for row in found["coefficients"] if value in (None, row["class"]))
    return {row["term"]: row[key] for row in rows}


def table_with(found, text):
    """The first table with this title or column, by the first cell of its rows."""
    tables = (block for block in walk(found.blocks) if isinstance(block, Table))
    rows = next(each.rows for each in tables if text in (each.title, *each.columns))
    return {row[0]: list(row[1:]) for row in rows}


def noisy(rows=400):
    """`total` is the best single input, and idle once its two parts are in."""
    random = np.random.default_rng(3)
    table = pd.DataFrame(random.normal(size=(rows, 4)), columns=["a", "b", "idle", "idle2"])
    table["total"] = table["a"] + table["b"] + random.normal(0, 0.6, rows)
    table["kind"] = random.choice(["p", "q", "r"], rows)
    y = table["a"] + table["b"] + 0.7 * (table["kind"] == "q") + random.normal(0, 1, rows)
    return table.assign(y=y)


def test_least_squares_gives_modelers_coefficients():
    table = pd.read_csv(shared(CORPUS + "modeler-samples-ja/sensorhist.csv")).drop(columns="TS")
    found = column(report(table, "regression", "濃度", penalty="none"))
    theirs = {
        "Intercept": 1.30436760515267,
        "温度1": 6.24266943991618e-4,
        "圧力5": 0.674990713250177,
    }
    assert len(found) == 11
    assert {term: found[term] for term in theirs} == pytest.approx(theirs, rel=1e-9)


def test_stepwise_makes_modelers_choice():
    path = shared(CORPUS + "covid-industry/月度数据—插补后.xls")
    table = pd.read_excel(path, "Sheet2", engine="calamine")
    table = table.drop(columns=["指标", "规模以上工业企业利润总额_累计", "第二产业增加值_累计"])
    # Modeler drops rows with gaps, and used all 120, so it did not see the field with gaps.
    table = table.dropna(axis=1)
    found = report(table, "regression", "规模以上工业增加值_当期同比实际增速", method="stepwise")
    theirs = {
        "Intercept": 38.5133361835169,
        "原油产量_当期": -0.012669591777427,
        "天然气产量_当期": 0.0783515855574547,
        "货运量_当期": 1.32839928742418e-5,
        "规模以上工业企业流动资产合计_期末": -5.47484276566869e-5,
        "客运量_当期": 7.37956536851617e-6,
    }
    assert column(found) == pytest.approx(theirs, rel=1e-9)


def test_logistic_gives_modelers_coefficients():
    split = ("partition", {"train": 75, "test": 25, "seed": 1234567})
    found = report(shared(CORPUS + "diabetes-paper/diabetes.csv"), "logistic", "Outcome", split)
    theirs = [-8.55277153, 0.14631071, 0.03414806, -0.01260672, 0.00340307, -0.00082841]
    theirs += [0.08416418, 0.90851147, 0.01740033]
    assert list(column(found).values()) == pytest.approx(theirs, abs=2e-8)


def test_the_linear_models_tests_agree_with_statsmodels_for_a_chosen_reference():
    table = noisy()[["a", "kind", "y"]]
    found = report(table, "regression", "y", references=[{"field": "kind", "value": "q"}])
    peer = smf.ols("y ~ C(kind, Treatment('q')) + a", table).fit()
    terms = ["Intercept", "kind = p", "kind = r", "a"]
    for key, theirs in [("estimate", peer.params), ("error", peer.bse), ("p", peer.pvalues)]:
        assert column(found, key) == pytest.approx(dict(zip(terms, theirs, strict=True)))
    figures = [peer.rsquared, peer.rsquared_adj, peer.scale**0.5, peer.fvalue, peer.f_pvalue]
    assert list(found["fit"]["y"].values()) == pytest.approx(figures)
    assert table_with(found, "Sum of squares")["Residual"][:2] == pytest.approx([peer.ssr, 396])
    for choice, absent in [("first", "kind = p"), ("last", "kind = r")]:
        assert absent not in column(report(table, "regression", "y", reference=choice))


def test_stepwise_takes_an_input_out_again_by_the_partial_f_test():
    table = noisy()
    found = report(table, "regression", "y", method="stepwise")
    moves = [(step["field"], step["entered"]) for step in found["steps"]]
    assert moves[0] == ("total", True) and ("total", False) in moves
    inside = set()
    for step in found["steps"]:
        fits = [inside, inside ^ {step["field"]}]
        small, large = (
            smf.ols("y ~ " + "+".join(["1", *f]), table).fit() for f in sorted(fits, key=len)
        )
        assert [step[key] for key in ("statistic", "p", "freedom")] == pytest.approx(
            large.compare_f_test(small)
        )
        inside = fits[1]
    assert inside == {"a", "b", "kind"}
    assert "flatter" in found.blocks[1].text
    assert column(report(table, "regression", "y", method="backward")) == pytest.approx(
        column(found)
    )
    assert "total" in column(report(table, "regression", "y", method="forward"))


def test_logistic_steps_are_score_and_likelihood_ratio_tests():
    table = noisy(1000).assign(y=lambda rows: (rows["y"] > 0).astype(int))
    steps, inside = report(table, "logistic", "y", method="stepwise")["steps"], []
    assert not all(step["entered"] for step in steps)

    def fit(fields):
        return smf.glm(
            "y ~ " + "+".join(["1", *fields]), table, family=sm.families.Binomial()
        ).fit()

    for step in steps:
        before, field = fit(inside), step["field"]
        inside = sorted({*inside} ^ {field})
        if step["entered"]:
            extra = pd.get_dummies(table[[field]], drop_first=True).to_numpy(float)
            theirs = np.ravel(before.score_test(exog_extra=extra).statistic)[0]
        else:
            theirs = fit(inside).deviance - before.deviance
        assert [step["statistic"], step["fit"]] == pytest.approx(
            [theirs, fit(inside).deviance], abs=1e-4
        )
    assert inside == ["a", "b", "kind"]


def test_new_data_needs_only_the_chosen_inputs_of_each_target(tmp_path):
    table = noisy().assign(z=lambda rows: rows["idle"] * 2 + np.sin(np.arange(400)))
    stream = chain(
        table, targets("y", "z"), ("regression", {"method": "stepwise", "p_enter": 0.001})
    )
    stream.run()
    stream.save(tmp_path / "saved.ponkan")
    scored = Stream.load(tmp_path / "saved.ponkan").score(table[["a", "b", "idle", "kind"]]).frame
    for formula in ("y ~ a + b + kind", "z ~ idle"):
        np.testing.assert_allclose(
            scored[f"$E-{formula[0]}"], smf.ols(formula, table).fit().fittedvalues
        )


def test_copies_of_rows_are_no_evidence_for_an_input():
    table = noisy(200)
    copied = (
        "balance",
        {"method": "conditions", "conditions": [{"condition": "true", "factor": 20}]},
    )
    found = report(table, "regression", "y", copied, method="stepwise")
    plain = report(table, "regression", "y", method="stepwise")
    assert [s["p"] for s in found["steps"]] == pytest.approx([s["p"] for s in plain["steps"]])
    assert "f" not in found["fit"]["y"]


def test_logistics_fit_agrees_with_statsmodels_and_the_textbook():
    table = noisy()[["a", "kind"]].assign(y=(noisy()["y"] > 0).astype(int))
    fit, peer = (
        report(table, "logistic", "y")["fit"]["y"],
        smf.logit("y ~ a + kind", table).fit(disp=0),
    )
    cox_snell = 1 - np.exp(2 * (peer.llnull - peer.llf) / 400)
    assert [
        fit["minus_2ll"],
        fit["cox_snell"],
        fit["nagelkerke"],
        fit["likelihood_ratio"]["p"],
    ] == pytest.approx(
        [-2 * peer.llf, cox_snell, cox_snell / (1 - np.exp(peer.llnull / 200)), peer.llr_pvalue]
    )
    order = np.argsort(peer.predict())
    seen, expected = (
        np.asarray(x)[order].reshape(10, 40).sum(axis=1) for x in (table["y"], peer.predict())
    )
    theirs = stats.chisquare([*seen, *40 - seen], [*expected, *40 - expected], ddof=11)
    assert fit["hosmer_lemeshow"] == pytest.approx(
        {"statistic": theirs.statistic, "freedom": 8, "p": theirs.pvalue}
    )


@pytest.mark.parametrize(("target", "value"), [("left", "yes"), ("plan", "senior")])
def test_a_targets_reference_changes_no_balanced_models_cheapest_answer(target, value):
    table = customers(600)[["visits", "spend", target]]
    cost = {"actual": value, "predicted": table[target].min(), "cost": 3}
    plain, turned = (
        output(table, targets(target), ("logistic", {"balance": True, "costs": [cost], **own}))
        for own in ({}, {"references": [{"field": target, "value": value}]})
    )
    assert plain[f"$L-{target}"].equals(turned[f"$L-{target}"])


def test_a_targets_reference_changes_the_odds_and_not_the_answers():
    table = noisy().assign(y=lambda rows: pd.cut(rows["y"], [-99, -1, 1, 99], labels=[*"lmn"]))
    table = table[["a", "y"]].astype({"y": str}).assign(on=np.where(noisy()["b"] > 0, "yes", "no"))
    references = [{"field": "y", "value": "n"}, {"field": "on", "value": "yes"}]
    found = report(table, "logistic", "y", references=references)
    features = sm.add_constant(np.column_stack([table["a"], table["on"] == "no"]))
    peer = sm.MNLogit(table["y"].map({"n": 0, "l": 1, "m": 2}).to_numpy(), features).fit(disp=0)
    assert list(column(found, value="m")) == ["Intercept", "a", "on = no"]
    assert list(column(found, value="m").values()) == pytest.approx(peer.params[:, 1], abs=1e-6)
    assert list(column(found, "error", "l").values()) == pytest.approx(peer.bse[:, 0], abs=1e-6)
    plain, turned = (
        output(table, targets("y"), ("logistic", {"probabilities": True, "references": each}))
        for each in ([], references)
    )
    pd.testing.assert_frame_equal(plain, turned, atol=1e-6)


def test_a_penalty_leaves_no_errors_and_no_tests():
    found = report(customers(), "logistic", "left", penalty="ridge")
    assert {*column(found, "error").values(), *column(found, "p").values()} == {None}
    assert "likelihood_ratio" not in found["fit"]["left"]


@pytest.mark.parametrize(
    ("kind", "fields", "settings", "words"),
    [
        ("regression", ["idle", "y"], {"method": "forward", "p_enter": 1e-6}, "nearest is “idle”"),
        (
            "regression",
            ["kind", "y"],
            {"references": [{"field": "kind", "value": "z"}]},
            "no value “z”",
        ),
        (
            "regression",
            ["kind", "y"],
            {"references": [{"field": "knd", "value": "p"}]},
            "No field called",
        ),
        ("discriminant", ["a", "y"], {}, "is a range"),
        ("svm", ["a", "y"], {"kernel": "poly", "gamma": 1e5}, "too large"),
        ("pca", ["a", "kind", "y"], {"extraction": "principal_axis"}, "Leave out the sets"),
    ],
)
def test_what_cannot_be_done_is_explained(kind, fields, settings, words):
    with pytest.raises(RunError, match=words):
        report(noisy()[fields], kind, "y", **settings)


def irises():
    found = load_iris()
    return pd.DataFrame(found.data, columns=[*"abcd"]).assign(y=found.target_names[found.target])


@pytest.mark.parametrize("priors", ["sizes", "equal"])
def test_discriminant_scores_as_scikit_learn_and_as_its_own_functions_say(priors):
    table = irises()[20:].reset_index(drop=True)
    stream = chain(table, targets("y"), ("discriminant", {"priors": priors, "probabilities": True}))
    ours = stream.run()["discriminant"].filter(like="$DP-")
    x, known = table[[*"abcd"]].to_numpy(), np.array([1, 1, 1] if priors == "equal" else [3, 5, 5])
    peer = LinearDiscriminantAnalysis("lsqr").fit(x, table["y"])
    # The library divides the scatter by the rows, and the textbook by the rows less the classes.
    scores = (peer.decision_function(x) - np.log(peer.priors_)) * 127 / 130 + np.log(
        known / known.sum()
    )
    np.testing.assert_allclose(ours, special.softmax(scores, axis=1), atol=1e-9)
    functions = np.array([*table_with(stream.describe("discriminant"), "setosa").values()])
    np.testing.assert_allclose(functions[0] + x @ functions[1:], scores)


def test_discriminants_canonical_functions_are_those_of_the_irises():
    table = irises()
    found = report(table, "discriminant", "y")
    first, second = table_with(found, "Eigenvalue").values()
    peer = MANOVA.from_formula("a + b + c + d ~ y", table).mv_test()["y"]["stat"]["Value"]
    assert [first[0], first[3]] == pytest.approx(
        [peer["Roy's greatest root"], peer["Wilks' lambda"]]
    )
    assert first[4:6] == pytest.approx([-145.5 * np.log(peer["Wilks' lambda"]), 8])
    assert first[0] + second[0] == pytest.approx(peer["Hotelling-Lawley trace"])
    weights = np.array([*table_with(found, "Coefficients").values()])
    scores = pd.DataFrame(weights[0] + table[[*"abcd"]].to_numpy() @ weights[1:])
    np.testing.assert_allclose(
        scores.groupby(table["y"]).mean(), [*table_with(found, "Class centroids").values()]
    )
    within = scores - scores.groupby(table["y"]).transform("mean")
    np.testing.assert_allclose(within.T @ within / 147, np.eye(2), atol=1e-9)
    alone = stats.f_oneway(*(rows for _name, rows in table.groupby("y")["a"]))
    assert table_with(found, "F")["a"][1] == pytest.approx(alone.statistic)


def test_discriminant_warns_of_an_input_that_tells_the_class():
    table = irises().assign(told=lambda rows: rows["y"].str[:2])
    results = chain(table, targets("y"), "discriminant").run()
    assert "tell the class exactly" in notes(results, "warning")
    assert results["discriminant"]["$D-y"].tolist() == table["y"].tolist()


def survey():
    random = np.random.default_rng(0)
    pattern = [[0.8, 0.7, 0.6, 0.3, 0.1, 0.2], [0.1, 0.2, 0.3, 0.7, 0.6, 0.5]]
    answers = random.normal(size=(500, 2)) @ pattern + random.normal(0, 0.5, (500, 6))
    return pd.DataFrame(answers, columns=[f"q{at}" for at in range(6)])


def factors(**settings):
    stream = chain(survey(), "type", ("pca", {"keep": "eigenvalue", **settings}))
    scores = stream.run()["pca"].filter(like="$F-")
    return (
        scores,
        np.array([*table_with(stream.describe("pca"), "Communality").values()])[:, :-1],
        stream,
    )


def test_varimax_is_the_best_of_all_turns_and_its_loadings_are_correlations():
    scores, loadings, stream = factors(rotation="varimax")
    assert scores.shape[1] == np.count_nonzero(np.linalg.eigvalsh(survey().corr()) > 1) == 2
    np.testing.assert_allclose(scores.cov(), np.eye(2), atol=1e-5)
    np.testing.assert_allclose(np.corrcoef(survey().T, scores.T)[:6, 6:], loadings, atol=1e-3)
    normalised = (loadings @ [1, 1j]) / np.linalg.norm(loadings, axis=1)
    turned = normalised[:, None] * np.exp(1j * np.linspace(-0.7, 0.7, 141))
    assert (np.square(turned.real).var(axis=0) + np.square(turned.imag).var(axis=0)).argmax() == 70
    test = stream.plan()["pca"].fitted.state["model"]["suitability"]
    bartlett = -(499 - 17 / 6) * np.log(np.linalg.det(survey().corr()))
    assert test["statistic"] == pytest.approx(bartlett, rel=1e-5)


def test_principal_axis_factors_agree_with_statsmodels():
    peer = Factor(survey(), 2).fit(maxiter=1000, tol=1e-9)
    np.testing.assert_allclose(
        abs(factors(extraction="principal_axis")[1]), abs(peer.loadings), atol=1e-3
    )


def test_a_set_of_many_values_gets_the_plain_multinomial_fit():
    from sklearn.linear_model import LogisticRegression

    random = np.random.default_rng(0)
    shop, x = random.integers(60, size=6000), random.normal(size=6000)
    odds = random.normal(0, 0.4, (60, 3))[shop] + np.outer(x, [0, 0.5, -0.5])
    y = np.array(list("abc"))[(odds + random.gumbel(size=odds.shape)).argmax(axis=1)]
    table = pd.DataFrame({"shop": [f"s{each}" for each in shop], "x": x, "y": y})
    rows = chain(table, targets("y"), ("logistic", {"probabilities": True})).run()["logistic"]
    dense = pd.get_dummies(table[["shop", "x"]], drop_first=True).astype(float)
    peer = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-9).fit(dense, y)
    np.testing.assert_allclose(rows.filter(like="$LP"), peer.predict_proba(dense), atol=1e-4)
