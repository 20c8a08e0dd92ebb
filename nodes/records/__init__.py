"""Nodes that choose, order and combine rows."""

from ponkan.nodes.records.select import Select

NODES: list[type] = [
    Select,
]
