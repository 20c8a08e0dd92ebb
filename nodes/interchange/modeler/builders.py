"""What all modeling nodes share: their own fields, weights and costs, and their answers' names."""

from __future__ import annotations

from itertools import count

from ponkan.nodes.interchange.modeler.mapping import Draft, Values
from ponkan.nodes.interchange.modeler.saved import Saved
from ponkan.nodes.interchange.modeler.trained import field_names, targets_of
from ponkan.streams.engine.registry import node_type
from ponkan.streams.language import N_
from ponkan.streams.schema import Field, Schema

# Each family of builder has its own names for its lists of fields.
_TARGETS = (
    *("modelTargetFieldSelection", "_target", "_candidateTargets", "gsar.OutputFields"),
    *(f"{family}.TargetField" for family in ("tree", "linreg", "neuralnet", "xgboost", "rf")),
)
_INPUTS = (
    *("modelInputFieldSelection", "_inputs", "_candidateInputs", "gsar.InputFields"),
    *(f"{family}.InputFieldList" for family in ("tree", "linreg", "neuralnet")),
    *("xgboost.InputFields", "rf.InputFields"),
)
_WEIGHTS = (
    "weightField",
    "frequencyField",
    "tree.FrequencyWeightField",
    "tree.RegressionWeightField",
)
_NUGGETS_FIELDS = N_("No field is a target, so it takes the target and inputs of its nugget.")


def add_shared_settings(draft: Draft) -> None:
    saved, known = draft.saved, node_type(draft.type).settings_type.model_fields
    if node_type(draft.type).category != "modeling":
        return
    if saved.text("usePartitionedData") == "false" and draft.schema.partition:
        draft.lacks("usePartitionedData")
    if (draft.placed.nugget or draft.placed).is_on("calculateRawPropensities"):
        draft.lacks("calculateRawPropensities", "true")
    weights = [name for setting in _WEIGHTS for name in saved.names(setting)]
    is_weighted = saved.is_on("useWeight") or saved.is_on("useFrequency")
    shared = {"costs": _costs(draft), "weight_field": is_weighted and next(iter(weights), "")}
    for name, value in shared.items():
        if value and name in known:
            draft.settings[name] = value
        elif value:
            draft.lacks(name, value)
    own_splits = set(saved.names("modelSplitFieldSelection")) if _has_own_fields(saved) else set()
    if own_splits - {field.name for field in draft.schema.with_role("split")}:
        draft.lacks("modelSplitFieldSelection")
    _own_fields(draft)


def _has_own_fields(saved: Saved) -> bool:
    is_custom = saved.is_on("role_use") or saved.is_on("roleUse")
    return is_custom or saved.text("autoModelFieldSelection") == "false"


def _lacks_target(schema: Schema) -> bool:
    return schema.complete and not schema.with_role("target", "both")


def _own_fields(draft: Draft) -> None:
    """As the node's own settings where it has them, and otherwise as roles in a Type above it."""
    saved = draft.saved
    if draft.placed.is_nugget:
        targets = targets_of(draft.placed) if draft.answers else []
        inputs = field_names(draft.placed, "input")
        if draft.schema.complete and not all(map(draft.field, targets)):
            return  # It scores new rows, from which nothing could be learned.
    elif _has_own_fields(saved) and not saved.is_on("transactionalData"):
        targets = next(filter(None, map(saved.names, _TARGETS)), [])
        inputs = next(filter(None, map(saved.names, _INPUTS)), [])
        inputs, targets = (some + saved.names("gsar.BothFields") for some in (inputs, targets))
    elif saved.names("_candidateTargets") and not draft.schema.with_role("target"):
        targets, inputs = saved.names("_candidateTargets"), []  # A series may have the role Both.
    elif draft.placed.nugget and draft.answers and _lacks_target(draft.schema):
        # The roles were changed since it was built, and its nugget still scores.
        targets, inputs = targets_of(draft.placed.nugget), field_names(draft.placed.nugget, "input")
        if not all(map(draft.field, targets)):
            return
        draft.differs(_NUGGETS_FIELDS)
    else:
        return
    known = node_type(draft.type).settings_type.model_fields
    if {"target", "inputs"} <= known.keys() and len(targets) <= 1:
        draft.settings |= {
            "target": "".join(targets),
            "inputs": [n for n in inputs if n not in targets],
        }
    elif "inputs" in known and not targets:
        draft.settings["inputs"] = inputs
    elif inputs or targets:
        roles = {f.name: "none" for f in draft.schema.with_role("input", "target", "both")}
        roles = (roles if inputs else {}) | dict.fromkeys(inputs, "input")
        roles |= {name: "both" if name in inputs else "target" for name in targets}
        specs = {name: {"role": role} for name, role in roles.items()}
        draft.before = {above: ("type", {"fields": specs}) for above in draft.inputs}
        restored = {f.name: {"role": f.role} for f in draft.schema if f.name in roles}
        if draft.around.diagram.below(draft.placed):
            draft.after.append(("type", {"fields": restored}))


def _costs(draft: Draft) -> list[Values] | None:
    """Each family lists them its own way, but always as actual, predicted and cost."""
    saved = draft.saved
    if not any(map(saved.is_on, ("useMisclassificationCosts", "tree.UseCosts", "_use_costs"))):
        return None
    entries = [
        *saved.find("misclassificationCosts/entries/entry"),
        *saved.find("_costs/rows/row/struct"),
        *(e for listed in saved.find("tree.Costs") for e in listed.iter("StructuredValue")),
    ]
    costs = []
    for entry in entries:
        parts = {e.get("name", e.tag).lower(): e.get("value", e.text) for e in entry}
        cost = {
            key: next((value for name, value in parts.items() if key[:4] in name), None)
            for key in ("actual", "predicted", "cost")
        }
        if None in cost.values():
            draft.lacks("misclassificationCosts", "…")
            return None
        if cost["actual"] != cost["predicted"]:
            costs.append(cost)
    return costs


def rename_answers(draft: Draft, schema: Schema) -> None:
    """Give the answers Modeler's names, if a node below asks for them."""
    renamed = dict(draft.their_names)
    prefixes = dict(zip(("predicted", "confidence"), draft.answers, strict=False))
    for field in schema:
        tie = field.prediction
        if tie and tie.kind in prefixes and field.name not in draft.schema.names:
            theirs = (f"{prefixes[tie.kind]}{number or ''}-{tie.target}" for number in count())
            renamed[field.name] = next(name for name in theirs if name not in draft.schema.names)
    below = [node for node in draft.around.diagram.below(draft.placed) if not _only_lists(node)]
    asked = {
        ours: theirs
        for ours, theirs in renamed.items()
        if theirs not in schema.names and any(theirs in node.words for node in below)
    }
    draft.rename(asked)


def _only_lists(node: Saved) -> bool:
    return node.kind in ("Type", "Table", "Analysis") or node.is_nugget


def restore_inputs(draft: Draft, schema: Schema) -> None:
    """Ponkan keeps what comes from a target or a prediction away from models, and Modeler does
    not. So a Type gives such fields back the role Input, if something below learns from them."""
    if draft.type not in ("derive", "filler", "reclassify", "binning"):
        return
    kept = (
        f for f in schema if f.role == "none" and (draft.field(f.name) or Field("")).role == "input"
    )
    specs = {field.name: {"role": "input"} for field in kept}
    if specs and any(map(_learns, draft.around.diagram.below(draft.placed))):
        draft.after.append(("type", {"fields": specs}))


def _learns(node: Saved) -> bool:
    return node.kind == "AutoDataPrep" or bool(node.raw("autoModelFieldSelection"))
