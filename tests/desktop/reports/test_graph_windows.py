import pytest
from helpers import chain, customers
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QFileDialog

from ponkan.desktop.document import Document
from ponkan.desktop.reports.chart import ChartPanel
from ponkan.desktop.reports.links import LinkPanel
from ponkan.desktop.reports.table import TableWidget
from ponkan.desktop.reports.windows import close_windows, open_report
from ponkan.streams import Stream

LEFT = Qt.MouseButton.LeftButton
SLOW = 60_000


@pytest.fixture
def graph(qtbot, worker, data_file):
    documents = []

    def opened(kind, **settings):
        documents.append(document := Document(worker, chain(data_file, (kind, settings))))
        with qtbot.waitSignal(document.run().done, timeout=SLOW):
            pass
        view = open_report(document, document.outputs[kind], None).view
        qtbot.waitUntil(lambda: not view.host.unbuilt)
        panel = view.findChild(ChartPanel)
        qtbot.waitUntil(lambda: panel.chart.rendering is not None, timeout=SLOW)
        return view, panel

    yield opened
    for document in documents:
        close_windows(document)


def selected(qtbot, view):
    qtbot.mouseClick(view.drawer.generate_button, LEFT)
    return Stream(view.document.graph).run()["select"]


def test_clicked_bars_become_a_select(qtbot, graph):
    view, panel = graph("distribution", field="plan", commonest_first=False)
    for mark in panel.chart.rendering.marks[::2]:
        point = QPoint(round(mark.x), round(mark.y))
        qtbot.mouseClick(panel.chart, LEFT, Qt.KeyboardModifier.ControlModifier, point)
    assert selected(qtbot, view).age.tolist() == customers().query("plan != 'plus'").age.tolist()


def test_a_link_is_picked_from_the_keyboard(qtbot, graph):
    view, panel = graph("web", fields=["plan", "left"])
    qtbot.keyClick(panel.chart, Qt.Key.Key_Right)
    qtbot.keyClick(panel.chart, Qt.Key.Key_Return)
    assert len(selected(qtbot, view)) == customers().groupby(["plan", "left"]).size().min()


def test_a_lasso_becomes_a_select_and_the_chart_is_saved(qtbot, graph, tmp_path):
    view, panel = graph("plot", x="age", y="visits")
    qtbot.mouseClick(panel.buttons["lasso"], LEFT)
    corners = [(30.5, -0.4), (50.5, -0.4), (50.5, 40), (30.5, 40)]
    points = [QPoint(*map(round, panel.chart.rendering.place(*corner))) for corner in corners]
    qtbot.mousePress(panel.chart, LEFT, pos=points[0])
    for point in points[1:]:
        qtbot.mouseMove(panel.chart, point)
    qtbot.mouseRelease(panel.chart, LEFT, pos=points[-1])
    assert selected(qtbot, view).age.tolist() == customers().query("30 < age < 51").age.tolist()

    panel.save_menu.actions()[1].trigger()
    dialog = view.findChild(QFileDialog)
    dialog.fileSelected.emit(str(tmp_path / "plot.svg"))
    dialog.close()
    qtbot.waitUntil((tmp_path / "plot.svg").exists, timeout=SLOW)
    assert "<svg" in (tmp_path / "plot.svg").read_text("utf-8")


def test_a_clicked_box_becomes_a_select(qtbot, graph):
    view, panel = graph("box_plot", field="age", by="plan")
    rows = customers().query("plan == 'plus'")
    place = panel.chart.rendering.place(1, rows.age.median() + 1)
    qtbot.mouseClick(panel.chart, LEFT, pos=QPoint(*map(round, place)))
    assert selected(qtbot, view).age.tolist() == rows.age.tolist()


def test_a_band_dragged_on_a_multiplot_becomes_a_select(qtbot, graph):
    view, panel = graph("multiplot", x="age", fields=["visits"])
    middle = customers().visits.mean()
    start, end = (QPoint(*map(round, panel.chart.rendering.place(x, middle))) for x in (30.5, 50.5))
    qtbot.mousePress(panel.chart, LEFT, pos=start)
    qtbot.mouseMove(panel.chart, end)
    qtbot.mouseRelease(panel.chart, LEFT, pos=end)
    assert selected(qtbot, view).age.tolist() == customers().query("30 < age < 51").age.tolist()


def test_a_clicked_slice_becomes_a_select(qtbot, graph):
    view, panel = graph("pie", field="plan")
    # The slices run clockwise from the top, so the rarest ends there.
    qtbot.mouseClick(
        panel.chart, LEFT, pos=QPoint(*map(round, panel.chart.rendering.place(-0.1, 0.8)))
    )
    assert set(selected(qtbot, view).plan) == {customers().plan.value_counts().index[-1]}


def test_a_clicked_cell_becomes_a_select(qtbot, graph):
    view, panel = graph("heat_map", x="plan", y="region")
    qtbot.mouseClick(panel.chart, LEFT, pos=QPoint(*map(round, panel.chart.rendering.place(1, 0))))
    rows = customers().query("plan == 'plus' and region == 'east'")
    assert selected(qtbot, view).age.tolist() == rows.age.tolist()


def test_a_webs_slider_hides_the_weaker_links(qtbot, graph):
    view, panel = graph("web", fields=["plan", "left"])

    def links():
        return [mark.text for mark in panel.chart.rendering.marks if mark.kind == "segments"]

    counts, slider = customers().groupby(["plan", "left"]).size(), view.findChild(LinkPanel).slider
    assert len(links()) == len(counts)
    qtbot.keyClick(slider, Qt.Key.Key_Right)
    qtbot.keyClick(slider, Qt.Key.Key_End)
    qtbot.waitUntil(lambda: len(links()) == 1, timeout=SLOW)
    assert links()[0].endswith(f"{counts.max()} rows")


def test_a_pick_in_a_panel_takes_only_its_rows(qtbot, graph):
    view, panel = graph("plot", x="age", y="visits", panel="plan")
    left, top, width, height = map(round, panel.chart.rendering.plot)
    qtbot.mousePress(panel.chart, LEFT, pos=QPoint(left, top))
    qtbot.mouseRelease(panel.chart, LEFT, pos=QPoint(left + width, top + height))
    assert selected(qtbot, view).age.tolist() == customers().query("plan == 'basic'").age.tolist()


def test_an_audits_thumbnail_opens_as_a_graph_once(qtbot, worker, data_file):
    document = Document(worker, chain(data_file, "data_audit"))
    with qtbot.waitSignal(document.run().done, timeout=SLOW):
        pass
    view = open_report(document, document.outputs["data_audit"], None).view
    qtbot.waitUntil(lambda: not view.host.unbuilt)
    table, names = view.findChild(TableWidget), list(customers())
    for name, kind in ("age", "histogram"), ("plan", "distribution"), ("age", "histogram"):
        point = table.visualRect(table.model().index(names.index(name), 1)).center()
        qtbot.mouseClick(table.viewport(), LEFT, pos=point)
        qtbot.mouseDClick(table.viewport(), LEFT, pos=point)
        assert document.is_running
        qtbot.waitUntil(lambda: not document.is_running, timeout=SLOW)
        assert document.graph[kind].settings.field == name and kind in document.outputs
    assert len(document.graph.nodes) == 4
    close_windows(document)
