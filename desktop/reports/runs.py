"""What a report is about, and how its run differs from the earlier ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from ponkan.desktop.document import Output
from ponkan.desktop.widgets.kit import (
    Label,
    popup_below,
    row,
    shrinkable,
    tool_button,
    tooltip,
    without_mnemonic,
)
from ponkan.streams.engine.graph import Placed
from ponkan.streams.engine.lab_report import setting_words
from ponkan.streams.language import _, headed
from ponkan.streams.node import is_model
from ponkan.streams.settings import describe_settings

_LONGEST_ENTRY = 90


def result_title(output: Output) -> str:
    """The node, and the models whose answers reach it."""
    models = [n.label for n in _behind(output).values() if is_model(n.kind) and n.id != output.node]
    return " · ".join(filter(None, [output.title, _(", ").join(models)]))


def changes(before: Output, after: Output) -> str:
    """What differs between two runs of a node, in words."""
    old, new = _behind(before), _behind(after)
    said = [_("{node} removed", node=old[node].label) for node in old if node not in new]
    for node, placed in new.items():
        if node not in old or old[node].type != placed.type:
            said.append(_("{node} added", node=placed.label))
        elif edits := list(_edits(old[node], placed)):
            said.append(headed(placed.label, _(", ").join(edits)))
    if not said and any(before.graph.inputs(n) != after.graph.inputs(n) for n in new):
        said.append(_("the links"))
    if before.graph.parameters != after.graph.parameters:
        said.append(_("Stream parameters"))
    return " · ".join(said) or _("the data or the trained model")


def _behind(output: Output) -> dict[str, Placed]:
    return {node: output.graph[node] for node in output.graph.order([output.node])}


def _edits(old: Placed, new: Placed) -> Iterator[str]:
    for info in describe_settings(type(new.settings)):
        was, now = getattr(old.settings, info.name), getattr(new.settings, info.name)
        if was != now:
            yield f"{_(info.title)} {setting_words(info, was)} → {setting_words(info, now)}"
    if old.pin != new.pin:
        yield _("Pin Model") if new.pin else _("Unpin Model")


class RunsBar(QWidget):
    """Says what changed since the run before, and offers the earlier runs."""

    def __init__(self, compare: Callable[[Output], object]) -> None:
        super().__init__()
        self._compare = compare
        self.label = shrinkable(Label(role="muted", wrap=False))
        self.menu = QMenu(self)
        self.button = tool_button(_("Earlier Runs"), "", self._offer)
        self.setLayout(row((self.label, 1), self.button, margins=(12, 0, 0, 0)))
        self.hide()

    def follow(self, output: Output, earlier: list[Output]) -> None:
        self.setHidden(not earlier)
        self.menu.clear()
        for each in earlier:
            text = f"{each.made:%H:%M:%S}  {changes(each, output)}"
            entry = text[:_LONGEST_ENTRY] + "…" * (len(text) > _LONGEST_ENTRY)
            self.menu.addAction(without_mnemonic(entry), partial(self._compare, each))
        if earlier:
            self.label.setText(headed(_("Changed"), changes(earlier[0], output)))
            self.label.setToolTip(tooltip(self.label.text()))

    def _offer(self) -> None:
        popup_below(self.menu, self.button)
