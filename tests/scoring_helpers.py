"""Trained streams for the tests of scoring."""

from helpers import chain, customers, targets

NET = ("neural_net", {"method": "bp", "max_cycles": 5, "holdout": 0, "persistence": 0})
ADDED = ["$N-left", "$NC-left"]


def table(rows=200, seed=0):
    return customers(rows, seed).drop(columns=["plan", "spend"])


def trained(data, *above, below=(), typed=None):
    stream = chain(data, *above, typed or targets("left"), "partition", NET, *below)
    stream.run()
    return stream
