"""The PCA node: principal components, and factor analysis."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from ponkan.nodes.algorithms.coding.coders import Scaling
from ponkan.nodes.algorithms.coding.encoder import Encoder
from ponkan.nodes.modeling import pca_report
from ponkan.nodes.modeling.needs import SampleSettings
from ponkan.nodes.modeling.own_fields import InputSettings
from ponkan.nodes.modeling.unsupervised import Learned, Scorer, UnsupervisedNode
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.engine.lineage import with_derived
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import Block
from ponkan.streams.schema import Field, Schema
from ponkan.streams.settings import Settings, setting

if TYPE_CHECKING:
    from ponkan.nodes.algorithms.linear.components import Axes

_LARGEST_SIDE = 4000  # the time grows with the cube of the table's shorter side
_NEGLIGIBLE = 1e-9
_MOST_FACTORED = 500  # columns, whose correlations are inverted or decomposed again and again


class _OwnSettings(Settings):
    components: int | None = setting(
        None,
        N_("Number of components"),
        N_("Left empty: as many as the rule below keeps."),
        ge=1,
        le=_LARGEST_SIDE,
    )
    keep: Literal["variance", "eigenvalue"] = setting(
        "variance",
        N_("Keep"),
        N_("A component with an eigenvalue above 1 holds more than one input does."),
        labels={"variance": N_("A share of the variance"), "eigenvalue": N_("Eigenvalues above 1")},
        when={"components": (None,)},
    )
    variance: float = setting(
        90,
        N_("Variance to keep (%)"),
        N_("Components are added until together they hold this much."),
        gt=0,
        le=100,
        when={"components": (None,), "keep": ("variance",)},
    )
    extraction: Literal["components", "principal_axis"] = setting(
        "components",
        N_("Extraction"),
        N_("Components sum up all the variance. Factors explain only what the inputs share."),
        labels={
            "components": N_("Principal components"),
            "principal_axis": N_("Principal axis factors"),
        },
    )
    rotation: Literal["none", "varimax"] = setting(
        "none",
        N_("Rotation"),
        N_("Varimax turns the factors until each input loads on few, so that they can be named."),
        labels={"none": N_("No rotation"), "varimax": N_("Varimax")},
    )
    use: Literal["none", "beside", "instead"] = setting(
        "none",
        N_("Models below use"),
        N_("Which fields leave this node with the role Input."),
        labels={
            "none": N_("The original inputs"),
            "beside": N_("The inputs and the components"),
            "instead": N_("The components alone"),
        },
        affects="output",
    )
    name: str = setting(
        "PCA", N_("Model name"), N_("Goes into the added fields' names."), affects="output"
    )


class PcaSettings(InputSettings, SampleSettings, _OwnSettings):
    pass


class Pca(UnsupervisedNode[PcaSettings]):
    type_id = "pca"
    title = N_("PCA")
    help = N_("Sum up many fields in a few uncorrelated principal components.")
    settings_type = PcaSettings

    def scaling(self, settings: PcaSettings) -> Scaling:
        return "standard"

    def learns_from_values(self, settings: PcaSettings) -> bool:
        return settings.use != "none"

    def encoder(self, settings: PcaSettings, data: Data, context: Context) -> Encoder:
        """Nothing is clamped, so that the components are those of the correlation matrix."""
        encoder = super().encoder(settings, data, context)
        if min(len(data), encoder.size) > _LARGEST_SIDE:
            raise StreamError(
                _(
                    "The inputs make {count} columns, and PCA takes at most {limit}. Leave out "
                    "the sets with the most values.",
                    count=encoder.size,
                    limit=_LARGEST_SIDE,
                )
            )
        return Encoder(tuple(replace(coder, limits=None) for coder in encoder))

    def added_fields(self, settings: PcaSettings, outline: State | None) -> list[Field] | None:
        if outline is None:
            return None
        numbers = range(1, outline["components"] + 1)
        return [Field(f"$F-{settings.name}-{number}", "real", "range") for number in numbers]

    def configure(
        self, settings: PcaSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        schema = super().configure(settings, inputs, state)
        if state is None or settings.use == "none":
            return schema
        sources = [coder["name"] for coder in state["inputs"]]
        added = schema.fields[len(inputs[0].fields) :]
        # So that they are withdrawn if one of their sources is later made the target.
        schema = with_derived(schema, [(field.but(role="input"), sources) for field in added])
        replaced = set(sources if settings.use == "instead" else ())
        return schema.with_fields(
            field.but(role="none") for field in schema.with_role("input") if field.name in replaced
        )

    def train(
        self, settings: PcaSettings, units: np.ndarray, inputs: Encoder, context: Context
    ) -> Learned:
        from ponkan.nodes.algorithms.linear.components import principal_axes

        context.progress(None, _("Finding the components"))
        indicators = np.repeat([c.scheme == "indicator" for c in inputs], [c.size for c in inputs])
        found = principal_axes(units, indicators, context.check)
        variances = found.variances
        variances = variances[variances > _NEGLIGIBLE * variances[0]]
        held = variances.cumsum() / variances.sum()
        enough = int(np.searchsorted(held, settings.variance / 100 - _NEGLIGIBLE)) + 1
        if settings.keep == "eigenvalue":
            enough = max(1, int(np.count_nonzero(variances > 1 + _NEGLIGIBLE)))
        kept = min(settings.components or enough, len(variances))
        if kept < (settings.components or 0):
            context.note(N_("The inputs have only {count:component|components}."), count=kept)
        spreads = np.where(found.deviations > 0, found.deviations / found.scales, 1)
        model: State = {"means": found.means, "variances": variances}
        if settings.extraction == "components" and settings.rotation == "none":
            axes = found.first(kept)
            axes *= _signs(axes)
            model["to_loadings"] = found.scales / spreads
        else:
            axes, loadings, model["suitability"] = _factors(
                settings, found, variances, kept, len(units), bool(indicators.any())
            )
            sizes, model["loadings"] = np.square(loadings).sum(axis=0), loadings / spreads[:, None]
            model["factors"] = {"variances": sizes, "rotated": settings.rotation != "none"}
            if np.square(loadings).sum(axis=1).max() >= 1 and settings.extraction != "components":
                context.warn(N_("A communality reached 1, so the factors are unsound. Keep fewer."))
        axes /= found.scales[:, None]
        model["weights"] = axes.astype(np.float32)  # as exact as the units that they came from
        return Learned({"components": axes.shape[1]}, model)

    def scorer(self, learned: Learned) -> Scorer:
        weights = learned.model["weights"].astype(np.float64)
        centre = learned.model["means"] @ weights
        return lambda units: units @ weights - centre

    def columns(self, settings: PcaSettings, outline: State, scores: np.ndarray) -> list[pd.Series]:
        return [pd.Series(column, copy=False) for column in scores.T]

    def summary(self, state: State) -> list[Block]:
        return pca_report.summary(state)


def _signs(columns: np.ndarray) -> np.ndarray:
    """A sign is arbitrary, so each column's largest number is made positive."""
    return np.where(columns.max(axis=0) >= -columns.min(axis=0), 1, -1)


def _factors(
    settings: PcaSettings, found: Axes, variances: np.ndarray, kept: int, rows: int, has_sets: bool
) -> tuple[np.ndarray, np.ndarray, State | None]:
    """The weights that score them by regression, their loadings, and the tests of suitability."""
    from ponkan.nodes.algorithms.linear import factors

    correlations = None
    if 1 < len(found.means) == len(variances) <= _MOST_FACTORED and not has_sets:
        every = found.first(len(variances))
        correlations = (every * variances) @ every.T
    if settings.extraction == "components":
        loadings = found.first(kept) * np.sqrt(variances[:kept])
        weights = loadings / variances[:kept]
    elif correlations is None or not (loadings := factors.principal_axis(correlations, kept)).size:
        raise StreamError(
            _(
                "Principal axis factors need from 2 to {limit} ranges or flags that are "
                "correlated, of which none follows from the others. Leave out the sets and any "
                "totals, or extract principal components.",
                limit=_MOST_FACTORED,
            )
        )
    else:
        weights = np.linalg.solve(correlations, loadings)
    turn = factors.varimax(loadings) if settings.rotation == "varimax" else np.eye(weights.shape[1])
    turn *= _signs(loadings @ turn)
    tests = None if correlations is None else factors.suitability(correlations, rows)
    return weights @ turn, loadings @ turn, tests
