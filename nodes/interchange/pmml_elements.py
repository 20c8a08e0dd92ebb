"""The small elements that every part of a PMML document is made of."""

from __future__ import annotations

from collections.abc import Iterable
from xml.etree.ElementTree import Element

NUMBER = {"optype": "continuous", "dataType": "double"}


def element(tag: str, /, *children: Element, **values: object) -> Element:
    made = Element(tag, {name: _spelled(value) for name, value in values.items()})
    made.extend(children)
    return made


def add(parent: Element, tag: str, /, **values: object) -> Element:
    """Append a child with these attributes, and return it."""
    parent.append(child := element(tag, **values))
    return child


def constant(value: object, data_type: str = "double") -> Element:
    made = Element("Constant", dataType=data_type)
    made.text = _spelled(value)
    return made


def reference(field: str) -> Element:
    return Element("FieldRef", field=field)


def applied(function: str, *arguments: Element) -> Element:
    return element("Apply", *arguments, function=function)


def weighted_sum(start: float, terms: Iterable[tuple[float, str]]) -> Element:
    """`start`, and each weight times its field."""
    products = [applied("*", constant(weight), reference(field)) for weight, field in terms]
    return applied("sum", constant(start), *products) if products else constant(start)


def _spelled(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
