"""Exact Shapley values for the Bayes models, whose log odds are sums of the fields' evidence."""

from __future__ import annotations

from ponkan.nodes.algorithms import bayes_net, naive_bayes
from ponkan.nodes.algorithms.reasons.baseline import Baseline
from ponkan.streams.lazy import np
from ponkan.streams.node import State


class ThroughEvidence:
    """An `Explainer` for naive Bayes: a field's amount is its evidence, less the mean of that."""

    rows_at_once = 8192

    def __init__(self, model: State, baseline: Baseline) -> None:
        classes = len(model["priors"])
        self._evidence = [naive_bayes.evidence([field], classes) for field in model["fields"]]
        pairs = zip(self._evidence, baseline.shares, strict=True)
        self._means = np.array([evidence(baseline.units) @ shares for evidence, shares in pairs])
        self._base = np.log(model["priors"]) + self._means.sum(axis=0)

    def __call__(self, units: np.ndarray, mix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own = [np.einsum("ij,ji->i", mix, evidence(units)) for evidence in self._evidence]
        return mix @ self._base, np.column_stack(own) - mix @ self._means.T


class ThroughTables:
    """An `Explainer` for a Bayes net. A table's entry is shared between its field and the parent.

    A value that is not known is left out, and gets what summing over its categories then changes.
    """

    rows_at_once = 8192

    def __init__(self, model: State, baseline: Baseline) -> None:
        self._fields, self._evidence = model["fields"], bayes_net.evidence(model)
        self._tables, spreads = [], []
        for field in self._fields:
            places = bayes_net.categories(field, baseline.units) + 1
            own = np.bincount(places, baseline.shares[field["input"]], 1 + field["count"])[1:]
            spreads.append(own / (own.sum() or 1))
            above = np.ones(1) if field["parent"] is None else spreads[field["parent"]]
            # A last row and column, at −1, have the means with the parent or the field left out.
            table = np.log(field["shares"])
            table = np.concatenate([table, (table @ spreads[-1])[..., None]], axis=2)
            self._tables.append(np.concatenate([table, (above @ table)[:, None]], axis=1))
        self._priors = np.log(model["priors"])
        self._base = self._priors + sum(table[:, -1, -1] for table in self._tables)

    def __call__(self, units: np.ndarray, mix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        base, amounts = mix @ self._base, np.zeros((len(self._fields), len(units)))
        places = np.array([bayes_net.categories(field, units) for field in self._fields])
        left_out = np.full(len(units), -1)
        for at, (field, table) in enumerate(zip(self._fields, self._tables, strict=True)):
            parent = field["parent"]
            neither, own, theirs, both = (
                np.einsum("ij,ji->i", mix, table[:, above, category])
                for above in (left_out, left_out if parent is None else places[parent])
                for category in (left_out, places[at])
            )
            amounts[at] += (own - neither + both - theirs) / 2
            if parent is not None:
                amounts[parent] += (theirs - neither + both - own) / 2
        if (is_unknown := places < 0).any():
            answers = np.einsum("ij,ij->i", mix, self._evidence(units).T + self._priors)
            rest = answers - base - amounts.sum(axis=0)
            amounts += is_unknown * rest / is_unknown.sum(axis=0).clip(1)
        return base, amounts[np.argsort([field["input"] for field in self._fields])].T
