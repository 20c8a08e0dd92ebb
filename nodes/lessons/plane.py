"""A net with two inputs, drawn over the plane: its answer everywhere, and its units' lines."""

import numpy as np

from ponkan.nodes.algorithms.coding.coders import Coder
from ponkan.nodes.algorithms.neural.dataset import Dataset
from ponkan.nodes.algorithms.neural.layout import Integers
from ponkan.nodes.algorithms.neural.network import Network, class_probabilities
from ponkan.nodes.lessons.notation import symbol
from ponkan.nodes.lessons.scene import PLANE_CELLS, PLANE_HIGH, PLANE_LOW, SHADES, Plane, Segment
from ponkan.nodes.lessons.stepper import Trace
from ponkan.nodes.lessons.working import Layout
from ponkan.streams.language import _

_MOST_POINTS = 400
_MOST_LINES = 8
_MOST_CLASSES = 256 // SHADES
_CELLS_AT_ONCE = 4096


class PlaneMaker:
    """Shows the first target. A number counts as two classes, split at mid-range."""

    def __init__(self, layout: Layout, target: Coder, dataset: Dataset, rows: Integers) -> None:
        self.layout, self.target = layout, target
        rows = np.unique(rows)
        rows = rows[:: -(-len(rows) // _MOST_POINTS)]
        wanted = dataset.targets[rows, : target.size]
        # The nearest code, whether its units are 0 and 1 or −1 and 1.
        kinds = ((wanted[:, None, :] > 0.5) == target.codes).sum(axis=2).argmax(axis=1)
        places = zip(dataset.inputs[rows].tolist(), kinds.tolist(), strict=True)
        self.points = [(x, y, kind) for (x, y), kind in places]
        centres = (
            PLANE_LOW + (np.arange(PLANE_CELLS) + 0.5) * (PLANE_HIGH - PLANE_LOW) / PLANE_CELLS
        )
        self.cells = np.dstack(np.meshgrid(centres, centres[::-1])).reshape(-1, 2)

    @staticmethod
    def suits(layout: Layout, target: Coder) -> bool:
        return layout.sizes[0] == 2 and len(target.values) <= _MOST_CLASSES

    def plane(self, trace: Trace, is_updated: bool) -> Plane:
        network, target = trace.after if is_updated else trace.before, self.target
        names = target.value_names or [_("low"), _("high")]
        parts = np.array_split(self.cells, len(self.cells) // _CELLS_AT_ONCE)
        x, y = trace.outputs[0].tolist()
        return Plane(
            [f"{symbol('X', at + 1)}  {name}" for at, name in enumerate(self.layout.input_names)],
            [f"{target.name} = {name}" for name in names],
            b"".join(self._shades(network, part) for part in parts),
            self.points,
            (x, y),
            self._lines(network),
            self._lines(trace.before) if is_updated else {},
        )

    def _shades(self, network: Network, cells: np.ndarray) -> bytes:
        target = self.target
        if target.is_number:
            high = network.outputs(cells)[:, 0].clip(0, 1)
            shares = np.column_stack([1 - high, high])
        else:
            shares = class_probabilities(network.net_inputs(cells)[:, : target.size], target.codes)
        shares, even = np.nan_to_num(shares), 1 / shares.shape[1]
        sureness = ((shares.max(axis=1) - even) / (1 - even)).clip(0, 1)
        if network.layers[-1].unit_activations[0] in ("step", "sign"):
            sureness[:] = 0.5
        shades = shares.argmax(axis=1) * SHADES + np.rint(sureness * (SHADES - 1))
        return shades.astype(np.uint8).tobytes()

    def _lines(self, network: Network) -> dict[str, Segment]:
        first, lines = network.layers[0], {}
        for unit in range(min(len(first.biases), _MOST_LINES)):
            across, up = first.weights[:, unit].tolist()
            if segment := _segment(across, up, float(first.biases[unit])):
                lines[f"{symbol('U', self.layout.number(1, unit))} = 0"] = segment
        return lines


def _segment(across: float, up: float, bias: float) -> Segment | None:
    """The part of the line across·x + up·y + bias = 0 that lies on the plane."""
    edges = (PLANE_LOW, PLANE_HIGH)
    ends = [(x, -(bias + across * x) / up) for x in edges if up]
    ends += [(-(bias + up * y) / across, y) for y in edges if across]
    inside = sorted({end for end in ends if all(PLANE_LOW <= at <= PLANE_HIGH for at in end)})
    return (inside[0], inside[-1]) if len(inside) > 1 else None
