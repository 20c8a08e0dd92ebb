"""A tree in the original fields: as words, as CLEM, and as data."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ponkan.nodes.algorithms.coding.coders import Coder
from ponkan.nodes.algorithms.coding.describing import listing, number_cell, number_text
from ponkan.nodes.algorithms.trees.tree import Condition, Tree
from ponkan.nodes.modeling.costs import cheapest
from ponkan.nodes.modeling.estimator import TargetModel
from ponkan.streams.conditions import Among, Span, condition_for
from ponkan.streams.language import N_, _
from ponkan.streams.reports.blocks import Cell, Percent, cell_text, probability_cell
from ponkan.streams.reports.tree import Branch
from ponkan.streams.schema import TEMPORAL, Field, Schema, Value
from ponkan.streams.values import plain


@dataclass(frozen=True)
class Criterion:
    """The figures in a tree's `trials`."""

    keys: Sequence[str]  # for programs
    titles: Sequence[str]
    how: str  # they are worked out, for whoever would check them
    brief: Callable[[Sequence[Cell]], str]  # the figure that chose a split
    cells: Callable[[list[float]], Sequence[Cell]] = list


class Reading:
    """One tree or rule of a model."""

    def __init__(self, fitted: TargetModel, tree: Tree) -> None:
        self.fitted, self.tree, self.coders = fitted, tree, fitted.inputs.coders
        # A tree from before thresholds were kept in the fields' own units has round ones to show.
        self._shown = replace(tree, edges=fitted.model.get("round_edges", tree.edges))
        self._lacking, self._classes = set(fitted.model["lacking"]), fitted.classes
        self._paths: dict[tuple[int, bool], dict[int, Condition]] = {}

    @cached_property
    def leaves(self) -> list[int]:
        return [node for node in self.tree.preorder() if not self.tree.fan[node]]

    @cached_property
    def _chosen(self) -> list[int]:
        return cheapest(self.tree.values, self.fitted.model.get("choice")).tolist()

    def question(self, node: int) -> str:
        return self.coders[self._field(node)].name if self.tree.fan[node] else ""

    def conditions(self, node: int, is_exact: bool = False) -> dict[int, Condition]:
        """By field, all that the way to a node asks. People are spared the values and gaps that
        no training row had; `is_exact` counts them in."""
        if not node:
            return {}
        if (node, is_exact) not in self._paths:
            unknown = [node]
            while (above := int(self.tree.parent[unknown[-1]])) and (
                above,
                is_exact,
            ) not in self._paths:
                unknown.append(above)
            met = self.conditions(above, is_exact)
            for each in reversed(unknown):
                step = self._step(each, is_exact)
                met = met | {step.field: met.get(step.field, step) & step}
                self._paths[each, is_exact] = met
        return self._paths[node, is_exact]

    def step(self, node: int, with_name: bool = False) -> str:
        """What its parent asks of the rows that come to this node."""
        if not node:
            return _("All rows")
        step = self._step(node, False)
        if step.values is not None:
            step = self.conditions(node)[step.field]
        return self._text(step, self.coders[step.field].name if with_name else "")

    def rule(self, node: int) -> str:
        met = self.conditions(node).values()
        return _(" and ").join(self._text(each, self.coders[each.field].name) for each in met)

    def clem(self, node: int) -> str:
        """The condition for the rows that reach a node whole."""
        return " and ".join(map(self._clem, self.conditions(node, True).values()))

    def value(self, node: int) -> Value:
        """The prediction."""
        target = self.fitted.target
        if target.is_number:
            return plain(target.numbers(self.tree.values[node])[0])
        return target.values[self.fitted.model["classes"][self._chosen[node]]]

    def answer(self, node: int) -> list[Cell]:
        """The prediction as people read it, and for a class its confidence."""
        values, chosen = self.tree.values[node], self._chosen[node]
        if self.fitted.target.is_number:
            return [number_text(self.fitted.target, values[0])]
        return [self._classes[chosen], Percent(float(values[chosen] / values.sum()))]

    def rows(self, node: int) -> float:
        return _count(self.tree.rows[node])

    def counts(self, node: int) -> list[float]:
        return [*map(_count, self.tree.counts[node].tolist())] if self._classes else []

    def detail(self, node: int) -> str:
        rows = _("{count:row|rows}", count=self.rows(node))
        return " · ".join([*map(cell_text, self.answer(node)[1:]), rows])

    def trials(self, node: int, criterion: Criterion) -> Iterator[tuple[Coder, float, list[Cell]]]:
        """The split and its runners-up: each one's field, threshold and figures."""
        tried = self.tree.trials[self.tree.test[node]].tolist() if self.tree.fan[node] else []
        for field, cut, *figures in tried:
            if field >= 0:
                cells = [None if cell != cell else cell for cell in criterion.cells(figures)]
                yield self.coders[int(field)], cut, cells

    def branches(self, criterion: Criterion) -> Iterator[Branch]:
        ends_in_p = "adjusted_p" in criterion.keys[-1:]
        for node, parent in self._numbered():
            trials: list[list[Cell]] = [
                [
                    coder.name
                    + (f" ≤ {_cut(coder, cut)}" if coder.is_number and cut == cut else ""),
                    *own,
                ]
                for coder, cut, own in self.trials(node, criterion)
            ]
            yield Branch(
                parent,
                self.step(node),
                str(self.answer(node)[0]),
                self.detail(node),
                self.question(node),
                self.rows(node),
                self.counts(node),
                criterion.brief(trials[0][1:]) if trials else "",
                [
                    [*row[:-1], probability_cell(0)] if ends_in_p and row[-1] == 0 else row
                    for row in trials
                ],
                self._clem(self._step(node, True)) if node else "",
            )

    def as_data(self, criterion: Criterion) -> list[dict[str, Any]]:
        """An entry for each node, followed by those below it."""
        return [
            {
                "parent": parent if node else None,
                "condition": self.step(node, with_name=True) if node else None,
                **self._figures(node),
                "field": self.question(node) or None,
                "splits": [
                    {
                        "field": coder.name,
                        "threshold": _number(coder, cut)
                        if coder.is_number and cut == cut
                        else None,
                        **dict(zip(criterion.keys, cells, strict=True)),
                    }
                    for coder, cut, cells in self.trials(node, criterion)
                ],
            }
            for node, parent in self._numbered()
        ]

    def as_rule(self, node: int) -> dict[str, Any]:
        return {"condition": self.clem(node) or None, **self._figures(node)}

    def _figures(self, node: int) -> dict[str, Any]:
        figures: dict[str, Any] = {"rows": self.rows(node), "predicted": self.value(node)}
        if isinstance(confidence := self.answer(node)[-1], Percent):
            figures |= {"counts": self.counts(node), "confidence": confidence.share}
        return figures

    def _numbered(self) -> Iterator[tuple[int, int]]:
        """The nodes in preorder, each with its parent's place in that order."""
        order, parents = self.tree.preorder(), self.tree.parent.tolist()
        places = {-1: -1} | {node: place for place, node in enumerate(order)}
        return ((node, places[parents[node]]) for node in order)

    def _field(self, node: int) -> int:
        return int(self.tree.field[self.tree.test[node]])

    def _step(self, node: int, is_exact: bool) -> Condition:
        values = len(self.coders[self._field(self.tree.parent[node])].values)
        step = (self.tree if is_exact else self._shown).condition(node, values, is_exact)
        is_told = is_exact or not step.may_be_missing or step.field in self._lacking
        return step if is_told else replace(step, may_be_missing=False)

    def _text(self, condition: Condition, name: str) -> str:
        coder = self.coders[condition.field]
        if _holds_no_value(condition):
            return _("{field} is missing", field=name).strip()
        text = (_bounds if coder.is_number else _choices)(condition, coder, name).strip()
        if not text:
            return _("{field} is not missing", field=name).strip()
        return _("{condition} (or missing)", condition=text) if condition.may_be_missing else text

    def _clem(self, condition: Condition) -> str:
        coder = self.coders[condition.field]
        blanks: dict[str, Any] = {"blanks": coder.blanks, "blank_ranges": coder.blank_ranges}
        schema = Schema((Field(coder.name, coder.storage, **blanks),))
        is_missing = condition_for({coder.name: None}, schema)
        if _holds_no_value(condition):
            return is_missing
        test: Among | Span
        if condition.values is not None:
            test = Among(tuple(coder.values[at] for at in sorted(condition.values)))
        elif coder.storage == "boolean":
            test = Among(tuple(x for x in (False, True) if condition.low < x <= condition.high))
        else:
            low, high = (_number(coder, end) for end in (condition.low, condition.high))
            test = Span(low, high, has_low=False)
        text = condition_for({coder.name: test}, schema)
        return f"({is_missing} or {text})" if condition.may_be_missing else text


def _count(count: float) -> float:
    return round(count) if abs(count - round(count)) < 1e-3 else round(float(count), 2)


def _holds_no_value(condition: Condition) -> bool:
    return condition.low >= condition.high or condition.values == frozenset()


def _number(coder: Coder, cut: float) -> Value | None:
    """A threshold as a value of its field."""
    if math.isinf(cut):
        return None
    if coder.storage in TEMPORAL:
        return str(number_cell(coder, math.floor(cut) if coder.storage == "date" else cut))
    return int(cut) if cut.is_integer() and abs(cut) < 2**53 else cut


def _cut(coder: Coder, cut: float) -> str:
    number = _number(coder, cut)
    if not isinstance(number, float):
        return "" if number is None else str(number)
    # A value that was typed is shown whole. One that was worked out has digits without end.
    is_typed = f"{number:.12g}" == f"{number:.15g}"
    return f"{number:.15g}" if is_typed or abs(number) >= 1e6 else f"{number:.7g}"


def _bounds(condition: Condition, coder: Coder, name: str) -> str:
    low, high = _cut(coder, condition.low), _cut(coder, condition.high)
    if low and high:
        return f"{low} < {name} ≤ {high}" if name else f"({low}, {high}]"
    return f"{name} > {low}" if low else high and f"{name} ≤ {high}"


def _choices(condition: Condition, coder: Coder, name: str) -> str:
    names, own = coder.value_names, condition.values or frozenset()
    negated = len(names) - len(own) < len(own)
    listed = [names[at] for at in sorted(set(range(len(names))) - own if negated else own)]
    if len(listed) == 1:
        return f"{name} {'≠' if negated else '='} {listed[0]}"
    text = N_("{field} not in ({values})") if negated else N_("{field} in ({values})")
    return (
        _(text, field=name, values=listing(listed) if coder.is_ranked else _(", ").join(listed))
        if listed
        else ""
    )
