"""A blueprint as a PMML 4.4 document."""

from __future__ import annotations

import re
import sys
from dataclasses import replace
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from xml.etree.ElementTree import Element

from ponkan.nodes.algorithms.coding.coders import Coder
from ponkan.nodes.algorithms.trees.tree import SPREAD, Voters
from ponkan.nodes.interchange.blueprint import Answer, Blueprint, blank_ranges, value_codes
from ponkan.nodes.interchange.pmml_choice import by_prices
from ponkan.nodes.interchange.pmml_elements import NUMBER, add, applied, constant, reference
from ponkan.nodes.interchange.pmml_mixed import to_regression
from ponkan.nodes.interchange.pmml_models import write_network, write_regression
from ponkan.nodes.interchange.pmml_text import write_document
from ponkan.nodes.interchange.pmml_trees import write_trees
from ponkan.nodes.interchange.pmml_types import (
    PMML_TYPES,
    TICKS_IN_A_DAY,
    in_ticks,
    threshold,
    unscaled,
)
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _
from ponkan.streams.schema import Value


def write_pmml(blueprint: Blueprint, path: Path) -> list[str]:
    """Write the document, and return what its user should know."""
    answers, remarks = blueprint.answers, _remarks(blueprint)
    if len(answers) > 1 and not blueprint.is_network:
        raise StreamError(
            _("In PMML this kind of model has one target. Keep one, or export it as .py.")
        )
    root = Element("PMML", xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
    header = add(root, "Header", description=" ".join([*blueprint.remarks, *remarks]))
    add(header, "Application", name="Ponkan", version=version("ponkan"))
    fields = add(root, "DataDictionary", numberOfFields=len(blueprint.inputs) + len(answers))
    trees = answers[0].head if isinstance(answers[0].head, Voters) else None
    tag = "NeuralNetwork" if blueprint.is_network else "RegressionModel"
    if trees:
        tag = "TreeModel" if len(trees.trees) == 1 else "MiningModel"
    functions = {"regression" if a.coder.is_number else "classification" for a in answers}
    function = functions.pop() if len(functions) == 1 else "mixed"
    model = add(root, tag, modelName=blueprint.title, functionName=function)
    schema = add(model, "MiningSchema")
    for coder in blueprint.inputs:
        if coder.is_number:
            _blanks(_data_field(fields, coder, []), coder)
        else:
            spelled = replace(coder, storage="string") if coder.storage == "boolean" else coder
            _data_field(fields, spelled, list(_codes(coder)))
        # A date given as text must fail, and not pass for a missing one.
        invalid = "returnInvalid" if _counts_ticks(coder) else "asMissing"
        add(schema, "MiningField", name=coder.name, invalidValueTreatment=invalid)
    output = add(model, "Output")
    for answer in answers:
        _data_field(fields, answer.coder, list(answer.classes))
        add(schema, "MiningField", name=answer.coder.name, usageType="target")
        _output_fields(output, answer, blueprint.confidence == "probability")
    _targets(model, [answer.coder for answer in answers])
    if trees:
        write_trees(
            model, trees, blueprint, [{} if c.is_number else _codes(c) for c in blueprint.inputs]
        )
    else:
        units = _units(add(model, "LocalTransformations"), blueprint)
        (write_network if blueprint.is_network else write_regression)(model, blueprint, units)
        if answers[0].points:
            _points(output, answers[0], units)
    if function == "mixed":
        to_regression(fields, model)
    for answer in filter(_is_priced_in_output, answers):
        by_prices(output, answer)

    write_document(root, path)
    return remarks


def _remarks(blueprint: Blueprint) -> list[str]:
    coders, remarks = [*blueprint.inputs, *(answer.coder for answer in blueprint.answers)], []
    if dates := [c.name for c in coders if _counts_ticks(c)]:
        text = _(
            "In PMML, {fields} are numbers: a date counts days from 1970-01-01, a timestamp "
            "seconds from then, and a time seconds.",
            fields=dates,
        )
        remarks.append(text)
    if blueprint.confidence != "probability" and any(a.classes for a in blueprint.answers):
        remarks.append(_("PMML has no Difference confidence, so it gives the probabilities alone."))
    if priced := [answer.predicted for answer in blueprint.answers if _is_priced_in_output(answer)]:
        text = _(
            "Read the class from the output field {fields}, which follows the costs or cut-off. "
            "The PMML model's own target is the likeliest class.",
            fields=priced,
        )
        remarks.append(text)
    head = blueprint.answers[0].head
    if isinstance(head, Voters) and any((tree.gap == SPREAD).any() for tree in head.trees):
        text = _(
            "A row with a gap is divided among the branches (weightedConfidence), which PMML "
            "evaluators do only in part. For such rows, export as .py."
        )
        remarks.append(text)
    return remarks


def _is_priced_in_output(answer: Answer) -> bool:
    """Where each row ends at one leaf, that leaf names the class itself."""
    trees = answer.head.trees if isinstance(answer.head, Voters) else ()
    return answer.prices is not None and (len(trees) != 1 or bool((trees[0].gap == SPREAD).any()))


def _codes(coder: Coder) -> dict[Value, list[float]]:
    """A boolean input goes as text, since PMML4S takes a missing boolean for false."""
    codes = value_codes(coder)
    if coder.storage != "boolean":
        return codes
    spellings = (str.title, str.lower, str.upper)
    return {spell(str(value)): code for value, code in codes.items() for spell in spellings}


def _counts_ticks(coder: Coder) -> bool:
    return coder.is_number and coder.storage in TICKS_IN_A_DAY


def _data_type(coder: Coder) -> str:
    """Days and seconds are plain numbers, since JPMML takes no number for PMML's date types."""
    if coder.is_number:
        return "double"
    return "string" if coder.storage in TICKS_IN_A_DAY else PMML_TYPES[coder.storage]


def _kind(coder: Coder) -> dict[str, str]:
    optype = "continuous" if coder.is_number else "categorical"
    return {"optype": optype, "dataType": _data_type(coder)}


def _data_field(fields: Element, coder: Coder, values: list[Value]) -> Element:
    field = add(fields, "DataField", name=coder.name, **_kind(coder))
    if _counts_ticks(coder):
        add(field, "Extension", extender="Ponkan", name="dataType", value=PMML_TYPES[coder.storage])
    for value in values:
        add(field, "Value", value=value)
    return field


def _blanks(field: Element, coder: Coder) -> None:
    """PMML lists a range of blanks by what lies outside it."""
    blanks = [(in_ticks(coder, low), in_ticks(coder, high)) for low, high in blank_ranges(coder)]
    margin: dict[str, float] = {}
    for low, high in (blank for blank in blanks if blank[0] < blank[1]):
        if not margin or margin["leftMargin"] < low:
            add(field, "Interval", closure="openOpen", **margin, rightMargin=low)
        margin = {"leftMargin": max(high, margin.get("leftMargin", high))}
    if margin:
        add(field, "Interval", closure="openOpen", **margin)
    for low, high in blanks:
        if low == high:
            add(field, "Value", value=int(low) if low.is_integer() else low, property="missing")


def _output_fields(output: Element, answer: Answer, has_confidence: bool) -> None:
    target = answer.coder.name
    named = {"name": answer.predicted, "targetField": target, "feature": "predictedValue"}
    add(output, "OutputField", **named, **_kind(answer.coder))
    share = {"targetField": target, "feature": "probability", **NUMBER}
    if answer.classes and has_confidence:
        add(output, "OutputField", name=answer.confidence, **share)
    for value in answer.classes:
        add(output, "OutputField", name=answer.probabilities[value], **share, value=value)


def _targets(model: Element, coders: list[Coder]) -> None:
    """Lists every target or none, since PMML4S loses a number's answer otherwise."""
    targets = Element("Targets")
    for coder in coders:
        ending: dict[str, object] = {}
        if coder.is_number and (coder.limits or coder.storage == "boolean"):
            ends = [unscaled(coder, end) for end in coder.limits or ()]
            ending["min"], ending["max"] = ends or (0, 1)
        if coder.is_number and coder.storage != "real":
            ending["castInteger"] = "round"
        add(targets, "Target", field=coder.name, **ending)
    if any(len(target.attrib) > 1 for target in targets):
        model.append(targets)


def _units(transformations: Element, blueprint: Blueprint) -> list[str]:
    """A derived field for each unit. Returns their names, which are no field's."""
    taken = [c.name for c in (*blueprint.inputs, *(answer.coder for answer in blueprint.answers))]
    letter, names = "x", list[str]()
    while any(re.match(rf"{letter}\d+: ", name) for name in taken):
        letter += "x"
    for coder in blueprint.inputs:
        codes = {} if coder.is_number else _codes(coder)
        for unit in range(coder.size):
            names.append(f"{letter}{len(names) + 1}: {coder.name}")
            field = add(transformations, "DerivedField", name=names[-1], **NUMBER)
            if unit == coder.value_size:
                _gap(field, coder, list(codes))
                continue
            ones = [value for value, code in codes.items() if code[unit]]
            if coder.is_number:
                (_bins if coder.table else _scaling)(field, coder)
            elif coder.table:
                _lookup(field, coder, {v: code[unit] for v, code in codes.items()}, coder.fill)
            elif len(ones) == 1:
                add(field, "NormDiscrete", field=coder.name, value=ones[0], mapMissingTo=coder.fill)
            else:
                _lookup(field, coder, dict.fromkeys(ones, 1), coder.fill)
    return names


def _scaling(field: Element, coder: Coder) -> None:
    outliers = "asExtremeValues" if coder.limits else "asIs"
    norm = add(
        field, "NormContinuous", field=coder.name, mapMissingTo=coder.fill, outliers=outliers
    )
    for end in coder.limits or (0.0, 1.0):
        add(norm, "LinearNorm", orig=unscaled(coder, end), norm=end)


def _bins(field: Element, coder: Coder) -> None:
    bins = add(field, "Discretize", field=coder.name, mapMissingTo=coder.fill, dataType="double")
    edges = [threshold(coder, edge) for edge in coder.edges]
    for (unit,), (low, high) in zip(coder.table, pairwise([None, *edges, None]), strict=True):
        ends = {k: v for k, v in (("leftMargin", low), ("rightMargin", high)) if v is not None}
        ends = ends or {"leftMargin": -sys.float_info.max}  # an interval needs an end
        add(add(bins, "DiscretizeBin", binValue=unit), "Interval", closure="closedOpen", **ends)


def _points(output: Element, answer: Answer, units: list[str]) -> None:
    worked = {"feature": "transformedValue", "targetField": answer.coder.name}
    field = add(output, "OutputField", name=answer.points, **worked, **NUMBER)
    add(field, "Extension", extender="Ponkan", name="points")  # which an import may pass over
    field.append(applied("sum", constant(answer.base_points), *map(reference, units)))


def _gap(field: Element, coder: Coder, values: list[Value]) -> None:
    """A coding that gives every value 0."""
    if not coder.is_number:
        _lookup(field, coder, dict.fromkeys(values[:1], 0), coder.gap)
        return
    options = {"mapMissingTo": coder.gap, "outliers": "asExtremeValues"}
    norm = add(field, "NormContinuous", field=coder.name, **options)
    for end in (0, 1):
        add(norm, "LinearNorm", orig=end, norm=0)


def _lookup(field: Element, coder: Coder, units: dict[Value, float], missing: float) -> None:
    defaults = {"mapMissingTo": missing, "defaultValue": 0.0, "dataType": "double"}
    lookup = add(field, "MapValues", outputColumn="unit", **defaults)
    add(lookup, "FieldColumnPair", field=coder.name, column="value")
    table = add(lookup, "InlineTable")
    for value, unit in units.items():
        row = add(table, "row")
        add(row, "value").text, add(row, "unit").text = str(value), str(unit)
