"""Fisher's linear discriminant: classes as normal clouds that share one covariance.

A model scores as a logistic regression does, from `weights` and `intercepts`. For the report it has
the canonical and the classification functions, over the `kept` features.
"""

from __future__ import annotations

from ponkan.nodes.algorithms.linear import evidence
from ponkan.nodes.algorithms.linear.terms import Terms, scalings
from ponkan.nodes.algorithms.training_data import TrainingData
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.lazy import np
from ponkan.streams.node import State

# Of a function's variance, within the classes. An input that parts them perfectly leaves none.
_LEAST_WITHIN = 1e-9


def fit(training: TrainingData, equal_priors: bool) -> State:
    """`functions` are the classification functions in the fields' own units, constants first."""
    from scipy.linalg import eigh

    training = training.in_cases()
    terms, cases = Terms.of(training), training.separate_cases()
    _require_cases(cases, len(terms.kept), training.classes)
    terms = terms.independent()
    features, weights = terms.training.features, training.row_weights
    sizes = np.bincount(training.targets, weights)
    sums = np.column_stack([np.bincount(training.targets, weights * x) for x in features.T])
    means = sums.sum(axis=0) / sizes.sum()
    centres = sums / sizes[:, None] - means
    total = terms.information(weights)[1:, 1:] - sizes.sum() * np.outer(means, means)
    between = (centres.T * sizes) @ centres
    # Against the total, which has an inverse even where the scatter within the classes has none.
    shares, directions = (each[..., ::-1] for each in eigh(between, total))
    within, freedom = (1 - shares).clip(_LEAST_WITHIN, 1), sizes.sum() - training.classes
    directions = directions * np.sqrt(freedom / within)  # a variance of 1 within the classes
    count = min(len(means), training.classes - 1)
    deviations = np.sqrt((total - between).diagonal().clip(0) / freedom)
    # A sign is arbitrary, so each function's largest standardised coefficient is made positive.
    standardised = directions * deviations[:, None]
    directions *= np.where(standardised.max(axis=0) >= -standardised.min(axis=0), 1, -1)
    priors = np.full(len(sizes), 1 / len(sizes)) if equal_priors else sizes / sizes.sum()

    def linear(origin: np.ndarray) -> np.ndarray:
        """Each class's constant and coefficients, for features that are measured from there."""
        places = (centres + means - origin) @ directions
        constants = np.log(priors) - np.square(places).sum(axis=1) / 2
        return np.vstack([constants, directions @ places.T])

    offsets, scales = scalings(training.encoder)[:, terms.kept]
    units, zero = scales * terms.spread, -offsets / scales / terms.spread
    about_means, canonical = linear(means), directions[:, :count]
    full = np.zeros((training.encoder.size, training.classes))
    full[terms.kept] = about_means[1:] / terms.spread[:, None]
    covariances = (total - between) @ canonical / freedom
    with np.errstate(all="ignore"):
        structure = (covariances / deviations[:, None]).clip(-1, 1)
    return {
        "weights": full,
        "intercepts": about_means[0] - means @ about_means[1:],
        "kept": terms.kept,
        "aliased": terms.aliased,
        "priors": priors,
        "functions": linear(zero) / np.append(1, units)[:, None],
        "eigenvalues": (1 / within - 1)[:count],
        "canonical": np.vstack([(zero - means) @ canonical, canonical / units[:, None]]),
        "standardised": canonical * deviations[:, None],
        "structure": structure,
        "centroids": centres @ canonical,
        "lambdas": (1 - between.diagonal() / total.diagonal()).clip(0, 1),
        "separated": bool(within[0] <= _LEAST_WITHIN),
        # None where the tests would not be valid.
        "cases": cases if evidence.is_textbook(training) else None,
    }


def _require_cases(cases: int, terms: int, classes: int) -> None:
    if cases < terms + classes + 1:
        raise StreamError(
            _(
                "With {terms:term|terms} and {classes} classes, a discriminant needs {needed} "
                "separate training rows, and there are {count}. Each value of a set is a term. "
                "Use fewer inputs, or Logistic Regression.",
                terms=terms,
                classes=classes,
                needed=terms + classes + 1,
                count=cases,
            )
        )
