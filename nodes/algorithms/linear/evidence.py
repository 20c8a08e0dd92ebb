"""How sure a regression's coefficients are, where its rows may be grouped or weighted."""

from __future__ import annotations

from ponkan.nodes.algorithms.training_data import TrainingData
from ponkan.streams.lazy import np, pd
from ponkan.streams.node import State


def is_textbook(training: TrainingData) -> bool:
    """Whether the cases are separate, and each counts once. For data that is `in_cases`."""
    return training.groups is None and bool(np.allclose(training.row_weights, training.row_cases))


def basis(training: TrainingData) -> State:
    """What the errors rest on, for the report."""
    count = training.separate_cases()
    return ({} if is_textbook(training) else {"sandwich": count}) | (
        {} if training.frequencies is None else {"cases": count}
    )


def sandwich(training: TrainingData, inverse: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """The covariances from how far each group pulls the fit (Liang and Zeger), as in HC1.

    `inverse` is that of the information, and `residuals` has a column for each of its equations.
    """
    count, terms = training.separate_cases(), 1 + training.features.shape[1]
    if count <= terms:
        return np.full(inverse.shape, np.nan)
    # A row of a frequency table pulls as so many separate cases, and not as one large one.
    weights = training.row_weights / np.sqrt(training.row_cases)
    codes = (
        np.arange(len(training)) if training.groups is None else pd.factorize(training.groups)[0]
    )
    pulls = np.empty((len(inverse), codes.max() + 1))
    for equation, own in enumerate(residuals.T * weights):
        for term, column in enumerate([1, *training.features.T]):
            pulls[equation * terms + term] = np.bincount(codes, own * column)
    return inverse @ (pulls @ pulls.T) @ inverse * count / (count - terms)
