"""A report: a titled list of blocks, which shows itself at a prompt and in a notebook."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from ponkan.streams.reports.as_python import figures_of, tables_of
from ponkan.streams.reports.blocks import Beside, Block, Figures, Matrix, Section, walk
from ponkan.streams.reports.offers import Offer

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


@dataclass(frozen=True, repr=False)
class Report(Mapping[str, Any]):
    """What an output node or a model has to show: blocks for people, and a mapping for programs."""

    title: str
    blocks: Sequence[Block]
    # The same figures as plain data with English keys, for `--json` and for programs.
    data: Mapping[str, Any] = field(default_factory=dict)
    offers: Sequence[Offer] = ()

    def __getitem__(self, key: str) -> Any:
        return self.data[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data)

    def __bool__(self) -> bool:
        return True  # One with no data still has something to show.

    def tables(self) -> dict[str, DataFrame]:
        """By heading, in reading order. Figures are not rounded, and percentages are shares."""
        return tables_of(self.blocks, self.title)

    def figures(self) -> dict[str, Figure]:
        """Its charts and diagrams by heading, in reading order, drawn afresh."""
        return figures_of(self.blocks, self.title)

    def __repr__(self) -> str:
        from ponkan.streams.reports.terminal import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from ponkan.streams.reports.html import as_fragment

        return as_fragment([self])


def swapped(block: Any, kind: type, swap: Callable[[Any], Any]) -> Any:
    """A report or block with `swap(inner)` in place of every block of this kind within it."""
    if isinstance(block, Report | Section | Beside):
        return replace(block, blocks=[swapped(inner, kind, swap) for inner in block.blocks])
    return swap(block) if isinstance(block, kind) else block


def offers_of(report: Report) -> list[Offer]:
    """For the Generate menu: the report's own, and those of any block that has `offers`."""
    carriers = (report, *walk(report.blocks))
    return [offer for carrier in carriers for offer in getattr(carrier, "offers", ())]


def showing(report: Report, figures: Figures) -> Report:
    """The report with all its matrices set to show these figures."""
    return swapped(report, Matrix, lambda matrix: replace(matrix, figures=figures))
