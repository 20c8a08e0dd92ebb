"""Frame times on a canvas of 300 nodes, against the time that a smooth frame may take.

A frame is one real mouse event and the repaint that follows. The figure is the 95th percentile.
"""

import json
import os
import sys
import time
from collections.abc import Iterator

from measure import Comparison, Cost, Options, command

FRAMES = 120
FRAME, STALL = ("a frame at 60 Hz", 1 / 60), ("the longest stall", 0.1)


def benchmark(options: Options) -> Iterator[Comparison]:
    # In a process of its own, so that Qt stays out of the other benchmarks' memory figures.
    for case, (is_frame, times) in json.loads(command(sys.executable, __file__).output).items():
        walls, cpus = (sorted(side) for side in zip(*times, strict=True))
        slow, (name, budget) = int(0.95 * len(walls)), FRAME if is_frame else STALL
        remark = f"median {walls[len(walls) // 2] * 1e3:.1f} ms, worst {walls[-1] * 1e3:.1f} ms"
        ours = Cost(walls[slow], cpus[slow], remark=remark)
        yield Comparison(case, ours, name, Cost(budget, budget), goal=1)


def measure_frames() -> dict[str, tuple[bool, list[tuple[float, float]]]]:
    from PySide6.QtCore import QPoint, Qt
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication

    from ponkan.desktop.canvas.view import CanvasView
    from ponkan.desktop.document import Document
    from ponkan.desktop.worker.client import Worker
    from ponkan.streams import Stream

    stream = Stream()
    for _row in range(15):
        last = stream.add("source", path="rows.csv")
        for _column in range(19):
            last = stream.add("type", after=last)
    app = QApplication([])
    view = CanvasView(Document(Worker(), stream))
    view.resize(1400, 900)
    view.show()
    QTest.qWait(500)
    held = view.stream_scene.nodes["type143"]
    found, drops = {}, []

    def timed(send, *arguments) -> tuple[float, float]:
        start, cpu_start = time.perf_counter(), time.process_time()
        send(view.viewport(), *arguments)
        app.processEvents()
        return time.perf_counter() - start, time.process_time() - cpu_start

    def drag(case: str, button: Qt.MouseButton, start: QPoint) -> None:
        plain, before = Qt.KeyboardModifier.NoModifier, view.mapFromScene(held.pos())
        timed(QTest.mousePress, button, plain, start)
        path = [start + QPoint(12 + step, step // 2) for step in range(FRAMES)]
        found[case] = True, [timed(QTest.mouseMove, point) for point in path]
        drops.append(timed(QTest.mouseRelease, button, plain, path[-1]))
        drops.append(timed(lambda _viewport: view.document.status_changed.emit()))
        if view.mapFromScene(held.pos()) == before:
            raise RuntimeError(f"nothing moved in: {case}")
        view.document.history.undo()
        QTest.qWait(100)

    left = Qt.MouseButton.LeftButton
    drag("dragging one node, all in sight", left, view.mapFromScene(held.pos()))
    view.trigger("select_all")
    drag("dragging all 300", left, view.mapFromScene(held.pos()))
    drag("panning, all in sight", Qt.MouseButton.MiddleButton, QPoint(5, 5))
    found["letting go, and planning afresh"] = False, drops
    zooms = ["zoom_in", "zoom_out"] * 5
    found["a step of zoom"] = False, [timed(lambda _v, z=z: view.trigger(z)) for z in zooms]
    return found


if __name__ == "__main__":
    if sys.platform == "linux" and not os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    print(json.dumps(measure_frames()))
