"""The SVM node: a support vector machine, with its cost chosen by cross-validation."""

from __future__ import annotations

from typing import Literal

from ponkan.nodes.coding.encoder import Encoder
from ponkan.nodes.modeling.base import ScoringSettings
from ponkan.nodes.modeling.estimators.base import EstimatorNode, Part, Scorer, softmax
from ponkan.nodes.modeling.estimators.task import SeedSettings, Task
from ponkan.nodes.modeling.estimators.waiting import SizeSettings, fitted, refuse_long_run, sampled
from ponkan.nodes.modeling.estimators.wording import made_of_rows, trials
from ponkan.nodes.modeling.weighing import WeightSettings
from ponkan.streams.context import Context
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import Block, Cell, Table, Text
from ponkan.streams.settings import Settings, setting

_LEAST_COST, _MOST_COST, _COST_STEP = 0.25, 64.0, 4.0
_ROWS_TRIED = 2500
_CELLS_AT_ONCE = 2**20
_OPERATIONS_A_SECOND = 2.5e9
_KERNELS = {"rbf": N_("Radial (RBF)"), "linear": N_("Linear")}


class KernelSettings(Settings):
    kernel: Literal["rbf", "linear"] = setting(
        "rbf", N_("Kernel"), N_("A radial kernel lets the boundary curve."), labels=_KERNELS
    )
    cost: float = setting(
        0.0,
        N_("Cost (C)"),
        N_("A higher cost follows the training rows more closely. 0 chooses from the data."),
        ge=0,
        le=1e6,
    )
    gamma: float = setting(
        0.0,
        N_("Gamma"),
        N_("A higher gamma makes each row's reach shorter. 0 suits it to the inputs' spread."),
        ge=0,
        le=1e6,
        when={"kernel": ("rbf",)},
        expert=True,
    )


class SvmSettings(SeedSettings, ScoringSettings, WeightSettings, SizeSettings, KernelSettings):
    pass


class SupportVectorMachine(EstimatorNode[SvmSettings]):
    type_id = "svm"
    title = N_("SVM")
    help = N_("Predict with a support vector machine, which keeps the training rows at its margin.")
    settings_type = SvmSettings
    letter = "S"
    clamps = True

    def check_size(self, settings: SvmSettings, rows: int, inputs: Encoder) -> None:
        used = settings.rows_used(rows)
        refuse_long_run(settings, used, used**2 * (inputs.size + 30) / _OPERATIONS_A_SECOND)

    def train_part(self, settings: SvmSettings, task: Task, context: Context) -> State:
        task = sampled(settings, task, context)
        gamma = settings.gamma or 1 / (float(task.units.var(axis=0).sum()) or 1)
        settings = settings.model_copy(update={"gamma": gamma})
        choice = _choose(settings, task.sample(_ROWS_TRIED), context)
        context.progress(None, _("Finding the support vectors"))
        model = _machine(settings, choice["cost"], task, context) | choice
        context.note(
            N_("This model is made of {count:training row|training rows}, which it saves."),
            count=model["vectors"].shape[1],
        )
        return model

    def scorer(self, model: State) -> Scorer:
        if "classes" not in model:
            return lambda units: decisions(model, units)
        classes = len(model["classes"])

        def score(units: np.ndarray) -> np.ndarray:
            pieces = np.array_split(units, 1 + len(units) * classes**2 // (4 * _CELLS_AT_ONCE))
            return np.concatenate([_coupled(decisions(model, p), model["slope"]) for p in pieces])

        return score

    def explain(self, part: Part) -> list[Block]:
        model, count = part.model, part.model["vectors"].shape[1]
        verdict = _("An SVM with {count:support vector|support vectors}.", count=count)
        facts: list[list[Cell]] = [[_("Kernel"), _(_KERNELS[model["kernel"]])]]
        facts.append([_("Cost (C)"), model["cost"]])
        if model["kernel"] == "rbf":
            facts.append([_("Gamma"), model["gamma"]])
        blocks: list[Block] = [Text(verdict, "verdict"), made_of_rows(count)]
        blocks.append(Table([_("Setting"), _("Value")], facts))
        if part.classes:
            rows = list(zip(part.classes, model["counts"], strict=True))
            how = _(
                "Each pair of classes has its own boundary. Distances from the boundaries become "
                "probabilities by a curve fitted to rows that were held back."
            )
            blocks += [Table([part.target.name, _("Support vectors")], rows), Text(how, "aside")]
        if len(model["tried"]) > 1:
            how = _(
                "Costs were cross-validated on up to {count} training rows, outward from 1, until "
                "the error stopped falling.",
                count=_ROWS_TRIED,
            )
            blocks.append(trials(part, _("The choice of cost"), _("Cost (C)"), model["tried"], how))
        return blocks


def _machine(settings: SvmSettings, cost: float, task: Task, context: Context) -> State:
    from sklearn.svm import SVC, SVR

    kind = SVC if task.classes else SVR
    machine = kind(kernel=settings.kernel, C=cost, gamma=settings.gamma, cache_size=500)
    fitted(machine, task, context)
    # For two classes alone, the library turns the signs to favour the second.
    sign = -1 if task.classes == 2 else 1
    return {
        "kernel": settings.kernel,
        "gamma": settings.gamma,
        "vectors": np.ascontiguousarray(machine.support_vectors_.T, np.float32),
        "counts": machine.n_support_.tolist() if task.classes else [],
        "duals": sign * machine.dual_coef_,
        "intercepts": sign * machine.intercept_,
    }


def decisions(model: State, units: np.ndarray) -> np.ndarray:
    """A column of numbers; or by row, class and rival, how far the class is ahead."""
    vectors, duals, classes = model["vectors"].astype(float), model["duals"], len(model["counts"])
    units, gamma, is_radial = units.astype(float), model["gamma"], model["kernel"] == "rbf"
    if is_radial:  # two more units make one product give −gamma·|x − v|²
        squares = np.square(vectors).sum(axis=0)
        vectors = gamma * np.vstack([2 * vectors, -squares, -np.ones(len(squares))])
        units = np.column_stack([units, np.ones(len(units)), np.square(units).sum(axis=1)])
    edges = np.cumsum([0, *(model["counts"] or [duals.shape[1]])])
    sums = np.empty((len(units), len(edges) - 1, len(duals)))
    step = max(32, _CELLS_AT_ONCE // max(1, duals.shape[1]))
    for first in range(0, len(units), step):
        likeness = units[first : first + step] @ vectors
        if is_radial:
            np.exp(likeness, out=likeness)
        for at, own in enumerate(map(slice, edges, edges[1:])):
            sums[first : first + step, at] = likeness[:, own] @ duals[:, own].T
    if not classes:
        return sums[:, 0] + model["intercepts"]
    one, other = np.triu_indices(classes, 1)
    leads = np.zeros((len(units), classes, classes))
    leads[:, one, other] = sums[:, one, other - 1] + sums[:, other, one] + model["intercepts"]
    return leads - leads.transpose(0, 2, 1)


def _coupled(leads: np.ndarray, slope: float) -> np.ndarray:
    """Pairwise log odds of slope·lead, joined as Price, Knerr, Personnaz and Dreyfus (1995) do."""
    return softmax(-np.log(np.exp((-slope * leads).clip(-200, 200)).sum(axis=2)))


def _choose(settings: SvmSettings, task: Task, context: Context) -> State:
    """The cost, and for classes the slope that turns leads into probabilities."""
    choice: State = {"cost": settings.cost or 1.0, "slope": 2.0, "tried": [], "losses": []}
    if len(task) < 20 or (settings.cost and not task.classes):
        return choice
    if not (folds := list(task.folds(5 if len(task) < 1000 else 3))):
        return choice
    answers = np.concatenate([held.answers for _learning, held in folds])
    weights = np.concatenate([held.row_weights for _learning, held in folds])
    held = Task(np.empty(0), answers, weights / weights.sum(), task.classes, task.inputs, 0)
    losses: dict[float, float] = {}
    best = np.empty(0)

    def is_better(cost: float) -> bool:
        nonlocal best
        context.progress(None, _("Trying a cost of {cost}", cost=cost))
        found = np.concatenate(
            [decisions(_machine(settings, cost, one, context), other.units) for one, other in folds]
        )
        losses[cost] = held.total(held.losses(_coupled(found, 4.0) if task.classes else found))
        # A higher cost takes longer, so it must earn its place.
        if len(best) and losses[cost] >= 0.99 * losses[choice["cost"]]:
            return False
        choice["cost"], best = cost, found
        return True

    is_better(choice["cost"])
    if not settings.cost:
        step = _COST_STEP if is_better(_COST_STEP) else 1 / _COST_STEP
        while _LEAST_COST < choice["cost"] < _MOST_COST and is_better(choice["cost"] * step):
            pass
    choice |= {"tried": sorted(losses), "losses": [losses[cost] for cost in sorted(losses)]}
    return choice | ({"slope": _slope(best, held)} if task.classes else {})


def _slope(leads: np.ndarray, held: Task) -> float:
    from scipy.optimize import minimize_scalar

    def log_loss(slope: float) -> float:
        right = _coupled(leads, slope)[np.arange(len(held)), held.answers]
        return held.total(-np.log(right + 1e-12))

    return float(minimize_scalar(log_loss, bounds=(0.05, 8), options={"xatol": 0.02}).x)
