"""Nodes that choose, order and combine rows."""

from ponkan.nodes.records.balance import Balance
from ponkan.nodes.records.select import Select

NODES: list[type] = [
    Select,
    Balance,
]
