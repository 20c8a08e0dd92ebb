"""The Evaluation node: charts of how well models rank rows, or of how far their numbers are off."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Literal

from ponkan.nodes.algorithms.judging import curve_charts, metrics
from ponkan.nodes.algorithms.judging.comparisons import about
from ponkan.nodes.algorithms.judging.curve_charts import CLASS_CHARTS, NUMBER_CHARTS, Sheet
from ponkan.nodes.algorithms.judging.curves import Scores, dots
from ponkan.nodes.algorithms.judging.metrics import Figures
from ponkan.nodes.algorithms.judging.predictions import (
    ModelAnswers,
    Predictions,
    obstacle,
    predicted_fields,
    predictions_of,
    require_predictions,
    where_finite,
)
from ponkan.nodes.algorithms.judging.probabilities import probability_of
from ponkan.nodes.algorithms.judging.reporting import Draft, Judge
from ponkan.nodes.algorithms.judging.thresholds import is_first, thresholds_of, tied_to_model
from ponkan.nodes.algorithms.judging.verdict import flattery, scope
from ponkan.streams import spool
from ponkan.streams.context import Context
from ponkan.streams.data import Data, Part
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, Message, _, in_a_row
from ponkan.streams.lazy import np
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import Block, Percent, Section, Text, cell_text
from ponkan.streams.reports.report import Report
from ponkan.streams.reports.thresholds import STEPS, Thresholds
from ponkan.streams.schema import Schema, Value
from ponkan.streams.settings import Settings, setting
from ponkan.streams.values import labelled, shown

ChartName = Literal["gains", "lift", "response", "profit", "roc", "precision_recall", "calibration"]
_TOP_PERCENT = 20

_ROUGH = N_(
    "{model} gives the probability of its predicted class alone, so other rows are ranked "
    "roughly. Turn on “Add each class's probability” in the model."
)
_ONE_SIDED = N_("{rows}: “{value}” is in every row or in none, so there is nothing to rank.")


class EvaluationSettings(Settings):
    charts: tuple[ChartName, ...] = setting(
        tuple(CLASS_CHARTS),
        N_("Charts"),
        N_("For a flag or set. A range gets predicted against actual, and residuals."),
        labels={name: kind.title for name, kind in CLASS_CHARTS.items()},
    )
    hit: Value | None = setting(
        None,
        N_("Hit"),
        N_("The value to look for. Left empty, it is a flag's true value or a set's first."),
        editor="class",
    )
    revenue: float = setting(10, N_("Revenue from a hit"), N_("For the profit chart."))
    cost: float = setting(5, N_("Cost of each row"), N_("For the profit chart."))
    false_alarm_cost: float | None = setting(
        None,
        N_("Cost of a false alarm"),
        N_("For the threshold: a row wrongly called a hit. Empty takes the model's own, or 1."),
        ge=0,
    )
    miss_cost: float | None = setting(
        None,
        N_("Cost of a miss"),
        N_("For the threshold: a hit that is not found. Empty takes the model's own, or 1."),
        ge=0,
    )


class Evaluation(Judge[EvaluationSettings]):
    type_id = "evaluation"
    title = N_("Evaluation")
    help = N_("Chart models' gains, lift, ROC and calibration, and choose a threshold.")
    category = "graphs"
    settings_type = EvaluationSettings

    def configure(
        self, settings: EvaluationSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        require_predictions(inputs[0])
        fields = [each[0] for each in predicted_fields(inputs[0]) if each[0].is_categorical]
        values = [shown(value) for field in fields for value in field.values]
        if values and settings.hit is not None and shown(settings.hit) not in values:
            text = _(
                "No model predicts the hit “{value}”. Choose one of: {values}.",
                value=shown(settings.hit),
                values=values,
            )
            raise StreamError(text)
        return inputs[0]

    def apply(
        self, settings: EvaluationSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> Report:
        draft = _Draft(settings, inputs[0], context)
        targets = predicted_fields(inputs[0].schema)
        for fields in targets:
            predictions = predictions_of(inputs[0], fields, context.upstream)
            if blocks := draft.blocks(predictions):
                draft.sections += [Section(predictions.target, blocks)] if targets[1:] else blocks
        return draft.report(_("Evaluation"))


class _Draft(Draft):
    def __init__(self, settings: EvaluationSettings, data: Data, context: Context) -> None:
        super().__init__(data, context, ("evaluations", "thresholds"))
        self.settings = settings

    def blocks(self, predictions: Predictions) -> list[Block]:
        if reason := obstacle(predictions):
            self.warn(reason)
            return []
        at, sliders = len(self.opening), list[Block]()
        predictions = self.checked(predictions)
        sheet = (
            self._classes(predictions, sliders)
            if predictions.labels
            else self._numbers(predictions)
        )
        sheet = [(part, models) for part, models in sheet if models]
        if not sheet:
            return []
        self.figures["evaluations"] += [figures for _part, models in sheet for figures in models]
        part, models = next((pair for pair in sheet if pair[0].purpose != "training"), sheet[0])
        words = [_words(predictions, part, models), *scope(predictions, models[0])]
        self.opening.insert(at, Text(in_a_row(words), "verdict"))
        if (caution := Text(flattery(predictions), "warning")).text and caution not in self.opening:
            self.opening.append(caution)
        names = [name for name in CLASS_CHARTS if name in self.settings.charts]
        charts = curve_charts.chart_sections(sheet, [*names, *NUMBER_CHARTS])
        deciles = [curve_charts.decile_section(sheet)] if predictions.labels else []
        return [curve_charts.figure_table(sheet), *charts, *deciles, *sliders]

    def _numbers(self, predictions: Predictions) -> Sheet:
        sheet: Sheet = [(part, []) for part in predictions.parts]
        for part, models in sheet:
            for entry in predictions.entries:
                self.context.check()
                rows = predictions.answered(entry, part.rows)
                if rows.any():
                    columns = predictions.actual, entry.predicted, predictions.weights
                    actual, predicted, weights = (spool.picked(each, rows) for each in columns)
                    figures = metrics.error_figures(actual, predicted, weights)
                    figures["curves"] = dots(actual, predicted)
                    models.append(about(predictions, entry, part, weights) | figures)
        return sheet

    def _classes(self, predictions: Predictions, sliders: list[Block]) -> Sheet:
        settings, labels = self.settings, list(map(shown, predictions.labels or ()))
        hit = self._hit(predictions.entries[0])
        at = labels.index(shown(hit))
        is_hit = predictions.actual == at
        sheet: Sheet = [(part, []) for part in predictions.parts]
        for entry in predictions.entries:
            score, is_probability = self._score(entry, hit, at)
            sweeps = []
            for part, models in sheet:
                self.context.check()
                rows = where_finite(score, part.rows)
                weights = spool.picked(predictions.weights, rows)
                scores = Scores.of(spool.picked(score, rows), is_hit[rows], weights)
                if len(weights):
                    sweeps.append((part, scores.sweep(part.title, is_first(hit, entry))))
                if not scores.has_both:
                    self.warn(Message(_ONE_SIDED, {"rows": part.title, "value": shown(hit)}))
                    continue
                figures = about(predictions, entry, part, weights) | scores.figures()
                curves = scores.by_percentile(settings.revenue, settings.cost)
                curves |= {"roc": scores.roc(), "precision_recall": scores.precision_recall()}
                if is_probability:
                    curves["calibration"] = scores.calibration()
                else:
                    figures["brier"] = None
                hits = metrics.tallied(scores.hits)
                figures["deciles"] = scores.deciles()
                models.append(figures | {"hit": hit, "hits": hits, "curves": curves})
            if sweeps:
                given = settings.false_alarm_cost, settings.miss_cost
                thresholds, names = thresholds_of(
                    predictions, entry, hit, sweeps, given, is_probability
                )
                if is_probability:
                    thresholds = tied_to_model(thresholds, entry, self.context.upstream)
                sliders.append(curve_charts.threshold_section(thresholds, entry, bool(sliders)))
                self._record(thresholds, names)
        return sheet

    def _hit(self, entry: ModelAnswers) -> Value:
        wanted = None if self.settings.hit is None else shown(self.settings.hit)
        return next((value for value in entry.field.values if shown(value) == wanted), entry.hit)

    def _score(self, entry: ModelAnswers, hit: Value, at: int) -> tuple[np.ndarray, bool]:
        """From 0 to 1 for each row, and whether that is the model's probability of a hit."""
        if (given := probability_of(hit, entry, self.data, self.context)) is not None:
            return given, True
        says_hit, confidence = entry.predicted == at, entry.confidence
        if confidence is None:
            return spool.mapped(lambda says: says.astype(float), says_hit), False
        classes, decision = len(entry.field.values), entry.decision
        if classes > 2:
            self.warn(Message(_ROUGH, {"model": entry.title}))
        score = spool.mapped(partial(decision.probability, classes=classes), confidence, says_hit)
        return score, classes == 2 and not decision.by_difference

    def _record(self, thresholds: Thresholds, names: list[Value | None]) -> None:
        for choice, step in ("default", thresholds.own_step), ("best", thresholds.best_step()):
            self.figures["thresholds"] += [
                {
                    "target": thresholds.target,
                    "predicted": thresholds.predicted,
                    "partition": name,
                    "choice": choice,
                    "threshold": step / STEPS,
                    "node": thresholds.model_node or None,
                    "cutoff": thresholds.cutoff(step) if thresholds.model_node else None,
                    "matrix": sweep.counts(step),
                    **thresholds.figures(sweep, step),
                }
                for name, sweep in zip(names, thresholds.sweeps, strict=True)
            ]


def _words(predictions: Predictions, part: Part, models: list[Figures]) -> str:
    if predictions.labels is None:
        best = min(models, key=lambda figures: figures["rmse"])
        return _(
            "{rows}: {model} has an RMSE of {rmse} and an R² of {r2}.",
            rows=part.title,
            model=best["model"],
            rmse=cell_text(best["rmse"]),
            r2=cell_text(best["r2"]),
        )
    best = max(models, key=lambda figures: figures["auc"])
    return _(
        "{rows}: {model} has an AUC of {auc}, where guessing has 0.5. Its best-scored {top}% of "
        "rows hold {gain} of those with {target} = {hit}.",
        rows=part.title,
        model=best["model"],
        auc=cell_text(best["auc"]),
        top=_TOP_PERCENT,
        gain=cell_text(Percent(best["curves"]["gains"]["y"][_TOP_PERCENT])),
        target=predictions.target,
        hit=labelled(best["hit"], predictions.entries[0].field.value_labels),
    )
