"""What the PDF and the Word document share in fitting blocks to a page. Lengths are in points."""

from __future__ import annotations

from collections.abc import Sequence

from ponkan.streams.language import _
from ponkan.streams.reports.blocks import Matrix, Text
from ponkan.streams.reports.diagram import POSITIVE
from ponkan.streams.reports.heat import mixed
from ponkan.streams.reports.shapes import PAPER

TALLEST_PICTURE = 380
MOST_LETTERS = 1000  # in a cell, since a row must fit on one page
# Behind a paragraph, by its tone.
GROUNDS = {
    "verdict": mixed("#ffffff", POSITIVE, 0.1),
    "warning": mixed("#ffffff", PAPER["gold"], 0.1),
}
_MOST_VALUES = 60


def picture_size(pixels: tuple[int, int], room: float) -> tuple[float, float]:
    """A picture's width and height on a page with this much room across."""
    width, height = pixels
    scale = min(room / width, TALLEST_PICTURE / height, 0.75)
    return width * scale, height * scale


def bands(widths: Sequence[float], room: float) -> list[list[int]]:
    """Runs of a table's columns that fit across a page, each after the first column."""
    runs = [[0]] if widths else []
    for column in range(1, len(widths)):
        if sum(widths[at] for at in (*runs[-1], column)) > room:
            runs.append([0])
        runs[-1].append(column)
    return runs


def too_wide(matrix: Matrix) -> Text | None:
    """What to say in place of a matrix's figures, if there are too many to print."""
    if len(matrix.column_values) <= _MOST_VALUES:
        return None
    return Text(_("Too many values to print their figures. Save as .xlsx to get them."), "aside")
