"""Cross-validation's share of the engine: folds on which a node's ancestors learn afresh."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ponkan.streams.context import Context, Quiet
from ponkan.streams.data import Data
from ponkan.streams.graph import Graph
from ponkan.streams.lazy import np, pd
from ponkan.streams.node import is_model
from ponkan.streams.plan import Step
from ponkan.streams.results import Outcome
from ponkan.streams.schema import Field, Role, Schema
from ponkan.streams.state import Fitted

_STRATA_OF_A_RANGE = 10
# Fewer repeated rows than this share hardly move the figures.
_FEW_REPEATS = 0.05
_FEWEST_DIFFERENT = 50  # rows, so that every fold gets one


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

    def folds(self, count: int, seed: int, target: Field, context: Context) -> Iterator[Data]:
        """The node's input, once for each fold: the training rows, with the fold's as test rows.

        The folds are drawn where the partition is, and every node from there down is refitted.
        """
        start, below = self._span()
        for fold in folds_of(self.output(start), count, seed, target):
            made = {start: fold}
            for name in below:
                above = self.graph.inputs(name)
                inputs = [made[each] if each in made else self.output(each) for each in above]
                made[name] = self._refitted(name, inputs, trial_context(context))
            yield made[below[-1] if below else start]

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
        return had and bool(self.output(name).training_rows().all())

    def _fields(self, name: str, role: Role) -> list[Field]:
        return self.output(name).schema.with_role(role)

    def _refitted(self, name: str, inputs: list[Data], context: Context) -> Data:
        kind, settings, state = self.graph[name].kind, self.graph[name].settings, None
        if kind.learns(settings):
            state = Fitted.of(kind.fit(settings, [d.training() for d in inputs], context)).state
        frame = kind.apply(settings, inputs, state or {}, context)
        assert isinstance(frame, pd.DataFrame)
        return Data(frame, kind.configure(settings, [data.schema for data in inputs], state))


def folds_of(data: Data, count: int, seed: int, target: Field) -> Iterator[Data]:
    """The training rows, with each fold in turn as the test partition. No real test row is in."""
    field = data.schema.partition or _new_partition(data.schema)
    # The partition's own values where it has them, since a node below may name them.
    values = {part.purpose: part.value for part in reversed(data.parts())}
    defaults = (1, 2) if field.is_numeric else ("1_Training", "2_Testing")
    pair = values.get("training", defaults[0]), values.get("testing", defaults[1])
    data = data.training()
    schema = data.schema.with_fields([field.but(values=pair, fixed=False)])
    fold = _fold_of_each_row(data, count, seed, target)
    for number in range(count):
        parts = pd.Series(pair).array.take((fold == number).astype(np.intp))
        yield Data(data.frame.assign(**{field.name: parts}), schema)


def _new_partition(schema: Schema) -> Field:
    names = (f"Fold{number}" for number in range(len(schema.fields) + 1))
    return Field(next(name for name in names if name not in schema), "string", "set", "partition")


def _fold_of_each_row(data: Data, count: int, seed: int, target: Field) -> np.ndarray:
    """Dealt out class by class, with all copies of a row in one fold."""
    first = original = np.arange(len(data))
    numbers = _repeats(data, target)
    if numbers is not None or (numbers := data.originals()) is not None:
        _numbers, first, original = np.unique(numbers, return_index=True, return_inverse=True)
    strata = np.zeros(len(first), int)
    if target.name in data.schema:
        column = data.valid(target.name).iloc[first]
        if not target.is_categorical:
            column = column.rank(method="min", pct=True).mul(_STRATA_OF_A_RANGE).round()
        strata = pd.factorize(column)[0]
    shuffled = np.random.default_rng(seed).permutation(len(first))
    fold = np.empty(len(first), int)
    fold[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(first)) % count
    return fold[original]


def _repeats(data: Data, target: Field) -> np.ndarray | None:
    """A number that rows with the same inputs share; None if they are few, or alike by chance."""
    names = [f.name for f in data.schema.with_role("input") if f.measurement != "typeless"]
    originals = data.without_copies()
    numbers, chance = np.zeros(len(data), np.int64), float(len(originals))
    for name in names:
        codes, values = pd.factorize(data.valid(name), use_na_sentinel=False)
        numbers, different = pd.factorize(numbers * len(values) + codes)
        if len(different) > (1 - _FEW_REPEATS) * len(originals):
            return None
        chance *= np.square(np.bincount(codes) / len(codes)).sum()
    # Even independent fields would give a row this many twins.
    if not names or chance > _FEW_REPEATS or len(different) < _FEWEST_DIFFERENT:
        return None
    return None if target.name in data.schema and _disagree(data, numbers, target) else numbers


def _disagree(data: Data, numbers: np.ndarray, target: Field) -> bool:
    """Whether most rows with twins have one with another outcome, as one shop's customers do.

    Copies never have. New rows will be like such twins, so a fold must be tested on them too.
    """
    outcomes = data.valid(target.name)
    counted = outcomes.notna().to_numpy()
    if (originals := data.originals()) is not None:
        counted = counted & ~pd.Index(originals).duplicated()
    groups = outcomes[counted].groupby(numbers[counted])
    sizes = groups.size()
    return bool(2 * sizes[groups.nunique() > 1].sum() > sizes[sizes > 1].sum())
