"""Models' scores on the same folds, and the ranking that they support."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

from ponkan.nodes.judging import chance
from ponkan.nodes.judging.contest import contest_of
from ponkan.nodes.judging.metrics import Figures, guess_to_beat, root_mean_square
from ponkan.nodes.judging.verdict import interval_text, result_cell
from ponkan.streams.data import Data
from ponkan.streams.language import _
from ponkan.streams.lazy import np, pd
from ponkan.streams.reports.blocks import Block, Cell, Percent, Section, Table, Text, cell_text
from ponkan.streams.values import as_numbers, plain, shown


@dataclass(frozen=True)
class Score:
    """On one fold: accuracy or RMSE, the same for guessing, and the rows tested."""

    value: float
    guessing: float
    tested: int


def score_of(scored: Data, predicted: str, taught: pd.Series) -> Score:
    """`taught` is the target in the rows that the model learned from."""
    contest = contest_of(scored, [scored.schema[predicted]])
    actual, answers = contest.actual, contest.entries[0].predicted
    if contest.labels is None:
        guessing = root_mean_square(actual - as_numbers(taught).mean())
        return Score(root_mean_square(actual - answers), guessing, len(actual))
    commonest = [*map(shown, contest.labels)].index(shown(plain(taught.mode().iloc[0])))
    guessed = actual == guess_to_beat(commonest, actual)
    return Score(float((actual == answers).mean()), float(guessed.mean()), len(actual))


def ranked(scores: Mapping[str, list[Score]], measure: str) -> list[Figures]:
    """Best first; of equals, the one listed first. `p` is of the gap to the best."""
    values = {name: np.array([score.value for score in each]) for name, each in scores.items()}
    sign = -1 if measure == "accuracy" else 1
    order = sorted(values, key=lambda name: round(sign * float(values[name].mean()), 12))
    folds = scores[order[0]]
    tested = sum(score.tested for score in folds)
    # From the number of folds, since Balance or a sample may have changed the training rows.
    overlap = 1 / (max(2, len(folds)) - 1)
    tests = [chance.paired_t(values[a] - values[b], overlap) for a, b in combinations(order, 2)]
    ranking = []
    for name, p in zip(order, [None, *chance.holm(tests)], strict=False):
        mean, (low, high) = float(values[name].mean()), chance.mean_interval(values[name], overlap)
        if measure == "accuracy":
            # Folds may agree by luck, as when all are perfect; so many rows can prove no more.
            least, most = chance.share_interval(round(mean * tested), tested)
            low, high = min(low, least), min(1.0, max(high, most))
        figures = {measure: mean, f"{measure}_interval": [max(0.0, low), high]}
        ranking.append({"type": name, **figures, "folds": values[name].tolist(), "p": p})
    return ranking


def ranking_words(trial: Figures, titles: Mapping[str, str]) -> str:
    ranking = trial["ranking"]
    values = {
        "best": titles[ranking[0]["type"]],
        "count": len(ranking),
        "result": cell_text(result_cell(ranking[0])),
        "interval": interval_text(ranking[0]),
        "close": [titles[row["type"]] for row in ranking[1:] if row["p"] >= chance.LEVEL],
    }
    if "accuracy" in ranking[0]:
        first = _(
            "{best} did best of {count:model|models} in cross-validation: right on {result} "
            "(95% interval {interval}).",
            **values,
        )
    else:
        first = _(
            "{best} did best of {count:model|models} in cross-validation: an RMSE of {result} "
            "(95% interval {interval}).",
            **values,
        )
    if len(ranking) == 1:
        return first
    if values["close"]:
        second = _("Its lead over {close} may be chance.", **values)
    else:
        second = _("Its lead over each of the others is real.")
    return _("{first} {second}", first=first, second=second)


def ranking_blocks(trial: Figures, titles: Mapping[str, str]) -> list[Block]:
    ranking = trial["ranking"]
    is_share = "accuracy" in ranking[0]

    def cell(value: float) -> Cell:
        return Percent(value) if is_share else value

    rows: list[list[Cell]] = [
        [
            titles[row["type"]],
            result_cell(row),
            interval_text(row),
            "" if row["p"] is None else chance.difference_text(row["p"]),
        ]
        for row in ranking
    ]
    rows.append([_("Guessing"), cell(trial["guessing"]), "", ""])
    measure = _("Accuracy") if is_share else _("RMSE")
    folds = range(1, len(ranking[0]["folds"]) + 1)
    by_fold = Table(
        [_("Model"), *map(str, folds)],
        [[titles[row["type"]], *map(cell, row["folds"])] for row in ranking],
    )
    method = _(
        "{folds} folds, {rows:training row|training rows} in all. Intervals and tests allow for "
        "the rows that folds share. The winner's figure is a little flattered by its having been "
        "chosen, so judge it on the test rows with Analysis.",
        folds=len(folds),
        rows=trial["rows"],
    )
    return [
        Text(ranking_words(trial, titles), "verdict"),
        Table([_("Model"), measure, _("95% interval"), _("Gap to the best")], rows),
        Text(method, "aside"),
        Section(_("Fold by fold"), [by_fold], folded=True),
    ]
