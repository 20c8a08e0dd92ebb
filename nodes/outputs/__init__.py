"""Nodes that report on data and models."""

from ponkan.nodes.outputs.analysis import Analysis
from ponkan.nodes.outputs.table import Table

NODES: list[type] = [
    Table,
    Analysis,
]
