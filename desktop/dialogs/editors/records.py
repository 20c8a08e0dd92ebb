"""Editors that are tables: of records, of something said of each field, and of inputs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, get_args, get_origin

from ponkan.desktop.dialogs.draft import values_of
from ponkan.desktop.dialogs.editors.base import (
    Editor,
    bare,
    choices_of,
    editor_type,
    for_hint,
    for_type,
    is_record,
    is_scalar,
    item_type,
    label_of,
    listed_choices,
    make_editor,
    part_of,
)
from ponkan.desktop.dialogs.editors.fields import name_cell, no_fields_text, offered
from ponkan.desktop.dialogs.editors.grid import Cell, Column, Grid
from ponkan.desktop.widgets.kit import button, column, row
from ponkan.desktop.widgets.notation import join_items, written
from ponkan.nodes.algorithms.relational.combining import ordered
from ponkan.streams.language import _
from ponkan.streams.schema import Field
from ponkan.streams.settings import SettingInfo, Settings, describe_settings


def _parts(record: type[Settings]) -> list[SettingInfo]:
    return [info for info in describe_settings(record) if info.hint.editor != "hidden"]


def _defaults(record: type[Settings]) -> dict[str, Any]:
    return {info.name: info.default for info in describe_settings(record)}


def _fits_a_row(kind: Any) -> bool:
    if not is_record(kind):
        return False
    editors = (editor_type(info) for info in _parts(kind))
    return all(editor and not editor.large for editor in editors)


def _several(info: SettingInfo) -> tuple[Any, ...]:
    item = item_type(bare(info.annotation))
    return choices_of(item) if item else ()


def _column(
    owner: Editor,
    info: SettingInfo,
    value: Callable[[Any], Any],
    put: Callable[[list[Any], Any], None],
) -> Column:
    """The column that edits one setting of every row. A default reads fainter than a change."""
    choices = listed_choices(info.annotation)

    def cell(key: Any) -> Cell:
        held = value(key)
        if choices:
            text = label_of(info, held)
        elif _several(info):
            text = _(", ").join(label_of(info, item) for item in held or ())
        else:
            text = join_items(held) if isinstance(held, tuple) else written(held)
        if not text and info.hint.editor == "field":
            return Cell(_("Choose a field"), "muted")
        return Cell(text, "muted" if held == info.default else "text")

    made = partial(Column, _(info.title), cell, help=_(info.help), value=value, put=put)
    if info.annotation is bool:
        return made(width=2, mark="tick")
    if choices:
        return made(choices={choice: label_of(info, choice) for choice in choices})
    if several := _several(info):
        return made(choices={choice: label_of(info, choice) for choice in several}, several=True)
    return made(editor=partial(make_editor, info, owner.draft))


@for_type(lambda kind: _fits_a_row(item_type(kind)))
class RecordsEditor(Editor):
    """Edits a list of records, such as sort keys, with a column for each of their settings."""

    large = True
    room = (720, 0)

    def build(self) -> None:
        self._record = item_type(bare(self.info.annotation))
        self._rows: list[dict[str, Any]] = []
        columns = [
            _column(self, part, partial(self._get, part.name), partial(self._put, part.name))
            for part in _parts(self._record)
        ]
        self.grid = Grid(_(self.info.title), columns)
        self.grid.empty_text = _("Press Add to make the first row.")
        self.grid.setMinimumHeight(170)
        self.add, self.remove = button(_("Add"), self._add), button(_("Remove"), self._remove)
        self.up, self.down = self.grid.move_buttons(self._move)
        self.grid.selection_changed.connect(self._enable)
        buttons = row(self.add, self.remove, None, self.up, self.down)
        self.hold(self.grid, column(self.grid, buttons))

    def value(self) -> tuple[dict[str, Any], ...]:
        return tuple(self._rows)

    def set_value(self, value: Any) -> None:
        self._show([values_of(record) for record in value or ()], [])

    def _get(self, name: str, index: int) -> Any:
        return self._rows[index][name]

    def _put(self, name: str, indexes: list[int], value: Any) -> None:
        for index in indexes:
            self._rows[index] = self._rows[index] | {name: value}
        self.grid.viewport().update()
        self.edited.emit()

    def _show(self, rows: list[dict[str, Any]], selected: list[int]) -> None:
        self.grid.end_edit()
        self._rows = rows
        self.grid.set_keys(range(len(rows)))
        self.grid.select(selected)
        self._enable()

    def _add(self) -> None:
        blank = _defaults(self._record)
        self._show([*self._rows, blank], [len(self._rows)])
        self.edited.emit()
        self.grid.setFocus()
        if self.grid.columns[0].editor:
            self.grid.edit(self.grid.model().index(len(self._rows) - 1, 0))

    def _remove(self) -> None:
        gone = self.grid.selected()
        kept = [record for index, record in enumerate(self._rows) if index not in gone]
        self._show(kept, [min(gone[0], len(kept) - 1)])
        self.edited.emit()

    def _move(self, step: int) -> None:
        moved = [index + step for index in self.grid.selected()]
        self._show([self._rows[index] for index in self.grid.moved_keys(step)], moved)
        self.edited.emit()

    def _enable(self) -> None:
        self.remove.setEnabled(bool(self.grid.selected()))


def _maps_fields(kind: Any) -> bool:
    if get_origin(kind) not in (dict, Mapping) or get_args(kind)[0] is not str:
        return False
    held = bare(get_args(kind)[1])
    return bool(choices_of(held)) or is_scalar(held) or _fits_a_row(held)


@for_type(_maps_fields)
class PerFieldEditor(Editor):
    """A row for every field. One that is left at its default is left out of the setting."""

    large = True
    room = (720, 0)

    def build(self) -> None:
        self._entries: dict[str, Any] = {}
        self._fields: dict[str, Field] = {}
        held = get_args(bare(self.info.annotation))[1]
        if is_record(held):
            self._blank = _defaults(held)
            columns = [
                _column(self, part, partial(self._part, part.name), partial(self._mend, part.name))
                for part in _parts(held)
            ]
        else:
            self._blank = {}
            columns = [_column(self, part_of(self.info, held | None), self._entry, self._put)]
        names = Column(_("Field"), lambda name: name_cell(name, self._fields))
        self.grid = Grid(_(self.info.title), [names, *columns])
        self.grid.setMinimumHeight(190)
        self.search, self.reset = self.grid.search_box(), button(_("Reset"))
        self.reset.clicked.connect(self.grid.end_edit)
        self.reset.clicked.connect(lambda: self._put(self.grid.selected(), None))
        self.grid.selection_changed.connect(self._enable)
        self.hold(self.grid, column(row(self.search, self.reset), self.grid))

    def value(self) -> dict[str, Any]:
        return dict(self._entries)

    def set_value(self, value: Any) -> None:
        self.grid.end_edit()
        self._entries = dict(value or {})
        self.refresh()

    def refresh(self) -> None:
        self._fields = offered(self)
        self.grid.empty_text = no_fields_text(self)
        self.grid.set_keys([*self._fields, *(n for n in self._entries if n not in self._fields)])
        self._enable()

    def _enable(self) -> None:
        self.reset.setEnabled(any(name in self._entries for name in self.grid.selected()))

    def _entry(self, name: str) -> Any:
        return self._entries.get(name)

    def _part(self, part: str, name: str) -> Any:
        return values_of(self._entries.get(name, self._blank))[part]

    def _mend(self, part: str, names: list[str], value: Any) -> None:
        records = {n: values_of(self._entries.get(n, self._blank)) | {part: value} for n in names}
        self._update(records)

    def _put(self, names: list[str], value: Any) -> None:
        self._update(dict.fromkeys(names, value))

    def _update(self, entries: dict[str, Any]) -> None:
        merged = (self._entries | entries).items()
        self._entries = {name: held for name, held in merged if held not in (None, self._blank)}
        self.refresh()
        self.edited.emit()


@for_hint("input_order")
class InputOrderEditor(Editor):
    """A row's key is its link's number."""

    room = (720, 0)

    def build(self) -> None:
        self._order: tuple[int, ...] = ()
        self._inputs: dict[int, tuple[str, list[str]]] = {}
        self.grid = Grid(
            _(self.info.title),
            [
                Column("#", lambda link: Cell(str(self.grid.keys.index(link) + 1), "muted"), 2),
                Column(_("From"), lambda link: Cell(self._inputs[link][0])),
                Column(_("Fields"), self._fields, share=1.5),
            ],
        )
        self.grid.empty_text = _("Link two or more nodes to this one.")
        self.grid.setFixedHeight(4 * self.grid.verticalHeader().defaultSectionSize() + 8)
        self.up, self.down = self.grid.move_buttons(self._move)
        self.hold(self.grid, row(self.grid, column(self.up, self.down, None)))
        self.setFixedHeight(self.grid.height())

    def value(self) -> tuple[int, ...]:
        return self._order

    def set_value(self, value: Any) -> None:
        self._order = tuple(value)
        self.refresh()

    def refresh(self) -> None:
        links = zip(
            self.draft.document.graph.inputs(self.draft.node.id), self.draft.schemas, strict=False
        )
        self._inputs = {
            number: (self._origin(node), schema.names)
            for number, (node, schema) in enumerate(links, 1)
        }
        self.grid.set_keys(ordered(list(self._inputs), self._order))

    def _origin(self, node: str) -> str:
        """With its source, since two inputs may both be called Type."""
        graph = self.draft.document.graph
        return " → ".join(
            graph[each].label for each in dict.fromkeys([graph.order([node])[0], node])
        )

    def _fields(self, link: int) -> Cell:
        return Cell(_(", ").join(self._inputs[link][1][:50]), "muted")

    def _move(self, step: int) -> None:
        links = self.grid.moved_keys(step)
        self._order = () if links == sorted(links) else tuple(links)
        self.edited.emit()
