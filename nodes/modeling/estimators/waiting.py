"""Long training: refusing it beforehand, and staying open to Ctrl+C while it lasts."""

from __future__ import annotations

import atexit
import os
import sys
import threading
from functools import cache
from typing import Any

from ponkan.nodes.cores import core_count
from ponkan.nodes.modeling.estimators.task import Task
from ponkan.streams.context import Context
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.settings import Settings, setting

_LONGEST_SECONDS = 15 * 60
_INTERRUPTED = 130  # the shell's status for Ctrl+C
_FEWEST_CELLS_FOR_THREADS = 100_000


class SizeSettings(Settings):
    max_rows: int = setting(
        0,
        N_("Most training rows"),
        N_("Learn from a random sample of this many rows, which is quicker. 0 takes them all."),
        ge=0,
    )
    allow_long: bool = setting(
        False,
        N_("Allow a long run"),
        N_("Start even if it is likely to take more than a quarter of an hour."),
        expert=True,
    )

    def rows_used(self, rows: int) -> int:
        return min(rows, self.max_rows or rows)


def refuse_long_run(settings: SizeSettings, rows: int, seconds: float) -> None:
    """`seconds` comes from a count of operations, so that every machine decides alike."""
    if seconds <= _LONGEST_SECONDS or settings.allow_long:
        return
    time = (
        _("{count:hour|hours}", count=round(seconds / 3600))
        if seconds > 5400
        else _("{count:minute|minutes}", count=round(seconds / 300) * 5)
    )
    raise StreamError(
        _(
            "On {count:row|rows} this model may take about {time}, so it was not started. Lower "
            "“Most training rows” (max_rows) to 20,000 or so, use Gradient Boosting, or turn on "
            "“Allow a long run” (allow_long).",
            count=rows,
            time=time,
        )
    )


def sampled(settings: SizeSettings, task: Task, context: Context) -> Task:
    sample = task.sample(settings.rows_used(len(task)))
    if len(sample) < len(task):
        text = N_("Learned from a random sample of {count} of the {total} training rows.")
        context.note(text, count=len(sample), total=len(task))
    return sample


def threads_for(task: Task) -> int:
    """On a small table, threads would only wait for each other."""
    return 1 if task.units.size < _FEWEST_CELLS_FOR_THREADS else core_count()


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def limited_threads(task: Task) -> Any:
    """A context for a scikit-learn call, made after the library is imported."""
    return _thread_pools().limit(limits=1 if threads_for(task) == 1 else None)


def fitted(estimator: Any, task: Task, context: Context) -> Any:
    """Fits in a thread, since Python sees Ctrl+C only between its own instructions.

    The library cannot be told to stop. Giving up on the thread at Stop would leave it running, so
    this waits, and the desktop ends the whole worker instead.
    """
    failures: list[Exception] = []
    done = threading.Event()

    def fit() -> None:
        try:
            estimator.fit(*task.examples)
        except Exception as error:
            failures.append(error)
        finally:
            done.set()

    context.check()
    with limited_threads(task):
        try:
            threading.Thread(target=fit, daemon=True).start()
            while not done.wait(0.1):  # Windows interrupts no wait without a time limit
                pass
        except KeyboardInterrupt:
            atexit.register(_leave_at_once_unless, done)
            raise
    if failures:
        raise failures[0]
    context.check()
    return estimator


def _leave_at_once_unless(done: threading.Event) -> None:
    """Python's orderly shutdown would pull the libraries from under a running fit, and crash."""
    if not done.is_set():
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(_INTERRUPTED)
