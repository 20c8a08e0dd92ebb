"""The Record Ops."""

from __future__ import annotations

from collections import Counter

from ponkan.nodes.interchange.modeler.mapping import (
    Draft,
    Rule,
    Values,
    choice,
    clem,
    names,
    on,
    text,
    when,
)
from ponkan.nodes.interchange.modeler.saved import Saved, cell
from ponkan.nodes.interchange.modeler.types import filter_settings
from ponkan.streams.language import N_

# Modeler's tick, with ours and the ending of the field that it adds.
_SUMMARIES = {
    "sum": ("sum", "Sum"),
    "mean": ("mean", "Mean"),
    "min": ("min", "Min"),
    "max": ("max", "Max"),
    "stddev": ("sdev", "SDev"),
    "median": ("median", "Median"),
    "count": ("count", "Count"),
}
_TAKES = {"LAST_RECORD": "last", "MIN": "min", "MAX": "max", "SUM": "sum", "MEAN": "mean"}
_OTHER_DRAW = N_("It draws the same share of the rows as Modeler, but other rows.")
_MINDS_ORDER = ("Partition", "Sample", "Distinct", "History", "TextFileExport", "Excel")
_LOOKS_AT_ROWS = ("@OFFSET", "@INDEX", "@SINCE", "@DIFF", "@LAST_NON_BLANK")


def _sort_keys(draft: Draft) -> list[Values]:
    return [
        {
            "field": cell(row, "field"),
            "order": "descending" if cell(row, "direction") == "1" else "ascending",
        }
        for row in draft.saved.rows("sortKeys")
    ]


def _sample(draft: Draft) -> None:
    if draft.settings.get("method") == "percent":
        draft.differs(_OTHER_DRAW)


def _factors(draft: Draft) -> list[Values]:
    return [
        {
            "condition": draft.expression(entry.findtext("condition")),
            "factor": cell(entry, "factor"),
        }
        for entry in draft.saved.find("balanceDirectives/entries/entry")
    ]


def _distinct(draft: Draft) -> None:
    if draft.settings.get("keep") == "composite":
        entries = draft.saved.find("compositeValuesTable//node")
        takes = {cell(entry, "field"): cell(entry, "opType") for entry in entries}
        for name, take in takes.items():
            if take not in (*_TAKES, "FIRST_RECORD"):
                draft.lacks("opType", f"{name}: {take}")
        composites = [
            {"field": name, "take": _TAKES[t]} for name, t in takes.items() if t in _TAKES
        ]
        counted = when("distinctIncludeCount", text("distinctCountFieldName"), "")(draft)
        draft.settings |= {"composites": composites, "count_field": counted}
    if keys := _sort_keys(draft):
        draft.before = {above: ("sort", {"by": keys}) for above in draft.inputs}


def _aggregate(draft: Draft) -> None:
    summaries, renamed = {}, {}
    extension = draft.saved.text("aggregateNameExtension")
    is_prefix = draft.saved.text("aggregateExtensionPosition").lower() == "prefix"
    for row in draft.saved.rows("aggregateFields"):
        name = cell(row, "field")
        ticked = [tick.tag for tick in row if tick.text == "true"]
        for tick in (tick for tick in ticked if tick not in _SUMMARIES):
            draft.lacks(tick, name)
        ours = [_SUMMARIES[tick] for tick in ticked if tick in _SUMMARIES]
        if ours and (draft.field(name) or not draft.schema.complete):
            summaries[name] = {setting: True for setting, _ending in ours}
        for made in (f"{name}_{ending}" for _setting, ending in ours if extension):
            renamed[made] = f"{extension}_{made}" if is_prefix else f"{made}_{extension}"
    draft.settings["summaries"] = summaries
    for row in draft.saved.rows("aggregateExpressionsTable"):
        draft.lacks("aggregateExpressionsTable", cell(row, "field"))
    draft.rename(renamed)


def _tagged_inputs(draft: Draft) -> dict[str, Saved]:
    """The inputs by tag, in Modeler's order, which the draft's links then take too.

    A link has no tag. A tag names its input's source, and the fields that are filtered from it.
    """
    labels = {
        tag.get("id", ""): cell(tag, "label") for tag in draft.saved.element.findall("tags/tag")
    }
    ordered = [tag.get("id", "") for tag in draft.saved.find("tagTable/tagOrder/tag")]
    by_age = sorted(labels, key=lambda tag: (len(tag), tag))
    tables = {cell(e, "tag"): e for e in draft.saved.find("filterTableGroup/entries/entry")}

    def likeness(tag: str, above: Saved) -> int:
        listed = tables[tag].findall("filterTable/rows/row") if tag in tables else []
        present = all(cell(row, "name") in draft.inputs[above].names for row in listed)
        while above.inputs:
            above = above.inputs[0]
        return (
            2 * (labels[tag] in (above.label, above.file_name, above.text("tableName"))) + present
        )

    found: dict[str, Saved] = {}
    pairs = [(tag, above) for tag in by_age for above in draft.inputs]
    for tag, above in sorted(pairs, key=lambda pair: -likeness(*pair)):
        if tag not in found and above not in found.values():
            found[tag] = above
    found = {tag: found[tag] for tag in (*ordered, *by_age) if tag in found}
    _put_first(draft, list(found.values()))
    return found


def _put_first(draft: Draft, first: list[Saved]) -> None:
    draft.inputs = {above: draft.inputs[above] for above in (*first, *draft.inputs)}


def _merge(draft: Draft) -> None:
    inputs = _tagged_inputs(draft)
    for entry in draft.saved.find("filterTableGroup/entries/entry"):
        above = inputs.get(cell(entry, "tag"))
        if above and (
            chosen := filter_settings(draft, entry.find("filterTable"), draft.inputs[above])
        ):
            draft.before[above] = ("filter", chosen)
    if "condition" in draft.settings and draft.saved.is_on("mergeRenameDuplicateFields"):
        _tag_duplicates(draft, inputs)
    if draft.saved.text("mergeMode") == "key" and "keys" not in draft.settings:
        draft.settings["condition"] = "true"  # With no keys, each row meets every other.
    if draft.settings.get("join") == "left":
        ticked = draft.saved.find("includeIncompleteRecords//inputNodeTagName")
        whole = [inputs[tag.text] for tag in ticked if tag.text in inputs]  # or else the first
        if whole and len(whole) == len(inputs):
            draft.settings["join"] = "outer"
        else:
            _put_first(draft, whole[:1])
            if whole[1:]:
                draft.lacks("includeIncompleteRecords")
    if (keys := draft.settings.get("keys")) and _order_matters(draft):
        # Modeler merges by sorting.
        draft.after.append(("sort", {"by": [{"field": key} for key in keys]}))


def _tag_duplicates(draft: Draft, inputs: dict[str, Saved]) -> None:
    """A name that two inputs share becomes `1_Name` and `2_Name`."""
    passing: dict[Saved, dict[str, str]] = {}
    for above in inputs.values():
        own = draft.before.get(above, ("", {}))[1]
        kept = (name for name in draft.inputs[above].names if name not in own.get("drop", ()))
        passing[above] = {name: own.get("rename", {}).get(name, name) for name in kept}
    uses = Counter(name for each in passing.values() for name in each.values())
    for tag, above in inputs.items():
        label = draft.saved.text(f"tagTable/tagNames/tag[@id='{int(tag)}']/name") or tag
        if tagged := {
            old: f"{label}_{new}" for old, new in passing[above].items() if uses[new] > 1
        }:
            own = draft.before.setdefault(above, ("filter", {}))[1]
            own["rename"] = own.get("rename", {}) | tagged


def _order_matters(draft: Draft) -> bool:
    return any(
        node.kind in _MINDS_ORDER or any(word in node.words for word in _LOOKS_AT_ROWS)
        for node in draft.around.diagram.below(draft.saved)
    )


def _append(draft: Draft) -> None:
    _tagged_inputs(draft)
    first = draft.schema.names
    by_case = {} if draft.saved.is_on("appendMatchCase") else {n.casefold(): n for n in first}
    is_by_position = draft.saved.text("appendMode") == "position"
    if is_by_position and not all(schema.complete for schema in draft.inputs.values()):
        draft.lacks("appendMode")
        return
    for above, schema in list(draft.inputs.items())[1:]:
        matches = first if is_by_position else [by_case.get(n.casefold(), n) for n in schema.names]
        pairs = zip(schema.names, matches, strict=False)
        if renamed := {a: b for a, b in pairs if a != b and (is_by_position or a not in first)}:
            draft.before[above] = ("filter", {"rename": renamed})


_JOIN = choice("joinType", inner="inner", partialOuter="left", fullOuter="outer", anti="anti")

RULES = {
    "Select": Rule(
        "select",
        {
            "mode": choice("selectMode", include="include", discard="discard"),
            "condition": clem("selectCondition"),
        },
    ),
    "Sample": Rule(
        "sample",
        {
            "method": choice("sampleMethod", random="percent", firstN="first", oneInN="every"),
            "mode": choice("sampleMode", **{"pass": "include", "discard": "discard"}),
            "percent": text("sampleRandom"),
            "count": text("sampleFirstN"),
            "every": text("sampleOneInN"),
            "seed": when("sampleUseRandomSeed", text("sampleRandomSeed")),
        },
        {"sampleProcedure": "simple", "sampleUseMaxSize": "false"},
        _sample,
    ),
    "Balance": Rule(
        "balance",
        {
            "method": "conditions",
            "conditions": _factors,
            "training_only": on("balanceTrainingPartitionOnly"),
        },
    ),
    "Sort": Rule("sort", {"by": _sort_keys}),
    "Distinct": Rule(
        "distinct",
        {
            "keep": choice(
                "distinctMode", include="first", discard="repeats", composite="composite"
            ),
            "fields": names("distinctFieldSelection"),
        },
        finish=_distinct,
    ),
    "Aggregate": Rule(
        "aggregate",
        {
            "by": names("aggregateKeyFields"),
            "count_field": when("aggregateIncludeCount", text("aggregateCountFieldName"), ""),
        },
        {"aggregateContiguousKeys": "false"},
        _aggregate,
    ),
    "Merge": Rule(
        "merge",
        {
            "join": choice("mergeMode", key=_JOIN, condition=_JOIN, order="order"),
            "keys": when("mergeMode=key", names("keyFields")),
            "condition": when("mergeMode=condition", clem("mergeCondition")),
        },
        {"mergeCommonKeys": "true"},
        _merge,
    ),
    "Append": Rule(
        "append",
        {
            "fields": when("appendIncludeAllFields", "all", "first"),
            "tag": when("appendIncludeTag", text("appendTagField")),
        },
        finish=_append,
    ),
}
