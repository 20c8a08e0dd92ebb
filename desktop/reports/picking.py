"""The rows that a reader picks in a report: the drawer that shows them, and nodes for them."""

from __future__ import annotations

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from ponkan.desktop.canvas import layout
from ponkan.desktop.canvas.level import Level
from ponkan.desktop.document import Document, Output
from ponkan.desktop.reports.pending import Pending
from ponkan.desktop.reports.rows import RowsView
from ponkan.desktop.widgets.kit import (
    Paragraph,
    column,
    icon_button,
    row,
    shrinkable,
    tool_button,
    tooltip,
)
from ponkan.desktop.widgets.messages import Notice
from ponkan.desktop.worker import table_jobs
from ponkan.desktop.worker.store import RemoteRows
from ponkan.nodes.algorithms.exploring.generating import pick_offers
from ponkan.streams.engine.registry import node_type
from ponkan.streams.engine.stream import Stream
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.reports.offers import Offer, Pick


class PickedRows(QWidget):
    """The drawer under a report, which shows the rows that the reader picked."""

    closed = Signal()
    generate_requested = Signal(object)
    more_requested = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.pick = Pick()
        self._handle = ""
        self.heading = shrinkable(Paragraph(role="strong", wrap=False))
        self.generate_button = tool_button(
            _("Generate Select node"), "", lambda: self.generate_requested.emit(self.pick)
        )
        self.more_button = tool_button(_("Other nodes…"), "", self.more_requested.emit)
        self.close_button = icon_button(_("Close"), "close", self.dismiss)
        self.notice = Notice(_("Close"))
        self.pending = Pending(document.worker, self._rows_view)

        buttons = self.generate_button, self.more_button, self.close_button
        top = row((self.heading, 1), *buttons, spacing=0, margins=(12, 4, 8, 4))
        self.setLayout(column(top, self.notice, (self.pending, 1), spacing=0))

    def show_rows(self, output: Output, pick: Pick) -> None:
        self.pick = pick
        self.notice.say("")
        heading = pick.heading
        self.heading.setText(heading)
        self.heading.setToolTip(tooltip(heading))
        stream = Stream(output.graph, self._document.stream.memory)
        job = self._document.worker.submit(
            table_jobs.rows_behind, stream, output.node, output.key, pick, lane="stream"
        )
        waiting = _("Waiting for the run to finish…") if self._document.is_running else ""
        self.pending.wait_for(job, waiting or _("Finding the rows…"))
        self.show()

    def dismiss(self) -> None:
        if not self.isHidden():
            self.pending.cancel()
            self.hide()
            self._release()
            self.closed.emit()

    def _rows_view(self, rows: RemoteRows) -> QWidget:
        self._release()
        self._handle = rows.handle
        if self.pick.counted is not None and self.pick.counted != rows.count:
            text = _(
                "The report counts {count:row|rows} here as {counted}, and says at its top why.",
                counted=self.pick.counted,
                count=rows.count,
            )
            self.notice.say(text)
        return RowsView(self._document.worker, rows)

    def _release(self) -> None:
        """Or a walk through the cells would push other reports' rows out of the store."""
        if self._handle:
            self._document.worker.submit(table_jobs.release, self._handle)
            self._handle = ""


def offers_for(document: Document, node: str, pick: Pick) -> list[Offer]:
    """The nodes that can be made of what was picked in a node's report."""
    return pick_offers(pick, document.steps[_above(document, node)].schema)


def accept(document: Document, node: str, offer: Offer) -> str:
    """Add the offered node beside the one that made the report, reading the same rows."""
    above = _above(document, node)
    stream = Stream(document.graph)
    is_source = node_type(offer.type_id).max_inputs == 0
    added = stream.add(offer.type_id, after=() if is_source else above, **offer.settings)
    for other in document.graph.nodes.values() if offer.opens else ():
        is_same = (other.type, other.settings) == (offer.type_id, stream.graph[added].settings)
        if is_same and above in document.graph.inputs(other.id):
            document.run([other.id])
            return other.id
    level = Level(document.graph, document.graph[node].inside)
    at = layout.free_spot(level.shown, layout.position(level.shown, node))
    placed = stream.graph[added].but(position=at, inside=level.inside)
    graph = level.merged(level.shown).with_node(placed)
    graph = graph if is_source else graph.with_link(above, added)
    document.edit(_("Generate {node} node", node=_(graph[added].kind.title)), graph)
    document.generated.emit(added)
    if offer.opens:
        document.run([added])
    return added


def _above(document: Document, node: str) -> str:
    if node not in document.graph.nodes or not document.graph.inputs(node):
        raise StreamError(_("The node that made this report is no longer linked in the stream."))
    return document.graph.inputs(node)[0]
