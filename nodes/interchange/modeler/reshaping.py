"""The nodes that make many fields at once. Those fields get the names that Modeler gave them."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta

from ponkan.nodes.interchange.modeler.mapping import (
    Draft,
    Getter,
    Rule,
    choice,
    names,
    on,
    text,
    when,
)
from ponkan.nodes.interchange.modeler.saved import cell
from ponkan.streams.language import N_
from ponkan.streams.schema import Value
from ponkan.streams.values import shown, typed

_PREPARES_ANEW = N_("It learns its preparation anew, so the figures may differ from Modeler's.")
_DAYS = {"Days": 1, "Weeks": 7, "Months": 365.25 / 12, "Years": 365.25}


def _spread(draft: Draft, listed: str) -> list[tuple[str, str, str]]:
    """Each chosen field and value, with the value as Modeler writes it and as we do."""
    values: dict[str, list[Value]] = {}
    found = []
    for entry in draft.saved.find(f"{listed}/*"):
        name, theirs = cell(entry, "srcFieldName"), cell(entry, "srcFieldValue")
        field = draft.field(name)
        number = typed(theirs, field.storage) if field and field.is_numeric else None
        values.setdefault(name, []).append(theirs if number is None else number)
        found.append((name, theirs, shown(values[name][-1])))
    only = [{"field": name, "value": value} for name in values for value in values[name]]
    draft.settings |= {"fields": list(values), "only": only}
    draft.foreseen = {"values": values}
    return found


def _set_to_flag(draft: Draft) -> None:
    made = _spread(draft, "createFlagFields")
    draft.rename({f"{name}_{ours}": f"{name}_{theirs}" for name, theirs, ours in made})
    values = draft.saved.text("trueValue"), draft.saved.text("falseValue")
    draft.settings["flags"] = "numbers" if values == ("1", "0") else "letters"
    if values not in (("1", "0"), ("T", "F")):
        draft.lacks("trueValue")


def _restructure(draft: Draft) -> None:
    made = _spread(draft, "createRestructuredFields")
    switches = [each.text == "true" for each in draft.saved.find("*/*/includeFieldNames")]
    draft.settings["include_name"] = has_name = any(switches)
    renamed = {}
    for (name, theirs, ours), is_named in zip(made, switches, strict=False):
        for ending in [f"_{field}" for field in draft.settings.get("value_fields", ())] or [""]:
            start = f"{name}_"
            renamed[start * has_name + ours + ending] = start * is_named + theirs + ending
    draft.rename(renamed)


def _history(draft: Draft) -> None:
    first, span = (int(draft.settings.get(name, 1)) for name in ("offset", "span"))
    lags = range(first, first + min(span, 1000))
    fields = draft.settings.get("fields", ())
    draft.rename({f"{name}_{lag}": f"{name}__{lag}" for name in fields for lag in lags})


def _day(name: str) -> Getter:
    """Modeler stores the midnight of its author's time zone, so we take the nearest date."""

    def day(draft: Draft) -> str | None:
        if not (milliseconds := draft.saved.text(name)):
            return None
        start = datetime(1970, 1, 1, 12, tzinfo=UTC)
        return str((start + timedelta(milliseconds=int(milliseconds))).date())

    return day


def _rfm(draft: Draft) -> None:
    saved = draft.saved
    if saved.is_on("rfmAggregateIncludeRecentTransactions"):
        if saved.is_on("rfmAggregateSpecifyTransactionDate"):
            draft.settings["since"] = _day("rfmAggregateTransactionDateAfter")(draft)
        elif as_of := draft.settings.get("as_of"):
            count = int(saved.text("rfmAggregateTransactionWithinLast"))
            days = round(count * _DAYS.get(saved.text("rfmAggregateTransactionsScale"), 1))
            draft.settings["since"] = str((datetime.fromisoformat(as_of) - timedelta(days)).date())
        else:
            draft.lacks("rfmAggregateTransactionWithinLast")
    measures = ("Recency", "Frequency", "Monetary")
    draft.rename({m: saved.text(f"rfmAggregate{m}OutputFieldName") or m for m in measures})


def _auto_prep(draft: Draft) -> None:
    """Modeler also gives its ending to flags and targets, which ours passes as they are."""
    # Where no Type has read them, numbers are ranges and texts are sets, however few their values.
    unread = {
        f.name: {"measurement": "range" if f.is_numeric else "set"}
        for f in draft.schema.with_role("input")
        if f.measurement is None and (f.is_numeric or f.storage == "string")
    }
    if unread and not any(node.kind == "Type" for node in draft.saved.above()):
        draft.before = {above: ("type", {"fields": unread}) for above in draft.inputs}
    ending, below = draft.settings.get("suffix", ""), draft.around.diagram.below(draft.saved)
    passed = (f.name for f in draft.schema if f.measurement == "flag" or f.role == "target")
    asked = (name for name in passed if any(name + ending in node.words for node in below))
    if draft.settings.get("drop_unused"):
        analysis = draft.saved.element.get("analysisPmml", "")
        made = (name for name in asked if f'"{name}{ending}"' in analysis)
        draft.rename({name: name + ending for name in made})


def _excluding(switch: str, limit: str, otherwise: int) -> Getter:
    return when("excludePoorQualityFeatures", when(switch, text(limit), otherwise), otherwise)


RULES = {
    "SetToFlag": Rule(
        "set_to_flag",
        {"by": when("useAggregateKeyFields", names("aggregateKeyFields"))},
        {"createFlagFields/*/flagNameExtension": ""},
        _set_to_flag,
    ),
    "Restructure": Rule(
        "restructure",
        {
            "value_fields": when(
                "restructureValuesMode=OtherFields", names("restructureValueFields")
            )
        },
        finish=_restructure,
    ),
    "History": Rule(
        "history",
        {
            "fields": names("historyFieldList"),
            "offset": text("historyOffset"),
            "span": text("historySpan"),
            "unavailable": choice(
                "historyKeepUndef",
                discard="discard",
                leave="null",
                fill=when("historyUndefValue=undef", "null", "fill"),
            ),
            "fill": when("historyUndefValue=undef", None, text("historyUndefValue")),
        },
        finish=_history,
    ),
    "Transpose": Rule(
        "transpose",
        {
            "method": choice("transposeMethod", both="swap", vartocase="fields_to_rows"),
            "by": names("transposeVarToCaseIdFieldList"),
            "fields": when("transposeMethod=vartocase", names("transposeVarToCaseValFieldList")),
            "prefix": text("transposeFieldNamePrefix"),
            "id_field": text("transposeRowIdFieldName"),
        },
        {"transposeFieldNamesMode": "use_prefix", "transposeStorageTypeMode": "numeric"},
    ),
    "RFMAggregate": Rule(
        "rfm",
        {
            "customer": text("rfmAggregateIdField"),
            "recency": text("rfmAggregateDateField"),
            "monetary": text("rfmAggregateValueField"),
            "as_of": when("rfmAggregateRecencyDateMode=Fixed", _day("rfmAggregateRecencyDate")),
            "least": when(
                "rfmAggregateDiscardRecordsBelow", text("rfmAggregateDiscardRecordsBelowValue")
            ),
            "scores": False,
        },
        {
            "rfmAggregateSaveDate2": "false",
            "rfmAggregateSaveDate3": "false",
            "rfmAggregateNameExtension": "",
        },
        _rfm,
    ),
    "AutoDataPrep": Rule(
        "auto_prep",
        {
            "fields": when("useCustomSettings", names("inputFields")),
            "most_missing": _excluding(
                "uiExcludeFeatureIfHasHigherPercentageOfMissingValue",
                "maxNumberOfMissingValue",
                100,
            ),
            "most_values": _excluding(
                "uiExcludeFeatureIfHasManyUniqueCatogories", "maxNOfUniqueCategories", 0
            ),
            "most_alike": _excluding(
                "uiExcludeAlmostConstantCatFeature", "cateFeatureScreenNumber", 100
            ),
            "adjust_measurement": on("uiCheckFeatureMeasureLevel"),
            "durations": on("prepareDatesAndTimes"),
            "as_of": when("referenceDateType=fixedDate", _day("fixedDate")),
            "outliers": when(
                "uiDetectFeatureOutliers",
                when("outliersOperation=coerceToCutoffVal", "trim", "missing"),
            ),
            "cutoff": text("outlierIdentCutoff"),
            "fill_ranges": on("uiReplaceScaleFeaturesMissingValue"),
            "fill_sets": on("uiReplaceNominalFeaturesMissingValue"),
            "fill_ordered": on("uiReplaceOrdinalFeaturesMissingValue"),
            "reorder": on("uiReorderNominalCatsPriorToMerging"),
            "rescale": when(
                "uiScaleContinuousFeatures",
                choice("scaleContinuousMode", minMaxTransform="min_max", zScoreTransform="z"),
                "none",
            ),
            "low": text("minMax_min"),
            "high": text("minMax_max"),
            "suffix": text("nameExtForInputs"),
            "drop_unused": when("excludeNoUsedField=filterOut", True),
        },
        {
            "transConsSelectFeatures": "false",
            "uiDetectTargetOutliers": "false",
            "uiReplaceScaleTargetMissingValue": "false",
            "uiRescaleScaleTargetUsingBoxCox": "false",
            "uiExtractYearFromDate": "false",
            "uiExtractHourFromTime": "false",
            "zScore_mean": "0",
            "zScore_SD": "1",
        },
        _auto_prep,
        _PREPARES_ANEW,
    ),
}
