"""What a network learns from: coded inputs and targets."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ponkan.nodes.algorithms.coding.sparse import Units, dense
from ponkan.nodes.algorithms.neural.blocks import LongTable
from ponkan.nodes.algorithms.neural.layout import Floats, Integers
from ponkan.nodes.algorithms.neural.network import Matrix
from ponkan.nodes.algorithms.splitting import Splitter

FEWEST_HELD_BACK = 5
_ROWS_AT_ONCE, _UNITS_AT_ONCE = 2**15, 2**22


@dataclass(frozen=True, eq=False)
class Dataset:
    """A row for each record in `inputs` and `targets`. The inputs may be a sparse matrix.

    `codes` says what the columns of `targets` are, target by target: None for a number, which
    takes one column, or else a matrix with the valid code of each class as a row.

    `case_weights` says how much each record counts. They are positive, and are scaled here to a
    mean of 1; left out, they are all 1.

    `groups`, where some records belong together, gives each its group's number.

    Where the records are a sample of a table too long to hold, `whole` gives that in blocks, which
    go through the `changes` that were made to the sample.
    """

    inputs: Units
    targets: Floats
    codes: tuple[Matrix | None, ...]
    case_weights: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    groups: Integers | None = None
    whole: LongTable | None = None
    changes: tuple[Callable[["Dataset"], "Dataset"], ...] = ()

    def __post_init__(self) -> None:
        for name in ("targets",) if self.is_sparse else ("inputs", "targets"):
            object.__setattr__(self, name, np.require(getattr(self, name), np.float32, ["C", "W"]))
        if self.inputs.ndim != 2 or self.targets.shape != (len(self), len(self.numeric)):
            raise ValueError("The inputs, targets and codes do not match in shape.")
        given = np.asarray(self.case_weights, np.float64)
        if len(given) not in (0, len(self)):
            raise ValueError("There must be a case weight for each record.")
        weights = given / given.mean() if len(given) else np.ones(len(self))
        object.__setattr__(self, "case_weights", weights.astype(np.float32))

    def __len__(self) -> int:
        return int(self.inputs.shape[0])

    @property
    def is_sparse(self) -> bool:
        return hasattr(self.inputs, "toarray")

    @property
    def table_rows(self) -> int:
        """How many records there are to learn from, held here or not."""
        return self.whole.teaching_rows if self.whole else len(self)

    def points(self, rows: Integers | slice) -> Matrix:
        """Some records' inputs, as a network scores them."""
        return dense(self.inputs[rows]).astype(np.float64)

    def through(self, work: Callable[[Matrix], Any], rows: Integers) -> Any:
        """`work` on these records' `points`, a few at a time, with its answers stacked."""
        step = min(_ROWS_AT_ONCE, _UNITS_AT_ONCE // self.inputs.shape[1] + 1)
        firsts = range(0, max(1, len(rows)), step)
        return np.concatenate([work(self.points(rows[at : at + step])) for at in firsts])

    def changed(self, change: Callable[["Dataset"], "Dataset"]) -> "Dataset":
        """With a change to the columns, which every block will undergo too."""
        return replace(change(self), changes=(*self.changes, change))

    @property
    def numeric(self) -> NDArray[np.bool_]:
        """For each output unit, whether it stands for a number."""
        sizes = [1 if codes is None else codes.shape[1] for codes in self.codes]
        return np.repeat([codes is None for codes in self.codes], sizes)

    def signed(self) -> "Dataset":
        """With −1 for 0 in the classes' units, for the activations in `network.SIGNED`."""
        return self.changed(
            lambda d: replace(d, targets=np.where(d.numeric, d.targets, 2 * d.targets - 1))
        )

    def splits(
        self, share: float, count: int, random: np.random.Generator
    ) -> list[tuple[Integers, Integers]]:
        """`count` pairs of training and held-back rows, the held-back ones as distinct as can be.

        Each class gives its share. Nothing is held back where that would be too few rows to
        judge by.
        """
        numeric = self.numeric
        # Random factors give every combination of classes a number of its own.
        factors = random.integers(1, 2**20, int((~numeric).sum())).astype(np.float64)
        classes = np.unique(self.targets[:, ~numeric] @ factors, return_inverse=True)[1]
        splitter = Splitter(len(self), self.groups, classes, has_classes=True)
        masks = list(splitter.held_back(share, count, random))
        if min(map(np.count_nonzero, masks)) < FEWEST_HELD_BACK:
            masks = [np.zeros(len(self), bool)] * count
        return [(np.flatnonzero(~held), np.flatnonzero(held)) for held in masks]
