"""Scores several files, here or on a Dask cluster.

Each file is one task, which writes one part under a name of its own, whole or not at all. A task
that runs twice, because its worker died, only replaces its part, so no row is lost or doubled.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from ponkan.streams.context import Context, Quiet
from ponkan.streams.data import Data
from ponkan.streams.engine.cluster import Cluster
from ponkan.streams.engine.scoring.one_file import file_sink, score_file
from ponkan.streams.engine.scoring.pass_through import nulls, widest
from ponkan.streams.engine.scoring.receipt import Receipt
from ponkan.streams.engine.scoring.route import Route
from ponkan.streams.errors import StreamError
from ponkan.streams.io.frames import as_series, stored
from ponkan.streams.language import _
from ponkan.streams.lazy import pa, pd
from ponkan.streams.rows import as_text
from ponkan.streams.schema import Field, Schema


@dataclass(frozen=True)
class Task:
    """One file to score, and the part to write."""

    data: Path
    part: Path
    as_typed: bool
    # Whether the part is to be joined with others.
    is_joined: bool


@dataclass(frozen=True)
class Done:
    """A finished task's receipt, and the schema of its part."""

    receipt: Receipt
    schema: Schema


def run_task(route: Route, task: Task, context: Context) -> Done:
    """Score one file into its part."""
    schemas: list[Schema] = []

    def sink(chunks: Iterator[Data], context: Context) -> None:
        # The folder goes when a run fails, and a task that is late must not bring it back.
        if not task.part.parent.is_dir():
            raise StreamError(
                _(
                    "A worker cannot see the folder “{path}”. Workers need the data and the "
                    "output's folder under the same paths as here.",
                    path=task.part.parent.parent,
                )
            )
        first = next(chunks)
        schemas.append(first.schema)
        file_sink(task.part)(chain([first], chunks), context)

    receipt = score_file(route, task.data, sink, task.as_typed, context.monitor, task.is_joined)
    return Done(receipt, schemas[-1])


def run_tasks(
    route: Route, tasks: Sequence[Task], cluster: Cluster | None, context: Context
) -> list[Done]:
    """On the cluster's workers, or else one after another in this process."""
    job, quiet = partial(run_task, route), Context(monitor=Quiet(context.monitor))
    done: list[Done] = []
    _tell(context, 0, len(tasks))
    for one in cluster.each(job, tasks, context) if cluster else (job(t, quiet) for t in tasks):
        done.append(one)
        _tell(context, len(done), len(tasks))
    return done


def _tell(context: Context, done: int, total: int) -> None:
    context.progress(done / total, _("Scored {done} of {count:file|files}", done=done, count=total))


def joined_parts(tasks: Sequence[Task], done: Sequence[Done], context: Context) -> Iterator[Data]:
    """The parts' rows in the files' order. A column that only some files have is null elsewhere."""
    import pyarrow.parquet as pq

    by_name: dict[str, list[Field]] = {}
    for one in done:
        for field in one.schema:
            by_name.setdefault(field.name, []).append(field)
    united = (same[0].but(storage=widest([f.storage for f in same])) for same in by_name.values())
    schema = Schema(tuple(united))
    for task, one in zip(tasks, done, strict=True):
        with pq.ParquetFile(task.part) as file:
            for group in range(file.num_row_groups):
                context.check()
                table = file.read_row_group(group)
                columns = {field.name: _column(table, field, one.schema) for field in schema}
                yield Data(pd.DataFrame(columns, copy=False), schema)


def _column(table: pa.Table, field: Field, own: Schema) -> pd.Series:
    if field.name not in own:
        return nulls(len(table), field.storage)
    column = as_series(stored(table[field.name], field.name, Context())[1])
    if field.storage == "string":
        return as_text(column, own[field.name].storage)
    return column.astype("float64") if field.storage == "real" else column
