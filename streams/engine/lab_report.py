"""The lab report: a stream's picture, outputs, models, notes and settings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ponkan.streams.engine.graph import Graph, Placed
from ponkan.streams.engine.plan import Step
from ponkan.streams.engine.registry import BROUGHT_FROM
from ponkan.streams.engine.results import Results
from ponkan.streams.engine.stream import Stream
from ponkan.streams.language import _, headed, legible
from ponkan.streams.node import is_model
from ponkan.streams.reports.blocks import Block, Picture, Section, Table, Text, walk
from ponkan.streams.reports.report import Report
from ponkan.streams.settings import SettingInfo, Settings, describe_settings
from ponkan.streams.values import shown

_MOST_EXACT_CELLS = 5000


def harmless_nodes(graph: Graph, with_code: bool = False) -> list[str]:
    """The ids of the nodes that can run without writing anything outside the stream.

    Code may, so it is among them only `with_code`. It still needs the user's consent.
    """
    left_out: set[str] = set()
    for node in graph.nodes.values():
        writes = node.kind.category == "exports" or (node.kind.always_run and graph.inputs(node.id))
        if writes or (node.kind.runs_code and not with_code):
            left_out |= {node.id, *graph.descendants(node.id)}
    return [node for node in graph.nodes if node not in left_out]


def lab_report(
    stream: Stream,
    results: Results,
    picture: bytes | None = None,
    student: tuple[str, str] = ("", ""),
) -> list[Report]:
    """The parts of the lab report, for `saving.save`, from what has already run.

    `picture` is a PNG of the canvas. Without one, the stream is sketched. `student` is a name
    and a number.
    """
    graph = stream.graph
    outputs = [_named(report, graph[node], graph) for node, report in results.reports.items()]
    models = [
        _named(_without_bulk(summary), graph[node], graph)
        for node in results
        if is_model(graph[node].kind) and (summary := stream.describe(node))
    ]
    steps = stream.plan()
    settings = Report(
        _("Settings"), [_settings_of(graph[n], graph, steps[n]) for n in graph.order()]
    )
    overview = _overview(graph, picture, student)
    return [overview, *outputs, *models, *results.notes_report(), settings]


def settings_in_brief(node: Placed, step: Step) -> str:
    """Those that are not at their defaults, and those that the node chose."""
    chosen = _chosen_words(node, step)
    return " · ".join(
        headed(_(info.title), chosen.get(info.name) or setting_words(info, value))
        for info, value in _in_use(node.settings)
        if info.name in chosen or value != info.default
    )


def _in_use(settings: Settings) -> list[tuple[SettingInfo, Any]]:
    """The settings that a dialog would show, each with its value."""
    values, infos = dict(iter(settings)), describe_settings(type(settings))
    return [(i, values[i.name]) for i in infos if i.hint.editor != "hidden" and i.applies(values)]


def _chosen_words(node: Placed, step: Step) -> dict[str, str]:
    """By setting, the values that a trained node chose where the setting left that to it."""
    if step.state is None or BROUGHT_FROM in step.state:
        return {}
    chosen = node.kind.chosen(node.settings, step.state)
    return {
        name: _(
            "{value} (chosen by the method)", value=" / ".join(dict.fromkeys(map(_words, values)))
        )
        for name, values in chosen.items()
        if values and getattr(node.settings, name) in (None, ())
    }


def _without_bulk(summary: Report) -> Report:
    """An ensemble's weights would be most of the file, and nobody reads them there."""

    def brief(block: Block) -> Block:
        tables = [inner for inner in walk([block]) if isinstance(inner, Table)]
        cells = sum(len(t.rows) * len(t.columns) for t in tables if t.look == "exact")
        if cells <= _MOST_EXACT_CELLS or not isinstance(block, Section):
            return block
        text = _("These are too many for this report. Browse or export the model to see them.")
        return Section(block.title, [Text(text, "aside")])

    return replace(summary, blocks=list(map(brief, summary.blocks)))


def _overview(graph: Graph, picture: bytes | None, student: tuple[str, str]) -> Report:
    if picture is None and graph.nodes:
        from ponkan.streams.engine.sketch import sketch

        picture = sketch(graph)
    made = _("Made with Ponkan {version} on {date}.", version=version("ponkan"), date=date.today())
    links = _(", ").join(f"{graph[a].label} → {graph[b].label}" for a, b in graph.links)
    pictures = [Picture(picture, links)] if picture else []
    rows = [[name, str(held.value)] for name, held in graph.parameters.items()]
    tables = [Table([_("Name"), _("Value")], rows, _("Stream parameters"))] if rows else []
    titles = (_("Student's name"), _("Student number"))
    whose = [
        Text(headed(t, legible(text))) for t, text in zip(titles, student, strict=True) if text
    ]
    return Report(_("Stream"), [*whose, *pictures, *tables, Text(made, "aside")])


def _named(report: Report, node: Placed, graph: Graph) -> Report:
    """Under its node's name, where the title alone would not say which node made it."""
    has_twin = sum(other.type == node.type for other in graph.nodes.values()) > 1
    return replace(report, title=node.reference) if node.name or has_twin else report


def _settings_of(node: Placed, graph: Graph, step: Step) -> Section:
    blocks: list[Block] = [Text(node.comment)] if node.comment else []
    if inputs := [graph[above].reference for above in graph.inputs(node.id)]:
        blocks.append(Text(_("Takes its rows from {nodes}.", nodes=inputs), "aside"))
    if node.pin:
        blocks.append(Text(_("The model is pinned."), "aside"))
    chosen, in_use = _chosen_words(node, step), _in_use(node.settings)
    rows = [row for info, value in in_use for row in _rows(info, chosen.get(info.name, value))]
    if rows:
        blocks.append(Table([_("Setting"), _("Value")], rows))
    return Section(node.reference, blocks)


def _rows(info: SettingInfo, value: Any) -> list[list[str]]:
    if isinstance(value, Mapping) and value:
        return [[headed(_(info.title), key), _words(item)] for key, item in value.items()]
    return [[_(info.title), setting_words(info, value)]]


def setting_words(info: SettingInfo, value: Any) -> str:
    """A setting's value as people read it."""
    # The folders above a file are its owner's business, and a report gets handed round.
    if info.hint.is_path and value:
        return legible(Path(value).name)
    if isinstance(value, str | None) and value in info.hint.labels:
        return _(info.hint.labels[value])
    return _words(value)


def _words(value: Any) -> str:
    if isinstance(value, Settings):
        parts = (
            headed(_(info.title), setting_words(info, item))
            for info in describe_settings(type(value))
            if (item := getattr(value, info.name)) != info.default
        )
        return " · ".join(parts) or "–"
    if isinstance(value, list | tuple):
        parts = (f"({_words(v)})" if isinstance(v, tuple | Settings) else _words(v) for v in value)
        return _(", ").join(parts) or "–"
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    return "–" if value in (None, "", {}) else shown(value)
