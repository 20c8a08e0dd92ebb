"""Nodes that choose, order and combine rows."""

NODES: list[type] = []
