"""Every node, report, save, score and export, on small, large and wide tables, in CPU seconds.

There is no peer here: it finds what is slow because nobody timed it. Each piece of work is also
timed on a quarter of the rows (or of the fields), and fails if it grows much faster than that.
Work is cut off at a limit, which is listed but is no failure, since training may take long.
With --slow, tables and limit are ten times as large, which needs hours and much memory.
"""

import gc
import multiprocessing
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sklearn.ensemble  # noqa: F401  (once, and not in each node's process)
from measure import Figure, Options, Unavailable, call

from ponkan.nodes.modeling.nugget import nugget_settings
from ponkan.streams import Stream
from ponkan.streams.cache import Cache
from ponkan.streams.context import Context
from ponkan.streams.errors import StreamError
from ponkan.streams.node import is_model
from ponkan.streams.registry import node_types
from ponkan.streams.reports.blocks import Report
from ponkan.streams.reports.html import as_page
from ponkan.streams.reports.json import as_json
from ponkan.streams.reports.terminal import as_text
from ponkan.streams.results import Outcome, Results

# Rows and fields.
SHAPES = {"small": (200, 12), "large": (1_000_000, 12), "wide": (1000, 2000)}
LIMIT = 4.0
WORTH_LISTING = 0.3
MOST_GROWTH = 2  # times the input's own, which leaves room for sorting and the processor's cache
ABOVE = "partition"
QUICK_NET = {"max_cycles": 1}
SETTINGS: dict[str, dict[str, Any]] = {
    "select": {"condition": "real0 > @GLOBAL_MEAN(real0) or set2 = 'kind 1'"},
    "derive": {"name": "rate", "formula": "real0 / (whole1 + 1)"},
    "filter": {"drop": ["set2"], "rename": {"real0": "first"}},
    "reclassify": {"field": "set2", "values": {"kind 1": "other"}},
    "sort": {"by": [{"field": "set2"}, {"field": "name", "order": "descending"}]},
    "merge": {"keys": ["name"]},
    "partition": {"name": "Second"},
    "neural_net": QUICK_NET,
}

Timings = dict[str, tuple[float, str]]
Work = tuple[str, Callable[[], object]]


class OverLimit(BaseException):
    """No `Exception`, which the runner would take for a node's failure."""


def mixed_table(rows: int, fields: int) -> pd.DataFrame:
    """Numbers, sets, flags and dates, some with gaps; an identifier; and two possible targets."""
    random = np.random.default_rng(rows + fields)

    def words(*values: str) -> pd.Series:
        return pd.Series(pd.array(values, "str").take(random.integers(len(values), size=rows)))

    def days() -> pd.Series:
        return pd.Series(random.integers(15_000, 20_000, rows).astype("M8[D]").astype("M8[us]"))

    kinds = [
        ("real", lambda: pd.Series(random.normal(size=rows))),
        ("whole", lambda: pd.Series(random.poisson(30, rows))),
        ("set", lambda: words(*(f"kind {n}" for n in range(7)))),
        ("flag", lambda: words("是", "否")),
        ("gappy", lambda: pd.Series(random.lognormal(size=rows).round(2))),
        ("date", days),
    ]
    columns = {}
    for at in range(fields - 3):
        kind, make = kinds[at % len(kinds)]
        columns[f"{kind}{at}"] = make().mask(random.random(rows) < 0.05) if at % 6 == 4 else make()
    amount = columns["real0"] * columns["whole1"] / 30 + (columns["set2"] == "kind 1")
    noise = random.normal(size=(2, rows))
    ends = {
        "name": "row " + pd.Series(random.permutation(rows)).astype("str"),
        "amount": amount + noise[0],
        "outcome": pd.Series(np.where(amount + noise[1] > 0, "yes", "no")),
    }
    return pd.DataFrame(columns | ends)


class Bench:
    """Source → Type → Partition on one table, already run, below which each node is tried."""

    def __init__(self, rows: int, fields: int, folder: Path) -> None:
        self.table, self.folder = mixed_table(rows, fields), folder / f"{rows}x{fields}"
        self.folder.mkdir(exist_ok=True)
        self.file = self.folder / "table.parquet"
        self.table.to_parquet(self.file)
        self.bases: dict[tuple[str, bool], Stream] = {}

    def base(self, target: str, scored: bool) -> tuple[Stream, Cache]:
        if (target, scored) not in self.bases:
            self.bases[target, scored] = base = Stream()
            base.add("source", id="source", path=self.file)
            base.add("type", id="type", after="source", fields={target: {"role": "target"}})
            base.add("partition", id=ABOVE, after="type")
            if scored:
                base.add("neural_net", id="net", after=ABOVE, **QUICK_NET)
            base.run()
        base = self.bases[target, scored]
        return Stream(base.graph, base.memory), base.cache

    def settings(self, type_id: str) -> dict[str, Any]:
        def named(*kinds: str) -> list[str]:
            return [name for name in self.table if name.startswith(kinds)]

        database = {"path": self.folder / "table.db", "table": "rows"}
        typed_in = [list(map(str, row)) for row in self.table[:20].to_numpy()]
        means = {name: {"mean": True, "median": True} for name in named("real")}
        return {
            **SETTINGS,
            "source": {"path": self.file},
            "frame": {"data": self.table},
            "user_input": {"table": [list(self.table), *typed_in]},
            "database": database,
            "database_export": database | {"if_exists": "replace"},
            "export": {"path": self.folder / "out.csv"},
            "filler": {"fields": named("gappy"), "method": "mean"},
            "binning": {"fields": named("real"), "method": "tiles"},
            "set_to_flag": {"fields": named("set")},
            "aggregate": {"by": ["set2", "whole1"], "summaries": means},
        }.get(type_id, {})

    def work(self, type_id: str) -> Iterator[Work]:
        """Everything that can be done with a node. Each piece needs those before it."""
        kind, settings = node_types()[type_id], self.settings(type_id)
        scored = type_id in ("analysis", "evaluation", "nugget")
        stream, cache = self.base("amount" if type_id == "regression" else "outcome", scored)
        if type_id == "nugget":
            settings = nugget_settings(stream.graph["net"], stream.plan()["net"])
        above = ["net" if scored else ABOVE, "type"][: kind.min_inputs]
        stream.add(type_id, id="it", after=above, **settings)
        stream.cache = _Borrowed(cache)
        made: dict[str, Any] = {}
        yield "run", lambda: made.update(run=stream.run("it"))
        outcomes, step = made["run"].outcomes, stream.plan()["it"]
        if step.fitted and above:
            inputs, node = [outcomes[id].output for id in above], stream.graph["it"]
            yield "apply", partial(kind.apply, node.settings, inputs, step.fitted.state, Context())
        yield "describe", lambda: made.update(report=stream.describe("it"))
        if isinstance(report := made["report"] or outcomes["it"].output, Report):
            yield "text", partial(as_text, report)
            yield "HTML", partial(as_page, "", [report])
            yield "JSON", partial(as_json, Results(stream.graph, {"it": Outcome(output=report)}))
        if is_model(kind):
            yield "save", partial(stream.save, self.folder / "it.ponkan")
            yield "open", lambda: Stream.load(self.folder / "it.ponkan").plan()
        if type_id in ("neural_net", "logistic", "decision_tree"):
            yield "score", partial(stream.score, self.file, self.folder / "scored.parquet")
            for ending in ("pmml", "py", "xlsx")[: 3 if type_id == "neural_net" else 2]:
                yield f"export .{ending}", partial(stream.export, self.folder / f"it.{ending}")


class _Borrowed(Cache):
    """Reads what is above the node from a shared cache, and keeps nothing."""

    def __init__(self, shared: Cache) -> None:
        self.get = shared.get

    def put(self, key: str, outcome: Outcome) -> None:
        pass


def _cut_off(*_signal: object) -> None:
    raise OverLimit


def timings(bench: Bench, type_id: str, limit: float) -> Timings:
    """For each piece of work, its CPU seconds and why it did not finish, if it did not."""
    found = {}
    with suppress(OverLimit):
        for name, work in bench.work(type_id):
            gc.collect()
            gc.freeze()  # or one piece of work would pay for sweeping up after all the others
            signal.setitimer(signal.ITIMER_PROF, limit)
            try:
                found[name] = call(work).cpu_seconds, ""
            except OverLimit:
                found[name] = limit, "cut off"
            except StreamError as error:
                found[name] = 0, f"refused: {error}"
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
            if found[name][1] and name in ("run", "describe", "save"):
                break
    return found


def apart(work: Callable[[], Any]) -> Any:
    """In a process of its own, since a library's fit that is cut off runs on in its thread."""
    forking = multiprocessing.get_context("fork")
    answers, answer = forking.Pipe(duplex=False)
    child = forking.Process(target=lambda: answer.send(work()))
    child.start()
    answer.close()
    try:
        return answers.recv()
    finally:
        child.kill()
        child.join()


def figures(shape: str, type_ids: list[str], folder: Path, times: int = 1) -> Iterator[Figure]:
    signal.signal(signal.SIGPROF, _cut_off)
    rows, fields = SHAPES[shape]
    sizes = [
        (rows, fields * times // part) if shape == "wide" else (rows * times // part, fields)
        for part in (4, 1)
    ]
    quarter, whole = (Bench(*size, folder) for size in sizes)
    for bench in (quarter, whole):
        for target, scored in (("outcome", False), ("outcome", True), ("amount", False)):
            bench.base(target, scored)

    def both(type_id: str) -> tuple[Timings, Timings]:
        # The first time also pays for imports and compiling.
        before = timings(quarter, type_id, LIMIT * times * (10 if shape == "small" else 1))
        return before, before if before["run"][1] else timings(whole, type_id, LIMIT * times)

    for type_id in type_ids:
        before, after = apart(partial(both, type_id))
        for name, (seconds, remark) in after.items():
            if seconds < WORTH_LISTING and not remark:
                continue
            case, earlier = f"{shape}, {type_id}, {name}", before.get(name, (0, ""))[0]
            yield Figure(
                case, seconds, remark=remark + (" on a quarter" if after is before else "")
            )
            if shape != "small" and earlier and (growth := seconds / earlier / 4) > MOST_GROWTH:
                yield Figure(f"{case}, growth over the input's", growth, MOST_GROWTH)


def benchmark(options: Options) -> Iterator[Figure]:
    if not hasattr(signal, "setitimer"):
        raise Unavailable("Windows has no timer of CPU time to cut work off with")
    # The database is read after it has been written.
    type_ids = sorted(node_types(), key=lambda type_id: type_id == "database")
    for shape in SHAPES:
        yield from figures(shape, type_ids, options.scratch, 10 if options.slow else 1)
