"""The palette: the kinds of node, by tab or as a search finds them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QMimeData, QObject, QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QDrag, QFontMetrics, QKeyEvent, QPainter, QPalette
from PySide6.QtWidgets import (
    QButtonGroup,
    QFrame,
    QGridLayout,
    QListWidget,
    QListWidgetItem,
    QSizePolicy,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolButton,
    QWidget,
)

from ponkan.desktop.canvas.search import matches
from ponkan.desktop.widgets.icons import blend, node_icon
from ponkan.desktop.widgets.kit import (
    ENTER_KEYS,
    Index,
    Label,
    SearchBox,
    choice_button,
    column,
    panel,
    tooltip,
    varied,
)
from ponkan.desktop.widgets.theme import colours
from ponkan.streams.engine.registry import node_types
from ponkan.streams.language import _
from ponkan.streams.node import CATEGORY_NAMES, Node

_LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown, *ENTER_KEYS)
NODE_TYPE_MIME = "application/x-ponkan-node-type"
TYPE_ID = Qt.ItemDataRole.UserRole
_HELP = Qt.ItemDataRole.AccessibleDescriptionRole
_ICON, _SMALL_ICON, _PAD = 36, 28, 6
_TABS_ABREAST = 3
_SMALL = 0.88  # of the usual font
_TEXT_LEFT = _ICON + 2 * _PAD + 2
# The usual stream, in its order. Each is under its own category too.
_ESSENTIALS = ("source", "type", "partition", "neural_net", "analysis")


class Palette(QWidget):
    """A search box and tabs over a `NodeList`. With `offers`, one list of the kinds it accepts."""

    chosen = Signal(str)  # a type id

    def __init__(
        self, parent: QWidget | None = None, offers: Callable[[Node[Any]], bool] | None = None
    ) -> None:
        super().__init__(parent)
        kinds = [k for k in node_types().values() if not k.settings_type.holds_data()]
        kinds = [kind for kind in kinds if not offers or offers(kind)]
        self.setAccessibleName(_("Palette"))
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)
        self.search = SearchBox(_("Search nodes"))
        self.nodes = NodeList()
        essentials = [kind for id in _ESSENTIALS for kind in kinds if kind.type_id == id]
        self._kinds = kinds
        self._listed = list(dict.fromkeys([*essentials, *kinds])) if offers else essentials
        self._is_compact = False
        self.tabs: dict[str, QToolButton] = {}
        self._tab_bar = panel(QGridLayout() if offers else self._tab_grid(essentials))
        self._nothing = Label(_("No node matches. Try another word."), "muted")
        self._nothing.hide()

        parts = self.search, self._tab_bar, self._nothing, self.nodes
        self.setLayout(column(*parts, spacing=6, margins=(8, 8, 8, 4)))
        self.setFocusProxy(self.search)
        self.setMinimumWidth(220)
        self.search.installEventFilter(self)
        self.nodes.installEventFilter(self)
        self.search.textChanged.connect(self._filter)
        self.nodes.chosen.connect(self.chosen)
        self._filter("")

    @property
    def current_type(self) -> str:
        item = self.nodes.currentItem()
        return (item and item.data(TYPE_ID)) or ""

    def focus_search(self) -> None:
        self.search.setFocus(Qt.FocusReason.ShortcutFocusReason)
        self.search.selectAll()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The list is steered from the search box, so that typing and choosing are one gesture."""
        if not isinstance(event, QKeyEvent) or event.key() not in _LIST_KEYS:
            return False
        if event.type() == QEvent.Type.KeyPress:
            self.nodes.keyPressEvent(event)
        # Accepted as a ShortcutOverride too, or Enter would go to the window's menus.
        event.accept()
        return True

    def _tab_grid(self, essentials: list[Node[Any]]) -> QGridLayout:
        """In rows, since a side panel has no room for eight tabs in a line."""
        groups = {_("Essentials"): essentials}
        for category, name in CATEGORY_NAMES.items():
            groups[_(name)] = [kind for kind in self._kinds if kind.category == category]
        grid, group = QGridLayout(), QButtonGroup(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(1)
        for at, (name, kinds) in enumerate(groups.items()):
            tab = choice_button(group, name, partial(self._open_tab, kinds, at > 0), at == 0)
            tab.setProperty("role", "tab")
            tab.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            grid.addWidget(tab, *divmod(at, _TABS_ABREAST))
            self.tabs[name] = tab
        return grid

    def _open_tab(self, kinds: list[Node[Any]], is_compact: bool) -> None:
        self._listed, self._is_compact = kinds, is_compact
        self._filter("")

    def _filter(self, text: str) -> None:
        if text.strip():
            self.nodes.show_kinds(matches(self._kinds, text))
            self.nodes.setCurrentRow(0)
        else:
            self.nodes.show_kinds(self._listed, self._is_compact)
        self._tab_bar.setVisible(bool(self.tabs) and not text.strip())
        self._nothing.setVisible(not self.nodes.count())


class NodeList(QListWidget):
    """Kinds of node, to be chosen or dragged out: each with its line of help, or two abreast."""

    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(_("Nodes"))
        self.setItemDelegate(_Row(self))
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setWordWrap(True)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setDragDropMode(QListWidget.DragDropMode.DragOnly)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.itemDoubleClicked.connect(self.choose)

    def show_kinds(self, kinds: Sequence[Node[Any]], is_compact: bool = False) -> None:
        self.clear()
        self.setFlow(self.Flow.LeftToRight if is_compact else self.Flow.TopToBottom)
        self.setWrapping(is_compact)
        for kind in kinds:
            item = QListWidgetItem(node_icon(kind.type_id), _(kind.title), self)
            item.setData(TYPE_ID, kind.type_id)
            item.setData(_HELP, _(kind.help))
            item.setToolTip(tooltip(_(kind.help)) if is_compact else "")

    def choose(self, item: QListWidgetItem) -> None:
        self.chosen.emit(item.data(TYPE_ID))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in ENTER_KEYS:
            super().keyPressEvent(event)
        elif item := self.currentItem():
            self.choose(item)

    def mimeData(self, items: Sequence[QListWidgetItem]) -> QMimeData:
        mime = QMimeData()
        mime.setData(NODE_TYPE_MIME, items[0].data(TYPE_ID).encode())
        return mime

    def startDrag(self, actions: Qt.DropAction) -> None:
        item = self.currentItem()
        drag = QDrag(self)
        drag.setMimeData(self.mimeData([item]))
        drag.setPixmap(item.icon().pixmap(QSize(64, 64), self.devicePixelRatioF()))
        drag.setHotSpot(QPoint(32, 32))
        drag.exec(Qt.DropAction.CopyAction)


class _Row(QStyledItemDelegate):
    def __init__(self, view: NodeList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        width, line = self._view.viewport().width(), self._view.fontMetrics().height()
        if self._view.isWrapping():
            # Qt wraps as if a scroll bar were there.
            bar = self._view.style().pixelMetric(QStyle.PixelMetric.PM_ScrollBarExtent)
            room_for_both = self._view.width() - bar - 2
            two_lines = round(
                1.8 * QFontMetrics(varied(self._view.font(), _SMALL)).height()
            )  # set close
            return QSize(room_for_both // 2, max(_SMALL_ICON + 2, two_lines))
        room = QRect(0, 0, width - _TEXT_LEFT - _PAD, 1000)
        metrics = QFontMetrics(varied(self._view.font(), _SMALL))
        help = metrics.boundingRect(room, Qt.TextFlag.TextWordWrap, index.data(_HELP))
        return QSize(width, max(_ICON, line + help.height()) + 2 * _PAD)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        theme, rect, state = colours(), option.rect, option.state
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        if index == self._view.currentIndex() and (
            state & QStyle.StateFlag.State_Selected or self._view.hasFocus()
        ):
            painter.setBrush(QColor(theme.selection))
        elif state & QStyle.StateFlag.State_MouseOver:
            painter.setBrush(blend(theme.surface, theme.text, 0.06))
        else:
            painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRoundedRect(rect.adjusted(1, 1, -1, -1), 6, 6)
        (self._paint_compact if self._view.isWrapping() else self._paint_node)(painter, rect, index)
        painter.restore()

    def _paint_compact(self, painter: QPainter, rect: QRect, index: Index) -> None:
        square = QRect(rect.left() + 2, rect.top(), _SMALL_ICON, rect.height())
        node_icon(index.data(TYPE_ID)).paint(painter, square)
        painter.setPen(QColor(colours().text))
        painter.setFont(varied(self._view.font(), _SMALL))
        flags = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextWordWrap | Qt.TextFlag.TextDontClip
        painter.drawText(rect.adjusted(_SMALL_ICON + _PAD, 0, 0, 0), flags, index.data())

    def _paint_node(self, painter: QPainter, rect: QRect, index: Index) -> None:
        square = QRect(rect.left() + _PAD, rect.top() + _PAD, _ICON, _ICON)
        node_icon(index.data(TYPE_ID)).paint(painter, square)
        text = rect.adjusted(_TEXT_LEFT, _PAD, -_PAD, 0)
        painter.setPen(QColor(colours().text))
        painter.setFont(self._view.font())
        painter.drawText(text, Qt.TextFlag.TextSingleLine, index.data())
        painter.setPen(QColor(colours().muted))
        painter.setFont(varied(self._view.font(), _SMALL))
        below = text.adjusted(0, self._view.fontMetrics().height(), 0, 0)
        painter.drawText(below, Qt.TextFlag.TextWordWrap, index.data(_HELP))
