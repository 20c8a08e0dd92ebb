"""Choosing a regression's inputs one at a time, by tests. A field's terms move together.

Least squares uses the partial F test. Logistic regression lets a field in by the score test and
out by the likelihood ratio.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from ponkan.nodes.algorithms.coding.encoder import Encoder
from ponkan.nodes.algorithms.linear import logistic
from ponkan.nodes.algorithms.linear.terms import Terms
from ponkan.nodes.algorithms.training_data import TrainingData
from ponkan.streams.context import Context
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.lazy import np
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import p_text

_ROUNDING = 1e-10
_Fields = frozenset[int]


@dataclass(frozen=True)
class Rule:
    """`method` is "stepwise", "forward" or "backward"."""

    method: str
    p_enter: float
    p_remove: float


class _Test(NamedTuple):
    p: float
    statistic: float
    freedom: int
    field: int

    @property
    def weakness(self) -> tuple[float, float]:
        """Strong tests' p are all 0 in a float."""
        return self.p, -self.statistic / max(self.freedom, 1)


def choose(training: TrainingData, rule: Rule, context: Context) -> tuple[TrainingData, State]:
    """The data with the chosen fields alone; and their names, the steps and the others' tests."""
    # Copies and a group's rows are no more evidence than one row, and less if groups are uneven.
    worth = training.row_cases.sum() / training.design_effects().largest
    cases = min(training.separate_cases(), worth)
    weights = training.row_weights * cases / training.row_weights.sum()
    terms = Terms.of(replace(training, weights=weights))
    judge = _Likelihood(terms, context) if training.classes else _Squares(terms)
    coders, steps = training.encoder.coders, list[State]()
    every = frozenset(range(len(coders)))
    chosen = every if rule.method == "backward" else frozenset()
    if chosen and judge.cases <= len(terms.kept) + 1:
        text = _("There are too few rows to start from every input. Choose Forward or Stepwise.")
        raise StreamError(text)

    def told(test: _Test) -> State:
        return test._asdict() | {"field": coders[test.field].name}

    def outside() -> list[_Test]:
        return sorted(judge.entering(chosen, every - chosen), key=lambda test: test.weakness)

    seen = {chosen}
    while True:
        context.progress(None, _("Choosing the inputs: step {number}", number=len(steps) + 1))
        inside = () if rule.method == "forward" else judge.leaving(chosen, rule.p_remove)
        test = max(inside, key=lambda test: test.weakness, default=None)
        if not (test and test.p > rule.p_remove):
            test = None if rule.method == "backward" else next(iter(outside()), None)
            if not (test and test.p < rule.p_enter):
                break
        if chosen ^ {test.field} in seen:
            break
        seen.add(chosen := chosen ^ {test.field})
        steps.append(told(test) | {"entered": test.field in chosen, "fit": judge.figure(chosen)})
    left_out = [told(test) for test in outside()]
    if not chosen:
        raise StreamError(
            _(
                "No input is significant, so there is no model. The nearest is “{field}”, with "
                "{p}. Raise the limits of p, or use all the inputs.",
                field=left_out[0]["field"],
                p=p_text(left_out[0]["p"]),
            )
        )
    encoder = Encoder(tuple(coders[at] for at in sorted(chosen)))
    features = training.features[:, np.isin(_owners(training.encoder), list(chosen))]
    choice = {"chosen": encoder.names, "steps": steps, "left_out": left_out}
    return replace(training, features=features, encoder=encoder), choice


def _owners(encoder: Encoder) -> np.ndarray:
    return np.repeat(np.arange(len(encoder.coders)), [coder.size for coder in encoder])


class _Quadratic:
    """A fit near its best, as normal equations. `owners` has each one's field, or −1."""

    def __init__(self, square: np.ndarray, vector: np.ndarray, owners: np.ndarray) -> None:
        scales = np.sqrt(square.diagonal().clip(1e-300))
        self.square, self.vector = square / np.outer(scales, scales), vector / scales
        self.owners = owners

    def explained(self, fields: _Fields) -> tuple[float, int]:
        """The sum of squares that these fields and the intercept account for, and their rank."""
        own = np.isin(self.owners, [-1, *fields])
        root = _inverse_root(self.square[np.ix_(own, own)])
        return float(np.square(self.vector[own] @ root).sum()), root.shape[1]

    def gains(self, given: _Fields, fields: _Fields) -> Iterator[tuple[int, float, int]]:
        """Each field, with the sum of squares and the rank that it would add to those given."""
        own = np.isin(self.owners, [-1, *given])
        root = _inverse_root(self.square[np.ix_(own, own)])
        shared = self.square[:, own] @ root
        vector = self.vector - shared @ (self.vector[own] @ root)
        for field in sorted(fields):
            new = np.flatnonzero(self.owners == field)
            root = _inverse_root(self.square[np.ix_(new, new)] - shared[new] @ shared[new].T)
            yield field, float(np.square(vector[new] @ root).sum()), root.shape[1]

    def losses(self, fields: _Fields) -> Iterator[tuple[int, float, int]]:
        """As `gains`, for each of these fields beside all the rest of them."""
        for field in sorted(fields):
            yield from self.gains(fields - {field}, frozenset([field]))


def _inverse_root(square: np.ndarray) -> np.ndarray:
    """With a column for each direction that is more than rounding."""
    values, vectors = np.linalg.eigh(square)
    return vectors[:, values > _ROUNDING] / np.sqrt(values[values > _ROUNDING])


class _Squares:
    """Its figure is R²."""

    def __init__(self, terms: Terms) -> None:
        training, weights = terms.training, terms.training.row_weights
        centred = training.targets - np.average(training.targets, weights=weights)
        self.cases, self.total = round(weights.sum()), training.total(np.square(centred))
        vector = np.append(0, (weights * centred) @ training.features)
        owners = np.append(-1, _owners(training.encoder)[terms.kept])
        self.sums = _Quadratic(terms.information(weights), vector, owners)

    def figure(self, chosen: _Fields) -> float:
        return self.sums.explained(chosen)[0] / self.total

    def entering(self, chosen: _Fields, others: _Fields) -> Iterator[_Test]:
        explained, rank = self.sums.explained(chosen)
        for field, gain, more in self.sums.gains(chosen, others):
            yield self._test(field, gain, more, explained + gain, rank + more)

    def leaving(self, chosen: _Fields, _limit: float) -> Iterator[_Test]:
        larger = self.sums.explained(chosen)
        return (self._test(*loss, *larger) for loss in self.sums.losses(chosen))

    def _test(self, field: int, gain: float, freedom: int, explained: float, rank: int) -> _Test:
        from scipy.special import fdtrc

        if not freedom or rank >= self.cases:
            return _Test(1.0, 0.0, freedom, field)
        left = max(self.total - explained, _ROUNDING * self.total) / (self.cases - rank)
        ratio = gain / freedom / left
        return _Test(float(fdtrc(freedom, self.cases - rank, ratio)), ratio, freedom, field)


class _Likelihood:
    """Its figure is −2 log-likelihood."""

    def __init__(self, terms: Terms, context: Context) -> None:
        self.terms, self.context = terms, context
        self.cases = round(terms.training.row_weights.sum())
        self.owners = _owners(terms.training.encoder)[terms.kept]
        self._near: tuple[_Fields, _Quadratic, float] | None = None

    def figure(self, chosen: _Fields) -> float:
        return self._at(chosen)[1]

    def entering(self, chosen: _Fields, others: _Fields) -> Iterator[_Test]:
        return (_chi_square(*gain) for gain in self._at(chosen)[0].gains(chosen, others))

    def leaving(self, chosen: _Fields, limit: float) -> Iterator[_Test]:
        """Each test takes a fit, so Wald's picks whom to try: the weakest first, until one goes."""
        sums, deviance = self._at(chosen)
        for wald in sorted((_chi_square(*loss) for loss in sums.losses(chosen)), reverse=True):
            if wald.p < limit / 100:
                return
            rise = self._fit(chosen - {wald.field})[2] - deviance
            if (test := _chi_square(wald.field, max(rise, 0), wald.freedom)).p > limit:
                yield test
                return

    def _fit(self, chosen: _Fields) -> tuple[np.ndarray, np.ndarray, float]:
        """All the terms' weights, each row's shares, and the deviance."""
        training, own = self.terms.training, np.isin(self.owners, list(chosen))
        weights = np.zeros((1 + len(own), training.classes))
        if own.any():
            fewer = self.terms.only(own).independent()
            places = np.append(0, 1 + self.terms.kept.searchsorted(fewer.kept))
            weights[places] = logistic.weights_of(fewer.training, 0, self.context)
        else:
            sizes = np.bincount(training.targets, training.weights)
            weights[0] = np.log(sizes / sizes[0])
        shares = logistic.shares_of(training, weights)
        return weights, shares, 2 * logistic.log_loss(training, shares)

    def _at(self, chosen: _Fields) -> tuple[_Quadratic, float]:
        if not self._near or self._near[0] != chosen:
            training, (weights, shares, deviance) = self.terms.training, self._fit(chosen)
            misses = (training.targets[:, None] == np.arange(training.classes)) - shares
            pulls = misses[:, 1:].T * training.row_weights
            score = np.column_stack([pulls.sum(axis=1), pulls @ training.features]).ravel()
            square = logistic.information(self.terms, shares)
            owners = np.tile(np.append(-1, self.owners), training.classes - 1)
            sums = _Quadratic(square, square @ weights[:, 1:].T.ravel() + score, owners)
            self._near = chosen, sums, deviance
        return self._near[1:]


def _chi_square(field: int, statistic: float, freedom: int) -> _Test:
    from scipy.special import chdtrc

    return _Test(float(chdtrc(freedom, statistic)) if freedom else 1.0, statistic, freedom, field)
