"""Nodes that report on data and models."""

from ponkan.nodes.outputs.analysis import Analysis
from ponkan.nodes.outputs.data_audit import DataAudit
from ponkan.nodes.outputs.matrix import Matrix
from ponkan.nodes.outputs.means import Means
from ponkan.nodes.outputs.statistics import Statistics
from ponkan.nodes.outputs.table import Table

NODES: list[type] = [
    Table,
    Analysis,
    DataAudit,
    Statistics,
    Matrix,
    Means,
]
