"""Which of several models is best on unseen rows, and whether the difference is real."""

from __future__ import annotations

from itertools import combinations

from ponkan.nodes.algorithms.judging import chance
from ponkan.nodes.algorithms.judging.comparisons import ranked_rows
from ponkan.nodes.algorithms.judging.curves import Scores
from ponkan.nodes.algorithms.judging.metrics import HIGH_IS_GOOD, MEASURES, Figures
from ponkan.nodes.algorithms.judging.predictions import ModelAnswers, Predictions, where_finite
from ponkan.nodes.algorithms.judging.verdict import interval_text, result_cell
from ponkan.streams import spool
from ponkan.streams.data import Part
from ponkan.streams.language import _
from ponkan.streams.lazy import np
from ponkan.streams.reports.blocks import Block, Cell, Table, Text, p_text

_OF_SCORES = ("auc", "lift")


def ranking(
    predictions: Predictions, part: Part, comparisons: list[Figures], measure: str
) -> Figures:
    """`comparisons` are the entries' on the part, and get the measure's interval if they lack it.
    Every pair is tested, the better first."""
    pairs = [
        pair for pair in zip(predictions.entries, comparisons, strict=True) if pair[1]["total"]
    ]
    pairs.sort(key=lambda pair: pair[1][measure], reverse=measure in HIGH_IS_GOOD)
    entries = [entry for entry, _figures in pairs]
    for entry, figures in pairs if measure in _OF_SCORES else ():
        rows = _scored(part.rows, entry)
        ends = predictions.sample(rows).mean_interval(_by_row(predictions, entry, rows, measure))
        highest = 1 if measure == "auc" else np.inf
        figures[f"{measure}_interval"] = ends and (max(ends[0], 0), min(ends[1], highest))
    tests = [_test(predictions, part, measure, *pair) for pair in combinations(entries, 2)]
    for test, p in zip(tests, chance.holm([test["p"] for test in tests]), strict=True):
        test |= {"adjusted_p": p, "real": p < chance.LEVEL}
    return {
        "target": predictions.target,
        "partition": part.value,
        "measure": measure,
        "order": [entry.field.name for entry in entries],
        "tests": tests,
    }


def _scored(rows: np.ndarray, entry: ModelAnswers) -> np.ndarray:
    return rows if entry.confidence is None else where_finite(entry.confidence, rows)


def _by_row(
    predictions: Predictions, entry: ModelAnswers, rows: np.ndarray, measure: str
) -> np.ndarray:
    """What each row adds to the measure; for accuracy, what it takes away."""
    if measure not in _OF_SCORES:
        by_row = predictions.costs_of if measure == "cost" else predictions.losses
        return by_row(entry.predicted, rows)
    score, is_hit, weights = ranked_rows(predictions, entry, rows)
    scores = Scores.of(score, is_hit, weights)
    return scores.by_row(measure, score, is_hit) if scores.has_both else np.zeros(len(score))


def _test(
    predictions: Predictions, part: Part, measure: str, better: ModelAnswers, worse: ModelAnswers
) -> Figures:
    rows = predictions.answered(worse, predictions.answered(better, part.rows))
    if measure in _OF_SCORES:
        rows = _scored(_scored(rows, better), worse)
    losses = (_by_row(predictions, entry, rows, measure) for entry in (worse, better))
    gains, sample = spool.mapped(np.subtract, *losses), predictions.sample(rows)
    names = {"better": better.field.name, "worse": worse.field.name}
    if measure != "accuracy" or not sample.is_plain:
        return names | {"test": "paired_t", "p": sample.paired_t(gains)}
    counts = {
        "only_better_right": int((gains > 0).sum()),
        "only_worse_right": int((gains < 0).sum()),
    }
    return names | counts | {"test": "mcnemar", "p": chance.mcnemar(*counts.values())}


def ranking_words(ranked: Figures, comparisons: list[Figures]) -> str:
    """Analysis's verdict on which model is best, and whether its lead is real."""
    by_name = {figures["predicted"]: figures for figures in comparisons}
    best, second = ranked["order"][:2]
    against = [test for test in ranked["tests"] if test["better"] == best]
    close = [by_name[test["worse"]]["model"] for test in against if not test["real"]]
    values = {
        "best": by_name[best]["model"],
        "second": by_name[second]["model"],
        "count": len(ranked["order"]),
        "close": close,
        # Of the least certain lead.
        "p": p_text(max(test["adjusted_p"] for test in against)),
    }
    if by_name[best][ranked["measure"]] == by_name[second][ranked["measure"]]:
        return _("{best} and {second} tie for best on unseen rows.", **values)
    if not close:
        return _("{best} is the best of {count} on unseen rows, by a real lead ({p}).", **values)
    return _(
        "{best} is the best of {count} on unseen rows, but its lead over {close} may be chance.",
        **values,
    )


def ranking_blocks(ranked: Figures, comparisons: list[Figures]) -> list[Block]:
    """Analysis's ranking of the models, with each one's test against the best."""
    by_name = {figures["predicted"]: figures for figures in comparisons}
    best, measure = ranked["order"][0], ranked["measure"]
    gaps = {t["worse"]: t["adjusted_p"] for t in ranked["tests"] if t["better"] == best}
    rows: list[list[Cell]] = [
        [
            by_name[name]["model"],
            result_cell(by_name[name], measure),
            interval_text(by_name[name], measure),
            chance.difference_text(gaps[name]) if name in gaps else "",
        ]
        for name in ranked["order"]
    ]
    if ranked["tests"][0]["test"] == "mcnemar":
        method = _("McNemar's exact test on the same rows, adjusted for the number of pairs.")
    elif measure in _OF_SCORES:
        method = _(
            "A paired t-test of what each row adds to the figure, adjusted for the number of pairs."
        )
    else:
        method = _("A paired t-test of each row's loss, adjusted for the number of pairs.")
    columns = [_("Model"), _(MEASURES[measure]), _("95% interval"), _("Gap to the best")]
    return [Table(columns, rows), Text(method, "aside")]
