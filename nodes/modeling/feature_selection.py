"""The Feature Selection node, and its ranking of the inputs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ponkan.nodes.algorithms.grouping import groups_of
from ponkan.nodes.modeling.needs import Needs, SampleSettings
from ponkan.nodes.modeling.own_fields import InputSettings, OwnFields, TargetSettings
from ponkan.nodes.modeling.sampling import remark, sample_of
from ponkan.nodes.modeling.training_set import NO_VARIETY, TYPELESS, settled, target_fields
from ponkan.nodes.modeling.weighing import counted
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.engine.lineage import joined
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, Message, _
from ponkan.streams.lazy import np, pd
from ponkan.streams.learned import learned_from
from ponkan.streams.node import Node, State
from ponkan.streams.reports.blocks import Block, Cell, Section, Table, Text, probability_cell
from ponkan.streams.reports.offers import Offer
from ponkan.streams.reports.report import Report
from ponkan.streams.schema import Field, Lineage, Schema
from ponkan.streams.settings import Settings, setting

_MOST_VALUES_PER_ROW = 0.95
_TESTS = {
    "chi_square": N_("Chi-square"),
    "anova": N_("F, of means"),
    "correlation": N_("F, of correlation"),
}
_NEEDS = Needs(unit_bytes=0, class_bytes=0)  # it reads a field at a time


class _OwnSettings(Settings):
    choose: Literal["significant", "top"] = setting(
        "significant",
        N_("Keep as inputs"),
        N_("The other inputs pass on with the role None."),
        labels={"significant": N_("All that go with the target"), "top": N_("The best few")},
        affects="output",
    )
    level: float = setting(
        0.05,
        N_("Significance level"),
        N_("An input is kept if its p is no larger. Clementine's importance is 1 − p."),
        gt=0,
        le=1,
        when={"choose": ("significant",)},
        affects="output",
    )
    top: int = setting(
        10,
        N_("Number of inputs"),
        N_("How many to keep, from the top of the ranking."),
        ge=1,
        when={"choose": ("top",)},
        affects="output",
    )
    most_missing: float = setting(
        70,
        N_("Most missing (%)"),
        N_("An input with more gaps than this is screened out."),
        ge=0,
        le=100,
        expert=True,
    )
    most_alike: float = setting(
        99,
        N_("Most in one value (%)"),
        N_("A flag or set is screened out if more of its rows than this share one value."),
        ge=0,
        le=100,
        expert=True,
    )


class FeatureSelectionSettings(InputSettings, TargetSettings, SampleSettings, _OwnSettings):
    pass


class FeatureSelection(Node[FeatureSelectionSettings]):
    type_id = "feature_selection"
    title = N_("Feature Selection")
    help = N_("Rank the inputs against the target, and keep those that matter.")
    category = "modeling"
    wrappers = (OwnFields,)
    settings_type = FeatureSelectionSettings

    def row_by_row(self, settings: FeatureSelectionSettings) -> bool:
        return True

    def reads(self, settings: FeatureSelectionSettings, schema: Schema) -> set[str]:
        return set()

    def learns_from_values(self, settings: FeatureSelectionSettings) -> bool:
        return True

    def configure(
        self, settings: FeatureSelectionSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        schema = inputs[0]
        if state is None:
            if len(targets := target_fields(schema)) > 1:
                raise StreamError(
                    _(
                        "Inputs are ranked against one target, and there are several: {fields}. "
                        "Keep one in the Type node.",
                        fields=[target.name for target in targets],
                    )
                )
            return schema
        dropped = set(_all_but(state, _chosen(settings, state)))
        changed = [f.but(role="none") for f in schema.with_role("input") if f.name in dropped]
        # Rows that helped to choose a target's inputs are no test of a model of it.
        if "learned" in state and state["target"] in schema:
            target = schema[state["target"]]
            lineage = joined([target.lineage, Lineage(learned=(state["learned"],))])
            changed.append(target.but(lineage=lineage))
        return schema.with_fields(changed)

    def fit(
        self, settings: FeatureSelectionSettings, inputs: Sequence[Data], context: Context
    ) -> State:
        from ponkan.nodes.algorithms.relevance import Column, relate

        most = _NEEDS.rows(settings, inputs[0])
        sample = sample_of(inputs[0], most, 0, context, target_fields(inputs[0].schema))
        data = settled(counted(settings, sample.data.without_copies(), context), context)
        (target,), fields = target_fields(data.schema), data.schema.with_role("input")
        if not fields:
            raise StreamError(_("There are no inputs to rank. Give some fields the role Input."))
        y = Column.of(data.valid(target.name), target)
        if _is_constant(answers := y.values[y.known]):
            raise StreamError(
                _(
                    "The target “{field}” has fewer than two values in the training rows, so "
                    "nothing can be ranked against it.",
                    field=target.name,
                )
            )
        ranked, screened, groups = [], [], groups_of(data)
        for done, field in enumerate(fields):
            context.progress(done / len(fields), field.name)
            if field.measurement == "typeless":
                screened.append([field.name, Message(field.reason or TYPELESS)])
                continue
            x = Column.of(data.valid(field.name), field)
            both = x.known & y.known
            values, paired = (x.values, answers) if both.all() else (x.values[both], y.values[both])
            if fault := _fault(values, field, len(answers), settings):
                screened.append([field.name, fault])
                continue
            own = None if groups is None else groups[both]
            finding = relate(values, x.is_range, paired, y.is_range, own)
            ranked.append({"name": field.name, "rows": len(values), **finding._asdict()})
        # On a long table many a p is too small for a float.
        ranked.sort(key=lambda each: (each["p"], -each["strength"]))
        return {
            "target": target.name,
            "rows": len(answers),
            "ranked": ranked,
            "screened": screened,
            "learned": learned_from(data, [target.name], [field.name for field in fields]),
            **sample.noted(context),
        }

    def apply(
        self,
        settings: FeatureSelectionSettings,
        inputs: Sequence[Data],
        state: State,
        context: Context,
    ) -> pd.DataFrame:
        chosen = _chosen(settings, state)
        if not chosen:
            context.warn(N_("No input was kept. Keep the best few instead, or screen out fewer."))
        elif dropped := _all_but(state, chosen):
            context.note(N_("No longer inputs: {fields}."), fields=dropped)
        return inputs[0].frame

    def describe(self, settings: FeatureSelectionSettings, state: State) -> Report:
        return _report(_(self.title), state, _chosen(settings, state))


def _chosen(settings: FeatureSelectionSettings, state: State) -> list[str]:
    if settings.choose == "top":
        return [each["name"] for each in state["ranked"][: settings.top]]
    return [each["name"] for each in state["ranked"] if each["p"] <= settings.level]


def _is_constant(values: np.ndarray) -> bool:
    return not len(values) or bool(values.min() == values.max())


def _fault(
    values: np.ndarray, field: Field, rows: int, settings: FeatureSelectionSettings
) -> Message | None:
    if (missing := 100 * (rows - len(values)) / rows) > settings.most_missing:
        return Message(N_("{share}% of its values are missing"), {"share": round(missing, 1)})
    if _is_constant(values):
        return Message(NO_VARIETY)
    if field.is_categorical:
        counts = np.bincount(values)
        if (alike := 100 * int(counts.max()) / len(values)) > settings.most_alike:
            return Message(N_("{share}% of its rows have one value"), {"share": round(alike, 2)})
        if np.count_nonzero(counts) > _MOST_VALUES_PER_ROW * len(values):
            return Message(N_("nearly every row has a value of its own"))
    return None


@dataclass(frozen=True)
class _Ranking:
    """Offers a Filter for the rows selected in the ranking."""

    state: State

    def offers(self, rows: Sequence[int]) -> list[Offer]:
        names = [self.state["ranked"][row]["name"] for row in rows]
        title = _("Filter node that keeps only the selected inputs")
        return [Offer(title, "filter", {"drop": _all_but(self.state, names)})]


def _all_but(state: State, chosen: Sequence[str]) -> list[str]:
    names = [each["name"] for each in state["ranked"]] + [name for name, _why in state["screened"]]
    kept = set(chosen)
    return [name for name in names if name not in kept]


def _report(title: str, state: State, chosen: list[str]) -> Report:
    ranked, screened = state["ranked"], {name: str(why) for name, why in state["screened"]}
    verdict = _(
        "Kept {kept} of {count:input|inputs} for predicting {target}.",
        kept=len(chosen),
        count=len(ranked) + len(screened),
        target=state["target"],
    )
    caveat = _(
        "Each input was tested alone, on {rows:training row|training rows}. One that matters only "
        "together with another is missed, and two that say the same are both kept.",
        rows=state["rows"],
    )
    rows: list[list[Cell]] = [
        [
            rank,
            each["name"],
            "✓" if rank <= len(chosen) else "",
            round(each["strength"], 3),
            probability_cell(each["p"]),
            _test_name(each),
            each["statistic"],
            each["rows"],
        ]
        for rank, each in enumerate(ranked, 1)
    ]
    columns = ["#", _("Field"), _("Kept"), _("Strength"), "p", _("Test used"), _("Statistic")]
    meaning = _(
        "p is the chance of so strong a link between unrelated fields. Strength runs from 0 to 1: "
        "it is Cramér's V for chi-square, η for means, and the size of r for a correlation."
    )
    blocks: list[Block] = [Text(verdict, "verdict"), Text(caveat)]
    if rows:
        table = Table([*columns, _("Rows")], rows, chooser=_Ranking(state))
        blocks += [table, Text(meaning, "aside")]
    if screened:
        reasons = Table([_("Field"), _("Reason")], list(screened.items()))
        blocks.append(Section(_("Screened out"), [reasons]))
    offer = Offer(
        _("Filter node that drops the inputs not kept"), "filter", {"drop": _all_but(state, chosen)}
    )
    data = {"target": state["target"], "chosen": chosen, "ranked": ranked, "screened": screened}
    return Report(title, [*blocks, *remark(state)], data, [offer])


def _test_name(finding: State) -> str:
    name = _(_TESTS[finding["test"]])
    return _("{test}, in five bands", test=name) if finding["in_bands"] else name
