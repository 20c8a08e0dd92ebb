import shutil
import socket
import subprocess
import sys

import pytest
from database_servers import ELSEWHERE, Sqlite, certify, port_of
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QLabel

from ponkan.desktop.widgets.messages import ask
from ponkan.streams import Stream
from ponkan.streams.engine.plan import origin
from ponkan.streams.files import unfinished


def delete(user, node):
    user.page.canvas.select([node])
    user.keys("Del")


def test_closing_asks_about_changes(user, saved):
    user.open(saved)
    delete(user, "analysis")
    assert user.window.isWindowModified()
    user.will_answer("Cancel", "Save")
    assert not user.window.close()
    assert "analysis" in Stream.load(saved).graph.nodes
    assert user.window.close()
    assert "analysis" not in Stream.load(saved).graph.nodes


def test_a_model_trained_after_an_edit_is_a_change_and_an_untouched_stream_is_not(user, saved):
    user.open(saved)
    user.keys("Ctrl+W")
    assert user.page is None and not user.questions
    user.open(saved)
    user.document.set_settings("net", user.document.graph["net"].settings.but(seed=1))
    user.window.save()
    user.run()
    user.will_answer("Don't Save")
    user.keys("Ctrl+W")
    assert user.page is None and len(user.questions) == 1


def test_a_failed_save_keeps_the_stream_open(user, saved):
    user.open(saved)
    delete(user, "analysis")
    shutil.rmtree(saved.parent)
    saved.parent.touch()
    user.will_answer("Save")
    assert not user.window.close()
    assert "could not be written" in user.window.banner.text


def test_a_file_changed_on_disk_is_not_overwritten_unasked(user, saved):
    user.open(saved)
    delete(user, "analysis")
    theirs = saved.read_text("utf-8").replace('"train": 70', '"train": 60')
    saved.write_text(theirs, "utf-8")
    user.will_answer("Cancel", "Save As…", saved.with_name("week 1.2"))
    user.keys("Ctrl+S")
    user.keys("Ctrl+S")
    assert saved.read_text("utf-8") == theirs
    assert "analysis" not in Stream.load(saved.with_name("week 1.2.ponkan")).graph.nodes


def test_a_damaged_stream_gets_a_message(user, saved):
    saved.write_text(saved.read_text("utf-8")[:200], "utf-8")
    user.open(saved)
    assert user.page is None
    assert "damaged" in user.window.banner.text


KILLED = """
import os, sys
from PySide6.QtWidgets import QApplication
from ponkan.desktop.window.workspace import Workspace
from pathlib import Path
app = QApplication([])
workspace = Workspace(None)
document = workspace.open(Path(sys.argv[1]))
document.edit("Delete", document.graph.without_nodes(["analysis"]))
app.exec()
"""


def test_work_is_recovered_after_a_kill_but_not_taken_from_the_living(start, saved, home, qtbot):
    trained = Stream.load(saved)
    trained.run()
    trained.save()
    with subprocess.Popen([sys.executable, "-c", KILLED, saved]) as other:
        try:
            qtbot.waitUntil(lambda: any(home.glob("recovery/*/[!.]*.ponkan")), timeout=60_000)
            user = start()
            assert user.desktop.workspace.recover() == []
        finally:
            other.kill()
    user.begin()
    assert "recovered" in user.page.banner.text
    assert list(user.document.graph.nodes) == ["source", "type", "split", "net"]
    assert user.document.status("net").trained
    assert "analysis" in Stream.load(saved).graph.nodes
    user.keys("Ctrl+S")
    assert "analysis" not in Stream.load(saved).graph.nodes
    assert not list(home.glob("recovery/*/*.ponkan"))


def test_a_kill_in_the_middle_of_an_autosave_recovers_the_stream_once(user, saved, home):
    folder = home / "recovery" / "dead"
    folder.mkdir(parents=True)
    for copy in (folder / "a.ponkan", unfinished(folder, ".ponkan")):
        copy.write_bytes(saved.read_bytes())
    user.begin()
    assert len(user.window.pages) == 1 and "recovered" in user.page.banner.text


def test_a_damaged_autosave_is_kept(user, home):
    copy = home / "recovery" / "dead" / "a.ponkan"
    copy.parent.mkdir(parents=True)
    copy.write_text('{"format": 1, "nod')
    assert user.desktop.workspace.recover() == []
    assert str(home / "recovery" / "a.ponkan") in user.window.banner.text
    assert (home / "recovery" / "a.ponkan").exists()


def test_moved_data_is_found_and_the_model_still_holds(user, saved, data):
    stream = Stream.load(saved)
    stream.run()
    stream.save()
    (data.parent / "data").mkdir()
    moved = data.rename(data.parent / "data" / data.name)
    user.open(saved)
    user.wait(lambda: "source" in user.document.results)
    assert user.document.graph["source"].settings == stream.graph["source"].settings.but(
        path=str(moved)
    )
    assert user.document.status("net").trained


def test_other_data_of_the_same_name_is_only_offered(user, saved, data):
    (data.parent / "old").mkdir()
    other = data.rename(data.parent / "old" / data.name)
    other.write_text("\n".join(other.read_text("utf-8").splitlines()[:100]), "utf-8")
    user.open(saved)
    user.wait(lambda: "may hold other data" in user.page.banner.text)
    assert not user.document.is_modified
    user.click(user.page.banner.button)
    assert user.document.graph["source"].settings.path == str(other)


def test_looking_for_a_moved_certificate_reaches_no_server(user, tmp_path):
    (tmp_path / "keys").mkdir()
    certify(tmp_path / "keys", f"IP:{ELSEWHERE}")
    place = {"system": "mysql", "host": ELSEWHERE, "port": port_of("listener"), "database": "d"}
    stream = Stream()
    stream.add("database", id="db", table="t", ca_file=tmp_path / "ca.pem", **place)
    stream.memory.fingerprints[origin(stream.graph["db"])] = "as its author read it"
    stream.save(tmp_path / "theirs.ponkan")
    with socket.create_server((ELSEWHERE, place["port"])) as listener:
        user.open(tmp_path / "theirs.ponkan")
        user.wait(lambda: "has the same name" in user.page.banner.text)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_renamed_data_can_be_located(user, saved, data):
    renamed = data.rename(data.with_name("clients.csv"))
    user.open(saved)
    user.wait(lambda: "is missing" in user.page.banner.text)
    user.will_answer(renamed)
    user.click(user.page.banner.button)
    user.run()
    assert "analysis" in user.document.outputs


def test_export_asks_only_before_replacing_what_it_did_not_write(user, saved):
    out = saved.with_name("scored.csv")
    out.write_text("precious")
    stream = Stream.load(saved)
    stream.add("export", after="type", path=out)
    stream.save()
    user.open(saved)
    user.will_answer("Cancel", "Replace")
    user.run()
    assert out.read_text("utf-8") == "precious"
    assert str(out) in user.questions[0] and "You chose to keep" in user.page.banner.text
    user.run()
    assert "region" in out.read_text("utf-8")
    user.run()
    assert len(user.questions) == 2
    out.write_text("edited since")
    user.will_answer("Cancel")
    user.run()
    assert out.read_text("utf-8") == "edited since"


def test_a_question_has_room_for_a_long_windows_path(user):
    question, room = "\\".join(["C:", *["a_folder_of_marks"] * 12, "grades.xlsx"]), []

    def measure():
        label = QApplication.activeModalWidget().findChild(QLabel, "qt_msgbox_label")
        letters = label.fontMetrics()
        room.append(label.width() * (label.height() // letters.height()))
        room.append(letters.horizontalAdvance(question))

    user._timer.timeout.disconnect()
    user._timer.timeout.connect(lambda: (measure(), user._answer()))
    ask(user.window, question, "It cannot be undone.", {})
    user._timer.stop()
    assert room[0] >= room[1]


def test_a_table_is_dropped_only_after_a_question_that_names_it(user, saved):
    database = Sqlite(saved.with_name("school.db"))
    database.run("CREATE TABLE grades AS SELECT 95 AS mark")
    stream = Stream.load(saved)
    stream.add(
        "database_export", after="type", table="grades", if_exists="replace", **database.place
    )
    stream.save()
    user.open(saved)
    user.will_answer("Cancel", "Replace")
    user.run()
    assert database.run("SELECT * FROM grades") == [(95,)]
    user.run()
    user.run()
    assert len(database.run("SELECT region FROM grades")) > 1
    assert user.questions == [f"Replace the table “grades” in “{database.place['path']}”?"] * 2


@pytest.mark.qt_no_exception_capture
def test_a_fault_is_shown_and_logged_and_saving_still_works(user, saved, monkeypatch, caplog):
    monkeypatch.setattr(sys, "excepthook", user.desktop.show_fault)
    user.open(saved)
    delete(user, "analysis")
    QTimer.singleShot(0, lambda: 1 / 0)
    user.wait(lambda: "ZeroDivisionError" in user.window.banner.text)
    assert "Traceback" in caplog.text
    user.keys("Ctrl+S")
    assert "analysis" not in Stream.load(saved).graph.nodes
