"""The Data Audit node: a first look at every field."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, Self

import pydantic

from ponkan.nodes.algorithms.exploring.auditing import audited
from ponkan.nodes.algorithms.exploring.generating import AuditRows
from ponkan.nodes.algorithms.judging.metrics import Figures
from ponkan.nodes.outputs.base import each_field
from ponkan.streams import spool
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.language import N_, _, in_a_row
from ponkan.streams.lazy import np, pd
from ponkan.streams.node import Node, State
from ponkan.streams.reports.blocks import Block, Cell, Percent, Section, Table, Text, cell_text
from ponkan.streams.reports.report import Report
from ponkan.streams.reports.thumbnails import Thumbnail
from ponkan.streams.schema import MEASUREMENT_NAMES, Field, Schema
from ponkan.streams.settings import Settings, setting
from ponkan.streams.summaries import valid_pieces

_SUMMARY = {
    "min": N_("Minimum"),
    "max": N_("Maximum"),
    "mean": N_("Mean"),
    "deviation": N_("Std. deviation"),
    "skewness": N_("Skewness"),
    "unique": N_("Unique"),
}
_QUALITY = {
    "valid": N_("Valid"),
    "nulls": N_("Nulls"),
    "blanks": N_("Blanks"),
    "white_space": N_("White space"),
    "outliers": N_("Outliers"),
    "extremes": N_("Extremes"),
}
_DEVIATIONS, _IQR = {"by": ("deviations",)}, {"by": ("iqr",)}


class AuditSettings(Settings):
    fields: tuple[str, ...] = setting(
        (), N_("Fields"), N_("With none chosen, every field."), editor="fields"
    )
    by: Literal["deviations", "iqr"] = setting(
        "deviations",
        N_("Find outliers by"),
        N_("Quartiles are not swayed by the outliers themselves."),
        labels={
            "deviations": N_("Standard deviations from the mean"),
            "iqr": N_("Interquartile ranges from the quartiles"),
        },
    )
    outlier_deviations: float = setting(
        3, N_("Outliers beyond"), N_("In standard deviations."), gt=0, le=1000, when=_DEVIATIONS
    )
    extreme_deviations: float = setting(
        5, N_("Extremes beyond"), N_("In standard deviations."), gt=0, le=1000, when=_DEVIATIONS
    )
    outlier_iqr: float = setting(
        1.5, N_("Outliers beyond"), N_("In interquartile ranges."), gt=0, le=1000, when=_IQR
    )
    extreme_iqr: float = setting(
        3, N_("Extremes beyond"), N_("In interquartile ranges."), gt=0, le=1000, when=_IQR
    )

    @property
    def reaches(self) -> tuple[float, float]:
        if self.by == "iqr":
            return self.outlier_iqr, self.extreme_iqr
        return self.outlier_deviations, self.extreme_deviations

    @pydantic.model_validator(mode="after")
    def _extremes_lie_further(self) -> Self:
        if self.reaches[1] < self.reaches[0]:
            raise ValueError(_("Extremes must lie at least as far out as outliers."))
        return self


class DataAudit(Node[AuditSettings]):
    type_id = "data_audit"
    title = N_("Data Audit")
    help = N_("See every field's shape, missing values and outliers.")
    category = "outputs"
    settings_type = AuditSettings
    terminal = True

    def configure(
        self, settings: AuditSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        return Schema(tuple(inputs[0][name] for name in settings.fields))

    def apply(
        self, settings: AuditSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> Report:
        data = inputs[0]
        names = list(dict.fromkeys(settings.fields)) or data.schema.names
        taught = data.training_rows() if data.schema.partition else None

        def audit(name: str) -> tuple[Field, Figures]:
            return audited(data, data.schema[name], settings.by, settings.reaches, taught)

        found = list(each_field(audit, names, len(data), context))
        settled, fields = [field for field, _figures in found], [each for _field, each in found]
        complete = _complete_rows(data, fields)
        rows = AuditRows.of(data.schema.with_fields(settled), fields)
        summary = Table(
            [_("Field"), _("Shape"), _("Measurement"), *map(_, _SUMMARY.values())],
            list(map(_summary_row, fields)),
            chooser=rows,
        )
        quality = Table(
            [_("Field"), _("Complete"), *map(_, _QUALITY.values())],
            [[f["name"], _share(f["complete"]), *_cells(f, _QUALITY)] for f in fields],
            chooser=rows,
        )
        blocks: list[Block] = [
            _verdict(len(data), complete, fields),
            Section(_("Audit"), [summary]),
            Section(_("Quality"), [quality, _rule(settings)]),
        ]
        if data.schema.weight or data.facts.cases is not None:
            blocks.append(Text(_("Rows are counted without their case weights."), "aside"))
        figures = {"rows": len(data), "complete_rows": complete, "fields": fields}
        return Report(_("Data Audit"), blocks, figures, rows.for_all())


def _complete_rows(data: Data, fields: Sequence[Figures]) -> int:
    gappy = [data.schema[field["name"]] for field in fields if field["valid"] < len(data)]
    gaps = np.zeros(len(data), bool)
    for field in gappy:
        for cut, column in zip(spool.cuts(len(data)), valid_pieces(data, field), strict=True):
            gaps[cut] |= pd.isna(column.values)
    return len(data) - int(np.count_nonzero(gaps))


def _summary_row(field: Figures) -> list[Cell]:
    thumbnail = Thumbnail.of(field["thumbnail"], is_histogram=field["unique"] is None)
    measurement = _(MEASUREMENT_NAMES[field["measurement"]])
    return [field["name"], thumbnail, measurement, *_cells(field, _SUMMARY)]


def _cells(field: Figures, keys: dict[str, str]) -> list[Cell]:
    return ["" if field[key] is None else field[key] for key in keys]


def _share(share: float) -> Cell:
    """One gap in a million rows must not read as 100%."""
    return None if math.isnan(share) else Percent(share if share == 1 else min(share, 0.9999))


def _verdict(rows: int, complete: int, fields: Sequence[Figures]) -> Text:
    gappy = [field["name"] for field in fields if field["valid"] < rows]
    far = [field["name"] for field in fields if field["outliers"] or field["extremes"]]
    sentences = [_("{rows:row|rows} and {fields:field|fields}.", rows=rows, fields=len(fields))]
    if gappy:
        share = cell_text(_share(complete / rows))
        sentences.append(
            _(
                "{share} of the rows are complete; values are missing in: {fields}.",
                share=share,
                fields=gappy,
            )
        )
    else:
        sentences.append(_("No value is missing."))
    if far:
        sentences.append(_("There are outliers in: {fields}.", fields=far))
    return Text(in_a_row(sentences), "verdict")


def _rule(settings: AuditSettings) -> Text:
    template = (
        N_(
            "Outliers lie over {near} interquartile ranges from the quartiles, and extremes "
            "over {far}."
        )
        if settings.by == "iqr"
        else N_(
            "Outliers lie over {near} standard deviations from the mean, and extremes over {far}."
        )
    )
    return Text(_(template, near=settings.reaches[0], far=settings.reaches[1]), "aside")
