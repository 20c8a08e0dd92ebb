"""The Naive Bayes node."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import islice
from typing import Literal

from ponkan.nodes.algorithms import naive_bayes
from ponkan.nodes.algorithms.coding.coders import Coder
from ponkan.nodes.algorithms.coding.describing import interval_names, number_cell
from ponkan.nodes.algorithms.coding.encoder import Encoder
from ponkan.nodes.algorithms.coding.means import ranked
from ponkan.nodes.algorithms.reasons.baseline import Baseline
from ponkan.nodes.algorithms.reasons.bayes import ThroughEvidence
from ponkan.nodes.algorithms.training_data import Scorer, TrainingData
from ponkan.nodes.modeling.estimator import EstimatorNode, SeedSettings, TargetModel
from ponkan.nodes.modeling.explaining import Reasons
from ponkan.nodes.modeling.needs import Needs, SampleSettings
from ponkan.nodes.modeling.supervised import ScoringSettings
from ponkan.nodes.modeling.weighing import WeightSettings
from ponkan.streams.context import Context
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import Block, Cell, Percent, Section, Table, Text
from ponkan.streams.settings import Settings, setting

_MOST_FIELDS_UNFOLDED, _MOST_FIELDS_LISTED = 12, 500


class BayesSettings(Settings):
    numbers: Literal["auto", "normal", "intervals"] = setting(
        "auto",
        N_("Ranges"),
        N_("How a range is described within each class. Automatic tries both ways."),
        labels={
            "auto": N_("Automatic"),
            "normal": N_("Normal curves"),
            "intervals": N_("Intervals"),
        },
    )
    smoothing: float = setting(
        1.0,
        N_("Smoothing"),
        N_("Added to every count, so that no value rules a class out. 1 is Laplace's rule."),
        ge=1e-9,
        le=1e6,
        expert=True,
    )


class NaiveBayesSettings(
    SeedSettings, SampleSettings, ScoringSettings, WeightSettings, BayesSettings
):
    pass


class NaiveBayes(EstimatorNode[NaiveBayesSettings]):
    type_id = "naive_bayes"
    title = N_("Naive Bayes")
    help = N_("Predict a flag or set by weighing each input's evidence on its own.")
    settings_type = NaiveBayesSettings
    letter = "B"
    compare_rank = 30
    predicts = "classes"
    needs = Needs(sets="codes", unit_bytes=12)

    def calibrated(self, settings: NaiveBayesSettings) -> bool:
        return False

    def recoded(self, coder: Coder) -> Coder:
        """A missing value stays missing, so that only its gap unit gives evidence."""
        if coder.scheme == "means":
            return ranked(coder)
        scheme = "binary" if coder.scheme == "indicator" else coder.scheme  # the fewest units
        return replace(coder, scheme=scheme, limits=None, fill=math.nan)

    def train_target(
        self, settings: NaiveBayesSettings, training: TrainingData, context: Context
    ) -> State:
        return naive_bayes.fit(training, settings.numbers, settings.smoothing, context)

    def scorer(self, model: State) -> Scorer:
        return naive_bayes.scorer(model)

    def own_reasons(self, model: State, targets: Encoder, baseline: Baseline) -> list[Reasons]:
        return [
            Reasons(target, ThroughEvidence(part, baseline), part["classes"], in_log_odds=True)
            for part, target in zip(model["parts"], targets, strict=True)
        ]

    def explain(self, fitted: TargetModel) -> list[Block]:
        verdict = _(
            "Naive Bayes for {target}, from {count:training row|training rows}.",
            target=fitted.target.name,
            count=fitted.rows,
        )
        how = _(
            "Each class's share is multiplied by the chance, within that class, of each of the "
            "record's values. A missing or unseen value is passed over, unless the field's table "
            "has a row for it. Inputs that say the same thing are counted twice, so the "
            "confidences are often too high."
        )
        priors: list[list[Cell]] = [
            [_("Share of the rows"), *map(Percent, fitted.model["priors"].tolist())]
        ]
        folded = len(fitted.inputs.names) > _MOST_FIELDS_UNFOLDED
        fields = zip(fitted.inputs, fitted.model["fields"], strict=True)
        tables = [
            Section(coder.name, [_table(fitted, coder, field)], folded)
            for coder, field in islice(fields, _MOST_FIELDS_LISTED)
        ]
        opening = [Text(verdict, "verdict"), Text(how)]
        if len(tables) < len(fitted.inputs.coders):
            text = _("Only the first {count} fields are listed.", count=len(tables))
            opening.append(Text(text, "aside"))
        if fitted.rows > naive_bayes.ROWS_CUT and any(
            "cuts" in field for field in fitted.model["fields"]
        ):
            text = _(
                "The intervals were chosen on a sample of about {count} rows, and all rows were "
                "counted in them.",
                count=naive_bayes.ROWS_CUT,
            )
            opening.append(Text(text, "aside"))
        return [*opening, Table([fitted.target.name, *fitted.classes], priors), *tables]


def _table(fitted: TargetModel, coder: Coder, field: State) -> Table:
    rows: list[list[Cell]]
    gaps: list[list[Cell]] = []
    if "gaps" in field:
        gaps.append([_("Missing, of all rows"), *map(Percent, field["gaps"].tolist())])
    if "means" in field:
        deviations = np.sqrt(field["variances"]) * coder.scale
        rows = [
            [_("Mean"), *(number_cell(coder, mean) for mean in field["means"])],
            [_("Standard deviation"), *deviations.tolist()],
        ]
        return Table([coder.name, *fitted.classes], rows + gaps)
    names = interval_names(coder, field["cuts"]) if "cuts" in field else coder.value_names
    shares = field["shares"].T.tolist()
    rows = [[name, *map(Percent, row)] for name, row in zip(names, shares, strict=True)]
    return Table([coder.name, *fitted.classes], rows + gaps, look="bars")
