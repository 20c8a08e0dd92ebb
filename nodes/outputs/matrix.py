"""The Matrix node: one field's values against another's, with the chi-square test."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal

from ponkan.nodes.algorithms.counting import as_counts
from ponkan.nodes.algorithms.exploring.figures import chi_square_test
from ponkan.nodes.algorithms.judging.chance import LEVEL
from ponkan.nodes.algorithms.judging.metrics import Figures
from ponkan.nodes.algorithms.moments import by_group
from ponkan.nodes.outputs.base import (
    Observations,
    Remarks,
    categories_of,
    default_category,
    is_number,
    numbers_of,
    population,
)
from ponkan.streams import spool
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.naming import require_numbers
from ponkan.streams.node import Node, State
from ponkan.streams.reports import blocks
from ponkan.streams.reports.blocks import (
    Block,
    Percent,
    Section,
    Table,
    Text,
    cell_text,
    p_text,
    probability_cell,
)
from ponkan.streams.reports.report import Report
from ponkan.streams.schema import Schema
from ponkan.streams.settings import Settings, setting

_AGGREGATES = {
    "mean": N_("Mean"),
    "sum": N_("Sum"),
    "deviation": N_("Std. deviation"),
    "min": N_("Minimum"),
    "max": N_("Maximum"),
}
_PERCENTAGES = {
    "none": N_("None"),
    "rows": N_("Percent of each row"),
    "columns": N_("Percent of each column"),
    "total": N_("Percent of the total"),
}
# Cochran's rule: no expected count under 1, and at most a fifth of them under 5.
_FEW, _SHARE_OF_FEW = 5, 0.2


class MatrixSettings(Settings):
    rows: str = setting(
        "", N_("Row field"), N_("With none chosen, the first flag or set."), editor="field"
    )
    columns: str = setting(
        "",
        N_("Column field"),
        N_("With none chosen, the target, or else the last flag or set."),
        editor="field",
    )
    include_missing: bool = setting(
        False, N_("Include missing values"), N_("Nulls and blanks get a row and a column.")
    )
    percentages: Literal["none", "rows", "columns", "total"] = setting(
        "none", N_("Percentages"), N_("A table of them follows the counts."), labels=_PERCENTAGES
    )
    expected: bool = setting(
        True,
        N_("Expected counts and residuals"),
        N_("What each cell would hold if the fields were unrelated, and its count minus that."),
    )
    field: str = setting(
        "",
        N_("Third field"),
        N_("A field of numbers to summarise in each cell."),
        editor="field",
        accepts=is_number,
    )
    aggregate: Literal["mean", "sum", "deviation", "min", "max"] = setting(
        "mean", N_("Summarise it by"), N_("Used only with a third field."), labels=_AGGREGATES
    )


class Matrix(Node[MatrixSettings]):
    type_id = "matrix"
    title = N_("Matrix")
    help = N_("Cross-tabulate two fields, and test whether they are related.")
    category = "outputs"
    settings_type = MatrixSettings
    terminal = True

    def caption(self, settings: MatrixSettings) -> str:
        return f"{settings.rows} × {settings.columns}" if settings.rows and settings.columns else ""

    def configure(
        self, settings: MatrixSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        sides = [inputs[0][name].name for name in (settings.rows, settings.columns) if name]
        if len(set(sides)) < len(sides):
            raise StreamError(_("Choose different fields for the rows and the columns."))
        require_numbers([inputs[0][settings.field]] if settings.field else [])
        return inputs[0]

    def apply(
        self, settings: MatrixSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> Report:
        remarks = Remarks(context)
        data, cases = population(inputs[0], remarks)
        across = settings.columns or default_category(data, settings.rows, is_outcome=True)
        down = settings.rows or default_category(data, across)
        rows, columns = (categories_of(data, n, settings.include_missing) for n in (down, across))
        # Row and column 0 collect what is missing.
        shape = len(rows.values) + 1, len(columns.values) + 1
        cells = spool.mapped(lambda r, c: (r + 1) * shape[1] + c + 1, rows.codes, columns.codes)
        counts = spool.totals_by(cells, cases.weights, math.prod(shape)).reshape(shape)[1:, 1:]
        known = (rows.codes >= 0) & (columns.codes >= 0)
        if left_out := len(data) - int(np.count_nonzero(known)):
            remarks.note(N_("Left out {count:row|rows} with a missing value."), count=left_out)
        used = np.flatnonzero(counts.any(axis=1)), np.flatnonzero(counts.any(axis=0))
        counts = counts[np.ix_(*used)]
        observed = Observations(data, cases, remarks)
        sides = (spool.picked(each.codes, known) for each in (rows, columns))
        effect = observed.of(down, across).where(known).design_effect(*sides)
        observed.remark()
        matrix = blocks.Matrix(
            down,
            across,
            [rows.values[at] for at in used[0]],
            [columns.values[at] for at in used[1]],
            as_counts(counts).tolist(),
            value_labels=data.schema[down].value_labels,
            column_labels=data.schema[across].value_labels,
        )
        figures = {
            "rows": {"field": down, "values": matrix.row_values},
            "columns": {"field": across, "values": matrix.column_values},
            "counts": matrix.counts,
            "left_out": left_out,
            **chi_square_test(counts, effect),
        }
        tables: list[Block] = [matrix]
        if settings.field:
            values = numbers_of(data, [settings.field])[settings.field]
            found = by_group(settings.aggregate, values, cells, math.prod(shape), cases)
            summary = found.reshape(shape)[1:, 1:][np.ix_(*used)].tolist()
            figures["aggregate"] = {
                "field": settings.field,
                "function": settings.aggregate,
                "values": summary,
            }
            title = _(
                "{function} of “{field}”",
                function=_(_AGGREGATES[settings.aggregate]),
                field=settings.field,
            )
            tables.insert(0, _table(matrix, summary, title))
        tables += _further_tables(settings, matrix, figures)
        verdict = _verdict(figures, effect, remarks)
        body = [verdict, *remarks.warnings, *tables, *remarks.asides]
        return Report(_("Matrix of {rows} by {columns}", rows=down, columns=across), body, figures)


def _table(matrix: blocks.Matrix, cells: Sequence[Sequence[Any]], title: str) -> Table:
    rows = [[matrix.named(v), *row] for v, row in zip(matrix.row_values, cells, strict=True)]
    return Table([matrix.row_field, *map(matrix.column_named, matrix.column_values)], rows, title)


def _further_tables(
    settings: MatrixSettings, matrix: blocks.Matrix, figures: Figures
) -> list[Block]:
    tables: list[Block] = []
    if settings.percentages != "none":
        shares = [list(map(Percent, row)) for row in figures["shares"][settings.percentages]]
        tables.append(_table(matrix, shares, _(_PERCENTAGES[settings.percentages])))
    if not figures["df"]:
        return tables
    headings = [_("Chi-square"), _("df"), _("Probability"), _("Cramér's V")]
    test = [figures["chi_square"], figures["df"], probability_cell(figures["probability"])]
    tables.append(Table(headings, [[*test, figures["cramers_v"]]]))
    if settings.expected:
        pair = [
            _table(matrix, figures["expected"], _("Expected")),
            _table(
                matrix, np.array(figures["residuals"]).round(9).tolist(), _("Count minus expected")
            ),
        ]
        tables.append(Section(_("Expected counts and residuals"), pair))
    return tables


def _verdict(figures: Figures, design_effect: float, remarks: Remarks) -> Text:
    if not figures["df"]:
        return Text(_("The chi-square test needs at least two rows and two columns."), "verdict")
    expected = np.array(figures["expected"]) / design_effect
    few = int((expected < _FEW).sum())
    if expected.min() < 1 or few > _SHARE_OF_FEW * expected.size:
        remarks.warn(
            N_(
                "The chi-square test is unreliable here: {few} of {cells} cells expect fewer than "
                "5 rows, and the smallest expects {least}. Merge rare values with Reclassify."
            ),
            few=few,
            cells=expected.size,
            least=cell_text(float(expected.min())),
        )
    template = (
        N_("“{rows}” and “{columns}” are related: chi-square = {size}, df = {df}, {p}.")
        if figures["probability"] < LEVEL
        else N_(
            "Chance could explain the link between “{rows}” and “{columns}”: chi-square = {size}, "
            "df = {df}, {p}."
        )
    )
    text = _(
        template,
        rows=figures["rows"]["field"],
        columns=figures["columns"]["field"],
        size=cell_text(figures["chi_square"]),
        df=figures["df"],
        p=p_text(figures["probability"]),
    )
    return Text(text, "verdict")
