"""One level of a stream as the canvas shows it: the top, or the inside of a SuperNode.

The stream itself stays flat. The canvas edits `Level.shown`, a graph in which each SuperNode is
one node, and `Level.merged` carries the edit over to the stream.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from ponkan.desktop.canvas import layout
from ponkan.streams.engine.graph import Graph, Link, Placed
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.node import Node
from ponkan.streams.settings import Settings

SUPERNODE = "supernode"
_DOOR_GAP = layout.COLUMN + 30


class _Folded(Node[Settings]):
    type_id = SUPERNODE
    title = N_("SuperNode")
    category = "fields"


@cache
def _kind_of_star(has_input: bool, has_output: bool) -> Node[Any]:
    class Ported(_Folded):
        max_inputs = None if has_input else 0
        terminal = not has_output

    return Ported()


@dataclass(frozen=True)
class Star(Placed):
    """Stands for a SuperNode among the nodes that are shown."""

    has_input: bool = True
    has_output: bool = True

    @property
    def kind(self) -> Node[Any]:
        return _kind_of_star(self.has_input, self.has_output)


class Level:
    """What is shown of a graph at its top, or `inside` a SuperNode."""

    def __init__(self, graph: Graph, inside: str = "", doors: Iterable[str] = ()) -> None:
        """`doors` are outside nodes to go on showing, though nothing inside is linked to them."""
        self.graph, self.inside = graph, inside
        # By star, the nodes at any depth within it.
        self.members: dict[str, list[str]] = {
            id: [] for id, folded in graph.supernodes.items() if folded.inside == inside
        }
        stand_ins = {}
        for id, node in graph.nodes.items():
            path = ["", *graph.path_to(node.inside), id]
            if inside in path:
                stand_ins[id] = seen = path[path.index(inside) + 1]
                if seen != id:
                    self.members[seen].append(id)
        # By link that is shown, those of the stream that it stands for.
        self.behind: dict[Link, list[Link]] = defaultdict(list)
        for source, target in graph.links:
            ends = stand_ins.get(source, source), stand_ins.get(target, target)
            if ends[0] != ends[1] and (source in stand_ins or target in stand_ins):
                self.behind[ends].append((source, target))
        near = dict.fromkeys([*doors, *(end for link in self.behind for end in link)])
        # The nodes outside that this level is linked to, which are shown at its edges.
        self.doors = [id for id in near if id in graph.nodes and id not in stand_ins]
        self.door_names: dict[str, str] = {}
        self.shown = self._laid_out()

    def nodes_in(self, shown: Iterable[str]) -> list[str]:
        """The stream's nodes that these stand for."""
        return [node for id in shown for node in self.members.get(id, [id])]

    def merged(self, edited: Graph) -> Graph:
        """The stream, after what was shown has been changed into `edited`."""
        graph = self.graph.without_nodes(
            self.shown.nodes.keys() - edited.nodes.keys() - set(self.doors)
        )
        nodes, supernodes = dict(graph.nodes), dict(graph.supernodes)
        for id, node in edited.nodes.items():
            if isinstance(node, Star):
                supernodes[id] = replace(
                    supernodes[id], name=node.name, position=node.position, comment=node.comment
                )
            elif id not in self.doors:
                nodes[id] = node.but(inside=self.inside)
        stickies = (
            *(sticky for sticky in graph.stickies if sticky.inside != self.inside),
            *(replace(sticky, inside=self.inside) for sticky in edited.stickies),
        )
        graph = replace(graph, nodes=nodes, supernodes=supernodes, stickies=stickies)
        return self._relinked(graph, edited.links)

    def _laid_out(self) -> Graph:
        graph = self.graph
        nodes = {id: node for id, node in graph.nodes.items() if node.inside == self.inside}
        nodes |= {id: self._star(id) for id in self.members}
        inner = tuple(link for link in self.behind if link[0] in nodes and link[1] in nodes)
        stickies = tuple(sticky for sticky in graph.stickies if sticky.inside == self.inside)
        shown = layout.with_positions(Graph(nodes, inner, stickies, graph.parameters))
        xs = [x for x, _y in layout.bodies(shown)] or [0]
        shown = replace(shown, links=tuple(self.behind))
        for door in self.doors:
            fed, feeding = shown.outputs(door), shown.inputs(door)
            is_input = fed or (not feeding and self._is_above(door))
            self.door_names[door] = _("Input") if is_input else _("Output")
            x = min(xs) - _DOOR_GAP if is_input else max(xs) + _DOOR_GAP
            level_with = next(iter([*fed, *feeding, *nodes]), None)
            y = layout.position(shown, level_with)[1] if level_with else 0
            at = layout.free_spot(shown, (x, y))
            shown = shown.with_node(graph[door].but(position=at, comment=""))
        return shown

    def _is_above(self, door: str) -> bool:
        """For a door whose link was removed: one that now lacks an input was an output."""
        return len(self.graph.inputs(door)) >= self.graph[door].kind.min_inputs

    def _star(self, id: str) -> Star:
        folded, members = self.graph.supernodes[id], self.members[id]
        has_input = any(target == id for _source, target in self.behind) or self._entries(members)
        has_output = any(not self.graph[node].kind.terminal for node in members)
        shown_as = folded.name, folded.position, folded.comment
        return Star(
            id, SUPERNODE, Settings(), *shown_as, has_input=bool(has_input), has_output=has_output
        )

    def _entries(self, members: Collection[str]) -> list[str]:
        """The members that have room for a link, first those that lack one."""
        taken = {node: len(self.graph.inputs(node)) for node in members}
        kinds = {node: self.graph[node].kind for node in members}
        free = [node for node in members if kinds[node].max_inputs != taken[node]]
        return sorted(free, key=lambda node: taken[node] >= kinds[node].min_inputs)

    def exit_of(self, star: str) -> str:
        """The member that feeds the outside already, or else ends its longest line."""
        graph, members = self.graph, self.members[star]
        passing = [node for node in members if not graph[node].kind.terminal]

        def fitness(node: str) -> tuple[bool, bool, int]:
            below = set(graph.outputs(node))
            return bool(below - set(members)), below.isdisjoint(passing), len(graph.ancestors(node))

        return max(passing, key=fitness)

    def _relinked(self, graph: Graph, links: Collection[Link]) -> Graph:
        """A link that takes another's place keeps its hidden ends, and its turn among inputs."""
        kept = set(links)
        cut = {real: seen for seen in self.behind.keys() - kept for real in self.behind[seen]}
        ordered = list(graph.links)
        graph = replace(graph, links=tuple(link for link in ordered if link not in cut))
        for seen in (link for link in links if link not in self.behind):
            for link in self._ends(seen, [real for real in self.graph.links if real in cut], cut):
                graph = graph.with_link(*link)
                if old := next((o for o in ordered if o in cut and o[1] == link[1]), None):
                    ordered[ordered.index(old)] = link
                else:
                    ordered.append(link)
        made = set(graph.links)
        return replace(graph, links=tuple(link for link in ordered if link in made))

    def _ends(self, seen: Link, old: list[Link], cut: dict[Link, Link]) -> list[Link]:
        sources, targets = (
            list(dict.fromkeys(real[end] for real in old if cut[real][end] == seen[end]))
            if seen[end] in self.members
            else [seen[end]]
            for end in (0, 1)
        )
        if len(sources) > 1:
            raise StreamError(_("That link stands for several. Expand the SuperNode first."))
        source = sources[0] if sources else self.exit_of(seen[0])
        targets = targets or self._entries(self.members[seen[1]])[:1]
        if not targets:
            raise StreamError(
                _(
                    "No node in “{node}” has room for another input. Remove a link to it first.",
                    node=self.shown[seen[1]].label,
                )
            )
        return [(source, target) for target in targets]


def level_of_change(before: Graph, after: Graph, inside: str) -> str:
    """Where an edit can be seen: at `inside`, or else at the outermost level it touched."""
    if Level(before, inside).shown != Level(after, inside).shown:
        return inside
    levels = {sticky.inside for sticky in set(before.stickies) ^ set(after.stickies)}
    for one, other in ((before, after), (after, before)):
        levels |= {one[target].inside for _source, target in set(one.links) - set(other.links)}
        levels |= {n.inside for id, n in one.nodes.items() if other.nodes.get(id) != n}
        levels |= {s.inside for id, s in one.supernodes.items() if other.supernodes.get(id) != s}
    standing = sorted(levels & {"", *after.supernodes})
    return min(standing, key=lambda level: len(after.path_to(level)), default=inside)
