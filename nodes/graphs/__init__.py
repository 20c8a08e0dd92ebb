"""Nodes that draw data."""

NODES: list[type] = []
