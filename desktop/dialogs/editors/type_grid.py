"""The Type grid: a row for each field, beside a pane with its values, blanks and codes."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtWidgets import QFrame, QLineEdit, QWidget

from ponkan.desktop.dialogs.editors.base import Editor, choices_of, for_hint, label_of
from ponkan.desktop.dialogs.editors.field_types import (
    FieldTypes,
    codes_warning,
    coding_sentence,
    coding_text,
    totals,
    units_of,
    values_cell,
)
from ponkan.desktop.dialogs.editors.fields import no_fields_text
from ponkan.desktop.dialogs.editors.grid import Cell, Column, Grid
from ponkan.desktop.widgets.kit import (
    Combo,
    Message,
    button,
    column,
    context_menu,
    form_layout,
    panel,
    row,
    shrinkable,
    tooltip,
)
from ponkan.desktop.widgets.notation import (
    join_items,
    read_number,
    read_value,
    split_items,
    written,
)
from ponkan.nodes.algorithms.coding.codes import codes_of, scheme_of
from ponkan.nodes.fields.type import FieldSpec
from ponkan.streams.engine.plan import Step
from ponkan.streams.language import _
from ponkan.streams.schema import STORAGE_NAMES, Field, Value
from ponkan.streams.settings import describe_settings
from ponkan.streams.values import shown, with_label

SPEC = {info.name: info for info in describe_settings(FieldSpec)}


@for_hint("type_grid")
class TypeGrid(Editor):
    """Edits each field's measurement, role and coding, and shows the units that they come to."""

    large = True
    room = (1340, 540)

    def build(self) -> None:
        self.types = FieldTypes()
        self._step: Step | None = None
        self.grid = Grid(_("Fields"), self._columns())
        self.grid.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.grid.customContextMenuRequested.connect(self._show_menu)
        self.search = self.grid.search_box()
        self.search.setMaximumWidth(280)
        self.totals = Message(role="heading", wrap=False)
        self.warning = Message(role="warning")
        self.detail = FieldPane(self.types)
        self.detail.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 37)
        self.detail.edited.connect(self.edited)
        self.grid.selection_changed.connect(self._show_detail)
        top = row((self.search, 1), None, self.totals)
        self.hold(self.grid, column(top, row(self.grid, self.detail, spacing=12), self.warning))
        self.draft.fit_ahead()

    def value(self) -> Any:
        return self.types.specs

    def set_value(self, value: Any) -> None:
        self.types.specs = value

    def refresh(self) -> None:
        types, step = self.types, self.draft.step
        self.grid.empty_text = no_fields_text(self)
        if step is self._step:
            self.grid.viewport().update()
            self._show_detail()
            return
        self._step, types.incoming = step, self.draft.fields
        # While new blanks are being read, the earlier values stay in view.
        if step.fitted:
            types.profiles = step.fitted.state["profiles"]
            types.adopt(step.schema)
        is_first = not self.grid.keys and not self.search.text()
        self.grid.set_keys(types.names if types.incoming else [])
        fields = [types.field(name) for name in types.incoming]
        if is_first:
            self.grid.select([field.name for field in fields if field.role == "target"][:1])
        self.totals.say(totals(fields) if types.profiles else "")
        self.warning.say(codes_warning(step, types.specs))
        self._show_detail()

    def _columns(self) -> list[Column]:
        field, spec = self.types.field, self.types.spec
        return [
            Column(
                _("Target"),
                width=2,
                help=_("Click to choose the field to predict. For several, use the Role column."),
                value=lambda name: field(name).role == "target",
                put=self._put_target,
                mark="radio",
            ),
            Column(_("Field"), self._name),
            Column(_("Storage"), lambda n: Cell(_(STORAGE_NAMES[field(n).storage]), "muted"), 7),
            self._choice("measurement", 12, self._measurement),
            Column(_("Values"), lambda name: values_cell(field(name)), share=1.4),
            Column(_("Blanks"), lambda n: Cell(blanks_text(field(n))), 9, _(SPEC["blanks"].help)),
            self._choice("check", 8, lambda name: label_of(SPEC["check"], spec(name).check)),
            self._choice("role", 10, lambda name: label_of(SPEC["role"], field(name).role)),
            self._choice("coding", 13, lambda name: coding_text(field(name))),
            Column(_("Units"), self._units, 3, _("How many of a network's units the field takes.")),
        ]

    def _choice(self, key: str, width: int, text: Callable[[str], str]) -> Column:
        """A column for one of FieldSpec's choices. What the user set reads darker."""
        info = SPEC[key]

        def value(name: str) -> Any:
            return getattr(self.types.spec(name), key)

        def cell(name: str) -> Cell:
            if key == "role" and self.types.field(name).role == "target":
                return Cell(text(name), "accent")
            return Cell(text(name), "muted" if value(name) == info.default else "text")

        choices = {choice: label_of(info, choice) for choice in choices_of(info.annotation)}
        put = partial(self._put, key)
        return Column(_(info.title), cell, width, _(info.help), value, put, choices)

    def _name(self, name: str) -> Cell:
        field, problem = self.types.typed(name)
        if problem:
            return Cell(name, "error" if name in self.types.incoming else "warning", problem)
        return Cell(name, "text" if units_of(field) else "muted", field.label)

    def _measurement(self, name: str) -> str:
        return label_of(SPEC["measurement"], self.types.field(name).measurement or "auto")

    def _units(self, name: str) -> Cell:
        units = units_of(self.types.field(name))
        return Cell(str(units)) if units else Cell("—", "muted")

    def _put(self, key: str, names: list[str], value: Any) -> None:
        self.types.change(names, **{key: value})
        self.edited.emit()

    def _put_target(self, names: list[str], _chosen: bool) -> None:
        self.types.choose_target(names[0])
        self.edited.emit()

    def _show_detail(self) -> None:
        self.detail.show_fields(self.grid.selected())

    def _show_menu(self, place: QPoint) -> None:
        if not self.grid.selected():
            return
        menu = context_menu(self)
        for each in self.grid.columns:
            if each.choices:
                menu.addMenu(self.grid.menu_for(each, menu))
        menu.addSeparator()
        menu.addAction(self.detail.reset.text(), self.detail.reset.click)
        menu.popup(self.grid.viewport().mapToGlobal(place))


def blanks_text(held: Field | FieldSpec) -> str:
    """The values and ranges that count as blank, as they are typed."""
    ranges = (f"{written(low)}..{written(high)}" for low, high in held.blank_ranges)
    return join_items([*held.blanks, *ranges])


def read_blanks(text: str) -> dict[str, Any]:
    """The changes to a `FieldSpec` that a typed list of blanks asks for."""
    values, ranges = list[Value](), []
    for item in split_items(text):
        ends = [read_number(end) for end in item.split("..")]
        if len(ends) == 2 and not any(isinstance(end, str) for end in ends):
            ranges.append(tuple(sorted(ends)))
        else:
            values.append(read_value(item))
    return {"blanks": tuple(values), "blank_ranges": tuple(ranges)}


class FieldPane(QFrame):
    """The pane beside the grid, with the selected fields' values, bounds, blanks and codes."""

    edited = Signal()

    def __init__(self, types: FieldTypes) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._types = types
        self._names: list[str] = []
        self._loaded: list[FieldSpec] | None = None
        self._field = Field("")
        self._codes: list[list[int]] = []
        self.title, self.story = Message(role="heading"), Message(role="muted")
        shrinkable(self.title)
        self.true_value, self.values, self.blanks = Combo(), QLineEdit(), QLineEdit()
        self.low, self.high = QLineEdit(), QLineEdit()
        self.codes = Grid(
            _("Code table"), [Column(_("Value"), self._value), Column(_("Code"), self._code, 9)]
        )
        self.reset = button(_("Reset to automatic"), self._reset)
        self._lay_out()
        self.true_value.activated.connect(
            lambda index: self._change(true_value=self._field.values[index])
        )
        self.values.textEdited.connect(
            lambda text: self._change(values=tuple(map(read_value, split_items(text))))
        )
        self.blanks.textEdited.connect(lambda text: self._change(**read_blanks(text)))
        self.low.textEdited.connect(self._bounds_edited)
        self.high.textEdited.connect(self._bounds_edited)

    def _lay_out(self) -> None:
        self._bounds = panel(row(self.low, self.high, spacing=6))
        self._form = form_layout()
        controls = (self.true_value, self.values, self._bounds, self.blanks)
        for name, control in zip(
            ("true_value", "values", "bounds", "blanks"), controls, strict=True
        ):
            self._form.addRow(_(SPEC[name].title), control)
            control.setAccessibleName(_(SPEC[name].title))
            control.setToolTip(tooltip(_(SPEC[name].help)))
        self.low.setAccessibleName(_("Lowest value"))
        self.high.setAccessibleName(_("Highest value"))
        self.blanks.setPlaceholderText(_("Such as -99, 900..999"))
        self.setLayout(
            column(
                self.title,
                self.story,
                self._form,
                (self.codes, 1000),
                None,
                self.reset,
                spacing=10,
                margins=(14, 12, 14, 14),
            )
        )

    def show_fields(self, names: list[str]) -> None:
        specs = [self._types.spec(name) for name in names]
        # What is being typed stays as typed; only a change from outside rewrites it.
        if (names, specs) != (self._names, self._loaded):
            self._names, self._loaded = names, specs
            self._load(specs)
        fields = [self._types.field(name) for name in names]
        self._field = fields[0] if len(fields) == 1 else Field("")
        self._tell()
        self._offer(self._field)
        for control, wanted in (
            (self.true_value, self._field.measurement == "flag"),
            (self.values, all(f.is_categorical for f in fields) or any(s.values for s in specs)),
            (self._bounds, all(map(_is_range, fields)) or any(s.bounds for s in specs)),
            (self.blanks, True),
        ):
            self._form.setRowVisible(control, bool(names) and (wanted or _has_focus(control)))
        self.reset.setVisible(bool(names))
        self.reset.setEnabled(any(name in self._types.specs for name in names))

    def _load(self, specs: list[FieldSpec]) -> None:
        distinct = set(specs)
        for control, texts in (
            (self.values, {join_items(spec.values) for spec in distinct}),
            (self.blanks, {blanks_text(spec) for spec in distinct}),
            (self.low, {written(spec.bounds and spec.bounds[0]) for spec in distinct}),
            (self.high, {written(spec.bounds and spec.bounds[1]) for spec in distinct}),
        ):
            control.setText(texts.pop() if len(texts) == 1 else "")

    def _tell(self) -> None:
        if not self._names:
            self.title.say(_("No field selected"))
            hint = _("Select a field to see how it is coded. Shift or Ctrl selects several.")
            self.story.say(hint, "muted")
        elif len(self._names) > 1:
            self.title.say(_("{count} fields selected", count=len(self._names)))
            self.story.say(_("A change here, or in any of their rows, is made to all."), "muted")
        else:
            field, problem = self._types.typed(self._names[0])
            self.title.say(field.name)
            self.story.say(problem or coding_sentence(field), "error" if problem else "muted")

    def _offer(self, field: Field) -> None:
        labels = [shown(value) for value in field.values] if field.measurement == "flag" else []
        if labels != [self.true_value.itemText(n) for n in range(self.true_value.count())]:
            self.true_value.clear()
            self.true_value.addItems(labels)
        self.true_value.setCurrentIndex(self.true_value.findText(shown(field.true_value)))
        self.values.setPlaceholderText(values_cell(field).text)
        for control, found in zip((self.low, self.high), self._found_bounds(), strict=True):
            control.setPlaceholderText(written(found))
        is_sound = bool(field.name) and not self._types.typed(field.name).problem
        self._codes = codes_of(field) if is_sound and units_of(field) else []
        self.codes.set_keys(range(len(self._codes)))
        self.codes.setVisible(bool(self._codes))

    def _value(self, index: int) -> Cell:
        return Cell(with_label(self._field.values[index], self._field.value_labels))

    def _code(self, index: int) -> Cell:
        code = self._codes[index]
        text = (" " if len(code) <= 6 else "").join(map(str, code))
        # A long run of zeros would hide the one unit that matters.
        return Cell(
            _("unit {number}", number=index + 1)
            if len(code) > 6 and scheme_of(self._field) == "indicator"
            else text,
            tip=text,
        )

    def _found_bounds(self) -> list[Any]:
        found = self._types.profiles.get(self._names[0]) if len(self._names) == 1 else None
        return list(found["bounds"]) if found and found["bounds"] else [None, None]

    def _bounds_edited(self) -> None:
        """An end that is left empty is the one found in the data."""
        texts = [self.low.text().strip(), self.high.text().strip()]
        pairs = zip(texts, self._found_bounds(), strict=True)
        ends = tuple(read_number(text) if text else found for text, found in pairs)
        self._change(bounds=ends if any(texts) and None not in ends else None)

    def _change(self, **changes: Any) -> None:
        self._types.change(self._names, **changes)
        self._loaded = [self._types.spec(name) for name in self._names]
        self.edited.emit()

    def _reset(self) -> None:
        self._types.reset(self._names)
        self.edited.emit()


def _is_range(field: Field) -> bool:
    return field.measurement == "range"


def _has_focus(control: QWidget) -> bool:
    focused = control.window().focusWidget()
    return focused is not None and (focused is control or control.isAncestorOf(focused))
