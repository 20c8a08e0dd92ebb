"""The first page: drop a data file, open an example, or go back to recent work."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtCore import QMargins, QRect, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QIcon, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import (
    QFrame,
    QGridLayout,
    QLabel,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from ponkan.desktop.widgets.icons import icon, node_icon
from ponkan.desktop.widgets.kit import (
    Label,
    button,
    card,
    column,
    empty,
    panel,
    row,
    tooltip,
    varied,
)
from ponkan.desktop.widgets.theme import colours
from ponkan.desktop.window.workspace import Preferences, is_stream_file
from ponkan.nodes.lessons.example import Example
from ponkan.nodes.lessons.examples import EXAMPLES
from ponkan.nodes.lessons.streams import LESSONS
from ponkan.streams.language import _

_WIDEST = 980
_MOST_RECENT = 6
_TEXT_MARGINS = QMargins(54, 12, 12, 6)


class Welcome(QScrollArea):
    """The page under the first tab. It only emits what was chosen."""

    new_requested = Signal()
    browse_requested = Signal()
    file_chosen = Signal(object)  # a Path
    example_chosen = Signal(object)  # an Example

    def __init__(self, preferences: Preferences) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName(_("Welcome"))
        self._preferences = preferences
        self._recent_heading = Label(_("Recent"), "heading", wrap=False)
        self._recent = QGridLayout()
        self._recent.setSpacing(10)
        content = QWidget(maximumWidth=_WIDEST)
        layout = QVBoxLayout(content)
        layout.setSpacing(10)
        layout.addStretch(1)
        layout.addLayout(self._masthead())
        layout.addSpacing(10)
        layout.addWidget(self._drop_zone())
        for heading, grid in (
            (Label(_("Examples"), "heading", wrap=False), self._examples(EXAMPLES)),
            (self._recent_heading, self._recent),
            (Label(_("Lessons"), "heading", wrap=False), self._examples(LESSONS)),
        ):
            layout.addSpacing(12)
            layout.addWidget(heading)
            layout.addLayout(grid)
        layout.addStretch(2)
        page = panel(row(content, margins=(24, 12, 24, 12)))
        for widget in (self, page):
            widget.setProperty("role", "page")
        self.setWidget(page)

    def showEvent(self, event: QShowEvent) -> None:
        empty(self._recent)
        paths = self._preferences.recent()[:_MOST_RECENT]
        self._recent_heading.setVisible(bool(paths))
        _arrange(self._recent, [self._file_card(path) for path in paths])

    def _masthead(self) -> QGridLayout:
        grid = QGridLayout()
        grid.setHorizontalSpacing(16)
        grid.setVerticalSpacing(0)
        grid.addWidget(QLabel(pixmap=icon("ponkan").pixmap(64, 64)), 0, 0, 2, 1)
        grid.addWidget(Label("Ponkan", "display", wrap=False), 0, 1)
        motto = _("Visual data mining, with neural networks you can see into.")
        grid.addWidget(Label(motto, "muted", wrap=False), 1, 1)
        grid.setColumnStretch(1, 1)
        return grid

    def _drop_zone(self) -> QFrame:
        self.open_button = button(_("Open Stream or Data…"), self.browse_requested.emit, "primary")
        self.new_button = button(_("New Stream"), self.new_requested.emit)
        hint = _("Pick the field to predict, and Ponkan builds a stream that is ready to run.")
        title, below = (
            Label(_("Drop a data file here"), "title", False),
            Label(hint, "muted", False),
        )
        for words in (title, below):
            words.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        buttons = row(
            None, self.open_button, self.new_button, None, spacing=6, margins=(0, 8, 0, 0)
        )
        return card(column(title, below, buttons, spacing=6, margins=(24, 26, 24, 26)), "drop")

    def _examples(self, examples: list[Example]) -> QGridLayout:
        grid = QGridLayout()
        grid.setSpacing(10)
        cards = []
        for example in examples:
            cards.append(
                Card(node_icon(example.icon), _(example.title), _(example.description), True)
            )
            cards[-1].clicked.connect(lambda *, e=example: self.example_chosen.emit(e))
        _arrange(grid, cards)
        return grid

    def _file_card(self, path: Path) -> Card:
        picture = icon("ponkan") if is_stream_file(path) else icon("table", "muted")
        made = Card(picture, path.name, str(path.parent), False)
        made.clicked.connect(lambda: self.file_chosen.emit(path))
        return made


class Card(QPushButton):
    """A button with a title and a detail, which wraps or is shortened."""

    def __init__(self, picture: QIcon, title: str, detail: str, wraps: bool) -> None:
        super().__init__()
        self.setAccessibleName(title)
        self.setAccessibleDescription(detail)
        self._picture, self._wraps = picture, wraps
        self.setToolTip(tooltip(detail))
        self.setProperty("role", "card")
        self.setAutoDefault(True)  # so that Enter presses it
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def heightForWidth(self, width: int) -> int:
        room = QRect(0, 0, width, 1000) - _TEXT_MARGINS
        flags = Qt.TextFlag.TextWordWrap if self._wraps else Qt.TextFlag.TextSingleLine
        detail = self.fontMetrics().boundingRect(room, flags, self.accessibleDescription())
        return 26 + self.fontMetrics().lineSpacing() + detail.height()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        line = self.fontMetrics().lineSpacing()
        area = self.rect() - _TEXT_MARGINS
        bold = varied(self.font(), bold=True)
        middle, detail = Qt.TextElideMode.ElideMiddle, self.accessibleDescription()
        if not self._wraps:
            detail = self.fontMetrics().elidedText(detail, middle, area.width())
        with QPainter(self) as painter:
            self._picture.paint(painter, QRect(13, 14, 30, 30))
            painter.setPen(QColor(colours().muted))
            painter.drawText(area.adjusted(0, line + 2, 0, 0), Qt.TextFlag.TextWordWrap, detail)
            painter.setPen(QColor(colours().text))
            painter.setFont(bold)
            title = QFontMetrics(bold).elidedText(self.accessibleName(), middle, area.width())
            painter.drawText(area, 0, title)


def _arrange(grid: QGridLayout, cards: list[Card]) -> None:
    for index, each in enumerate(cards):
        grid.addWidget(each, *divmod(index, 3))
    for at in range(3):
        grid.setColumnStretch(at, 1)
