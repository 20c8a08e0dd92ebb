"""The window's end of the worker process. Nothing here ever waits for it."""

from __future__ import annotations

import logging
import multiprocessing
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from queue import SimpleQueue
from typing import Any, Literal

from PySide6.QtCore import QObject, QTimer, Signal

from ponkan.desktop.worker.passwords import Passwords
from ponkan.desktop.worker.server import serve
from ponkan.desktop.worker.session import Snapshot, StateName
from ponkan.streams.engine.stream import Stream
from ponkan.streams.language import _, current_language

_PATIENCE_MS = 400
Lane = Literal["stream", "query", "background", "files"]
_PAUSE_MS = 250


class Job(QObject):
    """One call in the worker. It emits `done`, `failed` or `cancelled`, and then `ended`."""

    started = Signal(str)  # node id
    progressed = Signal(str, object)  # node id, Progress
    finished = Signal(str, object, object)  # node id, NodeResult, what was learned as a Memory
    # A Destination, and a function to call with yes or no, for which the job waits.
    asked_to_replace = Signal(object, object)
    asked_to_run = Signal(object, object)  # likewise, with a Code
    done = Signal(object)  # the function's result
    failed = Signal(str)  # the message
    cancelled = Signal()
    ended = Signal()

    def __init__(
        self, number: int, lane: Lane, function: Callable[..., Any], arguments: tuple[Any, ...]
    ) -> None:
        super().__init__()
        self.number = number
        self.call = (lane, function, arguments)
        self.active = True
        self.cancel_asked = False


class Worker(QObject):
    """Starts on first use, or on `start`, and again after it has died or been killed."""

    _received = Signal(object, object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._process: Any = None
        self._outbox: SimpleQueue[Any] = SimpleQueue()
        self._jobs: dict[int, Job] = {}
        # Jobs of the stream lane go one at a time, so that each knows what the last one learned
        # and a Stop that kills the worker loses none of those that wait.
        self._waiting: deque[Job] = deque()
        self._numbers = count()
        self._states_sent: set[StateName] = set()
        self._is_to_forget = False
        self.passwords = Passwords(self)
        self._received.connect(self._dispatch)

    @property
    def process_id(self) -> int | None:
        return self._process.pid if self._process else None

    @property
    def is_idle(self) -> bool:
        return not self._jobs and not self._waiting

    def start(self) -> None:
        if self._process is not None:
            return
        spawning = multiprocessing.get_context("spawn")
        ours, theirs = spawning.Pipe()
        self._process = spawning.Process(target=serve, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()
        self._outbox = SimpleQueue()
        threading.Thread(
            target=_write, args=(ours, self._outbox, self._process), daemon=True
        ).start()
        threading.Thread(target=self._read, args=(ours, self._process), daemon=True).start()

    def submit(self, function: Callable[..., Any], *arguments: Any, lane: Lane = "query") -> Job:
        """Call `function(session, *arguments)` in the worker; its module must not import Qt.

        A Stream arrives with its models and the cache. Jobs that run nodes take the "stream" lane.
        """
        job = Job(next(self._numbers), lane, function, arguments)
        if lane == "stream":
            self._waiting.append(job)
            self._send_next()
        else:
            self._send(job)
        return job

    def cancel(self, job: Job, force: bool = False) -> None:
        """Ask a job to stop. With `force`, kill the worker if it does not do so promptly."""
        if job in self._waiting:
            job.cancel_asked = True
            self._waiting.remove(job)
            QTimer.singleShot(0, self, lambda: _end(job, "cancelled"))
        elif job.number in self._jobs:
            job.cancel_asked = True
            self._outbox.put(("cancel", job.number))
            if force:
                QTimer.singleShot(_PATIENCE_MS, self, lambda: self._replace_if_active(job))

    def enough(self, job: Job) -> None:
        """Have the model in training stop and keep its best."""
        self._outbox.put(("enough", job.number))

    def forget(self) -> None:
        """Free the worker's models once it is idle. Streams that are open send theirs again."""
        self._is_to_forget = True
        self._send_next()

    def close(self) -> None:
        for job in [*self._waiting, *self._jobs.values()]:
            self.cancel(job)
        self._abandon()

    def _send_next(self) -> None:
        if self._is_to_forget and self._states_sent and not self._jobs:
            self._outbox.put(("forget", None))
            self._is_to_forget, self._states_sent = False, set()
        if self._waiting and all(job.call[0] != "stream" for job in self._jobs.values()):
            self._send(self._waiting.popleft())

    def _send(self, job: Job) -> None:
        self.start()
        self._jobs[job.number] = job
        lane, function, arguments = job.call
        sent = tuple(self._snapshot(a) if isinstance(a, Stream) else a for a in arguments)
        self._outbox.put(("start", job.number, current_language(), lane, function, sent))

    def _snapshot(self, stream: Stream) -> Snapshot:
        states = {(key, fitted.digest): fitted for key, fitted in stream.memory.fitted.items()}
        unsent = {name: None if name in self._states_sent else s for name, s in states.items()}
        self._states_sent |= states.keys()
        memory = stream.memory
        return Snapshot(stream.graph, unsent, dict(memory.fingerprints), dict(memory.latest))

    def _read(self, connection: Any, process: Any) -> None:
        # RuntimeError: the window has gone while this thread was waiting.
        with suppress(RuntimeError):
            try:
                with suppress(EOFError, OSError):
                    while True:
                        self._received.emit(process, connection.recv())
            finally:
                self._received.emit(process, None)

    def _dispatch(self, process: Any, event: tuple[Any, ...] | None) -> None:
        if process is not self._process:
            return
        if event is None:
            self._abandon()
            self._send_next()
            return
        number, name, *details = event
        if name == "finished":
            self._states_sent |= {(key, new.digest) for key, new in details[2].fitted.items()}
        if name == "failed" and (trace := details.pop()):
            logging.error(trace)
        if name in ("done", "failed", "cancelled"):
            _end(self._jobs.pop(number), name, *details)
            self._send_next()
        elif name == "asked_password":
            server, was_wrong = details
            answer = partial(_answer, self._outbox, number)
            self.passwords.ask(server, was_wrong, answer, self._jobs[number].ended)
        elif name in ("asked_to_replace", "asked_to_run"):
            answer = partial(_answer, self._outbox, number)
            getattr(self._jobs[number], name).emit(*details, answer)
        else:
            getattr(self._jobs[number], name).emit(*details)

    def _replace_if_active(self, job: Job) -> None:
        if job.active:
            innocent = [other for other in self._jobs.values() if not other.cancel_asked]
            for other in innocent:
                del self._jobs[other.number]
            self._abandon()
            self.start()
            for other in innocent:
                self._send(other)
            self._send_next()

    def _abandon(self) -> None:
        process, jobs = self._process, self._jobs
        self._process, self._jobs, self._states_sent = None, {}, set()
        if process is not None:
            self._outbox.put(None)
            process.kill()
        lost = _(
            "The process that runs streams ended, perhaps for lack of memory. The stream is "
            "safe: run it again."
        )
        for job in jobs.values():
            _end(job, *(("cancelled",) if job.cancel_asked else ("failed", lost)))


def _answer(outbox: SimpleQueue[Any], job: int, answer: object) -> None:
    outbox.put(("answer", job, answer))


def _end(job: Job, how: str, *details: Any) -> None:
    job.active = False
    getattr(job, how).emit(*details)
    job.ended.emit()
    job.deleteLater()  # Python's collector cannot see what its connections hold.


def _write(connection: Any, outbox: SimpleQueue[Any], process: Any) -> None:
    """In a thread, because sending blocks while the worker is still starting."""
    try:
        with suppress(OSError):
            for message in iter(outbox.get, None):
                connection.send(message)
    finally:
        process.kill()  # A job that cannot be pickled must fail, not wait for ever.


class LatestJob(QObject):
    """Holds one job at a time. A new one cancels the last, whose end is then never heard."""

    asked = Signal()  # the pause is over, and the job has gone to the worker
    answered = Signal(object)
    failed = Signal(str)
    stopped = Signal()  # by someone else, such as the Stop button
    ended = Signal()  # in any way but by `stop`

    def __init__(self, worker: Worker, parent: QObject, lane: Lane = "query") -> None:
        super().__init__(parent)
        self._worker, self._lane = worker, lane
        self._call: tuple[Any, ...] = ()
        self._job: Job | None = None
        self._pause = QTimer(self, singleShot=True)
        self._pause.timeout.connect(self._submit)

    @property
    def is_running(self) -> bool:
        return self._job is not None and self._job.active

    def ask(
        self, function: Callable[..., Any], *arguments: Any, pause_ms: int | None = None
    ) -> None:
        """Submit a job after a pause, in which another may take its place.

        The usual pause waits for the user to stop typing, and so the first job has none.
        """
        self.stop()
        usual = _PAUSE_MS if self._call else 0
        self._pause.start(usual if pause_ms is None else pause_ms)
        self._call = (function, *arguments)

    def watch(self, job: Job) -> None:
        """Hold a job that has been submitted already."""
        self.stop()
        self._job = job
        job.done.connect(self._done)
        job.failed.connect(self._failed)
        job.cancelled.connect(self._cancelled)
        job.ended.connect(self._ended)

    def stop(self) -> None:
        self._pause.stop()
        if self._job and self._job.active:
            self._worker.cancel(self._job)
        self._job = None

    def _submit(self) -> None:
        self.watch(self._worker.submit(*self._call, lane=self._lane))
        self.asked.emit()

    def _done(self, answer: Any) -> None:
        if self.sender() is self._job:
            self.answered.emit(answer)

    def _failed(self, text: str) -> None:
        if self.sender() is self._job:
            self.failed.emit(text)

    def _cancelled(self) -> None:
        if self.sender() is self._job:
            self.stopped.emit()

    def _ended(self) -> None:
        if self.sender() is self._job:
            self._job = None
            self.ended.emit()
