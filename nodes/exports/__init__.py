"""Nodes that write data out."""

from ponkan.nodes.exports.database_export import DatabaseExport
from ponkan.nodes.exports.export import Export

NODES: list[type] = [Export, DatabaseExport]
