"""Nodes that bring data in."""

NODES: list[type] = []
