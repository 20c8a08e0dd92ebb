"""What can be known of a stream without its data: keys, schemas and mistakes."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ponkan.streams.dataflow import Dataflow
from ponkan.streams.engine.graph import Graph, Placed
from ponkan.streams.engine.own_nodes import fault_in, revisions
from ponkan.streams.engine.registry import scoring_kind
from ponkan.streams.engine.state import Fitted, digest
from ponkan.streams.errors import StreamError, detail_of
from ponkan.streams.language import _
from ponkan.streams.node import Node, State, is_model
from ponkan.streams.parameters import expanded
from ponkan.streams.schema import Field, Schema
from ponkan.streams.settings import Settings


@dataclass
class Memory:
    """What runs have found out. It lies outside the undo history and is looked up by key, so
    undoing an edit brings back the model that went with it."""

    fitted: dict[str, Fitted] = field(default_factory=dict)
    # By node id: the fit key last used, whose state is kept even when it is out of date.
    latest: dict[str, str] = field(default_factory=dict)
    # By `origin`: the digest of what a source last read.
    fingerprints: dict[str, str] = field(default_factory=dict)

    def update(self, newer: Memory) -> None:
        self.fitted |= newer.fitted
        self.latest |= newer.latest
        self.fingerprints |= newer.fingerprints

    def follow(self, old: Placed, new: Placed) -> None:
        """Know a node under a new id too. What is under the old one stays, for an undo."""
        self.latest.pop(new.id, None)
        if old.id in self.latest:
            self.latest[new.id] = self.latest[old.id]
        if origin(old) in self.fingerprints:
            self.fingerprints[origin(new)] = self.fingerprints[origin(old)]


@dataclass(frozen=True)
class Step:
    """One node's place in a run."""

    # Names what the node learns, or would learn; empty if it learns nothing.
    fit_key: str = ""
    fitted: Fitted | None = None
    # Names the output. Equal keys mean equal results.
    key: str = ""
    # Names the settings that bear on what it learns, its own and those above; but no data.
    recipe: str = ""
    # Its other settings that bear on the output.
    shaping: Mapping[str, Any] = field(default_factory=dict)
    schema: Schema = field(default_factory=lambda: Schema(complete=False))
    inputs: tuple[Schema, ...] = ()
    error: str = ""
    # A node above has an error.
    blocked: bool = False
    # A pinned model holds this state, although settings or data have changed since.
    held: bool = False
    settings: Settings | None = None

    @property
    def needs_fit(self) -> bool:
        return bool(self.fit_key) and self.fitted is None

    @property
    def state(self) -> State | None:
        return self.fitted.state if self.fitted else None

    def dataflow(self, kind: Node[Any]) -> Dataflow:
        return scoring_kind(kind, self.state).dataflow(self.settings, self.inputs, self.state)


def origin(node: Placed) -> str:
    """Names where a node reads from."""
    if not node.kind.fits_rows:
        return digest(node.type, node.settings.paths())
    # A DataFrame is in no key, so two of them are told apart by their nodes.
    return digest(node.type, node.settings.key("learning", "output", "nothing") or node.id)


def reads_outside(node: Placed) -> bool:
    """Whether its fingerprint is part of its key."""
    kind = node.kind
    reads_file = kind.runs_code or not (kind.min_inputs and kind.fits_rows)
    return reads_file or bool(kind.clock(node.settings))


def pinned_keys(graph: Graph) -> dict[str, str]:
    """The fit keys that pinned models hold, by node id."""
    keys: dict[str, str] = {}
    for model in graph.nodes.values():
        if model.pin:
            above = graph.ancestors(model.id) | {model.id}
            keys |= {node: key for node, key in model.pin.items() if node in above}
    return keys


def plan(
    graph: Graph, memory: Memory, earlier: Mapping[str, Step] | None = None
) -> dict[str, Step]:
    """Every node's step. Those of an `earlier` plan are kept where nothing has changed."""
    steps: dict[str, Step] = {}
    pins = pinned_keys(graph)
    for node in graph.order():
        above = [steps[source] for source in graph.inputs(node)]
        steps[node] = plan_step(graph, node, above, memory, pins, (earlier or {}).get(node))
    return steps


def plan_step(
    graph: Graph,
    id: str,
    above: list[Step],
    memory: Memory,
    pins: Mapping[str, str],
    earlier: Step | None = None,
) -> Step:
    """One node's step, from those of its inputs. `earlier` is kept if nothing has changed."""
    node = graph[id]
    learns = node.kind.learns(node.settings)
    step = _step(node, above, memory, pins, learns, earlier)
    try:
        for path in node.settings.paths().values():
            expanded(path, graph.parameters)
    except StreamError as error:
        return replace(step, error=str(error), settings=None)
    if not learns and _feeds_target_back(graph, id, step, memory, pins):
        return _step(node, above, memory, pins, True, earlier)
    return step


def _step(
    node: Placed,
    above: list[Step],
    memory: Memory,
    pins: Mapping[str, str],
    learns: bool,
    earlier: Step | None = None,
) -> Step:
    kind, settings = node.kind, node.settings
    content = memory.fingerprints.get(origin(node), "") if reads_outside(node) else ""
    taught, shaping = settings.key("learning"), settings.key("output")
    code = revisions(kind, settings)
    cause = digest(node.type, taught, [step.key for step in above], content, *code)
    own_key = cause if kind.fits_rows else digest(node.type, content, *code)
    recipe = digest(node.type, taught, [(step.recipe, step.shaping) for step in above], *code)
    if (brought := memory.fitted.get(node.brought)) and brought.state.get("recipe") == recipe:
        own_key = node.brought
    fit_key = pins.get(node.id, own_key) if learns else ""
    fitted = memory.fitted.get(fit_key)
    step = Step(
        fit_key=fit_key,
        fitted=fitted,
        key=digest(cause, shaping, fitted and fitted.digest),
        recipe=recipe,
        shaping=shaping,
        inputs=tuple(step.schema for step in above),
        blocked=any(step.error or step.blocked for step in above),
        held=fit_key not in ("", own_key),
        settings=settings,
    )
    if earlier and earlier.settings is settings and _same_place(earlier, step):
        return earlier
    if len(above) < kind.min_inputs:
        return replace(step, error=_too_few_inputs(kind.min_inputs))
    try:
        schema = scoring_kind(kind, step.state).configure(settings, step.inputs, step.state)
    except StreamError as error:
        return step if step.blocked else replace(step, error=str(error))
    except Exception as error:  # Saving needs a plan, so one node's fault must not end it.
        return replace(step, error=damaged_state(error) if fitted else fault_in(kind, error))
    if step.held and is_model(kind):
        schema = as_kept(schema, step.inputs[0])
    return replace(step, schema=schema)


def _feeds_target_back(
    graph: Graph, id: str, step: Step, memory: Memory, pins: Mapping[str, str]
) -> bool:
    """Whether it sums up a target over the rows that a model below then learns from, for that
    model's inputs. Such summaries must come from training rows alone, and be kept for scoring."""
    kind = graph[id].kind
    if not (step.inputs and kind.changes_rows and kind.learns_from_values(graph[id].settings)):
        return False
    names = _summarised(step.schema) - _summarised(step.inputs[0])
    names |= {name for _condition, name in step.schema.picks}
    if not names:
        return False
    # Without a partition, rows that a node has picked out are taken for past history.
    branch = [id]
    while len(above := graph.inputs(branch[-1])) == 1:
        branch += above
        if graph[above[0]].kind.changes_rows and not step.inputs[0].partition:
            break
    bypasses = {other for each in branch[1:] for other in graph.outputs(each)}.difference(branch)
    joins = bypasses.union(*map(graph.descendants, bypasses)) & graph.descendants(id)
    models = [each for each in joins if is_model(graph[each].kind)]
    steps: dict[str, Step] = {}
    for each in graph.order(models):
        node, inputs = graph[each], [steps[source] for source in graph.inputs(each)]
        steps[each] = _step(node, inputs, memory, pins, node.kind.learns(node.settings))
    return any(
        target.first_name in names & _summarised(schema.with_role("input"))
        for model in models
        for incoming in steps[model].inputs
        for schema in [graph[model].kind.roles(graph[model].settings, incoming)]
        for target in schema.with_role("target")
    )


def _summarised(fields: Iterable[Field]) -> frozenset[str]:
    return frozenset().union(*(field.lineage.summarises for field in fields))


def as_kept(schema: Schema, before: Schema) -> Schema:
    """With the predictions that are not in `before` marked as from another split."""
    return schema.with_fields(
        added.but(prediction=replace(added.prediction, kept=True))
        for added in schema
        if added.prediction and added.name not in before
    )


def _same_place(one: Step, other: Step) -> bool:
    same_keys = (one.key, one.fit_key, one.blocked) == (other.key, other.fit_key, other.blocked)
    same_state = one.fitted is other.fitted
    return same_keys and same_state and all(map(operator.is_, one.inputs, other.inputs))


def damaged_state(error: Exception) -> str:
    """What to say of an exception that a node's saved state has caused."""
    return _(
        "What this node learned does not fit its settings ({detail}). Unpin the model below it, "
        "or change a setting so that it learns again.",
        detail=detail_of(error),
    )


def _too_few_inputs(needed: int) -> str:
    if needed == 1:
        return _("Nothing is linked to this node. Link a node to it, or delete it.")
    return _("This node needs at least {count} inputs. Link more nodes to it.", count=needed)
