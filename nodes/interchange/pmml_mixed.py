"""A network that predicts both numbers and classes, told as a regression.

JPMML refuses `functionName="mixed"` on a network. So each class's probability becomes a target
of its own, and the output fields pick the likeliest.
"""

from __future__ import annotations

from xml.etree.ElementTree import Element, SubElement

from ponkan.nodes.interchange.pmml_choice import best_of, largest
from ponkan.nodes.interchange.pmml_elements import NUMBER, constant, element
from ponkan.nodes.interchange.pmml_types import OURS


def to_regression(fields: Element, model: Element) -> None:
    """Rewrite a mixed network's elements in place."""
    model.set("functionName", "regression")
    schema, output = model.findall("MiningSchema")[0], model.findall("Output")[0]
    stand_ins: dict[str, dict[str, str]] = {}
    for neuron in model.findall("NeuralOutputs/NeuralOutput"):
        if (step := neuron.find("DerivedField/NormDiscrete")) is None:
            continue
        target, value = step.attrib["field"], step.attrib["value"]
        name = f"{target} = {value}: neuron {neuron.attrib['outputNeuron']}"
        stand_ins.setdefault(target, {})[value] = name
        neuron[:] = [element("Extension", neuron[0], extender="Ponkan")]
        SubElement(SubElement(neuron, "DerivedField", NUMBER), "FieldRef", field=name)
        SubElement(fields, "DataField", NUMBER, name=name)
        SubElement(schema, "MiningField", name=name, usageType="target")
        for targets in model.findall("Targets"):
            SubElement(targets, "Target", field=name)
    fields.set("numberOfFields", str(len(fields)))
    for field in schema:
        if field.get("name") in stand_ins:
            field.set("usageType", "supplementary")
    for targets in model.findall("Targets"):
        targets[:] = [target for target in targets if target.get("field") not in stand_ins]
    _output_fields(output, stand_ins)


def from_regression(model: Element) -> None:
    """Gives such a network its classes back, so that it imports as it was."""
    stand_ins = set()
    for neuron in model.findall("NeuralOutputs/NeuralOutput"):
        if originals := neuron.findall(f"{OURS}/DerivedField"):
            stand_ins |= {step.get("field") for step in neuron.findall("DerivedField/FieldRef")}
            neuron[:] = originals
    if stand_ins:
        # Output fields that weigh costs stay, to be refused as a further step.
        if model.find("Output/OutputField[@isFinalResult='false']") is None:
            model[:] = [part for part in model if part.tag != "Output"]
        for targets in model.findall("Targets"):
            targets[:] = [target for target in targets if target.get("field") not in stand_ins]


def _output_fields(output: Element, stand_ins: dict[str, dict[str, str]]) -> None:
    """The probabilities go first, since a field may refer only to those before it."""
    output[:] = sorted(output, key=lambda field: "value" not in field.attrib)
    shares: dict[str, dict[str, str]] = {target: {} for target in stand_ins}
    for field in output:
        target = field.attrib["targetField"]
        if target not in stand_ins:
            continue
        if (value := field.attrib.pop("value", None)) is not None:
            shares[target][value] = field.attrib["name"]
            field.attrib |= {"targetField": stand_ins[target][value], "feature": "predictedValue"}
            continue
        values, names = zip(*shares[target].items(), strict=True)
        if field.get("feature") == "probability":
            field.append(largest(names))
        else:
            kind = field.attrib["dataType"]
            field.append(best_of(names, [constant(value, kind) for value in values]))
        # PMML4S stops at a field that names no target.
        field.set("targetField", stand_ins[target][values[0]])
        field.set("feature", "transformedValue")
