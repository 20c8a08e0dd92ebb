"""Takes the real window through a job, and prints the longest gap in a 2 ms timer at each stage."""

import json
import sys
import time
from pathlib import Path

# By the file's name: rows, and fields of numbers.
SHAPES = {"large": (1_000_000, 8), "wide": (500, 2000)}


def write(path):
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    rows, fields = SHAPES[path.stem]
    frame = pd.DataFrame(random.normal(size=(rows, fields)).round(3)).add_prefix("x")
    frame["region"] = random.choice(["north", "south", "east", "west"], rows)
    frame["left"] = np.where(frame.x0 * frame.x1 + frame.x2 > random.normal(size=rows), "y", "n")
    frame.to_csv(path, index=False)


def job(watched, path):
    from ponkan_watched import pause
    from PySide6.QtWidgets import QDialog, QTableView

    from ponkan.nodes.starter import with_starter

    def set_net(**changes):
        document.set_settings("net", document.graph["net"].settings.but(**changes))

    desktop, window = watched.desktop, watched.window
    yield "warming up"
    desktop.begin()
    yield pause(3)
    yield "reading"
    window.open_files([path])
    page, document = window.page, window.page.document
    yield lambda: "source" in document.results
    yield pause(2)
    page.findChild(QDialog).reject()
    schema = document.steps["source"].schema
    document.edit("", with_starter(document.graph, "source", schema, ["left"]))
    set_net(max_cycles=3)
    yield "training and reporting"
    window.run_all()
    yield lambda: not document.is_running
    assert "analysis" in document.outputs, page.banner.text
    yield pause(2)
    yield "scrolling the rows"
    known = set(page.findChildren(QTableView))
    page.preview("net")
    yield lambda: set(page.findChildren(QTableView)) - known
    bar = (set(page.findChildren(QTableView)) - known).pop().verticalScrollBar()
    for step in range(21):
        bar.setValue(bar.maximum() * step // 20)
        yield pause(0.1)
    yield "saving"
    desktop.workspace.save(document, path.with_suffix(".ponkan"))
    yield pause(0.1)
    yield "opening"
    copy = path.with_name("copy.ponkan")
    copy.write_bytes(path.with_suffix(".ponkan").read_bytes())
    window.open_files([copy])
    yield lambda: window.page is not page
    document = window.page.document
    yield pause(1)
    yield "training again"
    set_net(method="bp", hidden=[200, 200], max_cycles=1000)
    window.run_all()
    yield lambda: document.is_training
    yield pause(3)
    assert document.is_running
    began, cpu_began = time.perf_counter(), time.thread_time()
    window.stop()
    yield lambda: not document.is_running
    watched.stalls["Stop answers"] = time.perf_counter() - began, time.thread_time() - cpu_began


def work(path):
    from ponkan_watched import Watched

    from ponkan.desktop.worker.client import Worker

    watched = Watched(Worker())
    watched.do(job(watched, path))
    print(json.dumps(watched.stalls))


if __name__ == "__main__":
    {"write": write, "work": work}[sys.argv[1]](Path(sys.argv[2]))
