"""The contract of an editor, and the registry that picks one for a setting."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, TypeVar, Union, get_args, get_origin

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLayout, QWidget

from ponkan.desktop.dialogs.draft import Draft
from ponkan.desktop.widgets.kit import row
from ponkan.streams.language import _
from ponkan.streams.settings import SettingInfo, Settings
from ponkan.streams.values import shown


class Editor(QWidget):
    """Edits one setting. What it cannot make sense of it hands on as typed, to be explained."""

    edited = Signal()  # by the user, never by `set_value`

    # Takes the form's whole width and its spare height.
    large: ClassVar[bool] = False
    # The width and height of page that it calls for, if more than the form's own.
    room: ClassVar[tuple[int, int]] = (0, 0)

    def __init__(self, info: SettingInfo, draft: Draft) -> None:
        super().__init__()
        self.info = info
        self.draft = draft
        self.build()

    def build(self) -> None:
        """Make the widgets, and end with `hold`."""
        raise NotImplementedError

    def value(self) -> Any:
        raise NotImplementedError

    def set_value(self, value: Any) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        """The draft was checked, and its fields may have changed. Called often."""

    def show_found(self, text: str) -> None:
        """Say what the automatic choice came to."""

    def hold(self, control: QWidget, layout: QLayout | None = None) -> None:
        """Lay the editor out, and name the control that takes the focus."""
        self.setLayout(layout or row(control))
        self.setFocusProxy(control)
        control.setAccessibleName(_(self.info.title))
        control.setAccessibleDescription(_(self.info.help))


E = TypeVar("E", bound=type[Editor])

_by_hint: dict[str, type[Editor]] = {}
_by_type: list[tuple[Callable[[Any], bool], type[Editor]]] = []


def for_hint(*hints: str) -> Callable[[E], E]:
    """Register an editor for the settings declared with `editor=hint`."""

    def register(editor: E) -> E:
        _by_hint.update(dict.fromkeys(hints, editor))
        return editor

    return register


def for_type(suits: Callable[[Any], bool]) -> Callable[[E], E]:
    """Register an editor for the annotations that `suits` accepts, seen without their `| None`."""

    def register(editor: E) -> E:
        _by_type.append((suits, editor))
        return editor

    return register


def editor_type(info: SettingInfo) -> type[Editor] | None:
    """The editor that is registered for a setting's hint or, if it has none, for its type."""
    if info.hint.editor:
        return _by_hint.get(info.hint.editor)
    return next((editor for suits, editor in _by_type if suits(bare(info.annotation))), None)


def make_editor(info: SettingInfo, draft: Draft) -> Editor:
    """Build the editor of a setting. Raises TypeError if none is registered."""
    editor = editor_type(info)
    if editor is None:
        raise TypeError(f"no editor is registered for the setting {info.name}: {info.annotation}")
    return editor(info, draft)


def alternatives(annotation: Any) -> tuple[Any, ...]:
    """The members of a union, or the one type, without constraints."""
    origin = get_origin(annotation)
    if origin is Annotated:
        return alternatives(get_args(annotation)[0])
    if origin in (Union, UnionType):
        return tuple(inner for member in get_args(annotation) for inner in alternatives(member))
    return (annotation,)


def is_optional(annotation: Any) -> bool:
    return NoneType in alternatives(annotation)


def bare(annotation: Any) -> Any:
    """The annotation without None and constraints."""
    members = tuple(member for member in alternatives(annotation) if member is not NoneType)
    return Union[members]  # noqa: UP007  (made at run time)


def choices_of(annotation: Any) -> tuple[Any, ...]:
    """The values that a `Literal` allows, or none for any other annotation."""
    members = alternatives(bare(annotation))
    if all(get_origin(member) is Literal for member in members):
        return tuple(choice for member in members for choice in get_args(member))
    return ()


def item_type(annotation: Any) -> Any:
    """What a tuple holds, if all its items are alike; otherwise None."""
    kinds = {item for item in get_args(annotation) if item is not ...}
    return bare(kinds.pop()) if get_origin(annotation) is tuple and len(kinds) == 1 else None


def is_scalar(annotation: Any) -> bool:
    """Whether an annotation allows only numbers, text and truth values."""
    return all(member in (bool, int, float, str) for member in alternatives(annotation))


def is_record(annotation: Any) -> bool:
    """Whether an annotation is a group of settings within a setting."""
    return isinstance(annotation, type) and issubclass(annotation, Settings)


def part_of(info: SettingInfo, annotation: Any) -> SettingInfo:
    """Stands for an item of a setting, such as a dict's value. It keeps the setting's labels."""
    return replace(info, annotation=annotation, default=None, bounds={})


def listed_choices(annotation: Any) -> tuple[Any, ...]:
    """As `choices_of`, after None if that is allowed too."""
    choices = choices_of(annotation)
    return (None, *choices) if choices and is_optional(annotation) else choices


def with_found(choice: str, found: str) -> str:
    """An automatic choice's label, with what it came to if that is known."""
    return _("{choice}: {found}", choice=choice, found=found) if found else choice


def label_of(info: SettingInfo, choice: Any) -> str:
    """What the user reads for one of a setting's choices."""
    if choice in info.hint.labels:
        return _(info.hint.labels[choice])
    return _("Automatic") if choice is None else shown(choice)
