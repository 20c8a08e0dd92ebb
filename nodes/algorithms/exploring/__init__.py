"""Figures that describe data, the tests on them, and the nodes that a report offers."""
