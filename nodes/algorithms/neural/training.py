"""Cycles, stopping rules and keeping the best weights, for any learner."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ponkan.nodes.algorithms.neural.blocks import Feed
from ponkan.nodes.algorithms.neural.layout import Integers
from ponkan.nodes.algorithms.neural.learners import Learner
from ponkan.nodes.algorithms.neural.network import ClassScores, Matrix, Network
from ponkan.streams.cores import core_count

Reason = Literal["cycles", "persistence", "error", "weight_change", "time", "stopped"]

_WATCH_SECONDS = 0.1
_WEIGHTS_PER_SLICE = 30_000_000  # weights visited in one kernel call: some tens of milliseconds
_RECORD_COST = 500  # what a record costs apart from its weights, counted in weights
_BLOWN_UP = 1e6  # no network that works on scaled values has a weight or an error this large


class DivergedError(ArithmeticError):
    """The weights grew without bound."""

    def __init__(self, cycle: int) -> None:
        super().__init__(f"Training diverged in cycle {cycle}.")
        self.cycle = cycle


@dataclass(frozen=True)
class Stopping:
    """When to stop. Zero turns a rule off, except `max_cycles`."""

    max_cycles: int
    persistence: int = 0
    min_error: float = 0.0
    min_weight_change: float = 0.0
    max_seconds: float = 0.0
    min_gain: float = 0.0  # the share by which the error must fall to renew persistence


@dataclass(frozen=True)
class Progress:
    """The first unfinished net's last whole cycle. Errors are means over records, or NaN."""

    net: int
    nets: int
    cycle: int
    fraction: float | None  # None where the number of stages is not known
    first_errors: Sequence[tuple[float, float]]  # each stage's first net; it keeps growing


Watcher = Callable[[Progress], bool | None]
"""Called on the caller's thread. It returns True to stop and keep the best, or raises."""


@dataclass(frozen=True, eq=False)
class History:
    """How one net trained. `errors` has a row a cycle: training, and held-back or NaN."""

    errors: Matrix
    kept_cycle: int
    reason: Reason
    training_rows: int
    held_back: Integers
    used: dict[str, Any]  # hyperparameters, whether given or chosen

    @property
    def held_back_rows(self) -> int:
        return len(self.held_back)


@dataclass(frozen=True)
class Trial:
    """A net that a method tried on its way to the model."""

    sizes: tuple[int, ...]
    cycles: int
    error: float
    chosen: bool


@dataclass(frozen=True, eq=False)
class Trained:
    """What a method returns: the network, and how each net in it trained."""

    network: Network
    histories: tuple[History, ...]
    trials: tuple[Trial, ...] = ()
    class_scores: ClassScores | None = None


class _InterruptedError(Exception):
    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class Run:
    """One net's training, and afterwards its record.

    A cycle learns from blocks: those of a long table, or else the one that `rows` are.
    """

    def __init__(
        self,
        learner: Learner,
        rows: Integers,
        held_back: Integers,
        stopping: Stopping,
        shuffle: np.random.Generator | None,
        before_cycle: Callable[[int], None] | None = None,
    ) -> None:
        self.learner, self.rows, self.held_back = learner, learner.lessons(rows), held_back
        self._feed = Feed(learner.dataset, held_back, shuffle) if learner.dataset.whole else None
        self.stopping, self.shuffle = stopping, shuffle
        self._before_cycle = before_cycle  # is told how many cycles have run
        self.errors: list[tuple[float, float]] = []  # training and held-back, for each cycle
        self.reason: Reason | None = None
        self.kept_cycle = 0
        self._keeps_best = bool(len(held_back) or stopping.persistence)
        self._best = learner.weights.copy()
        self._best_error = self._error_to_beat = math.inf
        self._last_gain = 0
        records = _WEIGHTS_PER_SLICE // (len(learner.weights) + _RECORD_COST)
        self._slice = max(1, records // learner.batch) * learner.batch

    def network(self) -> Network:
        return self.learner.space.network(self._best)

    @property
    def error(self) -> float:
        """The kept cycle's error, by which nets are compared: on the held-back rows, if any."""
        if not self.kept_cycle:
            return math.inf
        return self.errors[self.kept_cycle - 1][bool(len(self.held_back))]

    def history(self) -> History:
        errors, reason = np.array(self.errors).reshape(-1, 2), self.reason or "stopped"
        rows = int(np.count_nonzero(np.bincount(self.rows)))  # a heavy row may come several times
        rows = self._feed.rows_seen if self._feed else rows
        limits = {"max_cycles": self.stopping.max_cycles, "persistence": self.stopping.persistence}
        used = self.learner.used | limits
        return History(errors, self.kept_cycle, reason, rows, self.held_back, used)

    def train(self, interruption: Callable[[], Reason | None]) -> None:
        try:
            while self.reason is None:
                self.reason = self._cycle(interruption)
        except _InterruptedError as interrupted:
            self.reason = interrupted.reason
        if not (self._keeps_best and self.errors):
            self._best, self.kept_cycle = self.learner.weights, len(self.errors)
        if not np.abs(self._best).max() < _BLOWN_UP:
            raise DivergedError(len(self.errors))

    def begin_cycle(self, cycles_done: int) -> None:
        """Set the cycle's learning rate, and put `rows` in its order."""
        if self._before_cycle:
            self._before_cycle(cycles_done)
        if self.shuffle is not None:
            self.shuffle.shuffle(self.rows)

    def mean_error(self, rows: Integers) -> float:
        return self._mean([(self.learner, rows)], False, lambda: None)

    def _blocks(self) -> Iterator[tuple[Learner, Integers]]:
        """The cycle's blocks: the learner on each, and its rows in the order to present them."""
        if self._feed is None:
            yield self.learner, self.rows
            return
        for learner in map(self.learner.on, self._feed.cycle()):
            rows = learner.lessons(np.arange(len(learner.dataset)))
            yield learner, rows if self.shuffle is None else self.shuffle.permutation(rows)

    def _cycle(self, interruption: Callable[[], Reason | None]) -> Reason | None:
        learner, rules = self.learner, self.stopping
        before = learner.weights.copy() if rules.min_weight_change else None
        self.begin_cycle(len(self.errors))
        training = judged = self._mean(self._blocks(), True, interruption)
        held_back = math.nan
        if len(self.held_back):
            held_back = judged = self._mean([(learner, self.held_back)], False, interruption)
        elif self._keeps_best:
            # The errors met while learning belong to weights that have since moved on.
            training = judged = self._mean([(learner, self.rows)], False, interruption)
        cycle = len(self.errors) + 1
        if not (training < _BLOWN_UP and judged < _BLOWN_UP):
            raise DivergedError(cycle)
        self.errors.append((training, held_back))

        if self._keeps_best and judged < self._best_error:
            self._best[:], self._best_error, self.kept_cycle = learner.weights, judged, cycle
        if judged < self._error_to_beat:
            self._error_to_beat, self._last_gain = judged * (1 - rules.min_gain), cycle

        if rules.min_error and training < rules.min_error:
            return "error"
        if before is not None and np.abs(learner.weights - before).max() < rules.min_weight_change:
            return "weight_change"
        if rules.persistence and cycle - self._last_gain >= rules.persistence:
            return "persistence"
        return "cycles" if cycle >= rules.max_cycles else None

    def _mean(
        self,
        blocks: Iterable[tuple[Learner, Integers]],
        learn: bool,
        interruption: Callable[[], Reason | None],
    ) -> float:
        error = weight = 0.0
        for learner, rows in blocks:
            present = learner.learn if learn else learner.error
            for start in range(0, len(rows), self._slice):
                # A net always learns from one slice, so that none is left at its random start.
                if (start or weight or self.errors) and (reason := interruption()):
                    raise _InterruptedError(reason)
                error += present(rows[start : start + self._slice])
            weight += float(learner.case_weights[rows].sum(dtype=np.float64))
        return error / weight


class Trainer:
    """Trains a method's nets, stage by stage, under one time limit and one Stop."""

    def __init__(self, watch: Watcher | None = None, threads: int | None = None) -> None:
        self._watch, self._threads = watch, threads or core_count()
        self._stop = threading.Event()
        self._deadline: float | None = None
        self._earlier_errors: list[tuple[float, float]] = []

    def interruption(self) -> Reason | None:
        if self._stop.is_set():
            return "stopped"
        return "time" if self._deadline and time.monotonic() > self._deadline else None

    def check(self) -> Reason | None:
        """Let the watcher stop or cancel a method's own work between stages."""
        self._report(Progress(1, 1, 0, None, self._earlier_errors))
        return self.interruption()

    def train(self, runs: Sequence[Run], last: bool = True) -> None:
        """Train independent nets side by side. The number of threads changes no result."""
        if self._deadline is None:
            # Loading or compiling the kernel must not count against a time limit.
            runs[0].learner.error(runs[0].rows[:0])
            self._deadline = time.monotonic() + (runs[0].stopping.max_seconds or math.inf)
        with ThreadPoolExecutor(self._threads) as pool:
            try:
                pending = {pool.submit(run.train, self.interruption) for run in runs}
                while pending:
                    done, pending = wait(pending, _WATCH_SECONDS, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
                    self._report(self._progress(runs, last))
            except BaseException:
                self._stop.set()
                raise
        self._earlier_errors = self._earlier_errors + runs[0].errors

    def _report(self, progress: Progress) -> None:
        if self._watch and self._watch(progress):
            self._stop.set()

    def _progress(self, runs: Sequence[Run], last: bool) -> Progress:
        index = next((index for index, run in enumerate(runs) if run.reason is None), len(runs) - 1)
        cycle, earlier = len(runs[index].errors), self._earlier_errors
        done = sum(1 if run.reason else len(run.errors) / run.stopping.max_cycles for run in runs)
        fraction = done / len(runs) if last else None
        curve = earlier + runs[0].errors if earlier else runs[0].errors
        return Progress(index + 1, len(runs), len(earlier) + cycle, fraction, curve)
