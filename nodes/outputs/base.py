"""What the exploring outputs share: the fields that they choose, and their values as arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ponkan.nodes.algorithms.counting import Cases
from ponkan.nodes.algorithms.grouping import united
from ponkan.streams import spool, summaries
from ponkan.streams.context import Context
from ponkan.streams.cores import each_block
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.hashing import keys, mixed
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.measuring import LARGEST_SET, TOO_MANY, measured_field
from ponkan.streams.reports.blocks import Text
from ponkan.streams.schema import Field, Schema, Value
from ponkan.streams.values import as_listed, plain

T = TypeVar("T")


class Remarks:
    """Notes, which the report repeats so that a saved copy has them too."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.warnings: list[Text] = []
        self.asides: list[Text] = []

    def note(self, template: str, /, **values: Any) -> None:
        self.context.note(template, **values)
        self.asides.append(Text(_(template, **values), "aside"))

    def warn(self, template: str, /, **values: Any) -> None:
        self.context.warn(template, **values)
        self.warnings.append(Text(_(template, **values), "warning"))


def population(data: Data, remarks: Remarks) -> tuple[Data, Cases]:
    """The distinct rows that count at all, and the cases that they stand for."""
    if data.facts.factors is not None:
        remarks.note(N_("The figures are those of the rows before they were balanced."))
        data = data.without_copies()
    if (cases := data.cases()) is not None:
        if weight := data.schema.weight:
            remarks.note(N_("Each row counts as many cases as “{field}” says."), field=weight.name)
        else:
            remarks.note(N_("Each row counts as many cases as its case weight says."))
        if not cases.all():
            remarks.note(
                N_("Left out {count:row|rows} whose case weight is 0 or missing."),
                count=int(np.count_nonzero(cases == 0)),
            )
            data = data.only(cases > 0)
    factors = data.facts.factors
    stretch = None
    if factors is not None and factors.min(initial=1) < 1:
        stretch = spool.mapped(lambda own: (1 / own).clip(1), factors)
        remarks.note(N_("Tests and standard errors rest only on the rows that Balance kept."))
    return data, Cases(len(data), data.weights(), stretch)


class Observations:
    """Rows that a Merge has made from the same source rows are one observation of their fields."""

    def __init__(self, data: Data, cases: Cases, remarks: Remarks) -> None:
        self.data, self.cases, self._remarks = data, cases, remarks
        self._repeats = {id(side.ids): united(side.ids) is not None for side in data.facts.origins}
        self._found = False

    def of(self, *names: str) -> Cases:
        """The cases, worth as much as they are to a test of these fields."""
        data, cases = self.data, self.cases
        if not any(self._repeats.values()):
            return cases
        origins = [data.origins(name).ids for name in names]
        if not all(self._repeats.get(id(ids), True) for ids in origins):
            return cases
        # The values count too, since a formula or a Transpose may make such rows differ.
        values = [spool.spooled(map(keys, data.pieces(name))) for name in names]
        columns = [*(ids.view(np.uint64) for ids in origins), *values]
        codes = spool.numbered(spool.mapped(lambda *own: mixed(own, len(own[0])), *columns))
        sizes = spool.totals_by(codes, None, int(codes.max()) + 1)
        if len(sizes) == len(data):
            return cases
        self._found = True
        stretch = spool.mapped(
            lambda at, s: sizes[at] * (1.0 if s is None else s), codes, cases.stretch
        )
        return replace(cases, stretch=stretch)

    def remark(self) -> None:
        """After the tests."""
        if self._found:
            self._remarks.note(
                N_("In tests and standard errors, rows that repeat one source row count once.")
            )


def is_number(field: Field) -> bool:
    return field.may_be_numeric


def default_numbers(data: Data, but: str = "") -> list[str]:
    """The ranges or, if there are none, whatever holds numbers."""
    numbers = [f for f in _candidates(data.schema) if f.is_numeric and f.name != but]
    ranges = [field for field in numbers if measured_field(data, field).measurement == "range"]
    if not numbers:
        raise StreamError(_("No field of numbers reaches this node."))
    return [field.name for field in ranges or numbers]


def default_category(data: Data, but: str = "", is_outcome: bool = False) -> str:
    """The first flag or set. An outcome is the target, or else the last, where tables keep it."""
    fields = [field for field in _candidates(data.schema) if field.name != but]
    if is_outcome:
        fields.reverse()
        fields.sort(key=lambda field: field.role != "target")
    # What a model added, or a Type node set aside, comes last.
    for field in sorted(fields, key=lambda f: f.prediction is not None or f.role == "none"):
        field = measured_field(data, field)
        if field.is_categorical and field.reason != TOO_MANY:
            return field.name
    raise StreamError(
        _("Too few flags or sets reach this node. Choose its fields, or make sets with Binning.")
    )


def _candidates(schema: Schema) -> Iterator[Field]:
    aside = ("partition", "id", "weight")
    return (f for f in schema if f.role not in aside and not f.numbers_rows)


def numbers_of(data: Data, names: Iterable[str]) -> dict[str, np.ndarray]:
    """With NaN for what is null or blank."""
    return {name: summaries.numbers_of(data, name) for name in names}


def each_field(
    work: Callable[[str], T], names: Sequence[str], rows: int, context: Context
) -> Iterator[T]:
    """`work` on each name in order, on every core if the table is long."""
    numbered = ((slice(at, at + 1), name) for at, name in enumerate(names))
    for done, found in each_block(lambda _at, name: work(name), numbered, rows):
        context.progress(done.stop / len(names))
        yield found


@dataclass(frozen=True)
class Categories:
    """A field's values in order, and each row's place among them, which is -1 for none."""

    values: list[Value | None]
    codes: np.ndarray


def categories_of(data: Data, name: str, with_missing: bool = False) -> Categories:
    columns = summaries.valid_pieces(data, data.schema[name])
    try:
        codes, found = summaries.factorized(columns, LARGEST_SET)
    except summaries.TooManyValues:
        raise StreamError(
            _(
                "“{field}” has {count} different values, and at most {most} can be compared. "
                "Group them first, with Binning or Reclassify.",
                field=name,
                count=summaries.count_distinct(columns),
                most=LARGEST_SET,
            )
        ) from None
    seen = list(map(plain, found))
    values: list[Any] = as_listed(seen, data.schema[name].values)
    places = [*map(values.index, seen), -1]
    if with_missing and codes.min(initial=0) < 0:
        places[-1] = len(values)
        values.append(None)
    return Categories(values, spool.recoded(codes, places))
