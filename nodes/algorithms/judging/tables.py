"""Comparisons as report blocks, with partitions side by side as in Clementine."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ponkan.nodes.algorithms.judging.metrics import MEASURES, Figures, ratio, tallied
from ponkan.nodes.algorithms.judging.predictions import ModelAnswers, Predictions
from ponkan.streams.data import Part
from ponkan.streams.language import N_, _
from ponkan.streams.reports.blocks import (
    Beside,
    Block,
    Cell,
    Matrix,
    Percent,
    Section,
    Table,
    Text,
    cell_text,
)
from ponkan.streams.schema import Value
from ponkan.streams.values import labelled

# Each partition with its figures.
Sheet = Sequence[tuple[Part, Figures]]
Labels = Sequence[tuple[Value, str]]

_ERROR_ROWS = {
    "rmse": N_("Root mean square error (RMSE)"),
    "r2": N_("R²"),
    "minimum_error": N_("Minimum error"),
    "maximum_error": N_("Maximum error"),
    "mean_error": N_("Mean error"),
    "mae": N_("Mean absolute error"),
    "standard_deviation": N_("Standard deviation"),
    "correlation": N_("Linear correlation"),
    "total": N_("Occurrences"),
}


def error_blocks(sheet: Sheet) -> list[Block]:
    """The errors on a range target, by partition."""
    return [
        _figure_table(sheet, {key: _(title) for key, title in _ERROR_ROWS.items()}),
        Text(_("An error is the actual value minus the predicted one."), "aside"),
    ]


def confusion_matrix(part: Part, figures: Figures, partition: str, labels: Labels = ()) -> Matrix:
    """One model's matrix on one part of the rows. `partition` names the field that parts them."""
    return Matrix(
        row_field=figures["target"],
        column_field=figures["predicted"],
        row_values=figures["labels"],
        column_values=figures["labels"],
        counts=figures["matrix"],
        title=part.title,
        confusion=True,
        within={} if part.value is None else {partition: part.value},
        value_labels=labels,
    )


def class_blocks(sheet: Sheet, partition: str, labels: Labels = ()) -> list[Block]:
    """The results on a flag or set target, with a confusion matrix for each partition."""
    matrices = [confusion_matrix(part, figures, partition, labels) for part, figures in sheet]
    blocks: list[Block] = [
        Section(_("Confusion matrix (rows show actual values)"), [Beside(matrices)]),
        Section(
            _("Correct and wrong"),
            [_share_table(sheet, _("Correct"), _("Wrong"), lambda f: (f["correct"], f["total"]))],
        ),
        Section(
            _("Precision, recall and performance evaluation"),
            [
                Beside([_class_table(part, figures, labels) for part, figures in sheet]),
                Text(
                    _(
                        "Precision: of the rows predicted as a class, the share that are. Recall: "
                        "of a class's rows, the share that were found. Performance evaluation: "
                        "ln(precision ÷ the class's share of rows), which is 0 for a guess."
                    ),
                    "aside",
                ),
            ],
        ),
    ]
    if any("auc" in figures for _part, figures in sheet):
        titles = {"auc": _("AUC"), "gini": _("Gini"), "ks": _("KS"), "lift": _(MEASURES["lift"])}
        blocks.append(Section(_("Evaluation metrics"), [_figure_table(sheet, titles)]))
    return blocks


def cost_blocks(sheet: Sheet, predictions: Predictions, labels: Labels = ()) -> list[Block]:
    """What the mistakes cost, if they have costs."""
    if predictions.costs is None:
        return []
    titles = {"cost": _(MEASURES["cost"]), "baseline_cost": _("Cost of the cheapest guess")}
    names = [labelled(label, labels) for label in predictions.labels or ()]
    pairs = zip(names, predictions.costs.tolist(), strict=True)
    costs = Table([_("Actual \\ predicted"), *names], [[name, *row] for name, row in pairs])
    return [Section(_("Costs of mistakes"), [Beside([_figure_table(sheet, titles), costs])])]


def confidence_blocks(
    sheet: Sheet, entry: ModelAnswers, threshold: float, fold: float
) -> list[Block]:
    """The figures on a model's confidence, if it gives one."""
    field = entry.confidence_field
    if field is None or field.prediction is None:
        return []
    titles = {
        "minimum": _("Lowest"),
        "maximum": _("Highest"),
        "mean_correct": _("Mean when correct"),
        "mean_incorrect": _("Mean when wrong"),
        "always_correct_above": _("Always correct above"),
        "always_correct_share": _("Share of rows above that"),
        "always_incorrect_below": _("Always wrong below"),
        "always_incorrect_share": _("Share of rows below that"),
        "accuracy_above": _("{share} accuracy above", share=cell_text(Percent(threshold))),
        "fold_correct_above": _("{fold}-fold fewer errors above", fold=fold),
    }
    confidences = [(part, figures.get("confidence", {})) for part, figures in sheet]
    blocks: list[Block] = [_figure_table(confidences, titles)]
    if field.prediction.scale == "uncalibrated":
        text = _("This confidence is uncalibrated: it ranks rows, but is not a probability.")
        blocks.append(Text(text, "aside"))
    return [Section(_("Confidence figures for {field}", field=entry.title), blocks, folded=True)]


def agreement_blocks(sheet: Sheet) -> list[Block]:
    """The tables on how far several models agree."""
    if "agree" not in sheet[0][1]:
        titles = {
            "mean_spread": _("Mean gap between highest and lowest prediction"),
            "rmse_of_mean": _("RMSE of the models' mean"),
        }
        return [_figure_table(sheet, titles)]
    return [
        _share_table(sheet, _("Agree"), _("Disagree"), lambda f: (f["agree"], f["total"])),
        Section(
            _("Where they agree"),
            [_share_table(sheet, _("Correct"), _("Wrong"), lambda f: (f["correct"], f["agree"]))],
        ),
    ]


def _percent(share: float | None) -> Cell:
    return None if share is None else Percent(share)


def _figure_table(sheet: Sheet, titles: dict[str, str]) -> Table:
    def cell(figures: Figures, key: str) -> Cell:
        return _percent(figures.get(key)) if key.endswith("_share") else figures.get(key)

    rows = [[title, *(cell(f, key) for _part, f in sheet)] for key, title in titles.items()]
    return Table(["", *(part.title for part, _figures in sheet)], rows)


def _share_table(
    sheet: Sheet, yes: str, no: str, counts: Callable[[Figures], tuple[float, float]]
) -> Table:
    columns = [""]
    rows: list[list[Cell]] = [[yes], [no], [_("Total")]]
    for part, figures in sheet:
        count, total = counts(figures)
        columns += [part.title, "%"]
        rows[0] += [count, _percent(ratio(count, total))]
        rows[1] += [tallied(total - count), _percent(ratio(total - count, total))]
        rows[2] += [total, ""]
    return Table(columns, rows)


def _class_table(part: Part, figures: Figures, labels: Labels) -> Table:
    measures = (figures[key] for key in ("labels", "precision", "recall", "f1", "performance"))
    rows = [
        [labelled(label, labels), _percent(precision), _percent(recall), f1, performance]
        for label, precision, recall, f1, performance in zip(*measures, strict=True)
    ]
    columns = [figures["target"], _("Precision"), _("Recall"), _("F1"), _("Performance")]
    return Table(columns, rows, part.title)
