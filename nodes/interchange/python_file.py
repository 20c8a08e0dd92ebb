"""A blueprint as a Python file: `standalone.py`, with the model written in as plain data."""

from __future__ import annotations

import re
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from ponkan.nodes.algorithms.coding.coders import Coder
from ponkan.nodes.algorithms.neural.network import Layer
from ponkan.nodes.algorithms.trees.tree import Tree, Voters
from ponkan.nodes.interchange.blueprint import (
    Answer,
    Blueprint,
    as_comment,
    blank_ranges,
    value_codes,
)
from ponkan.streams.engine.script import literal
from ponkan.streams.language import _

# The likelier of the words that pandas.read_csv takes for nulls. In a set they are real values.
_NULL_WORDS = ("NA", "N/A", "n/a", "None", "null", "NULL", "NaN", "nan", "#N/A", "<NA>")
_CELLS_AT_ONCE = 2**22


def write_python(blueprint: Blueprint, path: Path) -> list[str]:
    """Write the file, and return what its user should know."""
    data: dict[str, Any] = {
        "ROWS_AT_ONCE": _rows_at_once(blueprint),
        "INPUTS": [_input(coder) for coder in blueprint.inputs],
        "TARGETS": [_target(answer, blueprint) for answer in blueprint.answers],
        "HIDDEN_LAYERS": [_layer(layer) for layer in blueprint.layers],
    }
    source = files(__package__).joinpath("standalone.py").read_text("utf-8")
    source = re.sub(
        rf"(?m)^({'|'.join(data)})\b.*$",
        lambda found: f"{found[1]} = {literal(data[found[1]])}",
        source,
    )
    # Below the docstring: in the first two lines, a field called "coding: x" would be obeyed.
    comment = as_comment(blueprint.remarks, "#")
    source = source.replace('"""\n\n', f'"""\n\n{comment}\n', 1)
    path.write_text(source, "utf-8", newline="\n")
    text = _(
        "pandas.read_csv takes a value of {fields} for a null. Read with keep_default_na=False.",
        fields=(at_risk := [field["name"] for field in data["INPUTS"] if "read_as_null" in field]),
    )
    return [text] if at_risk else []


def _rows_at_once(blueprint: Blueprint) -> int:
    """As many as memory allows, since each node of a tree takes a few calls for each batch."""
    widths = [sum(coder.size for coder in blueprint.inputs)]
    widths += [len(layer.biases) for layer in blueprint.layers]
    widths += [len(answer.classes) for answer in blueprint.answers]
    return 1 + _CELLS_AT_ONCE // max(*widths, 1)


def _scaling(coder: Coder) -> dict[str, Any]:
    limits = {"limits": list(coder.limits)} if coder.limits else {}
    return {"offset": coder.offset, "scale": coder.scale, **limits}


def _codes(codes: np.ndarray) -> dict[str, Any]:
    """Nothing for indicators, whose table would only be long."""
    is_plain = len(codes) > 1 and np.array_equal(codes, np.eye(len(codes)))
    return (
        {} if is_plain else {"codes": (codes if (codes % 1).any() else codes.astype(int)).tolist()}
    )


def _input(coder: Coder) -> dict[str, Any]:
    field = {"name": coder.name, "storage": coder.storage, "fill": coder.fill}
    if coder.gap:
        field["gap"] = coder.gap
    if coder.is_number:
        blanks = [list(blank) for blank in blank_ranges(coder)]
        bins = {"edges": list(coder.edges), **_codes(coder.codes)}
        return (
            field
            | (bins if coder.table else _scaling(coder))
            | ({"blanks": blanks} if blanks else {})
        )
    codes = value_codes(coder)
    if word := next((word for word in _NULL_WORDS if word in codes), None):
        field["read_as_null"] = word
    return field | {"values": list(codes)} | _codes(np.array(list(codes.values())))


def _target(answer: Answer, blueprint: Blueprint) -> dict[str, Any]:
    coder, head, classes = answer.coder, answer.head, answer.classes
    target: dict[str, Any] = {"predicted": answer.predicted, "storage": coder.storage}
    if coder.is_number:
        target |= _scaling(coder)
    else:
        lead = "unit lead" if answer.compares_units else "lead"
        measure = "probability" if blueprint.confidence == "probability" else lead
        target |= {"values": list(classes), **_codes(answer.codes)}
        target |= {"confidence": answer.confidence, "measure": measure}
        if blueprint.adds_probabilities:
            places = {value: at for at, value in enumerate(classes)}
            target["probabilities"] = {n: places.get(v) for v, n in answer.probabilities.items()}
        if answer.prices is not None:
            target["costs"] = answer.prices.tolist()
    if answer.points:
        target |= {"points": answer.points, "base_points": answer.base_points}
    if isinstance(head, Voters):
        return target | {"trees": [_tree(tree) for tree in head.trees]}
    return target | {"layer": _layer(head)}


def _layer(layer: Layer) -> dict[str, Any]:
    groups = []
    whole = [(slice(0, len(layer.weights)), slice(None))]
    for below, units in whole if layer.activation == "radial" else layer.blocks:
        rows = np.vstack([layer.biases[units], layer.weights[below, units]]).T
        groups.append({"first_input": int(below.start), "units": rows.tolist()})
    return {"activation": layer.activation, "groups": groups}


def _tree(tree: Tree) -> dict[str, Any]:
    nodes = []
    for node in range(len(tree)):
        nodes.append({"values": tree.values[node].tolist(), "weight": float(tree.weight[node])})
        if tree.fan[node]:
            test, children = tree.test_of(node), list(tree.children(node))
            nodes[-1] |= {"input": test.field, "equal_to" if test.is_set else "up_to": test.edges}
            nodes[-1] |= {"ways": test.ways, "gap": int(tree.gap[node]), "children": children}
    return {"vote": tree.vote, "nodes": nodes}
