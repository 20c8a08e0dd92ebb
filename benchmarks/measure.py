"""Timing and peak memory, shared by the benchmarks."""

import os
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

PONKAN = Path(sysconfig.get_path("scripts")) / "ponkan"
PEERS = Path(__file__).resolve().parent / "peers"


class Unavailable(Exception):
    """A benchmark's data or peer is not on this machine."""


@dataclass(frozen=True)
class Options:
    data: Path
    scratch: Path
    repeats: int
    slow: bool = False  # also run the peers that take minutes
    only: str = ""  # a pattern for the cases to run, where a benchmark has many

    def file(self, name: str) -> Path:
        """A public data file, such as "tables/adult.csv"."""
        if not (self.data / name).exists():
            raise Unavailable(f"{self.data / name} is missing; name its data folder with --data")
        return self.data / name


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int = 0  # 0 where it was not measured
    output: str = ""
    remark: str = ""

    def with_remark(self, remark: str) -> "Cost":
        return replace(self, remark=remark)


@dataclass(frozen=True)
class Comparison:
    case: str
    ours: Cost
    peer: str
    theirs: Cost
    goal: float  # how many times as fast Ponkan should be
    most_bytes: float = 0

    @property
    def ratio(self) -> float:
        return self.theirs.seconds / self.ours.seconds

    @property
    def met(self) -> bool:
        return self.ratio >= self.goal and not 0 < self.most_bytes < self.ours.peak_bytes


@dataclass(frozen=True)
class Figure:
    """A measure other than speed, where less is better."""

    case: str
    value: float
    most: float = float("inf")
    remark: str = ""

    @property
    def met(self) -> bool:
        return self.value <= self.most


def call(work: Callable[[], object]) -> Cost:
    """Time a function in this process."""
    start, cpu_start = time.perf_counter(), time.process_time()
    work()
    return Cost(time.perf_counter() - start, time.process_time() - cpu_start)


def command(*arguments: str | Path, limit: float | None = None) -> Cost:
    """Time a program to its exit, or end it at the limit. Windows gives no CPU time or peak memory.

    Linux starts a child's peak memory at its parent's size, so call this with no large data held.
    """
    # Start-up is timed with bytecode cached, as users have it.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(arguments, stdout=output, stderr=errors, env=environment)
        cpu_seconds, peak_bytes = float("nan"), 0
        ending = threading.Timer(limit or threading.TIMEOUT_MAX, process.kill)
        ending.daemon = True
        ending.start()
        if hasattr(os, "wait4"):
            _pid, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            cpu_seconds = usage.ru_utime + usage.ru_stime
            peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        process.wait()
        seconds = time.perf_counter() - start
        ending.cancel()
        if limit and seconds >= limit:
            raise TimeoutError
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise RuntimeError(f"{arguments} failed:\n{errors.read().decode(errors='replace')}")
        return Cost(seconds, cpu_seconds, peak_bytes, output.read().decode(errors="replace"))


def side_by_side(
    ours: Callable[[], Cost], theirs: Callable[[], Cost], repeats: int
) -> tuple[Cost, Cost]:
    """Each side's median. They take turns, after a round that only warms the caches."""

    def rested(side: Callable[[], Cost]) -> Cost:
        time.sleep(0.25)  # BLAS's threads spin on after a product, and would slow the other side
        return side()

    rounds = [(rested(ours), rested(theirs)) for _ in range(repeats + 1)][1:]
    one, other = (sorted(side, key=lambda cost: cost.seconds) for side in zip(*rounds, strict=True))
    return one[repeats // 2], other[repeats // 2]
