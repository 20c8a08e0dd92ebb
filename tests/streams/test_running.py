"""What runs, and what does not, after each kind of change."""

import shutil

import pandas as pd
import pytest
from helpers import chain, customers, notes, targets

from ponkan.streams import RunError, Stream, StreamError
from ponkan.streams.context import Monitor
from ponkan.streams.engine.cache import Cache
from ponkan.streams.errors import Cancelled

NET = ("neural_net", {"method": "bp", "max_cycles": 5})
ALL = ["source", "type", "partition", "neural_net", "analysis"]


class Watcher(Monitor):
    def __init__(self, stop_at=None):
        self.worked, self.stop_at = [], stop_at

    def started(self, node):
        self.worked.append(node)

    def cancelled(self):
        return self.stop_at in self.worked


def worked(stream):
    watcher = Watcher()
    stream.run(monitor=watcher)
    return watcher.worked


def learned(stream):
    return [node for node, outcome in stream.run().outcomes.items() if outcome.learned]


@pytest.fixture
def data(tmp_path):
    (tmp_path / "work").mkdir()
    customers().to_csv(tmp_path / "work" / "a.csv", index=False)
    return tmp_path / "work" / "a.csv"


@pytest.fixture
def stream(data):
    stream = chain(data, targets("left"), "partition", NET, "analysis")
    assert worked(stream) == ALL
    return stream


def test_a_second_run_does_no_work(stream):
    assert worked(stream) == []


def test_a_change_reruns_only_what_is_below_it(stream):
    stream.set("partition", seed=2)
    assert worked(stream) == ["partition", "neural_net", "analysis"]


def test_a_setting_that_does_not_affect_learning_keeps_the_model(stream):
    stream.set("neural_net", probabilities=True)
    assert learned(stream) == []
    assert "$NP-yes" in stream.run()["neural_net"]


def test_going_back_to_earlier_settings_brings_the_model_back(stream):
    stream.set("neural_net", max_cycles=6)
    assert learned(stream) == ["neural_net"]
    stream.set("neural_net", max_cycles=5)
    assert learned(stream) == []


def test_a_changed_file_is_noticed(stream, data):
    customers(seed=1).to_csv(data, index=False)
    assert learned(stream) == ["source", "type", "neural_net"]


def test_a_moved_folder_does_not_retrain(stream, data, tmp_path):
    stream.save(data.with_name("a.ponkan"))
    shutil.move(data.parent, tmp_path / "搬家")
    assert learned(Stream.load(tmp_path / "搬家" / "a.ponkan")) == []


def test_a_pinned_model_outlasts_new_data_and_a_reload(stream, data):
    before = stream.plan()["neural_net"].fitted.digest
    stream.pin("neural_net")
    customers(seed=1).to_csv(data, index=False)
    assert "pinned" in notes(stream.run(), "warning")
    stream.save(data.with_name("a.ponkan"))
    loaded = Stream.load(data.with_name("a.ponkan"))
    assert learned(loaded) == []
    assert loaded.plan()["neural_net"].fitted.digest == before
    loaded.pin("neural_net", False)
    assert learned(loaded) == ["source", "type", "neural_net"]


def test_only_a_trained_model_can_be_pinned(data):
    with pytest.raises(StreamError, match="Only a trained model"):
        chain(data, targets("left"), NET).pin("neural_net")


def test_a_failed_branch_does_not_stop_the_others(stream):
    stream.add("analysis", id="early", after="partition")
    with pytest.raises(RunError, match=r"Analysis \(early\): No predictions") as failure:
        stream.run()
    assert failure.value.results["analysis"]["comparisons"]


def test_stop_keeps_no_half_trained_model(stream):
    stream.set("neural_net", max_cycles=10**6, persistence=0)
    with pytest.raises(Cancelled):
        stream.run(monitor=Watcher(stop_at="neural_net"))
    assert stream.plan()["neural_net"].needs_fit


def test_the_cache_keeps_to_its_bound(stream):
    stream.cache = Cache(limit=2 * 2**20)
    worked(stream)
    assert "source" in worked(stream)


def test_columns_that_nodes_pass_on_fill_the_cache_only_once(tmp_path):
    table = customers(200_000).assign(paid=lambda rows: rows.age > 40)
    table.assign(age=table.age.astype("Int64").mask(table.paid)).to_parquet(tmp_path / "a.parquet")
    room = 2 * int(table.memory_usage().sum())

    passing = chain(tmp_path / "a.parquet", "type", "partition", ("filter", {"drop": ["plan"]}))
    passing.cache = Cache(room)
    assert len(worked(passing)) == 4 and worked(passing) == []

    sorts = [("sort", {"by": [{"field": name}]}) for name in ("age", "spend")]
    copying = chain(tmp_path / "a.parquet", *sorts)
    copying.cache = Cache(room)
    assert len(worked(copying)) == 3 and "source" in worked(copying)


def test_changing_a_result_does_not_change_the_next_run(stream):
    frame = stream.run()["source"]
    frame.loc[0, "age"] = -1
    assert stream.run()["source"].loc[0, "age"] > 0


@pytest.mark.parametrize(
    ("source", "target", "reason"),
    [
        ("type", "type", "itself"),
        ("source", "type", "linked already"),
        ("analysis", "spare", "ends a branch"),
        ("spare", "source", "takes no input"),
        ("neural_net", "type", "loop"),
        ("spare", "partition", "only 1 input"),
        ("typ", "spare", "Did you mean “type”"),
    ],
)
def test_an_illegal_link_is_refused_with_the_reason(data, source, target, reason):
    stream = chain(data, "type", "partition", NET, "analysis")
    stream.add("type", id="spare")
    with pytest.raises(StreamError, match=reason):
        stream.link(source, target)


def test_a_stream_from_a_dataframe_shows_in_a_notebook():
    frame = customers().assign(left=lambda table: "<b>" + table["left"])
    results = Stream.new(frame, target="left").run()
    assert isinstance(results["net"], pd.DataFrame)
    assert "&lt;b&gt;yes" in results["analysis"]._repr_html_()
    assert "<b>" not in results._repr_html_()


def test_folds_use_an_imported_model_whose_file_has_gone(tmp_path):
    start, file = (customers(200), targets("left"), "partition"), tmp_path / "m.pmml"
    maker = chain(*start, "logistic")
    maker.run()
    maker.export(file)
    derive = ("derive", {"name": "twice", "formula": "2 * spend"})
    compare = ("compare", {"models": ["logistic", "naive_bayes"]})
    stream = chain(*start, ("nugget", {"path": file}), derive, compare)
    stream.run("nugget")
    file.unlink()
    assert "compare" in learned(stream)
