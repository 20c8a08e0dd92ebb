"""A stream as a Python script that builds and runs it."""

from __future__ import annotations

import keyword
import math
import os
from pathlib import Path
from typing import Any

from ponkan.streams.engine.graph import Graph, Placed
from ponkan.streams.engine.own_nodes import is_own
from ponkan.streams.engine.registry import node_types
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _

_WIDTH = 100


class _Code(str):
    """Python source, which `literal` writes as it stands."""


def literal(value: Any, indent: int = 0) -> str:
    """Plain data as Python source, over several lines where one would be long."""
    if isinstance(value, dict):
        items = [f"{literal(key)}: {literal(item, indent + 4)}" for key, item in value.items()]
        return _bracketed("{", items, "}", indent)
    if isinstance(value, list) and set(map(type, value)) == {float} and math.isfinite(sum(value)):
        return repr(value)  # the quick way, for millions of weights
    if isinstance(value, list | tuple):
        items = [literal(item, indent + 4) for item in value]
        is_row = all(isinstance(item, int | float) for item in value)
        return f"[{', '.join(items)}]" if is_row else _bracketed("[", items, "]", indent)
    if isinstance(value, _Code):
        return value
    if isinstance(value, str):
        return repr(value) if '"' in value or "'" in value else f'"{repr(value)[1:-1]}"'
    if isinstance(value, float):
        return repr(float(value)) if math.isfinite(value) else f'float("{value}")'
    return repr(value)


def _bracketed(opening: str, items: list[str], closing: str, indent: int) -> str:
    if indent + len(opening) + sum(len(item) + 2 for item in items) <= _WIDTH:
        return f"{opening}{', '.join(items)}{closing}"
    lines = "".join(f"{' ' * (indent + 4)}{item},\n" for item in items)
    return f"{opening}\n{lines}{' ' * indent}{closing}"


def as_script(graph: Graph, folder: Path) -> str:
    """Paths are written from `folder`, where the script will lie."""
    lines = []
    for name, held in graph.parameters.items():
        arguments = map(literal, (name, held.value, held.storage))
        lines.append(f"stream.set_parameter({', '.join(arguments)})")
    for node in (graph[id] for id in graph.order()):
        for comment in node.comment.splitlines():
            lines.append("# " + "".join(c if c.isprintable() else " " for c in comment))
        lines.append(_addition(node, graph.inputs(node.id), folder))
    has_paths = any(node.settings.paths() for node in graph.nodes.values())
    return "\n".join(
        [
            '"""Builds a Ponkan stream, runs it and prints its reports."""\n',
            *["from pathlib import Path\n"] * has_paths,
            "from ponkan.streams import Stream\n",
            *["HERE = Path(__file__).resolve().parent\n"] * has_paths,
            "stream = Stream()",
            *lines,
            '\nif __name__ == "__main__":',
            "    results = stream.run()",
            "    for report in results.reports.values():",
            "        print(report)\n",
        ]
    )


def _addition(node: Placed, above: list[str], folder: Path) -> str:
    is_installed = node.type in node_types() and not is_own(node.type)
    if not is_installed or node.settings.holds_data():
        text = _(
            "“{node}” cannot be written in a script: it is not installed, or its data is not in "
            "a file.",
            node=node.label,
        )
        raise StreamError(text)
    settings = node.settings.model_dump(mode="json", exclude_defaults=True)
    paths = node.settings.as_typed().paths()
    settings |= {name: _located(path, folder) for name, path in paths.items()}
    place: dict[str, Any] = {"id": node.id}
    if above:
        place["after"] = above[0] if len(above) == 1 else above
    arguments = [
        f"**{literal({name: value}, 4)}"
        if keyword.iskeyword(name)
        else f"{name}={literal(value, 4)}"
        for name, value in (place | settings).items()
    ]
    return _bracketed("stream.add(", [literal(node.type), *arguments], ")", 0)


def _located(path: str, folder: Path) -> str:
    try:
        return _Code(f"HERE / {literal(Path(os.path.relpath(path, folder)).as_posix())}")
    except ValueError:  # on another drive
        return path
