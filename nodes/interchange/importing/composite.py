"""A model in parts: fields that are worked out first, and members whose answers are joined."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from xml.etree.ElementTree import Element, SubElement

from ponkan.nodes.algorithms.coding.coders import Coder
from ponkan.nodes.algorithms.trees.tree import Tree
from ponkan.nodes.interchange.importing.branching import Branching, Gate
from ponkan.nodes.interchange.importing.elements import (
    EXPRESSIONS,
    MODELS,
    PREDICATES,
    invalid,
    number,
    only,
    referred_to,
    refuse,
    target_names,
    text,
    unsupported,
)
from ponkan.nodes.interchange.importing.expressions import Program
from ponkan.nodes.interchange.importing.fields import Fields
from ponkan.nodes.interchange.importing.predicates import Predicates, as_asked
from ponkan.streams.node import State

Reader = Callable[[Element, Element], State]  # of a model, with its document's dictionaries
_OF_NUMBERS = ("sum", "weightedSum", "median", "weightedMedian")
_OF_CLASSES = ("majorityVote", "weightedMajorityVote", "max", "confidenceVote")


def read_composite(model: Element, fields: Fields, read: Reader) -> State | None:
    """The members see each derived field as a data field. Those of the target stay as they are.

    None if there is nothing to take apart, or it has not just one target.
    """
    if len(target_names(model)) != 1:
        return None
    name, _ending = fields.target(model)
    _name_neural_inputs(model, fields)
    of_target = [field for field in fields.derived.values() if name in referred_to(field)]
    derived = [field for field in fields.derived.values() if field not in of_target]
    if not derived and model.tag != "MiningModel":
        return None
    given = [*fields.data.values(), *map(_as_given, derived)]
    root = _document(given)
    SubElement(root, "TransformationDictionary").extend([*fields.functions.values(), *of_target])
    whole = model
    if model.tag != "MiningModel":
        whole = _whole(model, "selectFirst", [(Element("True"), _stripped(model))])
    members = []
    for segment in only(whole, "Segmentation").findall("Segment"):
        inner = only(segment, *MODELS)
        if inner.get("functionName") != model.get("functionName"):
            refuse(inner, "functionName")
        _list_fields(only(inner, "MiningSchema"), given, [name])
        members.append(read(root, inner))
    return _joined(whole, fields, members)


def read_splits(
    roots: Sequence[Element], keys: Sequence[Mapping[str, Element]], read: Reader
) -> State:
    """Each document is for the rows that have its key: by field, a <DataField> with a <Value>."""
    models = [only(root, *MODELS) for root in roots]
    members = [read(root, model) for root, model in zip(roots, models, strict=True)]
    merged: dict[str, Element] = {}
    listed = [field for root in roots for field in root.iterfind("DataDictionary/DataField")]
    for field in (*listed, *(field for key in keys for field in key.values())):
        own = merged.setdefault(text(field, "name"), Element("DataField", field.attrib))
        own.extend(field.findall("Value"))
    segments = []
    for key, model in zip(keys, models, strict=True):
        test = Element("CompoundPredicate", booleanOperator="and")
        for name, field in key.items():
            values = [value.attrib for value in field]
            asked = values[0] | {"operator": "equal"} if values else {"operator": "isMissing"}
            SubElement(test, "SimplePredicate", asked, field=name)
        segments.append((test, model))
    root, whole = _document(merged.values()), _whole(models[0], "selectFirst", segments)
    _list_fields(SubElement(whole, "MiningSchema"), merged.values(), target_names(models[0]))
    state = _joined(whole, Fields(root, whole), members)
    state["model"]["titles"] = [
        ", ".join(f"{name} = {f[0].get('value') if len(f) else '—'}" for name, f in key.items())
        for key in keys
    ]
    return state | {"rows": sum(member["rows"] for member in members)}


def _document(given: Iterable[Element]) -> Element:
    """One with these data fields, and no model."""
    root = Element("PMML")
    SubElement(root, "DataDictionary").extend(given)
    return root


def _list_fields(schema: Element, given: Iterable[Element], targets: Sequence[str] = ()) -> None:
    """Add the data fields that a mining schema lacks, to be taken as they are."""
    listed = {field.get("name") for field in schema}
    for name in (name for field in given if (name := text(field, "name")) not in listed):
        role = "target" if name in targets else "active"
        SubElement(schema, "MiningField", name=name, usageType=role, invalidValueTreatment="asIs")


def _gates(segments: Sequence[Element], fields: Fields) -> State:
    """Each segment's predicate as a tree, which gives 1 for the rows that meet it."""
    given, model = [*fields.data.values(), *map(_as_given, fields.derived.values())], Element("")
    _list_fields(SubElement(model, "MiningSchema"), given)
    model.extend(only(segment, *PREDICATES) for segment in segments)
    predicates = Predicates(model, Fields(_document(given), model))
    branching, trees = Branching(predicates), []
    for segment in segments:
        spots = branching.spots(Gate(predicates.of(segment), Element("Node"), "outside"), model)
        trees.append(Tree.of([spot.split for spot in spots], 1))
        trees[-1].values[:, 0] = [spot.ending == "own" for spot in spots]
    return {
        "inputs": [coder.to_state() for coder in predicates.coders],
        "model": {"rules": predicates.rules, "trees": [tree.to_state() for tree in trees]},
    }


def _name_neural_inputs(model: Element, fields: Fields) -> None:
    """Makes derived fields of the formulas that they hold."""
    for neuron in model.findall("NeuralInputs/NeuralInput"):
        own = only(neuron, "DerivedField")
        if only(own, *EXPRESSIONS).keys() != ["field"] or own.find("FieldRef") is None:
            name = f"input {text(neuron, 'id')}"
            while name in fields.data or name in fields.derived:
                name += "′"
            own.attrib |= {"name": name, "optype": "continuous", "dataType": "double"}
            fields.derived[name], neuron[:] = own, [Element("DerivedField")]
            SubElement(neuron[0], "FieldRef", field=name)


def _as_given(derived: Element) -> Element:
    field = Element("DataField", derived.attrib)
    field.extend(derived.findall("Value"))
    return field


def _stripped(model: Element) -> Element:
    """Without what the whole does before it: the treatment of inputs, and derived fields."""
    inner = copy(model)
    inner[:] = [part for part in model if part.tag not in ("MiningSchema", "LocalTransformations")]
    schema = SubElement(inner, "MiningSchema")
    for field in model.findall("MiningSchema/MiningField"):
        SubElement(schema, field.tag, field.attrib).attrib.pop("missingValueReplacement", None)
    return inner


def _whole(like: Element, method: str, segments: list[tuple[Element, Element]]) -> Element:
    whole = Element("MiningModel", functionName=text(like, "functionName"))
    holder = SubElement(whole, "Segmentation", multipleModelMethod=method)
    for parts in segments:
        SubElement(holder, "Segment").extend(parts)
    return whole


def _joined(whole: Element, fields: Fields, members: list[State]) -> State:
    holder, program = only(whole, "Segmentation"), Program(fields)
    segments, method = holder.findall("Segment"), text(holder, "multipleModelMethod")
    if not members:
        invalid(Element("Segment"), "id")
    target = _target(whole, fields, members)
    if method in (_OF_CLASSES if target.is_number else _OF_NUMBERS):
        refuse(holder, "multipleModelMethod")
    gates, known = _gates(segments, fields), dict[str, list[str]]()
    for part in (*members, gates):
        for coder, rules in zip(part["inputs"], part["model"]["rules"], strict=True):
            named = (value for value in coder["values"] if value != rules.get("other"))
            known.setdefault(coder["name"], []).extend(named)
    places = {name: program.field(Element("FieldRef", field=name)) for name in known}
    coded = []
    for name in program.reads:
        words = [*known.get(name, ()), *program.compared_with(name)]
        words = words if fields.storage(name) == "string" else []
        coded.append(
            as_asked(fields, name, [Element("Value", value=word) for word in dict.fromkeys(words)])
        )
    is_weighed = method.startswith("weighted")
    return {
        "kind": "imported_composite",
        "inputs": [coder.to_state() for coder, _rules in coded],
        "targets": [target.to_state()],
        "rows": members[0]["rows"] if len(members) == 1 else 0,
        "calibrated": method not in _OF_CLASSES and all(own["calibrated"] for own in members),
        "letters": members[0].get("letters")
        or ["N" if members[0]["kind"] == "imported_net" else "R", "C"],
        "model": {
            "maker": "",
            # The predictor is given the model alone.
            "inputs": [coder.to_state() for coder, _rules in coded],
            "rules": [rules for _coder, rules in coded],
            "steps": program.steps,
            "derived": [(name, at) for name, at in places.items() if name in fields.derived],
            "members": members,
            "gates": gates,
            "weights": [number(each, "weight", 1) if is_weighed else 1.0 for each in segments],
            "method": method,
        },
    }


def _target(whole: Element, fields: Fields, members: list[State]) -> Coder:
    name = fields.target_name
    ending = next(iter(whole.findall("Targets/Target")), Element("Target"))
    for member in members:
        if [coder["name"] for coder in member.get("targets", ())] != [name]:
            unsupported(f'<Segment> ← <MiningField usageType="target" name≠{name!r}>')
        if bool(member["targets"][0]["values"]) != bool(members[0]["targets"][0]["values"]):
            refuse(whole, "functionName")
    if classes := [value for member in members for value in member["targets"][0]["values"]]:
        listed = [value for value in fields.valid(name) if value in classes]
        return fields.class_target(name, [*listed, *classes], ending)
    return fields.number_target(name, Element("FieldRef"), ending)
