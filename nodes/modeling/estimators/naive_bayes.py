"""The Naive Bayes node. Each field is fitted alone, on the rows that have a value of it.

A model holds `priors`, and in `fields` for each input either `means` and `variances` by class, or
`shares` by class and category. A number cut into intervals has its `cuts` too.
"""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import islice, pairwise
from typing import Literal

from ponkan.nodes.coding.coders import Coder
from ponkan.nodes.modeling.base import ScoringSettings
from ponkan.nodes.modeling.estimators.base import EstimatorNode, Part, Scorer, softmax
from ponkan.nodes.modeling.estimators.task import SeedSettings, Task
from ponkan.nodes.modeling.estimators.wording import cut_text, number_cell, snapped
from ponkan.nodes.modeling.weighing import WeightSettings
from ponkan.streams.context import Context
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import Block, Cell, Percent, Section, Table, Text
from ponkan.streams.settings import Settings, setting
from ponkan.streams.values import shown

_LEAST_VARIANCE = 1e-3  # of the field's own, lest a class with one value rule out all others
_ROWS_TRIED, _ROWS_CUT = 5000, 50_000
_MOST_INTERVALS = 32
_MOST_FIELDS_UNFOLDED = 12


class BayesSettings(Settings):
    numbers: Literal["auto", "normal", "intervals"] = setting(
        "auto",
        N_("Ranges"),
        N_("How a range is described within each class. Automatic tries both ways."),
        labels={
            "auto": N_("Automatic"),
            "normal": N_("Normal curves"),
            "intervals": N_("Intervals"),
        },
    )
    smoothing: float = setting(
        1.0,
        N_("Smoothing"),
        N_("Added to every count, so that no value rules a class out. 1 is Laplace's rule."),
        ge=1e-9,
        le=1e6,
        expert=True,
    )


class NaiveBayesSettings(SeedSettings, ScoringSettings, WeightSettings, BayesSettings):
    pass


class NaiveBayes(EstimatorNode[NaiveBayesSettings]):
    type_id = "naive_bayes"
    title = N_("Naive Bayes")
    help = N_("Predict a flag or set by weighing each input's evidence on its own.")
    settings_type = NaiveBayesSettings
    letter = "B"
    predicts = "classes"

    def calibrated(self, settings: NaiveBayesSettings) -> bool:
        return False

    def recoded(self, coder: Coder) -> Coder:
        """A missing value stays missing, and so gives no evidence."""
        scheme = "binary" if coder.scheme == "indicator" else coder.scheme  # the fewest units
        return replace(coder, scheme=scheme, limits=None, fill=math.nan)

    def train_part(self, settings: NaiveBayesSettings, task: Task, context: Context) -> State:
        way: str = settings.numbers
        if way == "auto":
            way = _better_way(settings.smoothing, task.sample(_ROWS_TRIED), context)
        return _model(way, settings.smoothing, task, context)

    def scorer(self, model: State) -> Scorer:
        return lambda units: _probabilities(model, units)

    def explain(self, part: Part) -> list[Block]:
        verdict = _(
            "Naive Bayes for {target}, from {count:training row|training rows}.",
            target=part.target.name,
            count=part.rows,
        )
        how = _(
            "Each class's share is multiplied by the chance, within that class, of each of the "
            "record's values. A missing or unseen value is passed over. Inputs that say the same "
            "thing are counted twice, so the confidences are often too high."
        )
        priors: list[list[Cell]] = [
            [_("Share of the rows"), *map(Percent, part.model["priors"].tolist())]
        ]
        folded = len(part.inputs.names) > _MOST_FIELDS_UNFOLDED
        tables = [
            Section(coder.name, [_table(part, coder, field)], folded)
            for coder, field in zip(part.inputs, part.model["fields"], strict=True)
        ]
        opening = [Text(verdict, "verdict"), Text(how)]
        return [*opening, Table([part.target.name, *part.classes], priors), *tables]


def _better_way(smoothing: float, task: Task, context: Context) -> str:
    wrong = {"normal": 0.0, "intervals": 0.0}
    if len(task) >= 20 and any(coder.is_number for coder in task.inputs):
        for learning, held in islice(task.folds(4), 4 if len(task) < 2000 else 1):
            for way in wrong:
                model = _model(way, smoothing, learning, context)
                wrong[way] += held.total(held.losses(_probabilities(model, held.units)))
    return min(wrong, key=lambda way: wrong[way])


def _model(way: str, smoothing: float, task: Task, context: Context) -> State:
    # Counted here, since a call to scikit-learn for each field took seconds on a wide table.
    fields = []
    for coder, span in zip(task.inputs, task.inputs.spans, strict=True):
        context.progress(span.start / task.inputs.size, _("Counting"))
        field: State = {"span": [span.start, span.stop], "scheme": coder.scheme}
        known = replace(task, units=task.units[:, span]).take(~np.isnan(task.units[:, span.start]))
        if coder.is_number and way == "normal":
            fields.append(field | _normal_curves(known))
            continue
        if coder.is_number:
            field["cuts"] = _cuts(
                coder, known.sample(_ROWS_CUT) if len(known) == len(task) else known
            )
        count = len(field["cuts"]) + 1 if coder.is_number else len(coder.values)
        cells = known.answers * count + _categories(field, known.units)
        counts = np.bincount(cells, known.weights, task.classes * count).reshape(-1, count)
        field["shares"] = (counts + smoothing) / (counts + smoothing).sum(axis=1, keepdims=True)
        fields.append(field)
    totals = np.bincount(task.answers, task.weights)
    return {"priors": totals / totals.sum(), "fields": fields}


def _normal_curves(known: Task) -> State:
    weights, numbers = known.row_weights, known.units[:, 0].astype(float)
    totals = np.bincount(known.answers, weights, known.classes)

    def by_class(values: np.ndarray, otherwise: float) -> np.ndarray:
        sums = np.bincount(known.answers, weights * values, known.classes)
        return np.divide(sums, totals, out=np.full(known.classes, otherwise), where=totals > 0)

    # A class that never has a value gets the curve of all rows, which are in standard scores.
    means = by_class(numbers, 0.0)
    variances = by_class(np.square(numbers - means[known.answers]), 1.0)
    return {"means": means, "variances": variances.clip(_LEAST_VARIANCE)}


def _cuts(coder: Coder, known: Task) -> np.ndarray:
    """Where the classes change, by a tree whose every cut must save more bits than it costs."""
    from sklearn.tree import DecisionTreeClassifier

    if not len(known):
        return np.empty(0, np.float32)
    cutter = DecisionTreeClassifier(
        criterion="entropy",
        max_leaf_nodes=_MOST_INTERVALS,
        min_impurity_decrease=(math.log2(len(known)) + known.classes) / len(known),
        random_state=known.seed,
    )
    tree = cutter.fit(*known.examples).tree_
    cuts = [snapped(coder, cut) for cut in tree.threshold[tree.children_left >= 0]]
    return np.unique(np.array(cuts, np.float32))


def _categories(field: State, units: np.ndarray) -> np.ndarray:
    if "cuts" in field:
        return field["cuts"].searchsorted(units[:, 0].astype(np.float32))
    number = np.nan_to_num(units @ 2.0 ** np.arange(units.shape[1])[::-1]).astype(int)
    return number - (field["scheme"] == "binary")


def _probabilities(model: State, units: np.ndarray) -> np.ndarray:
    scores = np.tile(np.log(model["priors"]), (len(units), 1))
    for field in model["fields"]:
        own = units[:, slice(*field["span"])]
        if "means" in field:
            variances = field["variances"]
            evidence = -(np.square(own - field["means"]) / variances + np.log(variances)) / 2
            evidence -= evidence.max(axis=1, keepdims=True)  # or a wild value drowns the rest
        else:
            evidence = np.log(field["shares"].T)[_categories(field, own)]
        evidence[np.isnan(own[:, 0])] = 0
        scores += evidence
    return softmax(scores)


def _table(part: Part, coder: Coder, field: State) -> Table:
    rows: list[list[Cell]]
    if "means" in field:
        deviations = np.sqrt(field["variances"]) * coder.scale
        rows = [
            [_("Mean"), *(number_cell(coder, mean) for mean in field["means"])],
            [_("Standard deviation"), *deviations.tolist()],
        ]
        return Table([coder.name, *part.classes], rows)
    names = [shown(value) for value in coder.values]
    if "cuts" in field:
        cuts = [cut_text(coder, cut) for cut in field["cuts"]]
        between = [f"> {low}, ≤ {high}" for low, high in pairwise(cuts)]
        names = [f"≤ {cuts[0]}", *between, f"> {cuts[-1]}"] if cuts else [_("Any value")]
    shares = field["shares"].T.tolist()
    rows = [[name, *map(Percent, row)] for name, row in zip(names, shares, strict=True)]
    return Table([coder.name, *part.classes], rows, look="bars")
