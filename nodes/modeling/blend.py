"""The blend: a weighted mean of several models' numbers or log odds. It stands inside Compare.

Its `model` holds `members`, each with its `type`, `weight`, `version` and whole `state`. Its own
inputs are uncoded, and each member codes them in its own way.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from ponkan.nodes.algorithms.coding.coders import Coder
from ponkan.nodes.algorithms.coding.encoder import Encoder
from ponkan.nodes.algorithms.judging.blending import class_scores
from ponkan.nodes.algorithms.reasons.baseline import Baseline
from ponkan.nodes.algorithms.reasons.sampled import ByTrying
from ponkan.nodes.algorithms.training_data import softmax
from ponkan.nodes.modeling.candidates import candidate, fitted, settings_for
from ponkan.nodes.modeling.explaining import Reasons, reasons_of
from ponkan.nodes.modeling.supervised import Estimate, Predictor, ScoringSettings, SupervisedNode
from ponkan.nodes.modeling.trees.base import as_it_is
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.engine.registry import node_type
from ponkan.streams.engine.state import migrate
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.learned import learned_from
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import Block, Section
from ponkan.streams.reports.report import Report
from ponkan.streams.tally import Oddities

# The blend sees to these for all its members.
_NOT_FOR_MEMBERS = {"target": "", "inputs": (), "choose_cutoff": False, "cutoff": None}


class BlendSettings(ScoringSettings):
    weights: dict[str, float]  # by type id


class Blend(SupervisedNode[BlendSettings]):
    type_id = "blend"
    title = N_("Blend")
    settings_type = BlendSettings
    letter = "X"
    why_no_export = N_(
        "“{node}” is a blend of models, and an export holds one. Score with ponkan score, or "
        "turn off “Blend the best models” (blend) in Compare and run it again."
    )

    def fit(self, settings: BlendSettings, inputs: Sequence[Data], context: Context) -> State:
        members, states, kinds = [], [], [candidate(name) for name in settings.weights]
        for kind, (name, weight) in zip(kinds, settings.weights.items(), strict=True):
            context.progress(None, _("Training {model}", model=_(kind.title)))
            own = settings_for(kind, settings, **_NOT_FOR_MEMBERS)
            states.append(state := fitted(kind, own, inputs[0], context))
            about = {"type": name, "weight": weight, "version": kind.state_version}
            members.append(about | {"state": state | {"learned": None}})  # one record serves
        [target] = _united(states, "targets")[0].values()
        if target.is_number:
            target = replace(target, offset=0.0, scale=1.0, limits=None)
        coders, owners = _united(states, "inputs")
        used = Encoder(tuple(_uncoded(coders[n]) for n in inputs[0].schema.names if n in coders))
        shifts = states[0].get("shifts")
        return {
            "inputs": used.to_state(),
            "targets": [target.to_state()],
            "rows": max(state["rows"] for state in states),
            "learned": learned_from(inputs[0], [target.name], used.names, None),
            "baseline": {name: owners[name]["baseline"][name] for name in used.names},
            "calibrated": any(state["calibrated"] for state in states),
            "remembers_rows": any(kind.remembers_rows for kind in kinds),
            "model": {"members": members, "inputs": used.to_state()},
            **({"shifts": shifts} if shifts else {}),
        }

    def predictor(self, model: State, targets: Encoder) -> Predictor:
        members, [target] = _members(model, targets), targets

        def predict(units: np.ndarray) -> list[Estimate]:
            mean = np.sum([member.weight * member.scores(units) for member in members], axis=0)
            return [Estimate(mean[:, 0] if target.is_number else softmax(mean))]

        return predict

    def own_reasons(self, model: State, targets: Encoder, baseline: Baseline) -> list[Reasons]:
        [target], mean = targets, _MeanOfReasons(_members(model, targets), baseline)
        return [Reasons(target, mean, range(len(target.values)), True, mean.is_slow)]

    def migrate(self, state: State, version: int) -> State:
        def migrated(member: State) -> State:
            kind = node_type(member["type"])
            return member | {"state": migrate(kind, member["state"], member["version"])}

        model = state["model"]
        return {**state, "model": model | {"members": [*map(migrated, model["members"])]}}

    def describe(self, settings: BlendSettings, state: State) -> Report:
        blocks: list[Block] = []
        for member in state["model"]["members"]:
            kind = candidate(member["type"])
            own = kind.describe(kind.settings_type(), member["state"])
            weight = f"{member['weight']:.0%}"
            title = _("{model}, with weight {weight}", model=own.title, weight=weight)
            blocks.append(Section(title, own.blocks, folded=True))
        return Report(_(self.title), blocks, {key: state[key] for key in ("inputs", "targets")})


def _united(states: list[State], key: str) -> tuple[dict[str, Coder], dict[str, State]]:
    """A coder for each field that any member has, and the state that it came from.

    Members that sampled a long table may know different values, or take a range for a flag.
    """
    coders: dict[str, Coder] = {}
    owners = {}
    for state in states:
        for coder in Encoder.from_state(state[key]):
            known = coders.get(coder.name)
            if known is None or (coder.is_number and not known.is_number):
                coders[coder.name], owners[coder.name] = coder, state
            elif not known.is_number:
                values = tuple(dict.fromkeys([*known.values, *coder.values]))
                coders[coder.name] = replace(known, values=values)
    return coders, owners


def _uncoded(coder: Coder) -> Coder:
    if not coder.is_number:
        return as_it_is(replace(coder, scheme="position", table=()))
    plain = as_it_is(replace(coder, fill=0.0 if math.isnan(coder.fill) else coder.fill))
    return plain if coder.middle is None else replace(plain, middle=coder.middle)


def _members(model: State, targets: Encoder) -> list[_Member]:
    inputs = Encoder.from_state(model["inputs"])
    return [_Member(member, inputs, targets.coders[0]) for member in model["members"]]


class _Member:
    """One of the models, which takes the blend's units and answers in terms of its target."""

    def __init__(self, member: State, inputs: Encoder, target: Coder) -> None:
        self.weight, self._state, self._target = member["weight"], member["state"], target
        self._kind, self._count = candidate(member["type"]), len(inputs.coders)
        self._coders, targets = (Encoder.from_state(self._state[k]) for k in ("inputs", "targets"))
        self._predict, [self._own] = self._kind.predictor(self._state["model"], targets), targets
        places = {name: at for at, name in enumerate(inputs.names)}
        self._fields = [places[name] for name in self._coders.names]
        self._readers = [_reader(inputs.coders[places[c.name]], c) for c in self._coders]
        self._classes = [target.values.index(value) for value in self._own.values]

    def scores(self, units: np.ndarray) -> np.ndarray:
        """A column for the number, or for each class."""
        own, step = self._own, self._coders.rows_at_once
        parts = np.split(units, range(step, len(units), step))
        values = np.concatenate(
            [self._predict(self._coded(p))[0].values for p in parts], dtype=float
        )
        if own.is_number:
            held = values.clip(*own.limits) if own.limits else values
            return held[:, None] * own.scale + own.offset
        shares = np.zeros((len(units), len(self._target.values)))
        shares[:, self._classes] = values
        return class_scores(shares)

    @cached_property
    def reasons(self) -> Reasons | None:
        """Its own, if they share out its `scores`."""
        [own] = reasons_of(self._kind, self._state)
        has_all = own.in_log_odds and len(own.classes) == len(self._target.values)
        return own if own.target.is_number or has_all else None

    def explain(self, units: np.ndarray, mix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By its own `reasons`, for the blend's fields and classes."""
        assert self.reasons
        order = [self._classes[at] for at in self.reasons.classes] or [0]
        amounts = np.zeros((len(units), self._count))
        base, amounts[:, self._fields] = self.reasons.mixed(self._coded(units), mix[:, order])
        return base, amounts

    def _coded(self, units: np.ndarray) -> np.ndarray:
        pairs = zip(self._fields, self._readers, strict=True)
        return self._coders.units([read(units[:, at]) for at, read in pairs], len(units))


class _MeanOfReasons:
    """An `Explainer`. The Shapley values of a weighted mean are the weighted mean of its terms'."""

    def __init__(self, members: list[_Member], baseline: Baseline) -> None:
        self._weights = [member.weight for member in members]
        explainers = [
            m.reasons.explainer if m.reasons else ByTrying(m.scores, baseline) for m in members
        ]
        self._ways = [
            m.explain if m.reasons else e for m, e in zip(members, explainers, strict=True)
        ]
        self.rows_at_once = min(explainer.rows_at_once for explainer in explainers)
        self.is_slow = any(not member.reasons or member.reasons.is_slow for member in members)

    def __call__(self, units: np.ndarray, mix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        bases, amounts = zip(*(way(units, mix) for way in self._ways), strict=True)
        return np.average(bases, 0, self._weights), np.average(amounts, 0, self._weights)


def _reader(uncoded: Coder, coder: Coder) -> Callable[[np.ndarray], np.ndarray]:
    """From a field's unit in the blend to what a member's `Coder.raw` would read."""
    if coder.is_number:
        return lambda numbers: numbers
    if uncoded.is_number:
        return lambda numbers: coder.raw(pd.Series(numbers), Oddities())
    places = {value: at for at, value in enumerate(coder.values)}
    table = np.array([*(places.get(value, -1) for value in uncoded.values), -1], np.int32)
    return lambda positions: table[np.nan_to_num(positions, nan=-1).astype(np.intp)]
