"""A tree as PMML's `TreeModel`, and boosted trees or rules as a `MiningModel` of those."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from copy import deepcopy
from xml.etree.ElementTree import Element

import numpy as np

from ponkan.nodes.algorithms.coding.coders import Coder
from ponkan.nodes.algorithms.trees.tree import SPREAD, Condition, Tree, Voters
from ponkan.nodes.interchange.blueprint import Answer, Blueprint
from ponkan.nodes.interchange.pmml_elements import add, element
from ponkan.nodes.interchange.pmml_types import threshold, unscaled
from ponkan.nodes.modeling.costs import cheapest
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.schema import Value

_DEEPEST = 500
_ARRAY_TYPES = {"integer": "int", "real": "real"}
# Evaluators differ on an array's quotes, backslashes and runs of spaces.
_FITS_AN_ARRAY = re.compile(r'[^\s"\\]+( [^\s"\\]+)*')


def write_trees(
    model: Element, voters: Voters, blueprint: Blueprint, codes: Sequence[dict[Value, list[float]]]
) -> None:
    """`codes` has each set's position for every way in which the document spells a value."""
    writer = _Writer(blueprint, codes)
    if len(voters.trees) == 1:
        writer.tree(model, voters.trees[0])
        return
    schema = model.findall("MiningSchema")[0]
    segments = add(model, "Segmentation", multipleModelMethod="weightedAverage")
    for tree in voters.trees:
        segment = add(segments, "Segment", weight=tree.vote)
        is_rule = not tree.counts[:-1].any() and not tree.values[:-1].any()
        steps = [writer.step(tree, at) for at in tree.path(len(tree) - 1) if is_rule]
        segment.append(_joined("and", [*map(writer.predicate, steps)]))
        inner = add(segment, "TreeModel", functionName=model.attrib["functionName"])
        inner.append(deepcopy(schema))
        writer.tree(inner, tree, len(tree) - 1 if is_rule else 0)


class _Writer:
    def __init__(self, blueprint: Blueprint, codes: Sequence[dict[Value, list[float]]]) -> None:
        self.inputs, self.answer, self.codes = blueprint.inputs, blueprint.answers[0], codes

    def tree(self, model: Element, tree: Tree, top: int = 0) -> None:
        if len(tree.levels) > _DEEPEST:
            text = _("The tree is more than {limit} levels deep. Export it as .py.", limit=_DEEPEST)
            raise StreamError(text)
        model.set("noTrueChildStrategy", "returnLastPrediction")
        if spreads := (tree.gap == SPREAD).any():
            model.set("missingValueStrategy", "weightedConfidence")
        waiting = [(top, model, Element("True"))]
        while waiting:
            at, above, predicate = waiting.pop()
            node = add(above, "Node", recordCount=tree.weight[at])
            node.append(predicate)
            _score(node, tree, at, self.answer)
            # The branch that takes the gaps comes last, and takes whatever is left.
            rest = tree.first[at] + tree.gap[at] if tree.fan[at] and tree.gap[at] >= 0 else -1
            waiting += [(rest, node, Element("True"))] if rest >= 0 else []
            others = (child for child in reversed(tree.children(at)) if child != rest)
            ask = self.known_and if spreads and rest >= 0 else self.predicate
            waiting += [(child, node, ask(self.step(tree, child))) for child in others]

    def known_and(self, condition: Condition) -> Element:
        """False for a gap, where the plain predicate would be unknown and divide the row."""
        parts = [self.predicate(each) for each in (Condition(condition.field), condition)]
        return _joined("and", parts)

    def step(self, tree: Tree, node: int) -> Condition:
        coder = self.inputs[tree.field[tree.test[tree.parent[node]]]]
        return tree.condition(node, len(coder.values))

    def predicate(self, condition: Condition) -> Element:
        coder = self.inputs[condition.field]
        if condition.may_be_missing:
            return _simple(coder.name, "isMissing")
        if condition.values is not None:
            codes = self.codes[condition.field].items()
            return _any_of(coder, [value for value, code in codes if code[0] in condition.values])
        ends = ("greaterThan", condition.low), ("lessOrEqual", condition.high)
        tests = [
            _simple(coder.name, how, value=threshold(coder, end))
            for how, end in ends
            if math.isfinite(end)
        ]
        return _joined("and", tests) if tests else _simple(coder.name, "isNotMissing")


def _simple(field: str, operator: str, **value: Value) -> Element:
    return element("SimplePredicate", field=field, operator=operator, **value)


def _any_of(coder: Coder, values: list[Value]) -> Element:
    listed = {v: None for v in values if len(values) > 1 and _FITS_AN_ARRAY.fullmatch(str(v))}
    tests = [_simple(coder.name, "equal", value=value) for value in values if value not in listed]
    if listed:
        tests.append(element("SimpleSetPredicate", field=coder.name, booleanOperator="isIn"))
        array = add(
            tests[-1], "Array", n=len(listed), type=_ARRAY_TYPES.get(coder.storage, "string")
        )
        array.text = " ".join(f'"{v}"' if isinstance(v, str) else str(v) for v in listed)
    return _joined("or", tests)


def _joined(operator: str, parts: list[Element]) -> Element:
    if len(parts) < 2:
        return parts[0] if parts else Element(str(operator == "and"))
    return element("CompoundPredicate", *parts, booleanOperator=operator)


def _score(node: Element, tree: Tree, at: int, answer: Answer) -> None:
    coder, values = answer.coder, tree.values[at]
    if coder.is_number:
        number = unscaled(coder, values[0])
        # Rounded here, because a leaf's mean is often a half, which PMML would round up.
        node.set("score", str(number if coder.storage == "real" else np.rint(number)))
        return
    for value, count, share in zip(answer.classes, tree.counts[at], values, strict=True):
        figures = {"recordCount": count, "probability": share, "confidence": share}
        add(node, "ScoreDistribution", value=value, **figures)
    chosen = node.findall("ScoreDistribution")[int(cheapest(values, answer.prices))]
    node.set("score", chosen.attrib["value"])
