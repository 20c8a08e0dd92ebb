"""The rule table sorts, and a ranking of inputs generates a Filter."""

import pytest
from helpers import chain, targets
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from ponkan.desktop.document import Document
from ponkan.desktop.reports.table import TableWidget
from ponkan.desktop.reports.view import ReportView
from ponkan.desktop.reports.windows import close_windows, open_model
from ponkan.streams import Stream

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def browse(qtbot, worker, data_file):
    documents = []

    def browse(node):
        documents.append(document := Document(worker, chain(data_file, targets("left"), node)))
        with qtbot.waitSignal(document.run().done, timeout=120_000):
            pass
        window = open_model(document, node, None)
        qtbot.waitUntil(
            lambda: any(w.isVisible() for w in window.findChildren(TableWidget)), timeout=60_000
        )
        qtbot.waitUntil(window.isActiveWindow)
        return window.findChild(ReportView), window.findChild(TableWidget)

    yield browse
    close_windows(documents[0])


def test_rules_sort_by_mouse_and_keyboard(browse):
    _view, table = browse("association")
    header, ranked = table.horizontalHeader(), list(table.table.rows)

    def shown():
        return [int(table.model().index(row, 0).data()) for row in range(len(ranked))]

    on_confidence = QPoint(header.sectionViewportPosition(4) + 20, 8)
    QTest.mouseClick(header.viewport(), LEFT, pos=on_confidence)
    assert shown() == [row[0] for row in sorted(ranked, key=lambda row: row[4].share)]
    assert shown() != sorted(shown())
    table.setFocus()
    table.setCurrentIndex(table.model().index(0, 0))
    QTest.keyClick(table, Qt.Key.Key_Down, Qt.KeyboardModifier.AltModifier)
    assert shown() == sorted(shown(), reverse=True)
    QTest.keyClick(table, Qt.Key.Key_Home, Qt.KeyboardModifier.AltModifier)
    assert shown() == sorted(shown())


def test_a_selected_input_generates_a_filter(qtbot, browse):
    view, table = browse("feature_selection")
    second = table.model().index(1, 1)
    QTest.mouseClick(table.viewport(), LEFT, pos=table.visualRect(second).center())
    QTest.mouseClick(view.generate_button, LEFT)
    menu = view.generate_menu
    qtbot.waitUntil(menu.isVisible)
    QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(menu.actions()[0]).center())
    assert set(Stream(view.document.graph).run("filter")["filter"]) == {second.data(), "left"}
