"""Writes reports to a file, in the format that its extension names."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ponkan.streams.errors import StreamError
from ponkan.streams.files import replacing
from ponkan.streams.language import _, legible
from ponkan.streams.reports.blocks import ROWS_ON_PAGES, Rows, Table
from ponkan.streams.reports.report import Report, swapped

_EXTENSIONS = (".docx", ".html", ".htm", ".pdf", ".xlsx")
_MOST_CELLS_ON_PAGES = 40_000


def refuse_unknown_format(path: Path) -> None:
    """Raise a `StreamError` unless `save` knows the extension."""
    if path.suffix.lower() not in _EXTENSIONS:
        raise StreamError(
            _(
                "“{name}” names no format for a report. End it with .docx, .html, .pdf or .xlsx.",
                name=path.name,
            )
        )


def save(
    title: str, reports: Sequence[Report], path: Path, rows_on_pages: int = ROWS_ON_PAGES
) -> None:
    """Write the reports to one file, whole or not at all.

    A workbook holds every row of a `Rows` block; pages hold its start, and say so.
    """
    refuse_unknown_format(path)

    def start(rows: Rows) -> Table:
        return rows.start(
            min(rows_on_pages, _MOST_CELLS_ON_PAGES // (len(rows.data.schema.fields) or 1))
        )

    title, extension = legible(title), path.suffix.lower()
    with replacing(path) as temporary:
        if extension == ".xlsx":
            from ponkan.streams.reports.workbook import write_workbook

            write_workbook(reports, temporary)
            return
        reports = [swapped(report, Rows, start) for report in reports]
        if extension == ".docx":
            from ponkan.streams.reports.word import write_document

            write_document(title, reports, temporary)
        elif extension == ".pdf":
            from ponkan.streams.reports.pdf import as_pdf

            temporary.write_bytes(as_pdf(title, reports))
        else:
            from ponkan.streams.reports.html import as_page

            temporary.write_bytes(as_page(title, reports).encode())
