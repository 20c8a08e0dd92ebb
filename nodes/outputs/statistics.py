"""The Statistics node: summaries of numbers, and their correlations."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal

from ponkan.nodes.algorithms.counting import as_counts
from ponkan.nodes.algorithms.exploring.correlations import Correlations
from ponkan.nodes.algorithms.exploring.figures import summary
from ponkan.nodes.algorithms.exploring.generating import FieldRows
from ponkan.nodes.algorithms.judging.metrics import Figures
from ponkan.nodes.outputs.base import (
    Observations,
    Remarks,
    default_numbers,
    each_field,
    is_number,
    numbers_of,
    population,
)
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.naming import require_numbers
from ponkan.streams.node import Node, State
from ponkan.streams.reports.blocks import (
    Block,
    Cell,
    Section,
    Table,
    Text,
    cell_text,
    probability_cell,
)
from ponkan.streams.reports.report import Report
from ponkan.streams.schema import Schema
from ponkan.streams.settings import Settings, setting

_CENTRE = {
    "count": N_("Count"),
    "mean": N_("Mean"),
    "median": N_("Median"),
    "mode": N_("Mode"),
    "sum": N_("Sum"),
}
_SPREAD = {
    "min": N_("Minimum"),
    "max": N_("Maximum"),
    "range": N_("Range of values"),
    "variance": N_("Variance"),
    "deviation": N_("Std. deviation"),
    "standard_error": N_("Std. error"),
}
_STRENGTHS = {"weak": N_("Weak"), "medium": N_("Medium"), "strong": N_("Strong")}
_CUTS = {"size": (1 / 3, 2 / 3), "significance": (0.90, 0.95)}
_MOST_PAIRS = 1000
_MOST_PAIRS_TRIED = 200_000_000  # those of 20,000 fields
_MOST_IN_GRID = 12


class StatisticsSettings(Settings):
    fields: tuple[str, ...] = setting(
        (),
        N_("Fields"),
        N_("With none chosen, every range."),
        editor="fields",
        accepts=is_number,
    )
    correlations: bool = setting(
        True, N_("Correlations"), N_("Pearson's r, over the rows where both fields have a value.")
    )
    correlate_with: tuple[str, ...] = setting(
        (),
        N_("Correlate with"),
        N_("With none chosen, the fields are correlated with one another."),
        editor="fields",
        accepts=is_number,
        expert=True,
        when={"correlations": (True,)},
    )
    strength: Literal["size", "significance"] = setting(
        "size",
        N_("Judge strength by"),
        N_("With many rows, even a tiny correlation is significant."),
        labels={
            "size": N_("Size: medium from 0.333, strong from 0.667"),
            "significance": N_("1 − p: medium from 0.90, strong from 0.95"),
        },
        when={"correlations": (True,)},
    )


class Statistics(Node[StatisticsSettings]):
    type_id = "statistics"
    title = N_("Statistics")
    help = N_("Summarise numbers, and find how they correlate.")
    category = "outputs"
    settings_type = StatisticsSettings
    terminal = True

    def configure(
        self, settings: StatisticsSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        require_numbers(inputs[0][name] for name in (*settings.fields, *_partners(settings)))
        return inputs[0]

    def apply(
        self, settings: StatisticsSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> Report:
        remarks = Remarks(context)
        observed = Observations(*population(inputs[0], remarks), remarks)
        data = observed.data
        names = list(dict.fromkeys(settings.fields)) or default_numbers(data)
        columns = numbers_of(data, dict.fromkeys([*names, *_partners(settings)]))

        def summarise(name: str) -> Figures:
            unknown = dict.fromkeys(_CENTRE | _SPREAD, math.nan)
            return {"name": name, **unknown, **summary(columns[name], observed.of(name))}

        fields = list(each_field(summarise, names, len(data), context))
        rows = FieldRows(data.schema, names)
        blocks: list[Block] = [
            Table(
                [_("Field"), *map(_, headings.values())],
                [[field[key] for key in ("name", *headings)] for field in fields],
                title,
                chooser=rows,
            )
            for title, headings in ((_("Centre"), _CENTRE), (_("Spread"), _SPREAD))
        ]
        pairs: list[Figures] = []
        if settings.correlations and len(columns) > 1:
            pairs, tables = _correlated(settings, names, columns, observed, remarks)
            blocks = (
                [*_verdict(pairs), *blocks, Section(_("Correlations"), tables)]
                if tables
                else blocks
            )
        observed.remark()
        blocks = [*remarks.warnings, *blocks, *remarks.asides]
        return Report(_("Statistics"), blocks, {"fields": fields, "correlations": pairs})


def _partners(settings: StatisticsSettings) -> Sequence[str]:
    return settings.correlate_with if settings.correlations else ()


def _correlated(
    settings: StatisticsSettings,
    names: list[str],
    columns: dict[str, np.ndarray],
    observed: Observations,
    remarks: Remarks,
) -> tuple[list[Figures], list[Block]]:
    """The pairs, strongest first, and their tables."""
    every, places = list(columns), {name: at for at, name in enumerate(columns)}
    partners = list(dict.fromkeys(settings.correlate_with)) or names
    shared = len(set(names).intersection(partners))
    total = len(names) * len(partners) - shared * (shared + 1) // 2
    if total > _MOST_PAIRS_TRIED:
        remarks.warn(
            N_(
                "Correlations were left out: there are {count} pairs, and at most {most} are "
                "tried. Choose fewer fields, or a few under “Correlate with”."
            ),
            count=total,
            most=_MOST_PAIRS_TRIED,
        )
        return [], []
    if total > _MOST_PAIRS:
        remarks.note(
            N_("Of {count} correlations, the strongest {most} are listed."),
            count=total,
            most=_MOST_PAIRS,
        )
    down, across = (np.array([places[name] for name in side]) for side in (names, partners))
    correlations = Correlations(list(columns.values()), observed.cases, remarks.context.check)
    best = correlations.strongest(down, across, _MOST_PAIRS)
    listed = (
        best.first,
        best.second,
        best.r,
        as_counts(best.counts),
        correlations.probabilities(best, lambda a, b: observed.of(every[a], every[b])),
    )
    pairs = [
        {
            "first": every[one],
            "second": every[other],
            "r": size,
            "count": count,
            "probability": probability,
            "strength": _strength(size, probability, settings.strength),
        }
        for one, other, size, count, probability in zip(*(a.tolist() for a in listed), strict=True)
    ]
    rows = [
        [
            *(pair[key] for key in ("first", "second", "r")),
            _(_STRENGTHS[pair["strength"]]) if pair["strength"] else "",
            probability_cell(pair["probability"]),
            pair["count"],
        ]
        for pair in pairs
    ]
    headings = [_("Field"), _("With"), "r", _("Strength"), _("Probability"), _("Count")]
    tables: list[Block] = [Table(headings, rows, _("Strongest first"))]
    if len(names) <= _MOST_IN_GRID and 2 < len(partners) <= _MOST_IN_GRID:
        own = {frozenset([name]): 1.0 if _varies(columns[name]) else math.nan for name in names}
        sizes = {frozenset((p["first"], p["second"])): p["r"] for p in pairs} | own
        grid: list[list[Cell]] = [
            [name, *(round(sizes[frozenset((name, other))], 3) for other in partners)]
            for name in names
        ]
        tables.insert(0, Table(["", *partners], grid))
    return pairs, tables


def _varies(column: np.ndarray) -> bool:
    return np.fmin.reduce(column, initial=np.inf) < np.fmax.reduce(column, initial=-np.inf)


def _strength(r: float, probability: float, by: str) -> str | None:
    measure = abs(r) if by == "size" else 1 - probability
    if math.isnan(measure):
        return None
    return list(_STRENGTHS)[sum(measure >= cut for cut in _CUTS[by])]


def _verdict(pairs: list[Figures]) -> list[Text]:
    if not pairs or math.isnan(pairs[0]["r"]):
        return []
    text = _(
        "The strongest correlation is between “{first}” and “{second}”: r = {r}, on "
        "{count:row|rows}.",
        **pairs[0] | {"r": cell_text(pairs[0]["r"])},
    )
    return [Text(text, "verdict")]
