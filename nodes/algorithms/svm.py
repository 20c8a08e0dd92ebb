"""A support vector machine: scikit-learn trains it, and it is saved and scored as plain arrays.

A model holds the support `vectors` (feature by vector), their `counts` by class, and `duals` and
`intercepts` in LIBSVM's layout. Its `slope` turns a class's lead over another into log odds.
Any `shifts` add to each class's: the first for every row, and one for each gap unit in `gaps`.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass, fields, replace
from functools import partial, reduce

from ponkan.nodes.algorithms.coding.coders import STANDARD_LIMIT
from ponkan.nodes.algorithms.threads import in_threads
from ponkan.nodes.algorithms.training_data import Scorer, TrainingData, softmax
from ponkan.streams.context import Context
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.lazy import np
from ponkan.streams.node import State

ROWS_TRIED = 2500  # in choosing the cost
_LEAST_COST, _MOST_COST, _COST_STEP = 0.25, 64.0, 4.0
_LARGEST_POWER = 1e9  # the library keeps kernel values as float32
_CELLS_AT_ONCE = 2**20
_SCALINGS = 20
_MANY_FEATURES, _MOST_ROWS_PAIRED = 100, 8000
# Of the solver, in margins. Comparing costs needs far less than the library's usual precision.
_FINE, _ROUGH = 1e-3, 0.2


@dataclass(frozen=True)
class Kernel:
    """One of "rbf", "linear", "poly" or "sigmoid". The last two are of gamma × x·v + bias."""

    kernel: str
    gamma: float
    degree: int = 3
    bias: float = 0.0

    @classmethod
    def of(cls, model: State) -> Kernel:
        return cls(**{each.name: model[each.name] for each in fields(cls) if each.name in model})


def fit(training: TrainingData, kernel: Kernel, cost: float, context: Context) -> State:
    """A cost or gamma of 0 is chosen from the data."""
    gamma = kernel.gamma or 1 / (float(training.features.var(axis=0).sum()) or 1)
    kernel = replace(kernel, gamma=gamma)
    if kernel.kernel == "poly":
        longest = float(np.einsum("ij,ij->i", training.features, training.features).max())
        if (gamma * longest + abs(kernel.bias)) ** kernel.degree > _LARGEST_POWER:
            text = _("The polynomial grows too large to train on. Lower its degree, gamma or bias.")
            raise StreamError(text)
    choice = _choose(training.sample(ROWS_TRIED), kernel, cost, context)
    context.progress(None, _("Finding the support vectors"))
    train = _Trainer(training, kernel).machine
    [model] = in_threads(train, [choice["cost"]], training, context)
    return model | choice | {"rows": len(training)}


def scorer(model: State) -> Scorer:
    """Score by each row's kernel values with the support vectors."""
    kernel_values = kernel_with(model["vectors"], Kernel.of(model))
    classes = len(model["counts"])
    step = max(256, _CELLS_AT_ONCE // max(1, model["vectors"].shape[1], classes**2 // 4))

    def score(features: np.ndarray) -> np.ndarray:
        pieces = np.split(features, range(step, len(features), step))
        return np.concatenate([_answers(model, piece, kernel_values(piece)) for piece in pieces])

    return score


class _Trainer:
    """Trains on one set of rows, at any cost.

    The library compares rows pair by pair, anew for each cost. One matrix product is many times
    quicker, so long as its result fits in memory.
    """

    def __init__(self, training: TrainingData, kernel: Kernel, tolerance: float = _FINE) -> None:
        self.training, self.kernel, self.known = training, kernel, training.features
        self.options: State = {"kernel": kernel.kernel, "tol": tolerance, "cache_size": 500}
        self.options |= {"gamma": kernel.gamma, "degree": kernel.degree, "coef0": kernel.bias}
        is_wide = training.encoder.size >= _MANY_FEATURES
        if len(training) <= (_MOST_ROWS_PAIRED if is_wide else ROWS_TRIED):
            self.known = kernel_with(training.features.T, kernel)(training.features)
            self.options["kernel"] = "precomputed"

    def machine(self, cost: float) -> State:
        from sklearn import config_context
        from sklearn.svm import SVC, SVR

        training = self.training
        machine = (SVC if training.classes else SVR)(C=cost, **self.options)
        with config_context(assume_finite=True):
            machine.fit(self.known, training.targets, training.row_weights)
        # For two classes alone, the library turns the signs to favour the second.
        sign = -1 if training.classes == 2 else 1
        return {
            **asdict(self.kernel),
            "vectors": training.features.T.take(machine.support_, axis=1),
            "counts": machine.n_support_.tolist() if training.classes else [],
            "duals": sign * machine.dual_coef_,
            "intercepts": sign * machine.intercept_,
        }


def kernel_with(vectors: np.ndarray, kernel: Kernel) -> Scorer:
    """From rows of features to the kernel's value with each vector, which is a column."""
    gamma = kernel.gamma
    if kernel.kernel == "linear":
        exact = vectors.astype(float)
        return lambda features: features @ exact
    if kernel.kernel != "rbf":
        scaled = np.multiply(vectors, gamma, dtype=float)

        def curved(features: np.ndarray) -> np.ndarray:
            sums = features @ scaled
            sums += kernel.bias
            if kernel.kernel == "sigmoid":
                return np.tanh(sums, out=sums)
            return reduce(np.multiply, [sums] * kernel.degree)  # many times quicker than a power

        return curved
    # Two more features make one product give −gamma·|x − v|².
    longer = np.empty((len(vectors) + 2, vectors.shape[1]))
    np.multiply(vectors, 2 * gamma, out=longer[:-2], dtype=float)
    longer[-2], longer[-1] = -gamma * np.einsum("ij,ij->j", vectors, vectors, dtype=float), -gamma

    def radial(features: np.ndarray) -> np.ndarray:
        squares = np.einsum("ij,ij->i", features, features, dtype=float)
        exponents = np.vstack([features.T, np.ones(len(features)), squares]).T @ longer
        return np.exp(exponents, out=exponents)

    return radial


def _answers(model: State, features: np.ndarray, kernel_values: np.ndarray) -> np.ndarray:
    found = decisions(model, kernel_values)
    if not len(model["counts"]):
        return found
    shifts = _kinds(features, model["gaps"]) @ model["shifts"] if "shifts" in model else 0
    return softmax(_coupled(found, model["slope"]) + shifts)


def decisions(model: State, kernel_values: np.ndarray) -> np.ndarray:
    """A column of numbers; or by row, class and rival, how far the class is ahead."""
    duals, classes = model["duals"], len(model["counts"])
    edges = np.cumsum([0, *(model["counts"] or [duals.shape[1]])])
    sums = np.stack(
        [kernel_values[:, own] @ duals[:, own].T for own in map(slice, edges, edges[1:])], 1
    )
    if not classes:
        return sums[:, 0] + model["intercepts"]
    one, other = np.triu_indices(classes, 1)
    leads = np.zeros((len(sums), classes, classes))
    leads[:, one, other] = sums[:, one, other - 1] + sums[:, other, one] + model["intercepts"]
    return leads - leads.transpose(0, 2, 1)


def _coupled(leads: np.ndarray, slope: float) -> np.ndarray:
    """Pairwise log odds of slope·lead, joined as Price, Knerr, Personnaz and Dreyfus (1995) do."""
    return -np.log(np.exp((-slope * leads).clip(-200, 200)).sum(axis=2))


def _choose(training: TrainingData, kernel: Kernel, given_cost: float, context: Context) -> State:
    """The cost, and for classes the curve that turns leads into probabilities."""
    choice: State = {"cost": given_cost or 1.0, "slope": 2.0, "tried": [], "losses": []}
    if len(training) < 20 or (given_cost and not training.classes):
        return choice
    if not (folds := list(training.fold_rows(5 if len(training) < 1000 else 3))):
        return choice
    trials = [
        (_Trainer(training.take(learning), kernel, _ROUGH), training.features[rows])
        for learning, rows in folds
    ]
    held = training.take(np.concatenate([rows for _learning, rows in folds]))
    held = replace(held, weights=held.row_weights / held.row_weights.sum())
    losses: dict[float, float] = {}
    best = np.empty(0)

    def held_back(cost: float, trial: tuple[_Trainer, np.ndarray]) -> np.ndarray:
        model = trial[0].machine(cost)
        return decisions(model, kernel_with(model["vectors"], kernel)(trial[1]))

    def is_better(cost: float) -> bool:
        nonlocal best
        context.progress(None, _("Trying a cost of {cost}", cost=cost))
        found = np.concatenate(in_threads(partial(held_back, cost), trials, training, context))
        losses[cost] = held.total(held.losses(_coupled(found, 4.0) if training.classes else found))
        # A higher cost takes longer, so it must earn its place.
        if len(best) and losses[cost] >= 0.99 * losses[choice["cost"]]:
            return False
        choice["cost"], best = cost, found
        return True

    is_better(choice["cost"])
    if not given_cost:
        step = _COST_STEP if is_better(_COST_STEP) else 1 / _COST_STEP
        while _LEAST_COST < choice["cost"] < _MOST_COST and is_better(choice["cost"] * step):
            pass
    choice |= {"tried": sorted(losses), "losses": [losses[cost] for cost in sorted(losses)]}
    return choice | (_calibration(best, held) if training.classes else {})


def _calibration(leads: np.ndarray, held: TrainingData) -> State:
    """Platt's curve. With a slope alone, one margin's 25% would make the other's 75%.

    A margin says which class is likelier and hardly by how much, so a telling gap gets a shift too.
    """
    from scipy.optimize import minimize_scalar

    spans = zip(held.encoder, held.encoder.spans, strict=True)
    gaps = [span.stop - 1 for coder, span in spans if coder.gap == STANDARD_LIMIT]
    kinds, weights = _kinds(held.features, gaps), held.row_weights * len(held)
    actual = np.eye(held.classes)[held.targets]

    def shifted(slope: float) -> tuple[np.ndarray, np.ndarray]:
        """Scales each class's odds until it is expected as often as it occurs, in each kind."""
        scores, shifts = _coupled(leads, slope), np.zeros((kinds.shape[1], held.classes))
        for shift, rows in list(zip(shifts, map(np.flatnonzero, kinds.T), strict=True)) * _SCALINGS:
            own = weights[rows]
            step = np.log((own @ actual[rows] + 1) / (own @ softmax(scores[rows]) + 1))
            shift += step
            scores[rows] += step
        return shifts, softmax(scores)

    def log_loss(slope: float) -> float:
        return held.total(-np.log(shifted(slope)[1][np.arange(len(held)), held.targets] + 1e-12))

    slope = float(minimize_scalar(log_loss, bounds=(0.05, 8), options={"xatol": 0.02}).x)
    return {"slope": slope, "gaps": gaps, "shifts": shifted(slope)[0]}


def _kinds(features: np.ndarray, gaps: list[int]) -> np.ndarray:
    """A column that marks every row, and one for the rows with each of these gap units."""
    return np.column_stack([np.ones(len(features), bool), features[:, gaps] > 0])
