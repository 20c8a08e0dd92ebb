"""Fields and values as settings name them, and names for new fields."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from itertools import count
from typing import Any

from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.parameters import moment_text
from ponkan.streams.schema import STORAGE_NAMES, Field, Schema, Value
from ponkan.streams.values import shown, typed

# Tells a prediction that has been saved to a file and read again.
MODEL_OUTPUT_NAME = re.compile(r"\$[A-Z]{1,4}\d*-")


def fresh_name(name: str, taken: Container[str], numbered: str = "{}_{}") -> str:
    """The name, or else name_2, name_3 and so on: the first that is not taken."""
    names = (numbered.format(name, number) if number > 1 else name for number in count(1))
    return next(each for each in names if each not in taken)


def claimed(wanted: Iterable[str], used: set[str]) -> list[str]:
    """The names, made fresh and added to those in use."""
    names = []
    for name in wanted:
        names.append(fresh_name(name, used))
        used.add(names[-1])
    return names


def renamed(field: Field, names: Mapping[str, str]) -> Field:
    """The field under its new name. A prediction follows its target's and its model's."""
    if tie := field.prediction:
        target, predicted = (names.get(name, name) for name in (tie.target, tie.predicted))
        field = field.but(prediction=replace(tie, target=target, predicted=predicted))
    name = names.get(field.name, field.name)
    if name == field.name:
        return field
    lineage = replace(field.lineage, known_as=field.first_name)
    return field.but(name=name, lineage=lineage)


def refuse_taken(names: Iterable[str], schema: Schema) -> None:
    """Raise if a new field's name is in the schema, or is given twice."""
    seen = set(schema.names)
    for name in names:
        if name in seen:
            raise StreamError(
                _(
                    "There is a field called “{name}” already. Give the new field another name.",
                    name=name,
                )
            )
        seen.add(name)


def chosen_fields(names: Iterable[str], schema: Schema) -> list[Field]:
    """The named fields, each once. Raises if there is none, or one is unknown."""
    fields = [schema[name] for name in dict.fromkeys(names)]
    if not fields:
        raise StreamError(_("No field is chosen. Choose at least one."))
    return fields


def require_numbers(fields: Iterable[Field]) -> None:
    for field in fields:
        if not field.may_be_numeric:
            text = _("“{field}” does not hold numbers. Choose another.", field=field.name)
            raise StreamError(text)


def typed_date(text: str) -> str:
    """A date from the settings, in ISO form."""
    if not (written := moment_text(text, "date")):
        raise StreamError(_("“{text}” is not a date. Write it as 2024-03-09.", text=text))
    return written


def typed_for(field: Field, value: Value) -> Any:
    """A value from the settings, as the field's column holds it."""
    held = typed(value, field.storage)
    if held is None:
        raise StreamError(
            _(
                "“{field}” cannot hold “{value}”: its storage is {storage}.",
                field=field.name,
                value=shown(value),
                storage=_(STORAGE_NAMES[field.storage]),
            )
        )
    return held
