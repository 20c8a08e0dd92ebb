"""Nodes that report on data and models."""

NODES: list[type] = []
