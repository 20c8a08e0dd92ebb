"""The Sample node: keeps or discards some of the rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from ponkan.streams.columns import Counting
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.dataflow import NewData, Replay
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import np
from ponkan.streams.long_data import rows_at
from ponkan.streams.node import Node, State
from ponkan.streams.rows import groups, lottery, narrowed, seed_setting
from ponkan.streams.schema import Schema
from ponkan.streams.settings import Settings, setting


class SampleSettings(Settings):
    method: Literal["percent", "count", "first", "every"] = setting(
        "percent",
        N_("Method"),
        N_("Rows keep their order, and none is taken twice."),
        labels={
            "percent": N_("A share, at random"),
            "count": N_("A number of rows, at random"),
            "first": N_("The first rows"),
            "every": N_("One row in every few"),
        },
    )
    percent: float = setting(
        50.0,
        N_("Share (%)"),
        N_("Exact, to the nearest row."),
        ge=0,
        le=100,
        when={"method": ("percent",)},
    )
    count: int = setting(
        1000,
        N_("Rows"),
        N_("Where there are fewer, all are taken."),
        ge=0,
        lt=2**31,
        when={"method": ("count", "first")},
    )
    every: int = setting(
        2,
        N_("One in"),
        N_("3 takes rows 3, 6, 9 and so on."),
        ge=1,
        lt=2**31,
        when={"method": ("every",)},
    )
    stratify: str = setting(
        "",
        N_("Keep the mix of"),
        N_("Each value of this field gives its share of the sample. It may be left empty."),
        editor="field",
        when={"method": ("percent", "count")},
    )
    mode: Literal["include", "discard"] = setting(
        "include",
        N_("The sample"),
        N_("Discarding it, with the same seed, gives exactly the other rows."),
        labels={"include": N_("Include"), "discard": N_("Discard")},
    )
    training_only: bool = setting(
        False, N_("Training rows only"), N_("Below a Partition, let every other row pass.")
    )
    seed: int = seed_setting()

    @property
    def strata(self) -> list[str]:
        return [self.stratify] if self.stratify and self.method in ("percent", "count") else []


class Sample(Node[SampleSettings]):
    type_id = "sample"
    title = N_("Sample")
    help = N_("Take some of the rows: at random, the first, or one in every few.")
    category = "records"
    settings_type = SampleSettings
    changes_rows = True

    def reads(self, settings: SampleSettings, schema: Schema) -> set[str]:
        return set(settings.strata)

    def for_scoring(self, settings: SampleSettings, new: NewData) -> Replay:
        if settings.training_only or new.feeds_model:
            return Replay(None)
        if settings.method == "first" and new.lost_order:  # They would be any rows.
            text = _(
                "It takes the first rows by {fields}, which new data need not have. Sort by "
                "the model's answers, or score as far as a node above this one.",
                fields=new.lost_order,
            )
            raise StreamError(text)
        return super().for_scoring(settings, new)

    def configure(
        self, settings: SampleSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        for name in settings.strata:
            inputs[0][name]
        return inputs[0]

    def apply(
        self, settings: SampleSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> Data:
        data = inputs[0]
        if settings.method == "first" and settings.mode == "include" and not settings.training_only:
            return rows_at(data, Counting(0, min(settings.count, len(data))))
        pool = data.training_rows() if settings.training_only else slice(None)
        kept = np.ones(len(data), bool)
        strata = groups(data, settings.strata)[pool] if settings.strata else None
        taken = _taken(settings, len(kept[pool]), strata)
        kept[pool] = taken if settings.mode == "include" else ~taken
        if len(data) and not kept.any():
            context.warn(N_("The sample leaves none of {count:row|rows}."), count=len(data))
        return data.where(kept)


def _taken(settings: SampleSettings, rows: int, strata: np.ndarray | None) -> np.ndarray:
    taken = np.zeros(rows, bool)
    if settings.method in ("first", "every"):
        step = settings.every
        taken[
            slice(settings.count) if settings.method == "first" else slice(step - 1, None, step)
        ] = True
        return taken
    share = int(rows * settings.percent / 100 + 0.5)
    size = share if settings.method == "percent" else min(settings.count, rows)
    random = np.random.default_rng(settings.seed)
    if strata is None or not size:
        return lottery(random, rows, size)
    # Even steps along the rows, laid out by stratum and at random within each.
    order = random.permutation(rows)
    order = order[np.argsort(narrowed(strata)[order], kind="stable")]
    taken[order[(np.arange(size) * rows + random.integers(rows)) // size]] = True
    return taken
