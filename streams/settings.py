"""A node's settings, declared once for the dialog, `--set`, validation and the reference."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, Self, get_args, get_origin

import pydantic

from ponkan.streams.consent import Destination
from ponkan.streams.errors import StreamError, with_suggestion
from ponkan.streams.language import N_, _
from ponkan.streams.parameters import PREFIX, Parameter, expanded
from ponkan.streams.schema import Field

# What a change to a setting outdates: the fitted state, only the output, or neither (a source's
# path, because its content is its key).
Affects = Literal["learning", "output", "nothing"]

# pydantic's error types, in our words so that they can be translated.
_PROBLEMS = {
    "greater_than": N_("It must be more than {gt}."),
    "greater_than_equal": N_("It must be at least {ge}."),
    "less_than": N_("It must be less than {lt}."),
    "less_than_equal": N_("It must be at most {le}."),
    "literal_error": N_("It must be {expected}."),
    "too_short": N_("It needs at least {min_length:entry|entries}."),
    "too_long": N_("It takes at most {max_length:entry|entries}."),
    "extra_forbidden": N_("There is no such setting."),
    "finite": N_("It must be a number."),
    "float": N_("It must be a number."),
    "int": N_("It must be a whole number."),
    "bool": N_("It must be true or false."),
    "string": N_("It must be text."),
    "tuple": N_("It must be a list."),
    "list": N_("It must be a list."),
}


@dataclass(frozen=True)
class Hint:
    """How a setting is shown and keyed."""

    affects: Affects = "learning"
    expert: bool = False
    # Shown only while each of these other settings has one of the listed values.
    when: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    # For a choice: what people read for each value, marked with N_.
    labels: Mapping[Any, str] = field(default_factory=dict)
    # An editor that the type alone would not pick: "open_file", "save_file", "field", "fields",
    # "multiline", or one that the desktop registers, such as "type_grid". "hidden" shows none.
    editor: str = ""
    # For "field" and "fields": which incoming fields are offered.
    accepts: Callable[[Field], bool] | None = None
    # For files: (name marked with N_, "*.csv *.txt") pairs.
    file_types: tuple[tuple[str, str], ...] = ()

    @property
    def is_path(self) -> bool:
        """Paths are absolute in memory, and relative to the stream in its file."""
        return self.editor in ("open_file", "save_file", "update_file")


def setting(default: Any, title: str, help: str, **options: Any) -> Any:
    """Declare a setting. Options are `Hint`'s fields and pydantic's bounds (`ge`, `le`, …).

    share: int = setting(70, N_("Training"), N_("Percent of rows…"), ge=0, le=100, expert=True)
    """
    hints = {name: options.pop(name) for name in list(options) if name in Hint.__annotations__}
    info = pydantic.Field(default, title=title, description=help, **options)
    info.metadata.append(Hint(**hints))
    return info


@dataclass(frozen=True)
class SettingInfo:
    """One setting as dialogs and the reference see it. Show title and help with `_`."""

    name: str
    title: str
    help: str
    annotation: Any
    default: Any
    hint: Hint
    bounds: Mapping[str, Any]

    @property
    def choices(self) -> tuple[Any, ...]:
        return get_args(self.annotation) if get_origin(self.annotation) is Literal else ()

    def applies(self, values: Mapping[str, Any]) -> bool:
        return all(values[name] in wanted for name, wanted in self.hint.when.items())


class Settings(pydantic.BaseModel):
    """The base of every node's settings, and of records within them. Each needs a default.

    A validator raises `ValueError(_("…"))`. What can only be judged against the incoming fields,
    or is merely not filled in yet, is for the node's `configure` to refuse.
    """

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False
    )
    # Of each path that names parameters: the setting, what was typed, and what that came to.
    _expansions: tuple[tuple[str, str, str], ...] = ()

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Validate, and explain the first problem in a `SettingError`."""
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as error:
            raise _explained(cls, error.errors()[0]) from None

    def but(self, **changes: Any) -> Self:
        # Through `iter`, or a setting called `keys` would make `dict` take this for a mapping.
        changed = self.parse(dict(iter(self)) | changes)
        changed._expansions = tuple(each for each in self._expansions if each[0] not in changes)
        return changed

    def key(self, *affects: Affects) -> dict[str, Any]:
        # Without defaults, so that a setting added by a later version outdates no saved model.
        names = {s.name for s in describe_settings(type(self)) if s.hint.affects in affects}
        return self.model_dump(mode="json", include=names, exclude_defaults=True)

    def bound(self, parameters: Mapping[str, Parameter]) -> Self:
        """With those of the stream's parameters that they use; the same object if unchanged."""
        typed, expansions = self.as_typed(), []
        for name, path in typed.paths().items():
            with suppress(StreamError):  # It is left as typed, and the plan tells why.
                expansions += [(name, path, expanded(path, parameters))] if PREFIX in path else []
        if tuple(expansions) == self._expansions:
            return self
        copy = typed.model_copy(update={name: path for name, _typed, path in expansions})
        copy._expansions = tuple(expansions)
        return copy

    def as_typed(self) -> Self:
        """With the parameters' names back in their paths, to be edited or saved."""
        if not self._expansions:
            return self
        paths = {
            name: typed for name, typed, path in self._expansions if getattr(self, name) == path
        }
        copy = self.model_copy(update=paths)
        copy._expansions = ()
        return copy

    @classmethod
    def holds_data(cls) -> bool:
        """Whether a setting is data that only a program can give, and that no file keeps."""
        return any(info.exclude for info in cls.model_fields.values())

    def following(self, old: str, new: str) -> Self:
        """After a node's id has changed, for settings that name another node."""
        return self

    def paths(self, editor: str | None = None) -> dict[str, str]:
        """The files named here, by setting; only those of one kind of editor, if given."""
        return {
            info.name: getattr(self, info.name)
            for info in describe_settings(type(self))
            if info.hint.is_path and editor in (None, info.hint.editor) and getattr(self, info.name)
        }

    def connects_to(self) -> str:
        """The server that running the node reaches, if any. Only the user's own act may do so."""
        return ""

    def destinations(self) -> list[Destination]:
        """What running the node writes to."""
        return [Destination.of_file(path) for path in self.paths("save_file").values()]


class SettingError(StreamError):
    """A value that a setting cannot take. `setting` is empty where several disagree."""

    def __init__(self, text: str, setting: str = "", problem: str = "") -> None:
        super().__init__(text)
        self.setting = setting
        self.problem = problem or text


@cache
def describe_settings(model: type[Settings]) -> tuple[SettingInfo, ...]:
    """Each setting of a settings class, in the order declared."""
    return tuple(
        SettingInfo(
            name=name,
            title=info.title or name,
            help=info.description or "",
            annotation=info.annotation,
            default=info.default,
            hint=next((item for item in info.metadata if isinstance(item, Hint)), Hint()),
            bounds={
                bound: getattr(item, bound)
                for item in info.metadata
                for bound in ("ge", "gt", "le", "lt")
                if hasattr(item, bound)
            },
        )
        for name, info in model.model_fields.items()
    )


def _explained(model: type[Settings], error: Mapping[str, Any]) -> SettingError:
    kind, place, details = error["type"], error["loc"], error.get("ctx", {})
    template = _PROBLEMS.get(kind) or _PROBLEMS.get(kind.split("_")[0])
    if kind == "value_error":
        problem = str(details["error"])
    else:
        problem = _(template, **details) if template else _("It has the wrong form.")
    if not place:
        return SettingError(problem)
    if kind == "extra_forbidden" and len(place) == 1:
        problem = with_suggestion(problem, place[0], model.model_fields)
    text = _(
        "The setting “{name}” cannot be {value}. {problem}",
        name=".".join(map(str, place)),
        value=repr(error["input"])[:60],
        problem=problem,
    )
    return SettingError(text, place[0], problem)
