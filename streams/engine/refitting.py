"""Cross-validation's share of the engine: folds on which a node's ancestors learn afresh."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from ponkan.streams.context import Context, Quiet
from ponkan.streams.data import Data
from ponkan.streams.engine.executor import Work, execute
from ponkan.streams.engine.graph import Graph
from ponkan.streams.engine.plan import Step
from ponkan.streams.engine.results import Outcome
from ponkan.streams.engine.state import Fitted
from ponkan.streams.node import is_model
from ponkan.streams.schema import Field, Role


def trial_context(context: Context) -> Context:
    """For work done on the side. It obeys Stop, says nothing, and knows of no earlier state."""
    return Context(context.node, Quiet(context.monitor))


@dataclass(frozen=True)
class Upstream:
    """What stands above a node, and what came out of it in this run."""

    graph: Graph
    outcomes: Mapping[str, Outcome]
    steps: Mapping[str, Step]
    node: str

    def folds(
        self, draw: Callable[[Data], Iterator[Data]], context: Context, with_models: bool = False
    ) -> Iterator[Data]:
        """The node's input, once for each fold: the training rows, with the fold's as test rows.

        `draw` makes the folds where the partition is, and every node from there down is refitted.
        The models just above are left out, unless the node reads their answers.
        """
        start, below = self._span()
        if with_models:
            end = self.graph.descendants(below[-1] if below else start)
            below += [name for name in self.graph.order([self.node])[:-1] if name in end]
        for fold in draw(self.output(start)):
            # A refitted node that looks above itself must see the fold's models and rows.
            outcomes: dict[str, Outcome] = {**self.outcomes, start: Outcome(output=fold)}
            steps = {name: self.steps[name] for name in self.graph.order([self.node])}
            for name in below:
                own = Upstream(self.graph, outcomes, steps, name)
                steps[name], made = own._refitted(trial_context(context))
                outcomes[name] = Outcome(output=made)
            yield replace(self, outcomes=outcomes).output(below[-1] if below else start)

    def output(self, name: str) -> Data:
        output = self.outcomes[name].output
        assert isinstance(output, Data)
        return output

    def not_refitted(self) -> list[str]:
        """The nodes whose learning, from every fold at once, changes values."""
        below = self._span()[1]
        return [
            self.graph[name].label
            for name in self.graph.order([self.node])[:-1]
            if name not in below
            and self.steps[name].fit_key
            and self.graph[name].kind.learns_from_values(self.graph[name].settings)
        ]

    def _span(self) -> tuple[str, list[str]]:
        """Where the folds are drawn, and the nodes between there and this one, in order."""
        graph, end = self.graph, self.graph.inputs(self.node)[0]
        # A model just above adds nothing that is an input, and need not be trained again.
        while is_model(graph[end].kind) and len(above := graph.inputs(end)) == 1:
            if self.output(end).schema.with_role("input") != self._fields(above[0], "input"):
                break
            end = above[0]
        order = graph.order([end])
        splits = [name for name in order if self._splits(name)]
        is_split = splits and self.output(end).schema.partition
        if not is_split or not graph.ancestors(splits[-1]).issuperset(splits[:-1]):
            return end, []
        start = splits[-1]
        below = [name for name in order if name in graph.descendants(start)]
        if any(self._drops_unseen_rows(name) for name in below):
            return end, []
        return start, below

    def _splits(self, name: str) -> bool:
        before = (len(self._fields(above, "partition")) for above in self.graph.inputs(name))
        return len(self._fields(name, "partition")) > max(before, default=0)

    def _drops_unseen_rows(self, name: str) -> bool:
        """As a Select of the training rows does, which would leave a fold nothing to test on."""
        had = any(not self.output(n).training_rows().all() for n in self.graph.inputs(name))
        output = self.output(name)
        return had and bool(output.schema.partition and output.training_rows().all())

    def _fields(self, name: str, role: Role) -> list[Field]:
        return self.output(name).schema.with_role(role)

    def _refitted(self, context: Context) -> tuple[Step, Data]:
        node, step = self.graph[self.node], self.steps[self.node]
        inputs, fitted = list(map(self.output, self.graph.inputs(node.id))), step.fitted
        if step.fit_key and node.kind.fits_rows:
            training, learning = [d.training() for d in inputs], replace(context, upstream=self)
            fitted = Fitted.of(node.kind.fit(node.settings, training, learning))
        step = replace(step, fitted=fitted, inputs=tuple(data.schema for data in inputs))
        work = Work.of(node, step.state, step.inputs)
        made = execute(work, inputs, context)
        assert isinstance(made, Data)
        return replace(step, schema=work.schema), made
