"""The SVM node: a support vector machine, with its cost chosen by cross-validation."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from ponkan.nodes.algorithms import svm
from ponkan.nodes.algorithms.coding.encoder import Encoder
from ponkan.nodes.algorithms.training_data import Scorer, TrainingData
from ponkan.nodes.modeling.estimator import EstimatorNode, SeedSettings, TargetModel
from ponkan.nodes.modeling.needs import Needs
from ponkan.nodes.modeling.report_sections import made_of_rows, note_rows_saved, trials
from ponkan.nodes.modeling.sampling import Sample
from ponkan.nodes.modeling.size_limits import SizeSettings, refuse_long_run
from ponkan.nodes.modeling.supervised import ScoringSettings
from ponkan.nodes.modeling.weighing import WeightSettings
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.language import N_, _
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import Block, Cell, Table, Text
from ponkan.streams.settings import Settings, setting

_OPERATIONS_A_SECOND, _SCORING_OPERATIONS_A_SECOND = 2.5e9, 8e10
_MOST_ROWS = 20_000  # twice as many would take four times as long, and gain little
_KERNELS = {
    "rbf": N_("Radial (RBF)"),
    "linear": N_("Linear"),
    "poly": N_("Polynomial"),
    "sigmoid": N_("Sigmoid"),
}


class KernelSettings(Settings):
    kernel: Literal["rbf", "linear", "poly", "sigmoid"] = setting(
        "rbf",
        N_("Kernel"),
        N_("Any kernel but the linear lets the boundary curve."),
        labels=_KERNELS,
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
        when={"kernel": ("rbf", "poly", "sigmoid")},
        expert=True,
    )
    degree: int = setting(
        3,
        N_("Degree"),
        N_("The power to which the polynomial kernel is raised."),
        ge=1,
        le=10,
        when={"kernel": ("poly",)},
    )
    bias: float | None = setting(
        None,
        N_("Kernel's bias"),
        N_("Added to gamma × x·v. Left empty: 1 for a polynomial, and 0 for a sigmoid."),
        ge=-1000,
        le=1000,
        when={"kernel": ("poly", "sigmoid")},
        expert=True,
    )


class SvmSettings(SeedSettings, ScoringSettings, WeightSettings, SizeSettings, KernelSettings):
    max_rows: int = setting(
        0,
        N_("Most training rows"),
        N_("Learn from a random sample of this many rows. 0 takes 20,000, or all in a long run."),
        ge=0,
    )


class SupportVectorMachine(EstimatorNode[SvmSettings]):
    type_id = "svm"
    title = N_("SVM")
    help = N_("Predict with a support vector machine, which keeps the training rows at its margin.")
    settings_type = SvmSettings
    letter = "S"
    compare_rank = 60
    compare_max_rows = 8000
    clamps = True
    needs = Needs(unit_bytes=20, most_rows=_MOST_ROWS)

    def sample(self, settings: SvmSettings, data: Data, context: Context) -> Sample:
        if settings.allow_long and not settings.max_rows:
            settings = settings.but(max_rows=replace(self.needs, most_rows=None).rows(None, data))
        return super().sample(settings, data, context)

    def check_size(self, settings: SvmSettings, rows: int, inputs: Encoder) -> None:
        def seconds_for(used: int) -> float:
            training = used**2 * (inputs.size + 30) / _OPERATIONS_A_SECOND
            return training + rows * used * (inputs.size + 100) / _SCORING_OPERATIONS_A_SECOND

        refuse_long_run(settings.but(max_rows=settings.max_rows or _MOST_ROWS), rows, seconds_for)

    def train_target(
        self, settings: SvmSettings, training: TrainingData, context: Context
    ) -> State:
        # With no bias, a polynomial would have no terms below its degree.
        bias = float(settings.kernel == "poly") if settings.bias is None else settings.bias
        kernel = svm.Kernel(settings.kernel, settings.gamma, settings.degree, bias)
        model = svm.fit(training, kernel, settings.cost, context)
        note_rows_saved(model["vectors"].shape[1], context)
        return model

    def scorer(self, model: State) -> Scorer:
        return svm.scorer(model)

    def explain(self, fitted: TargetModel) -> list[Block]:
        model, count = fitted.model, fitted.model["vectors"].shape[1]
        verdict = _("An SVM with {count:support vector|support vectors}.", count=count)
        facts: list[list[Cell]] = [[_("Kernel"), _(_KERNELS[model["kernel"]])]]
        facts.append([_("Cost (C)"), model["cost"]])
        if model["kernel"] != "linear":
            facts.append([_("Gamma"), model["gamma"]])
        if model["kernel"] == "poly":
            facts.append([_("Degree"), model["degree"]])
        if model["kernel"] in ("poly", "sigmoid"):
            facts.append([_("Kernel's bias"), model["bias"]])
        blocks: list[Block] = [Text(verdict, "verdict"), made_of_rows(count)]
        blocks.append(Table([_("Setting"), _("Value")], facts))
        if fitted.classes:
            rows = list(zip(fitted.classes, model["counts"], strict=True))
            how = _(
                "Each pair of classes has its own boundary. Distances from the boundaries become "
                "probabilities by a curve fitted to rows that were held back."
            )
            blocks += [Table([fitted.target.name, _("Support vectors")], rows), Text(how, "aside")]
        if len(model["tried"]) > 1:
            how = _(
                "Costs were cross-validated on up to {count} training rows, outward from 1, until "
                "the error stopped falling.",
                count=svm.ROWS_TRIED,
            )
            blocks.append(
                trials(fitted, _("The choice of cost"), _("Cost (C)"), model["tried"], how)
            )
        return blocks
