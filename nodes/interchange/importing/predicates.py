"""PMML's predicates as tests on coded fields, which are true, false or unknown (None)."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from ponkan.nodes.algorithms.coding.coders import Coder
from ponkan.nodes.algorithms.trees.tree import ABOVE_ALL
from ponkan.nodes.interchange.importing.elements import (
    PREDICATES,
    items,
    number,
    only,
    refuse,
    text,
)
from ponkan.nodes.interchange.importing.fields import Fields, NeedsParts
from ponkan.nodes.interchange.pmml_types import TICKS_IN_A_DAY
from ponkan.streams.schema import Value

_OTHER = "…"  # stands for every value that the file does not name
_ORDERS = {
    "lessThan": operator.lt,
    "lessOrEqual": operator.le,
    "greaterThan": operator.gt,
    "greaterOrEqual": operator.ge,
}


@dataclass(frozen=True)
class Question:
    """Holds for a unit that lies above the first end, and up to the second, of any span."""

    field: int
    spans: tuple[tuple[float, float], ...] = ()
    places: frozenset[float] = frozenset()  # or, for a set, for these
    is_negated: bool = False
    if_missing: bool | None = None

    def names(self, x: float) -> bool:
        return x in self.places or any(low < x <= high for low, high in self.spans)


class Compound(NamedTuple):
    operator: str
    parts: list[Predicate]


Predicate = bool | Question | Compound
# By field, a unit or NaN.
Known = Mapping[int, float]


class Undecided(NamedTuple):
    """The answer turns on a field that is not known yet."""

    field: int


def truth(predicate: Predicate, known: Known) -> bool | Undecided | None:
    if isinstance(predicate, bool):
        return predicate
    if isinstance(predicate, Question):
        if (x := known.get(predicate.field)) is None:
            return Undecided(predicate.field)
        if math.isnan(x):
            return predicate.if_missing
        return predicate.names(x) != predicate.is_negated
    answers = (truth(part, known) for part in predicate.parts)
    if predicate.operator == "surrogate":
        return next((answer for answer in answers if answer is not None), None)
    found, deciding = list(answers), {"and": False, "or": True}.get(predicate.operator)
    if any(answer is deciding for answer in found):  # An unknown part decides an xor.
        return deciding
    if undecided := next((answer for answer in found if isinstance(answer, Undecided)), None):
        return undecided
    if deciding is None:
        return found.count(True) % 2 == 1
    return None if None in found else not deciding


def questions(predicate: Predicate) -> Iterator[Question]:
    if isinstance(predicate, Question):
        yield predicate
    elif isinstance(predicate, Compound):
        for part in predicate.parts:
            yield from questions(part)


class Predicates:
    """The fields that a model's predicates ask about, coded as trees read them."""

    def __init__(self, model: Element, fields: Fields) -> None:
        self.fields = fields
        # By field, each value that is named, in an element that a message can quote.
        self._named: dict[str, dict[str, Element]] = {}
        for element in (e for e in model.iter() if e.tag in PREDICATES and "field" in e.attrib):
            own = self._named.setdefault(self._name(element), {})
            own |= {w: Element(element.tag, value=w) for w in _words(element) if w not in own}
        self.places = {name: at for at, name in enumerate(self._named)}
        coded = [as_asked(fields, name, own.values()) for name, own in self._named.items()]
        self.coders, self.rules = [pair[0] for pair in coded], [pair[1] for pair in coded]
        self._value_places = [self._placed(coder) for coder in self.coders]

    def of(self, holder: Element) -> Predicate:
        return self._read(only(holder, *PREDICATES))

    def _placed(self, coder: Coder) -> dict[str, int]:
        """The places among a set's values of the words that name one."""
        places = {value: at for at, value in enumerate(coder.values)}
        named = self._named[coder.name].items() if places else ()
        values = ((word, self.fields.value(coder.name, each)) for word, each in named)
        return {word: places[value] for word, value in values if value in places}

    def _name(self, element: Element) -> str:
        name, step = self.fields.resolved(Element("FieldRef", field=text(element, "field")))
        if step.tag != "FieldRef" or "mapMissingTo" in step.attrib:
            raise NeedsParts(f"<{element.tag}> ← <{step.tag} field={name!r}>")
        return name

    def _read(self, element: Element) -> Predicate:
        if element.tag in ("True", "False"):
            return element.tag == "True"
        if element.tag == "CompoundPredicate":
            parts = [self._read(part) for part in element if part.tag in PREDICATES]
            return _compound(text(element, "booleanOperator"), parts)
        how = element.get("booleanOperator") or text(element, "operator")
        coder = self.coders[field := self.places[self._name(element)]]
        if how.endswith("Missing"):
            return Question(field, is_negated=how != "isMissing", if_missing=how == "isMissing")
        is_negated, words = how in ("notEqual", "isNotIn"), _words(element)
        if coder.is_number:
            numbers = (number(self._named[coder.name][word], "value") for word in words)
            ends = [self._ends(coder, element, each) for each in numbers]
            if how in _ORDERS:
                top = ends[0][how in ("lessOrEqual", "greaterThan")]
                ends, is_negated = [(-math.inf, top)], how.startswith("greater")
            return Question(field, tuple(ends), is_negated=is_negated)
        if how not in _ORDERS:
            places = self._value_places[field]
            return Question(
                field, (), frozenset(places[w] for w in words if w in places), is_negated
            )
        named = self.fields.value(coder.name, element)
        if coder.storage != "string":
            met = [_ORDERS[how](value, named) for value in coder.values]
        elif named in self.fields.valid(coder.name):  # in the order of their list
            met = _ORDERS[how](np.arange(len(coder.values)), coder.values.index(named))
        else:
            refuse(element, "operator")
        return Question(field, (), frozenset(np.flatnonzero(met).tolist()))

    def _ends(self, coder: Coder, element: Element, value: float) -> tuple[float, float]:
        """The greatest unit that counts as less than the value, and as no more than it."""
        data = self.fields.data[coder.name]
        compared = self.fields.derived.get(text(element, "field"), data)
        if "float" not in (data.get("dataType"), compared.get("dataType")) or abs(value) > 1e38:
            value /= TICKS_IN_A_DAY.get(coder.storage, 1)
            return max(math.nextafter(value, -math.inf), -ABOVE_ALL), value
        # Such a field is rounded to single precision first.
        near = np.float32(value)
        value = float(near) if compared.get("dataType") == "float" else value
        below, above = (float(np.nextafter(near, np.float32(end))) for end in (-np.inf, np.inf))
        low, high = (below + float(near)) / 2, (float(near) + above) / 2
        return high if float(near) < value else low, low if float(near) > value else high


def _compound(how: str, parts: list[Predicate]) -> Predicate:
    """A choice among one set's values is one question, however many they are."""
    sets = [p for p in parts if isinstance(p, Question) and p.places and not p.is_negated]
    if how == "or" and len(sets) == len(parts) and len({each.field for each in sets}) == 1:
        return replace(sets[0], places=frozenset().union(*(each.places for each in sets)))
    return Compound(how, parts)


def as_asked(fields: Fields, name: str, named: Iterable[Element]) -> tuple[Coder, dict[str, Any]]:
    """A field in one unit, a number or a place among its values, and its rules.

    Each of `named` has a `value` that the field is compared with.
    """
    mining, storage = fields.mining[name], fields.storage(name)
    has_list = bool(fields.listed(name, "valid"))
    treatment = mining.get("invalidValueTreatment", "returnInvalid") if has_list else "asIs"
    is_range = mining.get("optype", fields.data[name].get("optype")) == "continuous"
    if storage not in ("string", "boolean") and (is_range or treatment == "asIs"):
        coding = fields.coding(name, [Element("FieldRef")])
        coder = coding.coder
        if coding.rules["needed"]:
            cuts = (number(each, "value") for each in named)
            middle = next(cuts, 0.0) * coder.scale
            coder = replace(coder, fill=math.nan, middle=middle)
        # Trees read a date in days, which the coder would turn into the file's own unit.
        limits = coder.limits and (coder.limits[0] * coder.scale, coder.limits[1] * coder.scale)
        coder = replace(coder, scale=1.0, fill=coder.fill * coder.scale, limits=limits)
        return coder, coding.rules | {"needed": False}
    fields.require_active(name)
    values, replacement = fields.valid(name), None
    if "missingValueReplacement" in mining.attrib:
        values.append(replacement := fields.value(name, mining, "missingValueReplacement"))
    rules = {"needed": False, "strict": treatment == "returnInvalid"}
    rules |= {"replaces_unseen": treatment == "asMissing"}
    more: dict[str, Value | None] = {"replacement": replacement}
    if treatment == "asIs" and storage == "boolean":
        values += [False, True]
    elif treatment == "asIs":
        values += [fields.value(name, each) for each in named]
        more["other"] = other = _OTHER
        while other in values:
            more["other"] = other = other + _OTHER
        values.append(other)
    own, blanks = tuple(dict.fromkeys(values)), fields.blanks(name)
    return Coder(name, storage, "set", "position", math.nan, own, blanks=blanks), rules | more


def _words(element: Element) -> list[str]:
    if element.tag == "SimpleSetPredicate":
        return items(element)
    return [] if text(element, "operator").endswith("Missing") else [text(element, "value")]
