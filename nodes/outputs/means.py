"""The Means node: whether means differ between groups, or between paired fields."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal

from ponkan.nodes.algorithms.exploring.figures import analysis_of_variance, paired_t_test
from ponkan.nodes.algorithms.exploring.generating import FieldRows
from ponkan.nodes.algorithms.judging.chance import LEVEL, holm
from ponkan.nodes.algorithms.judging.metrics import Figures
from ponkan.nodes.outputs.base import (
    Observations,
    Remarks,
    categories_of,
    default_category,
    default_numbers,
    each_field,
    is_number,
    numbers_of,
    population,
)
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.naming import require_numbers
from ponkan.streams.node import Node, State
from ponkan.streams.reports.blocks import Block, Section, Table, Text, probability_cell
from ponkan.streams.reports.report import Report
from ponkan.streams.schema import Schema
from ponkan.streams.settings import Settings, setting
from ponkan.streams.values import labelled

_MOST_ROWS_UNFOLDED = 40


class Pair(Settings):
    first: str = setting(
        "", N_("First field"), N_("Such as a score before."), editor="field", accepts=is_number
    )
    second: str = setting(
        "", N_("Second field"), N_("Such as the score after."), editor="field", accepts=is_number
    )


class MeansSettings(Settings):
    compare: Literal["groups", "pairs"] = setting(
        "groups",
        N_("Compare means"),
        N_("Groups get the F test, and pairs the paired t test."),
        labels={"groups": N_("Between groups"), "pairs": N_("Between pairs of fields")},
    )
    group: str = setting(
        "",
        N_("Group by"),
        N_("With none chosen, the target, or else the last flag or set."),
        editor="field",
        when={"compare": ("groups",)},
    )
    fields: tuple[str, ...] = setting(
        (),
        N_("Fields"),
        N_("With none chosen, every range."),
        editor="fields",
        accepts=is_number,
        when={"compare": ("groups",)},
    )
    pairs: tuple[Pair, ...] = setting(
        (), N_("Pairs"), N_("With none, the first two ranges."), when={"compare": ("pairs",)}
    )


class Means(Node[MeansSettings]):
    type_id = "means"
    title = N_("Means")
    help = N_("Test whether means differ between groups, or between paired fields.")
    category = "outputs"
    settings_type = MeansSettings
    terminal = True

    def configure(
        self, settings: MeansSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        names = settings.fields
        if settings.compare == "pairs":
            names = tuple(name for pair in settings.pairs for name in (pair.first, pair.second))
            if not all(names):
                raise StreamError(_("Choose both fields of every pair."))
        elif settings.group and inputs[0][settings.group].name in names:
            raise StreamError(
                _(
                    "“{field}” makes the groups, so it cannot be compared between them.",
                    field=settings.group,
                )
            )
        require_numbers(inputs[0][name] for name in names)
        return inputs[0]

    def apply(
        self, settings: MeansSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> Report:
        remarks = Remarks(context)
        compare = _between_groups if settings.compare == "groups" else _between_pairs
        observed = Observations(*population(inputs[0], remarks), remarks)
        figures, (verdict, *tables) = compare(settings, observed, remarks)
        observed.remark()
        return Report(_("Means"), [verdict, *remarks.warnings, *tables, *remarks.asides], figures)


def _between_groups(
    settings: MeansSettings, observed: Observations, remarks: Remarks
) -> tuple[Figures, list[Block]]:
    data = observed.data
    group = settings.group or default_category(data, is_outcome=True)
    groups = categories_of(data, group)
    if left_out := int((groups.codes < 0).sum()):
        remarks.note(N_("Left out {count:row|rows} with a missing value."), count=left_out)
    names = list(dict.fromkeys(settings.fields)) or default_numbers(data, group)
    columns = numbers_of(data, names)

    def analyse(name: str) -> Figures:
        cases = observed.of(name, group)
        found = analysis_of_variance(columns[name], groups.codes, len(groups.values), cases)
        return {"name": name, **found}

    fields = list(each_field(analyse, names, len(data), remarks.context))

    labels = [labelled(value, data.schema[group].value_labels) for value in groups.values]
    tests = [
        [
            *(f[key] for key in ("name", "f", "df_between", "df_within")),
            probability_cell(f["probability"]),
        ]
        for f in fields
    ]
    details = [
        [field["name"], label, *figures]
        for field in fields
        for label, *figures in zip(
            labels,
            *(field[key] for key in ("counts", "means", "deviations", "standard_errors")),
            strict=True,
        )
    ]
    rows = FieldRows(data.schema, names)
    spread = [_("Count"), _("Mean"), _("Std. deviation"), _("Std. error")]
    blocks: list[Block] = [
        _verdict({field["name"]: field["probability"] for field in fields}, remarks),
        Table(
            [_("Field"), *labels],
            [[field["name"], *field["means"]] for field in fields],
            _("Means by “{field}”", field=group),
            chooser=rows,
        ),
        Table(
            [_("Field"), "F", _("df between"), _("df within"), _("Probability")],
            tests,
            _("F test"),
            chooser=rows,
        ),
        Section(
            _("Each group"),
            [Table([_("Field"), group, *spread], details)],
            folded=len(details) > _MOST_ROWS_UNFOLDED,
        ),
    ]
    return {"group": group, "values": groups.values, "fields": fields}, blocks


def _between_pairs(
    settings: MeansSettings, observed: Observations, remarks: Remarks
) -> tuple[Figures, list[Block]]:
    data = observed.data
    named = [[pair.first, pair.second] for pair in settings.pairs] or [default_numbers(data)[:2]]
    if len(named[0]) < 2:
        raise StreamError(_("A pair needs two fields of numbers. Choose them."))
    columns = numbers_of(data, {name for pair in named for name in pair})
    pairs: list[Figures] = [
        {"first": first, "second": second}
        | paired_t_test(columns[first], columns[second], observed.of(first, second))
        for first, second in named
    ]
    labels = [f"{first} − {second}" for first, second in named]
    means = ("count", "first_mean", "second_mean", "correlation", "difference", "deviation")
    test = ("standard_error", "low", "high", "t", "df")
    blocks: list[Block] = [
        _verdict(
            {label: p["probability"] for label, p in zip(labels, pairs, strict=True)}, remarks
        ),
        Table(
            [
                _("Pair"),
                _("Count"),
                _("First mean"),
                _("Second mean"),
                "r",
                _("Mean difference"),
                _("Std. deviation"),
            ],
            [[label, *(p[key] for key in means)] for label, p in zip(labels, pairs, strict=True)],
        ),
        Table(
            [
                _("Pair"),
                _("Std. error"),
                _("95% from"),
                _("95% to"),
                "t",
                _("df"),
                _("Probability"),
            ],
            [
                [label, *(p[key] for key in test), probability_cell(p["probability"])]
                for label, p in zip(labels, pairs, strict=True)
            ],
            _("Paired t test of the difference"),
        ),
    ]
    return {"pairs": pairs}, blocks


def _verdict(probabilities: dict[str, float], remarks: Remarks) -> Text:
    tested = {name: p for name, p in probabilities.items() if not math.isnan(p)}
    if not tested:
        return Text(_("There are too few rows, or too little variation, for a test."), "verdict")
    ranked = sorted(tested, key=tested.__getitem__)
    differing = [name for name in ranked if tested[name] < LEVEL]
    if len(tested) * LEVEL >= 1:
        remarks.note(
            N_(
                "Of {count} tests, about one in twenty would pass by chance alone. The verdict "
                "allows for that, by Holm's method; the table's probabilities do not."
            ),
            count=len(tested),
        )
        adjusted = holm([tested[name] for name in ranked])
        differing = [name for name, p in zip(ranked, adjusted, strict=True) if p < LEVEL]
        if differing:
            text = _(
                "Means differ (p < 0.05 after Holm's correction) for: {fields}.", fields=differing
            )
            return Text(text, "verdict")
    if differing:
        return Text(_("Means differ (p < 0.05) for: {fields}.", fields=differing), "verdict")
    return Text(_("Chance could explain every difference between these means."), "verdict")
