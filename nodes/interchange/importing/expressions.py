"""PMML's expressions, as the flat list of steps that `computing` works through."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any
from xml.etree.ElementTree import Element

from ponkan.nodes.interchange.importing.computing import FUNCTIONS
from ponkan.nodes.interchange.importing.elements import (
    EXPRESSIONS,
    check,
    invalid,
    number,
    only,
    refuse,
    text,
    unsupported,
)
from ponkan.nodes.interchange.importing.fields import Fields, ends_of
from ponkan.streams.values import typed

MOST_STEPS = 200_000  # once every call of a function is written out
_TRUTHS = {"true": 1.0, "false": 0.0}
_Scope = Mapping[str, int] | None  # within a function, its parameters' steps


class Program:
    """A step is an operation, the earlier steps that it takes, and a literal. None is repeated."""

    def __init__(self, fields: Fields) -> None:
        self.fields, self.steps = fields, list[tuple[str, tuple[int, ...], Any]]()
        self._is_text: list[bool] = []
        self._places: dict[str, int] = {}
        self._named: dict[str, int] = {}
        self._room = MOST_STEPS

    @property
    def reads(self) -> list[str]:
        return [name for operation, _taken, name in self.steps if operation == "field"]

    def compared_with(self, name: str) -> list[str]:
        """The words that a text field is looked for among."""
        own, found = self._named.get(name), list[Any]()
        for operation, taken, literal in self.steps:
            if own in taken and operation == "lookup":
                found += [row[taken.index(own)] for row in literal]
            elif own in taken and operation in ("equal", "notEqual", "isIn", "isNotIn"):
                found += [self.steps[at][2] for at in taken if self.steps[at][0] == "constant"]
        return [word for word in found if isinstance(word, str) and word]

    def field(self, holder: Element, scope: _Scope = None) -> int:
        name, fields = text(holder, "field"), self.fields
        if scope is not None:
            return scope[name] if name in scope else invalid(holder, "field")
        if name in self._named:
            return self._named[name]
        if name in fields.derived:
            self._named[name] = self._body(fields.derived[name], None, "string")
        elif name in fields.data and name in fields.mining:
            self._named[name] = self._step("field", (), name, fields.storage(name) == "string")
        return self._named[name] if name in self._named else invalid(holder, "field")

    def _step(self, operation: str, taken: tuple[int, ...], literal: Any, is_text: bool) -> int:
        self._room -= 1 + len(taken)
        if self._room < 0:
            unsupported(f"{MOST_STEPS} × <Apply>")
        key = repr((operation, taken, literal, is_text))
        if key not in self._places:
            self._places[key] = len(self.steps)
            self.steps.append((operation, taken, literal))
            self._is_text.append(is_text)
        return self._places[key]

    def _constant(self, word: str | None, is_text: bool) -> int:
        return self._step("constant", (), _literal(word, is_text), is_text)

    def _like(self, word: str | None, other: int) -> int:
        return self._constant(word, self._is_text[other])

    def _cast(self, step: int, is_text: bool) -> int:
        if self._is_text[step] == is_text:
            return step
        return self._step("text" if is_text else "number", (step,), None, is_text)

    def _body(self, holder: Element, scope: _Scope, usual_type: str | None = None) -> int:
        """That of a derived field or a function, in the type that it declares."""
        data_type = holder.get("dataType", usual_type)
        step = self._expression(only(holder, *EXPRESSIONS), scope, data_type)
        if data_type == "float":
            return self._step("single", (self._cast(step, False),), None, False)
        return self._cast(step, data_type == "string") if data_type else step

    def _expression(self, element: Element, scope: _Scope, data_type: str | None = None) -> int:
        data_type = element.get("dataType", data_type)
        if element.tag == "Constant":
            word = None if element.get("missing") in ("true", "1") else element.text
            return self._constant(word, _are_text([word], data_type))
        if element.tag == "Apply":
            taken = [self._expression(part, scope) for part in element if part.tag in EXPRESSIONS]
            step = self._apply(element, taken)
            # Of a choice, only the branch that is taken counts.
            taken = taken[:1] if element.get("function") == "if" else taken
        elif element.tag == "MapValues":
            pairs = element.findall("FieldColumnPair") or [only(element, "FieldColumnPair")]
            taken = [self.field(pair, scope) for pair in pairs]
            step = self._lookup(element, pairs, taken, data_type)
        else:
            taken = [self.field(element, scope)]
            step = self._of_field(element, taken[0], data_type)
        if "defaultValue" in element.attrib:
            filled = self._call(
                "surrogate", [step, self._like(element.get("defaultValue"), step)], element
            )
            step = filled if element.tag == "Apply" else self._unless_missing(taken, filled, None)
        if "mapMissingTo" in element.attrib:
            step = self._unless_missing(taken, step, element.get("mapMissingTo"))
        return step

    def _unless_missing(self, taken: list[int], step: int, word: str | None) -> int:
        is_missing = self._step("isMissing", tuple(taken), None, False)
        choice = is_missing, self._like(word, step), step
        return self._step("if", choice, None, self._is_text[step])

    def _apply(self, element: Element, taken: list[int]) -> int:
        name = text(element, "function")
        if (defined := self.fields.functions.get(name)) is None:
            step = self._call(name, taken, element)
        else:
            parameters = [text(each, "name") for each in defined.findall("ParameterField")]
            if len(parameters) != len(taken):
                invalid(element, "function")
            check(only(defined, *EXPRESSIONS))
            step = self._body(defined, dict(zip(parameters, taken, strict=True)))
        if element.get("invalidValueTreatment") == "asMissing" and not self._is_text[step]:
            return self._step("finite", (step,), None, False)
        return step

    def _call(self, name: str, taken: list[int], element: Element) -> int:
        if name not in FUNCTIONS:
            refuse(element, "function")
        function = FUNCTIONS[name]
        if not function.fewest <= len(taken) <= function.most:
            invalid(element, "function")
        if name == "if" and len(taken) == 2:
            taken = [*taken, self._like(None, taken[1])]
        kinds = function.takes.ljust(len(taken), function.takes[-1])
        alike = [at for at, kind in zip(taken, kinds, strict=False) if kind == "a"]
        is_text = {"n": False, "t": True, "a": any(self._is_text[at] for at in alike)}
        pairs = zip(taken, kinds, strict=False)
        cast = tuple(self._cast(at, is_text[kind]) for at, kind in pairs)
        return self._step(name, cast, None, is_text[function.gives])

    def _of_field(self, element: Element, own: int, data_type: str | None) -> int:
        if element.tag == "FieldRef":
            return own
        if element.tag == "NormDiscrete":
            return self._call("equal", [own, self._like(text(element, "value"), own)], element)
        taken = (self._cast(own, False),)
        if element.tag == "NormContinuous":
            points = [(number(p, "orig"), number(p, "norm")) for p in element.findall("LinearNorm")]
            ends = [x for x, _y in points]
            if len(ends) < 2 or ends != sorted(set(ends)):
                invalid(Element("LinearNorm"), "orig")
            return self._step("line", taken, (points, element.get("outliers", "asIs")), False)
        bins = element.findall("DiscretizeBin")
        words = [text(each, "binValue") for each in bins]
        is_text = _are_text([*words, element.get("defaultValue")], data_type)
        rows = [
            (*ends_of(only(each, "Interval")), _literal(word, is_text))
            for each, word in zip(bins, words, strict=True)
        ]
        return self._step("bins", taken, rows or invalid(element, "field"), is_text)

    def _lookup(
        self, element: Element, pairs: list[Element], taken: list[int], data_type: str | None
    ) -> int:
        columns = [*(text(pair, "column") for pair in pairs), text(element, "outputColumn")]
        rows = [
            [row.findtext(column.split(":")[-1]) for column in columns]
            for row in only(element, "InlineTable").findall("row")
        ]
        is_text = _are_text([*(row[-1] for row in rows), element.get("defaultValue")], data_type)
        kinds = [*(self._is_text[at] for at in taken), is_text]
        table = [[*map(_literal, row, kinds)] for row in rows]
        return self._step(
            "lookup", tuple(taken), table or invalid(element, "outputColumn"), is_text
        )


def _as_number(word: str) -> float | None:
    found = _TRUTHS.get(word.strip().lower(), typed(word, "real"))
    return found if isinstance(found, float) and math.isfinite(found) else None


def _are_text(words: list[str | None], data_type: str | None) -> bool:
    if data_type:
        return data_type == "string"
    return any(word and _as_number(word) is None for word in words)


def _literal(word: str | None, is_text: bool) -> str | float | None:
    """A missing text is empty, and a missing number None."""
    if is_text or not word:
        return (word or "") if is_text else None
    found = _as_number(word)
    return invalid(Element("Constant", value=word), "value") if found is None else found
