"""What the graph nodes share: choosing fields, and saying what was chosen or left out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, ClassVar

from ponkan.nodes.algorithms.counting import Cases
from ponkan.nodes.algorithms.exploring.correlations import Correlations
from ponkan.streams import spool
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.measuring import TOO_MANY, measured
from ponkan.streams.node import Node, S, State
from ponkan.streams.reports.axes import Axis
from ponkan.streams.reports.blocks import Beside, Block, Chart, Text
from ponkan.streams.reports.report import Report
from ponkan.streams.schema import Field, Schema
from ponkan.streams.settings import describe_settings, setting
from ponkan.streams.summaries import TooManyValues, valid_pieces
from ponkan.streams.values import as_numbers, summable

_SAMPLE = 2000


def is_number(field: Field) -> bool:
    return field.storage not in ("string", "boolean")


def field_setting(title: str, accepts: Callable[[Field], bool] | None = None) -> Any:
    help = N_("Leave it empty to have one chosen.")
    return setting("", title, help, editor="field", accepts=accepts)


def colour_setting() -> Any:
    help = N_("The field whose values get a colour each. Numbers get shades.")
    return setting("", N_("Colour by"), help, editor="field")


class Sketch:
    """One graph in the making."""

    def __init__(self, data: Data, weights: np.ndarray | None = None) -> None:
        self.data, self.weights = data, weights
        self.chosen: list[str] = []
        self.remarks: list[str] = []

    @cached_property
    def usable(self) -> list[Field]:
        sample = self.data.at_rising(np.arange(0, len(self.data), len(self.data) // _SAMPLE + 1))
        return [
            field
            for field in measured(sample)
            if field.measurement != "typeless"
            and field.reason != TOO_MANY
            and field.role in ("input", "target", "both")
        ]

    def ranges(self) -> list[str]:
        """Numbers before dates, and the data's own fields before a model's."""
        fields = [field for field in self.usable if field.measurement == "range"]
        fields.sort(key=lambda f: (bool(f.prediction), f.is_temporal, f.role != "target"))
        names = [field.name for field in fields]
        return names or [field.name for field in self.data.schema if is_number(field)]

    def categories(self) -> list[str]:
        """The target first, or else the last, where tables tend to keep their class."""
        fields = [field for field in reversed(self.usable) if field.is_categorical]
        fields.sort(key=lambda f: (bool(f.prediction), f.role != "target", len(f.values) > 8))
        return [field.name for field in fields]

    def choose(self, names: Iterable[str], count: int = 1) -> list[str]:
        chosen = list(dict.fromkeys(names))[:count]
        if not chosen:
            raise StreamError(_("No field here suits this graph. Choose fields in its settings."))
        self.chosen += chosen
        return chosen

    def another(self, preferred: Iterable[str], taken: str) -> str:
        """A field for the axis across from `taken`: one of these if it can be."""
        names = [*preferred, *self.data.schema.names]
        return self.choose([name for name in names if name != taken] or names)[0]

    def class_field(self, *taken: str) -> str:
        """A field to colour by, if any suits."""
        names = [name for name in self.categories() if name not in taken]
        return self.choose(names)[0] if names else ""

    def numbers(self, name: str) -> np.ndarray:
        """With NaN for what has no place on an axis."""

        def finite(column: pd.Series) -> np.ndarray:
            numbers = summable(as_numbers(column), name)
            infinite = np.isinf(numbers)
            return np.where(infinite, np.nan, numbers) if infinite.any() else numbers

        return spool.spooled(map(finite, self.pieces(name)))

    def pieces(self, name: str) -> Iterable[pd.Series]:
        """A column in pieces, with its blanks as nulls."""
        return valid_pieces(self.data, self.data.schema[name])

    def axis(self, name: str, **more: Any) -> Axis:
        return Axis(name, self.data.schema[name].storage, **more)

    def left_out(self, count: int, *fields: str) -> None:
        if count:
            text = N_("Not drawn: {count:row|rows} with a null, blank or infinity in {fields}.")
            self.remarks.append(_(text, count=int(count), fields=list(dict.fromkeys(fields))))


class GraphNode(Node[S]):
    category = "graphs"
    terminal = True
    uses_weights: ClassVar[bool] = False
    # Whether it only counts rows, which it can at any length. The others draw a sample of too many.
    only_counts: ClassVar[bool] = False

    def draw(self, settings: S, sketch: Sketch) -> tuple[list[Block], dict[str, Any]]:
        """The chart with its tables, and the figures as plain data. There is at least one row."""
        raise NotImplementedError

    def configure(self, settings: S, inputs: Sequence[Schema], state: State | None) -> Schema:
        for info in describe_settings(type(settings)):
            value = getattr(settings, info.name)
            names = {"field": [value], "fields": value}.get(info.hint.editor, ())
            for name in filter(None, names):
                field = inputs[0][name]
                if info.hint.accepts and not info.hint.accepts(field):
                    text = N_("“{field}” holds no numbers or dates. A Distribution can show it.")
                    raise StreamError(_(text, field=name))
        return inputs[0]

    def apply(self, settings: S, inputs: Sequence[Data], state: State, context: Context) -> Report:
        data = inputs[0]
        try:
            sketch = self._sketch(data, is_whole=self.only_counts)
            blocks, facts = self.draw(settings, sketch) if len(sketch.data) else ([], {})
        except TooManyValues:
            sketch = self._sketch(data, is_whole=False)
            blocks, facts = self.draw(settings, sketch) if len(sketch.data) else ([], {})
        if sketch.chosen:
            text = N_("Chosen for you: {fields}. Open the node to choose others.")
            sketch.remarks.insert(0, _(text, fields=sketch.chosen))
        blocks = blocks or [Text(_("There are no rows to draw."), "warning")]
        charts = sum(isinstance(block, Chart | Beside) for block in blocks) or 1
        blocks[charts:charts] = [Text(remark, "aside") for remark in sketch.remarks]
        return Report(_(self.title), blocks, {"total": len(sketch.data), **facts})

    def _sketch(self, data: Data, is_whole: bool) -> Sketch:
        remarks = []
        if not is_whole and len(data) > spool.MOST_ROWS:
            text = N_(
                "The graph and its figures are of {count} of the {total} rows, drawn at random."
            )
            remarks.append(_(text, count=spool.MOST_ROWS, total=len(data)))
            data = data.only(spool.some_of(len(data)))
        sketch = Sketch(data)
        if self.uses_weights and (cases := data.cases()) is not None:
            sketch = Sketch(data.only(cases > 0), spool.picked(cases, cases > 0))
            remarks.append(_("Each row counts as many cases as its case weight says."))
        elif data.schema.weight or data.facts.cases is not None:
            remarks.append(_("Rows are counted without their case weights."))
        sketch.remarks += remarks
        return sketch


def around(numbers: np.ndarray) -> tuple[float, float]:
    """An axis's limits, with a little room at each end."""
    low, high = float(np.nanmin(numbers)), float(np.nanmax(numbers))
    margin = (high - low) * 0.04 or max(1, abs(low) * 1e-6)
    return low - margin, high + margin


def correlations(columns: Sequence[np.ndarray]) -> list[list[float | None]]:
    """Each with each, over the rows that have both. None where one does not vary."""
    scaled = [own / (np.nanmax(abs(own)) or 1) for own in columns]  # so that no square vanishes
    matrix = Correlations(scaled, Cases(len(columns[0]))).matrix()
    return np.where(np.isnan(matrix), np.array(None), matrix).tolist()
