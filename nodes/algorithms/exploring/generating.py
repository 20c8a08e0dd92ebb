"""The nodes on offer for what is selected in a report: fields, their faults, or cells of rows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ponkan.streams.clem.parsing import LONGEST
from ponkan.streams.conditions import Among, Span, condition_for, number, quoted
from ponkan.streams.data import Data
from ponkan.streams.language import _
from ponkan.streams.lazy import np
from ponkan.streams.measuring import measured_field
from ponkan.streams.reports.offers import Offer, Pick
from ponkan.streams.schema import Schema
from ponkan.streams.summaries import valid_pieces
from ponkan.streams.values import plain

# A longer condition could not be read or edited.
MOST_VALUES = 500
_HALF = 0.5


@dataclass(frozen=True)
class FieldRows:
    """For a table in which each row is about one field."""

    schema: Schema
    names: Sequence[str]

    def offers(self, rows: Sequence[int]) -> list[Offer]:
        return filters(self.schema, [self.names[row] for row in rows])


@dataclass(frozen=True)
class AuditRows(FieldRows):
    histograms: Sequence[str]  # the fields whose thumbnail is one
    # Each holds only the fields that have the fault.
    complete: Mapping[str, float]
    limits: Mapping[str, Sequence[float]]
    extreme_limits: Mapping[str, Sequence[float]]

    @classmethod
    def of(cls, schema: Schema, fields: Sequence[Mapping[str, Any]]) -> AuditRows:
        return cls(
            schema,
            [field["name"] for field in fields],
            [field["name"] for field in fields if field["unique"] is None],
            {f["name"]: f["complete"] for f in fields if f["complete"] < 1},
            {f["name"]: f["outlier_limits"] for f in fields if f["outliers"] or f["extremes"]},
            {f["name"]: f["extreme_limits"] for f in fields if f["extremes"]},
        )

    def offers(self, rows: Sequence[int]) -> list[Offer]:
        names = [self.names[row] for row in rows]
        offers = [*super().offers(rows), *self._for_gaps(names), *self._for_outliers(names)]
        if len(names) == 1 and names[0] in self.limits:
            offers += self._outlier_fillers(names[0])
        if len(names) == 1:
            graph = "histogram" if names[0] in self.histograms else "distribution"
            offers.append(Offer(_("Graph of this field"), graph, {"field": names[0]}, opens=True))
        return offers

    def for_all(self) -> list[Offer]:
        offers = [*self._for_gaps(self.names), *self._for_outliers(self.names)]
        offers = [replace(o, title=_("All fields: {offer}", offer=o.title)) for o in offers]
        sparse = [name for name, share in self.complete.items() if share < _HALF]
        if 0 < len(sparse) < len(self.schema.fields):
            title = _("Filter node that drops the fields that are over half missing")
            offers.append(Offer(title, "filter", {"drop": sparse}))
        return offers

    def _for_gaps(self, names: Iterable[str]) -> list[Offer]:
        gappy = [name for name in names if name in self.complete]
        if not gappy:
            return []
        fields = [self.schema[name] for name in gappy]
        blanks = [
            "@BLANK({})".format(quoted(f.name, "'")) for f in fields if f.blanks or f.blank_ranges
        ]
        listed = ", ".join(quoted(name, "'") for name in gappy)
        condition = _any([f"count_nulls([{listed}]) > 0", *blanks])
        titles = (
            _("Select node for the rows with a missing value"),
            _("Select node that drops the rows with a missing value"),
            _("Derive node that flags missing values"),
        )
        fillable = [name for name in gappy if self.complete[name]]
        return [*_for_rows(self.schema, condition, titles), *fillers(self.schema, fillable)]

    def _for_outliers(self, names: Sequence[str]) -> list[Offer]:
        offers = []
        if far := [self._beyond(n, self.limits[n]) for n in names if n in self.limits]:
            titles = (
                _("Select node for the rows with an outlier or extreme"),
                _("Select node that drops the rows with an outlier or extreme"),
                _("Derive node that flags outliers and extremes"),
            )
            offers += _for_rows(self.schema, _any(far), titles)
        limits = self.extreme_limits
        if far := [self._beyond(name, limits[name]) for name in names if name in limits]:
            title = _("Select node that drops the rows with an extreme")
            offers += _for_rows(self.schema, _any(far), ["", title])
        return offers

    def _outlier_fillers(self, name: str) -> list[Offer]:
        limits = self.limits[name]
        beyond = {"fields": [name], "replace": "condition", "condition": self._beyond(name, limits)}
        nearest = "max({}, min({}, @FIELD))".format(*map(number, limits))
        return [
            Offer(
                _("Filler node that makes outliers and extremes null"),
                "filler",
                beyond | {"formula": "undef"},
            ),
            Offer(
                _("Filler node that pulls outliers and extremes in to the limit"),
                "filler",
                beyond | {"formula": nearest},
            ),
        ]

    def _beyond(self, name: str, limits: Sequence[float]) -> str:
        is_valid = condition_for({name: Among((), negated=True)}, self.schema)
        return (
            f"{is_valid} and not({condition_for({name: Span(limits[0], limits[1])}, self.schema)})"
        )


def pick_offers(pick: Pick, schema: Schema) -> list[Offer]:
    """The first selects the rows."""
    condition = pick.condition_in(schema)
    names = (f"Selected{number or ''}" for number in range(len(schema.fields) + 1))
    name = next(name for name in names if name not in schema)
    # Discarding would also drop the rows where the condition is null.
    others = f"(if {condition} then 1 else 0 endif) = 0"
    flag = {"name": name, "mode": "flag", "condition": condition}
    return [
        Offer(_("Select node for these rows"), "select", {"condition": condition}),
        Offer(_("Select node for all the other rows"), "select", {"condition": others}),
        Offer(_("Derive node that flags these rows"), "derive", flag),
        *pick.offers,
    ]


def filters(schema: Schema, names: Sequence[str]) -> list[Offer]:
    chosen = set(names)
    others = [name for name in schema.names if name not in chosen]
    if not names or not others:
        return []
    return [
        Offer(_("Filter node that keeps only these fields"), "filter", {"drop": others}),
        Offer(_("Filter node that drops these fields"), "filter", {"drop": list(names)}),
    ]


def fillers(schema: Schema, names: Sequence[str]) -> list[Offer]:
    """Never for a target, whose made-up values models would be judged on."""
    fields = [
        schema[name] for name in names if schema[name].role not in ("target", "partition", "id")
    ]
    fields = [field for field in fields if field.measurement != "typeless"]
    ranges = [f.name for f in fields if not f.is_categorical and (f.is_numeric or f.is_temporal)]
    others = [field.name for field in fields if field.name not in ranges]
    choices = (
        (_("Filler node that fills gaps in ranges with the mean"), "mean", ranges),
        (_("Filler node that fills gaps in ranges with the median"), "median", ranges),
        (_("Filler node that fills gaps in sets with the commonest value"), "mode", others),
    )
    return [
        Offer(title, "filler", {"fields": filled, "method": method})
        for title, method, filled in choices
        if filled
    ]


def cell_offers(data: Data, areas: Sequence[tuple[np.ndarray, Sequence[int]]]) -> list[Offer]:
    """For the cells selected in a table of rows. Each area is some rows' and columns' positions."""
    every = data.schema.names
    names = [every[at] for at in sorted({at for _rows, columns in areas for at in columns})]
    is_selected = np.zeros(len(data), bool)
    for rows, _columns in areas:
        is_selected[rows] = True
    offers = []
    if is_selected.any() and not is_selected.all():
        offers += _for_values(data, areas) + _for_positions(
            data.schema, np.flatnonzero(is_selected)
        )
    counts = {n: sum(own.count() for own in valid_pieces(data, data.schema[n])) for n in names}
    gappy = [name for name in names if 0 < counts[name] < len(data)]
    settled = data.schema.with_fields(measured_field(data, data.schema[name]) for name in gappy)
    return offers + filters(data.schema, names) + fillers(settled, gappy)


def _for_values(data: Data, areas: Sequence[tuple[np.ndarray, Sequence[int]]]) -> list[Offer]:
    """A row matches if it holds all that is selected in any one of the selected rows."""
    if sum(len(rows) * len(columns) for rows, columns in areas) > MOST_VALUES:
        return [
            Offer(_("To pick rows by value, select at most {count} cells", count=MOST_VALUES), "")
        ]
    by_row: dict[int, dict[str, Any]] = {}
    for rows, columns in areas:
        for name, cells in data.frame.iloc[rows, list(columns)].items():
            for row, cell in cells.items():
                by_row.setdefault(row, {})[name] = plain(cell)
    # A table shows blanks as they are, so here a null stands for nothing else.
    schema = Schema(tuple(field.but(blanks=(), blank_ranges=()) for field in data.schema))
    condition = _any(list(dict.fromkeys(condition_for(t, schema) for t in by_row.values())))
    titles = (
        _("Select node for the rows with these values"),
        _("Select node that drops the rows with these values"),
        _("Derive node that flags these values"),
    )
    offers = _for_rows(schema, condition, titles)
    if (
        offers[0].type_id
        and len(names := {name for tests in by_row.values() for name in tests}) == 1
    ):
        nulling = {
            "fields": [*names],
            "replace": "condition",
            "condition": condition,
            "formula": "undef",
        }
        offers.append(Offer(_("Filler node that makes these values null"), "filler", nulling))
    return offers


def _for_positions(schema: Schema, rows: np.ndarray) -> list[Offer]:
    runs = np.flatnonzero(np.diff(rows) > 1)
    if len(runs) >= MOST_VALUES:
        title = _(
            "To pick rows by number, select at most {count} separate runs of rows",
            count=MOST_VALUES,
        )
        return [Offer(title, "")]
    firsts, lasts = rows[np.r_[0, runs + 1]] + 1, rows[np.r_[runs, -1]] + 1
    condition = _any(
        [
            f"@INDEX = {first}" if first == last else f"@INDEX >= {first} and @INDEX <= {last}"
            for first, last in zip(firsts, lasts, strict=True)
        ]
    )
    titles = (
        _("Select node for just these rows, by their numbers"),
        _("Select node that drops just these rows, by their numbers"),
    )
    return _for_rows(schema, condition, titles)


def _for_rows(schema: Schema, condition: str, titles: Sequence[str]) -> list[Offer]:
    """Those of any pick that have a title, in its order: select the rows, drop them, flag them."""
    offers = pick_offers(Pick(condition=condition), schema)
    if any(len(offer.settings["condition"]) > LONGEST for offer in offers):
        title = _(
            "{offer}: its condition would be too long, so select less",
            offer=next(filter(None, titles)),
        )
        return [Offer(title, "")]
    return [replace(o, title=title) for o, title in zip(offers, titles, strict=False) if title]


def _any(conditions: Sequence[str]) -> str:
    return "\nor ".join(conditions)
