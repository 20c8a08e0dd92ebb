"""Nodes that report on data and models."""

from ponkan.nodes.outputs.analysis import Analysis

NODES: list[type] = [
    Analysis,
]
