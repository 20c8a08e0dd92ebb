"""Tree-augmented naive Bayes (Friedman, Geiger and Goldszmidt, 1997).

A model holds `priors` and `fields`, each after its parent. A field has its place among the inputs
(`input`), its parent's among the fields (or None), and `shares` by class, parent's category and
own category. A range has its `cuts` too. With `has_gaps`, "missing" is the last category.
"""

from __future__ import annotations

import math
from itertools import combinations

from ponkan.nodes.algorithms.bins import tile_edges
from ponkan.nodes.algorithms.entropy import information
from ponkan.nodes.algorithms.training_data import Scorer, TrainingData, softmax
from ponkan.streams.context import Context
from ponkan.streams.language import _
from ponkan.streams.lazy import np
from ponkan.streams.node import State

ROWS_FOR_LINKS, MOST_LINKED = 50_000, 100
_LARGEST_TABLE = 100_000
_CELLS_AT_ONCE = 2**22


def fit(training: TrainingData, bins: int, smoothing: float, context: Context) -> State:
    """Choose the intervals and the links on a sample, and count all rows in the tables."""
    sample, fields = training.sample(ROWS_FOR_LINKS), []
    for at, (coder, span) in enumerate(zip(training.encoder, training.encoder.spans, strict=True)):
        context.check()
        field: State = {"input": at, "span": [span.start, span.start + coder.value_size]}
        if coder.is_number or coder.is_ranked:
            field["cuts"] = _cuts(
                sample.features[:, span.start], bins * max(1, len(coder.means_of))
            )
        count = len(field["cuts"]) + 1 if "cuts" in field else len(coder.values)
        fields.append(field | {"count": count + bool(coder.gap), "has_gaps": bool(coder.gap)})
    fields = _linked(fields, sample, context)
    # Counts are in separate rows, which is what the smoothing is measured in.
    cases, effects = training.row_cases.sum(), training.design_effects().among()
    for at, field in enumerate(fields):
        context.progress(at / len(fields), _("Counting"))
        family = [field] if field["parent"] is None else [fields[field["parent"]], field]
        columns = [categories(each, training.features) for each in family]
        counts = _counts(training, family, columns).reshape(training.classes, -1, field["count"])
        counts *= cases / effects[field["span"][0]] / counts.sum()
        alone = _normalised(counts.sum(axis=1, keepdims=True) + 1)
        field["shares"] = alone if len(family) == 1 else _normalised(counts + smoothing * alone)
    priors = _normalised(np.bincount(training.targets, training.weights))
    return {"priors": priors, "fields": fields}


def _normalised(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=-1, keepdims=True)


def _cuts(numbers: np.ndarray, bins: int) -> np.ndarray:
    """Into intervals with about equally many rows, each cut lying between two values."""
    ordered = np.sort(numbers[~np.isnan(numbers)])
    values = np.unique(ordered)
    above = np.array(tile_edges(ordered, bins)) if len(values) > bins else values[1:]
    return (values[values.searchsorted(above) - 1].astype(float) + above) / 2


def categories(field: State, features: np.ndarray) -> np.ndarray:
    """Each row's category, or −1 where it is not known. Sets are binary-coded, and gaps NaN."""
    units = features[:, slice(*field["span"])]
    if "cuts" in field:
        places = field["cuts"].searchsorted(units[:, 0])
    else:
        places = units @ 2.0 ** np.arange(units.shape[1])[::-1] - 1
    lacking = field["count"] - 1 if field["has_gaps"] else -1
    return np.where(np.isnan(units[:, 0]), lacking, places).astype(np.int32)


def _counts(training: TrainingData, fields: list[State], columns: list[np.ndarray]) -> np.ndarray:
    """By class, and then by each field's category."""
    shape, cells = [training.classes, *(field["count"] for field in fields)], training.targets
    for field, column in zip(fields, columns, strict=True):
        cells = cells * field["count"] + column
    weights = training.weights
    if not (known := np.min(columns, axis=0) >= 0).all():  # a value that the Type node leaves out
        cells, weights = cells[known], None if weights is None else weights[known]
    return np.bincount(cells, weights, math.prod(shape)).reshape(shape).astype(float)


def _information(counts: np.ndarray) -> float:
    """In bits: what the last two axes tell of each other, given any before them."""
    gain = information(counts.sum(axis=-2)) - information(counts)
    return max(0.0, round(gain / (float(counts.sum()) or 1), 12))


def _linked(fields: list[State], sample: TrainingData, context: Context) -> list[State]:
    """Prim's spanning tree with the most conditional information, from the most telling input."""
    for field in fields:
        context.check()
        own = _information(_counts(sample, [field], [categories(field, sample.features)]))
        field |= {"information": own, "parent": None, "link": 0.0}
    fields = sorted(fields, key=lambda field: -field["information"])
    linked, alone = fields[:MOST_LINKED], fields[MOST_LINKED:]
    columns = [categories(field, sample.features) for field in linked]
    strengths = np.zeros((len(linked), len(linked)))
    for one, other in combinations(range(len(linked)), 2):
        context.progress(one / len(linked), _("Linking the inputs"))
        pair = [linked[one], linked[other]]
        if sample.classes * pair[0]["count"] * pair[1]["count"] <= _LARGEST_TABLE:
            counts = _counts(sample, pair, [columns[one], columns[other]])
            strengths[one, other] = strengths[other, one] = _information(counts)
    order, waiting = [0], list(range(1, len(linked)))
    while waiting:
        offers = strengths[np.ix_(order, waiting)]
        parent, child = divmod(int(offers.argmax()), len(waiting))
        order.append(waiting.pop(child))
        if (strength := float(offers[parent, child])) > 0:
            linked[order[-1]] |= {"parent": parent, "link": strength}
    return [*(linked[at] for at in order), *alone]


def scorer(model: State) -> Scorer:
    """Score by adding the fields' evidence to the priors, in logarithms."""
    of_fields, priors = evidence(model), np.log(model["priors"])
    return lambda features: softmax(of_fields(features).T + priors)


def evidence(model: State) -> Scorer:
    """From rows of features to their log chances, by class and row: the product of the tables'
    entries, summed over the categories of what is not known."""
    fields, classes = model["fields"], len(model["priors"])
    tables = [np.log(field["shares"]).reshape(classes, -1) for field in fields]
    step = max(1, _CELLS_AT_ONCE // (classes * sum(field["count"] for field in fields)))

    def score(features: np.ndarray) -> np.ndarray:
        columns = np.array([categories(field, features) for field in fields])
        scores = np.zeros((classes, len(features)))
        for field, table, own in zip(fields, tables, columns, strict=True):
            above = 0 if field["parent"] is None else columns[field["parent"]]
            scores += table.take(above * field["count"] + own, axis=1, mode="clip")
        partial = np.flatnonzero(columns.min(axis=0) < 0)
        for rows in (partial[first : first + step] for first in range(0, len(partial), step)):
            scores[:, rows] = _summed_out(fields, columns[:, rows])
        return scores

    return score


def _summed_out(fields: list[State], columns: np.ndarray) -> np.ndarray:
    """The log chance of what is known, by class and row, passed from the leaves to the root."""
    totals = np.zeros((len(fields[0]["shares"]), columns.shape[1]))
    below = [
        (own[:, None] < 0) | (own[:, None] == np.arange(field["count"]))
        for field, own in zip(fields, columns, strict=True)
    ]
    for at, field in reversed(list(enumerate(fields))):
        message = below[at] @ field["shares"].transpose(0, 2, 1)
        if (parent := field["parent"]) is not None:
            message *= below[parent]
        peaks = message.max(axis=2, keepdims=True)  # taken out, lest many factors come to 0
        totals += np.log(peaks[..., 0])
        if parent is not None:
            below[parent] = message / peaks
    return totals
