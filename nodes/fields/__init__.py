"""Nodes that describe, add and change fields."""

NODES: list[type] = []
