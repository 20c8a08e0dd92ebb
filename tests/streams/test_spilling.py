"""Long tables on disk: what is kept, what is cleared, and what a user is told."""

import gc
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pandas as pd
import pytest
from helpers import chain, customers, notes, targets, write_lines
from pandas.testing import assert_frame_equal

from ponkan.streams import Stream, StreamError, spill
from ponkan.streams.context import Context, Monitor
from ponkan.streams.engine.executor import Work, execute
from ponkan.streams.errors import Cancelled
from ponkan.streams.node import Node
from ponkan.streams.settings import Settings

SORT = ("sort", {"by": [{"field": "spend"}]})
SPILLER = """
import sys
from ponkan.streams.spill import SpillFile, folder
(file := SpillFile()).add(b"rows")
print(folder(), flush=True)
sys.stdin.read()
"""


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("PONKAN_HOME", str(tmp_path / "home"))
    customers(1000).to_csv(tmp_path / "a.csv", index=False)
    return tmp_path / "a.csv"


def test_a_long_table_trains_and_scores_as_a_held_one(path, in_batches):
    net = ("neural_net", {"method": "bp", "max_cycles": 3})
    stream = chain(path, targets("left"), "partition", net, SORT, "analysis")
    held, scored = stream.run(), stream.score(path, node="sort")
    in_batches(100)
    again = Stream(stream.graph)
    assert again.run()["analysis"].data == held["analysis"].data
    long = again.score(path, node="sort")
    assert_frame_equal(long.frame, scored.frame)
    assert long.receipt.data == scored.receipt.data


@pytest.mark.parametrize(
    ("early", "late"),
    [("1", "1.5"), ("12", "007"), ("", "3"), ("1/2/2024", "1/30/2024"), ("5", "x"), ("x", "5")],
)
@pytest.mark.parametrize("count", [2, 200])
def test_a_long_file_is_judged_from_all_its_rows(tmp_path, in_batches, early, late, count):
    cells = [early] * (300 - count) + [late] * count
    path = write_lines(tmp_path / "a.csv", " / ".join(["n,v", *(f"1,{c}" for c in cells)]))
    stream = chain(path)
    held = stream.run()
    in_batches(10)
    for again in (Stream(stream.graph), Stream(stream.graph, stream.memory)):
        long = again.run()
        assert_frame_equal(long["source"], held["source"])
        assert notes(long) == notes(held)
        assert again.plan()["source"].key == stream.plan()["source"].key


def test_a_node_that_changes_more_than_it_declares_loses_nothing(path, in_batches):
    class Careless(Node):
        def row_by_row(self, settings):
            return True

        def apply(self, settings, inputs, state, context):
            frame = inputs[0].frame
            return frame.assign(age=frame.age / 2) if context.rows_before >= 500 else frame

    in_batches(100)
    data = chain(path).run().outcomes["source"].output
    made = execute(Work(Careless(), Settings(), {}, data.schema, "key"), [data], Context())
    assert made.frame.age.tolist() == [*data.frame.age[:500], *data.frame.age[500:] / 2]


def test_files_go_with_their_tables_and_a_result_outlives_them(path, in_batches):
    in_batches(100)
    stream = chain(path, SORT)
    frame = stream.run()["sort"]
    assert list(spill.folder().iterdir())
    del stream
    gc.collect()
    assert os.name == "nt" or not list(spill.folder().iterdir())
    assert frame.spend.tolist() == sorted(pd.read_csv(path).spend)


def test_a_crashed_process_is_cleared_up_after_and_a_living_one_is_not(path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, "-c", SPILLER], **pipes) as crashed,
        subprocess.Popen([sys.executable, "-c", SPILLER], **pipes) as living,
    ):
        left, used = (process.stdout.readline().strip() for process in (crashed, living))
        crashed.kill()
        crashed.wait()
        assert os.listdir(left)  # noqa: PTH208
        chain(path).run()
        assert not os.path.exists(left) and os.listdir(used)  # noqa: PTH110, PTH208
    assert not list((path.parent / "home/cache/tables").iterdir())


def test_earlier_runs_make_room_and_then_a_full_disk_is_explained(path, in_batches, monkeypatch):
    in_batches(100)
    gc.collect()
    before, earlier = spill.used(), chain(path)
    earlier.run()
    monkeypatch.setattr(spill, "MOST_BYTES", before + 1.5 * (spill.used() - before))
    assert len(chain(path).run()["source"]) == 1000
    assert earlier.cache.get(earlier.plan()["source"].key) is None

    monkeypatch.setattr(shutil, "disk_usage", lambda _folder: SimpleNamespace(free=1000))
    with pytest.raises(StreamError, match=r"no room for this table in .*cache"):
        chain(path).run()


def test_short_tables_need_no_cache_folder(path, in_batches):
    (path.parent / "home").write_text("a file where the folder should be")
    assert len(chain(path, SORT).run()["sort"]) == 1000
    in_batches(100)
    with pytest.raises(StreamError, match="cannot use its working files"):
        chain(path, SORT).run()


@pytest.mark.parametrize("node", ["source", "select", "sort"])
def test_stop_is_heeded_within_a_long_table(path, in_batches, node):
    class Stopper(Monitor):
        is_stopped = False

        def progressed(self, at, progress):
            self.is_stopped |= at == node and 0 < (progress.fraction or 0) < 1

        def finished(self, at, outcome):
            assert at != node

        def cancelled(self):
            return self.is_stopped

    in_batches(50)
    with pytest.raises(Cancelled):
        chain(path, ("select", {"condition": "age > 20"}), SORT).run(monitor=Stopper())


def test_showing_a_long_table_s_first_rows_copies_none_of_it(path, in_batches):
    stream = chain(path, ("select", {"condition": "age > 30"}), "table")
    held = repr(stream.run()["table"])
    in_batches(100)
    again = Stream(stream.graph)
    again.run("select")
    before = spill.used()
    assert repr(again.run()["table"]) == held
    assert spill.used() <= before
