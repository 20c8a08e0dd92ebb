"""A target's values in new data that has them, worked out as the stream did in training."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ponkan.streams.context import Context, Quiet
from ponkan.streams.data import Data
from ponkan.streams.engine.executor import Work, execute
from ponkan.streams.engine.graph import Graph, Placed
from ponkan.streams.engine.plan import Step
from ponkan.streams.engine.scoring.pass_through import nulls
from ponkan.streams.engine.scoring.provenance import Provenance, Version
from ponkan.streams.errors import StreamError
from ponkan.streams.lazy import pd
from ponkan.streams.node import State, is_model
from ponkan.streams.schema import Field, Schema
from ponkan.streams.values import storage_of, without_blanks


@dataclass(frozen=True)
class _Maker:
    node: Placed
    state: State
    incoming: Schema
    versions: Mapping[str, Version]  # of the incoming fields


@dataclass(frozen=True)
class TargetRoute:
    """The way from some of the source's columns to a model's target."""

    field: Field
    columns: frozenset[Version]
    makers: tuple[_Maker, ...]
    version: Version

    def values(self, read: pd.DataFrame, context: Context) -> pd.Series | None:
        """One for each row of these columns; None if the nodes on the way do not give that."""
        known = {version: read[version.name] for version in self.columns}
        for maker in self.makers:
            given = {name: known[v] for name, v in maker.versions.items() if v in known}
            wider = (n for n, column in given.items() if storage_of(column) == "real")
            incoming = maker.incoming.with_fields(
                maker.incoming[n].but(storage="real") for n in wider
            )
            frame = {f.name: given.get(f.name, nulls(len(read), f.storage)) for f in incoming}
            node, quiet = maker.node, Context(monitor=Quiet(context.monitor), is_chunk=True)
            try:
                work = Work.of(node, maker.state, [incoming])
                made = execute(work, [Data(pd.DataFrame(frame), incoming)], quiet)
            except StreamError:  # Outcomes are extra, and must not stop the scoring.
                return None
            if not isinstance(made, Data) or len(made) != len(read):
                return None
            known |= {Version(node.id, name): column for name, column in made.frame.items()}
        return without_blanks(known[self.version], self.field)


def find_target_route(
    graph: Graph,
    steps: Mapping[str, Step],
    provenance: Provenance,
    stacked: Mapping[Version, Version],
    source: str,
    model: str,
    target: str,
) -> TargetRoute | None:
    """None unless it comes from the source's own row. `stacked` leads through Appends."""

    def versions(node: str) -> dict[str, Version]:
        found = dict(provenance.fields[graph.inputs(node)[0]])
        for name in found:
            while found[name] in stacked:
                found[name] = stacked[found[name]]
        return found

    if (last := versions(model).get(target)) is None:
        return None
    waiting, met = [last], {last}
    while waiting:
        id, name = waiting.pop()
        if id == source:
            continue
        kind, flow = graph[id].kind, provenance.flows[id]
        is_plain = len(graph.inputs(id)) == 1 and not (kind.changes_rows or is_model(kind))
        if not (is_plain and kind.row_by_row(graph[id].settings)):
            return None
        operations = [each for each in flow.operations if name in each.writes] or flow.operations
        incoming = versions(id)
        reads = {incoming[read] for each in operations for read in each.reads if read in incoming}
        waiting += reads - met
        met |= reads
    makers = tuple(
        _Maker(graph[id], steps[id].state or {}, steps[id].inputs[0], versions(id))
        for id in graph.order([model])
        if id != source and any(version.node == id for version in met)
    )
    columns = frozenset(version for version in met if version.node == source)
    field = steps[model].inputs[0][target]
    return TargetRoute(field, columns, makers, last) if columns else None
