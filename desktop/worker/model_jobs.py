"""Jobs that describe, question, export and import a model, and score new data with it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from ponkan.desktop.worker.session import Session, Unwatched
from ponkan.streams.context import Context
from ponkan.streams.engine.plan import origin, plan
from ponkan.streams.engine.results import Outcome
from ponkan.streams.engine.scoring.route import find_route
from ponkan.streams.engine.state import Fitted
from ponkan.streams.engine.stream import Stream
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.reports.report import Report

T = TypeVar("T")


def ask(session: Session, stream: Stream, function: Callable[..., T], *arguments: Any) -> T:
    """Calls `function(stream, *arguments)`, which needs the model alone."""
    return function(stream, *arguments)


def ask_with_rows(
    session: Session, stream: Stream, function: Callable[..., T], *arguments: Any
) -> T:
    """For a function that runs nodes, and so takes a monitor last."""
    return function(stream, *arguments, Unwatched(session))


def describe(session: Session, stream: Stream, node: str) -> Report:
    """The report of what a node has learned."""
    report = stream.describe(node)
    if report is None:
        raise StreamError(_("“{node}” has no model to show.", node=stream.graph[node].label))
    return session.tables.portable(report)


def export(
    session: Session, stream: Stream, saved_as: Path | None, path: Path, node: str | None
) -> list[str]:
    """With no node, the stream as a script."""
    return Stream(stream.graph, stream.memory, saved_as).export(path, node, script=node is None)


def read_model(session: Session, stream: Stream, id: str) -> None:
    """Fits a nugget from its file, so that it can be browsed before anything is linked to it."""
    session.run(stream, [])
    node, context, memory = stream.graph[id], Context(id), stream.memory
    memory.fingerprints[origin(node)] = node.kind.fingerprint(node.settings, context)
    memory.latest[id] = key = plan(stream.graph, memory)[id].fit_key
    memory.fitted[key] = Fitted.of(node.kind.fit(node.settings, [], context))
    session.finished(id, Outcome())


def needed(session: Session, stream: Stream, node: str | None, source: str | None) -> list[str]:
    """The columns that new data must have. Raises if this node cannot score."""
    return list(find_route(stream.graph, stream.memory, node, source).required)


def score(
    session: Session,
    stream: Stream,
    files: Sequence[Path],
    output: Path,
    node: str,
    source: str,
    failing: str = "",
) -> Report:
    """Score files in place of a source, as far as a node. Returns the receipt.

    `failing` may be "strict" or "lenient".
    """
    strict, lenient = failing == "strict", failing == "lenient"
    return stream.score(
        files, output, node=node, source=source, strict=strict, lenient=lenient, monitor=session
    ).report
