"""The nugget: a copy of any trained model, or one from a PMML file. It only scores."""

from __future__ import annotations

from collections import UserDict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self, cast

import xxhash

from ponkan.nodes.modeling.reasons import ReasonSettings
from ponkan.nodes.modeling.supervised import AnswerSettings, OutputSettings
from ponkan.streams.context import Context
from ponkan.streams.data import Data
from ponkan.streams.dataflow import Dataflow, NewData, Replay
from ponkan.streams.engine.graph import Graph, Placed
from ponkan.streams.engine.plan import Step, as_kept
from ponkan.streams.engine.registry import (
    declared,
    imported_kind,
    node_type,
    scoring_kind,
)
from ponkan.streams.engine.state import MALFORMED, Fitted, decode, digest, migrate
from ponkan.streams.errors import StreamError, detail_of
from ponkan.streams.language import N_, Message, _
from ponkan.streams.lazy import pd
from ponkan.streams.node import Caution, Node, State, is_model
from ponkan.streams.reports.report import Report
from ponkan.streams.schema import Schema
from ponkan.streams.settings import Affects, Settings, setting

PMML_FILES = (N_("PMML models"), "*.pmml *.xml")
_MOST_MEGABYTES = 200
_OLDER = N_("“{nugget}” holds an older model, and not the one that “{node}” stands for now.")


class _FileSettings(Settings):
    path: str = setting(
        "",
        N_("PMML file"),
        N_("A model from another tool. The stream keeps a copy of it."),
        editor="open_file",
        file_types=(PMML_FILES,),
        affects="nothing",
    )


class NuggetSettings(OutputSettings, _FileSettings):
    """Either `path` names a file to import, or `model` holds what `nugget_settings` copied."""

    # A setting, not fitted state: nothing above can outdate it, and it travels with the node.
    model: dict[str, Any] = setting(
        {}, N_("Model"), N_("The copy of a trained model."), editor="hidden"
    )

    # Checked once, since it reads megabytes. The underscore keeps it out of the settings.
    @cached_property
    def _is_whole(self) -> bool:
        complete = {"type", "settings", "state", "digest"} <= self.model.keys()
        return complete and digest(self.model["state"]) == self.model["digest"]

    @cached_property
    def _state(self) -> State:
        saved = cast(State, _SavedState(self.model["state"]))
        with _doubting_the_copy():
            return migrate(node_type(self.model["type"]), saved, self.model.get("version", 1))

    @cached_property
    def _compared(self) -> dict[str, bool]:
        return {}

    def copies(self, fitted: Fitted) -> bool:
        if fitted.digest not in self._compared:
            same = Fitted.read(self.model["state"], fitted.digest, ())
            self._compared[fitted.digest] = same is not None
        return self._compared[fitted.digest]

    def following(self, old: str, new: str) -> Self:
        if self.model.get("now", self.model.get("node")) != old:
            return self
        # Beside "node", which is in the key, so that nothing below learns again.
        return self.model_copy(update={"model": self.model | {"now": new}})

    def key(self, *affects: Affects) -> dict[str, Any]:
        """The state's digest stands for it, or every edit in the window would read megabytes."""
        outline = {
            n: part for n, part in self.model.items() if n not in ("state", "reference", "now")
        }
        return Settings.key(self.model_copy(update={"model": outline}), *affects)


def nugget_settings(node: Placed, step: Step) -> dict[str, Any]:
    """Settings for a nugget that copies a node's model.

    stream.add("nugget", after="new", **nugget_settings(stream.graph["net"], stream.plan()["net"]))
    """
    if not is_model(node.kind) or step.fitted is None:
        raise StreamError(_("Only a trained model can be copied. Run the node first."))
    settings = node.settings.model_dump(mode="json")
    scoring = {name: settings[name] for name in _told_anew(node.kind)}
    saved = step.fitted.to_save(node.kind)
    model = {"type": node.type, "settings": settings, **saved, "digest": digest(saved["state"])}
    return {**scoring, "model": model | {"node": node.id}}


def _told_anew(kind: Node[Any]) -> list[str]:
    """The settings that it shares with a nugget. Not by name: Anomaly's `reasons` are its own."""
    bases = AnswerSettings, ReasonSettings
    return [n for base in bases if issubclass(kind.settings_type, base) for n in base.model_fields]


def why_older(graph: Graph, steps: Mapping[str, Step], id: str) -> Message | None:
    """For a nugget whose modeling node is in the stream, and has since changed or learned anew."""
    settings = graph[id].settings
    if not isinstance(settings, NuggetSettings) or settings.path or steps[id].error:
        return None
    kind = settings.model.get("type")
    alike = [node for node in graph.nodes.values() if node.type == kind and steps[node.id].fit_key]
    # A copy that does not name its node may be of any of its kind.
    named = settings.model.get("now", settings.model.get("node"))
    originals = [node for node in alike if named in (None, node.id)]
    if not (originals and settings._is_whole):
        return None
    if any((fitted := steps[node.id].fitted) and settings.copies(fitted) for node in alike):
        return None
    return Message(_OLDER, {"nugget": graph[id].reference, "node": originals[0].reference})


class _SavedState(UserDict[str, Any]):
    """Decodes a part only when asked, so that working out a schema unpacks no weights."""

    def __getitem__(self, key: str) -> Any:
        return decode(self.data[key])


class Nugget(Node[NuggetSettings]):
    """Hands scoring and describing to the kind of node whose model it holds."""

    type_id = "nugget"
    title = N_("Nugget")
    help = N_("Score rows with a copy of a trained model, or a model from a PMML file.")
    category = "modeling"
    settings_type = NuggetSettings
    fits_rows = False

    def caption(self, settings: NuggetSettings) -> str:
        return Path(settings.path).name

    def learns(self, settings: NuggetSettings) -> bool:
        return bool(settings.path)

    def for_scoring(self, settings: NuggetSettings, new: NewData) -> Replay:
        return Replay(settings, reference=decode(settings.model.get("reference")))

    def cautions(self, id: str, graph: Graph, steps: Mapping[str, Step]) -> list[Caution]:
        return [Caution(older)] if (older := why_older(graph, steps, id)) else []

    def fingerprint(self, settings: NuggetSettings, context: Context) -> str:
        """Empty once the file is gone, so that the model read from it stays in use."""
        if not (settings.path and Path(settings.path).is_file()):
            return ""
        context.memo["pmml"] = content = _content(settings.path)
        return xxhash.xxh3_128_hexdigest(content)

    def fit(self, settings: NuggetSettings, inputs: Sequence[Data], context: Context) -> State:
        content = context.memo.get("pmml") or _content(settings.path)
        readers, suffix = declared("MODEL_READERS"), Path(settings.path).suffix.lower()
        reader = next((each for each in readers if suffix in each.suffixes), readers[0])
        try:
            return reader.read(content)
        except StreamError as error:
            raise _unreadable(settings.path, str(error)) from None

    def row_by_row(self, settings: NuggetSettings) -> bool:
        kind, original, _state = opened(settings)
        return kind.row_by_row(original)

    def dataflow(
        self, settings: NuggetSettings, inputs: Sequence[Schema], state: State | None
    ) -> Dataflow:
        kind, original, saved = opened(settings, state)
        return kind.dataflow(original, inputs, saved)

    def configure(
        self, settings: NuggetSettings, inputs: Sequence[Schema], state: State | None
    ) -> Schema:
        if settings.path and state is None:
            return inputs[0].but(complete=False)
        kind, original, saved = opened(settings, state)
        with _doubting_the_copy():
            return as_kept(kind.configure(original, inputs, saved), inputs[0])

    def apply(
        self, settings: NuggetSettings, inputs: Sequence[Data], state: State, context: Context
    ) -> pd.DataFrame | Data | Report:
        kind, original, saved = opened(settings, state)
        with _doubting_the_copy():
            if "unpacked" not in context.memo:  # once, and not for every chunk
                context.memo["unpacked"] = dict(saved)
            return kind.apply(original, inputs, context.memo["unpacked"], context)

    def describe(self, settings: NuggetSettings, state: State) -> Report | None:
        kind, original, saved = opened(settings, state)
        return kind.describe(original, saved)


@contextmanager
def _doubting_the_copy() -> Iterator[None]:
    try:
        yield
    except MALFORMED as error:
        text = N_("This nugget's model cannot be used ({detail}). Make the nugget again.")
        raise StreamError(_(text, detail=detail_of(error))) from error


def _content(path: str) -> bytes:
    try:
        if Path(path).stat().st_size > _MOST_MEGABYTES * 2**20:
            raise _unreadable(path, _("It is larger than {limit} MB.", limit=_MOST_MEGABYTES))
        return Path(path).read_bytes()
    except OSError as error:
        raise _unreadable(path, f"{error.strerror}.") from None


def _unreadable(path: str, reason: str) -> StreamError:
    return StreamError(_("“{path}” cannot be imported. {reason}", path=path, reason=reason))


def is_imported(settings: NuggetSettings) -> bool:
    """Whether the model came from another tool's file, or is a copy of one that did."""
    return bool(settings.path) or settings.model.get("type") == Nugget.type_id


def opened(
    settings: NuggetSettings, fitted: State | None = None
) -> tuple[Node[Any], Settings, State]:
    """The kind of node that scores, its settings and its state. A file's model is `fitted`."""
    model = settings.model
    own = OutputSettings(**{name: getattr(settings, name) for name in OutputSettings.model_fields})
    if settings.path:
        return imported_kind(fitted or {}), own, fitted or {}
    if not model:
        raise StreamError(
            _("This nugget holds no model. Choose a PMML file, or copy a trained modeling node.")
        )
    if not settings._is_whole:
        raise StreamError(_("This nugget's model is damaged. Make the nugget again."))
    if is_imported(settings):
        return imported_kind(settings._state), own, settings._state
    kind = node_type(model["type"])
    original = model["settings"] | {name: getattr(settings, name) for name in _told_anew(kind)}
    state = settings._state
    return scoring_kind(kind, state), kind.settings_type.parse(original), state
