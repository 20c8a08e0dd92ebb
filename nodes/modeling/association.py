"""The Association Rules node, and its table of rules."""

from __future__ import annotations

import heapq
from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from ponkan.nodes.algorithms.rules import supports
from ponkan.nodes.algorithms.rules.apriori import Item, Itemsets, Rule
from ponkan.nodes.modeling.baskets import (
    column_items,
    holders_of,
    item_columns,
    table_items,
    transaction_items,
)
from ponkan.nodes.modeling.needs import Needs, SampleSettings
from ponkan.nodes.modeling.own_fields import InputSettings, OwnFields, TargetSettings
from ponkan.nodes.modeling.sampling import remark, sample_of, sample_of_baskets
from ponkan.nodes.modeling.training_set import require_inputs, require_rows
from ponkan.nodes.modeling.unsupervised import with_model_fields
from ponkan.nodes.modeling.weighing import counted
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.dataflow import Dataflow, Operation
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _, in_a_row
from ponkan.streams.lazy import np, pd
from ponkan.streams.node import Node, State
from ponkan.streams.reports.blocks import Block, Cell, Percent, Section, Table, Text
from ponkan.streams.reports.report import Report
from ponkan.streams.rows import with_added
from ponkan.streams.schema import Field, Schema
from ponkan.streams.settings import Settings, setting

if TYPE_CHECKING:
    from pyroaring import BitMap

_TRANSACTIONS = {"layout": ("transactions",)}
MOST_PREDICTIONS = 20
_MEASURES = {
    "support": N_("Support"),
    "confidence": N_("Confidence"),
    "lift": N_("Lift"),
    "leverage": N_("Leverage"),
}
NO_RULES = N_("No rule was found. Lower the minimum confidence or support.")
_MEANINGS = (
    N_("Support: the share of all baskets that hold both the conditions and the outcome."),
    N_("Coverage: the share that meet the conditions. Clementine calls this one support."),
    N_("Confidence: of the baskets that meet the conditions, the share that have the outcome."),
    N_("Lift: how many times as likely the conditions make the outcome. 1 means no link."),
    N_("Leverage: the support, less what it would be if the two sides were unrelated."),
)
_NEEDS = Needs(unit_bytes=1, class_bytes=0, sets="codes")


class _OwnSettings(Settings):
    layout: Literal["table", "transactions"] = setting(
        "table",
        N_("Each row is"),
        N_("A basket's items are its flags and sets, or else come one to a row."),
        labels={"table": N_("A whole basket"), "transactions": N_("One item of a basket")},
    )
    any_column: Literal["auto", "yes", "no"] = setting(
        "auto",
        N_("Items stand in any column"),
        N_("As under item1, item2, item3, where “milk” is one item whichever column it is in."),
        labels={"auto": N_("Automatic"), "yes": N_("Yes"), "no": N_("No")},
        when={"layout": ("table",)},
    )
    id_field: str = setting(
        "",
        N_("Basket field"),
        N_("Rows with the same value here are one basket."),
        editor="field",
        when=_TRANSACTIONS,
    )
    item_field: str = setting(
        "", N_("Item field"), N_("Names the item."), editor="field", when=_TRANSACTIONS
    )
    min_support: float | None = setting(
        None,
        N_("Minimum support (%)"),
        N_(
            "The share of baskets that hold all of a rule's items, on both sides. Left empty: 10, "
            "or another if that gives too few rules or too many."
        ),
        gt=0,
        le=100,
    )
    min_confidence: float = setting(
        50,
        N_("Minimum confidence (%)"),
        N_("Of the baskets that meet a rule's conditions, the share that have its outcome."),
        ge=0,
        le=100,
    )
    conditions: int = setting(
        3, N_("Most conditions"), N_("How many items may stand before the arrow."), ge=1, le=10
    )
    improving: bool = setting(
        False,
        N_("Drop redundant rules"),
        N_("Keeps a rule only if it is more confident than with fewer conditions, or none."),
    )
    order: Literal["leverage", "lift", "confidence", "support"] = setting(
        "leverage",
        N_("Rank rules by"),
        N_("Leverage favours rules that are both common and far from chance."),
        labels=_MEASURES,
    )
    most_rules: int = setting(
        1000, N_("Most rules"), N_("Only the best are kept."), ge=1, le=20_000, expert=True
    )
    min_coverage: float = setting(
        0,
        N_("Minimum coverage (%)"),
        N_("The share of baskets that meet a rule's conditions. Clementine calls this support."),
        ge=0,
        le=100,
        expert=True,
    )
    predictions: int = setting(
        1,
        N_("Predictions"),
        N_("How many different outcomes each basket is given, the best first."),
        ge=1,
        le=MOST_PREDICTIONS,
        affects="output",
        expert=True,
    )
    false_values: bool = setting(
        False,
        N_("Count false flags as items"),
        N_("Also finds rules about what a basket lacks."),
        when={"layout": ("table",)},
        expert=True,
    )
    name: str = setting(
        "Rules",
        N_("Model name"),
        N_("Ends the added fields' names."),
        affects="output",
        expert=True,
    )


class AssociationSettings(InputSettings, TargetSettings, SampleSettings, _OwnSettings):
    pass


class Association(Node[AssociationSettings]):
    type_id = "association"
    title = N_("Association Rules")
    help = N_("Find the items that go together in baskets, as Apriori does.")
    category = "modeling"
    wrappers = (OwnFields,)
    settings_type = AssociationSettings

    def row_by_row(self, settings: AssociationSettings) -> bool:
        return settings.layout == "table"

    def dataflow(
        self, settings: AssociationSettings, inputs: Sequence[Schema], state: State | None
    ) -> Dataflow:
        if not state:
            return super().dataflow(settings, inputs, state)
        held = (item.field for item in _saved_rules(state)[0] if item.is_condition)
        return Dataflow([Operation({*state["needs"], *held, *state.get("item_fields", ())})])

    def configure(
        self, settings: AssociationSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        schema = inputs[0]
        if state is not None:
            require_inputs(state["needs"], schema)
        elif settings.layout == "transactions":
            _check_transactions(settings, schema)
        places = range(1, settings.predictions + 1)
        added = [field for place in places for field in rule_fields("A", settings.name, place)]
        return with_model_fields(schema, added)

    def fit(self, settings: AssociationSettings, inputs: Sequence[Data], context: Context) -> State:
        id_field = settings.id_field if settings.layout == "transactions" else ""
        most = _NEEDS.rows(settings, inputs[0])
        sample = (
            sample_of_baskets(inputs[0], id_field, most, context)
            if id_field
            else sample_of(inputs[0], most, 0, context)
        )
        data = counted(settings, sample.data, context)
        baskets, total = _baskets(data, id_field)
        require_rows(total)
        item_fields = [] if id_field else item_columns(data, settings.any_column)
        if baskets is None:
            holders = table_items(data, settings.false_values, item_fields, context)
        else:
            holders = transaction_items(data, settings.item_field, baskets)
            if lost := int((baskets < 0).sum()):
                context.note(N_("Left out {count:row|rows} with no basket."), count=lost)
        itemsets, rules = _search(holders, total, settings, context)
        if "workings" in context.memo:  # the step-through asks
            context.memo["workings"] = holders, itemsets
        if not rules:
            context.warn(NO_RULES)

        def rank(rule: Rule) -> tuple[float, ...]:
            return -getattr(rule, settings.order), -rule.confidence, len(rule.conditions)

        best = heapq.nsmallest(settings.most_rules, rules, key=rank)
        used = sorted({item for rule in best for item in (*rule.conditions, rule.outcome)})
        places = {item: place for place, item in enumerate(used)}
        # A row for each rule: its three counts, its outcome, and its conditions padded with −1.
        table = np.full((len(best), 4 + settings.conditions), -1)
        for row, rule in zip(table, best, strict=True):
            numbers = [places[item] for item in (rule.outcome, *rule.conditions)]
            row[: 3 + len(numbers)] = *rule[2:5], *numbers
        needs = {itemsets.items[item].field for rule in best for item in rule.conditions}
        return {
            "id_field": id_field,
            "item_fields": item_fields,
            "needs": sorted(needs | ({id_field} if id_field else set())),
            "baskets": total,
            "support": itemsets.support,
            "confidence": settings.min_confidence,
            "order": settings.order,
            "found": len(rules),
            "items": [list(itemsets.items[item]) for item in used],
            "rules": table,
            **sample.noted(context),
        }

    def apply(
        self, settings: AssociationSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> pd.DataFrame:
        data, (items, rules) = inputs[0], _saved_rules(state)
        baskets, total = _baskets(data, state["id_field"])
        holders = _holders(data, items, baskets, state.get("item_fields", []))
        chosen = _first_rules(rules, items, holders, total, settings.predictions, context)
        if baskets is not None:
            chosen = [np.append(each, -1)[baskets] for each in chosen]
        outcomes = [(items[rule.outcome].label, rule.confidence) for rule in rules]
        columns = [column for each in chosen for column in rule_columns(outcomes, each)]
        return with_added(data, self.configure(settings, [data.schema], state), columns)

    def describe(self, settings: AssociationSettings, state: State) -> Report:
        return _report(_(self.title), state)


def rule_fields(letter: str, name: str, place: int = 1) -> list[Field]:
    """What a model of rules adds: the best rule's outcome, its confidence and its number."""
    name += f"-{place}" if place > 1 else ""
    return [
        Field(f"${letter}-{name}", "string", "set"),
        Field(f"${letter}C-{name}", "real", "range", bounds=(0, 1)),
        Field(f"${letter}R-{name}", "integer", "range"),
    ]


def rule_columns(rules: Sequence[tuple[str, float]], chosen: np.ndarray) -> tuple[Any, ...]:
    """The `rule_fields`, from each rule's outcome and confidence, and each row's rule or −1."""
    return (
        pd.array([outcome for outcome, _share in rules], dtype="str").take(chosen, allow_fill=True),
        np.array([*(confidence for _outcome, confidence in rules), np.nan])[chosen],
        pd.arrays.IntegerArray(chosen + 1, chosen < 0),
    )


def _check_transactions(settings: AssociationSettings, schema: Schema) -> None:
    names = (settings.id_field, settings.item_field)
    if not all(names) or len({schema[name].name for name in names}) < 2:
        raise StreamError(_("Choose one field for the basket and another for the item."))
    if schema.partition:
        raise StreamError(
            _(
                "A partition of rows would cut baskets in pieces. Link this node above the "
                "Partition, or give the partition field the role None."
            )
        )


def _baskets(data: Data, id_field: str) -> tuple[np.ndarray | None, int]:
    """Each row's basket, or None where rows are baskets; and how many there are."""
    if not id_field:
        return None, len(data)
    numbers, ids = pd.factorize(data.valid(id_field))
    return numbers, len(ids)


def _search(
    holders: Mapping[Item, BitMap], total: int, settings: AssociationSettings, context: Context
) -> tuple[Itemsets, list[Rule]]:
    def at(support: float) -> tuple[Itemsets, list[Rule]]:
        itemsets = Itemsets(total, support, settings.conditions + 1, context).count(holders)
        least = settings.min_coverage * total / 100 - 1e-9
        rules = [r for r in itemsets.rules(settings.min_confidence) if r.with_conditions >= least]
        return itemsets, list(filter(itemsets.improves, rules) if settings.improving else rules)

    return supports.search(at, settings.min_support, total, context)


def _holders(
    data: Data, items: list[Item], baskets: np.ndarray | None, item_fields: list[str]
) -> list[BitMap]:
    """A target is not looked at, or what is suggested would give it away."""
    from pyroaring import BitMap

    wanted = defaultdict(set)
    for item in items:
        if item.is_condition and item.field in data.schema:
            wanted[item.field].add(item.value)
    found = {name: holders_of(data.valid(name), baskets, wanted[name]) for name in wanted}
    for first in item_fields[:1]:
        listed = column_items(data, item_fields, wanted[first])
        found[first] = {item.value: holders for item, holders in listed.items()}
    return [found.get(item.field, {}).get(item.value, BitMap()) for item in items]


def _first_rules(
    rules: list[Rule],
    items: list[Item],
    holders: list[BitMap],
    total: int,
    count: int,
    context: Context,
) -> list[np.ndarray]:
    """For each basket, the best rules that it meets and whose outcomes it may yet add; else −1."""
    from pyroaring import BitMap

    chosen, waiting = np.full((count, total), -1, np.int64), BitMap(range(total))
    filled, told = np.zeros(total, np.uint8), defaultdict[int, BitMap](BitMap)
    for number, rule in enumerate(rules):
        context.check()
        met = waiting.intersection(*(holders[item] for item in rule.conditions))
        if items[rule.outcome].is_thing:
            met -= holders[rule.outcome]
        if met := met - told[rule.outcome]:
            baskets = np.frombuffer(met.to_array(), np.uint32)
            chosen[filled[baskets], baskets] = number
            filled[baskets] += 1
            told[rule.outcome] |= met
            waiting -= BitMap(array("I", baskets[filled[baskets] == count].tobytes()))
    return list(chosen)


def _saved_rules(state: State) -> tuple[list[Item], list[Rule]]:
    rules = [
        Rule(tuple(at for at in conditions if at >= 0), outcome, both, met, held, state["baskets"])
        for both, met, held, outcome, *conditions in state["rules"].tolist()
    ]
    return [Item(*item) for item in state["items"]], rules


def _report(title: str, state: State) -> Report:
    items, rules = _saved_rules(state)
    records = [
        {
            "conditions": sorted(items[at].label for at in rule.conditions),
            "outcome": items[rule.outcome].label,
            "baskets": rule.with_both,
            "coverage": rule.with_conditions / rule.baskets,
            **{measure: getattr(rule, measure) for measure in _MEASURES},
        }
        for rule in rules
    ]
    limits = _(
        "{count:rule|rules} in {baskets:basket|baskets}, with a support of at least {support}% "
        "and a confidence of at least {confidence}%.",
        count=state["found"],
        **{name: state[name] for name in ("baskets", "support", "confidence")},
    )
    blocks = (
        _findings(records, limits, state) if rules else [Text(_(NO_RULES), "verdict"), Text(limits)]
    )
    data = {name: state[name] for name in ("baskets", "support", "found")}
    return Report(title, [*blocks, *remark(state)], data | {"rules": records})


def _findings(records: list[State], limits: str, state: State) -> list[Block]:
    best = records[0]
    verdict = _(
        "Of the baskets with {conditions}, {share}% also have {outcome}, against {base}% of all.",
        conditions=" + ".join(best["conditions"]),
        outcome=best["outcome"],
        share=round(100 * best["confidence"], 1),
        base=round(100 * best["confidence"] / best["lift"], 1),
    )
    ranking = _(
        "Ranked by: {measure}. Rules kept: {count}.",
        measure=_(_MEASURES[state["order"]]),
        count=len(records),
    )
    rows: list[list[Cell]] = [
        [
            number,
            " + ".join(rule["conditions"]),
            rule["outcome"],
            Percent(rule["support"]),
            Percent(rule["confidence"]),
            rule["lift"],
            Percent(rule["leverage"]),
            Percent(rule["coverage"]),
            rule["baskets"],
        ]
        for number, rule in enumerate(records, 1)
    ]
    columns = ["#", _("Rule conditions"), _("Rule outcome"), *map(_, _MEASURES.values())]
    return [
        Text(verdict, "verdict"),
        Text(in_a_row([limits, ranking])),
        Table([*columns, _("Coverage"), _("Baskets")], rows, sortable=True),
        Section(_("What the figures mean"), [Text("\n".join(map(_, _MEANINGS)), "aside")]),
    ]
