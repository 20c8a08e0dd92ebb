import pytest
from helpers import chain, shared, targets
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QPushButton, QToolButton

from ponkan.desktop.document import Document
from ponkan.desktop.reports.registry import Host
from ponkan.desktop.reports.tree import TreeView, TreeWidget
from ponkan.desktop.reports.windows import close_windows, open_model
from ponkan.streams.reports.tree import Branch, Tree

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def view(qtbot, worker):
    """A root, a leaf on its left, and on its right a split into two leaves."""
    shape = [(-1, "", "age"), (0, "≤ 30", ""), (0, "> 30", "town"), (2, "≠ A", ""), (2, "= A", "")]
    branches = [Branch(up, way, "yes", "9 rows", asks, 9, [9], clem=way) for up, way, asks in shape]
    widget = TreeWidget(Tree(branches, ["yes"]), Host(worker))
    qtbot.addWidget(widget)
    widget.resize(1000, 500)
    widget.show()
    yield widget.view


def middle(view, at):
    return view.box_of(at).center().toPoint()


def test_a_click_on_its_question_folds_a_box_where_it_stands_and_a_drag_only_moves(qtbot, view):
    place = middle(view, 2)
    qtbot.mouseClick(view, LEFT, pos=place)
    assert view.parent().workings.isVisible() and len(view.places) == 5
    qtbot.mouseClick(view, LEFT, pos=place + QPoint(0, 36))
    assert set(view.places) == {0, 1, 2} and middle(view, 2) == place
    qtbot.mousePress(view, LEFT, pos=place)
    qtbot.mouseMove(view, place + QPoint(40, 10))
    qtbot.mouseRelease(view, LEFT, pos=place + QPoint(40, 10))
    assert set(view.places) == {0, 1, 2} and middle(view, 2) == place + QPoint(40, 10)


def test_the_keyboard_walks_folds_and_zooms_and_a_button_shows_it_all(qtbot, view):
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Right, Qt.Key.Key_Space):
        qtbot.keyClick(view, key)
    assert 3 not in view.places
    for key in (Qt.Key.Key_Down, *[Qt.Key.Key_Plus] * 4):
        qtbot.keyClick(view, key)
    assert view.accessibleDescription().startswith("age > 30\ntown ≠ A")
    assert not view.rect().contains(middle(view, 0))
    qtbot.mouseClick(view.parent().findChildren(QToolButton)[-1], LEFT)
    assert all(view.rect().contains(view.box_of(at).toRect()) for at in range(5))


def test_a_trained_trees_browser_draws_it(qtbot, worker, data_file):
    document = Document(worker, chain(data_file, targets("plan"), "decision_tree"))
    with qtbot.waitSignal(document.run().done, timeout=120_000):
        pass
    window = open_model(document, "decision_tree", None)
    qtbot.waitUntil(
        lambda: any(w.isVisible() for w in window.findChildren(TreeView)), timeout=60_000
    )
    assert window.findChild(TreeView).tree.branches[0].question == "age"
    close_windows(document)


def test_drugs_tree_shows_whole_and_a_node_gives_its_figures_and_its_rows(qtbot, worker):
    document = Document(worker, chain(shared("tables/drug1n.csv"), targets("Drug"), "c5"))
    with qtbot.waitSignal(document.run().done, timeout=120_000):
        pass
    window = open_model(document, "c5", None)
    window.resize(1080, 700)
    qtbot.waitUntil(
        lambda: any(w.isVisible() for w in window.findChildren(TreeView)), timeout=60_000
    )
    widget = window.findChild(TreeWidget)
    view = widget.view
    qtbot.waitUntil(view.isVisible)
    assert len(view.places) == 19
    assert all(view.rect().contains(view.box_of(at).toRect()) for at in view.places)
    qtbot.mouseClick(view, LEFT, pos=middle(view, 1))
    widget.workings.findChildren(QPushButton)[0].click()
    assert len(document.stream.run("select")["select"]) == view.tree.branches[1].rows == 115
    close_windows(document)
