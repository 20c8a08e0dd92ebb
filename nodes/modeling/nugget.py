"""The nugget: a copy of any modeling node's trained model, which only scores."""

from __future__ import annotations

from collections import UserDict
from collections.abc import Sequence
from typing import Any, cast

from ponkan.nodes.modeling.base import ScoringSettings
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.errors import StreamError
from ponkan.streams.graph import Placed
from ponkan.streams.language import N_, _
from ponkan.streams.lazy import pd
from ponkan.streams.node import Node, State, is_model
from ponkan.streams.plan import Step
from ponkan.streams.registry import node_type
from ponkan.streams.reports.blocks import Report
from ponkan.streams.schema import Schema
from ponkan.streams.settings import Settings, setting
from ponkan.streams.state import decode, digest, encode


class NuggetSettings(ScoringSettings):
    # A setting, not fitted state: nothing above can outdate it, and it travels with the node.
    model: dict[str, Any] = setting(
        {}, N_("Model"), N_("The copy of a trained model."), editor="hidden"
    )


def nugget_settings(node: Placed, step: Step) -> dict[str, Any]:
    """Settings for a nugget that copies a node's model.

    stream.add("nugget", after="new", **nugget_settings(stream.graph["net"], stream.plan()["net"]))
    """
    if not is_model(node.kind) or step.fitted is None:
        raise StreamError(_("Only a trained model can be copied. Run the node first."))
    settings = node.settings.model_dump(mode="json")
    scoring = {name: settings[name] for name in ScoringSettings.model_fields if name in settings}
    state = encode(step.fitted.state)
    model = {"type": node.type, "settings": settings, "state": state, "digest": digest(state)}
    return {**scoring, "model": model}


class _SavedState(UserDict[str, Any]):
    """Decodes a part only when asked, so that working out a schema unpacks no weights."""

    def __getitem__(self, key: str) -> Any:
        return decode(self.data[key])


class Nugget(Node[NuggetSettings]):
    type_id = "nugget"
    title = N_("Nugget")
    help = N_("Score rows with a copy of a trained model, which never trains again.")
    category = "modeling"
    settings_type = NuggetSettings
    in_palette = False

    def row_by_row(self, settings: NuggetSettings) -> bool:
        kind, original, _state = opened(settings)
        return kind.row_by_row(original)

    def configure(
        self, settings: NuggetSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        kind, original, saved = opened(settings)
        return kind.configure(original, inputs, saved)

    def apply(
        self, settings: NuggetSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> pd.DataFrame | Report:
        kind, original, saved = opened(settings)
        return kind.apply(original, inputs, saved, context)

    def describe(self, settings: NuggetSettings, state: State) -> Report | None:
        kind, original, saved = opened(settings)
        return kind.describe(original, saved)


def opened(settings: NuggetSettings) -> tuple[Node[Any], Settings, State]:
    model = settings.model
    if not model:
        raise StreamError(_("This nugget holds no model. Make one from a trained modeling node."))
    complete = {"type", "settings", "state", "digest"} <= model.keys()
    if not complete or digest(model["state"]) != model["digest"]:
        raise StreamError(_("This nugget's model is damaged. Make the nugget again."))
    kind = node_type(model["type"])
    scoring = ScoringSettings.model_fields.keys() & kind.settings_type.model_fields.keys()
    original = model["settings"] | {name: getattr(settings, name) for name in scoring}
    return kind, kind.settings_type.parse(original), cast(State, _SavedState(model["state"]))
