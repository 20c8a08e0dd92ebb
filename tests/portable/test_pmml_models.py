"""Trees, rules, regressions and clusters from PMML files, against another evaluator."""

import itertools
import json
import random
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from helpers import chain, notes

from ponkan.nodes.modeling.insight import importance
from ponkan.nodes.modeling.what_if import what_if
from ponkan.streams import Stream
from ponkan.streams.errors import StreamError

ROWS = pd.DataFrame(
    itertools.product(
        [-1, 0, 1, 1.5, 2, 3, None], [0, 2, 5, None], ["a", "b", "c d", "new", None], ["u", "v"]
    ),
    columns=["x", "z", "kind", "free"],
)
WHOLE = ROWS.dropna().query("kind != 'new'").reset_index(drop=True)
CLASSES = ["p", "q", "r"]


def document(tag, body, attributes="", target="y", classes=CLASSES):
    values = "".join(f'<Value value="{value}"/>' for value in classes)
    return f"""<PMML version="4.4" xmlns="http://www.dmg.org/PMML-4_4"><Header/><DataDictionary>
<DataField name="x" optype="continuous" dataType="double"/>
<DataField name="z" optype="continuous" dataType="double"/>
<DataField name="kind" optype="categorical" dataType="string">
<Value value="a"/><Value value="b"/><Value value="c d"/></DataField>
<DataField name="free" optype="categorical" dataType="string"/>
<DataField name="n" optype="continuous" dataType="double"/>
<DataField name="y" optype="categorical" dataType="string">{values}</DataField>
</DataDictionary>{model(tag, body, attributes, target)}</PMML>"""


def model(tag, body, attributes="", target="y"):
    function = {"y": "classification", "n": "regression", "": "clustering"}[target]
    own = f'<MiningField name="{target}" usageType="target"/>' if target else ""
    return f"""<{tag} functionName="{function}" {attributes}><MiningSchema><MiningField name="x"/>
<MiningField name="z"/><MiningField name="kind" invalidValueTreatment="asMissing"/>
<MiningField name="free"/>{own}</MiningSchema>{body}</{tag}>"""


def simple(chance, field=None):
    field = field or chance.choice(["x", "z", "kind", "free"])
    if field == "kind" and chance.random() < 0.5:
        how = chance.choice(["isIn", "isNotIn"])
        return (
            f'<SimpleSetPredicate field="kind" booleanOperator="{how}">'
            '<Array type="string">a "c d"</Array></SimpleSetPredicate>'
        )
    value = chance.choice({"kind": ["a", "b"], "free": ["u"]}.get(field, [0, 1, 2]))
    orders = ["lessThan", "lessOrEqual", "greaterThan", "greaterOrEqual"] * (field in "xz")
    how = chance.choice(["equal", "notEqual", "isMissing", *orders])
    return f'<SimplePredicate field="{field}" operator="{how}" value="{value}"/>'


def predicate(chance, depth=2):
    if not depth or chance.random() < 0.4:
        return simple(chance)
    how = chance.choice(["and", "or", "surrogate"])
    parts = predicate(chance, depth - 1) + predicate(chance, depth - 1)
    return f'<CompoundPredicate booleanOperator="{how}">{parts}</CompoundPredicate>'


OPPOSITES = {"equal": "notEqual", "isMissing": "isNotMissing", "isIn": "isNotIn", "and": "or"}
OPPOSITES |= {"lessThan": "greaterOrEqual", "lessOrEqual": "greaterThan"}
OPPOSITES |= {other: one for one, other in OPPOSITES.items()}


def any_three(chance):
    return [predicate(chance) for _ in range(3)]


def with_opposite(chance, make=predicate):
    test = make(chance)
    return [test, re.sub(r'(?<=perator=")\w+', lambda how: OPPOSITES.get(how[0], how[0]), test)]


def plain(chance):
    return with_opposite(chance, lambda chance: simple(chance, chance.choice("xz")))


def node(chance, tests=plain, target="y", id="0", test="<True/>"):
    counts, below = chance.sample(range(1, 90), 3), ""
    score = CLASSES[np.argmax(counts)] if target == "y" else chance.random()
    for value, count in zip(CLASSES * (target == "y"), counts, strict=False):
        below += f'<ScoreDistribution value="{value}" recordCount="{count}" '
        below += f'confidence="{count / sum(counts)}"/>'
    if len(id) < 3:
        children = enumerate(tests(chance))
        below += "".join(node(chance, tests, target, f"{id}{at}", own) for at, own in children)
    own = f'id="{id}" score="{score}" recordCount="{sum(counts)}" defaultChild="{id}1"'
    return f"<Node {own}>{test}{below}</Node>"


def imported(folder, text, rows=ROWS):
    (folder / "model.pmml").write_text(text)
    return chain(rows, ("nugget", {"path": folder / "model.pmml", "probabilities": True}))


@pytest.fixture(scope="module")
def pypmml():
    if not shutil.which("java"):
        pytest.skip("needs Java")
    from pypmml import Model

    yield lambda text, rows: pd.DataFrame(
        json.loads(Model.fromString(text).predict(rows.to_json(orient="records")))
    )
    Model.close()


@pytest.fixture
def agree(pypmml, tmp_path):
    def agree(text, rows=ROWS, has_odds=True):
        stream, theirs = imported(tmp_path, text, rows), pypmml(text, rows)
        ours = stream.run()["nugget"]
        predicted = ours.iloc[:, 4]
        if "predicted_n" in theirs:
            np.testing.assert_allclose(predicted.astype(float), theirs["predicted_n"].astype(float))
        else:
            assert predicted.fillna("").tolist() == theirs["predicted_y"].fillna("").tolist()
            odds = theirs.filter(like="probability_").astype(float)[predicted.notna()]
            for name in odds if has_odds else ():
                found = ours.filter(like=f"P-{name[-1]}").iloc[:, 0].dropna()
                np.testing.assert_allclose(found, odds[name], atol=1e-12)
        assert predicted.notna().any() and stream.describe("nugget").blocks
        return ours, theirs

    return agree


@pytest.mark.parametrize("strategy", ["none", "defaultChild"])
def test_trees_with_any_predicates(agree, strategy):
    options = f'missingValueStrategy="{strategy}" noTrueChildStrategy="returnLastPrediction"'
    # PMML4S looks on past an unknown predicate, where the standard stops.
    tests = any_three if strategy == "none" else with_opposite
    for seed in range(4):
        agree(document("TreeModel", node(random.Random(f"{seed}{strategy}"), tests), options))


def holds(test, row):
    """The standard's three-valued logic, row by row."""
    how = test.get("operator") or test.get("booleanOperator")
    if test.tag == "CompoundPredicate":
        parts = [holds(part, row) for part in test]
        if how == "surrogate":
            return next((part for part in parts if part is not None), None)
        return how == "or" if (how == "or") in parts else None if None in parts else how == "and"
    x = row[test.get("field")]
    is_missing = pd.isna(x) or x == "new"
    if how.endswith("Missing"):
        return is_missing == (how == "isMissing")
    if is_missing or how.endswith("In"):
        return None if is_missing else (x in ("a", "c d")) == (how == "isIn")
    y = type(x)(test.get("value"))
    found = {"equal": x == y, "lessThan": x < y, "lessOrEqual": x <= y}
    return found[how] if how in found else not found[OPPOSITES[how]]


def walked(top, row, strategy, ending):
    below = top.findall("Node")
    for child in below:
        if (is_met := holds(child[0], row)) is None and strategy == "defaultChild":
            return walked(below[1], row, strategy, ending)
        if is_met:
            return walked(child, row, strategy, ending)
        if is_met is None and strategy != "none":
            return top.get("score") if strategy == "lastPrediction" else "nan"
    return "nan" if below and ending == "returnNullPrediction" else top.get("score")


@pytest.mark.parametrize("strategy", ["none", "lastPrediction", "nullPrediction", "defaultChild"])
@pytest.mark.parametrize("ending", ["returnNullPrediction", "returnLastPrediction"])
def test_trees_follow_the_standard_row_by_row(tmp_path, strategy, ending):
    options = f'missingValueStrategy="{strategy}" noTrueChildStrategy="{ending}"'
    for seed, tests in enumerate([any_three, with_opposite] * 3):
        body = node(random.Random(f"{seed}{strategy}"), tests, "n")
        stream = imported(tmp_path, document("TreeModel", body, options, "n"))
        top = ElementTree.fromstring(body)
        expected = [float(walked(top, row, strategy, ending)) for row in ROWS.to_dict("records")]
        np.testing.assert_allclose(stream.run()["nugget"]["$R-n"], expected)
        assert stream.describe("nugget").data["tree"]


def test_a_missing_value_goes_down_every_branch(tmp_path):
    def leaf(test, p, q):
        shares = (
            f'<ScoreDistribution value="{v}" recordCount="{n}"/>' for v, n in (("p", p), ("q", q))
        )
        return f'<Node recordCount="{p + q}">{test}{"".join(shares)}</Node>'

    cut = '<SimplePredicate field="x" operator="%s" value="1"/>'
    body = (
        f"<Node><True/>{leaf(cut % 'lessThan', 9, 1)}{leaf(cut % 'greaterOrEqual', 6, 24)}</Node>"
    )
    text = document("TreeModel", body, 'missingValueStrategy="weightedConfidence"')
    stream = imported(tmp_path, text, pd.DataFrame({"x": [0.5, 1, None]}))
    np.testing.assert_allclose(stream.run()["nugget"]["$RP-p"], [0.9, 0.2, 15 / 40])
    conditions = [each["condition"] for each in stream.describe("nugget").data["tree"]]
    assert conditions == [None, "x < 1", "x ≥ 1"]


def test_a_float_field_is_compared_in_single_precision(tmp_path):
    test = '<SimplePredicate field="x" operator="lessOrEqual" value="0.1"/>'
    body = f'<Node><True/><Node score="p">{test}</Node><Node score="q"><True/></Node></Node>'
    text = document("TreeModel", body).replace('"double"', '"float"')
    rows = pd.DataFrame({"x": [0.1, 0.100000003, 0.10000001]})
    assert imported(tmp_path, text, rows).run()["nugget"]["$R-y"].tolist() == ["p", "p", "q"]


@pytest.mark.parametrize(
    ("method", "target"),
    [
        *((how, "y") for how in ("average", "weightedAverage", "weightedMajorityVote")),
        *((how, "n") for how in ("average", "weightedAverage", "sum", "selectFirst")),
    ],
)
def test_ensembles(agree, method, target):
    chance, segments = random.Random(1), ""
    for weight in (1, 1.7, 2.2, 0.4):
        tree = model(
            "TreeModel",
            node(
                chance,
                target=target,
            ),
            "",
            target,
        )
        test = simple(chance, "x") if weight == 1 else "<True/>"
        segments += f'<Segment weight="{weight}">{test}{tree}</Segment>'
    body = f'<Segmentation multipleModelMethod="{method}">{segments}</Segmentation>'
    # PMML4S's shares of weighted votes do not add up to 1.
    agree(document("MiningModel", body, "", target), WHOLE, has_odds="Vote" not in method)


def rule_set(criterion):
    chance, rules = random.Random(2), []
    for at in range(6):
        own = f'score="{CLASSES[at % 3]}" confidence="{0.5 + at / 20}" weight="{chance.random()}"'
        rules.append(f'<SimpleRule id="{at}" {own}>{predicate(chance)}</SimpleRule>')
    nested = f"<CompoundRule>{simple(chance, 'x')}{''.join(rules[4:])}</CompoundRule>"
    method = f'<RuleSelectionMethod criterion="{criterion}"/>'
    body = f'<RuleSet defaultScore="q" defaultConfidence="0.4">{method}{"".join(rules[:4])}{nested}'
    return document("RuleSetModel", body + "</RuleSet>")


@pytest.mark.parametrize("criterion", ["firstHit", "weightedMax", "weightedSum"])
def test_rule_sets(agree, criterion):
    ours, theirs = agree(rule_set(criterion), has_odds=False)
    if criterion != "weightedSum":
        np.testing.assert_allclose(ours["$RC-y"], theirs["confidence"])


def tables(*classes):
    chance = random.Random(3)
    return "".join(
        f'<RegressionTable intercept="{chance.random()}" {value and f"targetCategory={value!r}"}>'
        f'<NumericPredictor name="x" coefficient="{chance.gauss(0, 1)}"/>'
        f'<CategoricalPredictor name="kind" value="b" coefficient="{chance.gauss(0, 1)}"/>'
        "</RegressionTable>"
        for value in classes
    )


def parameters(*classes):
    chance = random.Random(4)
    cells = "".join(
        f'<PCell parameterName="p{at}" beta="{chance.gauss(0, 1)}" '
        f"{value and f'targetCategory={value!r}'}/>"
        for value in classes
        for at in range(4)
    )
    listed = "".join(f'<Parameter name="p{at}"/>' for at in range(4))
    return f"""<ParameterList>{listed}</ParameterList><FactorList><Predictor name="kind"/>
</FactorList><CovariateList><Predictor name="x"/></CovariateList><PPMatrix>
<PPCell value="1" predictorName="x" parameterName="p1"/>
<PPCell value="a" predictorName="kind" parameterName="p2"/>
<PPCell value="b" predictorName="kind" parameterName="p3"/></PPMatrix>
<ParamMatrix>{cells}</ParamMatrix>"""


GENERAL, LOGIT = "GeneralRegressionModel", 'modelType="generalizedLinear" linkFunction="logit"'
REST = '<RegressionTable intercept="0" targetCategory="q"/>'
REGRESSIONS = {
    "linear": document("RegressionModel", tables(""), target="n"),
    "softmax": document("RegressionModel", tables(*"pqr"), 'normalizationMethod="softmax"'),
    "logit": document(
        "RegressionModel", tables("p") + REST, 'normalizationMethod="logit"', "y", "pq"
    ),
    "general": document(GENERAL, parameters(""), 'modelType="generalLinear"', "n"),
    "multinomial": document(GENERAL, parameters(*"pq"), 'modelType="multinomialLogistic"'),
    "binomial": document(GENERAL, parameters("p"), LOGIT + ' distribution="binomial"', "y", "pq"),
}


@pytest.mark.parametrize("name", REGRESSIONS)
def test_regressions(agree, name):
    agree(REGRESSIONS[name], WHOLE)


CLUSTERS = document(
    "ClusteringModel",
    """<LocalTransformations><DerivedField name="b" optype="continuous" dataType="double">
<NormDiscrete field="kind" value="b"/></DerivedField>
<DerivedField name="s" optype="continuous" dataType="double"><NormContinuous field="z">
<LinearNorm orig="0" norm="0"/><LinearNorm orig="5" norm="1"/></NormContinuous></DerivedField>
</LocalTransformations><ComparisonMeasure kind="distance"><euclidean/></ComparisonMeasure>
<ClusteringField field="b" fieldWeight="3"/><ClusteringField field="x"/><ClusteringField field="s"/>
<Cluster name="low" size="4"><Array type="real">0.1 0.2 0.3</Array></Cluster>
<Cluster name="high" size="6"><Array type="real">0.9 1.7 0.6</Array></Cluster>""",
    'modelName="M" modelClass="centerBased" numberOfClusters="2"',
    target="",
)


@pytest.mark.parametrize("measure", ["euclidean", "squaredEuclidean"])
def test_clusters(pypmml, tmp_path, measure):
    text = CLUSTERS.replace("euclidean", measure)
    stream, theirs = imported(tmp_path, text, WHOLE), pypmml(text, WHOLE)
    ours = stream.run()["nugget"]
    assert ours["$KM-M"].tolist() == theirs["cluster_name"].tolist()
    np.testing.assert_allclose(ours["$KMD-M"], theirs["distance"])
    assert re.search(r"z +1\.50* +3\b", repr(stream.describe("nugget")))
    with pytest.raises(StreamError, match="not a model that predicts"):
        what_if(stream, "nugget", {})


TREE = document("TreeModel", node(random.Random(5)))
KINDS = {"tree": TREE, "rules": rule_set("firstHit"), "logistic": REGRESSIONS["multinomial"]}


@pytest.mark.parametrize("kind", KINDS)
def test_the_browser_answers_after_saving(tmp_path, kind):
    WHOLE.to_csv(tmp_path / "rows.csv", index=False)
    stream = imported(tmp_path, KINDS[kind], tmp_path / "rows.csv")
    first = stream.run()["nugget"].iloc[0]
    stream.save(tmp_path / "s.ponkan")
    (tmp_path / "model.pmml").unlink()
    stream = Stream.load(tmp_path / "s.ponkan")
    record = {
        coder["name"]: first[coder["name"]] for coder in stream.describe("nugget").data["inputs"]
    }
    assert what_if(stream, "nugget", record).data["predicted"]["y"] == first.iloc[4]
    assert "relies most" in repr(importance(stream, "nugget"))


def test_rows_without_a_branch_are_counted(tmp_path):
    results = imported(tmp_path, TREE).run()
    unanswered = results["nugget"]["$R-y"].isna().sum()
    assert unanswered and f"no branch or rule for {unanswered} rows" in notes(results, "warning")


@pytest.mark.parametrize(
    ("text", "old", "new", "named"),
    [
        (TREE, "<TreeModel", '<TreeModel missingValueStrategy="aggregateNodes"', "aggregateNodes"),
        (TREE, "<TreeModel", '<TreeModel missingValuePenalty="0.8"', "missingValuePenalty"),
        (TREE, "<True/>", "<True/><Regression/>", "<Regression>"),
        (TREE, "TreeModel", "NaiveBayesModel", "<NaiveBayesModel>"),
        (REGRESSIONS["linear"], 'name="x" coe', 'name="x" exponent="2" coe', "exponent"),
        (REGRESSIONS["softmax"], "softmax", "logit", "logit"),
        (REGRESSIONS["general"], 'parameterName="p3"/>', 'parameterName="p1"/>', "2 × <PPCell"),
        (REGRESSIONS["binomial"], '"logit"', '"probit"', "probit"),
        (CLUSTERS, "euclidean", "cityBlock", "<cityBlock>"),
        (CLUSTERS, "centerBased", "distributionBased", "distributionBased"),
    ],
    ids=lambda value: value[-20:],
)
def test_what_is_not_supported_is_refused_by_name(tmp_path, text, old, new, named):
    with pytest.raises(StreamError, match=re.escape(named)):
        imported(tmp_path, text.replace(old, new)).run()


def call(function, *arguments, options=""):
    """A word is a field, unless it is in quotes or is XML."""

    def part(given):
        if not isinstance(given, str):
            return f'<Constant dataType="double">{given}</Constant>'
        if given.startswith("'"):
            return f'<Constant dataType="string">{given[1:-1]}</Constant>'
        return given if given.startswith("<") else f'<FieldRef field="{given}"/>'

    return f'<Apply function="{function}" {options}>{"".join(map(part, arguments))}</Apply>'


def derived(formula, tag="RegressionModel"):
    """A model whose answer is the formula's."""
    held = call("if", call("greaterThan", "v", "top"), "top", "v")
    dictionary = f"""<TransformationDictionary>
<DefineFunction name="held" optype="continuous" dataType="double">
<ParameterField name="v"/><ParameterField name="top"/>{held}</DefineFunction>
<DerivedField name="twice" optype="continuous" dataType="double">{call("*", "x", 2)}</DerivedField>
<DerivedField name="d" optype="continuous" dataType="double">{formula}</DerivedField>
</TransformationDictionary>"""
    body = {
        "RegressionModel": '<RegressionTable intercept="0">'
        '<NumericPredictor name="d" coefficient="1"/></RegressionTable>',
        "TreeModel": node(random.Random(6), target="n").replace('field="z"', 'field="d"'),
    }
    text = document(tag, body[tag], target="n")
    return text.replace("</DataDictionary>", "</DataDictionary>" + dictionary)


POINTS = "".join(f'<LinearNorm orig="{x}" norm="{y}"/>' for x, y in ((0, 0), (1, 5), (2, 6)))
FORMULAS = {
    "own function": call("held", "twice", call("+", "z", 1)),
    "arithmetic": call("/", call("pow", call("abs", "x"), 1.5), call("exp", call("-", "z", 1))),
    "rounding": call("sum", *(call(how, call("/", "x", 2)) for how in ("floor", "ceil", "round"))),
    "extremes": call("-", call("max", "x", "z", 1), call("avg", "x", call("min", "x", "z"))),
    "logic": call("if", call("or", call("equal", "kind", "'b'"), call("lessThan", "x", 1)), 1, "z"),
    "texts": call("if", call("isIn", call("uppercase", "free"), "'U'", "'W'"), "x", "z"),
    "pieces": f'<NormContinuous field="x">{POINTS}</NormContinuous>',
    "held pieces": f'<NormContinuous field="x" outliers="asExtremeValues">{POINTS}'
    "</NormContinuous>",
    "bins": """<Discretize field="twice"><DiscretizeBin binValue="1">
<Interval closure="openClosed" rightMargin="2"/></DiscretizeBin><DiscretizeBin binValue="4">
<Interval closure="openOpen" leftMargin="2"/></DiscretizeBin></Discretize>""",
    "table": """<MapValues outputColumn="o" defaultValue="7" dataType="double">
<FieldColumnPair field="kind" column="k"/><FieldColumnPair field="free" column="f"/><InlineTable>
<row><k>a</k><f>u</f><o>1</o></row><row><k>b</k><f>v</f><o>2</o></row></InlineTable></MapValues>""",
}


@pytest.mark.parametrize("name", FORMULAS)
def test_derived_fields(agree, name):
    agree(derived(FORMULAS[name]), WHOLE)


def test_a_tree_may_ask_about_a_derived_field(agree):
    agree(derived(FORMULAS["own function"], "TreeModel"), WHOLE)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (call("ln", "x"), [None, 0, None]),
        (call("ln", "x", options='mapMissingTo="7"'), [None, 0, 7]),
        (call("ln", "x", options='invalidValueTreatment="asMissing" defaultValue="7"'), [7, 0, 7]),
        (call("if", call("greaterThan", "x", 0), call("ln", "x"), 5), [5, 0, None]),
        (call("if", call("isMissing", "x"), 5), [None, None, 5]),
        (call("max", "x", 0.5), [0.5, 1, 0.5]),
        (
            '<Discretize field="x" defaultValue="9"><DiscretizeBin binValue="1">'
            '<Interval closure="openOpen" rightMargin="1"/></DiscretizeBin></Discretize>',
            [1, 9, None],
        ),
    ],
    ids=range(7),
)
def test_formulas_with_missing_and_invalid_values(tmp_path, formula, expected):
    results = imported(tmp_path, derived(formula), pd.DataFrame({"x": [-1, 1, None]})).run()
    np.testing.assert_array_equal(
        results["nugget"]["$E-n"].astype(float), np.array(expected, float)
    )
    assert ("gives no prediction" in notes(results, "warning")) == (None in expected)


def test_formulas_that_cannot_be_worked_out_are_refused(tmp_path):
    text = derived(call("held", "x", 1))
    for broken, named in [
        (derived(call("formatNumber", "x")), 'function="formatNumber"'),
        (derived(call("ln", "x", "z")), 'function="ln"'),
        (derived(call("ln", "d")), "<Apply>"),
        (text.replace('"greaterThan"', '"held"'), "<Apply>"),
    ]:
        with pytest.raises(StreamError, match=re.escape(named)):
            imported(tmp_path, broken).run()


def mixed(method, target):
    """An ensemble of a regression and two trees."""
    options = 'normalizationMethod="softmax"' if target == "y" else ""
    members = [
        model("RegressionModel", tables(*(CLASSES if target == "y" else [""])), options, target),
        *(model("TreeModel", node(random.Random(n), target=target), "", target) for n in (7, 8)),
    ]
    tests = [simple(random.Random(1), "x") if method == "selectFirst" else "<True/>"]
    parts = zip((1, 1.7, 2.2), [*tests, "<True/>", "<True/>"], members, strict=True)
    segments = "".join(f'<Segment weight="{w}">{test}{own}</Segment>' for w, test, own in parts)
    body = f'<Segmentation multipleModelMethod="{method}">{segments}</Segmentation>'
    return document("MiningModel", body, "", target)


@pytest.mark.parametrize(
    ("method", "target"),
    [
        ("weightedMajorityVote", "y"),
        *((how, "n") for how in ("weightedAverage", "sum", "weightedSum", "median", "selectFirst")),
    ],
)
def test_ensembles_of_any_models(agree, method, target):
    agree(mixed(method, target), WHOLE, has_odds="Vote" not in method)


def compound(how, *parts):
    return f'<CompoundPredicate booleanOperator="{how}">{"".join(parts)}</CompoundPredicate>'


def asks(field, how, value):
    return f'<SimplePredicate field="{field}" operator="{how}" value="{value}"/>'


FAR = f"""<TransformationDictionary><DerivedField name="far" optype="categorical"
dataType="boolean">{call("greaterThan", "x", 1)}</DerivedField></TransformationDictionary>"""
MEETING = {
    "xor": (compound("xor", asks("x", "lessThan", 1), asks("kind", "equal", "b")), [1, 1, 0, 0]),
    "order of a list": (asks("kind", "lessOrEqual", "b"), [1, 1, 0, 1]),
    "single precision": (asks("x", "lessOrEqual", 0.1), [1, 0, 0, 0]),
    "derived truth": (asks("far", "equal", "true"), [0, 1, 1, 0]),
    "any of": (compound("or", *(asks("kind", "equal", v) for v in ("a", "c d"))), [1, 0, 1, 0]),
}


@pytest.mark.parametrize("name", MEETING)
@pytest.mark.parametrize("holder", ["Node", "Segment"])
def test_a_predicate_means_the_same_in_a_tree_and_before_a_member(tmp_path, name, holder):
    test, expected = MEETING[name]
    body = f'<Node><True/><Node score="1">{test}</Node><Node score="0"><True/></Node></Node>'
    text = document("TreeModel", body, "", "n")
    if holder == "Segment":
        sums = (f'<RegressionTable intercept="{n}"/>' for n in (1, 0))
        one, other = (model("RegressionModel", each, "", "n") for each in sums)
        body = f"<Segment>{test}{one}</Segment><Segment><True/>{other}</Segment>"
        body = f'<Segmentation multipleModelMethod="selectFirst">{body}</Segmentation>'
        text = document("MiningModel", body, "", "n")
    text = text.replace('"double"', '"float"', 1).replace("categorical", "ordinal", 1)
    text = text.replace("</DataDictionary>", "</DataDictionary>" + FAR)
    rows = pd.DataFrame({"x": [0.100000003, 2, 2, None], "kind": ["a", "b", "c d", "b"]})
    assert imported(tmp_path, text, rows).run()["nugget"].iloc[:, 2].tolist() == expected


def test_an_ensemble_averages_its_members_probabilities(pypmml, tmp_path):
    """PMML4S's own averages of these do not add up to 1, so it scores the members one by one."""
    trees = (document("TreeModel", node(random.Random(seed))) for seed in (7, 8))
    names = [f"probability_{value}" for value in CLASSES]
    odds = [pypmml(text, WHOLE)[names] for text in (REGRESSIONS["softmax"], *trees)]
    ours = imported(tmp_path, mixed("weightedAverage", "y"), WHOLE).run()["nugget"]
    np.testing.assert_allclose(ours.filter(like="$LP-"), np.average(odds, 0, (1, 1.7, 2.2)))


def test_boosted_c5_trees_vote_with_their_confidences(tmp_path):
    def trial(p, q):
        shares = "".join(
            f'<ScoreDistribution value="{v}" recordCount="{n}"/>' for v, n in (("p", p), ("q", q))
        )
        return f'<Extension name="boost" value="0.8"/><Node><True/>{shares}</Node>'

    others = model("TreeModel", trial(4, 6)) + model("TreeModel", trial(3, 7))
    text = document("TreeModel", trial(9, 1)).replace("</PMML>", others + "</PMML>")
    first = imported(tmp_path, text).run()["nugget"].iloc[0]
    assert first["$R-y"] == "q" and first["$RC-y"] == pytest.approx(1.3 / 2.2)


@pytest.mark.parametrize("text", [derived(FORMULAS["logic"]), mixed("average", "n")], ids=len)
def test_a_model_in_parts_is_saved_and_questioned(tmp_path, text):
    WHOLE.to_csv(tmp_path / "rows.csv", index=False)
    stream = imported(tmp_path, text, tmp_path / "rows.csv")
    expected = stream.run()["nugget"]
    stream.save(tmp_path / "s.ponkan")
    (tmp_path / "model.pmml").unlink()
    stream = Stream.load(tmp_path / "s.ponkan")
    assert stream.run()["nugget"].equals(expected)
    last, inputs = expected.iloc[-1], stream.describe("nugget").data["inputs"]
    answer = what_if(stream, "nugget", {coder["name"]: last[coder["name"]] for coder in inputs})
    assert answer.data["predicted"]["n"] == pytest.approx(last["$E-n"])
    assert "relies most" in repr(importance(stream, "nugget"))


IN_PARTS = [mixed("max", "y"), derived(call("sum", *FORMULAS.values()))]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "text", [*KINDS.values(), REGRESSIONS["logit"], CLUSTERS, *IN_PARTS], ids=len
)
def test_damaged_files_give_clear_errors(tmp_path, text):
    chance, refused = random.Random(0), 0
    spots = [*re.finditer(r'(?<==")[^"]*| \w+="[^"]*"', text), *re.finditer(r"<\w[^>]*/>", text)]
    spots += re.finditer(r'(?<==")[^"]*', text)
    for _ in range(60):
        spot = chance.choice(spots)
        word = chance.choice(["", "", "0", "-1", "nan", "x", "kind", "y", "integer", spot[0] * 2])
        try:
            stream = imported(tmp_path, text[: spot.start()] + word + text[spot.end() :])
            stream.run()
            stream.describe("nugget")
        except StreamError as error:
            assert not re.search("fault of its own|cannot be used", str(error)), (spot, word)
            refused += 1
    assert 5 < refused < 60
