"""The TwoStep node, and what Anomaly shares with it."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from ponkan.nodes.algorithms.coding.encoder import Encoder
from ponkan.nodes.modeling import cluster_report
from ponkan.nodes.modeling.needs import Needs, SampleSettings
from ponkan.nodes.modeling.own_fields import InputSettings
from ponkan.nodes.modeling.sampling import remark
from ponkan.nodes.modeling.training_set import learn_inputs
from ponkan.nodes.modeling.unsupervised import (
    ClusterSeedSettings,
    Learned,
    Scorer,
    UnsupervisedNode,
    training_scores,
)
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.node import S, State
from ponkan.streams.reports.blocks import Block, Cell, Section, Table, Text
from ponkan.streams.reports.report import Report
from ponkan.streams.schema import Field
from ponkan.streams.settings import Settings, setting

if TYPE_CHECKING:
    from ponkan.nodes.algorithms.clusters.twostep import Clusters, Level, Records

_MOST_ROWS, _MOST_CELLS = 50_000, 20_000_000
_DRAWN = N_("The clusters were formed on a sample of {count} rows, and all rows then joined one.")
_WILDEST = 1e6  # standard deviations, so that no square overflows


class LikelihoodNode(UnsupervisedNode[S]):
    """Clusters by log-likelihood distance. Its scorer's first column is each row's cluster."""

    needs = Needs(unit_bytes=12, class_bytes=0, sets="codes")

    def encoder(self, settings: S, data: Data, context: Context) -> Encoder:
        return Encoder(
            tuple(
                replace(coder, limits=(-_WILDEST, _WILDEST))
                if coder.is_number
                else replace(coder, scheme="binary", fill=0.0)
                for coder in learn_inputs(data, "standard", context)
            )
        )

    def scored(self, learned: Learned, units: np.ndarray, context: Context) -> np.ndarray:
        """The scores of all training rows. It adds the clusters' sizes to the model."""
        scores = training_scores(self.scorer(learned), units, context)
        context.memo["labels"] = labels = scores[:, 0].astype(np.intp)
        learned.model["sizes"] = np.bincount(labels)
        return scores

    def describe(self, settings: S, state: State) -> Report:
        """With no codings, since this distance does not depend on them."""
        data = cluster_report.figures(state, clusters_of(state["model"]).distances())
        return Report(_(self.title), self.summary(state), data | {"tried": state["model"]["tried"]})


def drawn(units: np.ndarray, inputs: Encoder, seed: int, context: Context) -> Records:
    """The rows that the clusters are formed on."""
    from ponkan.nodes.algorithms.clusters.twostep import Records

    if len(units) > (most := min(_MOST_ROWS, _MOST_CELLS // inputs.size)):
        context.note(_DRAWN, count=most)
        units = units[np.sort(np.random.default_rng(seed).choice(len(units), most, replace=False))]
    return Records.of(units, inputs)


def clusters_of(model: State) -> Clusters:
    from ponkan.nodes.algorithms.clusters.twostep import Clusters

    return Clusters(**model["clusters"])


def chosen(
    levels: list[Level], count: int | None, fewest: int, most: int
) -> tuple[Clusters, State]:
    """`count` clusters or else the best number, with the figures that chose it."""
    from ponkan.nodes.algorithms.clusters.twostep import best_count

    criteria, distances = [each.criterion for each in levels], [each.distance for each in levels]
    best = count or best_count(criteria, distances, most)
    tried = [
        {"clusters": at + 1, "criterion": criteria[at], "distance": distances[at] if at else None}
        for at in range(0 if count else len(levels))
    ]
    return levels[min(max(best, fewest), len(levels)) - 1].clusters, {"best": best, "tried": tried}


def browser(state: State, choice: str) -> list[Block]:
    """The cluster browser, and how the number was chosen by the criterion of this name."""
    model, blocks = state["model"], remark(state)
    how = _("The log-likelihood that would be lost by merging two clusters.")
    if model["drawn"] < state["rows"]:
        blocks.append(Text(_(_DRAWN, count=model["drawn"]), "aside"))
    blocks += cluster_report.browser(state, clusters_of(model).distances(), how)
    if len(tried := model["tried"]) < 2:
        return blocks
    changes = -np.diff([each["criterion"] for each in tried])
    rows: list[list[Cell]] = [[1, tried[0]["criterion"], "", "", ""]]
    for at, each in enumerate(tried[1:], 1):
        following = tried[at + 1]["distance"] if at + 1 < len(tried) else 0
        change = float(changes[at - 1] / changes[0]) if changes[0] else ""
        jump = each["distance"] / following if following > 0 else ""
        rows.append([at + 1, each["criterion"], change, each["distance"], jump])
    columns = [_("Clusters"), choice, _("Ratio of changes"), _("Merge distance")]
    rule = _(
        "Clusters are added while each lowers the criterion by at least 0.04 of what the second "
        "did. Up to there, the number with the greatest ratio of distances wins; if the next "
        "greatest is within a factor of 1.15, the larger number of the two."
    )
    table = Table([*columns, _("Ratio of distances")], rows)
    return [*blocks, Section(_("How many clusters"), [Text(rule, "aside"), table])]


class _OwnSettings(Settings):
    clusters: int | None = setting(
        None,
        N_("Number of clusters"),
        N_("Left empty: it is chosen by the criterion, and by the jumps in distance."),
        ge=2,
        le=60,
    )
    name: str = setting(
        "TwoStep", N_("Model name"), N_("Ends the added fields' names."), affects="output"
    )
    most_clusters: int = setting(
        15, N_("Most clusters"), N_("The largest number to consider."), ge=2, le=60, expert=True
    )
    criterion: Literal["bic", "aic"] = setting(
        "bic",
        N_("Criterion"),
        N_("BIC charges more than AIC for each further cluster."),
        labels={"bic": "BIC", "aic": "AIC"},
        expert=True,
    )


class TwoStepSettings(InputSettings, SampleSettings, ClusterSeedSettings, _OwnSettings):
    pass


class TwoStep(LikelihoodNode[TwoStepSettings]):
    type_id = "twostep"
    title = N_("TwoStep")
    help = N_("Cluster rows by ranges and sets together, and find how many clusters there are.")
    settings_type = TwoStepSettings

    def added_fields(self, settings: TwoStepSettings, outline: State | None) -> list[Field]:
        names = cluster_report.names(outline["clusters"] if outline else settings.clusters or 0)
        return [Field(f"$T-{settings.name}", "string", "set", values=names)]

    def train(
        self, settings: TwoStepSettings, units: np.ndarray, inputs: Encoder, context: Context
    ) -> Learned:
        from ponkan.nodes.algorithms.clusters import twostep

        records, seed = drawn(units, inputs, settings.seed, context), settings.seed
        floors = records.numbers.var(axis=0, ddof=1)
        floors[floors == 0] = 1  # a sample may miss a field's few other values
        most = settings.clusters or settings.most_clusters
        levels = twostep.levels(records, inputs, floors, most, settings.criterion, seed, context)
        clusters, choice = chosen(levels, settings.clusters, 2, most)
        clusters = twostep.largest_first(clusters, records)
        if len(clusters) < (settings.clusters or 0):
            context.warn(cluster_report.TOO_FEW_ROWS, count=len(clusters))
        model = {
            "clusters": vars(clusters),
            "inputs": inputs.to_state(),
            "drawn": len(records.numbers),
            "criterion": settings.criterion,
            "silhouette": twostep.clarity(clusters, records, seed),
        }
        learned = Learned({"clusters": len(clusters)}, model | choice)
        self.scored(learned, units, context)
        return learned

    def scorer(self, learned: Learned) -> Scorer:
        from ponkan.nodes.algorithms.clusters.twostep import Records

        clusters, inputs = clusters_of(learned.model), Encoder.from_state(learned.model["inputs"])
        return lambda units: clusters.nearest(Records.of(units, inputs))[0][:, None]

    def columns(
        self, settings: TwoStepSettings, outline: State, scores: np.ndarray
    ) -> list[pd.Series]:
        return [cluster_report.column(outline["clusters"], scores[:, 0])]

    def summary(self, state: State) -> list[Block]:
        model = state["model"]
        blocks = cluster_report.opening(state)
        if model["best"] == 1:
            text = _("By the criterion, one cluster describes these rows better than two.")
            blocks.append(Text(text, "warning"))
        return [*blocks, *browser(state, model["criterion"].upper())]
