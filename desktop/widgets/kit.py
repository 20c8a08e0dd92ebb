"""The labels, buttons and layouts from which every window is built."""

from __future__ import annotations

import html
from collections.abc import Callable, Iterable
from typing import TypeVar

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPoint, QSize, Qt, Signal
from PySide6.QtGui import (
    QAction,
    QColor,
    QFont,
    QFontDatabase,
    QFontInfo,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPalette,
    QWheelEvent,
)
from PySide6.QtWidgets import (
    QAbstractScrollArea,
    QBoxLayout,
    QButtonGroup,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QFrame,
    QLabel,
    QLayout,
    QLineEdit,
    QMenu,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from ponkan.desktop.widgets.icons import icon
from ponkan.desktop.widgets.theme import colours
from ponkan.streams.language import _

W = TypeVar("W", bound=QWidget)
Index = QModelIndex | QPersistentModelIndex
Margins = tuple[int, int, int, int]  # left, top, right and bottom
# A part of a row or column. None is a gap that stretches, and a number is a share of spare room.
Item = QWidget | QLayout | tuple[QWidget | QLayout, int] | None

ENTER_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
ADD_TO_SELECTION = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier
# Each arrow key's step, across and down.
ARROWS: dict[int, tuple[int, int]] = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}
_LONGEST_UNWRAPPED = 70
_PROGRESS_STEPS = 1000


class Label(QLabel):
    """Plain text, so that a field's name is never read as markup. `role` is a look in style.qss."""

    def __init__(self, text: str = "", role: str = "", wrap: bool = True) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
        self.setText(text)
        self.setProperty("role", role)


class Paragraph(Label):
    """A label whose text can be selected and copied."""

    def __init__(self, text: str = "", role: str = "", wrap: bool = True) -> None:
        super().__init__(text, role, wrap)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)


class Message(Label):
    """A label that is hidden while it has nothing to say."""

    def __init__(self, text: str = "", role: str = "", wrap: bool = True) -> None:
        super().__init__(text, role, wrap)
        if not text:
            self.hide()

    def say(self, text: str, role: str | None = None) -> None:
        self.setText(text)
        self.setVisible(bool(text))
        if role is not None:
            set_role(self, role)


class Combo(QComboBox):
    """Lets the wheel scroll the form, rather than change a setting in passing."""

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(10)
        self.setMaxVisibleItems(16)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class SearchBox(QLineEdit):
    """A box for narrowing a list, of fields unless `prompt` says otherwise."""

    entered = Signal()  # Enter or Down, which go on to the results and leave the dialog open

    def __init__(self, prompt: str = "") -> None:
        super().__init__(placeholderText=prompt or _("Search fields"), clearButtonEnabled=True)
        self.setAccessibleName(self.placeholderText())
        self.addAction(icon("search"), self.ActionPosition.LeadingPosition)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (*ENTER_KEYS, Qt.Key.Key_Down):
            self.entered.emit()
        else:
            super().keyPressEvent(event)


class ProgressBar(QProgressBar):
    """A thin bar with no figures on it."""

    def __init__(self) -> None:
        super().__init__(textVisible=False)
        self.setAccessibleName(_("Progress"))

    def show_fraction(self, fraction: float | None) -> None:
        """None is work of unknown length."""
        self.setMaximum(0 if fraction is None else _PROGRESS_STEPS)
        self.setValue(round((fraction or 0) * _PROGRESS_STEPS))


def set_role(widget: QWidget, role: str) -> None:
    """Give another of the looks in style.qss to a widget that may be showing."""
    if role != widget.property("role"):
        widget.setProperty("role", role)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def button(text: str, clicked: Callable[[], object] | None = None, role: str = "") -> QPushButton:
    """A push button. The role "primary" gives it the accent colour."""
    made = named(QPushButton(text), text)
    made.setProperty("role", role)
    if clicked:
        made.clicked.connect(lambda: clicked())
    return made


def dialog_buttons(
    dialog: QDialog, ok: QPushButton, cancel: QPushButton | None = None
) -> QDialogButtonBox:
    """Buttons that accept and reject a dialog, in the order that the system prefers."""
    box = QDialogButtonBox()
    box.addButton(ok, box.ButtonRole.AcceptRole)
    box.addButton(cancel or button(_("Cancel")), box.ButtonRole.RejectRole)
    box.accepted.connect(dialog.accept)
    box.rejected.connect(dialog.reject)
    return box


def dialog_column(dialog: QDialog, subtitle: str, *items: Item) -> QBoxLayout:
    """A dialog's layout: its window's title and a line about it, over these items."""
    heading = column(Label(dialog.windowTitle(), "title"), Paragraph(subtitle, "muted"), spacing=2)
    return column(heading, *items, spacing=14, margins=(20, 16, 20, 14))


def open_dialog(dialog: QDialog) -> None:
    """Show a dialog without waiting for it, and delete it when it closes."""
    dialog.finished.connect(dialog.deleteLater)
    dialog.open()


def breakable(text: str) -> str:
    """The text, in which a Windows path can wrap after any backslash."""
    return text.replace("\\", "\\\N{ZERO WIDTH SPACE}")


def tooltip(text: str) -> str:
    """Markup that shows a text as typed, since Qt takes for markup whatever looks like it."""
    is_short = all(len(line) <= _LONGEST_UNWRAPPED for line in text.splitlines())
    wrapping = "pre" if is_short else "pre-wrap"
    return text and f"<div style='white-space: {wrapping}'>{html.escape(text)}</div>"


def row(*items: Item, spacing: int = 8, margins: Margins = (0, 0, 0, 0)) -> QBoxLayout:
    """A layout with these items side by side."""
    return _box(QBoxLayout.Direction.LeftToRight, items, spacing, margins)


def column(*items: Item, spacing: int = 8, margins: Margins = (0, 0, 0, 0)) -> QBoxLayout:
    """A layout with these items one under another."""
    return _box(QBoxLayout.Direction.TopToBottom, items, spacing, margins)


def _box(
    direction: QBoxLayout.Direction, items: Iterable[Item], spacing: int, margins: Margins
) -> QBoxLayout:
    layout = QBoxLayout(direction)
    layout.setContentsMargins(*margins)
    layout.setSpacing(spacing)
    for item in items:
        part, share = item if isinstance(item, tuple) else (item, 0)
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part, share)
        else:
            layout.addWidget(part, share)
    return layout


def panel(layout: QLayout, parent: QWidget | None = None) -> QWidget:
    """A bare widget that holds a layout."""
    made = QWidget(parent)
    made.setLayout(layout)
    return made


def scroll_area(content: QWidget, parent: QWidget | None = None) -> QScrollArea:
    """A frameless area in which a widget takes the whole width, and scrolls."""
    area = QScrollArea(parent, widgetResizable=True)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setWidget(content)
    return area


def empty(layout: QLayout) -> None:
    """Delete the widgets in a layout."""
    while (item := layout.takeAt(0)) and (widget := item.widget()):
        widget.hide()
        widget.deleteLater()


def card(layout: QLayout, role: str = "card") -> QFrame:
    """A rounded frame that holds a layout."""
    made = QFrame()
    made.setProperty("role", role)
    made.setLayout(layout)
    return made


def context_menu(parent: QWidget) -> QMenu:
    """A menu that is deleted when it closes."""
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return menu


def popup_below(menu: QMenu, widget: QWidget) -> None:
    """Drop a menu from a button, without the wait of `QToolButton.showMenu`."""
    menu.popup(widget.mapToGlobal(widget.rect().bottomLeft()))


def form_layout(parent: QWidget | None = None) -> QFormLayout:
    """Titles beside controls that take the spare width, as on every system but macOS."""
    layout = QFormLayout(parent)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    return layout


def shrinkable(widget: W) -> W:
    """Let a widget be cut short, so that a long text cannot widen its window."""
    widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return widget


def paint_placeholder(view: QAbstractScrollArea, text: str, margin: int) -> None:
    """From the `paintEvent` of an empty list: say in its middle why it is empty."""
    with QPainter(view.viewport()) as painter:
        painter.setPen(QColor(colours().muted))
        flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
        painter.drawText(view.viewport().rect().adjusted(margin, 0, -margin, 0), flags, text)


def fit_on_screen(window: QWidget, size: QSize) -> None:
    """Give a window this size, or as much of it as the screen has room for."""
    window.resize(size.boundedTo(window.screen().availableSize() * 0.92))


def divider() -> QWidget:
    """A thin line across a window."""
    line = QWidget()
    line.setFixedHeight(1)
    line.setBackgroundRole(QPalette.ColorRole.Mid)
    line.setAutoFillBackground(True)
    return line


def tool_button(text: str, icon_name: str, clicked: Callable[[], object]) -> QToolButton:
    """A flat button for a bar of tools, with an icon if one is named."""
    made = named(QToolButton(autoRaise=True), text)
    made.setText(text)
    made.setIconSize(QSize(18, 18))
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if icon_name:
        made.setIcon(icon(icon_name))
        made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    made.clicked.connect(lambda: clicked())
    return made


def icon_button(text: str, icon_name: str, clicked: Callable[[], object]) -> QToolButton:
    """A flat button that shows only its icon, and has its text for a tooltip."""
    made = tool_button(text, icon_name, clicked)
    made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonIconOnly)
    made.setToolTip(text)
    return made


def choice_button(
    group: QButtonGroup, text: str, clicked: Callable[[], object], is_chosen: bool = False
) -> QToolButton:
    """One of a group of flat buttons, of which one stays down."""
    made = tool_button(text, "", clicked)
    made.setCheckable(True)
    made.setChecked(is_chosen)
    group.addButton(made)
    return made


def add_command(
    widget: QWidget, text: str, do: Callable[[], object], keys: QKeySequence.StandardKey | str = ""
) -> QAction:
    """A line of the widget's context menu, whose keys work while it has the focus."""
    action = QAction(text, widget, shortcutContext=Qt.ShortcutContext.WidgetShortcut)
    action.setShortcut(QKeySequence(keys))
    action.triggered.connect(lambda: do())
    widget.addAction(action)
    widget.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
    return action


def varied(font: QFont, scale: float = 1.0, bold: bool = False) -> QFont:
    """A copy of a font in another size or weight."""
    changed = QFont(font)
    if font.pointSizeF() > 0:
        changed.setPointSizeF(font.pointSizeF() * scale)
    else:
        changed.setPixelSize(round(font.pixelSize() * scale))
    # Not demi-bold, which Qt does not imitate in the Chinese fonts that have one weight.
    changed.setBold(bold)
    return changed


def fixed_font(usual: QFont) -> QFont:
    """The system's font for code, at the usual one's size and with its Chinese faces."""
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setFamilies([QFontInfo(font).family(), *usual.families()[1:]])
    font.setPointSizeF(usual.pointSizeF())
    return font


def scroll_to(widget: QWidget, point: QPoint) -> None:
    """Bring all of a widget into sight on its page if it fits, and this point of it in any case."""
    page: QWidget | None = widget
    while page is not None and not isinstance(page, QScrollArea):
        page = page.parentWidget()
    if page is not None and (content := page.widget()):
        if widget.height() < page.viewport().height():
            page.ensureWidgetVisible(widget, 0, 0)
        point = widget.mapTo(content, point)
        page.ensureVisible(point.x(), point.y(), 50, 60)


def named(widget: W, name: str) -> W:
    """Give a widget the name that a screen reader says, and return it."""
    widget.setAccessibleName(name)
    return widget


def without_mnemonic(text: str) -> str:
    """The text for a menu, tab or button, where a lone & would mark a shortcut."""
    return text.replace("&", "&&")
