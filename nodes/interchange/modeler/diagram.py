"""Modeler's diagrams as one flat graph: SuperNodes are unfolded, and nuggets join builders."""

from __future__ import annotations

from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from xml.etree.ElementTree import Element

from ponkan.nodes.interchange.modeler.archive import Archive
from ponkan.nodes.interchange.modeler.saved import Saved
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _

MOST_NODES = 3000
_WAY_IN, _WAY_OUT = "SuperNodeInputConnector", "SuperNodeOutputConnector"


@dataclass
class Diagram:
    nodes: list[Saved] = field(default_factory=list)  # each after its inputs
    supernodes: list[Saved] = field(default_factory=list)
    comments: list[tuple[Element, Saved | None]] = field(default_factory=list)

    def below(self, top: Saved) -> list[Saved]:
        found = {top: None}
        for node in self.nodes:
            if any(above in found for above in node.inputs):
                found[node] = None
        return list(found)[1:]


def read_diagram(stream: Element, archive: Archive) -> Diagram:
    if len(stream.findall(".//diagram/nodes/node")) > MOST_NODES:
        raise StreamError(_("It has over {limit} nodes.", limit=MOST_NODES))
    diagram = Diagram()
    _unfold(stream, None, archive, diagram)
    passed = {*diagram.supernodes, *(n for n in diagram.nodes if n.kind in (_WAY_IN, _WAY_OUT))}
    nodes = _in_order([*diagram.nodes, *diagram.supernodes])
    for node in nodes:
        reached = (above.inputs if above in passed else [above] for above in node.inputs)
        node.inputs = list(dict.fromkeys(each for some in reached for each in some))
    diagram.nodes = _in_order(_with_nuggets_joined([n for n in nodes if n not in passed]))
    return diagram


def _unfold(owner: Element, home: Saved | None, archive: Archive, diagram: Diagram) -> None:
    """Afterwards a SuperNode's way in has its inputs, and its own input is its way out."""
    nodes = {e.get("id"): Saved(e, archive, home) for e in owner.findall("diagram/nodes/node")}
    for link in owner.findall("diagram/links/link"):
        if link.get("srcId") in nodes and link.get("dstId") in nodes:
            nodes[link.get("dstId")].inputs.append(nodes[link.get("srcId")])
    diagram.comments += [(each, home) for each in owner.findall("diagram/comments/comment")]
    if home:
        for node in nodes.values():
            if node.kind == _WAY_IN:
                node.inputs = home.inputs
        home.inputs = [node for node in nodes.values() if node.kind == _WAY_OUT]
    for node in nodes.values():
        if node.element.find("diagram") is None:
            diagram.nodes.append(node)
        else:
            diagram.supernodes.append(node)
            _unfold(node.element, node, archive, diagram)


def _in_order(nodes: list[Saved]) -> list[Saved]:
    try:
        return list(TopologicalSorter({node: node.inputs for node in nodes}).static_order())
    except CycleError:
        raise StreamError(_("It is damaged: its links make a loop.")) from None


def _with_nuggets_joined(nodes: list[Saved]) -> list[Saved]:
    """A builder takes its nugget's place where both get the same rows. Others stay apart."""
    by_uid = {node.element.get("uid"): node for node in nodes if not node.is_nugget}
    joined: dict[Saved, Saved] = {}
    # Of several nuggets from one builder, the one that it keeps up to date comes first.
    nuggets = sorted((n for n in nodes if n.is_nugget), key=lambda n: -_built_at(n))
    for nugget in nuggets:
        builder = nugget.builder = by_uid.get(nugget.text("builderNodeId"))
        if builder and not builder.nugget and _has_rows_of(nugget, builder):
            builder.nugget, joined[nugget] = nugget, builder
    for nugget, builder in joined.items():
        builder.inputs, builder.inside = nugget.inputs or builder.inputs, nugget.inside
    for node in nodes:
        node.inputs = [joined.get(above, above) for above in node.inputs]
    return [node for node in nodes if node not in joined]


def _built_at(nugget: Saved) -> int:
    stamp = nugget.element.findtext(".//buildDate", "")
    return int(stamp) if stamp.isdecimal() else 0


def _has_rows_of(nugget: Saved, builder: Saved) -> bool:
    """Nuggets are often chained, to be compared. That adds answers and changes no row."""
    inputs = nugget.inputs
    while inputs != builder.inputs and len(inputs) == 1 and _only_adds_answers(inputs[0]):
        inputs = inputs[0].inputs
    return inputs == builder.inputs or not nugget.inputs or not builder.inputs


def _only_adds_answers(node: Saved) -> bool:
    return node.is_nugget and node.kind != "ApplyFeatureSelection"
