import re
import shutil
import subprocess
from pathlib import Path

import docx
import numpy as np
import pytest
from helpers import customers

from ponkan.nodes.modeling.net.anatomy import Anatomy
from ponkan.streams import Stream
from ponkan.streams.engine.lab_report import settings_in_brief
from ponkan.streams.language import set_language
from ponkan.streams.reports.blocks import Chart, Percent, Table, walk
from ponkan.streams.reports.diagram import Diagram
from ponkan.streams.reports.html import as_fragment
from ponkan.streams.reports.pasting import as_markup
from ponkan.streams.reports.report import Report
from ponkan.streams.reports.saving import save
from ponkan.streams.reports.shapes import Drawing, Label


@pytest.fixture
def stream():
    stream = Stream.new(customers(), "left")
    stream.set("net", method="bp", max_cycles=5)
    return stream


def test_models_go_by_their_names_and_programs_by_their_fields(stream):
    stream.add("neural_net", id="other", after="net", method="perceptron")
    stream.add("logistic", id="logit", after="other")
    stream.add("analysis", id="all", after="logit")
    stream.add("evaluation", id="curves", after="logit")
    results = stream.run()
    assert results["analysis"]["verdicts"][0].startswith("Neural Net is right on")
    assert "$" not in repr(results["all"]) + repr(results["curves"])
    assert "Neural Net (other)" in repr(results["all"])
    assert {c["predicted"] for c in results["all"]["comparisons"]} > {"$N-left", "$N1-left"}

    stream.graph = stream.graph.with_node(stream.graph["other"].but(name="Mine"))
    chart = next(b for b in walk(stream.run()["curves"].blocks) if isinstance(b, Chart))
    assert [series.name for series in chart.series[:2]] == ["Neural Net", "Mine"]


def test_a_column_is_rounded_alike_in_every_medium(tmp_path):
    report = Report("a", [Table(["x", "y"], [[0.5, Percent(1.0)], [0.125, Percent(0.8125)]])])
    save("a", [report], tmp_path / "a.docx")
    cells = docx.Document(tmp_path / "a.docx").tables[0].rows[1].cells
    texts = [repr(report), as_fragment([report]), as_markup(report.blocks)]
    texts.append(" ".join(cell.text for cell in cells))
    if shutil.which("pdftotext"):
        save("a", [report], tmp_path / "a.pdf")
        texts.append(subprocess.check_output(["pdftotext", tmp_path / "a.pdf", "-"], text=True))
    assert all("0.500" in text and "100.00%" in text for text in texts)


def test_small_rounded_figures_line_up_too():
    text = repr(Report("a", [Table(["x"], [[0.0], [0.001], [0.05], [0.00004]])]))
    assert text.split()[-4:] == ["0.000", "0.001", "0.050", "4e-05"]


def test_partitions_and_clusters_are_shown_in_chinese_and_stored_as_ever(stream):
    stream.add("kmeans", id="groups", after="split", clusters=2)
    cluster = stream.run("groups")["groups"].filter(like="$KM-").columns[0]
    stream.add("table", id="rows", after="groups")
    stream.add("matrix", id="both", after="groups", rows="Partition", columns=cluster)
    stream.add("distribution", id="bars", after="groups", field=cluster, colour="Partition")
    set_language("zh_CN")
    try:
        results = stream.run("rows", "both", "bars")
        texts = [repr(results[node]) for node in ("rows", "both", "bars")]
    finally:
        set_language(None)
    assert all("训练集" in text and "聚类 1" in text for text in texts)
    assert not re.search("1_Training|cluster-", "".join(texts))
    assert {"1_Training", "cluster-1"} < set(results["groups"][["Partition", cluster]].stack())


def test_automatic_is_drawn_as_its_small_nets():
    stream = Stream.new(customers(), "left")
    stream.run()
    nets = stream.plan()["net"].state["model"]["nets"]
    blocks = list(walk(stream.describe("net").blocks))
    overview = next(block for block in blocks if isinstance(block, Drawing))
    labels = [shape.text for shape in overview.shapes if isinstance(shape, Label)]
    drawn = [text.split(":")[0] for text in labels if text.startswith("Net ")]
    assert (drawn[0], drawn[-1]) == ("Net 1", f"Net {len(nets)}") and len(nets) > 1
    diagram = next(block for block in blocks if isinstance(block, Diagram))
    sizes = [len(column.units) + column.omitted for column in diagram.columns]
    assert sizes[2:-1] == nets[0]["used"]["hidden"]


def test_the_first_net_at_work_ends_in_the_scores_of_them_all():
    rows = customers().assign(band=lambda frame: "b" + (frame["age"] // 10).astype(str))
    stream = Stream.new(rows, "band")
    stream.set("net", max_cycles=3)
    stream.run()
    anatomy = Anatomy(stream.plan()["net"].state)
    blocks = list(walk(anatomy.at_work(np.full(len(anatomy.names[0].units), 0.3))))
    drawn = next(block for block in blocks if isinstance(block, Diagram)).columns[-1].units
    assert [(unit.name, unit.label, unit.value) for unit in drawn] == blocks[-1].rows


def test_a_net_saved_by_the_first_release_gives_what_it_trained_with():
    stream = Stream.load(Path(__file__).parents[1] / "formats" / "1" / "every_node.ponkan")
    steps = stream.plan()
    nets = [node for node in stream.graph.nodes.values() if node.type == "neural_net"]
    words = {net.settings.method: settings_in_brief(net, steps[net.id]) for net in nets}
    assert re.search(r"Learning rate: 0\.1 \(.*Momentum: 0\.9 \(", words["bp"])
    assert all("Learning rate" in text for text in words.values())
