"""The Derive node: new fields from a formula, a condition or a list of rules."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from ponkan.nodes.fields.per_field import PerField
from ponkan.streams.clem.columns import Column, choose, constant, from_series
from ponkan.streams.clem.errors import ClemError
from ponkan.streams.clem.expression import Expression
from ponkan.streams.clem.node import (
    ExpressionNode,
    ExpressionSettings,
    seed_setting,
    tell_undecided,
    watch,
)
from ponkan.streams.clem.sequences import counted, switched
from ponkan.streams.clem.terms import Term, common_storage, shared_order
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.engine.lineage import with_derived
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.node import State
from ponkan.streams.schema import Field, Schema, Storage, Value
from ponkan.streams.settings import Settings, setting
from ponkan.streams.values import shown

_WRITTEN_IN = {
    "formula": ["formula"],
    "flag": ["condition"],
    "conditional": ["condition", "then", "otherwise"],
    "count": ["increment", "increment_condition", "reset_condition"],
    "state": ["on_condition", "off_condition"],
}


class Rule(Settings):
    value: Value = setting("", N_("Value"), N_("What the new field holds."))
    condition: str = setting(
        "", N_("Condition"), N_("For example: Age < 30"), editor="expression_line"
    )


class DeriveSettings(ExpressionSettings):
    name: str = setting(
        "",
        N_("New field"),
        N_("Its name or, with several fields, the ending that is added to each one's name."),
    )
    mode: Literal["formula", "flag", "set", "conditional", "count", "state"] = setting(
        "formula",
        N_("Derive as"),
        N_("A flag says whether a condition holds; a set takes the first rule that does."),
        labels={
            "formula": N_("Formula"),
            "flag": N_("Flag"),
            "set": N_("Set"),
            "conditional": N_("Conditional"),
            "count": N_("Count"),
            "state": N_("State"),
        },
    )
    formula: str = setting(
        "",
        N_("Formula"),
        N_("For example: (After - Before) / Before * 100"),
        editor="expression",
        when={"mode": ("formula",)},
    )
    condition: str = setting(
        "",
        N_("Condition"),
        N_("Where it is null, a flag is null, and a conditional takes Else."),
        editor="expression",
        when={"mode": ("flag", "conditional")},
    )
    on_condition: str = setting(
        "",
        N_("Switch on when"),
        N_("The state stays on until it is switched off."),
        editor="expression",
        when={"mode": ("state",)},
    )
    off_condition: str = setting(
        "",
        N_("Switch off when"),
        N_("Where both conditions hold, the state flips."),
        editor="expression",
        when={"mode": ("state",)},
    )
    starts_on: bool = setting(
        False, N_("Starts on"), N_("The state before the first row."), when={"mode": ("state",)}
    )
    true_value: Value = setting(
        "T", N_("True value"), N_("Where the condition holds."), when={"mode": ("flag", "state")}
    )
    false_value: Value = setting(
        "F",
        N_("False value"),
        N_("Where the condition is false."),
        when={"mode": ("flag", "state")},
    )
    initial: float = setting(
        0, N_("Initial value"), N_("The count before the first row."), when={"mode": ("count",)}
    )
    increment_condition: str = setting(
        "true",
        N_("Increment when"),
        N_("“true” counts every row."),
        editor="expression",
        when={"mode": ("count",)},
    )
    increment: str = setting(
        "1",
        N_("Increment by"),
        N_("A field gives its running total. A null adds nothing."),
        editor="expression",
        when={"mode": ("count",)},
    )
    reset_condition: str = setting(
        "false",
        N_("Reset when"),
        N_("Back to the initial value, before this row's increment."),
        editor="expression",
        when={"mode": ("count",)},
    )
    then: str = setting(
        "",
        N_("Then"),
        N_("The formula where the condition holds."),
        editor="expression",
        when={"mode": ("conditional",)},
    )
    otherwise: str = setting(
        "",
        N_("Else"),
        N_("The formula in every other row."),
        editor="expression",
        when={"mode": ("conditional",)},
    )
    rules: tuple[Rule, ...] = setting(
        (),
        N_("Rules"),
        N_("Each row gets the value of the first rule whose condition holds."),
        when={"mode": ("set",)},
    )
    default: Value = setting(
        "",
        N_("Default value"),
        N_("Where no rule holds. Leave it empty for null."),
        when={"mode": ("set",)},
    )
    fields: tuple[str, ...] = setting(
        (),
        N_("Several fields"),
        N_("Derive a new field from each of these, writing @FIELD for it."),
        editor="fields",
        expert=True,
    )
    seed: int = seed_setting()

    def texts(self) -> Iterator[str]:
        yield from super().texts()
        if self.mode == "set":
            yield from (rule.condition for rule in self.rules)

    def each_field(self) -> Sequence[str | None]:
        return list(dict.fromkeys(self.fields)) or [None]

    def new_name(self, current: str | None) -> str:
        if current is None:
            return self.name.strip() or "Derive"
        return current + (self.name.strip() or "_Derive")

    def labels(self) -> tuple[list[Any], Storage]:
        """A flag's or set's values, the fallback last. They are numbers if all of them are."""
        given = [*(rule.value for rule in self.rules), self.default]
        texts = list(
            map(shown, [self.true_value, self.false_value] if self.mode != "set" else given)
        )
        return numbers_or_text(texts)


def numbers_or_text(texts: Sequence[str]) -> tuple[list[Any], Storage]:
    """Typed values as numbers if all of them are, and with null for an empty one."""
    for storage, pattern, convert in _NUMERALS:
        if any(texts) and all(re.fullmatch(pattern, text) for text in texts if text):
            return [convert(text) if text else None for text in texts], storage
    return [text or None for text in texts], "string"


# A leading zero makes a code, which stays text.
_NUMERALS: list[tuple[Storage, str, type]] = [
    ("integer", r"-?(0|[1-9][0-9]{0,17})", int),
    ("real", r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?", float),
]


class Derive(PerField[DeriveSettings], ExpressionNode[DeriveSettings]):
    type_id = "derive"
    title = N_("Derive")
    help = N_("Add a field that is worked out from the others.")
    category = "fields"
    settings_type = DeriveSettings

    def caption(self, settings: DeriveSettings) -> str:
        return "" if settings.fields else settings.name.strip()

    def expressions(
        self, settings: DeriveSettings, schema: Schema, current: str | None
    ) -> list[Expression]:
        if settings.mode != "set":
            return [settings.expression(n, schema, current) for n in _WRITTEN_IN[settings.mode]]
        if not settings.rules:
            raise StreamError(_("There are no rules. Add a value and its condition."))
        return [
            settings.checked(rule.condition, _("Rule {n}", n=n), schema, current, "boolean")
            for n, rule in enumerate(settings.rules, 1)
        ]

    def row_by_row(self, settings: DeriveSettings) -> bool:
        return settings.mode not in ("count", "state") and super().row_by_row(settings)

    def writes(self, settings: DeriveSettings, schema: Schema) -> set[str]:
        return set(map(settings.new_name, settings.each_field()))

    def configure(
        self, settings: DeriveSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        schema, made = inputs[0], []
        for current in settings.each_field():
            name = settings.new_name(current and schema[current].name)
            if name in schema:
                raise StreamError(
                    _(
                        "There is a field called “{name}” already. Give the new field another "
                        "name, or change the old one with a Filler.",
                        name=name,
                    )
                )
            expressions = self.expressions(settings, schema, current)
            reads = {read for expression in expressions for read in expression.reads}
            made.append((_new_field(settings, name, expressions), reads))
        return with_derived(schema, made)

    def apply(
        self, settings: DeriveSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> pd.DataFrame:
        data, added = inputs[0], {}
        self.warn_of_doubts(settings, data.schema, context)
        for current in settings.each_field():
            context.check()
            name = settings.new_name(current)
            expressions = self.expressions(settings, data.schema, current)
            if settings.mode == "conditional":
                expressions[1:] = _alike(expressions[1:])
            results = [
                watch(e, data, state, settings.seed, f"{name} {n}")
                for n, e in enumerate(expressions)
            ]
            column, undecided = _combined(settings, results, len(data))
            column = column.spread(len(data))
            tell_undecided(name, undecided & ~column.is_null, context)
            if column.nulls is not None:
                count = int(np.count_nonzero(column.nulls))
                context.note(N_("“{field}” is null in {count:row|rows}."), field=name, count=count)
            added[name] = column.series(len(data))
        return pd.concat([data.frame, pd.DataFrame(added, copy=False)], axis=1)


def _alike(answers: list[Expression]) -> list[Expression]:
    def clash(one: Term, other: Term) -> ClemError:
        problem = _(
            "Then gives {first} and Else gives {second}. Make them the same kind of value.",
            first=one.described,
            second=other.described,
        )
        return ClemError(problem, (0, 0))

    storage = common_storage([answer.term for answer in answers], clash)
    return [answer.stored_as(storage) for answer in answers]


def _new_field(settings: DeriveSettings, name: str, expressions: list[Expression]) -> Field:
    if settings.mode == "count":
        step = expressions[0].storage
        if step not in ("integer", "real", "unknown"):
            raise StreamError(_("“Increment by” must give a number."))
        is_whole = step == "integer" and _initial(settings).storage == "integer"
        return Field(name, "integer" if is_whole else "unknown" if step == "unknown" else "real")
    if settings.mode in ("flag", "set", "state"):
        labels, storage = settings.labels()
        values = tuple(dict.fromkeys(label for label in labels if label is not None))
        if settings.mode == "set":
            return Field(name, storage, "set", values=values)
        if len(values) < 2:
            raise StreamError(_("A flag needs two different values, for true and for false."))
        return Field(name, storage, "flag", values=values[::-1], true_value=values[0])
    found: Any = _alike(expressions[-2:])[0].storage
    if found == "boolean":
        raise StreamError(
            _("This gives true or false, which a formula cannot store. Derive it as a Flag.")
        )
    if order := shared_order([expression.term for expression in expressions[-2:]]):
        return Field(name, found, "ordered_set", values=order, fixed=True)
    return Field(name, "real" if found == "null" else found)


def _initial(settings: DeriveSettings) -> Column:
    is_whole = float(settings.initial).is_integer() and abs(settings.initial) < 2**53
    return constant(settings.initial, "integer" if is_whole else "real")


def _combined(
    settings: DeriveSettings, results: list[tuple[Column, np.ndarray]], rows: int
) -> tuple[Column, np.ndarray]:
    """The new column, and the rows that fell to Else or the default through a null condition."""
    columns, undecided = zip(*results, strict=True)
    if settings.mode == "formula":
        return results[0]
    if settings.mode == "conditional":
        holds = columns[0].is_true
        fell = (holds & undecided[1]) | (~holds & undecided[2]) | columns[0].is_null
        return choose(holds, columns[1], columns[2]), fell
    if settings.mode == "count":
        adds, resets = (column.spread(rows).is_true for column in columns[1:])
        return counted(_initial(settings), columns[0], adds, resets), undecided[0]
    if settings.mode == "state":
        on, off = (column.spread(rows).is_true for column in columns)
        columns = (Column("boolean", switched(settings.starts_on, on, off)),)
    labels, storage = settings.labels()
    # The first rule to hold is the one after as many as have failed.
    failed, unknown = ~columns[0].is_true, columns[0].is_null
    chosen = failed.astype(np.min_scalar_type(len(columns)))
    for column in columns[1:]:
        failed, unknown = failed & ~column.is_true, unknown | column.is_null
        chosen = chosen + failed
    dtype = {"string": "str", "integer": "Int64"}.get(storage, "float64")
    missing = columns[0].nulls if settings.mode == "flag" else None
    values = from_series(pd.Series(labels, dtype=dtype), storage)
    return values.take(chosen, missing), failed & unknown
