"""A PMML model of clusters around centres."""

from __future__ import annotations

from xml.etree.ElementTree import Element

import numpy as np

from ponkan.nodes.interchange.importing.elements import invalid, items, number, only, text
from ponkan.nodes.interchange.importing.fields import Fields, joined, zeros
from ponkan.streams.node import State


def read_clusters(model: Element, fields: Fields) -> State:
    axes, clusters = model.findall("ClusteringField"), model.findall("Cluster")
    steps = (fields.resolved(Element("FieldRef", field=text(axis, "field"))) for axis in axes)
    codings, order = fields.codings(dict(enumerate(steps)))
    for axis in axes or invalid(Element("ClusteringField"), "field"):
        if number(axis, "fieldWeight", 1) < 0:
            invalid(axis, "fieldWeight")
    centres, names = zeros(len(clusters), len(axes)), []
    for at, cluster in enumerate(clusters):
        centre = [number(Element("Array", value=item), "value") for item in items(cluster)]
        if len(centre) != len(axes):
            invalid(only(cluster, "Array"), "n")
        centres[at] = centre
        name = cluster.get("name") or cluster.get("id") or str(at + 1)
        names.append(f"cluster-{name}" if name.isdecimal() else name)
    if not names or len(set(names)) < len(names):
        invalid(Element("Cluster"), "name")
    measure = only(only(model, "ComparisonMeasure"), "euclidean", "squaredEuclidean")
    table, base = joined(codings)
    sizes = [round(number(cluster, "size", 0)) for cluster in clusters]
    return {
        "inputs": [coding.coder.to_state() for coding in codings],
        "rows": sum(sizes),
        "outline": {"names": names, "name": model.get("modelName") or "K-Means"},
        "model": {
            "table": table,
            "base": base,
            "weights": np.sqrt([number(axes[at], "fieldWeight", 1) for at in order]),
            "centres": centres[:, order],
            "widths": [len(coding.base) for coding in codings],
            "power": 1 if measure.tag == "euclidean" else 2,
            "sizes": sizes,
            "rules": [coding.rules for coding in codings],
        },
    }
