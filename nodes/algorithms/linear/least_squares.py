"""Linear regression, by ordinary least squares or with a ridge penalty."""

from __future__ import annotations

from collections.abc import Mapping

from ponkan.nodes.algorithms.linear import evidence
from ponkan.nodes.algorithms.linear.terms import Terms
from ponkan.nodes.algorithms.threads import fitted
from ponkan.nodes.algorithms.training_data import TrainingData
from ponkan.streams.context import Context
from ponkan.streams.language import _
from ponkan.streams.lazy import np
from ponkan.streams.node import State

_AMPLE_ROWS_PER_TERM = 50
_RIDGE_MUST_SAVE = 0.05  # of the leave-one-out squared error
_ROWS_TRIED = 20_000


def fit(
    training: TrainingData, penalty: str, references: Mapping[str, int], context: Context
) -> State:
    """Fit a model as `terms` describes it. `penalty` is as for a logistic regression."""
    from sklearn.linear_model import Ridge

    training = training.in_cases()
    terms = Terms.of(training, references)
    ridge = _ridge(penalty, terms.training, context)
    if not ridge:
        terms = terms.independent()
    line = fitted(Ridge(ridge, solver="cholesky"), terms.training, context)
    residuals = training.targets - line.predict(terms.training.features)
    squares = training.total(np.square(residuals))
    spread = training.total(
        np.square(training.targets - np.average(training.targets, weights=training.weights))
    )
    freedom, covariances = training.separate_cases() - len(terms.kept) - 1, None
    if not ridge and freedom > 0:
        inverse = np.linalg.inv(terms.information(training.row_weights))
        if evidence.is_textbook(training):
            covariances = inverse[None] * squares / freedom
        else:
            covariances = evidence.sandwich(terms.training, inverse, residuals[:, None])[None]
    model = terms.state(line.coef_[:, None], np.array([line.intercept_]), covariances)
    model |= evidence.basis(training)
    # For the analysis of variance, in the scaled target's units.
    sums = {"total": spread, "residual": squares, "terms": len(terms.kept)}
    model |= {"squares": sums, "ridge": ridge, "freedom": freedom}
    return model | {"explained": 1 - squares / spread}


def _ridge(penalty: str, training: TrainingData, context: Context) -> float:
    """The penalty's strength, or 0 for ordinary least squares."""
    from sklearn.linear_model import RidgeCV

    training = (
        training.one_of_each_group()
    )  # A row that is left out would still teach through its group.
    rows, terms = training.features.shape
    is_auto = penalty == "auto"
    # To leave out one row of a frequency table is to leave out a whole kind of case.
    is_ample = rows >= _AMPLE_ROWS_PER_TERM * terms or training.frequencies is not None
    if penalty in ("none", "last resort") or (is_auto and (rows <= 3 or is_ample)):
        return 0.0
    context.progress(None, _("Choosing the penalty"))
    strengths = np.append(1e-6, np.geomspace(1e-2, 1e4, 13))
    search = RidgeCV(strengths, store_cv_results=True)
    losses = fitted(search, training.sample(_ROWS_TRIED), context).cv_results_.mean(axis=0)
    if is_auto and rows > terms + 1 and losses.min() >= (1 - _RIDGE_MUST_SAVE) * losses[0]:
        return 0.0
    return float(search.alpha_)
