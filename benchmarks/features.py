"""CPU seconds for each feature, on a small and a large table, through each interface.

There is no peer: this finds the longest waits. `--only "large, python, c5"` picks cases by a
pattern. Python and the window's worker stay up from case to case, as they do for a user, so their
first case pays for loading. The worker also keeps the table that it has read.
"""

import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from multiprocessing import TimeoutError as PoolTimeout
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from measure import PONKAN, Figure, Options, Unavailable, call, command
from stall import own_window

from ponkan.desktop.worker import file_jobs, lesson_jobs, model_jobs
from ponkan.streams import Stream, StreamError

ROWS = {"small": 200, "large": 200_000}
LIMIT = 120  # seconds on the clock for one step
ESTIMATORS = {
    "classifier": ("NeuralNetClassifier", "left"),
    "regressor": ("NeuralNetRegressor", "spend"),
}
LACKING = {
    "python": ("mark", "report", "replay"),
    "command": (*ESTIMATORS, "step", "replay"),
    "window": tuple(ESTIMATORS),
}
STEPS = 20  # that are looked at in a step-through
MODELER = {"small": "loan-default/Stream1.str", "large": "life-expectancy/Stream1.str"}
NUMBERS = ["age", "income", "visits", "spend", "balance"]
COSTS = [{"actual": "yes", "predicted": "no", "cost": 5}]


@dataclass
class Case:
    nodes: list[tuple[str, dict]]  # below Source and Type
    job: str = "run"
    suffix: str = ""  # of the file that the job writes, with the stream trained and saved
    through_pmml: bool = False  # the model is exported first, and the stream is a Nugget of that


def node(kind, /, **settings):
    return Case([(kind, settings)])


def model(kind, job="run", suffix="", **settings):
    """With a Partition above and Analysis below."""
    return Case([("partition", {}), (kind, settings), ("analysis", {})], job, suffix)


def below(*kinds, **settings):
    """The last node, below a Partition and the others."""
    return Case([*((kind, {}) for kind in ("partition", *kinds[:-1])), (kinds[-1], settings)])


CLASSIFIERS = ["c5", "chaid", "quest", "decision_tree", "discriminant", "bayes_net", "scorecard"]
REASONED = ["logistic", "c5", "bayes_net", "boosting", "random_forest", "neural_net", "compare"]
STEPWISE = {"method": "stepwise", "p_enter": 0.3, "p_remove": 0.4}  # or 200 rows give no model
SUMS = {"spend": {"sum": True, "median": True}, "income": {"mean": True}}
BASKETS = {"layout": "transactions", "id_field": "customer_id", "item_field": "item"}
CASES = {
    "reading": Case([]),
    "partition": node("partition"),
    "partition by time": node("partition", time_field="day"),
    "simulate": node("simulate", fields=[{"name": name} for name in NUMBERS]),
    "aggregate": node("aggregate", by=["customer_id", "plan"], summaries=SUMS),
    "distinct": node("distinct", keep="composite", fields=["customer_id"]),
    "rfm": node("rfm", customer="customer_id", recency="day", monetary="spend"),
    "merge by condition": node("merge", condition="income >= low and income < high"),
    "derive count": node("derive", name="n", mode="count", reset_condition="visits = 0"),
    "derive state": node(
        "derive", name="n", mode="state", on_condition="age > 60", off_condition="age < 25"
    ),
    "clem windows": node("derive", name="n", formula="@MEAN(spend, @SINCE(visits = 0))"),
    "optimal bins": below("binning", method="optimal", fields=NUMBERS, target="left"),
    "set to flag": node("set_to_flag", fields=["item"], by=["customer_id"]),
    "restructure": node("restructure", fields=["item"], value_fields=["spend"]),
    "transpose": node(
        "transpose",
        method="rows_to_fields",
        by=["customer_id"],
        names_from="item",
        fields=["spend"],
    ),
    "history": node("history", fields=NUMBERS, by=["customer_id"]),
    "auto data prep": below("auto_prep"),
    "python node": below("python"),
    "fit distributions": node("fit_distributions", fields=NUMBERS),
    "plot": node("plot", x="age", y="spend", shape="plan", size="visits", panel="region"),
    "time plot": node("time_plot", x="day", fields=["spend", "income"]),
    "collection": node("collection", value="spend", by="age", colour="plan"),
    "pie": node("pie", field="item", value="spend"),
    "heat map": node("heat_map", x="region", y="item", value="spend"),
    "scatterplot matrix": node("scatter_matrix", fields=NUMBERS, colour="left"),
    **{kind: model(kind) for kind in [*CLASSIFIERS, "logistic"]},
    "c5 rules": model("c5", rules=True),
    "c5 boosted": model("c5", trials=10),
    "stepwise logistic": model("logistic", **STEPWISE),
    "stepwise regression": model("regression", **STEPWISE, target="spend"),
    "polynomial svm": model("svm", kernel="poly"),
    "ensemble": below("chaid", "discriminant", "ensemble"),
    "evaluation": below("logistic", "evaluation"),
    "costs": model("c5", costs=COSTS),
    "chosen cut-off": model("logistic", costs=COSTS, choose_cutoff=True),
    "split": Case([("type", {"fields": {"region": {"role": "split"}}}), *model("chaid").nodes]),
    **{kind: below(kind) for kind in ("twostep", "anomaly")},
    "clementine's k-means": below("kmeans", start="clementine", clusters=5),
    "factor analysis": below(
        "pca", inputs=NUMBERS, extraction="principal_axis", rotation="varimax"
    ),
    "sequence": node("sequence", id_field="customer_id", time_field="day", item_field="item"),
    "time series": Case(
        [
            ("aggregate", {"by": ["day"], "summaries": SUMS}),
            ("time_series", {"target": "spend_Sum", "time": "day"}),
        ]
    ),
    "scoring with drift": model("logistic", "score", ".csv"),
    **{f"export {to}": model("c5", "export", to) for to in (".sql", ".pmml")},
    **{f"export a net {to}": model("neural_net", "export", to) for to in (".py", ".xlsx", ".pmml")},
    "export boosted c5 .py": model("c5", "export", ".py", trials=10),
    "pmml import of neural_net": replace(below("neural_net"), through_pmml=True),
    "pmml import of c5": replace(below("c5"), through_pmml=True),
    "pmml import of boosted c5": replace(below("c5", trials=10), through_pmml=True),
    "pmml import of c5 rules": replace(below("c5", rules=True), through_pmml=True),
    "step through neural_net": replace(below("neural_net", method="bp"), job="step"),
    **{f"step through {kind}": replace(below(kind), job="replay") for kind in ("c5", "kmeans")},
    "step through association": replace(node("association", **BASKETS), job="replay"),
    "pack": model("logistic", "pack", ".ponkanz"),
    "mark": model("logistic", "mark", ".xlsx"),
    "word report": model("c5", "report", ".docx"),
    "modeler import": Case([], "import", ".ponkan"),
    **{f"reasons of {kind}": model(kind, "score", ".csv", reasons="top") for kind in REASONED},
    "neural_net": model("neural_net"),
    **{f"scikit-learn {job}": Case([], job) for job in ESTIMATORS},
    "compare": model("compare"),
}


def benchmark(options: Options) -> Iterator[Figure]:
    python, window = Python(), Window()
    interfaces = {"python": python.do, "command": by_command, "window": window.do}
    with own_window(options.scratch / "home"):
        for (size, rows), (name, case) in product(ROWS.items(), CASES.items()):
            data, path = options.scratch / f"{size}.csv", None
            if not data.exists():
                made_up(rows).to_csv(data, index=False)
            for interface, do in interfaces.items():
                title = f"{size}, {interface}, {name}"
                if case.job in LACKING[interface] or not re.search(options.only, title):
                    continue
                try:
                    path = path or python.call(prepared, name, size, options)
                    output = options.scratch / f"{title}{case.suffix}"
                    yield Figure(title, do(case.job, path, data, output))
                except (TimeoutError, RuntimeError, StreamError, Unavailable) as reason:
                    yield Figure(title, np.nan, remark=str(reason) or f"cut off at {LIMIT} s")


def made_up(rows: int) -> pd.DataFrame:
    """Five purchases for each customer, with gaps, a date and a set of up to 2,000 values."""
    random = np.random.default_rng(0)
    who = random.integers(0, rows // 5, rows)
    own = random.normal(size=(4, rows // 5))[:, who]
    day, town = random.integers(0, min(rows // 4, 1000), rows), who % (rows // 100)
    item = random.zipf(1.4, rows) % min(rows // 40, 30)
    table = pd.DataFrame(
        {
            "customer_id": who + 100_000,
            "day": np.datetime64("2021-01-01") + day,
            "age": (45 + 12 * own[0]).clip(18).round(),
            "income": np.exp(10 + own[1] / 2).round(),
            "visits": random.poisson(3, rows),
            "spend": (random.gamma(2, 30, rows) * np.exp(own[1] / 4) + day % 7).round(2),
            "balance": random.normal(500, 300, rows).round(2),
            "region": np.array(["north", "south", "east", "west"])[who % 4],
            "plan": random.choice(["basic", "plus", "family"], rows),
            "item": np.char.add("item ", item.astype(str)),
            "town": np.char.add("town ", town.astype(str)),
        }
    )
    risk = own[0] * own[1] + own[2] + np.sin(town) - table.visits / 3 + (table.plan == "basic")
    table["left"] = np.where(risk + random.logistic(size=rows) > 0.5, "yes", "no")
    for name in ("age", "income", "balance", "plan"):
        table[name] = table[name].mask(random.random(rows) < 0.05)
    return table


def prepared(name: str, size: str, options: Options) -> Path:
    """The case's stream, in a folder of its own."""
    case, stream, folder = CASES[name], Stream(), options.scratch / size / name
    if case.job == "import":
        return options.file(f"modeler/corpus/{MODELER[size]}")
    folder.mkdir(parents=True)
    last = stream.add("source", path=options.scratch / f"{size}.csv")
    last = stream.add("type", after=last, fields={"left": {"role": "target"}})
    for kind, settings in case.nodes:
        if kind == "simulate":
            stream, last, settings = Stream(), [], {**settings, "rows": ROWS[size]}
        elif kind == "merge":
            bands = [[str(low), str(low + 2000)] for low in range(0, 200_000, 2000)]
            last = [last, stream.add("user_input", table=[["low", "high"], *bands])]
        elif kind == "python":
            settings = {"path": folder / "own.py"}
            settings["path"].write_text("def transform(t): return t.assign(n=t.spend / t.age)")
        last = stream.add(kind, after=last, **settings)
    if case.through_pmml:
        stream.run()
        stream.export(folder / "model.pmml")
        stream = Stream()
        last = stream.add("source", path=options.scratch / f"{size}.csv")
        stream.add("nugget", after=last, path=folder / "model.pmml")
    if case.suffix:
        # Reasons do not change what is learned, and are timed in scoring alone.
        reasoned = [kind for kind, settings in case.nodes if "reasons" in settings]
        for kind in reasoned:
            stream.set(kind, reasons="none")
        stream.run()
        for kind in reasoned:
            stream.set(kind, reasons="top")
    stream.save(folder / "0.ponkan")
    for student in range(1, 10 if case.job == "mark" else 0):
        shutil.copy(folder / "0.ponkan", folder / f"{student}.ponkan")
    return folder / "0.ponkan"


def by_command(job: str, path: Path, data: Path, output: Path) -> float:
    words = {
        "run": ["run", path, "--allow-code"],
        "score": ["score", path, data, "-o", output],
        "report": ["run", path, "--report", output],
        "mark": ["mark", path.parent, "-o", output],
    }.get(job, [job, path, "-o", output])
    return command(shutil.which("ponkan") or PONKAN, *words, limit=LIMIT).cpu_seconds


def in_python(job: str, path: Path, data: Path, output: Path) -> float:
    def estimator():
        from ponkan.nodes import sklearn

        name, target = ESTIMATORS[job]
        table = pd.read_csv(data).drop(columns="customer_id")
        answers = table.pop(target)
        getattr(sklearn, name)().fit(table, answers).predict(table)

    def write_out():
        from ponkan.nodes.teaching.solution import worked_solution

        worked_solution(load(), "neural_net", records=5)

    load = partial(Stream.load, path)
    work = {
        "run": lambda: load().run(allow_code=True),
        "score": lambda: load().score(data, output),
        "export": lambda: load().export(output),
        "pack": lambda: (stream := load()).pack(output, stream.run()),
        "import": lambda: load().save(output),
        "step": write_out,
        **dict.fromkeys(ESTIMATORS, estimator),
    }
    return call(work[job]).cpu_seconds


class Python:
    """A process of its own, which can be ended at the limit."""

    pool = None

    def call(self, function, *arguments):
        self.pool = self.pool or get_context("spawn").Pool(1)
        with suppress(PoolTimeout):
            return self.pool.apply_async(function, arguments).get(LIMIT)
        self.pool.terminate()
        self.pool = None
        raise TimeoutError

    def do(self, *arguments) -> float:
        return self.call(in_python, *arguments)


def in_worker(session, stream, job: str, path: Path, data: Path, output: Path) -> float:
    def run():
        for outcome in session.run(stream, None).outcomes.values():
            if outcome.error:
                raise StreamError(outcome.error)

    def step_through(begin, *options):
        """Opens it, takes the first steps, and for a net writes them out."""
        outline, _weights = begin(session, stream, job, stream.graph.order()[-1], *options)
        for step in range(min(STEPS, outline.steps)):
            lesson_jobs.look(session, job, step, None)
        lesson_jobs.write_out(session, job, STEPS // len(outline.phases))
        lesson_jobs.end(session, job)

    work = {
        "run": run,
        "step": lambda: step_through(lesson_jobs.begin, False, {}),
        "replay": lambda: step_through(lesson_jobs.replay),
        "score": lambda: model_jobs.score(session, stream, [data], output, None, None),
        "export": lambda: stream.export(output),
        "pack": lambda: file_jobs.pack(session, stream, output),
        "mark": lambda: file_jobs.mark(session, path.parent, [], output),
        "report": lambda: file_jobs.save_lab_report(session, stream, "", None, output, ("", "")),
        "import": lambda: None,  # opening it is the whole job
    }
    return call(work[job]).cpu_seconds


class Window:
    """Opens a stream and has the window's worker do the job. Nothing is drawn."""

    worker = None

    def do(self, job: str, path: Path, *files: Path) -> float:
        from PySide6.QtCore import QCoreApplication, QEventLoop, QTimer

        from ponkan.desktop.worker.client import Worker

        self.application = QCoreApplication.instance() or QCoreApplication()
        self.worker = self.worker or Worker()
        began, answers, loop = time.process_time(), [], QEventLoop()
        sent = self.worker.submit(in_worker, Stream.load(path), job, path, *files, lane="stream")
        sent.asked_to_run.connect(lambda _code, answer: answer(True))
        sent.done.connect(answers.append)
        sent.failed.connect(answers.append)
        sent.ended.connect(loop.quit)
        QTimer.singleShot(LIMIT * 1000, loop, partial(self.worker.cancel, sent, force=True))
        loop.exec()
        if not answers:
            raise TimeoutError
        if isinstance(answers[0], str):
            raise RuntimeError(answers[0])
        return answers[0] + time.process_time() - began
