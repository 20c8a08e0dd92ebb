"""The Aggregate node: one row of summaries for each group."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ponkan.nodes.algorithms.relational.keyed import inherited, keyed_schema, summarised
from ponkan.nodes.algorithms.relational.query import Session, Table, summary_column
from ponkan.streams.clem.orders import in_order, order_of
from ponkan.streams.columns import Writer
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.dataflow import Dataflow, Operation
from ponkan.streams.engine.cache import memory_limit
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pa, pd
from ponkan.streams.long_data import gathered, room_for_numbers, with_all_facts
from ponkan.streams.node import Node, State
from ponkan.streams.rows import DTYPES, groups, taken
from ponkan.streams.schema import Field, Schema, Storage
from ponkan.streams.settings import Affects, Settings, setting
from ponkan.streams.values import plain, typed

# By setting: the ending of the new field's name, and the statistic in SQL. `fsum` and `favg` make
# up for rounding, so the order in which threads add the rows scarcely shows.
_STATISTICS = {
    "sum": ("Sum", "fsum({})"),
    "mean": ("Mean", "favg({}::DOUBLE)"),
    "min": ("Min", "min({})"),
    "max": ("Max", "max({})"),
    "sdev": ("SDev", "stddev_samp({}::DOUBLE)"),
    "median": ("Median", "median({}::DOUBLE)"),
    "count": ("Count", "count({})"),
    "unique": ("Unique", "count(DISTINCT {})"),
}
_WHOLE_SUM = "sum({}::BIGINT)"


class Summaries(Settings):
    sum: bool = setting(False, N_("Sum"), N_("Null where a group has no value."))
    mean: bool = setting(False, N_("Mean"), N_("Missing values are left out."))
    min: bool = setting(False, N_("Min"), N_("Missing values are left out."))
    max: bool = setting(False, N_("Max"), N_("Missing values are left out."))
    sdev: bool = setting(False, N_("SD"), N_("The standard deviation, dividing by n − 1."))
    median: bool = setting(False, N_("Median"), N_("Missing values are left out."))
    count: bool = setting(False, N_("Count"), N_("How many values are not missing."))
    unique: bool = setting(False, N_("Unique"), N_("How many different values there are."))


class AggregateSettings(Settings):
    by: tuple[str, ...] = setting(
        (),
        N_("Key fields"),
        N_("Each combination of their values gives one row. With none, all rows give one."),
        editor="fields",
    )
    summaries: dict[str, Summaries] = setting(
        {}, N_("Summaries"), N_("Each tick adds a field, such as Age_Mean.")
    )
    count_field: str = setting(
        "Record_Count",
        N_("Row count"),
        N_("The field that counts each group's rows. Leave it empty for none."),
    )

    def key(self, *affects: Affects) -> dict[str, Any]:
        # Digests sort a mapping, but here its order is that of the new fields.
        order = list(self.summaries)
        return super().key(*affects) | ({} if order == sorted(order) else {"order": order})

    def wanted(self) -> Iterator[tuple[str, str, str]]:
        """Each summary's field, statistic and new name."""
        for name, ticks in self.summaries.items():
            for statistic, (ending, _sql) in _STATISTICS.items():
                if getattr(ticks, statistic):
                    yield name, statistic, f"{name}_{ending}"


class Aggregate(Node[AggregateSettings]):
    type_id = "aggregate"
    title = N_("Aggregate")
    help = N_("Sum up each group of rows in one row.")
    category = "records"
    settings_type = AggregateSettings
    changes_rows = True

    def learns(self, settings: AggregateSettings) -> bool:
        """The engine fits it all the same where its summaries of a target go back to a model."""
        return False

    def learns_from_values(self, settings: AggregateSettings) -> bool:
        return True

    def dataflow(
        self, settings: AggregateSettings, inputs: Sequence[Schema], state: State | None
    ) -> Dataflow:
        grouping = [Operation([name], name=name) for name in settings.by]
        if state:  # The summaries are looked up by their keys.
            keys = [name for name in settings.by if name in state["columns"]]
            return Dataflow([*grouping, Operation(keys, state["columns"].keys() - keys)])
        summaries = [Operation([name], [new], name) for name, _statistic, new in settings.wanted()]
        count = Operation([], {settings.count_field.strip()} - {""})
        return Dataflow([*grouping, *summaries, count])

    def without(
        self, settings: AggregateSettings, operations: Collection[str]
    ) -> AggregateSettings | None:
        return settings.but(
            by=[name for name in settings.by if name not in operations],
            summaries={name: s for name, s in settings.summaries.items() if name not in operations},
        )

    def configure(
        self, settings: AggregateSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        schema, made = inputs[0], []
        for name, statistic, new in settings.wanted():
            if state and name not in schema:  # New data need not have the target.
                made.append((Field(new, state["storages"][new]), [name]))
            else:
                made.append((_summary_field(schema[name], statistic, new), [name]))
        if name := settings.count_field.strip():
            made.append((Field(name, "integer"), []))
        if not (made or settings.by):
            raise StreamError(_("No field is chosen. Choose at least one."))
        return keyed_schema(schema, settings.by, made)

    def fit(self, settings: AggregateSettings, inputs: Sequence[Data], context: Context) -> State:
        """The whole table of summaries. Test rows get the training rows', whatever the keys."""
        data = inputs[0]
        partitions = [field.name for field in data.schema.with_role("partition")]
        settings = settings.but(by=[name for name in settings.by if name not in partitions])
        schema = self.configure(settings, [data.schema], None)
        frame = _summed_up(settings, data, schema, context)[0].frame
        return {
            "storages": {field.name: field.storage for field in schema},
            "columns": {name: [*map(plain, column)] for name, column in frame.items()},
        }

    def apply(
        self, settings: AggregateSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> Data:
        data = inputs[0]
        schema = self.configure(settings, [data.schema], state)
        if state:
            keys_alone = settings.but(summaries={}, count_field="")
            keys, firsts = _summed_up(keys_alone, data, schema, context)
            made = Data(_looked_up(keys.frame, schema, state, context), schema)
            # Test rows get the training rows' summaries, so none were mixed.
            facts = inherited(data, settings.by, firsts, Context())
        else:
            made, firsts = _summed_up(settings, data, schema, context)
            facts = inherited(data, settings.by, firsts, context)
        fields = (data.schema[name] for name, *_rest in settings.wanted() if name in data.schema)
        summed = frozenset().union(*(field.made_from for field in fields))
        used = data.only(data.training_rows()) if state else data
        return with_all_facts(made, replace(facts, summarised=summarised(used, summed)))


def _summed_up(
    settings: AggregateSettings, data: Data, schema: Schema, context: Context
) -> tuple[Data, np.ndarray]:
    """One row for each group, in the order of the keys; and the first row that went into each."""
    table, by = Table(data), list(dict.fromkeys(settings.by))
    # By new field: its SQL, and the field that it sums up.
    answer = {name: (table.valid(name), name) for name in by}
    for name, statistic, new in settings.wanted():
        is_whole = statistic == "sum" and schema[new].storage == "integer"
        places = partial(_places, field=data.schema[name]) if order_of(schema[new]) else None
        sql = _WHOLE_SUM if is_whole else _STATISTICS[statistic][1]
        answer[new] = sql.format(table.valid(name, places)), name
    if name := settings.count_field.strip():
        answer[name] = "count(*)", name
    selected = [*(sql for sql, _name in answer.values()), "coalesce(min(row), 0)"]
    query, firsts = f"SELECT {', '.join(selected)} FROM t", Writer(room_for_numbers())
    if keys := ", ".join(key for name in by for key in table.sort_keys(name)):
        query += f" GROUP BY {keys} ORDER BY {keys}"

    def column(new: str, values: pa.Array) -> Any:
        field = schema[new]
        if new not in by and (order := order_of(field)):
            values = pa.array(order).take(values)
        return summary_column(values, field.storage, answer[new][1])

    def frame(batch: pa.RecordBatch) -> pd.DataFrame:
        firsts.add(batch[-1].to_numpy())
        columns = {new: column(new, batch[place]) for place, new in enumerate(answer)}
        return pd.DataFrame(columns, pd.RangeIndex(len(batch)), copy=False)

    # A median needs all of its values at once, and DuckDB cannot spill them.
    has_median = any(ticks.median for ticks in settings.summaries.values())
    with Session(context, 2 * memory_limit() if has_median else None, t=table) as session:
        made = gathered(Data(frame(b), schema) for b in session.batches(query, len(selected)))
    return made, firsts.column().whole()


def _places(column: pd.Series, field: Field) -> pd.Series:
    codes = in_order(column, field).cat.codes.astype("Int64")
    return codes.mask(codes < 0)


def _looked_up(keys: pd.DataFrame, schema: Schema, state: State, context: Context) -> pd.DataFrame:
    """Today's keys with the summaries that were learned: nulls, where training had no such key."""
    stored = pd.DataFrame(
        {name: _column(cells, state["storages"][name]) for name, cells in state["columns"].items()}
    )
    names, rows = [name for name in keys if name in stored], np.zeros(max(1, len(keys)), int)
    if names:
        both = Data(pd.concat([stored[names], keys[names]], ignore_index=True), schema)
        rows = groups(both, names)[len(stored) :]
        rows[rows >= len(stored)] = -1
    context.note(N_("These summaries of the target come from the training rows, and are kept."))
    if unknown := int(np.count_nonzero(rows < 0)):
        context.note(N_("{count:key was|keys were} not in training, and got nulls."), count=unknown)
    found = {name: taken(stored[name], rows) for name in schema.names if name not in keys}
    return pd.concat([keys, pd.DataFrame(found)], axis=1)


def _column(cells: list[Any], storage: Storage) -> pd.Series:
    held = [None if cell is None else typed(cell, storage) for cell in cells]
    moments = "timedelta64[us]" if storage == "time" else "datetime64[us]"
    return pd.Series(held, dtype=DTYPES.get(storage, moments))


def _summary_field(field: Field, statistic: str, name: str) -> Field:
    if statistic in ("min", "max") and (order := order_of(field)):
        return Field(name, field.storage, "ordered_set", values=order, fixed=True)
    return Field(name, _storage(field, statistic))


def _storage(field: Field, statistic: str) -> Storage:
    if statistic in ("count", "unique"):
        return "integer"
    if statistic in ("min", "max") or field.storage == "unknown":
        return field.storage
    if not (field.is_numeric or field.storage == "boolean"):
        raise StreamError(
            _(
                "“{field}” does not hold numbers, so it has only a minimum, a maximum and counts.",
                field=field.name,
            )
        )
    return "integer" if statistic == "sum" and field.storage != "real" else "real"
