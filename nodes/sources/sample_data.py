"""The Sample Data node."""

from __future__ import annotations

from typing import Literal

from ponkan.nodes.sources.base import TableSource
from ponkan.nodes.sources.samples import SAMPLES
from ponkan.streams.context import Context
from ponkan.streams.io.frames import frame_columns
from ponkan.streams.io.options import SourceSettings
from ponkan.streams.io.raw_table import RawTable
from ponkan.streams.io.typed_table import Table, interpret
from ponkan.streams.language import N_, _
from ponkan.streams.node import State
from ponkan.streams.settings import Settings, setting


class SampleDataSettings(Settings):
    name: Literal["customers", "homes", "iris", "wine", "breast_cancer", "diabetes"] = setting(
        "customers",
        N_("Data"),
        N_("The table to practise on. Its last field is the one to predict."),
        labels={name: sample.title for name, sample in SAMPLES.items()},
    )


class SampleData(TableSource[SampleDataSettings]):
    type_id = "sample_data"
    title = N_("Sample Data")
    help = N_("Gives a ready-made table to practise on.")
    settings_type = SampleDataSettings

    def caption(self, settings: SampleDataSettings) -> str:
        return _(SAMPLES[settings.name].title)

    def read(self, settings: SampleDataSettings, context: Context, state: State | None) -> Table:
        sample, credit = SAMPLES[settings.name], Context()
        credit.note(sample.credit)
        raw = RawTable(frame_columns(sample.load(), context))
        return interpret(raw, SourceSettings(), context, state).noting(credit.notes)
