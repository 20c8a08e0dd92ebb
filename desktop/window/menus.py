"""The main window's menus and toolbar, and the Help menu's windows."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from importlib.metadata import version
from typing import cast

from PySide6.QtCore import QObject, QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QDialogButtonBox,
    QGridLayout,
    QMenu,
    QSizePolicy,
    QToolButton,
    QWidget,
)
from shiboken6 import isValid

from ponkan.desktop.canvas.commands import COMMANDS
from ponkan.desktop.reports.desk import holds_focus
from ponkan.desktop.widgets.icons import icon
from ponkan.desktop.widgets.kit import Label, open_dialog, without_mnemonic
from ponkan.desktop.widgets.messages import message_box
from ponkan.desktop.widgets.theme import TEXT_SIZES
from ponkan.desktop.window.main_window import MainWindow
from ponkan.streams.files import home
from ponkan.streams.language import LANGUAGES, _

Key = QKeySequence.StandardKey
_TOOLBAR = "new open save | undo redo | run stop | add preview tidy ~ lab_report"
_NEED_A_STREAM = ("save", "parameters", "save_as", "close", "search", "palette", "panes")
_COLUMNS = 3


class Menus(QObject):
    """Gives a main window its menus and toolbar, and holds every action by name."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._actions: dict[str, QAction] = {}
        bar = window.menuBar()
        self._file(bar.addMenu(_("&File")))
        self._edit(bar.addMenu(_("&Edit")))
        self._commands(bar.addMenu(_("&Node")), "node")
        self._run(bar.addMenu(_("&Run")))
        self._view(bar.addMenu(_("&View")))
        self._help(bar.addMenu(_("&Help")))
        self._toolbar()
        window.status.offer(self["stop"], self["keep_best"])
        window.state_changed.connect(self.update)
        shared = [
            *(command.id for command in COMMANDS.values() if command.menu != "run"),
            "close",
            "search",
        ]
        self._contexts = {self[name]: self[name].shortcutContext() for name in shared}
        cast(QApplication, QApplication.instance()).focusChanged.connect(self._share_keys)
        self.update()

    def __getitem__(self, name: str) -> QAction:
        return self._actions[name]

    def update(self) -> None:
        page = self._window.page
        for command in COMMANDS:
            self[command].setEnabled(page is not None and page.canvas.can(command))
        for name in _NEED_A_STREAM:
            self[name].setEnabled(page is not None)
        for name in ("run", "lab_report", "pack", "score", "script"):
            self[name].setEnabled(page is not None and bool(page.document.graph.nodes))
        documents = self._window.workspace.documents
        self["stop"].setEnabled(any(document.can_stop for document in documents))
        self["keep_best"].setEnabled(any(document.is_training for document in documents))

    def _share_keys(self) -> None:
        """In a result, Ctrl+C copies a table and Del deletes no node."""
        is_reading = holds_focus()
        for action, usual in self._contexts.items():
            if isValid(action):  # The focus also moves while the window is being destroyed.
                action.setShortcutContext(
                    Qt.ShortcutContext.WidgetShortcut if is_reading else usual
                )

    def _add(
        self,
        menu: QMenu,
        name: str,
        title: str,
        call: Callable[[], object],
        keys: str | Key = "",
        picture: str = "",
    ) -> QAction:
        self._actions[name] = action = menu.addAction(title)
        action.triggered.connect(lambda: call())
        action.setShortcut(QKeySequence(keys))
        if picture:
            action.setIcon(icon(picture))
        return action

    def _commands(self, menu: QMenu, group: str) -> None:
        menu.addSeparator()
        # Whether Paste can be used, for one, changes without any word from the canvas.
        menu.aboutToShow.connect(self.update)
        for command in (command for command in COMMANDS.values() if command.menu == group):
            if command.starts_group:
                menu.addSeparator()
            call = partial(self._window.trigger, command.id)
            action = self._add(
                menu, command.id, _(command.title), call, command.shortcut, command.icon
            )
            if command.shortcut in ("Return", "Del"):  # which mean something else in the panes
                action.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
                self._window.editing.pages.addAction(action)

    def _file(self, menu: QMenu) -> None:
        window = self._window
        self._add(menu, "new", _("New Stream"), window.new_stream, Key.New, "new")
        self._add(menu, "open", _("Open Stream or Data…"), window.choose_files, Key.Open, "open")
        recent = menu.addMenu(_("Open Recent"))
        menu.aboutToShow.connect(lambda: self._list_recent(recent))
        menu.addSeparator()
        self._add(menu, "save", _("Save"), window.save, Key.Save, "save")
        self._add(menu, "save_as", _("Save As…"), partial(window.save, True), "Ctrl+Shift+S")
        self._add(menu, "pack", _("Pack with Data…"), window.pack)
        self._add(menu, "lab_report", _("Save Lab Report…"), window.save_lab_report, "", "report")
        self._add(menu, "mark", _("Mark a Folder of Submissions…"), window.mark_folder)
        menu.addSeparator()
        self._add(menu, "import", _("Import PMML Model…"), window.choose_models)
        self._add(menu, "script", _("Export as Script…"), window.export_script)
        menu.addSeparator()
        self._add(menu, "close", _("Close Stream"), window.close_stream, "Ctrl+W")
        leave = self._add(menu, "quit", _("Quit"), window.close, "Ctrl+Q")
        leave.setMenuRole(QAction.MenuRole.QuitRole)

    def _list_recent(self, menu: QMenu) -> None:
        menu.clear()
        for path in self._window.workspace.preferences.recent():
            menu.addAction(without_mnemonic(str(path)), partial(self._window.open_files, [path]))
        menu.setEnabled(not menu.isEmpty())

    def _edit(self, menu: QMenu) -> None:
        histories = self._window.histories
        for name, action, keys in (
            ("undo", histories.createUndoAction(menu), ["Ctrl+Z"]),
            ("redo", histories.createRedoAction(menu), ["Ctrl+Shift+Z", "Ctrl+Y"]),
        ):
            action.setIcon(icon(name))
            action.setShortcuts([QKeySequence(key) for key in keys])
            menu.addAction(action)
            self._actions[name] = action
        self._commands(menu, "edit")
        menu.addSeparator()
        self._add(menu, "parameters", _("Stream Parameters…"), self._edit_parameters)

    def _edit_parameters(self) -> None:
        from ponkan.desktop.dialogs.parameters import ParametersDialog

        if page := self._window.page:
            open_dialog(ParametersDialog(page.document, self._window))

    def _run(self, menu: QMenu) -> None:
        window = self._window
        self._add(menu, "run", _("Run All"), window.run_all, "F5", "run").setIconText(_("Run"))
        self._commands(menu, "run")
        menu.addSeparator()
        self._add(menu, "stop", _("Stop"), window.stop, "Shift+F5", "stop")
        self._add(menu, "keep_best", _("Stop and Keep the Best"), window.keep_best)
        menu.addSeparator()
        self._add(menu, "score", _("Score New Data…"), self._score, "Ctrl+Shift+R")

    def _score(self) -> None:
        from ponkan.desktop.window.scoring import ScoreDialog

        if page := self._window.page:
            open_dialog(ScoreDialog(page.document, page.canvas.selected_nodes(), page.desk))

    def _view(self, menu: QMenu) -> None:
        window, editing = self._window, self._window.editing
        self._commands(menu, "view")
        menu.addSeparator()
        self._add(menu, "search", _("Search the Palette"), self._search, Key.Find, "search")
        self._toggle(menu, "palette", _("Palette"), "F7", editing.nodes)
        self._toggle(menu, "panes", _("Outputs, Models and Notes"), "F8", editing.panes)
        menu.addSeparator()
        for name, title, step, keys, usual in (
            ("next", _("Next Tab"), 1, "Ctrl+PgDown", Key.NextChild),
            ("back", _("Previous Tab"), -1, "Ctrl+PgUp", Key.PreviousChild),
        ):
            action = self._add(menu, name, title, partial(window.turn_tab, step))
            action.setShortcuts([QKeySequence(keys), QKeySequence(usual)])
        menu.addSeparator()
        system = {"system": _("Follow the System")}
        themes = {"light": _("Light"), "dark": _("Dark")}
        self._choice(menu.addMenu(_("Theme")), "theme", system | themes)
        sizes = {name: f"{scale:.0%}" for name, scale in TEXT_SIZES.items()}
        self._choice(menu.addMenu(_("Step-through Text Size")), "text_size", sizes)
        # In both languages, for whoever cannot read the one that is showing.
        self._choice(menu.addMenu("Language / 语言"), "language", system | LANGUAGES)

    def _search(self) -> None:
        self["palette"].setChecked(True)
        self._window.editing.nodes.focus_search()

    def _toggle(self, menu: QMenu, name: str, title: str, keys: str, widget: QWidget) -> None:
        preferences = self._window.workspace.preferences
        action = self._add(menu, name, title, lambda: None, keys)
        action.setCheckable(True)
        action.setChecked(True)
        action.toggled.connect(widget.setVisible)
        action.setChecked(preferences.get(f"layout/show_{name}", True))
        action.toggled.connect(partial(preferences.set, f"layout/show_{name}"))

    def _choice(self, menu: QMenu, key: str, titles: dict[str, str]) -> None:
        group = QActionGroup(menu)
        for value, title in titles.items():
            choose = partial(self._window.preference_chosen.emit, key, value)
            action = group.addAction(self._add(menu, f"{key}_{value}", title, choose))
            action.setCheckable(True)
            action.setChecked(self._window.workspace.preferences.get(key, "system") == value)

    def _help(self, menu: QMenu) -> None:
        window = self._window
        self._add(menu, "welcome", _("Welcome"), partial(window.tabs.setCurrentIndex, 0))
        reference = partial(explain_node, window)
        self._add(menu, "reference", _("Node and CLEM Reference"), reference, "F1", "help")
        shortcuts = partial(show_shortcuts, window, self._actions)
        self._add(menu, "keys", _("Keyboard Shortcuts"), shortcuts, "Shift+F1")
        about = self._add(menu, "about", _("About Ponkan"), partial(show_about, window))
        about.setMenuRole(QAction.MenuRole.AboutRole)

    def _toolbar(self) -> None:
        bar = self._window.addToolBar(_("Toolbar"))
        bar.setAccessibleName(_("Toolbar"))
        bar.setMovable(False)
        bar.setIconSize(QSize(20, 20))
        bar.toggleViewAction().setVisible(False)
        for name in _TOOLBAR.split():
            if name == "|":
                bar.addSeparator()
            elif name == "~":
                bar.addWidget(gap := QWidget())
                gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
            else:
                action = self[name]
                bar.addAction(action)
                # Undo's and Redo's own tooltips name the edit.
                if action.shortcuts() and name not in ("undo", "redo"):
                    keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
                    action.setToolTip(f"{action.text().rstrip('…')}  ({keys})")
        self.toolbar = bar
        for name in ("run", "add", "preview", "tidy", "lab_report"):
            button = bar.widgetForAction(self[name])
            assert isinstance(button, QToolButton)
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        bar.widgetForAction(self["run"]).setProperty("role", "primary")
        self["run"].setIconVisibleInMenu(False)
        self["run"].enabledChanged.connect(self._colour_run)
        self._colour_run(True)

    def _colour_run(self, is_enabled: bool) -> None:
        self["run"].setIcon(icon("run", "on_accent" if is_enabled else ""))


def explain_node(window: MainWindow) -> None:
    """Open the reference at the palette's entry if the focus is there, or at the selected node."""
    from ponkan.desktop.dialogs.reference import show_reference

    type_id, page, palette = "", window.page, window.editing.nodes
    if page and palette.isAncestorOf(window.focusWidget()) and palette.current_type:
        type_id = palette.current_type
    elif page and (selected := page.canvas.selected_nodes()):
        node = page.document.graph.nodes.get(selected[0])
        type_id = node.type if node else ""
    show_reference(window, type_id)


def show_shortcuts(parent: QWidget, actions: Mapping[str, QAction]) -> None:
    """List the keys of every action that has some."""
    dialog = QDialog(parent)
    dialog.setWindowTitle(_("Keyboard Shortcuts"))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    grid = QGridLayout(dialog)
    grid.setContentsMargins(24, 20, 24, 16)
    grid.setHorizontalSpacing(16)
    # The text of these two names the last edit.
    titles = {"undo": _("Undo"), "redo": _("Redo")}
    listed = [(name, action) for name, action in actions.items() if action.shortcuts()]
    rows = -(-len(listed) // _COLUMNS)
    for index, (name, action) in enumerate(listed):
        column, row = divmod(index, rows)
        keys = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        grid.addWidget(
            Label(titles.get(name, action.text()).rstrip("…"), wrap=False), row, 2 * column
        )
        grid.addWidget(Label(keys, "muted", wrap=False), row, 2 * column + 1)
        grid.setColumnMinimumWidth(2 * column + 1, 110)
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
    buttons.rejected.connect(dialog.reject)
    grid.addWidget(buttons, rows, 0, 1, -1)
    dialog.show()


def show_about(parent: QWidget) -> None:
    """Show the version, and the folder where Ponkan keeps its own files."""
    motto = _("Visual data mining, with neural networks you can see into.")
    folder = _("Preferences, autosaved streams and the log are kept in “{path}”.", path=home())
    box = message_box(parent, f"Ponkan {version('ponkan')}", f"{motto}\n\n{folder}")
    box.setWindowTitle(_("About Ponkan"))
    box.setIconPixmap(icon("ponkan").pixmap(64, 64))
    open_dialog(box)
