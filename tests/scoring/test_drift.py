"""The monthly job: drift, outcomes, failing, and what may be changed for the new rows."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import chain, customers, notes, targets
from scoring_helpers import table
from sklearn.metrics import accuracy_score, roc_auc_score, root_mean_squared_error

from ponkan.nodes.modeling.nugget import nugget_settings
from ponkan.streams import Stream
from ponkan.streams.engine.results import RunError, ScoreError
from ponkan.streams.errors import StreamError
from ponkan.streams.io import delimited

MODEL = "logistic"
SORT = ("sort", {"by": [{"field": "age"}]})


def trained(data, *above, between=(), model=MODEL, target="left"):
    stream = chain(data, *above, targets(target), "partition", *between, model, "analysis")
    return stream, stream.run()


@pytest.fixture(scope="module")
def ready():
    return trained(table(3000))


def psi(old, new):
    if old.dtype.kind in "if":
        deciles = np.percentile(old.dropna(), range(10, 100, 10), method="inverted_cdf")
        edges = sorted({(each + old[old > each].min()) / 2 for each in deciles})
        old, new = (pd.cut(each, [-np.inf, *edges, np.inf], labels=False) for each in (old, new))
    shares = pd.DataFrame([each.value_counts(normalize=True, dropna=False) for each in (old, new)])
    before, after = shares.fillna(0).clip(lower=1e-4).to_numpy()
    return ((after - before) * np.log(after / before)).sum()


def risk(rows):
    return rows["$NC-left"].where(rows["$N-left"] == "yes", 1 - rows["$NC-left"])


def named(rows):
    return rows.rename(columns=lambda name: name.replace("$L", "$N"))


def ponkan(*arguments, folder):
    command = [sys.executable, "-c", "from ponkan.streams.cli import main; main()", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_psi_agrees_with_a_calculation_by_hand_in_any_batches(ready, tmp_path, monkeypatch):
    stream, results = ready
    rows, new = named(results[MODEL]), table(1500, 1)
    new["visits"] = (new["visits"] / 2).mask(new.index % 20 == 0)
    new.loc[:99, "region"] = "west"
    new.to_csv(tmp_path / "new.csv", index=False)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 4000)
    scored = stream.score(tmp_path / "new.csv")
    training, test = (rows[rows["Partition"] == part] for part in ("1_Training", "2_Testing"))
    for name in ("age", "visits", "region"):
        found = scored.receipt["fields"][name]
        assert found["psi"] == pytest.approx(psi(training[name], new[name]), abs=1e-5)
        assert found["drifted"] == (name != "age")
    (score,) = scored.receipt["scores"].values()
    assert score["psi"] == pytest.approx(psi(risk(test), risk(named(scored.frame))), abs=1e-5)
    assert score["mean"] == pytest.approx(risk(named(scored.frame)).mean())
    assert "has drifted" in str(scored.receipt) and "visits (PSI" in notes(scored, "warning")


@pytest.mark.parametrize("training_rows", [150, 3000])
def test_small_files_from_the_same_population_raise_no_alarm(training_rows):
    stream, _results = trained(table(training_rows))
    large = 0
    for seed, rows in enumerate([1, 3, 10, 20, 50, 100, 300] * 6, 1):
        scored = stream.score(table(rows, seed), strict=True)
        large += scored.receipt["fields"]["visits"]["psi"] > 0.25
    assert large > 10


def test_a_balance_and_a_model_that_remembers_its_rows_raise_no_alarm():
    balance = (
        "balance",
        {"method": "conditions", "conditions": [{"condition": 'left = "yes"', "factor": 6}]},
    )
    stream, _results = trained(table(2000), between=[balance], model="random_forest")
    assert "No drift was found" in str(stream.score(table(2000, 1), strict=True).receipt)


def shops(count, seed, kinds):
    """Three rows for each customer, who keeps to one shop."""
    random = np.random.default_rng(seed)
    shop = random.integers(kinds, size=count).repeat(3)
    ids = [f"c{seed}-{at // 3}" for at in range(len(shop))]
    rows = pd.DataFrame({"customer_id": ids, "shop": [f"s{each}" for each in shop]})
    return rows.assign(spend=shop % 10 + random.normal(size=len(shop)))


@pytest.mark.parametrize("kinds", [400, 2500])
def test_new_values_among_many_are_drift_only_beyond_their_usual_share(kinds):
    stream, _results = trained(shops(4000, 0, kinds), model="regression", target="spend")
    new = shops(1000, 1, kinds)
    usual = stream.score(new, strict=True).receipt["fields"]["shop"]
    assert usual["psi"] < 0.1 and (usual["unseen"] > 600) == (kinds == 2500)
    new["shop"] = new["shop"].mask(new.index % 10 < 4, "new " + new["shop"])
    assert stream.score(new).receipt["fields"]["shop"]["drifted"]


def test_a_date_that_moves_on_is_not_blamed_on_its_units():
    def dated(seed, start):
        return table(500, seed).assign(opened=pd.date_range(start, periods=500))

    warnings = notes(trained(dated(0, "2020"))[0].score(dated(1, "2022")), "warning")
    assert "opened (PSI" in warnings and "role to None" in warnings and "units" not in warnings


def test_clusters_and_nuggets_have_a_reference(ready):
    halved = table(500, 1).assign(visits=lambda rows: rows["visits"] / 2)
    clusters = chain(table(1000).drop(columns="left"), "type", "kmeans")
    clusters.run()
    copy = nugget_settings(ready[0].graph[MODEL], ready[0].plan()[MODEL])
    nugget = chain(table(50, 2), targets("left"), ("nugget", copy))
    nugget.run()
    for stream in (clusters, nugget):
        receipt = stream.score(halved).receipt
        assert receipt["fields"]["visits"]["drifted"] and not receipt["fields"]["age"]["drifted"]
        assert all(score["psi"] > 0 for score in receipt["scores"].values())


def test_a_stream_with_no_reference_says_so_and_gets_one_from_a_run(tmp_path):
    table(500).to_csv(tmp_path / "old.csv", index=False)
    trained(tmp_path / "old.csv")[0].save(path := tmp_path / "s.ponkan")
    saved = json.loads(path.read_text())
    assert len(json.dumps(saved["nodes"][3]["fitted"].pop("reference"))) < 2000
    path.write_text(json.dumps(saved))
    stream = Stream.load(path)
    scored = stream.score(table(100, 1))
    assert scored.receipt["fields"]["age"]["psi"] is None and "no reference" in notes(scored)
    assert not stream.run().outcomes[MODEL].learned
    stream.save()
    assert Stream.load(path).score(table(100, 1)).receipt["fields"]["age"]["psi"] > 0


@pytest.mark.parametrize("above", [[], [SORT, ("type", {"fields": {"days": {"role": "none"}}})]])
def test_outcomes_are_worked_out_again_and_set_beside_the_test(above, tmp_path, monkeypatch):
    def late(rows):
        return rows.assign(days=np.where(rows.pop("left") == "yes", 120, 10))

    derive = ("derive", {"name": "left", "formula": 'if days > 90 then "yes" else "no" endif'})
    adults = ("select", {"condition": "age > 25"})
    stream, results = trained(late(table(1000)), derive, adults, *above)
    late(table(800, 1)).to_csv(tmp_path / "new.csv", index=False)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 3000)
    stream.score(tmp_path / "new.csv", tmp_path / "out.csv")
    rows = named(pd.read_csv(tmp_path / "out.csv"))
    (found,) = stream.score(tmp_path / "new.csv", tmp_path / "out.csv").receipt["outcomes"].values()
    truth, test = rows["days"] > 90, results["analysis"]["comparisons"][1]
    assert found["new"]["rows"] == len(rows) < 800
    assert found["new"]["accuracy"] == pytest.approx(
        accuracy_score(truth, rows["$N-left"] == "yes")
    )
    assert found["new"]["auc"] == pytest.approx(roc_auc_score(truth, risk(rows)), abs=1e-4)
    assert found["test"]["accuracy"] == pytest.approx(test["accuracy"])
    assert found["test"]["auc"] == pytest.approx(test["auc"], abs=1e-4)
    lacking = table(50, 1).drop(columns="left"), late(table(50, 1)).assign(days=None)
    for without in lacking if above else ():  # Otherwise "days" is an input too.
        assert stream.score(without).receipt["outcomes"] == {}


@pytest.mark.parametrize("model", ["logistic", "naive_bayes"])
def test_the_auc_of_outcomes_is_the_same_whichever_way_confidence_is_given(model):
    def areas(confidence):
        stream, results = trained(table(600), model=(model, {"confidence": confidence}))
        (found,) = stream.score(table(400, 1)).receipt["outcomes"].values()
        return (
            found["new"]["auc"],
            found["test"]["auc"],
            results["analysis"]["comparisons"][1]["auc"],
        )

    assert areas("difference") == pytest.approx(areas("probability"), abs=1e-4)


def test_outcomes_of_a_number_leave_out_the_rows_that_have_none():
    stream, _results = trained(customers(500), model="regression", target="spend")
    new = customers(300, 1)
    new.loc[:49, "spend"] = None
    scored = stream.score(new)
    ((name, found),) = scored.receipt["outcomes"].items()
    rmse = root_mean_squared_error(new["spend"][50:], scored.frame[name][50:])
    assert (found["new"]["rows"], found["new"]["rmse"]) == (250, pytest.approx(rmse))


@pytest.mark.parametrize("lost", [{"visits": None}, {"visits": "?"}, {"region": "WEST"}])
@pytest.mark.parametrize("output", ["out.csv", "each/"])
def test_a_lost_input_fails_the_job_and_leaves_nothing(ready, tmp_path, lost, output):
    files = [tmp_path / "good.csv", tmp_path / "bad.csv"]
    table(100, 1).to_csv(files[0], index=False)
    table(100, 2).assign(**lost).to_csv(files[1], index=False)
    for data in (files, files[1]):
        with pytest.raises(StreamError, match=f"bad.csv.*all 100 rows.*{next(iter(lost))}"):
            ready[0].score(data, f"{tmp_path}/{output}")
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == set(files)
    assert len(ready[0].score(files[1], lenient=True).frame) == 100
    assert len(ready[0].score(table(3).assign(**lost)).frame) == 3


def test_a_filler_hides_no_lost_input_and_a_field_that_is_seldom_filled_in_is_not_lost():
    filled, _results = trained(table(500), ("filler", {"fields": ["visits"], "method": "mean"}))
    with pytest.raises(StreamError, match="visits is missing"):
        filled.score(table(100, 1).assign(visits=None))
    sparse = table(1000)
    sparse.loc[80:, "visits"] = None
    assert len(trained(sparse)[0].score(table(20, 1).assign(visits=None)).frame) == 20


def test_strict_keeps_the_earlier_result_and_gives_the_receipt(ready, tmp_path):
    (out := tmp_path / "out.csv").write_text("earlier")
    for new in (table(300, 1).assign(age=30), table(30, 1).replace("east", "west")):
        with pytest.raises(ScoreError) as caught:
            ready[0].score(new, out, strict=True)
        assert caught.value.scored.receipt["rows_in"] == len(new)
        assert list(tmp_path.iterdir()) == [out] and out.read_text() == "earlier"
    ready[0].score(table(300, 1), out, strict=True)
    assert list(tmp_path.iterdir()) == [out] and len(pd.read_csv(out)) == 300


@pytest.fixture
def monthly(tmp_path):
    """A stream whose rows, lookup table and export are named by the month."""
    for month, rates in (("06", [1, 2, 3]), ("07", [1, 2, 4])):
        table(400, int(month)).to_csv(tmp_path / f"loans-{month}.csv", index=False)
        lookup = pd.DataFrame({"region": ["north", "south", "east"], "rate": rates})
        lookup.to_csv(tmp_path / f"rates-{month}.csv", index=False)
    stream = Stream()
    stream.set_parameter("month", "06")
    loans = stream.add("source", id="loans", path=tmp_path / "loans-$P-month.csv")
    rates = stream.add("source", id="rates", path=tmp_path / "rates-'$P-month'.csv")
    merged = stream.add("merge", after=[loans, rates], keys=["region"])
    typed = stream.add("type", after=merged, **targets("left")[1])
    model = stream.add(MODEL, id="model", after=stream.add("partition", after=typed))
    stream.add("export", after=model, path=tmp_path / "out" / "$P-month.csv")
    stream.run()
    stream.save(tmp_path / "s.ponkan")
    return Stream.load(tmp_path / "s.ponkan")


def test_parameters_expand_in_paths_and_are_saved_as_typed(monthly, tmp_path):
    assert '"loans-$P-month.csv"' in (tmp_path / "s.ponkan").read_text()
    assert not monthly.plan()["model"].needs_fit
    monthly.set("loans", missing=["?"])
    monthly.set_parameter("month", "07")
    assert list(monthly.run()["loans"]["age"]) == list(table(400, 7)["age"])
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["06.csv", "07.csv"]
    monthly.pack(tmp_path / "p.ponkanz")
    assert len(Stream.load(tmp_path / "p.ponkanz").run()["model"]) == 400
    monthly.set_parameter("month", "../x")
    assert "cannot name a file" in monthly.plan()["export"].error
    monthly.set_parameter("month", "07")
    monthly.set("export", path=tmp_path / "$P-mnoth.csv")
    with pytest.raises(RunError, match="names a parameter"):
        monthly.run()


def test_a_parameter_for_the_jobs_own_paths_needs_no_declaring(ready, tmp_path):
    table(50, 1).to_csv(tmp_path / "loans-07.csv", index=False)
    paths = tmp_path / "loans-$P-month.csv", tmp_path / "scored-$P-month.csv"
    ready[0].score(*paths, parameters={"month": "07"})
    assert len(pd.read_csv(tmp_path / "scored-07.csv")) == 50
    with pytest.raises(StreamError, match="no parameter called “mnoth”"):
        ready[0].score(*paths, parameters={"mnoth": "07"})


def test_settings_change_for_the_new_rows_and_train_nothing(monthly, tmp_path):
    new, graph = tmp_path / "loans-07.csv", monthly.graph
    settings = {"rates": {"path": tmp_path / "rates-07.csv"}, "model": {"probabilities": True}}
    rows = monthly.score(new, source="loans", settings=settings).frame
    assert rows["rate"].max() == 4 and "$LP-yes" in rows and monthly.graph is graph
    with pytest.raises(StreamError, match="learns nothing"):
        monthly.score(new, source="loans", settings={"model": {"inputs": ["age"]}})
    with pytest.raises(StreamError, match="does not use it"):
        monthly.score(new, source="loans", settings={"export": {"path": "x.csv"}})


def test_the_monthly_job_on_the_command_line(monthly, tmp_path):
    job = ["score", "s.ponkan", "loans-$P-month.csv", "-o", "scored-$P-month.csv", "--json"]
    job += ["--source", "loans", "--param", "month=07", "--set", "model.probabilities=true"]
    failed = ponkan(*job, "--strict", folder=tmp_path)
    assert failed.returncode == 1 and "nothing was written" in failed.stderr
    assert json.loads(failed.stdout)["results"]["model"]["fields"]["rate"]["drifted"]
    assert not (tmp_path / "scored-07.csv").exists()
    assert ponkan(*job, folder=tmp_path).returncode == 0
    assert "$LP-yes" in pd.read_csv(tmp_path / "scored-07.csv")
