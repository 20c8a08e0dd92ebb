"""The `.ponkanz` format: a zip of a stream, the files that it reads, and its reports.

The data is unpacked into the cache, and whatever the stream writes goes to one folder beside it.
"""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import time
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ponkan.streams.engine import packed_reports, stream_file
from ponkan.streams.engine.graph import Graph, Placed
from ponkan.streams.engine.plan import Memory
from ponkan.streams.engine.results import Results
from ponkan.streams.errors import StreamError
from ponkan.streams.files import cache_folder, replacing, utf8
from ponkan.streams.io.file_sets import files_at
from ponkan.streams.language import _

SUFFIX = ".ponkanz"
_STREAM = "stream.ponkan"
_MB = 2**20
_MOST_FILES, _MOST_BYTES, _MOST_STREAM_BYTES = 10_000, 4096 * _MB, 256 * _MB
_MOST_INFLATION, _HARMLESS_BYTES = 250, 32 * _MB
_KEPT_SECONDS = 30 * 24 * 3600
# Names that, on some system, mean another folder, a drive or a device.
_NO_PLAIN_NAME = re.compile(
    r"|.*[. ]|.*[\\:\x00-\x1f].*|(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE | re.DOTALL
)


def is_packed(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def refuse_other_suffix(path: Path) -> None:
    if not is_packed(path):
        raise StreamError(_("A packed stream's name ends in .ponkanz."))


def write(graph: Graph, memory: Memory, file: Path, results: Results | None) -> None:
    """Whole or not at all, and never a file that `read` would refuse."""
    _refuse_server_writes(graph)
    places: dict[str, str] = {}
    members: dict[str, Path] = {}
    for number, path in enumerate(sorted(graph.files_read()), 1):
        base = next(parent for parent in (*path.parents, path) if parent.is_dir())
        places[str(path)] = f"data/{number}/{path.relative_to(base).as_posix()}"
        for found in files_at(path):
            if not found.is_file():
                raise StreamError(_("“{path}” is missing, so it cannot be packed.", path=found))
            # SQLite keeps its latest changes beside the database.
            for part in filter(Path.is_file, (found, Path(f"{found}-wal"))):
                members[f"data/{number}/{part.relative_to(base).as_posix()}"] = part
    for node in graph.nodes.values():
        if node.settings.holds_data():
            raise StreamError(
                _(
                    "{node} holds data that is in no file. Save it as one, and read that.",
                    node=node.reference,
                )
            )
    _refuse_too_much(len(members) + 1, sum(part.stat().st_size for part in members.values()))
    places = _output_names(graph) | places
    with replacing(file) as temporary:
        with zipfile.ZipFile(
            temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive:
            archive.writestr(_STREAM, utf8(stream_file.dumps(graph, memory, None, places=places)))
            for name, part in members.items():
                archive.write(part, name)
            packed_reports.add(archive, graph, memory, results, file)
        _check(archive.infolist(), temporary.stat().st_size)


def read(file: Path) -> tuple[Graph, Memory]:
    """Raises StreamError with the cause; the caller says which file it was."""
    with file.open("rb") as content:
        try:
            with zipfile.ZipFile(content) as archive:
                _check(archive.infolist(), file.stat().st_size)
                content.seek(0)
                folder = _unpacked() / hashlib.file_digest(content, "sha256").hexdigest()[:24]
                with archive.open(_STREAM) as stream:
                    text = stream.read(_MOST_STREAM_BYTES)
                graph, memory = stream_file.loads(text, folder)
                graph = _confined(graph, folder, file.with_name(f"{file.stem}-output"))
                _unpack(archive, folder)
        except packed_reports.DAMAGED:
            raise StreamError(
                _("It is damaged, or is not a packed stream. Ask for another copy.")
            ) from None
    return graph, memory


def set_down(graph: Graph, file: Path) -> dict[str, str]:
    """Copy unpacked data beside a plain stream, which will outlast the cache. Gives the places."""
    places = {}
    for path in graph.files_read():
        if path.is_relative_to(_unpacked()):
            pack, *rest = path.relative_to(_unpacked()).parts
            folder = file.resolve().with_name(f"{file.stem}-{pack[:8]}")
            places[str(path)] = "/".join([folder.name, *rest])
            for found in filter(Path.is_file, (_unpacked() / pack).rglob("*")):
                if not (copy := folder / found.relative_to(_unpacked() / pack)).exists():
                    with replacing(copy) as temporary:
                        shutil.copyfile(found, temporary)
    return places


def _unpacked() -> Path:
    return Path(stream_file.absolute(cache_folder() / "unpacked"))


def _check(members: list[zipfile.ZipInfo], packed_bytes: int) -> None:
    """By the sizes that it declares, past which zipfile inflates nothing."""
    total = sum(member.file_size for member in members)
    _refuse_too_much(len(members), total)
    if total > max(_HARMLESS_BYTES, _MOST_INFLATION * packed_bytes):
        raise StreamError(
            _("A packed stream may unpack to at most {most} times its size.", most=_MOST_INFLATION)
        )
    for member in members:
        _refuse_odd_names(member.filename.removesuffix("/").split("/"), member.filename)
        if member.compress_type not in packed_reports.BOUNDED:
            raise zipfile.BadZipFile
        if member.filename == _STREAM and member.file_size > _MOST_STREAM_BYTES:
            most = _MOST_STREAM_BYTES // _MB
            raise StreamError(_("A packed stream's models may take at most {most} MB.", most=most))


def _refuse_too_much(files: int, size: int) -> None:
    if files > _MOST_FILES or size > _MOST_BYTES:
        raise StreamError(
            _(
                "A packed stream holds at most {files} files and {size} GB.",
                files=_MOST_FILES,
                size=_MOST_BYTES // 2**30,
            )
        )


def _refuse_odd_names(parts: Iterable[str], whole: str) -> None:
    if any(map(_NO_PLAIN_NAME.fullmatch, parts)):
        raise StreamError(_outside(whole))


def _outside(name: str) -> str:
    return _("“{name}” is not a plain name inside the packed stream's own folder.", name=name)


def _refuse_server_writes(graph: Graph) -> None:
    for node in graph.nodes.values():
        if node.settings.connects_to() and node.settings.destinations():
            raise StreamError(
                _("{node} writes to a server, which a packed stream may not.", node=node.reference)
            )


def _written(node: Placed) -> dict[str, str]:
    read = node.settings.paths("open_file")
    return {name: path for name, path in node.settings.paths().items() if name not in read}


def _output_names(graph: Graph) -> dict[str, str]:
    """For each path that is not read, a bare name that no other has."""
    names: dict[str, str] = {}
    taken: set[str] = set()
    for node in graph.nodes.values():
        for path in _written(node).values():
            if path not in names:
                name = Path(path).name
                _refuse_odd_names([name], path)
                while name.lower() in taken:
                    name = f"{len(taken)}-{name}"
                names[path] = name
                taken.add(name.lower())
    return names


def _confined(graph: Graph, data: Path, output: Path) -> Graph:
    """Whatever paths the stream names, it reads only its own files, and writes only to `output`."""
    _refuse_server_writes(graph)
    for path in graph.files_read():
        if not path.is_relative_to(data):
            raise StreamError(_outside(str(path)))
    names, nodes = _output_names(graph), {}
    for id, node in graph.nodes.items():
        written = {
            setting: stream_file.absolute(output / names[path])
            for setting, path in _written(node).items()
        }
        nodes[id] = node.but(settings=node.settings.model_copy(update=written))
    return replace(graph, nodes=nodes)


def _unpack(archive: zipfile.ZipFile, folder: Path) -> None:
    for member in archive.infolist():
        target = folder / member.filename
        is_data = member.filename != _STREAM and not member.filename.startswith(
            packed_reports.FOLDER
        )
        if is_data and not (member.is_dir() or target.is_file()):
            with (
                replacing(target) as temporary,
                archive.open(member) as source,
                temporary.open("wb") as copy,
            ):
                shutil.copyfileobj(source, copy)
    with suppress(OSError):
        os.utime(folder)
        for other in folder.parent.iterdir():
            if time.time() - other.stat().st_mtime > _KEPT_SECONDS:
                shutil.rmtree(other)
