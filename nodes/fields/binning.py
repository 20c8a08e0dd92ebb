"""The Binning node: turns numbers into ordered bands."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Literal

from ponkan.nodes.algorithms.bins import supervised_edges, tile_edges
from ponkan.nodes.algorithms.design_effects import DesignEffects
from ponkan.nodes.algorithms.grouping import groups_of
from ponkan.nodes.fields.per_field import PerField
from ponkan.streams import spool, summaries
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.engine.lineage import with_derived
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.learned import learned_from
from ponkan.streams.measuring import LARGEST_SET
from ponkan.streams.naming import chosen_fields, refuse_taken
from ponkan.streams.node import State
from ponkan.streams.rows import DTYPES, held_whole, taken
from ponkan.streams.schema import Field, Lineage, Schema
from ponkan.streams.settings import Settings, setting
from ponkan.streams.values import as_numbers

_ENDINGS = {"tiles": "_TILE", "deviation": "_SDBIN", "optimal": "_OPTIMAL"}


class BinningSettings(Settings):
    fields: tuple[str, ...] = setting(
        (),
        N_("Fields"),
        N_("Each gets a new field that holds its bin."),
        editor="fields",
        accepts=lambda field: field.is_numeric,
    )
    method: Literal["width", "step", "tiles", "deviation", "optimal", "cuts"] = setting(
        "width",
        N_("Method"),
        N_("A bin includes its lower edge. The first and last have no outer edge."),
        labels={
            "width": N_("A number of bins of equal width"),
            "step": N_("Bins of a given width"),
            "tiles": N_("Tiles, with equal numbers of rows"),
            "deviation": N_("Mean and standard deviation"),
            "optimal": N_("Optimal, to tell the target's classes apart"),
            "cuts": N_("Edges of your own"),
        },
    )
    bins: int = setting(
        5,
        N_("Bins"),
        N_("Equal values always share a bin, so there may be fewer."),
        ge=2,
        le=LARGEST_SET,
        when={"method": ("width", "tiles")},
    )
    width: float = setting(
        10.0, N_("Width"), N_("The edges are its multiples."), gt=0, when={"method": ("step",)}
    )
    deviations: int = setting(
        1,
        N_("Deviations"),
        N_("Edges on each side of the mean: 1 gives three bins, 2 five and 3 seven."),
        ge=1,
        le=3,
        when={"method": ("deviation",)},
    )
    target: str = setting(
        "",
        N_("Target"),
        N_("Leave it empty for the stream's target."),
        editor="field",
        when={"method": ("optimal",)},
    )
    least_share: float = setting(
        0,
        N_("Smallest bin (%)"),
        N_("No cut leaves a bin with a smaller share of the rows."),
        ge=0,
        le=50,
        when={"method": ("optimal",)},
    )
    cuts: tuple[float, ...] = setting(
        (),
        N_("Edges"),
        N_("For example: 18, 40, 65"),
        max_length=LARGEST_SET - 1,
        when={"method": ("cuts",)},
    )
    labels: Literal["ranges", "numbers"] = setting(
        "ranges",
        N_("Bins are called"),
        N_("Either way, the new field is an ordered set."),
        labels={"ranges": N_("By number and range, as 2: [30, 40)"), "numbers": N_("By number")},
        affects="output",
    )
    suffix: str = setting(
        "",
        N_("Name ending"),
        N_("Left empty, it is _BIN, _TILE, _SDBIN or _OPTIMAL, by the method."),
        affects="output",
        expert=True,
    )

    def new_name(self, name: str) -> str:
        return name + (self.suffix.strip() or _ENDINGS.get(self.method, "_BIN"))


class Binning(PerField[BinningSettings]):
    type_id = "binning"
    title = N_("Binning")
    help = N_("Turn numbers into ordered bands, such as age groups.")
    category = "fields"
    settings_type = BinningSettings

    def row_by_row(self, settings: BinningSettings) -> bool:
        return True

    def learns(self, settings: BinningSettings) -> bool:
        return settings.method != "cuts"

    def learns_from_values(self, settings: BinningSettings) -> bool:
        return self.learns(settings)

    def reads(self, settings: BinningSettings, schema: Schema) -> set[str]:
        return set(settings.fields)

    def writes(self, settings: BinningSettings, schema: Schema) -> set[str]:
        return set(map(settings.new_name, settings.fields))

    def configure(
        self, settings: BinningSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        fields = chosen_fields(settings.fields, inputs[0])
        for field in fields:
            if not field.may_be_numeric:
                raise StreamError(
                    _(
                        "“{field}” does not hold numbers. Reclassify groups other values.",
                        field=field.name,
                    )
                )
        if settings.method == "cuts" and not settings.cuts:
            raise StreamError(_("There are no edges. Type at least one."))
        refuse_taken((settings.new_name(field.name) for field in fields), inputs[0])
        if settings.method == "optimal" and not state and inputs[0].complete:
            _target(settings, inputs[0])
        # Rows whose targets placed the edges are no test of a model that uses the bins.
        lineage = Lineage(learned=(state["learned"],) if state and "learned" in state else ())
        made = [
            (_new_field(settings, name, _edges(settings, state, name)).but(lineage=lineage), [name])
            for name in (field.name for field in fields)
        ]
        return with_derived(inputs[0], made)

    def fit(self, settings: BinningSettings, inputs: Sequence[Data], context: Context) -> State:
        if settings.method == "optimal":
            return _supervised(settings, inputs[0], context)
        edges = {}
        for name in dict.fromkeys(settings.fields):
            context.check()
            edges[name] = _learned(settings, _finite(inputs[0], name), name)
            if settings.method in ("width", "tiles") and len(edges[name]) + 1 < settings.bins:
                context.note(
                    N_("So many values of “{field}” are equal that it has {count:bin|bins}."),
                    field=name,
                    count=len(edges[name]) + 1,
                )
        return {"edges": edges}

    def apply(
        self, settings: BinningSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> pd.DataFrame:
        data, added = inputs[0], {}
        schema = self.configure(settings, [data.schema], state)
        for name in settings.fields:
            context.check()
            field, numbers = schema[settings.new_name(name)], as_numbers(data.valid(name))
            bins = np.zeros(len(data), np.int16)
            for edge in _edges(settings, state, name) or ():
                bins += numbers >= edge
            bins[np.isnan(numbers)] = -1
            added[field.name] = taken(pd.Series(field.values, dtype=DTYPES[field.storage]), bins)
        return pd.concat([data.frame, pd.DataFrame(added, copy=False)], axis=1)


def _edges(settings: BinningSettings, state: State | None, name: str) -> list[float] | None:
    if settings.method == "cuts":
        return sorted(set(settings.cuts))
    return state["edges"][name] if state else None


def _finite(data: Data, name: str) -> Iterable[np.ndarray]:
    columns = summaries.valid_pieces(data, data.schema[name])
    return summaries.repeatable(
        lambda: (numbers[np.isfinite(numbers)] for numbers in map(as_numbers, columns)), len(data)
    )


def _learned(settings: BinningSettings, pieces: Iterable[np.ndarray], name: str) -> list[float]:
    ends = [float(end) for own in pieces if len(own) for end in (own.min(), own.max())]
    if not ends:
        raise StreamError(_("“{field}” has no values to find bins from.", field=name))
    low, high = min(ends), max(ends)
    if low == high:
        return []
    if settings.method == "tiles":
        return tile_edges(spool.ascending(pieces), settings.bins)
    if settings.method == "deviation":
        # A power of two, which rounds nothing, so that no square overflows or vanishes.
        unit = 2.0 ** (math.frexp(max(-low, high))[1] - 1)
        scaled = summaries.Reread(lambda: (pd.Series(own / unit, copy=False) for own in pieces))
        start, step = float(summaries.mean(scaled)) * unit, summaries.deviation(scaled) * unit
        steps = [n for n in range(-settings.deviations, settings.deviations + 1) if n]
    elif settings.method == "width":
        start, step = low, high / settings.bins - low / settings.bins
        steps = list(range(1, settings.bins))
    else:
        start, step = 0, settings.width
        if not (high - low) / step < LARGEST_SET - 1:
            raise StreamError(
                _(
                    "That width would cut “{field}” into more than {limit} bins. Make it wider.",
                    field=name,
                    limit=LARGEST_SET,
                )
            )
        steps = list(range(math.floor(low / step), math.ceil(high / step) + 1))
    # Three steps of 0.1 must come to 0.3, or that value would fall in the bin below.
    exact = filter(math.isfinite, (start + n * step for n in steps))
    edges = sorted({round(edge, _decimals(step, 10)) for edge in exact})
    return [edge for edge in edges if low < edge <= high or settings.method == "deviation"]


def _supervised(settings: BinningSettings, data: Data, context: Context) -> State:
    """Edges that tell the target's classes apart, and a record of the rows that showed them."""
    target = _target(settings, data.schema).name
    record = learned_from(data, [target], settings.fields)
    data = held_whole(data.without_copies(), context)
    classes, values = pd.factorize(data.valid(target))
    if not 2 <= len(values) <= LARGEST_SET:
        text = N_("Optimal bins need a target with 2 to {limit} values, and “{field}” has {count}.")
        raise StreamError(_(text, limit=LARGEST_SET, field=target, count=len(values)))
    cases, groups, edges = data.cases(), groups_of(data, target), {}
    for name in dict.fromkeys(settings.fields):
        context.check()
        numbers = as_numbers(data.valid(name))
        known = np.isfinite(numbers) & (classes >= 0)
        own = None if groups is None else groups[known]
        effect = DesignEffects(own, (classes[known], False), [(numbers[known], True)]).largest
        weights = (np.ones(np.count_nonzero(known)) if cases is None else cases[known]) / effect
        least = settings.least_share / 100
        edges[name] = supervised_edges(numbers[known], classes[known], weights, LARGEST_SET, least)
    if whole := [name for name in edges if not edges[name]]:
        context.note(
            N_("No cut tells the classes apart, so one bin holds all: {fields}."), fields=whole
        )
    return {"edges": edges, "learned": record}


def _target(settings: BinningSettings, schema: Schema) -> Field:
    targets = [schema[settings.target]] if settings.target else schema.with_role("target")
    if len(targets) != 1 or targets[0].measurement == "range":
        raise StreamError(_("Optimal bins need one target that is a flag or a set. Choose it."))
    return targets[0]


def _decimals(size: float, digits: int) -> int:
    """The decimal places that show so many digits of a number of this size."""
    return digits - 1 - math.floor(math.log10(size)) if 0 < size < math.inf else 0


def _new_field(settings: BinningSettings, name: str, edges: list[float] | None) -> Field:
    by_number = settings.labels == "numbers"
    field = Field(settings.new_name(name), "integer" if by_number else "string", "ordered_set")
    if edges is None:
        return field
    ranges = tuple(enumerate(_ranges(edges), 1))
    if by_number:
        return field.but(values=tuple(n for n, _range in ranges), value_labels=ranges)
    # The number keeps them in order wherever they are sorted as text.
    width = len(str(len(ranges)))
    return field.but(values=tuple(f"{n:0{width}}: {text}" for n, text in ranges))


def _ranges(edges: list[float]) -> list[str]:
    if not edges:
        return ["(-∞, ∞)"]
    gap = min((high - low for low, high in pairwise(edges)), default=abs(edges[0]))
    places = max(_decimals(gap, 5), 2)
    texts = [f"{round(edge, places) + 0:.16g}" for edge in edges]
    return [f"< {texts[0]}", *(f"[{a}, {b})" for a, b in pairwise(texts)), f"≥ {texts[-1]}"]
