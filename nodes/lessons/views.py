"""A record's figures as tables and as a diagram, each figure from the phase that finds it."""

from collections.abc import Sequence
from itertools import islice, pairwise

import numpy as np

from ponkan.nodes.lessons.notation import figure, symbol
from ponkan.nodes.lessons.replay import listing
from ponkan.nodes.lessons.stepper import Trace
from ponkan.nodes.lessons.working import Layout, Phase, weight_figures
from ponkan.streams.language import _
from ponkan.streams.reports.blocks import Cell, Table
from ponkan.streams.reports.diagram import Column, Diagram, Key, Unit, UnitKey, figure_text

_MOST_DRAWN = 8
_MOST_LABELLED_EDGES = 16
_UNIT_COLUMNS = ("U", "O", "T", "e", "δ")


class Views:
    """The figures of one record's step, as far as the phases that are `done`."""

    def __init__(self, layout: Layout, trace: Trace, done: Sequence[Phase]) -> None:
        self.layout, self.trace, self.done = layout, trace, set(done)
        self.phase = done[-1]
        self.is_updated = self.phase.kind == "update"
        self.network = trace.after if self.is_updated else trace.before

    def figures(self, layer: int, unit: int) -> dict[str, float]:
        """By letter, what is known of a unit so far, in the order found."""
        trace, found = self.trace, {}
        if layer == self.layout.last:
            found["T"] = trace.targets[unit]
        if layer == 0 or Phase("forward", layer) in self.done:
            found["O"] = trace.outputs[layer][unit]
        if Phase("forward", layer) in self.done:
            found["U"] = trace.net_inputs[layer][unit]
        if Phase("error", layer) in self.done:
            found["e"] = trace.targets[unit] - trace.outputs[layer][unit]
        if Phase("backward", layer) in self.done:
            found["δ"] = trace.deltas[layer][unit]
        return {letter: float(value) for letter, value in found.items()}

    def unit_keys(self, most: int) -> list[UnitKey]:
        """The first units of each layer."""
        sizes = self.layout.sizes
        return [(layer, at) for layer, size in enumerate(sizes) for at in range(min(size, most))]

    def units(self, most: int) -> Table:
        layout, rows = self.layout, list[list[Cell]]()
        letters = _UNIT_COLUMNS[:-1] if self.trace.delta_rule else _UNIT_COLUMNS
        for key in self.unit_keys(most):
            found, name = self.figures(*key), layout.field(*key) or layout.layer_title(key[0])
            rows.append([f"{layout.number(*key)}  {name}", *(found.get(at, "") for at in letters)])
        return listing(_("Units"), [_("Unit"), *letters], rows, sum(layout.sizes))

    def weights(self, most: int, focus: UnitKey | None = None) -> Table:
        rows: list[list[Cell]] = []
        for link in islice(self.layout.links(focus), most):
            old, *new = weight_figures(self.trace, *link)
            rows.append(
                [self.layout.weight_name(*link), old, *(new if self.is_updated else ("", ""))]
            )
        sizes = self.layout.sizes
        count = len(list(self.layout.links(focus))) if focus else weight_count(sizes)
        columns = [_("Weight"), _("Before"), "Δ", _("After")]
        return listing(_("Weights"), columns, rows, count)

    def drawn(self, focus: UnitKey | None) -> list[list[int]]:
        """Of a large layer, the first units and the one in focus; inputs that are 0 come last."""
        drawn = [list(range(min(size, _MOST_DRAWN))) for size in self.layout.sizes]
        drawn[0] = sorted(
            np.argsort(self.trace.outputs[0] == 0, kind="stable")[:_MOST_DRAWN].tolist()
        )
        if focus and focus[1] not in drawn[focus[0]]:
            drawn[focus[0]][-1] = focus[1]
        return drawn

    def diagram(self, focus: UnitKey | None = None) -> Diagram:
        layout, drawn = self.layout, self.drawn(focus)
        columns = []
        for layer, units in enumerate(drawn):
            weights = []
            if layer:
                block = self.network.layers[layer - 1].weights[np.ix_(drawn[layer - 1], units)]
                weights = np.nan_to_num(block, posinf=0, neginf=0).tolist()
            shown = [self._unit(layer, unit) for unit in units]
            omitted = layout.sizes[layer] - len(units)
            columns.append(Column(layout.layer_title(layer), shown, weights, omitted))
        edges = {
            (layer, row, column): (layer, source, unit)
            for layer in range(1, len(drawn))
            for row, source in enumerate(drawn[layer - 1])
            for column, unit in enumerate(drawn[layer])
        }
        lit: set[Key] = set()
        if focus:
            lit = {(focus[0], drawn[focus[0]].index(focus[1]))}
            own = set(layout.links(focus))
            edges = {key: link for key, link in edges.items() if link in own}
        elif not self.is_updated:
            lit = {(self.phase.layer, at) for at in range(len(drawn[self.phase.layer]))}
        few = len(edges) <= _MOST_LABELLED_EDGES
        labels = {key: self._edge_label(*link) for key, link in edges.items() if few}
        return Diagram(columns, edge_labels=labels, highlighted=frozenset(lit))

    def _edge_label(self, layer: int, source: int, unit: int) -> str:
        old, change, new = weight_figures(self.trace, layer, source, unit)
        if self.is_updated and change:
            return f"{figure_text(old)} → {figure_text(new)}"
        return figure_text(old)

    def _unit(self, layer: int, unit: int) -> Unit:
        number, found = self.layout.number(layer, unit), self.figures(layer, unit)
        output, field = found.pop("O", None), self.layout.field(layer, unit)
        if output is not None and not np.isfinite(output):
            output = None
        if layer == 0:
            return Unit(symbol("X", number), f"{field} ({symbol('X', number)})", output)
        notes = [f"{symbol(letter, number)} = {figure(value)}" for letter, value in found.items()]
        caption = notes[-1] if notes else ""
        if self.is_updated or output is None:
            bias = self._edge_label(layer, self.layout.sizes[layer - 1], unit)
            caption = f"{symbol('θ', number)} = {bias}"
        held = float(self.network.layers[layer - 1].biases[unit])
        return Unit(symbol("O", number), field, output, held, "\n".join(notes), caption)


def weight_count(sizes: Sequence[int]) -> int:
    """The weights and biases of a net with these layer sizes, inputs first."""
    return sum((below + 1) * size for below, size in pairwise(sizes))
