from dialog_helpers import cell, click_cell, press, retype
from helpers import chain, write_lines
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit

from ponkan.desktop.document import Document


def applied(dialog):
    press(dialog.apply)
    return dialog.draft.document.graph[dialog.draft.node.id].settings


def type_in(grid, key, title, text):
    click_cell(grid, key, title)
    retype(grid.indexWidget(grid.currentIndex()).findChild(QLineEdit), text)
    grid.end_edit()


def test_filter_drops_renames_and_reorders(document_of, opened):
    dialog = opened(document_of("filter"), "filter")
    editor = dialog.form.rows["drop"].editor
    click_cell(editor.grid, "id", "Keep")
    type_in(editor.grid, "age", "New name", "years")
    click_cell(editor.grid, "region", "Field")
    press(editor.up)
    settings = applied(dialog)
    assert (settings.drop, settings.rename) == (("id",), {"age": "years"})
    assert dialog.draft.step.schema.names == ["years", "region", "visits", "left", "plan", "spend"]
    assert editor.count.text() == "6 of 7 kept"


def test_reclassify_lists_the_values_and_groups_those_selected(document_of, opened):
    dialog = opened(document_of(("reclassify", {"field": "region"})), "reclassify")
    editor = dialog.form.rows["values"].editor
    assert editor.grid.keys == ["east", "north", "south", "$null$"]
    click_cell(editor.grid, "north", "Value")
    click_cell(editor.grid, "south", "Value", Qt.KeyboardModifier.ControlModifier)
    type_in(editor.grid, "south", "New value", "polar")
    retype(editor.search, "west")
    press(editor.add)
    type_in(editor.grid, "west", "New value", "east")
    assert applied(dialog).values == {"north": "polar", "south": "polar", "west": "east"}


def test_chosen_fields_head_a_long_list_and_ticking_moves_none(document_of, opened, tmp_path):
    names = [f"x{n}" for n in range(80)]
    path = write_lines(tmp_path / "wide.csv", f"{','.join(names)} / {','.join('1' * 80)}")
    dialog = opened(document_of(("aggregate", {"by": ["x70"]}), path=path), "aggregate")
    grid = dialog.form.rows["by"].editor.grid
    click_cell(grid, "x1", "")
    assert grid.keys == ["x70", *names[:70], *names[71:]]
    assert applied(dialog).by == ("x70", "x1")


def test_merge_shows_its_inputs_in_order_and_their_common_fields(worker, opened, data_file):
    stream = chain(data_file)
    prices = write_lines(data_file.with_name("prices.csv"), "plan,price / basic,5 / plus,9")
    stream.add("merge", after=["source", stream.add("source", path=prices)])
    dialog = opened(Document(worker, stream), "merge")
    order, keys = (dialog.form.rows[name].editor for name in ("order", "keys"))
    assert "prices" in cell(order.grid, 2, "From") and keys.grid.keys == ["plan"]
    click_cell(keys.grid, "plan", "")
    click_cell(order.grid, 2, "From")
    press(order.up)
    assert applied(dialog).order == (2, 1)
    assert dialog.draft.step.schema.names[:3] == ["plan", "price", "age"]
