"""What the two regressions' reports share: the coefficients, and the choice of inputs."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from ponkan.nodes.algorithms.coding.coders import Coder
from ponkan.nodes.algorithms.coding.describing import owners, unit_names
from ponkan.nodes.algorithms.coding.encoder import Encoder
from ponkan.nodes.algorithms.linear.terms import scalings
from ponkan.nodes.modeling.estimator import TargetModel
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import (
    Block,
    Cell,
    InWords,
    Section,
    Table,
    Text,
    probability_cell,
)
from ponkan.streams.schema import TEMPORAL
from ponkan.streams.values import shown

MOST_TERMS_LISTED = 500
_NARROWEST_FOR_ONE, _WIDEST_FOR_ONE = 0.5, 30  # standard deviations
_LARGEST_EXPONENT = 700
NO_TESTS = N_("The rows are weighted or belong together, so the textbook's tests are left out.")


def narrowed(fitted: TargetModel) -> TargetModel:
    """With only the inputs that this target chose."""
    chosen = set(fitted.model.get("chosen", fitted.inputs.names))
    return replace(fitted, inputs=Encoder(tuple(c for c in fitted.inputs if c.name in chosen)))


def has_tests(model: State) -> bool:
    """Whether the textbook's tests of the whole model hold for it."""
    return not (model["ridge"] or "sandwich" in model or model.get("separated"))


def coefficients(fitted: TargetModel, column: int) -> tuple[np.ndarray, np.ndarray | None]:
    """The intercept and each unit's coefficient in the original units, and their errors."""
    model, target, (offsets, scales) = fitted.model, fitted.target, scalings(fitted.inputs)
    scales = np.append(1, scales) / target.scale
    values = model["terms"][:, column] / scales
    values[0] += target.offset - values[1:] @ offsets
    # Logistic's first column, being all zeros, has no errors.
    at = column - bool(fitted.classes)
    return values, None if model["errors"] is None else model["errors"][:, at] / scales


def _p(fitted: TargetModel, scores: np.ndarray) -> np.ndarray:
    from scipy.special import ndtr, stdtr

    tail = ndtr(-abs(scores)) if fitted.classes else stdtr(fitted.model["freedom"], -abs(scores))
    return 2 * tail


def figures(models: Sequence[TargetModel]) -> State:
    """For programs: every target's `coefficients`, and the `steps` that chose its inputs."""
    return {
        "coefficients": [entry for fitted in models for entry in _entries(narrowed(fitted))],
        "steps": [
            {"target": fitted.target.name, **step}
            for fitted in models
            for step in fitted.model.get("steps", ())
        ],
    }


def _entries(fitted: TargetModel) -> Iterator[State]:
    model, names, steps = fitted.model, ["Intercept"], _steps(fitted)
    for unit, (coder, place) in enumerate(owners(fitted.inputs)):
        if place >= coder.value_size or unit in model.get("gaps", ()):
            names.append(f"{coder.name} is missing")
        elif coder.scheme in ("single", "indicator"):
            names.append(f"{coder.name} = {shown(coder.values[place - coder.value_size])}")
        elif coder.scheme == "means":
            names.append(f"{coder.name}: mean of {coder.means_of[place]}")
        else:
            names.append(coder.name if coder.is_number else f"{coder.name}, bit {place + 1}")
    skipped = {*model["references"], *model["aliased"]} - {*model.get("gaps", ())}
    classes: list[Any] = [fitted.target.values[at] for at in model.get("classes", ())]
    for column, value in [*enumerate(classes)][1:] or [(0, None)]:
        values, errors = coefficients(fitted, column)
        table = np.full((len(values), 3), np.nan)
        table[:, 0] = values
        if errors is not None:
            with np.errstate(all="ignore"):
                table[:, 1], table[:, 2] = errors, _p(fitted, values / errors)
        for at, row in enumerate(np.where(np.isfinite(table), table, np.array(None)).tolist()):
            if at - 1 not in skipped:
                numbers = dict(zip(("estimate", "error", "p"), row, strict=True))
                if classes:
                    ratio = math.exp(min(values[at] * steps[at], _LARGEST_EXPONENT))
                    numbers |= {"step": float(steps[at]), "odds_ratio": ratio}
                yield {"target": fitted.target.name, "class": value, "term": names[at], **numbers}


def choice(fitted: TargetModel, statistic: str, fit: str, tests: str) -> list[Block]:
    """The steps, if the inputs were chosen. The texts name the figures, and say which tests."""
    if "steps" not in fitted.model:
        return []

    def tested(test: State) -> list[Cell]:
        return [test["field"], test["statistic"], test["freedom"], probability_cell(test["p"])]

    steps, left_out = fitted.model["steps"], fitted.model["left_out"]
    caution = _(
        "These same rows chose {count} of the {total} inputs, so the p-values, intervals and R² "
        "flatter the model: among many inputs, some pass by chance. Judge it on test rows.",
        count=len(fitted.inputs.coders),
        total=len(fitted.inputs.coders) + len(left_out),
    )
    columns = [_("Field"), statistic, _("df"), "p"]
    rows: list[list[Cell]] = [
        [number, _("Entered") if step["entered"] else _("Removed"), *tested(step), step["fit"]]
        for number, step in enumerate(steps, 1)
    ]
    blocks: list[Block] = [Table([_("Step"), "", *columns, fit], rows)] if rows else []
    blocks.append(Text(tests if rows else _("No input was weak enough to remove."), "aside"))
    if "sandwich" in fitted.model:
        text = _("These tests are rough: they count each group as one case, and weights as cases.")
        blocks.append(Text(text, "aside"))
    if left_out:
        table = Table(columns, [tested(test) for test in left_out])
        blocks.append(Section(_("Inputs left out, each tested as the next"), [table], folded=True))
    return [Text(caution, "warning"), Section(_("The choice of inputs"), blocks)]


def coefficient_table(fitted: TargetModel, column: int, title: str) -> Table:
    """The coefficients for one column of the model, with their errors where those are valid."""
    from scipy.special import ndtri, stdtrit

    values, errors = coefficients(fitted, column)
    has_odds, model = bool(fitted.classes), fitted.model
    columns = [_("Term"), _("Coefficient"), *([_("Odds ratio")] if has_odds else [])]
    figures, steps = [values], _steps(fitted)
    if has_steps := has_odds and (steps != 1).any():
        columns.insert(2, _("For a step of"))
    with np.errstate(all="ignore"):
        figures += [np.exp(values * steps)] if has_odds else []
        if errors is not None:
            score, free = values / errors, model.get("freedom")
            reach = errors * (ndtri(0.975) if has_odds else stdtrit(free, 0.975))
            bounds = [values - reach, values + reach]
            figures += [
                *(np.exp(steps * bounds) if has_odds else bounds),
                errors,
                score,
                _p(fitted, score),
            ]
            columns += [
                _("95% from"),
                _("95% to"),
                _("Standard error"),
                "z" if has_odds else "t",
                "p",
            ]
    fields = owners(fitted.inputs)
    names = chain([_("Intercept")], (name for coder in fitted.inputs for name in unit_names(coder)))
    rows: list[list[Cell]] = []
    blanks = [""] * (len(figures) - 1)
    for at, name in enumerate(islice(names, MOST_TERMS_LISTED)):
        if at - 1 in model["references"]:
            rows.append([name, InWords(_("reference")), *blanks])
            if at - 1 not in model.get("gaps", ()):
                continue
            name = _("{field} is missing", field=fields[at - 1][0].name)
        if at - 1 in model["aliased"]:
            rows.append([name, InWords(_("redundant")), *blanks])
        else:
            rows.append([name, *(float(f[at]) if np.isfinite(f[at]) else None for f in figures)])
            if errors is not None and figures[-1][at] == 0:
                rows[-1][-1] = probability_cell(0)
    if has_steps:
        ranges = {coder.name: _step_text(coder) for coder in fitted.inputs if coder.is_number}
        rows = [[*row[:2], ranges.get(str(row[0]), ""), *row[2:]] for row in rows]
    return Table(columns, rows, title)


def _steps(fitted: TargetModel) -> np.ndarray:
    """For the intercept and each unit: the rise that its odds ratio is for."""
    units = owners(fitted.inputs)
    return np.array([1, *(_step(c) if c.is_number and not place else 1 for c, place in units)])


def _step(coder: Coder) -> float:
    """The field's own unit, unless its spread is far from that: then the power of ten below it."""
    is_whole = coder.storage in ("integer", "boolean", "date")
    if coder.scale < _WIDEST_FOR_ONE and (is_whole or coder.scale >= _NARROWEST_FOR_ONE):
        return 1.0
    return 10.0 ** math.floor(math.log10(coder.scale))


def _step_text(coder: Coder) -> str:
    step = f"{_step(coder):,.15g}"
    return _("{step} (days)", step=step) if coder.storage in TEMPORAL else step


def remarks(fitted: TargetModel) -> list[Block]:
    """How to read the table, and why it may have no standard errors."""
    model = fitted.model
    texts = [
        _(
            "A coefficient is for one more of the field's own unit (a day, for dates), or for a "
            "value against its set's reference, with the other inputs held still. A missing or "
            "unseen value counts as the set's reference, a middling number or half a flag, and "
            "adds the term “is missing” where the field has one."
        )
    ]
    if model["aliased"]:
        texts.append(_("A redundant term follows from those above it, and was left out."))
    if model["ridge"] and model.get("separated"):
        texts.append(
            _(
                "The inputs part the classes perfectly, so the textbook fit does not exist. A "
                "ridge penalty of {strength}, chosen by cross-validation, keeps the coefficients "
                "finite, and leaves no valid standard errors.",
                strength=float(f"{model['ridge']:.3g}"),
            )
        )
    elif model["ridge"]:
        texts.append(
            _(
                "A ridge penalty of {strength}, chosen by cross-validation, shrinks the "
                "coefficients, so standard errors would not be valid. For the textbook fit, set "
                "Penalty to “No penalty”.",
                strength=float(f"{model['ridge']:.3g}"),
            )
        )
    elif model.get("weighted"):  # saved before weighted rows had errors
        texts.append(_("The rows were weighted, so standard errors would not be valid."))
    elif model["errors"] is None:
        texts.append(_("These rows cannot give standard errors for so many terms."))
    elif "sandwich" in model:
        texts.append(
            _(
                "Standard errors allow for the weights, and for rows that belong together. They "
                "rest on {count:separate case|separate cases}.",
                count=model["sandwich"],
            )
        )
    else:
        texts.append(_("Standard errors assume independent rows and a model of the right form."))
    if model.get("cases"):
        text = _("The rows are a frequency table of {count:case|cases}.", count=model["cases"])
        texts.append(text)
    if fitted.inputs.size >= MOST_TERMS_LISTED:
        texts.append(_("Only the first {count} terms are listed.", count=MOST_TERMS_LISTED))
    return [Text(text, "aside") for text in texts]
