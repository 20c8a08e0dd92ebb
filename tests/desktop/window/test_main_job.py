import subprocess
import sys
from itertools import pairwise

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QAbstractButton, QDialogButtonBox, QWidget

from ponkan.desktop.canvas.palette import TYPE_ID
from ponkan.desktop.dialogs.editors.grid import Grid
from ponkan.desktop.dialogs.node_dialog import NodeDialog
from ponkan.desktop.dialogs.quick_start import QuickStart
from ponkan.desktop.reports.view import ReportView
from ponkan.desktop.widgets.theme import colours
from ponkan.desktop.window.welcome import Card
from ponkan.streams.reports.blocks import Matrix, walk

LINE = ["source", "type", "partition", "neural_net", "analysis"]


def shown_matrices(user):
    user.wait(lambda: user.page.findChild(ReportView))
    assert [view.isVisible() for view in user.page.findChildren(ReportView)] == [True]
    report = user.document.outputs["analysis"].report
    return [block for block in walk(report.blocks) if isinstance(block, Matrix)]


def click_cell(user, grid, row, column):
    user.click(grid.viewport(), grid.visualRect(grid.model().index(row, column)).center())


def test_four_gestures_lead_from_a_file_to_a_confusion_matrix(user, data):
    user.drop(data, user.window)
    user.wait(lambda: user.page.findChild(QuickStart))
    offer = user.page.findChild(QuickStart)
    user.wait(lambda: offer.grid.model().rowCount() == 6)
    click_cell(user, offer.grid, 3, 1)
    user.click(offer.build)
    user.run()
    assert [node.type for node in user.document.graph.nodes.values()] == LINE
    assert user.window.windowTitle() == "customers[*] — Ponkan"
    assert len(shown_matrices(user)) == 2  # training and testing


def test_a_stream_built_by_mouse_is_saved_and_gives_its_report_again_untrained(user, data):
    user.click(user.window.welcome.new_button)
    canvas, palette = user.page.canvas, user.window.editing.nodes.nodes
    items = {palette.item(row).data(TYPE_ID): palette.item(row) for row in range(palette.count())}
    places = {kind: QPoint(90 + 150 * index, 250) for index, kind in enumerate(LINE)}
    for kind, place in places.items():
        # A drag in flight is the system's affair, and offscreen there is none.
        user.drop(palette.mimeData([items[kind]]), canvas.viewport(), place)

    def at(node):
        return canvas.mapFromScene(*user.document.graph[node].position)

    for start, end in pairwise(LINE):
        user.qtbot.mousePress(canvas.viewport(), Qt.MouseButton.MiddleButton, pos=at(start))
        user.qtbot.mouseMove(canvas.viewport(), at(end))
        user.qtbot.mouseRelease(canvas.viewport(), Qt.MouseButton.MiddleButton, pos=at(end))
    assert user.document.graph.links == tuple(pairwise(LINE))

    def dialog_of(node):
        user.qtbot.mouseDClick(canvas.viewport(), Qt.MouseButton.LeftButton, pos=at(node))
        return next(d for d in user.page.findChildren(NodeDialog) if d.isVisible())

    def press(dialog, text):
        user.click(next(b for b in dialog.findChildren(QAbstractButton) if b.text() == text))

    dialog = dialog_of("source")
    user.will_answer(data)
    press(dialog, "Browse…")
    user.wait(lambda: user.is_done_answering)
    press(dialog, "OK")
    dialog = dialog_of("type")
    grid = dialog.findChild(Grid)
    user.wait(lambda: grid.model().rowCount() == 6)
    click_cell(user, grid, 3, 0)
    press(dialog, "OK")
    user.run()
    first = shown_matrices(user)

    user.will_answer(data.with_name("by hand"))
    user.press("save")
    user.keys("Ctrl+W")
    user.window.workspace.worker.close()  # so that nothing can come from its cache
    cards = user.window.welcome.findChildren(Card)
    user.click(next(card for card in cards if card.accessibleName() == "by hand.ponkan"))
    assert user.document.status("neural_net").trained
    user.run()
    assert repr(shown_matrices(user)) == repr(first)
    assert not user.document.is_modified  # as it would be, had a model been trained


def test_an_example_opens_from_the_welcome_page_and_runs(user):
    user.click(user.window.welcome.findChild(Card))
    user.run()
    assert shown_matrices(user)
    user.click(user.page.desk.docks[0].dismiss)
    user.click_row(user.window.editing.outputs, 0)
    assert any(view.isVisible() for view in user.page.findChildren(ReportView))


def test_the_language_changes_around_the_same_work_and_is_remembered(user, start, saved):
    user.open(saved)
    user.page.canvas.select(["analysis"])
    user.keys("Del")
    before, document = user.window, user.document
    user.desktop.menus["language_zh_CN"].trigger()
    user.wait(lambda: user.window is not before)
    assert user.document is document
    assert user.desktop.menus["save"].text() == "保存"
    qt_buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
    assert qt_buttons.buttons()[0].text() == "取消"
    user.keys("Ctrl+Z")
    assert "analysis" in document.graph.nodes
    assert start().desktop.menus["language_zh_CN"].isChecked()


def test_theme_and_layout_are_remembered(user, start):
    user.press("new")
    user.keys("F8")
    user.desktop.menus["theme_dark"].trigger()
    user.wait(lambda: colours().is_dark)
    assert user.window.close()
    again = start()
    again.press("new")
    assert colours().is_dark
    assert again.window.editing.nodes.isVisible() and not again.window.editing.panes.isVisible()


def test_every_control_has_a_name_and_no_keys_are_used_twice(user, saved):
    user.open(saved)
    for widget in user.window.findChildren(QWidget):
        if widget.isVisible() and widget.focusPolicy() & Qt.FocusPolicy.TabFocus:
            named = widget.focusProxy() or widget
            text = named.text() if isinstance(named, QAbstractButton) else ""
            assert named.accessibleName() or text, named
    actions = [a for menu in user.window.menuBar().actions() for a in menu.menu().actions()]
    keys = [key.toString() for action in actions for key in action.shortcuts()]
    assert len(keys) == len(set(keys))


OPENING = """
import sys
from PySide6.QtWidgets import QApplication
from ponkan.desktop.app import Desktop
app = QApplication([])
desktop = Desktop(app, None)
desktop.window.new_stream()
print(*{"numpy", "networkx", "pandas", "pyarrow", "numba", "matplotlib"} & sys.modules.keys())
"""


def test_the_window_opens_without_heavy_libraries():
    done = subprocess.run([sys.executable, "-c", OPENING], capture_output=True, check=True)
    assert done.stdout.strip() == b""


def test_the_offered_method_is_remembered(user, data):
    for keys in ([Qt.Key.Key_Down], []):
        user.drop(data, user.window)
        user.wait(lambda: any(q.isVisible() for q in user.window.findChildren(QuickStart)))
        (offer,) = (q for q in user.window.findChildren(QuickStart) if q.isVisible())
        user.wait(lambda offer=offer: offer.grid.model().rowCount() == 6)
        for key in keys:
            user.qtbot.keyClick(offer.methods, key)
        click_cell(user, offer.grid, 3, 1)
        user.click(offer.build)
        *_others, net, _analysis = user.document.graph.nodes.values()
        assert net.settings.method == "bp"


def test_enter_edits_the_node_that_a_double_click_in_the_palette_added(user):
    user.keys("Ctrl+N")
    palette = user.window.editing.nodes.nodes
    user.click_row(palette, 0)
    place = palette.visualItemRect(palette.item(0)).center()
    user.qtbot.mouseDClick(palette.viewport(), Qt.MouseButton.LeftButton, pos=place)
    user.qtbot.keyClick(user.window.focusWidget(), Qt.Key.Key_Return)
    assert list(user.document.graph.nodes) == ["source"]
    user.page.findChild(NodeDialog).reject()
