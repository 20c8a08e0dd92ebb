"""The formats that Source reads.

Each is a module here with `read(path, settings, context, rows) -> Raw`, where `rows` asks for the
first rows only. It is imported when a file needs it.
"""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from ponkan.streams.language import N_


@dataclass(frozen=True)
class Format:
    name: str
    title: str
    extensions: tuple[str, ...]

    @property
    def module(self) -> ModuleType:
        return importlib.import_module(f"{__package__}.{self.name}")


TEXT = Format("delimited", N_("Delimited text"), (".csv", ".tsv", ".txt", ".dat", ".data", ".gz"))
FORMATS = [
    TEXT,
    Format("parquet", "Parquet", (".parquet", ".pq")),
]
FILE_TYPES = tuple((f.title, " ".join(f"*{ending}" for ending in f.extensions)) for f in FORMATS)


def format_of(path: Path) -> Format:
    """A file with an unknown extension, or none, is text."""
    return next((f for f in FORMATS if path.suffix.lower() in f.extensions), TEXT)
