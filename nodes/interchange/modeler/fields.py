"""The Field Ops."""

from __future__ import annotations

from typing import Any

from ponkan.nodes.interchange.modeler.mapping import (
    Draft,
    Rule,
    Values,
    choice,
    clem,
    given,
    names,
    text,
    when,
)
from ponkan.nodes.interchange.modeler.saved import cell
from ponkan.nodes.interchange.modeler.types import MEASUREMENTS, filter_settings, type_settings
from ponkan.streams.language import N_
from ponkan.streams.values import PARTS

_NULLS = ("undef", "$null$")
_TILES = (4, 5, 10, 20, 100)
_OTHER_PARTS = N_("Its parts are called {ours}, and not {theirs}. Expressions are changed to suit.")
_ORDER_UNKNOWN = N_("Fields that are known only after a run come last.")
_GLOBALS = N_("@GLOBAL_ functions sum up the rows that reach their own node, and not these.")


def _type(draft: Draft) -> None:
    draft.settings = type_settings(draft, draft.schema)


def _filter(draft: Draft) -> None:
    table = next(iter(draft.saved.find("filterTable")), None)
    draft.settings = filter_settings(draft, table, draft.schema)


def _order(draft: Draft) -> list[str]:
    listed = [
        each.text.strip() for each in draft.saved.find("fieldReorderTable/fieldName") if each.text
    ]
    at = int(draft.saved.text("fieldReorderTable/dividerIndex") or -1)
    if not 0 <= at < len(listed):
        return listed
    if not draft.schema.complete:
        draft.differs(_ORDER_UNKNOWN)
    return [*listed[:at], *(n for n in draft.schema.names if n not in listed), *listed[at:]]


def _set_rules(draft: Draft) -> list[Values]:
    rows = sorted(draft.saved.rows("deriveSetTable"), key=lambda row: int(cell(row, "index") or 0))
    return [
        {"value": cell(row, "name"), "condition": draft.expression(row.findtext("condition"))}
        for row in rows
        if cell(row, "condition")
    ]


def _value(name: str) -> Any:
    """A value that was typed, where `undef` is null."""
    return lambda draft: "" if draft.saved.text(name) in _NULLS else draft.saved.text(name)


_DERIVED: dict[str, Values] = {
    "formula": {"formula": clem("deriveFormulaExpression")},
    "conditional": {
        "condition": clem("deriveConditionalIfCondition"),
        "then": clem("deriveConditionalThenExpression"),
        "otherwise": clem("deriveConditionalElseExpression"),
    },
    "flag": {
        "condition": clem("deriveFlagFieldCondition"),
        "true_value": text("deriveFlagTrueValue"),
        "false_value": text("deriveFlagFalseValue"),
    },
    "count": {
        "initial": text("deriveCountInitialValue"),
        "increment_condition": clem("deriveCountIncrementCondition"),
        "increment": clem("deriveCountIncrementByExpression"),
        "reset_condition": clem("deriveCountResetCondition"),
    },
    "state": {
        "on_condition": clem("deriveStateOnCondition"),
        "off_condition": clem("deriveStateOffCondition"),
        "starts_on": when("deriveStateInitialState=on", True),
        "true_value": text("deriveStateOnValue"),
        "false_value": text("deriveStateOffValue"),
    },
    "set": {"rules": _set_rules, "default": _value("deriveSetDefaultValue")},
}


def _derive(draft: Draft) -> None:
    mode = draft.saved.text("deriveType")
    draft.settings |= {"mode": mode, **given(_DERIVED.get(mode, {}), draft)}
    name, fields = draft.settings.get("name", ""), draft.settings.get("fields")
    made = [field + name for field in fields] if fields else [name]
    if fields and draft.saved.text("deriveMultipleExtensionPosition") == "prefix":
        renamed = {field + name: name + field for field in fields}
        draft.rename(renamed)
        made = list(renamed.values())
    measure = draft.saved.text(f"derive{mode.title()}FieldMeasure")
    if measure in MEASUREMENTS and measure != {"count": "range", "state": "flag"}.get(mode, mode):
        specs = {name: {"measurement": MEASUREMENTS[measure]} for name in made}
        draft.after.append(("type", {"fields": specs}))


def _reclassify(draft: Draft) -> None:
    """Ours takes one field, so several make a chain."""
    saved = draft.saved
    if saved.text("reclassifyMode") == "multiple":
        ending = saved.text("multipleExtensionName")
        is_prefix = saved.text("multipleExtensionPosition") == "prefix"
        new = {n: ending + n if is_prefix else n + ending for n in saved.names("multipleFieldList")}
    else:
        new = {saved.text("singleFieldSelection"): saved.text("singleFieldName")}
    values = {
        draft.spelled(cell(row, "oldValue")): "$null$" if to in _NULLS else to
        for row in saved.rows("reclassifyTable")
        if (to := cell(row, "newValue"))
    }
    in_place = saved.is_on("reclassifyReplaceField")
    each = [
        draft.settings | {"field": field, "name": "" if in_place else name, "values": values}
        for field, name in new.items()
    ]
    draft.settings = each[0] if each else draft.settings
    draft.after += [("reclassify", settings) for settings in each[1:]]


def _binning(draft: Draft) -> None:
    """Ours makes one set of tiles, so several make a chain."""
    saved = draft.saved
    if draft.settings.get("method") == "tiles":
        ending = saved.text("binTileExtensionName")
        tiles = {f"{ending}{count}": count for count in _TILES if saved.is_on(f"binTile{count}")}
        if saved.is_on("useBinTileN"):
            tiles[saved.text("binTileNExtensionName")] = int(saved.text("binTileN"))
        each = [draft.settings | {"bins": bins, "suffix": end} for end, bins in tiles.items()]
        draft.settings = each[0] if each else draft.settings
        draft.after += [("binning", settings) for settings in each[1:]]
    # The edges that Modeler found give its very bins, where ours might differ at a tie.
    tables = saved.element.findall("BinningOutput/IntervalTables/IntervalTable")
    if len(tables) == 1 and len(draft.settings.get("fields", ())) == 1 and not draft.after:
        rows = tables[0].findall("rows/row")[1:]
        if rows and all(cell(row, "lowerClosed") == "true" for row in rows):
            draft.settings |= {"method": "cuts", "cuts": [cell(row, "lower") for row in rows]}
            if saved.text("recalculateBins") == "always":
                draft.differs(N_("It keeps the edges that Modeler last found."))


def _partition(draft: Draft) -> None:
    mode, kinds = draft.saved.text("partitionValueMode"), ("training", "testing", "validation")
    labels = [draft.saved.text(f"{kind}PartitionLabel") for kind in kinds]
    theirs = [
        label if mode == "label" else f"{number}_{label}" if mode == "system_label" else str(number)
        for number, label in enumerate(labels, 1)
    ]
    if tuple(theirs) != PARTS:
        draft.differs(_OTHER_PARTS, ours=list(PARTS[:2]), theirs=theirs[:2])
        draft.around.spellings |= {a: b for a, b in zip(theirs, PARTS, strict=True) if len(a) > 1}
    if not draft.saved.is_on("partitionUseRandomSeed"):
        draft.differs(N_("Modeler drew other rows at each run. Here the seed is fixed."))


RULES = {
    "Type": Rule("type", finish=_type),
    "Filter": Rule("filter", finish=_filter),
    "FieldReorder": Rule("filter", {"order": _order}, {"autoOrderType": "custom"}),
    "Derive": Rule(
        "derive",
        {
            "name": when(
                "deriveMode=multiple",
                text("deriveMultipleExtensionName"),
                text("deriveSingleFieldName"),
            ),
            "fields": when("deriveMode=multiple", names("deriveMultipleFieldList")),
        },
        finish=_derive,
    ),
    "Filler": Rule(
        "filler",
        {
            "fields": names("fillerSelectedFields"),
            "replace": choice(
                "fillerReplaceMode",
                always="always",
                blanksAndNulls="missing",
                conditional="condition",
                blanks="blanks",
                nulls="nulls",
            ),
            "condition": when("fillerReplaceMode=conditional", clem("fillerCondition")),
            "formula": clem("fillerReplaceExpression"),
        },
    ),
    "Reclassify": Rule(
        "reclassify",
        {"others": when("useDefault", "default"), "default": _value("defaultValue")},
        finish=_reclassify,
    ),
    "Binning": Rule(
        "binning",
        {
            "fields": names("binningFields"),
            "method": choice(
                "binningMethod",
                fixedWidth=when("fixedBinMethod=width", "step", "width"),
                equalFreq="tiles",
                meanStdDev="deviation",
                optimal="optimal",
            ),
            "bins": text("fixedBinCount"),
            "width": text("fixedBinWidth"),
            "deviations": text("binMeanStdDevCount"),
            "labels": "numbers",
            "suffix": when("binningMethod=fixedWidth", text("fixedBinExtensionName")),
        },
        {
            "fixedBinSameBins": "false",
            "tilingMethod": "count",
            "fixedBinExtensionPosition": "suffix",
        },
        _binning,
    ),
    "Partition": Rule(
        "partition",
        {
            "train": text("trainingPartitionSize"),
            "test": text("testingPartitionSize"),
            "validation": when("createValidationPartition", text("validationPartitionSize")),
            "seed": text("partitionRandomSeed"),
            "name": text("partitionFieldName"),
            "grouping": "none",
        },
        {"usePartitionHashColumn": "false"},
        _partition,
    ),
    "SetGlobals": Rule(
        "statistics",
        {
            "fields": lambda draft: [cell(r, "name") for r in draft.saved.rows("setGlobalsTable")],
            "correlations": False,
        },
        remark=_GLOBALS,
    ),
}
