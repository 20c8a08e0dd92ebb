"""The models that Modeler trained, and how the imported nodes come to hold them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from ponkan.nodes.algorithms.trees.tree import Tree
from ponkan.nodes.interchange.importing.branching import TO_DEFAULT_CHILD
from ponkan.nodes.interchange.importing.document import read_model
from ponkan.nodes.interchange.importing.elements import parse
from ponkan.nodes.interchange.importing.imported import BROUGHT
from ponkan.nodes.interchange.modeler.saved import Saved, cell
from ponkan.nodes.modeling.supervised import SupervisedNode
from ponkan.streams.context import Note
from ponkan.streams.engine.graph import Graph
from ponkan.streams.engine.plan import Memory, plan
from ponkan.streams.engine.registry import BROUGHT_FROM
from ponkan.streams.engine.state import Fitted
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, Message
from ponkan.streams.node import State
from ponkan.streams.schema import Schema

_PMML = re.compile(rb"(\xef\xbb\xbf)?\s*(<[?!][^>]*>\s*)*<PMML")
_NOT_KEPT = N_("Modeler's trained model is not carried over, so the first run trains another.")
_NOT_KEPT_APART = N_(
    "Modeler's trained model is not carried over. It was trained on other rows, and this node "
    "learns from those that reach it. Replace it with a Nugget of the model that you want."
)
_UNREADABLE = N_("Its trained model cannot be read. {reason}")
_TOOL = "SPSS Modeler"
# A value that it never saw. As it is, it turns none of its field's units on.
_IF_UNSEEN = {"TreeModel": "asMissing", "NeuralNetwork": "asIs", "ClusteringModel": "asIs"}
# The nuggets whose PMML is all that they score with.
_KEPT = (
    *("ApplyC5Rule", "ApplyCartRule", "ApplyChaidRule", "ApplyQuestRule", "ApplyKMeans"),
    *("ApplyLogistic", "ApplyRegression", "LinearRegressionModel", "ApplyNet", "neuralnetmodel"),
    *("ChaidOutputModel", "CartOutputModel", "QuestOutputModel"),
)


@dataclass(frozen=True)
class SavedModel:
    """A nugget, with the modeling node that stands for it."""

    node: str  # its id in the graph
    nugget: Saved
    # Its builder is gone, or learned from other rows than those that reach the nugget.
    is_apart: bool

    @property
    def answers(self) -> list[str]:
        """The fields that Modeler adds: the prediction first, as in `$C-Drug`, `$CC-Drug`."""
        return field_names(self.nugget, "output")

    @cached_property
    def pmml(self) -> list[bytes]:
        """A split model has several, and some have none. One that was edited has each version."""
        return [part for part in self._attached if _PMML.match(part)]

    @property
    def splits(self) -> list[dict[str, Element]]:
        """For each model of a split one, its value of each split field, as PMML would list it."""
        listing = next((part for part in self._attached if b"<SplitGroup" in part), None)
        groups = [] if listing is None else self.nugget.archive.parsed(listing).iter("SplitGroup")
        storages = {
            cell(field, "name"): cell(field, "type/storage")
            for field in self.nugget.element.iter("splitField")
        }

        def listed(field: Element) -> Element:
            name = field.get("name", "")
            kind = "double" if storages.get(name.strip()) in ("integer", "real") else "string"
            own = Element("DataField", name=name, dataType=kind, optype="categorical")
            if field.get("isNull") != "true" and field.get("value"):
                SubElement(own, "Value", value=field.attrib["value"])
            return own

        return [{f.get("name", ""): listed(f) for f in own.iter("SplitField")} for own in groups]

    @cached_property
    def _attached(self) -> list[bytes]:
        """Unpacked when asked for. Raises StreamError if one is damaged or too large."""
        holders = ("pmml", "containerData", "content")
        elements = (each for each in self.nugget.element.iter() if each.tag != "propensityModel")
        attachments = [name for each in elements for name in map(each.get, holders) if name]
        unwrapped = map(self.nugget.archive.unwrapped, dict.fromkeys(attachments))
        return [part.strip() for parts in unwrapped for part in parts]


def field_names(nugget: Saved, role: str) -> list[str]:
    """The model's own fields of a role, `input` or `output`."""
    listed = nugget.element.find(f".//{role}s[{role}]")
    return [] if listed is None else [cell(field, "name") for field in listed]


def targets_of(nugget: Saved) -> list[str]:
    """What a supervised model predicts: `Drug`, where its first answer is `$C-Drug`."""
    return [answer.partition("-")[2] for answer in field_names(nugget, "output")[:1]]


def keep_models(
    graph: Graph, memory: Memory, models: Sequence[SavedModel]
) -> tuple[Graph, list[tuple[str, Message]]]:
    """Have each node hold Modeler's model. Also gives, by node id, why any does not."""
    states, lost = {}, []
    for model in models:
        try:
            state = _state(model, graph)
        except StreamError as error:
            state = None
            lost.append((model.node, Message(_UNREADABLE, {"reason": str(error)})))
        if state is None:
            lost.append((model.node, Message(_NOT_KEPT_APART if model.is_apart else _NOT_KEPT)))
        else:
            states[model.node] = state
    steps, nodes = plan(graph, memory) if states else {}, dict(graph.nodes)
    note = Note("info", Message(BROUGHT, {"tool": _TOOL}))
    for model in (model for model in models if model.node in states):
        id, step = model.node, steps[model.node]
        state = _as_here(states[id], step.inputs[0] if step.inputs else Schema())
        fitted = Fitted.of(state | {"recipe": step.recipe}, (note,))
        memory.fitted[fitted.digest], memory.latest[id] = fitted, fitted.digest
        # The rows that reach a nugget on its own are for scoring, so no change should retrain it.
        pin = {id: fitted.digest} if model.is_apart else {}
        nodes[id] = nodes[id].but(brought=fitted.digest, pin=pin)
    return replace(graph, nodes=nodes), lost


def _state(model: SavedModel, graph: Graph) -> State | None:
    """None for a kind of model that is not read at all."""
    node = graph[model.node]
    is_split = model.nugget.kind.endswith("SplitModel")
    if not ((is_split or model.nugget.kind in _KEPT) and model.pmml):
        return None
    keys = [key for key in model.splits if key]
    if (keys or is_split) and len(keys) != len(model.pmml):
        return None
    state = read_model([*map(_as_scored, model.pmml if keys else model.pmml[-1:])], keys)
    if ("targets" in state) != isinstance(node.kind, SupervisedNode):
        return None
    if isinstance(node.kind, SupervisedNode):
        state["letters"] = _letters(model, graph, node.kind.letter)
        state |= {"learned": None, "has_other_split": not _has_its_split(model)}
    _with_laplace(state)
    return state | {BROUGHT_FROM: _TOOL}


def _with_laplace(state: State) -> None:
    """A tree's confidence is Laplace's, and not the share that its PMML states. Of the
    ensembles, only C5.0's go by their trees' confidences."""
    model = state["model"]
    if model.get("method") in ("selectFirst", "confidenceVote"):
        for member in model["members"]:
            _with_laplace(member)
    elif model.get("form") == "tree" and len(model["trees"]) == 1 and state["targets"][0]["values"]:
        model["trees"] = [_smoothed(Tree.from_state(model["trees"][0])).to_state()]


def _as_scored(content: bytes) -> Element:
    """With what Modeler does where its PMML is silent."""
    root = parse(content[content.index(b"<") :])
    # Trees are used to fill gaps, so every row is answered.
    for tree in root.iter("TreeModel"):
        is_c5 = tree.get("algorithmName") == "C5"
        usual = "returnLastPrediction" if is_c5 else TO_DEFAULT_CHILD
        tree.attrib.setdefault("noTrueChildStrategy", usual)
    for tag, treatment in _IF_UNSEEN.items():
        for field in root.iter("MiningField") if root.find(f".//{tag}") is not None else ():
            field.attrib.setdefault("invalidValueTreatment", treatment)
    # These are the ranges that it met in training, and it scores beyond them.
    for field in root.iter("DataField"):
        field[:] = [part for part in field if part.tag != "Interval"]
    return root


def _parts(state: State) -> Iterator[State]:
    yield state
    if "members" in (model := state["model"]):
        for part in (*model["members"], model["gates"]):
            yield from _parts(part)


def _smoothed(tree: Tree) -> Tree:
    """A branch that no row took has its parent's confidence."""
    values = tree.smoothed().values
    values[tree.rows == 0] = values[tree.parent.clip(0)[tree.rows == 0]]
    return replace(tree, values=values)


def _letters(model: SavedModel, graph: Graph, ours: str) -> list[str]:
    """Modeler's, unless a Filter below makes those out of ours, as it must after training too."""
    below = (graph[each].settings for each in graph.outputs(model.node))
    is_renamed = any(n.startswith(f"${ours}") for own in below for n in getattr(own, "rename", ()))
    theirs = [name.partition("-")[0].strip("$0123456789") for name in model.answers[:2]]
    if is_renamed or not theirs:
        return [ours, "C"]
    return [theirs[0], theirs[-1].removeprefix(theirs[0]) or "C"]


def _has_its_split(model: SavedModel) -> bool:
    """Whether the rows that test here are those that were kept from the model in Modeler."""
    builder = model.nugget.builder
    if builder is None or "false" in (
        s.text("usePartitionedData") for s in (builder, model.nugget)
    ):
        return False
    learned, scored = builder.above(), (model.nugget if model.is_apart else builder).above()
    if not (splits := {node for node in scored if node.kind == "Partition"}):
        return {n for n in scored if not n.inputs} == {n for n in learned if not n.inputs}
    # Only a seeded draw on the same rows in the same order comes out as it did.
    return splits <= learned and all(
        split.is_on("partitionUseRandomSeed")
        and not split.is_on("usePartitionHashColumn")
        and not any(map(_draws_at_random, split.above()))
        for split in splits
    )


def _draws_at_random(node: Saved) -> bool:
    if node.kind == "Sample":
        return node.text("sampleMethod") not in ("firstN", "oneInN")
    return node.kind == "Balance" or (node.kind == "Select" and "random" in node.words)


def _as_here(state: State, schema: Schema) -> State:
    """Ponkan reads names and values without the spaces around them, and has whole classes."""

    def bare(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [*map(bare, value)]
        return value.strip() if isinstance(value, str) else value

    for part in _parts(state):
        model = part["model"]
        for coder in (*part["inputs"], *part.get("targets", ()), *model.get("inputs", ())):
            name, coder["values"] = bare([coder["name"], coder["values"]])
            is_whole = name in schema.names and schema[name].storage == "integer"
            classes = coder["values"] if is_whole and coder["storage"] == "real" else []
            if classes and all(value == int(value) for value in classes):
                coder["storage"], coder["values"] = "integer", [*map(int, classes)]
            coder["name"] = name
        for coder, rules in zip(part["inputs"], model["rules"], strict=True):
            rules["replacement"] = usual = bare(rules.get("replacement"))
            if "" in coder["values"]:  # An empty text was a value there, and is null here.
                rules |= {"other": usual} if usual and rules["replaces_unseen"] else {}
                rules |= {"needed": False, "replacement": "", "replaces_unseen": False}
        model |= {key: bare(model[key]) for key in ("steps", "derived") if key in model}
    return state
