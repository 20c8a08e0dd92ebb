"""The plain words that a report opens with: how good the model is, and compared with what."""

from __future__ import annotations

from ponkan.nodes.judging.contest import ALL_LEARNED, Contest, Entry
from ponkan.nodes.judging.metrics import Figures
from ponkan.streams.language import _
from ponkan.streams.reports.blocks import Cell, Percent, Text, cell_text
from ponkan.streams.values import labelled, shown


def verdict(contest: Contest, entry: Entry, comparisons: list[Figures]) -> list[Text]:
    """`comparisons` are the entry's, in the order of the contest's groups."""
    by_purpose: dict[str, Figures] = {}
    for group, figures in zip(contest.groups, comparisons, strict=True):
        if figures["total"]:
            by_purpose.setdefault(group.purpose, figures)
    training, unseen = by_purpose.get("training"), by_purpose.get("testing")
    unseen = unseen or by_purpose.get("validation")
    main = unseen or training
    if main is None:
        return [Text(_("{model} has no predictions for these rows.", model=entry.field.name))]

    if contest.labels:
        main = main | {"baseline_value": labelled(main["baseline_value"], entry.field.value_labels)}
    words = _class_words if contest.labels else _number_words
    texts = [Text(words(main, training if unseen else None, unseen is not None), "verdict")]
    caution = flattery(contest, entry, unseen is not None)
    return [*texts, Text(caution, "warning")] if caution else texts


def flattery(contest: Contest, entry: Entry, is_unseen: bool) -> str:
    """Why the figures are not those of unseen rows; empty if they are."""
    if contest.groups[0].value is None:
        return _(
            "There is no partition, so these are training figures, unless the model learned from "
            "other data. They flatter it: put a Partition node above the model."
        )
    if not (is_unseen or contest.learned):
        return _(
            "There are no test rows, so these are training figures, which flatter the model. "
            "Give testing a share in the Partition node, or use more rows."
        )
    if entry.field.prediction and entry.field.prediction.before_partition:
        return _(
            "The Partition node comes after the model, so the model may have trained on these "
            "test rows. Move the Partition above it."
        )
    if not is_unseen:
        return _(ALL_LEARNED)
    if contest.learned:
        return _(
            "{count:test row is|test rows are} not counted, since a model has trained on the "
            "same values.",
            count=contest.learned,
        )
    if contest.balanced:
        return _(
            "{count:test row is|test rows are} not counted, as copies that a Balance node made.",
            count=contest.balanced,
        )
    return ""


def result_cell(figures: Figures) -> Cell:
    return Percent(figures["accuracy"]) if "accuracy" in figures else figures["rmse"]


def interval_text(figures: Figures) -> str:
    if ends := figures.get("accuracy_interval"):
        return "–".join(f"{end:.1%}" if ends[1] - ends[0] > 0.01 else f"{end:.2%}" for end in ends)
    return "–".join(map(cell_text, figures.get("rmse_interval") or ()))


def _with_interval(figures: Figures) -> str:
    result, interval = cell_text(result_cell(figures)), interval_text(figures)
    if not interval:
        return result
    return _("{result} (95% interval {interval})", result=result, interval=interval)


def _class_words(main: Figures, training: Figures | None, is_unseen: bool) -> str:
    values = {
        "model": main["predicted"],
        "count": main["total"],
        "result": _with_interval(main),
        "training": training and cell_text(Percent(training["accuracy"])),
        "guess": shown(main["baseline_value"]),
        "baseline": cell_text(Percent(main["baseline_accuracy"])),
    }
    if training:
        result = _(
            "{model} is right on {result} of {count:test row|test rows}, against {training} in "
            "training.",
            **values,
        )
    elif is_unseen:
        result = _("{model} is right on {result} of {count:test row|test rows}.", **values)
    else:
        result = _("{model} is right on {result} of {count:row|rows}.", **values)
    least = main["accuracy_interval"][0] if main.get("accuracy_interval") else main["accuracy"]
    if least <= main["baseline_accuracy"] < main["accuracy"]:
        guess = _("Always guessing “{guess}” gets {baseline}, within that interval.", **values)
    elif main["accuracy"] > main["baseline_accuracy"]:
        guess = _("That beats always guessing “{guess}”, which gets {baseline}.", **values)
    else:
        guess = _("That is no better than always guessing “{guess}”: {baseline}.", **values)
    return _("{first} {second}", first=result, second=guess)


def _number_words(main: Figures, training: Figures | None, is_unseen: bool) -> str:
    values = {
        "model": main["predicted"],
        "count": main["total"],
        "result": _with_interval(main),
        "training": training and cell_text(training["rmse"]),
        "baseline": cell_text(main["baseline_rmse"]),
    }
    if training:
        result = _(
            "{model} has an RMSE of {result} on {count:test row|test rows}, against {training} "
            "in training.",
            **values,
        )
    elif is_unseen:
        result = _("{model} has an RMSE of {result} on {count:test row|test rows}.", **values)
    else:
        result = _("{model} has an RMSE of {result} on {count:row|rows}.", **values)
    most = main["rmse_interval"][1] if main.get("rmse_interval") else main["rmse"]
    if main["rmse"] < main["baseline_rmse"] <= most:
        guess = _("Always guessing the mean is off by {baseline}, within that interval.", **values)
    elif main["rmse"] < main["baseline_rmse"]:
        guess = _("That beats always guessing the mean, which is off by {baseline}.", **values)
    else:
        guess = _("That is no better than always guessing the mean: {baseline}.", **values)
    return _("{first} {second}", first=result, second=guess)
