import gc
import sys
from pathlib import Path

import pytest
from helpers import customers
from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDragMoveEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QListView, QMessageBox

from ponkan.desktop.app import Desktop
from ponkan.streams import Stream

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


class User:
    """Works a desktop with the mouse and keyboard."""

    def __init__(self, qtbot, desktop):
        self.qtbot, self.desktop = qtbot, desktop
        self.questions = []
        self._answers = []
        self._timer = QTimer(interval=10, timeout=self._answer)
        self._timer.start()

    @property
    def window(self):
        return self.desktop.window

    @property
    def page(self):
        return self.window.page

    @property
    def document(self):
        return self.page.document

    @property
    def is_done_answering(self):
        return not self._answers and not isinstance(QApplication.activeModalWidget(), QFileDialog)

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=90_000)

    def click(self, widget, *place):
        self.qtbot.mouseClick(widget, LEFT, PLAIN, *place)

    def click_row(self, view, row):
        self.click(view.viewport(), view.visualItemRect(view.item(row)).center())

    def press(self, tool):
        self.click(self.desktop.menus.toolbar.widgetForAction(self.desktop.menus[tool]))

    def keys(self, sequence):
        # Asked again and again, since a report may open meanwhile.
        window = self.window
        self.wait(lambda: window.activateWindow() or QApplication.activeWindow() is window)
        self.qtbot.keySequence(self.window, sequence)

    def run(self):
        self.press("run")
        self.wait(lambda: not self.document.is_running)
        self.settle()

    def settle(self):
        """Until the reports that are due have opened, and the panes and badges have caught up."""
        turns = []
        self.page._after_drawing(lambda: turns.append("after theirs"))
        self.wait(lambda: turns and not self.document._status_timer.isActive())

    def begin(self, path=None):
        """All of start-up, whose last step comes from another thread."""
        frozen = gc.get_freeze_count()
        self.desktop.begin(path)
        self.wait(lambda: gc.get_freeze_count() > frozen)

    def drop(self, what, widget, place=None):
        """Drop a path, or what was dragged."""
        if isinstance(what, Path):
            urls, what = [QUrl.fromLocalFile(what)], QMimeData()
            what.setUrls(urls)
        place = QPointF(place or QPoint(200, 200))
        rest = (Qt.DropAction.CopyAction, what, LEFT, PLAIN)
        QApplication.sendEvent(widget, QDragEnterEvent(place, *rest))
        QApplication.sendEvent(widget, QDragMoveEvent(place, *rest))
        QApplication.sendEvent(widget, QDropEvent(place, *rest))

    def open(self, path):
        self.drop(path, self.window)

    def will_answer(self, *answers):
        """A button's text for each question to come, or a path for a file dialog."""
        self._answers += answers

    def leave(self):
        self._timer.stop()
        assert not self._answers, "a question was expected"

    def _answer(self):
        box = QApplication.activeModalWidget()
        if isinstance(box, QMessageBox):
            self.questions.append(box.text().replace("\N{ZERO WIDTH SPACE}", ""))
            wanted = self._answers.pop(0) if self._answers else "Cancel"
            self.click(next(button for button in box.buttons() if button.text() == wanted))
        elif isinstance(box, QFileDialog) and not box.property("awaits_return"):
            if not self._answers:
                box.reject()
                return
            path = Path(self._answers.pop(0))
            if path.is_absolute():  # Qt may cut the text of a box with no focus to the file's name.
                box.setDirectory(str(path.parent))
            box.findChild(QListView, "listView").clearSelection()
            name = box.findChild(QLineEdit, "fileNameEdit")

            def press_return():
                box.setProperty("awaits_return", False)
                name.setText(str(path))
                box.accept()  # Under Wine, a press of the key is sometimes ignored.

            # Later, so that a question that it leads to is answered too. On Windows the next
            # tick may come first, and must not cancel the dialog.
            box.setProperty("awaits_return", True)
            QTimer.singleShot(0, box, press_return)


@pytest.fixture
def start(qtbot, qapp, worker):
    """Starts a desktop, and gives its user."""
    users, looks = [], (qapp.palette(), qapp.font(), qapp.styleSheet())
    interval = sys.getswitchinterval()

    def start(worker=worker):
        users.append(User(qtbot, Desktop(qapp, worker)))
        users[-1].window.showNormal()
        users[-1].window.resize(1400, 800)
        users[-1].wait(users[-1].window.windowHandle().isExposed)
        return users[-1]

    yield start
    gc.unfreeze()
    sys.setswitchinterval(interval)
    for user in users:
        for document in list(user.desktop.workspace.documents):
            user.desktop.workspace.remove(document)
        user.desktop.close()
        user.window.deleteLater()
        user.desktop.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    qapp.setPalette(looks[0])
    qapp.setFont(looks[1])
    qapp.setStyleSheet(looks[2])
    for user in users:
        user.leave()


@pytest.fixture
def user(start):
    return start()


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "work" / "customers.csv"
    path.parent.mkdir()
    customers(200).to_csv(path, index=False)
    return path


@pytest.fixture
def saved(data):
    """The five-node stream, untrained, in a file beside its data."""
    stream = Stream.new(data, "left")
    stream.set("net", method="bp", max_cycles=20)
    stream.save(data.with_suffix(".ponkan"))
    return stream.path


@pytest.fixture
def endless(saved):
    """The same, with a net that trains for minutes."""
    stream = Stream.load(saved)
    stream.set("net", hidden=[200, 200], max_cycles=100_000, holdout=0, persistence=0)
    stream.save()
    return saved
