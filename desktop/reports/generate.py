"""Turns what the reader picked in a report into a node on the canvas."""

from __future__ import annotations

from ponkan.desktop.document import Document
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.reports.offers import Offer, Pick
from ponkan.streams.stream import Stream

_STEP = (150, 120)


def offers_for(document: Document, node: str, pick: Pick) -> list[Offer]:
    return pick.offers_in(document.steps[_above(document, node)].schema)


def accept(document: Document, node: str, offer: Offer) -> str:
    """Add the offered node beside the one that made the report, reading the same rows."""
    above = _above(document, node)
    stream = Stream(document.graph)
    added = stream.add(offer.type_id, after=above, **offer.settings)
    x, y = stream.graph[above].position or (0, 0)
    x, y = x + _STEP[0], y + _STEP[1]
    taken = [placed.position for placed in stream.graph.nodes.values() if placed.position]
    while any(abs(x - left) < _STEP[0] and abs(y - top) < _STEP[1] for left, top in taken):
        y += _STEP[1]
    graph = stream.graph.with_node(stream.graph[added].but(position=(x, y)))
    document.edit(_("Generate {node} node", node=_(graph[added].kind.title)), graph)
    return added


def _above(document: Document, node: str) -> str:
    if node not in document.graph.nodes or not document.graph.inputs(node):
        raise StreamError(_("The node that made this report is no longer linked in the stream."))
    return document.graph.inputs(node)[0]
