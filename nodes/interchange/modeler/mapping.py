"""The terms in which a class of Modeler's is mapped to a node of ours."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ponkan.nodes.interchange.modeler.diagram import Diagram
from ponkan.nodes.interchange.modeler.saved import Saved
from ponkan.streams.language import N_, Message
from ponkan.streams.schema import Field, Schema

_NOT_CARRIED = N_("The setting {name} = {value} is not carried over.")
_QUOTED = re.compile(r"""(["'])((?:\\.|(?!\1)[^\\])*)\1""", re.DOTALL)
_DATABASE_FUNCTION = re.compile(r"\b([A-Za-z_]\w*\.[A-Za-z_]\w*)\s*\(")
_NOT_CLEM = N_("{name} is a database's own function. Rewrite it in CLEM, or move it to the query.")

Values = dict[str, Any]
Part = tuple[str, Values]  # a type id, and its settings


class Unsupported(Exception):
    """A rule's reason why no node of ours can stand for this one."""


@dataclass
class Surroundings:
    """What is common to the nodes of one stream."""

    folder: Path
    diagram: Diagram
    stream: Saved
    # Names and values that are spelled otherwise here, by Modeler's spelling.
    spellings: dict[str, str] = field(default_factory=dict)
    # The lower-case names of the files that are read or written.
    files: set[str] = field(default_factory=set)


@dataclass
class Draft:
    """One of Modeler's nodes on its way to being one of ours, or a short chain of them."""

    saved: Saved
    around: Surroundings
    # In the order of their links, which a rule may change. The schemas come from no data.
    inputs: dict[Saved, Schema]
    # The node on the canvas. It differs from `saved` for a nugget with its builder's settings.
    placed: Saved
    type: str = ""
    settings: Values = field(default_factory=dict)
    before: dict[Saved, Part] = field(default_factory=dict)  # by input
    after: list[Part] = field(default_factory=list)
    # A source's columns as Modeler last saw them: their storages, by name.
    columns: dict[str, str] = field(default_factory=dict)
    # What the node will learn, where that is known and says which fields it adds.
    foreseen: Values | None = None
    answers: tuple[str, ...] = ()
    # Modeler's names for the other fields that a model adds, by ours.
    their_names: dict[str, str] = field(default_factory=dict)
    differences: list[Message] = field(default_factory=list)

    @property
    def schema(self) -> Schema:
        return next(iter(self.inputs.values()), Schema(complete=False))

    def field(self, name: str) -> Field | None:
        return self.schema[name] if name in self.schema.names else None

    def differs(self, template: str, **values: Any) -> None:
        self.differences.append(Message(template, values))

    def lacks(self, name: str, value: Any = None) -> None:
        """List one of Modeler's settings as not honoured."""
        shown = ", ".join(self.saved.names(name)) if value is None else str(value)
        self.differs(_NOT_CARRIED, name=name, value=shown[:60])

    def rename(self, theirs_by_ours: Mapping[str, str]) -> None:
        """Give the fields that our node makes Modeler's names, in a Filter below it."""
        if renamed := {ours: theirs for ours, theirs in theirs_by_ours.items() if ours != theirs}:
            self.after.append(("filter", {"rename": renamed}))

    def spelled(self, text: str) -> str:
        return self.around.spellings.get(text, text)

    def expression(self, text: str | None) -> str:
        for name in _DATABASE_FUNCTION.findall(_QUOTED.sub("", text or "")):
            self.differs(_NOT_CLEM, name=name)
        return _QUOTED.sub(lambda m: m[1] + self.spelled(m[2]) + m[1], text or "").strip()


# Gives one of our settings, or None to leave it at its default.
Getter = Callable[[Draft], Any]


@dataclass(frozen=True)
class Rule:
    """How one class is carried over."""

    type: str
    # Ours, each a value or a `Getter`.
    settings: Mapping[str, Any] = field(default_factory=dict)
    # Theirs that we have no setting for, with the values (a|b) at which nothing is lost.
    # Any other value is listed.
    usual: Mapping[str, str] = field(default_factory=dict)
    # Does what the tables cannot say.
    finish: Callable[[Draft], None] | None = None
    # What always differs, marked with N_.
    remark: str = ""
    # For a model: what Modeler's prediction and confidence start with, such as ("$C", "$CC").
    answers: tuple[str, ...] = ()

    def apply(self, draft: Draft) -> None:
        draft.type, draft.answers = self.type, self.answers
        draft.settings = given(self.settings, draft)
        for name, harmless in self.usual.items():
            found = ", ".join(draft.saved.names(name))
            if found and _plain(found) not in map(_plain, harmless.split("|")):
                draft.lacks(name)
        if self.remark:
            draft.differs(self.remark)
        if self.finish:
            self.finish(draft)


def given(settings: Mapping[str, Any], draft: Draft) -> Values:
    values = {name: _value(source, draft) for name, source in settings.items()}
    return {name: value for name, value in values.items() if value is not None}


def _value(source: Any, draft: Draft) -> Any:
    return source(draft) if callable(source) else source


def _plain(value: str) -> str | float:
    try:
        return float(value)
    except ValueError:
        return value.lower()


def text(name: str) -> Getter:
    """Numbers too: our settings read them from text."""
    return lambda draft: draft.saved.text(name) or None


def on(name: str) -> Getter:
    return lambda draft: draft.saved.is_on(name) if draft.saved.text(name) else None


def names(name: str) -> Getter:
    return lambda draft: draft.saved.names(name) or None


def clem(name: str) -> Getter:
    return lambda draft: draft.expression(draft.saved.raw(name)) or None


def choice(name: str, **ours: Any) -> Getter:
    """Ours by their value, in any case. A value that is not here is listed."""
    known = {theirs.lower(): value for theirs, value in ours.items()}

    def chosen(draft: Draft) -> Any:
        theirs = draft.saved.text(name).lower().replace(" ", "_")
        if theirs and theirs not in known:
            draft.lacks(name)
        return _value(known.get(theirs), draft)

    return chosen


def when(condition: str, then: Any, otherwise: Any = None) -> Getter:
    """The condition is a switch's name, or `name=value`."""
    name, _equals, value = condition.partition("=")
    return lambda draft: _value(
        then if draft.saved.text(name).lower() == (value or "true").lower() else otherwise, draft
    )
