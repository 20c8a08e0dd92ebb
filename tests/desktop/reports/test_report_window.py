import docx
import openpyxl
import pandas as pd
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit

from ponkan.desktop.document import Output
from ponkan.desktop.reports.blocks import Callout, SectionWidget
from ponkan.desktop.reports.chart import ChartWidget
from ponkan.desktop.reports.exporting import save_lab_report
from ponkan.desktop.reports.matrix import HeatMapWidget
from ponkan.desktop.reports.registry import Host, widget_for
from ponkan.desktop.reports.table import TableWidget
from ponkan.desktop.reports.windows import open_model, open_preview, open_report
from ponkan.streams import Stream
from ponkan.streams.reports.blocks import Block, Matrix, Section, Table, Text, walk
from ponkan.streams.reports.report import Report
from ponkan.streams.reports.shapes import Box, Drawing

LEFT = Qt.MouseButton.LeftButton
CONTROL = Qt.KeyboardModifier.ControlModifier
SLOW = 60_000


def click_cell(qtbot, window, row, column):
    testing = window.findChildren(HeatMapWidget)[1]
    qtbot.mouseClick(testing, LEFT, pos=testing.grid.cell(row, column).center())
    return testing


def rows_in(qtbot, pending, unlike=None):
    qtbot.waitUntil(lambda: pending.content not in (None, unlike), timeout=SLOW)
    return pending.content


def pasted():
    return [line.split("\t") for line in QApplication.clipboard().text().splitlines()]


def opened(qtbot, document, output):
    window = open_report(document, output, None)
    qtbot.waitUntil(lambda: window.isActiveWindow() and not window.view.host.unbuilt)
    return window


def show(qtbot, document, *blocks):
    return opened(qtbot, document, Output("analysis", document.graph, Report("R", blocks)))


def test_it_opens_on_the_verdict_with_training_beside_testing(qtbot, window, document):
    verdict = window.findChild(Callout)
    assert "test rows" in verdict.label.text()
    assert not verdict.visibleRegion().isEmpty()

    def corners():
        return [each.mapTo(window, QPoint()) for each in window.findChildren(HeatMapWidget)]

    window.resize(1000, 600)
    qtbot.waitUntil(lambda: corners()[0].y() == corners()[1].y())
    window.resize(480, 600)
    qtbot.waitUntil(lambda: corners()[0].x() == corners()[1].x())
    assert open_report(document, document.outputs["analysis"], None) is window


def test_no_size_of_window_cuts_a_matrix_short(qtbot, window):
    def is_whole(part):
        around = part.parentWidget()
        is_inside = around.rect().contains(part.geometry())
        return is_inside and (around is window.view.page.paper or is_whole(around))

    for size in [(1300, 780), (600, 460), (1200, 840), (400, 850), (700, 500)]:
        window.resize(*size)
        qtbot.wait(20)
        qtbot.waitUntil(lambda: all(map(is_whole, window.findChildren(HeatMapWidget))))


def test_a_click_on_a_cell_shows_its_rows_and_keys_move_on(qtbot, window, document):
    scored = Stream(document.graph, document.stream.memory).run()["neural_net"]
    scored = scored[scored["Partition"] == "2_Testing"]
    testing, pending = click_cell(qtbot, window, 0, 0), window.view.drawer.pending
    rows = rows_in(qtbot, pending)
    wanted = scored[(scored["plan"] == "basic") & (scored["$N-plan"] == "basic")]
    assert rows.model.rowCount() == testing.heat.matrix.counts[0][0] == len(wanted) > 0
    qtbot.waitUntil(lambda: rows.model.cell(0, 0) == str(wanted["age"].iloc[0]), timeout=SLOW)

    qtbot.keyClick(testing, Qt.Key.Key_Down)
    assert rows_in(qtbot, pending, rows).model.rowCount() == testing.heat.matrix.counts[1][0]
    assert "plan = plus" in window.view.drawer.heading.text()
    qtbot.keyClick(testing, Qt.Key.Key_Escape)
    assert window.isVisible()
    assert window.view.drawer.isHidden()
    qtbot.keyClick(testing, Qt.Key.Key_Return)
    assert window.view.drawer.isVisible()


def test_percentages_are_shown_and_copied(qtbot, document):
    window = show(qtbot, document, Matrix("a", "b", ["=1+1", "x"], ["p", "q"], [[1, 3], [9999, 0]]))
    heat_map = window.findChild(HeatMapWidget)
    qtbot.mouseClick(window.view.figure_buttons["columns"], LEFT)
    assert [heat_map.figure_text(row, 0) for row in (0, 1)] == ["<0.1%", "99.9%"]
    qtbot.mouseClick(window.view.figure_buttons["rows"], LEFT)
    qtbot.mouseClick(window.view.copy_button, LEFT)
    qtbot.waitUntil(lambda: "Copied" in window.view.message.text(), timeout=SLOW)
    assert pasted() == [
        ["a", "p", "q", "Total"],
        ["'=1+1", "25%", "75%", "4"],
        ["x", "100%", "0%", "9999"],
        ["Total", "10000", "3", "10003"],
    ]


def test_a_folded_section_opens_and_its_table_copies(qtbot, document):
    window = show(
        qtbot, document, Section("More", [Table(["a", "b"], [["x", 1234.56789]])], folded=True)
    )
    assert window.findChild(TableWidget) is None
    qtbot.mouseClick(window.findChild(SectionWidget).fold, LEFT)
    qtbot.waitUntil(lambda: not window.view.host.unbuilt)
    table = window.findChild(TableWidget)
    qtbot.mouseClick(
        table.viewport(), LEFT, pos=table.visualRect(table.model().index(0, 1)).center()
    )
    qtbot.keyClick(table, Qt.Key.Key_C, CONTROL)
    assert pasted() == [["1234.56789"]]


def test_250_classes_fit_the_window_and_still_read_out(qtbot, document):
    values = list(range(250))
    counts = [[7 * (row == column) for column in values] for row in values]
    window = show(qtbot, document, Matrix("a", "b", values, values, counts, confusion=True))
    heat_map = window.findChild(HeatMapWidget)
    assert heat_map.width() < 820
    qtbot.mouseClick(heat_map, LEFT, pos=heat_map.grid.cell(120, 120).center())
    assert "Predicted: 120\n7 rows" in heat_map.accessibleDescription()


def test_an_outdated_report_says_so_until_undo_or_another_run(qtbot, window, document):
    notice, old = window.view.notice, window.view.output
    assert notice.isHidden()
    document.set_settings("partition", document.graph["partition"].settings.but(seed=5))
    qtbot.waitUntil(notice.isVisible)
    testing = click_cell(qtbot, window, 0, 0)
    rows = rows_in(qtbot, window.view.drawer.pending)
    assert rows.model.rowCount() == testing.heat.matrix.counts[0][0]
    document.history.undo()
    qtbot.waitUntil(notice.isHidden)
    document.history.redo()
    qtbot.waitUntil(notice.isVisible)
    qtbot.mouseClick(notice.button, LEFT)
    qtbot.waitUntil(notice.isHidden, timeout=SLOW)
    assert window.view.output is not old


def test_a_cell_never_shows_rows_of_newer_data(qtbot, window, document, data_file):
    pd.read_csv(data_file).head(200).to_csv(data_file, index=False)
    with qtbot.waitSignal(document.run(["source"]).done, timeout=SLOW):
        click_cell(qtbot, window, 0, 0)
    qtbot.waitUntil(
        lambda: "have changed" in window.view.drawer.pending.message.text(), timeout=SLOW
    )


def test_a_cell_generates_a_select_of_its_rows(qtbot, document):
    window = opened(qtbot, document, document.outputs["analysis"])
    click_cell(qtbot, window, 1, 1)
    qtbot.mouseClick(window.view.drawer.generate_button, LEFT)
    assert document.graph.inputs("select") == ["neural_net"]
    assert document.graph["select"].settings.condition == (
        """'Partition' = "2_Testing" and 'plan' = "plus" and '$N-plan' = "plus\""""
    )
    with qtbot.waitSignal(document.run(["select"]).done, timeout=SLOW):
        pass
    matrices = (b for b in walk(document.outputs["analysis"].report.blocks) if type(b) is Matrix)
    tested = next(matrix for matrix in matrices if matrix.within == {"Partition": "2_Testing"})
    assert document.results["select"].rows == tested.counts[1][1] > 0
    document.history.undo()
    assert "select" not in document.graph.nodes


@pytest.mark.parametrize(
    ("choice", "name", "holds"),
    [
        (0, "r.html", lambda path: "Confusion matrix" in path.read_text("utf-8")),
        (1, "r.pdf", lambda path: path.read_bytes().startswith(b"%PDF")),
        (2, "r.png", lambda path: len(Image.open(path).getcolors(2**24)) > 100),
        (3, "r.xlsx", lambda path: openpyxl.load_workbook(path).sheetnames == ["Analysis"]),
        (4, "r.docx", lambda path: len(docx.Document(path).tables) > 2),
    ],
)
def test_save_as(qtbot, window, tmp_path, choice, name, holds):
    menu = window.view.save_menu
    qtbot.mouseClick(window.view.save_button, LEFT)
    qtbot.mouseClick(menu, LEFT, pos=menu.actionGeometry(menu.actions()[choice]).center())
    dialog = window.findChild(QFileDialog)
    dialog.findChild(QLineEdit).setText(str(tmp_path / "r"))
    dialog.accept()
    qtbot.waitUntil(lambda: name in window.view.message.text(), timeout=SLOW)
    assert holds(tmp_path / name)
    assert {path.name for path in tmp_path.iterdir()} == {"customers.csv", name}


@pytest.mark.parametrize("name", ["link.xlsx", "link.png"])
def test_it_never_saves_over_the_data(qtbot, window, data_file, name):
    before = data_file.read_bytes()
    data_file.with_name(name).hardlink_to(data_file)
    window.view.save(data_file.with_name(name))
    qtbot.waitUntil(window.view.problem.isVisible, timeout=SLOW)
    assert "The stream reads" in window.view.problem.label.text()
    assert data_file.with_name(name).read_bytes() == before


def test_preview_shows_a_nodes_rows_or_why_it_cannot(qtbot, document):
    window = open_preview(document, "partition", None)
    rows = rows_in(qtbot, window.pending).model
    assert (rows.rowCount(), rows.heading(rows.columnCount() - 1)) == (300, "Partition")
    document.set_settings("source", document.graph["source"].settings.but(path="/gone.csv"))
    qtbot.waitUntil(window.notice.isVisible)
    qtbot.mouseClick(window.notice.button, LEFT)
    qtbot.waitUntil(lambda: "gone.csv" in window.pending.message.text(), timeout=SLOW)


def test_a_models_chart_reads_out_and_zooms(qtbot, document):
    view = rows_in(qtbot, open_model(document, "neural_net", None).pending)
    qtbot.waitUntil(lambda: not view.host.unbuilt)
    qtbot.wait(20)
    chart = view.findChild(ChartWidget)
    view.page.ensureWidgetVisible(chart)
    chart.grab()
    qtbot.waitUntil(lambda: chart.rendering is not None, timeout=SLOW)
    mark = chart.rendering.marks[1]
    point = QPoint(round(mark.x), round(mark.y))
    qtbot.mouseMove(chart, point)
    qtbot.waitUntil(lambda: "Cycle: 2\n" in chart.accessibleDescription())

    qtbot.mousePress(chart, LEFT, pos=point - QPoint(20, 20))
    qtbot.mouseRelease(chart, LEFT, pos=point + QPoint(20, 20))
    qtbot.waitUntil(
        lambda: 1.5 < chart.rendering.limits[0] < 2 < chart.rendering.limits[1] < 2.5, timeout=SLOW
    )
    qtbot.mouseDClick(chart, LEFT)
    qtbot.waitUntil(lambda: chart.rendering.limits[0] < 1, timeout=SLOW)


def test_the_lab_report_has_everything_and_writes_no_export(qtbot, window, document, tmp_path):
    stream = Stream(document.graph)
    stream.add("export", after="neural_net", path=tmp_path / "scored.csv")
    document.edit("Add", stream.graph)
    job = save_lab_report(document, window.grab().toImage(), tmp_path / "lab.html")
    with qtbot.waitSignal(job.done, timeout=SLOW):
        pass
    page = (tmp_path / "lab.html").read_text("utf-8")
    wanted = [
        "data:image/png",
        "Confusion matrix",
        "Error by cycle",
        "Back-propagation",
        "scored.csv",
    ]
    assert [words for words in wanted if words not in page] == []
    assert str(tmp_path) not in page
    assert not (tmp_path / "scored.csv").exists()


def test_a_new_kind_of_block_shows_as_its_plainer_ones(qtbot, worker):
    class Lamp(Block):
        def plainer(self):
            return [Text("Lit"), Drawing([Box(0, 0, 40, 40, "#123456", 20)], 40, 40)]

    host = Host(worker)
    qtbot.addWidget(widget := widget_for(Lamp(), host))
    widget.show()
    qtbot.waitUntil(lambda: not host.unbuilt)
    widget.resize(200, 200)
    text, drawing = widget.parts
    assert (text.text(), drawing.grab().toImage().pixelColor(20, 20).name()) == ("Lit", "#123456")


def test_long_texts_give_way_to_the_figures_beside_them(qtbot):
    qtbot.addWidget(widget := TableWidget(Table(["Bin", "Points"], [["district, " * 30, 12]])))
    widget.show()
    whole = widget.sizeHint().width()
    for width in 400, whole:
        widget.resize(width, 100)
        qtbot.waitUntil(lambda width=width: widget.horizontalHeader().length() == width)
