"""From a `.str` file to a graph, with a list of all that is not carried over."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ponkan.nodes.interchange.modeler import (
    PLACEHOLDER,
    builders,
    fields,
    models,
    outputs,
    records,
    reshaping,
    simulation,
    sources,
)
from ponkan.nodes.interchange.modeler.archive import Archive
from ponkan.nodes.interchange.modeler.diagram import read_diagram
from ponkan.nodes.interchange.modeler.mapping import Draft, Part, Rule, Surroundings, Unsupported
from ponkan.nodes.interchange.modeler.saved import Saved, cell, position_of
from ponkan.nodes.interchange.modeler.trained import SavedModel, keep_models
from ponkan.streams.engine.graph import Graph, Link, Placed, Sticky, SuperNode
from ponkan.streams.engine.plan import Memory, origin, plan
from ponkan.streams.engine.registry import Imported, node_type, node_types
from ponkan.streams.engine.state import Fitted
from ponkan.streams.errors import StreamError
from ponkan.streams.language import N_, Message, _, headed
from ponkan.streams.naming import fresh_name
from ponkan.streams.node import State, is_model
from ponkan.streams.parameters import STORAGES, Parameter, parameter
from ponkan.streams.schema import Schema
from ponkan.streams.settings import SettingError, Settings

RULES = {
    kind: rule
    for module in (sources, simulation, records, fields, reshaping, outputs, models)
    for kind, rule in module.RULES.items()
}
_COLUMN, _ROW, _STICKY_ROOM = 150, 130, 320
_STREAM = Rule(
    "",
    usual={
        "dateFormat": "format23",
        "timeFormat": "format4",
        "dateBaseline": "1900",
        "anglesInRadians": "true",
        "timeRollover": "false",
    },
)

_NO_NODE = N_("Ponkan has no such node. A placeholder keeps its links.")
_UNREADABLE = N_("Its settings cannot be read. A placeholder keeps its links.")
_PLACEHOLDER_SINCE = N_("{cause} A placeholder keeps its links.")
_DISABLED = N_("“{node}” was disabled, so it is left out.")
_SCRIPT = N_("Its script is kept as a comment, and is never run.")
_REFUSED = N_("A setting is not carried over. {problem}")
_PARAMETER = N_("The parameter “{name}” is not carried over.")
_NO_LINK = N_("Its link from {node} is not carried over.")


def read_stream(path: Path) -> Imported:
    """Raises StreamError with the cause. It runs nothing, and writes nothing."""
    archive = Archive(path)
    document = archive.document()
    around = Surroundings(path.parent, read_diagram(document, archive), Saved(document, archive))
    try:
        return Importer(around).imported()
    except (ValueError, OverflowError):  # A position or the like that is no number.
        raise StreamError(_("It is damaged. Save it again from Modeler.")) from None


class Importer:
    """Converts the nodes from the top down, since a rule may need the fields that arrive."""

    def __init__(self, around: Surroundings) -> None:
        self.around = around
        self.nodes: dict[str, Placed] = {}
        self.links: list[Link] = []
        self.supernodes: dict[str, SuperNode] = {}
        self.stickies: list[Sticky] = []
        self.parameters: dict[str, Parameter] = {}
        self.homes: dict[Saved | None, str] = {None: ""}
        # The id of the last node that stands for each of Modeler's.
        self.ends: dict[Saved, str] = {}
        self.schemas: dict[str, Schema] = {}
        self.states: dict[str, State] = {}
        self.models: list[SavedModel] = []
        # By the id of a node or SuperNode, or "" for the stream.
        self.differences: list[tuple[str, Message]] = []

    def imported(self) -> Imported:
        around, diagram = self.around, self.around.diagram
        around.spellings |= _padded(around.stream)
        around.files |= {n.file_name.lower() for n in diagram.nodes if n.text("inputFileName")}
        _STREAM.apply(whole := Draft(around.stream, around, {}, around.stream))
        self.differences += [("", message) for message in whole.differences]
        self._take_texts(around.stream, "")
        for saved in diagram.supernodes:
            id = self.homes[saved] = self._free_id("supernode")
            self.supernodes[id] = SuperNode(id, *self._shown(saved))
            self._take_texts(saved, id)
        for comment, home in diagram.comments:
            if text := cell(comment, "properties/text"):
                self.stickies.append(Sticky(text, position_of(comment), self.homes[home]))
        for saved in diagram.nodes:
            self._add(saved)
        graph = Graph(
            self.nodes, tuple(self.links), tuple(self.stickies), self.parameters, self.supernodes
        )
        memory = _remembering(graph, self.states)
        graph, lost = keep_models(graph, memory, self.models)
        listed = _listed(graph, [*self.differences, *lost])
        if listed:
            text = "\n\n".join([_("Not carried over from Modeler:"), *listed])
            graph = replace(graph, stickies=(*graph.stickies, _aside(graph, text)))
        return Imported(graph, memory, listed)

    def _take_texts(self, owner: Saved, home: str) -> None:
        """The parameters, script and annotation of the stream or of a SuperNode."""
        for row in owner.rows("parameterTable"):
            name, stored = cell(row, "name"), cell(row, "type/storage")
            storage = next((each for each in STORAGES if each == stored), None)
            try:
                found = parameter(name, cell(row, "value"), storage)
            except StreamError:
                found = None
            if found is None or self.parameters.setdefault(name, found) != found:
                self.differences.append((home, Message(_PARAMETER, {"name": name})))
        texts = [owner.text("script"), "" if home else owner.text("annotation")]
        if texts[0]:
            self.differences.append((home, Message(_SCRIPT)))
        if text := "\n\n".join(filter(None, texts)):
            self.stickies.append(Sticky(text, (-_STICKY_ROOM, 0), home))

    def _add(self, saved: Saved) -> None:
        above = {each: self.ends[each] for each in saved.inputs if each in self.ends}
        if saved.text("enabled") == "false":
            self.differences.append(("", Message(_DISABLED, {"node": saved.label or saved.kind})))
            if above:
                self.ends[saved] = next(iter(above.values()))
            return
        draft = self._draft(saved, {each: self.schemas[id] for each, id in above.items()})
        name, position, comment, home = self._shown(saved.nugget or saved)
        name, comment = saved.label or name, saved.text("annotation") or comment
        if draft.type.startswith(PLACEHOLDER):
            name = name or saved.text("name") or draft.type.removeprefix(PLACEHOLDER)
        is_chain = bool(draft.before or draft.after)
        if is_chain:  # It is folded, so that the canvas looks as it did.
            folded = self._free_id("supernode")
            self.supernodes[folded] = SuperNode(folded, name, position, comment, home)
            position, comment, home = (_COLUMN, 0), "", folded

        def place(part: Part, inputs: list[str], at: tuple[float, float]) -> str:
            return self._place(draft, part, inputs, position=at, inside=home)

        inputs = [
            place(draft.before[each], [above[each]], (0, row * _ROW))
            if each in draft.before
            else above[each]
            for row, each in enumerate(draft.inputs)
        ]
        columns = [{"name": n, "storage": s} for n, s in draft.columns.items()]
        state = {"columns": columns} if columns else draft.foreseen
        main = end = self._place(
            draft,
            (draft.type, draft.settings),
            inputs,
            state,
            name=name,
            position=position,
            comment=comment,
            inside=home,
        )
        builders.rename_answers(draft, self.schemas[main])
        builders.restore_inputs(draft, self.schemas[main])
        for column, part in enumerate(draft.after, 1):
            step = (column * _COLUMN, 0) if is_chain else (_COLUMN / 2, _ROW / 2)
            end = place(part, [end], (position[0] + step[0], position[1] + step[1]))
        if is_chain and not name:
            self.supernodes[home] = replace(self.supernodes[home], name=self.nodes[main].label)
        if state and columns:
            self.states[main] = state
        self.ends[saved] = end
        self.differences += [(main, message) for message in draft.differences]
        nugget = saved if saved.is_nugget else saved.nugget
        if nugget and draft.type in node_types() and is_model(node_type(draft.type)):
            self.models.append(SavedModel(main, nugget, saved.is_nugget))

    def _draft(self, saved: Saved, inputs: dict[Saved, Schema]) -> Draft:
        draft, reason = Draft(saved.builder or saved, self.around, inputs, saved), Message(_NO_NODE)
        kind = (draft.saved.is_nugget and draft.saved.builder_kind) or draft.saved.kind
        if rule := RULES.get(kind):
            try:
                rule.apply(draft)
                if kind in models.RULES and draft.type in node_types():
                    builders.add_shared_settings(draft)
            except (ValueError, OverflowError):
                draft.type, reason = "", Message(_UNREADABLE)
            except Unsupported as error:
                draft.type, reason = "", Message(_PLACEHOLDER_SINCE, {"cause": str(error)})
        if draft.type not in node_types():
            draft = Draft(saved, self.around, inputs, saved, PLACEHOLDER + kind)
            draft.differences.append(reason)
        return draft

    def _shown(self, saved: Saved) -> tuple[str, tuple[float, float], str, str]:
        return saved.label, saved.position, saved.text("annotation"), self.homes[saved.inside]

    def _place(
        self, draft: Draft, part: Part, inputs: list[str], state: State | None = None, **shown: Any
    ) -> str:
        type_id, kind = part[0], node_type(part[0])
        id = self._free_id(type_id.removeprefix(PLACEHOLDER).lower() or "node")
        settings = _accepted(kind.settings_type, part[1], draft)
        self.nodes[id] = Placed(id, type_id, settings, **shown)
        inputs = list(dict.fromkeys(inputs))
        linked = [each for each in inputs if not self.nodes[each].kind.terminal][: kind.max_inputs]
        for each in (each for each in inputs if each not in linked):
            draft.differs(_NO_LINK, node=self.nodes[each].reference)
        self.links += [(each, id) for each in linked]
        self.schemas[id] = Schema(complete=False)
        if len(linked) >= kind.min_inputs and not kind.terminal:
            with suppress(StreamError):  # The node will show it.
                schemas = [self.schemas[each] for each in linked]
                self.schemas[id] = kind.configure(settings.bound(self.parameters), schemas, state)
        return id

    def _free_id(self, stem: str) -> str:
        return fresh_name(stem, {*self.nodes, *self.supernodes}, "{}{}")


def _accepted(model: type[Settings], values: dict[str, Any], draft: Draft) -> Settings:
    """With the settings that our node takes. Each other one is listed."""
    while True:
        try:
            return model.parse(values)
        except SettingError as error:
            draft.differs(_REFUSED, problem=str(error))
            is_known = error.setting in values
            values = {n: v for n, v in values.items() if is_known and n != error.setting}


def _padded(stream: Saved) -> dict[str, str]:
    """Ponkan reads names and values without the spaces around them, and Modeler with."""
    places = (".//typeTable//value", ".//importedFields/field/name", ".//deriveSingleFieldName")
    texts = {each.text or "" for place in places for each in stream.element.iterfind(place)}
    return {text: text.strip() for text in texts if text.strip() not in ("", text)}


def _remembering(graph: Graph, states: dict[str, State]) -> Memory:
    """The stored columns stand for each source's state, until it has read its data."""
    memory = Memory()
    # Only their content tells two tables apart, so the columns stand for that too.
    for id in (id for id in states if graph[id].type == "database"):
        memory.fingerprints[origin(graph[id])] = Fitted.of(states[id], ()).digest
    for id, step in plan(Graph({id: graph[id] for id in states}), memory).items():
        memory.fitted[step.fit_key], memory.latest[id] = Fitted.of(states[id], ()), step.fit_key
    return memory


def _listed(graph: Graph, differences: Iterable[tuple[str, Message]]) -> list[str]:
    """A line for each difference, with the nodes that it applies to."""
    lines: dict[str, dict[str, dict[str, None]]] = {}
    for id, message in differences:
        title = graph[id].label if id in graph.nodes else ""
        lines.setdefault(str(message), {}).setdefault(title, {})[id] = None

    def named(title: str, ids: Iterable[str]) -> str:
        listed = ", ".join(filter(None, ids))
        return _("{title} ({id})", title=title, id=listed) if title else listed

    heads = (", ".join(filter(None, map(named, own, own.values()))) for own in lines.values())
    return [headed(head, text) if head else text for head, text in zip(heads, lines, strict=True)]


def _aside(graph: Graph, text: str) -> Sticky:
    """To the right of all that is on the canvas."""
    items: list[Placed | SuperNode | Sticky] = [
        *graph.nodes.values(),
        *graph.supernodes.values(),
        *graph.stickies,
    ]
    places = [item.position for item in items if item.position and not item.inside] or [(0, 0)]
    return Sticky(text, (max(x for x, _y in places) + _COLUMN * 1.5, min(y for _x, y in places)))
