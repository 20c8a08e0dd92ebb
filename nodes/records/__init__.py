"""Nodes that choose, order and combine rows."""

from ponkan.nodes.records.aggregate import Aggregate
from ponkan.nodes.records.append import Append
from ponkan.nodes.records.balance import Balance
from ponkan.nodes.records.distinct import Distinct
from ponkan.nodes.records.merge import Merge
from ponkan.nodes.records.sample import Sample
from ponkan.nodes.records.select import Select
from ponkan.nodes.records.sort import Sort

NODES: list[type] = [
    Select,
    Sample,
    Balance,
    Sort,
    Distinct,
    Aggregate,
    Merge,
    Append,
]
