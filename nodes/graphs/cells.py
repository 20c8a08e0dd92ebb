"""A figure for each combination of some groups: a count of rows, or a summary of a number."""

from __future__ import annotations

import math
from typing import Any, Literal

from ponkan.nodes.algorithms.counting import Cases, as_counts
from ponkan.nodes.algorithms.moments import by_group
from ponkan.nodes.graphs.base import Sketch
from ponkan.nodes.graphs.groups import Groups, crossed, lines
from ponkan.streams.conditions import Test
from ponkan.streams.language import N_, _, headed
from ponkan.streams.lazy import np
from ponkan.streams.reports.blocks import Cell, Table, cell_text
from ponkan.streams.settings import setting

Statistic = Literal["sum", "mean", "median", "min", "max", "std"]
_NAMES = {
    "sum": N_("Sum"),
    "mean": N_("Mean"),
    "median": N_("Median"),
    "min": N_("Minimum"),
    "max": N_("Maximum"),
    "std": N_("SD"),
}


def value_setting(help: str = N_("The number to sum up. Leave it empty to count rows.")) -> Any:
    return setting("", N_("Value"), help, editor="field", accepts=lambda f: f.may_be_numeric)


def statistic_setting(default: Statistic) -> Any:
    return setting(default, N_("Statistic"), N_("Missing values are left out."), labels=_NAMES)


class Cells:
    def __init__(
        self, sketch: Sketch, rows: Groups, columns: Groups, value: str, statistic: Statistic
    ) -> None:
        self.rows, self.columns, shape = rows, columns, (len(rows), len(columns))
        self.label = headed(_(_NAMES[statistic]), value) if value else _("Count")
        if value:
            numbers = sketch.numbers(value)
            sketch.left_out(int(np.isnan(numbers).sum()), value)
            places = rows.codes.astype(int) * len(columns) + columns.codes
            cases = Cases(len(places), sketch.weights)
            self.figures = by_group(statistic, numbers, places, math.prod(shape), cases).reshape(
                shape
            )
        else:
            self.figures = as_counts(crossed([rows.codes, columns.codes], shape, sketch.weights))

    def figure(self, row: int, column: int) -> Any:
        figure = self.figures[row, column].item()
        return None if figure != figure else figure

    def tip(self, row: int, column: int) -> str:
        figure = headed(self.label, cell_text(self.figure(row, column)))
        return lines(self.rows.tip(row), self.columns.tip(column), figure)

    def test(self, row: int, column: int) -> dict[str, Test]:
        return self.columns.test(column) | self.rows.test(row)

    def table(self) -> Table:
        rows: list[list[Cell]] = [
            [name, *("" if each is None else each for each in figures)]
            for name, figures in zip(self.rows.names, self._listed(), strict=True)
        ]
        names = self.columns.names if self.columns.field else [self.label]
        return Table([self.rows.field, *names], rows, self.label if self.columns.field else "")

    def facts(self) -> dict[str, Any]:
        return {"rows": self.rows.names, "columns": self.columns.names, "figures": self._listed()}

    def _listed(self) -> list[list[Any]]:
        columns = range(len(self.columns))
        return [[self.figure(row, column) for column in columns] for row in range(len(self.rows))]
