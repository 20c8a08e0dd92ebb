"""Finds what is installed. Each `ponkan.nodes` entry point names a module, which may list:

- `NODES`: kinds of node, each a class or else its type id and "module:Class", to load on first use
- `MODEL_WRITERS`: file formats that models are exported in
- `MODEL_READERS`: file formats that a nugget imports models from
- `STREAM_READERS`: other tools' stream files, which `Stream.load` converts
- `STARTERS`: functions from data and its targets to a stream; `Stream.new` calls the first
- `EXAMPLES`: streams to learn from; the command line runs the first where there is no display
- `TEST_ROWS`: functions that give the rows on which a model is judged; a reference uses the first
"""

from __future__ import annotations

import sys
from collections import UserDict
from collections.abc import Callable, MutableMapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import ConfigDict

from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.node import Node, State
from ponkan.streams.schema import Schema
from ponkan.streams.settings import Settings

if TYPE_CHECKING:
    from ponkan.streams.engine.graph import Graph
    from ponkan.streams.engine.plan import Memory
    from ponkan.streams.engine.stream import Stream


# In the state of a model that came with another tool's stream: that tool's name.
BROUGHT_FROM = "brought_from"


class AnySettings(Settings):
    model_config = ConfigDict(extra="allow")


class Placeholder(Node[AnySettings]):
    """Stands for a node of unknown type, so that it is saved back as it came."""

    type_id = "placeholder"
    title = N_("Unknown node")
    help = N_("This kind of node is not installed.")
    category = "fields"
    settings_type = AnySettings
    min_inputs = 0
    max_inputs = None
    state_version = sys.maxsize  # whichever was saved

    def __init__(self, wanted: str) -> None:
        self.wanted = wanted

    def caption(self, settings: AnySettings) -> str:
        return self.wanted

    def configure(
        self, settings: AnySettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        for reader in declared("STREAM_READERS"):
            if self.wanted.startswith(reader.prefix):
                raise StreamError(_(reader.lacking, kind=self.wanted.removeprefix(reader.prefix)))
        raise StreamError(
            _(
                "No node of type “{type}” is installed. Check the spelling, upgrade Ponkan, or "
                "install the package that brings it. If it is a class from a notebook, define it "
                "there and call ponkan.streams.register with it.",
                type=self.wanted,
            )
        )


@dataclass(frozen=True)
class ModelWriter:
    """A file format for `Stream.export`. A model names the first suffix in its `exports`."""

    title: str  # marked with N_
    suffixes: tuple[str, ...]
    # Writes a stream's node to a path, and returns what whoever uses the file should know.
    write: Callable[[Stream, str, Path], list[str]]


@dataclass(frozen=True)
class ModelReader:
    """A file format that holds models trained in other tools."""

    title: str  # marked with N_
    suffixes: tuple[str, ...]
    # From a file's content to a fitted state, whose "kind" is the type id of one of `kinds`.
    read: Callable[[bytes], State]
    # These score and describe such models. They stand inside another node, never on the canvas.
    kinds: tuple[Node[Any], ...]


class Imported(NamedTuple):
    graph: Graph
    memory: Memory
    # What was not carried over, a line for each thing.
    differences: list[str]


@dataclass(frozen=True)
class StreamReader:
    """Another tool's stream file. It is converted as it is opened, and never written."""

    title: str  # marked with N_
    suffix: str
    read: Callable[[Path], Imported]
    # A node with no counterpart has a type that starts so, and says this of its `kind`.
    prefix: str
    lacking: str  # marked with N_


@cache
def declared(name: str) -> tuple[Any, ...]:
    """Everything in the installed modules' lists of this name, with Ponkan's own first."""
    points = sorted(entry_points(group="ponkan.nodes"), key=lambda point: point.name != "builtin")
    return tuple(item for point in points for item in getattr(point.load(), name, ()))


class _Kinds(UserDict[str, Any]):
    def __getitem__(self, type_id: str) -> Node[Any]:
        if isinstance(name := self.data[type_id], str):
            self.data[type_id] = instance_of(resolve_name(name))
        return self.data[type_id]


@cache
def node_types() -> MutableMapping[str, Node[Any]]:
    """Every installed kind of node by type id, in palette order."""
    return _Kinds(
        kind if isinstance(kind, tuple) else (kind.type_id, instance_of(kind))
        for kind in declared("NODES")
    )


def instance_of(kind: type[Node[Any]], *outer: type[Node[Any]], **attributes: Any) -> Node[Any]:
    """Inside its own wrappers and any `outer` ones, and with these class attributes."""
    if not (kind.wrappers or outer or attributes):
        return kind()
    names = {"__module__": kind.__module__, "__doc__": kind.__doc__, **attributes}
    return type(kind.__name__, (*outer, *kind.wrappers, kind), names)()


def model_writer(path: Path) -> ModelWriter:
    """The format that a file's name asks for."""
    writers: tuple[ModelWriter, ...] = declared("MODEL_WRITERS")
    for writer in writers:
        if path.suffix.lower() in writer.suffixes:
            return writer
    endings = [writer.suffixes[0] for writer in writers]
    raise StreamError(
        _("A model is exported as {endings}. End the name with one.", endings=endings)
    )


def stream_reader(path: Path) -> StreamReader | None:
    """The other tool's format that a file's name stands for, if any."""
    readers: tuple[StreamReader, ...] = declared("STREAM_READERS")
    return next((reader for reader in readers if path.suffix.lower() == reader.suffix), None)


def imported_kind(state: State) -> Node[Any]:
    """The kind that scores what a `ModelReader` has read."""
    type_id = state.get("kind", "imported_net")  # Stream format 1 knew no other.
    kinds = (kind for reader in declared("MODEL_READERS") for kind in reader.kinds)
    return next((kind for kind in kinds if kind.type_id == type_id), None) or Placeholder(type_id)


def scoring_kind(kind: Node[Any], state: State | None) -> Node[Any]:
    """The kind that knows a node's state: its own, unless the model came with the stream."""
    return imported_kind(state) if state and BROUGHT_FROM in state and kind.fits_rows else kind


def node_type(type_id: str) -> Node[Any]:
    return node_types().get(type_id) or Placeholder(type_id)
