"""Where a stream's results dock: as tabs under its canvas, side by side, or afloat."""

from __future__ import annotations

from PySide6.QtCore import QEvent, QObject, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QResizeEvent
from PySide6.QtWidgets import (
    QApplication,
    QDockWidget,
    QMainWindow,
    QTabBar,
    QTabWidget,
    QWidget,
)

from ponkan.desktop.canvas.view import CanvasView
from ponkan.desktop.document import Document
from ponkan.desktop.reports.runs import RunsBar
from ponkan.desktop.widgets.kit import (
    Label,
    card,
    fit_on_screen,
    icon_button,
    row,
    shrinkable,
    tool_button,
    without_mnemonic,
)
from ponkan.streams.language import _

_BELOW = Qt.DockWidgetArea.BottomDockWidgetArea
_LEAST_CANVAS = 120
_AROUND_STREAM = 28
_MOST_CANVAS_SHARE = 0.4
_FLOATING = QSize(1000, 800)


class Desk(QMainWindow):
    """A canvas with results around it. It is part of a page, but only this class takes docks."""

    presented = Signal()

    def __init__(self, document: Document, canvas: CanvasView) -> None:
        super().__init__()
        self.setWindowFlags(Qt.WindowType.Widget)
        self.setProperty("role", "desk")
        self.document, self._canvas = document, canvas
        self.docks: list[ResultDock] = []
        self.setDockOptions(self.DockOption.AllowTabbedDocks | self.DockOption.AllowNestedDocks)
        self.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.setCentralWidget(canvas)
        canvas.setMinimumHeight(_LEAST_CANVAS)
        self._parts, self._stream_room = self._count_parts(), 0
        document.changed.connect(self._follow_branches)

    def dock_of(self, result: QWidget) -> ResultDock | None:
        return next((dock for dock in self.docks if dock.widget() is result), None)

    def present(self, result: QWidget, beside: bool = False) -> None:
        """Bring a result to the front. A new one gets a tab, or a place beside the tabs."""
        if (dock := self.dock_of(result)) is None:
            self.docks.append(dock := ResultDock(self, result))
            self.place(dock, beside)
        dock.raise_()
        self._follow_height()
        self.presented.emit()

    def place(self, dock: ResultDock, beside: bool = False) -> None:
        others = [each for each in self.docks if each is not dock and not each.isFloating()]
        dock.setFloating(False)
        self.removeDockWidget(dock)
        self.addDockWidget(_BELOW, dock, Qt.Orientation.Horizontal)
        if others and not beside:
            self.tabifyDockWidget(others[0], dock)
        dock.show()
        if not others:
            self._leave_room_for_stream(dock)
        elif beside:
            self.resizeDocks([others[0], dock], [self.width() // 2] * 2, Qt.Orientation.Horizontal)
        # Qt makes the tabs when it next lays the docks out.
        QTimer.singleShot(0, dock, dock.raise_)
        QTimer.singleShot(0, self, self._name_tabs)

    def toggle_beside(self, dock: ResultDock) -> None:
        self.place(dock, beside=dock.isFloating() or bool(self.tabifiedDockWidgets(dock)))

    def release(self, dock: ResultDock) -> None:
        if dock in self.docks:
            self.docks.remove(dock)
            if dock.isAncestorOf(self.window().focusWidget()):
                self._canvas.setFocus()
            self.removeDockWidget(dock)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Qt gives new height to the canvas, so each banner that came and went would cost room."""
        super().resizeEvent(event)
        grown = event.size().height() - event.oldSize().height()
        if grown > 0 and (below := self._below()):
            heights = [dock.height() + grown for dock in below]
            self.resizeDocks(below, heights, Qt.Orientation.Vertical)

    def _follow_branches(self) -> None:
        """A new branch gets room above the results, and gives it back when it goes."""
        before, self._parts = self._parts, self._count_parts()
        if before != self._parts:
            self._follow_height()

    def _follow_height(self) -> None:
        """Not at every move, which would shift the canvas under the pointer."""
        if self._below() and abs(self._room_for_stream() - self._stream_room) > _AROUND_STREAM:
            self._leave_room_for_stream(*self._below())

    def _count_parts(self) -> tuple[int, int]:
        return len(self.document.graph.nodes), len(self.document.graph.links)

    def _below(self) -> list[ResultDock]:
        return [d for d in self.docks if not d.isFloating() and self.dockWidgetArea(d) == _BELOW]

    def _room_for_stream(self) -> int:
        wanted = self._canvas.scene().itemsBoundingRect().height() + _AROUND_STREAM
        return round(min(wanted, self.height() * _MOST_CANVAS_SHARE))

    def _leave_room_for_stream(self, *docks: ResultDock) -> None:
        stream = self._canvas.scene().itemsBoundingRect()
        self._stream_room = self._room_for_stream()
        heights = [self.height() - self._stream_room] * len(docks)
        self.resizeDocks(docks, heights, Qt.Orientation.Vertical)
        QTimer.singleShot(0, self, lambda: self._canvas.reveal(stream))

    def _name_tabs(self) -> None:
        for tabs in self.findChildren(QTabBar, options=Qt.FindChildOption.FindDirectChildrenOnly):
            tabs.setAccessibleName(_("Results"))


def holds_focus() -> bool:
    """Whether the keyboard is in a docked or floating result."""
    widget = QApplication.focusWidget()
    while widget is not None and not isinstance(widget, ResultDock):
        widget = widget.parentWidget()
    return widget is not None


class ResultDock(QDockWidget):
    """Holds one result, takes its title, and closes with it."""

    def __init__(self, desk: Desk, result: QWidget) -> None:
        super().__init__(desk)
        self._desk = desk
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.title = shrinkable(Label(wrap=False))
        self.beside = tool_button(_("Side by Side"), "", lambda: desk.toggle_beside(self))
        self.afloat = tool_button(_("Float"), "", self._toggle_floating)
        self.dismiss = icon_button(_("Close"), "close", self.close)
        buttons = (self.beside, self.afloat, self.dismiss)
        # On a small screen, a line of their own would push the matrix out of sight.
        runs = [(each, 2) for each in result.findChildren(RunsBar)]
        bar = row((self.title, 1), *runs, *buttons, spacing=0, margins=(12, 0, 4, 0))
        self.setTitleBarWidget(card(bar, "dock-title"))
        self.setWidget(result)
        result.installEventFilter(self)
        self.topLevelChanged.connect(self._floated)
        desk.document.saved_changed.connect(self._retitle)
        self._retitle()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.WindowTitleChange:
            self._retitle()
        elif event.type() == QEvent.Type.Close:
            self.close()
        return False

    def closeEvent(self, event: QCloseEvent) -> None:
        self._desk.release(self)
        if result := self.widget():
            result.close()

    def _retitle(self) -> None:
        """The tab is short, since it stands under its stream's. The bar goes wherever it floats."""
        if result := self.widget():
            self.title.setText(f"{self._desk.document.title} · {result.windowTitle()}")
            tab = without_mnemonic(result.windowTitle())
            self.setWindowTitle(self.title.text() if self.isFloating() else tab)

    def _floated(self, is_floating: bool) -> None:
        self.afloat.setText(_("Dock") if is_floating else _("Float"))
        self.afloat.setAccessibleName(self.afloat.text())
        self._retitle()

    def _toggle_floating(self) -> None:
        if self.isFloating():
            self._desk.place(self)
        else:
            self.setFloating(True)
            fit_on_screen(self, _FLOATING)
            self.move(self.screen().availableGeometry().center() - self.rect().center())
