"""After one step of a job, the window stands ready for the next."""

import pytest
from helpers import chain, customers, targets
from PySide6.QtCore import QPoint
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QApplication, QMenu, QStyle, QStyleOptionViewItem

from ponkan.desktop.reports.matrix import HeatMapWidget
from ponkan.desktop.reports.picking import accept
from ponkan.desktop.reports.windows import close_windows, open_report
from ponkan.desktop.window.panes import Entry
from ponkan.streams.reports.offers import Offer


def test_the_next_node_is_linked_to_the_one_that_a_report_generated(user, saved):
    user.open(saved)
    user.page.canvas.select(["source"])
    added = accept(user.document, "analysis", Offer("Old", "select", {"condition": "age > 60"}))
    export = user.page.canvas.append("export")
    assert user.document.graph.inputs(export) == [added]


def test_closed_reports_are_listed_in_the_new_language(user, saved):
    user.open(saved)
    user.run()
    user.wait(lambda: user.window.editing.outputs.entries)
    user.qtbot.wait(100)
    close_windows(user.document)
    before = user.window
    user.desktop.menus["language_zh_CN"].trigger()
    user.wait(lambda: user.window is not before and user.window.editing.outputs.entries)
    assert [entry.text for entry in user.window.editing.outputs.entries] == ["分析"]


def test_a_cell_says_when_it_counts_fewer_rows_than_it_shows(user, saved):
    user.open(saved)
    user.run()
    user.page.canvas.select(["net"])
    user.page.canvas.trigger("pin")
    user.document.set_settings("split", user.document.graph["split"].settings.but(seed=5))
    user.run()
    window = open_report(user.document, user.document.outputs["analysis"], user.page)
    user.wait(lambda: sum(m.isVisible() for m in window.findChildren(HeatMapWidget)) == 2)
    drawer, (training, testing) = window.view.drawer, window.view.page.findChildren(HeatMapWidget)

    user.click(training, training.grid.cell(0, 0).center())
    user.wait(lambda: drawer.pending.content)
    assert drawer.notice.isHidden()
    user.click(testing, testing.grid.cell(0, 0).center())
    user.wait(drawer.notice.isVisible)
    assert f"here as {testing.heat.matrix.counts[0][0]}," in drawer.notice.label.text()


@pytest.mark.parametrize("words", ["a bc def ghij k lm " * 9, "“D17”、" * 30, "C:_no_gaps" * 17])
def test_a_note_is_never_cut_short_and_can_be_copied(user, saved, words):
    user.open(saved)
    notes = user.window.editing.notes
    notes.show_entries([Entry(user.document, "net", "info", words[:n]) for n in range(20, 170)])
    for row in range(notes.count()):
        option = QStyleOptionViewItem()
        notes.initViewItemOption(option)
        notes.itemDelegate().initStyleOption(option, notes.model().index(row, 0))
        option.rect = notes.visualItemRect(notes.item(row))
        option.rect.setWidth(notes.viewport().width())  # as when it is painted
        style = notes.style()
        room = style.subElementRect(QStyle.SubElement.SE_ItemViewItemText, option, notes)
        margin = style.pixelMetric(QStyle.PixelMetric.PM_FocusFrameHMargin) + 1
        room.adjust(margin, 0, -margin, 0)
        needed = notes.fontMetrics().boundingRect(room, 0, "\n".join(option.text.splitlines()))
        assert needed.height() <= room.height() + 4
        assert needed.width() <= room.width() + 1
        assert "".join(option.text.split()) == "".join(notes.entries[row].text.split())

    notes.setCurrentRow(0)
    notes.contextMenuEvent(QContextMenuEvent(QContextMenuEvent.Reason.Mouse, QPoint(), QPoint()))
    menu = notes.findChild(QMenu)
    user.click(menu, menu.actionGeometry(menu.actions()[0]).center())
    assert QApplication.clipboard().text() == words[:20]


def test_a_routine_note_is_told_once_and_says_what_to_do(user, tmp_path):
    table = customers()
    table.loc[3, "age"] = None
    table.to_csv(tmp_path / "gap.csv", index=False)
    stream = chain(tmp_path / "gap.csv", targets("left"))
    for method in ("bp", "perceptron"):
        stream.add("neural_net", id=method, after="type", method=method, max_cycles=2)
    stream.save(tmp_path / "gap.ponkan")
    user.open(tmp_path / "gap.ponkan")
    user.run()
    notes = user.window.editing.notes
    user.wait(lambda: any("age (1)" in entry.text for entry in notes.entries))
    (told,) = (entry.text for entry in notes.entries if "age (1)" in entry.text)
    assert told.count("Neural Net") == 2 and "Nothing needs doing" in told


def test_a_generated_source_is_linked_to_nothing(user, saved):
    user.open(saved)
    added = accept(user.document, "analysis", Offer("More", "simulate"))
    assert not user.document.graph.inputs(added)
