"""The survey's streams through the ponkan command, beside a script that does the same by hand.

Times run from the command to its exit, so both sides start Python, import and read the table.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from measure import PONKAN, CommandFailed, Cost, Figure, Options, command
from surveyed.cases import BELOW_A_NET, NODE, Bench, cases, model_formats, type_of
from surveyed.peers import peer_of
from surveyed.tables import shapes
from surveyed.verdicts import Timing, Verdicts, peer_limit

from ponkan.streams.errors import StreamError
from ponkan.streams.node import is_model

FOLDER = Path(__file__).resolve().parent


def timings(shape: str, bench: Bench, case: str, limit: float) -> Iterator[Timing]:
    def ponkan(*arguments: str | Path) -> Cost:
        try:
            return command(PONKAN, *arguments, limit=limit)
        except CommandFailed as failure:
            return Cost(0, 0, remark=f"refused: {failure.errors.strip().splitlines()[-1]}")

    try:
        bench.write_input(case)
    except StreamError as error:
        yield Timing(shape, f"{case}, run", Cost(0, 0, remark=f"no such file: {error}"))
        return
    stream, file = bench.stream(case), bench.folder / "it.ponkan"
    stream.save(file)
    kind = stream.graph[NODE].kind
    options: list[str | Path] = ["--save"] if is_model(kind) else []
    if kind.category == "graphs" and case != "evaluation":
        options += ["--report", bench.folder / "report.html"]  # as the peer draws its graph
    ours = ponkan("run", file, *options)
    has_peer = peer_of(case) and case not in BELOW_A_NET and not ours.remark
    theirs = by_hand(bench, case, min(limit, peer_limit(ours))) if has_peer else None
    yield Timing(shape, f"{case}, run", ours, theirs)

    if is_model(kind) and not ours.remark:
        scored = bench.folder / "scored.parquet"
        yield Timing(shape, f"{case}, score", ponkan("score", file, bench.file, "-o", scored))
        for ending in model_formats(case):
            cost = ponkan("export", file, "-o", bench.folder / f"it.{ending}")
            yield Timing(shape, f"{case}, export .{ending}", cost)


def by_hand(bench: Bench, case: str, limit: float) -> Cost | None:
    start = bench.folder if type_of(case) in ("source", "database") else bench.file
    paths = os.pathsep.join([str(FOLDER), *os.environ.get("PYTHONPATH", "").split(os.pathsep)])
    try:
        with patch.dict(os.environ, PYTHONPATH=paths):
            return command(sys.executable, "-m", "surveyed.peers", case, start, limit=limit)
    except CommandFailed as failure:
        if "ModuleNotFoundError" not in failure.errors:
            raise
        return None


def benchmark(options: Options) -> Iterator[Figure]:
    verdicts = Verdicts()
    for shape, size in shapes(options).items():
        bench = Bench(*size, options.scratch)
        # A DataFrame is given only in Python.
        for case in (case for case in cases(options) if case != "frame"):
            for timing in timings(shape, bench, case, options.limit):
                yield from verdicts.on(timing)
        yield from verdicts.summary(shape)
