"""Every built-in node, in palette order."""

from ponkan.nodes import exports, fields, graphs, modeling, outputs, records, sources, teaching

NODES = [
    node
    for tab in (sources, records, fields, graphs, modeling, outputs, teaching, exports)
    for node in tab.NODES
]
