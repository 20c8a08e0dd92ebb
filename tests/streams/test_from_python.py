"""Streams, results and reports as a program or a notebook uses them."""

import io
import pickle
import sys
import types
import warnings
from collections.abc import Mapping

import pandas as pd
import pytest
from helpers import chain, customers, forget_own_nodes, targets
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix

from ponkan.streams import Report, RunError, Stream, StreamError, register
from ponkan.streams.engine.registry import node_types
from ponkan.streams.reports.blocks import Percent, Section, Table, probability_cell

MARKUP = "<img src=x onerror=alert(1)>"


def test_a_report_is_a_mapping_and_true_even_with_no_data():
    report = chain(customers(), targets("left"), "logistic", "analysis").run()["analysis"]
    assert isinstance(report, Mapping) and {**report} == report.data
    assert "comparisons" in report and report.get("nothing") is None
    assert Report("Empty", []) and not len(Report("Empty", []))


def test_tables_hold_numbers_and_none_hides_another():
    rows = [["a", 1, Percent(1 / 3), probability_cell(0.0)], ["007", 2, None, ""]]
    table = Table(["name", "count", "share", "p"], rows)
    tables = Report("R", [table, Section("S", [table, table])]).tables()
    assert list(tables) == ["R", "S", "S (2)"]
    expected = {"name": ["a", "007"], "count": [1, 2], "share": [1 / 3, None], "p": [0, None]}
    pd.testing.assert_frame_equal(tables["R"], pd.DataFrame(expected))


def test_a_confusion_matrix_is_labelled_counts_and_a_table_node_gives_every_row():
    stream = chain(customers(), targets("left"), "logistic", "analysis")
    stream.add("table", after="logistic")
    results = stream.run()
    (rows,) = results["table"].tables().values()
    assert len(rows) == 300
    (matrix,) = (t for t in results["analysis"].tables().values() if t.index.name == "left")
    counts = confusion_matrix(rows["left"], rows["$L-left"], labels=matrix.index)
    assert matrix.to_numpy().tolist() == counts.tolist()


def test_a_repeated_column_is_named_after_the_one_before_it():
    table = Table(["Training", "%", "Test", "%"], [[1, Percent(0.5), 2, Percent(1)]])
    assert list(Report("R", [table]).tables()["R"]) == ["Training", "Training %", "Test", "Test %"]


def test_coefficients_are_the_same_numbers_in_the_table_and_the_data():
    rows = customers()[["age", "region", "spend"]]
    stream = chain(rows, targets("spend"), "regression")
    stream.run()
    report = stream.describe("regression")
    listed, table = pd.DataFrame(report["coefficients"]), report.tables()["Coefficients"]
    assert {"term", "estimate", "error", "p"} <= set(listed)
    assert table["Coefficient"].dropna().tolist() == pytest.approx(listed["estimate"].tolist())


def test_a_figure_can_be_changed_and_saved_whatever_the_fields_are_called():
    rows = pd.DataFrame({"$a_{ $": [1.0, 2, 4], "y": [3.0, 5, 4]})
    (figure,) = chain(rows, ("plot", {"x": "$a_{ $", "y": "y"})).run()["plot"].figures().values()
    assert isinstance(figure, Figure) and figure.axes[0].get_xlabel() == "$a_{ $"
    figure.axes[0].set_title("Mine")
    figure.savefig(picture := io.BytesIO(), format="svg")
    assert b"Mine" in picture.getvalue() and figure._repr_png_().startswith(b"\x89PNG")


def test_users_text_stays_text_in_a_notebook():
    rows = customers().rename(columns={"left": MARKUP}).replace("east", MARKUP)
    stream = chain(rows, targets(MARKUP), "logistic", "analysis")
    stream.add("type", id=MARKUP, after="type")
    results = stream.run()
    for shown in (stream, results, results["analysis"], stream.describe("logistic")):
        assert MARKUP not in shown._repr_html_() and "&lt;img" in shown._repr_html_()


def test_a_stream_shows_its_nodes_models_and_errors():
    assert "no nodes" in repr(Stream()) and "no nodes" in Stream()._repr_html_()
    stream = chain(customers(), targets("left"), "logistic")
    assert "Not trained" in repr(stream)
    stream.run()
    stream.add("analysis")
    page = stream._repr_html_()
    assert "Trained" in page and "Nothing is linked" in page and "image/png" in page


def test_update_changes_one_key_and_set_replaces_the_setting():
    fields = {"left": {"role": "target"}, "age": {"blanks": [18]}}
    stream = chain(customers(), ("type", {"fields": fields}))
    stream.update("type", fields={"age": {"role": "none"}, "plan": {"role": "none"}})
    now = stream.settings("type")["fields"]
    assert (now["left"]["role"], now["age"]["role"]) == ("target", "none")
    assert now["age"]["blanks"] == [18]
    stream.update("type", fields={"plan": None, "age": {"blanks": None}})
    now = stream.settings("type")["fields"]
    assert list(now) == ["left", "age"] and now["age"]["blanks"] == []
    with pytest.raises(StreamError, match=r"fields\.age\.role"):
        stream.update("type", fields={"age": {"role": "boss"}})
    assert stream.settings("type")["fields"] == now
    stream.set("type", fields={"plan": {"role": "target"}})
    assert list(stream.settings("type")["fields"]) == ["plan"]


def test_remove_and_unlink_do_all_or_nothing():
    stream = chain(customers(), targets("left"), "partition", "logistic", "analysis")
    before = stream.graph
    with pytest.raises(StreamError, match="Did you mean “partition”"):
        stream.remove("analysis", "partiton")
    with pytest.raises(StreamError, match="No link leads from “type” to “logistic”"):
        stream.unlink("source", "type", "logistic")
    assert stream.graph is before
    stream.unlink("type", "partition", "logistic")
    stream.link("type", "logistic")
    stream.remove("partition")
    assert [each["total"] for each in stream.run()["analysis"]["comparisons"]] == [300]


def test_a_node_inherits_nothing_from_a_removed_one_with_its_id(tmp_path):
    stream = chain(customers(), targets("left"), "logistic")
    stream.run()
    stream.pin("logistic")
    stream.remove("type")
    stream.add("auto_prep", id="type", after="source")
    stream.link("type", "logistic")
    stream.save(tmp_path / "s.ponkan")
    assert all(s.plan()["type"].fitted is None for s in (stream, Stream.load(stream.path)))


CELL = """
from ponkan.streams.node import Node
from ponkan.streams.settings import Settings, setting

class ScaleSettings(Settings):
    field: str = setting("age", "Field", "", editor="field")
    times: float = setting(2, "Times", "")

class ScaleUp(Node):
    settings_type = ScaleSettings

    def fit(self, settings, inputs, context):
        FITS.append(1)
        return {"times": settings.times * extra()}

    def apply(self, settings, inputs, state, context):
        frame = inputs[0].frame
        return frame.assign(**{settings.field: frame[settings.field] * state["times"] + 0})
"""
HELPERS = "FITS, RATES = [], {'all': 1}\ndef extra(): return RATES['all']"


@pytest.fixture
def kernel(monkeypatch):
    """Gives a function that starts a kernel afresh, and runs cells in it."""

    def start(*cells):
        forget_own_nodes()
        monkeypatch.setitem(sys.modules, "cells", module := types.ModuleType("cells"))
        module.run = lambda cell: exec(cell, vars(module))
        for cell in cells:
            module.run(cell)
        return module

    yield start
    forget_own_nodes()


def test_a_class_that_is_defined_again_gives_no_stale_result(kernel):
    cells = kernel(HELPERS, CELL)
    stream = chain(pd.DataFrame({"age": [1.0], "x": [1.0]}))
    node = stream.add(cells.ScaleUp, after="source")
    stream.add("derive", after=node, name="sum", formula="age + x")

    def total(cell):
        cells.run(cell)
        return stream.run()["derive"]["sum"][0]

    assert node == "scale_up" and total("") == 3
    assert total("frame = 'another of the same name'") == 3 and len(cells.FITS) == 1
    assert total(CELL.replace("+ 0", "+ 10")) == 13
    assert total(CELL.replace("setting(2,", "setting(3,")) == 4
    assert total("RATES['all'] = 10") == 31
    assert total("def extra(): return 100") == 301
    stream.set(node, times=3)
    assert total(CELL) == 301
    with pytest.raises(StreamError, match=r"scale_up.*at most 2"):
        total(CELL.replace('"Times", ""', '"Times", "", le=2'))
    stream.set(node, times=1)
    assert total("") == 101


def test_a_saved_stream_says_what_it_lacks_and_keeps_its_model(kernel, tmp_path):
    rows, cells = customers(), kernel(HELPERS, CELL)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    stream = chain(tmp_path / "rows.csv", targets("left"))
    stream.add("logistic", after=stream.add(cells.ScaleUp, after="type", field="visits", times=3))
    answers = stream.run()["logistic"]["$LC-left"]
    with pytest.warns(UserWarning, match="scale_up"):
        stream.save(tmp_path / "s.ponkan")
    with pytest.raises(StreamError, match="cannot be written in a script"):
        stream.export(tmp_path / "s.py", script=True)

    cells = kernel("\n\n" + HELPERS, "\n\n" + CELL)
    loaded = Stream.load(tmp_path / "s.ponkan")
    with pytest.raises(RunError, match=r"“scale_up”.*ponkan\.streams\.register"):
        loaded.run()
    with warnings.catch_warnings(action="error"):
        loaded.save()
    register(cells.ScaleUp)
    for again in (loaded, Stream.load(tmp_path / "s.ponkan")):
        assert again.score(rows).frame["$LC-left"].tolist() == pytest.approx(answers.tolist())
    assert not cells.FITS


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        ("1 / 0", "Its class raised ZeroDivisionError"),
        ("None", "must return a DataFrame"),
        ("inputs[0].frame.assign(new=1)", "disagree about .?new"),
    ],
)
def test_a_mistake_in_a_class_is_told_as_its_own(kernel, answer, told):
    cells = kernel(CELL, f"class Mine(Node):\n def apply(self, s, inputs, *_): return {answer}")
    stream = chain(customers(20))
    stream.add(cells.Mine, after="source")
    with pytest.raises(RunError, match=told):
        stream.run()


def test_a_class_cannot_replace_an_installed_kind(kernel):
    cells = kernel(CELL, "class Select(Node): pass")
    with pytest.raises(StreamError, match="“select” is taken"):
        Stream().add(cells.Select)
    with pytest.raises(StreamError, match="not a subclass of Node"):
        Stream().add(cells.ScaleSettings)
    assert Stream().add(type(node_types()["sort"])) == "sort"


def test_a_failed_run_can_be_sent_back_from_another_process():
    stream = Stream()
    data = stream.add("frame", data=pd.DataFrame({"a": [1, 2]}))
    stream.add("table", after=data), stream.add("c5", after=data)
    with pytest.raises(RunError) as raised:
        stream.run()
    back = pickle.loads(pickle.dumps(raised.value))
    assert (type(back), str(back)) == (RunError, str(raised.value))
    assert back.results["table"]["total"] == 2


def test_a_renamed_node_still_follows_its_class_s_defaults(kernel):
    cells = kernel(HELPERS, CELL)
    stream = chain(pd.DataFrame({"age": [1.0]}))
    stream.rename(stream.add(cells.ScaleUp, after="source"), "scale")
    cells.run(CELL.replace("setting(2,", "setting(3,"))
    assert stream.run()["scale"]["age"][0] == 3
