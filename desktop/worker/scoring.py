"""The job that scores new data."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ponkan.desktop.worker.session import Session, Snapshot
from ponkan.streams.reports.blocks import Report
from ponkan.streams.stream import Stream


def score(
    session: Session,
    snapshot: Snapshot,
    files: Sequence[Path],
    output: Path,
    node: str,
    source: str,
) -> Report:
    stream = Stream(snapshot.graph, session.memory_of(snapshot))
    return stream.score(files, output, node=node, source=source, monitor=session).report
