from itertools import combinations, pairwise

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QContextMenuEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog

from ponkan.desktop.canvas.commands import COMMANDS
from ponkan.desktop.canvas.items import PORT
from ponkan.desktop.canvas.palette import Palette
from ponkan.streams import Stream
from ponkan.streams.errors import StreamError

Button, Key = Qt.MouseButton, Qt.KeyboardModifier
FIVE = ["source", "type", "partition", "neural_net", "analysis"]
FIVE_LINKS = tuple(pairwise(FIVE))


def from_palette(type_id):
    palette = Palette()
    palette.search.setText(type_id)
    return palette.nodes.mimeData([palette.nodes.currentItem()])


def test_five_nodes_are_dropped_and_linked_with_the_mouse(canvas):
    hand = canvas()
    for index, kind in enumerate(FIVE):
        assert hand.drop(from_palette(kind), QPoint(150 + 180 * index, 200))
    hand.drag(("source", PORT, 0), "type")
    hand.drag("type", "partition", Button.MiddleButton)
    hand.drag("partition", "neural_net", keys=Key.AltModifier)
    hand.drag(("analysis", -PORT, 0), "neural_net")
    assert hand.graph.links == FIVE_LINKS
    assert hand.point("partition") == QPoint(510, 200)
    for _edit in range(9):
        hand.document.history.undo()
    assert not hand.graph.nodes
    assert not hand.view.scene().items()


def test_five_nodes_are_typed(canvas):
    hand = canvas()
    for word in ("sou", "type", "part", "neural", "ana"):
        hand.type(word)
        hand.keys("Return")
    assert hand.graph.links == FIVE_LINKS


def test_a_refused_link_says_why_and_changes_nothing(hand):
    verdicts = []
    hand.drag(
        ("neural_net", PORT, 0), "type", midway=lambda: verdicts.append(hand.item("type").verdict)
    )
    assert verdicts == ["refuses"]
    assert "loop" in hand.messages[-1]
    assert hand.document.history.count() == 0


def test_f2_links_by_arrow_keys_or_by_a_click(hand):
    hand.keys("Right", "Right", "F3")
    assert hand.graph.links == (("partition", "neural_net"),)
    hand.keys("F2", "Right", "Return")
    assert hand.view.selected_nodes() == ["partition"]
    hand.keys("Left", "Left", "F2", "Right", "Esc")
    assert hand.graph.inputs("partition") == ["type"]
    assert hand.graph.inputs("type") == []
    hand.keys("F2")
    hand.click("type")
    assert hand.graph.inputs("type") == ["source"]


def test_a_link_dropped_on_nothing_offers_nodes_that_can_follow(hand):
    hand.drag(("type", PORT, 0), (250, 160))
    offered = QApplication.activePopupWidget().choices.nodes
    assert not offered.findItems("Source", Qt.MatchFlag.MatchExactly)
    hand.type("table")
    hand.keys("Return")
    assert hand.graph.inputs("table") == ["type"]
    assert hand.graph["table"].position[1] == 160
    assert hand.document.history.count() == 1


def test_append_follows_the_selection_and_covers_nothing(hand):
    hand.click("partition")
    first, second = hand.view.append("table"), hand.view.append("table")
    assert hand.graph.outputs("partition") == ["neural_net", first, second]
    assert hand.graph.inputs(hand.view.append("source")) == []
    assert len({node.position for node in hand.graph.nodes.values()}) == 7


def test_a_node_dropped_on_a_link_is_inserted_and_the_rest_make_room(hand):
    hand.drop(from_palette("type"), (75, 4))
    assert hand.graph.order() == ["source", "type2", "type", "partition", "neural_net"]
    assert [hand.graph[n].position for n in hand.graph.order()] == [(150 * i, 0) for i in range(5)]


def test_a_drop_among_three_links_enters_the_nearest_and_hides_no_node(canvas, line):
    line.add("table", after="source")
    line.add("data_audit", after="source")
    hand = canvas(line)
    links = hand.view.stream_scene.links
    for target in ("type", "table", "data_audit"):
        on_link = links["source", target].path().pointAtPercent(0.35)
        hand.drop(from_palette("derive"), hand.view.mapFromScene(on_link))
        (added,) = hand.graph.inputs(target)
        assert hand.graph[added].type == "derive"
        bodies = [hand.item(node).core() for node in hand.graph.nodes]
        assert not any(one.intersects(other) for one, other in combinations(bodies, 2))
        hand.document.history.undo()


def test_an_inserted_node_pushes_nothing_out_of_sight(hand):
    hand.view.resize(640, 300)
    hand.keys("Ctrl+9")
    for _node in range(2):
        hand.drop(from_palette("type"), ("source", 75, 0))
        assert all(hand.view.in_sight().contains(hand.item(n).core()) for n in hand.graph.nodes)
    assert len(hand.graph.links) == 5


def test_an_unfinished_node_is_red_only_once_it_is_run_or_set_wrongly(hand):
    hand.drop(from_palette("derive"), (75, 0))
    hand.drop(from_palette("analysis"), (300, 200))
    hand.settle()
    assert [hand.item(n).status.state for n in ("derive", "analysis")] == ["unfinished"] * 2
    hand.click("derive")
    hand.keys("Ctrl+E")
    hand.wait()
    assert hand.item("derive").status.state == "error"
    hand.document.set_settings("derive", hand.graph["derive"].settings.but(formula="1 +"))
    hand.settle()
    assert hand.item("derive").status.state == "error"


@pytest.mark.parametrize("above", [(), "partition", "neural_net"])
def test_a_second_model_linked_to_analysis_is_chained(canvas, line, above):
    line.add("analysis", after="neural_net")
    line.add("c5", after=above)
    hand = canvas(line)
    hand.drag(("c5", PORT, 0), "analysis")
    assert set(hand.graph.links) == set(pairwise([*FIVE[:4], "c5", "analysis"]))
    assert "now follows" in hand.messages[-1] and hand.document.history.count() == 1
    assert len({node.position for node in hand.graph.nodes.values()}) == 6


def test_a_model_of_other_rows_is_not_chained(canvas, line):
    line.add("analysis", after="neural_net")
    line.add("c5", after="type")
    hand = canvas(line)
    hand.drag(("c5", PORT, 0), "analysis")
    assert hand.messages[-1] and hand.document.history.count() == 0


def test_bypass_and_drag_back(hand):
    hand.double_click("partition", Button.MiddleButton)
    assert set(hand.graph.links) == {("source", "type"), ("type", "neural_net")}
    hand.drag("partition", (300, 3))
    assert set(hand.graph.links) == set(FIVE_LINKS[:3])
    assert hand.graph["partition"].position == (300, 0)


def test_a_rubber_band_selects_and_a_drag_is_one_edit(hand):
    hand.drag((100, -80), (340, 10))
    hand.click("source", Key.ControlModifier)
    hand.click("type", Key.ControlModifier)
    assert hand.view.selected_nodes() == ["partition", "source"]
    hand.drag("source", (20, 90))
    assert [node.position for node in hand.graph.nodes.values()] == [
        (20, 90),
        (150, 0),
        (320, 90),
        (450, 0),
    ]
    link = hand.view.stream_scene.links["source", "type"]
    assert link.is_near(QPointF(20 + PORT + 5, 90), 3)
    hand.document.history.undo()
    assert hand.item("source").pos() == QPointF(0, 0)


def test_escape_abandons_a_drag(hand):
    hand.drag("type", (200, 150), midway=lambda: hand.keys("Esc"))
    assert hand.item("type").pos() == QPointF(150, 0)
    assert hand.document.history.count() == 0


def test_undo_in_the_middle_of_a_drag_is_safe(hand):
    hand.click("type")
    table = hand.view.append("table")
    hand.drag(table, (500, 200), midway=hand.document.history.undo)
    assert table not in hand.view.stream_scene.nodes
    assert hand.view.selected_nodes() == []


def test_nudges_undo_as_one(hand):
    hand.keys("Right", "Shift+Right", "Alt+Down", "Alt+Down")
    assert [hand.graph[n].position[1] for n in FIVE[:3]] == [20, 20, 0]
    assert hand.document.history.count() == 1


def test_links_and_nodes_are_deleted(hand):
    hand.click((75, 2))
    hand.keys("Del")
    assert hand.graph.links == FIVE_LINKS[1:3]
    hand.keys("Ctrl+A", "Backspace")
    assert not hand.graph.nodes


def test_rename_and_comment_stay_plain_text(hand):
    hand.click("type")
    hand.keys("Ctrl+Alt+R")
    hand.type("<b>Roles")
    hand.keys("Return", "Ctrl+M")
    hand.type("one")
    hand.keys("Shift+Return")
    hand.type("two")
    hand.keys("Return", "Ctrl+M")
    hand.type("never mind")
    hand.keys("Esc")
    assert (hand.graph["type"].name, hand.graph["type"].comment) == ("<b>Roles", "one\ntwo")
    assert "&lt;b&gt;Roles" in hand.item("type").toolTip()
    assert hand.view.accessibleDescription().startswith("<b>Roles")


def test_a_sticky_is_written_moved_saved_and_emptied(hand, tmp_path):
    QApplication.sendEvent(
        hand.view.viewport(),
        QContextMenuEvent(QContextMenuEvent.Reason.Mouse, hand.point((0, 150)), QPoint()),
    )
    menu = QApplication.activePopupWidget()
    action = next(a for a in menu.actions() if a.text() == "Add Sticky Comment")
    QTest.mouseClick(menu, Button.LeftButton, pos=menu.actionGeometry(action).center())
    hand.type("Week 3")
    hand.keys("Return")
    hand.drag((20, 160), (50, 200))
    hand.document.stream.save(tmp_path / "s.ponkan")
    (sticky,) = Stream.load(tmp_path / "s.ponkan").graph.stickies
    assert (sticky.text, sticky.position) == ("Week 3", (30, 190))
    hand.double_click((50, 200))
    hand.keys("Del", "Return")
    assert hand.graph.stickies == ()


def test_double_click_and_keys_ask_for_dialogs(hand, qtbot):
    with qtbot.waitSignal(hand.view.edit_requested) as edit:
        hand.double_click("type")
    with qtbot.waitSignal(hand.view.preview_requested) as preview:
        hand.keys("Right", "F4")
    assert (edit.args, preview.args) == (["type"], ["partition"])


def test_files_are_reported_and_other_drops_refused(hand, qtbot, tmp_path):
    files, words = QMimeData(), QMimeData()
    files.setUrls([QUrl.fromLocalFile(tmp_path / "数据.csv")])
    words.setText("hello")
    with qtbot.waitSignal(hand.view.files_dropped) as dropped:
        hand.drop(files, (10, 200))
    assert dropped.args == [[(tmp_path / "数据.csv").as_posix()], QPointF(10, 200)]
    assert not hand.drop(words, (10, 200))


def test_zoom_keeps_the_point_under_the_pointer_and_fit_comes_back(hand):
    home = hand.point("type")
    at = QPointF(home)
    notches = QPoint(0, 480)
    phase = Qt.ScrollPhase.NoScrollPhase
    wheel = QWheelEvent(at, at, QPoint(), notches, Button.NoButton, Key.ControlModifier, phase, 0)
    QApplication.sendEvent(hand.view.viewport(), wheel)
    assert hand.view.zoom > 1.5
    assert (hand.point("type") - home).manhattanLength() <= 2
    before = hand.point("type")
    hand.drag(QPoint(30, 30), QPoint(130, 80), Button.MiddleButton)
    assert (hand.point("type") - before - QPoint(100, 50)).manhattanLength() <= 2
    hand.keys("Ctrl+9")
    assert (hand.view.zoom, hand.point("type")) == (1, home)


def test_tidy_straightens_a_line(hand):
    hand.drag("partition", (40, 220))
    hand.keys("Ctrl+L")
    assert [node.position for node in hand.graph.nodes.values()] == [(150 * i, 0) for i in range(4)]


@pytest.mark.parametrize(
    ("name", "mark"), [("a.png", b"PNG"), ("a.svg", b"customers.csv"), ("a.pdf", b"%PDF")]
)
def test_pictures(hand, tmp_path, name, mark):
    hand.view.export_picture(tmp_path / name)
    assert mark in (tmp_path / name).read_bytes()


def test_a_picture_ignores_selection_and_zoom_and_refuses_other_formats(hand, tmp_path):
    plain = hand.view.picture()
    hand.keys("Ctrl+A", "Ctrl+-")
    assert hand.view.picture() == plain
    with pytest.raises(StreamError, match="png"):
        hand.view.export_picture(tmp_path / "a.doc")


def test_the_picture_dialog_adds_the_ending(hand, tmp_path):
    hand.view.trigger("export_picture")
    dialog = hand.view.findChild(QFileDialog)
    dialog.setDirectory(str(tmp_path))
    QTest.keyClicks(dialog.focusWidget(), "week3")
    QTest.keyClick(dialog.focusWidget(), Qt.Key.Key_Return)
    assert (tmp_path / "week3.png").exists()


def test_a_double_click_on_nothing_offers_nodes_to_click(hand):
    hand.double_click((100, 200))
    hand.type("table")
    offered = QApplication.activePopupWidget().choices.nodes
    QTest.mouseClick(offered.viewport(), Button.LeftButton, pos=QPoint(60, 15))
    assert hand.graph["table"].position == (100, 200)


def test_insert_and_bypass_from_the_keyboard(hand):
    hand.keys("Right", "Right", "Ctrl+I")
    hand.type("partition")
    hand.keys("Return")
    assert hand.graph.inputs("type") == ["partition2"]
    hand.keys("Ctrl+B")
    assert hand.graph.inputs("type") == ["source"]


def test_commands_that_do_not_apply_do_nothing(canvas):
    hand = canvas()
    shortcuts = [command.shortcut for command in COMMANDS.values() if command.shortcut]
    assert len(set(shortcuts)) == len(shortcuts)
    idle = [command.id for command in COMMANDS.values() if not hand.view.can(command.id)]
    assert {"copy", "delete", "edit", "run_node", "pin", "tidy"} <= set(idle)
    for command in idle:
        hand.view.trigger(command)
    assert hand.document.history.count() == 0
