"""A PMML document's elements, with everything that is not understood refused by name."""

from __future__ import annotations

import math
import re
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ponkan.nodes.interchange.importing.spss import as_one_model
from ponkan.nodes.interchange.pmml_mixed import from_regression
from ponkan.nodes.interchange.pmml_types import OURS
from ponkan.streams.errors import StreamError
from ponkan.streams.language import _

# These only describe a model; by the standard, none changes what it predicts.
_DESCRIPTIVE = {
    "Extension", "Header", "MiningBuildTask", "ModelStats", "ModelExplanation", "ModelVerification",
    "Taxonomy", "DefineFunction",  # A function is checked when it is called.
    "PCovMatrix", "Covariances", "Partition", "KohonenMap",
}  # fmt: skip
MODELS = (
    "NeuralNetwork", "RegressionModel", "GeneralRegressionModel", "TreeModel", "RuleSetModel",
    "MiningModel", "ClusteringModel",
)  # fmt: skip
PREDICATES = ("True", "False", "SimplePredicate", "SimpleSetPredicate", "CompoundPredicate")
EXPRESSIONS = (
    "FieldRef", "NormContinuous", "NormDiscrete", "MapValues", "Discretize", "Apply", "Constant",
)  # fmt: skip
_PREDICATE, _EXPRESSION = " ".join(PREDICATES), " ".join(EXPRESSIONS)
_MODEL = "modelName functionName algorithmName isScorable"
_FRAME = "MiningSchema Output Targets LocalTransformations"
_UNIT = "activationFunction normalizationMethod threshold width altitude"
# For each element: its attributes, and the elements that it may hold.
_UNDERSTOOD = {
    "PMML": ("version", f"DataDictionary TransformationDictionary {' '.join(MODELS)}"),
    "DataDictionary": ("numberOfFields", "DataField"),
    "DataField": ("name displayName optype dataType isCyclic taxonomy", "Value Interval"),
    "Value": ("value displayValue property", ""),
    "Interval": ("closure leftMargin rightMargin", ""),
    "TransformationDictionary": ("", "DerivedField"),
    "LocalTransformations": ("", "DerivedField"),
    "DerivedField": ("name displayName optype dataType", f"{_EXPRESSION} Value"),
    "Apply": ("function mapMissingTo defaultValue invalidValueTreatment", _EXPRESSION),
    "Constant": ("dataType missing", ""),
    "Discretize": ("field mapMissingTo defaultValue dataType", "DiscretizeBin"),
    "DiscretizeBin": ("binValue", "Interval"),
    "FieldRef": ("field mapMissingTo", ""),
    "NormContinuous": ("field mapMissingTo outliers", "LinearNorm"),
    "LinearNorm": ("orig norm", ""),
    "NormDiscrete": ("field value method mapMissingTo", ""),
    "MapValues": ("outputColumn dataType mapMissingTo defaultValue", "FieldColumnPair InlineTable"),
    "FieldColumnPair": ("field column", ""),
    "InlineTable": ("", "row"),
    "NeuralNetwork": (
        f"{_MODEL} numberOfLayers {_UNIT}",
        f"{_FRAME} NeuralInputs NeuralLayer NeuralOutputs",
    ),
    "MiningSchema": ("", "MiningField"),
    "MiningField": (
        "name usageType optype importance outliers lowValue highValue missingValueReplacement "
        "missingValueTreatment invalidValueTreatment",
        "",
    ),
    "Output": ("", "OutputField"),
    "OutputField": ("name displayName optype dataType targetField value isFinalResult", ""),
    "Targets": ("", "Target"),
    "Target": ("field optype castInteger min max rescaleConstant rescaleFactor", "TargetValue"),
    # A prior or a default would be the answer where an input is missing.
    "TargetValue": ("value displayValue", ""),
    "NeuralInputs": ("numberOfInputs", "NeuralInput"),
    "NeuralInput": ("id", "DerivedField"),
    "NeuralLayer": (f"numberOfNeurons {_UNIT}", "Neuron"),
    "Neuron": ("id bias width altitude", "Con"),
    "Con": ("from weight", ""),
    "NeuralOutputs": ("numberOfOutputs", "NeuralOutput"),
    "NeuralOutput": ("outputNeuron", "DerivedField"),
    "RegressionModel": (
        f"{_MODEL} modelType targetFieldName normalizationMethod",
        f"{_FRAME} RegressionTable",
    ),
    "RegressionTable": ("intercept targetCategory", "NumericPredictor CategoricalPredictor"),
    "NumericPredictor": ("name exponent coefficient", ""),
    "CategoricalPredictor": ("name value coefficient", ""),
    "GeneralRegressionModel": (
        f"{_MODEL} modelType targetVariableName targetReferenceCategory linkFunction distribution "
        "modelDF",
        f"{_FRAME} ParameterList FactorList CovariateList PPMatrix ParamMatrix",
    ),
    "ParameterList": ("", "Parameter"),
    "Parameter": ("name label", ""),
    "FactorList": ("", "Predictor"),
    "CovariateList": ("", "Predictor"),
    "Predictor": ("name", ""),
    "PPMatrix": ("", "PPCell"),
    "PPCell": ("value predictorName parameterName", ""),
    "ParamMatrix": ("", "PCell"),
    "PCell": ("targetCategory parameterName beta df", ""),
    "TreeModel": (
        f"{_MODEL} missingValueStrategy missingValuePenalty noTrueChildStrategy "
        "splitCharacteristic",
        f"{_FRAME} Node",
    ),
    "Node": ("id score recordCount defaultChild", f"{_PREDICATE} ScoreDistribution Node"),
    "ScoreDistribution": ("value recordCount confidence probability", ""),
    "True": ("", ""),
    "False": ("", ""),
    "SimplePredicate": ("field operator value", ""),
    "SimpleSetPredicate": ("field booleanOperator", "Array"),
    "CompoundPredicate": ("booleanOperator", _PREDICATE),
    "Array": ("n type", ""),
    "RuleSetModel": (_MODEL, f"{_FRAME} RuleSet"),
    "RuleSet": (
        "recordCount nbCorrect defaultScore defaultConfidence",
        "RuleSelectionMethod ScoreDistribution SimpleRule CompoundRule",
    ),
    "RuleSelectionMethod": ("criterion", ""),
    "SimpleRule": (
        "id score recordCount nbCorrect confidence weight",
        f"{_PREDICATE} ScoreDistribution",
    ),
    "CompoundRule": ("", f"{_PREDICATE} SimpleRule CompoundRule"),
    "MiningModel": (_MODEL, f"{_FRAME} Segmentation"),
    "Segmentation": ("multipleModelMethod missingPredictionTreatment", "Segment"),
    "Segment": ("id weight", f"{_PREDICATE} {' '.join(MODELS[:-1])}"),
    "ClusteringModel": (
        f"{_MODEL} modelClass numberOfClusters",
        "MiningSchema Output LocalTransformations ComparisonMeasure ClusteringField Cluster",
    ),
    "ComparisonMeasure": ("kind compareFunction minimum maximum", "euclidean squaredEuclidean"),
    "ClusteringField": ("field isCenterField fieldWeight compareFunction", ""),
    "Cluster": ("id name size", "Array"),
}
_ALLOWED = {tag: (set(a.split()), set(c.split())) for tag, (a, c) in _UNDERSTOOD.items()}
# By attribute, or by element and attribute.
_CHOICES = {
    "activationFunction": "logistic tanh identity rectifier threshold radialBasis",
    "normalizationMethod": "none softmax simplemax",
    "functionName": "classification regression mixed clustering",
    "isScorable": "true 1",
    "isCyclic": "0",
    "optype": "categorical ordinal continuous",
    "dataType": "string integer float double boolean dateDaysSince[1970] "
    "dateTimeSecondsSince[1970] timeSeconds",
    "property": "valid invalid missing",
    "closure": "openOpen openClosed closedOpen closedClosed",
    "method": "indicator",
    "usageType": "active predicted target supplementary frequencyWeight analysisWeight",
    "outliers": "asIs asExtremeValues",
    "NormContinuous outliers": "asIs asExtremeValues asMissingValues",
    "missingValueTreatment": "asIs asMean asMode asMedian asValue",
    "invalidValueTreatment": "returnInvalid asIs asMissing",
    "castInteger": "round",
    "RegressionModel normalizationMethod": "none softmax logit",
    "GeneralRegressionModel modelType": "regression generalLinear generalizedLinear "
    "multinomialLogistic",
    "linkFunction": "identity logit",
    "missingValueStrategy": "none lastPrediction nullPrediction defaultChild weightedConfidence",
    "noTrueChildStrategy": "returnNullPrediction returnLastPrediction",
    "operator": "equal notEqual lessThan lessOrEqual greaterThan greaterOrEqual isMissing "
    "isNotMissing",
    "SimpleSetPredicate booleanOperator": "isIn isNotIn",
    "booleanOperator": "and or xor surrogate",
    "criterion": "firstHit weightedMax weightedSum",
    "multipleModelMethod": "average weightedAverage majorityVote weightedMajorityVote sum "
    "weightedSum median weightedMedian max selectFirst confidenceVote",
    "missingPredictionTreatment": "returnMissing continue",
    "modelClass": "centerBased",
    "kind": "distance",
    "compareFunction": "absDiff",
    "isCenterField": "true 1",
}
# Output fields only repeat the answer in some form, but for these, which go on from it.
_FURTHER_STEPS = ("transformedValue", "decision")
_NAMED_BY = {"NumericPredictor": "name", "CategoricalPredictor": "name", "PPCell": "predictorName"}
_OF_XML = re.compile(r"xmlns(:.*)?|.*:schemaLocation")
# An array's items stand between spaces, or in quotes, within which \" is a quote.
_ITEM = re.compile(r'"((?:\\"|[^"])*)"|(\S+)')


def parse(content: bytes) -> Element:
    """The document's root, without namespaces. Raises StreamError for what is not understood."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    # Entities can only be declared there.
    parser.StartDoctypeDeclHandler = lambda *_parts: unsupported("<!DOCTYPE>")
    try:
        parser.Parse(content, True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise StreamError(_("It is not readable XML ({detail}).", detail=str(error))) from None
    root = builder.close()
    for element in (element for element in root.iter() if ":" in element.tag):
        element.tag = element.tag.rpartition(":")[2]
    if root.tag != "PMML":
        raise StreamError(_("It is not PMML: it begins with <{element}>.", element=root.tag))
    as_one_model(root, [part for part in root if part.tag in MODELS])
    for model in root.findall("NeuralNetwork"):
        from_regression(model)
    for model in root.findall("RegressionModel[@normalizationMethod='softmax']"):
        _drop_common_terms(model, {field.get("name") for field in root.iter("DerivedField")})
    _prune(root)
    check(root)
    return root


def _drop_common_terms(model: Element, derived: set[str | None]) -> None:
    """What is added to every class's score changes no probability. It only steadies exp."""
    tables = model.findall("RegressionTable")
    terms = [{frozenset(term.items()): term for term in table} for table in tables]
    for key in set(terms[0]).intersection(*terms) if len(tables) > 1 else ():
        for table, own in zip(tables, terms, strict=True):
            if own[key].get("name") in derived:
                table.remove(own[key])


def _prune(root: Element) -> None:
    """Take out the fields that the model neither reads nor predicts, whatever they hold."""
    derived = {field.get("name"): field for field in root.iter("DerivedField")}
    models = [model for model in root if model.tag in MODELS]
    passed = _DESCRIPTIVE.union(_FRAME.split(), ("FactorList", "CovariateList"))
    waiting = [part for model in models for part in model if part.tag not in passed]
    used: set[str | None] = {None}
    for model in (model for model in models if model.tag != "NeuralNetwork"):
        used.update(target_names(model))
    while waiting:
        part = waiting.pop()
        names = referred_to(part) - used
        used |= names
        waiting += [derived[name] for name in names if name in derived]

    def matters(child: Element) -> bool:
        if child.tag == "OutputField":
            is_points = child.find(f"{OURS}[@name='points']") is not None
            return child.get("feature") in _FURTHER_STEPS and not is_points
        return not child.tag.endswith("Field") or child.get("name") in used

    for tag in (
        "DataDictionary", "TransformationDictionary", "LocalTransformations", "MiningSchema",
        "Output",
    ):  # fmt: skip
        for parent in list(root.iter(tag)):
            parent[:] = filter(matters, parent)


def referred_to(part: Element) -> set[str | None]:
    """The names of the fields that it reads."""
    return {step.get(_NAMED_BY.get(step.tag, "field")) for step in part.iter()}


def target_names(model: Element) -> list[str]:
    fields = model.findall("MiningSchema/MiningField")
    return [text(f, "name") for f in fields if f.get("usageType") in ("predicted", "target")]


def check(root: Element) -> None:
    """Refuse whatever is not understood, in this element or below it."""
    waiting = [root]
    while waiting:
        element = waiting.pop()
        attributes, children = _ALLOWED[element.tag]
        for name, value in element.items():
            if name not in attributes and not _OF_XML.fullmatch(name):
                refuse(element, name)
            choices = _CHOICES.get(f"{element.tag} {name}") or _CHOICES.get(name)
            if choices and value not in choices.split():
                refuse(element, name)
        for child in element:
            if child.tag not in children and child.tag not in _DESCRIPTIVE:
                unsupported(f"<{child.tag}>")
        waiting += [child for child in reversed(element) if child.tag in _ALLOWED]


def unsupported(what: str) -> NoReturn:
    """Refuse a valid file for something that the importer cannot do."""
    raise StreamError(_("It uses {what}, which Ponkan does not support.", what=what))


def quoted(element: Element, attribute: str) -> str:
    """An element with one attribute, as a message shows it."""
    return f'<{element.tag} {attribute}="{element.get(attribute, "")[:80]}">'


def refuse(element: Element, attribute: str) -> NoReturn:
    """Refuse an attribute's value as unsupported."""
    unsupported(quoted(element, attribute))


def invalid(element: Element, attribute: str) -> NoReturn:
    """Refuse an attribute as missing or wrong."""
    raise StreamError(_("{what} is missing or wrong.", what=quoted(element, attribute)))


def only(parent: Element, *tags: str) -> Element:
    """The one child that has any of these tags."""
    found = [child for child in parent if child.tag in tags]
    if len(found) != 1:
        text = _(
            "<{parent}> should hold one <{element}>, but holds {count}.",
            parent=parent.tag,
            element=tags[0],
            count=len(found),
        )
        raise StreamError(text)
    return found[0]


def text(element: Element, attribute: str) -> str:
    """An attribute that must be there."""
    return element.attrib[attribute] if attribute in element.attrib else invalid(element, attribute)


def number(element: Element, attribute: str, default: float | None = None) -> float:
    """An attribute that must be a finite number, unless it is absent and has a default."""
    if default is not None and attribute not in element.attrib:
        return default
    try:
        value = float(text(element, attribute))
    except ValueError:
        invalid(element, attribute)
    return value if math.isfinite(value) else invalid(element, attribute)


def items(holder: Element) -> list[str]:
    """The items of its one array."""
    found = _ITEM.findall(only(holder, "Array").text or "")
    return [bare or quoted.replace('\\"', '"') for quoted, bare in found]


def by_name(elements: list[Element], attribute: str = "name") -> dict[str, Element]:
    """The elements by an attribute, which must not repeat."""
    found: dict[str, Element] = {}
    for element in elements:
        if found.setdefault(text(element, attribute), element) is not element:
            invalid(element, attribute)
    return found
