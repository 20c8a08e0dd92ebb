"""The RFM node: how recently, how often and for how much each customer has bought."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from typing import Literal

from ponkan.nodes.algorithms.bins import tile_edges
from ponkan.nodes.algorithms.relational.keyed import Keyed, keyed_schema
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.dataflow import Dataflow, Operation
from ponkan.streams.engine.lineage import with_derived
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.naming import refuse_taken, require_numbers, typed_date
from ponkan.streams.node import Clock, Node, State
from ponkan.streams.schema import Field, Schema
from ponkan.streams.settings import Settings, setting
from ponkan.streams.values import as_numbers

_MEASURES = ("Recency", "Frequency", "Monetary")
_SCORES = (*(f"{name} Score" for name in _MEASURES), "RFM Score")
_TRANSACTIONS, _CUSTOMERS = {"rows": ("transactions",)}, {"rows": ("customers",)}


class RfmSettings(Settings):
    rows: Literal["transactions", "customers"] = setting(
        "transactions",
        N_("Rows are"),
        N_("Transactions are summed up into a row for each customer."),
        labels={"transactions": N_("Transactions"), "customers": N_("Customers")},
    )
    customer: str = setting(
        "", N_("Customer"), N_("Says whose transaction it is."), editor="field", when=_TRANSACTIONS
    )
    recency: str = setting(
        "",
        N_("Date"),
        N_("Of the transaction. For customers: of their last, or the days since it."),
        editor="field",
    )
    frequency: str = setting(
        "", N_("Frequency"), N_("How often the customer bought."), editor="field", when=_CUSTOMERS
    )
    monetary: str = setting(
        "", N_("Amount"), N_("What was spent."), editor="field", accepts=lambda f: f.is_numeric
    )
    as_of: str = setting(
        "",
        N_("As of"),
        N_("Recency counts days to this date, such as 2024-03-09, or else to today."),
        when=_TRANSACTIONS,
    )
    since: str = setting(
        "",
        N_("Since"),
        N_("Transactions before this date are left out."),
        when=_TRANSACTIONS,
        expert=True,
    )
    least: float | None = setting(
        None,
        N_("Least amount"),
        N_("Smaller transactions are left out."),
        when=_TRANSACTIONS,
        expert=True,
    )
    scores: bool = setting(
        True, N_("Add scores"), N_("Each measure's tile, where the highest is the best.")
    )
    bins: int = setting(
        5,
        N_("Bins"),
        N_("Equal values always share a bin, so there may be fewer."),
        ge=2,
        le=9,
        when={"scores": (True,)},
    )
    weights: tuple[float, ...] = setting(
        (100, 10, 1),
        N_("Score weights"),
        N_("Of recency, frequency and amount in the RFM Score."),
        min_length=3,
        max_length=3,
        when={"scores": (True,)},
        affects="output",
        expert=True,
    )

    @property
    def sums_up(self) -> bool:
        return self.rows == "transactions"

    @property
    def used(self) -> list[str]:
        return [self.recency, self.customer if self.sums_up else self.frequency, self.monetary]


class Rfm(Node[RfmSettings]):
    type_id = "rfm"
    title = N_("RFM")
    help = N_("Score customers by how recently, how often and for how much they have bought.")
    category = "records"
    settings_type = RfmSettings
    changes_rows = True

    def learns(self, settings: RfmSettings) -> bool:
        return settings.scores

    def learns_from_values(self, settings: RfmSettings) -> bool:
        return settings.scores

    def clock(self, settings: RfmSettings) -> Clock:
        return "day" if settings.sums_up and not settings.as_of.strip() else ""

    def row_by_row(self, settings: RfmSettings) -> bool:
        return not settings.sums_up

    def dataflow(
        self, settings: RfmSettings, inputs: Sequence[Schema], state: State | None
    ) -> Dataflow:
        made = _MEASURES * settings.sums_up + _SCORES * settings.scores
        return Dataflow([Operation(settings.used, made)])

    def configure(
        self, settings: RfmSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        schema, measures = inputs[0], settings.used
        _check(settings, schema)
        if settings.sums_up:
            summed: list[tuple[Field, list[str]]] = [
                (Field("Recency", "integer"), [settings.recency]),
                (Field("Frequency", "integer"), []),
                (Field("Monetary", "real"), [settings.monetary]),
            ]
            schema = keyed_schema(schema, [settings.customer], summed)
            measures = list(_MEASURES)
        if not settings.scores:
            return schema
        refuse_taken(_SCORES, schema)
        tile = Field("", "integer", "ordered_set", values=tuple(range(1, settings.bins + 1)))
        made = [(tile.but(name=new), [old]) for new, old in zip(_SCORES, measures, strict=False)]
        return with_derived(schema, [*made, (Field(_SCORES[-1], "real"), measures)])

    def fit(self, settings: RfmSettings, inputs: Sequence[Data], context: Context) -> State:
        merits = _merits(settings, self._customers(settings, inputs[0], Context()))
        return {"edges": [tile_edges(np.sort(m[np.isfinite(m)]), settings.bins) for m in merits]}

    def apply(
        self, settings: RfmSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> Data:
        data = self._customers(settings, inputs[0], context)
        if not settings.scores:
            return data
        tiles = [
            np.where(np.isnan(merit), np.nan, np.searchsorted(edges, merit, "right") + 1)
            for merit, edges in zip(_merits(settings, data), state["edges"], strict=True)
        ]
        columns = [*(pd.array(tile, "Int64") for tile in tiles), np.dot(settings.weights, tiles)]
        return data.with_frame(data.frame.assign(**dict(zip(_SCORES, columns, strict=True))))

    def _customers(self, settings: RfmSettings, data: Data, context: Context) -> Data:
        if not settings.sums_up:
            return data
        today = _day(settings.as_of.strip() or date.today().isoformat())
        days = np.floor(as_numbers(data.valid(settings.recency)))
        amounts = as_numbers(data.valid(settings.monetary))
        kept = (days <= today) & data.valid(settings.customer).notna().to_numpy()
        if left := int(np.count_nonzero(~kept)):
            text = N_("Left out {count:row|rows} with no customer, no date or a later date.")
            context.note(text, count=left)
        if settings.since.strip():
            kept &= days >= _day(settings.since)
        if settings.least is not None:
            kept &= amounts >= settings.least
        keyed = Keyed(data.only(kept), [settings.customer])
        ages = pd.Series(today - days[kept], dtype="int64").groupby(keyed.codes)
        spent = pd.Series(amounts[kept]).groupby(keyed.codes).sum(min_count=1)
        columns = dict(zip(_MEASURES, (ages.min(), ages.size(), spent), strict=True))
        schema = self.configure(settings.but(scores=False), [data.schema], None)
        return keyed.summed_up(columns, schema, context)


def _check(settings: RfmSettings, schema: Schema) -> None:
    if not all(settings.used):
        raise StreamError(_("RFM needs all three of its fields. Choose them."))
    when, second, amount = (schema[name] for name in settings.used)
    if when.storage not in ("date", "timestamp", "unknown") and (
        settings.sums_up or not when.is_numeric
    ):
        raise StreamError(_("“{field}” does not hold dates.", field=when.name))
    require_numbers([amount] if settings.sums_up else [second, amount])
    for text in (settings.as_of, settings.since):
        if settings.sums_up and text.strip():
            _day(text)


def _day(text: str) -> int:
    """Counted from 1970."""
    return (date.fromisoformat(typed_date(text)) - date(1970, 1, 1)).days


def _merits(settings: RfmSettings, customers: Data) -> list[np.ndarray]:
    """The three measures, turned so that more is better."""
    names = _MEASURES if settings.sums_up else settings.used
    recency, *others = (as_numbers(customers.valid(name)) for name in names)
    return [recency if customers.schema[names[0]].is_temporal else -recency, *others]
