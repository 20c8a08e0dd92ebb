"""Sections that the reports of several models share."""

from __future__ import annotations

from collections.abc import Sequence

from ponkan.nodes.modeling.estimator import TargetModel
from ponkan.streams.context import Context
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.reports.blocks import Block, Cell, Chart, Percent, Section, Series, Table, Text

_MOST_FIELDS_LISTED = 30


def trials(fitted: TargetModel, title: str, name: str, tried: Sequence[float], how: str) -> Section:
    """The error, from the model's `losses`, at each value of something that it chose."""
    errors = [fitted.error(loss) for loss in fitted.model["losses"]]
    figures = [100 * e.share if isinstance(e, Percent) else e for e in errors]
    axis = fitted.error_name + (" (%)" if isinstance(errors[0], Percent) else "")
    table = Table([name, fitted.error_name], list(zip(tried, errors, strict=True)))
    if len(tried) < 8:
        return Section(title, [Text(how, "aside"), table])
    chart = Chart(
        [Series("line", tried, figures)], _("Error by {name}", name=name.lower()), name, axis
    )
    return Section(title, [Text(how, "aside"), chart, Section(_("Figures"), [table], folded=True)])


def gains(fitted: TargetModel) -> list[Block]:
    """Each field's share of the model's `gains`, which has an entry for each unit."""
    totals = np.array([fitted.model["gains"][span].sum() for span in fitted.inputs.spans])
    if not totals.sum():
        return []
    ranked = [at for at in np.argsort(-totals, kind="stable") if totals[at] > 0]
    rows: list[list[Cell]] = [
        [fitted.inputs.coders[at].name, Percent(float(totals[at] / totals.sum()))]
        for at in ranked[:_MOST_FIELDS_LISTED]
    ]
    caution = _(
        "Each field's share of what the splits gained on the training rows. It flatters fields "
        "with many values; the model browser's Importance tab is the fairer measure."
    )
    table = Table([_("Field"), _("Share of the gain")], rows, look="bars")
    return [Section(_("Fields that the splits use"), [table, Text(caution, "aside")])]


def note_rows_saved(count: int, context: Context) -> None:
    text = N_("This model is made of {count:training row|training rows}, which it saves.")
    context.note(text, count=count)


def made_of_rows(count: int) -> Text:
    """The warning that saving this model saves training rows."""
    text = _(
        "The model holds {count:training row|training rows}, and they are saved in "
        "the stream file and in its nuggets. Share those only with people who may see the data.",
        count=count,
    )
    return Text(text, "warning")
