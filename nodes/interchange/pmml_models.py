"""The part of a PMML document that is a net's or a regression's. Each reads the coded units."""

from __future__ import annotations

import re
from itertools import count
from xml.etree.ElementTree import Element

import numpy as np

from ponkan.nodes.algorithms.neural.network import Layer
from ponkan.nodes.interchange.blueprint import Blueprint
from ponkan.nodes.interchange.pmml_elements import NUMBER, add, weighted_sum
from ponkan.nodes.interchange.pmml_text import Links, link_starts
from ponkan.nodes.interchange.pmml_types import in_ticks, unscaled

_FUNCTIONS = {
    "linear": "identity",
    "sigmoid": "logistic",
    "bipolar": "tanh",  # of half the net input
    "relu": "rectifier",
    "step": "threshold",
    "sign": "threshold",  # only ever at the output, where the scaling makes up for it
    "radial": "radialBasis",
}
# JPMML fails on an output that lies beyond the ends of its scale.
_FARTHEST_OUTPUT = 2**16


def write_network(model: Element, blueprint: Blueprint, units: list[str]) -> None:
    model.set("activationFunction", "identity")
    ids = map(str, count(1))
    inputs, below = add(model, "NeuralInputs", numberOfInputs=len(units)), []
    for unit in units:
        below.append(next(ids))
        field = add(add(inputs, "NeuralInput", id=below[-1]), "DerivedField", **NUMBER)
        add(field, "FieldRef", field=unit)

    def neurons(layer: Layer, **options: str) -> list[str]:
        function = _FUNCTIONS[str(layer.activation)]
        factor, own = 0.5 if layer.activation == "bipolar" else 1.0, []
        element = add(model, "NeuralLayer", activationFunction=function, **options)
        is_radial, starts = layer.activation == "radial", link_starts(below)
        for weights, bias in zip(layer.weights.T * factor, layer.biases * factor, strict=True):
            own.append(next(ids))
            neuron = add(element, "Neuron", id=own[-1], **{"width" if is_radial else "bias": bias})
            # Nets that stand side by side are mostly zeros, but a neuron needs one link.
            linked = np.flatnonzero((weights != 0) | is_radial)
            neuron.append(Links(starts, weights, linked if len(linked) else np.array([0])))
        return own

    for layer in blueprint.layers:
        below = neurons(layer)
    outputs = Element("NeuralOutputs")
    for answer in blueprint.answers:
        head, coder = answer.head, answer.coder
        assert isinstance(head, Layer)
        if coder.is_number:
            output = add(outputs, "NeuralOutput", outputNeuron=neurons(head)[0])
            norm = add(add(output, "DerivedField", **NUMBER), "NormContinuous", field=coder.name)
            for end in (-_FARTHEST_OUTPUT, _FARTHEST_OUTPUT):
                scaled = 2 * end - 1 if head.activation == "sign" else end
                add(norm, "LinearNorm", orig=unscaled(coder, scaled), norm=end)
            continue
        # A neuron for each class's score. Centred scores keep an evaluator's exp from overflowing.
        codes = (answer.codes - answer.codes.mean(axis=0)).T
        scores = Layer(head.weights @ codes, head.biases @ codes, "linear")
        made = neurons(scores, normalizationMethod="softmax")
        for id, value in zip(made, answer.classes, strict=True):
            output = add(outputs, "NeuralOutput", outputNeuron=id)
            field = add(output, "DerivedField", optype="categorical", dataType="string")
            add(field, "NormDiscrete", field=coder.name, value=value)
    model.append(outputs)


def write_regression(model: Element, blueprint: Blueprint, units: list[str]) -> None:
    answer = blueprint.answers[0]
    head, coder = answer.head, answer.coder
    assert isinstance(head, Layer)
    if coder.is_number:
        weights = head.weights * in_ticks(coder, coder.scale)
        biases = [unscaled(coder, head.biases[0])]
    else:
        model.set("normalizationMethod", "softmax")
        biases, units = head.biases.tolist(), [*units, _largest_score(model, head, units)]
        weights = np.vstack([head.weights, np.full(len(biases), -1.0)])
    for at, bias in enumerate(biases):
        category = {"targetCategory": answer.classes[at]} if answer.classes else {}
        table = add(model, "RegressionTable", intercept=bias, **category)
        for unit in np.flatnonzero(weights[:, at]):
            add(table, "NumericPredictor", name=units[unit], coefficient=weights[unit, at])


def _largest_score(model: Element, head: Layer, units: list[str]) -> str:
    """Taken from every class's score, it changes no probability and keeps exp from overflowing."""
    name = re.sub(r"1: .*", "0: largest score", units[0], flags=re.DOTALL)
    field = add(model.findall("LocalTransformations")[0], "DerivedField", name=name, **NUMBER)
    largest = add(field, "Apply", function="max")
    for weights, bias in zip(head.weights.T, head.biases, strict=True):
        terms = ((weights[unit], units[unit]) for unit in np.flatnonzero(weights))
        largest.append(weighted_sum(bias, terms))
    return name
