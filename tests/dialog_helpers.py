"""Gestures that the tests of the dialogs share."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu

PLAIN = Qt.KeyboardModifier.NoModifier


def press(widget):
    QTest.mouseClick(widget, Qt.MouseButton.LeftButton)


def retype(line, text):
    line.setFocus()
    QTest.keyClick(line, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    QTest.keyClick(line, Qt.Key.Key_Backspace)
    QTest.keyClicks(line, text)


def index_of(grid, key, title):
    titles = [column.title for column in grid.columns]
    return grid.model().index(grid.keys.index(key), titles.index(title))


def cell(grid, key, title):
    return index_of(grid, key, title).data()


def click_cell(grid, key, title, modifier=PLAIN):
    index = index_of(grid, key, title)
    grid.scrollTo(index)
    place = grid.visualRect(index).center()
    QTest.mouseClick(grid.viewport(), Qt.MouseButton.LeftButton, modifier, place)


def pick(label):
    """Click an entry of the menu that is open."""
    menu = QApplication.activePopupWidget()
    assert isinstance(menu, QMenu)
    action = next(action for action in menu.actions() if action.text() == label)
    QTest.mouseClick(menu, Qt.MouseButton.LeftButton, PLAIN, menu.actionGeometry(action).center())


def choose(combo, label):
    """Step a combo box to an entry with the arrow keys."""
    steps = combo.findText(label) - combo.currentIndex()
    for _ in range(abs(steps)):
        QTest.keyClick(combo, Qt.Key.Key_Down if steps > 0 else Qt.Key.Key_Up)
    assert combo.currentText() == label
