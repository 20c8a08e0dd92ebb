"""The User Input node: a small table typed into the stream itself."""

from __future__ import annotations

from typing import Any

import pydantic

from ponkan.nodes.sources.base import TableSource
from ponkan.streams.context import Context
from ponkan.streams.errors import StreamError
from ponkan.streams.io.options import SourceSettings
from ponkan.streams.io.raw_table import RawTable, unique_names
from ponkan.streams.io.typed_table import Table, interpret
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pa
from ponkan.streams.node import State
from ponkan.streams.settings import Settings, setting

MOST_CELLS = 50_000


def refusal(rows: int, columns: int) -> str:
    """Why a table of this size cannot be typed in; empty if it can."""
    if rows * columns <= MOST_CELLS:
        return ""
    return _(
        "A typed table holds at most {limit} cells. Save a larger one as a file, and read it "
        "with a Source node.",
        limit=MOST_CELLS,
    )


class UserInputSettings(Settings):
    table: tuple[tuple[str, ...], ...] = setting(
        (),
        N_("Table"),
        N_("The first row names the fields. Type the rest, or paste from a spreadsheet."),
        editor="cells",
    )

    @pydantic.field_validator("table", mode="before")
    @classmethod
    def _as_typed(cls, table: Any) -> Any:
        """In code and in a stream file, a cell may also be a number or null."""
        sequence = list | tuple
        if not (isinstance(table, sequence) and all(isinstance(row, sequence) for row in table)):
            return table
        if problem := refusal(len(table), max(map(len, table), default=0)):
            raise ValueError(problem)
        return [[_text(cell) for cell in row] for row in table]


def _text(cell: Any) -> Any:
    return "" if cell is None else str(cell) if isinstance(cell, int | float) else cell


class UserInput(TableSource[UserInputSettings]):
    type_id = "user_input"
    title = N_("User Input")
    help = N_("Gives a small table that you type or paste, and saves it in the stream.")
    settings_type = UserInputSettings

    def check(self, settings: UserInputSettings) -> None:
        if not any(cell.strip() for row in settings.table[1:] for cell in row):
            raise StreamError(_("Type the fields' names in the first row, and values below them."))

    def read(self, settings: UserInputSettings, context: Context, state: State | None) -> Table:
        """Rows and columns with nothing in them are left out, as blank lines in a file are."""
        width = max(map(len, settings.table))
        header, *rows = ([*row, *[""] * (width - len(row))] for row in settings.table)
        filled = [at for at, row in enumerate(rows) if "".join(row).strip()]
        columns = zip(header, *(rows[at] for at in filled), strict=True)
        used = [column for column in columns if "".join(column).strip()]
        names = unique_names(
            [column[0].strip() for column in used], Context() if state else context
        )
        cells = (pa.chunked_array([column[1:]], pa.string()) for column in used)
        raw = RawTable(
            dict(zip(names, cells, strict=True)), untyped=True, lines=np.array(filled) + 1
        )
        return interpret(raw, SourceSettings(), context, state)
