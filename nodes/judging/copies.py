"""Test rows that are copies of training rows, told apart from rows that repeat by chance."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ponkan.nodes.judging.contest import Contest
from ponkan.nodes.judging.model_guards import Alarm
from ponkan.nodes.judging.sample import (
    FEWEST_ROWS,
    SAMPLE_ROWS,
    cells_of,
    joined,
    model_inputs,
    sample_of,
    taught_rows,
)
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.language import N_, Message
from ponkan.streams.lazy import np, pd
from ponkan.streams.reports.blocks import Percent, cell_text
from ponkan.streams.schema import Field

# Fewer copies than this hardly move the test figures.
_FEWEST_COPIES, _LEAST_SHARE_COPIED = 5, 0.05
_PROBES = 40

_COPIES = N_(
    "About {share} of the test rows are copies of training rows. The verdict leaves them out, but "
    "figures that count them may be too good. Put a Distinct node above the Partition."
)


def without_copied(data: Data, contest: Contest, context: Context) -> tuple[Contest, Alarm | None]:
    """The contest on the test rows that are no copies of training rows, where many are."""
    fields = model_inputs(data)
    if not (fields and (share := _share_copied(data, contest, fields, context))):
        return contest, None
    copied, taught = np.zeros(len(data), bool), np.flatnonzero(contest.groups[0].rows)
    unseen = [group.rows for group in contest.groups if group.purpose != "training"]
    tested = np.flatnonzero(np.logical_or.reduce(unseen))
    copied[_with_twins(data, contest, fields, tested, taught, 1)] = True
    message = Message(_COPIES, {"share": cell_text(Percent(round(share, 2)))})
    fair = contest.without_learned(copied)
    # The alarm counts them already, unless nothing is left to test on.
    return replace(fair, learned=contest.learned) if fair.unseen else fair, ("copies", message)


def _share_copied(data: Data, contest: Contest, fields: list[Field], context: Context) -> float:
    """Of the test rows; 0 where they are few, or repeat by chance."""
    if contest.unseen is None or contest.groups[0].purpose != "training":
        return 0
    taught, tested = np.flatnonzero(contest.groups[0].rows), np.flatnonzero(contest.unseen.rows)
    tested = np.random.default_rng(0).choice(tested, min(len(tested), SAMPLE_ROWS), replace=False)
    fewest = max(_FEWEST_COPIES, _LEAST_SHARE_COPIED * len(tested))
    # A few numbers mostly settle it, before any other field is read.
    numbers = sorted((f for f in fields if not f.is_categorical), key=lambda f: f.storage != "real")
    if len(_with_twins(data, contest, numbers, tested, taught, fewest)) < fewest:
        return 0
    if len(originals := taught_rows(data, contest)) < FEWEST_ROWS:
        return 0
    variety = sample_of(data, contest, fields, originals).variety()
    # Even independent fields would give this many of a row's twins by chance.
    if np.prod(1 - variety) * len(taught) > _LEAST_SHARE_COPIED:
        return 0
    fields = [fields[at] for at in np.argsort(-variety)]

    def lines(rows: np.ndarray) -> Iterator[tuple[np.ndarray, bool]]:
        for field in fields:
            context.check()
            yield cells_of(data.valid(field.name).iloc[rows]), field.measurement == "flag"
        yield contest.actual[rows].astype(float), False

    twins = _with_twins(data, contest, fields, tested, taught, fewest)
    if len(twins) < fewest:
        return 0
    # Rows that repeat by chance have near misses too: others that differ in just one field, or in
    # two flags, which may stand for one set.
    probes = twins[:_PROBES]
    distance = np.zeros((len(probes), len(taught)), np.uint8)
    for line, is_flag in lines(np.concatenate([probes, taught])):
        differs = line[: len(probes), None] != line[len(probes) :]
        distance += differs.view(np.uint8) << (not is_flag)
        np.minimum(distance, 3, out=distance)
    has_near_miss = np.array([((row > 0) & (row < 3)).any() for row in distance])
    return len(twins) / len(tested) if has_near_miss.mean() < 0.5 else 0


def _with_twins(
    data: Data,
    contest: Contest,
    fields: list[Field],
    tested: np.ndarray,
    taught: np.ndarray,
    fewest: float,
) -> np.ndarray:
    """The test rows that equal a training row. Most drop out at the first, most varied, field."""
    rows, count = np.concatenate([tested, taught]), len(tested)
    key = pd.util.hash_array(contest.actual[rows])
    for field in fields:
        key = joined(key, cells_of(data.valid(field.name).iloc[rows]))
        kept = pd.Series(key).isin(key[:count]).to_numpy(copy=True)
        kept[:count] = pd.Series(key[:count]).isin(key[count:][kept[count:]])
        rows, key, count = rows[kept], key[kept], int(kept[:count].sum())
        if count < fewest:
            break
    return rows[:count]
