"""The Analysis node: how well each model's predictions match the actual values."""

from __future__ import annotations

from collections.abc import Sequence

from ponkan.nodes.judging import tables
from ponkan.nodes.judging.comparisons import agreement, comparison
from ponkan.nodes.judging.contest import Contest, contest_of, predicted_fields
from ponkan.nodes.judging.metrics import Figures
from ponkan.nodes.judging.verdict import verdict
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.node import Node, State
from ponkan.streams.reports.blocks import Block, Report, Section, Text
from ponkan.streams.schema import Schema
from ponkan.streams.settings import Settings, setting
from ponkan.streams.values import shown


class AnalysisSettings(Settings):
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


class Analysis(Node[AnalysisSettings]):
    type_id = "analysis"
    title = N_("Analysis")
    help = N_("Judge models: accuracy, the confusion matrix and errors, by partition.")
    category = "outputs"
    settings_type = AnalysisSettings
    terminal = True
    judges_models = True

    def configure(
        self, settings: AnalysisSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        if inputs[0].complete and not predicted_fields(inputs[0]):
            raise StreamError(
                _("No predictions reach this node. Put a model, such as a Neural Net, above it.")
            )
        return inputs[0]

    def apply(
        self, settings: AnalysisSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> Report:
        draft = _Draft(settings, inputs[0].schema, context)
        for fields in predicted_fields(inputs[0].schema):
            draft.add(contest_of(inputs[0], fields))
        figures = {"comparisons": draft.comparisons, "agreements": draft.agreements}
        verdicts = {"verdicts": [text.text for text in draft.opening]}
        return Report(_("Analysis"), [*draft.opening, *draft.sections], figures | verdicts)


class _Draft:
    """The report as it grows, target by target."""

    def __init__(self, settings: AnalysisSettings, schema: Schema, context: Context) -> None:
        self.cuts = (settings.accuracy_threshold / 100, settings.fold)
        self.partition = schema.partition.name if schema.partition else ""
        self.context = context
        self.opening: list[Text] = []
        self.sections: list[Block] = []
        self.comparisons: list[Figures] = []
        self.agreements: list[Figures] = []

    def add(self, contest: Contest) -> None:
        if not self._can_judge(contest):
            return
        for entry in contest.entries:
            self.context.check()
            figures = [comparison(contest, entry, group, *self.cuts) for group in contest.groups]
            self.comparisons += figures
            self.opening += [t for t in verdict(contest, entry, figures) if t not in self.opening]
            sheet = list(zip(contest.groups, figures, strict=True))
            if contest.labels:
                blocks = tables.class_blocks(sheet, self.partition, entry.field.value_labels)
                blocks += tables.confidence_blocks(sheet, entry, *self.cuts)
            else:
                blocks = tables.error_blocks(sheet)
            title = _(
                "Comparing {model} with {target}", model=entry.field.name, target=contest.target
            )
            self.sections.append(Section(title, blocks))
        if len(contest.entries) > 1:
            sheet = [(group, agreement(contest, group)) for group in contest.groups]
            self.agreements += [figures for _group, figures in sheet]
            title = _("Agreement between {models}", models=sheet[0][1]["predicted"])
            self.sections.append(Section(title, tables.agreement_blocks(sheet)))

    def _can_judge(self, contest: Contest) -> bool:
        if not contest.groups:
            self._warn(
                N_("There are no actual values of “{field}” to compare the predictions with."),
                field=contest.target,
            )
            return False
        if contest.without_actual:
            self.context.note(
                N_("{count:row has|rows have} no value of “{field}”: scored, but not counted."),
                count=contest.without_actual,
                field=contest.target,
            )
        known = contest.entries[0].field.values
        counted = np.logical_or.reduce([group.rows for group in contest.groups])
        if contest.labels and known and contest.actual[counted].min() >= len(known):
            self._warn(
                N_(
                    "The values of “{field}” here ({found}) match none of the model's ({known}), "
                    "so they cannot be compared. Make the labels the same as in training."
                ),
                field=contest.target,
                found=[shown(label) for label in contest.labels[len(known) :]],
                known=[shown(label) for label in known],
            )
            return False
        return True

    def _warn(self, template: str, **values: object) -> None:
        self.context.warn(template, **values)
        self.opening.append(Text(_(template, **values), "warning"))
