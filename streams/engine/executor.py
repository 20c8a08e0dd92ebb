"""Applies one node to its inputs, for a run, a fold or scoring: whole, or batch by batch."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ponkan.streams.columns import Column, Counting, Values, Writer, address, cuts
from ponkan.streams.context import Context, Note, Quiet
from ponkan.streams.data import Data, flowing
from ponkan.streams.engine.cluster import Cluster
from ponkan.streams.engine.graph import Placed
from ponkan.streams.engine.lineage import note_kept_from_models
from ponkan.streams.engine.registry import scoring_kind
from ponkan.streams.facts import Facts, Origins
from ponkan.streams.language import N_
from ponkan.streams.lazy import np, pd
from ponkan.streams.long_data import LongData, assembled, picked, room_for_numbers, spilled
from ponkan.streams.node import Node, State
from ponkan.streams.notes import of_all_batches
from ponkan.streams.reports.report import Report
from ponkan.streams.schema import Schema
from ponkan.streams.settings import Settings
from ponkan.streams.tally import Tally

# The type of the nulls that stand for a column that a node does not read.
_UNREAD = "float32"


@dataclass(frozen=True)
class Work:
    """A node that is ready to apply. It can be sent to another process."""

    kind: Node[Any]
    settings: Settings
    state: State
    schema: Schema  # of its output
    key: str  # names its rows, should they be new ones

    @classmethod
    def of(cls, node: Placed, state: State | None, inputs: Sequence[Schema]) -> Work:
        """For inputs other than those that were planned for: a fold's, or new data."""
        kind = scoring_kind(node.kind, state)
        schema = kind.configure(node.settings, inputs, state)
        return cls(kind, node.settings, state or {}, schema, node.id)


def execute(
    work: Work, inputs: Sequence[Data], context: Context, cluster: Cluster | None = None
) -> Data | Report:
    """What leaves the node."""
    kind, long = work.kind, [data for data in inputs if isinstance(data, LongData)]
    is_cut = len(long) == len(inputs) == 1 and not kind.terminal
    made: pd.DataFrame | Data | Report | None = None
    if is_cut and kind.row_by_row(work.settings):
        made = _by_batches(work, long[0], context, cluster)
    if made is None:
        made = kind.apply(work.settings, inputs, work.state, context)
    if isinstance(made, Report):
        return made
    note_kept_from_models([data.schema for data in inputs], work.schema, context)
    if long and not isinstance(made, LongData):
        made = _out_of_memory(flowing(made, inputs, work.schema, work.key), long)
    if isinstance(made, LongData):
        return LongData(made.columns, work.schema, made.fact_columns, len(made)).starting(work.key)
    return flowing(made, inputs, work.schema, work.key)


def _out_of_memory(made: Data, inputs: list[LongData]) -> Data:
    """What a node made of whole long tables. The columns that it passed on keep their files."""
    if not LongData.suits(made):
        return made
    known = {
        address(values.values): data.columns[name]
        for data in inputs
        if "frame" in vars(data)
        for name, values in data.frame.items()
    }
    columns = {n: known.get(address(c.values)) or spilled(c.values) for n, c in made.frame.items()}
    facts = made.facts.each(lambda values, _gap: spilled(values))
    return LongData(columns, made.schema, facts, len(made))


@dataclass(frozen=True)
class _Batch:
    first: int
    stop: int
    read: dict[str, Values]


@dataclass(frozen=True)
class _Result:
    # By name, in order. None stands for a column that came through as it was.
    columns: dict[str, Values | None]
    # The incoming rows that these are; None if that is not known.
    rows: np.ndarray | None
    notes: list[Note]
    tally: Tally


@dataclass(frozen=True)
class _Job:
    work: Work
    incoming: Schema
    # The columns to send back even if they have not changed.
    wanted: frozenset[str]

    def __call__(self, batch: _Batch, context: Context) -> _Result:
        work, numbers = self.work, np.arange(batch.first, batch.stop)
        context = replace(context, notes=[], tally=Tally(), is_chunk=True)
        context.rows_before += batch.first
        nulls = np.broadcast_to(np.array(np.nan, _UNREAD), len(numbers))
        given = {name: batch.read.get(name, nulls) for name in self.incoming.names}
        frame = pd.DataFrame(given, pd.RangeIndex(len(numbers)), copy=False)
        data = Data(frame, self.incoming, Facts((Origins({}, numbers),)))
        made = work.kind.apply(work.settings, [data], work.state, context)
        assert not isinstance(made, Report) and context.tally is not None
        origins = flowing(made, [data], work.schema, work.key).facts.origins[0]
        columns = {}
        for name, column in (made.frame if isinstance(made, Data) else made).items():
            values = column.values
            if name in batch.read:
                is_same = address(values) == address(batch.read[name])
            else:
                is_same = name in given and values.dtype == _UNREAD
            columns[name] = None if is_same and name not in self.wanted else values
        return _Result(
            columns, None if origins.tables else origins.ids, context.notes, context.tally
        )


def _by_batches(
    work: Work, data: LongData, context: Context, cluster: Cluster | None
) -> Data | None:
    """The node gets the columns that it reads, and only those that it changes are written.

    None if it needs the whole table: to pick or rename columns, which copies nothing, or because
    its rows cannot be traced to the incoming ones.
    """
    flow = work.kind.dataflow(work.settings, [data.schema], work.state or None)
    if flow.carried:
        return None
    read = [name for name in data.schema.names if name in flow.reads | flow.writes]
    wanted = frozenset(read if work.kind.changes_rows else flow.writes)
    while True:
        writers: dict[str, Writer] = {}
        numbers: Writer | None = None
        notes, tally, rows = [], Tally(), 0
        results = _results(_Job(work, data.schema, wanted), data, read, context, cluster)
        for (first, stop), result in results:
            if result.rows is None:
                return None
            changed = {name: v for name, v in result.columns.items() if v is not None}
            if first and changed.keys() != writers.keys():
                wanted = wanted.union(read, changed, writers)
                break  # It changes more than it declares, so start again and keep it all.
            writers = writers or {name: Writer() for name in changed}
            for name, values in changed.items():
                writers[name].add(values)
            if numbers is None and not np.array_equal(result.rows, np.arange(first, stop)):
                numbers = Writer(room_for_numbers())
                for piece in Counting(0, first).pieces():
                    numbers.add(piece)
            if numbers:
                numbers.add(result.rows)
            rows += len(result.rows)
            notes.append(result.notes)
            tally.add(result.tally)
        else:
            break
    context.notes += of_all_batches(notes)
    tally.report(context)
    if not (rows or context.is_chunk):
        context.warn(N_("It leaves none of {count:row|rows}."), count=len(data))
    passed: dict[str, Column] = {n: data.columns[n] for n in result.columns if n not in writers}
    facts = data.fact_columns
    if numbers:
        passed, facts = picked(passed, facts, numbers.column())
    columns = {name: passed.get(name) or writers[name].column() for name in result.columns}
    return assembled(columns, work.schema, facts, rows)


def _results(
    job: _Job, data: LongData, read: list[str], context: Context, cluster: Cluster | None
) -> Iterator[tuple[tuple[int, int], _Result]]:
    spans = cuts(len(data), max(len(data.columns), len(job.work.schema.fields)))
    batches = (_Batch(*cut, {n: data.columns[n].span(*cut) for n in read}) for cut in spans)
    if cluster and read:
        results = cluster.each(job, batches, context)
    else:
        quiet = replace(context, monitor=Quiet(context.monitor))
        results = (job(batch, quiet) for batch in batches)
    for cut, result in zip(spans, results, strict=True):
        context.progress(cut[1] / len(data))
        yield cut, result
