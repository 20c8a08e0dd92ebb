"""Finds the nodes between a source and a model, and asks each how it treats new data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ponkan.streams.dataflow import Dataflow, NewData, ScoringInput
from ponkan.streams.engine.graph import Graph, Placed
from ponkan.streams.engine.plan import Memory, Step, plan
from ponkan.streams.engine.reference import Reference
from ponkan.streams.engine.registry import scoring_kind
from ponkan.streams.engine.scoring.outcomes import TargetRoute, find_target_route
from ponkan.streams.engine.scoring.provenance import Provenance, Version
from ponkan.streams.engine.state import digest
from ponkan.streams.errors import StreamError, blaming
from ponkan.streams.io.options import SourceSettings
from ponkan.streams.language import _, headed
from ponkan.streams.node import State, is_model
from ponkan.streams.schema import Schema


@dataclass(frozen=True)
class Stage:
    """A node as it is replayed: its settings are without whatever they did to a target."""

    node: Placed
    state: State
    # Ids of earlier stages. None stands for a stacked input that gives no rows.
    inputs: tuple[str | None, ...]
    input_schemas: tuple[Schema, ...]
    schema: Schema
    # Whether new rows pass through it. If not, it is a lookup table, or prepares one.
    is_fed: bool
    row_by_row: bool
    flow: Dataflow
    # A model's, if it has one; and whether its answers have been shaped otherwise since.
    reference: Reference | None = None
    is_reshaped: bool = False


@dataclass(frozen=True)
class Skip:
    """Work that scoring leaves out."""

    node: Placed
    # The unavailable fields that it uses. With none, it serves training alone.
    fields: tuple[str, ...] = ()
    # The rest of the node's work is replayed.
    partly: bool = False


@dataclass(frozen=True)
class Route:
    """The stages that take new data to its result. It can be sent to another process."""

    source: Stage
    # How new files are read: as the source read its own, if that was a file too.
    reading: SourceSettings
    # In running order, without the source. The last one gives the result.
    stages: tuple[Stage, ...]
    skipped: tuple[Skip, ...]
    # By source id, the fields that a replayed node reads.
    required_by_source: Mapping[str, tuple[str, ...]]
    # For each field of the result that is one of the source's, perhaps renamed or filled: which.
    origins: Mapping[str, str]
    # Those of them whose values a node below the last model changes.
    rewritten: frozenset[str]
    # The nodes below the last model that read its answers. They may rightly find no row.
    choosers: frozenset[str]
    # By model and target: how its values come from the new data, should that have them.
    outcomes: Mapping[tuple[str, str], TargetRoute]
    # Whether to go on although an input is wholly missing or unseen.
    is_lenient: bool = False

    @property
    def models(self) -> list[Stage]:
        return [stage for stage in self.stages if stage.is_fed and is_model(stage.node.kind)]

    @property
    def required(self) -> tuple[str, ...]:
        """The fields that new data must have."""
        return self.required_by_source[self.source.node.id]

    @property
    def needing_all_rows(self) -> list[Placed]:
        return [stage.node for stage in self.stages if stage.is_fed and not stage.row_by_row]


def last_models(graph: Graph) -> list[str]:
    """The models that have no other below them."""
    models = [id for id, node in graph.nodes.items() if is_model(node.kind)]
    return [id for id in models if graph.descendants(id).isdisjoint(models)]


def only_model(graph: Graph) -> str:
    """The model that is meant where none is named."""
    choices = last_models(graph)
    if not choices:
        raise StreamError(_("The stream has no model. Add a modeling node."))
    if len(choices) > 1:
        text = _("The stream has several models. Choose one with --node: {ids}.", ids=choices)
        raise StreamError(text)
    return choices[0]


def sources_of(graph: Graph, node: str) -> list[str]:
    """The sources whose rows reach a node."""
    return [id for id in graph.order([node]) if not graph.inputs(id)]


def find_route(
    graph: Graph,
    memory: Memory,
    node: str | None = None,
    source: str | None = None,
    changed: Graph | None = None,
    planned: Mapping[str, Step] | None = None,
) -> Route:
    """From no data. `changed` is the graph with other settings or parameters for the new rows,
    which outdate no model."""
    end = _end(graph, node)
    steps, order = plan(graph, memory, planned), graph.order([end])
    refuse_unready(graph, memory, steps, order)
    if changed is not None and changed is not graph:
        _refuse_learning(graph, changed, steps, order)
        pin = {id: steps[id].fit_key for id in order if steps[id].fitted}
        graph = changed.with_node(changed[end].but(pin=pin))
        steps = plan(graph, memory, steps)
        refuse_unready(graph, memory, steps, order)
    provenance = Provenance(graph, steps, order)
    source = _source(graph, provenance, end, source)
    return _Finder(graph, steps, provenance, source, order).route()


def _refuse_learning(
    graph: Graph, changed: Graph, steps: Mapping[str, Step], order: list[str]
) -> None:
    for id in (id for id in order if steps[id].fit_key and graph.inputs(id)):
        old, new = (each[id].settings.bound({}).key("learning") for each in (graph, changed))
        if names := sorted(name for name in old | new if old.get(name) != new.get(name)):
            text = _(
                "Scoring learns nothing, so it cannot change {names}. Do that in training: ponkan "
                "run STREAM --set … --save.",
                names=names,
            )
            raise StreamError(headed(graph[id].reference, text))


def _end(graph: Graph, node: str | None) -> str:
    choices = last_models(graph)
    node = node if node and choices else only_model(graph)
    if not any(is_model(graph[id].kind) for id in graph.order([node])):
        text = _(
            "No model stands at or above “{id}”. Choose one with --node: {ids}.",
            id=node,
            ids=choices,
        )
        raise StreamError(text)
    return graph.inputs(node)[0] if graph[node].kind.terminal else node


def refuse_unready(
    graph: Graph, memory: Memory, steps: Mapping[str, Step], order: list[str]
) -> None:
    """Raise StreamError if any of these nodes has an error, is not trained or is out of date."""
    for id in order:
        if steps[id].error:
            raise StreamError(headed(graph[id].reference, steps[id].error))
    unfitted = [id for id in order if steps[id].needs_fit]
    if not unfitted:
        return
    id = next((id for id in unfitted if is_model(graph[id].kind)), unfitted[0])
    if id in memory.latest:
        text = _(
            "It is out of date: settings or data have changed since it learned. Undo the change, "
            "or run the stream and save it (ponkan run STREAM --save)."
        )
    else:
        text = _("It is not trained. Run the stream and save it (ponkan run STREAM --save).")
    raise StreamError(headed(graph[id].reference, text))


def _source(graph: Graph, provenance: Provenance, end: str, chosen: str | None) -> str:
    sources = sources_of(graph, end)
    feeding = [
        id for id in sources if provenance.needed.intersection(provenance.fields[id].values())
    ]
    if chosen is None and len(feeding or sources) == 1:
        return (feeding or sources)[0]
    if chosen is None or graph[chosen].id not in sources:
        raise StreamError(
            _("Say with --source which source the new data replaces: {ids}.", ids=sources)
        )
    return chosen


class _Finder:
    def __init__(
        self,
        graph: Graph,
        steps: Mapping[str, Step],
        provenance: Provenance,
        source: str,
        order: list[str],
    ) -> None:
        self.graph, self.steps, self.provenance, self.source = graph, steps, provenance, source
        self.order = order
        self.above_a_model = set(graph.order(id for id in order if is_model(graph[id].kind)))
        # By node: its stage or, if it is skipped, the stage whose rows pass it by.
        self.stages: dict[str, Stage] = {}
        self.skipped: list[Skip] = []
        self.read: dict[str, set[Version]] = {}
        self.wrote: dict[str, set[Version]] = {}
        # The version that one continues: the replaced one or, of those stacked, the new rows'.
        self.continues = dict(provenance.replaced)

    def route(self) -> Route:
        order = self.order
        for id in order:
            with blaming(self.graph[id].reference):
                self.stages[id] = self._stage(self.graph[id])
        last = self.stages[order[-1]]
        used = {last.node.id}
        for id in reversed(order):
            if id in used:
                used.update(filter(None, self.stages[id].inputs))
        read = {self._first(version) for id in used for version in self.read.get(id, ())}
        required = {
            id: tuple(
                name for name, version in self.provenance.fields[id].items() if version in read
            )
            for id in used
            if not self.graph.inputs(id)
        }
        firsts = {
            n: self._first(self.provenance.fields[last.node.id][n]) for n in last.schema.names
        }
        origins = {name: first.name for name, first in firsts.items() if first.node == self.source}
        model = next(id for id in reversed(order) if is_model(self.graph[id].kind))
        written = {
            self._first(v) for id in self.graph.descendants(model) for v in self.wrote.get(id, ())
        }
        source = self.stages[self.source]
        settings = source.node.settings
        reading = settings if isinstance(settings, SourceSettings) else SourceSettings()
        return Route(
            # Its own settings may hold the training rows, which must not travel to a cluster.
            replace(source, node=source.node.but(settings=reading)),
            reading,
            tuple(self.stages[id] for id in order if id in used and id != self.source),
            tuple(self.skipped),
            required,
            origins,
            frozenset(name for name in origins if firsts[name] in written),
            frozenset(
                id
                for id, versions in self.read.items()
                if id not in self.above_a_model and versions & self.provenance.answers
            ),
            self._outcomes([id for id in order if id in used]),
        )

    def _outcomes(self, used: list[str]) -> dict[tuple[str, str], TargetRoute]:
        known = self.provenance
        stacked = {v: first for v, first in self.continues.items() if v not in known.replaced}
        return {
            (id, target): outcome
            for id in used
            for target in known.flows[id].targets
            if (
                outcome := find_target_route(
                    self.graph, self.steps, known, stacked, self.source, id, target
                )
            )
        }

    def _first(self, version: Version) -> Version:
        while version in self.continues:
            version = self.continues[version]
        return version

    def _stage(self, node: Placed) -> Stage:
        step, above = self.steps[node.id], self.graph.inputs(node.id)
        if not above:
            is_fed = node.id == self.source
            return Stage(node, step.state or {}, (), (), step.schema, is_fed, True, Dataflow())
        new = self._new_data(node.id, above)
        if new.unavailable and is_model(node.kind):
            raise StreamError(
                _(
                    "The model learned from {fields}, which only training rows have. Give them "
                    "the role None, and train it again.",
                    fields=new.unavailable,
                )
            )
        replay = node.kind.for_scoring(node.settings, new)
        kept = [above[index] for index in replay.inputs] or above
        if replay.settings is None or replay.unavailable:
            self.skipped.append(Skip(node, replay.unavailable, replay.settings is not None))
        if replay.settings is None:
            return self.stages[kept[0]]
        node = node.but(settings=replay.settings.bound(self.graph.parameters))
        stage = self._replayed(node, kept)
        if own := step.fitted and step.fitted.reference:
            return replace(stage, reference=own, is_reshaped=own["shaping"] != digest(step.shaping))
        return replace(stage, reference=replay.reference)

    def _new_data(self, id: str, above: list[str]) -> NewData:
        known, inputs = self.provenance, []
        for source in above:
            fields = known.fields[source].items()
            needed = [name for name, version in fields if version in known.needed]
            lacking = [name for name, version in fields if version in known.unavailable]
            is_fed = self.stages[source].is_fed
            inputs.append(ScoringInput(self.steps[source].schema, is_fed, needed, lacking))
        flow = known.flows[id]
        unavailable = flow.reads & {name for each in inputs for name in each.unavailable}
        blocked = {each.name for each in flow.operations if unavailable.intersection(each.reads)}
        feeds_model = id in self.above_a_model
        return NewData(
            inputs, tuple(sorted(unavailable)), blocked, feeds_model, self._lost_order(above)
        )

    def _lost_order(self, above: list[str]) -> tuple[str, ...]:
        flows = self.provenance.flows
        sorts = [id for id in self.graph.order(above) if flows[id].sorts_by]
        skips = (skip for skip in self.skipped if [skip.node.id] == sorts[-1:])
        return next((s.fields for s in skips if flows[s.node.id].sorts_by in s.fields), ())

    def _replayed(self, node: Placed, above: list[str]) -> Stage:
        state, inputs = self.steps[node.id].state or {}, [self.stages[id] for id in above]
        kind = scoring_kind(node.kind, state)
        flow = kind.dataflow(node.settings, [self.steps[id].schema for id in above], state)
        self.read[node.id] = set(self.provenance.incoming(above, flow.reads))
        self.wrote[node.id] = {Version(node.id, name) for name in flow.writes}
        fed = [id for id in above if self.stages[id].is_fed]
        ids: list[str | None] = [stage.node.id for stage in inputs]
        if flow.stacks_rows:  # Old rows are not added to new ones.
            used = fed or above
            ids = [self.stages[id].node.id if id in used else None for id in above]
            for name, version in self.provenance.fields[node.id].items():
                if brought := self.provenance.incoming(used, [name]):
                    self.continues[version] = brought[0]
        in_chunks = len(fed) == 1 if flow.stacks_rows else set(fed) <= {above[0]}
        schemas = tuple(stage.schema for stage in inputs)
        schema = kind.configure(node.settings, schemas, state)
        row_by_row = in_chunks and node.kind.row_by_row(node.settings)
        return Stage(node, state, tuple(ids), schemas, schema, bool(fed), row_by_row, flow)
