"""The Nearest Neighbours node."""

from __future__ import annotations

from typing import Literal

from ponkan.nodes.algorithms import neighbours
from ponkan.nodes.algorithms.coding.encoder import Encoder
from ponkan.nodes.algorithms.training_data import Scorer, TrainingData
from ponkan.nodes.modeling.estimator import EstimatorNode, SeedSettings, TargetModel
from ponkan.nodes.modeling.needs import Needs
from ponkan.nodes.modeling.report_sections import made_of_rows, note_rows_saved, trials
from ponkan.nodes.modeling.size_limits import SizeSettings, refuse_long_run
from ponkan.nodes.modeling.supervised import ScoringSettings
from ponkan.nodes.modeling.weighing import WeightSettings
from ponkan.streams.context import Context
from ponkan.streams.language import N_, _
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import Block, Text
from ponkan.streams.settings import Settings, setting

_PRODUCTS_A_SECOND = 5e9


class NeighbourSettings(Settings):
    k: int = setting(
        0,
        N_("Neighbours (k)"),
        N_("How many of the nearest training rows answer. 0 chooses from the data."),
        ge=0,
        le=1000,
    )
    votes: Literal["equal", "distance"] = setting(
        "equal",
        N_("Votes"),
        N_("Whether nearer neighbours count for more."),
        labels={"equal": N_("Equal"), "distance": N_("By inverse distance")},
    )


class KnnSettings(SeedSettings, ScoringSettings, SizeSettings, WeightSettings, NeighbourSettings):
    pass


class NearestNeighbours(EstimatorNode[KnnSettings]):
    type_id = "knn"
    title = N_("Nearest Neighbours")
    help = N_("Predict from the k most similar training rows (KNN), which the model keeps.")
    settings_type = KnnSettings
    letter = "KNN"
    compare_rank = 50
    compare_max_rows = 50_000
    clamps = True
    needs = Needs(unit_bytes=20)

    def calibrated(self, settings: KnnSettings) -> bool:
        return False

    def check_size(self, settings: KnnSettings, rows: int, inputs: Encoder) -> None:
        seconds_for_a_pair = (len(inputs.coders) + 4) / _PRODUCTS_A_SECOND
        refuse_long_run(settings, rows, lambda kept: rows * kept * seconds_for_a_pair)

    def train_target(
        self, settings: KnnSettings, training: TrainingData, context: Context
    ) -> State:
        if settings.k > len(training):
            context.note(N_("There are only {count} rows, so k was lowered."), count=len(training))
        model = neighbours.fit(training, settings.k, settings.votes, context)
        note_rows_saved(len(training), context)
        return model

    def scorer(self, model: State) -> Scorer:
        return neighbours.scorer(model)

    def explain(self, fitted: TargetModel) -> list[Block]:
        model = fitted.model
        verdict = _(
            "Each answer comes from the {count:nearest row|nearest rows}.", count=model["k"]
        )
        how = _(
            "Distance is Euclidean, on the coded inputs below. A training row finds itself among "
            "its neighbours, so judge the model on test rows."
        )
        blocks: list[Block] = [Text(verdict, "verdict"), Text(how)]
        blocks.append(made_of_rows(len(model["answers"])))
        if model["tried"]:
            how = _(
                "{count:training row|training rows} were each predicted from all the others "
                "(leave-one-out), and the k that did best was kept.",
                count=min(neighbours.ROWS_TRIED, len(model["answers"])),
            )
            blocks.append(trials(fitted, _("The choice of k"), "k", model["tried"], how))
        return blocks
