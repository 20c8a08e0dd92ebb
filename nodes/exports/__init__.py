"""Nodes that write data out."""

NODES: list[type] = []
