"""Nodes generated from tables, matrices and audits do just what was selected."""

import pandas as pd
import pytest
from helpers import chain, customers
from PySide6.QtCore import QItemSelection, QItemSelectionModel, Qt
from PySide6.QtTest import QTest

from ponkan.desktop.document import Document
from ponkan.desktop.reports.matrix import HeatMapWidget
from ponkan.desktop.reports.table import TableWidget
from ponkan.desktop.reports.windows import close_windows, open_report
from ponkan.streams import Stream

LEFT, CTRL = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ControlModifier
BLANKS = ("type", {"fields": {"age": {"blanks": [999]}}})


class Reader:
    def __init__(self, qtbot, document, node):
        self.qtbot, self.document = qtbot, document
        with qtbot.waitSignal(document.run().done, timeout=120_000):
            pass
        self.window = open_report(document, document.outputs[node], None)
        self.view = self.window.view
        qtbot.waitUntil(lambda: self.window.isActiveWindow() and not self.view.host.unbuilt)
        self.rows = Stream(document.graph).run("type")["type"]

    def click(self, table, *cells):
        for at, cell in enumerate(cells):
            point = table.visualRect(table.model().index(*cell)).center()
            QTest.mouseClick(table.viewport(), LEFT, CTRL if at else Qt.KeyboardModifier(0), point)

    def generate(self, words, button=None):
        """What leaves the node that the menu's first line with these words makes."""
        menu = self.view.generate_menu
        QTest.mouseClick(button or self.view.generate_button, LEFT)
        self.qtbot.waitUntil(menu.isVisible)
        line = next(action for action in menu.actions() if words in action.text())
        QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(line).center())
        added = list(self.document.graph.nodes)[-1]
        assert self.document.graph.inputs(added) == ["type"]
        return Stream(self.document.graph).run(added)[added]

    def assert_keeps(self, words, wanted, button=None):
        assert 0 < wanted.sum() < len(wanted)
        expected = self.rows[wanted].reset_index(drop=True)
        pd.testing.assert_frame_equal(self.generate(words, button), expected)


@pytest.fixture
def read(qtbot, worker, tmp_path):
    table, documents = customers(200), []
    table.loc[1::9, ["visits", "spend"]] = None
    table.loc[2::11, "region"] = None
    table.loc[3::50, "age"] = 999
    table.loc[[7, 8, 9], "spend"] = [3000, 1100, 150]
    table.loc[9, "age"] = 400
    table.to_csv(tmp_path / "messy.csv", index=False)

    def read(node):
        documents.append(Document(worker, chain(tmp_path / "messy.csv", BLANKS, node)))
        return Reader(qtbot, documents[-1], node)

    yield read
    close_windows(documents[0])


def test_cells_of_a_table(read):
    reader = read("table")
    rows, grid = reader.rows, reader.view.page.rows.table
    reader.click(grid, (0, 2), (0, 4), (2, 2))
    like = (rows.region == rows.region[0]) & (rows.plan == rows.plan[0]) | rows.region.isna()
    reader.assert_keeps("for the rows with these values", like)
    reader.assert_keeps("drops the rows with these values", ~like)
    assert (reader.generate("Derive").Selected == "T").equals(like)
    reader.assert_keeps("for just these rows", rows.index.isin([0, 2]))
    assert list(reader.generate("keeps only")) == ["region", "plan"]
    assert list(reader.generate("drops these fields")) == ["age", "visits", "left", "spend"]
    filled = rows.assign(region=rows.region.fillna(rows.region.mode()[0]))
    pd.testing.assert_frame_equal(reader.generate("commonest"), filled)


def test_too_many_cells_are_explained_in_the_menu(read):
    reader = read("table")
    grid, menu = reader.view.page.rows.table, reader.view.generate_menu
    area = QItemSelection(grid.model().index(0, 0), grid.model().index(149, 5))
    grid.selectionModel().select(area, QItemSelectionModel.SelectionFlag.Select)
    QTest.mouseClick(reader.view.generate_button, LEFT)
    reader.qtbot.waitUntil(menu.isVisible)
    (refusal,) = (action for action in menu.actions() if not action.isEnabled())
    assert "at most 500 cells" in refusal.text()
    menu.close()


def test_cells_of_a_sorted_table(read):
    reader = read("table")
    rows, view = reader.rows, reader.view.page.rows
    view.sort_by((5, True))
    reader.click(view.table, (0, 5), (1, 5))
    reader.assert_keeps("drops just these rows", ~rows.index.isin([7, 8]))
    nulled = rows.assign(spend=rows.spend.mask(rows.spend > 1000))
    pd.testing.assert_frame_equal(reader.generate("these values null"), nulled)


def test_several_cells_of_a_matrix(read):
    reader = read("matrix")
    rows, heat = reader.rows, reader.view.findChild(HeatMapWidget)
    for cell in ((0, 0), (1, 1), (2, 1), (1, 1)):
        QTest.mouseClick(heat, LEFT, CTRL, heat.grid.cell(*cell).center())
    QTest.keyClick(heat, Qt.Key.Key_Right, CTRL)
    QTest.keyClick(heat, Qt.Key.Key_Space, CTRL)
    picked = (rows.region + " " + rows.plan).isin(["east basic", "south plus", "north senior"])
    reader.assert_keeps("for these rows", picked, reader.view.drawer.more_button)
    reader.assert_keeps("all the other rows", ~picked, reader.view.drawer.more_button)


def test_fields_and_outliers_of_an_audit(read):
    reader = read("data_audit")
    rows, (summary, quality) = reader.rows, reader.view.findChildren(TableWidget)
    valid = rows.assign(age=rows.age.mask(rows.age == 999))
    numbers = valid[["age", "visits", "spend"]]
    scores = ((numbers - numbers.mean()) / numbers.std()).abs()
    reader.assert_keeps("drops the rows with a missing value", valid.notna().all(axis=1))
    reader.assert_keeps("drops the rows with an extreme", ~(scores > 5).any(axis=1))

    reader.click(summary, (1, 0))
    reader.click(quality, (0, 0), (5, 0))
    far = (scores[["age", "spend"]] > 3).any(axis=1)
    reader.assert_keeps("for the rows with an outlier", far)
    reader.assert_keeps("drops the rows with an outlier", ~far)
    assert list(reader.generate("keeps only")) == ["age", "spend"]
    filled = valid.fillna(valid[["age", "spend"]].median())
    pd.testing.assert_frame_equal(reader.generate("median"), filled)

    reader.click(quality, (0, 0))
    limit = valid.age.mean() + 3 * valid.age.std()
    pulled = rows.age.astype(float).mask(scores.age > 3, limit)
    pd.testing.assert_series_equal(reader.generate("pulls").age, pulled)
    assert reader.generate("extremes null").age.isna().equals(scores.age > 3)
