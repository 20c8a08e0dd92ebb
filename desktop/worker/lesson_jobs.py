"""Jobs of the step-through. A walkthrough stays in the worker, under its window's handle."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ponkan.desktop.worker.session import Session, rows_leaving
from ponkan.nodes.lessons.scene import Outline, Scene, Slide
from ponkan.streams.context import Context, Quiet
from ponkan.streams.data import Data
from ponkan.streams.engine.stream import Stream
from ponkan.streams.reports.diagram import UnitKey
from ponkan.streams.reports.report import Report

if TYPE_CHECKING:
    from ponkan.nodes.lessons.replay import Replay
    from ponkan.nodes.lessons.walkthrough import Walkthrough

MOST_TYPED = 2000
_walks: dict[str, Walkthrough] = {}
_replays: dict[str, Replay] = {}


def begin(
    session: Session,
    stream: Stream,
    handle: str,
    node: str,
    trained: bool,
    changes: dict[str, Any],
) -> tuple[Outline, dict[str, float]]:
    """The outline, and the starting weights if they are few enough to type."""
    from ponkan.nodes.lessons.views import weight_count
    from ponkan.nodes.lessons.walkthrough import Walkthrough, model_of, net_settings

    data = _reaching(session, stream, node)
    settings = net_settings(stream, node).but(**changes)
    walk = Walkthrough(settings, data, model_of(stream, node) if trained else None)
    Context(monitor=session).check()
    _walks[handle] = walk
    few = weight_count(walk.layout.sizes) <= MOST_TYPED
    return walk.outline(), walk.start_weights() if few else {}


def replay(
    session: Session, stream: Stream, handle: str, node: str
) -> tuple[Outline, dict[str, float]]:
    """As `begin`, for a model other than a net."""
    from ponkan.nodes.lessons.replays import REPLAYS

    data = _reaching(session, stream, node)
    placed, context = stream.graph[node], Context(monitor=Quiet(session))
    made = REPLAYS[placed.kind.type_id](placed.settings, data, context)
    context.check()
    _replays[handle] = made
    return made.outline(), {}


def _reaching(session: Session, stream: Stream, node: str) -> Data:
    from ponkan.nodes.lessons.walkthrough import feeder

    above = feeder(stream, node)
    return rows_leaving(session.run(stream, [above]), above)


def look(session: Session, handle: str, step: int, focus: UnitKey | None) -> Scene | Slide | None:
    """None if the walkthrough went with an earlier worker."""
    walk = _walks.get(handle) or _replays.get(handle)
    return walk.scene(step, focus, Context(monitor=session).check) if walk else None


def write_out(session: Session, handle: str, record: int) -> Report | None:
    """The worked solution up to this record."""
    from ponkan.nodes.lessons.solution import records_up_to, solution

    if not (walk := _walks.get(handle)):
        return None
    report = solution(walk, records_up_to(walk, record), Context(monitor=session).check)
    return session.tables.portable(report)


def end(session: Session, handle: str) -> None:
    """Forget a walkthrough whose window has closed."""
    _walks.pop(handle, None)
    _replays.pop(handle, None)
