"""What F1 opens: every node and CLEM function, with a search."""

from __future__ import annotations

import html
import re

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QFontDatabase, QKeySequence, QShortcut
from PySide6.QtWidgets import QDialog, QFrame, QListWidget, QListWidgetItem, QTextBrowser, QWidget

from ponkan.desktop.widgets.icons import node_icon
from ponkan.desktop.widgets.kit import SearchBox, column, fit_on_screen, row, varied
from ponkan.desktop.widgets.theme import colours
from ponkan.nodes.reference import Term, Topic, clem_topics, node_topics
from ponkan.streams.engine.registry import node_types
from ponkan.streams.language import _

_SIZE = QSize(980, 720)
_LIST_WIDTH = 250
_TOPIC = Qt.ItemDataRole.UserRole


def show_reference(parent: QWidget, type_id: str = "") -> ReferenceWindow:
    """At that node's entry, if one is named. Each window has one reference at most."""
    children = Qt.FindChildOption.FindDirectChildrenOnly
    window = parent.findChild(ReferenceWindow, options=children) or ReferenceWindow(parent)
    if type_id:
        window.turn_to(type_id)
    window.show()
    window.activateWindow()
    return window


class ReferenceWindow(QDialog):
    """A searchable list of nodes and CLEM topics, beside the chosen one's page."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._topics = {topic.id: topic for topic in [*node_topics(), *clem_topics()]}
        self.setWindowTitle(_("Node and CLEM Reference"))
        self.search = SearchBox(_("Search the reference"))
        self.search.setFixedWidth(_LIST_WIDTH)
        self.contents = QListWidget()
        self.contents.setAccessibleName(_("Contents"))
        self.contents.setProperty("role", "pane")
        self.contents.setFixedWidth(_LIST_WIDTH)
        self.contents.setIconSize(QSize(22, 22))
        self.page = QTextBrowser()
        self.page.setAccessibleName(self.windowTitle())
        self.page.setFrameShape(QFrame.Shape.NoFrame)
        self.page.document().setDocumentMargin(22)
        self.setLayout(
            row(column(self.search, self.contents), self.page, spacing=12, margins=(14, 14, 14, 14))
        )
        fit_on_screen(self, _SIZE)

        self.search.textChanged.connect(self._list)
        self.search.entered.connect(self.contents.setFocus)
        self.contents.currentItemChanged.connect(self._show)
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self.search.setFocus)
        self._list()

    @property
    def topic(self) -> Topic | None:
        item = self.contents.currentItem()
        return self._topics.get(item.data(_TOPIC)) if item else None

    def turn_to(self, type_id: str) -> None:
        self.search.clear()
        for item in map(self.contents.item, range(self.contents.count())):
            if item.data(_TOPIC) == type_id:
                self.contents.setCurrentItem(item)

    def _list(self) -> None:
        """The topics that match, turned to the first whose name does."""
        words, group = self.search.text().casefold().split(), ""
        self.contents.clear()
        found = {}
        for topic in self._topics.values():
            if not (_has(words, _names(topic), topic.help) or _matching(topic, words)):
                continue
            if topic.group != group:
                group = topic.group
                self._add_heading(group)
            found[topic] = item = QListWidgetItem(topic.title, self.contents)
            item.setData(_TOPIC, topic.id)
            item.setIcon(node_icon(topic.id if topic.id in node_types() else "derive"))
        if found:
            self.contents.setCurrentItem(found[max(found, key=lambda t: _has(words, _names(t)))])
        self._show()

    def _add_heading(self, text: str) -> None:
        heading = QListWidgetItem(text, self.contents)
        heading.setFont(varied(self.contents.font(), bold=True))
        heading.setFlags(Qt.ItemFlag.NoItemFlags)

    def _show(self) -> None:
        if not (topic := self.topic):
            self.page.setPlainText(_("Nothing matches. Try another word."))
            return
        words = self.search.text().casefold().split()
        terms = topic.terms if _has(words, _names(topic), topic.help) else _matching(topic, words)
        mono = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
        self.page.document().setDefaultStyleSheet(
            f"code {{ font-family: '{mono}'; color: {colours().accent} }}"
            f".facts {{ color: {colours().muted} }} p {{ margin: 14px 0 0 0 }}"
            "div { margin-top: 3px }"
        )
        type_id = f"<code>{html.escape(topic.id)}</code>" if topic.id in node_types() else ""
        self.page.setHtml(
            f"<h2>{html.escape(topic.title)}</h2><div>{html.escape(topic.help)} {type_id}</div>"
            + "".join(map(_as_html, terms))
        )


def _as_html(term: Term) -> str:
    title = f"<b>{html.escape(term.title)}</b> &nbsp;" if term.title else ""
    facts = re.sub("`(.+?)`", r"<code>\1</code>", html.escape(" · ".join(term.facts)))
    return (
        f"<p>{title}<code>{html.escape(term.written)}</code></p><div>{html.escape(term.help)}</div>"
        + (f"<div class='facts'>{facts}</div>" if facts else "")
    )


def _names(topic: Topic) -> str:
    """The English one too, since textbooks use it."""
    kind = node_types().get(topic.id)
    return f"{topic.title} {topic.id} {kind.title if kind else ''}"


def _matching(topic: Topic, words: list[str]) -> tuple[Term, ...]:
    names = _names(topic)
    return tuple(t for t in topic.terms if _has(words, names, t.title, t.written, t.help, *t.facts))


def _has(words: list[str], *texts: str) -> bool:
    text = " ".join(texts).casefold()
    return all(word in text for word in words)
