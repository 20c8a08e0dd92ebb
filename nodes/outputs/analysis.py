"""The Analysis node: how well each model's predictions match the actual values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from ponkan.nodes.algorithms.judging import tables
from ponkan.nodes.algorithms.judging.comparisons import agreement, comparison, confidences
from ponkan.nodes.algorithms.judging.costs import Cost, check_costs, cost_table
from ponkan.nodes.algorithms.judging.leaks import leak_alarms
from ponkan.nodes.algorithms.judging.metrics import MEASURES, Figures
from ponkan.nodes.algorithms.judging.model_guards import model_alarms
from ponkan.nodes.algorithms.judging.predictions import (
    ModelAnswers,
    Part,
    Predictions,
    as_modelled,
    obstacle,
    predicted_fields,
    predictions_of,
    require_predictions,
)
from ponkan.nodes.algorithms.judging.ranking import ranking, ranking_blocks, ranking_words
from ponkan.nodes.algorithms.judging.reporting import Draft, Judge
from ponkan.nodes.algorithms.judging.verdict import headline, on_new_rows, verdict
from ponkan.streams.conditions import condition_for
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.language import N_, Message, _, in_a_row
from ponkan.streams.lazy import np
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import Beside, Section, Text
from ponkan.streams.reports.offers import Offer
from ponkan.streams.reports.report import Report
from ponkan.streams.schema import Schema
from ponkan.streams.settings import Settings, setting

_NO_MEASURE = N_(
    "Only models of two classes that give a confidence can be ranked by AUC or lift, on test rows "
    "of both classes. These are ranked by: {measure}."
)
_OTHER_COSTS = N_("The models' costs differ, so all are judged by those of {model}.")


class AnalysisSettings(Settings):
    rank_by: Literal["auto", "accuracy", "cost", "auc", "lift"] = setting(
        "auto",
        N_("Rank models by"),
        N_(
            "Automatic goes by cost where there are costs, and else by accuracy. Ranges go by RMSE."
        ),
        labels={
            "auto": N_("Automatic"),
            **{m: MEASURES[m] for m in ("accuracy", "cost", "auc", "lift")},
        },
    )
    costs: tuple[Cost, ...] = setting(
        (),
        N_("Costs of mistakes"),
        N_("To judge every model by. Left empty, they are the models' own."),
        expert=True,
    )
    accuracy_threshold: float = setting(
        90,
        N_("Accuracy threshold (%)"),
        N_("The report gives the confidence above which predictions are this accurate."),
        gt=0,
        le=100,
    )
    fold: float = setting(
        2,
        N_("Fewer errors, by a factor of"),
        N_("The report gives the confidence above which the error rate falls by this factor."),
        gt=1,
    )


class Analysis(Judge[AnalysisSettings]):
    type_id = "analysis"
    title = N_("Analysis")
    help = N_("Judge models: accuracy, the confusion matrix and errors, by partition.")
    category = "outputs"
    settings_type = AnalysisSettings

    def configure(
        self, settings: AnalysisSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        require_predictions(inputs[0])
        fields = [field for group in predicted_fields(inputs[0]) for field in group]
        # A model that is not trained yet may not know its classes.
        if fields and all(f.values or f.measurement == "range" for f in fields):
            check_costs(settings.costs, fields)
        return inputs[0]

    def apply(
        self, settings: AnalysisSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> Report:
        draft = _Draft(settings, inputs[0], context)
        for fields in predicted_fields(inputs[0].schema):
            draft.add(predictions_of(inputs[0], fields, context.upstream))
        return draft.report(_("Analysis"))


class _Draft(Draft):
    def __init__(self, settings: AnalysisSettings, data: Data, context: Context) -> None:
        figures = "comparisons", "without_copies", "agreements", "rankings", "guards"
        super().__init__(data, context, figures)
        self.settings, self.cuts = settings, (settings.accuracy_threshold / 100, settings.fold)
        self.partition = data.schema.partition.name if data.schema.partition else ""

    def add(self, predictions: Predictions) -> None:
        if reason := obstacle(predictions):
            self._warn(predictions, "unknown_labels" if predictions.parts else "no_actual", reason)
            return
        if predictions.without_actual:
            self.context.note(
                N_("{count:row has|rows have} no value of “{field}”: scored, but not counted."),
                count=predictions.without_actual,
                field=predictions.target,
            )
            self._offer_open_cases(predictions.target)
        predictions = self._with_costs(self.checked(predictions))
        sheets = [self._sheet(predictions, entry) for entry in predictions.entries]
        self._open(predictions, sheets)
        leaks = leak_alarms(as_modelled(self.data, predictions), predictions)
        for alarm in (*leaks, *model_alarms(predictions, sheets)):
            self._warn(predictions, *alarm)
        for entry, figures in zip(predictions.entries, sheets, strict=True):
            self._detail(predictions, entry, figures)
        if len(predictions.entries) > 1:
            sheet = [(part, agreement(predictions, part)) for part in predictions.parts]
            self.figures["agreements"] += [figures for _part, figures in sheet]
            title = _("Agreement between {models}", models=[e.title for e in predictions.entries])
            self.sections.append(Section(title, tables.agreement_blocks(sheet)))

    def _with_costs(self, predictions: Predictions) -> Predictions:
        """One table for all the models, or they could not be compared."""
        field = max((entry.field for entry in predictions.entries), key=lambda f: len(f.values))
        if table := cost_table(self.settings.costs, field):
            return predictions.with_costs(field.values, table)
        priced = [(e, e.decision.costs) for e in predictions.entries if e.decision.costs]
        if len({table for _entry, table in priced}) > 1:
            self.asides.append(Text(_(_OTHER_COSTS, model=priced[0][0].title), "aside"))
        if priced:
            return predictions.with_costs(priced[0][0].field.values, priced[0][1])
        if self.settings.rank_by == "cost" and predictions.labels:
            return replace(predictions, costs=1 - np.eye(len(predictions.labels)))
        return predictions

    def _measure(self, predictions: Predictions, tested: list[Figures]) -> str:
        tested, wanted = [figures for figures in tested if figures["rows"]], self.settings.rank_by
        if all(figures.get(wanted) is not None for figures in tested):
            return wanted
        measure = headline(tested[0])
        if wanted != "auto" and predictions.labels:
            message = Message(_NO_MEASURE, {"measure": Message(MEASURES[measure])})
            self._warn(predictions, "no_measure", message)
        return measure

    def _sheet(self, predictions: Predictions, entry: ModelAnswers) -> list[Figures]:
        self.context.check()
        sheet = [
            comparison(predictions, entry, part) | confidences(predictions, entry, part, *self.cuts)
            for part in predictions.parts
        ]
        if predictions.unseen and predictions.rests_on_new_rows:
            new = on_new_rows(predictions, entry)
            self.figures["without_copies"] += [new] if new else []
            claim = bool(new and new["beats_guessing"])
            sheet[predictions.place(predictions.unseen)]["beats_guessing"] = claim
        self.figures["comparisons"] += sheet
        return sheet

    def _offer_open_cases(self, target: str) -> None:
        title = _("Select node for the rows with no “{field}”, and their predictions", field=target)
        condition = condition_for({target: None}, self.data.schema)
        self.offers.append(Offer(title, "select", {"condition": condition}))

    def _open(self, predictions: Predictions, sheets: list[list[Figures]]) -> None:
        """A verdict on each model; or where they can be ranked, on the best alone."""
        pairs = zip(predictions.entries, sheets, strict=True)
        verdicts = {entry.field.name: verdict(predictions, entry, sheet) for entry, sheet in pairs}
        part = predictions.unseen
        tested = [sheet[predictions.place(part)] for sheet in sheets] if part else []
        texts = [text for each in verdicts.values() for text in each]
        if part and sum(figures["rows"] > 0 for figures in tested) > 1:
            ranked = ranking(predictions, part, tested, self._measure(predictions, tested))
            self.figures["rankings"].append(ranked)
            best = verdicts[ranked["order"][0]][0].text
            words = in_a_row([ranking_words(ranked, tested), best])
            if predictions.labels and ranked["measure"] != headline(tested[0]):
                by = _("Ranked by: {measure}.", measure=_(MEASURES[ranked["measure"]]))
                words = in_a_row([by, words])
            texts = [Text(words, "verdict"), *(text for text in texts if text.tone != "verdict")]
            title = _("Models of {target} on {part}", target=predictions.target, part=part.title)
            blocks = ranking_blocks(ranked, tested)
            if predictions.labels and len(tested) == 2:
                blocks = [self._abreast(predictions, part, tested), *blocks]
            self.sections.append(Section(title, blocks))
        self.opening += [text for text in dict.fromkeys(texts) if text not in self.opening]

    def _abreast(self, predictions: Predictions, part: Part, tested: list[Figures]) -> Beside:
        """Two models' matrices, which fit side by side on the first screen."""
        matrices = []
        for entry, figures in zip(predictions.entries, tested, strict=True):
            labels = entry.field.value_labels
            matrix = tables.confusion_matrix(part, figures, self.partition, labels)
            matrices.append(replace(matrix, title=entry.title))
        return Beside(matrices)

    def _detail(
        self, predictions: Predictions, entry: ModelAnswers, figures: list[Figures]
    ) -> None:
        sheet = list(zip(predictions.parts, figures, strict=True))
        if predictions.labels:
            blocks = tables.class_blocks(sheet, self.partition, entry.field.value_labels)
            blocks[1:1] = tables.cost_blocks(sheet, predictions, entry.field.value_labels)
            blocks += tables.confidence_blocks(sheet, entry, *self.cuts)
        else:
            blocks = tables.error_blocks(sheet)
        title = _("Comparing {model} with {target}", model=entry.title, target=predictions.target)
        self.sections.append(Section(title, blocks))

    def _warn(self, predictions: Predictions, guard: str, message: Message) -> None:
        self.figures["guards"].append(
            {"guard": guard, "target": predictions.target, "text": str(message)}
        )
        self.warn(message)
