"""Nodes that train models and score rows."""

NODES: list[type] = []
