"""The Anomaly node: how far each row lies from its peers, and in which fields."""

from __future__ import annotations

import math
from dataclasses import replace

from ponkan.nodes.algorithms.coding.coders import STANDARD_LIMIT
from ponkan.nodes.algorithms.coding.encoder import Encoder
from ponkan.nodes.modeling import cluster_report
from ponkan.nodes.modeling.needs import SampleSettings
from ponkan.nodes.modeling.own_fields import InputSettings
from ponkan.nodes.modeling.twostep import LikelihoodNode, browser, chosen, clusters_of, drawn
from ponkan.nodes.modeling.unsupervised import ClusterSeedSettings, Learned, Scorer
from ponkan.streams.context import Context
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import Block, Cell, Chart, Percent, Section, Series, Table, Text
from ponkan.streams.reports.report import Report
from ponkan.streams.schema import Field
from ponkan.streams.settings import Settings, setting

_MOST_GROUPS = 15
# Odd rows that huddle together must not become each other's peers.
_SMALLEST_SHARE, _SMALLEST_GROUP = 0.02, 3
_USUAL_CUTOFF = 2
_BINS = 40


class _OwnSettings(Settings):
    percent: float = setting(
        1,
        N_("Share to flag (%)"),
        N_("The cutoff is the index that this share of the training rows reach."),
        gt=0,
        le=50,
    )
    cutoff: float | None = setting(
        None,
        N_("Or flag from an index of"),
        N_("A fixed cutoff in place of the share. 2 is twice as far from the peers as is usual."),
        ge=1,
    )
    reasons: int = setting(
        3,
        N_("Fields to name"),
        N_("For each row, how many of the fields that make it odd."),
        ge=0,
        le=20,
    )
    groups: int | None = setting(
        None,
        N_("Number of peer groups"),
        N_("Left empty: from 1 to 15, chosen as TwoStep does."),
        ge=1,
        le=_MOST_GROUPS,
        expert=True,
    )
    adjustment: float = setting(
        6,
        N_("Adjustment coefficient"),
        N_("Higher values give ranges more say against flags and sets."),
        ge=0.01,
        le=1000,
        expert=True,
    )


class AnomalySettings(InputSettings, SampleSettings, ClusterSeedSettings, _OwnSettings):
    pass


class Anomaly(LikelihoodNode[AnomalySettings]):
    type_id = "anomaly"
    title = N_("Anomaly")
    help = N_("Flag the rows that are unlike their peers, and name the fields that make them so.")
    settings_type = AnomalySettings

    def added_fields(self, settings: AnomalySettings, outline: State | None) -> list[Field] | None:
        if outline is None:  # how many fields there are to name is not known yet
            return None
        groups = cluster_report.names(outline["clusters"])
        fields = [
            Field("$O-Anomaly", "string", "flag", values=("F", "T"), true_value="T"),
            Field("$O-AnomalyIndex", "real", "range"),
            Field("$O-PeerGroup", "string", "set", values=groups),
        ]
        for rank in range(1, outline["reasons"] + 1):
            fields += [
                Field(f"$O-Field-{rank}", "string", "set", values=tuple(outline["fields"])),
                Field(f"$O-FieldImpact-{rank}", "real", "range", bounds=(0, 1)),
            ]
        return fields

    def train(
        self, settings: AnomalySettings, units: np.ndarray, inputs: Encoder, context: Context
    ) -> Learned:
        from ponkan.nodes.algorithms.clusters import twostep

        # What is normal is learned with wild values held in, or they would hide lesser ones.
        records = drawn(units, inputs, settings.seed, context)
        records = records._replace(numbers=records.numbers.clip(-STANDARD_LIMIT, STANDARD_LIMIT))
        variances = records.numbers.var(axis=0, ddof=1)
        floors = np.where(variances > 0, variances, 1) / settings.adjustment
        most = settings.groups or _MOST_GROUPS
        levels = twostep.levels(records, inputs, floors, most, "bic", settings.seed, context)
        clusters, choice = chosen(levels, settings.groups, 1, most)
        sizes = clusters.sums[:, 0]
        fewest = min(max(_SMALLEST_GROUP, _SMALLEST_SHARE * sizes.sum()), sizes.max())
        clusters = twostep.largest_first(clusters.having(clusters.sums[sizes >= fewest]), records)
        labels, distances = clusters.nearest(records)
        # Among identical rows the usual distance is 0, and any other would be infinitely odd.
        usual = np.bincount(labels, distances) / np.bincount(labels)
        usual = np.where(usual > 1e-9, usual, distances.mean() if distances.mean() > 1e-9 else 1)
        fields = [coder.name for coder in sorted(inputs, key=lambda coder: not coder.is_number)]
        outline = {
            "clusters": len(clusters),
            "fields": fields,
            "reasons": min(settings.reasons, len(fields)),
        }
        model = {"clusters": vars(clusters), "usual": usual, "inputs": inputs.to_state(), **choice}
        model["drawn"] = len(records.numbers)
        scores = self.scored(Learned(outline | {"reasons": 1}, model), units, context)
        cutoff = settings.cutoff or _cutoff(scores[:, 1], settings.percent)
        return Learned(outline | {"cutoff": cutoff}, model | _findings(scores, cutoff, fields))

    def scorer(self, learned: Learned) -> Scorer:
        """Gives the peer group, the index, and then each reason's field and impact."""
        from ponkan.nodes.algorithms.clusters.twostep import Records

        model, reasons = learned.model, learned.outline["reasons"]
        clusters, inputs = clusters_of(model), Encoder.from_state(model["inputs"])

        def score(units: np.ndarray) -> np.ndarray:
            records, rows = Records.of(units, inputs), np.arange(len(units))
            labels, distances = clusters.nearest(records)
            deviations = np.empty((len(units), len(inputs.coders)))
            for group in np.unique(labels):
                own = labels == group
                deviations[own] = clusters.deviations(records.at(own), group)
            columns = [labels, distances / model["usual"][labels]]
            for _rank in range(reasons):
                field = deviations.argmax(axis=1)
                columns += [field, (deviations[rows, field] / distances.clip(1e-9)).clip(0, 1)]
                deviations[rows, field] = -1
            return np.column_stack(columns)

        return score

    def columns(
        self, settings: AnomalySettings, outline: State, scores: np.ndarray
    ) -> list[pd.Series]:
        flags = pd.array(["F", "T"], dtype="str")
        columns = [
            pd.Series(flags.take((scores[:, 1] >= outline["cutoff"]).astype(np.intp))),
            pd.Series(scores[:, 1]),
            cluster_report.column(outline["clusters"], scores[:, 0]),
        ]
        fields = pd.array(outline["fields"], dtype="str")
        for field, impact in zip(scores.T[2::2], scores.T[3::2], strict=True):
            columns += [pd.Series(fields.take(field.astype(np.intp))), pd.Series(impact)]
        return columns

    def describe(self, settings: AnomalySettings, state: State) -> Report:
        report = super().describe(settings, state)
        own = {"cutoff": state["outline"]["cutoff"], "flagged": state["model"]["flagged"]}
        return replace(report, data={**report.data, **own})

    def summary(self, state: State) -> list[Block]:
        model, cutoff = state["model"], state["outline"]["cutoff"]
        verdict = _(
            "{count} of {rows:row|rows} are flagged, with an anomaly index of {cutoff} or more.",
            count=model["flagged"],
            rows=state["rows"],
            cutoff=round(cutoff, 3),
        )
        blocks: list[Block] = [Text(verdict, "verdict")]
        if model["mild"]:
            text = _(
                "Of those, {count} have an index under 2. They are the oddest rows here, but "
                "hardly odd.",
                count=model["mild"],
            )
            blocks.append(Text(text, "warning"))
        meaning = _(
            "The index is a row's distance from its peer group, over the usual distance in that "
            "group. A field's impact is its share of that distance. An odd row need not be wrong."
        )
        blocks += [Text(meaning, "aside"), _index_chart(model, cutoff)]
        if model["causes"]:
            rows: list[list[Cell]] = [
                [cluster_report.title(group), field, count, Percent(impact), index]
                for group, field, count, impact, index in model["causes"]
            ]
            columns = [_("Peer group"), _("Oddest field"), _("Rows"), _("Mean impact")]
            table = Table([*columns, _("Highest index")], rows)
            blocks.append(Section(_("What makes the flagged rows odd"), [table]))
        return [*blocks, Section(_("Peer groups"), browser(state, "BIC"))]


def _cutoff(indexes: np.ndarray, percent: float) -> float:
    """Midway to the next row, so that rounding moves none across. Rows that tie there stay out."""
    ranked = np.sort(indexes)[::-1]
    passed = ranked[min(math.ceil(len(ranked) * percent / 100), len(ranked) - 1)]
    above = ranked[ranked > passed + 1e-5]
    return max(1.0, float((above[-1] + passed) / 2 if len(above) else passed + 1e-3))


def _findings(scores: np.ndarray, cutoff: float, fields: list[str]) -> State:
    """Of the training rows, from their scores with one reason."""
    indexes = scores[:, 1]
    odd = pd.DataFrame(scores[indexes >= cutoff], columns=["group", "index", "field", "impact"])
    causes = [
        [int(group), fields[int(field)], len(own), own["impact"].mean(), own["index"].max()]
        for (group, field), own in odd.groupby(["group", "field"])
    ]
    end = min(indexes.max(), 3 * cutoff)
    counts, edges = np.histogram(indexes.clip(0, end), _BINS, (0, max(end, cutoff)))
    return {
        "flagged": len(odd),
        "mild": int((odd["index"] < _USUAL_CUTOFF).sum()),
        "causes": sorted(causes, key=lambda cause: -cause[2]),
        "histogram": {"counts": counts, "edges": edges},
    }


def _index_chart(model: State, cutoff: float) -> Chart:
    counts, edges = (model["histogram"][key].tolist() for key in ("counts", "edges"))
    bars = Series("boxes", edges[:-1], [0] * len(counts), x_end=edges[1:], y_end=counts)
    line = Series("line", [cutoff] * 2, [0, max(counts)], _("Cutoff"), dashed=True)
    return Chart([bars, line], "", _("Anomaly index"), _("Rows"), height=220)
