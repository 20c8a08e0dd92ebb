"""Output fields that pick a class, where a PMML model's own choice will not do."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement

from ponkan.nodes.interchange.blueprint import Answer
from ponkan.nodes.interchange.pmml_elements import (
    NUMBER,
    applied,
    constant,
    reference,
    weighted_sum,
)

_TIE = 1e-12  # as `cheapest` rounds, so that a tie goes to the first class


def by_prices(output: Element, answer: Answer) -> None:
    """Has the predicted field name the cheapest class, and the confidence follow it."""
    assert answer.prices is not None
    fields = {field.attrib["name"]: field for field in output}
    shares = [answer.probabilities[value] for value in answer.classes]
    # PMML4S stops at a field that names no target.
    worked = {"feature": "transformedValue", "targetField": fields[shares[0]].attrib["targetField"]}
    merits = [f"{share}: merit" for share in shares]
    for at, name in enumerate(merits):
        field = SubElement(output, "OutputField", NUMBER | worked, name=name, isFinalResult="false")
        gains = (-answer.prices[:, at]).tolist()
        field.append(weighted_sum(-at * _TIE, zip(gains, shares, strict=True)))
    kind = fields[answer.predicted].attrib["dataType"]
    names = [constant(value, kind) for value in answer.classes]
    for name, results in (answer.predicted, names), (answer.confidence, [*map(reference, shares)]):
        if name in fields:
            fields[name].attrib |= worked
            fields[name][:] = [best_of(merits, results)]
            output.remove(fields[name])  # A field may refer only to those before it.
            output.append(fields[name])


def largest(fields: Sequence[str]) -> Element:
    return applied("max", *map(reference, fields)) if fields[1:] else reference(fields[0])


def best_of(fields: Sequence[str], results: Sequence[Element]) -> Element:
    """The result for the largest field. By halves, so that a thousand classes nest ten deep."""
    if len(fields) == 1:
        return results[0]
    halves = slice(len(fields) // 2), slice(len(fields) // 2, None)
    test = applied("greaterOrEqual", *(largest(fields[half]) for half in halves))
    return applied("if", test, *(best_of(fields[half], results[half]) for half in halves))
