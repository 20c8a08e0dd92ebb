"""The Ensemble node: one answer from the answers of the models above it.

Its state lists, for each target, the fields of each member. A member of three or more classes that
adds no probabilities is asked for them, so the state also holds a `copy` of it, which `reads` its
inputs. From the rows it learns only a cut-off, if told to choose one.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from ponkan.nodes.algorithms.coding.coders import Coder
from ponkan.nodes.algorithms.judging.model_names import maker_of
from ponkan.nodes.algorithms.judging.predictions import inputs_of, predicted_fields
from ponkan.nodes.algorithms.judging.probabilities import (
    Rescorer,
    added_probability,
    is_as_confident,
    no_probabilities,
)
from ponkan.nodes.modeling.costs import check_decisions
from ponkan.nodes.modeling.deciding import out_of_fold, with_decisions
from ponkan.nodes.modeling.nugget import Nugget, NuggetSettings, nugget_settings
from ponkan.nodes.modeling.supervised import Answers, AnswerSettings, Estimate, answer_fields
from ponkan.nodes.modeling.training_set import require_inputs
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.dataflow import Dataflow, Operation
from ponkan.streams.engine.lineage import joined
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.node import Node, State
from ponkan.streams.reports.blocks import Block, Cell, Table, Text
from ponkan.streams.reports.report import Report
from ponkan.streams.rows import with_added
from ponkan.streams.schema import Field, Lineage, Schema
from ponkan.streams.settings import Affects, Settings, setting
from ponkan.streams.tally import Oddities
from ponkan.streams.values import as_numbers, nulled, shown

_OWN_FIELD = re.compile(r"\$X[FSR]\d*-")
_TIE_BREAK = 1e-9
_ROWS_CHECKED = 1000
_BY_PROBABILITY = ("average", "highest")
_METHODS = {
    "average": N_("Average of the probabilities"),
    "voting": N_("Voting"),
    "weighted": N_("Voting, weighted by confidence"),
    "highest": N_("The most confident model"),
}


class _OwnSettings(Settings):
    models: tuple[str, ...] = setting(
        (),
        N_("Models"),
        N_("The predicted fields to combine. Empty takes those of all the models above."),
        editor="fields",
        accepts=lambda field: field.is_predicted,
    )
    method: Literal["average", "voting", "weighted", "highest"] = setting(
        "average",
        N_("Combine classes by"),
        N_("Predicted numbers are always averaged."),
        labels=_METHODS,
        affects="output",
    )


class EnsembleSettings(AnswerSettings, _OwnSettings):
    def key(self, *affects: Affects) -> dict[str, Any]:
        """A chosen cut-off suits only the method that it was chosen with."""
        is_keyed = "learning" in affects and self.choose_cutoff
        return super().key(*affects) | ({"method": self.method} if is_keyed else {})


class Ensemble(Node[EnsembleSettings]):
    type_id = "ensemble"
    title = N_("Ensemble")
    help = N_("Let the models above vote, or average their answers.")
    category = "modeling"
    settings_type = EnsembleSettings

    def row_by_row(self, settings: EnsembleSettings) -> bool:
        return True

    def dataflow(
        self, settings: EnsembleSettings, inputs: Sequence[Schema], state: State | None
    ) -> Dataflow:
        teams = state["teams"] if state else []
        return Dataflow([Operation(_read(teams))], targets=[team["target"] for team in teams])

    def configure(
        self, settings: EnsembleSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        schema = inputs[0]
        teams = state["teams"] if state else _teams(settings, schema)
        require_inputs(_read(teams), schema)
        if not teams or not all(name in schema for name in _read(teams)):
            return schema
        members = [schema[member["predicted"]] for team in teams for member in team["members"]]
        about: State = {
            key: any(getattr(member.prediction, key, False) for member in members)
            for key in ("remembers_rows", "kept")
        }
        if any(getattr(m.prediction, "brought_counts", None) is not None for m in members):
            about["brought_counts"] = ()
        about["inputs"] = inputs_of(members, schema)
        scales = {member["scale"] for team in teams for member in team["members"]}
        is_calibrated = settings.method == "average" and scales <= {"probability", None}
        targets = [_target(team, schema) for team in teams]
        letter = {0: "XR", 2: "XF"}.get(len(targets[0].values), "XS")  # as in Modeler
        if state:
            check_decisions(settings, state, targets)
        decided = _decided(settings, state) | {"calibrated": is_calibrated} if state else None
        added = answer_fields(letter, settings, schema, targets, decided, about)
        lineage = _lineage([schema[name] for name in _answers(teams)], schema)
        is_known = bool(state) or not settings.probabilities
        schema = schema.with_fields(field.but(lineage=lineage) for field in added)
        return schema.but(complete=schema.complete and is_known)

    def fit(self, settings: EnsembleSettings, inputs: Sequence[Data], context: Context) -> State:
        data, teams = inputs[0], _teams(settings, inputs[0].schema)
        for team in (team for team in teams if len(team["classes"]) > 2):
            for member in (member for member in team["members"] if not member["shares"]):
                member |= _copy(data.schema[member["predicted"]], member, data, context)
        flags = [_target(team, data.schema) for team in teams if len(team["classes"]) == 2]
        if not (flags and settings.choose_cutoff):
            return {"teams": teams}
        return {
            "teams": teams,
            "out_of_fold": out_of_fold(self, settings, data, flags[0], context, True),
        }

    def apply(
        self, settings: EnsembleSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> pd.DataFrame:
        data, columns = inputs[0], list[pd.Series]()
        for team in state["teams"]:
            context.check()
            target = _target(team, data.schema)
            coder = _coder(target)
            values, is_answered = (
                _mean(team, data)
                if coder.is_number
                else _votes(team, coder, data, settings.method, context)
            )
            answers = Answers(coder, len(data), settings, _decided(settings, state))
            answers.put(slice(None), Estimate(values))
            columns += [nulled(pd.Series(own), ~is_answered) for own in answers.columns()]
        return with_added(data, self.configure(settings, [data.schema], state), columns)

    def describe(self, settings: EnsembleSettings, state: State) -> Report:
        blocks: list[Block] = []
        for team in state["teams"]:
            verdict = _(
                "{target} is predicted by {count} models together. Method: {method}.",
                target=team["target"],
                count=len(team["members"]),
                method=_(_METHODS[settings.method]) if team["classes"] else _("Mean"),
            )
            rows: list[list[Cell]] = [
                [member["predicted"], ", ".join(_read([{"members": [member]}])[1:])]
                for member in team["members"]
            ]
            blocks += [Text(verdict, "verdict"), Table([_("Model"), _("Also read")], rows)]
        members = {t["target"]: [m["predicted"] for m in t["members"]] for t in state["teams"]}
        report = Report(_(self.title), blocks, {"members": members})
        fields = (Field(t["target"], t["storage"], values=(*t["classes"],)) for t in state["teams"])
        targets = list(map(_coder, fields))
        return with_decisions(report, settings, _decided(settings, state), targets)


def _teams(settings: EnsembleSettings, schema: Schema) -> list[State]:
    """For each target that several models predict: its classes, and the members' fields."""
    for name in settings.models:
        if not schema[name].is_predicted and name in schema:
            raise StreamError(_("“{field}” is not a model's predicted field.", field=name))
    beside = defaultdict(list)
    for field in schema:
        if field.prediction and not field.is_predicted:
            beside[field.prediction.predicted].append((field.name, field.prediction))

    def member(field: Field) -> State:
        confidences = [(n, p.scale) for n, p in beside[field.name] if p.kind == "confidence"]
        confidence, scale = confidences[0] if confidences else (None, None)
        shares = {shown(p.value): n for n, p in beside[field.name] if p.kind == "probability"}
        return {"predicted": field.name, "confidence": confidence, "scale": scale, "shares": shares}

    def is_chosen(field: Field) -> bool:
        if settings.models:
            return field.name in settings.models
        return not _OWN_FIELD.match(field.first_name)

    teams = []
    for group in predicted_fields(schema):
        if len(fields := list(filter(is_chosen, group))) > 1 and fields[0].prediction:
            classes = {shown(v): v for f in fields if f.is_categorical for v in f.values}
            members = list(map(member, fields))
            target = fields[0].prediction.target
            team = {"target": target, "classes": [*classes.values()], "members": members}
            teams.append(team | {"storage": fields[0].storage, "shift": _shift(fields, classes)})
    # A model that is not trained yet may not know whether it will predict classes or numbers.
    if not teams and schema.complete:
        raise StreamError(
            _("An ensemble needs two models of one target. Link them one after another above it.")
        )
    return teams


def _shift(members: list[Field], classes: Iterable[str]) -> list[float]:
    """The geometric mean of the members' own: see `Decision.shift`."""
    made = [field.prediction for field in members if field.prediction]
    own = [dict(zip(map(shown, p.classes), p.decision.shift, strict=False)) for p in made]
    products = (math.prod(each.get(value, 1) for each in own) for value in classes)
    return [product ** (1 / len(own)) for product in products] if any(own) else []


def _decided(settings: EnsembleSettings, state: State) -> State:
    """As `decision_of` reads it. Shares of votes are no odds that balancing has moved."""
    teams = state["teams"] if settings.method in _BY_PROBABILITY else ()
    return {**state, "shifts": {team["target"]: team["shift"] for team in teams}}


def _copy(field: Field, member: State, data: Data, context: Context) -> State:
    """Of a member's model, if on these fields it gives the answers that the rows came with."""
    if not (above := context.upstream) or not (maker := maker_of(field, above)):
        return {}
    node, step = above.graph[maker], above.steps[maker]
    try:
        copy = nugget_settings(node, step) if step.fitted else node.settings.model_dump(mode="json")
        reads = sorted(step.dataflow(node.kind).reads)
        found, rows = {"copy": copy, "reads": reads}, data.sample(_ROWS_CHECKED)
        scored, predicted = _asked(member | found, field, rows, context)
    except StreamError:
        return {}
    is_same = scored.column(predicted).equals(rows.column(field.name))
    return found if is_same and is_as_confident(scored, predicted, rows, field.name) else {}


def _asked(member: State, field: Field, data: Data, context: Context) -> tuple[Data, str]:
    """The rows as a member's copy scores them, with probabilities; and its predicted field."""
    if field.name not in context.memo:  # once, and not for every chunk
        settings = NuggetSettings.parse(member["copy"])
        context.memo[field.name] = Rescorer(Nugget(), settings, {}, member["reads"], context)
    require_inputs(member["reads"], data.schema)
    return context.memo[field.name](data, field)


def _read(teams: list[State]) -> list[str]:
    inputs = (name for team in teams for own in team["members"] for name in own.get("reads", ()))
    return list(dict.fromkeys([*_answers(teams), *inputs]))


def _answers(teams: list[State]) -> list[str]:
    members = (member for team in teams for member in team["members"])
    names = (n for m in members for n in (m["predicted"], m["confidence"], *m["shares"].values()))
    return [name for name in names if name]


def _target(team: State, schema: Schema) -> Field:
    first, classes = schema[team["members"][0]["predicted"]], tuple(team["classes"])
    if len(classes) > 2:
        first = first.but(measurement="set", true_value=None)
    return first.but(name=team["target"], values=classes)


def _coder(target: Field) -> Coder:
    if target.values:
        return Coder(target.name, target.storage, "set", "indicator", 0, target.values)
    return Coder(target.name, target.storage, "range", "continuous", 0)


def _lineage(fields: list[Field], schema: Schema) -> Lineage:
    """It has learned from every row that any member has."""
    used = joined([field.lineage for field in fields])
    # With no partition, rows count as a test only if every model knows its own; an imported
    # one does not.
    is_unknown = not (schema.partition or all(field.lineage.learned for field in fields))
    return Lineage(summarises=used.summarises, learned=(*used.learned, *[None] * is_unknown))


def _mean(team: State, data: Data) -> tuple[np.ndarray, np.ndarray]:
    """Of the members that answer; and whether any does."""
    numbers = np.array([as_numbers(data.column(each["predicted"])) for each in team["members"]])
    counts = np.isfinite(numbers).sum(axis=0)
    return np.where(np.isfinite(numbers), numbers, 0).sum(axis=0) / counts.clip(1), counts > 0


def _votes(
    team: State, coder: Coder, data: Data, method: str, context: Context
) -> tuple[np.ndarray, np.ndarray]:
    """Each class's share of the votes, a row for each record; and whether any member answers."""
    votes, average = np.zeros((2, len(coder.values), len(data)))
    surest = np.zeros(len(data))
    for member in team["members"]:
        chosen = coder.raw(data.column(member["predicted"]), Oddities())
        is_chosen = chosen == np.arange(len(coder.values))[:, None]
        if (
            len(coder.values) > 2
            and method in _BY_PROBABILITY
            and not (member["shares"] or "copy" in member)
        ):
            raise no_probabilities(member["predicted"])
        shares = _shares(member, coder, is_chosen, data, context) * (chosen >= 0)
        average += shares
        if method == "highest":
            confidence = (shares * is_chosen).sum(axis=0)
            np.copyto(votes, shares, where=confidence > surest)
            surest = np.maximum(surest, confidence)
        elif method != "average":
            votes += is_chosen * shares if method == "weighted" else is_chosen
    votes += average * _TIE_BREAK  # alone, that is the average
    totals = votes.sum(axis=0)
    return (votes / np.where(totals, totals, 1)).T, totals > 0


def _shares(
    member: State, coder: Coder, is_chosen: np.ndarray, data: Data, context: Context
) -> np.ndarray:
    """A member's probabilities by class and row, as far as they can be known."""
    field = data.schema[member["predicted"]]
    if member["shares"] or "copy" in member:
        scored, name = (
            (data, field.name) if member["shares"] else _asked(member, field, data, context)
        )
        found = (added_probability(scored, name, value) for value in coder.values)
        return np.nan_to_num([np.zeros(len(data)) if own is None else own for own in found])
    classes, sure = len(coder.values), np.ones(len(data))
    if member["confidence"]:
        sure = np.nan_to_num(as_numbers(data.column(member["confidence"])), nan=1)
    # Of more than two classes, only the chosen one's is known well enough to count.
    return field.decision.probability(sure, is_chosen, classes) * (is_chosen | (classes == 2))
