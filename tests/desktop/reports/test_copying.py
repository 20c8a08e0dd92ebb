"""What Copy leaves on the clipboard for a word processor."""

import pytest
from helpers import chain, targets
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocument, QTextTable
from PySide6.QtWidgets import QApplication

from ponkan.desktop.document import Document, Output
from ponkan.desktop.reports.chart import ChartWidget
from ponkan.desktop.reports.diagram import DiagramView
from ponkan.desktop.reports.rows import RowsView
from ponkan.desktop.reports.tree import TreeView
from ponkan.desktop.reports.windows import close_windows, open_model, open_preview, open_report
from ponkan.streams.reports.blocks import Chart, Matrix, Percent, Series, Table, Text
from ponkan.streams.reports.report import Report

SLOW = 60_000


def pasted_tables(qtbot):
    qtbot.waitUntil(lambda: bool(QApplication.clipboard().text()), timeout=SLOW)
    page = QTextDocument()
    page.setHtml(QApplication.clipboard().mimeData().html())
    return [
        [
            [t.cellAt(row, at).firstCursorPosition().block().text() for at in range(t.columns())]
            for row in range(t.rows())
        ]
        for t in page.rootFrame().childFrames()
        if isinstance(t, QTextTable)
    ]


def check_picture(qtbot):
    qtbot.waitUntil(lambda: not QApplication.clipboard().image().isNull(), timeout=SLOW)
    image = QApplication.clipboard().image()
    small = image.scaled(100, 100)
    assert image.width() > 1000 and image.pixelColor(0, 0).name() == "#ffffff"
    assert len({small.pixel(x, y) for x in range(100) for y in range(100)}) > 3


def copy_report(qtbot, document, *blocks):
    window = open_report(document, Output("analysis", document.graph, Report("R", blocks)), None)
    qtbot.waitUntil(lambda: not window.view.host.unbuilt)
    qtbot.mouseClick(window.view.copy_button, Qt.MouseButton.LeftButton)


def copy_part(qtbot, window, kind):
    qtbot.waitUntil(lambda: any(w.isVisible() for w in window.findChildren(kind)), timeout=SLOW)
    part = window.findChild(kind)
    part = getattr(part, "table", part)
    qtbot.waitUntil(lambda: window.isActiveWindow() and part.isVisible())
    part.setFocus()
    qtbot.keySequence(part, "Ctrl+A")
    qtbot.keySequence(part, "Ctrl+C")


def test_a_report_pastes_as_tables_in_which_text_stays_text(qtbot, document):
    table = Table(["<b>药</b>", "share"], [["=1+1", Percent(0.5)], ["a&b", Percent(0.1234)]])
    copy_report(qtbot, document, Text("Hi"), table, Matrix("a", "b", ["x"], ["p"], [[3]]))
    assert pasted_tables(qtbot) == [
        [["<b>药</b>", "share"], ["'=1+1", "50.00%"], ["a&b", "12.34%"]],
        [["a", "p", "Total"], ["x", "3", "3"], ["Total", "3", "3"]],
    ]


def test_rows_paste_as_a_table(qtbot, document):
    copy_part(qtbot, open_preview(document, "partition", None), RowsView)
    (table,) = pasted_tables(qtbot)
    assert len(table) == 301 and table[0][-1] == "Partition"


def test_a_graph_is_copied_as_a_picture(qtbot, document):
    copy_report(qtbot, document, Text("Hi"), Chart([Series("line", [1, 2, 3], [2, 1, 3])]))
    check_picture(qtbot)


@pytest.mark.parametrize("kind", [ChartWidget, DiagramView])
def test_a_nets_curve_and_diagram_are_copied_as_pictures(qtbot, document, kind):
    copy_part(qtbot, open_model(document, "neural_net", None), kind)
    check_picture(qtbot)


def test_a_tree_is_copied_as_a_picture(qtbot, worker, data_file):
    document = Document(worker, chain(data_file, targets("left"), "c5"))
    qtbot.waitSignal(document.run().done, timeout=120_000).wait()
    QApplication.clipboard().clear()
    copy_part(qtbot, open_model(document, "c5", None), TreeView)
    check_picture(qtbot)
    close_windows(document)
