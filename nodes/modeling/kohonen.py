"""The Kohonen node, and its report of where the rows lie on the map."""

from __future__ import annotations

import time
from typing import Literal

from ponkan.nodes.algorithms.coding.coders import Coder
from ponkan.nodes.algorithms.coding.describing import number_cell
from ponkan.nodes.algorithms.coding.encoder import Encoder
from ponkan.nodes.modeling.needs import SampleSettings
from ponkan.nodes.modeling.own_fields import InputSettings
from ponkan.nodes.modeling.unsupervised import Learned, Scorer, UnsupervisedNode, training_scores
from ponkan.streams.context import Context
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import Block, Cell, Chart, Section, Series, Table, Text
from ponkan.streams.schema import Field
from ponkan.streams.settings import Settings, setting

_CYCLES = (20, 150)
_ROWS_IN_A_CYCLE = 20_000  # a map needs so many moves, however long the table
_WATCH_SECONDS = 0.1
_RADIUS_HELP = N_("How many units out from the winner, in a square, also move.")
_RATE_HELP = N_("η, the share of the way to a record that a unit moves, as the phase begins.")
_CURVE = N_("Mean distance to the winner")
_MOST_FIELDS = 200


class _OwnSettings(Settings):
    width: int = setting(10, N_("Width"), N_("The number of units along X."), ge=1, le=100)
    height: int = setting(7, N_("Height"), N_("The number of units along Y."), ge=1, le=100)
    name: str = setting(
        "Kohonen", N_("Model name"), N_("Ends the added fields' names."), affects="output"
    )
    phase1_radius: int = setting(2, N_("Phase 1 radius"), _RADIUS_HELP, ge=0, le=100, expert=True)
    phase1_eta: float = setting(0.3, N_("Phase 1 η"), _RATE_HELP, gt=0, le=1, expert=True)
    phase1_cycles: int | None = setting(
        None,
        N_("Phase 1 cycles"),
        N_("Passes that order the map. Left empty: 20, each of up to 20,000 rows."),
        ge=1,
        le=100_000,
        expert=True,
    )
    phase2_radius: int = setting(1, N_("Phase 2 radius"), _RADIUS_HELP, ge=0, le=100, expert=True)
    phase2_eta: float = setting(0.1, N_("Phase 2 η"), _RATE_HELP, gt=0, le=1, expert=True)
    phase2_cycles: int | None = setting(
        None,
        N_("Phase 2 cycles"),
        N_("Passes that fine-tune it. Left empty: 150, each of up to 20,000 rows."),
        ge=0,
        le=100_000,
        expert=True,
    )
    decay: Literal["linear", "exponential"] = setting(
        "linear",
        N_("η decay"),
        N_("How η falls within a phase."),
        labels={"linear": N_("Linear"), "exponential": N_("Exponential")},
        expert=True,
    )
    seed: int = setting(
        1234567, N_("Seed"), N_("The same seed gives the same map."), ge=0, expert=True
    )


class KohonenSettings(InputSettings, SampleSettings, _OwnSettings):
    pass


class Kohonen(UnsupervisedNode[KohonenSettings]):
    type_id = "kohonen"
    title = N_("Kohonen")
    help = N_("Lay the rows out on a grid, with similar rows close together.")
    settings_type = KohonenSettings

    def added_fields(self, settings: KohonenSettings, outline: State | None) -> list[Field]:
        width, height = outline["grid"] if outline else (settings.width, settings.height)
        if width * height < 2:
            raise StreamError(_("A map needs at least two units. Make it wider or higher."))
        return [
            Field(f"$KX-{settings.name}", "integer", "ordered_set", values=(*range(width),)),
            Field(f"$KY-{settings.name}", "integer", "ordered_set", values=(*range(height),)),
            Field(f"$KXY-{settings.name}", "string", "set", values=_unit_names(width, height)),
        ]

    def train(
        self, settings: KohonenSettings, units: np.ndarray, inputs: Encoder, context: Context
    ) -> Learned:
        from ponkan.nodes.algorithms.linear.row_space import RowSpace
        from ponkan.nodes.algorithms.neural.hyperparameters import MOST_WEIGHTS, given
        from ponkan.nodes.algorithms.neural.kohonen import (
            Map,
            Phase,
            schedule,
            starting_map,
            train_map,
        )

        if settings.width * settings.height * inputs.size > MOST_WEIGHTS:
            raise StreamError(
                _(
                    "The map would have more than {limit} weights. Make it smaller.",
                    limit=MOST_WEIGHTS,
                )
            )
        asked = settings.phase1_cycles, settings.phase2_cycles
        first, second = map(given, asked, _CYCLES)
        early, late = (_ROWS_IN_A_CYCLE if cycles is None else len(units) for cycles in asked)
        sizes = [early] * first + [late] * second
        steps = schedule(
            Phase(settings.phase1_radius, settings.phase1_eta, first),
            Phase(settings.phase2_radius, settings.phase2_eta, second),
            exponential=settings.decay == "exponential",
        )
        random = np.random.default_rng(settings.seed)
        context.progress(None, _("Preparing to train"))
        space = RowSpace(units, context.check) if RowSpace.pays(units) else None
        records, watch = space.features() if space else units, _Watch(context, len(steps))
        start = starting_map(records, settings.width, settings.height, random)
        trained, distances = train_map(records, start, steps, random, watch, sizes)
        if space:
            trained = Map(trained.width, np.ascontiguousarray(space.points(trained.weights.T).T))
        if len(distances) < len(steps):
            context.warn(N_("Training was stopped by hand, so the model may not be at its best."))

        winners = training_scores(lambda rows: trained.winners(rows.astype(float)), units, context)
        model: State = {
            "weights": trained.weights,
            "counts": np.bincount(winners, minlength=settings.width * settings.height),
            "distances": np.array(distances),
        }
        if min(sizes) < len(units):
            model["drawn"] = _ROWS_IN_A_CYCLE
        return Learned({"grid": [settings.width, settings.height]}, model)

    def scorer(self, learned: Learned) -> Scorer:
        from ponkan.nodes.algorithms.neural.kohonen import Map

        return Map(learned.outline["grid"][0], learned.model["weights"]).winners

    def columns(
        self, settings: KohonenSettings, outline: State, scores: np.ndarray
    ) -> list[pd.Series]:
        width, height = outline["grid"]
        y, x = np.divmod(scores.astype(np.int64), width)
        names = pd.array(_unit_names(width, height), dtype="str")
        return [pd.Series(each, copy=False) for each in (x, y, names.take(x * height + y))]

    def summary(self, state: State) -> list[Block]:
        return _summary(state)


def _unit_names(width: int, height: int) -> tuple[str, ...]:
    return tuple(f"X={x}, Y={y}" for x in range(width) for y in range(height))


class _Watch:
    """Passes on progress and the curve a few times a second, and asks whether to stop."""

    def __init__(self, context: Context, cycles: int) -> None:
        self._context, self._cycles = context, cycles
        self._sent, self._due = 0, 0.0

    def __call__(self, distances: list[float]) -> bool:
        if time.monotonic() < self._due:
            return False
        done, self._due = len(distances), time.monotonic() + _WATCH_SECONDS
        fresh = [(at + 1.0, distances[at]) for at in range(self._sent, done)]
        self._sent = done
        text = _("Cycle {cycle}", cycle=done + 1)
        self._context.progress(done / self._cycles, text, {_CURVE: fresh})
        return self._context.enough()


def _summary(state: State) -> list[Block]:
    from ponkan.nodes.algorithms.neural.kohonen import Map

    model, (width, height) = state["model"], state["outline"]["grid"]
    counts, distances = model["counts"], model["distances"].tolist()
    y, x = (axis.tolist() for axis in np.divmod(np.arange(len(counts)), width))

    def heat(title: str, values: np.ndarray, name: str) -> Chart:
        return Chart([Series("heat", x, y, name, z=values.tolist())], title, "X", "Y")

    verdict = _(
        "{rows:row|rows} fall on {used} of the {width} × {height} units.",
        rows=state["rows"],
        used=int(np.count_nonzero(counts)),
        width=width,
        height=height,
    )
    borders = _(
        "The U-matrix gives each unit's mean distance from its neighbours. Light areas are "
        "clusters, and dark ridges divide them."
    )
    profiles = _(
        "A unit's weights, in each field's own terms: the kind of row that it stands for. A flag "
        "or set shows the nearest value."
    )
    inputs = Encoder.from_state(state["inputs"])
    fields = list(zip(inputs, inputs.spans, strict=True))
    if len(fields) > _MOST_FIELDS:
        variation = np.add.reduceat(model["weights"].var(axis=1), [s.start for s in inputs.spans])
        fields = [fields[at] for at in np.argsort(-variation, kind="stable")[:_MOST_FIELDS]]
        text = N_("Of {count} inputs, the {most} that vary most across the map are shown.")
        profiles += " " + _(text, count=len(variation), most=_MOST_FIELDS)
    columns = [x, y, counts.tolist()]
    columns += [_in_own_terms(coder, model["weights"][span]) for coder, span in fields]
    rows = sorted(zip(*columns, strict=True), key=lambda row: row[:2])
    headings = ["X", "Y", _("Rows"), *(coder.name for coder, _span in fields)]
    curve = Series("line", list(range(1, len(distances) + 1)), distances)
    training: list[Block] = [Chart([curve], _(_CURVE), _("Cycle"), _("Distance"))]
    if drawn := model.get("drawn"):
        text = N_(
            "Where the number of cycles was left empty, each presented {count} rows, drawn afresh "
            "at random."
        )
        training.append(Text(_(text, count=drawn), "aside"))
    return [
        Text(verdict, "verdict"),
        heat(_("Training rows on each unit"), counts, _("Rows")),
        heat(_("U-matrix"), Map(width, model["weights"]).u_matrix(), _("Distance")),
        Text(borders, "aside"),
        Section(_("Unit profiles"), [Text(profiles, "aside"), Table(headings, rows)]),
        Section(_("Training"), training, folded=True),
    ]


def _in_own_terms(coder: Coder, weights: np.ndarray) -> list[Cell]:
    """For each column of coded `weights`, the field's number or its nearest value."""
    from ponkan.nodes.algorithms.neural.network import squared_distances

    if coder.is_number:
        return [number_cell(coder, weight) for weight in weights[0]]
    nearest = squared_distances(coder.codes, weights).argmin(axis=0)
    return [coder.value_names[place] for place in nearest]
