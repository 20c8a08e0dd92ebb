"""A seeded sample of training rows, so that guarding a clean table of any size costs little."""

from __future__ import annotations

from dataclasses import dataclass

from ponkan.nodes.fields.measuring import measured
from ponkan.nodes.judging.contest import Contest
from ponkan.streams.data import Data
from ponkan.streams.lazy import np, pd
from ponkan.streams.schema import Field
from ponkan.streams.values import as_numbers

SAMPLE_ROWS = 2000
FEWEST_ROWS = 30


@dataclass(frozen=True)
class Sample:
    """Training rows in random order. Cells are numbers that are equal where the values are."""

    fields: list[Field]
    cells: np.ndarray  # a line for each field
    target: np.ndarray

    def variety(self) -> np.ndarray:
        """By field, the chance that two rows differ."""
        pairs = max(1, len(self.target) * (len(self.target) - 1))
        counts = (np.unique(line, return_counts=True)[1] for line in self.cells)
        return np.array([1 - count @ (count - 1) / pairs for count in counts])


def taught_rows(data: Data, contest: Contest) -> np.ndarray:
    taught, originals = np.flatnonzero(contest.groups[0].rows), data.originals()
    return taught if originals is None else taught[~pd.Index(originals[taught]).duplicated()]


def model_inputs(data: Data) -> list[Field]:
    inputs = data.schema.but(fields=tuple(data.schema.with_role("input")))
    return [f for f in measured(Data(data.frame, inputs)) if f.measurement != "typeless"]


def sample_of(data: Data, contest: Contest, fields: list[Field], taught: np.ndarray) -> Sample:
    rows = _drawn(taught, contest)
    some = Data(data.frame[[field.name for field in fields]].take(rows), data.schema)
    cells = np.array([cells_of(some.valid(field.name)) for field in fields])
    return Sample(fields, cells, contest.actual[rows])


def _drawn(rows: np.ndarray, contest: Contest) -> np.ndarray:
    """A sample in which a rare class still has rows."""
    random = np.random.default_rng(0)
    chosen = random.choice(rows, min(len(rows), SAMPLE_ROWS), replace=False)
    if contest.labels and len(rows) > SAMPLE_ROWS:
        classes = contest.actual[rows]
        rare = np.bincount(classes) * SAMPLE_ROWS < FEWEST_ROWS * len(rows)
        rare_rows = rows[rare[classes]]
        more = random.choice(rare_rows, min(len(rare_rows), SAMPLE_ROWS // 10), replace=False)
        chosen = random.permutation(np.union1d(chosen, more))
    return chosen


def cells_of(column: pd.Series) -> np.ndarray:
    if column.dtype.kind not in "biufMm":
        return pd.factorize(column)[0].astype(float)
    numbers = as_numbers(column)
    return np.where(np.isnan(numbers), np.inf, numbers) + 0.0  # −0.0 and 0.0 are one value


def joined(key: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Rows' hashes, with one more field in them."""
    return pd.util.hash_array(key ^ cells.view(np.uint64))
