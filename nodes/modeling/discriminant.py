"""The Discriminant node, and its report of canonical and classification functions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from ponkan.nodes.algorithms.coding.describing import unit_names
from ponkan.nodes.algorithms.linear import discriminant
from ponkan.nodes.algorithms.training_data import TrainingData
from ponkan.nodes.modeling.estimator import TargetModel
from ponkan.nodes.modeling.linear import LinearModel
from ponkan.nodes.modeling.linear_report import MOST_TERMS_LISTED, NO_TESTS
from ponkan.nodes.modeling.needs import SampleSettings
from ponkan.nodes.modeling.supervised import ScoringSettings
from ponkan.nodes.modeling.weighing import WeightSettings
from ponkan.streams.context import Context
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.node import State
from ponkan.streams.reports.axes import Axis
from ponkan.streams.reports.blocks import (
    Block,
    Cell,
    Chart,
    Percent,
    Section,
    Series,
    Table,
    Text,
    cell_text,
    probability_cell,
)
from ponkan.streams.settings import Settings, setting

_SEPARATED = N_(
    "Some inputs tell the class exactly, so the coefficients and tests mean nothing. Check that "
    "they are not made from the target."
)


class PriorSettings(Settings):
    priors: Literal["sizes", "equal"] = setting(
        "sizes",
        N_("Prior probabilities"),
        N_("How common each class is taken to be. SPSS takes them as equal unless told."),
        labels={"sizes": N_("From the classes' sizes"), "equal": N_("All equal")},
    )


class DiscriminantSettings(SampleSettings, ScoringSettings, WeightSettings, PriorSettings):
    pass


class Discriminant(LinearModel[DiscriminantSettings]):
    type_id = "discriminant"
    title = N_("Discriminant")
    help = N_("Predict a flag or set from the weighted sums that part its classes best.")
    settings_type = DiscriminantSettings
    letter = "D"
    compare_rank = 15
    predicts = "classes"

    def train_target(
        self, settings: DiscriminantSettings, training: TrainingData, context: Context
    ) -> State:
        model = discriminant.fit(training, settings.priors == "equal")
        if model["separated"]:
            context.warn(_SEPARATED)
        return model

    def explain(self, fitted: TargetModel) -> list[Block]:
        model = fitted.model
        verdict = _(
            "A linear discriminant for {target} on {count:training row|training rows}. Wilks' "
            "lambda is {wilks}, where 1 means that the classes' means do not differ at all.",
            target=fitted.target.name,
            count=fitted.rows,
            wilks=cell_text(float(np.prod(1 / (1 + model["eigenvalues"])))),
        )
        blocks: list[Block] = [Text(verdict, "verdict")]
        if model["separated"]:
            blocks.append(Text(_(_SEPARATED), "warning"))
        names = [name for coder in fitted.inputs for name in unit_names(coder)]
        terms = [names[at] for at in model["kept"]]
        blocks += [_canonical(fitted, terms), _classifying(fitted, terms), _alone(fitted, terms)]
        if model["aliased"]:
            text = N_("Left out, since they follow from other terms: {terms}.")
            blocks.append(Text(_(text, terms=[names[at] for at in model["aliased"]]), "aside"))
        if len(terms) >= MOST_TERMS_LISTED:
            text = _("Only the first {count} terms are listed.", count=MOST_TERMS_LISTED)
            blocks.append(Text(text, "aside"))
        assumed = _(
            "The tests and probabilities assume normal inputs with the same covariances in every "
            "class. A set's values are measured against its commonest."
        )
        return [
            *blocks,
            Text(assumed, "aside"),
            *([] if model["cases"] else [Text(_(NO_TESTS), "aside")]),
        ]


def _table(columns: Sequence[str], names: Sequence[str], figures: np.ndarray, title: str) -> Table:
    rows = zip(names, figures[:MOST_TERMS_LISTED].tolist(), strict=False)
    return Table(columns, [[name, *row] for name, row in rows], title)


def _canonical(fitted: TargetModel, terms: list[str]) -> Section:
    from scipy.special import chdtrc

    model, classes, values = fitted.model, fitted.classes, fitted.model["eigenvalues"]
    functions = [_("Function {number}", number=at + 1) for at in range(len(values))]
    columns = ["", _("Eigenvalue"), _("Variance"), _("Canonical correlation"), _("Wilks' lambda")]
    rows: list[list[Cell]] = []
    for at, value in enumerate(values.tolist()):
        wilks, share = float(np.prod(1 / (1 + values[at:]))), value / (float(values.sum()) or 1)
        rows.append([functions[at], value, Percent(share), (value / (1 + value)) ** 0.5, wilks])
        if model["cases"]:  # Bartlett's approximation
            size = model["cases"] - 1 - (len(terms) + len(classes)) / 2
            statistic = float(size * np.log1p(values[at:]).sum())
            freedom = (len(terms) - at) * (len(classes) - 1 - at)
            rows[-1] += [statistic, freedom, probability_cell(float(chdtrc(freedom, statistic)))]
    how = _("Each lambda is that of its function together with all later ones.")
    heads, constant = [_("Term"), *functions], [_("Constant"), *terms]
    blocks: list[Block] = [
        Table([*columns, *(["χ²", _("df"), "p"] if model["cases"] else [])], rows),
        *([Text(how, "aside")] if len(values) > 1 else []),
        _table(heads, constant, model["canonical"], _("Coefficients")),
        _table(heads, terms, model["standardised"], _("Standardised coefficients")),
        _table(
            heads, terms, model["structure"], _("Correlations within classes (structure matrix)")
        ),
        _table([fitted.target.name, *functions], classes, model["centroids"], _("Class centroids")),
    ]
    if len(values) > 1:
        places = model["centroids"][:, :2]
        marks = [
            Series("discs", [x], [y], name, [0.1])
            for name, (x, y) in zip(classes, places.tolist(), strict=True)
        ]
        # One scale for both, or a feeble second function would look as strong as the first.
        reach = 1.2 * float(abs(places).max()) or 1.0
        axis = Axis(limits=(-reach, reach))
        blocks.append(Chart(marks, _("Class centroids"), functions[0], functions[1], axis, axis))
    return Section(_("Canonical functions"), blocks)


def _classifying(fitted: TargetModel, terms: list[str]) -> Section:
    model, heads = fitted.model, [_("Term"), *fitted.classes]
    how = _(
        "Work out each class's sum from the inputs in their own units. The largest wins. The "
        "constants include the logarithms of the prior probabilities: {priors}.",
        priors=[cell_text(Percent(prior)) for prior in model["priors"].tolist()],
    )
    table = _table(heads, [_("Constant"), *terms], model["functions"], "")
    return Section(_("Classification functions"), [table, Text(how, "aside")])


def _alone(fitted: TargetModel, terms: list[str]) -> Section:
    from scipy.special import fdtrc

    lambdas, cases, classes = fitted.model["lambdas"], fitted.model["cases"], len(fitted.classes)
    columns, figures = [_("Term"), _("Wilks' lambda")], [lambdas]
    if cases:
        with np.errstate(divide="ignore"):
            ratios = (1 / lambdas - 1) * (cases - classes) / (classes - 1)
        p = fdtrc(classes - 1, cases - classes, ratios)
        columns += ["F", "p"]
        figures += [
            np.where(lambdas > 0, ratios, np.nan),
            np.array([*map(probability_cell, p.tolist())], object),
        ]
    table = _table(columns, terms, np.column_stack(figures), "")
    return Section(_("Each term alone: do the classes' means differ?"), [table], folded=True)
