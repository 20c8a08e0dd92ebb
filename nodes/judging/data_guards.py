"""Faults in a model's inputs: one that gives the target away, and one that is an identifier."""

from __future__ import annotations

from collections.abc import Iterator

from ponkan.nodes.fields.measuring import as_training_shows, named_like_identifier
from ponkan.nodes.judging.contest import Contest
from ponkan.nodes.judging.model_guards import Alarm
from ponkan.nodes.judging.sample import (
    FEWEST_ROWS,
    Sample,
    joined,
    model_inputs,
    sample_of,
    taught_rows,
)
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.language import N_, Message
from ponkan.streams.lazy import np, pd
from ponkan.streams.schema import Field

# Shares of the target's variation that one input explains. Easy tables have several strong inputs.
_GIVES_AWAY = 0.99
_STANDS_ALONE, _OTHERS_BELOW = 0.9, 0.4

_LEAK = N_(
    "One input alone all but gives “{target}” away: {fields}. If it is not known until the "
    "outcome is, give it the role None in a Type node."
)
_IDENTIFIER = N_(
    "An input looks like an identifier, which says nothing about new rows: {fields}. Give it the "
    "role Record ID in a Type node."
)


def data_alarms(data: Data, contest: Contest, context: Context) -> Iterator[Alarm]:
    taught, fields = taught_rows(data, contest), model_inputs(data)
    if not fields or len(taught) < FEWEST_ROWS:
        return
    sample = sample_of(data, contest, fields, taught)
    context.check()
    if leaks := _leaks(sample, contest.labels is not None):
        yield "leak", Message(_LEAK, {"target": contest.target, "fields": leaks})
    pairs = zip(fields, sample.cells, strict=True)
    if names := [f.name for f, line in pairs if _is_identifier(f, line, data, taught)]:
        yield "identifier", Message(_IDENTIFIER, {"fields": names})


def _leaks(sample: Sample, has_classes: bool) -> list[str]:
    key = pd.util.hash_array(sample.target)
    for line in sample.cells:
        key = joined(key, line)
    # A row's copy has its target, whichever field they are sorted by.
    rows = ~pd.Series(key).duplicated().to_numpy()
    rows = rows if rows.sum() >= FEWEST_ROWS else np.ones(len(rows), bool)
    target = sample.target[rows]
    if has_classes:
        counts = np.bincount(target)
        by_chance = 1 - counts @ (counts - 1) / (len(target) * (len(target) - 1))
        unavoidable = int(np.count_nonzero(counts)) - 1
    else:
        target = pd.Series(target).rank().to_numpy()
        by_chance, unavoidable = 2 * target.var(ddof=1), 0
    if not by_chance or (has_classes and by_chance * len(target) < FEWEST_ROWS / 2):
        return []

    def explained(line: np.ndarray) -> float:
        """After Chatterjee's ξ: sorted by a field that decides the target, neighbours agree."""
        order = np.argsort(line, kind="stable")
        steps, tied = np.diff(target[order]), line[order][1:] == line[order][:-1]
        losses = steps != 0 if has_classes else np.square(steps)
        if tied.mean() >= 0.8:
            return float(1 - losses[tied].mean() / by_chance)
        return float(1 - (losses.sum() - unavoidable) / (len(losses) - unavoidable) / by_chance)

    if unavoidable > len(target) / 3:
        return []
    shares = np.array([explained(line[rows]) for line in sample.cells])
    found = shares >= _GIVES_AWAY
    if has_classes and len(shares) > 1 and (shares >= _OTHERS_BELOW).sum() == 1:
        found = shares >= _STANDS_ALONE
    return [field.name for field, leaks in zip(sample.fields, found, strict=True) if leaks]


def _is_identifier(field: Field, line: np.ndarray, data: Data, taught: np.ndarray) -> bool:
    is_named = named_like_identifier(field.name)
    if field.storage not in ("integer", "string") and not is_named:
        return False
    values = np.unique(line[np.isfinite(line)])
    if len(values) < len(line) * (0.5 if is_named else 0.95):
        return False
    column = data.valid(field.name).iloc[taught].dropna()
    if as_training_shows(field, column).measurement == "typeless":
        return False  # The model left it out.
    if is_named or field.is_categorical:
        return True
    # Measurements that lie this close together would repeat.
    expected_repeats = len(column) ** 2 / 2 / (values[-1] - values[0] + 1)
    repeats = column.duplicated().sum() if expected_repeats >= 10 else len(column)
    return bool(repeats < min(expected_repeats, len(column)) / 20)
