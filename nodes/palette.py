"""Every built-in node, in palette order."""

from ponkan.nodes import exports, fields, graphs, modeling, outputs, records, sources

NODES = [
    node
    for tab in (sources, records, fields, graphs, modeling, outputs, exports)
    for node in tab.NODES
]
