"""The main window: a tab for each stream, after the welcome page."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QPointF, QSize, Qt, QTimer, QUrl, Signal
from PySide6.QtGui import (
    QCloseEvent,
    QDesktopServices,
    QDragEnterEvent,
    QDragMoveEvent,
    QDropEvent,
    QGuiApplication,
    QPaintEvent,
    QUndoGroup,
)
from PySide6.QtWidgets import QFileDialog, QMainWindow, QStackedWidget, QTabBar

from ponkan.desktop.canvas.view import files_in
from ponkan.desktop.document import Document
from ponkan.desktop.reports.exporting import export_script, save_lab_report
from ponkan.desktop.widgets.icons import icon
from ponkan.desktop.widgets.kit import column, named, panel, tooltip, without_mnemonic
from ponkan.desktop.widgets.messages import Banner, choose_new_file, file_kinds
from ponkan.desktop.window import saving
from ponkan.desktop.window.background import draw
from ponkan.desktop.window.panes import EditingArea, Entry, StatusBar
from ponkan.desktop.window.stream_page import StreamPage
from ponkan.desktop.window.student import ask_student
from ponkan.desktop.window.welcome import Welcome
from ponkan.desktop.window.workspace import Workspace, is_stream_file
from ponkan.desktop.worker import file_jobs
from ponkan.nodes.lessons.example import Example
from ponkan.nodes.modeling.nugget import PMML_FILES, nugget_settings
from ponkan.streams.engine.registry import declared
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _

_LARGEST_FIRST_SIZE = QSize(1560, 980)
_SHARE_OF_SCREEN = 0.88
_FOLLOWING_MS = 50
_RELINKING_MS = 25
_LEAST_FOR_RESULTS = 700  # of height, for a stream with a confusion matrix under it


class MainWindow(QMainWindow):
    """Holds the tabs, and does what the File and Run menus ask. `Menus` adds those menus."""

    preference_chosen = Signal(str, str)  # a preference's key, and the value
    drawn = Signal()  # for the first time
    state_changed = Signal()  # which commands apply may have changed

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.pages: dict[Document, StreamPage] = {}  # in the order of their tabs
        self.histories = QUndoGroup(self)
        self.tabs = named(QTabBar(tabsClosable=True, expanding=False), _("Streams"))
        self.banner = Banner()
        self.welcome = Welcome(workspace.preferences)
        self.editing = EditingArea(workspace.preferences)
        self.status = StatusBar()
        self._stack = QStackedWidget()
        self._is_drawn = False
        self._following = QTimer(self, singleShot=True, interval=_FOLLOWING_MS)
        self._following.timeout.connect(self._follow)
        self._lay_out()
        self._connect()
        for document in workspace.documents:
            self._add_page(document)
        self._show_current()

    @property
    def page(self) -> StreamPage | None:
        """The current stream's, or None on the welcome page."""
        return [None, *self.pages.values()][self.tabs.currentIndex()]

    def show_document(self, document: Document) -> StreamPage:
        self.tabs.setCurrentIndex(list(self.pages).index(document) + 1)
        return self.pages[document]

    def turn_tab(self, step: int) -> None:
        self.tabs.setCurrentIndex((self.tabs.currentIndex() + step) % self.tabs.count())

    def new_stream(self, name: str = "") -> StreamPage:
        return self.show_document(self.workspace.new(name))

    def choose_files(self) -> None:
        from ponkan.streams.io.formats import FILE_TYPES

        foreign = [(reader.title, f"*{reader.suffix}") for reader in declared("STREAM_READERS")]
        filters = ";;".join(
            [_("All files") + " (*)", saving.stream_filter(), *file_kinds([*foreign, *FILE_TYPES])]
        )
        start = str(self.workspace.preferences.folder())
        self.open_files(
            QFileDialog.getOpenFileNames(self, _("Open Stream or Data"), start, filters)[0]
        )

    def open_files(self, files: Sequence[str | Path], place: QPointF | None = None) -> None:
        """Streams open in tabs. Data goes to `place` on the canvas, or else starts a stream."""
        self.banner.hide()
        paths = [Path(file).absolute() for file in files]
        models = list(filter(_is_model_file, paths))
        paths = [path for path in paths if path not in models]
        if data := [path for path in paths if not is_stream_file(path)]:
            page = self.page
            if page is None or (place is None and page.document.graph.nodes):
                page = self.new_stream(data[0].stem)
            self.workspace.preferences.add_recent(data[0])
            page.add_data(data, place)
        for path in models:
            (self.page or self.new_stream(path.stem)).import_model(path, place)
        for count, path in enumerate(path for path in paths if path not in data):
            if count:  # Each is quick, but a class's forty would add up to a stall.
                draw()
            with self._explaining():
                document = self.workspace.holding(path) or self.workspace.open(path)
                self.show_document(document).tell_of_opening()

    def choose_models(self) -> None:
        start, kinds = str(self.workspace.preferences.folder()), file_kinds([PMML_FILES])[0]
        self.open_files(QFileDialog.getOpenFileNames(self, _("Import PMML Model"), start, kinds)[0])

    def export_script(self) -> None:
        if self.page:
            export_script(self.page, self.page.document, self.page.banner.say)

    def save(self, anew: bool = False) -> None:
        with self._explaining():
            if self.page and saving.save(self, self.workspace, self.page.document, anew):
                self._tell_saved(self.page.document.stream.path)

    def pack(self) -> None:
        with self._explaining():
            page = self.page
            if page and (path := saving.choose_pack(self, self.workspace, page.document)):
                job = page.document.submit(file_jobs.pack, path, page.document.has_run_its_code)
                job.done.connect(self._tell_saved)
                job.failed.connect(self.banner.say)

    def save_lab_report(self) -> None:
        from ponkan.desktop.reports.view import FORMATS

        page = self.page
        if not page or not (student := ask_student(self, self.workspace.preferences)):
            return
        start = page.document.suggested_file(".docx", self.workspace.preferences.folder())
        kinds = file_kinds((FORMATS[e], f"*.{e}") for e in ("docx", "pdf", "html", "xlsx"))
        if path := choose_new_file(self, _("Save Lab Report"), start, kinds):
            job = save_lab_report(page.document, page.canvas.picture(), path, student)
            job.done.connect(self._offer_to_open)
            job.failed.connect(self.banner.say)

    def mark_folder(self) -> None:
        from ponkan.desktop.reports.view import FORMATS

        start = str(self.workspace.preferences.folder())
        if not (folder := QFileDialog.getExistingDirectory(self, _("Submissions"), start)):
            return
        kinds = file_kinds((FORMATS[e], f"*.{e}") for e in ("xlsx", "docx", "pdf", "html"))
        table = Path(folder) / f"{_('Submissions')}.xlsx"
        if path := choose_new_file(self, _("Save as"), table, kinds):
            worker, say = self.workspace.worker, self.banner.say
            data = [Path(file).parent for file in self.workspace.located.values()]
            job = worker.submit(file_jobs.mark, Path(folder), data, path, lane="stream")
            stop = _("Stop"), partial(worker.cancel, job, force=True)
            job.started.connect(lambda file: say(_("Reading “{file}”…", file=file), "info", stop))
            job.done.connect(self._offer_to_open)
            job.failed.connect(say)
            job.cancelled.connect(self.banner.hide)

    def close_stream(self, index: int | None = None) -> None:
        index = self.tabs.currentIndex() if index is None else index
        if index and self._may_close(document := list(self.pages)[index - 1]):
            self.workspace.remove(document)

    def trigger(self, command: str) -> None:
        if self.page:
            self.page.canvas.trigger(command)

    def run_all(self) -> None:
        if self.page:
            self.page.document.run()

    def stop(self) -> None:
        """The current stream if it is running, and otherwise those that are."""
        is_here = self.page and self.page.document.can_stop
        for document, page in self.pages.items():
            if page is self.page or not is_here:
                document.stop()

    def keep_best(self) -> None:
        for document in self.pages:
            document.stop_and_keep_best()

    def remember_geometry(self) -> None:
        geometry = bytes(self.saveGeometry().data()).hex()
        self.workspace.preferences.set("layout/window", geometry)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self._is_drawn:
            self._is_drawn = True
            self.drawn.emit()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not all(self._may_close(document) for document in list(self.pages)):
            event.ignore()
            return
        self.remember_geometry()
        for document in list(self.pages):
            self.workspace.remove(document)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        self.dragMoveEvent(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        # Never a move, after which a file manager would delete the file.
        event.setDropAction(Qt.DropAction.CopyAction)
        event.setAccepted(bool(files_in(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.open_files(files_in(event.mimeData()))

    def _lay_out(self) -> None:
        self.setWindowIcon(icon("ponkan"))
        self.setAcceptDrops(True)
        self.setStatusBar(self.status)
        self.tabs.addTab(icon("ponkan"), _("Welcome"))
        for side in QTabBar.ButtonPosition:
            self.tabs.setTabButton(0, side, None)
        self._stack.setProperty("role", "below-tabs")
        self._stack.addWidget(self.welcome)
        self._stack.addWidget(self.editing)
        self.setCentralWidget(panel(column(self.tabs, self.banner, (self._stack, 1), spacing=0)))
        geometry = self.workspace.preferences.get("layout/window", "")
        if not self.restoreGeometry(QByteArray.fromHex(geometry.encode())):
            room = self.screen().availableGeometry()
            self.resize((room.size() * _SHARE_OF_SCREEN).boundedTo(_LARGEST_FIRST_SIZE))
            self.move(room.center() - self.rect().center())
            if self.height() < _LEAST_FOR_RESULTS:
                self.setWindowState(Qt.WindowState.WindowMaximized)

    def _connect(self) -> None:
        self.workspace.added.connect(self._add_page)
        self.workspace.removed.connect(self._remove_page)
        self.workspace.autosave.failed.connect(self.banner.say)
        self.tabs.currentChanged.connect(self._show_current)
        self.tabs.tabCloseRequested.connect(self.close_stream)
        self.welcome.new_requested.connect(self.new_stream)
        self.welcome.browse_requested.connect(self.choose_files)
        self.welcome.file_chosen.connect(lambda path: self.open_files([path]))
        self.welcome.example_chosen.connect(self._open_example)
        self.editing.nodes.chosen.connect(lambda kind: self.page and self.page.canvas.append(kind))
        # So that Enter and Del go to the new node, and do not add another.
        self.editing.nodes.nodes.itemDoubleClicked.connect(
            lambda: self.page and self.page.setFocus()
        )
        self.editing.outputs.chosen.connect(lambda e: self.pages[e.document].show_output(e.node))
        self.editing.notes.chosen.connect(lambda e: self.pages[e.document].canvas.select([e.node]))
        self.editing.models.chosen.connect(lambda e: self.pages[e.document].browse(e.node))
        self.editing.models.command_chosen.connect(self._model_command)
        QGuiApplication.clipboard().dataChanged.connect(self.state_changed)

    def _add_page(self, document: Document) -> None:
        self.pages[document] = page = StreamPage(document, self.workspace.located)
        self.editing.pages.addWidget(page)
        self.histories.addStack(document.history)
        self.tabs.addTab("")
        page.message.connect(self.status.say)
        page.relinker.located.connect(self._relink_others)
        page.canvas.files_dropped.connect(self.open_files)
        page.canvas.selection_changed.connect(self.state_changed)
        document.status_changed.connect(self._follow_status)
        document.saved_changed.connect(self._follow)
        document.running_changed.connect(self._follow)
        self._follow()

    def _relink_others(self) -> None:
        """In turn, so that their answers do not all come at once."""
        for turn, page in enumerate(self.pages.values()):
            if page.relinker is not self.sender():
                QTimer.singleShot(turn * _RELINKING_MS, page, page.relinker.look)

    def _remove_page(self, document: Document) -> None:
        from ponkan.desktop.reports.windows import close_windows

        close_windows(document)
        self.histories.removeStack(document.history)
        index = list(self.pages).index(document) + 1
        page = self.pages.pop(document)
        self.tabs.removeTab(index)
        self.editing.pages.removeWidget(page)
        page.deleteLater()
        self._follow()

    def _show_current(self) -> None:
        page = self.page
        self._stack.setCurrentWidget(self.editing if page else self.welcome)
        for document, each in self.pages.items():
            document.history.setActive(each is page)
        if page:
            self.editing.pages.setCurrentWidget(page)
        (page or self.welcome).setFocus()
        self._follow()

    def _follow_status(self) -> None:
        """Many streams may change at once, and those out of sight are followed together."""
        if self.page and self.page.document is self.sender():
            self._follow()
        elif not self._following.isActive():
            self._following.start()

    def _follow(self) -> None:
        """Bring everything around the canvas up to date."""
        documents, page = list(self.pages), self.page
        for index, document in enumerate(documents, 1):
            text = without_mnemonic(document.title) + " •" * document.is_modified
            if text != self.tabs.tabText(index):
                self.tabs.setTabText(index, text)
            self.tabs.setTabToolTip(index, tooltip(str(document.stream.path or "")))
        self.setWindowTitle(f"{page.document.title}[*] — Ponkan" if page else "Ponkan")
        self.setWindowModified(page is not None and page.document.is_modified)
        if page:
            self.editing.outputs.follow(page.document)
            self.editing.notes.follow(page.document)
            self.editing.models.follow(documents)
            self.editing.count_entries()
        else:  # Out of sight, their entries would keep a closed stream in memory.
            for pane in (self.editing.outputs, self.editing.notes, self.editing.models):
                pane.show_entries([])
        self.status.follow(documents)
        self.state_changed.emit()

    def _tell_saved(self, path: object) -> None:
        self.banner.hide()
        self.status.say(_("Saved “{path}”.", path=path))

    def _offer_to_open(self, path: Path) -> None:
        self._tell_saved(path)
        offer = _("Open It"), lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(path))
        self.banner.say(_("Saved “{path}”.", path=path), "info", offer)

    def _open_example(self, example: Example) -> None:
        self.show_document(self.workspace.new(_(example.title), example.stream()))
        self.status.say(_("Press Run to see the result."))
        if example.steps and self.page:
            self.page.offer_steps(example.steps)

    def _model_command(self, command: str, entry: Entry) -> None:
        document, node = entry.document, entry.document.graph[entry.node]
        with self._explaining():
            if command != "add":
                document.pin(node.id, command == "pin")
            elif self.page:
                self.page.canvas.append("nugget", nugget_settings(node, document.steps[node.id]))

    def _may_close(self, document: Document) -> bool:
        if document.is_modified or document.is_running:
            self.show_document(document)
        with self._explaining():
            return saving.may_close(self, self.workspace, document)
        return False

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except StreamError as error:
            self.banner.say(str(error))


def _is_model_file(path: Path) -> bool:
    return f"*{path.suffix.lower()}" in PMML_FILES[1].split()
