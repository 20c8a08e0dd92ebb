"""Runs nodes in order, fitting only what has no state and applying only what is not cached."""

from __future__ import annotations

import traceback
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ponkan.streams import spill
from ponkan.streams.consent import writing_files
from ponkan.streams.context import Context, Monitor, Note
from ponkan.streams.data import Data
from ponkan.streams.engine.cache import Cache
from ponkan.streams.engine.cluster import Cluster
from ponkan.streams.engine.executor import Work, execute
from ponkan.streams.engine.graph import Graph, Placed
from ponkan.streams.engine.own_nodes import fault_in
from ponkan.streams.engine.plan import (
    Memory,
    Step,
    damaged_state,
    origin,
    pinned_keys,
    plan,
    plan_step,
    reads_outside,
)
from ponkan.streams.engine.reference import reference_of
from ponkan.streams.engine.refitting import Upstream
from ponkan.streams.engine.registry import BROUGHT_FROM, scoring_kind
from ponkan.streams.engine.results import Outcome, Results
from ponkan.streams.engine.state import Fitted, digest
from ponkan.streams.errors import Cancelled, StreamError, unforeseen
from ponkan.streams.files import cache_folder, same_file
from ponkan.streams.language import N_, Message, _, current_language
from ponkan.streams.long_data import LongData
from ponkan.streams.node import Caution, is_model
from ponkan.streams.reports.blocks import Text
from ponkan.streams.reports.report import Report

_PINNED = N_("The model is pinned, so it did not learn from the changes to it or above it.")
# In a handful of rows, a field may happen to be missing in all.
_FEWEST_ROWS_OF_EMPTIED = 10


def run(
    graph: Graph,
    memory: Memory,
    cache: Cache,
    targets: Iterable[str] | None = None,
    monitor: Monitor | None = None,
    file: Path | None = None,
    agreed: Container[str] = (),
    cluster: Cluster | None = None,
) -> Results:
    """Run the targets (by default, everything) and what they need.

    A failure ends its own branch alone. What is learned goes into `memory` node by node, so it
    outlives a later failure or `Cancelled`. `file` is the stream's own, which no node may replace.
    The nodes in `agreed` need not ask before they replace anything else.
    """
    order, monitor = graph.order(targets), monitor or Monitor()
    spill.sweep(cache_folder())
    running = _Run(graph, memory, cache, monitor, file, agreed, cluster)
    for node in order:
        running.results.outcomes[node] = outcome = running.attempt(graph[node])
        monitor.finished(node, outcome)
    return running.results


class _Steps(dict[str, Step]):
    """Those of the run so far. Any other is planned when it is asked for."""

    def __init__(self, graph: Graph, memory: Memory) -> None:
        self._graph, self._memory = graph, memory

    def __missing__(self, node: str) -> Step:
        return plan(self._graph, self._memory, self)[node]


@dataclass
class _Run:
    graph: Graph
    memory: Memory
    cache: Cache
    monitor: Monitor
    file: Path | None
    agreed: Container[str]
    cluster: Cluster | None

    def __post_init__(self) -> None:
        self.pins = pinned_keys(self.graph)
        self.steps = _Steps(self.graph, self.memory)
        self.results = Results(self.graph)
        # The nodes at or below one that reads the moment, whose outputs no cache can give.
        self.momentary: set[str] = set()
        nodes = self.graph.nodes.values()
        self.sources = tuple(node.settings for node in nodes if node.kind.max_inputs == 0)

    def attempt(self, node: Placed) -> Outcome:
        outputs = [self.results.outcomes[above].output for above in self.graph.inputs(node.id)]
        inputs = [output for output in outputs if isinstance(output, Data)]
        if len(inputs) < len(outputs):
            return Outcome()
        context = Context(node.id, self.monitor, node.id in self.agreed, sources=self.sources)
        context.check()
        trace = ""
        try:
            return self._run(node, inputs, context)
        except Cancelled:
            raise
        except StreamError as error:
            text = str(error)
        except MemoryError as error:
            text = unforeseen(error)
        except Exception as error:  # A fault in one node must not take the other branches with it.
            fitted = self.steps[node.id].fitted if node.id in self.steps else None
            is_damaged = fitted and fitted.from_file
            text = damaged_state(error) if is_damaged else fault_in(node.kind, error)
            trace = traceback.format_exc()
        finally:
            for data in inputs:
                if isinstance(data, LongData):
                    data.release()
        key = self.steps[node.id].key if node.id in self.steps else ""
        return Outcome(key, notes=tuple(context.notes), error=text, trace=trace)

    def _plan(self, node: Placed) -> Step:
        above = [self.steps[source] for source in self.graph.inputs(node.id)]
        earlier = self.cache.steps.get(node.id)
        step = plan_step(self.graph, node.id, above, self.memory, self.pins, earlier)
        self.steps[node.id] = step
        if step.error:
            raise StreamError(step.error)
        self.cache.steps[node.id] = step
        return step

    def _run(self, node: Placed, inputs: list[Data], context: Context) -> Outcome:
        kind = node.kind
        context.upstream = Upstream(self.graph, self.results.outcomes, self.steps, node.id)
        step = self._plan(node)
        self._refuse_overwriting(node)
        if reads_outside(node) and (content := kind.fingerprint(node.settings, context)):
            self.memory.fingerprints[origin(node)] = content
            step = self._plan(node)
        if learned := step.needs_fit:
            self.monitor.started(node.id)
            earlier = self.memory.fitted.get(self.memory.latest.get(node.id, ""))
            context.earlier = (
                earlier.state if earlier and BROUGHT_FROM not in earlier.state else None
            )
            state = kind.fit(
                node.settings, [_to_learn_from(node, data) for data in inputs], context
            )
            self.memory.fitted[step.fit_key] = Fitted.of(state, tuple(context.notes))
            context.notes.clear()
            step = self._plan(node)
        if step.fitted:
            self.memory.latest[node.id] = step.fit_key

        cache_key = step.key
        if kind.terminal:  # Reports hold translated text, and call models by their names.
            cache_key = digest(step.key, current_language(), self.graph.names_above(node.id))
        if kind.clock(node.settings) == "moment":
            self.momentary |= {node.id, *self.graph.descendants(node.id)}
        outcome = (
            None if kind.always_run or node.id in self.momentary else self.cache.get(cache_key)
        )
        if outcome is None:
            if not learned:
                self.monitor.started(node.id)
            outcome = self._apply(node, step, inputs, context)
            self.cache.put(cache_key, outcome)
        if is_model(kind) and isinstance(outcome.output, Data):
            self._keep_reference(node, step, outcome.output)
        if step.held and is_model(kind):  # Not for the cache, since unpinning may keep the key.
            outcome = replace(outcome, notes=(*outcome.notes, Note("warning", Message(_PINNED))))
        if cautions := kind.cautions(node.id, self.graph, self.steps):
            outcome = _with_cautions(outcome, cautions)
        return replace(outcome, learned=learned)

    def _keep_reference(self, node: Placed, step: Step, made: Data) -> None:
        """Only while the rows at the model are those that it learned from."""
        fitted, shaping = step.fitted, digest(step.shaping)
        if fitted is None or step.held or not node.kind.fits_rows or BROUGHT_FROM in fitted.state:
            return
        if (fitted.reference or {}).get("shaping") != shaping:
            reference = reference_of(
                made, step.inputs[0], step.dataflow(node.kind).features, shaping
            )
            self.memory.fitted[step.fit_key] = replace(fitted, reference=reference)
            self._plan(node)

    def _refuse_overwriting(self, node: Placed) -> None:
        for path in map(Path, node.settings.paths("save_file").values()):
            self.graph.refuse_in_use(path, but_by=node.id)
            if self.file and same_file(path, self.file):
                raise StreamError(
                    _("“{path}” is the stream itself. Choose another name.", path=path)
                )

    def _apply(self, node: Placed, step: Step, inputs: list[Data], context: Context) -> Outcome:
        state, learning_notes = (step.fitted.state, step.fitted.notes) if step.fitted else ({}, ())
        if step.held and inputs:
            _refuse_emptied(step.dataflow(node.kind).features, inputs[0])
        with writing_files(node.settings, context):
            work = Work(scoring_kind(node.kind, state), node.settings, state, step.schema, step.key)
            output = execute(work, inputs, context, self.cluster)
        return Outcome(step.key, output, (*learning_notes, *context.notes))


def _to_learn_from(node: Placed, data: Data) -> Data:
    """A node that only describes its rows, as Type does, may stand below a Select of test rows."""
    describes = not (is_model(node.kind) or node.kind.learns_from_values(node.settings))
    return data if describes and not data.training_rows().any() else data.training()


def _with_cautions(outcome: Outcome, cautions: list[Caution]) -> Outcome:
    """As notes and, in a report, as warnings after its opening words."""
    report = outcome.output
    if not isinstance(report, Report):
        return replace(
            outcome, notes=(*outcome.notes, *(Note("info", c.message) for c in cautions))
        )
    texts = [Text(str(c.message), "warning", early_learner=c.early_learner) for c in cautions]
    blocks = list(report.blocks)
    at = next((i for i, block in enumerate(blocks) if not isinstance(block, Text)), len(blocks))
    notes = (*outcome.notes, *(Note("warning", c.message) for c in cautions))
    report = replace(report, blocks=[*blocks[:at], *texts, *blocks[at:]])
    return replace(outcome, output=report, notes=notes)


def _refuse_emptied(needed: Sequence[str], data: Data) -> None:
    """A source under a pin gives nulls for a column that its file has lost or cannot convert."""
    emptied = [name for name in needed if all(p.isna().all() for p in data.pieces(name))]
    if emptied and len(data) >= _FEWEST_ROWS_OF_EMPTIED:
        raise StreamError(
            _(
                "The pinned model needs {fields}, but no row has a value there. Mend the data, "
                "or unpin the model so that it learns without.",
                fields=emptied,
            )
        )
