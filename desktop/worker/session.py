"""What a job has to work with inside the worker process."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from queue import Empty, SimpleQueue
from typing import Any

from ponkan.desktop.worker.store import TableStore
from ponkan.streams.consent import Code, Destination
from ponkan.streams.context import Monitor, Note, Progress
from ponkan.streams.data import Data
from ponkan.streams.engine import runner
from ponkan.streams.engine.cache import Cache
from ponkan.streams.engine.graph import Graph
from ponkan.streams.engine.plan import Memory
from ponkan.streams.engine.results import Outcome, Results, RunError
from ponkan.streams.engine.state import Fitted
from ponkan.streams.engine.stream import Stream
from ponkan.streams.errors import Cancelled, StreamError
from ponkan.streams.language import _
from ponkan.streams.reports.report import Report

_PROGRESS_INTERVAL = 0.05

# A fitted state's fit key and digest.
StateName = tuple[str, str]


@dataclass(frozen=True)
class Snapshot:
    """A stream on its way to the worker. States that the worker has already go by name."""

    graph: Graph
    states: Mapping[StateName, Fitted | None]
    fingerprints: dict[str, str]
    latest: dict[str, str]


@dataclass(frozen=True)
class NodeResult:
    """An `Outcome` without its rows, which stay in the worker."""

    key: str
    rows: int | None
    report: Report | None
    notes: tuple[Note, ...]
    error: str
    trace: str


@dataclass
class Store:
    """What outlasts a job."""

    cache: Cache = field(default_factory=Cache)
    tables: TableStore = field(default_factory=TableStore)
    states: dict[StateName, Fitted] = field(default_factory=dict)


class Session(Monitor):
    """A job is a module-level function, and takes one of these as its first argument."""

    def __init__(self, store: Store, tell: Callable[..., None]) -> None:
        self.store = store
        self.tables = store.tables
        self.cancel_asked = False
        self.enough_asked = False
        self.answers: SimpleQueue[Any] = SimpleQueue()
        self._tell = tell
        # Of the stream that is running: all that it knows, and what the window has heard of.
        self._memory, self._told = Memory(), Memory()
        self._points: dict[str, list[tuple[float, float]]] = {}
        self._last_progress = 0.0

    def stream_of(self, snapshot: Snapshot) -> Stream:
        """The stream that was sent, with its fitted states and the worker's cache."""
        fitted = {name[0]: self.store.states[name] for name in snapshot.states}
        stream = Stream(snapshot.graph, Memory(fitted, snapshot.latest, snapshot.fingerprints))
        stream.cache = self.store.cache
        return stream

    def run_unwatched(self, stream: Stream, targets: Iterable[str]) -> Results:
        """Run nodes of a draft or an earlier graph, of which the canvas should show nothing."""
        return runner.run(stream.graph, stream.memory, stream.cache, targets, Unwatched(self))

    def run(self, stream: Stream, targets: Iterable[str] | None) -> Results:
        """Run nodes, telling the window of each as it goes."""
        self._memory, self._told = stream.memory, Memory()
        self._told.update(stream.memory)
        return runner.run(stream.graph, stream.memory, stream.cache, targets, self)

    def started(self, node: str) -> None:
        self._points = {}
        self._tell("started", node)

    def progressed(self, node: str, progress: Progress) -> None:
        for name, points in progress.points.items():
            self._points.setdefault(name, []).extend(points)
        if time.monotonic() - self._last_progress >= _PROGRESS_INTERVAL:
            self._tell("progressed", node, replace(progress, points=self._points))
            self._points, self._last_progress = {}, time.monotonic()

    def finished(self, node: str, outcome: Outcome) -> None:
        if self._points:
            self._tell("progressed", node, Progress(points=self._points))
        self._points, self.enough_asked = {}, False
        output = outcome.output
        result = NodeResult(
            key=outcome.key,
            rows=len(output) if isinstance(output, Data) else None,
            report=self.tables.portable(output) if isinstance(output, Report) else None,
            notes=outcome.notes,
            error=outcome.error,
            trace=outcome.trace,
        )
        self._tell("finished", node, result, self._news())

    def cancelled(self) -> bool:
        return self.cancel_asked

    def enough(self) -> bool:
        return self.enough_asked

    def ask_password(self, server: str, was_wrong: bool) -> str | None:
        return self._ask("asked_password", server, was_wrong)

    def ask_to_replace(self, destination: Destination) -> None:
        if not self._ask("asked_to_replace", destination):
            raise StreamError(
                _(
                    "You chose to keep {destination}, so nothing was written. Choose another name.",
                    destination=destination,
                )
            )

    def ask_to_run(self, code: Code) -> None:
        if not self._ask("asked_to_run", code):
            raise StreamError(_("You chose not to run “{path}”.", path=code.path))

    def _ask(self, *question: Any) -> Any:
        self._tell(*question)
        while not self.cancelled():
            with suppress(Empty):
                return self.answers.get(timeout=_PROGRESS_INTERVAL)
        raise Cancelled

    def _news(self) -> Memory:
        news = Memory(
            _added(self._memory.fitted, self._told.fitted),
            _added(self._memory.latest, self._told.latest),
            _added(self._memory.fingerprints, self._told.fingerprints),
        )
        self._told.update(news)
        self.store.states |= {(key, fitted.digest): fitted for key, fitted in news.fitted.items()}
        return news


class Unwatched(Monitor):
    """Heeds Stop and shows nothing on the canvas, for a graph that is a draft or out of date."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def cancelled(self) -> bool:
        return self._session.cancelled()

    def ask_password(self, server: str, was_wrong: bool) -> str | None:
        return self._session.ask_password(server, was_wrong)


def _added(now: Mapping[str, Any], before: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in now.items() if before.get(key) is not value}


def rows_leaving(results: Results, node: str) -> Data:
    """A node's output. Raises the run's errors if it has none."""
    output = results.outcomes[node].output
    if not isinstance(output, Data):
        raise RunError(results)
    return output


def run_nodes(session: Session, stream: Stream, targets: list[str] | None) -> None:
    """The job that runs these nodes, or all."""
    session.run(stream, targets)
