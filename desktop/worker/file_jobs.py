"""Jobs that write reports to files, and look for a data file that has moved."""

from __future__ import annotations

import io
import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ponkan.desktop.worker.session import Session
from ponkan.streams.context import Context
from ponkan.streams.engine.graph import Placed
from ponkan.streams.engine.stream import Stream
from ponkan.streams.errors import Cancelled, StreamError
from ponkan.streams.files import replacing
from ponkan.streams.reports.report import Report

_ROWS_ON_PAGES = 2000
_MOST_FOLDERS = 300
_DEEPEST = 3


@dataclass(frozen=True)
class Pixels:
    """A picture from the window, which has no time to compress it."""

    width: int
    height: int
    rgba: bytes

    def png(self) -> bytes:
        from PIL import Image

        file = io.BytesIO()
        Image.frombytes("RGBA", (self.width, self.height), self.rgba).save(file, "PNG")
        return file.getvalue()


def save_report(session: Session, stream: Stream, report: Report, path: Path) -> Path:
    """Write a report in the format that the path's suffix names."""
    from ponkan.streams.reports.saving import save

    stream.refuse_data_file(path)
    save(report.title, [session.tables.restored(report)], path, _ROWS_ON_PAGES)
    return path


def save_picture(session: Session, stream: Stream, pixels: Pixels, path: Path) -> Path:
    """Write a picture from the window as PNG."""
    stream.refuse_data_file(path)
    with replacing(path) as temporary:
        temporary.write_bytes(pixels.png())
    return path


def save_lab_report(
    session: Session,
    stream: Stream,
    title: str,
    pixels: Pixels | None,
    path: Path,
    student: tuple[str, str],
) -> Path:
    """Runs whatever has yet to run, short of the nodes that write outside the stream."""
    from ponkan.streams.engine import lab_report as lab
    from ponkan.streams.reports.saving import refuse_unknown_format, save

    stream.refuse_data_file(path)
    refuse_unknown_format(path)
    results = session.run(stream, lab.harmless_nodes(stream.graph, with_code=True))
    save(title, lab.lab_report(stream, results, pixels.png() if pixels else None, student), path)
    return path


def pack(session: Session, stream: Stream, path: Path, with_code: bool = False) -> Path:
    """Runs all but the exports, so that whoever opens the file need not."""
    from ponkan.streams.engine.lab_report import harmless_nodes
    from ponkan.streams.engine.packed import refuse_other_suffix

    refuse_other_suffix(path)
    results = session.run(stream, harmless_nodes(stream.graph, with_code))
    stream.pack(path, results)
    return path


def stored_reports(session: Session, stream: Stream, path: Path) -> dict[str, tuple[str, Report]]:
    """By node, the key and the report that a packed stream holds for it. Nothing runs."""
    from ponkan.streams.engine import packed_reports

    found = packed_reports.read(path, stream.graph, stream.memory)
    return {node: (key, session.tables.portable(report)) for node, (key, report) in found.items()}


def mark(session: Session, folder: Path, data_folders: list[Path], path: Path) -> Path:
    """Sets the streams in a folder side by side, telling of each as it starts."""
    from ponkan.streams.cli import submissions
    from ponkan.streams.reports.saving import refuse_unknown_format, save

    refuse_unknown_format(path)
    rows = []
    for file in submissions.submissions_in(folder):
        session.started(file.name)
        rows += submissions.rows_for(file, folder, data_folders)
        if session.cancelled():
            raise Cancelled
    report = submissions.side_by_side(rows)
    save(report.title, [report], path)
    return path


@dataclass(frozen=True)
class Moved:
    """A file that is missing, and one of its name that was found nearby, if any."""

    missing: str
    found: str = ""
    is_same: bool = False  # holds what the node last read


def find_moved(
    session: Session, node: Placed, setting: str, folder: Path | None, fingerprint: str, chosen: str
) -> Moved:
    """Looks for a file of the same name near `folder`, and for one of the same content first.

    Failing that, the one that the user has `chosen` for that name comes before the others.
    """
    missing = getattr(node.settings, setting)
    name = Path(missing).name
    places = [chosen, *(str(near / name) for near in (_near(folder) if folder else ()))]
    found = list(filter(os.path.isfile, places))
    # A server's content is known only by connecting, which the user has not asked for.
    for path in found if fingerprint and not node.settings.connects_to() else ():
        with suppress(StreamError):
            if (
                node.kind.fingerprint(node.settings.but(**{setting: path}), Context())
                == fingerprint
            ):
                return Moved(missing, path, is_same=True)
    return Moved(missing, found[0] if found else "")


def _near(folder: Path) -> Iterator[Path]:
    yield from islice(_below(folder, _DEEPEST), _MOST_FOLDERS)
    beside = (near for near in _below(folder.parent, 1) if near != folder)
    yield from islice(beside, _MOST_FOLDERS)


def _below(top: Path, levels: int) -> Iterator[Path]:
    """A folder and those in it, nearest first."""
    queue = deque([(top, levels)])
    while queue:
        folder, left = queue.popleft()
        yield folder
        if left:
            with suppress(OSError), os.scandir(folder) as entries:
                inner = sorted(e.name for e in entries if e.is_dir() and e.name[0] != ".")
                queue.extend((folder / name, left - 1) for name in inner)
