"""Turns what the reader picked in a report into a node on the canvas."""

from __future__ import annotations

from collections.abc import Mapping

from ponkan.desktop.document import Document
from ponkan.streams.conditions import condition_for
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.registry import node_types
from ponkan.streams.schema import Value
from ponkan.streams.stream import Stream

_STEP = (150, 120)


def can_select() -> bool:
    return "select" in node_types()


def add_select(document: Document, node: str, values: Mapping[str, Value | None]) -> str:
    """Add a Select node, beside the given node, for those of its rows that have these values."""
    if node not in document.graph.nodes or not document.graph.inputs(node):
        raise StreamError(_("The node that made this report is no longer linked in the stream."))
    above = document.graph.inputs(node)[0]
    stream = Stream(document.graph)
    condition = condition_for(values, document.steps[above].schema)
    added = stream.add("select", after=above, condition=condition)
    x, y = stream.graph[above].position or (0, 0)
    x, y = x + _STEP[0], y + _STEP[1]
    taken = [placed.position for placed in stream.graph.nodes.values() if placed.position]
    while any(abs(x - left) < _STEP[0] and abs(y - top) < _STEP[1] for left, top in taken):
        y += _STEP[1]
    graph = stream.graph.with_node(stream.graph[added].but(position=(x, y)))
    document.edit(_("Generate Select node"), graph)
    return added
