"""The Filler node: replaces values by a formula, or by what is typical of the training rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal

from ponkan.nodes.fields.per_field import PerField
from ponkan.streams import spool, summaries
from ponkan.streams.clem.columns import Column, choose, constant, from_series
from ponkan.streams.clem.conversions import converted
from ponkan.streams.clem.errors import ClemError
from ponkan.streams.clem.expression import Expression
from ponkan.streams.clem.node import (
    ExpressionNode,
    ExpressionSettings,
    evaluate,
    seed_setting,
    tell_undecided,
    watch,
)
from ponkan.streams.clem.orders import order_of
from ponkan.streams.clem.terms import Term, common_storage, literal
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.engine.lineage import with_derived
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import Table
from ponkan.streams.reports.report import Report
from ponkan.streams.rows import with_columns
from ponkan.streams.schema import TEMPORAL, Field, Schema
from ponkan.streams.settings import setting
from ponkan.streams.values import is_blank, plain, shown, typed


class FillerSettings(ExpressionSettings):
    fields: tuple[str, ...] = setting(
        (), N_("Fields"), N_("The fields whose values are replaced."), editor="fields"
    )
    replace: Literal["missing", "nulls", "blanks", "condition", "always"] = setting(
        "missing",
        N_("Replace"),
        N_("Blanks are the values that a Type node declares missing."),
        labels={
            "missing": N_("Nulls and blanks"),
            "nulls": N_("Nulls"),
            "blanks": N_("Blanks"),
            "condition": N_("Where a condition holds"),
            "always": N_("Every value"),
        },
    )
    condition: str = setting(
        "",
        N_("Condition"),
        N_("For example: @FIELD < 0"),
        editor="expression",
        when={"replace": ("condition",)},
    )
    method: Literal["formula", "mean", "median", "mode"] = setting(
        "formula",
        N_("Replace with"),
        N_("A mean, median or mode is learned from the training rows, and kept for new data."),
        labels={
            "formula": N_("Formula"),
            "mean": N_("Mean"),
            "median": N_("Median"),
            "mode": N_("Commonest value"),
        },
    )
    formula: str = setting(
        "",
        N_("Formula"),
        N_('For example: 0, "unknown" or abs(@FIELD)'),
        editor="expression",
        when={"method": ("formula",)},
    )
    seed: int = seed_setting()

    def each_field(self) -> Sequence[str]:
        return list(dict.fromkeys(self.fields))


class Filler(PerField[FillerSettings], ExpressionNode[FillerSettings]):
    type_id = "filler"
    title = N_("Filler")
    help = N_("Replace missing or unwanted values.")
    category = "fields"
    settings_type = FillerSettings

    def expressions(
        self, settings: FillerSettings, schema: Schema, current: str | None
    ) -> list[Expression]:
        used = {"condition": settings.replace, "formula": settings.method}
        return [
            settings.expression(n, schema, current) for n, choice in used.items() if n == choice
        ]

    def learns(self, settings: FillerSettings) -> bool:
        return settings.method != "formula" or super().learns(settings)

    def reads(self, settings: FillerSettings, schema: Schema) -> set[str]:
        return super().reads(settings, schema) | set(settings.fields)

    def writes(self, settings: FillerSettings, schema: Schema) -> set[str]:
        return set(settings.fields)

    def configure(
        self, settings: FillerSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        schema, made = inputs[0], []
        if not settings.fields:
            raise StreamError(_("Choose the fields whose values are to be replaced."))
        for name in settings.each_field():
            field = _filled(settings, schema[name], schema)
            reads = {read for e in self.expressions(settings, schema, name) for read in e.reads}
            made.append((field.but(lineage=replace(field.lineage, filled=True)), reads - {name}))
        return with_derived(schema, made)

    def fit(self, settings: FillerSettings, inputs: Sequence[Data], context: Context) -> State:
        data, state = inputs[0], super().fit(settings, inputs, context)
        fills = {}
        for name in settings.each_field() if settings.method != "formula" else ():
            context.check()
            kept = data
            if settings.replace == "condition":
                batches = data.batches() if self.row_by_row(settings) else [data]
                kept = data.only(spool.spooled(~_chosen(settings, b, name, state) for b in batches))
            fills[name] = _typical(kept, settings.method, data.schema[name], context)
            if fills[name] is None:
                context.warn(N_("“{field}” has no valid values to learn from."), field=name)
        return state | {"fills": fills}

    def apply(
        self, settings: FillerSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> pd.DataFrame:
        data, schema = inputs[0], self.configure(settings, [inputs[0].schema], state)
        self.warn_of_doubts(settings, data.schema, context)
        filled = {}
        for name in settings.each_field():
            context.check()
            storage, chosen = schema[name].storage, _chosen(settings, data, name, state)
            if settings.method == "formula":
                formula = settings.expression("formula", data.schema, name).stored_as(storage)
                column, undecided = watch(formula, data, state, settings.seed, name)
                tell_undecided(name, chosen & undecided & ~column.is_null, context)
                if not formula.term.fixed:
                    _warn_of_new_nulls(column, chosen, data, name, context)
                    _warn_of_new_blanks(column, chosen, schema[name], context)
            else:
                column = _learned(state, schema[name])
            if settings.replace != "always":
                old = from_series(data.frame[name], data.schema[name].storage)
                column = choose(chosen, column, converted(old, storage))
            filled[name] = column.series(len(data))
            _tell(settings, schema[name], int(np.count_nonzero(chosen)), state, context)
        return with_columns(data.frame, filled, list(data.frame))

    def describe(self, settings: FillerSettings, state: State) -> Report | None:
        if not state.get("fills"):
            return None
        rows = [[name, shown(value)] for name, value in state["fills"].items()]
        return Report(_("Filler"), [Table([_("Field"), _("Replace with")], rows)], state)


def _filled(settings: FillerSettings, field: Field, schema: Schema) -> Field:
    """The field as it leaves the node."""
    if settings.method != "formula" and field.role == "target":
        raise StreamError(
            _(
                "“{field}” is the target, so models would learn made-up values and be judged on "
                "them. Take it out of the fields: rows with no target are scored, but not counted.",
                field=field.name,
            )
        )
    if settings.method == "mode":
        return field
    if settings.method != "formula":
        if (field.is_categorical and not field.guessed) or field.storage in ("string", "boolean"):
            raise StreamError(
                _(
                    "“{field}” holds categories, which have no mean or median. Replace with the "
                    "commonest value, or make it a range in a Type node.",
                    field=field.name,
                )
            )
        field = field.but(storage="real") if field.storage == "integer" else field
        return _unsettled(field) if field.is_categorical else field

    def clash(old: Term, new: Term) -> ClemError:
        problem = _(
            "“{field}” holds {old}, but the formula gives {new}. To change a field's storage, "
            "replace every value.",
            field=field.name,
            old=old.described,
            new=new.described,
        )
        return ClemError(problem, (0, 0))

    formula = settings.expression("formula", schema, field.name)
    storage = formula.storage
    if settings.replace != "always" or storage == "null":
        storage = common_storage([literal(None, field.storage, (0, 0)), formula.term], clash)
        formula.stored_as(storage)
    if storage != field.storage and {storage, field.storage} != {"integer", "real"}:
        bare = Field(field.name, role=field.role, label=field.label, lineage=field.lineage)
        return bare.but(storage=storage, prediction=field.prediction)
    if settings.replace == "always" and not field.fixed:
        field = field.but(true_value=None, values=formula.term.order)
    if settings.replace in ("always", "condition") and formula.storage != "null":
        # Valid values are given other codes, so only the blanks' labels are sure to hold.
        labels = (pair for pair in field.value_labels if pair[0] in field.blanks)
        field = field.but(value_labels=tuple(labels))
    return _unsettled(field.but(storage=storage))


def _warn_of_new_nulls(
    column: Column, chosen: np.ndarray, data: Data, name: str, context: Context
) -> None:
    lost = chosen & column.is_null
    if lost.any() and (lost := lost & data.valid(name).notna().to_numpy()).any():
        context.warn(
            N_("The formula turns {count:value|values} of “{field}” to null, the first “{value}”."),
            count=int(lost.sum()),
            field=name,
            value=shown(plain(data.frame[name].iloc[int(lost.argmax())]))[:40],
        )


def _warn_of_new_blanks(column: Column, chosen: np.ndarray, field: Field, context: Context) -> None:
    if not (field.blanks or field.blank_ranges):
        return
    if count := int((is_blank(column.series(len(chosen)), field) & chosen).sum()):
        context.warn(
            N_(
                "The formula gives a declared blank of “{field}” in {count:row|rows}, where it "
                "now counts as missing. If it is a real value, use a Derive node."
            ),
            field=field.name,
            count=count,
        )


def _unsettled(field: Field) -> Field:
    """New values may come in, so what was found from the old ones is to be found again."""
    if field.fixed:
        return field
    field = field.but(values=order_of(field), bounds=None)
    return field.but(measurement=None, reason="", guessed=False) if field.guessed else field


def _chosen(settings: FillerSettings, data: Data, name: str, state: State) -> np.ndarray:
    """The rows whose values are replaced."""
    series, field = data.frame[name], data.schema[name]
    if settings.replace == "condition":
        condition = settings.expression("condition", data.schema, name)
        return evaluate(condition, data, state, settings.seed, f"{name}?").spread(len(data)).is_true
    chosen = np.full(len(data), settings.replace == "always")
    if settings.replace in ("missing", "nulls"):
        chosen = series.isna().to_numpy()
    if settings.replace in ("missing", "blanks") and (field.blanks or field.blank_ranges):
        chosen = chosen | is_blank(series, field)
    return chosen


def _typical(data: Data, method: str, field: Field, context: Context) -> Any:
    columns = summaries.valid_pieces(data, field)
    if method != "mode":
        value = summaries.mean(columns) if method == "mean" else _median(columns)
        return plain(value.floor("D") if field.storage == "date" and pd.notna(value) else value)
    try:
        codes, values = summaries.factorized(columns, summaries.most_values(len(data)))
    except summaries.TooManyValues:
        context.note(
            N_("“{field}” has so many values that its commonest was sought in {rows} random rows."),
            field=field.name,
            rows=spool.MOST_ROWS,
        )
        return _typical(data.only(spool.some_of(len(data))), method, field, context)
    counts = spool.totals_by(codes, None, len(values) + 1)[:-1]  # the last is of nulls
    return plain(values[counts == counts.max()].min()) if len(counts) else None


def _median(columns: Iterable[pd.Series]) -> Any:
    ordered = spool.ascending(column.dropna().to_numpy() for column in columns)
    return pd.Series(ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1]).median()


def _learned(state: State, field: Field) -> Column:
    if field.name not in state.get("fills", {}):
        raise StreamError(
            _(
                "Nothing was learned of “{field}”, since a pinned model holds this node as "
                "it was. Unpin the model.",
                field=field.name,
            )
        )
    value = state["fills"][field.name]
    if field.storage in TEMPORAL:
        return converted(constant(value, "string"), field.storage)
    return constant(None if value is None else typed(value, field.storage), field.storage)


def _tell(
    settings: FillerSettings, field: Field, count: int, state: State, context: Context
) -> None:
    if not count:
        return
    if field.role == "target":
        context.warn(
            N_(
                "Replaced {count:value|values} of the target “{field}”. Models learn from them, "
                "and are judged on them, as if they were real."
            ),
            count=count,
            field=field.name,
        )
    elif settings.method == "formula":
        context.note(
            N_("Replaced {count:value|values} of “{field}”."), count=count, field=field.name
        )
    else:
        value = state["fills"][field.name]
        context.note(
            N_("Replaced {count:value|values} of “{field}” with {value}."),
            count=count,
            field=field.name,
            value=value if isinstance(value, float) else shown(value),
        )
