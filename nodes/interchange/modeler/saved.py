"""A node as Modeler saved it, with one way to read the settings of all three families."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PureWindowsPath
from xml.etree.ElementTree import Element

from ponkan.nodes.interchange.modeler.archive import Archive

_FILES = ("inputFileName", "exportFileName", "excelFilePath")
# Modeler's icons stand closer together than ours.
_SPREAD = 1.6


@dataclass(eq=False)
class Saved:
    element: Element
    archive: Archive
    inside: Saved | None = None  # its SuperNode
    inputs: list[Saved] = field(default_factory=list, repr=False)
    # For a builder: the nugget that it made.
    nugget: Saved | None = None
    # For a nugget that stays a node of its own: its builder, if that is still in the stream.
    builder: Saved | None = None

    @cached_property
    def kind(self) -> str:
        """The class without its ending, such as `Select`; or an extension's id, such as `RT`."""
        own = self.element.get("extensionElementID") or self.element.get("extensionObjectID")
        return own or self._class.removesuffix("Node")

    @property
    def _class(self) -> str:
        return self.element.get("class", "").rpartition(".")[2]

    @property
    def is_nugget(self) -> bool:
        return self._class.startswith("Apply") or self._class.endswith("ApplyModelNode")

    @property
    def builder_kind(self) -> str:
        """For a nugget: the kind of node that built it."""
        info = self.element.find("modelBuildInfo")
        return kind_of("" if info is None else info.get("modelBuilderId", ""))

    @property
    def label(self) -> str:
        """The name that the author gave it, if any."""
        return "" if self.is_on("autoLabel") else self.text("label")

    @property
    def file_name(self) -> str:
        return PureWindowsPath(next(filter(None, map(self.text, _FILES)), "")).name

    @property
    def position(self) -> tuple[float, float]:
        return position_of(self.element)

    def above(self) -> set[Saved]:
        """Every node whose rows reach this one."""
        found, waiting = set[Saved](), list(self.inputs)
        while waiting:
            if (node := waiting.pop()) not in found:
                found.add(node)
                waiting += node.inputs
        return found

    def raw(self, name: str) -> str | None:
        """A setting by its path within `properties`, or by its name among the parameters."""
        found = self.find(name)
        if not found:
            return None
        listed = found[0].find("ListValue/Value")
        return (found[0] if listed is None else listed).get("value", found[0].text or "")

    def text(self, name: str) -> str:
        return (self.raw(name) or "").strip()

    def is_on(self, name: str) -> bool:
        return self.text(name) == "true"

    def names(self, name: str) -> list[str]:
        """A list of fields or options. Ponkan reads names without the spaces around them."""
        found = self.find(name)
        items = (e for e in (found[0].iter() if found else ()) if not len(e))
        return [text for item in items if (text := item.get("value", item.text or "").strip())]

    def rows(self, name: str) -> list[Element]:
        return self.find(f"{name}/rows/row")

    def find(self, name: str) -> list[Element]:
        if name in self._parameters:
            return [self._parameters[name]]
        return self.element.findall(f"properties/{name}") or self._built_with.get(name, [])

    @cached_property
    def words(self) -> str:
        """All its settings as one text, to look for a name in."""
        return "\n".join(text for e in self.element.findall("properties") for text in e.itertext())

    @cached_property
    def _parameters(self) -> dict[str, Element]:
        if not (attachment := self.element.get("properties")):
            return {}
        parameters = self.archive.parsed(self.archive.member(attachment))
        return {each.get("name", ""): each for each in parameters.iter("Parameter")}

    @cached_property
    def _built_with(self) -> dict[str, list[Element]]:
        """A nugget remembers its builder's settings."""
        settings = self.element.findall("properties/buildSettings/propertySetting")
        return {each.findtext("name", ""): each.findall("value") for each in settings}


def kind_of(builder_id: str) -> str:
    """From `BuildC5RuleNode`, `spss.svm_id!buildSVM` or `Cart!spss.tree-extension`."""
    parts = (part for part in builder_id.split("!") if not part.lower().startswith("spss."))
    return next(parts, "").removesuffix("Node")


def cell(row: Element, name: str) -> str:
    return row.findtext(name, "").strip()


def position_of(element: Element) -> tuple[float, float]:
    """A node's centre. A comment is saved by its centre and size, and gives its corner."""

    def along(axis: str) -> int:
        centre, size = (cell(element, f"properties/{what}/{axis}") for what in ("position", "size"))
        return round((float(centre or 0) - float(size or 0) / 2) * _SPREAD)

    return along("x"), along("y")
