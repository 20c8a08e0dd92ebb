"""A matrix as a heat map: its figures as counts or percentages, and how hot each cell is."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, sqrt

from ponkan.streams.language import N_
from ponkan.streams.reports.blocks import Cell, Figures, Matrix, Percent, Table, tallied

FIGURES_NAMES: dict[Figures, str] = {
    "counts": N_("Counts"),
    "rows": N_("Row %"),
    "columns": N_("Column %"),
}

# The hottest cell is this much colour and the rest paper, so that ordinary text reads on it.
_STRONGEST_TINT = 0.58
_RIGHT, _OTHER = "#237a47", "#c9540a"
SHADES = 100


@dataclass(frozen=True)
class HeatMap:
    """A `Matrix` with the figure and the colour of each cell worked out."""

    matrix: Matrix

    @cached_property
    def row_totals(self) -> list[float]:
        return [tallied(counts) for counts in self.matrix.counts]

    @cached_property
    def column_totals(self) -> list[float]:
        return [tallied(counts) for counts in zip(*self.matrix.counts, strict=True)]

    @cached_property
    def largest(self) -> float:
        return max((max(counts, default=0) for counts in self.matrix.counts), default=0)

    @cached_property
    def shades(self) -> bytes:
        """A byte for each cell: 0 if empty, else 1 to `SHADES`, plus `SHADES` if it is right."""
        matrix, width = self.matrix, len(self.matrix.column_values)
        shades = bytearray()
        for counts, total in zip(matrix.counts, self.row_totals, strict=True):
            whole = total if matrix.figures == "rows" else self.largest
            wholes = self.column_totals if matrix.figures == "columns" else [whole] * width
            pairs = zip(counts, wholes, strict=True)
            shades.extend([ceil(SHADES * sqrt(min(1, n / of))) if n else 0 for n, of in pairs])
        columns = {value: at for at, value in enumerate(matrix.column_values)}
        for row, value in enumerate(matrix.row_values if matrix.confusion else ()):
            if value in columns and shades[at := row * width + columns[value]]:
                shades[at] += SHADES
        return bytes(shades)

    def share(self, row: int, column: int, figures: Figures) -> Percent | None:
        """Of the cell's row or column; for counts, of the largest cell."""
        if figures == "counts":
            whole = self.largest
        else:
            whole = self.row_totals[row] if figures == "rows" else self.column_totals[column]
        return Percent(self.matrix.counts[row][column] / whole) if whole else None

    def figure(self, row: int, column: int, figures: Figures) -> Cell:
        if figures == "counts":
            return self.matrix.counts[row][column]
        return self.share(row, column, figures)

    def tint(self, row: int, column: int) -> float:
        """From 0 to 1. A root, so that a few errors show beside thousands of right answers."""
        share = self.share(row, column, self.matrix.figures)
        return _STRONGEST_TINT * share.share**0.5 if share else 0.0

    def is_right(self, row: int, column: int) -> bool:
        matrix = self.matrix
        return matrix.confusion and matrix.row_values[row] == matrix.column_values[column]

    def colour(self, row: int, column: int) -> str:
        """A cell's colour on white paper, as #rrggbb."""
        colour = _RIGHT if self.is_right(row, column) else _OTHER
        return mixed("#ffffff", colour, self.tint(row, column))

    def table(self) -> Table:
        """The figures as a table. Totals stay counts: they say what the percentages are of."""
        table, figures = self.matrix.with_totals(), self.matrix.figures
        if figures == "counts":
            return table
        columns = range(len(self.matrix.column_values))
        rows = [
            [cells[0], *(self.figure(row, column, figures) for column in columns), cells[-1]]
            for row, cells in enumerate(table.rows[:-1])
        ]
        return replace(table, rows=[*rows, table.rows[-1]])


def mixed(paper: str, colour: str, tint: float) -> str:
    """A colour between two, all as #rrggbb."""
    pairs = zip(bytes.fromhex(paper[1:]), bytes.fromhex(colour[1:]), strict=True)
    return "#" + bytes(round(low + (high - low) * tint) for low, high in pairs).hex()
