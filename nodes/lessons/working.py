"""A record's phases written out: each formula, and then the kernel's numbers put into it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from ponkan.nodes.algorithms.neural.layout import Floats
from ponkan.nodes.lessons.notation import factor, figure, symbol
from ponkan.nodes.lessons.scene import Working
from ponkan.nodes.lessons.stepper import Trace
from ponkan.streams.language import _
from ponkan.streams.reports.diagram import UnitKey

_MOST_LINES, _MOST_TERMS = 60, 8
_MOST_IN_FOCUS = 500
_ROUNDING = 1e-6

# By activation: f(U), and f′(U) from the output O.
_FUNCTIONS = {
    "sigmoid": "1 / (1 + e^(−U))",
    "bipolar": "(1 − e^(−U)) / (1 + e^(−U))",
    "step": "1 (U > 0), 0 (U ≤ 0)",
    "sign": "1 (U > 0), −1 (U ≤ 0)",
    "linear": "U",
}
_SLOPES = {"sigmoid": "{O}×(1 − {O})", "bipolar": "½×(1 − {O}²)"}


@dataclass(frozen=True)
class Phase:
    """One stage in learning from a record, and the layer that it concerns."""

    kind: Literal["present", "forward", "error", "backward", "update"]
    layer: int


@dataclass(frozen=True)
class Layout:
    """A network's units, numbered from 1 through all layers as textbooks number them."""

    sizes: tuple[int, ...]
    input_names: Sequence[str]
    output_names: Sequence[str]

    @property
    def last(self) -> int:
        return len(self.sizes) - 1

    @property
    def phases(self) -> list[Phase]:
        """The delta rule has no local gradients to pass back."""
        layers = range(1, self.last + 1)
        return [
            Phase("present", 0),
            *(Phase("forward", layer) for layer in layers),
            Phase("error", self.last),
            *(Phase("backward", layer) for layer in reversed(layers) if self.last > 1),
            Phase("update", self.last),
        ]

    def number(self, layer: int, unit: int) -> int:
        return sum(self.sizes[:layer]) + unit + 1

    def field(self, layer: int, unit: int) -> str:
        if layer == 0:
            return self.input_names[unit]
        return self.output_names[unit] if layer == self.last else ""

    def layer_title(self, layer: int) -> str:
        if layer in (0, self.last):
            return _("Output layer") if layer else _("Input layer")
        return _("Hidden layer {number}", number=layer) if self.last > 2 else _("Hidden layer")

    def phase_title(self, phase: Phase) -> str:
        layer = self.layer_title(phase.layer)
        return {
            "present": _("Record"),
            "forward": _("{layer}: U, O", layer=layer),
            "error": _("Error: e, E"),
            "backward": _("{layer}: δ", layer=layer),
            "update": _("New weights"),
        }[phase.kind]

    def weight_name(self, layer: int, source: int, unit: int) -> str:
        """The source after the last one stands for the bias."""
        if source == self.sizes[layer - 1]:
            return symbol("θ", self.number(layer, unit))
        return symbol("W", self.number(layer - 1, source), self.number(layer, unit))

    def links(self, focus: UnitKey | None = None) -> Iterator[tuple[int, int, int]]:
        """(layer, source, unit) in the order of `start_weights`; or those of one unit."""
        sizes, layers = self.sizes, range(1, self.last + 1)
        if focus:
            layer, unit = focus
            if layer:
                yield from ((layer, source, unit) for source in range(sizes[layer - 1] + 1))
            if layer < self.last:
                yield from ((layer + 1, unit, above) for above in range(sizes[layer + 1]))
            return
        for layer in layers:
            yield from ((layer, i, j) for i, j in np.ndindex(sizes[layer - 1], sizes[layer]))
        for layer in layers:
            yield from ((layer, sizes[layer - 1], unit) for unit in range(sizes[layer]))


class Writer:
    """With a `focus`, writes that unit's share of a phase alone, and leaves out no term."""

    def __init__(
        self, layout: Layout, trace: Trace, record: Sequence[str], focus: UnitKey | None = None
    ) -> None:
        self.layout, self.trace, self.record, self.focus = layout, trace, record, focus
        self._most_lines = _MOST_IN_FOCUS if focus else _MOST_LINES
        self._most_terms = _MOST_IN_FOCUS if focus else _MOST_TERMS
        # A case weight multiplies the error, and so the output layer's δ.
        self._weighted = "" if trace.case_weight == 1 else f"×{figure(trace.case_weight)}"
        self._c = "·c" if self._weighted else ""

    def working(self, phase: Phase) -> Working:
        idea, rule, lines = getattr(self, f"_{phase.kind}")(phase.layer)
        shown, remarks = list(islice(lines, self._most_lines + 1)), self._remarks(phase)
        if len(shown) > self._most_lines:
            shown[-1] = "… " + _("The rest follow the same rule.")
        return Working(self.layout.phase_title(phase), idea, rule, shown, remarks)

    def _present(self, _layer: int) -> tuple[str, str, Iterable[str]]:
        layout, trace = self.layout, self.trace

        def lines(letter: str, layer: int, values: Floats) -> Iterator[str]:
            for unit, number in self._units(layer):
                value = figure(values[unit])
                yield f"{symbol(letter, number)} = {value}    ({layout.field(layer, unit)})"

        idea = _(
            "The record is coded into inputs X and targets T. It reads: {values}.",
            values=self.record,
        )
        targets = lines("T", layout.last, trace.targets)
        return idea, "Oᵢ = Xᵢ", (*targets, *islice(lines("X", 0, trace.outputs[0]), _MOST_IN_FOCUS))

    def _forward(self, layer: int) -> tuple[str, str, Iterable[str]]:
        trace, below = self.trace, self.trace.before.layers[layer - 1]

        def lines() -> Iterator[str]:
            for unit, number in self._units(layer):
                terms = self._products(below.weights[:, unit], trace.outputs[layer - 1])
                net_input, output = trace.net_inputs[layer][unit], trace.outputs[layer][unit]
                bias = factor(below.biases[unit])
                yield f"{symbol('U', number)} = {terms} + {bias} = {figure(net_input)}"
                name = below.unit_activations[unit]
                filled = f"f({figure(net_input)})"
                if name in _SLOPES:
                    filled = _FUNCTIONS[name].replace("−U", figure(-net_input))
                yield f"{symbol('O', number)} = {filled} = {figure(output)}"

        functions = ";  ".join(_FUNCTIONS[name] for name in dict.fromkeys(below.unit_activations))
        signal = "Xᵢ" if layer == 1 else "Oᵢ"
        idea = _(
            "Each unit's adder sums its weighted inputs and its bias, and the activation function "
            "turns the sum into its output. No weight changes on the way forward."
        )
        return idea, f"Uⱼ = Σ Wᵢⱼ·{signal} + θⱼ\nOⱼ = f(Uⱼ),   f(U) = {functions}", lines()

    def _error(self, layer: int) -> tuple[str, str, Iterable[str]]:
        trace, misses = self.trace, self.trace.misses
        lines = [
            f"{symbol('e', number)} = {figure(trace.targets[unit])} − "
            f"{factor(trace.outputs[layer][unit])} = {figure(misses[unit])}"
            for unit, number in self._units(layer)
        ]
        squares = self._sum([f"{factor(miss)}²" for miss in misses], misses**2)
        lines.append(f"E = ½×({squares}){self._weighted} = {figure(trace.error)}")
        idea = _("The error is what the output should have been, less what it was.")
        return idea, f"eⱼ = Tⱼ − Oⱼ\nE = ½·Σ eⱼ²{self._c}", lines

    def _backward(self, layer: int) -> tuple[str, str, Iterable[str]]:
        trace, is_output = self.trace, layer == self.layout.last
        activations = trace.before.layers[layer - 1].unit_activations

        def lines() -> Iterator[str]:
            for unit, number in self._units(layer):
                slope = _SLOPES[activations[unit]].format(O=factor(trace.outputs[layer][unit]))
                if is_output:
                    blame = factor(trace.misses[unit]) + self._weighted
                else:
                    onward = trace.before.layers[layer].weights[unit]
                    blame = f"({self._products(trace.deltas[layer + 1], onward)})"
                delta = figure(trace.deltas[layer][unit])
                yield f"{symbol('δ', number)} = {slope}×{blame} = {delta}"

        slopes = (_SLOPES[name].format(O="Oⱼ") for name in dict.fromkeys(activations))
        slope = "f′(Uⱼ) = " + ";  ".join(slopes).replace("×", "·")
        if is_output:
            idea = _("An output unit's local gradient is its error times the sigmoid's slope.")
            return idea, f"δⱼ = f′(Uⱼ)·eⱼ{self._c}\n{slope}", lines()
        idea = _(
            "A hidden unit has no target. It takes the δ of the units that it feeds, each times "
            "the weight between them as it still stands: the error is propagated back."
        )
        return idea, f"δⱼ = f′(Uⱼ)·Σ δₖ·Wⱼₖ\n{slope}", lines()

    def _update(self, _layer: int) -> tuple[str, str, Iterable[str]]:
        trace, layout = self.trace, self.layout

        def lines() -> Iterator[str]:
            for layer, source, unit in layout.links(self.focus):
                name = layout.weight_name(layer, source, unit)
                push = f"{figure(trace.rate)}×{factor(trace.deltas[layer][unit])}"
                if source < layout.sizes[layer - 1]:
                    push += f"×{factor(trace.outputs[layer - 1][source])}"
                if trace.momentum:
                    earlier = trace.earlier_changes[layer][source, unit]
                    push += f" + {figure(trace.momentum)}×{factor(earlier)}"
                old, change, new = weight_figures(trace, layer, source, unit)
                start = f"{figure(old)} +"
                yield f"{name} = {start} {push} = {start} {factor(change)} = {figure(new)}"

        blame, signal = (f"eⱼ{self._c}", "Xᵢ") if trace.delta_rule else ("δⱼ", "Oᵢ")
        rules = [
            f"{name}(t + 1) = {name}(t) + Δ{name},   Δ{name} = η·{blame}{source}"
            + (f" + α·Δ{name}(t − 1)" if trace.momentum else "")
            for name, source in (("Wᵢⱼ", f"·{signal}"), ("θⱼ", ""))
        ]
        idea = _(
            "Each weight moves in proportion to its input, and to the error of the unit that it "
            "feeds. A bias is a weight whose input is always 1."
        )
        return idea, "\n".join(rules), lines()

    def _remarks(self, phase: Phase) -> list[str]:
        trace, remarks = self.trace, []
        if phase.kind == "forward" and trace.delta_rule:
            sizes = np.abs(trace.net_inputs[1])
            if ((sizes > 0) & (sizes < _ROUNDING)).any():
                remarks.append(
                    _(
                        "On paper this U may be exactly 0. Numbers such as 0.1 are rounded in "
                        "binary, and a step function can then fall the other way; 0.5 and 0.25 "
                        "are exact."
                    )
                )
        if phase.kind == "error" and self._weighted:
            remarks.append(_("c is this record's case weight."))
        if phase.kind == "update" and not any(change.any() for change in trace.changes):
            remarks.append(_("This record changes no weight."))
        return remarks

    def _units(self, layer: int) -> list[tuple[int, int]]:
        """Each unit's place in its layer, and its number."""
        units: Iterable[int] = range(self.layout.sizes[layer])
        if self.focus and self.focus[0] == layer:
            units = [self.focus[1]]
        return [(unit, self.layout.number(layer, unit)) for unit in units]

    def _products(self, first: np.ndarray, second: np.ndarray) -> str:
        products, order = first * second, np.arange(len(first))
        if len(order) > self._most_terms + 1:
            order = np.argsort(products == 0, kind="stable")  # Most indicators are 0.
        terms = [
            f"{factor(first[at])}×{factor(second[at])}" for at in order[: self._most_terms + 1]
        ]
        return self._sum(terms, products[order])

    def _sum(self, terms: list[str], values: np.ndarray) -> str:
        """A long sum ends with the total of the terms left out, so that it still adds up."""
        most = self._most_terms
        if len(values) > most + 1:
            rest = figure(values[most:].sum(dtype=np.float64))
            more = _("[{count} more terms: {sum}]", count=len(values) - most, sum=rest)
            terms = [*terms[:most], more]
        return " + ".join(terms)


def weight_figures(trace: Trace, layer: int, source: int, unit: int) -> tuple[float, float, float]:
    """A weight or bias before the record, its change, and its value after."""
    old, new = (
        held.biases[unit] if source == len(held.weights) else held.weights[source, unit]
        for held in (trace.before.layers[layer - 1], trace.after.layers[layer - 1])
    )
    return float(old), float(trace.changes[layer][source, unit]), float(new)
