"""Opens the streams that SPSS Modeler and Clementine save as `.str`."""

from pathlib import Path

from ponkan.streams.engine.registry import Imported, StreamReader
from ponkan.streams.language import N_

PLACEHOLDER = "modeler."  # starts the type of a node that we have no counterpart for


def _read(path: Path) -> Imported:
    from ponkan.nodes.interchange.modeler.importer import read_stream  # Not at every start.

    return read_stream(path)


READER = StreamReader(
    N_("SPSS Modeler streams"),
    ".str",
    _read,
    PLACEHOLDER,
    N_("This was Modeler's {kind}, which Ponkan has no node for. Delete it, or link around it."),
)
