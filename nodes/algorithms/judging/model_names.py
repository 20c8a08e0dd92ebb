"""What reports call the model behind each predicted field."""

from __future__ import annotations

from collections import Counter

from ponkan.streams.engine.refitting import Upstream
from ponkan.streams.language import _
from ponkan.streams.node import is_model
from ponkan.streams.schema import Field, Schema


def model_names(schema: Schema, above: Upstream | None) -> dict[str, str]:
    """By predicted field: its node's label, with the target or the id where that is not enough.

    A field that cannot be told from another in those ways is left out, and goes by its own name.
    """
    if above is None:
        return {}
    graph, names = above.graph, {}
    labels = Counter(graph[node].label for node in _models(above))
    targets = {f.name: f.prediction.target for f in schema if f.prediction and f.is_predicted}
    for name in targets:
        if maker := maker_of(schema[name], above):
            model = graph[maker]
            names[name] = model.label if labels[model.label] == 1 else model.reference
    if len(set(targets.values())) > 1:
        names = {
            field: _("{model} for {target}", model=name, target=targets[field])
            for field, name in names.items()
        }
    uses = Counter(names.values())
    return {field: name for field, name in names.items() if uses[name] == 1}


def maker_of(predicted: Field, above: Upstream | None) -> str:
    """The id of the node that added this field; empty if none did, or several may have."""
    if above is None:
        return ""
    name, steps = predicted.first_name, above.steps
    makers = [
        node
        for node in _models(above)
        if name in steps[node].schema and not any(name in each for each in steps[node].inputs)
    ]
    return makers[0] if len(makers) == 1 else ""


def _models(above: Upstream) -> list[str]:
    return [node for node in above.graph.ancestors(above.node) if is_model(above.graph[node].kind)]
