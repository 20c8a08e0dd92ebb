"""Results dock under the canvas, and earlier runs stand beside the last."""

import numpy as np
import pandas as pd
from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtWidgets import QApplication, QTabBar

from ponkan.desktop.reports.links import LinkPanel
from ponkan.desktop.reports.matrix import HeatMapWidget
from ponkan.desktop.reports.table import TableWidget
from ponkan.desktop.reports.windows import EarlierWindow, ModelWindow, ReportWindow
from ponkan.streams import Stream
from ponkan.streams.reports.blocks import Percent, Table


def area(widget):
    return QRect(widget.mapToGlobal(QPoint()), widget.size())


def run_for(user, cycles):
    user.document.set_settings("net", user.document.graph["net"].settings.but(max_cycles=cycles))
    user.run()


def test_results_dock_as_named_tabs_that_float_and_leave_the_stream_in_sight(user, saved):
    user.window.resize(1366, 700)
    user.open(saved)
    canvas, desk = user.page.canvas, user.page.desk
    canvas.pan(QPoint(0, 250))
    user.run()
    (report,) = desk.docks
    assert report.title.text() == f"customers · Analysis · {user.document.graph['net'].label}"
    user.wait(lambda: canvas.in_sight().contains(canvas.scene().itemsBoundingRect()))
    assert area(canvas).bottom() < area(report).top() and report.height() > canvas.height()
    assert user.window.height() == 700

    user.page.preview("source")
    preview = desk.docks[1]
    user.settle()
    assert area(desk).contains(area(preview)) and not area(desk).intersects(area(report))
    tabs = next(t for t in desk.findChildren(QTabBar) if t.isVisible())
    user.click(tabs, tabs.tabRect(0).center())
    user.wait(lambda: area(desk).contains(area(report)))
    user.click(report.beside)
    user.wait(lambda: all(area(desk).contains(area(dock)) for dock in desk.docks))
    assert not area(report).intersects(area(preview))
    user.click(report.afloat)
    assert report.isWindow() and report.windowTitle() == report.title.text()
    user.click(report.afloat)
    user.wait(lambda: desk.tabifiedDockWidgets(preview) == [report])
    user.click(report.dismiss)
    assert desk.docks == [preview]


def test_keys_in_a_result_leave_the_stream_alone(user, saved):
    user.open(saved)
    user.run()
    user.page.canvas.select(["net"])
    user.wait(lambda: any(each.isVisible() for each in user.page.findChildren(HeatMapWidget)))
    user.page.findChild(HeatMapWidget).setFocus()
    QApplication.clipboard().clear()
    user.keys("Del")
    user.keys("Ctrl+C")
    user.wait(lambda: "Total" in QApplication.clipboard().text())
    user.qtbot.keySequence(QApplication.focusWidget(), "Ctrl+W")
    assert "net" in user.document.graph.nodes and not user.page.desk.docks
    user.keys("Del")
    assert "net" not in user.document.graph.nodes


def test_picked_rows_and_a_models_tabs_fit_a_small_screen(user, saved):
    user.window.resize(1366, 700)
    user.open(saved)
    run_for(user, 2)
    run_for(user, 3)
    user.page.browse("net")
    tabs = user.page.findChild(ModelWindow).tabs
    tabs.setCurrentWidget(tabs.what_if)
    user.wait(lambda: tabs.what_if.pending.content)
    user.page.show_output("analysis")
    report = user.page.findChild(ReportWindow)
    user.wait(lambda: not report.view.host.unbuilt)
    matrix = report.view.page.findChild(HeatMapWidget)
    user.click(matrix, matrix.grid.cell(0, 0).center())
    user.wait(lambda: report.view.drawer.pending.content)
    user.settle()
    assert user.window.size().toTuple() == (1366, 700)
    assert user.window.minimumSizeHint().height() <= 700


def is_whole(widget):
    return widget.isVisible() and widget.visibleRegion().boundingRect() == widget.rect()


def test_both_matrices_of_five_classes_show_whole_on_a_small_screen(user, data):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=list("xyz"))
    frame["left"] = pd.qcut(frame.x + frame.y + frame.pop("z") / 2, 5, labels=list("ABCDE"))
    frame.to_csv(data, index=False)
    Stream.new(data, "left").save(data.with_suffix(".ponkan"))
    user.window.resize(1366, 745)
    user.open(data.with_suffix(".ponkan"))
    user.run()
    user.wait(lambda: len(user.page.findChildren(HeatMapWidget)) == 2)
    matrices, (dock,) = user.page.findChildren(HeatMapWidget), user.page.desk.docks
    user.wait(lambda: all(map(is_whole, matrices)))
    height = dock.height()
    user.page.banner.say("Saved.", "info")
    user.wait(lambda: dock.height() < height)
    user.page.banner.hide()
    user.wait(lambda: dock.height() >= height)


def test_two_models_matrices_of_the_test_rows_show_whole_on_a_small_screen(user, saved):
    stream = Stream.load(saved)
    stream.graph = stream.graph.without_nodes(["analysis"])
    stream.add("analysis", after=stream.add("c5", after="net"))
    stream.save()
    user.window.resize(1366, 700)
    user.open(saved)
    user.run()
    user.wait(lambda: sum(map(is_whole, user.page.findChildren(HeatMapWidget))) == 2)
    shown = [each.heat.matrix for each in user.page.findChildren(HeatMapWidget) if is_whole(each)]
    scored = stream.run()["c5"].query("Partition == '2_Testing'")
    assert [matrix.column_field for matrix in shown] == ["$N-left", "$C-left"]
    for matrix in shown:
        counts = pd.crosstab(scored["left"], scored[matrix.column_field])
        values = list(matrix.row_values)
        expected = counts.reindex(index=values, columns=values, fill_value=0)
        assert np.array_equal(matrix.counts, expected)


def test_a_new_branch_gets_room_and_its_chart_fits_what_is_left(user, saved):
    user.window.resize(1366, 745)
    user.open(saved)
    user.run()
    canvas = user.page.canvas
    user.wait(lambda: canvas.height() < user.page.desk.height() / 3)
    height = canvas.height()
    canvas.select(["type"])
    canvas.append("web")
    user.wait(lambda: canvas.height() > height)
    user.wait(lambda: canvas.in_sight().contains(canvas.scene().itemsBoundingRect()))
    user.keys("Ctrl+E")
    user.wait(lambda: user.page.findChild(LinkPanel))
    chart = user.page.findChild(LinkPanel).panel.chart
    user.wait(lambda: chart.rendering and chart.height() < user.page.desk.docks[-1].height())


def test_a_stream_tidied_into_one_line_gives_its_room_to_the_next_result(user, saved):
    user.window.resize(1366, 745)
    user.open(saved)
    canvas = user.page.canvas
    canvas.select(["analysis"])
    canvas.editor.move((0, 130))
    user.run()
    user.wait(lambda: canvas.height() > user.page.desk.height() / 3)
    user.keys("Ctrl+L")
    user.run()
    user.wait(lambda: canvas.height() < user.page.desk.height() / 3)


def test_clusters_are_shown_though_a_table_follows_them(user, saved):
    stream = Stream.load(saved)
    stream.add("table", after=stream.add("kmeans", after="type"))
    stream.save()
    user.open(saved)
    user.run()
    assert [window.node for window in user.page.findChildren(ModelWindow)] == ["kmeans"]


def test_an_earlier_model_stands_beside_the_last(user, saved):
    user.open(saved)
    run_for(user, 2)
    user.page.canvas.select(["net"])
    user.keys("F6")
    window = user.page.findChild(ModelWindow)
    user.wait(lambda: window.pending.content)
    first = window.pending.content.output.report
    run_for(user, 3)
    user.wait(lambda: window.runs.label.text().endswith("2 → 3"))
    user.click(window.runs.button)
    menu = window.runs.menu
    user.click(menu, menu.actionGeometry(menu.actions()[0]).center())
    earlier = user.page.findChild(EarlierWindow)
    assert earlier.view.output.report is first and earlier.since.text().endswith("2 → 3")
    assert [entry.node for entry in user.window.editing.outputs.entries] == ["analysis"]


def test_running_a_model_shows_it(user, saved):
    user.open(saved)
    user.page.canvas.select(["net"])
    user.keys("Ctrl+E")
    user.wait(lambda: user.page.desk.docks)
    (dock,) = user.page.desk.docks
    assert isinstance(dock.widget(), ModelWindow)
    user.wait(lambda: dock.widget().pending.content)


def test_a_few_earlier_runs_are_kept_with_what_changed_and_one_stands_beside(user, saved):
    user.open(saved)
    run_for(user, 1)
    window = user.page.findChild(ReportWindow)
    assert window.runs.isHidden()
    for cycles in (2, 3, 4, 5, 6, 6):
        run_for(user, cycles)
    assert window.runs.label.text().endswith("5 → 6")
    menu = window.runs.menu
    assert [a.text()[-5:] for a in menu.actions()] == ["5 → 6", "4 → 6", "3 → 6", "2 → 6"]
    user.click(window.runs.button)
    user.qtbot.mouseClick(
        menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(menu.actions()[2]).center()
    )
    earlier = user.page.findChild(EarlierWindow)
    assert earlier.view.output.graph["net"].settings.max_cycles == 3
    assert earlier.since.text().endswith("3 → 6") and earlier.view.notice.isHidden()
    user.wait(lambda: area(user.page).left() <= area(window).left() < area(earlier).left())
    assert not area(window).intersects(area(earlier))


def test_a_column_rounds_its_figures_alike(qtbot):
    rows = [[0.5, Percent(0.8), 3], [0.125, Percent(0.8407), 1200], [2.0, Percent(1), 3e-7]]
    table = TableWidget(Table(["a", "b", "c"], rows))
    qtbot.addWidget(table)
    model = table.model()
    assert [[model.index(row, at).data() for row in range(3)] for at in range(3)] == [
        ["0.500", "0.125", "2.000"],
        ["80.00%", "84.07%", "100.00%"],
        ["3", "1,200", "3e-07"],
    ]
