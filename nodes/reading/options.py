"""A Source's settings: every decision about a file, each automatic until the user makes it."""

from __future__ import annotations

from typing import Literal

from ponkan.nodes.reading.formats import FILE_TYPES
from ponkan.streams.language import N_
from ponkan.streams.schema import STORAGE_NAMES
from ponkan.streams.settings import Settings, setting

Encoding = Literal[
    "auto", "utf-8", "gb18030", "big5hkscs", "cp932", "cp949", "utf-16", "utf-16-le", "utf-16-be",
    "cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257",
]  # fmt: skip
ChosenStorage = Literal["auto", "string", "integer", "real", "boolean", "date", "time", "timestamp"]

_AUTO = {"auto": N_("Automatic")}
ENCODING_NAMES = {
    "utf-8": "UTF-8",
    "gb18030": N_("Simplified Chinese (GBK, GB18030)"),
    "big5hkscs": N_("Traditional Chinese (Big5)"),
    "cp932": N_("Japanese (Shift JIS)"),
    "cp949": N_("Korean (EUC-KR)"),
    "utf-16": "UTF-16",
    "utf-16-le": "UTF-16 LE",
    "utf-16-be": "UTF-16 BE",
    "cp1252": N_("Western European (Windows-1252)"),
    **{f"cp{page}": f"Windows-{page}" for page in (1250, 1251, 1253, 1254, 1255, 1256, 1257)},
}
SEPARATOR_NAMES = {
    ",": N_("Comma"),
    ";": N_("Semicolon"),
    "\t": N_("Tab"),
    "|": N_("Vertical bar"),
    " ": N_("Spaces"),
    "，": N_("Full-width comma"),
}
DATE_ORDER_NAMES = {
    "dmy": N_("day, month, year"),
    "mdy": N_("month, day, year"),
    "ymd": N_("year, month, day"),
}


class SourceSettings(Settings):
    path: str = setting(
        "",
        N_("File"),
        N_("The file to read. Its extension says which format it has."),
        editor="open_file",
        affects="nothing",
        file_types=FILE_TYPES,
    )
    encoding: Encoding = setting(
        "auto",
        N_("Encoding"),
        N_("How the file stores its characters. Change it if the text looks garbled."),
        labels=_AUTO | ENCODING_NAMES,
    )
    separator: Literal["auto", ",", ";", "\t", "|", " ", "，"] = setting(
        "auto",
        N_("Separator"),
        N_("What stands between the values of a row."),
        labels=_AUTO | SEPARATOR_NAMES,
    )
    header_row: int | None = setting(
        None,
        N_("Header row"),
        N_("The line that holds the column names, or 0 if none does. Lines above it are skipped."),
        ge=0,
        le=1000,
    )
    decimal: Literal["auto", ".", ","] = setting(
        "auto",
        N_("Decimal mark"),
        N_("Whether one and a half is written 1.5 or 1,5."),
        labels=_AUTO | {".": N_("Point (1,234.5)"), ",": N_("Comma (1.234,5)")},
    )
    date_order: Literal["auto", "dmy", "mdy", "ymd"] = setting(
        "auto",
        N_("Date order"),
        N_("How to read a date such as 01/02/03."),
        labels=_AUTO | DATE_ORDER_NAMES,
    )
    storage: dict[str, ChosenStorage] = setting(
        {},
        N_("Storage"),
        N_("By column name, what a column holds. The others are judged from all their rows."),
        labels=_AUTO | STORAGE_NAMES,
        editor="hidden",  # It needs the columns, which only a preview has.
    )
    missing: tuple[str, ...] = setting(
        ("?",),
        N_("Missing values"),
        N_("Texts that mean “missing” in every column, as an empty cell always does."),
        expert=True,
    )
    uneven_rows: Literal["stop", "skip", "pad"] = setting(
        "stop",
        N_("Uneven rows"),
        N_("What to do with a row that has too few or too many values."),
        labels={
            "stop": N_("Stop and say where"),
            "skip": N_("Leave them out"),
            "pad": N_("Fill short rows with missing values"),
        },
    )
