import docx
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QLineEdit

from ponkan.streams import Stream


def test_a_stream_is_packed_from_the_menu_and_opens_trained(user, saved, data, tmp_path):
    user.open(saved)
    user.will_answer(packed := tmp_path / "mine.ponkanz")
    user.desktop.menus["pack"].trigger()
    user.wait(packed.exists)
    data.unlink()
    user.open(packed)
    assert user.document.title == "mine" and user.document.status("net").trained
    user.run()
    assert "analysis" in user.document.outputs and not user.document.is_modified
    user.document.set_settings("net", user.document.graph["net"].settings.but(max_cycles=7))
    user.press("save")
    assert Stream.load(packed).graph["net"].settings.max_cycles == 7


def test_the_lab_report_asks_whose_it_is_and_is_for_word(user, saved, tmp_path):
    def fill_in():
        name, number = QApplication.activeModalWidget().findChildren(QLineEdit)
        user.qtbot.keyClicks(name, "Li Hua")
        user.qtbot.keyClicks(number, "007")
        user.qtbot.keyClick(number, Qt.Key.Key_Return)

    user.open(saved)
    user.will_answer(tmp_path / "lab")
    QTimer.singleShot(0, fill_in)
    user.window.save_lab_report()
    user.wait((tmp_path / "lab.docx").exists)
    texts = [paragraph.text for paragraph in docx.Document(tmp_path / "lab.docx").paragraphs]
    assert "Student's name: Li Hua" in texts and "Student number: 007" in texts


def test_opening_relinking_and_running_a_stream_is_no_edit(user, saved, data, tmp_path):
    before = saved.read_bytes()
    moved = data.rename(tmp_path / "mine.csv")
    user.open(saved)
    user.page.relinker._relink(str(data), str(moved))
    user.run()
    assert user.document.status("net").trained and not user.document.is_modified
    user.window.close_stream()
    assert user.page is None and not user.questions and saved.read_bytes() == before


def test_a_packed_report_opens_docked_with_no_run_until_one_checks_it(user, saved, tmp_path):
    stream = Stream.load(saved)
    results = stream.run()
    stream.pack(tmp_path / "theirs.ponkanz", results)
    user.open(tmp_path / "theirs.ponkanz")
    user.wait(lambda: user.page.desk.docks)
    view = user.page.desk.docks[0].widget().view
    assert repr(view.output.report) == repr(results["analysis"])
    assert not user.document.results and not user.document.is_modified
    assert "came with the file" in view.notice.label.text()
    user.click(view.notice.button)
    user.wait(view.notice.isHidden)
    assert not view.output.is_stored and len(user.page.desk.docks) == 1
