"""Changes to a graph, free of Qt. One that cannot be made raises `StreamError` with the reason."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import count

from ponkan.desktop.canvas import layout
from ponkan.desktop.canvas.layout import COLUMN, ROW, Point, position
from ponkan.streams.errors import StreamError
from ponkan.streams.graph import Graph, Link
from ponkan.streams.language import _


def part(graph: Graph, nodes: Collection[str], stickies: Collection[int] = ()) -> Graph:
    """These nodes with the links among them, and these stickies."""
    kept = tuple(sticky for index, sticky in enumerate(graph.stickies) if index in stickies)
    return replace(graph.without_nodes(graph.nodes.keys() - set(nodes)), stickies=kept)


def without(graph: Graph, nodes: Collection[str], stickies: Collection[int] = ()) -> Graph:
    kept = tuple(sticky for index, sticky in enumerate(graph.stickies) if index not in stickies)
    return replace(graph.without_nodes(nodes), stickies=kept)


def fresh_ids(wanted: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    """An unused id for each wanted one: the same where it is free, or else numbered."""
    used, ids = set(taken), {}
    for old in wanted:
        stem = old.rstrip("0123456789") or old
        numbered = (f"{stem}{number}" for number in count(2))
        ids[old] = next(name for name in numbered if name not in used) if old in used else old
        used.add(ids[old])
    return ids


def pasted(graph: Graph, piece: Graph, ids: Mapping[str, str], at: Point) -> Graph:
    """Add a piece of a stream under new ids, with its top left corner at a point."""
    piece = layout.with_positions(piece)
    left, top = layout.corner(piece)
    step = at[0] - left, at[1] - top
    piece = layout.shifted(piece, piece.nodes, range(len(piece.stickies)), step)
    nodes = {
        ids[old]: node.but(id=ids[old], pin={ids.get(n, n): key for n, key in node.pin.items()})
        for old, node in piece.nodes.items()
    }
    return replace(
        graph,
        nodes={**graph.nodes, **nodes},
        links=(*graph.links, *((ids[source], ids[target]) for source, target in piece.links)),
        stickies=(*graph.stickies, *piece.stickies),
        parameters={**piece.parameters, **graph.parameters},
    )


def room_for(graph: Graph, piece: Graph, wanted: Point) -> Point:
    """Where a piece's corner can go, at or below a point, so that it covers nothing."""
    piece = layout.with_positions(piece)
    left, top = layout.corner(piece)
    return layout.free_spot(graph, wanted, [(x - left, y - top) for x, y in layout.bodies(piece)])


def duplicated(graph: Graph, piece: Graph, ids: Mapping[str, str]) -> Graph:
    """Copies go below their originals and are fed as those are, so a model stays trained."""
    left, _top = layout.corner(piece)
    bottom = max(y for _x, y in layout.places(piece))
    copied = pasted(graph, piece, ids, room_for(graph, piece, (left, bottom + ROW)))
    feeds = ((ids.get(s, s), ids[target]) for s, target in graph.links if target in ids)
    return replace(copied, links=(*graph.links, *feeds))


def inserted(graph: Graph, node: str, link: Link) -> Graph:
    """Put a node in the middle of a link, and push what follows aside if there is no room."""
    source, target = link
    graph = _rerouted(graph, link, node).with_link(source, node)
    (start, _y), (x, y), (end, _y) = (position(graph, n) for n in (source, node, target))
    if start < end and x < start + COLUMN:
        x = start + COLUMN
        graph = layout.moved(graph, {node: (x, y)})
    if start < end < x + COLUMN:
        following = graph.descendants(target) | {target}
        graph = layout.shifted(graph, following, (), (x + COLUMN - end, 0))
    return graph


def bypassed(graph: Graph, node: str) -> Graph:
    """Lead a node's first input straight to its outputs, and set it aside unlinked."""
    above, below = graph.inputs(node), graph.outputs(node)
    if not above or not below:
        raise StreamError(_("Only a node with links on both sides can be bypassed."))
    for target in below:
        if (above[0], target) not in graph.links:
            graph = _rerouted(graph, (node, target), above[0])
    aside = layout.free_spot(graph, position(graph, node))
    return layout.moved(unlinked(graph, [node]), {node: aside})


def unlinked(graph: Graph, nodes: Collection[str]) -> Graph:
    """Remove the links among these nodes or, if there are none, all that touch them."""
    chosen = set(nodes)
    among = {link for link in graph.links if chosen.issuperset(link)}
    gone = among or {link for link in graph.links if not chosen.isdisjoint(link)}
    return replace(graph, links=tuple(link for link in graph.links if link not in gone))


def _rerouted(graph: Graph, link: Link, source: str) -> Graph:
    """Give a link another source. It keeps its place, which is its order among the inputs."""
    if reason := graph.without_link(*link).refusal(source, link[1]):
        raise StreamError(reason)
    return replace(graph, links=tuple((source, link[1]) if o == link else o for o in graph.links))
