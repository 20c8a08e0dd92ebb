"""What the linear models share: their scoring and, for the two regressions, their settings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import pydantic

from ponkan.nodes.algorithms.coding.coders import Coder
from ponkan.nodes.algorithms.coding.describing import owners
from ponkan.nodes.algorithms.coding.encoder import Encoder
from ponkan.nodes.algorithms.linear import stepwise
from ponkan.nodes.algorithms.linear.terms import sums
from ponkan.nodes.algorithms.training_data import Scorer, TrainingData, softmax
from ponkan.nodes.modeling.estimator import EstimatorNode, SeedSettings, TargetModel, target_models
from ponkan.nodes.modeling.linear_report import figures
from ponkan.nodes.modeling.needs import Needs, SampleSettings
from ponkan.nodes.modeling.supervised import S, ScoringSettings
from ponkan.nodes.modeling.training_set import TrainingSet
from ponkan.nodes.modeling.weighing import WeightSettings
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.node import State
from ponkan.streams.reports.report import Report
from ponkan.streams.schema import Value
from ponkan.streams.settings import Settings, setting
from ponkan.streams.values import shown

if TYPE_CHECKING:
    from ponkan.nodes.algorithms.neural.network import Layer

_MOST_BYTES = 8 * 10**9


class Reference(Settings):
    field: str = setting(
        "",
        N_("Field"),
        N_("A flag or set: an input, or the target."),
        editor="field",
        accepts=lambda field: field.is_categorical,
    )
    value: Value = setting("", N_("Value"), N_("The one that the others are compared with."))


class _OwnSettings(Settings):
    method: Literal["enter", "stepwise", "forward", "backward"] = setting(
        "enter",
        N_("Method"),
        N_("Forward adds inputs by their p-values, Backward removes them, and Stepwise does both."),
        labels={
            "enter": N_("All inputs (Enter)"),
            "stepwise": N_("Stepwise"),
            "forward": N_("Forward selection"),
            "backward": N_("Backward elimination"),
        },
    )
    p_enter: float = setting(
        0.05,
        N_("p to enter"),
        N_("An input is added while its p-value is below this."),
        gt=0,
        lt=1,
        when={"method": ("stepwise", "forward")},
    )
    p_remove: float = setting(
        0.1,
        N_("p to remove"),
        N_("An input is removed while its p-value is above this."),
        gt=0,
        lt=1,
        when={"method": ("stepwise", "backward")},
    )
    penalty: Literal["auto", "none", "ridge"] = setting(
        "auto",
        N_("Penalty"),
        N_(
            "A ridge penalty shrinks the coefficients, which helps where rows are few, but leaves "
            "no standard errors. Automatic uses one only where it is needed."
        ),
        labels={"auto": N_("Automatic"), "none": N_("No penalty"), "ridge": N_("Ridge")},
    )
    reference: Literal["commonest", "first", "last"] = setting(
        "commonest",
        N_("An input set's reference"),
        N_("The value that the others are compared with. SPSS takes the last."),
        labels={
            "commonest": N_("Its commonest value"),
            "first": N_("Its first value"),
            "last": N_("Its last value"),
        },
    )
    references: tuple[Reference, ...] = setting(
        (),
        N_("Reference values"),
        N_("For particular inputs, or for the target. A target's is otherwise its first class."),
        expert=True,
    )

    @pydantic.model_validator(mode="after")
    def _cannot_go_round(self) -> Self:
        if self.method == "stepwise" and self.p_enter > self.p_remove:
            raise ValueError(_("The p to enter must not be above the p to remove."))
        return self

    def place_of_reference(self, coder: Coder) -> int | None:
        """Among the field's values, if the user has named one, by itself or by its label."""
        wanted = [shown(each.value) for each in self.references if each.field == coder.name]
        if not wanted:
            return None
        names = {text: value for value, text in coder.value_labels}
        names |= {shown(value): value for value in coder.values}
        if coder.is_number or wanted[-1] not in names:
            text = N_("“{field}” has no value “{value}” in the training rows to be its reference.")
            raise StreamError(_(text, field=coder.name, value=wanted[-1]))
        return coder.values.index(names[wanted[-1]])


class LinearSettings(SeedSettings, SampleSettings, ScoringSettings, WeightSettings, _OwnSettings):
    pass


class LinearModel(EstimatorNode[S]):
    """Its model for a target has `weights` and `intercepts`, as `terms` describes them."""

    exports: ClassVar[tuple[str, ...]] = (".pmml", ".py", ".sql")
    precision = "float64"
    # Fitting holds about three copies of the coded rows, and of a square of their products.
    needs = Needs(unit_bytes=3 * 8)

    def scorer(self, model: State) -> Scorer:
        if self.predicts == "numbers":
            return lambda units: sums(model, units)
        return lambda units: softmax(sums(model, units))

    def portable_target(self, model: State) -> Layer:
        from ponkan.nodes.algorithms.neural.network import Layer

        return Layer(model["weights"], model["intercepts"], "linear")


class Regression(LinearModel[LinearSettings]):
    """After a choice of inputs, all of a model but its `weights` is for those `chosen` alone."""

    settings_type = LinearSettings

    def regress(
        self, training: TrainingData, penalty: str, references: Mapping[str, int], context: Context
    ) -> State:
        """Fit one target. `references` has places among the values of some input sets."""
        raise NotImplementedError

    def fit_figures(self, fitted: TargetModel) -> State:
        """How well it fits its training rows: those figures that are valid and were saved."""
        raise NotImplementedError

    def check_size(self, settings: LinearSettings, rows: int, inputs: Encoder) -> None:
        """With a penalty the square is never larger than the rows, which a sample bounds."""
        needed = self.needs.unit_bytes * inputs.size**2
        if (settings.penalty == "none" or settings.method != "enter") and needed > _MOST_BYTES:
            raise StreamError(
                _(
                    "{count:term|terms} would need about {size} GB of memory, so the model was not "
                    "started. Each value of a set is a term, and “{field}” has the most. Leave out "
                    "or reclassify such sets, or allow a penalty.",
                    count=inputs.size,
                    size=round(needed / 1e9),
                    field=max(inputs, key=lambda coder: coder.size).name,
                )
            )

    def coded(self, settings: LinearSettings, data: Data, context: Context) -> TrainingSet:
        for each in settings.references:
            if each.field:
                data.schema[each.field]  # raises if there is no such field
        coded = super().coded(settings, data, context)
        inputs = []
        for coder in coded.inputs:
            place = settings.place_of_reference(coder)
            if place is not None and coder.scheme == "binary":
                text = N_("“{field}” is binary-coded, so it has no reference. Give it indicators.")
                raise StreamError(_(text, field=coder.name))
            # A flag's reference is the value that it codes as 0.
            inputs.append(_starting(coder, place) if place and coder.scheme == "single" else coder)
        return replace(coded, inputs=Encoder(tuple(inputs)))

    def train(self, settings: LinearSettings, training_set: TrainingSet, context: Context) -> State:
        """The first class is the base of the odds, so each target's reference is put first."""
        targets = training_set.targets
        turned = [_starting(each, settings.place_of_reference(each)) for each in targets]
        model = super().train(settings, replace(training_set, targets=Encoder((*turned,))), context)
        for part, target, own in zip(model["parts"], targets, turned, strict=True):
            if "classes" in part:
                part["classes"] = [target.values.index(own.values[at]) for at in part["classes"]]
            if shift := model["shifts"].get(target.name):
                shift[:] = [shift[own.values.index(value)] for value in target.values]
        return model

    def train_target(
        self, settings: LinearSettings, training: TrainingData, context: Context
    ) -> State:
        references = {}
        for coder in training.encoder:
            usual = {"first": 0, "last": len(coder.values) - 1}.get(settings.reference)
            named = settings.place_of_reference(coder)
            if (place := usual if named is None else named) is not None:
                references[coder.name] = place
        if settings.method == "enter":
            return self.regress(training, settings.penalty, references, context)
        rule = stepwise.Rule(settings.method, settings.p_enter, settings.p_remove)
        training, choice = stepwise.choose(training, rule, context)
        penalty = "last resort" if settings.penalty == "auto" else settings.penalty
        return self.regress(training, penalty, references, context) | choice

    def fit(self, settings: LinearSettings, inputs: Sequence[Data], context: Context) -> State:
        """New data need not have the inputs that no target chose."""
        state = super().fit(settings, inputs, context)
        if settings.method == "enter":
            return state
        parts = state["model"]["parts"]
        chosen = {name for part in parts for name in part["chosen"]}
        used = [coder for coder in state["inputs"] if coder["name"] in chosen]
        fields = [coder.name for coder, _place in owners(Encoder.from_state(used))]
        for part in parts:
            weights = np.zeros((len(fields), len(part["intercepts"])))
            weights[np.isin(fields, part["chosen"])] = part["weights"]
            part["weights"] = weights
        return state | {"inputs": used}

    def describe(self, settings: LinearSettings, state: State) -> Report:
        report, models = super().describe(settings, state), target_models(state)
        fits = {fitted.target.name: self.fit_figures(fitted) for fitted in models}
        return replace(report, data={**report.data, **figures(models), "fit": fits})


def _starting(coder: Coder, place: int | None) -> Coder:
    """With the value at this place moved to the front."""
    if not place:
        return coder
    values = (coder.values[place], *coder.values[:place], *coder.values[place + 1 :])
    return replace(coder, values=values, usual=values.index(coder.values[coder.usual]))
