"""Each graph on a million rows, from the frame to pixels, against pandas and matplotlib by hand."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from measure import Comparison, Options, call, side_by_side

from ponkan.streams import Stream
from ponkan.streams.reports import charts
from ponkan.streams.reports.blocks import Chart

ROWS = 1_000_000


def distribution(table: pd.DataFrame, axes: Any) -> None:
    table.groupby(["shop", "kind"]).size().unstack().plot.barh(stacked=True, ax=axes)


def histogram(table: pd.DataFrame, axes: Any) -> None:
    names, parts = zip(*table.groupby("kind").x, strict=True)
    axes.hist(parts, 50, stacked=True, label=names)


def plot(table: pd.DataFrame, axes: Any) -> None:
    for name, part in table[["x", "y"]].groupby(table.kind):
        axes.plot(part.x, part.y, ".", ms=2, label=name)


def box_plot(table: pd.DataFrame, axes: Any) -> None:
    names, parts = zip(*table.groupby("shop").y, strict=True)
    axes.boxplot(parts, tick_labels=names)


def multiplot(table: pd.DataFrame, axes: Any) -> None:
    for name in ("x", "y"):
        axes.plot(table[name], lw=0.7, label=name)


def web(table: pd.DataFrame, axes: Any) -> None:
    names = ["shop", "kind", "paid"]
    links = [table.groupby(list(pair)).size() for pair in combinations(names, 2)]
    values = sorted({value for counts in links for pair in counts.index for value in pair})
    places = dict(
        zip(values, np.exp(2j * np.pi * np.arange(len(values)) / len(values)), strict=True)
    )
    for counts in links:
        for pair, count in counts.items():
            ends = np.array([places[value] for value in pair])
            axes.plot(ends.real, ends.imag, "grey", lw=50 * count / ROWS)
    for value, place in places.items():
        axes.text(place.real, place.imag, value)


CASES: dict[Callable[..., None], dict[str, Any]] = {
    distribution: {"field": "shop", "colour": "kind"},
    histogram: {"field": "x", "colour": "kind"},
    plot: {"x": "x", "y": "y", "colour": "kind"},
    box_plot: {"field": "y", "by": "shop"},
    multiplot: {"fields": ["x", "y"], "separate": False},
    web: {"fields": ["shop", "kind", "paid"]},
}


def benchmark(options: Options) -> Iterator[Comparison]:
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "x": random.normal(size=ROWS),
            "y": random.lognormal(size=ROWS),
            "shop": random.choice([f"shop {at}" for at in range(10)], ROWS),
            "kind": random.choice(list("abcde"), ROWS),
            "paid": random.choice(["yes", "no"], ROWS),
        }
    )
    for peer, settings in CASES.items():

        def ours(kind: str = peer.__name__, settings: Any = settings) -> Any:
            stream = Stream()
            source = stream.add("frame", data=table)
            stream.run()  # the rows are at hand for both sides
            return call(partial(ponkan, stream, stream.add(kind, after=source, **settings)))

        costs = side_by_side(ours, partial(call, partial(by_hand, peer, table)), options.repeats)
        yield Comparison(peer.__name__, costs[0], "pandas and matplotlib", costs[1], 1 / 1.5)


def ponkan(stream: Stream, node: str) -> None:
    chart = next(block for block in stream.run()[node].blocks if isinstance(block, Chart))
    with charts.style():
        FigureCanvasAgg(charts.figure_of(chart)).draw()


def by_hand(peer: Callable[..., None], table: pd.DataFrame) -> None:
    figure = Figure(figsize=(6.8, 4.4), layout="constrained")
    axes = figure.subplots()
    peer(table, axes)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="upper right")
    FigureCanvasAgg(figure).draw()
