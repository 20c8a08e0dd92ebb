"""Each export against Ponkan's own scores, in the tool that it is made for."""

import importlib.util
import json
import runpy
import shutil
import subprocess
from functools import cache
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import chain, customers, notes, shared, targets

from ponkan.nodes.modeling.nugget import nugget_settings
from ponkan.streams import Stream
from ponkan.streams.errors import StreamError

ODD_NAME, ODD_VALUES = "=a\"b' <区> & {c}", ["=1+1", "A*", "a*", 'x"\\', "01"]
INPUTS = {
    "age": {"blanks": [-1], "blank_ranges": [[100, 200]]},
    "visits": {},
    "region": {"coding": "binary"},
    ODD_NAME: {"blanks": ["01"]},
    "member": {},
    "level": {"measurement": "set"},
    "joined": {},
}
INDICATORS = {"plan": {"coding": "indicator"}}
COSTS = [{"actual": "yes", "predicted": "no", "cost": 30}]
ALL = {"left": {}, "plan": {}, "spend": {}, "calls": {"measurement": "range"}}


def net(method, **settings):
    return "neural_net", {"method": method, "max_cycles": 8, **settings}


# By name: the model, and its targets.
CASES = {
    "auto": (net("auto", max_cycles=3), {"plan": {}}),
    "auto_crowded": (net("auto", max_cycles=2), {"decade": {}, "spend": {}, "left": {}}),
    "auto_number": (net("auto", max_cycles=3), {"spend": {}}),
    "auto_mixed": (net("auto", hidden=[6]), ALL),
    "bp": (net("bp"), ALL | INDICATORS),
    "bipolar": (net("bp", activation="bipolar"), {"spend": {}, "left": {}}),
    "difference": (net("bp", confidence="difference"), INDICATORS | {"left": {}}),
    "perceptron": (net("perceptron"), ALL),
    "sign": (net("perceptron", activation="sign"), {"left": {}, "spend": {}}),
    "rbfn": (net("rbfn"), ALL),
    "dynamic": (net("dynamic", max_cycles=2), {"left": {}}),
    "multiple": (net("multiple", max_cycles=2), {"spend": {}}),
    "exhaustive": (net("exhaustive_prune", max_cycles=1), {"left": {}}),
    "prune": (net("prune", max_cycles=2), {"plan": {}}),
    "date": (net("bp"), {"joined": {}}),
    "regression": (("regression", {}), {"spend": {}}),
    "logistic": (("logistic", {}), {"plan": {}}),
    "stepwise_reference": (
        ("logistic", {"method": "stepwise", "references": [{"field": "left", "value": "yes"}]}),
        {"left": {}},
    ),
    "flag_reference": (
        ("regression", {"references": [{"field": "member", "value": True}]}),
        {"spend": {}},
    ),
    "scorecard": (("scorecard", {"min_information": 0}), {"left": {}}),
    "scorecard_exact": (("scorecard", {"whole_points": False}), {"left": {}}),
    "discriminant": (("discriminant", {}), {"plan": {}}),
    "logistic_flag": (("logistic", {}), {"left": {}}),
    "tree": (("decision_tree", {}), {"plan": {}}),
    "tree_number": (("decision_tree", {"prune": False}), {"calls": {"measurement": "range"}}),
    "tree_costs": (("decision_tree", {"costs": COSTS, "max_depth": 2}), {"left": {}}),
    "c5": (("c5", {"severity": 0, "global_pruning": False}), {"left": {}}),
    "c5_rules": (("c5", {"rules": True, "group_values": True}), {"decade": {}}),
    "c5_boosted": (("c5", {"trials": 3}), {"left": {}}),
    "chaid": (("chaid", {"split_alpha": 1, "max_depth": 3}), {"left": {}}),
    "chaid_number": (("chaid", {"split_alpha": 1}), {"spend": {}}),
    "quest": (("quest", {"split_alpha": 1, "prune": False}), {"left": {}}),
    "compare": (
        ("compare", {"models": ["logistic", "decision_tree"], "blend": False}),
        {"left": {}},
    ),
    "compare_number": (("compare", {"models": ["regression"], "folds": 3}), {"spend": {}}),
    "compare_net": (("compare", {"models": ["neural_net"], "folds": 3}), {"plan": {}}),
}
PLAN_COSTS = [{"actual": "plus", "predicted": each, "cost": 6} for each in ("basic", "senior")]
# PMML has these pick their class in output fields.
PRICED = {
    "net_cutoff": (net("bp", cutoff=0.3), {"left": {}}),
    "net_costs": (net("bp", costs=[*COSTS, *PLAN_COSTS], balance=True), ALL),
    "difference_costs": (net("bp", confidence="difference", costs=PLAN_COSTS), INDICATORS),
    "logistic_costs": (("logistic", {"costs": PLAN_COSTS}), {"plan": {}}),
    "logistic_chosen": (("logistic", {"choose_cutoff": True, "costs": COSTS}), {"left": {}}),
    "boolean_cutoff": (("logistic", {"cutoff": 0.2}), {"stays": {}}),
    "boosted_costs": (("c5", {"trials": 3, "cutoff": 0.1}), {"left": {}}),
    "compare_cutoff": (("compare", {"models": ["logistic"], "cutoff": 0.9}), {"left": {}}),
}
CASES |= PRICED
# These learn from rows with gaps in every input.
GAPPY = ("auto", "rbfn", "regression", "logistic_flag", "tree_number", "c5", "chaid_number")
CASES |= {f"{name}_gaps": CASES[name] for name in (*GAPPY, "scorecard", "quest", "c5_rules")}
# In these, the values of the oddly named input tell of the target, and are coded by its means.
BY_MEANS = ("auto", "bp", "regression", "logistic", "tree", "chaid", "c5_rules", "scorecard")
CASES |= {f"{name}_means": CASES[name] for name in BY_MEANS}
NETS = [name for name, ((kind, _settings), _targets) in CASES.items() if kind == "neural_net"]


def table(rows, seed):
    frame, random = customers(rows, seed), np.random.default_rng(seed)
    frame[ODD_NAME] = random.choice(ODD_VALUES, rows)
    frame["member"] = random.random(rows) < 0.4
    frame["level"] = random.integers(1, 4, rows)
    frame["joined"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(frame["age"] * 9 % 400, "D")
    frame["stays"] = frame["left"] == "no"
    frame["calls"] = frame["age"] // 2 + frame["level"]
    frame["decade"] = [f"d{age // 10}" for age in frame["age"]]
    return frame.astype({"member": "boolean", "level": "Int64"})


def new_rows():
    frame = table(14, 1)[list(INPUTS)].astype({"age": "Int64"})
    frame.loc[0, :] = None
    frame.loc[1:4, "age"] = [-1, 100, 150, 900]
    frame.loc[5, ["region", ODD_NAME, "level"]] = ["unseen", "A", 9]
    frame.loc[6, ["visits", ODD_NAME]] = [-50, "01"]
    return frame


@cache
def trained(case):
    (kind, settings), wanted = CASES[case]
    fields = INPUTS | {name: spec | {"role": "target"} for name, spec in wanted.items()}
    model = (kind, settings | {"probabilities": True})
    rows = table(150, 0)[list(fields)]
    for at, name in enumerate(INPUTS if case.endswith("_gaps") else ()):
        telling = (name == "visits") & (table(150, 0)["age"] > 70)  # which widens the gap unit
        rows[name] = rows[name].mask((rows.index % 9 == at) | telling)
    if case.endswith("_means"):
        rows[ODD_NAME] = np.array(ODD_VALUES)[(rows["age"] - 18) // 13]
        rows[["age", "joined"]] = table(150, 5)[["age", "joined"]]
        fields[ODD_NAME] = fields[ODD_NAME] | {"coding": "means"}
    stream = chain(rows, ("type", {"fields": fields}), model)
    assert ("by target means" in notes(stream.run())) == case.endswith("_means")
    return stream, stream.score(new_rows()).frame.filter(regex=r"^\$")


def assert_agrees(found, expected):
    for name, column in expected.items():
        if pd.api.types.is_numeric_dtype(column):
            numbers = np.array(found[name], float)
            np.testing.assert_allclose(numbers, column, rtol=1e-5, atol=1e-12, err_msg=name)
        else:
            assert list(found[name]) == list(column), name


def predict_of(path):
    return runpy.run_path(path)["predict"]


@pytest.mark.parametrize("case", CASES)
def test_the_python_file_agrees(case, tmp_path):
    stream, expected = trained(case)
    stream.export(tmp_path / "model.py")
    predict, rows = predict_of(tmp_path / "model.py"), new_rows().set_axis(range(5, 19))
    assert list(predict(rows)) == list(expected) == list(predict(rows[:0]))
    assert predict(rows).index.equals(rows.index)
    assert_agrees(predict(rows), expected)


# JPMML is AGPL, so nothing here installs it. It is a second opinion where it happens to be.
EVALUATORS = ["pypmml", *filter(importlib.util.find_spec, ["jpmml_evaluator"])]


@pytest.fixture(scope="module", params=EVALUATORS)
def evaluate(request):
    package = importlib.import_module(request.param)
    if not shutil.which("java"):
        pytest.skip("needs Java")

    def answers(path, rows):
        records = in_ticks(rows).to_json(orient="records")
        if request.param == "pypmml":
            return pd.DataFrame(json.loads(package.Model.fromFile(str(path)).predict(records)))
        return pd.DataFrame(map(package.make_evaluator(path).evaluate, json.loads(records)))

    yield answers
    if request.param == "pypmml":
        package.Model.close()


def in_ticks(frame):
    """As the manual says: a date in days from 1970, a timestamp or a time in seconds."""
    frame = frame.copy()
    for name, column in frame.select_dtypes(["datetime", "timedelta"]).items():
        span = column - pd.Timestamp(0) if column.dtype.kind == "M" else column
        frame[name] = span.dt.days if name.endswith("joined") else span.dt.total_seconds()
    return frame


@pytest.mark.parametrize("case", CASES)
def test_the_pmml_agrees_in_another_evaluator(case, evaluate, tmp_path):
    stream, expected = trained(case)
    remarks = stream.export(tmp_path / "model.pmml")
    if case.startswith("difference"):
        assert "no Difference confidence" in "".join(remarks)
        expected = expected.drop(columns=expected.filter(like="$NC-").columns)
    rows = new_rows()
    if "weightedConfidence" in remarks[-1]:  # PMML4S then gives no probabilities for gaps
        is_whole = rows.notna().all(axis=1) & (rows.index > 6) & (rows[ODD_NAME] != "01")
        rows, expected = rows[is_whole], expected[is_whole]
    assert_agrees(evaluate(tmp_path / "model.pmml", rows), in_ticks(expected))


@pytest.mark.parametrize("settings", [{}, {"rules": True}], ids=["tree", "rules"])
def test_a_tree_on_thousands_of_values_is_small_and_comes_back(settings, evaluate, tmp_path):
    random = np.random.default_rng(0)
    odd = [*ODD_VALUES, "a  b", "a b", "it's", "1,5", "北京 市", "北京\u3000市", 'a "b"', "a\\ b"]
    towns = np.array([*odd, *(f"town {at}" for at in range(3000))])
    place = np.tile(np.arange(len(towns)), 8)
    rows = pd.DataFrame({"town": towns[place], "size": random.integers(0, 9, len(place))})
    rows["left"] = np.where(place % 3 * 4 > rows["size"], "yes", "no")
    fields = {"town": {"measurement": "set", "role": "input"}, "left": {"role": "target"}}
    stream = chain(rows, ("type", {"fields": fields}), ("c5", settings))
    expected = stream.run()["c5"]["$C-left"]
    stream.export(path := tmp_path / "model.pmml")
    assert path.stat().st_size < 400_000 and "town 2999" in path.read_text("utf-8")
    assert chain(rows, ("nugget", {"path": path})).run()["nugget"]["$R-left"].equals(expected)
    few = rows[place < 20]
    assert list(evaluate(path, few[["town", "size"]])["$C-left"]) == list(expected[few.index])


@cache
def timed_net():
    frame, random = table(90, 3)[["joined", "member", "level"]], np.random.default_rng(3)
    frame["opens"] = pd.to_timedelta(random.integers(0, 86400, 90), "s")
    frame["seen"] = frame["joined"] + frame["opens"] * 3
    frame["due"] = frame["seen"] + frame["opens"]
    fields = {name: {"role": "target"} for name in ("due", "member", "level")}
    fields["level"]["measurement"] = "set"
    stream = chain(frame, ("type", {"fields": fields}), net("bp", probabilities=True))
    stream.run()
    rows = frame[["joined", "opens", "seen"]][:12].copy()
    rows.loc[0, :] = None
    return stream, rows, stream.score(rows).frame.filter(regex=r"^\$")


def test_times_and_mixed_targets_agree_in_another_evaluator(evaluate, tmp_path):
    stream, rows, expected = timed_net()
    stream.export(tmp_path / "model.pmml")
    found, expected = evaluate(tmp_path / "model.pmml", rows), in_ticks(expected)
    assert_agrees(found, expected)
    np.testing.assert_allclose(found["$N-due"], expected["$N-due"], rtol=0, atol=1)


def test_the_pmml_avoids_what_jpmml_refuses_and_still_comes_back(tmp_path):
    stream, rows, expected = timed_net()
    stream.export(tmp_path / "model.pmml")
    root = ElementTree.parse(tmp_path / "model.pmml").getroot()
    assert root.find("{*}NeuralNetwork").get("functionName") == "regression"
    types = {element.get("dataType") for element in root.iter()}
    assert types <= {None, "double", "integer", "string", "boolean"}
    nugget = ("nugget", {"path": tmp_path / "model.pmml", "probabilities": True})
    assert_agrees(in_ticks(chain(rows, nugget).run()["nugget"]), in_ticks(expected))


@pytest.mark.parametrize("case", CASES)
def test_the_pmml_is_valid_by_the_schema(case, tmp_path):
    etree = pytest.importorskip("lxml.etree")
    schema = etree.XMLSchema(file=shared("formats/pmml/pmml-4-4.xsd"))
    trained(case)[0].export(tmp_path / "model.pmml")
    document = etree.parse(tmp_path / "model.pmml")
    schema.assertValid(document)
    # This copy of the schema also allows one vendor's extensions, which all begin so.
    words = "starts-with(local-name(), 'x-') or starts-with(local-name(), 'X-')"
    assert not document.xpath(f"//*[{words}] | //@*[{words} or starts-with(., 'x-')]")


@pytest.mark.parametrize("case", sorted({*CASES} - {"difference", *PRICED}))
def test_the_pmml_comes_back(case, tmp_path):
    stream, expected = trained(case)
    stream.export(tmp_path / "model.pmml")
    nugget = ("nugget", {"path": tmp_path / "model.pmml", "probabilities": True})
    found = chain(new_rows(), nugget).run()["nugget"].filter(regex=r"^\$")
    # The file does not say which kind of node made it, and so which letter its fields had.
    letter = expected.columns[0][: expected.columns[0].index("-")]
    expected = expected.drop(columns="$PS-left", errors="ignore")
    assert_agrees(found.rename(columns=lambda name: letter + name[2:]), expected)


@pytest.mark.parametrize("case", PRICED)
def test_pmml_that_weighs_costs_is_not_read_back_as_if_it_did_not(case, tmp_path):
    trained(case)[0].export(tmp_path / "model.pmml")
    with pytest.raises(StreamError, match="cannot be imported"):
        chain(new_rows(), ("nugget", {"path": tmp_path / "model.pmml"})).run()


@pytest.mark.parametrize("rules", [False, True])
def test_c5s_branches_for_gaps_are_exported(rules, tmp_path):
    rows = customers(600)[["age", "visits", "region", "left"]]
    for at, name in enumerate(["visits", "region"]):
        lacks = rows.index % 7 == at
        rows[name], rows["left"] = rows[name].mask(lacks), rows["left"].mask(lacks, name)
    rows["age"] = rows["age"].mask(rows.index % 10 == 0)
    stream = chain(rows, targets("left"), ("c5", {"rules": rules}))
    expected = stream.run()["c5"].filter(regex=r"^\$")
    assert (expected["$C-left"] == rows["left"])[rows.index % 7 < 2].all()
    stream.export(tmp_path / "model.py")
    assert_agrees(predict_of(tmp_path / "model.py")(rows), expected)
    stream.export(tmp_path / "model.pmml")
    found = chain(rows, ("nugget", {"path": tmp_path / "model.pmml"})).run()["nugget"]
    assert_agrees(found.rename(columns=lambda name: name.replace("$R", "$C")), expected)


def results_in(path):
    front = openpyxl.load_workbook(path, data_only=True).worksheets[0]
    rows = front.iter_rows(min_row=5, min_col=4, max_col=5, values_only=True)
    return {name: [value] for name, value in rows if name}


@pytest.mark.parametrize("case", ["bp", "compare_net", "auto_crowded", "rbfn_gaps", "net_costs"])
def test_a_workbook_shows_its_first_record_without_calculating(case, tmp_path):
    stream, _expected = trained(case)
    stream.export(tmp_path / "net.xlsx")
    book = openpyxl.load_workbook(tmp_path / "net.xlsx")
    cells = book.worksheets[0].iter_rows(min_row=5, max_row=4 + len(INPUTS), max_col=2)
    record = pd.DataFrame([{name.value: value.value for name, value in cells}])
    assert_agrees(results_in(tmp_path / "net.xlsx"), stream.score(record).frame.filter(like="$"))
    ours = [c for sheet in book for row in sheet for c in row if c.value in (ODD_NAME, "=1+1")]
    assert {cell.data_type for cell in ours} == {"s"}


@pytest.mark.skipif(not shutil.which("localc"), reason="needs LibreOffice Calc")
def test_workbooks_agree_when_recalculated(tmp_path):
    trials = {"bp": [0, 1, 3, 5, 6], "auto_mixed": [4], "auto": [7], "rbfn": [8], "sign": [9]}
    trials |= {"bipolar": [2], "difference": [10], "perceptron": [11], "compare_net": [12]}
    trials |= {"net_cutoff": [7, 8, 9], "net_costs": [7, 10], "difference_costs": [7, 8, 9]}
    trials |= {"rbfn_gaps": [0, 1, 3, 5, 6, 7], "auto_crowded": [8], "bp_means": [0, 5, 6, 7]}
    trials |= {"scorecard": [0, 1, 3, 4, 7], "scorecard_gaps": [0, 5, 8], "scorecard_means": [5, 7]}
    for case, rows in trials.items():
        trained(case)[0].export(tmp_path / "net.xlsx")
        book = openpyxl.load_workbook(tmp_path / "net.xlsx")
        for row in rows:
            record = new_rows().astype(object).iloc[row]
            for name, cell in book.worksheets[0].iter_rows(5, 4 + len(INPUTS), max_col=2):
                if name.value not in record:  # a scorecard leaves inputs out
                    break
                value = record[name.value]
                cell.value = None if pd.isna(value) else value
                cell.data_type = "s" if isinstance(value, str) else cell.data_type
            book.save(tmp_path / f"{case}-{row}.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "out"]
    subprocess.run([*command, *tmp_path.glob("*-*.xlsx")], cwd=tmp_path, check=True)
    for case, rows in trials.items():
        for row in rows:
            found = results_in(tmp_path / "out" / f"{case}-{row}.xlsx")
            assert_agrees(found, trained(case)[1].iloc[[row]])


def test_the_python_file_takes_the_training_file_as_pandas_reads_it(tmp_path):
    frame = table(120, 2).drop(columns=["plan", "spend", "calls", "stays", ODD_NAME]).astype(str)
    frame.loc[::9, ["visits", "level", "region"]] = "?"
    frame.loc[::7, "age"] = "-999"
    lines = [", ".join(row) for row in [frame.columns, *frame.to_numpy()]]
    (tmp_path / "data.csv").write_text("\n".join(lines))
    stream = chain(tmp_path / "data.csv", targets("left"), net("bp"))
    stream.set("source", missing=["?", "-999"])
    expected = stream.run()["neural_net"].filter(like="$N")
    stream.export(tmp_path / "model.py")
    predict, read = predict_of(tmp_path / "model.py"), pd.read_csv(tmp_path / "data.csv")
    assert_agrees(predict(read), expected)
    with pytest.raises(KeyError, match="age"):
        predict(read.drop(columns="age"))
    with pytest.raises(ValueError, match="1,5"):
        predict(read.assign(age="1,5"))


def test_a_value_that_pandas_takes_for_a_null_is_pointed_out(tmp_path):
    customers(80).replace("north", "NA").to_csv(tmp_path / "data.csv", index=False)
    stream = chain(tmp_path / "data.csv", targets("left"), net("bp"))
    expected = stream.run()["neural_net"].filter(like="$N")
    assert "value of region" in stream.export(tmp_path / "model.py")[-1]
    predict = predict_of(tmp_path / "model.py")
    with pytest.warns(UserWarning, match="keep_default_na"):
        predict(pd.read_csv(tmp_path / "data.csv"))
    assert_agrees(predict(pd.read_csv(tmp_path / "data.csv", keep_default_na=False)), expected)


def test_a_nugget_exports_by_itself(tmp_path):
    source, expected = trained("compare")
    stream = Stream()
    stream.add("nugget", **nugget_settings(source.graph["compare"], source.plan()["compare"]))
    stream.export(tmp_path / "model.py")
    assert_agrees(predict_of(tmp_path / "model.py")(new_rows()), expected)


def test_it_says_what_it_cannot_carry_along(tmp_path):
    rate = ("derive", {"name": "rate", "formula": "spend / age"})
    rename = ("filter", {"rename": {"visits": "trips"}})
    stream = chain(customers(80), rate, rename, targets("left"), net("bp"))
    stream.run()
    expects, derived, renamed = stream.export(tmp_path / "model.pmml")
    assert "trips" in expects and "rate" in expects
    assert "give it rate as" in derived and "visits → trips" in renamed


def test_refusals_leave_files_alone(tmp_path):
    customers(80).to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "data.py").symlink_to(tmp_path / "data.csv")
    (tmp_path / "old.xlsx").write_text("old")
    stream = chain(tmp_path / "data.csv", targets("left"), "decision_tree")

    def refused(words, name="old.xlsx"):
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        with pytest.raises(StreamError, match=words):
            stream.export(tmp_path / name)
        assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}

    refused("not trained")
    stream.run()
    stream.save(tmp_path / "stream.xml")
    refused("Decision Tree is exported only as .pmml, .py, .sql")
    refused("would replace the stream", "stream.xml")
    refused("The stream reads", "data.py")
    refused("exported as .pmml", "model.txt")
    stream.set("decision_tree", max_depth=2)
    refused("out of date")
