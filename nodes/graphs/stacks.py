"""The stacked bars and the table that Distribution and Histogram share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ponkan.nodes.graphs.groups import Groups, lines
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.reports.blocks import Cell, Percent, Series, Table, cell_text
from ponkan.streams.settings import setting


def proportions_setting() -> Any:
    help = N_("Make the bars equally long, to compare the colours' shares.")
    return setting(False, N_("Proportions"), help)


class Stacks:
    def __init__(self, bars: Groups, colours: Groups, counts: np.ndarray, as_shares: bool) -> None:
        self.bars, self.colours, self.counts = bars, colours, counts
        self.totals = counts.sum(axis=1)
        as_shares = as_shares and bool(colours.field)
        self.label = _("Percent of the bar") if as_shares else _("Count")
        self.lengths = 100 * counts / self.totals.clip(1)[:, None] if as_shares else counts
        self.ends = self.lengths.cumsum(axis=1)

    def series(self, sides: Sequence[tuple[float, float]], upright: bool) -> list[Series]:
        made = []
        for at, (name, colour) in enumerate(
            zip(self.colours.names, self.colours.colours, strict=True)
        ):
            bars = np.flatnonzero(self.counts[:, at]).tolist()
            end = self.ends[bars, at]
            along = (end - self.lengths[bars, at]).tolist(), end.tolist()
            across = [sides[bar][0] for bar in bars], [sides[bar][1] for bar in bars]
            (x, x_end), (y, y_end) = (across, along) if upright else (along, across)
            tips = [self._tip(bar, at) for bar in bars]
            tests = [self.colours.test(at) | self.bars.test(bar) for bar in bars]
            made.append(
                Series("boxes", x, y, name, (), x_end, y_end, colour, tips=tips, tests=tests)
            )
        return made

    def table(self) -> Table:
        parts = self.colours.names if self.colours.field else []
        total = int(self.totals.sum())
        rows: list[list[Cell]] = [
            [name, sum(counts), Percent(sum(counts) / total), *counts[: len(parts)]]
            for name, counts in zip(self.bars.names, self.counts.tolist(), strict=True)
        ]
        return Table([self.bars.field, _("Count"), _("Percent"), *parts], rows)

    def facts(self) -> dict[str, Any]:
        facts = {
            "field": self.bars.field,
            "labels": self.bars.names,
            "counts": self.totals.tolist(),
        }
        by_colour = dict(zip(self.colours.names, self.counts.T.tolist(), strict=True))
        coloured = {"colour": self.colours.field, "counts_by_colour": by_colour}
        return facts | coloured if self.colours.field else facts

    def _tip(self, bar: int, colour: int) -> str:
        count = int(self.counts[bar, colour])
        if self.colours.field:
            text, whole = N_("{count:row|rows}, {share} of the bar"), self.totals[bar]
        else:
            text, whole = N_("{count:row|rows}, {share} of all"), self.totals.sum()
        size = _(text, count=count, share=cell_text(Percent(count / whole)))
        return lines(self.bars.tip(bar), self.colours.tip(colour), size)
