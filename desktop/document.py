"""An open stream: its undo history, its runs, and how each node stands."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, Literal

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from ponkan.desktop.widgets.messages import documents_folder
from ponkan.desktop.worker.client import Job, Worker
from ponkan.desktop.worker.file_jobs import stored_reports
from ponkan.desktop.worker.session import NodeResult, run_nodes
from ponkan.nodes.modeling.trained import is_supervised
from ponkan.streams.context import Progress
from ponkan.streams.engine.graph import Graph, Placed
from ponkan.streams.engine.packed import is_packed
from ponkan.streams.engine.plan import Memory, Step, plan
from ponkan.streams.engine.stream import Stream
from ponkan.streams.language import _, current_language, headed
from ponkan.streams.node import is_model
from ponkan.streams.reports.report import Report
from ponkan.streams.settings import Settings

_STATUS_INTERVAL_MS = 30
_EARLIER_RUNS = 4


@dataclass(frozen=True)
class Status:
    """How a node stands, for its badge and tooltip."""

    state: Literal["new", "unfinished", "running", "done", "outdated", "warning", "error"]
    reason: str = ""
    fraction: float | None = None  # while running
    rows: int | None = None  # leaving the node, when known and current
    trained: bool = False  # holds a model that fits its settings, or is pinned


@dataclass(frozen=True)
class Output:
    """A report, with the graph that made it, from which the rows behind it can be had again."""

    node: str
    graph: Graph
    report: Report
    # The node's key when it ran; once its step has another, the report is out of date.
    key: str = ""
    language: str = field(default_factory=current_language)
    made: datetime = field(default_factory=datetime.now, compare=False)
    # It came in a packed file, and no run here has borne it out.
    is_stored: bool = False

    @property
    def title(self) -> str:
        """Tells two plots apart, as their labels on the canvas do."""
        node, title = self.graph[self.node], self.report.title
        if node.label in title or node.label == _(node.kind.title):
            return title
        return node.name or headed(title, node.label)


class Document(QObject):
    """A stream being edited. Changes go through `edit`, and runs go to the worker."""

    changed = Signal()  # the graph, by an edit, undo or redo
    retraced = Signal(object)  # after an undo or redo, with the graph as it was before that
    generated = Signal(str)  # the id of a node that was added from a report
    status_changed = Signal()  # `steps`, `status` or `results`; changes come in batches
    node_started = Signal(str)
    progressed = Signal(str, object)  # node id, Progress
    reported = Signal(object)  # an Output, from a run that the user asked for
    modelled = Signal(str, str)  # a model that such a run is to show, and its key
    run_kept = Signal()  # in `outputs` or `described`
    running_changed = Signal(bool)
    failed = Signal(str)  # a message from such a run, which names the node if there is one
    asked_to_replace = Signal(object, object)  # as a Job's
    asked_to_run = Signal(object, object)
    saved_changed = Signal()  # `is_modified` or `title`

    def __init__(
        self, worker: Worker, stream: Stream | None = None, steps: dict[str, Step] | None = None
    ) -> None:
        """`steps` is a plan of the stream, if one has been made."""
        super().__init__()
        self.worker = worker
        self.stream = stream or Stream()
        self.history = QUndoStack(self)
        self.results: dict[str, NodeResult] = {}
        self.outputs: dict[str, Output] = {}  # the last of each node
        self.described: dict[str, Output] = {}  # the last that was shown of each model
        self.earlier: dict[str, list[Output]] = {}  # those before it that differ, latest first
        # What it is called until it is saved.
        self.name = ""
        # A model was trained since the last save; the undo history does not see that.
        self.has_unsaved_models = False
        # Opened from a file, and not edited since: what it learns, that file can learn again.
        self.is_only_read = False
        # Those that the user has had this stream connect to. No other is reached unasked.
        self.servers: set[str] = set()
        # Likewise the Python files that the user has had it run.
        self.code_files: set[str] = set()
        self.was_stopped = False  # of the last run
        self.last_run: list[str] = []  # its nodes
        self._jobs: list[Job] = []
        self._runs: list[Job] = []  # the jobs that the user asked for
        self.at_work: dict[str, Progress] = {}
        self._steps = steps or {}
        self._steps_stale = True
        self._status_timer = QTimer(self, singleShot=True, interval=_STATUS_INTERVAL_MS)
        self._status_timer.timeout.connect(self.status_changed)
        self.history.cleanChanged.connect(self.saved_changed)

    @property
    def title(self) -> str:
        return self.stream.path.stem if self.stream.path else self.name or _("Untitled")

    @property
    def file(self) -> Path | None:
        """Where it is saved, or else what it was imported from."""
        return self.stream.path or self.stream.imported_from

    @property
    def folder(self) -> Path | None:
        """Where its files belong: beside the stream, or else beside its data."""
        known = [self.file, *sorted(self.graph.files_read())]
        return next((path.parent for path in known if path), None)

    def suggested_file(self, ending: str, otherwise: Path | None = None) -> Path:
        """A file named after the stream, in its folder, or else in that one or in Documents."""
        folder = self.folder or otherwise or documents_folder()
        return folder / (self.title.rstrip("?？") + ending)  # an example's title is a question

    @property
    def is_modified(self) -> bool:
        return (self.has_unsaved_models and not self.is_only_read) or not self.history.isClean()

    def frozen(self) -> Stream:
        """The stream with a memory that no run is adding to, for another thread to write."""
        copy = Stream(self.graph, Memory())
        copy.memory.update(self.stream.memory)
        return copy

    def mark_saved(self, saved: Stream) -> None:
        """What arrived while the frozen stream was being written is still unsaved."""
        self.stream.path, self.stream.on_disk = saved.path, saved.on_disk
        fitted = self.stream.memory.fitted.items()
        self.has_unsaved_models &= any(saved.memory.fitted.get(k) is not new for k, new in fitted)
        if self.graph is saved.graph:
            self.history.setClean()
        self.saved_changed.emit()

    @property
    def graph(self) -> Graph:
        return self.stream.graph

    @property
    def steps(self) -> dict[str, Step]:
        """Each node's incoming and outgoing schemas, fitted state and error."""
        if self._steps_stale:
            self._steps = plan(self.graph, self.stream.memory, self._steps)
            self._steps_stale = False
        return self._steps

    @property
    def is_running(self) -> bool:
        return bool(self._runs)

    @property
    def can_stop(self) -> bool:
        """A preview or a step-through also runs nodes, and may train a model."""
        return self.is_running or bool(self.at_work)

    @property
    def is_training(self) -> bool:
        nodes = self.graph.nodes
        return any(node in nodes and is_model(nodes[node].kind) for node in self.at_work)

    def edit(self, text: str, graph: Graph, merge: str = "") -> None:
        """Every change goes through here. Edits in a row with the same `merge` undo as one."""
        if graph != self.graph:
            self.is_only_read = False
            self.history.push(_Edit(text, self._show, self.graph, graph, merge))

    def relink(self, text: str, graph: Graph) -> None:
        """Finding a moved file is no edit, unless there are edits whose undo would lose it."""
        if self.is_only_read:
            self._show(graph, False)
        else:
            self.edit(text, graph)

    def set_settings(self, node: str, settings: Settings) -> None:
        placed = self.graph[node]
        changed = self.graph.with_node(placed.but(settings=settings))
        self.edit(_("Edit {node}", node=placed.label), changed)
        self.prepare(node)

    def follow_id(self, old: str, new: str) -> None:
        """Before an edit that changes a node's id. All stays under the old id too, for an undo."""
        self.stream.memory.follow(self.graph[old], self.graph[old].but(id=new))

        def moved(output: Output) -> Output:
            graph = output.graph.without_nodes([new]).with_id(old, new)
            return replace(output, node=new, graph=graph)

        self.results.pop(new, None)
        if old in self.results:
            self.results[new] = self.results[old]
        for last in (self.outputs, self.described):
            last.pop(new, None)
            if old in last:
                last[new] = moved(last[old])
        self.earlier[new] = list(map(moved, self.earlier.get(old, ())))

    def pin(self, node: str, pinned: bool) -> None:
        """Have a node keep its model whatever changes, or follow the stream again."""
        stream = Stream(self.graph, self.stream.memory)
        stream.pin(node, pinned)
        self.edit(_("Pin Model") if pinned else _("Unpin Model"), stream.graph)

    def run(self, targets: Iterable[str] | None = None) -> Job:
        """Run these nodes, or all, after any run that is under way."""
        self.was_stopped = False
        self.last_run = order = self.graph.order(targets)
        ends = set(order) - {above for node in order for above in self.graph.inputs(node)}
        job = self.submit(run_nodes, order)
        job.finished.connect(partial(self._announce, self.graph, ends))
        job.failed.connect(self.failed)
        job.ended.connect(partial(self._run_ended, job))
        self._runs.append(job)
        self.running_changed.emit(True)
        return job

    def keep_run(self, output: Output) -> None:
        """Take a report, or what a model shows, as its node's last, and keep a few before it."""
        node = output.node
        last = self.described if is_model(output.graph[node].kind) else self.outputs
        runs = [last[node], *self.earlier.get(node, [])] if node in last else []
        self.earlier[node] = [run for run in runs if run.key != output.key][:_EARLIER_RUNS]
        last[node] = output
        self.run_kept.emit()

    def prepare(self, node: str) -> Job | None:
        """Quietly fit what the fields at a node depend on, such as its source. Trains no model."""
        steps, waiting, ready = self.steps, set[str](), []
        for above in self.graph.order([node]):
            step = steps[above]
            is_untrained = step.needs_fit and is_model(self.graph[above].kind)
            is_barred = is_untrained or self.must_ask(self.graph[above])
            if is_barred or step.error or waiting.intersection(self.graph.inputs(above)):
                waiting.add(above)
            elif step.needs_fit:
                ready.append(above)
        return self.submit(run_nodes, ready) if ready else None

    def fetch_stored_reports(self) -> Job | None:
        """Put the reports of a packed file among the outputs. The job gives them by node."""
        path, graph = self.stream.path, self.graph
        if path is None or not is_packed(path):
            return None

        def keep(found: dict[str, tuple[str, Report]]) -> None:
            for node, (key, report) in found.items():
                self.outputs.setdefault(node, Output(node, graph, report, key, is_stored=True))
            self._announce_status()

        job = self.submit(stored_reports, path)
        job.done.connect(keep)
        return job

    @property
    def has_run_its_code(self) -> bool:
        return self.code_files.issuperset(self.graph.code_files(self.graph.nodes))

    def must_ask(self, node: Placed) -> bool:
        """Whether it would reach a server, or run code, that perhaps only its author chose."""
        if node.kind.runs_code:
            return not self.code_files.issuperset(node.settings.paths().values())
        return node.settings.connects_to() not in ("", *self.servers)

    def submit(
        self, function: Callable[..., Any], *arguments: Any, graph: Graph | None = None
    ) -> Job:
        """Call `function(session, stream, *arguments)` in the worker, and keep what it learns.

        The stream has the current graph, or another, such as a dialog's draft.
        """
        stream = Stream(graph or self.graph, self.stream.memory)
        job = self.worker.submit(function, stream, *arguments, lane="stream")
        job.started.connect(self._started)
        job.progressed.connect(self._progressed)
        job.finished.connect(partial(self._finished, stream.graph, graph is not None))
        job.asked_to_replace.connect(self.asked_to_replace)
        job.asked_to_run.connect(self.asked_to_run)
        job.ended.connect(partial(self._job_ended, job))
        self._jobs.append(job)
        return job

    def stop(self) -> None:
        # A run may be waiting behind `prepare`, which a slow query can hold up.
        for job in self._jobs:
            is_at_work = bool(self.at_work) and job is self._jobs[0]
            if job in self._runs or (is_at_work and self.is_training):
                self.worker.cancel(job, force=True)
            elif is_at_work or job.call[1] is run_nodes:
                self.worker.cancel(job)

    def close(self) -> None:
        for job in self._jobs:
            self.worker.cancel(job, force=job in self._runs)
        self.worker.forget()
        # What is large goes now. The collector may come late, and never for what start-up froze.
        self.stream.memory, self.results, self.outputs = Memory(), {}, {}
        self.described, self.earlier, self._steps, self._steps_stale = {}, {}, {}, True

    def stop_and_keep_best(self) -> None:
        for job in self._jobs[:1]:
            self.worker.enough(job)

    def status(self, node: str) -> Status:
        step, result = self.steps[node], self.results.get(node)
        trained = is_model(self.graph[node].kind) and step.fitted is not None
        if progress := self.at_work.get(node):
            return Status("running", progress.text, progress.fraction)
        if step.error:
            placed, has_failed = self.graph[node], result and result.key == step.key
            is_unlinked = len(self.graph.inputs(node)) < placed.kind.min_inputs
            is_unfinished = is_unlinked or placed.settings == placed.kind.settings_type()
            return Status("unfinished" if is_unfinished and not has_failed else "error", step.error)
        if result and result.key == step.key:
            if result.error:
                return Status("error", result.error, trained=trained)
            warnings = "\n".join(note.text for note in result.notes if note.level == "warning")
            return Status("warning" if warnings else "done", warnings, None, result.rows, trained)
        if (result and not result.error) or (step.needs_fit and node in self.stream.memory.latest):
            reason = _("Settings or data have changed since this ran. Run it again.")
            return Status("outdated", reason, trained=trained)
        return Status("new", trained=trained)

    def refresh(self) -> None:
        """Plan afresh, after a change to the language or to what the stream has learned."""
        self._steps = {}
        self._outdate_steps()

    def _show(self, graph: Graph, is_retraced: bool) -> None:
        before, self.stream.graph = self.graph, graph
        self._outdate_steps()
        self.changed.emit()
        if is_retraced:
            self.retraced.emit(before)

    def _outdate_steps(self) -> None:
        self._steps_stale = True
        self._announce_status()

    def _announce_status(self) -> None:
        if not self._status_timer.isActive():
            self._status_timer.start()

    def _started(self, node: str) -> None:
        self.at_work = {node: Progress()}
        self.node_started.emit(node)
        self._announce_status()

    def _progressed(self, node: str, progress: Progress) -> None:
        self.at_work = {node: progress}
        self.progressed.emit(node, progress)
        self._announce_status()

    def _fresh_key(self, node: str) -> str:
        self._steps_stale = True
        return self.steps[node].key if node in self.steps else ""

    def _finished(
        self, graph: Graph, is_draft: bool, node: str, result: NodeResult, learned: Memory
    ) -> None:
        self.at_work = {}
        self.stream.memory.update(learned)
        if result.key and not result.error and self.must_ask(graph[node]):
            self.servers.add(graph[node].settings.connects_to())
            self.code_files.update(graph.code_files([node]))
        if learned.fitted and is_model(graph[node].kind):
            self.has_unsaved_models = True
            self.saved_changed.emit()
        # A dialog's draft that is tried and dropped must not leave the node looking out of date.
        if result.key and not (is_draft and result.key != self._fresh_key(node)):
            self.results[node] = result
        if result.trace:
            logging.error(result.trace)
        self._outdate_steps()

    def _announce(
        self, graph: Graph, ends: set[str], node: str, result: NodeResult, _learned: Memory
    ) -> None:
        if result.report is not None:
            self.keep_run(output := Output(node, graph, result.report, result.key))
            self.reported.emit(output)
        elif is_model(graph[node].kind) and result.key and not result.error:
            # Clusters and rules are themselves the result, whatever follows them.
            state = self.steps[node].state if node in self.steps else None
            if node in ends or (state and not is_supervised(graph[node], state)):
                self.modelled.emit(node, result.key)
        if result.error:
            self.failed.emit(headed(graph.distinct_label(node), result.error))

    def _job_ended(self, job: Job) -> None:
        # A job that is cancelled while it waits ends before the one that is at work.
        if job is self._jobs[0]:
            self.at_work = {}
        self._jobs.remove(job)
        self._announce_status()

    def _run_ended(self, job: Job) -> None:
        self._runs.remove(job)
        self.was_stopped |= job.cancel_asked
        self.running_changed.emit(self.is_running)


class _Edit(QUndoCommand):
    def __init__(
        self,
        text: str,
        show: Callable[[Graph, bool], None],
        before: Graph,
        after: Graph,
        merge: str,
    ) -> None:
        super().__init__(text)
        self._show, self._before, self._after, self._merge = show, before, after, merge
        self._was_undone = False

    def redo(self) -> None:
        self._show(self._after, self._was_undone)

    def undo(self) -> None:
        self._was_undone = True
        self._show(self._before, True)

    def id(self) -> int:
        return 1 if self._merge else -1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, _Edit) or other._merge != self._merge:
            return False
        self._after = other._after
        return True
