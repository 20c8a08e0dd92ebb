import numpy as np
import pandas as pd
import pytest
from helpers import chain, targets
from scipy.special import softmax

from ponkan.nodes.modeling.insight import importance, response
from ponkan.nodes.modeling.nugget import nugget_settings
from ponkan.nodes.modeling.what_if import questions, what_if
from ponkan.streams import Stream
from ponkan.streams.engine.registry import node_type
from ponkan.streams.errors import StreamError

MEMBERS = {"number": ["regression", "decision_tree"], "flag": ["logistic", "decision_tree"]}
MEMBERS["set"] = MEMBERS["flag"]
KINDS = pytest.mark.parametrize("kind", MEMBERS)


def table(kind, rows=900, seed=0):
    """A line and a step, so that neither a regression nor a tree has it all."""
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.normal(size=(rows, 6)), columns=[*"abcdef"])
    data["shop"] = random.choice(["north", "east", "west"], rows)
    y = data[[*"abcd"]].sum(axis=1) + 4 * (data["e"].abs() > 0.7) + (data["shop"] == "west")
    data.loc[::9, "f"] = data.loc[::11, "shop"] = None
    cuts = {"flag": ["no", "yes"], "set": ["low", "mid", "high"]}.get(kind)
    return data.assign(y=pd.qcut(y, len(cuts), cuts).astype(str) if cuts else y * 100 + 5000)


def blended(kind, *above, data=None, **settings):
    node = ("compare", {"models": MEMBERS[kind], "probabilities": True} | settings)
    stream = chain(table(kind) if data is None else data, targets("y"), *above, node)
    stream.run()
    return stream


def answers(rows, letter="X"):
    shares = rows.filter(like=f"${letter}P-").sort_index(axis=1)
    return shares.to_numpy() if shares.size else rows[[f"${letter}-y"]].to_numpy()


@pytest.mark.parametrize("kind", [*MEMBERS, "many"])
def test_a_blend_answers_with_the_weighted_mean_of_its_models_own_nodes(kind):
    data, new = (table(kind.replace("many", "number"), seed=seed) for seed in (0, 1))
    if kind == "many":  # each model codes these by target means, in its own order
        kind, street = "number", np.arange(len(data)) % 300
        data = data.assign(street=[f"s{n}" for n in street], y=data["y"] + street % 7 * 40)
        new["street"] = data["street"][::-1].to_numpy()
    new.loc[3, "shop"] = "never seen"
    stream = blended(kind, data=data)
    report, wanted = stream.describe("compare"), 0
    assert report["winner"] == "blend" and sum(report["weights"].values()) == pytest.approx(1)
    for name, weight in report["weights"].items():
        alone = chain(data, targets("y"), (name, {"probabilities": True}))
        alone.run()
        own = answers(alone.score(new).frame, node_type(name).letter)
        wanted += weight * (own if kind == "number" else np.log(np.where(own, own, 0.0001)))
        assert f"{node_type(name).title} {weight:.0%}" in " ".join(repr(report).split())
    wanted = wanted if kind == "number" else softmax(wanted, axis=1)
    assert answers(stream.score(new).frame) == pytest.approx(wanted)


def test_its_figure_comes_from_weights_that_the_fold_had_no_part_in(monkeypatch):
    errors = {name: [] for name in MEMBERS["number"]}
    for name, own in errors.items():
        kind = type(node_type(name))

        def apply(*given, original=kind.apply, own=own):
            rows = original(*given)
            own.append((rows.iloc[:, -1] - rows["y"]).to_numpy())
            return rows

        monkeypatch.setattr(kind, "apply", apply)
    ranking = blended("number", data=table("number", 150)).describe("compare")["ranking"]
    line, tree = (own[:5] for own in errors.values())

    def squares(tenths, folds):
        return np.concatenate([tenths * line[at] + (10 - tenths) * tree[at] for at in folds]) ** 2

    def best(folds):
        return min(range(11), key=lambda tenths: squares(tenths, folds).sum())

    honest = [squares(best({*range(5)} - {at}), [at]).mean() ** 0.5 / 10 for at in range(5)]
    flattered = [squares(best(range(5)), [at]).mean() ** 0.5 / 10 for at in range(5)]
    assert next(row for row in ranking if row["type"] == "blend")["folds"] == pytest.approx(honest)
    assert np.mean(flattered) < np.mean(honest)


def test_a_model_that_is_as_good_alone_is_kept_alone():
    data = table("number").assign(y=lambda rows: rows["a"] + rows["b"] + np.sin(rows.index) / 10)
    assert blended("number", data=data).describe("compare")["winner"] == "regression"


def test_models_that_fall_behind_are_dropped_and_a_long_table_needs_three_folds():
    data, models = table("flag", 4000), ["logistic", "naive_bayes", "discriminant", "c5", "knn"]

    def folds(**settings):
        report = blended("flag", data=data, models=models, **settings).describe("compare")
        assert ("Dropped early" in repr(report)) == (not settings)
        return [len(row["folds"]) for row in report["ranking"]]

    assert (counts := folds()) == sorted(counts, reverse=True)
    assert (len(counts), counts[0], counts[-1]) == (6, 3, 1)
    assert folds(shortcuts=False) == [5] * 6


@KINDS
def test_it_is_saved_copied_and_questioned_like_any_model(kind, tmp_path):
    table(kind).to_csv(tmp_path / "a.csv", index=False)
    stream = blended(kind, "partition", data=tmp_path / "a.csv")
    rows = stream.run()["compare"]
    copy = nugget_settings(stream.graph["compare"], stream.plan()["compare"])
    stream.add("nugget", after="partition", **copy)
    stream.save(tmp_path / "a.ponkan")
    loaded = Stream.load(tmp_path / "a.ponkan")
    assert not loaded.plan()["compare"].needs_fit
    for node in "compare", "nugget":
        assert loaded.describe(node)["winner"] == "blend"
        pd.testing.assert_frame_equal(loaded.run()[node], rows)
        said = what_if(loaded, node, rows.loc[1, [*"abcdef", "shop"]].to_dict())
        assert said["predicted"]["y"] == pytest.approx(rows.loc[1, "$X-y"])
        assert set(said["reasons"]["y"]["amounts"]) == {*"abcdef", "shop"}
    assert all(question.start for question in questions(loaded, "compare"))
    shares = importance(loaded, "compare")["importance"]["y"]
    assert shares["e"] > 10 * shares["f"] < shares["a"]
    curve = response(loaded, "compare", "a")["response"]["y"]
    curve = curve if kind == "number" else curve["yes" if kind == "flag" else "high"]
    assert curve[0] < curve[-1]


@KINDS
def test_its_reasons_add_up_to_its_answer(kind):
    stream = blended(kind)
    stream.set("compare", reasons="all")
    rows = stream.score(table(kind, 30, seed=1)).frame
    total = rows.filter(like="$XA-").sum(axis=1) + rows["$XB-y"]
    wanted = answers(rows)[:, 0]
    if kind != "number":  # of yes, or of the predicted class against the others' geometric mean
        logs = np.log(answers(rows))
        own = logs[:, 1] if kind == "flag" else logs.max(axis=1)
        wanted = own - (logs.sum(axis=1) - own) / (logs.shape[1] - 1)
    assert total.to_numpy() == pytest.approx(wanted, abs=1e-5)


@KINDS
def test_its_reasons_are_the_weighted_mean_of_its_models_own(kind):
    data, new = table(kind), table(kind, 30, seed=1)
    models = MEMBERS[kind] if kind == "number" else ["logistic", "bayes_net"]
    stream = blended(kind, data=data, models=models, reasons="all")
    assert stream.describe("compare")["winner"] == "blend"
    rows, wanted = stream.score(new).frame, 0
    agree = np.ones(len(new), bool)
    for name, weight in stream.describe("compare")["weights"].items():
        alone = chain(data, targets("y"), (name, {"reasons": "all"}))
        letter = node_type(name).letter
        alone.run()
        own = alone.score(new).frame
        wanted += weight * own.filter(like=f"${letter}A-").to_numpy()
        agree &= (kind != "set") | (own[f"${letter}-y"] == rows["$X-y"]).to_numpy()
    assert agree.sum() >= 10
    assert rows.filter(like="$XA-").to_numpy()[agree] == pytest.approx(wanted[agree])


def test_it_follows_costs_and_chooses_its_own_cut_off():
    costs = [{"actual": "yes", "predicted": "no", "cost": 9}]
    for settings in {}, {"choose_cutoff": True}, {"measure": "auc"}:
        stream = blended("flag", costs=costs, **settings)
        report, rows = stream.describe("compare"), stream.run()["compare"]
        cutoff = report["cutoffs"]["y"]
        assert report["winner"] == "blend" and cutoff < 0.45
        assert (cutoff == pytest.approx(0.1)) != ("choose_cutoff" in settings)
        assert (rows["$X-y"] == "yes").tolist() == (rows["$XP-yes"].round(12) > cutoff).tolist()


def test_each_split_gets_the_blend_of_its_own_rows():
    data = table("number").assign(half=np.arange(900) % 2)
    roles = ("type", {"fields": {"y": {"role": "target"}, "half": {"role": "split"}}})
    stream = chain(data, roles, ("compare", {"models": MEMBERS["number"]}))
    rows, wanted = stream.run()["compare"].query("half == 1"), 0
    for name, weight in stream.describe("compare")["weights"].items():
        alone = chain(data.query("half == 1").drop(columns="half"), targets("y"), name)
        wanted += weight * answers(alone.run()[name], node_type(name).letter)
    assert answers(rows) == pytest.approx(wanted)


def test_an_export_names_the_setting_that_keeps_one_model(tmp_path):
    stream = blended("number")
    with pytest.raises(StreamError, match=r"turn off “Blend the best models” \(blend\)"):
        stream.export(tmp_path / "model.py")
    stream.set("compare", blend=False)
    stream.run()
    stream.export(tmp_path / "model.py")
    assert "def predict" in (tmp_path / "model.py").read_text(encoding="utf-8")
