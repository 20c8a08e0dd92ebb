"""The Fit Distributions node: which distribution each field follows, and a Simulate node of it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from operator import attrgetter
from typing import Any, Literal

from ponkan.nodes.algorithms.distributions import FAMILIES, Fit, fits
from ponkan.nodes.outputs.base import Remarks
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.measuring import measured_field
from ponkan.streams.node import Node, State
from ponkan.streams.reports.blocks import Block, Cell, Section, Table, Text, cell_text
from ponkan.streams.reports.offers import Offer
from ponkan.streams.reports.report import Report
from ponkan.streams.schema import Field, Schema
from ponkan.streams.settings import Settings, setting
from ponkan.streams.values import as_listed, as_numbers, plain, shown

_MOST_ROWS, _MOST_FIELDS, _MOST_VALUES = 20_000, 100, 250
_STATISTICS = {"anderson": N_("Anderson–Darling"), "kolmogorov": N_("Kolmogorov–Smirnov")}
_MEANING = N_(
    "Smaller statistics mean a closer fit, and the closest may still be poor. Kolmogorov–Smirnov "
    "is the widest gap between the fitted and the real share of rows below a value."
)


class FitSettings(Settings):
    fields: tuple[str, ...] = setting(
        (), N_("Fields"), N_("With none chosen, all of them."), editor="fields"
    )
    by: Literal["anderson", "kolmogorov"] = setting(
        "anderson",
        N_("Rank fits by"),
        N_("Anderson–Darling minds the tails more."),
        labels=_STATISTICS,
    )


class FitDistributions(Node[FitSettings]):
    type_id = "fit_distributions"
    title = N_("Fit Distributions")
    help = N_("Find the distribution that each field follows, to simulate more rows like these.")
    category = "outputs"
    settings_type = FitSettings
    terminal = True

    def configure(
        self, settings: FitSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        if len([inputs[0][name] for name in settings.fields or inputs[0].names]) > _MOST_FIELDS:
            raise StreamError(_("Choose at most {count} fields.", count=_MOST_FIELDS))
        return inputs[0]

    def apply(
        self, settings: FitSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> Report:
        data, remarks = inputs[0].without_copies(), Remarks(context)
        if data.cases() is not None:
            remarks.warn(N_("Each row counts once here, whatever its case weight."))
        if len(data) > _MOST_ROWS:
            text = N_("Learned from {count} of the {total} rows, drawn at random.")
            remarks.note(text, count=_MOST_ROWS, total=len(data))
            data = data.sample(_MOST_ROWS)
        ranked: dict[str, list[Fit]] = {}
        simulated, numbers, skipped = [], {}, []
        for name in dict.fromkeys(settings.fields or data.schema.names):
            context.check()
            field, column = measured_field(data, data.schema[name]), data.valid(name)
            values = as_numbers(column) if field.is_numeric else np.empty(0)
            finite = values[np.isfinite(values)]
            if (
                field.measurement == "range"
                and len(np.unique(finite)) > 1
                and (own := fits(finite))
            ):
                ranked[name] = sorted(own, key=attrgetter(settings.by))
                simulated.append(_best(field, ranked[name][0]))
            elif field.measurement != "typeless" and 0 < column.nunique() <= _MOST_VALUES:
                simulated.append(_listed(field, column))
            else:
                skipped.append(name)
            if len(finite) and name not in skipped:
                numbers[name] = values
        if not simulated:
            raise StreamError(_("No flag, set or range of numbers has values here."))
        if skipped:
            remarks.note(N_("Nothing was fitted to {fields}."), fields=skipped)
        plan = {"fields": simulated, "correlations": _correlations(numbers), "rows": len(inputs[0])}
        blocks = [*remarks.warnings, *_tables(settings, plan, ranked), *remarks.asides]
        every = {name: [fit._asdict() for fit in own] for name, own in ranked.items()}
        return Report(_(self.title), blocks, {"simulate": plan, "fits": every})


def _best(field: Field, fit: Fit) -> dict[str, Any]:
    own = {"name": field.name, "distribution": fit.family, "parameters": fit.parameters}
    return own | {"whole": field.storage == "integer"}


def _listed(field: Field, column: pd.Series) -> dict[str, Any]:
    shares = {plain(value): share for value, share in column.value_counts(normalize=True).items()}
    values = as_listed(shares, field.values)
    own = {"name": field.name, "distribution": "categorical", "values": [*map(shown, values)]}
    return own | {"parameters": [float(shares[value]) for value in values]}


def _correlations(numbers: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    matrix = pd.DataFrame(numbers).corr()
    pairs = ((a, b, float(matrix[a][b])) for a, b in combinations(numbers, 2))
    return [{"first": a, "second": b, "r": round(r, 4)} for a, b, r in pairs if np.isfinite(r)]


def _tables(settings: FitSettings, plan: State, ranked: dict[str, list[Fit]]) -> list[Block]:
    def row(name: str, fit: Fit) -> list[Cell]:
        family = FAMILIES[fit.family]
        pairs = zip(family.parameters, fit.parameters, strict=True)
        told = " · ".join(f"{_(label)} {cell_text(value)}" for label, value in pairs)
        return [name, _(family.title), told, fit.anderson, fit.kolmogorov]

    columns = [_("Field"), _("Distribution"), _("Parameters"), *map(_, _STATISTICS.values())]
    best = [
        row(own["name"], ranked[own["name"]][0])
        if own["name"] in ranked
        else [own["name"], _("Listed values"), ", ".join(own["values"])[:60], None, None]
        for own in plan["fields"]
    ]
    offer = Offer(_("Simulate node with these distributions"), "simulate", plan)
    verdict = _(
        "The closest distribution for each field, by {statistic}. Generate makes a Simulate node "
        "from them, with the fields' correlations.",
        statistic=_(_STATISTICS[settings.by]),
    )
    every = Table(columns, [row(name, fit) for name, own in ranked.items() for fit in own])
    return [
        Text(verdict, "verdict"),
        Table(columns, best, offers=[offer]),
        Text(_(_MEANING), "aside"),
        *([Section(_("Every fit"), [every], folded=True)] if ranked else []),
    ]
