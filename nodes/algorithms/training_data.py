"""What a model other than the net learns from, and what it gives back to score with."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

from ponkan.nodes.algorithms.coding.coders import Coder
from ponkan.nodes.algorithms.coding.encoder import Encoder
from ponkan.nodes.algorithms.design_effects import DesignEffects
from ponkan.nodes.algorithms.splitting import Splitter
from ponkan.streams.lazy import np

# From rows of features to a row for each: its classes' probabilities, or its scaled number.
Scorer = Callable[["np.ndarray"], "np.ndarray"]

_FEWEST_SPARED = 50


@dataclass(frozen=True)
class TrainingData:
    """One target's training rows as arrays, with ways to sample them and hold some back."""

    # A row for each record, and a column for each coded input. Sparse only for a model that asks.
    features: np.ndarray
    # Scaled numbers, or classes counted from 0. Every class has a row, and keeps one in a sample.
    targets: np.ndarray
    weights: np.ndarray | None
    classes: int  # 0 for a range
    encoder: Encoder  # which field each feature codes
    seed: int
    # Where some rows belong together, each row's group.
    groups: np.ndarray | None = None
    # In a frequency table, how many separate cases each row holds.
    frequencies: np.ndarray | None = None
    target: Coder | None = None  # with only the values that `targets` counts
    # Where classes were balanced: each one's real share of rows, over its share here.
    shift: tuple[float, ...] = ()

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def examples(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """As scikit-learn's `fit` takes them."""
        return self.features, self.targets, self.weights

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def row_cases(self) -> np.ndarray:
        """How many cases each row holds."""
        return np.ones(len(self)) if self.frequencies is None else self.frequencies

    def in_cases(self) -> Self:
        """With weights that add up to a frequency table's cases, as textbook formulas need."""
        if self.frequencies is None:
            return self
        return replace(self, weights=self.row_weights * self.frequencies.mean())

    def take(self, rows: np.ndarray) -> Self:
        """The rows at these positions."""
        facts = {"weights": self.weights, "groups": self.groups, "frequencies": self.frequencies}
        taken: dict[str, Any] = {name: own[rows] for name, own in facts.items() if own is not None}
        # Dense features lie column by column, and are gathered quickest that way.
        is_dense = isinstance(self.features, np.ndarray)
        features = self.features.T.take(rows, axis=1).T if is_dense else self.features[rows]
        return replace(self, features=features, targets=self.targets[rows], **taken)

    def one_of_each_group(self) -> Self:
        """The first row of each group."""
        if self.groups is None:
            return self
        return self.take(np.unique(self.groups, return_index=True)[1])

    def separate_cases(self, rows: np.ndarray | slice = slice(None)) -> int:
        """How many these rows hold, where a group counts once."""
        cases = self.row_cases[rows]
        if self.groups is not None:
            cases = cases[np.unique(self.groups[rows], return_index=True)[1]]
        return int(cases.sum())

    def design_effects(self) -> DesignEffects:
        """Of each feature. Those that are not a set's positions are taken for numbers."""
        are_sets = (
            c.scheme == "position" and not c.is_ranked for c in self.encoder for _ in range(c.size)
        )
        inputs = ((own, not is_set) for own, is_set in zip(self.features.T, are_sets, strict=True))
        return DesignEffects(self.groups, (self.targets, not self.classes), inputs)

    def sample(self, most: int) -> Self:
        """About this many rows, with the classes in their shares."""
        if len(self) <= most:
            return self
        order = self._shuffled()
        rows = order[np.linspace(0, len(self), most, endpoint=False).astype(int)]
        if self.classes:
            absent = np.bincount(self.targets[rows], minlength=self.classes) == 0
            rows = np.append(rows, order[self.targets[order].searchsorted(np.flatnonzero(absent))])
        return self.take(np.sort(rows))

    def thinned(self, most: int) -> Self:
        """About this many rows. Rare classes keep more than their share, at less weight."""
        if len(self) <= most:
            return self
        chances = np.full(len(self), usual := most / len(self))
        if self.classes:
            spared = max(_FEWEST_SPARED, most / self.classes / 10)
            chances = (spared / np.bincount(self.targets).clip(1)).clip(usual, 1)[self.targets]
        is_kept = np.random.default_rng([self.seed, len(self)]).random(len(self)) < chances
        sample, chances = self.take(np.flatnonzero(is_kept)), chances[is_kept]
        if chances.max() == usual:
            return sample
        return replace(sample, weights=sample.row_weights * usual / chances)

    def folds(self, count: int) -> Iterator[tuple[Self, Self]]:
        """As `fold_rows`, with the rows themselves."""
        return ((self.take(learning), self.take(held)) for learning, held in self.fold_rows(count))

    def fold_rows(self, count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Rows to learn from and rows held back, in turn. A class of one row is never held back."""
        strata = self.targets if self.classes else None
        for held in Splitter(len(self), self.groups, strata, True).folds(count, self.seed):
            if held.any():
                yield np.flatnonzero(~held), np.flatnonzero(held)

    def losses(self, estimates: np.ndarray) -> np.ndarray:
        """For each row: whether it is wrong, or its squared error."""
        if self.classes:
            return (estimates.argmax(axis=1) != self.targets).astype(float)
        return np.square(estimates[:, 0] - self.targets)

    def total(self, losses: Any) -> float:
        """The weighted sum of a loss for each row."""
        return float(losses @ self.row_weights)

    def _shuffled(self) -> np.ndarray:
        """In random order within each class."""
        order = np.random.default_rng(self.seed).permutation(len(self))
        if not self.classes:
            return order
        classes = self.targets.astype(np.min_scalar_type(self.classes))  # which sort by counting
        return order[classes[order].argsort(kind="stable")]


def softmax(scores: np.ndarray) -> np.ndarray:
    """Turn a row of log odds for each record into probabilities."""
    shares = np.array(scores, order="F")  # numpy is slow to reduce short rows that lie together
    shares -= shares.max(axis=1, keepdims=True)
    np.exp(shares, out=shares)
    shares /= shares.sum(axis=1, keepdims=True)
    return shares
