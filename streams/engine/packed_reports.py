"""The reports in a packed stream. Each is filed under a digest of all that it was made from.

That keeps a report from being shown for other settings or data. It does not show that Ponkan wrote
it, so a run never takes one for its own result.
"""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from ponkan.streams.context import Context
from ponkan.streams.engine.graph import Graph
from ponkan.streams.engine.plan import Memory, origin, plan
from ponkan.streams.engine.results import Results
from ponkan.streams.engine.state import digest
from ponkan.streams.errors import StreamError
from ponkan.streams.reports.report import Report

FOLDER = "reports/"
_MOST_BYTES = 32 * 2**20  # of all together
# What zipfile raises for a damaged file, and the only methods that it inflates within a bound.
DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError)
BOUNDED = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


def add(
    archive: zipfile.ZipFile, graph: Graph, memory: Memory, results: Results | None, old: Path
) -> None:
    """After the data: the reports of a run, and those of the `old` file that still hold."""
    from ponkan.streams.reports.storing import dumps

    places = _places(archive, graph, memory)
    contents = dict(_contents(old, {place for place, _key in places.values()}))
    outdated = _below_changed_files(graph, memory) if results else set()
    for node, (place, key) in places.items():
        outcome = results.outcomes.get(node) if results and node not in outdated else None
        if outcome and outcome.key == key and isinstance(outcome.output, Report):
            with suppress(ValueError):  # Whoever opens the file then runs that node.
                contents[place] = dumps(outcome.output)
    room = _MOST_BYTES
    for place, content in sorted(contents.items(), key=lambda pair: len(pair[1])):
        if (room := room - len(content)) >= 0:
            archive.writestr(place, content)


def read(file: Path, graph: Graph, memory: Memory) -> dict[str, tuple[str, Report]]:
    """By node, its key and its stored report. One that is damaged is passed over."""
    from ponkan.streams.reports.storing import loads

    found = {}
    with suppress(OSError, *DAMAGED), zipfile.ZipFile(file) as archive:
        nodes = {at: (node, key) for node, (at, key) in _places(archive, graph, memory).items()}
        for place, content in _contents(file, nodes):
            node, key = nodes[place]
            with suppress(ValueError):
                found[node] = key, loads(content)
    return {node: found[node] for node in graph.order() if node in found}


def _places(archive: zipfile.ZipFile, graph: Graph, memory: Memory) -> dict[str, tuple[str, str]]:
    """By node, where its report belongs and its key. What a server gave stays out of the file."""
    data = sorted(
        (PurePosixPath(member.filename).name, member.file_size, member.CRC)
        for member in archive.infolist()
        if member.filename.startswith("data/") and not member.is_dir()
    )
    return {
        node: (f"{FOLDER}{digest(node, step.key, graph.names_above(node), data)}.json", step.key)
        for node, step in plan(graph, memory).items()
        if graph[node].kind.terminal and graph[node].kind.category != "exports"
        if not any(graph[above].settings.connects_to() for above in graph.order([node]))
    }


def _contents(file: Path, places: Container[str]) -> Iterator[tuple[str, bytes]]:
    room = _MOST_BYTES
    with suppress(OSError, *DAMAGED), zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            is_bounded = member.compress_type in BOUNDED
            if member.filename in places and is_bounded and member.file_size <= room:
                room -= member.file_size
                with archive.open(member) as content:
                    yield member.filename, content.read(member.file_size)


def _below_changed_files(graph: Graph, memory: Memory) -> set[str]:
    """A file may have been edited between the run and the packing."""
    below: set[str] = set()
    for node in graph.nodes.values():
        known = memory.fingerprints.get(origin(node))
        if known and node.settings.paths("open_file") and not node.settings.connects_to():
            with suppress(StreamError):
                if node.kind.fingerprint(node.settings, Context()) == known:
                    continue
            below |= graph.descendants(node.id)
    return below
