"""What surrounds the canvas: the palette, the lists of outputs, models and notes, and status."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QMimeData, QSize, Qt, Signal
from PySide6.QtGui import QAction, QContextMenuEvent, QGuiApplication, QKeyEvent, QPaintEvent
from PySide6.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QSplitter,
    QStackedWidget,
    QStatusBar,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTabWidget,
    QToolButton,
)

from ponkan.desktop.canvas.clipboard import nugget_mime
from ponkan.desktop.canvas.items import wrapped
from ponkan.desktop.canvas.palette import Palette
from ponkan.desktop.document import Document, Output
from ponkan.desktop.widgets.icons import icon
from ponkan.desktop.widgets.kit import (
    ENTER_KEYS,
    Index,
    Label,
    ProgressBar,
    context_menu,
    paint_placeholder,
    tooltip,
)
from ponkan.desktop.window.workspace import Preferences
from ponkan.streams.language import _, current_language, headed
from ponkan.streams.node import is_model

_PALETTE_WIDTH = 260
_PANES_WIDTH = 270
_MOST_NOTES = 200
_LONGEST_NOTE = 400
_BESIDE_TEXT = 40  # an item's icon, Qt's margins and the padding in style.qss
_MESSAGE_MS = 8000
_BAR_EDGES = 5
_WIDEST_TEXT = 520


class EditingArea(QSplitter):
    """Where streams are built: the palette, the current stream's page and the panes."""

    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self._preferences = preferences
        self.nodes = Palette()
        self.pages = QStackedWidget()
        self.outputs, self.models, self.notes = OutputsPane(), ModelsPane(), NotesPane()
        self.managers, self._notes_tab = QTabWidget(), QTabWidget()
        self.managers.tabBar().setAccessibleName(_("Outputs and Models"))
        self.managers.addTab(self.outputs, "")
        self.managers.addTab(self.models, "")
        self._notes_tab.addTab(self.notes, "")
        self._notes_tab.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.panes = QSplitter(Qt.Orientation.Vertical)
        self.panes.setMinimumWidth(200)
        self.panes.addWidget(self.managers)
        self.panes.addWidget(self._notes_tab)
        for widget in (self.nodes, self.pages, self.panes):
            self.addWidget(widget)
        self.setStretchFactor(1, 1)
        self.count_entries()

        for name, splitter, sizes in (
            ("columns", self, [_PALETTE_WIDTH, 700, _PANES_WIDTH]),
            ("panes", self.panes, [240, 420]),
        ):
            splitter.setHandleWidth(1)
            splitter.setChildrenCollapsible(False)
            splitter.setSizes(preferences.get(f"layout/{name}", sizes))
            splitter.splitterMoved.connect(
                lambda _at, _index, name=name, splitter=splitter: preferences.set(
                    f"layout/{name}", splitter.sizes()
                )
            )

    def count_entries(self) -> None:
        for tabs, index, pane in (
            (self.managers, 0, self.outputs),
            (self.managers, 1, self.models),
            (self._notes_tab, 0, self.notes),
        ):
            tabs.setTabText(index, f"{pane.accessibleName()}  {pane.count() or ''}".strip())


@dataclass(frozen=True)
class Entry:
    """A line of a pane, and the node that it is about."""

    document: Document
    node: str
    icon: str
    text: str


class _Wrapper(QStyledItemDelegate):
    """Qt would cut off a run that has no place to break, such as a path or “甲”、“乙”、“丙”."""

    def __init__(self, pane: QListWidget) -> None:
        super().__init__(pane)
        self._pane = pane

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        width = self._pane.viewport().width() - _BESIDE_TEXT
        option.text = "\N{LINE SEPARATOR}".join(
            wrapped(option.text, option.font, width, _LONGEST_NOTE)
        )
        option.features &= ~QStyleOptionViewItem.ViewItemFeature.WrapText


class Pane(QListWidget):
    """A list of entries, which says what it is for while it is empty."""

    chosen = Signal(object)  # an Entry, by a click or Enter

    def __init__(self, name: str, when_empty: str) -> None:
        super().__init__()
        self.entries: list[Entry] = []
        self._when_empty = when_empty
        self.setAccessibleName(name)
        self.setAccessibleDescription(when_empty)
        self.setProperty("role", "pane")
        self.setIconSize(QSize(18, 18))
        self.setWordWrap(True)
        self.setItemDelegate(_Wrapper(self))
        self.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def show_entries(self, entries: list[Entry]) -> None:
        if entries == self.entries:
            return
        self.entries, row = entries, self.currentRow()
        self.clear()
        for entry in entries:
            is_long = len(entry.text) > _LONGEST_NOTE
            text = entry.text[:_LONGEST_NOTE] + "…" * is_long
            QListWidgetItem(icon(entry.icon), text, self).setToolTip(tooltip(entry.text))
        self.setCurrentRow(min(row, len(entries) - 1))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER_KEYS:
            self._choose()
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.entries:
            paint_placeholder(self, self._when_empty, 18)

    def _choose(self) -> None:
        if self.currentRow() >= 0:
            self.chosen.emit(self.entries[self.currentRow()])


class OutputsPane(Pane):
    """Lists the last report of each node in the current stream."""

    def __init__(self) -> None:
        super().__init__(_("Outputs"), _("Reports and tables appear here when you run a stream."))
        self.itemClicked.connect(self._choose)

    def follow(self, document: Document) -> None:
        entries = []
        for node, output in document.outputs.items():
            if node in document.graph.nodes:
                text = document.graph[node].name or _title_now(output)
                if document.status(node).state in ("outdated", "unfinished", "error"):
                    text = _("{name} (out of date)", name=text)
                entries.append(Entry(document, node, "report", text))
        self.show_entries(entries)


class ModelsPane(Pane):
    """Lists the models of every open stream, so that one can be dragged into another."""

    command_chosen = Signal(str, object)  # "pin", "unpin" or "add", and an Entry

    def __init__(self) -> None:
        super().__init__(
            _("Models"), _("Trained models appear here. Drag one into any stream to score with it.")
        )
        self.setDragDropMode(QListWidget.DragDropMode.DragOnly)
        self.itemDoubleClicked.connect(self._choose)

    def follow(self, documents: Sequence[Document]) -> None:
        self.show_entries(
            [
                Entry(
                    document,
                    node.id,
                    "pin" if node.pin else "gem",
                    f"{node.label}\n{_about_model(document, node.id)}",
                )
                for document in documents
                for node in document.graph.nodes.values()
                if is_model(node.kind) and document.steps[node.id].fitted
            ]
        )

    def mimeData(self, items: Sequence[QListWidgetItem]) -> QMimeData:
        entry = self.entries[self.row(items[0])]
        return nugget_mime(entry.document, entry.node)

    def supportedDropActions(self) -> Qt.DropAction:
        return Qt.DropAction.CopyAction

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.currentRow() < 0:
            return
        entry = self.entries[self.currentRow()]
        menu = context_menu(self)
        menu.addAction(_("Browse Model"), lambda: self.chosen.emit(entry))
        pin = ("unpin", _("Unpin Model")) if entry.icon == "pin" else ("pin", _("Pin Model"))
        for command, title in (pin, ("add", _("Add to This Stream"))):
            menu.addAction(title, partial(self.command_chosen.emit, command, entry))
        menu.popup(event.globalPos())


class NotesPane(Pane):
    """Lists the current stream's errors, warnings and notes, gravest first."""

    def __init__(self) -> None:
        super().__init__(_("Notes"), _("Whatever a run assumes, drops or repairs is listed here."))
        self.itemClicked.connect(self._choose)

    def follow(self, document: Document) -> None:
        entries = []
        sayers: dict[tuple[str, str], list[str]] = {}
        for node, step in document.steps.items():
            result = document.results.get(node)
            if result and result.key == step.key:
                notes, error = result.notes, step.error or result.error
            else:
                notes, error = step.fitted.notes if step.fitted else (), step.error
            is_unfinished = error and document.status(node).state == "unfinished"
            said = [("info" if is_unfinished else "error", error)] if error else []
            for level, text in [*said, *((note.level, note.text) for note in notes)]:
                sayers.setdefault((level, str(text)), []).append(node)
        for (level, text), nodes in sayers.items():
            # A routine note is told once. Each warning or error has a line that leads to its node.
            for group in [nodes] if level == "info" else [[node] for node in nodes]:
                labels = _(", ").join(map(document.graph.distinct_label, dict.fromkeys(group)))
                entries.append(Entry(document, group[0], level, headed(labels, text)))
        entries.sort(key=lambda entry: ("error", "warning", "info").index(entry.icon))
        self.show_entries(entries[:_MOST_NOTES])

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.currentRow() >= 0:
            text = self.entries[self.currentRow()].text
            menu = context_menu(self)
            menu.addAction(_("Copy"), lambda: QGuiApplication.clipboard().setText(text))
            menu.popup(event.globalPos())


def _title_now(output: Output) -> str:
    """A report in another language is made again only when it is opened."""
    if output.language == current_language():
        return output.title
    node = output.graph[output.node]
    kind = _(node.kind.title)
    return kind if node.label == kind else headed(kind, node.label)


def _about_model(document: Document, node: str) -> str:
    placed = document.graph[node]
    incoming = [placed.kind.roles(placed.settings, each) for each in document.steps[node].inputs]
    targets = [field.name for schema in incoming for field in schema.with_role("target")]
    return " · ".join([*targets, document.title])


class StatusBar(QStatusBar):
    """Says what is running, and offers Stop."""

    def __init__(self) -> None:
        super().__init__()
        self.setSizeGripEnabled(False)
        self.setContentsMargins(6, 0, 6, 0)
        self.activity = Label(role="muted", wrap=False)
        self.progress = ProgressBar()
        self.progress.setFixedWidth(160)
        self.keep_best, self.stop = QToolButton(), QToolButton()

        for widget in (self.activity, self.progress, self.keep_best, self.stop):
            self.addPermanentWidget(widget)
        self.follow([])

    def offer(self, stop: QAction, keep_best: QAction) -> None:
        """Give the two buttons their actions."""
        for tool, action in ((self.keep_best, keep_best), (self.stop, stop)):
            tool.setDefaultAction(action)
            tool.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)

        # The canvas must not change size when the buttons come and go.
        self.setFixedHeight(self.stop.sizeHint().height() + _BAR_EDGES)

    def say(self, text: str) -> None:
        self.showMessage(text, _MESSAGE_MS)

    def follow(self, documents: Sequence[Document]) -> None:
        is_running = any(document.is_running for document in documents)
        text, fraction = _("Starting…") if is_running else "", None
        for document in documents:
            for node, progress in document.at_work.items():
                name = document.graph[node].label if node in document.graph.nodes else node
                doing = progress.text or _("Running…")
                text, fraction = headed(name, doing), progress.fraction
        elide = Qt.TextElideMode.ElideMiddle
        self.activity.setText(self.fontMetrics().elidedText(text, elide, _WIDEST_TEXT))
        self.progress.show_fraction(fraction)
        self.progress.setVisible(bool(text))
        self.stop.setVisible(any(document.can_stop for document in documents))
        self.keep_best.setVisible(any(document.is_training for document in documents))
