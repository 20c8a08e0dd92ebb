"""An imported model in parts.

Its `steps` work out the `derived` fields. The `members` are imported models, the `gates` hold a
tree for each that lets in the rows which it answers for, and PMML's `method` joins their answers.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ponkan.nodes.algorithms.coding.coders import Coder
from ponkan.nodes.algorithms.coding.encoder import Encoder
from ponkan.nodes.algorithms.trees.tree import Tree, columns_of
from ponkan.nodes.interchange.importing.computing import computed
from ponkan.nodes.interchange.importing.imported import (
    ImportedModel,
    admitted,
    provenance,
    refused,
    settled,
    without_learned_costs,
)
from ponkan.nodes.interchange.pmml_types import TICKS_IN_A_DAY
from ponkan.nodes.modeling.supervised import Answers, Estimate, Predictor, ScoringSettings
from ponkan.nodes.modeling.trained import coded
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.engine.registry import imported_kind
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.node import State
from ponkan.streams.reports.blocks import Block, Section, Text
from ponkan.streams.reports.report import Report
from ponkan.streams.rows import with_added
from ponkan.streams.schema import Field, Schema
from ponkan.streams.tally import Oddities
from ponkan.streams.values import as_numbers, nulled, plain, storage_of, typed

_MOST_MEMBERS_SHOWN = 10
_CELLS_AT_ONCE = 8_000_000
_METHODS = {
    "selectfirst": N_("The first model that applies to a row answers."),
    "average": N_("A row gets the weighted mean of the answers."),
    "sum": N_("A row gets the sum of the answers."),
    "median": N_("A row gets the weighted median of the answers."),
    "max": N_("The model that is surest answers."),
    "majorityvote": N_("Each model votes, and the confidence is a class's share of the votes."),
    "confidencevote": N_("Each model's vote weighs as much as its confidence."),
}


class ImportedComposite(ImportedModel):
    type_id = "imported_composite"
    title = N_("Imported model")
    letter = "R"

    def apply(
        self, settings: ScoringSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> pd.DataFrame:
        """From the values themselves, since a formula may read a text that no coder lists."""
        data, model, [target] = inputs[0], state["model"], Encoder.from_state(state["targets"])
        frame = pd.DataFrame({c["name"]: data.valid(c["name"]) for c in model["inputs"]})
        frame = frame.reindex(range(len(data)))
        answers = Answers(target, len(data), without_learned_costs(settings), state)
        width = len(model["steps"]) + len(model["members"]) * (3 + len(target.values))
        size = 1 + _CELLS_AT_ONCE // width
        for start in range(0, len(data), size):
            context.progress(start / len(data), _("Scoring"))
            rows = slice(start, start + size)
            answers.put(rows, _estimate(model, target, frame[rows].reset_index(drop=True)))
        answers.clamp()
        if count := int(answers.is_void.sum()):
            text = N_(
                "The imported model gives no prediction for {count:row|rows}, where a value is "
                "missing or is not one that it accepts."
            )
            context.warn(text, count=count)
        return with_added(data, self.configure(settings, [data.schema], state), answers.columns())

    def predictor(self, model: State, targets: Encoder) -> Predictor:
        [target], coders = targets, Encoder.from_state(model["inputs"])

        def predict(units: np.ndarray) -> list[Estimate]:
            frame = pd.DataFrame(index=range(len(units)))
            for coder, own in zip(coders, units.T, strict=True):
                known = np.nan_to_num(own)
                values = (
                    coder.numbers(known) if coder.is_number else coder.classes(known.astype(int))
                )
                frame[coder.name] = nulled(values, np.isnan(own))
            return [_estimate(model, target, frame)]

        return predict

    def summary(self, state: State) -> list[Block]:
        model, members = state["model"], state["model"]["members"]
        told = provenance(state)
        if derived := [name for name, _step in model["derived"]]:
            text = _("It first works these out, by the file's formulas: {fields}.", fields=derived)
            told.append(Text(text))
        shown = [_kind(member).summary(member) for member in members[:_MOST_MEMBERS_SHOWN]]
        if len(members) == 1 and "titles" not in model:
            return [shown[0][0], *told, *shown[0][1:]]
        target = state["targets"][0]["name"]
        verdict = _("{count} imported models predict {target}.", count=len(members), target=target)
        blocks = [Text(verdict, "verdict"), *told, Text(_(_METHODS[_method(model)]), "aside")]
        for at, own in enumerate(shown):
            title = model["titles"][at] if "titles" in model else _("Model {number}", number=at + 1)
            blocks.append(Section(title, own, folded=at > 0))
        return blocks

    def describe(self, settings: ScoringSettings, state: State) -> Report:
        first, *others = state["model"]["members"]
        data = {} if others else _kind(first).describe(settings, first).data
        data = {**data, **{key: state[key] for key in ("inputs", "targets")}}
        return Report(_(self.title), self.summary(state), data)


def _kind(member: State) -> ImportedModel:
    kind = imported_kind(member)
    assert isinstance(kind, ImportedModel)
    return kind


def _method(model: State) -> str:
    """Whether it weighs shows in the weights."""
    return str(model["method"]).removeprefix("weighted").lower()


def _estimate(model: State, target: Coder, frame: pd.DataFrame) -> Estimate:
    frame, void = _prepared(model, frame)
    gates = _let_in(model["gates"], frame)
    shape = len(gates), len(frame)
    values, chosen = np.zeros((*shape, len(target.values) or 1)), np.zeros(shape, np.intp)
    if _method(model) == "selectfirst":
        gates &= gates.cumsum(axis=0) == 1
    for at, member in enumerate(model["members"]):
        if not len(rows := np.flatnonzero(gates[at])):
            continue
        [own] = Encoder.from_state(member["targets"])
        said = _said(member, own, frame.take(rows).reset_index(drop=True))
        void[rows] |= said.is_void
        if target.is_number:
            numbers = said.values.clip(*own.limits) if own.limits else said.values
            numbers = numbers * own.scale + own.offset
            numbers = np.rint(numbers) if own.storage == "integer" else numbers
            values[at, rows, 0] = numbers * TICKS_IN_A_DAY.get(own.storage, 1)
        else:
            places = np.array([target.values.index(value) for value in own.values])
            values[at, rows[:, None], places] = said.values
            chosen[at, rows] = places[said.chosen]
    weights = gates * np.array(model["weights"])[:, None]
    with np.errstate(all="ignore"):
        joined = _joined(_method(model), values, chosen, weights)
    void |= ~gates.any(axis=0) | ~np.isfinite(joined).all(axis=1)
    joined[void] = 0
    if target.is_number:
        return Estimate(joined[:, 0], is_void=void)
    if _method(model) == "selectfirst":
        return Estimate(joined, None, (chosen * gates).sum(axis=0), void)
    return Estimate(joined, None, settled(joined, (values * weights[..., None]).sum(axis=0)), void)


def _prepared(model: State, frame: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """The members' fields, and the rows that are refused."""
    void, columns, treated = np.zeros(len(frame), bool), {}, {}
    for coder, rules in zip(Encoder.from_state(model["inputs"]), model["rules"], strict=True):
        column = frame[coder.name]
        void |= refused(coder, rules, reading := coder.raw(column, Oddities()))
        if coder.is_number:
            numbers = coder.read(column, Oddities())
            numbers = np.where(np.isnan(numbers), coder.fill, numbers)
            treated[coder.name] = nulled(coder.numbers(np.nan_to_num(numbers)), np.isnan(numbers))
            columns[coder.name] = numbers * TICKS_IN_A_DAY.get(coder.storage, 1)
            continue
        codes, found = pd.factorize(column)
        codes[reading < 0 if rules["replaces_unseen"] else reading == -1] = -1
        kinds = (*(plain(value) for value in found.tolist()), rules["replacement"])
        values = pd.Series([None if v is None else typed(v, coder.storage) for v in kinds])
        treated[coder.name] = values.take(codes).reset_index(drop=True)
        is_text = coder.storage == "string"
        plainly = (
            values.fillna("").to_numpy(object) if is_text else as_numbers(values.astype(float))
        )
        columns[coder.name] = plainly[codes]
    results = [np.broadcast_to(each, len(frame)) for each in computed(model["steps"], columns)]
    for name, step in model["derived"]:
        if (result := results[step]).dtype == object:
            treated[name] = nulled(pd.Series(result, dtype="str"), result == "")
        else:
            void |= np.isinf(result)
            treated[name] = pd.Series(result)
    return pd.DataFrame(treated, index=frame.index), void


def _units(part: State, frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The rows as a member or the gates take them, and those that it refuses."""
    schema = Schema(tuple(Field(str(name), storage_of(frame[name])) for name in frame))
    ready, void, _culprits = admitted(Data(frame, schema), part)
    return coded(Encoder.from_state(part["inputs"]), ready), void


def _let_in(gates: State, frame: pd.DataFrame) -> np.ndarray:
    """By member, the rows that it is for."""
    columns = columns_of(_units(gates, frame)[0])
    trees = map(Tree.from_state, gates["model"]["trees"])
    # One that asks nothing needs no compiled code, which takes long to load.
    said = (tree.answers(columns) if len(tree) > 1 else tree.values for tree in trees)
    return np.array([np.broadcast_to(each[:, 0] == 1, len(frame)) for each in said])


def _said(member: State, target: Coder, frame: pd.DataFrame) -> Estimate:
    """A member's estimate, with its classes named and its void rows marked."""
    if "members" in member["model"]:
        said, void = _estimate(member["model"], target, frame), np.zeros(len(frame), bool)
    else:
        units, void = _units(member, frame)
        predict = _kind(member).predictor(member["model"], Encoder.from_state(member["targets"]))
        [said] = predict(units)
    if said.chosen is None and not target.is_number:
        said = replace(said, chosen=said.values.argmax(axis=1))
    return replace(said, is_void=void if said.is_void is None else void | said.is_void)


def _joined(method: str, values: np.ndarray, chosen: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The arguments are by member and row; `values` by class too."""
    if method == "median":
        order = values[..., 0].argsort(axis=0)
        ranked = np.take_along_axis(values[..., 0], order, 0)
        below = np.take_along_axis(weights, order, 0).cumsum(axis=0)
        middles = (past.argmax(axis=0) for past in (below >= below[-1] / 2, below > below[-1] / 2))
        low, high = (ranked[at, np.arange(len(at))] for at in middles)
        return np.asarray((low + high) / 2)[:, None]
    sure = np.take_along_axis(values, chosen[..., None], 2)[..., 0]
    if method == "max":
        weights = weights * (sure == sure.max(axis=0))
    elif method.endswith("vote"):
        weights = weights * sure if method == "confidencevote" else weights
        values = chosen[..., None] == np.arange(values.shape[2])
    total: np.ndarray = (values * weights[..., None]).sum(axis=0)
    return total if method == "sum" else total / weights.sum(axis=0)[:, None]
