import numpy as np
import pandas as pd
import pytest
from dialog_helpers import cell, choose, click_cell, pick, press, retype
from helpers import targets, write_lines
from PySide6.QtCore import Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QApplication

from ponkan.nodes.fields.type import FieldSpec


@pytest.fixture
def dialog(document_of, opened):
    return opened(document_of("type"), "type")


@pytest.fixture
def editor(dialog):
    return dialog.form.rows["fields"].editor


def specs(dialog):
    press(dialog.apply)
    return dialog.draft.document.graph["type"].settings.fields


def codes(editor):
    grid = editor.detail.codes
    return {cell(grid, key, "Value"): cell(grid, key, "Code") for key in grid.keys}


def test_each_field_shows_its_kind_coding_and_units(editor):
    titles = ("Storage", "Measurement", "Values", "Role", "Coding", "Units")
    rows = {n: [cell(editor.grid, n, title) for title in titles] for n in ("age", "region", "id")}
    assert rows["age"] == ["Integer", "Range", "18 to 79", "Input", "Continuous", "1"]
    assert rows["region"] == ["String", "Set", "east, north, south", "Input", "Indicators", "3"]
    assert rows["id"][1] == "Typeless" and "identifier" in rows["id"][2]
    assert editor.totals.text() == "6 inputs in 10 units  →  no target yet"


def test_one_click_chooses_the_target_and_another_moves_it(dialog, editor):
    click_cell(editor.grid, "left", "Target")
    assert cell(editor.grid, "left", "Coding") == "Single node"
    click_cell(editor.grid, "plan", "Target")
    assert codes(editor) == {"basic": "0 1", "plus": "1 0", "senior": "1 1"}
    assert editor.totals.text() == "5 inputs in 7 units  →  1 target in 2 output units"
    assert specs(dialog) == {"plan": FieldSpec(role="target")}


def test_the_keyboard_finds_and_chooses_a_target(qtbot, dialog, editor):
    retype(editor.search, "spe")
    qtbot.keyClick(editor.search, Qt.Key.Key_Return)
    qtbot.keyClick(editor.grid, Qt.Key.Key_Space)
    assert specs(dialog) == {"spend": FieldSpec(role="target")}


def test_a_flags_true_value_and_a_sets_order_change_its_codes(dialog, editor):
    click_cell(editor.grid, "left", "Field")
    assert codes(editor) == {"no": "0", "yes": "1"}
    choose(editor.detail.true_value, "no")
    assert codes(editor) == {"no": "1", "yes": "0"}
    click_cell(editor.grid, "region", "Coding")
    pick("Binary code")
    retype(editor.detail.values, "south, north, east, west")
    assert list(codes(editor).items())[::3] == [("south", "0 0 1"), ("west", "1 0 0")]
    press(editor.detail.reset)
    assert editor.detail.values.text() == ""
    assert specs(dialog) == {"left": FieldSpec(true_value="no")}


def test_blanks_are_read_afresh_before_they_are_applied(qtbot, dialog, editor):
    click_cell(editor.grid, "age", "Field")
    retype(editor.detail.blanks, "18, 70..99")
    qtbot.waitUntil(lambda: cell(editor.grid, "age", "Values") == "19 to 69", timeout=30_000)
    assert dialog.draft.document.history.count() == 0
    retype(editor.detail.high, "65")
    assert specs(dialog) == {
        "age": FieldSpec(blanks=(18,), blank_ranges=((70, 99),), bounds=(19, 65))
    }


def test_an_impossible_measurement_is_explained_and_can_be_taken_back(dialog, editor):
    click_cell(editor.grid, "region", "Measurement")
    pick("Range")
    assert "stored as text" in editor.detail.story.text() and not dialog.run.isEnabled()
    click_cell(editor.grid, "region", "Measurement")
    pick("Automatic")
    assert dialog.run.isEnabled() and not dialog.draft.is_changed


def test_an_undo_shows_in_the_open_grid(dialog, editor):
    click_cell(editor.grid, "left", "Target")
    press(dialog.apply)
    dialog.draft.document.history.undo()
    assert cell(editor.grid, "left", "Role") == "Input"


def test_a_thousand_of_two_thousand_fields_are_edited_at_once(qtbot, document_of, opened, tmp_path):
    names = [f"{stem}{n}" for n in range(1000) for stem in ("gene", "probe")]
    frame = pd.DataFrame(np.random.default_rng(0).random((5, 2000)), columns=names)
    frame.to_csv(tmp_path / "wide.csv", index=False)
    dialog = opened(document_of("type", path=tmp_path / "wide.csv"), "type")
    editor = dialog.form.rows["fields"].editor
    retype(editor.search, "probe")
    qtbot.keyClick(editor.grid, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    click_cell(editor.grid, "probe3", "Role")
    pick("None")
    assert editor.totals.text().startswith("1,000 inputs in 1,000 units")
    assert specs(dialog) == dict.fromkeys(names[1::2], FieldSpec(role="none"))


def test_a_dates_bounds_are_typed_year_first(document_of, opened, tmp_path):
    path = write_lines(tmp_path / "days.csv", "day / 2020-01-01 / 2020-06-01 / 2021-03-04")
    dialog = opened(document_of("type", path=path), "type")
    editor = dialog.form.rows["fields"].editor
    click_cell(editor.grid, "day", "Field")
    retype(editor.detail.low, "01/02/03")
    assert "cannot be a value" in editor.detail.story.text()
    retype(editor.detail.low, "2020/2/5")
    assert cell(editor.grid, "day", "Values") == "2020-02-05 to 2021-03-04"


def test_the_context_menu_resets_the_selected_fields(document_of, opened):
    dialog = opened(document_of(targets("left", "plan")), "type")
    grid = dialog.form.rows["fields"].editor.grid
    click_cell(grid, "plan", "Field")
    place = grid.visualRect(grid.currentIndex()).center()
    event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, place, grid.mapToGlobal(place))
    QApplication.sendEvent(grid.viewport(), event)
    pick("Reset to automatic")
    assert specs(dialog) == {"left": FieldSpec(role="target")}
