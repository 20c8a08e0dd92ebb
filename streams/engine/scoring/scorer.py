"""Puts new rows in the place of a route's source, and has the executor apply each stage."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.engine.executor import Work, execute
from ponkan.streams.engine.reference import Performance
from ponkan.streams.engine.scoring.assembly import ROW, Assembly
from ponkan.streams.engine.scoring.drift import answers
from ponkan.streams.engine.scoring.new_data import (
    Batch,
    as_read,
    of_required,
    read_too,
    refuse_absent,
)
from ponkan.streams.engine.scoring.pass_through import nulls
from ponkan.streams.engine.scoring.receipt import Receipt
from ponkan.streams.engine.scoring.route import Route, Stage
from ponkan.streams.errors import blaming
from ponkan.streams.io.typed_table import LACKS_FIELDS
from ponkan.streams.lazy import np, pd
from ponkan.streams.long_data import Gatherer, gathered
from ponkan.streams.rows import taken, with_columns
from ponkan.streams.schema import Schema

# By model and target, a value for each row of the new data.
Outcomes = dict[tuple[str, str], "pd.Series"]


@dataclass(frozen=True)
class Scores:
    """Some rows of the result, with what scoring them met."""

    rows: Data
    receipt: Receipt
    fraction: float  # of the new data


class Scorer:
    """Scores new data, a batch or all at once. After a first batch it can go to other processes."""

    def __init__(self, route: Route) -> None:
        self._route = route
        # What leaves the nodes that new rows do not pass: lookup tables, read once.
        self._tables: dict[str, Data] = {}
        # Made from the first batch, whose storages may be wider than in training.
        self._schema: Schema | None = None
        self._work: dict[str, Work] = {}
        self._memos: dict[str, dict[str, Any]] = {stage.node.id: {} for stage in route.stages}
        self._assembly: Assembly | None = None
        # By node, the rows that it has had. Another process knows only the file's own count.
        self._entered: Counter[str] | None = Counter()

    def __getstate__(self) -> dict[str, Any]:
        memos: dict[str, Any] = {id: {} for id in self._memos}
        return vars(self) | {"_memos": memos, "_work": {}, "_entered": None}

    def __call__(self, batch: Batch, context: Context) -> Scores:
        receipt = Receipt()
        outcomes = self._read(batch, receipt, context)
        result, assembly = self._result(batch, self._entering(batch), outcomes, receipt, context)
        return Scores(assembly(batch, result), receipt, batch.fraction)

    def all_at_once(self, batches: Iterable[Batch], context: Context) -> Iterator[Scores]:
        """For a route with a node that needs all rows. A long table goes by way of the disk."""
        own, receipt = Gatherer(), Receipt()
        pieces: list[Outcomes] = []
        last: list[Batch] = []

        def entering() -> Iterator[Data]:
            for batch in batches:
                own.add(Data(batch.frame, batch.schema))
                last[:] = [batch]
                pieces.append(self._read(batch, receipt, context))
                yield self._entering(batch, batch.rows_before)

        rows = gathered(entering())
        outcomes = {
            key: pd.concat([piece[key] for piece in pieces], ignore_index=True)
            for key in pieces[0]
            if all(key in piece for piece in pieces)
        }
        whole = replace(last[0], frame=own.table().frame)
        result, assembly = self._result(whole, rows, outcomes, receipt, context)
        for part in result.batches():
            yield Scores(assembly(whole, part), receipt, 1)
            receipt = Receipt()

    def _read(self, batch: Batch, receipt: Receipt, context: Context) -> Outcomes:
        """Count the batch's values, and give those outcomes that it has."""
        receipt.add_values(batch.required)
        found = {}
        for key, outcome in self._route.outcomes.items():
            read = read_too(self._route, batch, [version.name for version in outcome.columns])
            if read is not None and (values := outcome.values(read, context)) is not None:
                receipt.add_values(read.drop(columns=batch.required.columns, errors="ignore"))
                found[key] = values
        return found

    def _result(
        self, batch: Batch, rows: Data, outcomes: Outcomes, receipt: Receipt, context: Context
    ) -> tuple[Data, Assembly]:
        """What the route makes of the batch's `rows`, and what puts its own columns back."""
        flowing = {**self._tables, self._route.source.node.id: rows}
        for stage in self._route.stages:
            id = stage.node.id
            if id not in flowing:
                own = Context(id, context.monitor, memo=self._memos[id], tally=receipt.tallies[id])
                own.is_chunk = stage.is_fed and stage.row_by_row
                own.rows_before = batch.rows_before if self._entered is None else self._entered[id]
                with blaming(stage.node.reference):
                    flowing[id] = self._applied(stage, flowing, receipt, own)
                if not stage.is_fed:
                    self._tables[id] = flowing[id]
        for stage in self._route.models:
            receipt.drift.watch(stage, flowing[stage.node.id])
            _judge(stage, flowing[stage.node.id], outcomes, receipt)
        if self._entered is not None:
            self._entered.update(receipt.entered)
        result = flowing[self._route.stages[-1].node.id]
        self._assembly = self._assembly or Assembly(self._route, batch, result, receipt)
        receipt.rows_in, receipt.rows_out = len(rows), len(result)
        return result, self._assembly

    def _entering(self, batch: Batch, first: int = 0) -> Data:
        """Fields that nothing reads keep their places, so that added ones get the same names."""
        source, given, rows = self._route.source, batch.required, len(batch.frame)
        if self._schema is None:
            self._schema = source.schema.with_fields([*as_read(source.schema, given), ROW])
        unread = [field for field in source.schema if field.name not in given]
        empty = {storage: nulls(rows, storage) for storage in {field.storage for field in unread}}
        more: dict[str, Any] = {field.name: empty[field.storage] for field in unread}
        more[ROW.name] = first + np.arange(rows)
        return Data(with_columns(given, more, self._schema.names), self._schema)

    def _applied(
        self, stage: Stage, flowing: dict[str, Data], receipt: Receipt, context: Context
    ) -> Data:
        node = stage.node
        inputs = [
            flowing[id] if id else _no_rows(schema.with_fields([ROW]))
            for id, schema in zip(stage.inputs, stage.input_schemas, strict=True)
        ]
        if node.id not in self._work:
            self._work[node.id] = Work.of(node, stage.state, [data.schema for data in inputs])
        made = execute(self._work[node.id], inputs, context)
        assert isinstance(made, Data)
        if not inputs:
            self._refuse_absent(stage, context)
            receipt.add_notes(node.id, of_required(context.notes))
        elif None not in stage.inputs:  # What is said of inputs with no rows is idle.
            receipt.add_counted(node.id, context.notes)
        if stage.is_fed:
            fed = [d for id, d in zip(stage.inputs, inputs, strict=True) if id not in self._tables]
            receipt.entered[node.id] += len(fed[0]) if all(stage.inputs) else sum(map(len, fed))
            receipt.left[node.id] += len(made)
            if stage.flow.features:
                receipt.add_ranges(node.id, inputs[0], stage.flow.features)
        return made

    def _refuse_absent(self, stage: Stage, context: Context) -> None:
        """A lookup table must still have the columns that are taken from it."""
        for note in context.notes:
            if note.message.template == LACKS_FIELDS:
                required = self._route.required_by_source[stage.node.id]
                refuse_absent(required, note.message.values["fields"], [])


def _judge(stage: Stage, made: Data, outcomes: Outcomes, receipt: Receipt) -> None:
    for answer in answers(stage) if outcomes and ROW.name in made.schema else ():
        key = stage.node.id, answer.target
        for batch in made.batches() if key in outcomes else ():
            actual = taken(outcomes[key], batch.column(ROW.name).to_numpy(np.int64, na_value=-1))
            receipt.drift.outcomes[key].add(Performance.of(answer, batch, pd.Series(actual)))


def _no_rows(schema: Schema) -> Data:
    return Data(pd.DataFrame({field.name: nulls(0, field.storage) for field in schema}), schema)
