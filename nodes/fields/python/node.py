"""The Python node: a function of the user's own, from DataFrame to DataFrame.

Its state says what the function does with the `given` fields (their storages): the `names` that it
returns, the storages of those `made` anew, their `sources`, and whether its rows are `traced`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ponkan.nodes.fields.filter import keeping_facts
from ponkan.nodes.fields.python.function import Function, Table
from ponkan.nodes.fields.python.probing import ROWS, Probe, constant
from ponkan.streams.consent import Code
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.dataflow import Dataflow, NewData, Operation, Replay
from ponkan.streams.engine.lineage import picked, with_derived
from ponkan.streams.errors import StreamError
from ponkan.streams.facts import Facts
from ponkan.streams.io.frames import arrow_type, as_series
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pa, pd
from ponkan.streams.node import Node, State
from ponkan.streams.schema import STORAGE_NAMES, Field, Schema
from ponkan.streams.settings import Settings, setting


def _may_be_given(field: Field) -> bool:
    """A function that knew the test rows could treat them otherwise, unnoticed in training."""
    return field.role != "partition" and not field.numbers_rows


class PythonSettings(Settings):
    path: str = setting(
        "",
        N_("Python file"),
        N_("It runs only once you have agreed to its content."),
        editor="open_file",
        file_types=((N_("Python files"), "*.py"),),
        affects="nothing",
    )
    function: str = setting(
        "transform",
        N_("Function"),
        N_("It takes a DataFrame and returns one. Keep the index, so that rows can be traced."),
    )
    fields: tuple[str, ...] = setting(
        (),
        N_("Fields to give it"),
        N_("With none ticked, it gets all but the partition. The others pass it by."),
        editor="fields",
        accepts=_may_be_given,
    )
    row_by_row: bool = setting(
        False,
        N_("Each row by itself"),
        N_("Tick this if no row's result depends on another row. Long tables then go in batches."),
    )


class _Replayed(PythonSettings):
    """For new data, which need not have these fields."""

    withheld: tuple[str, ...] = ()


class Python(Node[PythonSettings]):
    type_id = "python"
    title = N_("Python")
    help = N_("Change the table with a Python function of your own.")
    category = "fields"
    settings_type = PythonSettings
    runs_code = True

    def caption(self, settings: PythonSettings) -> str:
        return Path(settings.path).name

    def fingerprint(self, settings: PythonSettings, context: Context) -> str:
        return _code(settings, context).digest

    def row_by_row(self, settings: PythonSettings) -> bool:
        return settings.row_by_row

    def configure(
        self, settings: PythonSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        schema = inputs[0]
        if not settings.path:
            raise StreamError(_("Choose a Python file."))
        for name in settings.fields if state is None else _reads(settings, state):
            schema[name]
        if state is None:
            return schema.but(complete=False)
        made, sources = _made(settings, state), state["sources"]
        schema = with_derived(schema, ((_field(n, schema, state), sources[n]) for n in made))
        schema = schema.with_fields(_with_siblings(schema, made, sources))
        if sources[ROWS]:
            schema = picked(schema, settings.function, sources[ROWS])
        others = [name for name in schema.names if name not in state["given"]]
        names = dict.fromkeys([*state["names"], *(others if state["traced"] else ())])
        return schema.but(fields=tuple(schema[name] for name in names if name in schema))

    def dataflow(
        self, settings: PythonSettings, inputs: Sequence[Schema], state: State | None
    ) -> Dataflow:
        if state is None:
            return Dataflow([Operation(_given(settings, inputs[0]))])
        making = [Operation(state["sources"][n], [n], n) for n in _made(settings, state)]
        passed = (n for n in state["names"] if n not in state["made"] and n in inputs[0])
        drops = not state["given"].keys() <= set(state["names"])
        carried = {name: (0, name) for name in passed} if drops else {}
        return Dataflow([Operation(_reads(settings, state)), *making], carried)

    def for_scoring(self, settings: PythonSettings, new: NewData) -> Replay:
        return Replay(_Replayed(**dict(iter(settings)), withheld=new.unavailable), new.unavailable)

    def fit(self, settings: PythonSettings, inputs: Sequence[Data], context: Context) -> State:
        data, function = inputs[0], _function(settings, context)
        given = data.frame[_given(settings, data.schema)]
        table = function(given, Context())
        is_traced = table.rows is not None
        if not is_traced:
            _doubt_new_rows(settings, data, context)
        passed = table.unchanged(Table.of(given, None, Context()), table.rows) if is_traced else []
        made = {name: storage for name, storage in table.storages.items() if name not in passed}
        probe = Probe(function, given, made, context)
        if across := probe.across_rows():
            _doubt_across_rows(settings, across, context)
        # A column that the file names may matter in a case that these rows do not hold.
        reads = function.words.union(*probe.sources.values())
        return {
            "given": {name: data.schema[name].storage for name in given},
            "names": list(table.columns),
            "made": made,
            "sources": probe.sources,
            "reads": [name for name in given if name in reads],
            "vital": probe.vital,
            "stand_ins": probe.stand_ins,
            "traced": is_traced,
        }

    def apply(
        self, settings: PythonSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> Data:
        data, withheld = inputs[0], _withheld(settings)
        schema = self.configure(settings, [data.schema], state)
        chosen_by = set(state["sources"][ROWS])
        is_idle = withheld.intersection(state["vital"]) or chosen_by <= withheld
        if withheld and state["traced"] and is_idle and not _made(settings, state):
            return data.with_frame(data.frame[schema.names])

        # Scoring and batches leave out what is not read, and a dropna() must not see those gaps.
        reads, flat = _reads(settings, state), {}
        for name, storage in state["given"].items():
            is_empty = name not in data.schema or data.column(name).isna().all()
            if name in withheld or (is_empty and name not in reads):
                flat[name] = constant(state["stand_ins"][name], storage, len(data))
        given = {name: flat[name] if name in flat else data.column(name) for name in state["given"]}
        table = _function(settings, context)(pd.DataFrame(given, copy=False), context)
        if extra := [name for name in table.columns if name not in state["names"]]:
            text = N_("Left out {fields}, which the function did not give for the training rows.")
            context.warn(text, fields=extra)
        if not state["traced"]:
            return Data(pd.DataFrame({f.name: _column(table, f) for f in schema}), schema, Facts())

        if table.rows is None:
            raise StreamError(_("This time the function's rows cannot be traced. Keep the index."))
        data = keeping_facts(data, schema.names, context)
        data = data if np.array_equal(table.rows, np.arange(len(data))) else data.at(table.rows)
        own = set(state["names"]) - (flat.keys() | state["made"].keys()) | set(
            _made(settings, state)
        )
        columns = {
            f.name: _column(table, f) if f.name in own else data.column(f.name) for f in schema
        }
        return data.with_frame(pd.DataFrame(columns, copy=False))


def _code(settings: PythonSettings, context: Context) -> Code:
    """Read once, so that the content that is in the key is the content that runs."""
    if "code" not in context.memo:
        context.memo["code"] = Code.read(settings.path)
    return context.memo["code"]


def _function(settings: PythonSettings, context: Context) -> Function:
    if "function" not in context.memo:
        context.memo["function"] = Function(_code(settings, context), settings.function, context)
    return context.memo["function"]


def _given(settings: PythonSettings, schema: Schema) -> list[str]:
    fields = (f for f in schema if f.name in settings.fields or not settings.fields)
    return [field.name for field in fields if _may_be_given(field)]


def _withheld(settings: PythonSettings) -> set[str]:
    return set(settings.withheld if isinstance(settings, _Replayed) else ())


def _reads(settings: PythonSettings, state: State) -> list[str]:
    return [name for name in state["reads"] if name not in _withheld(settings)]


def _made(settings: PythonSettings, state: State) -> list[str]:
    return [
        name for name in state["made"] if _withheld(settings).isdisjoint(state["sources"][name])
    ]


def _field(name: str, incoming: Schema, state: State) -> Field:
    storage = state["made"][name]
    # What was whole in training may have fractions in new data.
    widened = (n for n in state["sources"][name] if state["given"][n] == "integer")
    if storage == "integer" and any(incoming[each].storage == "real" for each in widened):
        storage = "real"
    if name not in incoming:
        return Field(name, storage)
    old = incoming[name]
    return Field(name, storage, role=old.role, label=old.label, lineage=old.lineage)


def _with_siblings(schema: Schema, made: list[str], sources: State) -> Iterator[Field]:
    """One made field may come from another, such as a target, if it has all that one's sources."""
    alike: dict[frozenset[str], list[Field]] = {}
    for name in made:
        alike.setdefault(frozenset(sources[name]), []).append(schema[name])
    for own, fields in alike.items():
        within = {f.first_name for other in alike if other and other <= own for f in alike[other]}
        for field in fields:
            names = field.lineage.sources | (within - {field.first_name})
            yield field.but(lineage=replace(field.lineage, sources=names))


def _column(table: Table, field: Field) -> pd.Series:
    if field.name not in table.columns:
        text = _(
            "This time the function gave no field “{field}”. It must give the same fields for "
            "any rows.",
            field=field.name,
        )
        raise StreamError(text)
    try:
        return as_series(table.columns[field.name].cast(arrow_type(field.storage)))
    except pa.ArrowException:
        text = _(
            "The function gave “{field}” the storage {now}, and for the training rows {before}. "
            "It must give the same for any rows.",
            field=field.name,
            now=_(STORAGE_NAMES[table.storages[field.name]]),
            before=_(STORAGE_NAMES[field.storage]),
        )
        raise StreamError(text) from None


def _doubt_new_rows(settings: PythonSettings, data: Data, context: Context) -> None:
    if data.schema.partition or settings.row_by_row:
        text = _(
            "The function's rows cannot be traced to those that it was given, as they must be "
            "below a Partition or in batches. Keep the DataFrame's index, or its column “$row”."
        )
        raise StreamError(text)
    context.warn(
        N_(
            "The function's rows cannot be traced by their index, so they count as new rows, "
            "with no group or weight from above. Copies among them may fall on both sides of a "
            "Partition."
        )
    )


def _doubt_across_rows(settings: PythonSettings, fields: list[str], context: Context) -> None:
    if settings.row_by_row:
        text = _(
            "A row's {fields} depends on other rows, or on chance. Untick “Each row by itself”.",
            fields=fields,
        )
        raise StreamError(text)
    context.warn(
        N_(
            "A row's {fields} depends on other rows, or on chance. Test rows take part in that, "
            "and scoring works it out afresh from each new file."
        ),
        fields=fields,
    )
