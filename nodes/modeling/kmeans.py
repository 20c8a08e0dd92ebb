"""The K-Means node."""

from __future__ import annotations

from typing import Literal

from ponkan.nodes.algorithms.coding.coders import Scaling
from ponkan.nodes.algorithms.coding.describing import coding_section
from ponkan.nodes.algorithms.coding.encoder import Encoder
from ponkan.nodes.modeling import cluster_report
from ponkan.nodes.modeling.needs import SampleSettings
from ponkan.nodes.modeling.own_fields import InputSettings
from ponkan.nodes.modeling.sampling import remark
from ponkan.nodes.modeling.unsupervised import (
    ClusterSeedSettings,
    Learned,
    Scorer,
    UnsupervisedNode,
)
from ponkan.streams.context import Context
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import Block, Chart, Section, Series, Text
from ponkan.streams.reports.report import Report
from ponkan.streams.schema import Field
from ponkan.streams.settings import Settings, setting

# Two values of a set differ in two indicators, and so lie as far apart as a flag's two.
_INDICATOR = 0.5**0.5


class _OwnSettings(Settings):
    clusters: int | None = setting(
        None,
        N_("Number of clusters"),
        N_("k. Left empty: the number from 2 to 10 that parts the rows most clearly."),
        ge=2,
        le=200,
    )
    distance: bool = setting(
        False,
        N_("Add the distance to the centre"),
        N_("Adds a field that is large for rows that fit no cluster well."),
        affects="output",
    )
    name: str = setting(
        "K-Means", N_("Model name"), N_("Ends the added fields' names."), affects="output"
    )
    scaling: Literal["standard", "unit"] = setting(
        "standard",
        N_("Scale ranges to"),
        N_("Clementine scales from 0 to 1, which gives flags and sets more say."),
        labels={"standard": N_("Standard scores"), "unit": N_("0 to 1")},
        expert=True,
    )
    start: Literal["best", "clementine"] = setting(
        "best",
        N_("Start from"),
        N_("Clementine takes the first row, then the farthest ones, and stops after 20 rounds."),
        labels={"best": N_("The best of ten starts"), "clementine": N_("Clementine's start")},
        expert=True,
    )


class KMeansSettings(InputSettings, SampleSettings, ClusterSeedSettings, _OwnSettings):
    pass


class KMeans(UnsupervisedNode[KMeansSettings]):
    type_id = "kmeans"
    title = N_("K-Means")
    help = N_("Group similar rows into clusters, and find how many there are.")
    settings_type = KMeansSettings

    def scaling(self, settings: KMeansSettings) -> Scaling:
        return settings.scaling

    def added_fields(self, settings: KMeansSettings, outline: State | None) -> list[Field]:
        names = cluster_report.names(outline["clusters"] if outline else settings.clusters or 0)
        fields = [Field(f"$KM-{settings.name}", "string", "set", values=names)]
        return fields + [Field(f"$KMD-{settings.name}", "real", "range")] * settings.distance

    def train(
        self, settings: KMeansSettings, units: np.ndarray, inputs: Encoder, context: Context
    ) -> Learned:
        from ponkan.nodes.algorithms.clusters.kmeans import cluster

        weights = np.ones(inputs.size)
        for coder, span in zip(inputs, inputs.spans, strict=True):
            if coder.scheme == "indicator":
                weights[span] = _INDICATOR
        units *= weights.astype(units.dtype)
        found = cluster(units, settings.clusters, settings.start, settings.seed, context)
        if len(found.centres) < (settings.clusters or 0):
            context.warn(cluster_report.TOO_FEW_ROWS, count=len(found.centres))
        context.memo["labels"] = found.labels
        if "workings" in context.memo:  # the step-through asks
            context.memo["workings"] = units, found
        model = {
            "weights": weights,
            "centres": found.centres,
            "sizes": np.bincount(found.labels),
            "silhouette": found.silhouette,
            "tried": found.tried,
        }
        return Learned({"clusters": len(found.centres)}, model)

    def scorer(self, learned: Learned) -> Scorer:
        weights, centres = learned.model["weights"], learned.model["centres"]
        pulls, lengths = -2 * (centres * weights).T, np.square(centres).sum(axis=1)

        def score(units: np.ndarray) -> np.ndarray:
            # The squared distances, less the row's own length, which is the same for all.
            partial = units @ pulls + lengths
            nearest = partial.argmin(axis=1)
            squares = partial[np.arange(len(units)), nearest] + np.square(units) @ weights**2
            return np.column_stack([nearest, np.sqrt(squares.clip(0))])

        return score

    def columns(
        self, settings: KMeansSettings, outline: State, scores: np.ndarray
    ) -> list[pd.Series]:
        columns = [cluster_report.column(outline["clusters"], scores[:, 0])]
        return [*columns, pd.Series(scores[:, 1], copy=False)] if settings.distance else columns

    def describe(self, settings: KMeansSettings, state: State) -> Report:
        centres = state["model"]["centres"]
        distances = np.array([np.linalg.norm(centres - own, axis=1) for own in centres])
        measure = _("The straight distance between two centres, in the coded inputs.")
        scales = _(
            "Standard scores take their mean and deviation with the outermost 1% at each end "
            "pulled in, so those differ a little from the figures above and from Data Audit's."
        )
        coding = coding_section(_("Inputs"), Encoder.from_state(state["inputs"]))
        asides = [Text(scales, "aside")] * (settings.scaling == "standard")
        blocks = [
            *cluster_report.opening(state),
            *remark(state),
            *cluster_report.browser(state, distances, measure),
            *_choice(state["model"]["tried"]),
            Section(coding.title, [*asides, *coding.blocks], folded=True),
        ]
        return Report(_(self.title), blocks, cluster_report.figures(state, distances))


def _choice(tried: list[list[float]]) -> list[Block]:
    if not tried:
        return []
    counts, scores = zip(*tried, strict=True)
    text = _(
        "The number with the highest silhouette was chosen, on up to 2,000 training rows. The "
        "silhouette nears 1 where rows are far closer to their own cluster than to the next."
    )
    bars = Series("bars", [str(count) for count in counts], scores)
    chart = Chart([bars], "", _("Number of clusters"), _("Silhouette"))
    return [Section(_("How many clusters"), [Text(text, "aside"), chart])]
