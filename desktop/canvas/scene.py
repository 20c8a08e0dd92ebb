"""Items that mirror a document's graph, and which of them are selected."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

from PySide6.QtCore import QObject, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QPixmapCache
from PySide6.QtWidgets import QGraphicsItem, QGraphicsScene

from ponkan.desktop.canvas.items import Box, Face, LinkItem, NodeItem, StickyItem
from ponkan.desktop.canvas.level import Level
from ponkan.desktop.document import Document, Status
from ponkan.desktop.widgets.theme import LIGHT, colours
from ponkan.nodes.modeling.nugget import why_older
from ponkan.streams.engine.graph import Graph, Link
from ponkan.streams.language import _, headed

# What most needs to be seen comes first.
_STATES = ("running", "error", "unfinished", "outdated", "warning", "new", "done")
_MOST_REASONS = 5

_SPIN_INTERVAL_MS, _SPIN_DEGREES = 50, 18
# Qt's default would not hold a screenful of nodes at 200%.
_CACHE_KB = 64_000
_PAPER = replace(LIGHT, canvas="#ffffff")


class StreamScene(QGraphicsScene):
    """The items of one level of a document. The `mirror` methods bring them up to date."""

    selection_changed = Signal()

    def __init__(
        self, document: Document, parent: QObject | None = None, for_print: bool = False
    ) -> None:
        """A scene for print is light whatever the theme, and stays vectors throughout."""
        super().__init__(parent)
        self.document = document
        self.level = Level(Graph())
        # The SuperNodes from the outermost down to the one that is shown.
        self.path: list[str] = []
        self.nodes: dict[str, NodeItem] = {}
        self.links: dict[Link, LinkItem] = {}
        self.stickies: list[StickyItem] = []
        # In the order chosen; the last is where the arrow keys start from.
        self.selection: list[Box] = []
        self.selected_link: Link | None = None
        self._for_print = for_print
        self._theme = (lambda: _PAPER) if for_print else colours
        # An index costs more to keep up while dragging than it saves.
        self.setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        QPixmapCache.setCacheLimit(max(QPixmapCache.cacheLimit(), _CACHE_KB))
        self._spinner = QTimer(self, interval=_SPIN_INTERVAL_MS)
        self._spinner.timeout.connect(self._spin)

    @property
    def graph(self) -> Graph:
        """What is shown of the document's graph, with a position for every node."""
        return self.level.shown

    @property
    def boxes(self) -> list[Box]:
        return [*self.stickies, *self.nodes.values()]

    @property
    def selected_nodes(self) -> list[str]:
        return [box.id for box in self.selection if isinstance(box, NodeItem)]

    @property
    def own_nodes(self) -> list[str]:
        """The selected nodes, without those that belong outside this level."""
        return [node for node in self.selected_nodes if node not in self.level.doors]

    @property
    def selected_stickies(self) -> list[int]:
        return [box.index for box in self.selection if isinstance(box, StickyItem)]

    def mirror_graph(self) -> list[NodeItem]:
        """Bring the items into line with the graph, and return the nodes that are new."""
        graph = self.document.graph
        # An undo may have taken away the SuperNode that was shown.
        inside = next((id for id in reversed(self.path) if id in graph.supernodes), "")
        doors = self.level.doors if inside and inside == self.level.inside else ()
        self.level, self.path = Level(graph, inside, doors), graph.path_to(inside)
        added = self._mirror_nodes()
        self._mirror_links()
        self._mirror_stickies()
        alive = set(self.boxes)
        link = self.selected_link if self.selected_link in self.links else None
        self.select([box for box in self.selection if box in alive], link)
        return added

    def status(self, id: str) -> Status:
        """An older nugget gets no tick, though running it again would change nothing."""
        status = self.document.status(id)
        if status.state in ("running", "error", "unfinished") or not (why := self._why_older(id)):
            return status
        reasons = dict.fromkeys([why, *status.reason.splitlines()])
        return replace(status, state="outdated", reason="\n".join(reasons))

    def mirror_status(self) -> None:
        level, status = self.level, self.status
        for id, item in self.nodes.items():
            if id in level.members:
                item.show_status(summed_up(level.graph, {n: status(n) for n in level.members[id]}))
            else:
                item.show_status(status(id), bool(self._why_older(id)))
        for link, arrow in self.links.items():
            sources = {source for source, _target in level.behind[link]}
            arrow.show_rows(status(sources.pop()).rows if len(sources) == 1 else None)
        if not self._spinner.isActive():
            self._spin()

    def restyle(self) -> None:
        for box in self.boxes:
            box.update()
        self.light_link(self.selected_link)

    def select(self, boxes: Iterable[Box], link: Link | None = None) -> None:
        chosen = list(dict.fromkeys(boxes))
        if (chosen, link) == (self.selection, self.selected_link):
            return
        for box in set(chosen) ^ set(self.selection):
            box.selected = not box.selected
            box.update()
        if link != self.selected_link:
            self.light_link(link)
        self.selection, self.selected_link = chosen, link
        self.selection_changed.emit()

    def light_link(self, lit: Link | None) -> None:
        for link, item in self.links.items():
            item.light(link == lit)

    def route(self, links: Iterable[Link]) -> None:
        arrivals = Counter(target for _source, target in self.links)
        for link in links:
            source, target = (self.nodes[end].pos() for end in link)
            self.links[link].follow(source, target, arrivals[link[1]] > 1)

    def box_at(self, point: QPointF) -> Box | None:
        under = self.items(point, Qt.ItemSelectionMode.IntersectsItemBoundingRect)
        return next((item for item in under if isinstance(item, Box) and item.covers(point)), None)

    def node_at(self, point: QPointF) -> NodeItem | None:
        box = self.box_at(point)
        return box if isinstance(box, NodeItem) else None

    def link_at(self, point: QPointF, reach: float) -> Link | None:
        area = QRectF(point.x() - reach, point.y() - reach, 2 * reach, 2 * reach)
        under = self.items(area, Qt.ItemSelectionMode.IntersectsItemBoundingRect)
        near = [i for i in under if isinstance(i, LinkItem) and i.is_near(point, reach)]
        return min(near, key=lambda item: item.distance(point)).link if near else None

    def _why_older(self, id: str) -> str:
        return str(why_older(self.document.graph, self.document.steps, id) or "")

    def _mirror_nodes(self) -> list[NodeItem]:
        for id in self.nodes.keys() - self.graph.nodes.keys():
            self.removeItem(self.nodes.pop(id))
        added = []
        for id, node in self.graph.nodes.items():
            face = Face.of(node, self.level.door_names.get(id, ""))
            if id not in self.nodes:
                self.nodes[id] = NodeItem(id, face, self._theme)
                self.addItem(self.nodes[id])
                self._cache(self.nodes[id])
                added.append(self.nodes[id])
            elif self.nodes[id].face != face:
                self.nodes[id].show_face(face)
            self.nodes[id].setPos(*node.position or (0, 0))
        return added

    def _mirror_links(self) -> None:
        for link in self.links.keys() - set(self.graph.links):
            self.removeItem(self.links.pop(link))
        for link in self.graph.links:
            if link not in self.links:
                self.links[link] = LinkItem(link, self._theme)
                self.addItem(self.links[link])
        self.route(self.links)

    def _mirror_stickies(self) -> None:
        while len(self.stickies) > len(self.graph.stickies):
            self.removeItem(self.stickies.pop())
        for index, sticky in enumerate(self.graph.stickies):
            if index == len(self.stickies):
                self.stickies.append(StickyItem(index, self._theme))
                self.addItem(self.stickies[index])
                self._cache(self.stickies[index])
            self.stickies[index].show_text(sticky.text)
            self.stickies[index].setPos(*sticky.position)

    def _cache(self, item: QGraphicsItem) -> None:
        if not self._for_print:
            item.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)

    def _spin(self) -> None:
        running = [item for item in self.nodes.values() if item.status.state == "running"]
        for item in running:
            item.spin = (item.spin + _SPIN_DEGREES) % 360
            item.update()
        if running:
            self._spinner.start()
        else:
            self._spinner.stop()


def summed_up(graph: Graph, statuses: Mapping[str, Status]) -> Status:
    """A SuperNode's status, from those of the nodes within it."""
    state = min(
        statuses.values(), key=lambda s: _STATES.index(s.state), default=Status("new")
    ).state
    foremost = {node: status for node, status in statuses.items() if status.state == state}
    reasons = [
        headed(graph.distinct_label(node), status.reason)
        for node, status in foremost.items()
        if status.reason
    ]
    holds = _("Holds {count:node|nodes}. Double-click to zoom in.", count=len(statuses))
    return Status(
        state,
        "\n".join([*reasons[:_MOST_REASONS], holds]),
        next((status.fraction for status in foremost.values()), None),
        trained=any(status.trained for status in statuses.values()),
    )
