"""The Scorecard node. Its model is the card: each input's one unit is its bin's points, and the
odds follow from their sum, so that a cut-off means the same in points and in probability."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from ponkan.nodes.algorithms.coding.coders import Coder
from ponkan.nodes.algorithms.coding.encoder import Encoder
from ponkan.nodes.algorithms.linear import scorecard
from ponkan.nodes.algorithms.portable import Portable
from ponkan.nodes.algorithms.training_data import TrainingData
from ponkan.nodes.modeling import scorecard_report
from ponkan.nodes.modeling.estimator import SeedSettings, TargetModel, target_models
from ponkan.nodes.modeling.linear import LinearModel
from ponkan.nodes.modeling.needs import Needs, SampleSettings
from ponkan.nodes.modeling.supervised import ScoringSettings
from ponkan.nodes.modeling.training_set import TrainingSet, note_left_out, target_fields
from ponkan.nodes.modeling.trees.base import as_it_is
from ponkan.nodes.modeling.weighing import WeightSettings
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.measuring import measured
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import Block
from ponkan.streams.reports.report import Report
from ponkan.streams.schema import Field, Prediction, Schema
from ponkan.streams.settings import Settings, setting
from ponkan.streams.tally import Tally

# More values than this, grouped on the rows that then weigh them, would be trusted too much.
_MOST_GROUPED = 20
_WEAK = N_("its bins tell too little of the target")
_CONTRARY = N_("beside the other inputs, its points would run against its evidence")


class _OwnSettings(Settings):
    base_points: float = setting(
        600, N_("Base points"), N_("The total that stands for the base odds."), ge=-1e6, le=1e6
    )
    base_odds: float = setting(
        50,
        N_("Base odds"),
        N_("At the base points, the odds against the target's true value are so many to 1."),
        gt=0,
        le=1e9,
    )
    points_to_double: float = setting(
        20,
        N_("Points to double the odds"),
        N_("So many more points make the odds against the true value twice as long."),
        gt=0,
        le=1e6,
    )
    whole_points: bool = setting(
        True, N_("Whole points"), N_("Round each entry of the card to a whole number.")
    )
    most_bins: int = setting(
        8, N_("Most bins"), N_("For each input, beside its bin for missing values."), ge=2, le=20
    )
    min_bin: float = setting(
        5,
        N_("Smallest bin (%)"),
        N_("A bin holds at least this share of the rows of one class or the other."),
        ge=0,
        le=50,
    )
    trend: scorecard.Trend = setting(
        "auto",
        N_("Trend"),
        N_("Automatic lets a range's risk rise and fall only where that fits clearly better."),
        labels={"auto": N_("Automatic"), "monotone": N_("Monotone"), "any": N_("Any shape")},
    )
    min_information: float = setting(
        0.02,
        N_("Least information value"),
        N_("An input with less is left off the card."),
        ge=0,
        expert=True,
    )


class ScorecardSettings(
    SeedSettings, SampleSettings, ScoringSettings, WeightSettings, _OwnSettings
):
    pass


class Scorecard(LinearModel[ScorecardSettings]):
    type_id = "scorecard"
    title = N_("Scorecard")
    help = N_("Predict a flag from points for each input's bins, by weight of evidence.")
    settings_type = ScorecardSettings
    letter = "P"
    predicts = "classes"
    exports = (*LinearModel.exports, ".xlsx")
    needs = Needs(unit_bytes=4 * 8, sets="codes")

    def configure(
        self, settings: ScorecardSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        if state is None and len(targets := target_fields(inputs[0])) > 1:
            _refuse([target.name for target in targets])
        schema = super().configure(settings, inputs, state)
        if not (added := schema.fields[len(inputs[0].fields) :]) or not added[0].prediction:
            return schema
        target, is_whole = added[0].prediction.target, settings.whole_points
        if state is not None:
            is_whole = isinstance(state["model"]["parts"][0]["base"], int)
        names = (f"$PS{number or ''}-{target}" for number in count())
        points = Field(
            next(name for name in names if name not in schema),
            "integer" if is_whole else "real",
            "range",
            "none",
            prediction=Prediction("points", target, added[0].name),
            lineage=added[0].lineage,
        )
        return schema.with_fields([points])

    def coded(self, settings: ScorecardSettings, data: Data, context: Context) -> TrainingSet:
        many = [
            data.schema[field.name].but(coding="means")
            for field in measured(data).with_role("input")
            if field.measurement == "set"
            and field.coding == "default"
            and data.valid(field.name).nunique() > _MOST_GROUPED
        ]
        coded = super().coded(settings, data.with_schema(data.schema.with_fields(many)), context)
        if [len(target.values) for target in coded.targets] != [2]:
            _refuse(coded.targets.names)
        return coded

    def recoded(self, coder: Coder) -> Coder:
        return as_it_is(coder)

    def train_target(
        self, settings: ScorecardSettings, training: TrainingData, context: Context
    ) -> State:
        # The odds that points stand for are those of the real population.
        shift = np.array(training.shift or (1.0, 1.0))
        if training.shift:
            training = replace(training, weights=training.row_weights * shift[training.targets])
        coders, found = training.encoder.coders, {}
        binner = scorecard.Binner(
            training, settings.most_bins, settings.min_bin / 100, settings.trend
        )
        for at, coder in enumerate(coders):
            context.progress(at / len(coders), _("Finding the bins"))
            found[at] = binner.binning(coder, training.features[:, at])
        values = {at: own.information_value for at, own in found.items()}
        ranking = sorted(values, key=lambda at: -values[at])
        least = max(settings.min_information, 1e-9)
        telling = {at: found[at] for at in ranking if values[at] >= least}
        kept, model = scorecard.fit(training, telling, context)
        if not kept:
            context.warn(N_("No input tells of the target, so every row gets the same points."))
            totals = np.bincount(training.targets, training.weights)
            terms = np.array([[0, math.log(totals[1] / totals[0])], [0, 0]])
            kept, model = ranking[:1], {"terms": terms, "errors": None, "ridge": 0}
        left_out = {at: _CONTRARY if at in telling else _WEAK for at in ranking if at not in kept}
        by_reason = defaultdict(list)
        for at, reason in left_out.items():
            by_reason[reason].append(coders[at].name)
        note_left_out(by_reason, context)

        factor = settings.points_to_double / math.log(2)
        even = settings.base_points - factor * math.log(settings.base_odds)  # the total at 1 to 1
        intercept, *slopes = model["terms"][:, 1].tolist()
        base = even - factor * intercept
        base = round(base) if settings.whole_points else base
        fields, inputs = [], []
        for at, slope in zip(kept, slopes, strict=True):
            points = -factor * slope * found[at].woe
            points = (points.round() if settings.whole_points else points) + 0.0
            fields.append(vars(found[at]) | {"points": points, "information": values[at]})
            inputs.append(_by_points(coders[at], found[at], points).to_state())
        return {
            "weights": np.tile([0, -1 / factor], (len(kept), 1)),
            "intercepts": np.array([0, (even - base) / factor]) - np.log(shift / shift[0]),
            "base": base,
            "scale": [settings.base_points, settings.base_odds, settings.points_to_double],
            "fields": fields,
            "inputs": inputs,
            "cases": float(training.row_cases.mean()),
            "left_out": [[coders[at].name, values[at], why] for at, why in left_out.items()],
            **{key: model[key] for key in ("terms", "errors", "ridge")},
        }

    def fit(self, settings: ScorecardSettings, inputs: Sequence[Data], context: Context) -> State:
        state = super().fit(settings, inputs, context)
        return state | {"inputs": state["model"]["parts"][0].pop("inputs")}

    def further_columns(self, state: State, data: Data) -> list[np.ndarray]:
        base = state["model"]["parts"][0]["base"]
        points = np.empty(len(data), type(base))
        for rows, units in Encoder.from_state(state["inputs"]).blocks(data, Tally()):
            points[rows] = base + units.sum(axis=1)
        return [points]

    def portable(self, model: State, targets: Encoder) -> Portable:
        (output,) = super().portable(model, targets).outputs
        return Portable((replace(output, base_points=model["parts"][0]["base"]),))

    def explain(self, fitted: TargetModel) -> list[Block]:
        return scorecard_report.explain(fitted)

    def describe(self, settings: ScorecardSettings, state: State) -> Report:
        report = super().describe(settings, state)
        figures = scorecard_report.figures(target_models(state)[0])
        return replace(report, data={**report.data, **figures})

    def at_work(self, state: State, units: np.ndarray) -> list[Block]:
        return scorecard_report.at_work(target_models(state)[0], units)


def _by_points(coder: Coder, binning: scorecard.Binning, points: np.ndarray) -> Coder:
    table = points[:-1] if coder.is_number else points[binning.groups]
    return replace(
        coder,
        scheme="bins",
        fill=float(points[-1]),
        edges=tuple(binning.edges),
        table=tuple(table[:, None].tolist()),
    )


def _refuse(targets: list[str]) -> None:
    raise StreamError(
        _(
            "A scorecard predicts one flag, and cannot predict {fields}. Keep one target with two "
            "values, or use Logistic Regression.",
            fields=targets,
        )
    )
