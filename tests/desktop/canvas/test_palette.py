from pathlib import Path

import pytest
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtTest import QTest

from ponkan.desktop.canvas.palette import Palette
from ponkan.desktop.canvas.search import matches
from ponkan.desktop.widgets import icons, theme
from ponkan.streams.engine.registry import node_types
from ponkan.streams.language import _, set_language
from ponkan.streams.node import CATEGORY_NAMES

FOLDER = Path(icons.__file__).parent


@pytest.fixture
def palette(qtbot):
    widget = Palette()
    qtbot.addWidget(widget)
    widget.resize(260, 540)  # what a screen of 1366×768 leaves it
    widget.show()
    return widget


def in_sight(palette):
    nodes = palette.nodes
    items = map(nodes.item, range(nodes.count()))
    return [i.text() for i in items if nodes.viewport().rect().contains(nodes.visualItemRect(i))]


def test_double_click_chooses_from_a_tab(palette, qtbot):
    viewport, left = palette.nodes.viewport(), Qt.MouseButton.LeftButton
    QTest.mouseClick(palette.tabs["Field Ops"], left)
    (item,) = palette.nodes.findItems("Binning", Qt.MatchFlag.MatchExactly)
    point = palette.nodes.visualItemRect(item).center()
    with qtbot.waitSignal(palette.chosen) as chosen:
        QTest.mouseClick(viewport, left, pos=point)
        QTest.mouseDClick(viewport, left, pos=point)
    QTest.mouseRelease(viewport, left, pos=point)
    assert chosen.args == ["binning"]


def test_the_usual_stream_is_in_sight_at_first(palette):
    assert in_sight(palette) == ["Source", "Type", "Partition", "Neural Net", "Analysis"]


def test_each_tab_has_all_its_nodes_in_sight(palette):
    for category, name in CATEGORY_NAMES.items():
        QTest.mouseClick(palette.tabs[name], Qt.MouseButton.LeftButton)
        kinds = [
            k for k in node_types().values() if k.category == category and k.type_id != "frame"
        ]
        assert in_sight(palette) == [kind.title for kind in kinds]


def test_a_search_looks_beyond_the_tab_and_then_returns_to_it(palette):
    QTest.mouseClick(palette.tabs["Graphs"], Qt.MouseButton.LeftButton)
    graphs = in_sight(palette)
    QTest.keyClicks(palette.search, "join")
    assert in_sight(palette)[0] == "Merge"
    palette.search.clear()
    assert in_sight(palette) == graphs


def test_every_node_is_found_by_its_name_in_the_other_language():
    kinds = [kind for kind in node_types().values() if kind.type_id != "frame"]
    for kind in kinds:
        set_language("zh_CN")
        chinese = _(kind.title)
        assert matches(kinds, kind.title)[0] is kind
        set_language("en")
        assert kind in matches(kinds, chinese)[:3]


@pytest.mark.parametrize(
    ("language", "query", "found"),
    [
        ("en", "TABLE", "table"),
        ("en", "confusion", "analysis"),
        ("en", "scatter", "plot"),
        ("en", "excel", "source"),
        ("en", "RBF", "neural_net"),
        ("en", "C&R Tree", "decision_tree"),
        ("en", "pivot", "transpose"),
        ("en", "forecast", "time_series"),
        ("en", "Auto Classifier", "compare"),
        ("en", "分箱", "binning"),
        ("zh_CN", "Apriori", "association"),
        ("zh_CN", "可变文件", "source"),
        ("zh_CN", "导出", "export"),
        ("zh_CN", "neural", "neural_net"),
        ("zh_CN", "分区", "partition"),
        ("zh_CN", "分级", "binning"),
        ("zh_CN", "网状图", "web"),
        ("zh_CN", "派生", "derive"),
    ],
)
def test_search_and_enter(palette, qtbot, language, query, found):
    set_language(language)
    palette.search.setText(query)
    with qtbot.waitSignal(palette.chosen) as chosen:
        QTest.keyClick(palette.search, Qt.Key.Key_Return)
    assert chosen.args == [found]


@pytest.mark.parametrize("language", ["en", "zh_CN"])
def test_no_two_nodes_share_a_name(language):
    set_language(language)
    titles = [_(kind.title) for kind in node_types().values()]
    assert len(set(titles)) == len(titles)


def test_a_search_that_finds_nothing_chooses_nothing(palette, qtbot):
    QTest.keyClicks(palette.search, "zzz")
    with qtbot.assertNotEmitted(palette.chosen):
        QTest.keyClick(palette.search, Qt.Key.Key_Return)


def test_every_node_has_its_own_glyph(qapp):
    glyphs = [(FOLDER / "nodes" / f"{type_id}.svg").read_text() for type_id in node_types()]
    assert len(set(glyphs)) == len(glyphs)
    assert all(QSvgRenderer(str(path)).isValid() for path in FOLDER.rglob("*.svg"))


def test_an_icon_follows_the_theme(qapp):
    usual, stop = qapp.palette(), icons.icon("stop")
    try:
        for colours in (theme.DARK, theme.LIGHT):
            qapp.setPalette(QPalette(QColor(colours.window)))
            assert stop.pixmap(QSize(24, 24)).toImage().pixelColor(12, 12).name() == colours.text
    finally:
        qapp.setPalette(usual)
