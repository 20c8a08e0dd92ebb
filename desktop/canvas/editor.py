"""Turns what the user asks of the canvas into undoable edits. Refusals raise `StreamError`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ponkan.desktop.canvas import edits, layout
from ponkan.desktop.canvas.edits import latest_keys, retrained
from ponkan.desktop.canvas.layout import COLUMN, Point
from ponkan.desktop.canvas.level import SUPERNODE, Level
from ponkan.desktop.canvas.scene import StreamScene
from ponkan.streams.engine.graph import Graph, Link, Sticky
from ponkan.streams.engine.plan import Memory
from ponkan.streams.engine.stream import Stream
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _


@dataclass(frozen=True)
class Spot:
    """Where new nodes go, and what a single one is linked to."""

    at: Point
    exact: bool = True  # or else at the first free place from there
    after: str = ""
    before: str = ""
    link: Link | None = None


def new_node(type_id: str, settings: Mapping[str, Any] | None = None) -> Graph:
    """A graph of one node of this type, for `Editor.add`."""
    stream = Stream()
    node = stream.add(type_id)
    if settings:
        stream.set(node, **dict(settings))
    return stream.graph


class Editor:
    """Edits the level that a scene shows. Each public method is one step of the undo history."""

    def __init__(self, scene: StreamScene) -> None:
        self.scene = scene
        self.document = scene.document

    @property
    def graph(self) -> Graph:
        """What is shown, in which a SuperNode is one node."""
        return self.scene.graph

    @property
    def whole(self) -> Graph:
        """The stream, with a position for all that is shown."""
        return self.scene.level.merged(self.graph)

    def commit(self, text: str, graph: Graph, merge: str = "") -> None:
        if graph != self.graph and (whole := self.scene.level.merged(graph)) != self.whole:
            self.document.edit(text, whole, merge)

    def spot_after(self, node: str) -> Spot:
        """Nothing can follow a terminal node, so what is added there goes beside it."""
        if self.graph[node].kind.terminal:
            above = self.graph.inputs(node)
            here = Spot(layout.position(self.graph, node), exact=False)
            return self.spot_after(above[0]) if above else here
        return Spot(layout.plus(layout.position(self.graph, node), (COLUMN, 0)), False, after=node)

    def spot_on(self, link: Link) -> Spot:
        (x1, _y1), (x2, y2) = (layout.position(self.graph, node) for node in link)
        return Spot(((x1 + x2) / 2, y2), link=link)

    def add(self, piece: Graph, spot: Spot, learned: Memory | None = None) -> list[str]:
        """Add a node or a piece of a stream, select it, and return the new ids."""
        ids = self._fresh_ids(piece)
        outermost = Level(piece).shown.nodes
        only = next(iter(outermost.values())) if len(outermost) == 1 else None
        if only and only.kind.max_inputs == 0 and (spot.after or spot.link):
            spot = Spot((layout.corner(self.graph)[0], spot.at[1]), exact=False)
        elif only and only.kind.terminal and spot.link:
            spot = self.spot_after(spot.link[0])
        at = spot.at if spot.exact else edits.room_for(self.graph, piece, spot.at)
        inside = self.scene.level.inside
        graph = edits.pasted(self.whole, piece, ids, at, inside)
        if only:
            level = Level(graph, inside, self.scene.level.doors)
            graph = level.merged(_attached(level.shown, ids[only.id], spot))
        if learned:
            self._remember(learned, ids)
        self._commit_new(_("Add {node}", node=only.label) if only else _("Paste"), graph, ids)
        return list(ids.values())

    def duplicate(self) -> None:
        piece = self.selected_piece()
        ids = self._fresh_ids(piece)
        latest = latest_keys(self.document.stream.memory, self.document.steps)
        self._remember(Memory(latest=latest), ids)
        graph = edits.duplicated(self.whole, piece, ids, self.scene.level.inside)
        self._commit_new(_("Duplicate"), graph, ids)

    def fold(self) -> None:
        scene, id = self.scene, edits.fresh_ids([SUPERNODE], self._taken_ids())[SUPERNODE]
        graph = edits.folded(scene.level, id, scene.own_nodes, scene.selected_stickies)
        self.document.edit(_("Fold into SuperNode"), graph)
        scene.select([scene.nodes[id]])

    def expand(self, star: str) -> None:
        scene, before = self.scene, set(self.graph.nodes)
        self.document.edit(_("Expand SuperNode"), edits.expanded(scene.level, star))
        scene.select(item for id, item in scene.nodes.items() if id not in before)

    def selected_piece(self) -> Graph:
        return edits.piece_of(self.scene.level, self.scene.own_nodes, self.scene.selected_stickies)

    def delete(self, text: str) -> None:
        scene = self.scene
        graph = edits.without(self.graph, scene.own_nodes, scene.selected_stickies)
        if scene.selected_link:
            graph = graph.without_link(*scene.selected_link)
        scene.select([])
        self.commit(text, graph)

    def move(self, by: Point, onto: Link | None = None, merge: str = "") -> None:
        nodes = self.scene.selected_nodes
        graph = layout.shifted(self.graph, nodes, self.scene.selected_stickies, by)
        if onto:
            text = _("Insert {node}", node=graph[nodes[0]].label)
            self.commit(text, edits.inserted(graph, nodes[0], onto))
        else:
            self.commit(_("Move"), graph, merge)

    def refusal(self, source: str, target: str) -> str | None:
        """Why these two of what is shown cannot be linked, or None if they can."""
        try:
            self.scene.level.merged(edits.linked(self.graph, source, target))
        except StreamError as error:
            return str(error)
        return None

    def link(self, source: str, target: str) -> str:
        """Link two nodes and select the second, which the next node from the palette follows.

        Returns what there is to say, where the stream's new link is not the one drawn.
        """
        self.commit(_("Link"), graph := edits.linked(self.graph, source, target))
        self.scene.select([self.scene.nodes[target]])
        made = self.document.graph.links[-1]
        first, second = (self.document.graph[node].label for node in made)
        if graph.links[-1] != (source, target):
            text = N_("“{target}” now follows “{source}”, so that the report has both.")
        elif made != (source, target):
            text = N_("Linked “{source}” to “{target}”. Zoom into the SuperNode to change that.")
        else:
            return ""
        return _(text, source=first, target=second)

    def unlink(self, nodes: Collection[str]) -> None:
        self.commit(_("Remove Links"), edits.unlinked(self.graph, nodes))

    def bypass(self, node: str) -> None:
        text = _("Bypass {node}", node=self.graph[node].label)
        self.commit(text, edits.bypassed(self.graph, node))

    def tidy(self) -> None:
        tidied = layout.tidy(self.graph.without_nodes(self.scene.level.doors))
        places = {node: layout.position(tidied, node) for node in tidied.nodes}
        graph = replace(layout.moved(self.graph, places), stickies=tidied.stickies)
        self.commit(_("Tidy Layout"), graph)

    def rename(self, node: str, name: str) -> None:
        """With no name, a node goes back to the label that follows its settings."""
        unnamed, name = self.graph[node].but(name=""), " ".join(name.split())
        renamed = unnamed if name == unnamed.label else unnamed.but(name=name)
        self.commit(_("Rename"), self.graph.with_node(renamed))

    def comment(self, node: str, text: str) -> None:
        self.commit(_("Comment"), self.graph.with_node(self.graph[node].but(comment=text)))

    def write_sticky(self, index: int, at: Point, text: str) -> None:
        """An index past the last adds a sticky, and an empty text removes one."""
        stickies = list(self.graph.stickies)
        stickies[index : index + 1] = [Sticky(text, layout.whole(at))] if text else []
        self.commit(_("Comment"), replace(self.graph, stickies=tuple(stickies)))
        self.scene.select(self.scene.stickies[index : index + 1] if text else [])

    def train_again(self, node: str) -> None:
        graph = retrained(self.whole, self.document.stream.memory, node)
        if graph is None:
            raise StreamError(
                _(
                    "Training again would give the same model. Change a setting, or unpin any "
                    "model that follows it."
                )
            )
        self.document.edit(_("Train Again"), graph)
        self.document.run([node])

    def _fresh_ids(self, piece: Graph) -> dict[str, str]:
        return edits.fresh_ids([*piece.nodes, *piece.supernodes], self._taken_ids())

    def _taken_ids(self) -> list[str]:
        # A deleted node's results wait for an undo, and must not pass to a new node of its id.
        remembered = [*self.document.results, *self.document.stream.memory.latest]
        return [*self.document.graph.nodes, *self.document.graph.supernodes, *remembered]

    def _remember(self, learned: Memory, ids: Mapping[str, str]) -> None:
        """What this stream knows already comes first, so that pasting changes no other node."""
        memory = self.document.stream.memory
        memory.fitted = learned.fitted | memory.fitted
        memory.fingerprints = learned.fingerprints | memory.fingerprints
        memory.latest |= {ids[node]: key for node, key in learned.latest.items() if node in ids}

    def _commit_new(self, text: str, graph: Graph, ids: Mapping[str, str]) -> None:
        stickies = len(self.graph.stickies)
        self.document.edit(text, graph)
        scene = self.scene
        nodes = (scene.nodes[id] for id in ids.values() if id in scene.nodes)
        scene.select([*scene.stickies[stickies:], *nodes])


def _attached(graph: Graph, node: str, spot: Spot) -> Graph:
    if spot.link:
        return edits.inserted(graph, node, spot.link)
    if spot.after:
        return graph.with_link(spot.after, node)
    return graph.with_link(node, spot.before) if spot.before else graph
