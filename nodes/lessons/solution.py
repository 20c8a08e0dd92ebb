"""The step-through as a report, to hand in or to check an exercise against."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ponkan.nodes.algorithms.coding.describing import coding_section
from ponkan.nodes.algorithms.neural.hyperparameters import listed
from ponkan.nodes.lessons.scene import Plane
from ponkan.nodes.lessons.stepper import Trace
from ponkan.nodes.lessons.views import Views, weight_count
from ponkan.nodes.lessons.walkthrough import Walkthrough
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.reports.blocks import Beside, Block, Chart, Section, Series, Text
from ponkan.streams.reports.report import Report

MOST_RECORDS = 40
_MOST_UNITS, _MOST_WEIGHTS = 30, 100
_MOST_WEIGHTS_IN_ALL = 500


@np.errstate(all="ignore")
def solution(walk: Walkthrough, records: range, check: Callable[[], None] = lambda: None) -> Report:
    """A worked solution: the arithmetic of learning from each of these records."""
    if not 1 <= len(records) <= MOST_RECORDS:
        raise StreamError(_("A worked solution has from 1 to {most} records.", most=MOST_RECORDS))
    outline, training_set = walk.outline(), walk.training_set
    numbering = _(
        "Units are numbered from the inputs up. Wᵢⱼ is the weight from unit i to unit j, and θⱼ "
        "is the bias of unit j. Figures are rounded only when shown."
    )
    blocks: list[Block] = [Text(outline.summary, "verdict"), Text(numbering)]
    blocks += [Text(note, "aside") for note in outline.notes]
    if records.start:
        skipped = _(
            "The net has learned from {count:record|records} before these.", count=records.start
        )
        blocks.append(Text(skipped, "aside"))
    figures = []
    first = Views(walk.layout, walk.trace(records.start, check), walk.layout.phases[:1])
    blocks.append(replace(first.diagram(), title=_("Network diagram"), highlighted=frozenset()))
    for record in records:
        trace = walk.trace(record, check)
        blocks.append(Section(walk.heading(record), _record(walk, trace, record == records.start)))
        figures.append(_figures(trace))
    if walk.planes:
        blocks.append(_chart(walk.planes.plane(trace, True)))
    codings = [
        coding_section(_("Targets"), training_set.targets, targets=True),
        coding_section(_("Inputs"), training_set.inputs),
    ]
    blocks.append(Section(_("Coding"), codings, folded=True))
    return Report(_("Worked solution"), blocks, {"records": figures})


def _record(walk: Walkthrough, trace: Trace, is_first: bool) -> list[Block]:
    """The formulas are explained once, with the first record."""
    phases, writer, blocks = walk.layout.phases, walk.writer(trace), list[Block]()
    for number, phase in enumerate(phases, 1):
        working, inner = writer.working(phase), list[Block]()
        if is_first or phase.kind == "present":
            inner.append(Text(working.idea, "aside"))
        if is_first:
            inner.append(Text(working.rule, "aside"))
        inner.append(Text("\n".join(working.lines)))
        inner += [Text(remark, "aside") for remark in working.remarks]
        blocks.append(Section(f"{number}. {working.title}", inner))
    views = Views(walk.layout, trace, phases)
    return [*blocks, Beside([views.units(_MOST_UNITS), views.weights(_MOST_WEIGHTS)])]


def _figures(trace: Trace) -> dict[str, Any]:
    """Adders, outputs and deltas leave out the input units."""
    by_unit = {"adders": trace.net_inputs, "outputs": trace.outputs, "deltas": trace.deltas}
    return {
        "inputs": trace.outputs[0].tolist(),
        "targets": trace.targets.tolist(),
        **{name: np.concatenate(layers[1:]).tolist() for name, layers in by_unit.items()},
        "error": trace.error,
        "before": listed(trace.before),
        "after": listed(trace.after),
    }


def _chart(plane: Plane) -> Chart:
    series = []
    for kind, name in enumerate(plane.classes):
        points = [point for point in plane.points if point[2] == kind]
        series.append(Series("points", [p[0] for p in points], [p[1] for p in points], name))
    for name, ((x0, y0), (x1, y1)) in plane.lines.items():
        series.append(Series("line", [x0, x1], [y0, y1], name))
    across, up = plane.axes
    return Chart(series, _("The separating lines after the last record"), across, up)


def records_up_to(walk: Walkthrough, record: int) -> range:
    """From the first record if that is not too long to read; fewer of them for a large net."""
    weights = min(weight_count(walk.layout.sizes), _MOST_WEIGHTS)
    return range(record + 1)[-min(MOST_RECORDS, _MOST_WEIGHTS_IN_ALL // weights) :]
