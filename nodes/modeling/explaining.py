"""Which method gives a trained model's reasons, and on what scale. Its state has a `baseline`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ponkan.nodes.algorithms.coding.coders import LARGEST_UNIT, Coder
from ponkan.nodes.algorithms.coding.encoder import Encoder
from ponkan.nodes.algorithms.portable import Portable
from ponkan.nodes.algorithms.reasons.baseline import Baseline, Explainer, spread_of
from ponkan.nodes.algorithms.reasons.sampled import ByTrying
from ponkan.nodes.algorithms.trees.arrays import Trees
from ponkan.nodes.algorithms.trees.tree import Voters
from ponkan.nodes.modeling.training_set import TrainingSet
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, Message, _
from ponkan.streams.lazy import np
from ponkan.streams.node import State
from ponkan.streams.schema import TEMPORAL
from ponkan.streams.tally import Oddities

_MOST_ROWS = 20_000
_ROUNDING = 1e-12


class SummedTrees(NamedTuple):
    """A target's `trees`, as `arrays.py` saves them, and the places of its `classes`.

    They are averaged or, given a `start`, added to it: the log odds, or the classes' scores.
    """

    trees: State
    classes: Sequence[int]
    start: np.ndarray | None = None


def baseline_of(training_set: TrainingSet) -> State:
    """Of the real population, as reports are: with case weights, and with Balance undone."""
    rows, spreads = training_set.data.sample(_MOST_ROWS), {}
    weights = np.ones(len(rows))
    for own in (rows.weights(), training_set.sample.weights(rows)):
        weights = weights if own is None else weights * own
    for coder in training_set.inputs:
        reading = coder.raw(rows.valid(coder.name), Oddities())
        spreads[coder.name] = spread_of(reading, weights, coder.is_number)
    return spreads


@dataclass(frozen=True)
class Reasons:
    """Gives one target's reasons."""

    target: Coder
    explainer: Explainer
    classes: Sequence[int]  # the place among the target's values of each score
    in_log_odds: bool = False
    is_slow: bool = False  # the model is asked many times for each input

    @property
    def scale(self) -> Message:
        target = self.target
        if target.is_number:
            text = N_("days of {target}") if target.storage in TEMPORAL else N_("units of {target}")
            return Message(text, {"target": target.name})
        if target.scheme != "single":
            own = (
                N_("log odds of the predicted {target}"),
                N_("probability of the predicted {target}"),
            )
            return Message(own[not self.in_log_odds], {"target": target.name})
        own = N_("log odds of {target} = {value}"), N_("probability of {target} = {value}")
        return Message(
            own[not self.in_log_odds], {"target": target.name, "value": target.value_names[1]}
        )

    def of(self, units: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's base and its amounts by field. `predicted` is the `Coder.raw` of its answer.

        They are NaN where there is no answer, or it is a class that the model never met.
        """
        target, mix = self.target, np.ones((len(units), 1))
        is_void = ~target.known(predicted)
        if not target.is_number:
            wanted = np.ones(len(units)) if target.scheme == "single" else predicted
            mix = (wanted[:, None] == np.array(self.classes)).astype(float)
            is_void |= ~mix.any(axis=1)
            if self.in_log_odds:  # against the geometric mean of the others
                mix -= (1 - mix) / max(1, len(self.classes) - 1)
        base, amounts = self.mixed(units, mix)
        base[is_void], amounts[is_void] = np.nan, np.nan
        return base, amounts

    def mixed(self, units: np.ndarray, mix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As the `Explainer` gives them, but in a number's own units."""
        target = self.target
        base, amounts = self.explainer(units.clip(-LARGEST_UNIT, LARGEST_UNIT), mix)
        amounts[np.abs(amounts) < _ROUNDING * np.abs(amounts).max(1, initial=0)[:, None]] = 0
        if target.is_number:
            if target.limits:  # an answer that is held within them shrinks its amounts alike
                change = amounts.sum(axis=1)
                answer, base = (base + change).clip(*target.limits), base.clip(*target.limits)
                is_held = np.abs(answer - base - change) > _ROUNDING * (1 + np.abs(change))
                amounts[is_held] *= ((answer - base)[is_held] / change[is_held])[:, None]
            base, amounts = base * target.scale + target.offset, amounts * target.scale
        return base, amounts


def require_baseline(state: State) -> None:
    """Raises StreamError for a model that has none."""
    if "baseline" not in state:
        raise StreamError(
            _(
                "Reasons are measured from a summary of the training rows, which an imported model "
                "or one from an earlier release lacks. Train it anew: change a setting such as the "
                "seed or, if it is pinned or imported, choose Train Again. Then make any nugget of "
                "it again."
            )
        )


def reasons_of(kind: Any, state: State) -> list[Reasons]:
    """For each target of a `SupervisedNode`, by the best method that what it declares allows."""
    require_baseline(state)
    model, targets = state["model"], Encoder.from_state(state["targets"])
    baseline = Baseline.of(state["baseline"], Encoder.from_state(state["inputs"]))
    if sums := kind.summed_trees(model):
        return [_of_sum(own, target, baseline) for own, target in zip(sums, targets, strict=True)]
    if found := kind.own_reasons(model, targets, baseline):
        return found
    try:
        portable = kind.portable(model, targets)
    except NotImplementedError:
        portable = None

    def by_trying(at: int, target: Coder) -> Reasons:
        predict = kind.predictor(model, targets)
        tried = ByTrying(lambda units: predict(units)[at].values.reshape(len(units), -1), baseline)
        return Reasons(target, tried, range(len(target.values)), is_slow=True)

    return [
        (portable and _of_portable(portable, at, target, baseline)) or by_trying(at, target)
        for at, target in enumerate(targets)
    ]


def _of_sum(own: SummedTrees, target: Coder, baseline: Baseline) -> Reasons:
    from ponkan.nodes.algorithms.reasons.trees import ThroughTrees, paths_of_arrays

    trees, codes = Trees.from_state(own.trees), np.eye(len(own.classes) or 1)
    start, share = (0.0, 1 / len(trees.roots)) if own.start is None else (own.start, 1.0)
    if own.start is not None:
        codes = codes[:, -len(own.start) :]  # of two classes, only the second has a score
    paths = paths_of_arrays(trees, codes.shape[1], baseline.fields)
    explainer = ThroughTrees(paths, baseline, codes, start, share)
    return Reasons(target, explainer, own.classes, own.start is not None)


def _of_portable(portable: Portable, at: int, target: Coder, baseline: Baseline) -> Reasons | None:
    from ponkan.nodes.algorithms.neural.network import Layer
    from ponkan.nodes.algorithms.reasons.layers import ThroughLayers

    output = portable.outputs[at]
    head, classes = output.head, [target.values.index(value) for value in output.classes]
    if isinstance(head, Voters):
        from ponkan.nodes.algorithms.reasons.trees import ThroughTrees, paths_of_voters

        # Rules are no sum: their votes are divided by those of the rules that apply.
        if classes and not all(np.allclose(tree.values.sum(axis=1), 1) for tree in head.trees):
            return None
        paths = paths_of_voters(head, baseline.fields)
        return Reasons(target, ThroughTrees(paths, baseline, np.eye(len(classes) or 1)), classes)
    if any(layer.activation == "radial" for layer in portable.hidden):
        return None
    codes = np.eye(len(head.biases))[:1]
    if classes:
        head, codes = Layer(head.weights, head.biases, "linear"), output.codes
    return Reasons(target, ThroughLayers([*portable.hidden, head], codes, baseline), classes, True)
