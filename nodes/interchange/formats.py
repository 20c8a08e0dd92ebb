"""The file formats of models. The window lists them at start, so each loads its code on use."""

from __future__ import annotations

from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from ponkan.nodes.interchange.importing.imported_clusters import ImportedClusters
from ponkan.nodes.interchange.importing.imported_composite import ImportedComposite
from ponkan.nodes.interchange.importing.imported_net import ImportedNet, ImportedRegression
from ponkan.nodes.interchange.importing.imported_trees import ImportedTrees
from ponkan.streams.engine.registry import ModelReader, ModelWriter
from ponkan.streams.language import N_
from ponkan.streams.node import State

if TYPE_CHECKING:
    from ponkan.streams.engine.stream import Stream


def _writer(title: str, suffixes: tuple[str, ...], function: str) -> ModelWriter:
    """`function` names one of this package's, which writes a blueprint to a path."""

    def write(stream: Stream, node: str, path: Path) -> list[str]:
        from ponkan.nodes.interchange.export import export

        return export(stream, node, path, suffixes[0], resolve_name(f"{__package__}.{function}"))

    return ModelWriter(title, suffixes, write)


def _read_pmml(content: bytes) -> State:
    from ponkan.nodes.interchange.importing.document import read_pmml

    return read_pmml(content)


WRITERS = [
    _writer(N_("PMML, for other tools"), (".pmml", ".xml"), "pmml:write_pmml"),
    _writer(N_("Python file"), (".py",), "python_file:write_python"),
    _writer(N_("Excel workbook, for a neural net"), (".xlsx",), "workbook:write_workbook"),
    _writer(N_("SQL, for SQLite and PostgreSQL"), (".sql",), "sql:write_sql"),
]
_IMPORTED = (
    ImportedNet(),
    ImportedRegression(),
    ImportedTrees(),
    ImportedClusters(),
    ImportedComposite(),
)
READERS = [ModelReader(N_("PMML models"), (".pmml", ".xml"), _read_pmml, _IMPORTED)]
