"""Faults in what a model was given: a leak, an identifier, and test rows copied from training.

Each looks at a seeded sample first, so that a clean table of any size costs little.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ponkan.nodes.fields.measuring import as_training_shows, measured, named_like_identifier
from ponkan.nodes.judging.contest import Contest
from ponkan.nodes.judging.model_guards import Alarm
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.language import N_, Message
from ponkan.streams.lazy import np, pd
from ponkan.streams.reports.blocks import Percent, cell_text
from ponkan.streams.schema import Field
from ponkan.streams.values import as_numbers

_SAMPLE = 2000
_FEWEST_ROWS = 30
# Shares of the target's variation that one input explains. Easy tables have several strong inputs.
_GIVES_AWAY = 0.99
_STANDS_ALONE, _OTHERS_BELOW = 0.9, 0.4
# Fewer copies than this hardly move the test figures.
_FEWEST_COPIES, _LEAST_SHARE_COPIED = 5, 0.05
_PROBES = 40

_LEAK = N_(
    "One input alone all but gives “{target}” away: {fields}. If it is not known until the "
    "outcome is, give it the role None in a Type node."
)
_IDENTIFIER = N_(
    "An input looks like an identifier, which says nothing about new rows: {fields}. Give it the "
    "role Record ID in a Type node."
)
_COPIES = N_(
    "About {share} of the test rows are copies of training rows. The verdict leaves them out, but "
    "figures that count them may be too good. Put a Distinct node above the Partition."
)


@dataclass(frozen=True)
class _Sample:
    """Training rows in random order. Cells are numbers that are equal where the values are."""

    fields: list[Field]
    cells: np.ndarray  # a line for each field
    target: np.ndarray

    def variety(self) -> np.ndarray:
        """By field, the chance that two rows differ."""
        pairs = max(1, len(self.target) * (len(self.target) - 1))
        counts = (np.unique(line, return_counts=True)[1] for line in self.cells)
        return np.array([1 - count @ (count - 1) / pairs for count in counts])


def data_alarms(data: Data, contest: Contest, context: Context) -> Iterator[Alarm]:
    taught, fields = _taught(data, contest), _inputs(data)
    if not fields or len(taught) < _FEWEST_ROWS:
        return
    sample = _sample_of(data, contest, fields, taught)
    context.check()
    if leaks := _leaks(sample, contest.labels is not None):
        yield "leak", Message(_LEAK, {"target": contest.target, "fields": leaks})
    pairs = zip(fields, sample.cells, strict=True)
    if names := [f.name for f, line in pairs if _is_identifier(f, line, data, taught)]:
        yield "identifier", Message(_IDENTIFIER, {"fields": names})


def without_copied(data: Data, contest: Contest, context: Context) -> tuple[Contest, Alarm | None]:
    """The contest on the test rows that are no copies of training rows, where many are."""
    fields = _inputs(data)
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


def _taught(data: Data, contest: Contest) -> np.ndarray:
    taught, originals = np.flatnonzero(contest.groups[0].rows), data.originals()
    return taught if originals is None else taught[~pd.Index(originals[taught]).duplicated()]


def _inputs(data: Data) -> list[Field]:
    inputs = data.schema.but(fields=tuple(data.schema.with_role("input")))
    return [f for f in measured(Data(data.frame, inputs)) if f.measurement != "typeless"]


def _sample_of(data: Data, contest: Contest, fields: list[Field], taught: np.ndarray) -> _Sample:
    rows = _drawn(taught, contest)
    some = Data(data.frame[[field.name for field in fields]].take(rows), data.schema)
    cells = np.array([_cells(some.valid(field.name)) for field in fields])
    return _Sample(fields, cells, contest.actual[rows])


def _drawn(rows: np.ndarray, contest: Contest) -> np.ndarray:
    """A sample in which a rare class still has rows."""
    random = np.random.default_rng(0)
    chosen = random.choice(rows, min(len(rows), _SAMPLE), replace=False)
    if contest.labels and len(rows) > _SAMPLE:
        classes = contest.actual[rows]
        rare = np.bincount(classes) * _SAMPLE < _FEWEST_ROWS * len(rows)
        rare_rows = rows[rare[classes]]
        more = random.choice(rare_rows, min(len(rare_rows), _SAMPLE // 10), replace=False)
        chosen = random.permutation(np.union1d(chosen, more))
    return chosen


def _cells(column: pd.Series) -> np.ndarray:
    if column.dtype.kind not in "biufMm":
        return pd.factorize(column)[0].astype(float)
    numbers = as_numbers(column)
    return np.where(np.isnan(numbers), np.inf, numbers) + 0.0  # −0.0 and 0.0 are one value


def _joined(key: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Rows' hashes, with one more field in them."""
    return pd.util.hash_array(key ^ cells.view(np.uint64))


def _leaks(sample: _Sample, has_classes: bool) -> list[str]:
    key = pd.util.hash_array(sample.target)
    for line in sample.cells:
        key = _joined(key, line)
    # A row's copy has its target, whichever field they are sorted by.
    rows = ~pd.Series(key).duplicated().to_numpy()
    rows = rows if rows.sum() >= _FEWEST_ROWS else np.ones(len(rows), bool)
    target = sample.target[rows]
    if has_classes:
        counts = np.bincount(target)
        by_chance = 1 - counts @ (counts - 1) / (len(target) * (len(target) - 1))
        unavoidable = int(np.count_nonzero(counts)) - 1
    else:
        target = pd.Series(target).rank().to_numpy()
        by_chance, unavoidable = 2 * target.var(ddof=1), 0
    if not by_chance or (has_classes and by_chance * len(target) < _FEWEST_ROWS / 2):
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


def _share_copied(data: Data, contest: Contest, fields: list[Field], context: Context) -> float:
    """Of the test rows; 0 where they are few, or repeat by chance."""
    if contest.unseen is None or contest.groups[0].purpose != "training":
        return 0
    taught, tested = np.flatnonzero(contest.groups[0].rows), np.flatnonzero(contest.unseen.rows)
    tested = np.random.default_rng(0).choice(tested, min(len(tested), _SAMPLE), replace=False)
    fewest = max(_FEWEST_COPIES, _LEAST_SHARE_COPIED * len(tested))
    # A few numbers mostly settle it, before any other field is read.
    numbers = sorted((f for f in fields if not f.is_categorical), key=lambda f: f.storage != "real")
    if len(_with_twins(data, contest, numbers, tested, taught, fewest)) < fewest:
        return 0
    if len(originals := _taught(data, contest)) < _FEWEST_ROWS:
        return 0
    variety = _sample_of(data, contest, fields, originals).variety()
    # Even independent fields would give this many of a row's twins by chance.
    if np.prod(1 - variety) * len(taught) > _LEAST_SHARE_COPIED:
        return 0
    fields = [fields[at] for at in np.argsort(-variety)]

    def lines(rows: np.ndarray) -> Iterator[tuple[np.ndarray, bool]]:
        for field in fields:
            context.check()
            yield _cells(data.valid(field.name).iloc[rows]), field.measurement == "flag"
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
        key = _joined(key, _cells(data.valid(field.name).iloc[rows]))
        kept = pd.Series(key).isin(key[:count]).to_numpy(copy=True)
        kept[:count] = pd.Series(key[:count]).isin(key[count:][kept[count:]])
        rows, key, count = rows[kept], key[kept], int(kept[:count].sum())
        if count < fewest:
            break
    return rows[:count]
