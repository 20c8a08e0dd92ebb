"""The PCA node's report of what its components or factors hold."""

from __future__ import annotations

from dataclasses import replace

from ponkan.nodes.algorithms.coding.describing import unit_names
from ponkan.nodes.algorithms.coding.encoder import Encoder
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import (
    Block,
    Cell,
    Chart,
    Percent,
    Section,
    Series,
    Table,
    Text,
    cell_text,
    p_text,
)

_MOST_BARS = 20
_MOST_LOADINGS_SHOWN = 30
_LEADERS = 3


def _loadings(model: State) -> np.ndarray:
    if "loadings" in model:  # Factors have them, as do some older stream files.
        return model["loadings"]
    weights = model["weights"]
    loadings = np.multiply(weights, model["to_loadings"][:, None], order="F")
    loadings *= np.sqrt(model["variances"][: weights.shape[1]])
    return loadings


def summary(state: State) -> list[Block]:
    """The components' variances, and the loadings of the fields that the node adds."""
    inputs, kept = Encoder.from_state(state["inputs"]), state["outline"]["components"]
    variances, loadings = state["model"]["variances"], _loadings(state["model"])
    shares = variances / variances.sum()
    factors = state["model"].get("factors")
    held = factors["variances"] / variances.sum() if factors else shares[:kept]
    units = [name for coder in inputs for name in unit_names(coder)]
    verdict = _(
        N_("{share} of the variance of {fields:input|inputs} is held by {count:factor|factors}.")
        if factors
        else N_(
            "{share} of the variance of {fields:input|inputs} is held by "
            "{count:component|components}."
        ),
        share=cell_text(Percent(held.sum())),
        fields=len(inputs.names),
        count=kept,
    )

    def leaders(at: int) -> str:
        if at >= kept:
            return _("(not kept)")
        sizes = -abs(loadings[:, at])
        largest = sizes.argpartition(range(min(_LEADERS, len(sizes))))[:_LEADERS]
        return ",  ".join(f"{units[unit]} ({loadings[unit, at]:+.2f})" for unit in largest)

    def explained(heads: list[str], sizes: np.ndarray, is_led: bool) -> Table:
        own = sizes / variances.sum()
        figures = zip(sizes.tolist(), own.tolist(), own.cumsum().tolist(), strict=True)
        rows: list[list[Cell]] = [
            [at + 1, size, Percent(share), Percent(total), *([leaders(at)] if is_led else [])]
            for at, (size, share, total) in enumerate(figures)
        ]
        return Table([*heads, _("Variance"), _("Cumulative"), *[_("Led by")] * is_led], rows)

    tables = [explained([_("Component"), _("Eigenvalue")], variances, not factors)]
    if factors:
        table = explained([_("Factor"), _("Sum of squared loadings")], factors["variances"], True)
        title = _("After varimax rotation") if factors["rotated"] else _("The factors")
        tables.insert(0, replace(table, title=title))
        tables[1] = replace(tables[1], title=_("Initial eigenvalues"))
    numbers, heights = [str(at + 1) for at in range(len(shares))], variances.tolist()
    cut = min(kept, _MOST_BARS)
    bars = [Series("bars", numbers[:cut], heights[:cut], _("Components kept"))]
    if rest := heights[cut:_MOST_BARS]:
        bars.append(Series("bars", numbers[cut:_MOST_BARS], rest, _("Components left out")))
    meaning = _(
        "A loading is the correlation between an input and a component, from −1 to 1. Turning "
        "all of a component's signs round would change nothing."
    )
    first = loadings[:, :_MOST_LOADINGS_SHOWN].round(3).tolist()
    shared = np.square(loadings).sum(axis=1).round(3).tolist()
    names = (f"{'F' if factors else 'PC'}{at + 1}" for at in range(len(first[0])))
    table = Table(
        [_("Input"), *names, _("Communality")],
        [[name, *row, own] for name, row, own in zip(units, first, shared, strict=True)],
        sortable=True,
    )
    communality = _("An input's communality is the share of its variance that those kept hold.")
    return [
        Text(verdict, "verdict"),
        *_suitability(state["model"].get("suitability")),
        Chart(bars, _("Scree chart"), _("Component"), _("Eigenvalue")),
        Section(_("Variance explained"), tables),
        Section(_("Loadings"), [Text(meaning, "aside"), table, Text(communality, "aside")]),
    ]


def _suitability(test: State | None) -> list[Block]:
    if not test:
        return []
    text = _(
        "KMO is {kmo}: below 0.5, the inputs share too little for factors. Bartlett's test that "
        "none are correlated gives χ² = {statistic} on {freedom} degrees of freedom; {p}.",
        kmo=cell_text(test["kmo"]),
        statistic=cell_text(test["statistic"]),
        freedom=test["freedom"],
        p=p_text(test["p"]),
    )
    return [Text(text, "aside")]
